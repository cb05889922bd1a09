// @ts-check
/** A course's files, as the server lists them. */

import { about } from "../api.js";
import { counted, dateTime, number, sentence } from "../ui/format.js";

/**
 * @typedef {{visibility: "auto" | "hidden" | "shown" | "scheduled", release: string | null}} PageSwitch
 * @typedef {{added: string[], changed: string[], removed: string[], more: number}} Changes
 * @typedef {{file_bytes: number, archive_bytes: number, course_bytes: number, used_bytes: number}} Limits
 *
 * @typedef {object} CourseFile
 * @property {string} path
 * @property {"reading" | "read" | "hidden" | "skipped"} state
 * @property {string | null} reason
 * @property {string | null} title
 * @property {{root: string, folder: string, under: Record<string, string>, rank: number} | null} listed the sections that its `folder` is in, in the export at `root`
 * @property {string | null} upload the path of the upload that holds it
 * @property {boolean} is_archive
 * @property {number | null} size
 * @property {string | null} uploaded_at
 * @property {Changes | null} changes
 * @property {boolean} has_preview
 * @property {string | null} release
 * @property {PageSwitch} switch
 * @property {string | null} looks_like
 * @property {Record<string, number>} removed
 * @property {string[]} problems
 *
 * @typedef {object} Files
 * @property {CourseFile[]} items
 * @property {Record<CourseFile["state"] | "unconfirmed", number>} counts
 * @property {Record<string, PageSwitch>} folders those that have a switch
 * @property {string[]} warnings
 * @property {Limits} limits
 *
 * @typedef {{chatbot: import("../api.js").Chatbot, reload: () => Promise<void>}} Desk
 */

/**
 * While files are being read the list is asked for often, so then only its beginning is.
 * @param {{id: string}} chatbot
 * @returns {Promise<Files>}
 */
export async function loadFiles(chatbot) {
  const files = await about(chatbot, "files");
  while (files.cursor && !files.counts.reading) {
    const { items, cursor } = await about(chatbot, "files", { query: { cursor: files.cursor } });
    Object.assign(files, { items: [...files.items, ...items], cursor });
  }
  return files;
}

/** @param {string} path */
export const inAddress = (path) => path.toWellFormed().split("/").map(encodeURIComponent).join("/");

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {number} bytes */
export const size = (bytes) => (bytes < 2 ** 20 ? `${number(Math.ceil(bytes / 1024))} kB` : `${number(Math.round((10 * bytes) / 2 ** 20) / 10)} MB`);

/** @type {Record<string, string>} */
const BLOCKS = { solutions: "solution", notes: "teacher's note" };

/** @param {string} kind */
export const blockName = (kind) => BLOCKS[kind] ?? `${kind} block`;

/** @param {CourseFile} file */
export function takenOut({ removed }) {
  const counts = Object.entries(removed).map(([kind, count]) => counted(count, blockName(kind)));
  return counts.length > 0 && `Taken out: ${counts.join(", ")}.`;
}

/**
 * Why learners do not get it.
 * @param {CourseFile} file
 */
export const why = ({ reason, release }) => (release ? `Appears on ${dateTime(release)}.` : reason && sentence(reason));
