// Puts an explorer together.

import { createApp, scoped } from "../core/app.js";
import { followTheme } from "../core/canvas.js";
import { button } from "../core/controls.js";
import { assign, div, fill, html } from "../core/dom.js";
import { createTooltip } from "../core/tooltip.js";
import { acceptDrops, openButton } from "./files.js";
import { header, openExample } from "./header.js";
import { inspector } from "./inspector.js";
import { overview } from "./overview.js";
import { tabList, viewPanel } from "./tabs.js";
import { errorBanner, notesBanner, progressLine, runVelaWhenIdle, verdictLine } from "./verdict.js";

export function mountExplorer(container, host) {
  // The other classes stop Jupyter from typesetting what lies between two dollar signs in a name.
  const root = div("npuviz-explorer tex2jax_ignore mathjax_ignore");
  const app = { ...createApp(host), root, tooltip: createTooltip(root) };
  const { mode, palette } = app.state.setup;
  const colours = { ...palette, read: palette.buffers.input };
  const variables = ["npu", "cpu", "fits", "over", "halo", "recomputed", "read"].map((name) => [
    `--nv-${name}`,
    colours[name],
  ]);
  // Without the Lumino attribute, JupyterLab takes the keys that are pressed here for its own shortcuts.
  assign(root, {
    "data-mode": mode,
    "data-lm-suppress-shortcuts": "true",
    style: Object.fromEntries(variables),
  });
  root.addEventListener("keydown", (event) => event.key === "Escape" && app.select(null));

  const body = div("nv-stage");
  let workspace = null;
  app.watch(["model"], ({ model }) => {
    if (model) workspace ??= buildWorkspace(scoped(app, (state) => Boolean(state.model)));
    const parts = model ? workspace : [welcome(app)];
    if (body.firstChild !== parts[0]) fill(body, parts);
    app.set({ fold: { ...app.state.fold, toggled: [] } });
  });
  container.append(fill(root, errorBanner(app), body, progressLine(app), app.tooltip.element));
  followTheme(app, root);
  if (app.live) {
    acceptDrops(app, root);
    runVelaWhenIdle(app);
  }
}

function buildWorkspace(app) {
  const { setup, view } = app.state;
  if (setup.mode === "alone") {
    return view === "inspector"
      ? [inspector(app)]
      : [verdictLine(app), notesBanner(app), div("nv-split", viewPanel(app), inspector(app))];
  }
  const main = div("nv-split nv-main", div("nv-stage", tabList(app), viewPanel(app)), inspector(app));
  return [header(app), verdictLine(app), notesBanner(app), overview(app), main];
}

function welcome(app) {
  return div(
    "nv-empty nv-welcome",
    html("h3", {}, "What of your model runs on the NPU, and does it fit?"),
    openButton(app, "Open a .tflite or .onnx file…", { class: "nv-primary" }),
    div("", "or drop one here, or start from an untrained example:"),
    div(
      "nv-links",
      app.state.setup.examples.map((name) => button(name, () => openExample(app, name))),
    ),
  );
}
