// Pan and zoom by pointer, wheel and keyboard.

import { iconButton } from "./controls.js";
import { span } from "./dom.js";
import { clamp } from "./format.js";

const DRAG_THRESHOLD = 4;
const KEY_STEP = 80;
const ZOOM_STEP = 1.5;
const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function pointerPosition(element, event) {
  const bounds = element.getBoundingClientRect();
  return [event.clientX - bounds.left, event.clientY - bounds.top];
}

/** `camera` has `pan(dx, dy)`, `zoom(factor, x, y)`, where no point means the middle, and `fit()`. */
export function attachGestures(app, element, camera, onClick) {
  element.tabIndex = 0;
  attachDrag(element, camera, onClick);
  element.addEventListener("keydown", (event) => pressKey(event, camera));
  element.addEventListener("wheel", (event) => turnWheel(app, element, event, camera), { passive: false });
}

export function zoomButtons(camera) {
  return span(
    "nv-joined",
    iconButton("−", "Zoom out", () => camera.zoom(1 / ZOOM_STEP)),
    iconButton("+", "Zoom in", () => camera.zoom(ZOOM_STEP)),
    iconButton("Fit", "Fit everything", () => camera.fit()),
  );
}

function attachDrag(element, camera, onClick) {
  let last = null;
  let hasDragged = false;
  element.addEventListener("pointerdown", (event) => {
    last = event.button === 0 ? event : null;
    hasDragged = false;
  });
  element.addEventListener("pointermove", (event) => {
    if (!event.buttons) last = null;
    if (!last) return;
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (!hasDragged && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
    // Capturing any earlier would take a click away from the node under the pointer.
    element.setPointerCapture(event.pointerId);
    [last, hasDragged] = [event, true];
    camera.pan(dx, dy);
  });
  element.addEventListener("click", (event) => {
    if (!hasDragged) onClick(event);
    hasDragged = false;
  });
}

function turnWheel(app, element, event, camera) {
  // In a notebook the wheel goes on scrolling the page until the user has clicked in the explorer.
  const isEngaged = app.state.setup.mode === "page" || app.root.matches(":focus-within");
  if (!isEngaged && !event.ctrlKey) return;
  event.preventDefault();
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    camera.pan(-event.deltaX * pixels, 0);
  } else {
    // A pinch on a touchpad arrives as small turns with the control key down.
    const turn = clamp(event.deltaY * pixels * (event.ctrlKey ? 5 : 1), -240, 240);
    camera.zoom(Math.exp(-turn / 500), ...pointerPosition(element, event));
  }
}

function pressKey(event, camera) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key in PAN_KEYS) camera.pan(...PAN_KEYS[event.key].map((sign) => sign * KEY_STEP));
  else if (event.key === "+" || event.key === "=") camera.zoom(ZOOM_STEP);
  else if (event.key === "-") camera.zoom(1 / ZOOM_STEP);
  else if (event.key === "0") camera.fit();
  else return;
  event.preventDefault();
}
