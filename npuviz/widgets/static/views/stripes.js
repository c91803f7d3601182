// The Stripes view: one cascade, stripe by stripe.

import {
  button,
  dropDown,
  emptyMessage,
  iconButton,
  labelled,
  legendEntry,
  offer,
  onCommit,
  toolbar,
} from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";
import { clamp, formatBytes, formatCycles, plural } from "../core/format.js";
import { createBoard } from "./stripes-board.js";

const PLAY_INTERVAL_MS = 180;

export function stripesView(app) {
  const board = createBoard(app);
  const player = createPlayer((step) => {
    board.showStep(step);
    app.adjust({ step });
  });
  const chooser = dropDown("Cascade", (id) => app.select(app.state.schedule.cascades[id].operators[0]));
  const settings = div("nv-toolbar");
  const remark = div("nv-prose nv-muted nv-sum");
  const content = [
    toolbar(chooser, player.element),
    settings,
    remark,
    board.element,
    div("nv-footer", legend()),
  ];
  const stage = div("nv-stage");

  const load = app.loader("stripes", "schedule", "Walking the cascade", (walk) => {
    board.show(walk);
    player.reset(walk, app.state.step ?? walk.opening_step);
    fill(remark, walk.remark);
    showSettings(app, settings, walk.cascade);
  });

  let shown = null;
  app.watch(["schedule", "selected"], ({ schedule, selected }) => {
    if (schedule.cascades.length === 0) {
      fill(stage, noCascades(app));
      return;
    }
    const id =
      schedule.operators[selected]?.cascade ??
      (app.state.cascade in schedule.cascades ? app.state.cascade : schedule.leading_cascade);
    offer(
      chooser,
      schedule.cascades.map((cascade) => [cascade.id, `Cascade ${cascade.id}: ${cascade.label}`]),
      id,
    );
    if (!content[0].parentNode) fill(stage, content);
    if (schedule !== shown?.schedule || id !== shown?.id) {
      // A saved page opens at the step that was on show when it was saved.
      app.adjust({ cascade: id, step: shown || id !== app.state.cascade ? null : app.state.step });
      load({ cascade: id });
    }
    shown = { schedule, id };
    board.markSelected();
  });
  return stage;
}

function noCascades(app) {
  const { point, frontier } = app.state.result;
  const canShrink = app.state.schedule.is_editable && frontier.points.length > 0 && point !== 0;
  const adopt = () => app.act("adopt", { point: 0 }, "Scheduling");
  return emptyMessage(
    "Nothing runs in stripes",
    "Every operator of this schedule runs whole. Stripes appear when SRAM is short.",
    canShrink && button("Show the smallest schedule", adopt),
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
  async function change(changes) {
    const isDone = await app.act("restripe", { cascade: cascade.id, ...changes }, "Costing the stripes");
    if (!isDone) showSettings(app, element, cascade);
  }
  const sizes = cascade.axes.map(([axis, name, largest]) => {
    const value = cascade.stripe_shape[axis];
    const input = html("input", {
      type: "number",
      min: 1,
      max: largest,
      value,
      title: name,
      "aria-label": name,
    });
    return onCommit(input, (typed) =>
      change({ stripe_shape: cascade.stripe_shape.with(axis, Number(typed)) }),
    );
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
  for (const control of [...sizes, buffering, weights])
    control.disabled = !app.live || !app.state.schedule.is_editable;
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
}

/** A step is one operator's work on one stripe. The cascade's output grows by a stripe every few steps. */
function createPlayer(showStep) {
  let [walk, count, timer] = [null, 1, null];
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
    const { stripe } = walk.steps[slider.value];
    fill(
      position,
      `Step ${Number(slider.value) + 1} of ${count}, for stripe ${stripe} of ${walk.cascade.stripes}`,
    );
    showStep(Number(slider.value));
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
    reset(newWalk, start) {
      [walk, count] = [newWalk, newWalk.steps.length];
      assign(slider, { max: count - 1 }).value = start;
      step(0);
    },
  };
}
