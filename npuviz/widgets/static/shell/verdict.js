// The answer in one line, and notes about the whole model.

import { button } from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";
import { fileButton, upload } from "./files.js";

const SYMBOLS = { good: "✔ ", bad: "✖ " };

export function verdictLine(app) {
  const element = assign(div("nv-verdict"), { role: "status" });
  app.watch(["support", "result", "vendor", "disconnected"], ({ support, result, vendor, disconnected }) => {
    const chips = [...(result?.verdict ?? []), support.verdict, vendor?.verdict]
      .filter(Boolean)
      .map(({ tone, text, detail }) =>
        html("span", { class: `nv-chip nv-${tone}`, title: detail }, SYMBOLS[tone], text),
      );
    const isWaiting = vendor?.is_awaited && !disconnected;
    fill(
      element,
      chips,
      isWaiting && span("nv-chip nv-waiting", `Running ${vendor.name}…`),
      app.live && vendor && vendorButtons(app, vendor),
    );
  });
  return element;
}

function vendorButtons(app, { name, can_run, reads_logs }) {
  async function readLog([file]) {
    if (await upload(app, [file])) await app.act("read_rknn_log", { name: file.name }, "Reading the log");
  }
  return [
    can_run && button(`Run ${name}`, () => app.act("run_rknn", {}, `Running ${name}`), { class: "nv-small" }),
    reads_logs && fileButton("Open a toolkit log…", readLog, { class: "nv-small" }),
  ];
}

export function notesBanner(app) {
  const element = div("nv-notes");
  let shown = null;
  app.watch(["support", "result"], ({ support, result }) => {
    const { notes } = result ?? support;
    // A move of the slider must not close notes that the user has opened.
    const content = JSON.stringify([notes, support.can_quantise]);
    if (content === shown) return;
    shown = content;
    const quantise = () => app.act("set_quantise", { type: "int8" }, "Compiling");
    const [first, ...others] = notes;
    const summary = html("summary", {}, html("strong", {}, `${notes.length} notes. `), first);
    element.hidden = notes.length === 0;
    fill(
      element,
      others.length === 0
        ? div("", first)
        : html(
            "details",
            {},
            summary,
            others.map((note) => div("", note)),
          ),
      app.live && support.can_quantise && button("Estimate as int8", quantise, { class: "nv-small" }),
    );
  });
  return element;
}
