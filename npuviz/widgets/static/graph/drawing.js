// Turns a laid-out graph into SVG elements, grouped in tiles so that those out of sight cost nothing.

import { inkFor } from "../core/canvas.js";
import { assign, svg } from "../core/dom.js";

const TILE_SIZE = 500;
const CORNER = 8;

/** Returns the `element`, the elements of its `boxes` and `edges` in the drawing's order, and `tiles`. */
export function renderDrawing(drawing) {
  const [width, height] = drawing.box_size;
  const [edgeTiles, boxTiles] = [new Map(), new Map()];
  const edges = drawing.edges.map((edge) => addToTile(edgeTiles, renderEdge(edge), edge.points, width / 2));
  const boxes = drawing.boxes.map((box) => {
    return addToTile(boxTiles, renderBox(box, width, height), [[box.x, box.y]], width);
  });
  const tiles = [...edgeTiles.values(), ...boxTiles.values()];
  return {
    element: svg(
      "g",
      {},
      tiles.map((tile) => tile.element),
    ),
    boxes,
    edges,
    tiles,
  };
}

/** Colour the boxes, and mark the edges on which one device hands over to the other. */
export function styleDrawing(drawing, rendered, support, colourOf) {
  const placements = drawing.boxes.map((box) => support.operators[box.operators[0]]?.placement);
  drawing.boxes.forEach((box, index) => {
    const colour = placements[index] && colourOf(box);
    assign(rendered.boxes[index], { "data-placement": placements[index], fill: colour });
    assign(rendered.boxes[index], { color: colour && inkFor(colour) });
  });
  drawing.edges.forEach(({ source, sink }, index) => {
    const [from, to] = [placements[source], placements[sink]];
    rendered.edges[index].classList.toggle("nv-handover", Boolean(from && to && from !== to));
  });
}

function addToTile(tiles, element, points, margin) {
  const key = points[0].map((coordinate) => Math.floor(coordinate / TILE_SIZE)).join();
  if (!tiles.has(key)) {
    tiles.set(key, { element: svg("g"), left: Infinity, top: Infinity, right: 0, bottom: 0 });
  }
  const tile = tiles.get(key);
  for (const [x, y] of points) {
    [tile.left, tile.right] = [Math.min(tile.left, x - margin), Math.max(tile.right, x + margin)];
    [tile.top, tile.bottom] = [Math.min(tile.top, y - margin), Math.max(tile.bottom, y + margin)];
  }
  return tile.element.appendChild(element);
}

function renderBox(box, width, height) {
  const attributes = {
    class: `nv-box nv-${box.kind}`,
    transform: `translate(${box.x} ${box.y})`,
    "data-operator": box.operators[0],
  };
  const outline = { x: -width / 2, y: -height / 2, width, height };
  // Bold capitals are about 0.7 times as wide as they are tall.
  const sizeToFit = (text, largest, aspect = 0.7) =>
    Math.min(largest, (width - 10) / (aspect * text.length)).toFixed(1);
  return svg(
    "g",
    attributes,
    box.kind === "group" && svg("rect", { ...outline, class: "nv-stack", transform: "translate(5 5)" }),
    svg("rect", outline),
    svg("text", { class: "nv-near nv-title", y: -2, "font-size": sizeToFit(box.title, 12) }, box.title),
    svg(
      "text",
      { class: "nv-near nv-detail", y: 11, "font-size": sizeToFit(box.detail, 9.5, 0.52) },
      box.detail,
    ),
    svg("text", { class: "nv-far", dy: "0.36em", "font-size": sizeToFit(box.brief, 25) }, box.brief),
  );
}

function renderEdge({ points, label }) {
  const [[startX, startY], [endX, endY]] = [points[0], points.at(-1)];
  return svg(
    "g",
    { class: "nv-edge" },
    svg("path", { d: `${pathThrough(points)}M${endX - 3.5} ${endY - 6}l3.5 5.5l3.5 -5.5` }),
    label && svg("text", { class: "nv-near", x: startX + 7, y: startY + 12 }, label),
  );
}

/** Steps between rows become S-curves, and the right angles of a detour are rounded. */
function pathThrough(points) {
  const steps = points.slice(1).map(([x, y], index) => {
    const [[fromX, fromY], next] = [points[index], points[index + 2]];
    if (x !== fromX && y !== fromY) return `C${fromX} ${y - 6} ${x} ${fromY + 6} ${x} ${y}`;
    if (!next || (next[0] !== x && next[1] !== y)) return `L${x} ${y}`;
    return `L${towards([x, y], [fromX, fromY])}Q${x} ${y} ${towards([x, y], next)}`;
  });
  return `M${points[0].join(" ")}${steps.join("")}`;
}

function towards([x, y], [otherX, otherY]) {
  const share = Math.min(CORNER / Math.hypot(otherX - x, otherY - y), 0.5);
  return `${x + (otherX - x) * share} ${y + (otherY - y) * share}`;
}
