// The Timeline view: a bar per command, in a lane per engine or per operator.

import {
  button,
  emptyMessage,
  labelled,
  legendEntry,
  settingDropDown,
  table,
  toolbar,
} from "../core/controls.js";
import { div, fill, html, span } from "../core/dom.js";
import { formatCycles, formatPercent, formatSeconds, plural } from "../core/format.js";
import { zoomButtons } from "../core/gestures.js";
import { operatorLink, operatorTitle } from "../core/operators.js";
import { createPlot } from "../core/plot.js";
import { bandAt, paintTimeline, sramAt } from "./timeline-chart.js";
import { barAt, engineLanes, operatorLanes } from "./timeline-lanes.js";

export function timelineView(app) {
  let [timeline, lanes, selection] = [null, null, null];
  const grouping = settingDropDown(app, "lanes", "One lane per", ["Engine", "Operator"]);
  const ranking = div("nv-scroll nv-below");
  const caption = span("nv-caption");
  const closer = button("Zoom to selection", zoomToSelection);
  const plot = createPlot(app, {
    label: "Commands against time",
    setting: "time_span",
    gutter: () => (grouping.value === "Engine" ? 114 : 150),
    narrowest: 200,
    paint(context, frame, theme) {
      if (!timeline) return;
      lanes = (grouping.value === "Engine" ? engineLanes : operatorLanes)(app.state, timeline, frame);
      paintTimeline(context, frame, theme, app.state, { timeline, lanes, selection });
    },
    hit: (frame, x, y) =>
      lanes &&
      (bandAt(timeline, frame, x, y) ??
        sramAt(timeline, frame, x, y) ??
        describeBar(app.state, timeline, barAt(timeline, lanes, frame, x, y))),
  });
  const stage = div("nv-stage", plot.element);

  function zoomToSelection() {
    if (!selection) return;
    const margin = (selection.end - selection.start) / 10;
    plot.show(selection.start - margin, selection.end + margin);
  }

  /** The operators of a cascade take turns, so only a lane of its own sets one apart. */
  function goTo(operator) {
    app.select(operator);
    if (app.state.schedule.operators[operator].cascade !== null) app.adjust({ lanes: "Operator" });
    zoomToSelection();
  }

  function followSelection() {
    selection = timeline && spanOf(timeline, app.state.selected);
    closer.disabled = !selection;
    fill(caption, timeline && captionText(app.state, timeline, selection));
    if (selection) plot.reveal(selection.start, selection.end);
    plot.redraw();
  }

  const load = app.loader("timeline", "schedule", "Simulating", (answer) => {
    timeline = withColumns(answer);
    fill(stage, timeline.count > 0 ? plot.element : emptyMessage(answer.why_empty));
    fill(ranking, rankingTable(app, timeline.ranking, goTo));
    plot.setTotal(timeline.total_cycles);
    followSelection();
  });
  app.watch(["schedule"], () => load());
  app.watch(["selected"], followSelection);
  app.watch(["lanes"], plot.redraw);

  const { palette } = app.state.setup;
  const legend = div(
    "nv-legend",
    legendEntry("Working", palette.npu),
    legendEntry("Stalled", palette.npu, "nv-pale"),
  );
  return [
    toolbar(labelled("One lane per", grouping), closer, legend),
    stage,
    div("nv-footer", caption, zoomButtons(plot.camera)),
    ranking,
  ];
}

function rankingTable(app, ranking, goTo) {
  const rows = ranking.map(({ operator, seconds, share, remark }) => [
    operatorLink(app, operator),
    formatSeconds(seconds),
    span(
      "nv-field",
      html("i", { class: "nv-share", style: { "--share": share / ranking[0].share } }),
      formatPercent(share),
    ),
    span("nv-muted", remark),
    button("Go to", () => goTo(operator), { class: "nv-small", "aria-label": `Go to #${operator}` }),
  ]);
  return table(
    "nv-ranking",
    ["Slowest operators", "Est. time", "Share", "", ""],
    [null, "nv-number", null, "nv-wide", null],
    rows,
  );
}

/** The bars come as one binary buffer per column. */
function withColumns({ columns, buffers, ...timeline }) {
  const types = { float64: Float64Array, int32: Int32Array, uint8: Uint8Array };
  columns.forEach(([name, type], index) => {
    timeline[name] = new types[type](buffers[index]);
  });
  return timeline;
}

function spanOf(timeline, operator) {
  const found = { start: Infinity, end: 0, count: 0 };
  for (let bar = 0; bar < timeline.count; bar += 1) {
    if (timeline.operator[bar] !== operator) continue;
    found.start = Math.min(found.start, timeline.start[bar]);
    found.end = Math.max(found.end, timeline.end[bar]);
    found.count += 1;
  }
  return found.count > 0 ? found : null;
}

function captionText(state, timeline, selection) {
  const time = (cycles) => formatSeconds(cycles / timeline.clock_hz);
  if (state.selected === null) {
    const { count, total_cycles: total, npu_cycles: npu } = timeline;
    const split = npu > 0 ? `: ${time(npu)} on the NPU, ${time(total - npu)} on the CPU` : "";
    return count > 0 && `${plural(count, "bar")} in an estimated ${time(total)}${split}`;
  }
  const title = operatorTitle(state, state.selected);
  if (!selection) return `${title} has no command of its own`;
  return `${title}: ${plural(selection.count, "bar")} from ${time(selection.start)} to ${time(selection.end)}`;
}

function describeBar(state, timeline, bar) {
  if (bar === null) return null;
  const [operator, cycles] = [timeline.operator[bar], timeline.end[bar] - timeline.start[bar]];
  const length = timeline.unknown[bar] ? "time unknown" : formatSeconds(cycles / timeline.clock_hz);
  const stalled = 1 - timeline.busy[bar] / cycles;
  const lines = [
    operator < 0 ? "Hand-over between devices" : operatorTitle(state, operator),
    `${timeline.lanes[timeline.lane[bar]].name}: ${length}${cycles > 0 ? `, ${formatCycles(cycles)}` : ""}`,
    `Starts at ${formatSeconds(timeline.start[bar] / timeline.clock_hz)}`,
    stalled > 0.005 && `Stalled for ${formatPercent(stalled)} of it`,
  ];
  return { operator: operator < 0 ? null : operator, lines };
}
