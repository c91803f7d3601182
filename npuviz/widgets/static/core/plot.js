// A chart on a canvas whose horizontal axis pans and zooms.

import { createCanvas, drawText, fillBox } from "./canvas.js";
import { assign } from "./dom.js";
import { clamp } from "./format.js";
import { attachGestures, pointerPosition } from "./gestures.js";

const MARGINS = { top: 10, right: 18, bottom: 40 };

/**
 * `chart` has a `label`, the `setting` that keeps the share of the axis that is in sight, the width of its `gutter()`, the `narrowest` span worth showing,
 * `paint(context, frame, theme)`, and `hit(frame, x, y)`, which gives `{ operator, lines }` or null.
 */
export function createPlot(app, chart) {
  let [total, [start, end]] = [1, app.state[chart.setting] ?? [0, 1]];
  let frame = null;
  const { element, redraw } = createCanvas(app, "nv-plot", (context, width, height, theme) => {
    frame = makeFrame(chart.gutter(), width, height, start, end);
    chart.paint(context, frame, theme);
  });

  function show(from, to) {
    const span = clamp(to - from, Math.min(chart.narrowest, total), total);
    start = clamp((from + to - span) / 2, 0, total - span);
    end = start + span;
    app.adjust({ [chart.setting]: span < total * 0.9999 ? [start / total, end / total] : null });
    assign(element, { "data-zoom": (total / span).toFixed(2) });
    redraw();
  }

  const camera = {
    fit: () => show(0, total),
    pan(dx) {
      const shift = (dx * (end - start)) / frame.width;
      show(start - shift, end - shift);
    },
    zoom(factor, x) {
      const anchor =
        x === undefined ? (start + end) / 2 : start + ((x - frame.left) * (end - start)) / frame.width;
      const allowed = Math.min(factor, Math.max((end - start) / chart.narrowest, 1));
      show(anchor - (anchor - start) / allowed, anchor + (end - anchor) / allowed);
    },
  };

  function hit(event) {
    const [x, y] = pointerPosition(element, event);
    return frame && x >= frame.left && x <= frame.right ? chart.hit(frame, x, y) : null;
  }

  assign(element, { role: "img", "aria-label": chart.label });
  attachGestures(app, element, camera, (event) => app.select(hit(event)?.operator ?? null));
  app.tooltip.follow(element, (event) => hit(event)?.lines);
  app.watch(
    [chart.setting],
    (state) => state[chart.setting] === null && end - start < total * 0.9999 && camera.fit(),
  );
  return {
    element,
    redraw,
    camera,
    show,
    /** Change the axis's length, and go on showing the same share of it. */
    setTotal(value) {
      const stretch = Math.max(value, 1) / total;
      total = Math.max(value, 1);
      show(start * stretch, end * stretch);
    },
    /** Pan to a span, unless some of it is in sight. */
    reveal(from, to) {
      if (to < start || from > end) show(from - (end - start) / 4, from + ((end - start) * 3) / 4);
    },
  };
}

function makeFrame(left, outerWidth, outerHeight, start, end) {
  const [top, right, bottom] = [MARGINS.top, outerWidth - MARGINS.right, outerHeight - MARGINS.bottom];
  const [width, height] = [Math.max(right - left, 1), Math.max(bottom - top, 1)];
  const scale = width / (end - start);
  const x = (value) => left + (value - start) * scale;
  return {
    ...{ left, right, top, bottom, width, height, start, end, scale, x },
    valueAt: (pixel) => start + (pixel - left) / scale,
    /** The pixels that a span covers within the frame. */
    clip: (from, to) => [clamp(x(from), left, right), clamp(x(to), left, right)],
  };
}

export function drawAxis(context, frame, theme, marks, title) {
  fillBox(context, theme.line, 1, frame.left, frame.bottom, frame.width, 1);
  for (const { value, label } of marks) {
    const x = Math.round(frame.x(value));
    fillBox(context, theme.line, 0.45, x, frame.top, 1, frame.height + 5);
    drawText(context, label, x, frame.bottom + 13, theme.muted, "center");
  }
  drawText(context, title, frame.left + frame.width / 2, frame.bottom + 30, theme.muted, "center");
}
