// @ts-check
/** The learner's views of practice. They import nothing of the page, which hands them its `Tools`. */

import { html, render } from "../vendor/preact.js";
import { Run } from "./run.js";

/** @import { PageProgress, Progress, Tools } from "../practice.js" */

/**
 * @param {HTMLElement} element
 * @param {import("./run.js").RunProps} props
 */
export const drawRun = (element, props) => render(html`<${Run} ...${props} />`, element);

/** @param {{tools: Tools, page: PageProgress}} props */
function PageRow({ tools: { t }, page }) {
  const [title, untried] = [page.title ?? t("Other questions"), page.questions - page.answered];
  return html`
    <li>
      <div>
        <b dir="auto">${title}</b>
        <progress max=${page.questions} value=${page.correct} aria-hidden="true" />
        <small>
          <span>${t("{right} of {count} right", { right: page.correct, count: page.questions })}</span>
          ${page.due > 0 && html`<span class="due">${t("To review: {count}", { count: page.due })}</span>`}
          ${untried > 0 && html`<span>${t("Not tried: {count}", { count: untried })}</span>`}
        </small>
      </div>
      ${page.page_id && html`<button class="button" value="page ${page.page_id}" aria-label="${t("Practice")}: ${title}">${t("Practice")}</button>`}
    </li>`;
}

/**
 * Resolves to what the learner chose to practise, if anything.
 * @param {Tools} tools
 * @param {Progress} progress
 * @returns {Promise<{pageId?: string} | null>}
 */
export async function showProgress(tools, { items, next_due }) {
  const { t, h, when, modal } = tools;
  const content = h("div", { class: "standing" });
  const seconds = next_due && !items.some(({ due }) => due) && (Date.parse(next_due) - Date.now()) / 1000;
  render(html`
    ${seconds && html`<p>${t("Your next review is due {when}.", { when: when(seconds) })}</p>`}
    <ul>${items.map((page) => html`<${PageRow} tools=${tools} page=${page} />`)}</ul>`, content);
  const chosen = await modal(t("Your progress"), content, [[t("Close")], [t("Practice"), "all", "primary"]]);
  return chosen ? { pageId: chosen.match(/^page (.*)/s)?.[1] } : null;
}
