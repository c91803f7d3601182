// Files on their way to and from Python.

import { button } from "../core/controls.js";
import { html, span } from "../core/dom.js";

// Jupyter's server drops the connection on a message of more than 10 MiB.
const CHUNK_BYTES = 4 * 1024 * 1024;
const DOWNLOAD_GRACE_MS = 60_000;

export function openButton(app, label, attributes = {}) {
  async function onchange() {
    const [file] = input.files;
    if (file) await upload(app, file);
    input.value = "";
  }
  const input = html("input", { type: "file", accept: ".tflite,.onnx", hidden: true, onchange });
  return span(
    "",
    button(label, () => input.click(), attributes),
    input,
  );
}

/** Let a model be dropped anywhere on the element. */
export function acceptDrops(app, element) {
  for (const type of ["dragover", "drop"]) {
    element.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      if (type === "drop") upload(app, event.dataTransfer.files[0]);
    });
  }
}

async function upload(app, file) {
  for (let offset = 0; offset < file.size || offset === 0; offset += CHUNK_BYTES) {
    const chunk = await file
      .slice(offset, offset + CHUNK_BYTES)
      .arrayBuffer()
      .catch(() => null);
    if (!chunk) {
      app.set({ error: `The browser could not read ${file.name}.` });
      return;
    }
    const isLast = offset + CHUNK_BYTES >= file.size;
    const task = isLast
      ? `Compiling ${file.name}`
      : `Uploading ${file.name}: ${Math.round((100 * offset) / file.size)}%`;
    if (!(await app.act("upload", { name: file.name, size: file.size, offset }, task, { buffers: [chunk] })))
      return;
  }
}

export async function download(app, request, args) {
  const answer = await app.act(request, args, "Exporting");
  if (!answer) return;
  const url = URL.createObjectURL(new Blob(answer.buffers));
  html("a", { href: url, download: answer.file_name }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_GRACE_MS);
}
