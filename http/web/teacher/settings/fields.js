// @ts-check
/** The settings that a teacher can change, in the words of the form. */

import { HELP_LEVELS, languageOptions, timeZoneOptions } from "../ui/choices.js";
import { dateTime } from "../ui/format.js";
import { exactTime, lines, localTime, sites, timeZone, wholeNumber } from "../ui/typed.js";

/**
 * @typedef {object} Kind how a setting's value becomes what its control holds, and back
 * @property {(value: any) => any} show
 * @property {(held: any) => unknown} read
 * @property {(value: any) => string} [tell] the value in words, if that is not what `show` gives
 * @property {Record<string, unknown>} [control] attributes of the `Field`
 *
 * @typedef {object} Setting
 * @property {string} name
 * @property {string} label
 * @property {string} [hint]
 * @property {Kind} kind
 * @property {(held: string) => unknown} [menu] the options of a `select`
 * @property {[value: string | boolean, label: string, hint: string][]} [options] radio buttons
 * @property {(held: (name: string) => unknown) => boolean} [applies]
 *
 * @typedef {{start: string, end: string}} Pause
 */

/** @type {Kind} */
const LINE = { show: (value) => value ?? "", read: (held) => held.trim() || null };
/** @type {Kind} */
const TEXT = { show: (value) => value, read: (held) => held.trim(), control: { as: "textarea" } };
/** @type {Kind} */
const LIST = { show: (value) => value.join("\n"), read: lines, control: { as: "textarea" } };
/** @type {Kind} */
const NUMBER = { show: (value) => value.toLocaleString("en"), read: wholeNumber, control: { inputMode: "numeric" } };
/** @type {Kind} */
const CHOICE = { show: (value) => value, read: (held) => held };
/** @type {Kind} */
export const PAUSES = {
  show: (value) => value.map((/** @type {Pause} */ { start, end }) => ({ start: localTime(start), end: localTime(end) })),
  read: (held) => held.map((/** @type {Pause} */ { start, end }) => ({ start: exactTime(start), end: exactTime(end) })),
  tell: (value) => value.map((/** @type {Pause} */ { start, end }) => `${dateTime(start)} to ${dateTime(end)}`).join("\n"),
};

/** @type {{title: string, hint?: string, settings: Setting[]}[]} */
export const SECTIONS = [
  {
    title: "How it teaches",
    settings: [
      {
        name: "help",
        label: "Help with exercises",
        kind: CHOICE,
        options: HELP_LEVELS,
      },
      { name: "instructions", label: "Instructions", hint: "Your own rules for the tutor, such as “Use SI units”.", kind: TEXT },
      { name: "contact", label: "Whom to contact", hint: "A sentence for learners who are in distress or ask for a person.", kind: TEXT },
    ],
  },
  {
    title: "What learners see",
    settings: [
      { name: "name", label: "Name", kind: LINE },
      { name: "initial_message", label: "Greeting", kind: TEXT },
      { name: "initial_suggestions", label: "Suggested first questions", hint: "One on each line.", kind: LIST },
      {
        name: "suggestions",
        label: "Suggested questions",
        kind: CHOICE,
        options: [[true, "Learners are offered questions to ask", "Before the first question, and after each answer."], [false, "No suggestions", ""]],
      },
      {
        name: "attachments",
        label: "Attachments",
        kind: CHOICE,
        options: [[true, "Learners can attach pictures, PDFs, Word and text files", "They count towards the limits and the budget."], [false, "No attachments", ""]],
      },
      {
        name: "ask_teacher",
        label: "Questions to you",
        kind: CHOICE,
        options: [[true, "Learners can send a question on to you", "It waits in the Questions tab."], [false, "No questions to you", ""]],
      },
      { name: "language", label: "Language of the material", kind: CHOICE, menu: languageOptions },
      {
        name: "learner_languages",
        label: "Other languages that learners ask in",
        hint: "Their names in English, such as Swedish, Spanish.",
        kind: { show: (value) => value.join(", "), read: (held) => lines(held.replace(/[,;]/g, "\n")) },
      },
      { name: "time_zone", label: "Time zone", hint: "So that the tutor knows what day it is for your class.", kind: LINE, menu: timeZoneOptions },
    ],
  },
  {
    title: "Who gets in",
    settings: [
      {
        name: "access",
        label: "Open to",
        kind: CHOICE,
        options: [
          ["public", "Anyone with the link", ""],
          ["code", "Those who know the class code", ""],
          ["signed_in", "Those who are signed in", "Through your LMS or course site."],
        ],
      },
      { name: "class_code", label: "Class code", hint: "Learners type it once.", kind: LINE, applies: (held) => held("access") === "code" },
      {
        name: "allowed_origins",
        label: "Allowed sites",
        hint: "Sites that may show the tutor on their own pages, one on each line, such as https://courses.example.edu.",
        kind: { ...LIST, read: sites },
      },
    ],
  },
  {
    title: "Mail",
    settings: [
      {
        name: "notify",
        label: "Also tell these addresses",
        hint: "One on each line. If the administrator has set up mail, they hear at most daily of waiting questions, held pages and the budget. Staff who were invited by address or group hear anyway.",
        kind: { ...LIST, read: (held) => lines(held.replace(/(@[^\s,;]+)[,;]/g, "$1\n")) },
      },
    ],
  },
  {
    title: "Exams",
    settings: [
      { name: "pauses", label: "Scheduled pauses", hint: `The tutor takes no questions at these times. They are in your time zone, ${timeZone}.`, kind: PAUSES },
    ],
  },
  {
    title: "Limits for each learner",
    hint: "Models count their work in tokens. A question with its answer takes a few thousand. 0 means no limit.",
    settings: [
      { name: "limits.daily_tokens", label: "Tokens a day", kind: NUMBER },
      { name: "limits.weekly_tokens", label: "Tokens a week", kind: NUMBER },
      { name: "limits.messages_per_minute", label: "Messages a minute", kind: NUMBER },
    ],
  },
  {
    title: "Privacy",
    settings: [
      {
        name: "transcripts",
        label: "Transcripts",
        kind: CHOICE,
        options: [
          [true, "Teachers can read conversations", "Under pseudonyms. Learners are told before their first message."],
          [false, "Teachers see only counts", "What is written meanwhile stays hidden, even if you change this back."],
        ],
      },
      {
        name: "retention_days",
        label: "Days to keep a conversation",
        hint: "Counted from its last message. Older ones are deleted for good, soon after you save. 0 keeps them for ever.",
        kind: NUMBER,
      },
    ],
  },
];

export const SETTINGS = SECTIONS.flatMap(({ settings }) => settings);

/**
 * @param {Setting} setting
 * @param {unknown} value
 */
export const inWords = ({ kind, options }, value) => options?.find(([each]) => each === value)?.[1] ?? ((kind.tell ?? kind.show)(value) || "(nothing)");
