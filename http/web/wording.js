/** What the page tells a learner about errors, limits and privacy. Every error says what to do. */

export const number = (value) => value.toLocaleString();

/** Such as "in 20 seconds" or "on Monday at 02:00". */
export function when(seconds) {
  const relative = new Intl.RelativeTimeFormat("en");
  if (seconds < 90) return relative.format(Math.max(1, Math.ceil(seconds)), "second");
  if (seconds < 90 * 60) return relative.format(Math.ceil(seconds / 60), "minute");
  const then = new Date(Date.now() + seconds * 1000);
  if (seconds < 24 * 3600) return relative.format(Math.round(seconds / 3600), "hour");
  return `on ${then.toLocaleDateString("en", { weekday: "long", month: "long", day: "numeric" })}`;
}

const sentence = (text) => text.replace(/^./, (c) => c.toUpperCase()).replace(/(?<![.!?])$/, ".");

/** For a request that the server refused or never got. */
export function explainRefusal({ type, message, retryAfter }) {
  const later = retryAfter ? when(retryAfter) : "in a moment";
  const known = {
    unreachable: "The tutor could not be reached. Check your connection, then try again.",
    unavailable: `The tutor is busy or restarting. Try again ${later}.`,
    rate_limited: `That was too many requests in a short time. Try again ${later}.`,
    quota_exceeded: `You have used up your allowance for now. You can ask again ${later}.`,
    queue_full: "Too many of your messages are waiting. Let the tutor answer them, then send this one.",
    paused: PAUSED,
    too_large: "That message is too long. Shorten it and send it again.",
    unauthorized: `${sentence(message)} Open the tutor again from your course site.`,
    forbidden: "This conversation belongs to someone else. Start a new one.",
    not_found: "This conversation no longer exists. Start a new one.",
    validation_error: `${sentence(message)} Change it and try again.`,
  };
  return known[type] ?? `${sentence(message)} Try again, and tell your teacher if it keeps happening.`;
}

const NEXT_STEPS = {
  rate_limited: "Wait a minute, then try again.",
  content_filtered: "Try asking in other words.",
  output_truncated: "Ask the tutor to continue, or ask for less at a time.",
  context_overflow: "Start a new conversation, or send a shorter message.",
  round_budget: "Try a narrower question.",
};

/** For a turn that ended in an error. */
export function explainEnding({ code, message }) {
  const cause = sentence(message || "The answer failed.");
  if (/[.!?] \S/.test(cause)) return cause; // it has a second sentence, with its own advice
  return `${cause} ${NEXT_STEPS[code] ?? "Try again, and tell your teacher if it keeps happening."}`;
}

export const PAUSED =
  "Your teacher has paused the tutor. You can read your conversations, and ask again once it is back on.";

export const MODES = {
  quote: {
    badge: "Quote mode",
    note: "Answers are quotes from the course, not written by an AI.",
  },
  budget_spent: {
    badge: "Quote mode",
    note: "Answers are quotes from the course, not written by an AI.",
    notice: "The course's budget for AI answers is spent. Until it renews, the tutor quotes the course instead.",
  },
  model: { note: "AI answers can be wrong, so check the sources." },
};

export const whoReads = ({ transcripts }) => transcripts
  ? "Teachers can read your conversations, without your name."
  : "Teachers cannot read your conversations.";

export const howLong = ({ retention_days: days }) => days
  ? `A conversation is erased after ${number(days)} ${days === 1 ? "day" : "days"} without use.`
  : "Conversations are kept until you erase them.";

const TOOLS = {
  course_material_search: ["Searching the course", "Searched the course"],
  azure_ai_search: ["Searching the course", "Searched the course"],
  document_lookup: ["Reading a course page", "Read a course page"],
  course_structure: ["Looking at the course outline", "Looked at the course outline"],
  course_progress: ["Checking your progress", "Checked your progress"],
  ask_multiple_choice_question: ["Writing a question", "Wrote a question"],
};

export function describeCall(name, query, finished) {
  const tool = (name ?? "a tool").replaceAll("_", " ");
  const forms = Object.hasOwn(TOOLS, name) ? TOOLS[name] : [`Using ${tool}`, `Used ${tool}`];
  return forms[finished ? 1 : 0] + (typeof query === "string" && query ? ` for “${query}”` : "");
}
