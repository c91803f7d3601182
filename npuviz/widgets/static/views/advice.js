// The Advice view: changes to the model or its settings, each compiled, best first.

import { button, emptyMessage, setAvailable } from "../core/controls.js";
import { div, fill, html, span } from "../core/dom.js";
import { download } from "../shell/files.js";

// Long enough for a slider to come to rest.
const SETTLING_MS = 400;

export function adviceView(app) {
  const heading = html("strong");
  const undo = button("Undo", () => app.act("undo", {}, "Undoing"));
  const body = div("nv-scroll nv-advice");
  let [found, asked, timer] = [null, null, null];

  /** Whether the cards are about what the explorer shows, or about what it showed before one was applied. */
  const isCurrent = () => found !== null && found.search === app.state.session.search;

  function render() {
    const { applied, can_undo } = app.state.session;
    setAvailable(undo, can_undo);
    // Advice for an earlier budget or model stays on show, but can no longer be applied.
    body.inert = found !== null && !isCurrent();
    fill(heading, isCurrent() && [applied !== null && "Before the change, ", found.heading]);
    if (!found) return;
    fill(
      body,
      found.notes.map((note) => div("nv-prose", note)),
      found.advice.map((advice, index) =>
        adviceCard(app, advice, { search: found.search, index }, isCurrent() && index === applied),
      ),
      found.closing.map((line) => div("nv-prose nv-muted", line)),
    );
  }

  async function search() {
    const { question } = app.state.session;
    const isStale = () => app.state.session.question !== question;
    asked = question;
    if (!found)
      fill(body, emptyMessage("Looking for changes that help", "Each one is applied and compiled."));
    const answer = await app.ask("advise", {}, "Looking for advice", { isStale });
    if (asked === question) asked = null;
    if (isStale()) return;
    found = answer?.advice ? answer : null;
    if (!found) fill(body, emptyMessage("The search did not finish", button("Try again", search)));
    render();
  }

  app.watch(["session"], ({ session }) => {
    clearTimeout(timer);
    if (!isCurrent() && asked !== session.question) timer = setTimeout(search, found ? SETTLING_MS : 0);
    render();
  });

  return [div("nv-advice-heading", heading, undo), body];
}

function adviceCard(app, advice, which, isApplied) {
  const { index } = which;
  const apply = () => app.act("apply_advice", which, "Applying");
  const save = (kind) => download(app, "advised_file", { ...which, kind });
  return html(
    "section",
    { class: "nv-suggestion", "aria-current": isApplied && "true" },
    div(
      "nv-toolbar",
      html("h4", {}, `${index + 1}. ${advice.title}`),
      advice.tags.map(({ tone, text }) => span(`nv-chip nv-${tone}`, text)),
      span(
        "nv-push nv-field",
        advice.downloads.map(([kind, label]) => button(label, () => save(kind))),
        setAvailable(
          button(isApplied ? "Applied" : "Apply", apply, {
            class: "nv-primary",
            "data-key": `apply ${index}`,
          }),
          !isApplied,
        ),
      ),
    ),
    div("", advice.why),
    div("nv-deltas", advice.figures.map(delta)),
    advice.costs.length > 0 &&
      html(
        "ul",
        {},
        advice.costs.map((cost) => html("li", {}, cost)),
      ),
    div(
      "nv-commands",
      advice.commands.map(([label, command]) => [span("nv-muted", label), html("code", {}, command)]),
    ),
  );
}

function delta({ title, before, after }) {
  return div("", div("nv-muted", title), before !== after && `${before} → `, html("strong", {}, after));
}
