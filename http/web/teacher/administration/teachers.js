// @ts-check
/** Inviting a tutor's teachers, and revoking their links. */

import { html, useState } from "../../vendor/preact.js";
import { about, address } from "../api.js";
import { Button, Copyable, Meta } from "../ui/controls.js";
import { askInDialog, showDialog } from "../ui/dialogs.js";
import { dateTime } from "../ui/format.js";
import { Field, Form } from "../ui/forms.js";
import { Loaded, useAction, useLoad } from "../ui/loading.js";

/** @import { Chatbot } from "../api.js" */
/** @typedef {{id: string, name: string, created_at: string}} Teacher */

/** @param {{chatbot: Chatbot}} props */
function Teachers({ chatbot }) {
  const teachers = useLoad(() => about(chatbot, "teachers"), []);
  const [links, setLinks] = useState(/** @type {Record<string, string>} */ ({}));
  const invite = useAction(async (/** @type {Record<string, string>} */ body) => {
    const { id, link } = await about(chatbot, "teachers", { method: "POST", body, query: { address } });
    setLinks({ ...links, [id]: link });
    await teachers.reload();
  });
  /** @param {Teacher} teacher */
  const revoke = ({ id, name }) => askInDialog({
    title: `Revoke ${name ? `the link of ${name}` : "this link"}?`,
    action: "Revoke",
    danger: true,
    body: html`<p>It stops working at once. What they uploaded and changed stays.</p>`,
    submit: () => about(chatbot, `teachers/${id}`, { method: "DELETE" }).then(teachers.reload),
  });
  /** @param {Teacher} teacher */
  const row = (teacher) => html`
    <li key=${teacher.id}>
      <div class="entry">
        <div class="about"><b dir="auto">${teacher.name || "No name"}</b><${Meta} parts=${[`Invited on ${dateTime(teacher.created_at)}`]} /></div>
        <${Button} kind="quiet" aria-label="Revoke ${teacher.name}" onClick=${() => revoke(teacher)}>Revoke<//>
      </div>
      ${links[teacher.id] && html`
        <${Copyable} label="The teacher's link" text=${links[teacher.id]} />
        <p class="notice" role="status">Send it to them now: it is shown only this once, and works like a password.</p>`}
    </li>`;

  return html`
    <p>A teacher's link opens this course only: its material, settings and transcripts.</p>
    <${Loaded} from=${teachers}>${(/** @type {Teacher[]} */ data) => html`<ul class="rows">${data.map(row)}</ul>`}<//>
    <${Form} key=${Object.keys(links).length} class="invite" error=${invite.error} onSubmit=${invite.run}
      footer=${html`<${Button} type="submit" kind="primary" busy=${invite.busy}>Make a link<//>`}>
      <${Field} name="name" label="Teacher's name" maxlength="200" autocomplete="off" />
      <${Field} as="select" name="role" label="Role"><option value="teacher">Teacher</option><option value="assistant">Assistant</option><//>
    <//>`;
}

/** @param {Chatbot} chatbot */
export const showTeachers = (chatbot) => showDialog(`Teachers of ${chatbot.name}`, () => html`<${Teachers} chatbot=${chatbot} />`);
