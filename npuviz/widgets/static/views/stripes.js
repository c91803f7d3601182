// The Stripes view: one cascade, stripe by stripe.

import {
  button,
  dropDown,
  emptyMessage,
  iconButton,
  labelled,
  legendEntry,
  offer,
  toolbar,
} from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";
import { clamp, formatBytes, formatCycles, plural } from "../core/format.js";
import { createBoard } from "./stripes-board.js";

const PLAY_INTERVAL_MS = 180;

export function stripesView(app) {
  const board = createBoard(app);
  const player = createPlayer(board.showStripe);
  const chooser = dropDown("Cascade", (id) => app.select(app.state.schedule.cascades[id].operators[0]));
  const settings = div("nv-toolbar");
  const content = [toolbar(chooser, player.element), settings, board.element, div("nv-footer", legend())];
  const stage = div("nv-stage");

  const load = app.loader("stripes", "schedule", "Walking the cascade", (walk) => {
    board.show(walk);
    player.reset(walk.stripes.length);
    showSettings(app, settings, walk.cascade);
  });

  let shown = { schedule: null, id: 0 };
  app.watch(["schedule", "selected"], ({ schedule, selected }) => {
    if (schedule.cascades.length === 0) {
      fill(stage, noCascades(app));
      return;
    }
    const id = schedule.operators[selected]?.cascade ?? Math.min(shown.id, schedule.cascades.length - 1);
    offer(
      chooser,
      schedule.cascades.map((cascade) => [cascade.id, `Cascade ${cascade.id}: ${cascade.label}`]),
      id,
    );
    if (!content[0].parentNode) fill(stage, content);
    if (schedule !== shown.schedule || id !== shown.id) load({ cascade: id });
    shown = { schedule, id };
    board.markSelected();
  });
  return stage;
}

function noCascades(app) {
  const { point, frontier } = app.state.schedule;
  const adopt = () => app.act("adopt", { point: 0 }, "Scheduling");
  return emptyMessage(
    "Nothing runs in stripes",
    "Every operator of this schedule runs whole. Stripes appear when SRAM is short.",
    frontier.points.length > 0 && point !== 0 && button("Show the smallest schedule", adopt),
  );
}

// The swatches take the classes of the board's own areas, so that the two agree in every theme.
function legend() {
  return div(
    "nv-legend",
    legendEntry("Written now", null, "nv-written"),
    legendEntry("Read now", null, "nv-read"),
    legendEntry("Halo, read again", null, "nv-halo"),
    legendEntry("Recomputed", null, "nv-recomputed"),
    legendEntry("Held", null, "nv-held"),
    legendEntry("Dropped", null, "nv-dropped"),
  );
}

function showSettings(app, element, cascade) {
  const focused =
    element.contains(document.activeElement) && document.activeElement.getAttribute("aria-label");
  async function change(changes) {
    const isDone = await app.act("restripe", { cascade: cascade.id, ...changes }, "Costing the stripes");
    if (!isDone) showSettings(app, element, cascade);
  }
  const sizes = cascade.axes.map(([axis, name, largest]) => {
    const onchange = (event) =>
      change({ stripe_shape: cascade.stripe_shape.with(axis, Number(event.target.value)) });
    const value = cascade.stripe_shape[axis];
    return html("input", {
      type: "number",
      min: 1,
      max: largest,
      value,
      title: name,
      "aria-label": name,
      onchange,
    });
  });
  const buffering = dropDown(
    "Buffering",
    (value) => change({ buffering: value }),
    ["rolling", "recompute"],
    cascade.buffering,
  );
  const weightModes = [
    ["streamed", "streamed"],
    ["single", "one buffer"],
    ["double", "two buffers"],
  ];
  const weights = dropDown("Weights", (value) => change({ weights: value }), weightModes, cascade.weights);
  for (const control of [...sizes, buffering, weights]) control.disabled = !app.live;
  fill(
    element,
    labelled(
      "Stripe",
      sizes.map((input, index) => [index > 0 && "×", input]),
    ),
    buffering,
    labelled("Weights", weights),
    html(
      "strong",
      { class: "nv-cost" },
      `${plural(cascade.stripes, "stripe")}, ${formatBytes(cascade.sram_bytes)}, ${formatCycles(cascade.npu_cycles)}`,
    ),
  );
  if (focused) element.querySelector(`[aria-label="${focused}"]`)?.focus();
}

function createPlayer(showStripe) {
  let [count, timer] = [1, null];
  const slider = html("input", {
    type: "range",
    min: 0,
    value: 0,
    "aria-label": "Stripe",
    oninput: () => step(0),
  });
  const position = span("nv-position");
  const play = button("Play", () => setPlaying(timer === null), { class: "nv-play" });

  function step(change) {
    slider.value = clamp(Number(slider.value) + change, 0, count - 1);
    fill(position, `${Number(slider.value) + 1} of ${count}`);
    showStripe(Number(slider.value));
  }

  function setPlaying(isPlaying) {
    const isAtEnd = () => Number(slider.value) === count - 1;
    const advance = () => (isAtEnd() || !slider.isConnected ? setPlaying(false) : step(1));
    if (isPlaying && isAtEnd()) step(-count);
    clearInterval(timer);
    timer = isPlaying ? setInterval(advance, PLAY_INTERVAL_MS) : null;
    fill(play, isPlaying ? "Pause" : "Play");
  }

  const buttons = [
    iconButton("‹", "Previous stripe", () => step(-1)),
    play,
    iconButton("›", "Next stripe", () => step(1)),
  ];
  return {
    element: span("nv-field nv-player", span("nv-joined", buttons), slider, position),
    /** Start a third of the way in, where halos and rolling buffers are all at work. */
    reset(newCount) {
      count = newCount;
      assign(slider, { max: count - 1 }).value = Math.floor(count / 3);
      step(0);
    },
  };
}
