// The ways to colour a graph, each with its legend.

import { legendEntry } from "../core/controls.js";
import { html, span } from "../core/dom.js";
import { formatBytes, formatCycles, formatPercent } from "../core/format.js";

const total = (values) => values.reduce((sum, value) => sum + value, 0);
const most = (values) => values.reduce((largest, value) => Math.max(largest, value), 0);

/** Each takes the state and returns `colourOf(box)` and a `legend`. All but the first need a schedule. */
export const COLOURINGS = {
  Partition: byPartition,
  Cascade: byCascade,
  Cycles: byFigure("npu_cycles", total, formatCycles),
  SRAM: byFigure("sram_bytes", most, formatBytes),
  "MAC use": byFigure("mac_use", most, formatPercent, 1),
};

function byPartition({ setup: { palette }, support }) {
  return {
    colourOf: (box) => support.operators[box.operators[0]].colour,
    legend: [
      legendEntry("NPU", palette.npu, "nv-round"),
      legendEntry("CPU", palette.cpu, "nv-square"),
      legendEntry("Hand-over", palette.cpu, "nv-dashed"),
    ],
  };
}

function byCascade({ setup: { palette }, schedule }) {
  return {
    colourOf: (box) =>
      schedule.cascades[schedule.operators[box.operators[0]].cascade]?.colour ?? palette.neutral,
    legend: [
      schedule.cascades.slice(0, 3).map(({ id, colour }) => legendEntry(`Cascade ${id}`, colour)),
      schedule.cascades.length > 3 && span("nv-muted", `and ${schedule.cascades.length - 3} more`),
      legendEntry("Runs whole", palette.neutral),
    ],
  };
}

function byFigure(field, combine, format, fullScale = null) {
  return ({ setup: { palette }, schedule }) => {
    const values = schedule.operators.map((operator) => operator[field]);
    const top = fullScale ?? most(values);
    const colourOf = (box) => {
      const value = combine(box.operators.map((index) => values[index]));
      const step = Math.min(Math.floor((value / top) * palette.scale.length), palette.scale.length - 1);
      return value > 0 ? palette.scale[step] : palette.neutral;
    };
    const ramp = palette.scale.map((colour) =>
      html("i", { class: "nv-swatch", style: { "--colour": colour } }),
    );
    return {
      colourOf,
      legend: [
        span("nv-key", "0", span("nv-ramp", ramp), format(top)),
        legendEntry("None or unknown", palette.neutral),
      ],
    };
  };
}
