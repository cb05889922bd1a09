// @ts-check
/** The school's sign-in: its provider, further administrators, and whether links work. */

import { html } from "../../vendor/preact.js";
import { address, call } from "../api.js";
import { beginSignIn } from "../gate.js";
import { isSession } from "../tokens.js";
import { Button, Card, Copyable, Meta, Switch } from "../ui/controls.js";
import { askInDialog, confirmInDialog } from "../ui/dialogs.js";
import { Field, Option } from "../ui/forms.js";
import { Failure, Loaded, useAction, useLoad } from "../ui/loading.js";
import { Invitations } from "./teachers.js";

/** @typedef {{issuer: string, client_id: string, scopes: string, groups_claim: string, trust_addresses: boolean}} Provider */

/** @param {Provider | null} old */
const editProvider = (old) => askInDialog({
  title: "The school's sign-in",
  action: "Save",
  body: html`
    <p>Register Tutorium with your OpenID Connect provider as a web application, with this redirect address:</p>
    <${Copyable} label="The redirect address" text="${address}/teacher" />
    <${Field} name="issuer" label="Issuer" hint="Such as https://login.example.edu." required spellcheck=${false} defaultValue=${old?.issuer} />
    <${Field} name="client_id" label="Client id" required spellcheck=${false} autocomplete="off" defaultValue=${old?.client_id} />
    <${Field} name="client_secret" label="Client secret" type="password" autocomplete="new-password" hint=${old && "Leave it empty to keep the stored one."} />
    <div class="fields">
      <${Field} name="scopes" label="Scopes" defaultValue=${old?.scopes ?? "openid email profile"} />
      <${Field} name="groups_claim" label="Claim that lists groups" defaultValue=${old?.groups_claim ?? "groups"} />
    </div>
    <${Option} type="checkbox" name="trust_addresses" label="Trust addresses that it does not mark as verified" defaultChecked=${old?.trust_addresses}
      hint="Only if nobody can choose their own address there." />
    ${old && html`<p class="hint">Any change but a new secret signs everyone out.</p>`}`,
  submit: (typed) => call("provider", {
    method: "PUT",
    body: { ...typed, client_secret: typed.client_secret || null, trust_addresses: "trust_addresses" in typed },
  }),
});

function Links() {
  const ways = useLoad(() => call("sign-in"), []);
  const signingIn = useAction(beginSignIn);
  const switching = useAction(async (/** @type {boolean} */ links) => {
    const consequence = "Teachers who have only a link are shut out, and the administrator's link ends for good.";
    if (!links && !(await confirmInDialog("Turn links off?", "Turn them off", consequence))) return;
    await call("links", { method: "PUT", body: { links } });
    await ways.reload();
  });
  return html`
    <${Card} title="Links">
      <p class="hint">A link works like a password. With links off, <code>tutorium teacher-link</code> on the server is still a way back in.</p>
      <${Loaded} from=${ways}>${(/** @type {{links: boolean}} */ { links }) => links && !isSession
        ? html`
          <p>To turn links off, invite yourself as an administrator above, and sign in that way.</p>
          <${Button} busy=${signingIn.busy} onClick=${signingIn.run}>Sign in with your school's account<//>`
        : html`<${Switch} class="button" on=${links} onClick=${() => switching.run(!links)}>Staff can come in by a link<//>`}<//>
      <${Failure} error=${switching.error ?? signingIn.error} />
    <//>`;
}

export function SignIn() {
  const stored = useLoad(() => call("provider"), []);
  const remove = () => askInDialog({
    title: "Remove the school's sign-in?",
    action: "Remove",
    danger: true,
    body: html`<p>Everyone who came in by it is signed out, and links work again. If you have no link, you will need the server's command line.</p>`,
    submit: () => call("provider", { method: "DELETE" }).then(stored.reload),
  });
  return html`<${Loaded} from=${stored}>${(/** @type {{settings: Provider | null, unreadable: boolean}} */ { settings, unreadable }) => html`
    <${Card} title="The school's sign-in" actions=${html`
      <${Button} kind=${settings ? "" : "primary"} onClick=${() => editProvider(settings).then(stored.reload)}>${settings ? "Change" : "Set up"}<//>
      ${settings && html`<${Button} onClick=${remove}>Remove<//>`}`}>
      ${settings ? html`<${Meta} parts=${[settings.issuer, `Client ${settings.client_id}`]} />`
        : html`<p class="hint">Staff come in by links. With your school's OpenID Connect provider, you invite them by address or group instead.</p>`}
      ${unreadable && html`<p class="mistake">Its secret was encrypted with another secret key than this server's. Press Change, and give it again.</p>`}
    <//>
    ${settings && html`<${Card} title="Administrators"><${Invitations} /><//><${Links} />`}`}<//>`;
}
