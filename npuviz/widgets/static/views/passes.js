// What each pass changed, and how each partition was lowered.

import { button, placementBadge } from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";
import { zoomButtons } from "../core/gestures.js";
import { createSurface } from "../graph/surface.js";

export function passesView(app) {
  const list = div("nv-scroll nv-stages");
  const changes = div("nv-scroll nv-changes");
  const panes = ["Before", "After"].map((title) => createPane(app, title));
  let chosen = null;

  const load = app.loader("stage", "support", "Drawing", (stage) => {
    const changed = new Set(stage.changed);
    panes[0].show(stage.before, changed);
    panes[1].show(stage.after, changed);
    fill(changes, div("nv-prose", stage.summary), stage.changes.map(changeLine));
    // The surfaces learn their size only once they are on the page.
    requestAnimationFrame(() => panes.forEach((pane) => pane.surface.reveal(stage.changed[0], true)));
  });

  function changeLine({ operators, label, description }) {
    function show() {
      app.select(operators[0] ?? null);
      panes.forEach((pane) => pane.surface.reveal(operators[0], true));
    }
    return div("", button(label, show, { class: "nv-link" }), " ", description);
  }

  function choose(key) {
    chosen = key;
    for (const entry of list.querySelectorAll("[data-stage]")) {
      assign(entry, { "aria-pressed": String(entry.dataset.stage === key) });
    }
    load({ key });
  }

  const entry = ({ key }, ...content) =>
    button(content, () => choose(key), { class: "nv-stage-button", "data-stage": key });

  app.watch(["model"], () => (chosen = null));
  app.watch(["support"], ({ result: { passes, networks } }) => {
    fill(
      list,
      html("h4", {}, "Passes"),
      passes.map((pass) =>
        div(
          "nv-field",
          passSwitch(app, pass),
          entry(pass, pass.title, span("nv-muted", pass.skipped ? "off" : pass.changes)),
        ),
      ),
      networks.length > 0 && html("h4", {}, "Networks"),
      networks.map((network) =>
        div(
          "nv-field",
          placementBadge(network.device),
          entry(network, network.title, span("nv-muted", network.operations)),
        ),
      ),
    );
    const isStillThere = [...passes, ...networks].some(({ key }) => key === chosen);
    choose(isStillThere ? chosen : (passes.find((pass) => pass.changes > 0) ?? networks[0] ?? passes[0]).key);
  });
  app.watch(["selected"], ({ selected }) => {
    for (const { surface } of panes) {
      surface.markSelected(selected);
      surface.reveal(selected);
    }
  });

  return div(
    "nv-split",
    list,
    div(
      "nv-stage",
      div(
        "nv-split",
        panes.map((pane) => pane.element),
      ),
      changes,
    ),
  );
}

function passSwitch(app, { key, title, skipped }) {
  const onchange = async (event) => {
    const isDone = await app.act("switch_pass", { name: key, on: event.target.checked }, "Compiling");
    if (!isDone) event.target.checked = !skipped;
  };
  return html("input", {
    type: "checkbox",
    checked: !skipped,
    disabled: !app.live,
    "aria-label": `Run ${title}`,
    onchange,
  });
}

function createPane(app, title) {
  const surface = createSurface(app, title);
  return {
    surface,
    element: div(
      "nv-stage nv-pane",
      div("nv-toolbar", html("strong", {}, title), zoomButtons(surface.camera)),
      surface.element,
    ),
    show(drawing, changed) {
      const isChanged = (box) => box.operators.some((index) => changed.has(index));
      surface.show(drawing);
      surface.colour((box) => app.state.support.operators[box.operators[0]].colour);
      surface.mark("nv-faded", (box) => changed.size > 0 && !isChanged(box));
      surface.mark("nv-changed", isChanged);
      surface.markSelected(app.state.selected);
    },
  };
}
