// @ts-check
/** The files, in their folders. */

import { html, useState } from "../../vendor/preact.js";
import { HELP_LEVELS } from "../ui/choices.js";
import { Button, Meta } from "../ui/controls.js";
import { counted, dateTime, number, sentence } from "../ui/format.js";
import { Failure, useAction } from "../ui/loading.js";
import { Chooser, WhatChanged } from "./drop.js";
import { awaitsText, baseName, nameOf, SOLUTIONS, size, takenOut, when, why } from "./files.js";
import { OptionsButton } from "./options.js";
import { PreviewButton } from "./preview.js";
import { FolderToggle, PageToggle, RemoveButton } from "./switches.js";
import { into, upload } from "./uploading.js";

/** @import { CourseFile, Desk, Files, PageSwitch } from "./files.js" */
/** @typedef {{path: string, name: string, rank: number, file?: CourseFile, children: Map<string, Node>, files: CourseFile[]}} Node `files` are all below it */

const ROWS = 100; // of one folder, at a time
const STATES = { reading: ["Reading…", "plain"], read: ["Read", "good"], hidden: ["Hidden", ""], skipped: ["Skipped", "plain"] };
const DRAFTS = { added: "New, not published.", changed: "Changed, not published.", removed: "Publishing removes it." };
const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * The rows from the top down to a file's own. An LMS's sections stand in for its export's folders,
 * unless one of those has a switch, which must stay within reach.
 * @param {CourseFile} file
 * @param {Files["folders"]} switched
 */
function wayTo({ path, listed }, switched) {
  const way = path.split("/").map((name, depth, names) => ({ name, path: names.slice(0, depth + 1).join("/"), rank: 0 }));
  if (!listed) return way;
  const { root, folder, under, rank } = listed;
  const isShown = Object.hasOwn(switched, folder) && !Object.hasOwn(under, folder);
  return [
    ...way.filter(({ path }) => path.length < root.length),
    ...Object.entries(under).map(([path, name]) => ({ name, path, rank })),
    ...way.filter(({ path }) => path.length > folder.length || (isShown && path === folder)).map((row) => ({ ...row, rank })),
  ];
}

/**
 * @param {CourseFile[]} files
 * @param {Files["folders"]} switched
 */
export function treeOf(files, switched) {
  /** @type {Node} */
  const root = { path: "", name: "", rank: 0, children: new Map(), files: [] };
  for (const file of files) {
    let node = root;
    for (const row of wayTo(file, switched)) {
      if (!file.is_archive) node.files.push(file);
      const child = node.children.get(row.path) ?? { ...row, children: new Map(), files: [] };
      node.children.set(row.path, child);
      node = child;
    }
    node.file = file;
  }
  return root;
}

const isNew = (/** @type {CourseFile} */ { draft, state }) => draft === "added" && state === "read";

/** @param {{file: CourseFile}} props */
function State({ file }) {
  const [label, kind] = file.looks_like ? ["Held", ""] : file.release ? ["Scheduled", ""] : isNew(file) ? ["Draft", "plain"]
    : STATES[awaitsText(file) ? "reading" : file.state];
  return html`<span class="badge ${kind}">${label}</span>`;
}

/** @param {{file: CourseFile}} props */
const Problems = ({ file }) => file.problems.map((problem) => html`<p class="problem">${sentence(problem)}</p>`);

/**
 * What a teacher has set on a page or a folder itself, in words.
 * @param {Partial<PageSwitch>} current
 * @param {Desk} desk
 */
const chosen = ({ visibility, confirmed, help, solutions, solutions_release }, desk) => [
  (visibility === "shown" || (confirmed && visibility === "auto")) && "A teacher chose to show it.",
  solutions && `Solutions: ${SOLUTIONS[solutions].toLowerCase()}.`,
  solutions_release && `Solutions are shown from ${when(solutions_release, desk)}.`,
  help && `Help: ${HELP_LEVELS.find(([level]) => level === help)?.[1].toLowerCase()}.`,
];

