// @ts-check
/** Numbers, dates and names as the page writes them. */

import { locale } from "../../language.js";

/** @param {number} value */
export const number = (value) => value.toLocaleString(locale);

/** @param {number} value */
export const short = (value) => value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });

/**
 * @param {number} count
 * @param {string} one
 */
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/**
 * A day in UTC, in which statistics and budgets are kept.
 * @param {string} day
 */
export const date = (day, withYear = false) =>
  new Date(day).toLocaleDateString(locale, { month: "short", day: "numeric", year: withYear ? "numeric" : undefined, timeZone: "UTC" });

/**
 * @param {string} moment
 * @param {string} [timeZone] the browser's, unless given
 */
export const dateTime = (moment, timeZone) => new Date(moment).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short", timeZone });

/**
 * The server's reasons are written to follow a name, with no capital and no full stop.
 * @param {string} words
 */
export const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}${/[.?!]$/.test(words) ? "" : "."}`;

/**
 * Each tutor's name by its key, with the key added where two would look alike.
 * @param {import("../api.js").Chatbot[]} chatbots
 */
export function tutorNames(chatbots) {
  /** @param {string} name */
  const look = (name) => name.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  const looks = chatbots.map(({ name }) => look(name));
  const shared = new Set(looks.filter((each, index) => looks.indexOf(each) !== index));
  return new Map(chatbots.map(({ key, name }) => [key, shared.has(look(name)) ? `${name} (${key})` : name]));
}
