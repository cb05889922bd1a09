// @ts-check
/** One tutor: its name, its pause switch and its tabs. */

import { html, useEffect } from "../vendor/preact.js";
import { about, tutorAddress } from "./api.js";
import { PendingNotices, usePending } from "./material/pending.js";
import { Link, usePlace } from "./place.js";
import { StageNotice } from "./term.js";
import { Switch } from "./ui/controls.js";
import { dateTime } from "./ui/format.js";
import { Failure, useAction, useLoad } from "./ui/loading.js";
import { VIEWS } from "./views.js";

const WAITING_POLL_MS = 60_000;

/** @param {import("./views.js").ViewProps & {name: string}} props */
export function Tutor({ name, ...props }) {
  const { chatbot, refresh } = props;
  const place = usePlace();
  const teaches = chatbot.role === "teacher";
  const views = VIEWS.filter(({ assistants }) => teaches || assistants);
  const view = views.find(({ id }) => id === place.view) ?? views[0];
  const isOpen = chatbot.stage === "open";
  const switchedOn = chatbot.paused && !chatbot.paused_until;
  const pausing = useAction(async () => {
    await about(chatbot, "settings", { method: "PATCH", body: { paused: !switchedOn } });
    await refresh();
  });
  const sent = useLoad(() => about(chatbot, "referrals"), [chatbot.id], WAITING_POLL_MS);
  const pending = usePending(chatbot);
  /** @type {Record<string, [count: number | undefined, meaning: string]>} */
  const counts = { questions: [sent.data?.waiting, "waiting"], material: [pending.data?.held, "held"] };
  useEffect(() => {
    document.title = `${view.label} · ${name}`;
  }, [view, name]);

  return html`
    <div class="heading">
      <h1 dir="auto">${name}</h1>
      <div class="buttons">
        ${teaches ? isOpen && html`<${Switch} class="button pause" on=${switchedOn} onClick=${pausing.run}>Pause the tutor<//>`
          : html`<span class="badge plain">You are an assistant</span>`}
        <a class="button" href=${tutorAddress(chatbot.id)} target="_blank" rel="noopener">Open the tutor</a>
      </div>
    </div>
    <nav class="tabs" aria-label="This tutor">
      ${views.map(({ id, label }) => html`
        <${Link} to=${{ chatbot: chatbot.key, view: id }} aria-current=${id === view.id ? "page" : null}>
          ${label}${Boolean(counts[id]?.[0]) && html` <span class="badge">${counts[id][0]}<span class="unseen"> ${counts[id][1]}</span></span>`}
        <//>`)}
    </nav>
    <${Failure} error=${pausing.error} />
    <div role="status">
      ${chatbot.problem && html`<p class="notice error">${chatbot.problem}.</p>`}
      ${!isOpen && html`<${StageNotice} chatbot=${chatbot} refresh=${refresh} mayChange=${teaches} />`}
      ${isOpen && chatbot.paused && html`
        <p class="notice">
          ${chatbot.paused_until ? `Paused until ${dateTime(chatbot.paused_until)}, as scheduled in Settings. ` : "Paused. "}
          Learners can read their conversations, but cannot ask anything.
        </p>`}
      ${pending.data && view.id !== "material" && html`<${PendingNotices} pending=${pending.data} />`}
    </div>
    <${view.View} ...${props} recount=${view.id === "material" ? pending.reload : sent.reload} />`;
}
