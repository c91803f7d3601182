// Paints the timeline. Bars too thin to see are merged per pixel, and shaded by how busy the pixel is.

import { drawFitting, drawText, fillBox, inkFor } from "../core/canvas.js";
import { formatBytes, ticks, timeUnit } from "../core/format.js";
import { drawAxis } from "../core/plot.js";
import { BAND_HEIGHT, sramStrip } from "./timeline-lanes.js";

const THINNEST_BAR = 3;
const STALLED_ALPHA = 0.28;
const UNSELECTED_ALPHA = 0.4;
const LINE_HEIGHT = 13;

export function paintTimeline(context, frame, theme, state, { timeline, lanes, selection }) {
  const [unit, unitName] = timeUnit(frame.end / timeline.clock_hz);
  const marks = ticks(frame.start, frame.end, frame.width / 90, unit * timeline.clock_hz);
  drawAxis(context, frame, theme, marks, `Estimated time (${unitName})`);
  paintLaneLabels(context, frame, theme, lanes);
  paintBands(context, frame, theme, timeline.bands);
  paintSram(context, frame, theme, state.setup.palette, timeline.sram);
  if (selection) {
    const [left, right] = frame.clip(selection.start, selection.end);
    fillBox(context, theme.text, 0.08, left - 1, lanes.top, right - left + 2, frame.bottom - lanes.top);
  }
  paintBars(context, frame, theme, {
    model: state.model,
    selected: selection && state.selected,
    timeline,
    lanes,
  });
}

export function bandAt({ bands }, frame, x, y) {
  const time = frame.valueAt(x);
  const band = y < frame.top + BAND_HEIGHT && bands.find(({ start, end }) => start <= time && time <= end);
  return band ? { operator: band.operator, lines: [band.title, band.detail] } : null;
}

export function sramAt({ sram }, frame, x, y) {
  const time = frame.valueAt(x);
  const level = y >= sramStrip(frame).top && sram.levels.find(([start, end]) => start <= time && time <= end);
  return level ? { operator: level[3], lines: [`${formatBytes(level[2])} of SRAM live`] } : null;
}

/** A level is a step's start, its end, its live bytes and its first operator. */
function paintSram(context, frame, theme, palette, { levels, peak, ceiling, budget }) {
  const { top, height } = sramStrip(frame);
  const yOf = (bytes) => frame.bottom - (bytes / ceiling) * (height - 4);
  fillBox(context, theme.line, 0.45, 8, Math.round(top - 3), frame.right - 8, 1);
  drawText(context, "SRAM live", frame.left - 10, top + height / 2 - 7, theme.text, "right");
  drawText(context, `peak ${formatBytes(peak)}`, frame.left - 10, top + height / 2 + 7, theme.muted, "right");
  context.beginPath();
  for (const [start, end, bytes] of levels) {
    const [left, right] = frame.clip(start, end);
    if (right > left) context.rect(left, yOf(bytes), Math.max(right - left, 0.5), frame.bottom - yOf(bytes));
  }
  Object.assign(context, { fillStyle: palette.halo, globalAlpha: 0.75 }).fill();
  context.globalAlpha = 1;
  if (budget === null || budget > ceiling) return;
  for (let x = frame.left; x < frame.right - 6; x += 10)
    fillBox(context, palette.over, 1, x, yOf(budget) - 1, 6, 1.5);
}

function paintLaneLabels(context, frame, theme, lanes) {
  const every = Math.ceil(LINE_HEIGHT / lanes.pitch);
  for (let row = 0; row < lanes.count; row += every) {
    const y = lanes.top + row * lanes.pitch;
    if (every === 1) fillBox(context, theme.line, 0.45, 8, Math.round(y), frame.right - 8, 1);
    drawText(context, lanes.label(row), frame.left - 10, y + lanes.pitch / 2, theme.text, "right");
  }
}

function paintBands(context, frame, theme, bands) {
  const middle = frame.top + BAND_HEIGHT / 2;
  drawText(context, "Cascades", frame.left - 10, middle, theme.text, "right");
  if (bands.length === 0) drawText(context, "none in this schedule", frame.left + 6, middle, theme.muted);
  for (const { start, end, colour, title, detail, id } of bands) {
    const [left, right] = frame.clip(start, end);
    if (right <= left) continue;
    fillBox(context, colour, 0.07, left, frame.top, right - left, frame.height);
    fillBox(context, colour, 1, left, frame.top, Math.max(right - left - 1, 0.5), BAND_HEIGHT);
    drawFitting(context, [`${title}: ${detail}`, title, String(id)], left, right, middle, inkFor(colour));
  }
}

