// A drawing that the user can pan, zoom and click. The Graph and Passes views both show these.

import { assign, div, fill, onResize, svg } from "../core/dom.js";
import { attachGestures } from "../core/gestures.js";
import { describeOperator } from "../core/operators.js";
import { oncePerFrame } from "../core/store.js";
import { createCamera } from "./camera.js";
import { renderDrawing, styleDrawing } from "./drawing.js";
import { createMinimap } from "./minimap.js";
import { createSketch } from "./sketch.js";

// From these scales up, a box shows two lines of text or one large word.
const NEAR_SCALE = 0.72;
const FAR_SCALE = 0.24;
// A drawing of few boxes can afford its words from further away.
const [FEW_BOXES, FAR_SCALE_OF_FEW] = [400, 0.13];
const READING_SCALE = 0.95;
// A drawing of many boxes is sketched until the camera has rested for this long.
const REST_MS = 200;

/** `onRest(sight)` hears what the user has brought into sight, or null if that is left to the surface. */
export function createSurface(app, label, onRest = () => {}) {
  let [drawing, rendered, restTimer] = [null, null, null];
  const world = svg("g");
  const picture = svg("svg", { role: "group", "aria-label": label }, world);
  const camera = createCamera(oncePerFrame(move));
  const minimap = createMinimap(app, camera);
  const sketch = createSketch(app, camera);
  const element = div("nv-surface", picture, sketch.element, minimap.element);

  function move() {
    if (!drawing || drawing.boxes.length <= FEW_BOXES) {
      followCamera();
      return;
    }
    sketch.element.hidden = false;
    sketch.paintNow();
    minimap.followCamera();
    clearTimeout(restTimer);
    restTimer = setTimeout(followCamera, REST_MS);
  }

  function followCamera() {
    if (!rendered) return;
    sketch.element.hidden = true;
    const sight = camera.sight();
    for (const tile of rendered.tiles) {
      const isSeen =
        tile.right > sight.left &&
        tile.left < sight.right &&
        tile.bottom > sight.top &&
        tile.top < sight.bottom;
      if (isSeen !== tile.isSeen) tile.element.style.display = isSeen ? "" : "none";
      tile.isSeen = isSeen;
    }
    world.setAttribute("transform", `translate(${camera.x} ${camera.y}) scale(${camera.scale})`);
    const farScale = drawing.boxes.length <= FEW_BOXES ? FAR_SCALE_OF_FEW : FAR_SCALE;
    const distance = camera.scale >= NEAR_SCALE ? "near" : camera.scale >= farScale ? "far" : "remote";
    if (picture.dataset.distance !== distance) picture.dataset.distance = distance;
    minimap.followCamera();
    if (element.clientWidth > 0) onRest(camera.isMoved() ? sight : null);
  }

  const boxAt = (event) => drawing?.boxes[rendered.boxes.indexOf(event.target.closest(".nv-box"))];

  function describe(box) {
    if (box.kind === "node" && box.operators.length > 0) return describeOperator(app.state, box.operators[0]);
    return [box.title, box.detail, box.name];
  }

  // Under the sketch, the boxes are still where they were before the move.
  attachGestures(
    app,
    picture,
    camera,
    (event) => sketch.element.hidden && app.select(boxAt(event)?.operators[0] ?? null),
  );
  app.tooltip.follow(picture, (event) => boxAt(event) && describe(boxAt(event)));
  onResize(element, (width, height) => {
    camera.setScreen(width, height);
    followCamera();
  });

  return {
    element,
    camera,
    boxAt,
    show(newDrawing, sight = null) {
      [drawing, rendered] = [newDrawing, renderDrawing(newDrawing)];
      fill(world, rendered.element);
      const selected = drawing.boxes.find((box) => box.operators.includes(app.state.selected));
      camera.setWorld(drawing, selected ?? drawing.boxes[0] ?? { x: 0, y: 0 }, sight);
      followCamera();
    },
    colour(colourOf) {
      if (!drawing) return;
      styleDrawing(drawing, rendered, app.state.support, colourOf);
      const colours = rendered.boxes.map((box) => box.getAttribute("fill"));
      for (const copy of [minimap, sketch]) copy.show(drawing, colours);
    },
    /** Give a class to exactly the boxes that hold an operator for which `test` is true. */
    mark(className, test) {
      drawing?.boxes.forEach((box, index) => rendered.boxes[index].classList.toggle(className, test(box)));
    },
    markSelected(operator) {
      drawing?.boxes.forEach((box, index) => {
        assign(rendered.boxes[index], { "aria-current": box.operators.includes(operator) && "true" });
      });
    },
    /** Bring an operator into sight. With `closely`, make it large enough to read too. */
    reveal(operator, closely = false) {
      const box = drawing?.boxes.find((candidate) => candidate.operators.includes(operator));
      if (!box) return;
      const { left, top, right, bottom } = camera.sight();
      if (closely && camera.scale < NEAR_SCALE) camera.centre(box.x, box.y, READING_SCALE);
      else if (box.x < left || box.x > right || box.y < top || box.y > bottom) camera.centre(box.x, box.y);
    },
  };
}
