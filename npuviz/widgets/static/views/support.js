// The Support view: every operator's verdict, with those on the CPU first, grouped by root cause.

import { button, dropDown, placementBadge, searchBox, targetPicker, toolbar } from "../core/controls.js";
import { assign, div, fill, html, scrollWithin, span } from "../core/dom.js";
import { formatSeconds, plural } from "../core/format.js";
import { matchesQuery, operatorLink, pinButton, reasonCard } from "../core/operators.js";

// Browsers take seconds to lay out a table of thousands of rows.
const PAGE_ROWS = 300;

export function supportView(app) {
  const table = { sort: null, limit: PAGE_ROWS, verdicts: [] };
  const body = div("nv-scroll");
  const filter = searchBox("Filter operators", render);
  const devices = [
    ["", "CPU and NPU"],
    ["cpu", "CPU only"],
    ["npu", "NPU only"],
  ];
  const device = dropDown("Show", render, devices);

  function isShown(index) {
    const { placement } = app.state.support.operators[index];
    return (!device.value || placement === device.value) && matchesQuery(app.state, index, filter.value);
  }

  function render() {
    const columns = tableColumns(app, table.verdicts, table.sort ? new Map() : groupsByOperator(app.state));
    const entries = listEntries(app.state, columns, table.sort, isShown);
    const limit = Math.max(table.limit, entries.indexOf(app.state.selected) + 20);
    const rows = entries.slice(0, limit).map((entry) => {
      return typeof entry === "number" ? operatorRow(app, columns, entry) : headingRow(entry, columns.length);
    });
    const headings = columns.map((column) => columnHeading(column, table.sort, sortBy));
    fill(
      body,
      html(
        "table",
        { class: "nv-table" },
        html("thead", {}, html("tr", {}, headings)),
        html("tbody", {}, rows),
      ),
      entries.length === 0 && div("nv-more nv-muted", "No operator matches."),
      entries.length > limit &&
        div(
          "nv-more",
          button("Show more", () => showRows(limit + PAGE_ROWS)),
        ),
    );
    markSelected();
  }

  function showRows(limit) {
    table.limit = limit;
    render();
  }

  /** Ascending, then descending, then back to the groups. */
  function sortBy(title) {
    const isSame = table.sort?.title === title;
    table.sort = isSame && table.sort.sign < 0 ? null : { title, sign: isSame ? -1 : 1 };
    render();
  }

  function markSelected() {
    body.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const row = body.querySelector(`[data-row="${app.state.selected}"]`);
    return row && assign(row, { "aria-selected": "true" });
  }

  const compare = app.loader("verdicts", "support", "Checking other targets", ({ verdicts }) => {
    table.verdicts = verdicts;
    render();
  });
  app.watch(["support", "compared"], ({ support, compared }) => {
    table.verdicts = [];
    if (compared.length > 0 && !support.is_compiled) compare({ targets: compared });
  });
  app.watch(["support", "schedule", "vendor", "compared"], render);
  app.watch(["selected", "visits"], ({ selected }) => {
    if (!markSelected() && selected !== null) render();
    const row = markSelected();
    if (row) requestAnimationFrame(() => scrollWithin(body, row));
  });

  const picker = targetPicker(app, "compared", "Compare with");
  app.watch(["support"], ({ support }) => (picker.hidden = support.is_compiled));
  return [toolbar(filter, device, picker), body];
}

/** Each column has a `title`, a `cell(index)` and, if it can be sorted, a `key(index)`. */
function tableColumns(app, verdicts, groups) {
  const { model, support, schedule, vendor } = app.state;
  const placed = (title, operators) => ({
    title,
    key: (index) => operators[index].placement,
    cell: (index) =>
      operators[index].placement &&
      assign(placementBadge(operators[index].placement), { title: operators[index].reasons[0]?.message }),
  });
  const seconds = (index) => schedule.operators[index].seconds;
  return [
    {
      title: "#",
      key: (index) => index,
      cell: (index) => operatorLink(app, index, String(index)),
      kind: "nv-number",
    },
    {
      title: "Operator",
      key: (index) => model.operators[index].type,
      cell: (index) => operatorCell(app, index, groups.get(index)),
      kind: "nv-wide",
    },
    placed(verdicts.length > 0 ? support.target.name : "Runs on", support.operators),
    vendor?.placements && placed(vendor.name, vendor.placements),
    ...verdicts.map(({ target, operators }) => placed(target, operators)),
    schedule && {
      title: "Est. time",
      key: (index) => seconds(index) ?? -1,
      cell: (index) => formatSeconds(seconds(index)),
      kind: "nv-number",
    },
    app.live && { title: "", cell: (index) => pinButton(app, index, ["Pin to CPU", "Unpin"]) },
  ].filter(Boolean);
}

function groupsByOperator({ support }) {
  return new Map(support.groups.flatMap((group) => group.operators.map((index) => [index, group])));
}

/** What a reason adds to those in its group's heading: nothing, its own limits, or all of it. */
function beyondHeading(reason, group) {
  const shared = group?.reasons.find(({ rule }) => rule === reason.rule);
  if (!shared) return [reason];
  const isCovered = shared.actual.includes(reason.actual) && shared.allowed === reason.allowed;
  return isCovered ? [] : [{ ...reason, hint: reason.hint !== shared.hint && reason.hint }];
}

function operatorCell(app, index, group) {
  const { type, name } = app.state.model.operators[index];
  const { reasons, warnings } = app.state.support.operators[index];
  return [
    div("", html("strong", {}, type), " ", span("nv-muted", name)),
    reasons.flatMap((reason) => beyondHeading(reason, group)).map(reasonCard),
    warnings.map((warning) => div("nv-hint", `Warning: ${warning}`)),
  ];
}

/** Operators' indices in the order shown, with a heading before each group unless a column is sorted. */
function listEntries({ model, support }, columns, sort, isShown) {
  const key = columns.find(({ title }) => title === sort?.title)?.key;
  if (key) {
    const order = (first, second) =>
      sort.sign * (Number(key(first) > key(second)) - Number(key(first) < key(second)));
    return [...model.operators.keys()].filter(isShown).sort(order);
  }
  return support.groups.flatMap((group) => {
    const operators = group.operators.filter(isShown);
    return operators.length > 0 ? [{ ...group, operators }, ...operators] : [];
  });
}

function columnHeading({ title, key, kind }, sort, sortBy) {
  const direction = sort?.title === title && (sort.sign > 0 ? "ascending" : "descending");
  const label = key && button(title, () => sortBy(title), { class: "nv-sort", "data-key": `sort ${title}` });
  return html("th", { class: kind, scope: "col", "aria-sort": direction }, label);
}

function headingRow({ title, device, operators, reasons }, width) {
  const cell = html(
    "th",
    { colspan: width },
    title,
    span("nv-muted", ` · ${plural(operators.length, "operator")}`),
    reasons.map(reasonCard),
  );
  return html("tr", { class: `nv-heading nv-${device}` }, cell);
}

function operatorRow(app, columns, index) {
  const cells = columns.map(({ cell, kind }) => html("td", { class: kind }, cell(index)));
  return html("tr", { "data-row": index, onclick: () => app.select(index) }, cells);
}
