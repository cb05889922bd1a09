// @ts-check
/** Saving a table as a file. */

import { announce, save } from "../../dom.js";
import { html } from "../../vendor/preact.js";
import { about } from "../api.js";
import { PERIODS } from "../place.js";
import { askInDialog } from "../ui/dialogs.js";
import { Field } from "../ui/forms.js";

// Where the comma is the decimal mark, spreadsheets expect semicolons.
export const SEPARATOR = (1.5).toLocaleString().includes(",") ? "semicolon" : "comma";

const TABLES = [
  ["All questions and answers", "questions", "all"],
  ["Questions with no good passage", "questions", "uncovered"],
  ["Answers marked down", "questions", "marked_down"],
  ["Use and tokens by day", "days"],
  ["Cited pages", "pages"],
];
const FORMATS = [["CSV, with commas", "csv", "comma"], ["CSV, with semicolons", "csv", "semicolon"], ["JSON", "json"]];

/** @param {string[][]} rows */
const options = (rows, chosen = 0) => rows.map(([label], index) => html`<option value=${index} selected=${index === chosen}>${label}</option>`);

/**
 * @param {import("../api.js").Chatbot} chatbot
 * @param {string} days
 */
export function exportTable(chatbot, days) {
  const usual = SEPARATOR === "semicolon" ? 1 : 0;
  return askInDialog({
    title: "Export",
    action: "Download",
    body: html`
      <${Field} as="select" name="table" label="Table">${options(TABLES)}<//>
      <${Field} as="select" name="format" label="Format">${options(FORMATS, usual)}<//>
      <p class="hint">${PERIODS[days]}. A learner's erasure does not reach a file that you keep.</p>`,
    async submit(chosen) {
      const [[, table, only], [, kind, separator]] = [TABLES[Number(chosen.table)], FORMATS[Number(chosen.format)]];
      const name = [chatbot.key, table, only !== "all" && only].filter(Boolean).join("-");
      save(await about(chatbot, `export/${table}.${kind}`, { query: { days, only, separator }, as: "blob" }), `${name}.${kind}`);
      announce("The file is downloaded.");
    },
  });
}
