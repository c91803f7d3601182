// The explorer as an anywidget, with the kernel as its host.

import { mountExplorer } from "./shell/explorer.js";

// The state's keys, and the traits that they come from.
const TRAITS = {
  setup: "_setup",
  model: "_shown_model",
  support: "_shown_support",
  result: "_shown_result",
  schedule: "_shown_schedule",
  vendor: "_shown_vendor",
  session: "_shown_session",
  values: "_shown_values",
  progress: "_progress",
  selected: "selected",
  view: "view",
};
const SHARED_TRAITS = { ...TRAITS, settings: "_settings" };
const ENDED_STATUSES = ["restarting", "autorestarting", "terminating", "dead"];

/** Calls `report` with "ended", "unreachable" or null as the kernel comes and goes. Returns how to stop. */
function followKernel(widget, report) {
  // Hosts other than JupyterLab and Voila may not show their kernel.
  const kernel = widget.widget_manager?.kernel;
  const signals = [kernel?.statusChanged, kernel?.connectionStatusChanged, kernel?.disposed].filter(Boolean);
  function check() {
    if (kernel.isDisposed || ENDED_STATUSES.includes(kernel.status)) report("ended");
    else report(kernel.connectionStatus === "connected" ? null : "unreachable");
  }
  signals.forEach((signal) => signal.connect(check));
  widget.on("comm:close", () => report("ended"));
  return () => signals.forEach((signal) => signal.disconnect(check));
}

function kernelHost(widget) {
  // Every view of a widget hears every reply, so each one numbers its requests apart.
  const prefix = Math.random().toString(36).slice(2);
  const waiting = new Map();
  let [sent, disconnected, announce] = [0, null, null];
  const state = () =>
    Object.fromEntries(Object.entries(TRAITS).map(([key, trait]) => [key, widget.get(trait)]));

  function setDisconnected(how) {
    // A kernel that comes back after a restart knows nothing of this explorer.
    if (disconnected === "ended" || disconnected === how) return;
    disconnected = how;
    announce({ disconnected });
    waiting.forEach(({ reject }) => reject(new Error("Python did not answer.")));
    waiting.clear();
  }

  function transmit(send) {
    try {
      if (!disconnected) send();
    } catch {
      setDisconnected("ended");
    }
    return !disconnected;
  }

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
    settings: () => widget.get(SHARED_TRAITS.settings),
    close: followKernel(widget, setDisconnected),
    onChange(listener) {
      announce = listener;
      for (const trait of Object.values(TRAITS)) widget.on(`change:${trait}`, () => listener(state()));
    },
    share(changes) {
      for (const [key, value] of Object.entries(changes)) widget.set(SHARED_TRAITS[key], value);
      transmit(() => widget.save_changes());
    },
    request(name, args, buffers) {
      sent += 1;
      const id = `${prefix}-${sent}`;
      return new Promise((resolve, reject) => {
        if (transmit(() => widget.send({ id, name, args }, undefined, buffers)))
          waiting.set(id, { resolve, reject });
        else reject(new Error("Python cannot be reached."));
      });
    },
  };
}

export default {
  render({ model, el }) {
    const host = kernelHost(model);
    mountExplorer(el, host);
    return host.close;
  },
};
