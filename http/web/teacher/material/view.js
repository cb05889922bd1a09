// @ts-check
/** The Material tab: what learners get, and what they do not. */

import { html, useEffect, useMemo, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Link } from "../place.js";
import { Stopped } from "../practice/stopped.js";
import { timeZoneOptions } from "../ui/choices.js";
import { Button, Card, Pills, Said } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted, number, sentence } from "../ui/format.js";
import { Field } from "../ui/forms.js";
import { Loaded, useLoad } from "../ui/loading.js";
import { timeZone } from "../ui/typed.js";
import { Drafts } from "./drafts.js";
import { DropZone, Uploading } from "./drop.js";
import { loadFiles } from "./files.js";
import { Held } from "./held.js";
import { Tree, treeOf } from "./tree.js";
import { batches } from "./uploading.js";

/** @import { Desk, Files } from "./files.js" */

const READING_MS = 1000;

/** @param {{desk: Desk, text: string}} props */
function Warning({ desk, text }) {
  const askZone = () => askInDialog({
    title: "The course's time zone",
    action: "Save",
    body: html`<${Field} as="select" name="time_zone" label="Time zone" required>${timeZoneOptions(timeZone)}<//>`,
    async submit(body) {
      await about(desk.chatbot, "settings", { method: "PATCH", body });
      await desk.reload();
      desk.say(`The course's time zone is now ${body.time_zone}.`);
    },
  });
  const asksZone = text.startsWith("which time zone");
  // The export is looked at again after the change, and asks until then.
  return !(asksZone && desk.zone) && html`
    <p class="notice"><span>${sentence(text)}</span>${asksZone && html`<${Button} onClick=${askZone}>Set the time zone<//>`}</p>`;
}

/** @param {{desk: Desk, files: Files}} props */
function FileList({ desk, files }) {
  const [state, setState] = useState("all");
  const [words, setWords] = useState("");
  const { reading, read, hidden, skipped } = files.counts;
  const hasDrafts = files.drafts.uploads.length > 0;
  const unfinished = files.items.filter(({ progress }) => progress).length;
  const tree = useMemo(() => {
    const sought = words.trim().toLowerCase();
    return treeOf(files.items.filter((file) =>
      (state === "all" || (file.state === state && !file.is_archive)) && `${file.path}\n${file.title ?? ""}`.toLowerCase().includes(sought)), files.folders);
  }, [files, state, words]);
  const pills = Object.entries({ All: reading + read + hidden + skipped, Read: read, Hidden: hidden, Skipped: skipped });

  return html`
    <${Card} title=${hasDrafts ? "What learners will get" : "What learners get"}>
      <p class="hint" role="status">
        ${reading ? `Reading ${counted(reading, "file")}…` :
          `${hasDrafts ? "Once you publish, the" : "The"} tutor answers from ${counted(read, "page")}. Press one to see it as the tutor does, and to take parts out or put them back.`}
        ${unfinished > 0 && ` Scans or pictures are still being read in ${counted(unfinished, "file")}.`}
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
export function Material({ chatbot, recount }) {
  const sending = batches.use(chatbot.id)?.running;
  const files = useLoad(() => loadFiles(chatbot), [], ({ counts, drafts, items }) =>
    (sending ? 3 : counts.reading || drafts.reading ? 1 : items.some(({ progress }) => progress) ? 5 : 0) * READING_MS);
  const [said, setSaid] = useState(/** @type {{text: string} | null} */ (null));
  useEffect(() => {
    if (sending) setSaid(null);
    if (sending === false) files.reload();
  }, [sending, batches.get(chatbot.id)]);
  useEffect(() => {
    if (files.data) recount();
  }, [files.data?.counts.unconfirmed, files.data?.drafts.uploads.length]);
  /** @type {Desk} */
  const desk = { chatbot, zone: files.data?.time_zone ?? null, reload: files.reload, say: (text) => setSaid({ text }) };

  if (!chatbot.course_id) return html`<p class="empty">This tutor has no course of its own, so it has no material.</p>`;
  return html`<${Loaded} from=${files}>${(/** @type {Files} */ data) => html`
    <div class="stack">
      <${DropZone} id=${chatbot.id} files=${data} />
      <${Uploading} id=${chatbot.id} files=${data} />
      ${said && html`<${Said} said=${said} />`}
      <${Drafts} desk=${desk} files=${data} />
      ${data.warnings.map((text) => html`<${Warning} key=${text} desk=${desk} text=${text} />`)}
      <${Stopped} chatbot=${chatbot} basis=${sending || data.counts.reading ? null : data} />
      <${Held} desk=${desk} files=${data} />
      ${data.items.length > 0 && html`<${FileList} desk=${desk} files=${data} />`}
    </div>
    ${data.counts.read > 0 && !data.drafts.uploads.length && html`<p class="hint">Next, <${Link} to=${{ view: "settings" }}>choose how much the tutor helps<//>, and try it.</p>`}`}<//>`;
}
