// What all figures share: colours, axes, the marks that Chart.js lacks, and the frame around a chart.

// Paul Tol's and Okabe and Ito's colours, which readers with colour blindness can tell apart. Red is for failures.
const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#aa4499', '#56b4e9', '#332288', '#999933', '#555555',
                 '#cc79a7', '#44aa99', '#ddcc77', '#882255', '#88ccee', '#117733', '#bbbbbb', '#664411'];
const SHAPES = ['circle', 'rect', 'triangle', 'rectRot'];
const FAILURE_COLOUR = '#b3261e';
const FAILURE_STRIP = 14;

const colourOf = (index) => COLOURS[index % COLOURS.length];

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.devicePixelRatio = Math.max(2, devicePixelRatio);
Chart.defaults.color = '#3c4754';
Chart.defaults.borderColor = '#e6eaee';
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.layout.padding = {right: 8};
// An empty subtitle next to the plot keeps a strip free for the crosses of failures.
Object.assign(Chart.defaults.plugins.subtitle, {display: true, text: '', weight: 1});
Object.assign(Chart.defaults.plugins.legend.labels, {usePointStyle: true, boxWidth: 8, boxHeight: 8, padding: 8});

/** A saved picture would otherwise be transparent. */
const whiteBackground = {
  id: 'whiteBackground',
  beforeDraw({ctx, width, height}) {
    ctx.save();
    ctx.fillStyle = '#fff';
    ctx.fillRect(0, 0, width, height);
    ctx.restore();
  },
};

function strokeLines(ctx, colour, width, ...lines) {
  ctx.save();
  ctx.strokeStyle = colour;
  ctx.lineWidth = width;
  ctx.beginPath();
  for (const [x0, y0, x1, y1] of lines) {
    ctx.moveTo(x0, y0);
    ctx.lineTo(x1, y1);
  }
  ctx.stroke();
  ctx.restore();
}

/** Draws each datum's `min` to `max` as a bar, and a cross above the plot for each that has `trouble`. */
const spreadAndTrouble = {
  id: 'spreadAndTrouble',
  afterDatasetDraw({ctx, data, scales, chartArea, config}, {index, meta}) {
    const dataset = data.datasets[index];
    dataset.data.forEach((datum, at) => {
      const {x} = meta.data[at];
      if (datum.max > datum.min) {
        const [low, high] = [datum.min, datum.max].map((value) => scales.y.getPixelForValue(value));
        strokeLines(ctx, config.type === 'bar' ? '#1c2530' : dataset.borderColor, 1.25,
            [x, low, x, high], [x - 4, low, x + 4, low], [x - 4, high, x + 4, high]);
      }
      if (datum.trouble) {
        const y = chartArea.top - FAILURE_STRIP / 2;
        strokeLines(ctx, FAILURE_COLOUR, 2, [x - 4, y - 4, x + 4, y + 4], [x - 4, y + 4, x + 4, y - 4]);
        strokeLines(ctx, FAILURE_COLOUR + '30', 1, [x, chartArea.top, x, chartArea.bottom]);
      }
    });
  },
};

/** For the datasets that say `showsValues`. */
const valuesOnBars = {
  id: 'valuesOnBars',
  afterDatasetDraw({ctx, data, scales}, {index, meta}) {
    if (!data.datasets[index].showsValues) return;
    ctx.save();
    Object.assign(ctx, {fillStyle: Chart.defaults.color, textAlign: 'center', font: `600 12px ${Chart.defaults.font.family}`});
    data.datasets[index].data.forEach((datum, at) => {
      if (datum.value !== null) ctx.fillText(rounded(datum.value), meta.data[at].x, scales.y.getPixelForValue(datum.max) - 5);
    });
    ctx.restore();
  },
};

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
    type: 'logarithmic', min: ticks[0], max: ticks.at(-1), ticks: {callback: (value) => rounded(value)},
    afterBuildTicks: (axis) => { axis.ticks = ticks.map((value) => ({value})); },
  });
}

