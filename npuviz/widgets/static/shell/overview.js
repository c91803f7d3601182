// Every operator in run order, by partition. NPU operators stand tall, and CPU ones hang low.

import { createCanvas, fillBox } from "../core/canvas.js";
import { assign } from "../core/dom.js";
import { clamp } from "../core/format.js";
import { pointerPosition } from "../core/gestures.js";
import { describeOperator, operatorTitle } from "../core/operators.js";

const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

export function overview(app) {
  let order = [];
  const { element, redraw } = createCanvas(app, "nv-overview", (context, width, _height, theme) => {
    const { support, schedule, selected } = app.state;
    const pitch = width / order.length;
    const breadth = pitch > 4 ? pitch - 1 : Math.max(pitch + 0.4, 1);
    order.forEach((index, position) => {
      const { placement, colour } = support.operators[index];
      fillBox(context, colour, 1, position * pitch, placement === "npu" ? 2 : 8, breadth, 12);
      const cascade = schedule?.cascades[schedule.operators[index].cascade];
      const goesOn = cascade && schedule.operators[order[position + 1]]?.cascade === cascade.id;
      if (cascade)
        fillBox(
          context,
          theme.muted,
          1,
          position * pitch,
          17,
          goesOn ? pitch + 0.4 : Math.max(pitch - 3, 1),
          2,
        );
    });
    if (selected === null) return;
    Object.assign(context, { strokeStyle: theme.text, lineWidth: 2 });
    context.strokeRect(order.indexOf(selected) * pitch, 1, breadth, 20);
  });

  function operatorAt(event) {
    const share = pointerPosition(element, event)[0] / element.clientWidth;
    return order[clamp(Math.floor(share * order.length), 0, order.length - 1)] ?? null;
  }

  function onkeydown(event) {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    app.select(
      order[clamp(order.indexOf(app.state.selected) + KEY_STEPS[event.key], 0, order.length - 1)] ?? null,
    );
  }

  assign(element, { role: "slider", tabindex: 0, "aria-label": "Operators in run order", onkeydown });
  assign(element, { onclick: (event) => app.select(operatorAt(event)) });
  app.tooltip.follow(element, (event) => describeOperator(app.state, operatorAt(event)));
  app.watch(["support", "schedule", "selected"], (state) => {
    order = state.support.partitions.flatMap(({ operators }) => operators);
    const title = state.selected === null ? "No operator" : operatorTitle(state, state.selected);
    assign(element, {
      "aria-valuemax": order.length,
      "aria-valuenow": order.indexOf(state.selected) + 1,
      "aria-valuetext": title,
    });
    redraw();
  });
  return element;
}
