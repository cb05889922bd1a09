// @ts-check
/** The audit record: who changed, exported or read what. */

import { html } from "../../vendor/preact.js";
import { about, call } from "../api.js";
import { Card, Meta, Time } from "../ui/controls.js";
import { Paged } from "../ui/paged.js";

/** @typedef {{time: string, who: string, action: string, subject: string, course: string | null}} Entry */

/** @type {Record<string, string>} For the actions whose own names would not be understood. */
const ACTIONS = {
  put_file: "Upload file",
  switch_file: "Change what learners get of a page",
  unmake_course: "Remove course",
  list_questions: "Read questions",
  list_topics: "Read questions by topic",
  list_transcripts: "List transcripts",
  get_transcript: "Read transcript",
  get_sent_attachment: "Download attachment",
};

/** @param {{chatbot?: import("../api.js").Chatbot}} props without a chatbot, the whole server's */
export function AuditRecord({ chatbot }) {
  /** @param {string | null} cursor */
  const get = (cursor) => (chatbot ? about(chatbot, "audit", { query: { cursor } }) : call("audit", { query: { cursor } }));
  /** @param {Entry} entry */
  const row = ({ time, who, action, subject, course }) => html`
    <div class="entry"><div class="about">
      <b>${ACTIONS[action] ?? action[0].toUpperCase() + action.slice(1).replaceAll("_", " ")}</b> <span dir="auto">${subject}</span>
      <${Meta} parts=${[html`<${Time} at=${time} />`, who, !chatbot && course]} />
    </div></div>`;
  return html`
    <${Card} title="Who did what">
      <p class="hint">Every change, export and reading of learners' questions is kept here for two years.</p>
      <${Paged} get=${get} empty="Nothing has been recorded yet.">${row}<//>
    <//>`;
}
