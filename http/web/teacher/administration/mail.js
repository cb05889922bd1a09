// @ts-check
/** The SMTP server through which staff are told what waits for them. */

import { html, useState } from "../../vendor/preact.js";
import { address, call } from "../api.js";
import { Button, Card, Meta } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { Field, Form } from "../ui/forms.js";
import { Loaded, useAction, useLoad } from "../ui/loading.js";
import { wholeNumber } from "../ui/typed.js";

/** @typedef {{host: string, port: number, security: string, user: string, sender: string}} Smtp */

const SECURITY = [["starttls", "STARTTLS, usually on port 587"], ["tls", "TLS, usually on port 465"], ["none", "None"]];

/** @param {Smtp | null} old */
const editServer = (old) => askInDialog({
  title: "The SMTP server",
  action: "Save",
  body: html`
    <div class="fields">
      <${Field} name="host" label="Host" required spellcheck=${false} defaultValue=${old?.host} />
      <${Field} name="port" label="Port" required inputMode="numeric" defaultValue=${old?.port ?? 587} />
    </div>
    <${Field} as="select" name="security" label="Encryption">
      ${SECURITY.map(([value, label]) => html`<option value=${value} selected=${value === old?.security}>${label}</option>`)}
    <//>
    <${Field} name="user" label="User" hint="Leave it empty if the server asks for none." autocomplete="off" defaultValue=${old?.user} />
    <${Field} name="password" label="Password" type="password" autocomplete="new-password" hint=${old?.user && "Leave it empty to keep the stored one."} />
    <${Field} name="sender" label="Sender" hint="Such as tutor@example.edu." required defaultValue=${old?.sender} />`,
  submit: (typed) => call("mail", { method: "PUT", body: { ...typed, port: wholeNumber(typed.port), password: typed.password || null, address } }),
});

function TestMail() {
  const [sent, setSent] = useState(false);
  const { run, busy, error } = useAction(async (/** @type {Record<string, string>} */ body) => {
    setSent(false);
    await call("mail/test", { method: "POST", body });
    setSent(true);
  });
  const footer = html`<${Button} type="submit" busy=${busy}>Send a test<//><p role="status">${sent && "The SMTP server has taken it."}</p>`;
  return html`<${Form} class="invite" error=${error} onSubmit=${run} footer=${footer}><${Field} name="to" label="Your address" required inputMode="email" /><//>`;
}

export function Mail() {
  const stored = useLoad(() => call("mail"), []);
  const remove = () => askInDialog({
    title: "Send no more mail?",
    action: "Remove",
    danger: true,
    body: html`<p>The server's settings and password are deleted.</p>`,
    submit: () => call("mail", { method: "DELETE" }).then(stored.reload),
  });
  return html`<${Loaded} from=${stored}>${(/** @type {{settings: Smtp | null, unreadable: boolean, failure: string | null}} */ { settings, unreadable, failure }) => html`
    <${Card} title="Mail to staff" actions=${html`
      <${Button} kind=${settings ? "" : "primary"} onClick=${() => editServer(settings).then(stored.reload)}>${settings ? "Change" : "Set up"}<//>
      ${settings && html`<${Button} onClick=${remove}>Remove<//>`}`}>
      <p class="hint">With an SMTP server, staff hear at most daily of waiting questions, held pages, and a budget that is nearly or wholly spent. Mail has counts and a link, and no learner's words.</p>
      ${unreadable && html`<p class="mistake">Its password was encrypted with another secret key than this server's. Press Change, and give it again.</p>`}
      ${failure && html`<p class="mistake">A mail was not sent. ${failure}</p>`}
      ${settings && html`<${Meta} parts=${[`${settings.host}:${settings.port}`, `From ${settings.sender}`]} /><${TestMail} />`}
    <//>`}<//>`;
}
