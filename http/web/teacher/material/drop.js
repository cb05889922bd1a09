// @ts-check
/** Where files are dropped, and how their upload went. */

import { html, useEffect, useRef, useState } from "../../vendor/preact.js";
import { Button, Glyph, Meter } from "../ui/controls.js";
import { counted, number } from "../ui/format.js";
import { baseName, size } from "./files.js";
import { fromChooser, fromDrop } from "./picking.js";
import { batches, into, upload } from "./uploading.js";

/** @import { Changes, Files } from "./files.js" */
/** @import { Batch } from "./uploading.js" */

const MOST_NAMED = 500;

// A file that is dropped on another tab of the page must not replace the page.
for (const kind of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(kind, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}

/** @param {{label: string, onPick: (picked: import("./picking.js").Picked) => void, kind?: string, name?: string}} props and attributes of the input */
export function Chooser({ label, onPick, kind, name, ...attributes }) {
  const input = useRef(/** @type {HTMLInputElement | null} */ (null));
  /** @param {{currentTarget: HTMLInputElement}} event */
  const pick = ({ currentTarget }) => {
    onPick(fromChooser(currentTarget.files ?? []));
    currentTarget.value = ""; // so that the same file can be chosen again
  };
  return html`
    <${Button} kind=${kind} aria-label=${name} onClick=${() => input.current?.click()}>${label}<//>
    <input type="file" hidden multiple ref=${input} onChange=${pick} ...${attributes} />`;
}

/**
 * It takes a drop anywhere on the page. One on a folder's own row goes into that folder.
 * @param {{id: string, files: Files}} props
 */
export function DropZone({ id, files: { items, limits } }) {
  const [over, setOver] = useState(false);
  /** @param {import("./picking.js").Picked} picked */
  const send = (picked, folder = "") => upload(id, into(folder, picked), limits);
  useEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal };
    /** @type {HTMLElement | null | undefined} */
    let row;
    /** @param {EventTarget | null} target null when no file is over the page */
    const aim = (target) => {
      row?.removeAttribute("data-over");
      row = target instanceof Element ? /** @type {HTMLElement | null} */ (target.closest("[data-folder]")) : null;
      row?.setAttribute("data-over", "");
      setOver(Boolean(target) && !row);
      return row?.dataset.folder ?? "";
    };
    addEventListener("dragover", ({ dataTransfer, target }) => aim(dataTransfer?.types.includes("Files") ? target : null), options);
    addEventListener("dragleave", (event) => event.relatedTarget || aim(null), options);
    addEventListener("drop", async ({ dataTransfer, target }) => {
      const folder = aim(target);
      aim(null);
      if (dataTransfer?.types.includes("Files")) send(await fromDrop(dataTransfer), folder);
    }, options);
    return () => listening.abort();
  }, []);

  return html`
    <section class="drop ${over ? "over" : ""} ${items.length ? "" : "alone"}" aria-label="Add material">
      <span class="sign"><${Glyph} name="up" /></span>
      <div>
        <h2>Drop files, a folder, a zip or an LMS export here</h2>
        <p class="hint">
          PDF, Word, PowerPoint, Markdown, notebooks and more, or a course from Moodle (.mbz), Canvas (.imscc) or Brightspace.
          Learners get nothing until you publish it.
          Up to ${size(limits.file_bytes)} for a file, ${size(limits.archive_bytes)} for a zip or an export,
          and ${size(limits.course_bytes)} in all${limits.used_bytes > 0 && `, of which ${size(limits.used_bytes)} is used`}.
        </p>
      </div>
      <div class="buttons">
        <${Chooser} label="Choose files" kind="primary" onPick=${send} />
        <${Chooser} label="Choose a folder" webkitdirectory onPick=${send} />
      </div>
    </section>`;
}

/** @param {{summary: string, lines: unknown[], open?: boolean}} props */
export function Names({ summary, lines, open }) {
  return lines.length > 0 && html`
    <details open=${open}>
      <summary>${summary}</summary>
      <ul class="names" tabindex=${lines.length > 5 ? 0 : null}>
        ${lines.slice(0, MOST_NAMED).map((line) => html`<li dir="auto">${line}</li>`)}
        ${lines.length > MOST_NAMED && html`<li>and ${number(lines.length - MOST_NAMED)} more</li>`}
      </ul>
    </details>`;
}