/** From zero, or logarithmic if the values span more than a factor of `span`. */
function valueAxis(text, values, span) {
  const min = values.reduce((left, right) => Math.min(left, right), Infinity);
  const max = values.reduce((left, right) => Math.max(left, right), 0);
  return min > 0 && max / min > span ? logAxis(text, min, max) :
      titled(text, {type: 'linear', beginAtZero: true, suggestedMax: 1.04 * max, ticks: {callback: (value) => rounded(value)}});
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
    return titled(name, {type, labels: key.labels, offset: true, grid: {display: false},
                         ticks: {callback: (at) => shortened(key.labels[at])}});
  }
  const labels = new Map(key.numbers.map((number, at) => [number, key.labels[at]]));
  return titled(name + (type === 'logarithmic' ? ', log scale' : ''), {
    type, min: key.numbers[0], max: key.numbers.at(-1),
    ticks: {callback: (value) => labels.get(value), maxRotation: 0, autoSkipPadding: key.numbers.length > 16 ? 24 : 6},
    afterBuildTicks: (axis) => { axis.ticks = key.numbers.map((value) => ({value})); },
  });
}

function legend(datasets, title) {
  return {display: datasets.length > 1, position: 'top', maxHeight: 110,
          labels: {generateLabels: (chart) => Chart.defaults.plugins.legend.labels.generateLabels(chart)
              .map((item) => ({...item, text: shortened(item.text), fillStyle: datasets[item.datasetIndex].backgroundColor}))},
          title: {display: Boolean(title), text: title, font: {size: 11, weight: 600}}};
}

/** A figure whose chart can be replaced. It must be in the document before it draws. */
class Figure {
  constructor(parent, ...controls) {
    this.title = element('h3');
    this.body = element('div');
    this.save = button('Save PNG', () => Object.assign(element('a'),
        {href: this.chart.toBase64Image(), download: this.title.textContent + '.png'}).click());
    parent.append(element('figure', element('figcaption', this.title, controls, this.save), this.body));
  }

  /** Each datum has a `label` and a `value` for the tooltip and the table of numbers. */
  draw(title, unit, config, notes, height = 330) {
    this.explain(title, notes.filter(Boolean).join(' '));
    const canvas = element('canvas');
    const {x, y} = config.options.scales;
    Object.assign(canvas, {role: 'img', ariaLabel: [y.title?.text, x.title?.text].filter(Boolean).join(' against ')});
    const plot = element('div.plot', canvas);
    plot.style.height = height + 'px';
    this.body.prepend(plot);
    this.save.hidden = false;
    const callbacks = {
      title: ([item]) => item.raw.label,
      label: ({dataset, raw}) => `${dataset.label}: ${rounded(raw.value)} ${unit}`,
    };
    config.options.plugins.tooltip = {callbacks};
    this.chart = new Chart(canvas, {...config, plugins: [whiteBackground, spreadAndTrouble, valuesOnBars]});

    const data = this.chart.data.datasets.flatMap((dataset) => dataset.data.map((datum) => [dataset.label, datum]));
    this.body.append(element('details', element('summary', 'Numbers'),
        table('', ['Series', 'At', unit, ''], data, ([series, datum]) => [
          series, datum.label, rounded(datum.value),
          [datum.max > datum.min && `${rounded(datum.min)} to ${rounded(datum.max)}`, datum.trouble].filter(Boolean).join('; '),
        ])));
  }

  /** Shows text alone. */
  explain(title, note) {
    this.chart?.destroy();
    this.chart = null;
    this.save.hidden = true;
    this.title.textContent = title;
    this.body.replaceChildren(element('p.note', note));
  }
}

/** Empties `parent`, and frees the charts in it. */
function clear(parent) {
  parent.querySelectorAll('canvas').forEach((canvas) => Chart.getChart(canvas)?.destroy());
  parent.replaceChildren();
}
