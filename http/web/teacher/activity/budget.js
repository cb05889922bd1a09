// @ts-check
/** How much of a tutor's budget is used. */

import { html } from "../../vendor/preact.js";
import { Meter } from "../ui/controls.js";
import { counted, date, short } from "../ui/format.js";

/** @import { Chatbot, Spending } from "../api.js" */

/** @param {Spending} budget */
export const usedShare = ({ used, limit }) => (limit ? used / limit : 1);

/** @param {Spending} budget */
export function usedOfLimit({ used, limit, unit }) {
  return unit === "money" ? `${used.toFixed(2)} of ${limit.toFixed(2)} in money` : `${short(used)} of ${short(limit)} tokens`;
}

/** @param {Spending} budget */
export const aboutQuestions = ({ questions, period }) => questions !== null && `About ${counted(questions, "question")} a ${period}`;

/** @param {{chatbot: Chatbot}} props */
export function Budget({ chatbot: { budget, has_model } }) {
  if (!has_model && !budget?.used) return html`<p class="hint">This tutor only quotes the course, which costs nothing.</p>`;
  if (!budget) return html`<p class="hint">This tutor has no budget: its model is free, or the administrator has lifted it.</p>`;
  const share = usedShare(budget);
  return html`
    <p class="amount"><b>${Math.floor(100 * share)}%</b> used ${budget.period === "day" ? "today" : `this ${budget.period}`}</p>
    <${Meter} share=${share} kind=${share >= 0.9 ? "second" : ""} />
    <p class="hint">${usedOfLimit(budget)}. Renews on ${date(budget.resets_at)}.</p>
    ${budget.questions !== null && html`<p class="hint">${aboutQuestions(budget)}.</p>`}
    ${budget.spent && html`<p class="notice">It is spent, so until then the tutor only quotes the course.</p>`}
    ${budget.paced && !budget.spent && html`
      <p class="notice">
        Learners who are not signed in were using it so fast that some got quotations instead, to make it last.
        If that was your class, ask the administrator for a larger budget. If not, set a new class code.
      </p>`}`;
}
