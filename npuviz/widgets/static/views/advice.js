// The Advice view: changes to the model or its settings, each compiled, best first.

import { button, emptyMessage } from "../core/controls.js";
import { div, fill, html, span } from "../core/dom.js";
import { download } from "../shell/files.js";

// Long enough for a slider to come to rest.
const SETTLING_MS = 400;

export function adviceView(app) {
  const heading = html("strong");
  const undo = button("Undo", () => app.act("undo", {}, "Undoing"));
  const body = div("nv-scroll nv-advice");
  let [found, asked, timer] = [null, null, null];

  function render() {
    const { question } = app.state.session;
    fill(heading, found?.heading);
    if (!found) return;
    fill(
      body,
      found.notes.map((note) => div("nv-prose", note)),
      found.advice.map((advice, index) => adviceCard(app, advice, index, advice.question === question)),
      found.closing.map((line) => div("nv-prose nv-muted", line)),
    );
  }

  async function search() {
    const { question } = app.state.session;
    asked = question;
    if (!found)
      fill(body, emptyMessage("Looking for changes that help", "Each one is applied and compiled."));
    const answer = await app.ask("advise", {}, "Looking for advice", { isStale: () => asked !== question });
    if (asked !== question) return;
    found = answer?.advice ? answer : null;
    if (!found) fill(body, emptyMessage("The search did not finish", button("Try again", search)));
    render();
  }

  app.watch(["session"], ({ session }) => {
    undo.disabled = !session.can_undo;
    clearTimeout(timer);
    const answered = [asked, ...(found?.advice ?? []).map((advice) => advice.question)];
    const isAnswered = answered.includes(session.question);
    // Advice for an earlier budget or model stays on show, but can no longer be applied.
    body.inert = Boolean(found) && ![found.question, ...answered.slice(1)].includes(session.question);
    if (!isAnswered)
      timer = setTimeout(() => search().then(() => (body.inert = false)), found ? SETTLING_MS : 0);
    render();
  });

  return [div("nv-advice-heading", heading, undo), body];
}

function adviceCard(app, advice, index, isApplied) {
  const apply = () => app.act("apply_advice", { index }, "Applying");
  const save = () => download(app, "advised_model", { index });
  return html(
    "section",
    { class: "nv-suggestion", "aria-current": isApplied && "true" },
    div(
      "nv-toolbar",
      html("h4", {}, `${index + 1}. ${advice.title}`),
      advice.tags.map(({ tone, text }) => span(`nv-chip nv-${tone}`, text)),
      span(
        "nv-push nv-field",
        advice.can_download && button("Download model", save),
        button(isApplied ? "Applied" : "Apply", apply, { class: "nv-primary", disabled: isApplied }),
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
