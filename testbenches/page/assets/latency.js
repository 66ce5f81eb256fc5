// The distribution of latency, and where it is spent, for the points of one series.

const MOST_DISTRIBUTIONS = 8;
const MOST_STACKS = 60;
const MOST_STAGES = 12;
const WIDE_RANGE = 20;
const MEAN_BREAKDOWN = 'latency_breakdown_ns.';
const BREAKDOWNS = new Map([
  [MEAN_BREAKDOWN, 'Mean latency by stage'],
  ['tail_breakdown_ns.', 'Slowest 1% by stage'],
]);

/** Fractions beyond the slowest message repeat its latency, which the run had too few messages to show. */
function resolvedTail(cdf) {
  return cdf.filter(([fraction], at) => fraction < 1 && (at === 0 || cdf[at - 1][1] < cdf.at(-1)[1]));
}

function drawDistribution(figure, {study, key}, series, asTail) {
  const title = asTail ? 'Tail of the distribution' : 'Latency distribution';
  const all = series.points.map((point, at) => ({
    label: key.labels[at],
    run: point.passed.find((run) => run.cdf),
  }));
  const known = all.filter(({run}) => run);
  if (known.length === 0) return figure.explain(title, 'No run that passed has latency_cdf.');

  const datasets = sample(known, MOST_DISTRIBUTIONS).map(({label, run}, index) => ({
    label,
    borderColor: colourOf(index),
    backgroundColor: colourOf(index),
    borderWidth: 2,
    pointRadius: 0,
    pointHitRadius: 6,
    showLine: true,
    clip: 8,
    data: (asTail ? resolvedTail(run.cdf) : run.cdf).map(([fraction, ns]) => ({
      x: ns / 1000,
      y: 100 * (asTail ? 1 - fraction : fraction),
      label: `p${Number((100 * fraction).toPrecision(8))}`,
      value: ns / 1000,
    })),
  }));
  const data = datasets.flatMap((dataset) => dataset.data);
  const y = asTail
    ? valueAxis(
        'Messages that took longer (%)',
        data.map((datum) => Number(datum.y.toPrecision(6))),
        0,
      )
    : titled('Messages that took no longer (%)', {min: 0, max: 100});
  const notes = [
    series.name && `At ${series.name}.`,
    study.hasSeeds && 'Each curve is of the first seed that passed.',
    datasets.length < known.length && `${datasets.length} of ${count(known.length)} points are shown.`,
    known.length < all.length &&
      `${count(all.length - known.length, 'point')} without a distribution: ` +
        sample(
          all.filter(({run}) => !run),
          MOST_DISTRIBUTIONS,
        )
          .map(({label}) => label)
          .join(', ') +
        '.',
  ];
  figure.draw(
    title,
    'µs',
    {
      type: 'scatter',
      data: {datasets},
      options: {
        scales: {
          x: valueAxis(
            'Latency (µs)',
            data.map((datum) => datum.x),
            WIDE_RANGE,
          ),
          y,
        },
        plugins: {legend: legend(datasets, study.isSweep && key.name)},
      },
    },
    notes,
  );
}

function stagesOf(study, prefix) {
  return study.columns.filter((column) => column.startsWith(prefix));
}

/** The stages with the largest share of some point, in their order, then the others as one. All breakdowns share them. */
function stageGroups(study, points) {
  const weights = new Map();
  for (const prefix of BREAKDOWNS.keys()) {
    const totals = points.map((point) => sumOf(point, stagesOf(study, prefix)));
    for (const column of stagesOf(study, prefix)) {
      const stage = column.slice(prefix.length);
      weights.set(
        stage,
        Math.max(
          weights.get(stage) ?? 0,
          ...points.map((point, at) => sumOf(point, [column]) / totals[at] || 0),
        ),
      );
    }
  }
  const used = [...weights.keys()].filter((stage) => weights.get(stage) > 0);
  const named = [...used]
    .sort((left, right) => weights.get(right) - weights.get(left))
    .slice(0, used.length > MOST_STAGES + 1 ? MOST_STAGES : undefined);
  const groups = used
    .filter((stage) => named.includes(stage))
    .map((stage, index) => ({label: stage, colour: colourOf(index), stages: [stage]}));
  const others = used.filter((stage) => !named.includes(stage));
  return others.length > 0
    ? [...groups, {label: `${others.length} smaller stages`, colour: '#ccd2d9', stages: others}]
    : groups;
}

