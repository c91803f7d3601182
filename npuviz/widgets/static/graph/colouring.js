// The ways to colour a graph. Python gives each operator a level, and each level a colour.

import { legendEntry } from "../core/controls.js";
import { html, span } from "../core/dom.js";

/** By name. Values that were measured may add one. */
export function colourings({ support, schedule, values }) {
  return { ...support.colourings, ...schedule?.colourings, ...values?.colourings };
}

/** A folded box takes the highest level among its operators. */
export function colourOfBox({ levels, colours }, box) {
  return colours[box.operators.reduce((highest, index) => Math.max(highest, levels[index]), 0)];
}

export function colouringLegend({ ramp, keys }) {
  const swatch = (colour) => html("i", { class: "nv-swatch", style: { "--colour": colour } });
  return [
    ramp && span("nv-key", ramp.low, span("nv-ramp", ramp.colours.map(swatch)), ramp.high),
    keys.map(([label, colour, shape]) =>
      colour ? legendEntry(label, colour, shape && `nv-${shape}`) : span("nv-muted", label),
    ),
  ];
}
