// @ts-check
/** The teacher's answer to one question, which may also become a page of the course. */

import { announce } from "../../dom.js";
import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Prose } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { Field, Option } from "../ui/forms.js";

const TITLE_LIMIT = 200;
const PAGE_HINT = "Every learner can read it, and the tutor can cite it. Take out anything personal.";

/** @param {{question: string}} props */
const PageTitle = ({ question }) => html`
  <${Field} name="page_title" label="Title of the page" hint=${PAGE_HINT} required maxlength=${TITLE_LIMIT}
    defaultValue=${question.replace(/\s+/g, " ").slice(0, TITLE_LIMIT)} />`;

/** @param {{question: string, canBePage: boolean, old: string | null}} props */
function AnswerFields({ question, canBePage, old }) {
  const [page, setPage] = useState(false);
  return html`
    <p class="asked" dir="auto">${question}</p>
    <${Field} as="textarea" name="text" label="Your answer" required rows="6" defaultValue=${old ?? ""}
      hint="${old ? "The learner gets it as a correction, below the first answer." : "It appears in the learner's conversation."} Markdown and TeX work." />
    ${canBePage && html`<${Option} type="checkbox" label="Add it to the course as a page" checked=${page} onChange=${() => setPage(!page)} />`}
    ${page && html`<${PageTitle} question=${question} />`}`;
}

/**
 * The answer that a question has, or a button that asks for one.
 * @param {{chatbot: import("../api.js").Chatbot, id: string, question: string, answer: string | null,
 *   pageTitle?: string | null, onAnswered?: () => void}} props `pageTitle` is left out where it is not known
 */
export function TeacherAnswer({ chatbot, id, question, onAnswered, ...given }) {
  const [{ answer, pageTitle }, setState] = useState(given);
  /** @param {Record<string, string>} values */
  async function submit({ text = answer ?? "", page_title }) {
    const stored = await about(chatbot, `referrals/${id}/answer`, { method: "PUT", body: { text, page_title, replaces: answer } });
    setState({ answer: stored.answer, pageTitle: stored.page_title });
    announce(answer && page_title ? "The page is added." : "Your answer is sent.");
    onAnswered?.();
  }
  const teaches = chatbot.role === "teacher";
  const canBePage = teaches && Boolean(chatbot.course_id);
  const write = () => askInDialog({
    title: answer ? "Correct the answer" : "Answer a learner",
    action: "Send",
    wide: true,
    body: html`<${AnswerFields} question=${question} canBePage=${canBePage && !answer} old=${answer} />`,
    submit,
  });
  if (answer === null) return html`<${Button} onClick=${write}>Answer<//>`;
  const addPage = () => askInDialog({ title: "Add your answer to the course", action: "Add", body: html`<${PageTitle} question=${question} />`, submit });
  return html`
    <div class="own-answer">
      <p class="meta">Your answer${pageTitle && `, also the page “${pageTitle}”`}</p>
      <${Prose} text=${answer} />
      <div class="buttons">
        ${(teaches || !pageTitle) && html`<${Button} onClick=${write}>Correct<//>`}
        ${pageTitle === null && canBePage && html`<${Button} onClick=${addPage}>Add to the course<//>`}
      </div>
    </div>`;
}
