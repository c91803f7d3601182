// The tabs, and the panel that shows one view at a time. A view is built when it is first opened.

import { scoped } from "../core/app.js";
import { button, emptyMessage, setAvailable } from "../core/controls.js";
import { assign, div, fill, span } from "../core/dom.js";
import { adviceView } from "../views/advice.js";
import { graphView } from "../views/graph.js";
import { memoryView } from "../views/memory.js";
import { passesView } from "../views/passes.js";
import { stripesView } from "../views/stripes.js";
import { supportView } from "../views/support.js";
import { timelineView } from "../views/timeline.js";
import { tradeoffView } from "../views/tradeoff.js";
import { valuesView } from "../views/values.js";

// `needs` is the part of the state that a view draws. Where that part has a `lacks`, there is nothing to draw.
const VIEWS = {
  graph: { title: "Graph", build: graphView, needs: "support" },
  support: { title: "Support", build: supportView, needs: "support" },
  memory: { title: "Memory", build: memoryView, needs: "schedule" },
  timeline: { title: "Timeline", build: timelineView, needs: "schedule" },
  stripes: { title: "Stripes", build: stripesView, needs: "schedule" },
  tradeoff: { title: "Trade-off", build: tradeoffView, needs: "result" },
  passes: { title: "Passes", build: passesView, needs: "result" },
  values: {
    title: "Values",
    build: valuesView,
    needs: "support",
    needsPython: true,
    savedAs: "values",
    notIfCompiled: [
      "A compiled file cannot be run in float, so there is nothing to compare its values with.",
      "Open the model that it was compiled from.",
    ],
  },
  advice: { title: "Advice", build: adviceView, needs: "result", needsPython: true },
};
const VIEWS_OF_EITHER_SCHEDULE = ["graph", "support", "memory", "timeline", "stripes"];

function isOffered(app, name) {
  const view = VIEWS[name];
  return (
    Boolean(view && app.state[view.needs]) &&
    (!view.needsPython || app.live || Boolean(app.state[view.savedAs]))
  );
}

function openView(app) {
  return isOffered(app, app.state.view) ? app.state.view : "graph";
}

/** Why the open view has nothing to draw, if that is so. */
function lacking(app) {
  const { needs, notIfCompiled } = VIEWS[openView(app)];
  return notIfCompiled && app.state.support.is_compiled ? notIfCompiled : app.state[needs].lacks;
}

function drawnView(app) {
  return lacking(app) ? null : openView(app);
}

/** Chooses between npuviz's schedule and the one that the vendor's compiler really made. */
export function scheduleSwitch(app) {
  const choose = (whose) => app.act("draw_schedule", { whose }, "Reading the schedule");
  const [own, vendors] = ["npuviz", "vendor"].map((whose) =>
    button("npuviz", () => choose(whose), { class: "nv-small" }),
  );
  const element = span("nv-field nv-switch", span("nv-muted", "Schedule"), span("nv-joined", own, vendors));
  app.watch(["vendor", "schedule", "view"], ({ vendor, schedule }) => {
    const isOnOffer = vendor?.has_schedule || (vendor?.is_awaited && vendor.gives_schedule);
    element.hidden = !isOnOffer || !VIEWS_OF_EITHER_SCHEDULE.includes(openView(app));
    assign(own, { "aria-pressed": String(!schedule?.is_vendors) });
    assign(fill(vendors, vendor?.name), { "aria-pressed": String(Boolean(schedule?.is_vendors)) });
    setAvailable(vendors, vendor?.has_schedule);
  });
  return assign(element, { role: "group", "aria-label": "Whose schedule" });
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

  app.watch(["view", "result", "schedule"], () => {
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
  app.watch(["view", "support", "result", "schedule"], (state) => {
    const name = drawnView(app);
    assign(panel, { "aria-label": VIEWS[openView(app)].title, "data-view": openView(app) });
    if (name && name === shown) return;
    shown = name;
    if (!name) {
      fill(panel, emptyMessage(...lacking(app)));
      return;
    }
    // Scrolling is lost while a view is off the page; it can watch `visits` to scroll again.
    state.visits = (state.visits ?? 0) + 1;
    if (!built.has(name)) built.set(name, VIEWS[name].build(scoped(app, () => drawnView(app) === name)));
    fill(panel, built.get(name));
  });
  return panel;
}
