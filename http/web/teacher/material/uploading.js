// @ts-check
/** Sending files, as drafts. It goes on while the teacher is in another tab of the page. */

import { putFile, Refusal } from "../api.js";
import { keptByTutor } from "../ui/kept.js";
import { baseName, inAddress, size } from "./files.js";

/**
 * @typedef {object} Sending
 * @property {string} path
 * @property {File} file
 * @property {string} [within] the folder that was picked, if it came in one
 * @property {number} sent bytes
 * @property {"added" | "replaced" | "unchanged" | "failed" | "stopped"} [outcome]
 * @property {string} [problem]
 *
 * @typedef {{files: Sending[], leftOut: string[], running: boolean, stop: AbortController}} Batch
 */

const ARCHIVE = /\.(zip|imscc|mbz|tgz|tar|tar\.gz)$/i;

export const batches = keptByTutor((/** @type {Batch} */ batch) => batch.running);

/**
 * Puts what was picked in a folder or an archive of the course. That folder's own next version goes beside it.
 * @param {string} folder "" for the top
 * @param {import("./picking.js").Picked} picked
 */
export function into(folder, { files, leftOut }) {
  const name = baseName(folder);
  const placed = files.map(({ path, file }) => {
    const [top] = path.split("/");
    const isNext = top === name || (ARCHIVE.test(top) && ARCHIVE.test(name));
    const start = isNext || !folder ? folder.slice(0, folder.length - name.length) : `${folder}/`;
    return { path: start + path, file, within: top === path ? undefined : `${start}${top}/` };
  });
  return { files: placed, leftOut };
}

/**
 * Files that are picked while others are being sent join them.
 * @param {string} id the chatbot's
 * @param {import("./picking.js").Picked} picked
 * @param {import("./files.js").Limits} limits
 */
export async function upload(id, picked, limits) {
  const earlier = batches.get(id);
  /** @type {Batch} */
  const batch = earlier?.running ? earlier : { files: [], leftOut: [], running: true, stop: new AbortController() };
  for (const each of picked.files) batch.files.push({ ...each, sent: 0 });
  batch.leftOut.push(...picked.leftOut);
  const tell = () => batches.set(id, batch);
  tell();
  if (batch === earlier) return;

  /** @param {Sending} each */
  async function send(each) {
    const most = ARCHIVE.test(each.path) ? limits.archive_bytes : limits.file_bytes;
    if (each.file.size > most) throw new Refusal(`It has ${size(each.file.size)}, and the limit is ${size(most)}.`);
    /** @param {number} bytes */
    const onProgress = (bytes) => {
      each.sent = bytes;
      tell();
    };
    const { path, outcome } = await putFile(`chatbots/${id}/files/${inAddress(each.path)}?draft=true`, each.file, onProgress, batch.stop.signal);
    Object.assign(each, { path, outcome });
  }

  for (const each of batch.files) {
    if (!batch.stop.signal.aborted) {
      await send(each).catch((error) => batch.stop.signal.aborted || Object.assign(each, { outcome: "failed", problem: error.message }));
    }
    each.outcome ??= "stopped";
    each.sent = each.file.size;
    tell();
  }
  batch.running = false;
  tell();
}
