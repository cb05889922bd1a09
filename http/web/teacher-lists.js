/** Lists of questions and conversations, and the dialog that shows a transcript. */

import { h, iconButton } from "./dom.js";
import { parseBlocks, renderBlock } from "./markdown.js";

const LISTS = {
  uncovered: {
    about: "The tutor searched the course for these and found nothing that fits. They may show what the material lacks.",
    empty: "There are none in this period.",
  },
  marked_down: {
    about: "Learners gave these answers a thumbs down.",
    empty: "There are none in this period.",
  },
  conversations: {
    about: "Each learner has a pseudonym, the same in all their conversations with this tutor.",
    empty: "No conversation that you may read began in this period.",
  },
};
const ENDINGS = { stopped: "Stopped", error: "Ended in an error" };

const time = (moment) => h("time", { datetime: moment },
  new Date(moment).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" }));
const badge = (text) => text && h("span", { class: "badge" }, text);
const meta = (...parts) => h("p", { class: "meta" }, parts.filter(Boolean).map((part) => h("span", {}, part)));
const failure = (error) => h("p", { class: "notice error", role: "alert" }, error.message);

function answerOf({ answer, sources }) {
  return h("div", { class: "answer" },
    answer && h("div", { class: "prose" }, parseBlocks(answer).map((block) => renderBlock(block, {}))),
    answer === "" && h("p", { class: "hint" }, "No answer was given."),
    sources.length > 0 && h("ol", { class: "cited", "aria-label": "Sources" }, sources.map((source) => h("li", { dir: "auto" }, source))));
}

/**
 * A list that grows by a button. `get(cursor)` resolves to `{items, cursor}`, newest first.
 * With `upwards` the newest stands last, as in a conversation.
 */
function paged(get, show, { empty, upwards = false }) {
  const list = h("ol", { class: "rows" });
  const status = h("div", {}, h("p", { class: "hint" }, "Loading…"));
  const element = h("div", {}, upwards ? [status, list] : [list, status]);

  async function load(cursor, byButton) {
    const button = (label, from) => h("button", {
      class: "button",
      type: "button",
      onclick: ({ target }) => {
        target.disabled = true;
        load(from, true);
      },
    }, label);
    try {
      const page = await get(cursor);
      const rows = page.items.map((item) => h("li", { tabindex: -1 }, show(item)));
      if (upwards) list.prepend(...rows.toReversed());
      else list.append(...rows);
      if (page.cursor) status.replaceChildren(button("Show earlier", page.cursor));
      else status.replaceChildren(list.firstChild ? "" : h("p", { class: "empty" }, empty));
      if (byButton) rows[0]?.focus();
    } catch (error) {
      status.replaceChildren(failure(error), button("Try again", cursor));
      if (byButton) status.lastChild.focus();
    }
  }
  load(null, false);
  return element;
}

function showTranscript(get, id, learner) {
  const exchange = (item) => [
    meta(time(item.time), badge(item.no_good_passage && "No good passage"),
      badge({ 1: "Marked up", [-1]: "Marked down" }[item.rating]), badge(ENDINGS[item.ending])),
    h("p", { class: "said", dir: "auto" }, h("span", { class: "unseen" }, "Learner: "), item.question),
    h("span", { class: "unseen" }, "Tutor: "),
    answerOf(item),
  ];
  const dialog = h("dialog", { class: "modal transcript", "aria-labelledby": "transcript-title", onclose: () => dialog.remove() },
    h("div", { class: "top" },
      h("h2", { id: "transcript-title" }, `Conversation with ${learner}`),
      iconButton("close", "Close", { onclick: () => dialog.close() })),
    paged((cursor) => get(`conversations/${id}`, { cursor }), exchange, { upwards: true }));
  document.body.appendChild(dialog).showModal();
}

/** `get(path, query)` asks about the chosen chatbot and period. */
export function listOf(kind, chatbot, get) {
  if (kind === "conversations" && !chatbot.transcripts) {
    return [h("p", { class: "empty" }, "Transcripts are off, and learners are told that you cannot read their conversations.")];
  }
  const opener = (id, learner, text) =>
    h("button", { class: "words", type: "button", dir: "auto", "aria-haspopup": "dialog", onclick: () => showTranscript(get, id, learner) },
      h("span", {}, text || "(No question)"));
  const conversation = ({ id, learner, opening, questions, created_at }) =>
    [opener(id, learner, opening), meta(learner, time(created_at), `${questions} question${questions === 1 ? "" : "s"}`)];
  const question = (item) => [
    item.learner ? opener(item.conversation_id, item.learner, item.question)
      : h("p", { class: "withheld" }, "Hidden, because transcripts were off."),
    meta(item.learner, time(item.time), ENDINGS[item.ending]),
    kind === "marked_down" && (item.learner
      ? h("details", {}, h("summary", {}, "The answer"), answerOf(item)) : answerOf(item)),
  ];
  const { about, empty } = LISTS[kind];
  return [
    h("p", { class: "hint" }, about),
    kind === "conversations"
      ? paged((cursor) => get("conversations", { cursor }), conversation, { empty })
      : paged((cursor) => get("questions", { only: kind, cursor }), question, { empty }),
  ];
}
