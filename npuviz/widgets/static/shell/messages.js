// Errors, notices, progress, and what to do when Python has gone.

import { iconButton } from "../core/controls.js";
import { assign, div, fill, span } from "../core/dom.js";

const LAST_FIGURES = "The figures below are the last that it sent.";
const DISCONNECTIONS = {
  unreachable: {
    notebook: `The Jupyter server cannot be reached. ${LAST_FIGURES} If it has stopped, start it and run this cell again.`,
    page: `The dashboard's server cannot be reached. ${LAST_FIGURES} If it has stopped, run npuviz dashboard again and reload this page.`,
  },
  ended: {
    notebook: `The kernel was restarted or has stopped. ${LAST_FIGURES} Run this cell again.`,
    page: `The dashboard's Python has stopped. ${LAST_FIGURES} Reload this page, or run npuviz dashboard again.`,
  },
};

export function connectionBanner(app) {
  const element = assign(div("nv-disconnected"), { role: "alert" });
  app.watch(["disconnected"], ({ disconnected, setup }) => {
    element.hidden = !disconnected;
    assign(app.root, { "data-disconnected": disconnected });
    fill(element, DISCONNECTIONS[disconnected]?.[setup.mode === "page" ? "page" : "notebook"]);
  });
  return element;
}

/** Shows the text in `state[key]` until the user dismisses it or does something else. */
export function messageBanner(app, key, role) {
  const element = assign(div(`nv-message nv-${key}`), { role });
  app.watch([key], (state) => {
    const dismiss = iconButton("×", "Dismiss", () => app.set({ [key]: null }));
    element.hidden = !state[key];
    fill(element, state[key] && [span("", state[key]), dismiss]);
  });
  return element;
}

export function progressLine(app) {
  const text = span("");
  const element = assign(div("nv-progress", text), { role: "progressbar", "aria-label": "Working" });
  app.watch(["tasks", "progress"], ({ tasks, progress }) => {
    element.hidden = tasks.length === 0;
    fill(text, `${tasks.at(-1)?.task}…`, progress && ` ${progress}`);
  });
  return element;
}
