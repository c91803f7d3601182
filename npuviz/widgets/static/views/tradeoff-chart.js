// Draws frontiers as SVG. The first series is the explorer's own, and its points can be adopted.

import { assign, svg } from "../core/dom.js";
import { byteUnit, formatBytes, formatCycles, formatSeconds, ticks, timeUnit } from "../core/format.js";

const MARGINS = { left: 68, right: 24, top: 18, bottom: 46 };
const LABEL_ROOM = 150;
// How far above its point a label may stand, nearest first.
const LABEL_RISES = [
  [10, -20],
  [28, -36],
  [46, -52],
];

export function renderChart(app, size, { series, vela, field, title }) {
  const { result, setup } = app.state;
  const everything = [
    ...series.flatMap(({ points, unstriped }) => [...points, unstriped]),
    ...vela,
    result.current,
  ];
  const widest = Math.max(...everything.map((point) => point.sram_bytes));
  const budget = result.sram_limit !== null && result.sram_limit < 2 * widest ? result.sram_limit : null;
  const x = scale(
    [...everything.map((point) => point.sram_bytes), budget ?? widest],
    MARGINS.left,
    size.width - MARGINS.right,
  );
  const y = scale(
    everything.map((point) => point[field]),
    size.height - MARGINS.bottom,
    MARGINS.top,
  );
  const place = (point) => [x.of(point.sram_bytes), y.of(point[field])];
  const note = createNotes(place, x, y, everything.map(place));
  return [
    axes(x, y, title),
    budget !== null && budgetLine(x, y, budget, result.tensor_limit, setup.palette.over),
    series.map((frontier, index) => frontierMarks(app, frontier, place, index === 0)).reverse(),
    vela.map((point) =>
      mark(
        svg("path", { d: "M0 -7L7 0L0 7L-7 0Z", fill: setup.palette.vela }),
        place(point),
        point.label,
        point,
      ),
    ),
    svg("circle", {
      class: "nv-ring",
      r: 10,
      cx: place(result.current)[0],
      cy: place(result.current)[1],
    }),
    note(result.current, `This schedule: ${formatBytes(result.current.sram_bytes)}`),
    vela.toReversed().map((point) => note(point, point.label)),
    note(series[0].unstriped, "Unstriped"),
  ];
}

function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  // Differences far below the estimate's accuracy should not look large.
  const margin = Math.max((most - least) * 0.08, most * 0.02) || 1;
  const [low, high] = [Math.max(least - margin, 0), most + margin];
  return { low, high, from, to, of: (value) => from + ((value - low) / (high - low)) * (to - from) };
}

function axes(x, y, title) {
  const [[xUnit, xName], [yUnit, yName]] = [byteUnit(x.high), timeUnit(y.high)];
  const text = (content, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, content);
  return svg(
    "g",
    { class: "nv-axes" },
    ticks(x.low, x.high, (x.to - x.from) / 90, xUnit).map(({ value, label }) => [
      svg("path", { d: `M${x.of(value)} ${y.to}V${y.from + 4}` }),
      text(label, { x: x.of(value), y: y.from + 17 }),
    ]),
    ticks(y.low, y.high, (y.from - y.to) / 55, yUnit).map(({ value, label }) => [
      svg("path", { d: `M${x.from - 4} ${y.of(value)}H${x.to}` }),
      text(label, { x: x.from - 8, y: y.of(value) + 4, "text-anchor": "end" }),
    ]),
    svg("path", { class: "nv-baseline", d: `M${x.from} ${y.to}V${y.from}H${x.to}` }),
    text(`SRAM (${xName})`, { x: (x.from + x.to) / 2, y: y.from + 36 }),
    text(`${title}, estimated (${yName})`, { transform: `translate(18 ${(y.from + y.to) / 2}) rotate(-90)` }),
  );
}

