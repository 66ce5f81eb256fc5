// What Chart.js lacks, as plugins.

const FAILURE_COLOUR = '#b3261e';
const FAILURE_STRIP = 14;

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
        strokeLines(
          ctx,
          config.type === 'bar' ? '#1c2530' : dataset.borderColor,
          1.25,
          [x, low, x, high],
          [x - 4, low, x + 4, low],
          [x - 4, high, x + 4, high],
        );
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
    Object.assign(ctx, {
      fillStyle: Chart.defaults.color,
      textAlign: 'center',
      font: `600 12px ${Chart.defaults.font.family}`,
    });
    data.datasets[index].data.forEach((datum, at) => {
      if (datum.value !== null)
        ctx.fillText(rounded(datum.value), meta.data[at].x, scales.y.getPixelForValue(datum.max) - 5);
    });
    ctx.restore();
  },
};
