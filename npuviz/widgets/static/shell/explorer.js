// Puts an explorer together.

import { createApp, scoped } from "../core/app.js";
import { followTheme } from "../core/canvas.js";
import { button } from "../core/controls.js";
import { assign, div, fill, html } from "../core/dom.js";
import { createTooltip } from "../core/tooltip.js";
import { runVendorWhenIdle, storeFigureWhenIdle } from "./background.js";
import { acceptDrops, missingPrompt, openButton } from "./files.js";
import { header, openExample } from "./header.js";
import { inspector } from "./inspector.js";
import { connectionBanner, messageBanner, progressLine } from "./messages.js";
import { overview } from "./overview.js";
import { scheduleSwitch, tabList, viewPanel } from "./tabs.js";
import { notesBanner, verdictLine } from "./verdict.js";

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
  let [workspace, opened] = [null, app.state.model?.opened];
  app.watch(["model"], ({ model }) => {
    if (model) workspace ??= buildWorkspace(scoped(app, (state) => Boolean(state.model)));
    const parts = model ? workspace : [welcome(app)];
    if (body.firstChild !== parts[0]) fill(body, parts);
    // What was set for one model's operators, steps and cycles means nothing for the next.
    if (model?.opened !== opened)
      app.adjust({ ...app.state.setup.model_settings, fold: { ...app.state.fold, toggled: [] } });
    opened = model?.opened;
  });
  const messages = div(
    "nv-messages",
    missingPrompt(app),
    messageBanner(app, "notice", "status"),
    messageBanner(app, "error", "alert"),
  );
  container.append(fill(root, connectionBanner(app), body, messages, progressLine(app), app.tooltip.element));
  followTheme(app, root);
  if (app.live) {
    acceptDrops(app, root);
    runVendorWhenIdle(app);
    storeFigureWhenIdle(app);
  }
}

function buildWorkspace(app) {
  const { setup, view } = app.state;
  if (setup.mode === "alone") {
    return view === "inspector"
      ? [inspector(app)]
      : [
          div("nv-tab-row", verdictLine(app), scheduleSwitch(app)),
          notesBanner(app),
          div("nv-split nv-main", viewPanel(app), inspector(app)),
        ];
  }
  const main = div(
    "nv-split nv-main",
    div("nv-stage", div("nv-tab-row", tabList(app), scheduleSwitch(app)), viewPanel(app)),
    inspector(app),
  );
  return [header(app), verdictLine(app), notesBanner(app), overview(app), main];
}

function welcome(app) {
  return div(
    "nv-empty nv-welcome",
    html("h3", {}, "What of your model runs on the NPU, and does it fit?"),
    openButton(app, "Open a model…", { class: "nv-primary" }),
    div("", "TFLite, ONNX, or a compiled file: a Vela .tflite, an ExecuTorch .pte or a C array."),
    div("", "You can also drop one here, or start from an untrained example:"),
    div(
      "nv-links",
      app.state.setup.examples.map((name) => button(name, () => openExample(app, name))),
    ),
  );
}
