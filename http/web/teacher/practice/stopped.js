// @ts-check
/** What keeps learners from practising or from checking their work, shown where material is changed too. */

import { announce } from "../../dom.js";
import { html, useEffect, useRef } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted } from "../ui/format.js";
import { Field } from "../ui/forms.js";
import { Failure, useLoad } from "../ui/loading.js";
import { pageOptions } from "./questions.js";

/** @typedef {{path: string, ids: string[], likely: string | null}} LostPage */

/** @param {{chatbot: {id: string}, lost: LostPage, onMoved: () => Promise<unknown>}} props */
function Lost({ chatbot, lost: { path, ids, likely }, onMoved }) {
  const move = async () => askInDialog({
    title: `The questions of ${path}`,
    action: "Move",
    body: html`
      <${Field} as="select" name="page_id" label="Their page now" hint="With no page, learners always get them.">
        <option value="">No page</option>
        ${pageOptions(await about(chatbot, "practice/pages"), likely ?? undefined)}
      <//>`,
    async submit({ page_id }) {
      await about(chatbot, "practice-questions", { method: "PATCH", body: { ids, page_id: page_id || null } });
      await onMoved();
      announce(`${counted(ids.length, "question")} moved.`);
    },
  });
  return html`
    <p class="notice">
      <span>Learners no longer get ${counted(ids.length, "practice question")}, since the course has no page <bdi>${path}</bdi>.</span>
      <${Button} aria-haspopup="dialog" onClick=${move}>Move to another page<//>
    </p>`;
}

/**
 * It looks again when `basis` changes to another that is not null.
 * @param {{chatbot: {id: string}, basis: unknown, onMoved?: () => Promise<unknown>}} props
 */
export function Stopped({ chatbot, basis, onMoved }) {
  const lost = useLoad(() => about(chatbot, "practice/lost-pages"), []);
  const checks = useLoad(() => about(chatbot, "practice/checking-test", { method: "POST" }), []);
  const first = useRef(basis);
  useEffect(() => {
    if (basis !== null && basis !== first.current) for (const each of [lost, checks]) each.reload();
  }, [basis]);
  return html`
    <${Failure} error=${lost.error ?? checks.error} />
    ${lost.data?.map((/** @type {LostPage} */ each) => html`<${Lost} key=${each.path} chatbot=${chatbot} lost=${each} onMoved=${onMoved ?? lost.reload} />`)}
    ${checks.data?.problems.map((/** @type {string} */ text) => html`<p class="notice" key=${text}>${text}</p>`)}`;
}
