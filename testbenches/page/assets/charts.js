// What all figures share: colours, and the frame around a chart.

// Chosen to stay apart for readers with colour blindness. Red is kept for failures.
const COLOURS = [
  '#0072b2',
  '#e69f00',
  '#009e73',
  '#aa4499',
  '#56b4e9',
  '#332288',
  '#999933',
  '#555555',
  '#cc79a7',
  '#44aa99',
  '#ddcc77',
  '#882255',
  '#88ccee',
  '#117733',
  '#bbbbbb',
  '#664411',
];
const SHAPES = ['circle', 'rect', 'triangle', 'rectRot'];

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
Object.assign(Chart.defaults.plugins.legend.labels, {
  usePointStyle: true,
  boxWidth: 8,
  boxHeight: 8,
  padding: 8,
});

function legend(datasets, title) {
  return {
    display: datasets.length > 1,
    position: 'top',
    maxHeight: 110,
    labels: {
      generateLabels: (chart) =>
        Chart.defaults.plugins.legend.labels
          .generateLabels(chart)
          .map((item) => ({
            ...item,
            text: shortened(item.text),
            fillStyle: datasets[item.datasetIndex].backgroundColor,
          })),
    },
    title: {display: Boolean(title), text: title, font: {size: 11, weight: 600}},
  };
}

/** A figure whose chart can be replaced. It must be in the document before it draws. */
class Figure {
  constructor(parent, ...controls) {
    this.title = element('h3');
    this.body = element('div');
    this.save = button('Save PNG', () =>
      Object.assign(element('a'), {
        href: this.chart.toBase64Image(),
        download: this.title.textContent + '.png',
      }).click(),
    );
    parent.append(element('figure', element('figcaption', this.title, controls, this.save), this.body));
  }

  /** Each datum has a `label` and a `value` for the tooltip and the table of numbers. */
  draw(title, unit, config, notes, height = 330) {
    this.explain(title, notes.filter(Boolean).join(' '));
    const canvas = element('canvas');
    const {x, y} = config.options.scales;
    Object.assign(canvas, {
      role: 'img',
      ariaLabel: [y.title?.text, x.title?.text].filter(Boolean).join(' against '),
    });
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

    const data = this.chart.data.datasets.flatMap((dataset) =>
      dataset.data.map((datum) => [dataset.label, datum]),
    );
    this.body.append(
      element(
        'details',
        element('summary', 'Numbers'),
        table('', ['Series', 'At', unit, ''], data, ([series, datum]) => [
          series,
          datum.label,
          rounded(datum.value),
          [datum.max > datum.min && `${rounded(datum.min)} to ${rounded(datum.max)}`, datum.trouble]
            .filter(Boolean)
            .join('; '),
        ]),
      ),
    );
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
