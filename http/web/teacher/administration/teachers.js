// @ts-check
/** Inviting a tutor's staff or further administrators, and revoking their invitations. */

import { html, useState } from "../../vendor/preact.js";
import { address, call } from "../api.js";
import { Button, Copyable, Meta } from "../ui/controls.js";
import { askInDialog, showDialog } from "../ui/dialogs.js";
import { dateTime } from "../ui/format.js";
import { Field, Form } from "../ui/forms.js";
import { Loaded, useAction, useLoad } from "../ui/loading.js";

/** @import { Chatbot } from "../api.js" */
/** @typedef {{id: string, name: string, role: string, email: string | null, group: string | null, has_link: boolean, created_at: string}} Teacher */

/** @param {Teacher} teacher */
const nameOf = ({ name, email, group }) => name || email || group || "No name";

/** @param {{chatbot?: Chatbot}} props without a chatbot, the administrators */
export function Invitations({ chatbot }) {
  const path = chatbot ? `chatbots/${chatbot.id}/teachers` : "administrators";
  const teachers = useLoad(() => call(path), []);
  const ways = useLoad(() => call("sign-in"), []);
  const [links, setLinks] = useState(/** @type {Record<string, string | null>} */ ({}));
  const invite = useAction(async (/** @type {Record<string, string>} */ body) => {
    const { id, link } = await call(path, { method: "POST", body, query: { address } });
    setLinks({ ...links, [id]: link });
    await teachers.reload();
  });
  /** @param {Teacher} teacher */
  const revoke = (teacher) => askInDialog({
    title: `Revoke the invitation of ${nameOf(teacher)}?`,
    action: "Revoke",
    danger: true,
    body: html`<p>It stops working at once. What they uploaded and changed stays.</p>`,
    submit: () => call(`${path}/${teacher.id}`, { method: "DELETE" }).then(teachers.reload),
  });
  /** @param {Teacher} teacher */
  const row = (teacher) => html`
    <li key=${teacher.id}>
      <div class="entry">
        <div class="about">
          <b dir="auto">${nameOf(teacher)}</b> ${teacher.role === "assistant" && html`<span class="badge plain">Assistant</span>`}
          <${Meta} parts=${[teacher.name && teacher.email, teacher.group && `Everyone in the group ${teacher.group}`,
            teacher.has_link && (ways.data?.links === false ? "Their link is turned off" : "Has a link"), `Invited on ${dateTime(teacher.created_at)}`]} />
        </div>
        <${Button} kind="quiet" aria-label="Revoke ${nameOf(teacher)}" onClick=${() => revoke(teacher)}>Revoke<//>
      </div>
      ${links[teacher.id] && html`
        <${Copyable} label="The teacher's link" text=${links[teacher.id]} />
        <p class="notice" role="status">Send it to them now: it is shown only this once, and works like a password.</p>`}
      ${links[teacher.id] === null && html`<p class="notice calm" role="status">Tell them to sign in at ${address}/teacher.</p>`}
    </li>`;

  return html`
    <${Loaded} from=${teachers}>${(/** @type {Teacher[]} */ data) => html`<ul class="rows">${data.map(row)}</ul>`}<//>
    <${Loaded} from=${ways}>${(/** @type {{provider: boolean}} */ { provider }) => html`
      <${Form} key=${Object.keys(links).length} class="invite" error=${invite.error} onSubmit=${invite.run} autocomplete="off"
        footer=${html`<${Button} type="submit" kind="primary" busy=${invite.busy}>${provider ? "Invite" : "Make a link"}<//>`}>
        <${Field} name="name" label="Their name" maxlength="200" />
        <${Field} name="email" label=${provider ? "Email address" : "Email address, for notices"} inputMode="email" maxlength="200" />
        ${provider && html`<${Field} name="group" label="Or a group" maxlength="200" />`}
        ${chatbot && html`
          <${Field} as="select" name="role" label="Role"><option value="teacher">Teacher</option><option value="assistant">Assistant</option><//>`}
      <//>`}<//>`;
}

/** @param {Chatbot} chatbot */
export const showTeachers = (chatbot) => showDialog(`Teachers of ${chatbot.name}`, () => html`
  <p>A teacher runs this course: its material, settings and transcripts. An assistant only answers questions and reads activity.</p>
  <${Invitations} chatbot=${chatbot} />`);
