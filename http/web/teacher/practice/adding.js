// @ts-check
/** Making drafts: from a bank, from a quiz in an export, or by the model. */

import { html } from "../../vendor/preact.js";
import { about, putFile, Refusal } from "../api.js";
import { Button, Meta } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted, sentence } from "../ui/format.js";
import { Field } from "../ui/forms.js";
import { Loaded, useLoad } from "../ui/loading.js";
import { pageOptions } from "./questions.js";

/** @import { Desk } from "./questions.js" */
/**
 * @typedef {{added: string[], changed: string[], unchanged: number, removed: number, problems: string[],
 *   skipped: {place: string, text: string, reason: string}[]}} Added
 */

/** @param {{desk: Desk}} props */
const PageChoice = ({ desk }) => html`
  <${Field} as="select" name="page_id" label="Page" hint="Learners get a question only while they get its page.">
    <option value="">Find each question's page for me</option>
    ${pageOptions(desk.pages)}
  <//>`;

/**
 * @param {Desk} desk
 * @returns {Promise<Added | undefined>}
 */
export function uploadBank(desk) {
  /** @type {File | undefined} */
  let file;
  /** @param {{currentTarget: HTMLInputElement}} event */
  const choose = ({ currentTarget }) => {
    file = currentTarget.files?.[0];
  };
  return askInDialog({
    title: "Upload a question bank",
    action: "Upload",
    body: html`
      <${Field} name="file" type="file" label="Bank" accept=".gift,.txt,.xml,.zip" required onChange=${choose}
        hint="GIFT, Aiken, Moodle XML, or a Canvas quiz export. Its questions become drafts." />
      <${PageChoice} desk=${desk} />`,
    submit({ page_id }) {
      const path = `chatbots/${desk.chatbot.id}/question-banks/${encodeURIComponent(file?.name ?? "")}?${new URLSearchParams({ page_id })}`;
      return putFile(path, file ?? new Blob(), () => {}, new AbortController().signal);
    },
  });
}

/** @param {{desk: Desk}} props */
function QuizChoice({ desk }) {
  const quizzes = useLoad(() => about(desk.chatbot, "quizzes"), []);
  return html`<${Loaded} from=${quizzes} waiting="Looking in the course's exports…">${(/** @type {{items: {path: string, title: string}[]}} */ { items }) => items.length
    ? html`
      <${Field} as="select" name="path" label="Quiz" required hint="Only this quiz's questions become drafts. Leave your exams where they are.">
        <option value="">Choose…</option>
        ${items.map(({ path, title }) => html`<option value=${path}>${title || path}</option>`)}
      <//>
      <${PageChoice} desk=${desk} />`
    : html`<p class="empty">No export that is uploaded under Material has a quiz.</p>`}<//>`;
}

/**
 * @param {Desk} desk
 * @returns {Promise<Added | undefined>}
 */
export const pickQuiz = (desk) => askInDialog({
  title: "Take a quiz from an export",
  action: "Make drafts",
  body: html`<${QuizChoice} desk=${desk} />`,
  async submit({ path, page_id }) {
    if (!path) throw new Refusal("There is no quiz to take.");
    return about(desk.chatbot, "quizzes/import", { method: "POST", body: { path, page_id: page_id || null } });
  },
});

/**
 * @param {Desk} desk
 * @returns {Promise<Added | undefined>}
 */
export function draftByModel(desk) {
  const chapters = [...new Set(desk.pages.flatMap(({ chapter, served }) => (chapter && served ? [chapter] : [])))];
  return askInDialog({
    title: "Have the model draft questions",
    action: "Draft",
    body: html`
      <${Field} as="select" name="page_ids" label="From" required>
        <option value="">Choose…</option>
        ${chapters.length > 0 && html`<optgroup label="A week or chapter">${chapters.map((name, index) => html`<option value="/${index}">${name}</option>`)}</optgroup>`}
        <optgroup label="A page">${pageOptions(desk.pages)}</optgroup>
      <//>
      <${Field} name="count" type="number" label="How many" min="1" max="30" defaultValue="10" required />
      <p class="hint">This is paid from the tutor's budget, and may take a minute. A draft that the page does not support is dropped.</p>`,
    submit({ page_ids: chosen, count }) {
      const chapter = chosen.startsWith("/") && chapters[Number(chosen.slice(1))];
      const paths = chapter ? desk.pages.filter((page) => page.chapter === chapter && page.served).map(({ path }) => path) : [chosen];
      return about(desk.chatbot, "practice/drafts", { method: "POST", body: { page_ids: paths, count: Number(count) } });
    },
  });
}

/** @param {{added: Added, onClose: () => void}} props */
export function Outcome({ added: { added, changed, unchanged, removed, skipped, problems }, onClose }) {
  const facts = [
    `${counted(added.length, "draft")} added.`,
    changed.length && `${counted(changed.length, "question")} changed, and to be approved again.`,
    unchanged && `${counted(unchanged, "question")} already here.`,
    removed && `${counted(removed, "draft")} removed, as no longer in the bank.`,
  ];
  return html`
    <div class="card">
      <div class="top"><p class="outcome" role="status">${facts.filter(Boolean).join(" ")}</p><${Button} kind="quiet" onClick=${onClose}>Dismiss<//></div>
      ${problems.map((problem) => html`<p class="notice">${sentence(problem)}</p>`)}
      ${skipped.length > 0 && html`
        <details open=${skipped.length <= 10}>
          <summary>${counted(skipped.length, "question")} left out</summary>
          <ul class="rows">${skipped.map(({ place, text, reason }) => html`<li><span dir="auto">${text}</span><${Meta} parts=${[place, sentence(reason)]} /></li>`)}</ul>
        </details>`}
    </div>`;
}
