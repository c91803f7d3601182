// The Trade-off view: SRAM against time, for every schedule that no other beats.

import { dropDown, labelled, legendEntry, targetPicker, toolbar } from "../core/controls.js";
import { div, fill, onResize, svg } from "../core/dom.js";
import { renderChart } from "./tradeoff-chart.js";

const MEASURES = [
  ["latency_seconds", "Latency"],
  ["npu_seconds", "NPU time"],
];

export function tradeoffView(app) {
  const picture = svg("svg", { role: "group", "aria-label": "SRAM against time" });
  const chart = div("nv-surface nv-chart", picture);

  const legend = div("nv-legend");
  const measure = dropDown("Time", render, MEASURES, MEASURES[0][0]);
  let [size, others, velaRuns] = [null, [], []];

  function render() {
    const { schedule, setup } = app.state;
    if (!schedule?.frontier.points.length) return;
    const series = [schedule.frontier, ...others].map((frontier, index) => {
      return { ...frontier, colour: seriesColour(setup.palette, index) };
    });
    const vela = [...velaRuns, app.state.vela?.point].filter(Boolean);
    const hadFocus = picture.contains(document.activeElement);
    if (size)
      fill(
        picture,
        renderChart(app, size, {
          series,
          vela,
          field: measure.value,
          title: measure.selectedOptions[0].text,
        }),
      );
    if (hadFocus) picture.querySelector("[aria-pressed=true]")?.focus();
    fill(
      legend,
      series.map(({ target, colour }) => legendEntry(target, colour, "nv-round")),
      legendEntry("Unstriped", series[0].colour, "nv-outlined"),
      vela.length > 0 && legendEntry("Vela", setup.palette.vela, "nv-diamond"),
    );
  }

  const overlay = app.loader("frontiers", "support", "Compiling for other targets", ({ frontiers }) => {
    others = frontiers;
    render();
  });

  async function runVela(support) {
    const answer = await app.ask("vela_extremes", {}, "Running Vela");
    if (!answer || support !== app.state.support) return;
    velaRuns = answer.points;
    render();
  }

  app.watch(["support"], ({ support, vela }) => {
    velaRuns = [];
    if (app.live && vela?.is_installed) runVela(support);
  });
  app.watch(["support", "overlaid"], ({ overlaid }) => {
    others = [];
    if (overlaid.length > 0) overlay({ targets: overlaid });
  });
  app.watch(["schedule", "vela", "overlaid"], render);
  onResize(chart, (width, height) => {
    size = { width, height };
    render();
  });
  app.tooltip.follow(picture, (event) => event.target.closest("[data-lines]")?.dataset.lines.split("\n"));

  const hint = div("nv-muted", "Click a point to adopt it");
  return [
    toolbar(labelled("Time", measure), targetPicker(app, "overlaid", "Overlay")),
    chart,
    div("nv-footer", legend, hint),
  ];
}

function seriesColour(palette, index) {
  const colours = palette.categories.filter((colour) => colour !== palette.vela);
  return colours[index % colours.length];
}
