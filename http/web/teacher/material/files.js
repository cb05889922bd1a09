// @ts-check
/** A course's files, as the server lists them. */

import { about } from "../api.js";
import { counted, dateTime, number, sentence } from "../ui/format.js";

/**
 * @typedef {object} PageSwitch
 * @property {"auto" | "hidden" | "shown" | "scheduled"} visibility
 * @property {string | null} release
 * @property {boolean} confirmed
 * @property {string | null} title
 * @property {string | null} help
 * @property {keyof typeof SOLUTIONS | null} solutions
 * @property {string | null} solutions_release
 * @property {Record<string, boolean>} parts
 *
 * @typedef {{path: string, reason: string}} Explained
 * @typedef {{uploads: string[], reading: number, added: string[], changed: string[], removed: string[], held: Explained[], refused: Explained[]}} Summary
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
 * @property {string | null} looks_like set while it is held
 * @property {boolean} newly_held
 * @property {"added" | "changed" | "removed" | null} draft what publishing does to it
 * @property {keyof typeof SOLUTIONS} solutions
 * @property {string | null} progress
 * @property {Record<string, number>} removed
 * @property {string[]} problems
 *
 * @typedef {object} Files
 * @property {CourseFile[]} items
 * @property {Record<CourseFile["state"] | "unconfirmed" | "draft", number>} counts
 * @property {Record<string, PageSwitch>} folders those that have a switch
 * @property {string[]} warnings
 * @property {Limits} limits
 * @property {string | null} time_zone
 * @property {Summary} drafts
 *
 * @typedef {object} Desk
 * @property {import("../api.js").Chatbot} chatbot
 * @property {string | null} zone the course's time zone
 * @property {() => Promise<void>} reload
 * @property {(outcome: string) => void} say tells what was done, when the control that did it is gone
 */

/**
 * While files are being read the list is asked for often, so then only its beginning is.
 * @param {{id: string}} chatbot
 * @returns {Promise<Files>}
 */
export async function loadFiles(chatbot) {
  const drafts = await about(chatbot, "drafts");
  const files = await about(chatbot, "files");
  while (files.cursor && !files.counts.reading) {
    const { items, cursor } = await about(chatbot, "files", { query: { cursor: files.cursor } });
    Object.assign(files, { items: [...files.items, ...items], cursor });
  }
  return { ...files, drafts };
}

/** @param {string} path */
export const inAddress = (path) => path.toWellFormed().split("/").map(encodeURIComponent).join("/");

/** @param {string} path */
export const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {CourseFile} file */
export const nameOf = ({ title, path }) => title || baseName(path);

/** @type {(moment: string, desk: Desk) => string} */
export const when = (moment, { zone }) => (zone ? `${dateTime(moment, zone)} (${zone})` : dateTime(moment));

export const SOLUTIONS = { hidden: "Hidden", check: "Hidden, but used to check work", shown: "Shown" };

/** @param {number} bytes */
export const size = (bytes) => (bytes < 2 ** 20 ? `${number(Math.ceil(bytes / 1024))} kB` : `${number(Math.round((10 * bytes) / 2 ** 20) / 10)} MB`);

/** @type {Record<string, string>} */
const BLOCKS = { solutions: "solution", notes: "teacher's note", teacher: "chosen part" };

/** @param {string} kind */
export const blockName = (kind) => BLOCKS[kind] ?? `${kind} block`;

/** @param {CourseFile} file */
export function takenOut({ removed }) {
  const counts = Object.entries(removed).map(([kind, count]) => counted(count, blockName(kind)));
  return counts.length > 0 && `Taken out: ${counts.join(", ")}.`;
}

/** A scan has no text until OCR has read it. */
export const awaitsText = (/** @type {CourseFile} */ { state, progress }) => state === "skipped" && Boolean(progress);

/**
 * Why learners do not get it.
 * @param {CourseFile} file
 * @param {Desk} desk
 */
export function why(file, desk) {
  if (file.release) return `Appears on ${when(file.release, desk)}.`;
  return file.reason && !awaitsText(file) && sentence(file.reason);
}
