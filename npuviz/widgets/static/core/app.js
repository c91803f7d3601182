// What every part of an explorer is handed: its state, and the way to Python.
//
// A host is a notebook or a saved page. It has `state()`, `onChange(listener)`, `share(changes)`,
// `request(name, args, buffers)` and `live`, which is false where there is no Python behind it.

import { createStore, latestOnly } from "./store.js";

export function createApp(host) {
  const store = createStore({
    tasks: [],
    error: null,
    theme: null,
    fold: { by: "partition", everything: false, toggled: [] },
    compared: [],
    overlaid: [],
    ...host.state(),
  });
  const { state, set } = store;
  host.onChange(set);

  /** Resolves to the answer, or to null once the error is on show. `task` is the progress text. */
  async function ask(name, args = {}, task = null, { buffers = [], isStale = () => false } = {}) {
    const running = { task };
    if (task) set({ tasks: [...state.tasks, running] });
    try {
      return await host.request(name, args, buffers);
    } catch (error) {
      if (!isStale()) set({ error: error.message });
      return null;
    } finally {
      set({ tasks: state.tasks.filter((other) => other !== running) });
    }
  }

  function share(changes) {
    set(changes);
    host.share(changes);
  }

  return {
    ...store,
    live: host.live,
    ask,
    /** Something that the user did, which makes the last error old news. */
    act(...request) {
      set({ error: null });
      return ask(...request);
    },
    /** A function of `args` that hands the answer to `show`, unless `state[key]` has changed meanwhile. */
    loader(name, key, task, show) {
      return latestOnly(async (args = {}) => {
        const askedOf = state[key];
        const isStale = () => state[key] !== askedOf;
        const answer = await ask(name, args, task, { isStale });
        if (answer && !isStale()) show(answer);
      });
    },
    select: (selected) => share({ selected }),
    open: (view) => share({ view }),
  };
}

/** The app as one part sees it: its effects run only while `isActive(state)`. */
export function scoped(app, isActive) {
  const watch = (keys, apply, isAlsoActive = () => true) =>
    app.watch(keys, apply, () => isActive(app.state) && isAlsoActive());
  return { ...app, watch };
}
