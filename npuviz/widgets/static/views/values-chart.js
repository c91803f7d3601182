// The Values view's two charts: signal to noise along the network, and one operator's histogram.

import { createCanvas, drawText, fillBox } from "../core/canvas.js";
import { assign } from "../core/dom.js";
import { clamp, ticks } from "../core/format.js";
import { operatorTitle } from "../core/operators.js";
import { createPlot, drawAxis } from "../core/plot.js";

// Python gives this for no error at all.
const EXACT_DB = 150;

export function valueColours(app) {
  const { npu, recomputed, over, halo } = app.state.setup.palette;
  return { soFar: npu, own: recomputed, worst: over, quantised: halo };
}

export function formatDecibels(decibels) {
  if (decibels === null) return "no figure";
  if (Math.abs(decibels) >= EXACT_DB) return decibels > 0 ? "exact" : "no signal";
  return `${decibels.toFixed(1)} dB`;
}

export function formatReal(value) {
  return String(Number(value.toPrecision(3)));
}

/** The figures of one operator, as phrases. */
export function noiseFacts({ values }, index) {
  const [soFar, own, saturated] = values.operators[index];
  if (soFar === null) return [formatDecibels(null)];
  return [
    `So far: ${formatDecibels(soFar)}`,
    `Its own: ${formatDecibels(own)}`,
    `Saturated: ${formatReal(saturated * 100)}%`,
  ];
}

export function errorChart(app) {
  const plot = createPlot(app, {
    label: "Signal to noise along the network",
    setting: "values_span",
    gutter: () => 52,
    narrowest: 8,
    paint: (context, frame, theme) => app.state.values && paintErrors(app, context, frame, theme),
    hit(frame, x) {
      const operator = Math.floor(frame.valueAt(x));
      if (!app.state.values?.operators[operator]) return null;
      return { operator, lines: [operatorTitle(app.state, operator), ...noiseFacts(app.state, operator)] };
    },
  });
  app.watch(["values"], ({ values }) => values && plot.setTotal(values.operators.length));
  app.watch(["selected"], ({ selected }) => {
    if (selected !== null) plot.reveal(selected, selected + 1);
    plot.redraw();
  });
  return plot;
}

function paintErrors(app, context, frame, theme) {
  const { values, selected } = app.state;
  const colours = valueColours(app);
  const known = values.operators.flatMap(([soFar, own]) => [soFar, own]).filter((figure) => figure !== null);
  // 16-bit networks lie far higher than 8-bit ones.
  const high = known.some((figure) => figure < 60) ? 60 : 110;
  const low = Math.max(Math.floor(known.reduce((least, each) => Math.min(least, each), 0) / 10) * 10, -20);
  const y = (figure) => frame.bottom - ((clamp(figure, low, high) - low) / (high - low)) * frame.height;
  const x = (index) => frame.x(index + 0.5);

  for (const { value: figure } of ticks(low, high, 4)) {
    fillBox(context, theme.line, 0.45, frame.left, Math.round(y(figure)), frame.width, 1);
    drawText(context, `${figure} dB`, frame.left - 6, y(figure), theme.muted, "right");
  }
  const marks = ticks(frame.start, frame.end - 1, frame.width / 70);
  const whole = marks.filter(({ value }) => Number.isInteger(value));
  const labels = whole.map(({ value }) => ({ value: value + 0.5, label: `#${value}` }));
  drawAxis(context, frame, theme, labels, "Signal to noise by operator; higher is better");

  context.beginPath();
  context.rect(frame.left, 0, frame.width, frame.bottom + 4);
  context.clip();
  if (selected !== null)
    fillBox(
      context,
      colours.quantised,
      0.35,
      frame.x(selected),
      frame.top,
      Math.max(frame.scale, 2),
      frame.height,
    );
  const dot = (index, figure, radius, colour) => {
    context.beginPath();
    context.arc(x(index), y(figure), radius, 0, 2 * Math.PI);
    context.fillStyle = colour;
    context.fill();
  };
  context.beginPath();
  values.operators.forEach(([soFar], index) => soFar !== null && context.lineTo(x(index), y(soFar)));
  Object.assign(context, { strokeStyle: colours.soFar, lineWidth: 1.5 }).stroke();
  values.operators.forEach(
    ([, own], index) => own !== null && own <= high && dot(index, own, 2.2, colours.own),
  );
  values.findings.forEach(({ index, snr_db }) => dot(index, snr_db, 4, colours.worst));
}

/** Counts are on a logarithmic scale, since the few values that clip matter most. */
export function histogramChart(app) {
  let shown = null;
  const { element, redraw } = createCanvas(app, "nv-histogram", (context, width, height, theme) => {
    if (!shown) return;
    const { span, representable, quantised, reference } = shown;
    const [left, right, top, bottom] = [14, width - 14, 6, height - 20];
    const x = (value) => left + ((value - span[0]) / (span[1] - span[0])) * (right - left);
    const tallest = Math.log1p(Math.max(...quantised, ...reference));
    const y = (count) => bottom - (Math.log1p(count) / tallest) * (bottom - top);
    const bin = (right - left) / reference.length;
    if (representable) {
      const [from, to] = representable.map(x);
      fillBox(context, theme.line, 0.4, from, top, to - from, bottom - top);
    }
    const colour = valueColours(app).quantised;
    quantised.forEach((count, at) =>
      fillBox(context, colour, 1, left + at * bin, y(count), bin, bottom - y(count)),
    );
    context.beginPath();
    reference.forEach((count, at) =>
      [0, 1].forEach((edge) => context.lineTo(left + (at + edge) * bin, y(count))),
    );
    Object.assign(context, { strokeStyle: theme.text, lineWidth: 1 }).stroke();
    for (const { value, label } of ticks(span[0], span[1], width / 70))
      drawText(context, label, x(value), bottom + 11, theme.muted, "center");
  });
  assign(element, { role: "img", "aria-label": "Histogram against the representable range" });
  return {
    element,
    show(histogram) {
      shown = histogram;
      redraw();
    },
  };
}
