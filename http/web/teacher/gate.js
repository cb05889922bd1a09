// @ts-check
/** What someone sees who is not let in, and signing in with the school's provider. */

import { html } from "../vendor/preact.js";
import { address, call, Refusal } from "./api.js";
import { otherLinks, token } from "./tokens.js";
import { Button } from "./ui/controls.js";
import { Failure, useAction, useLoad } from "./ui/loading.js";

const LOGIN = "tutorium:teacher:login";

const reply = new URLSearchParams(location.search);
const isReply = reply.has("state") && (reply.has("code") || reply.has("error"));

export async function beginSignIn() {
  const { url, ticket } = await call("sign-in", { method: "POST", query: { address } });
  sessionStorage.setItem(LOGIN, JSON.stringify({ ticket, place: location.search }));
  location.assign(url);
}

/** If the provider has just sent the browser back, this fails or loads the page anew, signed in. */
export async function finishSignIn() {
  if (!isReply) return;
  const { ticket = "", place = "" } = JSON.parse(sessionStorage.getItem(LOGIN) ?? "{}");
  history.replaceState(null, "", location.pathname + place);
  if (reply.has("error")) throw new Refusal(`Your school did not sign you in: ${reply.get("error_description") ?? reply.get("error")}.`, 403);
  const session = await call("session", { method: "POST", bearer: null, body: { ticket, state: reply.get("state"), code: reply.get("code") } });
  sessionStorage.removeItem(LOGIN);
  location.replace(`#token=${session.token}`);
  await new Promise(() => {});
}

/** @param {{error: Refusal, retry: () => void}} props */
export function Gate({ error, retry }) {
  const refused = isReply || error.status === 401 || error.status === 403;
  const ways = useLoad(() => call("sign-in"), []).data ?? { provider: false, links: true };
  const signingIn = useAction(beginSignIn);
  return html`
    <main class="card gate">
      <h1>The teacher's page</h1>
      ${(token || isReply || !refused) && html`<${Failure} error=${error} retry=${refused ? null : retry} />`}
      ${refused && html`
        ${ways.provider && html`<p><${Button} kind="primary" busy=${signingIn.busy} onClick=${signingIn.run}>Sign in with your school's account<//></p>`}
        <${Failure} error=${signingIn.error} />
        ${otherLinks().length > 0 && html`<p><a href="#token=${otherLinks()[0]}">Open your other courses</a></p>`}
        ${ways.links ? html`
          <p>Open the link that you were given, or come here from your course site as a teacher.</p>
          <p>Lost the link? A teacher gets a new one from the administrator, and the administrator by
            running <code>tutorium teacher-link</code> on the server.</p>`
          : html`<p>An administrator who cannot sign in runs <code>tutorium teacher-link</code> on the server.</p>`}`}
    </main>`;
}