/** The shade starts at `room`, since the runtime takes some of the budget. */
function budgetLine(x, y, budget, room, colour) {
  const [at, shaded] = [x.of(budget), Math.max(x.of(room), x.from)];
  const side = at > x.to - LABEL_ROOM ? { x: at - 6, "text-anchor": "end" } : { x: at + 6 };
  return [
    svg("rect", {
      x: shaded,
      y: y.to,
      width: x.to - shaded,
      height: y.from - y.to,
      fill: colour,
      opacity: 0.06,
    }),
    svg("path", {
      d: `M${at} ${y.to}V${y.from}`,
      stroke: colour,
      "stroke-width": 2,
      "stroke-dasharray": "6 4",
    }),
    svg("text", { class: "nv-note nv-bad", y: y.to - 5, ...side }, `Budget: ${formatBytes(budget)}`),
  ];
}

function frontierMarks(app, { target, points, unstriped, colour }, place, isOwn) {
  const staircase = points.map(place).map(([x, y], index) => (index === 0 ? `M${x} ${y}` : `H${x}V${y}`));
  const dots = points.map((point, index) => {
    const canAdopt =
      isOwn && (app.live || app.state.setup.saved_schedules.some((saved) => saved.point === index));
    const dot = mark(
      svg("circle", { r: canAdopt ? 5 : 2.5, fill: colour, opacity: isOwn && !canAdopt && 0.45 }),
      place(point),
      `npuviz on ${target}`,
      point,
    );
    if (!canAdopt) return dot;
    const adopt = () => app.act("adopt", { point: index }, "Scheduling");
    const onkeydown = (event) => event.key === "Enter" && adopt();
    const isCurrent = String(index === app.state.result.point);
    return assign(dot, {
      role: "button",
      tabindex: 0,
      "data-point": index,
      "data-key": `point ${index}`,
      "aria-pressed": isCurrent,
      onclick: adopt,
      onkeydown,
    });
  });
  const square = svg("rect", {
    x: -7,
    y: -7,
    width: 14,
    height: 14,
    fill: "transparent",
    stroke: colour,
    "stroke-width": 2,
  });
  return [
    svg("path", { d: staircase.join(""), fill: "none", stroke: colour, "stroke-width": 2, opacity: 0.6 }),
    mark(square, place(unstriped), `Unstriped on ${target}`, unstriped),
    dots,
  ];
}

function mark(shape, [x, y], name, point) {
  const lines = [
    name,
    `SRAM: ${formatBytes(point.sram_bytes)}${point.dram_bytes ? `, DRAM: ${formatBytes(point.dram_bytes)}` : ""}`,
    `NPU: ${formatCycles(point.npu_cycles)}`,
    `Latency: ${formatSeconds(point.latency)}`,
    point.caveat,
  ].filter(Boolean);
  const attributes = { class: "nv-mark", transform: `translate(${x} ${y})`, "aria-label": lines.join(". ") };
  return assign(shape, { ...attributes, "data-lines": lines.join("\n") });
}

/** Labels beside points, each at the first corner that is free. One with no free corner is left out. */
function createNotes(place, { from, to }, { from: floor, to: ceiling }, marks) {
  const taken = [];
  return (point, label) => {
    const [x, y] = place(point);
    const width = label.length * 6.4;
    const corners = LABEL_RISES.flatMap((rises, distance) =>
      [x + 12, x - 12 - width].flatMap((left) =>
        rises.map((rise) => ({ left, right: left + width, top: y - rise, isFar: distance > 0 })),
      ),
    );
    const overlap = (one, other) =>
      Math.abs(one.top - other.top) < 14 && one.left < other.right && other.left < one.right;
    const open = corners.filter(
      (corner) =>
        corner.left > from &&
        corner.right < to &&
        corner.top > ceiling + 10 &&
        corner.top < floor &&
        !taken.some((other) => overlap(corner, other)),
    );
    const coversMark = ({ left, right, top }) =>
      marks.some(([markX, markY]) => left - 6 < markX && markX < right + 6 && Math.abs(markY - top + 4) < 11);
    const free = open.find((corner) => !coversMark(corner)) ?? open[0];
    if (!free) return null;
    taken.push(free);
    const side = free.left < x ? { x: free.right, "text-anchor": "end" } : { x: free.left };
    const leader = {
      d: `M${x} ${y}L${side.x} ${free.top - 4}`,
      stroke: "currentColor",
      opacity: 0.5,
      "pointer-events": "none",
    };
    return [
      free.isFar && svg("path", leader),
      svg("text", { class: "nv-note", y: free.top, ...side }, label),
    ];
  };
}
