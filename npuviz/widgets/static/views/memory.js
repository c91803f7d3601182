// The Memory view: a rectangle per buffer, by address and step, and the tensors at the peak.

import { dropDown, labelled, legendEntry, offer, toolbar } from "../core/controls.js";
import { div, fill, html, span } from "../core/dom.js";
import { formatBytes } from "../core/format.js";
import { zoomButtons } from "../core/gestures.js";
import { operatorLink } from "../core/operators.js";
import { createPlot } from "../core/plot.js";
import { bufferAt, paintMemory } from "./memory-chart.js";

export function memoryView(app) {
  const chooser = dropDown("Memory", render);
  const legend = div("nv-legend");
  const peak = div("nv-scroll nv-below");
  const shownMemory = () => app.state.schedule.memories.find(({ name }) => name === chooser.value);
  const plot = createPlot(app, {
    label: "Buffers by address and step",
    gutter: () => 62,
    narrowest: 3,
    paint: (context, frame, theme) =>
      shownMemory() && paintMemory(context, frame, theme, app.state, shownMemory()),
    hit(frame, x, y) {
      const buffer = bufferAt(frame, shownMemory(), x, y);
      return buffer && { operator: buffer.operators[0], lines: describeBuffer(buffer) };
    },
  });

  function render() {
    const { palette } = app.state.setup;
    const memory = shownMemory();
    const colours = new Map(memory.buffers.map(({ kind, colour }) => [kind, colour]));
    fill(
      legend,
      [...colours.keys()].sort().map((kind) => legendEntry(kind, colours.get(kind))),
      memory.buffers.some((buffer) => buffer.padding_bytes > 0) &&
        legendEntry("padding", palette.neutral, "nv-hatched"),
    );
    plot.setTotal(app.state.schedule.steps.length);
  }

  app.watch(["schedule"], ({ schedule }) => {
    const choices = schedule.memories.map(({ name, label, size }) => [
      name,
      `${label}: ${formatBytes(size)}`,
    ]);
    offer(chooser, choices, choices.some(([name]) => name === chooser.value) ? chooser.value : choices[0][0]);
    fill(peak, peakTable(app, schedule.memories[0]), div("nv-prose", schedule.explanation.join(" ")));
    render();
  });
  app.watch(["selected"], ({ schedule, selected }) => {
    const step = schedule.steps.findIndex((operators) => operators.includes(selected));
    if (step >= 0) plot.reveal(step, step + 1);
    plot.redraw();
  });

  return [toolbar(labelled("Memory", chooser), legend, zoomButtons(plot.camera)), plot.element, peak];
}

function describeBuffer(buffer) {
  return [
    buffer.label,
    `${formatBytes(buffer.size)} at 0x${buffer.offset.toString(16)}, ${buffer.kind}`,
    buffer.padding_bytes > 0 && `${formatBytes(buffer.padding_bytes)} of it is padding`,
    buffer.operators.length > 0 && `Belongs to ${buffer.owners}`,
  ];
}

function peakTable(app, { peak }) {
  if (!peak) return null;
  const rows = peak.buffers.map(({ label, kind, colour, size, operators }) => {
    return html(
      "tr",
      {},
      html("td", { class: "nv-number" }, formatBytes(size)),
      html("td", {}, legendEntry(kind, colour)),
      html("td", { class: "nv-wide" }, label),
      html(
        "td",
        {},
        span(
          "nv-field",
          operators.slice(0, 2).map((operator) => operatorLink(app, operator)),
        ),
      ),
    );
  });
  const headings = ["Size", "Kind", "At the peak", "Operator"].map((title) =>
    html("th", { scope: "col" }, title),
  );
  return html(
    "table",
    { class: "nv-table nv-peak" },
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, rows),
  );
}
