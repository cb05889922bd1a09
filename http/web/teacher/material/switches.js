// @ts-check
/** Hiding, showing, scheduling and removing a page or a folder. */

import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Switch } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { Field, FieldGroup, Option } from "../ui/forms.js";
import { exactTime, localTime, timeZone } from "../ui/typed.js";
import { baseName, inAddress, why } from "./files.js";

/** @import { CourseFile, Desk, PageSwitch } from "./files.js" */

/**
 * @param {Desk} desk
 * @param {string} path
 * @param {{visibility?: string, release?: string, confirmed?: boolean}} body
 */
export async function setSwitch({ chatbot, reload }, path, body) {
  await about(chatbot, `switches/${inAddress(path)}`, { method: "PATCH", body });
  await reload();
}

/**
 * @param {Desk} desk
 * @param {CourseFile} file
 */
function toggle(desk, file) {
  if (file.state === "read") return setSwitch(desk, file.path, { visibility: "hidden" });
  // The rules may hide it too, and then it takes a second press, and the question below.
  if (file.switch.visibility === "hidden") return setSwitch(desk, file.path, { visibility: "auto" });
  return askInDialog({
    title: `Show “${file.title || baseName(file.path)}”?`,
    action: "Show it now",
    body: html`<p>Learners do not get this page at present. ${why(file)}</p><p>Once it is shown, the tutor can quote it to anyone in the class.</p>`,
    submit: () => setSwitch(desk, file.path, { visibility: "shown" }),
  });
}

/** @param {{desk: Desk, file: CourseFile, run: (action: () => Promise<unknown>) => void}} props */
export const ShownSwitch = ({ desk, file, run }) => html`
  <${Switch} class="bare" on=${file.state === "read"} aria-label="Learners get ${file.title || baseName(file.path)}"
    title="Learners get this page" onClick=${() => run(() => toggle(desk, file))} />`;

/** @param {{current: PageSwitch, isPage: boolean}} props */
function VisibilityChoice({ current, isPage }) {
  const [chosen, choose] = useState(current.visibility);
  const options = [
    ["auto", "As the course says", "Solutions, drafts and unpublished pages stay hidden."],
    ...(isPage ? [["shown", "Always", "Whatever its name or your LMS says. What was taken out of it stays out."]] : []),
    ["scheduled", "From a date", isPage ? "Hidden until then, and shown from then on." : "All of it is hidden until then."],
    ["hidden", "Never", isPage ? "" : "Except pages in it that you have switched on yourself."],
  ];
  return html`
    <${FieldGroup} name="visibility" label="When do learners get it?">
      ${options.map(([value, label, hint]) => html`
        <${Option} name="visibility" value=${value} label=${label} hint=${hint} checked=${value === chosen} onChange=${() => choose(/** @type {typeof chosen} */ (value))} />`)}
    <//>
    ${chosen === "scheduled" && html`
      <${Field} name="release" label="Date and time" hint="In your time zone, ${timeZone}." type="datetime-local" required
        max="9000-01-01T00:00" defaultValue=${current.release ? localTime(current.release) : ""} />`}`;
}

/** @param {{desk: Desk, path: string, name: string, current: PageSwitch, isPage: boolean}} props */
export function ScheduleButton({ desk, path, name, current, isPage }) {
  const open = () => askInDialog({
    title: name,
    action: "Save",
    body: html`<${VisibilityChoice} current=${current} isPage=${isPage} />`,
    submit: ({ visibility, release }) => setSwitch(desk, path, { visibility, release: release && exactTime(release) }),
  });
  return html`<${Button} kind="quiet" aria-label="When: ${name}" onClick=${open}>When…<//>`;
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
    },
  });
  return html`<${Button} kind="quiet" aria-label="Remove ${baseName(path)}" onClick=${open}>Remove<//>`;
}
