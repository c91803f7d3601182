// A cascade's tensors side by side, and what one step reads and writes of them.
//
// Python gives each step's areas, as [kind, tensor, top, bottom, left, right] in a tensor's elements.

import { assign, div, fill, html, scrollWithin, span } from "../core/dom.js";
import { formatBytes } from "../core/format.js";
import { operatorLink } from "../core/operators.js";

export function createBoard(app) {
  const shelf = div("nv-scroll nv-shelf");
  const detail = div("nv-step");
  let [walk, cards] = [null, []];

  function markSelected() {
    walk?.tensors.forEach(({ operator }, index) => {
      assign(cards[index].element, {
        "aria-current": operator !== null && operator === app.state.selected && "true",
      });
    });
  }

  return {
    element: div("nv-stage", shelf, detail),
    markSelected,
    show(newWalk) {
      walk = newWalk;
      cards = walk.tensors.map((tensor) => createCard(app, tensor));
      fill(
        shelf,
        cards.map((card) => card.element),
      );
      markSelected();
    },
    showStep(position) {
      const step = walk.steps[position];
      const part = walk.parts[step.part];
      const areas = [...walk.stored, ...storedAreas(walk, position), ...step.areas];
      walk.tensors.forEach((tensor, index) => {
        const own = areas.filter(([, owner]) => owner === index);
        fill(
          cards[index].plane,
          own.map((area) => areaElement(tensor, area)),
        );
      });
      fill(detail, describeStep(app, part, step));
      scrollWithin(shelf, cards[part.output].element);
    },
  };
}

function createCard(app, tensor) {
  const plane = div("nv-plane");
  const element = div(
    "nv-card",
    tensor.operator === null ? span("nv-muted", "Input") : operatorLink(app, tensor.operator, tensor.title),
    plane,
    div("", tensor.shape),
    div("nv-muted", tensor.kept),
    div("nv-muted", formatBytes(tensor.size)),
  );
  return { element: assign(element, { title: tensor.name }), plane };
}

/** What each part's latest step left in memory. */
function storedAreas({ steps }, position) {
  return [...new Map(steps.slice(0, position + 1).map(({ part, stored }) => [part, stored])).values()].flat();
}

function areaElement(tensor, [kind, , top, bottom, left, right]) {
  const [down, across] = [tensor.rows, tensor.columns].map((size) => (length) => `${(100 * length) / size}%`);
  const style = {
    top: down(top),
    height: down(bottom - top),
    left: across(left),
    width: across(right - left),
  };
  return html("i", { class: `nv-area nv-${kind}`, style });
}

function describeStep(app, part, step) {
  const sentences = div(
    "nv-sentences",
    div("", operatorLink(app, part.operator, part.title), part.inline && span("nv-muted", " moves no data")),
    step.sentences.map((sentence) => div("", sentence)),
  );
  return [sentences, part.propagators.slice(0, 2).map(propagatorTable)];
}

function propagatorTable(propagator) {
  if (!propagator) return div("nv-muted", "Read whole");
  const row = (tag, [name, ...cells]) => {
    return html(
      "tr",
      {},
      html("th", {}, name),
      cells.map((cell) => html(tag, { class: cell === "0" && "nv-zero" }, cell)),
    );
  };
  const title = "The propagator: each row gives an input stripe's size from the output stripe's";
  return html(
    "table",
    { class: "nv-matrix", title },
    row("th", ["Propagator", ...propagator.columns]),
    propagator.rows.map((cells) => row("td", cells)),
  );
}
