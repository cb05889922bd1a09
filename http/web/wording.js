/** What the page tells a learner about errors, limits and privacy. Every error says what to do. */

import { fromServer, locale, t } from "./language.js";

export const number = (value) => value.toLocaleString(locale);

/** Such as "in 20 seconds" or "on Monday, March 2". */
export function when(seconds) {
  const relative = new Intl.RelativeTimeFormat(locale);
  if (seconds < 90) return relative.format(Math.max(1, Math.ceil(seconds)), "second");
  if (seconds < 90 * 60) return relative.format(Math.ceil(seconds / 60), "minute");
  const then = new Date(Date.now() + seconds * 1000);
  if (seconds < 24 * 3600) return relative.format(Math.round(seconds / 3600), "hour");
  return t("on {date}", { date: then.toLocaleDateString(locale, { weekday: "long", month: "long", day: "numeric" }) });
}

/** The server's own account of a cause, or `otherwise` if no catalogue has it in the learner's language. */
function cause(message, otherwise) {
  const text = message && fromServer(message);
  if (message && !text) console.warn(`Tutorium: ${message}`);
  return text ? text.replace(/^./, (c) => c.toUpperCase()).replace(/(?<![.!?])$/, ".") : otherwise;
}

const tryAgain = () => t("Try again, and tell your teacher if it keeps happening.");

/** A second sentence has its own advice. */
const advised = (text, advice) => (/[.!?] \S/.test(text) ? text : `${text} ${advice}`);

/** For a request that the server refused or never got. */
export function explainRefusal({ type, message, retryAfter }) {
  const later = { when: retryAfter ? when(retryAfter) : t("in a moment") };
  const known = {
    unreachable: () => t("The tutor could not be reached. Check your connection, then try again."),
    unavailable: () => t("The tutor is busy or restarting. Try again {when}.", later),
    rate_limited: () => t("That was too many requests in a short time. Try again {when}.", later),
    quota_exceeded: () => t("You have used up your allowance for now. You can ask again {when}.", later),
    queue_full: () => t("Too many of your messages are waiting. Let the tutor answer them, then send this one."),
    paused: () => PAUSED,
    too_large: () => t("That message is too long. Shorten it and send it again."),
    unauthorized: () => `${cause(message, t("Your sign-in is not valid."))} ${t("Open the tutor again from your course site.")}`,
    forbidden: () => t("This conversation belongs to someone else. Start a new one."),
    not_found: () => t("This conversation no longer exists. Start a new one."),
    cannot_take_back: () => `${cause(message, t("That question can no longer be taken back."))} ${t("You can send a new message instead.")}`,
    cannot_refer: () => cause(message, t("Something went wrong.")),
    validation_error: () => advised(cause(message, t("The tutor could not accept that.")), t("Change it and try again.")),
  };
  return known[type]?.() ?? `${cause(message, t("Something went wrong."))} ${tryAgain()}`;
}

/** For a file that was not taken. */
export function explainFileRefusal(error) {
  const aboutTheFile = [404, 413, 422].includes(error.status);
  return aboutTheFile ? cause(error.message, t("The tutor could not accept that.")) : explainRefusal(error);
}

/** For a turn that ended in an error. */
export function explainEnding({ message }) {
  return advised(cause(message, t("The answer failed.")), tryAgain());
}

export const STAGES = {
  preparing: { badge: t("Not ready"), notice: t("The tutor is not ready yet. Your teacher is still preparing it.") },
  closed: { badge: t("Ended"), notice: t("This course has ended. You can still read your conversations.") },
};

const PAUSED = t("Your teacher has paused the tutor. You can read your conversations, and ask again once it is back on.");

export const pauseNotice = ({ paused_until: end }) => end
  ? t("Your teacher has paused the tutor until {time}. You can read your conversations meanwhile.", {
    time: new Date(end).toLocaleString(locale, { month: "long", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" }),
  })
  : PAUSED;

const QUOTING = { badge: t("Quote mode"), note: t("Answers are quotes from the course, not written by an AI.") };

export const MODES = {
  quote: QUOTING,
  budget_spent: {
    ...QUOTING,
    notice: t("The course's budget for AI answers is spent. Until it renews, the tutor quotes the course instead."),
  },
  model: { note: t("AI answers can be wrong, so check the sources.") },
};

export const whoReads = ({ transcripts }) => transcripts
  ? t("Teachers can read your conversations, without your name.")
  : t("Teachers cannot read your conversations.");

export const howLong = ({ retention_days: days }) => days
  ? t("A conversation is erased after {days} without use.", {
    days: days.toLocaleString(locale, { style: "unit", unit: "day", unitDisplay: "long" }),
  })
  : t("Conversations are kept until you erase them.");

const SEARCHING = [t("Searching the course"), t("Searched the course")];
const TOOLS = {
  course_material_search: SEARCHING,
  azure_ai_search: SEARCHING,
  document_lookup: [t("Reading a course page"), t("Read a course page")],
  course_structure: [t("Looking at the course outline"), t("Looked at the course outline")],
  course_progress: [t("Checking your progress"), t("Checked your progress")],
  ask_multiple_choice_question: [t("Writing a question"), t("Wrote a question")],
};

export function describeCall(name, query, finished) {
  const tool = name?.replaceAll("_", " ") ?? t("a tool");
  const forms = Object.hasOwn(TOOLS, name) ? TOOLS[name] : [t("Using {tool}", { tool }), t("Used {tool}", { tool })];
  const activity = forms[finished ? 1 : 0];
  return typeof query === "string" && query ? t("{activity} for “{query}”", { activity, query }) : activity;
}
