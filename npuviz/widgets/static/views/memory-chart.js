// Paints one memory: addresses upwards, steps to the right.

import { drawFitting, drawText, fillBox, inkFor } from "../core/canvas.js";
import { byteUnit, formatBytes, ticks } from "../core/format.js";
import { drawAxis } from "../core/plot.js";

const HEADROOM = 18;
const HATCH_PITCH = 6;

function addressScale(frame, { ceiling }) {
  return (address) => frame.bottom - (address / ceiling) * (frame.height - HEADROOM);
}

/** Step i runs from `edges[i]` to `edges[i + 1]` on the axis. */
export function stepAt(edges, value) {
  return edges.findLastIndex((edge) => edge <= value);
}

export function bufferAt(frame, memory, step, y) {
  const yOf = addressScale(frame, memory);
  return memory.buffers.find(({ first_step, last_step, offset, size }) => {
    return first_step <= step && step <= last_step && y <= yOf(offset) + 1 && y >= yOf(offset + size) - 1;
  });
}

export function paintMemory(context, frame, theme, { setup: { palette }, schedule, selected }, memory) {
  const yOf = addressScale(frame, memory);
  paintAxes(context, frame, theme, schedule, memory);
  const edges = schedule.step_edges;

  const hatching = makeHatching(context, theme);
  const outlines = [];
  for (const buffer of memory.buffers) {
    const [left, right] = frame.clip(edges[buffer.first_step], edges[buffer.last_step + 1] ?? 1);
    if (right <= left) continue;
    const [top, bottom] = [yOf(buffer.offset + buffer.size), yOf(buffer.offset)];
    // A gap parts neighbours, where there is room for one. A large buffer shows however briefly it lives.
    const drawn = (side, least) => (side > 3 ? side - 1 : Math.max(side, least));
    const height = drawn(bottom - top, 0.7);
    const width = drawn(right - left, height > 13 ? 2 : 0.7);
    const { colour } = buffer;
    fillBox(context, colour, 0.92, left, bottom - height, width, height);
    fillBox(
      context,
      hatching,
      1,
      left,
      bottom - height,
      width,
      (height * buffer.padding_bytes) / buffer.size,
    );
    const labels = [`${buffer.label}  ${formatBytes(buffer.size)}`, formatBytes(buffer.size)];
    if (height > 13) drawFitting(context, labels, left, right, bottom - 7, inkFor(colour));
    if (buffer.operators.includes(selected)) outlines.push([left, bottom - height, width, height]);
  }
  if (memory.peak) paintPeak(context, frame, theme, memory.peak, edges);
  Object.assign(context, { strokeStyle: theme.text, lineWidth: 2 });
  outlines.forEach((box) => context.strokeRect(...box));
  if (memory.budget !== null)
    paintBudget(context, frame, palette.over, memory, frame.x(edges[memory.peak?.step] ?? 0));
}

function paintAxes(context, frame, theme, { steps, step_edges: edges }, memory) {
  const marks = ticks(frame.start, frame.end - 0.5, frame.width / 70)
    .filter(({ value }) => Number.isInteger(value))
    .flatMap(({ value }) => {
      const step = stepAt(edges, value + 0.5);
      const operator = steps[step]?.[Math.floor(value + 0.5 - edges[step])] ?? steps[step]?.[0];
      return operator === undefined ? [] : [{ value: value + 0.5, label: `#${operator}` }];
    });
  drawAxis(context, frame, theme, marks, "Operators in run order");

  const [unit, unitName] = byteUnit(memory.ceiling);
  for (const { value, label } of ticks(0, memory.ceiling, frame.height / 45, unit)) {
    const y = Math.round(addressScale(frame, memory)(value));
    fillBox(context, theme.line, 0.45, frame.left - 4, y, frame.width + 4, 1);
    drawText(context, label, frame.left - 8, y, theme.muted, "right");
  }
  context.save();
  context.rotate(-Math.PI / 2);
  drawText(
    context,
    `${memory.label} address (${unitName})`,
    -frame.top - frame.height / 2,
    14,
    theme.muted,
    "center",
  );
  context.restore();
}

function paintPeak(context, frame, theme, peak, edges) {
  const [left, right] = frame.clip(edges[peak.step], edges[peak.step + 1]);
  if (right <= left) return;
  for (const x of [left - 1, right - 1])
    fillBox(context, theme.text, 0.7, x, frame.top + 9, 1, frame.height - 9);
  const label = `Peak: ${formatBytes(peak.live_bytes)} live`;
  const isNearEnd = left + context.measureText(label).width > frame.right;
  drawText(
    context,
    label,
    isNearEnd ? right : left + 2,
    frame.top + 2,
    theme.text,
    isNearEnd ? "right" : "left",
  );
}

/** Its label goes to the side that is further from the peak. */
function paintBudget(context, frame, colour, memory, peakX) {
  const isAbove = memory.budget > memory.ceiling;
  const y = isAbove ? frame.top + 2 : Math.round(addressScale(frame, memory)(memory.budget));
  if (!isAbove) {
    // The runtime's bookkeeping, and any weights in SRAM, take the top of the budget.
    fillBox(context, colour, 0.16, frame.left, y, frame.width, addressScale(frame, memory)(memory.room) - y);
    for (let x = frame.left; x < frame.right - 6; x += 10) fillBox(context, colour, 1, x, y - 1, 6, 2);
  }
  const label = `${memory.budget_label}: ${formatBytes(memory.budget)}${isAbove ? ", above this chart" : ""}`;
  const width = context.measureText(label).width + 10;
  const left = peakX > frame.left + frame.width / 2 ? frame.left : frame.right - width;
  fillBox(context, colour, 1, left, y - 8, width, 16);
  drawText(context, label, left + 5, y, inkFor(colour));
}

function makeHatching(context, theme) {
  const tile = new OffscreenCanvas(HATCH_PITCH, HATCH_PITCH).getContext("2d");
  for (let step = 0; step < HATCH_PITCH; step += 1) {
    fillBox(tile, theme.background, 0.85, step, HATCH_PITCH - 1 - step, 2, 1);
  }
  return context.createPattern(tile.canvas, "repeat");
}
