// One explorer's state, and the effects that keep the page in step with it.

export function createStore(initial) {
  const state = { ...initial };
  const effects = [];

  function run(effect) {
    if (!effect.isActive()) return;
    const values = effect.keys.map((key) => state[key]);
    if (effect.seen?.every((value, index) => value === values[index])) return;
    effect.seen = values;
    try {
      effect.apply(state);
    } catch (error) {
      // A fault in one view must not stop the others, or the host that brought the change.
      reportError(error);
    }
  }

  return {
    state,
    set(changes) {
      Object.assign(state, changes);
      effects.forEach(run);
    },
    /** Call `apply(state)` now and when any of `keys` changes. An inactive effect catches up later. */
    watch(keys, apply, isActive = () => true) {
      const effect = { keys, apply, isActive, seen: null };
      effects.push(effect);
      run(effect);
    },
  };
}

/** Run `work` one call at a time. Of the calls made meanwhile, only the last is kept. */
export function latestOnly(work) {
  let isRunning = false;
  let waiting = null;
  return async (...values) => {
    waiting = values;
    if (isRunning) return;
    isRunning = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await work(...next);
      }
    } finally {
      isRunning = false;
    }
  };
}

export function oncePerFrame(work) {
  let isQueued = false;
  return () => {
    if (isQueued) return;
    isQueued = true;
    requestAnimationFrame(() => {
      isQueued = false;
      work();
    });
  };
}
