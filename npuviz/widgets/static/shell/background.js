// Work that takes seconds, and so starts only once the user's changes have come to rest.

import { latestOnly } from "../core/store.js";

const VENDOR_DELAY_MS = 700;
const FIGURE_DELAY_MS = 1500;

function whenIdle(app, keys, delay, request, isWanted) {
  const run = latestOnly(() => app.ask(request));
  let timer = null;
  app.watch(keys, (state) => {
    clearTimeout(timer);
    if (isWanted(state) && !state.disconnected) timer = setTimeout(run, delay);
  });
}

/** Run the chip vendor's own compiler, such as Vela. */
export function runVendorWhenIdle(app) {
  whenIdle(
    app,
    ["session", "vendor", "disconnected"],
    VENDOR_DELAY_MS,
    "run_vendor",
    ({ vendor }) => vendor?.is_awaited,
  );
}

/** Keep the figure that a saved notebook shows up with the explorer. */
export function storeFigureWhenIdle(app) {
  const keys = ["support", "result", "schedule", "vendor", "values", "view", "settings"];
  whenIdle(app, keys, FIGURE_DELAY_MS, "store_figure", ({ setup, model }) => setup.mode !== "page" && model);
}