function paintBars(context, frame, theme, { model, selected, timeline, lanes }) {
  const columns = Math.ceil(frame.width) + THINNEST_BAR;
  const pixels = {
    shade: new Float32Array(lanes.count * columns),
    lane: new Uint8Array(lanes.count * columns),
  };
  const inset = Math.min(lanes.pitch * 0.14, 12);
  const height = Math.max(lanes.pitch - 2 * inset, 1.5);
  const topOf = (row) => lanes.top + row * lanes.pitch + inset;
  const unknowns = [];

  function paintWideBar(bar, top, strength) {
    const [start, end, operator] = [timeline.start[bar], timeline.end[bar], timeline.operator[bar]];
    const [left, right] = frame.clip(start, end);
    const { colour } = timeline.lanes[timeline.lane[bar]];
    const worksUntil = Math.min(frame.clip(start, start + timeline.busy[bar])[1], right - 0.7);
    fillBox(context, colour, strength * STALLED_ALPHA, left, top, right - left - 0.7, height);
    fillBox(context, colour, strength, left, top, worksUntil - left, height);
    if (height < LINE_HEIGHT || right - left < 24) return;
    const labels =
      operator < 0 ? ["hand-over"] : [`#${operator} ${model.operators[operator]?.brief}`, `#${operator}`];
    const isSolid = strength === 1 && worksUntil - left > (right - left) / 2;
    drawFitting(
      context,
      labels,
      isSolid || strength < 1 ? left : worksUntil,
      isSolid ? worksUntil : right,
      top + height / 2,
      isSolid ? inkFor(colour) : theme.text,
    );
  }

  for (let bar = 0; bar < timeline.count; bar += 1) {
    const start = timeline.start[bar];
    const end = timeline.end[bar];
    const row = end < frame.start || start > frame.end ? -1 : lanes.rowOf(bar);
    if (row < 0) continue;
    const strength = selected === null || timeline.operator[bar] === selected ? 1 : UNSELECTED_ALPHA;
    if (timeline.unknown[bar]) {
      unknowns.push([frame.x(start), topOf(row) + height / 2, timeline.lanes[timeline.lane[bar]].colour]);
    } else if ((end - start) * frame.scale >= THINNEST_BAR) {
      paintWideBar(bar, topOf(row), strength);
    } else if (end > start) {
      const weight = strength * (STALLED_ALPHA + ((1 - STALLED_ALPHA) * timeline.busy[bar]) / (end - start));
      const from = row * columns + Math.max(start - frame.start, 0) * frame.scale;
      addToPixels(
        pixels,
        from,
        row * columns + (Math.min(end, frame.end) - frame.start) * frame.scale,
        weight,
        timeline.lane[bar],
      );
    }
  }
  pixels.shade.forEach((shade, pixel) => {
    if (shade === 0) return;
    // Even the briefest command leaves a trace.
    const alpha = Math.min(0.15 + 0.85 * shade, 1);
    const { colour } = timeline.lanes[pixels.lane[pixel]];
    fillBox(
      context,
      colour,
      alpha,
      frame.left + (pixel % columns),
      topOf(Math.floor(pixel / columns)),
      1,
      height,
    );
  });
  unknowns.forEach((unknown) => paintUnknown(context, ...unknown));
}

function addToPixels(pixels, from, to, weight, lane) {
  for (let pixel = Math.floor(from); pixel < to; pixel += 1) {
    const shade = (Math.min(to, pixel + 1) - Math.max(from, pixel)) * weight;
    if (shade * 2 > pixels.shade[pixel]) pixels.lane[pixel] = lane;
    pixels.shade[pixel] += shade;
  }
}

/** A CPU operator whose time is unknown has no length, so it gets a marker. */
function paintUnknown(context, x, y, colour) {
  fillBox(context, colour, 1, x - 6, y - 8, 12, 16);
  drawText(context, "?", x, y, inkFor(colour), "center");
}
