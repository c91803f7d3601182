// The controls at the top: model, target, budget and export.

import { dropDown, labelled, menu, offer } from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";
import { budgetControl } from "./budget.js";
import { download, openButton } from "./files.js";

export function header(app) {
  const name = html("strong", { class: "nv-name" });
  app.watch(["model"], ({ model }) => assign(fill(name, model.name), { title: model.name }));
  if (!app.live)
    return div("nv-header", name, span("nv-muted nv-request", app.state.setup.request), budgetControl(app));

  const { examples } = app.state.setup;
  const exporter = span("");
  let shownExports = null;
  app.watch(["result"], ({ result }) => {
    // Vela's answer must not close the menu while the user is reading it.
    if (JSON.stringify(result?.exports) === shownExports) return;
    shownExports = JSON.stringify(result?.exports);
    fill(exporter, result && menu("Export", (kind) => download(app, "export", { kind }), result.exports));
  });
  return div(
    "nv-header",
    name,
    span(
      "nv-field",
      openButton(app, "Open…"),
      menu("Example", (example) => openExample(app, example), examples),
    ),
    targetControls(app),
    span("nv-field nv-push nv-grow", budgetControl(app), exporter),
  );
}

export function openExample(app, name) {
  return app.act("open_example", { name }, `Compiling ${name}`);
}

function targetControls(app) {
  const target = dropDown("Target", (name) => change("set_target", { name }));
  const first = span("");
  const rest = div("nv-popover");
  const more = html("details", { class: "nv-options" }, html("summary", {}, "Options"), rest);
  more.addEventListener("keydown", (event) => event.key === "Escape" && assign(more, { open: false }));
  app.root.addEventListener(
    "pointerdown",
    (event) => more.contains(event.target) || assign(more, { open: false }),
  );

  async function change(request, args) {
    if (!(await app.act(request, args, "Compiling"))) render(app.state);
  }

  function render({ setup, support, result }) {
    const isListed = setup.targets.some(({ choices }) => choices.includes(support.target.name));
    offer(target, [...setup.targets, ...(isListed ? [] : [support.target.name])], support.target.name);
    const options = support.target.options.map(({ name, title, choices, chosen }) => {
      const onChoose = (choice) => change("set_option", { name, choice: Number(choice) });
      return [title, dropDown(title, onChoose, [...choices.entries()], chosen)];
    });
    const goals = ["performance", "size"];
    if (result?.optimise)
      options.push([
        "Optimise for",
        dropDown("Optimise for", (goal) => change("set_goal", { goal }), goals, result.optimise),
      ]);
    if (support.quantise) {
      const { choices, chosen } = support.quantise;
      options.push([
        "Estimate as",
        dropDown("Estimate as", (type) => change("set_quantise", { type }), choices, chosen),
      ]);
    }
    const [leading] = support.target.options;
    // A name such as Shared_Sram speaks for itself, but a number needs its title.
    const isNumber = leading?.choices.every((choice) => !Number.isNaN(Number(choice)));
    fill(first, leading && (isNumber ? labelled(...options.shift()) : options.shift()[1]));
    fill(
      rest,
      options.map((option) => labelled(...option)),
    );
    more.hidden = options.length === 0;
  }

  let shownGoal = null;
  app.watch(["support"], render);
  app.watch(["result"], (state) => {
    if (state.result?.optimise !== shownGoal) render(state);
    shownGoal = state.result?.optimise;
  });
  return span("nv-field", target, first, more);
}
