// Which row of the timeline each bar lies in.
//
// Lanes have a `count`, a `top`, a `pitch`, `rowOf(bar)`, which is -1 for none, and `label(row)`.

export const BAND_HEIGHT = 22;
const TALLEST_OPERATOR_LANE = 44;
const REACH = 3;

/** The strip at the foot of the frame that shows the live SRAM. */
export function sramStrip(frame) {
  const height = Math.min(frame.height * 0.24, 110);
  return { top: frame.bottom - height, height };
}

function spread(frame, count, tallest) {
  const top = frame.top + BAND_HEIGHT + 6;
  return { count, top, pitch: Math.min((sramStrip(frame).top - 6 - top) / Math.max(count, 1), tallest) };
}

/** An engine that never works gets no lane. */
export function engineLanes(_state, timeline, frame) {
  const rows = timeline.lanes.map((_, lane) => timeline.used_lanes.indexOf(lane));
  return {
    ...spread(frame, timeline.used_lanes.length, Infinity),
    rowOf: (bar) => rows[timeline.lane[bar]],
    label: (row) => timeline.lanes[timeline.used_lanes[row]].name,
  };
}

/** Only the operators at work within the frame get a lane, so that zooming in makes the lanes taller. */
export function operatorLanes({ model }, timeline, frame) {
  const rows = new Int32Array(timeline.operator_count).fill(-1);
  const operators = [];
  for (let bar = 0; bar < timeline.count; bar += 1) {
    const operator = timeline.operator[bar];
    if (operator >= 0 && timeline.end[bar] >= frame.start && timeline.start[bar] <= frame.end)
      rows[operator] = 0;
  }
  for (const operator of timeline.run_order) {
    if (rows[operator] === 0) operators.push(operator);
  }
  // With more operators than pixels, neighbours share a row.
  const sharing = Math.ceil(operators.length / Math.max(frame.height / 3, 1));
  operators.forEach((operator, position) => {
    rows[operator] = Math.floor(position / sharing);
  });
  const count = Math.ceil(operators.length / sharing) || 0;
  return {
    ...spread(frame, count, TALLEST_OPERATOR_LANE),
    rowOf: (bar) => rows[timeline.operator[bar]] ?? -1,
    label: (row) => `#${operators[row * sharing]} ${model.operators[operators[row * sharing]]?.brief ?? ""}`,
  };
}

/** The bar under a point, or the nearest within a few pixels. */
export function barAt(timeline, lanes, frame, x, y) {
  const [row, time] = [Math.floor((y - lanes.top) / lanes.pitch), frame.valueAt(x)];
  let [nearest, nearestDistance] = [null, REACH / frame.scale];
  for (let bar = 0; bar < timeline.count && row >= 0; bar += 1) {
    const distance = Math.max(timeline.start[bar] - time, time - timeline.end[bar], 0);
    if (distance <= nearestDistance && lanes.rowOf(bar) === row) [nearest, nearestDistance] = [bar, distance];
  }
  return nearest;
}
