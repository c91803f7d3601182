// The answer in one line, notes about the whole model, errors and progress.

import { button, iconButton } from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";
import { latestOnly } from "../core/store.js";

const SYMBOLS = { good: "✔ ", bad: "✖ " };
// Vela takes seconds, so it starts only once the budget has come to rest.
const VELA_DELAY_MS = 700;

export function verdictLine(app) {
  const element = assign(div("nv-verdict"), { role: "status" });
  app.watch(["support", "schedule", "vela"], ({ support, schedule, vela }) => {
    const isWaiting = vela?.is_awaited;
    const chips = [vela?.verdict, ...(schedule?.verdict ?? []), support.verdict]
      .filter(Boolean)
      .map(({ tone, text, detail }) => {
        return html("span", { class: `nv-chip nv-${tone}`, title: detail }, SYMBOLS[tone], text);
      });
    fill(element, isWaiting && span("nv-chip nv-waiting", "Running Vela…"), chips);
  });
  return element;
}

export function runVelaWhenIdle(app) {
  const run = latestOnly(() => app.ask("vela"));
  let timer = null;
  app.watch(["session", "vela"], ({ vela }) => {
    clearTimeout(timer);
    if (vela?.is_awaited) timer = setTimeout(run, VELA_DELAY_MS);
  });
}

export function notesBanner(app) {
  const element = div("nv-notes");
  let shown = null;
  app.watch(["support", "schedule"], ({ support, schedule }) => {
    const { notes } = schedule ?? support;
    // A move of the slider must not close notes that the user has opened.
    const content = JSON.stringify([notes, support.can_quantise]);
    if (content === shown) return;
    shown = content;
    const quantise = () => app.act("switch_pass", { name: "synthetic_quantisation", on: true }, "Compiling");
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

export function errorBanner(app) {
  const element = assign(div("nv-error"), { role: "alert" });
  app.watch(["error"], ({ error }) => {
    element.hidden = !error;
    fill(element, error && [span("", error), iconButton("×", "Dismiss", () => app.set({ error: null }))]);
  });
  return element;
}

export function progressLine(app) {
  const text = span("");
  const element = assign(div("nv-progress", text), { role: "progressbar", "aria-label": "Working" });
  app.watch(["tasks", "progress"], ({ tasks, progress }) => {
    element.hidden = tasks.length === 0;
    fill(text, `${tasks.at(-1)?.task}…`, progress && ` ${progress}`);
  });
  return element;
}
