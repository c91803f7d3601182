// A canvas that fills its box, is sharp on any screen and follows the theme.

import { div, html, onResize } from "./dom.js";
import { oncePerFrame } from "./store.js";

/** `paint(context, width, height, theme)` draws in CSS pixels. */
export function createCanvas(app, className, paint) {
  const canvas = html("canvas");
  const element = div(`nv-canvas ${className}`, canvas);
  const context = canvas.getContext("2d");

  function paintNow() {
    const [width, height, ratio] = [element.clientWidth, element.clientHeight, window.devicePixelRatio];
    if (width === 0 || !app.state.theme) return;
    const size = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    context.reset();
    context.scale(ratio, ratio);
    context.font = `11px ${app.state.theme.font}`;
    context.textBaseline = "middle";
    paint(context, width, height, app.state.theme);
  }

  const redraw = oncePerFrame(paintNow);
  onResize(element, paintNow);
  app.watch(["theme"], redraw);
  return { element, redraw, paintNow };
}

/** Keep `state.theme` up with the host's colours. The stylesheet gives a change of them a transition. */
export function followTheme(app, root) {
  function read() {
    const style = getComputedStyle(root);
    const [text, background, font] = [style.color, style.backgroundColor, style.fontFamily];
    const [muted, line] = [style.outlineColor, style.borderTopColor];
    app.set({ theme: { text, background, muted, line, font } });
  }
  root.addEventListener("transitionend", (event) => event.target === root && read());
  onResize(root, read);
}

export function fillBox(context, colour, alpha, ...box) {
  context.fillStyle = colour;
  context.globalAlpha = alpha;
  context.fillRect(...box);
  context.globalAlpha = 1;
}

export function drawText(context, text, x, y, colour, align = "left") {
  context.fillStyle = colour;
  context.textAlign = align;
  context.fillText(text, x, y);
}

/** Draw the first of `labels` that fits between `left` and `right`. */
export function drawFitting(context, labels, left, right, y, colour) {
  const padding = 4;
  if (right - left < 20) return;
  const label = labels.find((text) => context.measureText(text).width <= right - left - 2 * padding);
  if (label) drawText(context, label, left + padding, y, colour);
}

/** Black or white, whichever reads better on a colour written as #rrggbb. */
export function inkFor(colour) {
  const [red, green, blue] = [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
  return 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? "#14181d" : "#ffffff";
}
