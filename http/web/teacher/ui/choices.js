// @ts-check
/** Lists that more than one form offers. */

import { html } from "../../vendor/preact.js";
import { timeZone } from "./typed.js";

/** @type {[value: string, label: string, hint: string][]} */
export const HELP_LEVELS = [
  ["hints", "Hints only", "It explains ideas and gives hints, but does not solve an exercise."],
  ["guided", "Guided", "It gives a hint first, and more help when the learner has tried."],
  ["full", "Full answers", "It explains solutions in full."],
];

/** @param {string} current */
export const timeZoneOptions = (current) => [...new Set(["", timeZone, current, ...Intl.supportedValuesOf("timeZone")])]
  .map((zone) => html`<option key=${zone} value=${zone} selected=${zone === current}>${zone.replaceAll("_", " ") || "The server's"}</option>`);

const LANGUAGES = "ar ca cs da de el en es et eu fa fi fr ga he hi hu hy id it ja ko lt lv ne nl no pl pt ro ru sk sl sr sv sw ta th tr uk vi zh";
const languageNames = new Intl.DisplayNames("en", { type: "language" });

/** @param {string} [current] as the server has it, which may be a name or a code that is not listed */
export function languageOptions(current = "en") {
  return [...new Set([...LANGUAGES.split(" "), current])]
    .map((code) => [code, (/^[a-z]{2,3}$/.test(code) && languageNames.of(code)) || code])
    .sort(([, one], [, other]) => one.localeCompare(other))
    .map(([code, name]) => html`<option key=${code} value=${code} selected=${code === current}>${name}</option>`);
}
