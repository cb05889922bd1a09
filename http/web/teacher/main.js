// @ts-check
/** The teacher's page: signing in, and choosing a tutor. */

import { html, render, useEffect, useState } from "../vendor/preact.js";
import { Administration } from "./administration/view.js";
import { enter, session, signOut } from "./api.js";
import { finishSignIn, Gate } from "./gate.js";
import { go, Link, usePlace } from "./place.js";
import { token } from "./tokens.js";
import { Tutor } from "./tutor.js";
import { tutorNames } from "./ui/format.js";
import { Failure, useAction, useLoad } from "./ui/loading.js";

/** @import { Chatbot, Refusal } from "./api.js" */

const REFRESH_MS = 30_000; // a colleague, or the schedule, may pause the tutor

/** @param {{chatbots: Chatbot[], inLms: string[], chosen?: Chatbot}} props */
function TutorChoice({ chatbots, inLms, chosen }) {
  const names = tutorNames(chatbots);
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const choose = ({ currentTarget }) => go({ chatbot: currentTarget.value, ...(!chosen && { view: null, part: null }) });
  return html`
    <label class="inline">Tutor
      <select class="field" value=${chosen?.key ?? ""} onChange=${choose}>
        ${!chosen && html`<option value="" disabled>Choose…</option>`}
        ${chatbots.map(({ key, stage }) => html`<option key=${key} value=${key}>${names.get(key)}${stage === "closed" && " (closed)"}</option>`)}
        ${inLms.length > 0 && html`
          <optgroup label="Open these from their courses in your LMS" disabled>${inLms.map((name) => html`<option>${name}</option>`)}</optgroup>`}
      </select>
    </label>`;
}

function Page() {
  const place = usePlace();
  const { data, error, reload } = useLoad(() => finishSignIn().then(enter), [], REFRESH_MS);
  const leaving = useAction(signOut);
  const [shutOut, setShutOut] = useState(/** @type {Refusal | null} */ (null));
  useEffect(() => session.addEventListener("unauthorized", (event) => setShutOut(/** @type {CustomEvent} */ (event).detail)), []);

  if (shutOut || !data) return (shutOut ?? error) && html`<${Gate} error=${shutOut ?? error} retry=${reload} />`;
  const { administrator, chatbots } = data;
  const own = chatbots.filter(({ source }) => source !== "example");
  const usual = own.find(({ stage }) => stage !== "closed") ?? own[0] ?? (administrator ? undefined : chatbots[0]);
  const administering = administrator && (place.view === "administration" || !(place.chatbot || usual));
  const named = chatbots.find(({ id, key }) => place.chatbot === id || place.chatbot === key);
  const chosen = administering ? undefined : place.chatbot ? named : usual;
  // Or a change in the list of tutors could put another on the screen.
  if (!place.chatbot && !place.view) queueMicrotask(() => go(chosen ? { chatbot: chosen.key } : { view: "administration" }, { replace: true }));
  return html`
    <header class="bar">
      <span class="brand"><img src="static/icon.svg" alt="" />Tutorium</span>
      ${chatbots.length + data.in_lms.length > (chosen ? 1 : 0) && html`<${TutorChoice} chatbots=${chatbots} inLms=${data.in_lms} chosen=${chosen} />`}
      <nav aria-label="Account">
        ${administrator && html`
          <${Link} to=${{ view: "administration", chatbot: null, part: null }} aria-current=${administering ? "page" : null}>Administration<//>`}
        ${token && html`<button type="button" title=${data.name} onClick=${leaving.run}>Sign out</button>`}
      </nav>
    </header>
    <main>
      <${Failure} error=${error} retry=${reload} />
      <${Failure} error=${leaving.error} />
      ${administering ? html`<${Administration} chatbots=${chatbots} refresh=${reload} />`
        : chosen ? html`<${Tutor} key=${chosen.id} chatbot=${chosen} name=${tutorNames(chatbots).get(chosen.key)}
            administrator=${administrator} refresh=${reload} />`
        : html`<h1>No such tutor</h1><p>It has been removed, or you do not teach it.</p>`}
    </main>`;
}

render(html`<${Page} />`, /** @type {HTMLElement} */ (document.getElementById("page")));
