// One operator in the Values view: its histogram, and its feature maps quantised beside float.

import { button, legendEntry, setAvailable } from "../core/controls.js";
import { div, fill, html, span } from "../core/dom.js";
import { operatorTitle } from "../core/operators.js";
import { formatDecibels, formatReal, histogramChart, noiseFacts, valueColours } from "./values-chart.js";

const PLANES = ["Quantised", "Float", "Difference"];
const [BELOW, LEVEL, ABOVE] = [
  [0, 114, 178],
  [245, 245, 245],
  [213, 94, 0],
];

/** It shows the selected operator, or else the worst. */
export function operatorPanel(app) {
  const element = div("nv-values-operator");
  const histogram = histogramChart(app);
  const legend = div(
    "nv-legend",
    legendEntry("Quantised", valueColours(app).quantised),
    legendEntry("Float", "currentColor"),
    legendEntry("What the tensor can hold", "var(--nv-line)"),
  );

  function show(answer) {
    const { index, lacks, tensor } = answer;
    const heading = html("h4", {}, operatorTitle(app.state, index));
    if (lacks) return fill(element, heading, div("nv-muted", lacks));
    histogram.show(answer.histogram);
    const facts = div("nv-muted", [tensor, ...noiseFacts(app.state, index)].join(" · "));
    const turn = (page) => load({ index, page });
    return fill(
      element,
      heading,
      facts,
      histogram.element,
      legend,
      pager(app, answer, turn),
      featureMaps(answer),
    );
  }

  const load = app.loader("operator_values", "values", "Drawing feature maps", show);
  app.watch(["values", "selected"], ({ values, selected }) => {
    if (values) load({ index: selected ?? values.findings[0]?.index ?? 0, page: 0 });
  });
  return element;
}

function pager(app, { channel_count, page, pages }, turn) {
  const step = (label, to) =>
    setAvailable(
      button(label, () => turn(to), { class: "nv-small" }),
      to >= 0 && to < pages,
    );
  const order = channel_count > 1 ? `Of ${channel_count} channels, those with the most error first. ` : "";
  return span(
    "nv-field",
    span("nv-muted", `${order}Quantised, float and their difference, for the first sample.`),
    app.live && pages > 1 && [step("Previous", page - 1), step("Next", page + 1)],
  );
}

function featureMaps({ channels, channel_count, size, buffers }) {
  const [height, width] = size;
  const plane = (tile, kind) =>
    new Uint8Array(buffers[0], (tile * PLANES.length + kind) * height * width, height * width);
  const tiles = channels.map(({ channel, low, high, error, snr_db }, tile) => {
    const ranges = [
      [low, high],
      [low, high],
      [-error, error],
    ];
    const maps = PLANES.map((name, kind) => {
      const title = `${name}: ${ranges[kind].map(formatReal).join(" to ")}`;
      return planeCanvas(plane(tile, kind), width, height, name === "Difference" ? diverging : grey, title);
    });
    const caption = `${channel_count > 1 ? `Channel ${channel}: ` : ""}${formatDecibels(snr_db)}`;
    return html("figure", {}, div("", maps), html("figcaption", { class: "nv-muted" }, caption));
  });
  return div(`nv-maps ${channel_count === 1 ? "nv-one-map" : ""}`, tiles);
}

function planeCanvas(shades, width, height, colourOf, title) {
  const canvas = html("canvas", { width, height, title, role: "img", "aria-label": title });
  const image = new ImageData(width, height);
  shades.forEach((shade, at) => image.data.set([...colourOf(shade), 255], at * 4));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function grey(shade) {
  return [shade, shade, shade];
}

function diverging(shade) {
  const [end, share] = [shade < 128 ? BELOW : ABOVE, Math.abs(shade - 127.5) / 127.5];
  return LEVEL.map((level, part) => level + (end[part] - level) * share);
}
