// Which part of a drawing is in sight, and how large.

import { clamp } from "../core/format.js";

const LARGEST_FIT = 1.15;
const LARGEST_ZOOM = 3;
const KEPT_IN_SIGHT = 80;

export function createCamera(onMove) {
  let screen = { width: 1, height: 1 };
  let world = { width: 1, height: 1 };
  const fitScale = () => Math.min(screen.width / world.width, screen.height / world.height, LARGEST_FIT);

  function moveTo(x, y, scale) {
    camera.x = clamp(x, KEPT_IN_SIGHT - world.width * scale, screen.width - KEPT_IN_SIGHT);
    camera.y = clamp(y, KEPT_IN_SIGHT - world.height * scale, screen.height - KEPT_IN_SIGHT);
    camera.scale = scale;
    camera.isFitted = false;
    onMove();
  }

  const camera = {
    x: 0,
    y: 0,
    scale: 1,
    isFitted: true,
    pan: (dx, dy) => moveTo(camera.x + dx, camera.y + dy, camera.scale),
    zoom(factor, x = screen.width / 2, y = screen.height / 2) {
      const scale = clamp(camera.scale * factor, fitScale() * 0.7, LARGEST_ZOOM);
      const change = scale / camera.scale;
      moveTo(x - (x - camera.x) * change, y - (y - camera.y) * change, scale);
    },
    centre(x, y, scale = camera.scale) {
      moveTo(screen.width / 2 - x * scale, screen.height / 2 - y * scale, scale);
    },
    fit() {
      camera.centre(world.width / 2, world.height / 2, fitScale());
      camera.isFitted = true;
    },
    /** The part of the drawing that is in sight. */
    sight() {
      const [left, top] = [-camera.x / camera.scale, -camera.y / camera.scale];
      return {
        left,
        top,
        right: left + screen.width / camera.scale,
        bottom: top + screen.height / camera.scale,
      };
    },
    setScreen(width, height) {
      const [dx, dy] = [(width - screen.width) / 2, (height - screen.height) / 2];
      screen = { width, height };
      if (camera.isFitted) camera.fit();
      else camera.pan(dx, dy);
    },
    setWorld({ width, height }) {
      world = { width, height };
      camera.fit();
    },
  };
  return camera;
}
