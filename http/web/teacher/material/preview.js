// @ts-check
/** A page as the tutor has it, in which a teacher takes parts out and puts them back. */

import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Prose } from "../ui/controls.js";
import { showDialog } from "../ui/dialogs.js";
import { number, sentence } from "../ui/format.js";
import { useId } from "../ui/ids.js";
import { Failure, Loaded, useAction, useLoad } from "../ui/loading.js";
import { blockName, inAddress, nameOf, why } from "./files.js";
import { setSwitch } from "./switches.js";

/** @import { CourseFile, Desk } from "./files.js" */
/** @typedef {{id: string, text: string, removed: string | null, guessed: boolean, location: string | null}} Block */

const BLOCKS = 300; // at a time

/**
 * The cells of a table's column share an id, and are one part to the teacher.
 * @param {Block[]} blocks
 */
function joined(blocks) {
  /** @type {Block[]} */
  const parts = [];
  for (const block of blocks) {
    const last = parts.at(-1);
    if (last?.id !== block.id) parts.push({ ...block });
    else if (!/^[\s|:-]*$/.test(block.text)) last.text += ` ${block.text}`;
  }
  return parts;
}

/** @param {{block: Block, item: CourseFile, change: (parts: Record<string, boolean | null>) => Promise<void>}} props */
function BlockRow({ block: { id, text, removed, guessed, location }, item, change }) {
  const { run, busy, error } = useAction(change);
  const textId = useId();
  const isPutBack = !removed && item.switch.parts[id] === true;
  // Undoing a choice leaves the part to the rules again, so that it follows the solutions' date.
  const undoes = removed === "teacher" || (isPutBack && item.solutions !== "shown");
  const label = removed ? `Taken out: ${blockName(removed)}${guessed ? ", going by its wording" : ""}` : isPutBack && "Put back by a teacher";
  return (text.trim() || label) && html`
    <div class="block ${removed ? "cut" : ""}" role=${removed && "group"} aria-label=${removed && "Taken out"}>
      <div id=${textId}>${label && html`<b>${label}${location && ` (${location})`}</b>`}<${Prose} text=${text} /></div>
      <${Button} kind="quiet" busy=${busy} aria-describedby=${textId} onClick=${() => run({ [id]: undoes ? null : Boolean(removed) })}>
        ${removed ? "Put back" : "Take out"}
      <//>
      <${Failure} error=${error} />
    </div>`;
}

/** @param {{desk: Desk, path: string}} props */
function Preview({ desk, path }) {
  const preview = useLoad(() => about(desk.chatbot, `previews/${inAddress(path)}`).then(({ item, blocks }) => ({ item, blocks: joined(blocks) })), []);
  const [most, setMost] = useState(BLOCKS);
  const change = (/** @type {Record<string, boolean | null>} */ parts) => setSwitch(desk, path, { parts }).finally(preview.reload);
  return html`<${Loaded} from=${preview}>${(/** @type {{item: CourseFile, blocks: Block[]}} */ { item, blocks }) => html`
    <p class="hint" dir="auto">${path}</p>
    ${item.state === "read"
      ? html`<p class="notice calm">
          ${item.draft && item.draft !== "removed" ? "Once you publish, the" : "The"} tutor has this text${blocks.some(({ removed }) => removed) && ", except what is marked as taken out"}.
        </p>`
      : html`<p class="notice">The tutor does not have this page. ${why(item, desk)}</p>`}
    ${[item.progress, ...item.problems].map((problem) => problem && html`<p class="notice">${sentence(problem)}</p>`)}
    <div class="preview" role="group" aria-label="The page">
      ${blocks.slice(0, most).map((block) => html`<${BlockRow} block=${block} item=${item} change=${change} />`)}
      ${blocks.length > most && html`<${Button} onClick=${() => setMost(most + 5 * BLOCKS)}>Show more (${number(blocks.length - most)} parts left)<//>`}
    </div>`}<//>`;
}

/** @param {{desk: Desk, file: CourseFile}} props */
export function PreviewButton({ desk, file }) {
  const open = () => showDialog(nameOf(file), () => html`<${Preview} desk=${desk} path=${file.path} />`, { wide: true });
  return html`<button class="words" type="button" dir="auto" aria-haspopup="dialog" onClick=${open}>${nameOf(file)}</button>`;
}
