// Scales for Chart.js.

/** Paths differ at their ends. */
function shortened(label) {
  return label.length > 24 ? '…' + label.slice(-23) : label;
}

function titled(text, axis = {}) {
  return {title: {display: Boolean(text), text}, ...axis};
}

/** Ticks at each power of ten, and at 2 and 5 times those if there are few. */
function logAxis(text, min, max) {
  const steps = max / min > 1e3 ? [1] : [1, 2, 5];
  const all = [];
  for (let power = Math.floor(Math.log10(min)) - 1; power <= Math.ceil(Math.log10(max)); ++power) {
    all.push(...steps.map((step) => Number(`${step}e${power}`)));
  }
  const ticks = all.filter((_, at) => (all[at + 1] ?? Infinity) > min && (all[at - 1] ?? 0) < max);
  return titled(text + ', log scale', {
    type: 'logarithmic',
    min: ticks[0],
    max: ticks.at(-1),
    ticks: {callback: (value) => rounded(value)},
    afterBuildTicks: (axis) => {
      axis.ticks = ticks.map((value) => ({value}));
    },
  });
}

/** From zero, or logarithmic if the values span more than a factor of `span`. */
function valueAxis(text, values, span) {
  const min = values.reduce((left, right) => Math.min(left, right), Infinity);
  const max = values.reduce((left, right) => Math.max(left, right), 0);
  return min > 0 && max / min > span
    ? logAxis(text, min, max)
    : titled(text, {
        type: 'linear',
        beginAtZero: true,
        suggestedMax: 1.04 * max,
        ticks: {callback: (value) => rounded(value)},
      });
}

/** The scale on which a key's values lie most evenly. A zero among geometric values fits on neither. */
function scaleOf({numbers}) {
  if (!numbers || numbers.length < 3) return 'category';
  const unevenness = (values) => {
    const gaps = values.slice(1).map((value, at) => value - values[at]);
    return Math.max(...gaps) / Math.min(...gaps);
  };
  const positive = numbers.filter((number) => number > 0);
  if (positive.length < 3 || unevenness(positive.map(Math.log)) >= unevenness(positive)) return 'linear';
  return positive.length === numbers.length ? 'logarithmic' : 'category';
}

/** The axis of a varied key, with a tick at each of its values. */
function keyAxis(key, type) {
  const name = key.name === 'folder' ? '' : key.name;
  if (type === 'category') {
    return titled(name, {
      type,
      labels: key.labels,
      offset: true,
      grid: {display: false},
      ticks: {callback: (at) => shortened(key.labels[at])},
    });
  }
  const labels = new Map(key.numbers.map((number, at) => [number, key.labels[at]]));
  return titled(name + (type === 'logarithmic' ? ', log scale' : ''), {
    type,
    min: key.numbers[0],
    max: key.numbers.at(-1),
    ticks: {
      callback: (value) => labels.get(value),
      maxRotation: 0,
      autoSkipPadding: key.numbers.length > 16 ? 24 : 6,
    },
    afterBuildTicks: (axis) => {
      axis.ticks = key.numbers.map((value) => ({value}));
    },
  });
}
