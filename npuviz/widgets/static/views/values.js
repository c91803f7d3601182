// The Values view: how far the quantised network is from float on the user's own input, and where.

import { button, emptyMessage, labelled, legendEntry, onCommit, toolbar } from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";
import { zoomButtons } from "../core/gestures.js";
import { operatorLink } from "../core/operators.js";
import { acceptDrops, fileButton, upload } from "../shell/files.js";
import { errorChart, valueColours } from "./values-chart.js";
import { operatorPanel } from "./values-maps.js";

export function valuesView(app) {
  const chart = errorChart(app);
  const summary = div("nv-values-summary");
  const colours = valueColours(app);
  const legend = div(
    "nv-legend",
    legendEntry("With all the error so far", colours.soFar),
    legendEntry("Its own noise alone", colours.own, "nv-round"),
    legendEntry("The worst", colours.worst, "nv-round"),
  );
  const results = div(
    "nv-stage",
    assign(chart.element, { style: { flex: "0 0 170px" } }),
    div("nv-footer", legend, zoomButtons(chart.camera)),
    div("nv-scroll nv-values-body", operatorPanel(app), summary),
  );
  const welcome = emptyMessage(
    "See where quantisation loses accuracy",
    "Drop an image or a .npy file here, or several. The model runs on them quantised and in float.",
    "They go only to this Python, and into a saved page only if you export it with values.",
  );
  const headline = html("strong");
  const element = div("nv-stage nv-values", toolbar(app.live && controls(app), headline), welcome, results);

  app.watch(["values"], ({ values }) => {
    [welcome.hidden, results.hidden] = [Boolean(values), !values];
    fill(headline, values?.headline);
    fill(summary, values && summaryParts(app, values));
  });
  if (app.live) acceptDrops(app, element, (files) => measureFiles(app, files));
  return element;
}

function controls(app) {
  const range = html("input", {
    type: "text",
    size: 10,
    placeholder: "automatic",
    "aria-label": "Pixel range",
  });
  range.title = "What black and white become, such as 0,1 or -1,1, or imagenet";
  onCommit(range, (text) => {
    app.set({ pixel_range: text });
    if (app.state.values?.files.length > 0) measure(app, app.state.values.files);
  });
  app.watch(["values"], ({ values }) => {
    range.value = values?.pixel_range ?? "";
    app.state.pixel_range = range.value;
  });
  return [
    fileButton("Choose images…", (files) => measureFiles(app, files), { class: "nv-primary" }),
    button("Use noise", () => measure(app, [])),
    labelled("Pixel range", range),
  ];
}

async function measureFiles(app, files) {
  const names = files.map((file) => file.name);
  if (await upload(app, files)) await measure(app, names);
}

function measure(app, names) {
  const pixel_range = app.state.pixel_range?.trim() ?? "";
  return app.act("measure_values", { names, pixel_range }, "Comparing with float");
}

function summaryParts(app, { picture, files, findings, notes }) {
  const finding = ({ index, title, why, remedy, code }) =>
    html(
      "li",
      {},
      operatorLink(app, index, title),
      div("", why),
      remedy && div("nv-muted", remedy),
      code && html("code", {}, code),
    );
  return [
    picture && html("img", { src: picture, alt: files[0], title: files[0] }),
    html("h4", {}, "The worst operators"),
    findings.length > 0 ? html("ol", {}, findings.map(finding)) : span("", "No operator adds any noise."),
    notes.map((note) => div("nv-muted", note)),
  ];
}