/** @param {{path: string, changes: Changes}} props */
export function WhatChanged({ path, changes: { added, changed, removed, more } }) {
  const kinds = Object.entries({ New: added, Changed: changed, Removed: removed }).filter(([, paths]) => paths.length);
  if (!kinds.length) return null;
  const counts = kinds.map(([kind, paths]) => `${number(paths.length)} ${kind.toLowerCase()}`);
  const lines = kinds.flatMap(([kind, paths]) => paths.map((each) => `${kind}: ${each.replace(`${path}/`, "")}`));
  return html`<${Names} lines=${lines}
    summary="Pages in its last upload: ${[...counts, ...(more ? [`${number(more)} more`] : [])].join(", ")}" />`;
}

/** @param {{batch: Batch}} props */
function Progress({ batch }) {
  const done = batch.files.filter(({ outcome }) => outcome).length;
  const [sent, all] = batch.files.reduce(([sent, all], each) => [sent + each.sent, all + each.file.size], [0, 0]);
  return html`
    <div class="top">
      <p dir="auto">Uploading ${number(Math.min(done + 1, batch.files.length))} of ${number(batch.files.length)}: ${baseName(batch.files[done]?.path ?? "")}</p>
      <${Button} onClick=${() => batch.stop.abort()}>Stop<//>
    </div>
    <div role="progressbar" aria-label="Upload" aria-valuenow=${Math.floor((100 * sent) / (all || 1))}><${Meter} share=${sent / (all || 1)} /></div>
    <p class="hint">${size(sent)} of ${size(all)}. Keep this page open until it is done.</p>`;
}

/** @param {{id: string, batch: Batch, files: Files}} props */
function Outcome({ id, batch, files }) {
  /** @param {string[]} outcomes */
  const having = (...outcomes) => batch.files.filter(({ outcome }) => outcome && outcomes.includes(outcome));
  const missing = having("failed", "stopped");
  const counts = Object.entries({ uploaded: having("added", "replaced"), unchanged: having("unchanged"), "not uploaded": missing })
    .flatMap(([word, each]) => (each.length ? `${counted(each.length, "file")} ${word}` : []));
  const sent = new Set(batch.files.map(({ path }) => path));
  const folders = new Set(having("replaced", "unchanged").flatMap(({ within }) => within ?? []));
  const leftBehind = files.items.filter(({ path, upload }) => upload === path && !sent.has(path) && [...folders].some((folder) => path.startsWith(folder)));
  // The drafts' own card says all that there is to say of an upload that went well.
  if (files.drafts.uploads.length && !(missing.length || leftBehind.length || batch.leftOut.length || having("unchanged").length === batch.files.length)) return null;
  return html`
    <div class="top">
      <p role="status">${counts.join(", ") || "There was no file to upload"}.</p>
      <div class="buttons">
        ${missing.length > 0 && html`<${Button} onClick=${() => upload(id, { files: missing.map(({ path, file }) => ({ path, file })), leftOut: [] }, files.limits)}>Try again<//>`}
        <${Button} kind="quiet" onClick=${() => batches.set(id, undefined)}>Dismiss<//>
      </div>
    </div>
    <${Names} open summary="Not uploaded" lines=${missing.map(({ path, problem }) => `${path}: ${problem ?? "You stopped the upload."}`)} />
    <${Names} open summary="No longer in the folder, but in the course until you remove them" lines=${leftBehind.map(({ path }) => path)} />
    <${Names} summary="Left out, as a program's own files or unreadable" lines=${batch.leftOut} />`;
}

/** @param {{id: string, files: Files}} props */
export function Uploading({ id, files }) {
  const batch = batches.use(id);
  return batch && html`
    <section class="card uploading" aria-label="Upload">
      ${batch.running ? html`<${Progress} batch=${batch} />` : html`<${Outcome} id=${id} batch=${batch} files=${files} />`}
    </section>`;
}
