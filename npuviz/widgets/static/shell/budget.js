// The SRAM slider. With Python behind it, it sets the budget; in a saved page it picks a saved schedule.

import { assign, html, span } from "../core/dom.js";
import { formatBytes } from "../core/format.js";
import { latestOnly } from "../core/store.js";

export function budgetControl(app) {
  let stops = [];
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
  const element = span("nv-field nv-budget", span("nv-muted", app.live ? "SRAM" : "Schedule"), slider, size);

  const send = latestOnly(async (name, args) => {
    [isAsking, hasMovedOn] = [true, false];
    await app.act(name, args, "Scheduling");
    isAsking = false;
    if (!hasMovedOn) showState(app.state);
  });

  function showSize(bytes) {
    size.value = bytes === null ? "no limit" : formatBytes(bytes);
    assign(slider, { "aria-valuetext": size.value });
  }

  function showState({ schedule, setup }) {
    element.hidden = !schedule;
    if (!schedule) return;
    stops = app.live
      ? schedule.budget_stops
      : setup.saved_points.map((point) => schedule.frontier.points[point].sram_bytes);
    assign(slider, { max: Math.max(stops.length - 1, 0), disabled: stops.length < 2 });
    // An answer to an earlier position must not pull the thumb from under the pointer.
    if (isAsking) return;
    const bytes = app.live ? schedule.budget_bytes : (schedule.current?.sram_bytes ?? null);
    const above = stops.findIndex((stop) => (stop ?? Infinity) >= (bytes ?? Infinity));
    slider.value = above < 0 ? stops.length - 1 : above;
    showSize(bytes);
  }

  slider.addEventListener("input", () => {
    hasMovedOn = true;
    showSize(stops[slider.value]);
    if (app.live) send("set_budget", { sram: stops[slider.value] });
    else send("adopt", { point: app.state.setup.saved_points[slider.value] });
  });
  size.addEventListener("change", () => send("set_budget", { sram: size.value }));
  size.addEventListener("focus", () => size.select());
  app.watch(["schedule"], showState);
  return element;
}
