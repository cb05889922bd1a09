// @ts-check
/** The files, in their folders. */

import { html, useState } from "../../vendor/preact.js";
import { Button, Meta } from "../ui/controls.js";
import { counted, dateTime, number, sentence } from "../ui/format.js";
import { Failure, useAction } from "../ui/loading.js";
import { WhatChanged } from "./drop.js";
import { baseName, size, takenOut, why } from "./files.js";
import { PreviewButton } from "./preview.js";
import { RemoveButton, ScheduleButton, ShownSwitch } from "./switches.js";

/** @import { CourseFile, Desk, Files, PageSwitch } from "./files.js" */
/**
 * A file, a folder, or a section of an LMS. A section has no path: it stands for several folders.
 * @typedef {{name: string, path: string, folders: Set<string>, file?: CourseFile, children: Map<string, Node>, files: CourseFile[]}} Node `files` are all below it
 */

const ROWS = 100; // of one folder, at a time
const STATES = { reading: ["Reading…", "plain"], read: ["Read", "good"], hidden: ["Hidden", ""], skipped: ["Skipped", "plain"] };
/** @type {PageSwitch} */
const AUTO = { visibility: "auto", release: null };
const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * The rows from the top down to a file's own.
 * @param {CourseFile} file
 */
function wayTo({ path, listed }) {
  const way = path.split("/").map((name, depth, names) => ({ name, path: names.slice(0, depth + 1).join("/") }));
  if (!listed) return way;
  const top = way.findIndex(({ path }) => path.length > listed.root.length);
  return [...way.slice(0, top), ...listed.names.map((name) => ({ name, path: "" })), ...way.filter(({ path }) => path.length > listed.folder.length)];
}

/** @param {CourseFile[]} files */
export function treeOf(files) {
  /** @type {(name: string, path: string) => Node} */
  const empty = (name, path) => ({ name, path, folders: new Set(), children: new Map(), files: [] });
  const root = empty("", "");
  for (const file of files) {
    let node = root;
    for (const { name, path } of wayTo(file)) {
      if (!file.is_archive) node.files.push(file);
      const key = path || `/${name}`;
      const child = node.children.get(key) ?? empty(name, path);
      node.children.set(key, child);
      node = child;
      node.folders.add(path || (file.listed?.folder ?? ""));
    }
    node.file = file;
  }
  return root;
}

/** @param {{file: CourseFile}} props */
function State({ file }) {
  const [label, kind] = file.release ? ["Scheduled", ""] : STATES[file.state];
  return html`<span class="badge ${kind}">${label}</span>`;
}

/** @param {{file: CourseFile}} props */
const Problems = ({ file }) => file.problems.map((problem) => html`<p class="problem">${sentence(problem)}</p>`);

/** @param {{desk: Desk, file: CourseFile}} props */
function FileRow({ desk, file }) {
  const { run, error } = useAction((/** @type {() => Promise<unknown>} */ action) => action());
  const name = baseName(file.path);
  const switchable = file.has_preview && (file.state === "read" || file.state === "hidden");
  return html`
    <div class="file">
      <div class="about">
        ${file.has_preview ? html`<${PreviewButton} chatbot=${desk.chatbot} file=${file} />` : html`<span dir="auto">${name}</span>`}
        <${Meta} parts=${[file.title && file.title !== name && name, why(file), takenOut(file), file.switch.visibility === "shown" && "A teacher chose to show it."]} />
        <${Problems} file=${file} />
      </div>
      <div class="actions">
        ${file.upload === file.path && html`<${RemoveButton} desk=${desk} path=${file.path} />`}
        ${switchable && html`<${ScheduleButton} desk=${desk} paths=${[file.path]} name=${file.title || name} current=${file.switch} isPage />`}
        <${State} file=${file} />
        ${switchable ? html`<${ShownSwitch} desk=${desk} file=${file} run=${run} />` : html`<span class="bare" />`}
      </div>
    </div>
    <${Failure} error=${error} />`;
}

/** @typedef {{desk: Desk, node: Node, all: Files, expanded: boolean}} Branch */

/** @param {Branch} props */
function FolderRow({ desk, node, all, expanded }) {
  const [toggled, setOpen] = useState(/** @type {boolean | null} */ (null));
  const read = node.files.filter(({ state }) => state === "read").length;
  // A folder of pictures is of little interest, and a long course is easier to survey closed.
  const open = toggled ?? (expanded || (node.files.some(({ has_preview }) => has_preview) && (all.items.length <= 3 * ROWS || (node.path !== "" && !node.path.includes("/")))));
  const { name } = node;
  const archive = node.file ?? all.items.find(({ path }) => path === node.path);
  const switches = [...node.folders].map((path) => archive?.switch ?? (Object.hasOwn(all.folders, path) ? all.folders[path] : AUTO));
  const isMixed = switches.some(({ visibility, release }) => visibility !== switches[0].visibility || release !== switches[0].release);
  const current = isMixed ? AUTO : switches[0];
  const uploaded = archive?.upload === node.path || node.files.some(({ upload }) => upload?.startsWith(`${node.path}/`));
  return html`
    <div class="file folder">
      <div class="about">
        <button class="words" type="button" dir="auto" aria-expanded=${open} onClick=${() => setOpen(!open)}>${name}</button>
        <${Meta} parts=${[
          `${counted(node.files.length, "file")}, ${number(read)} read`,
          archive?.uploaded_at && `${size(archive.size ?? 0)}, uploaded on ${dateTime(archive.uploaded_at)}`,
          current.release && `Held until ${dateTime(current.release)}`,
          isMixed && "A teacher has hidden or scheduled part of it",
        ]} />
        ${archive && html`<${Problems} file=${archive} />`}
        ${archive?.changes && html`<${WhatChanged} path=${node.path} changes=${archive.changes} />`}
      </div>
      <div class="actions">
        ${uploaded && html`<${RemoveButton} desk=${desk} path=${node.path} />`}
        <${ScheduleButton} desk=${desk} paths=${[...node.folders]} name=${name} current=${current} isPage=${false} />
        ${archive?.state === "reading" ? html`<${State} file=${archive} />`
          : current.visibility === "hidden" ? html`<span class="badge">Hidden</span>` : html`<span class="gap" />`}
        <span class="bare" />
      </div>
    </div>
    ${open && html`<${Tree} desk=${desk} node=${node} all=${all} expanded=${expanded} />`}`;
}

/** @param {Branch} props */
export function Tree({ node, ...props }) {
  const [most, setMost] = useState(ROWS);
  const hasPages = (/** @type {Node} */ { file, files }) => Number(file?.has_preview || files.some(({ has_preview }) => has_preview));
  const rank = (/** @type {Node} */ { path, file, files }) => (file || !path ? (file ?? files[0]).listed?.rank : 0) ?? 0;
  const inOrder = (/** @type {Node} */ one, /** @type {Node} */ other) => rank(one) - rank(other) || byName(one.name, other.name);
  const children = [...node.children].sort(([, one], [, other]) => hasPages(other) - hasPages(one) || inOrder(one, other));
  return html`
    <ul class="tree">
      ${children.slice(0, most).map(([key, child]) => html`
        <li key=${key}>
          ${child.children.size ? html`<${FolderRow} node=${child} ...${props} />` : html`<${FileRow} desk=${props.desk} file=${child.file} />`}
        </li>`)}
      ${children.length > most && html`
        <li><${Button} kind="quiet" onClick=${() => setMost(most + 5 * ROWS)}>Show more (${number(children.length - most)} left)<//></li>`}
    </ul>`;
}