/** Null if the point has none of the columns. */
function sumOf(point, columns) {
  const means = columns.map((column) => point.mean(column)).filter((mean) => mean !== null);
  return means.length > 0 ? means.reduce((sum, mean) => sum + mean) : null;
}

function drawBreakdown(figure, {study, key}, series, prefix, asShares) {
  const title = BREAKDOWNS.get(prefix);
  const stages = stagesOf(study, prefix);
  const shown = sample([...key.labels.keys()], MOST_STACKS);
  const totalAt = (at) => sumOf(series.points[at], stages);
  if (!shown.some(totalAt)) return figure.explain(title, `No run that passed has ${prefix.slice(0, -1)}.`);

  const unit = asShares ? '%' : 'µs';
  const datasets = stageGroups(
    study,
    shown.map((at) => series.points[at]),
  ).map((group, index) => ({
    label: group.label,
    backgroundColor: group.colour,
    maxBarThickness: 72,
    data: shown.map((at) => {
      const mean = sumOf(
        series.points[at],
        group.stages.map((stage) => prefix + stage),
      );
      const value = asShares && mean !== null ? (100 * mean) / totalAt(at) : mean;
      return {
        x: key.labels[at],
        y: value,
        label: key.labels[at],
        value,
        trouble: index === 0 && series.points[at].trouble,
      };
    }),
  }));
  const lacking = shown.filter((at) => series.points[at].passed.length && !totalAt(at));
  const notes = [
    series.name && `At ${series.name}.`,
    'Stages are stacked in the order of the path, from the bottom.',
    shown.length < key.labels.length && `${shown.length} of ${count(key.labels.length)} points are shown.`,
    lacking.length > 0 && `Without a breakdown: ${lacking.map((at) => key.labels[at]).join(', ')}.`,
  ];
  figure.draw(
    title,
    unit,
    {
      type: 'bar',
      data: {datasets},
      options: {
        scales: {
          x: {...keyAxis({...key, labels: shown.map((at) => key.labels[at])}, 'category'), stacked: true},
          y: titled(asShares ? 'Share of latency (%)' : 'Latency (µs)', {
            stacked: true,
            max: asShares ? 100 : undefined,
          }),
        },
        plugins: {legend: {position: 'right', reverse: true}},
      },
    },
    notes,
    360,
  );
}

function showLatency(parent, view, series) {
  const distributions = parent.appendChild(element('div.figures'));
  drawDistribution(new Figure(distributions), view, series, false);
  if (series.points.some((point) => point.passed.some((run) => run.cdf)))
    drawDistribution(new Figure(distributions), view, series, true);

  const breakdowns = parent.appendChild(element('div.figures'));
  for (const prefix of BREAKDOWNS.keys()) {
    // In time, the small stacks of a wide range would be too low to read.
    const totals = series.points.map((point) => sumOf(point, stagesOf(view.study, prefix))).filter(Boolean);
    const asShares = Math.max(...totals) > WIDE_RANGE * Math.min(...totals);
    if (prefix !== MEAN_BREAKDOWN && totals.length === 0) continue;
    const figure = new Figure(
      breakdowns,
      selector(prefix.slice(0, -1), ['Time', 'Share'], Number(asShares), (at) =>
        drawBreakdown(figure, view, series, prefix, at === 1),
      ),
    );
    drawBreakdown(figure, view, series, prefix, asShares);
  }
}