/** @param {{desk: Desk, file: CourseFile}} props */
function FileRow({ desk, file }) {
  const { run, error } = useAction((/** @type {() => Promise<unknown>} */ action) => action());
  const name = baseName(file.path);
  const switchable = file.has_preview && (file.state === "read" || file.state === "hidden");
  return html`
    <div class="file">
      <div class="about">
        ${file.has_preview ? html`<${PreviewButton} desk=${desk} file=${file} />` : html`<span dir="auto">${name}</span>`}
        <${Meta} parts=${[
          file.draft && file.has_preview && !isNew(file) && html`<b>${DRAFTS[file.draft]}</b>`, nameOf(file) !== name && name, why(file, desk),
          file.progress && sentence(file.progress), takenOut(file), ...chosen(file.switch, desk),
        ]} />
        <${Problems} file=${file} />
      </div>
      <div class="actions">
        ${file.upload === file.path && html`<${RemoveButton} desk=${desk} path=${file.path} />`}
        ${switchable && html`<${OptionsButton} desk=${desk} path=${file.path} name=${nameOf(file)} current=${file.switch} isPage />`}
        <${State} file=${file} />
        ${switchable ? html`<${PageToggle} desk=${desk} file=${file} run=${run} />` : html`<span class="bare" />`}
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
  const open = toggled ?? (expanded || (node.files.some(({ has_preview }) => has_preview) && (all.items.length <= 3 * ROWS || !node.path.includes("/"))));
  const { run, error } = useAction((/** @type {() => Promise<unknown>} */ action) => action());
  const archive = node.file ?? all.items.find(({ path }) => path === node.path);
  /** @type {Partial<PageSwitch>} */
  const current = archive?.switch ?? (Object.hasOwn(all.folders, node.path) ? all.folders[node.path] : {});
  const name = current.title ?? node.name;
  const uploaded = archive?.upload === node.path || node.files.some(({ upload }) => upload?.startsWith(`${node.path}/`));
  return html`
    <div class="file folder" data-folder=${node.path}>
      <div class="about">
        <button class="words" type="button" dir="auto" aria-expanded=${open} onClick=${() => setOpen(!open)}>${name}</button>
        <${Meta} parts=${[
          name !== node.name && node.name,
          `${counted(node.files.length, "file")}, ${number(read)} read`,
          archive?.uploaded_at && `${size(archive.size ?? 0)}, uploaded on ${dateTime(archive.uploaded_at)}`,
          current.release && `Hidden until ${when(current.release, desk)}.`,
          ...chosen(current, desk),
        ]} />
        ${archive && html`<${Problems} file=${archive} />`}
        ${archive?.changes && html`<${WhatChanged} path=${node.path} changes=${archive.changes} />`}
      </div>
      <div class="actions">
        <${Chooser} kind="quiet" label="Add files" name="Add files to ${name}"
          onPick=${(/** @type {import("./picking.js").Picked} */ picked) => upload(desk.chatbot.id, into(node.path, picked), all.limits)} />
        ${uploaded && html`<${RemoveButton} desk=${desk} path=${node.path} />`}
        <${OptionsButton} desk=${desk} path=${node.path} name=${name} current=${current} isPage=${false} />
        ${archive?.state === "reading" ? html`<${State} file=${archive} />`
          : current.visibility === "hidden" ? html`<span class="badge">Hidden</span>` : html`<span class="gap" />`}
        <${FolderToggle} desk=${desk} path=${node.path} name=${name} current=${current} run=${run} />
      </div>
    </div>
    <${Failure} error=${error} />
    ${open && html`<${Tree} desk=${desk} node=${node} all=${all} expanded=${expanded} />`}`;
}

/** @param {Branch} props */
export function Tree({ node, ...props }) {
  const [most, setMost] = useState(ROWS);
  const hasPages = (/** @type {Node} */ { file, files }) => Number(file?.has_preview || files.some(({ has_preview }) => has_preview));
  const children = [...node.children.values()].sort((one, other) => hasPages(other) - hasPages(one) || one.rank - other.rank || byName(one.name, other.name));
  return html`
    <ul class="tree">
      ${children.slice(0, most).map((child) => html`
        <li key=${child.path}>
          ${child.children.size ? html`<${FolderRow} node=${child} ...${props} />` : html`<${FileRow} desk=${props.desk} file=${child.file} />`}
        </li>`)}
      ${children.length > most && html`
        <li><${Button} kind="quiet" onClick=${() => setMost(most + 5 * ROWS)}>Show more (${number(children.length - most)} left)<//></li>`}
    </ul>`;
}
