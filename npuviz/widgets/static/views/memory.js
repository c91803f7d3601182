// The Memory view: a rectangle per buffer, by address and step, and the tensors at the peak.

import { dropDown, labelled, legendEntry, offer, table, toolbar } from "../core/controls.js";
import { div, fill, span } from "../core/dom.js";
import { formatBytes } from "../core/format.js";
import { zoomButtons } from "../core/gestures.js";
import { operatorLink } from "../core/operators.js";
import { createPlot } from "../core/plot.js";
import { bufferAt, paintMemory, stepAt } from "./memory-chart.js";

export function memoryView(app) {
  const chooser = dropDown("Memory", (memory) => app.adjust({ memory }));
  const legend = div("nv-legend");
  const below = div("nv-scroll nv-below");
  const shownMemory = ({ schedule, memory } = app.state) =>
    schedule?.memories.find(({ name }) => name === memory) ?? schedule?.memories[0];
  const plot = createPlot(app, {
    label: "Buffers by address and step",
    setting: "memory_span",
    gutter: () => 62,
    narrowest: 3,
    paint: (context, frame, theme) =>
      shownMemory() && paintMemory(context, frame, theme, app.state, shownMemory()),
    hit(frame, x, y) {
      const step = stepAt(app.state.schedule.step_edges, frame.valueAt(x));
      const buffer = bufferAt(frame, shownMemory(), step, y);
      return buffer && describeBuffer(buffer, step);
    },
  });

  app.watch(["schedule", "memory"], ({ schedule, setup }) => {
    const memory = shownMemory();
    const choices = schedule.memories.map(({ name, label, size }) => [
      name,
      `${label}: ${formatBytes(size)}`,
    ]);
    offer(chooser, choices, memory.name);
    const colours = new Map(memory.buffers.map(({ kind, colour }) => [kind, colour]));
    fill(
      legend,
      [...colours.keys()].sort().map((kind) => legendEntry(kind, colours.get(kind))),
      memory.room < memory.budget && legendEntry(memory.beside, setup.palette.over, "nv-pale"),
      memory.buffers.some((buffer) => buffer.padding_bytes > 0) &&
        legendEntry("padding", setup.palette.neutral, "nv-hatched"),
    );
    fill(below, div("nv-prose", memory.summary), largestTable(app, memory));
    plot.setTotal(schedule.step_edges.at(-1));
  });
  app.watch(["selected"], ({ schedule, selected }) => {
    const step = schedule.steps.findIndex((operators) => operators.includes(selected));
    if (step >= 0) plot.reveal(...schedule.step_edges.slice(step, step + 2));
    plot.redraw();
  });

  return [toolbar(labelled("Memory", chooser), legend, zoomButtons(plot.camera)), plot.element, below];
}

/** A buffer may hold several tensors. The one that was written last by `step` leads, and is the one selected. */
function describeBuffer(buffer, step) {
  const current = buffer.contents.findLast((content) => content.step <= step) ?? buffer.contents[0];
  const others = buffer.contents.filter((content) => content !== current);
  const lines = [
    current.label,
    current.name,
    `${formatBytes(buffer.size)} at 0x${buffer.offset.toString(16)}, ${buffer.kind}`,
    buffer.padding_bytes > 0 && `${formatBytes(buffer.padding_bytes)} of it is padding`,
    others.length > 0 && `Shared with ${others.map((content) => content.label).join(", ")}`,
  ];
  return { operator: current.operator, lines };
}

function largestTable(app, { largest }) {
  if (largest.rows.length === 0) return null;
  const rows = largest.rows.map(({ size, kind, colour, contents, compared }) => [
    formatBytes(size),
    legendEntry(kind, colour),
    contents.map(({ operator, label, name }) =>
      div("", operator === null ? label : operatorLink(app, operator, label), " ", span("nv-muted", name)),
    ),
    ...(largest.compared_with ? [compared] : []),
  ]);
  const headings = ["Size", "Kind", largest.title, largest.compared_with].filter(Boolean);
  return table("nv-peak", headings, ["nv-number", null, "nv-wide", "nv-remark"], rows);
}
