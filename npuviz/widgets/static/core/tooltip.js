// One tooltip per explorer.

import { div, fill } from "./dom.js";
import { clamp } from "./format.js";

const GAP = 14;

export function createTooltip(root) {
  const element = div("nv-tooltip");
  element.hidden = true;

  /** Show `lines` beside the pointer; without lines, hide. */
  function show(event, lines) {
    element.hidden = !lines;
    if (!lines) return;
    fill(
      element,
      lines.filter(Boolean).map((line) => div("", line)),
    );
    const bounds = root.getBoundingClientRect();
    const x = clamp(event.clientX - bounds.left + GAP, 0, bounds.width - element.offsetWidth - GAP);
    const y = event.clientY - bounds.top;
    const fitsBelow = y + GAP + element.offsetHeight < bounds.height;
    element.style.translate = `${x}px ${fitsBelow ? y + GAP : y - GAP - element.offsetHeight}px`;
  }

  /** While the pointer is over `target`, show the lines that `describe(event)` returns. */
  function follow(target, describe) {
    target.addEventListener("pointermove", (event) => show(event, event.buttons ? null : describe(event)));
    for (const type of ["pointerleave", "pointerdown"]) target.addEventListener(type, () => show(null, null));
    target.addEventListener("wheel", () => show(null, null), { passive: true });
  }

  return { element, follow };
}
