// @ts-check
/** Questions with their keys in view, so that a teacher can read down the list and approve them all. */

import { label } from "../../cards.js";
import { announce } from "../../dom.js";
import { html, useLayoutEffect, useRef, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Glyph, Meta, Prose, useBuilt } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted } from "../ui/format.js";
import { Failure, useAction } from "../ui/loading.js";
import { editQuestion } from "./editing.js";
import { KINDS, pageName } from "./questions.js";

/** @import { Desk, Question } from "./questions.js" */

const AT_ONCE = 50;

/** @param {{text: string}} props */
export const Phrase = ({ text }) => html`<span ref=${useBuilt(() => [label(text)], [text])} />`;

/** @param {{question: Question}} props */
function Key({ question: { kind, choices, right, feedback, accepted, right_answer } }) {
  const rows = choices.length ? choices : kind === "short_text" ? accepted : [right_answer];
  return html`<ul class="key">${rows.map((text, index) => {
    const isRight = !choices.length || right.includes(index);
    return html`
      <li class=${isRight ? "right" : ""}>
        <span class="tick">${isRight && html`<${Glyph} name="check" /><span class="unseen">Right: </span>`}</span>
        <div>
          ${choices.length ? html`<${Phrase} text=${text} />` : text}
          ${choices.length > 0 && feedback[index] && html` <small><${Phrase} text=${feedback[index]} /></small>`}
        </div>
      </li>`;
  })}</ul>`;
}

/** @param {{desk: Desk, question: Question}} props */
function Row({ desk, question }) {
  const { id, state, page, flags } = question;
  /** @param {{method: "PATCH" | "DELETE", body?: unknown}} request */
  const change = (request) => about(desk.chatbot, `practice-questions/${id}`, request).then(desk.reload);
  const { run, busy, error } = useAction(change);
  const [isDraft, deleting] = [state === "draft", /** @type {const} */ ({ method: "DELETE" })];
  const remove = () => askInDialog({
    title: "Delete this question?",
    action: "Delete",
    danger: true,
    body: html`<${Prose} text=${question.text} /><p class="hint">Any answers to it go with it.</p>`,
    submit: () => change(deleting),
  });
  return html`
    <div class="about">
      <div class="stem" id=${id}><${Prose} text=${question.text} /></div>
      <${Key} question=${question} />
      ${question.explanation && html`<div class="why"><${Prose} text=${question.explanation} /></div>`}
      ${question.passage && isDraft && html`<blockquote class="why"><b>The page says:</b><${Prose} text=${question.passage} /></blockquote>`}
      <${Meta} parts=${[KINDS[question.kind], pageName(page),
        page && !page.served && html`<span class="badge">${page.title ? "Waits for its page" : "Its page is gone"}</span>`]} />
      ${flags.length > 0 && html`
        <div class="notice">
          <div><b>Flagged by ${counted(flags.length, "learner")}</b>${flags.filter(Boolean).map((note) => html`<p dir="auto">${note}</p>`)}</div>
          <${Button} aria-describedby=${id} onClick=${() => run({ method: "PATCH", body: { flags: [] } })}>Dealt with<//>
        </div>`}
      <${Failure} error=${error} />
    </div>
    <div class="buttons">
      <${Button} busy=${busy} aria-describedby=${id} onClick=${() => run({ method: "PATCH", body: { state: isDraft ? "approved" : "draft" } })}>
        ${isDraft ? "Approve" : "Withdraw"}
      <//>
      <${Button} kind="quiet" aria-describedby=${id} onClick=${() => editQuestion(desk, question)}>Edit<//>
      <${Button} kind="quiet" aria-describedby=${id} onClick=${remove}>Delete<//>
    </div>`;
}

/** @param {{desk: Desk, questions: Question[], empty: string}} props */
export function QuestionList({ desk, questions, empty }) {
  const [most, setMost] = useState(AT_ONCE);
  const [list, focused] = [useRef(/** @type {HTMLElement | null} */ (null)), useRef(-1)];
  const shown = questions.slice(0, most);
  const drafts = shown.filter(({ state }) => state === "draft").map(({ id }) => id);
  const approving = useAction(async () => {
    const count = await about(desk.chatbot, "practice-questions", { method: "PATCH", body: { ids: drafts, state: "approved" } });
    list.current?.focus({ preventScroll: true }); // its button may go
    await desk.reload();
    announce(`${counted(count, "question")} approved.`);
  });

  // When the row that had the focus leaves the list, the next one gets it.
  useLayoutEffect(() => {
    if (focused.current < 0 || document.activeElement !== document.body) return;
    const row = list.current?.querySelectorAll("ol > .question-row")[Math.min(focused.current, shown.length - 1)];
    /** @type {HTMLElement | null | undefined} */ (row?.querySelector(":scope > .buttons button") ?? list.current)?.focus({ preventScroll: true });
  }, [questions.length]);

  return html`
    <div ref=${list} tabindex="-1" class="question-list">
      ${!shown.length && html`<p class="empty">${empty}</p>`}
      <ol class="rows">${shown.map((question, index) => html`
        <li class="question-row" key=${question.id} onFocusIn=${() => Object.assign(focused, { current: index })}><${Row} desk=${desk} question=${question} /></li>`)}
      </ol>
      <${Failure} error=${approving.error} />
      ${(drafts.length > 1 || questions.length > most) && html`
        <div class="buttons below">
          ${drafts.length > 1 && html`<${Button} kind="primary" busy=${approving.busy} onClick=${approving.run}>Approve these ${drafts.length}<//>`}
          ${questions.length > most && html`<${Button} onClick=${() => setMost(most + AT_ONCE)}>Show more<//>`}
        </div>`}
    </div>`;
}
