// @ts-check
/** Practice questions and pages as the server gives them. */

import { html } from "../../vendor/preact.js";
import { about } from "../api.js";

/**
 * @typedef {{path: string, title: string | null, chapter: string | null, served: boolean}} CoursePage
 *
 * @typedef {object} Question
 * @property {string} id
 * @property {keyof typeof KINDS} kind
 * @property {"draft" | "approved"} state
 * @property {string} text
 * @property {string[]} choices
 * @property {number[]} right
 * @property {string[]} feedback
 * @property {boolean} keep_order
 * @property {{value: number, tolerance: number}[]} numbers
 * @property {string} unit
 * @property {string[]} accepted
 * @property {boolean} case_matters
 * @property {string} right_answer
 * @property {string} explanation
 * @property {CoursePage | null} page
 * @property {string} passage
 * @property {string[]} flags
 *
 * @typedef {{chatbot: import("../api.js").Chatbot, pages: CoursePage[], reload: () => Promise<void>}} Desk
 */

export const KINDS = {
  single_choice: "Single choice",
  multiple_choice: "Multiple choice",
  true_false: "True or false",
  number: "Number",
  short_text: "Short text",
};

/**
 * @param {{id: string}} chatbot
 * @returns {Promise<Question[]>}
 */
export async function loadQuestions(chatbot) {
  const questions = [];
  let cursor = null;
  do {
    const page = await about(chatbot, "practice-questions", { query: { cursor } });
    questions.push(...page.items);
    cursor = page.cursor;
  } while (cursor);
  return questions;
}

/** @param {CoursePage | null} page */
export const pageName = (page) => (page ? page.title || page.path : "No page");

/**
 * @param {CoursePage[]} pages
 * @param {string} [chosen] a path
 */
export const pageOptions = (pages, chosen) => pages.map((page) => html`
  <option value=${page.path} selected=${page.path === chosen}>
    ${[page.chapter, pageName(page)].filter(Boolean).join(": ")}${!page.served && " (not shown to learners)"}
  </option>`);
