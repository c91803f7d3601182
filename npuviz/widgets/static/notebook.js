// The explorer as an anywidget, with the kernel as its host.

import { mountExplorer } from "./shell/explorer.js";

// The state's keys, and the traits that they come from.
const TRAITS = {
  setup: "_setup",
  model: "_shown_model",
  support: "_shown_support",
  schedule: "_shown_schedule",
  vela: "_shown_vela",
  session: "_shown_session",
  progress: "_progress",
  selected: "selected",
  view: "view",
};

function kernelHost(widget) {
  // Every view of a widget hears every reply, so each one numbers its requests apart.
  const prefix = Math.random().toString(36).slice(2);
  const waiting = new Map();
  let sent = 0;
  const state = () =>
    Object.fromEntries(Object.entries(TRAITS).map(([key, trait]) => [key, widget.get(trait)]));

  widget.on("msg:custom", ({ id, answer, error }, views) => {
    const request = waiting.get(id);
    waiting.delete(id);
    // A typed array needs a buffer of its own: these views start anywhere within the message.
    const buffers = (views ?? []).map(({ buffer, byteOffset, byteLength }) =>
      buffer.slice(byteOffset, byteOffset + byteLength),
    );
    if (error) request?.reject(new Error(error));
    else request?.resolve({ ...answer, buffers });
  });

  return {
    live: true,
    state,
    onChange(listener) {
      for (const trait of Object.values(TRAITS)) widget.on(`change:${trait}`, () => listener(state()));
    },
    share(changes) {
      for (const [key, value] of Object.entries(changes)) widget.set(TRAITS[key], value);
      widget.save_changes();
    },
    request(name, args, buffers) {
      sent += 1;
      const id = `${prefix}-${sent}`;
      return new Promise((resolve, reject) => {
        waiting.set(id, { resolve, reject });
        widget.send({ id, name, args }, undefined, buffers);
      });
    },
  };
}

export default { render: ({ model, el }) => mountExplorer(el, kernelHost(model)) };
