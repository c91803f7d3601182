// The Trade-off view: SRAM against time, for every schedule that no other beats.

import { labelled, legendEntry, settingDropDown, targetPicker, toolbar } from "../core/controls.js";
import { div, fill, onResize, svg } from "../core/dom.js";
import { renderChart } from "./tradeoff-chart.js";

const MEASURES = [
  ["latency", "Latency"],
  ["npu", "NPU time"],
];

export function tradeoffView(app) {
  const picture = svg("svg", { role: "group", "aria-label": "SRAM against time" });
  const chart = div("nv-surface nv-chart", picture);

  const legend = div("nv-legend");
  const measure = settingDropDown(app, "measure", "Time", MEASURES);
  let [size, others, velaRuns] = [null, [], []];

  function render() {
    const { result, setup } = app.state;
    if (!result?.frontier.points.length) return;
    const series = [result.frontier, ...others].map((frontier, index) => {
      return { ...frontier, colour: setup.palette.series[index % setup.palette.series.length] };
    });
    const vela = [...velaRuns, app.state.vendor?.point].filter(Boolean);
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
    app.adjust({ vela_extremes: true });
    render();
  }

  app.watch(["support"], ({ support, vendor }) => {
    velaRuns = [];
    app.adjust({ vela_extremes: false });
    if (vendor?.has_extremes) runVela(support);
  });
  app.watch(["support", "overlaid"], ({ overlaid }) => {
    others = [];
    if (overlaid.length > 0) overlay({ targets: overlaid });
  });
  app.watch(["result", "vendor", "overlaid", "measure"], render);
  onResize(chart, (width, height) => {
    size = { width, height };
    render();
  });
  app.tooltip.follow(picture, (event) => event.target.closest("[data-lines]")?.dataset.lines.split("\n"));

  const hint = div(
    "nv-muted",
    app.live ? "Click a point to adopt it" : "This page holds the large points: click one",
  );
  return [
    toolbar(labelled("Time", measure), targetPicker(app, "overlaid", "Overlay")),
    chart,
    div("nv-footer", legend, hint),
  ];
}
