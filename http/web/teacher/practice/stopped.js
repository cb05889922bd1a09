// @ts-check
/** What keeps learners from practising or from checking their work, shown where material is changed too. */

import { html, useEffect, useRef, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Said } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted } from "../ui/format.js";
import { Field } from "../ui/forms.js";
import { Failure, useAction, useLoad } from "../ui/loading.js";
import { pageOptions } from "./questions.js";

/** @typedef {{path: string, ids: string[], likely: string | null}} LostPage */

const NO_PAGE = "\n"; // no page has this path

/** @param {{chatbot: {id: string}, lost: LostPage, onMoved: (text: string) => Promise<void>}} props */
function Lost({ chatbot, lost: { path, ids, likely }, onMoved }) {
  const moving = useAction(async () => {
    const pages = await about(chatbot, "practice/pages");
    const count = await askInDialog({
      title: `The questions of ${path}`,
      action: "Move",
      body: html`
        <${Field} as="select" name="page_id" label="Their page now" required>
          <option value="">Choose…</option>
          ${pageOptions(pages, likely ?? undefined)}
          <option value=${NO_PAGE}>No page, so that learners always get them</option>
        <//>`,
      submit: ({ page_id }) => about(chatbot, "practice-questions", { method: "PATCH", body: { ids, page_id: page_id === NO_PAGE ? null : page_id } }),
    });
    if (count !== undefined) await onMoved(`${counted(count, "question")} moved.`);
  });
  return html`
    <p class="notice">
      <span>Learners no longer get ${counted(ids.length, "practice question")}, since the course has no page <bdi>${path}</bdi>.</span>
      <${Button} aria-haspopup="dialog" onClick=${moving.run}>Move to another page<//>
    </p>
    <${Failure} error=${moving.error} />`;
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
  const [said, setSaid] = useState(/** @type {{text: string} | null} */ (null));
  /** @param {string} text */
  async function moved(text) {
    await (onMoved ?? lost.reload)();
    setSaid({ text });
  }
  return html`
    ${said && html`<${Said} said=${said} />`}
    <${Failure} error=${lost.error ?? checks.error} />
    ${lost.data?.map((/** @type {LostPage} */ each) => html`<${Lost} key=${each.path} chatbot=${chatbot} lost=${each} onMoved=${moved} />`)}
    ${checks.data?.problems.map((/** @type {string} */ text) => html`<p class="notice" key=${text}>${text}</p>`)}`;
}
