// @ts-check
/** Hiding, showing and removing a page or a folder. */

import { html } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Switch } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted } from "../ui/format.js";
import { baseName, inAddress, nameOf, when, why } from "./files.js";

/** @import { CourseFile, Desk, PageSwitch } from "./files.js" */
/** @typedef {(action: () => Promise<unknown>) => void} Run */

/** @type {(desk: Desk, path: string, body: object) => Promise<unknown>} */
const patch = ({ chatbot }, path, body) => about(chatbot, `switches/${inAddress(path)}`, { method: "PATCH", body });

/**
 * @param {Desk} desk
 * @param {string} path
 * @param {object} body the fields of a switch to change
 */
export async function setSwitch(desk, path, body) {
  await patch(desk, path, body);
  await desk.reload();
}

/**
 * Confirms held pages, or hides them.
 * @param {Desk} desk
 * @param {CourseFile[]} files
 * @param {boolean} shown
 */
export async function settle(desk, files, shown) {
  try {
    for (const { path } of files) await patch(desk, path, shown ? { confirmed: true } : { visibility: "hidden" });
  } finally {
    await desk.reload();
  }
  desk.say(`${files.length > 1 ? `${counted(files.length, "page")} are` : `“${nameOf(files[0])}” is`} ${shown ? "no longer held" : "hidden"}.`);
}

/**
 * @param {Desk} desk
 * @param {CourseFile} file
 */
function togglePage(desk, file) {
  if (file.state === "read") return setSwitch(desk, file.path, { visibility: "hidden" });
  // The rules may hide it too, and then it takes a second press, and the question below.
  if (file.switch.visibility === "hidden") return setSwitch(desk, file.path, { visibility: "auto" });
  return askInDialog({
    title: `Show “${nameOf(file)}”?`,
    action: "Show it",
    body: html`<p>Learners do not get this page at present. ${why(file, desk)}</p><p>Once it is shown, the tutor can quote it to anyone in the class.</p>`,
    submit: () => setSwitch(desk, file.path, file.looks_like ? { confirmed: true } : { visibility: "shown" }),
  });
}

/** @param {{desk: Desk, file: CourseFile, run: Run}} props */
export const PageToggle = ({ desk, file, run }) => html`
  <${Switch} class="bare" on=${file.state === "read"} aria-label="Learners get ${nameOf(file)}"
    title="Learners get this page" onClick=${() => run(() => togglePage(desk, file))} />`;

/**
 * Switching a folder on leaves its pages to the rules, so that no exam in it is shown by one press.
 * @param {{desk: Desk, path: string, name: string, current: Partial<PageSwitch>, run: Run}} props
 */
export function FolderToggle({ desk, path, name, current: { visibility, release }, run }) {
  const due = release && Date.parse(release) > Date.now() && when(release, desk);
  const on = visibility !== "hidden" && !due;
  const submit = () => setSwitch(desk, path, { visibility: on ? "hidden" : "auto" });
  const ask = () => askInDialog({ title: `Show “${name}” now?`, action: "Show it", body: html`<p>It is set to appear on ${due}.</p>`, submit });
  return html`<${Switch} class="bare" on=${on} aria-label="Learners get the folder ${name}" title="Learners get this folder" onClick=${() => run(due ? ask : submit)} />`;
}

/** @param {{desk: Desk, path: string}} props */
export function RemoveButton({ desk, path }) {
  const open = () => askInDialog({
    title: `Remove “${baseName(path)}”?`,
    action: "Remove",
    danger: true,
    body: html`<p>What was uploaded here is deleted from the server, and the tutor stops using it.</p>`,
    async submit() {
      await about(desk.chatbot, `files/${inAddress(path)}`, { method: "DELETE" });
      await desk.reload();
      desk.say(`“${baseName(path)}” is removed.`);
    },
  });
  return html`<${Button} kind="quiet" aria-label="Remove ${baseName(path)}" onClick=${open}>Remove<//>`;
}
