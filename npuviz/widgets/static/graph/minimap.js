// The whole drawing in a corner, with a frame round the part that is in sight.

import { createCanvas, fillBox } from "../core/canvas.js";
import { assign, div } from "../core/dom.js";
import { pointerPosition } from "../core/gestures.js";

const [MOST_WIDTH, MOST_HEIGHT] = [170, 110];

export function createMinimap(app, camera) {
  let [drawing, colours, scale] = [null, [], 1];
  const picture = createCanvas(app, "", (context, _width, _height, theme) => {
    if (!drawing) return;
    const [width, height] = drawing.box_size.map((side) => Math.max(side * scale, 1));
    drawing.boxes.forEach(({ x, y }, index) => {
      fillBox(
        context,
        colours[index] ?? theme.muted,
        1,
        x * scale - width / 2,
        y * scale - height / 2,
        width,
        height,
      );
    });
  });
  const frame = div("nv-minimap-frame");
  const element = div("nv-minimap", picture.element, frame);

  function steer(event) {
    if (event.buttons) camera.centre(...pointerPosition(element, event).map((pixels) => pixels / scale));
  }
  assign(element, { "aria-hidden": "true", onpointerdown: steer, onpointermove: steer });

  return {
    element,
    show(newDrawing, newColours) {
      [drawing, colours] = [newDrawing, newColours];
      scale = Math.min(MOST_WIDTH / drawing.width, MOST_HEIGHT / drawing.height);
      assign(element, {
        style: { width: `${drawing.width * scale}px`, height: `${drawing.height * scale}px` },
      });
      picture.redraw();
    },
    followCamera() {
      const { left, top, right, bottom } = camera.sight();
      const sides = Object.entries({ left, top, width: right - left, height: bottom - top });
      for (const [side, length] of sides) frame.style[side] = `${length * scale}px`;
      element.style.visibility = camera.showsAll() ? "hidden" : "visible";
    },
  };
}
