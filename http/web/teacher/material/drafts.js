// @ts-check
/** What publishing the uploaded drafts will do, and publishing or discarding them. */

import { html } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Card } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted, sentence } from "../ui/format.js";
import { Failure, useAction } from "../ui/loading.js";
import { Names } from "./drop.js";
import { awaitsText, nameOf, why } from "./files.js";
import { batches } from "./uploading.js";

/** @import { Desk, Files, Summary } from "./files.js" */

const FEW = 5; // a list no longer than this starts open

/** @param {{desk: Desk, files: Files}} props */
function Effects({ desk, files: { items, drafts: { added, changed, removed, held, refused } } }) {
  const byPath = new Map(items.map((file) => [file.path, file]));
  /** @param {string} path */
  function line(path) {
    const file = byPath.get(path);
    return file ? html`${nameOf(file)} <small>${path}</small> <small>${file.draft !== "removed" && why(file, desk)}</small>` : path;
  }
  const heldPaths = held.map(({ path }) => path);
  const scans = items.filter((file) => file.draft && awaitsText(file)).map(({ path }) => path);
  const told = new Set([...scans, ...added, ...changed, ...removed, ...heldPaths, ...refused.map(({ path }) => path)]);
  const unused = items.filter(({ path, draft, is_archive }) => draft && draft !== "removed" && !is_archive && !told.has(path)).map(({ path }) => path);
  return html`
    ${refused.map(({ path, reason }) => html`<p class="notice error" dir="auto">${path} is refused, and changes nothing. ${sentence(reason)}</p>`)}
    ${Object.entries({ removed, added, changed }).map(([effect, paths]) => html`
      <${Names} key=${effect} summary="${counted(paths.length, "page")} will be ${effect}" lines=${paths.map(line)} open=${paths === removed || paths.length <= FEW} />`)}
    <${Names} summary="${counted(scans.length, "scan is", "scans are")} still being read, and will follow" lines=${scans.map(line)} />
    <${Names} summary="${counted(held.length, "page")} will be held for you to check" lines=${heldPaths.map(line)} />
    <${Names} summary="${counted(unused.length, "file")} will be hidden or skipped" lines=${unused.map(line)} open=${unused.length <= FEW} />
    ${told.size + unused.length === 0 && html`<p class="hint">No page will change.</p>`}`;
}

/** @param {{desk: Desk, files: Files}} props */
export function Drafts({ desk, files }) {
  const { chatbot } = desk;
  const { uploads, reading, refused } = files.drafts;
  const batch = batches.use(chatbot.id);
  /** @param {string} outcome */
  async function finish(outcome) {
    // Files that did not arrive stay in view, to be tried again.
    if (batches.get(chatbot.id)?.files.every(({ outcome, problem }) => outcome && outcome !== "stopped" && !problem)) batches.set(chatbot.id, undefined);
    await desk.reload();
    desk.say(outcome);
  }
  const { run, busy, error } = useAction(async () => {
    if (reading) return;
    /** @type {Summary} */
    const done = await about(chatbot, "publish", { method: "POST", query: { open: "false" } });
    await finish(done.reading ? "Published. Learners get it as soon as it has been read." : "Published.");
  });
  const discard = () => askInDialog({
    title: `Discard ${counted(uploads.length, "unpublished upload")}?`,
    action: "Discard",
    danger: true,
    body: html`<p>Learners keep what they have now.</p>`,
    submit: () => about(chatbot, "drafts", { method: "DELETE" }).then(() => finish("Discarded.")),
  });
  const actions = html`
    <${Button} onClick=${discard}>Discard<//>
    ${refused.length < uploads.length && html`<${Button} kind="primary" busy=${busy || reading > 0} onClick=${run}>Publish<//>`}`;

  return uploads.length > 0 && !batch?.running && html`
    <${Card} title="Not published yet" class="drafts" actions=${actions}>
      <p class="hint" role="status">
        ${reading ? `Reading ${counted(reading, "upload")}, to see what will change…`
          : `Nothing changes for learners until you publish ${uploads.length > 1 ? `these ${counted(uploads.length, "upload")}` : `“${uploads[0]}”`}.`}
      </p>
      <${Failure} error=${error} />
      ${!reading && html`<${Effects} desk=${desk} files=${files} />`}
    <//>`;
}
