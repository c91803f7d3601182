// The explorer in a saved page. Its host answers from what Python worked out when it saved the page.

import { mountExplorer } from "./shell/explorer.js";

function decodeBase64(text) {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

function unpack(text) {
  const stream = new Blob([decodeBase64(text)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

function savedHost({ state, settings, answers, schedules, vendor_schedule }) {
  // The slider chooses among npuviz's own schedules, and the vendor's may be drawn in its place.
  let own = schedules[0];
  let current = vendor_schedule?.is_drawn ? vendor_schedule : own;
  let announce = null;
  const shown = () => ({ result: own.result, schedule: current.schedule });

  async function request(name, args) {
    if (name === "adopt" || name === "draw_schedule") {
      if (name === "adopt") own = schedules.find(({ result }) => result.point === args.point);
      current = args.whose === "vendor" ? vendor_schedule : own;
      announce(shown());
      return {};
    }
    const isMatch = (saved) => saved.name === name && JSON.stringify(saved.args) === JSON.stringify(args);
    const saved = [...current.answers, ...answers].find(isMatch);
    if (!saved) throw new Error("This page does not hold that. Open the model with npuviz to see it.");
    return { ...saved.answer, buffers: saved.buffers.map((text) => decodeBase64(text).buffer) };
  }

  return {
    live: false,
    state: () => ({ ...state, ...shown() }),
    settings: () => settings,
    onChange(listener) {
      announce = listener;
    },
    share() {},
    request,
  };
}

mountExplorer(document.body, savedHost(await unpack(document.getElementById("npuviz-data").textContent)));
