// How an operator is named, described and linked to, in every view.

import { button } from "./controls.js";
import { div, span } from "./dom.js";
import { formatCycles, formatSeconds } from "./format.js";

export function operatorTitle({ model }, index) {
  // A view keeps its last picture while another model loads, so the operator may be gone.
  return `#${index} ${model.operators[index]?.type ?? ""}`;
}

export function operatorLink(app, index, label = operatorTitle(app.state, index)) {
  return button(label, () => app.select(index), { class: "nv-link" });
}

/** The lines of an operator's tooltip. */
export function describeOperator(state, index) {
  const verdict = state.support.operators[index];
  if (!verdict) return null;
  const cost = state.schedule?.operators[index];
  const cycles = cost?.npu_cycles ? `, ${formatCycles(cost.npu_cycles)}` : "";
  return [
    operatorTitle(state, index),
    state.model.operators[index].name,
    `${verdict.placement.toUpperCase()}, partition ${verdict.partition}`,
    cost && `Estimated time: ${formatSeconds(cost.seconds)}${cycles}`,
    verdict.reasons[0]?.message,
  ];
}

/** Whether `query` is the operator's number, or part of its type, its label, its output's name or a reason. */
export function matchesQuery({ model, support }, index, query) {
  const wanted = query.trim().toLowerCase();
  if (/^#\d+$/.test(wanted)) return wanted === `#${index}`;
  const { type, brief, detail, outputs } = model.operators[index];
  const names = outputs.map((tensor) => model.tensors[tensor].name);
  const reasons = support.operators[index].reasons.map((reason) => reason.message);
  return [type, brief, detail, ...names, ...reasons].some((text) => text.toLowerCase().includes(wanted));
}

export function reasonCard({ message, actual, allowed, hint }) {
  const isSpeltOut = message.includes(actual) && message.includes(allowed);
  return div(
    "nv-reason",
    div("", message),
    !isSpeltOut &&
      div("nv-limits", span("nv-muted", "Actual "), actual, span("nv-muted", " · Allowed "), allowed),
    hint && div("nv-hint", hint),
  );
}

/** Keeps an operator on the CPU or lets it go again. Null where that would change nothing. */
export function pinButton(app, index, labels = ["Pin to the CPU", "Unpin"]) {
  const { pinned, placement } = app.state.support.operators[index];
  if (!app.live || app.state.support.is_compiled || (placement === "cpu" && !pinned)) return null;
  const toggle = () => app.act("pin", { operator: index, pinned: !pinned }, "Compiling");
  return button(labels[Number(pinned)], toggle, { class: "nv-small", "data-key": `pin ${index}` });
}
