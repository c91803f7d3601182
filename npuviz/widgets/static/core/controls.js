// The small parts that toolbars and panels are made of.

import { assign, div, fill, html, span } from "./dom.js";

export function button(label, onclick, attributes = {}) {
  const element = html("button", { type: "button", ...attributes }, label);
  return assign(element, { onclick: (event) => element.ariaDisabled !== "true" && onclick(event) });
}

/** A button that shows a symbol, with words for the tooltip and for screen readers. */
export function iconButton(symbol, label, onclick) {
  return button(symbol, onclick, { class: "nv-icon", title: label, "aria-label": label });
}

/** A button that is off keeps the keyboard's focus, which a disabled one would lose. */
export function setAvailable(element, isAvailable) {
  return assign(element, { "aria-disabled": !isAvailable && "true" });
}

/** `choices` are values, pairs of a value and its label, or groups with a `label` and `choices`. */
export function offer(select, choices, chosen) {
  function entry(choice) {
    if (choice.choices) return html("optgroup", { label: choice.label }, choice.choices.map(entry));
    const [value, label] = Array.isArray(choice) ? choice : [choice, choice];
    return html("option", { value: String(value) }, String(label));
  }
  fill(select, choices.map(entry));
  select.value = String(chosen);
  return select;
}

const beingEdited = new WeakSet();

/** Whether the user has typed in an input that was given to `onCommit`, and has not finished. */
export function isBeingEdited(input) {
  return beingEdited.has(input);
}

/** Call `listener` when typing is finished. JupyterLab keeps Enter from raising a change event. */
export function onCommit(input, listener) {
  function commit() {
    if (beingEdited.delete(input)) listener(input.value);
  }
  return assign(input, {
    oninput: () => beingEdited.add(input),
    onchange: commit,
    onblur: commit,
    onkeydown: (event) => event.key === "Enter" && commit(),
  });
}

/** A drop-down that shows and changes one of the view's settings. */
export function settingDropDown(app, key, label, choices) {
  const select = dropDown(label, (value) => app.adjust({ [key]: value }), choices);
  app.watch([key], (state) => (select.value = state[key]));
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
  // In a closed drop-down, an arrow or a letter would choose an entry at once.
  select.addEventListener("keydown", (event) => {
    const wouldChoose = /^(Arrow.*|Page.*|Home|End|\S)$/.test(event.key) && !event.ctrlKey && !event.metaKey;
    if (!wouldChoose || event.target !== select || !select.showPicker) return;
    event.preventDefault();
    select.showPicker();
  });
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

/** Each row is a list of cells. A column's `kinds` entry is the class of its cells. */
export function table(className, headings, kinds, rows) {
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell, column) => html(tag, { class: kinds[column] }, cell)),
    );
  return html(
    "table",
    { class: `nv-table ${className}` },
    html("thead", {}, row("th", headings)),
    html(
      "tbody",
      {},
      rows.map((cells) => row("td", cells)),
    ),
  );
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
    const isOther = (name) => ![state.support.target.name, ...chosen].includes(name);
    const others = state.setup.targets.map((group) => ({ ...group, choices: group.choices.filter(isOther) }));
    const remove = (name) => app.adjust({ [key]: chosen.filter((other) => other !== name) });
    fill(
      element,
      app.live && menu(label, (name) => app.adjust({ [key]: [...chosen, name] }), others),
      app.live &&
        chosen.map((name) => button(`${name} ×`, () => remove(name), { "aria-label": `Remove ${name}` })),
    );
  });
  return element;
}
