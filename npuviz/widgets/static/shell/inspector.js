// Everything about the selected operator, or about the model when none is selected.

import { button, facts, iconButton, placementBadge } from "../core/controls.js";
import { div, fill, html, span } from "../core/dom.js";
import {
  formatBytes,
  formatCount,
  formatCycles,
  formatPercent,
  formatSeconds,
  plural,
} from "../core/format.js";
import { operatorLink, operatorTitle, pinButton, reasonCard } from "../core/operators.js";
import { canFold, isFolded, toggleFold } from "../graph/folding.js";

const MOST_TENSORS = 24;

export function inspector(app) {
  const element = html("aside", { class: "nv-inspector nv-scroll", "aria-label": "Inspector", tabindex: -1 });
  app.watch(
    ["model", "support", "result", "schedule", "vendor", "selected", "fold", "view"],
    ({ model, selected, setup, view }) => {
      element.hidden = setup.mode === "alone" && view !== "inspector" && selected === null;
      fill(element, model.operators[selected] ? operatorSections(app, selected) : modelSections(app));
    },
  );
  app.watch(["selected"], () => element.scrollTo(0, 0));
  return element;
}

function section(title, ...content) {
  const present = content.flat(Infinity).filter(Boolean);
  return present.length > 0 && html("section", {}, html("h4", {}, title), present);
}

function modelSections(app) {
  const { model, support, result, schedule, vendor } = app.state;
  const { target } = support;
  return [
    div("nv-title-row", html("h3", {}, app.state.setup.mode === "alone" ? model.name : "The whole model")),
    div(
      "nv-muted",
      `${plural(model.operators.length, support.noun)} in ${plural(support.partitions.length, "partition")}. Select one to inspect it.`,
    ),
    section("Verdict", result && div("", result.headline)),
    section(
      schedule?.is_vendors ? `Memory in ${schedule.whose}'s schedule` : "Memory",
      schedule && [
        facts(schedule.memories.map(({ label, size }) => [label, formatBytes(size)])),
        schedule.explanation.map((sentence) => div("", sentence)),
      ],
    ),
    section(
      schedule?.is_vendors ? `Estimated time in ${schedule.whose}'s schedule` : "Estimated time",
      schedule?.times.length > 0 &&
        facts(
          schedule.times.map(({ label, seconds, share }) => [
            label,
            `${formatSeconds(seconds)}, ${formatPercent(share)}`,
          ]),
        ),
    ),
    section(
      vendor?.name,
      vendor?.notes?.map((sentence) => div("", sentence)),
    ),
    section("Inputs", tensorCards(app, model.inputs)),
    section("Outputs", tensorCards(app, model.outputs)),
    section("Target", div("", target.description), div("nv-muted", target.accuracy)),
    section(
      "Assumed",
      (result?.assumed ?? target.assumed).map((sentence) => div("", sentence)),
    ),
  ];
}

function operatorSections(app, index) {
  const { model, support, schedule, vendor } = app.state;
  const [operator, verdict] = [model.operators[index], support.operators[index]];
  const links = (indices) =>
    indices.length > 0 &&
    div(
      "nv-links",
      indices.map((other) => operatorLink(app, other)),
    );
  return [
    div(
      "nv-title-row",
      html("h3", {}, operatorTitle(app.state, index)),
      iconButton("×", "Clear the selection", () => app.select(null)),
    ),
    div("nv-field", placementBadge(verdict.placement), span("nv-muted", verdict.summary)),
    schedule?.operators[index].part_of && div("", `Part of ${schedule.operators[index].part_of}.`),
    verdict.reasons.map(reasonCard),
    ![null, index].includes(verdict.root_cause) &&
      div("", "Root cause: ", operatorLink(app, verdict.root_cause)),
    verdict.warnings.map((warning) => div("nv-hint", `Warning: ${warning}`)),
    div(
      "nv-links",
      pinButton(app, index),
      ["partition", "cascade"].map((by) => foldButton(app, by, index)),
    ),
    section(
      schedule?.is_vendors ? `Estimated cost in ${schedule.whose}'s schedule` : "Estimated cost",
      schedule && costFacts(app, schedule.operators[index]),
    ),
    section(vendor?.name, vendor?.operators?.[index] && div("", vendor.operators[index])),
    section("Attributes", operator.attributes.length > 0 && facts(operator.attributes)),
    section("Producers", links(operator.producers)),
    section("Consumers", links(operator.consumers)),
    section("Inputs", tensorCards(app, operator.inputs)),
    section("Outputs", tensorCards(app, operator.outputs)),
  ];
}

function foldButton(app, by, index) {
  if (app.state.view !== "graph" || !canFold(app, by, index)) return null;
  const label = `${isFolded(app.state, by, index) ? "Unfold" : "Fold"} ${by}`;
  return button(label, () => toggleFold(app, by, index), { class: "nv-small", "data-key": `fold ${by}` });
}

function costFacts(app, cost) {
  const cascade = app.state.schedule.cascades[cost.cascade];
  const cascadeText = cascade && `${cascade.id}, in ${plural(cascade.stripes, "stripe")}`;
  const canOpen = cascade && app.state.setup.mode !== "alone";
  return facts([
    ["Time", formatSeconds(cost.seconds)],
    ["NPU", cost.npu_cycles > 0 && formatCycles(cost.npu_cycles)],
    [
      "Bound by",
      cost.bound !== "cpu" && cost.bound?.replace(/^(mac|sram|dram)$/, (name) => name.toUpperCase()),
    ],
    ["MACs", cost.macs > 0 && formatCount(cost.macs)],
    ["MAC use", cost.mac_use > 0 && formatPercent(cost.mac_use)],
    ["Block", cost.block],
    ["SRAM live", cost.sram_bytes > 0 && formatBytes(cost.sram_bytes)],
    ["Cascade", canOpen ? button(cascadeText, () => app.open("stripes"), { class: "nv-link" }) : cascadeText],
  ]);
}

function tensorCards(app, indices) {
  const cards = indices.slice(0, MOST_TENSORS).map((index) => {
    const { name, shape, dtype, size, constant, quantisation } = app.state.model.tensors[index];
    return div(
      "nv-tensor",
      div(
        "",
        html("strong", {}, shape),
        ` ${dtype}`,
        span("nv-muted", ` · ${formatBytes(size)}${constant ? " · constant" : ""}`),
      ),
      quantisation && div("nv-muted", quantisation),
      html("code", {}, name),
    );
  });
  return [
    cards,
    indices.length > MOST_TENSORS && div("nv-muted", `and ${indices.length - MOST_TENSORS} more`),
  ];
}
