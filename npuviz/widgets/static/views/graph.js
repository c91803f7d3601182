// The Graph view.

import { button, dropDown, labelled, offer, searchBox, toolbar } from "../core/controls.js";
import { div, fill, span } from "../core/dom.js";
import { zoomButtons } from "../core/gestures.js";
import { matchesQuery } from "../core/operators.js";
import { colouringLegend, colourings, colourOfBox } from "../graph/colouring.js";
import { canFold, toggleFold } from "../graph/folding.js";
import { createSurface } from "../graph/surface.js";

export function graphView(app) {
  const surface = createSurface(app, "The model's graph", (sight) => app.adjust({ sight }));
  const legend = div("nv-legend");
  const colouring = dropDown("Colour by", (name) => app.adjust({ colouring: name }));
  const folding = dropDown("Fold", (by) => {
    app.adjust({ fold: { by: by || "partition", everything: Boolean(by), toggled: [] } });
  });
  const search = createSearch(app, surface);
  const nextCpu = button("Next CPU operator", () => jumpToNext(app, surface, cpuOperators(app.state)));
  let shown = null;

  function paint() {
    const known = colourings(app.state);
    const name = app.state.colouring in known ? app.state.colouring : Object.keys(known)[0];
    offer(colouring, Object.keys(known), name);
    // A folded drawing of the last model stays up until that of the new one has come.
    surface.colour((box) => colourOfBox(known[name], box) ?? app.state.setup.palette.neutral);
    fill(legend, colouringLegend(known[name]));
  }

  function show(drawing) {
    if (drawing !== shown) surface.show(drawing, shown ? null : app.state.sight);
    shown = drawing;
    paint();
    search.mark();
    surface.markSelected(app.state.selected);
  }
  // An answer may come after the user has unfolded everything again.
  const loadFolded = app.loader(
    "folded",
    "schedule",
    "Folding",
    (drawing) => foldsAnything(app.state) && show(drawing),
  );

  app.watch(["model", "support", "schedule", "fold"], (state) => {
    const { model, schedule, fold } = state;
    const folds = [
      ["", "Nothing"],
      ["partition", "Partitions"],
      ...(schedule ? [["cascade", "Cascades"]] : []),
    ];
    offer(folding, folds, fold.everything ? fold.by : "");
    nextCpu.disabled = cpuOperators(state).length === 0;
    if (foldsAnything(state)) loadFolded(fold);
    else show(model.drawing);
  });
  app.watch(["colouring", "values"], paint);
  app.watch(["selected"], ({ selected }) => {
    surface.markSelected(selected);
    surface.reveal(selected);
  });
  surface.element.addEventListener("dblclick", (event) => {
    const box = surface.boxAt(event);
    const by =
      box?.kind === "group" ? app.state.fold.by : colouring.value === "Cascade" ? "cascade" : "partition";
    if (box?.operators.length > 0 && canFold(app, by, box.operators[0]))
      toggleFold(app, by, box.operators[0]);
  });

  return [
    toolbar(search.element, labelled("Colour", colouring), labelled("Fold", folding), nextCpu),
    surface.element,
    div("nv-footer", legend, zoomButtons(surface.camera)),
  ];
}

function foldsAnything({ fold }) {
  return fold.everything || fold.toggled.length > 0;
}

function cpuOperators({ support }) {
  return support.partitions.filter(({ device }) => device === "cpu").flatMap(({ operators }) => operators);
}

function jumpToNext(app, surface, operators) {
  if (operators.length === 0) return;
  const next = operators[(operators.indexOf(app.state.selected) + 1) % operators.length];
  app.select(next);
  surface.reveal(next, true);
}

/** Typing fades what does not match, and Enter goes from one match to the next. */
function createSearch(app, surface) {
  let matches = [];
  const count = span("nv-muted");
  const input = searchBox("Find an operator", mark);
  input.addEventListener("keydown", (event) => event.key === "Enter" && jumpToNext(app, surface, matches));

  function mark() {
    const isSearching = input.value.trim() !== "";
    const indices = isSearching ? [...app.state.model.operators.keys()] : [];
    matches = indices.filter((index) => matchesQuery(app.state, index, input.value));
    const found = new Set(matches);
    surface.mark("nv-faded", (box) => isSearching && !box.operators.some((index) => found.has(index)));
    fill(count, isSearching && `${matches.length} found`);
  }

  return { element: span("nv-field", input, count), mark };
}
