// The small parts that toolbars and panels are made of.

import { div, fill, html, span } from "./dom.js";

export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label);
}

/** A button that shows a symbol, with words for the tooltip and for screen readers. */
export function iconButton(symbol, label, onclick) {
  return button(symbol, onclick, { class: "nv-icon", title: label, "aria-label": label });
}

/** `choices` are values, or pairs of a value and its label. */
export function offer(select, choices, chosen) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  fill(
    select,
    pairs.map(([value, label]) => html("option", { value: String(value) }, String(label))),
  );
  select.value = String(chosen);
  return select;
}

export function dropDown(label, onChoose, choices = [], chosen = "") {
  const select = html("select", {
    "aria-label": label,
    title: label,
    onchange: () => onChoose(select.value),
  });
  return offer(select, choices, chosen);
}

/** A drop-down of things to do, which goes on showing its label. */
export function menu(label, onChoose, choices) {
  const choose = (value) => {
    select.value = "";
    if (value) onChoose(value);
  };
  const select = dropDown(label, choose, [["", `${label}…`], ...choices]);
  select.className = "nv-menu";
  select.style.width = `${label.length + 7}ch`;
  return select;
}

export function labelled(text, ...controls) {
  return html("label", { class: "nv-field" }, span("nv-muted", text), controls);
}

export function searchBox(label, oninput) {
  return html("input", { type: "search", placeholder: label, "aria-label": label, oninput });
}

export function toolbar(...children) {
  return div("nv-toolbar", children);
}

export function legendEntry(label, colour, kind = "") {
  return span("nv-key", html("i", { class: `nv-swatch ${kind}`, style: { "--colour": colour } }), label);
}

export function placementBadge(placement) {
  return span(`nv-badge nv-${placement}`, placement.toUpperCase());
}

/** Pairs of a term and its value, less those that have no value. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value || value === 0);
  const entries = known.map(([term, value]) => [html("dt", {}, term), html("dd", {}, value)]);
  return html("dl", { class: "nv-facts" }, entries);
}

export function emptyMessage(title, ...details) {
  return div(
    "nv-empty",
    html("strong", {}, title),
    details.map((detail) => div("", detail)),
  );
}

/** A menu that adds other targets to `state[key]`, and a button to take each away again. */
export function targetPicker(app, key, label) {
  const element = span("nv-field");
  app.watch([key, "support"], (state) => {
    const chosen = state[key];
    const others = state.setup.targets.filter(
      (name) => ![state.support.target.name, ...chosen].includes(name),
    );
    const remove = (name) => app.set({ [key]: chosen.filter((other) => other !== name) });
    fill(
      element,
      app.live && menu(label, (name) => app.set({ [key]: [...chosen, name] }), others),
      chosen.map((name) => button(`${name} ×`, () => remove(name), { "aria-label": `Remove ${name}` })),
    );
  });
  return element;
}
