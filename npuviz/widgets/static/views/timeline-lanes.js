// Which row of the timeline each bar lies in.
//
// Lanes have a `count`, a `top`, a `pitch`, `rowOf(bar)`, which is -1 for none, and `label(row)`.

export const BAND_HEIGHT = 22;
const TALLEST_ENGINE_LANE = 104;
const TALLEST_OPERATOR_LANE = 34;
const REACH = 3;

function spread(frame, count, tallest) {
  const top = frame.top + BAND_HEIGHT + 6;
  return { count, top, pitch: Math.min((frame.bottom - top) / Math.max(count, 1), tallest) };
}

export function engineLanes(_state, timeline, frame) {
  return {
    ...spread(frame, timeline.lanes.length, TALLEST_ENGINE_LANE),
    rowOf: (bar) => timeline.lane[bar],
    label: (row) => timeline.lanes[row].name,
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
  const sharing = Math.ceil(operators.length / Math.max(frame.height / 2, 1));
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
