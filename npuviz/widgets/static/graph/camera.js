// Which part of a drawing is in sight, and how large.

import { clamp } from "../core/format.js";

const LARGEST_FIT = 1.15;
const LARGEST_ZOOM = 3;
const KEPT_IN_SIGHT = 80;
// A drawing that would be smaller than the first scale opens at the second, where its labels can be read.
const [SMALLEST_OPENING, READABLE_OPENING] = [0.34, 0.5];

export function createCamera(onMove) {
  let screen = { width: 1, height: 1 };
  let world = { width: 1, height: 1 };
  // Until the user moves the camera, this sets it again whenever the screen changes size.
  let framing = null;
  const fitScale = () => Math.min(screen.width / world.width, screen.height / world.height, LARGEST_FIT);

  function moveTo(x, y, scale) {
    camera.x = clamp(x, KEPT_IN_SIGHT - world.width * scale, screen.width - KEPT_IN_SIGHT);
    camera.y = clamp(y, KEPT_IN_SIGHT - world.height * scale, screen.height - KEPT_IN_SIGHT);
    camera.scale = scale;
    framing = null;
    onMove();
  }

  const camera = {
    x: 0,
    y: 0,
    scale: 1,
    /** Whether the user has chosen what is in sight. */
    isMoved: () => framing === null,
    showsAll: () => framing === camera.fit,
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
      framing = camera.fit;
    },
    /** Show the part of the drawing that `sight()` once gave. */
    frame({ left, top, right, bottom }) {
      camera.centre(
        (left + right) / 2,
        (top + bottom) / 2,
        Math.min(screen.width / (right - left), screen.height / (bottom - top)),
      );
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
      if (framing) framing();
      else camera.pan(dx, dy);
    },
    /** `start` is the point to open at if the whole is too small to read, and `sight` overrides both. */
    setWorld({ width, height }, start, sight) {
      world = { width, height };
      const isMeasured = () => screen.width > 1;
      function open() {
        if (sight) camera.frame(sight);
        else if (fitScale() >= SMALLEST_OPENING) camera.fit();
        else openAt(start);
        if (!isMeasured() || (!sight && !framing)) framing = open;
      }
      open();
    },
  };

  /** With the point in sight, and as little as possible beyond the drawing's edges. */
  function openAt({ x, y }) {
    function offset(at, length, room) {
      const spare = room - length * READABLE_OPENING;
      return spare > 0 ? spare / 2 : clamp(room / 2 - at * READABLE_OPENING, spare, 0);
    }
    moveTo(offset(x, world.width, screen.width), offset(y, world.height, screen.height), READABLE_OPENING);
  }

  return camera;
}
