// @ts-check
/** The Settings tab: the form, and a chat beside it to try the tutor in. */

import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Link } from "../place.js";
import { Button, Card } from "../ui/controls.js";
import { counted } from "../ui/format.js";
import { Form } from "../ui/forms.js";
import { Loaded, useAction, useLoad } from "../ui/loading.js";
import { Control } from "./control.js";
import { agreesToErasure, applies, drafts, isEdited, loadDraft, saveDraft } from "./draft.js";
import { SECTIONS } from "./fields.js";

/** @import { Chatbot } from "../api.js" */
/** @import { Draft } from "./draft.js" */

const RENEW_MS = 50 * 60_000; // a trial lasts an hour

/** @param {{chatbot: Chatbot, saves: number, edited: boolean}} props */
function TryIt({ chatbot, saves, edited }) {
  const trial = useLoad(() => about(chatbot, "trial", { method: "POST" }), [saves], RENEW_MS);
  return html`
    <${Card} title="Try it" class="trial">
      <p class="hint">${edited ? "Save, to try your changes." : "This is what learners get. What you ask here counts in no statistics."}</p>
      <${Loaded} from=${trial}>${(/** @type {{chatbot_id: string, token: string}} */ { chatbot_id, token }) => html`
        <iframe key=${token} title="Try the tutor" src="./?chatbot=${chatbot_id}#token=${token}" />`}<//>
    <//>`;
}

/** @param {{chatbot: Chatbot, draft: Draft, saved: boolean, onSaved: () => Promise<void>}} props */
function SettingsForm({ chatbot, draft, saved, onSaved }) {
  /** @param {Draft} next */
  const change = (next) => drafts.set(chatbot.id, next);
  const { run, busy, error } = useAction(async () => {
    if (!isEdited(draft) || !(await agreesToErasure(draft))) return;
    await saveDraft(chatbot, draft);
    await onSaved();
  });
  const count = Object.keys(draft.edits).length;
  const wrong = count ? error : null;
  const status = wrong ? "Not saved."
    : count ? `${counted(count, "change")} not saved yet.`
    : saved && html`Saved. <${Link} to=${{ view: "share" }}>Share the tutor<//>`;
  const footer = html`
    <p role="status">${status}</p>
    <div class="buttons">
      ${count > 0 && html`<${Button} onClick=${() => change({ ...draft, edits: {}, contested: [] })}>Discard<//>`}
      <${Button} type="submit" kind="primary" busy=${busy || !count}>Save<//>
    </div>`;

  return html`
    <${Form} class="stack settings" aria-label="Settings" error=${wrong} onSubmit=${run} footer=${footer}>
      ${SECTIONS.map(({ title, hint, settings }) => html`
        <${Card} title=${title}>
          ${hint && html`<p class="hint">${hint}</p>`}
          <div class=${hint ? "fields" : ""}>
            ${settings.filter((setting) => applies(draft, setting)).map((setting) => html`
              <${Control} key=${setting.name} setting=${setting} draft=${draft} onChange=${change} />`)}
          </div>
        <//>`)}
    <//>`;
}

/** @param {import("../views.js").ViewProps} props */
export function Settings({ chatbot, administrator, refresh }) {
  const loading = useLoad(() => loadDraft(chatbot), []);
  const draft = drafts.use(chatbot.id);
  const [saves, setSaves] = useState(0);
  const onSaved = () => {
    setSaves(saves + 1);
    return refresh();
  };
  return html`<${Loaded} from=${loading}>${() => draft && html`
    ${!chatbot.has_model && html`
      <p class="notice"><span>
        This tutor has no language model, so it only quotes the course.${" "}
        ${administrator ? html`<${Link} to=${{ view: "administration" }}>Connect a model<//>` : "The administrator can connect one."}
      </span></p>`}
    <div class="pair beside">
      <${SettingsForm} chatbot=${chatbot} draft=${draft} saved=${saves > 0} onSaved=${onSaved} />
      <${TryIt} chatbot=${chatbot} saves=${saves} edited=${isEdited(draft)} />
    </div>`}<//>`;
}
