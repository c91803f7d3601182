// The SRAM slider. With Python behind it, it sets the budget; in a saved page it picks a saved schedule.

import { isBeingEdited, onCommit } from "../core/controls.js";
import { assign, fill, html, span } from "../core/dom.js";
import { formatBytes } from "../core/format.js";
import { latestOnly } from "../core/store.js";

// The largest bare numbers that mean MiB, where the box showed MiB, and KiB. Anything larger is bytes.
const [MOST_MIB, MOST_KIB] = [99, 9999];

function withUnit(typed, shown) {
  if (!/^\s*(\d+\.?\d*|\.\d+)\s*$/.test(typed) || Number(typed) > MOST_KIB || shown.endsWith(" B"))
    return typed;
  return `${typed.trim()} ${shown.endsWith("MiB") && Number(typed) <= MOST_MIB ? "MiB" : "KiB"}`;
}

export function budgetControl(app) {
  let [stops, shownSize] = [[], ""];
  // Whether a request is under way, and whether the slider has moved on since it was made.
  let [isAsking, hasMovedOn] = [false, false];
  const slider = html("input", {
    type: "range",
    min: 0,
    "aria-label": app.live ? "SRAM budget" : "Schedule",
  });
  const size = html("input", {
    type: "text",
    class: "nv-size",
    "aria-label": "SRAM size",
    readonly: !app.live,
    spellcheck: "false",
  });
  const capped = span("nv-capped");
  const element = span(
    "nv-field nv-budget",
    span("nv-muted", app.live ? "SRAM" : "Schedule"),
    slider,
    size,
    capped,
  );

  const send = latestOnly(async (name, args) => {
    [isAsking, hasMovedOn] = [true, false];
    await app.act(name, args, "Scheduling");
    isAsking = false;
    if (!hasMovedOn) showState(app.state);
  });

  function showSize(bytes) {
    size.value = shownSize = bytes === null ? "no limit" : formatBytes(bytes);
    assign(slider, { "aria-valuetext": size.value });
  }

  function showState({ result, setup }) {
    element.hidden = !result || (!app.live && setup.saved_schedules.length < 2);
    if (!result) return;
    stops = app.live ? result.budget_stops : setup.saved_schedules.map((saved) => saved.sram_bytes);
    assign(slider, { max: Math.max(stops.length - 1, 0), disabled: stops.length < 2 });
    fill(capped, app.live && result.budget_cap);
    // An answer to an earlier position must not pull the thumb from under the pointer, nor Vela's wipe the box.
    if (isAsking || isBeingEdited(size)) return;
    const bytes = app.live ? result.budget_bytes : result.current.sram_bytes;
    const position = app.live
      ? stops.findIndex((stop) => (stop ?? Infinity) >= (bytes ?? Infinity))
      : setup.saved_schedules.findIndex((saved) => saved.point === result.point);
    slider.value = position < 0 ? stops.length - 1 : position;
    showSize(bytes);
  }

  slider.addEventListener("input", () => {
    hasMovedOn = true;
    showSize(stops[slider.value]);
    if (app.live) send("set_budget", { sram: stops[slider.value] });
    else send("adopt", { point: app.state.setup.saved_schedules[slider.value].point });
  });
  onCommit(size, (typed) => send("set_budget", { sram: withUnit(typed, shownSize) }));
  size.addEventListener("focus", () => size.select());
  app.watch(["result"], showState);
  return element;
}
