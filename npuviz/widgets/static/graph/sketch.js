// A large drawing on a canvas, which stands in for the SVG while the camera moves.
//
// Browsers lay out and paint thousands of SVG elements at a few frames a second.

import { createCanvas, drawText, fillBox, inkFor } from "../core/canvas.js";

const SMALLEST_TEXT = 6;

export function createSketch(app, camera) {
  let [drawing, colours] = [null, []];
  const { element, paintNow } = createCanvas(app, "nv-sketch", (context, _width, _height, theme) => {
    if (!drawing) return;
    const sight = camera.sight();
    const toScreen = ([x, y]) => [camera.x + x * camera.scale, camera.y + y * camera.scale];
    paintEdges(context, drawing.edges, sight, toScreen, theme);

    const [boxWidth, boxHeight] = drawing.box_size;
    const [width, height] = [boxWidth * camera.scale, boxHeight * camera.scale];
    const textSize = Math.min(Math.floor(height / 2), 14);
    context.font = `600 ${textSize}px ${theme.font}`;
    drawing.boxes.forEach(({ x, y, brief }, index) => {
      if (!isInSight(sight, x, y, boxWidth)) return;
      const [[middleX, middleY], colour] = [toScreen([x, y]), colours[index]];
      fillBox(context, colour ?? theme.line, 1, middleX - width / 2, middleY - height / 2, width, height);
      if (textSize >= SMALLEST_TEXT)
        drawText(context, brief, middleX, middleY, colour ? inkFor(colour) : theme.text, "center");
    });
  });
  element.hidden = true;

  return {
    element,
    paintNow,
    show(newDrawing, newColours) {
      [drawing, colours] = [newDrawing, newColours];
    },
  };
}

function isInSight({ left, top, right, bottom }, x, y, margin) {
  return x > left - margin && x < right + margin && y > top - margin && y < bottom + margin;
}

function paintEdges(context, edges, sight, toScreen, theme) {
  context.beginPath();
  for (const { points } of edges) {
    const [[startX, startY], [endX, endY]] = [points[0], points.at(-1)];
    const reach = Math.abs(endX - startX) + Math.abs(endY - startY);
    // A detour to the next column may cross the sight from anywhere.
    if (endY > startY && !isInSight(sight, startX, startY, reach)) continue;
    context.moveTo(...toScreen(points[0]));
    for (const point of points.slice(1)) context.lineTo(...toScreen(point));
  }
  // Lines of at most one pixel take the browser's quickest path.
  Object.assign(context, { strokeStyle: theme.muted, lineWidth: 0.5 });
  context.stroke();
}
