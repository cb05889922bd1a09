// @ts-check
/** The Material tab: what learners get, and what they do not. */

import { html, useEffect, useMemo, useState } from "../../vendor/preact.js";
import { Link } from "../place.js";
import { Button, Card, Meta, Pills } from "../ui/controls.js";
import { counted, number, sentence } from "../ui/format.js";
import { Failure, Loaded, useAction, useLoad } from "../ui/loading.js";
import { DropZone, Uploading } from "./drop.js";
import { loadFiles } from "./files.js";
import { PreviewButton } from "./preview.js";
import { setSwitch } from "./switches.js";
import { Tree, treeOf } from "./tree.js";
import { batches } from "./uploading.js";

/** @import { Desk, Files } from "./files.js" */

const READING_MS = 1000;
const MOST_DOUBTS = 20; // more appear as these are settled

/** @param {{desk: Desk, files: Files}} props */
function ToConfirm({ desk, files }) {
  const { run, error } = useAction(setSwitch);
  const doubtful = files.items.filter(({ looks_like }) => looks_like);
  return doubtful.length > 0 && html`
    <${Card} title="Please check ${counted(doubtful.length, "page")}" class="doubts">
      <p class="hint">These may not be meant for learners. The tutor does not use them until you confirm them.</p>
      <${Failure} error=${error} />
      <ul class="tree">
        ${doubtful.slice(0, MOST_DOUBTS).map((file) => html`
          <li class="file" key=${file.path}>
            <div class="about">
              <${PreviewButton} chatbot=${desk.chatbot} file=${file} />
              <${Meta} parts=${[`Looks like ${file.looks_like}.`, file.path]} />
            </div>
            <div class="buttons">
              <${Button} onClick=${() => run(desk, file.path, { visibility: "hidden" })}>Hide it<//>
              <${Button} onClick=${() => run(desk, file.path, { confirmed: true })}>It is fine<//>
            </div>
          </li>`)}
      </ul>
    <//>`;
}

/** @param {{desk: Desk, files: Files}} props */
function FileList({ desk, files }) {
  const [state, setState] = useState("all");
  const [words, setWords] = useState("");
  const { reading, read, hidden, skipped } = files.counts;
  const tree = useMemo(() => {
    const sought = words.trim().toLowerCase();
    return treeOf(files.items.filter((file) =>
      (state === "all" || (file.state === state && !file.is_archive)) && `${file.path}\n${file.title ?? ""}`.toLowerCase().includes(sought)), files.folders);
  }, [files, state, words]);
  const pills = Object.entries({ All: reading + read + hidden + skipped, Read: read, Hidden: hidden, Skipped: skipped });

  return html`
    <${Card} title="What learners get">
      <p class="hint" role="status">
        ${reading ? `Reading ${counted(reading, "file")}…` : `The tutor answers from ${counted(read, "page")}. Press one to see it as the tutor does.`}
      </p>
      <div class="toolbar">
        <${Pills} label="Show" value=${state} onChange=${setState} options=${pills.map(([label, count]) => [label.toLowerCase(), `${label} ${number(count)}`])} />
        <input class="field find" type="search" aria-label="Find a file" placeholder="Find a file" value=${words}
          onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setWords(event.currentTarget.value)} />
      </div>
      ${tree.children.size
        ? html`<${Tree} desk=${desk} node=${tree} all=${files} expanded=${(state !== "all" || words !== "") && tree.files.length <= 500} />`
        : html`<p class="empty">No file fits.</p>`}
    <//>`;
}

/** @param {import("../views.js").ViewProps} props */
export function Material({ chatbot }) {
  const sending = batches.use(chatbot.id)?.running;
  const files = useLoad(() => loadFiles(chatbot), [], ({ counts }) => (sending ? 3 * READING_MS : counts.reading ? READING_MS : 0));
  useEffect(() => {
    if (sending === false) files.reload();
  }, [sending, batches.get(chatbot.id)]);
  const desk = { chatbot, reload: files.reload };

  if (!chatbot.course_id) return html`<p class="empty">This tutor has no course of its own, so it has no material.</p>`;
  return html`<${Loaded} from=${files}>${(/** @type {Files} */ data) => html`
    <div class="stack">
      <${DropZone} id=${chatbot.id} files=${data} />
      <${Uploading} id=${chatbot.id} files=${data} />
      ${data.warnings.map((warning) => html`<p class="notice">${sentence(warning)}</p>`)}
      <${ToConfirm} desk=${desk} files=${data} />
      ${data.items.length > 0 && html`<${FileList} desk=${desk} files=${data} />`}
    </div>
    ${data.counts.read > 0 && html`<p class="hint">Next, <${Link} to=${{ view: "settings" }}>choose how much the tutor helps<//>, and try it.</p>`}`}<//>`;
}
