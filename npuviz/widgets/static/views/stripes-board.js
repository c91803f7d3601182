// A cascade's tensors side by side, and what one stripe reads and writes of them.
//
// A mark is [top, bottom, left, right, rows met before, columns met before,
// first channel, end channel], in a tensor's elements.

import { assign, div, fill, html, scrollWithin, span } from "../core/dom.js";
import { formatBytes, plural } from "../core/format.js";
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
    showStripe(position) {
      const [partIndex, write, ...reads] = walk.stripes[position];
      const part = walk.parts[partIndex];
      const newest = newestWrites(walk, position);
      walk.tensors.forEach((tensor, index) => {
        const ownReads = reads.filter((_, port) => part.inputs[port] === index);
        const areas = [
          storedAreas(tensor, newest.get(index)),
          ownReads.map((mark) => markAreas(tensor, mark, "read", "halo")),
        ];
        fill(
          cards[index].plane,
          areas,
          index === part.output && markAreas(tensor, write, "written", "recomputed"),
        );
      });
      fill(detail, describeStripe(app, walk, part, write, reads));
      scrollWithin(shelf, cards[part.output].element);
    },
  };
}

function createCard(app, tensor) {
  const plane = div("nv-plane");
  const kept =
    tensor.role === "rolling" ? `holds ${plural(tensor.rows_held, "row")}` : `whole ${tensor.role}`;
  const element = div(
    "nv-card",
    tensor.operator === null ? span("nv-muted", "Input") : operatorLink(app, tensor.operator, tensor.title),
    plane,
    div("", tensor.shape),
    div("nv-muted", kept),
    div("nv-muted", formatBytes(tensor.size)),
  );
  return { element: assign(element, { title: tensor.name }), plane };
}

/** By tensor, the mark of the last stripe that wrote to it. */
function newestWrites({ stripes, parts }, position) {
  return new Map(stripes.slice(0, position + 1).map(([part, write]) => [parts[part].output, write]));
}

function area(tensor, kind, [top, bottom, left, right]) {
  if (bottom <= top || right <= left) return null;
  const [down, across] = [tensor.rows, tensor.columns].map((size) => (length) => `${(100 * length) / size}%`);
  const style = {
    top: down(top),
    height: down(bottom - top),
    left: across(left),
    width: across(right - left),
  };
  return html("i", { class: `nv-area nv-${kind}`, style });
}

function storedAreas(tensor, newest) {
  if (tensor.role === "input") return area(tensor, "held", [0, tensor.rows, 0, tensor.columns]);
  if (!newest) return null;
  const [, bottom, left, right] = newest;
  const oldest = Math.max(bottom - tensor.rows_held, 0);
  return [
    area(tensor, tensor.role === "rolling" ? "dropped" : "held", [0, tensor.rows, 0, left]),
    area(tensor, "dropped", [0, oldest, left, right]),
    area(tensor, "held", [oldest, bottom, left, right]),
  ];
}

function markAreas(tensor, [top, bottom, left, right, rowsAgain, columnsAgain], kind, againKind) {
  return [
    area(tensor, kind, [top, bottom, left, right]),
    area(tensor, againKind, [top, top + rowsAgain, left, right]),
    area(tensor, againKind, [top + rowsAgain, bottom, left, left + columnsAgain]),
  ];
}

function describeMark(tensor, [top, bottom, left, right, , , front, back]) {
  const range = (noun, start, stop) =>
    stop - start === 1 ? `${noun} ${start}` : `${noun}s ${start}–${stop - 1}`;
  if (bottom <= top) return "only padding";
  return [
    range("row", top, bottom),
    right - left < tensor.columns && range("column", left, right),
    back - front < tensor.channels && range("channel", front, back),
  ]
    .filter(Boolean)
    .join(", ");
}

function describeStripe(app, { tensors }, part, write, reads) {
  const sentences = div(
    "nv-sentences",
    div("", operatorLink(app, part.operator, part.title), part.inline && span("nv-muted", " moves no data")),
    div(
      "",
      `Writes ${describeMark(tensors[part.output], write)}`,
      write[4] > 0 && `, ${plural(write[4], "row")} recomputed`,
    ),
    reads.slice(0, 2).map((mark, port) => {
      const tensor = tensors[part.inputs[port]];
      return div(
        "",
        `Reads ${describeMark(tensor, mark)} of ${tensor.title ?? "the input"}`,
        mark[4] > 0 && `, ${mark[4]} as halo`,
      );
    }),
    reads.length > 2 && div("nv-muted", `and ${plural(reads.length - 2, "more input")}`),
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
