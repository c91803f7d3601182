// Files on their way to and from Python.

import { button, iconButton, labelled } from "../core/controls.js";
import { assign, div, fill, html, span } from "../core/dom.js";

// Jupyter's server drops the connection on a message of more than 10 MiB.
const CHUNK_BYTES = 4 * 1024 * 1024;
const DOWNLOAD_GRACE_MS = 60_000;

/** A button that lets the user choose files, and hands them to `onChoose`. */
export function fileButton(label, onChoose, attributes = {}) {
  async function onchange() {
    if (input.files.length > 0) await onChoose([...input.files]);
    input.value = "";
  }
  const input = html("input", { type: "file", multiple: true, hidden: true, onchange });
  return span(
    "",
    button(label, () => input.click(), attributes),
    input,
  );
}

export function openButton(app, label, attributes = {}) {
  return fileButton(label, (files) => openFiles(app, files), attributes);
}

/** Let files be dropped anywhere on the element. By default they are a model, and its weights. */
export function acceptDrops(app, element, onDrop = (files) => openFiles(app, files)) {
  for (const type of ["dragover", "drop"]) {
    element.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      if (type === "drop") onDrop([...event.dataTransfer.files]);
    });
  }
}

/** Send files to Python, for the next request to use. Resolves to whether they all arrived. */
export async function upload(app, files) {
  for (const file of files) {
    for (let offset = 0; offset < file.size || offset === 0; offset += CHUNK_BYTES) {
      const chunk = await file
        .slice(offset, offset + CHUNK_BYTES)
        .arrayBuffer()
        .catch(() => null);
      if (!chunk) {
        app.set({ error: `The browser could not read ${file.name}.` });
        return false;
      }
      const task = `Uploading ${file.name}: ${Math.round((100 * offset) / (file.size || 1))}%`;
      const args = { name: file.name, size: file.size, offset };
      if (!(await app.act("upload", args, task, { buffers: [chunk] }))) return false;
    }
  }
  return true;
}

async function openFiles(app, files) {
  if (await upload(app, files)) await openUploaded(app, { names: files.map((file) => file.name) });
}

async function openUploaded(app, args) {
  const answer = await app.act("open_uploaded", args, "Compiling");
  if (answer) app.set({ missing: answer.missing ?? null });
}

/** Asks for what a model that is being opened still lacks: an input's sizes, or the file with its weights. */
export function missingPrompt(app) {
  const element = assign(div("nv-message nv-missing"), { role: "dialog", "aria-label": "Opening a model" });
  app.watch(["model"], () => app.set({ missing: null }));
  app.watch(["missing"], ({ missing }) => {
    element.hidden = !missing;
    const cancel = iconButton("×", "Cancel", () => app.set({ missing: null }));
    const remedy = missing?.input
      ? shapeField(app, missing)
      : openButton(app, "Choose it…", { class: "nv-primary" });
    fill(element, missing && [div("nv-question", div("", missing.message), remedy), cancel]);
    element.querySelector("input[type=text]")?.focus({ preventScroll: true });
  });
  return element;
}

function shapeField(app, { input, suggestion }) {
  const open = () => openUploaded(app, { shapes: { [input]: box.value } });
  const onkeydown = (event) => event.key === "Enter" && open();
  const box = html("input", { type: "text", value: suggestion, "aria-label": "Input shape", onkeydown });
  return span("nv-field", labelled("Shape", box), button("Open", open, { class: "nv-primary" }));
}

export async function download(app, request, args) {
  const answer = await app.act(request, args, "Making the file");
  if (!answer) return;
  const url = URL.createObjectURL(new Blob(answer.buffers));
  html("a", { href: url, download: answer.file_name }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_GRACE_MS);
}
