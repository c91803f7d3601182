// The tabs, and the panel that shows one view at a time. A view is built when it is first opened.

import { scoped } from "../core/app.js";
import { button, emptyMessage } from "../core/controls.js";
import { assign, div, fill } from "../core/dom.js";
import { adviceView } from "../views/advice.js";
import { graphView } from "../views/graph.js";
import { memoryView } from "../views/memory.js";
import { passesView } from "../views/passes.js";
import { stripesView } from "../views/stripes.js";
import { supportView } from "../views/support.js";
import { timelineView } from "../views/timeline.js";
import { tradeoffView } from "../views/tradeoff.js";

const VIEWS = {
  graph: { title: "Graph", build: graphView },
  support: { title: "Support", build: supportView },
  memory: { title: "Memory", build: memoryView, needsSchedule: true },
  timeline: { title: "Timeline", build: timelineView, needsSchedule: true },
  stripes: { title: "Stripes", build: stripesView, needsSchedule: true },
  tradeoff: { title: "Trade-off", build: tradeoffView, needsSchedule: true },
  passes: { title: "Passes", build: passesView, needsSchedule: true },
  advice: { title: "Advice", build: adviceView, needsSchedule: true, needsPython: true },
};

function isOffered(app, name) {
  const view = VIEWS[name];
  return (
    Boolean(view) && (!view.needsSchedule || Boolean(app.state.schedule)) && (!view.needsPython || app.live)
  );
}

function openView(app) {
  return isOffered(app, app.state.view) ? app.state.view : "graph";
}

/** The open view's name, or null for a view that has nothing to draw because the file is already compiled. */
function drawnView(app) {
  const name = openView(app);
  return VIEWS[name].needsSchedule && app.state.schedule.no_schedule ? null : name;
}

export function tabList(app) {
  const names = Object.keys(VIEWS);
  const tabs = names.map((name) => button(VIEWS[name].title, () => app.open(name), { role: "tab" }));

  function onkeydown(event) {
    const offered = names.filter((name) => isOffered(app, name));
    const position = offered.indexOf(openView(app));
    const next = { ArrowLeft: position - 1, ArrowRight: (position + 1) % offered.length, Home: 0, End: -1 }[
      event.key
    ];
    if (next === undefined) return;
    event.preventDefault();
    app.open(offered.at(next));
    tabs[names.indexOf(offered.at(next))].focus();
  }

  app.watch(["view", "schedule"], () => {
    names.forEach((name, index) => {
      const isOpen = name === openView(app);
      assign(tabs[index], {
        "aria-selected": String(isOpen),
        tabindex: isOpen ? 0 : -1,
        hidden: !isOffered(app, name),
      });
    });
  });
  return assign(div("nv-tabs", tabs), { role: "tablist", "aria-label": "Views", onkeydown });
}

export function viewPanel(app) {
  const panel = assign(div("nv-stage"), { role: "tabpanel" });
  const built = new Map();
  let shown;
  app.watch(["view", "schedule"], (state) => {
    const name = drawnView(app);
    assign(panel, { "aria-label": VIEWS[openView(app)].title, "data-view": openView(app) });
    if (name === shown) return;
    shown = name;
    if (!name) {
      fill(panel, emptyMessage(state.schedule.no_schedule, "Open the model that it was compiled from."));
      return;
    }
    // Scrolling is lost while a view is off the page; it can watch `visits` to scroll again.
    state.visits = (state.visits ?? 0) + 1;
    if (!built.has(name)) built.set(name, VIEWS[name].build(scoped(app, () => drawnView(app) === name)));
    fill(panel, built.get(name));
  });
  return panel;
}
