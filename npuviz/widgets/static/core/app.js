// What every part of an explorer is handed: its state, and the way to Python.
//
// A host is a notebook or a saved page. It has `state()`, `settings()`, `onChange(listener)`, `share(changes)`,
// `request(name, args, buffers)` and `live`, which is false where there is no Python behind it.
//
// Settings say how the views are set: the chosen memory, the zoom and so on. Each is a key of the state.
// Python lists them and is told of every change, so that an export shows what the screen does.

import { createStore, latestOnly } from "./store.js";

// A zoom changes a setting with every frame.
const SHARING_DELAY_MS = 250;

export function createApp(host) {
  const initial = host.settings();
  const store = createStore({
    tasks: [],
    error: null,
    notice: null,
    missing: null,
    disconnected: null,
    theme: null,
    ...initial,
    ...host.state(),
  });
  const { state, set } = store;
  host.onChange(set);
  let sharingTimer = null;

  function shareSettings() {
    clearTimeout(sharingTimer);
    sharingTimer = null;
    const settings = Object.fromEntries(Object.keys(initial).map((key) => [key, state[key]]));
    host.share({ settings });
    set({ settings });
  }

  /** Resolves to the answer, or to null once the error is on show. `task` is the progress text. */
  async function ask(name, args = {}, task = null, { buffers = [], isStale = () => false } = {}) {
    const running = { task };
    if (sharingTimer !== null) shareSettings();
    if (task) set({ tasks: [...state.tasks, running] });
    try {
      const answer = await host.request(name, args, buffers);
      if (answer.notice) set({ notice: answer.notice });
      return answer;
    } catch (error) {
      if (!isStale() && !state.disconnected) set({ error: error.message });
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
      set({ error: null, notice: null });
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
    adjust(changes) {
      set(changes);
      clearTimeout(sharingTimer);
      sharingTimer = setTimeout(shareSettings, SHARING_DELAY_MS);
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
