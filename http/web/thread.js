/**
 * The scrolling list of turns. It follows new text only while the reader stays at its end, and
 * after a send only until the question reaches the top, so a long answer is read from its start.
 */

import { announce, arrange, byId, h } from "./dom.js";
import { isPractice, SLOW_MS, TurnView } from "./turn-view.js";
import { unsentView } from "./unsent.js";

const NEAR_END = 24; // pixels
const RUN_REACH = 4; // turns, within which a learner is offered the way back to their practice
const scroller = byId("scroller");

export class Thread {
  #actions;
  #conversation = null;
  #views = new WeakMap();
  #unsent = new Map();
  #suggested = "";
  #timer = null;
  #watch = null;
  #cost = 0;
  #pinned = true;
  #holdQuestion = false;
  #top = 0;

  /** `actions`: those of TurnView and unsentView, suggest(text), earlier() and drawn(). */
  constructor(actions) {
    this.#actions = actions;
    scroller.addEventListener("scroll", () => this.#noteScroll());
    const observer = new ResizeObserver(() => this.#keepUp());
    observer.observe(byId("column"));
    observer.observe(scroller);
    byId("earlier").onclick = () => this.#showEarlier();
    byId("latest").onclick = () => {
      this.toEnd();
      scroller.focus({ preventScroll: true });
    };
  }

  /** `conversation` is null before there is one. */
  show(conversation) {
    this.#conversation = conversation;
    this.#draw();
    this.toEnd();
  }

  /** Shows the messages that the server has yet to accept. */
  showUnsent(messages) {
    const previous = this.#unsent;
    const keys = messages.map(({ key, status, stray }) => [key, status, stray].join());
    if (keys.join() === [...previous.keys()].join()) return;
    this.#unsent = new Map(keys.map((key, i) => [key, previous.get(key) ?? unsentView(messages[i], this.#actions)]));
    this.#draw();
  }

  /** Scrolls to a message that the learner has just sent. */
  toQuestion() {
    this.toEnd();
    this.#holdQuestion = true;
  }

  /** Adds earlier turns above, and keeps what the reader sees where it is. */
  async #showEarlier() {
    const [conversation, anchor] = [this.#conversation, byId("thread").firstChild];
    const seenAt = () => anchor.getBoundingClientRect().top;
    const before = seenAt();
    this.#pinned = false;
    if (!(await this.#actions.earlier()) || conversation !== this.#conversation) return;
    this.#draw();
    scroller.scrollTop += seenAt() - before;
    if (byId("earlier").hidden) scroller.focus({ preventScroll: true });
  }

  /** Draws soon. The costlier drawing gets, the rarer, so that typing and scrolling stay smooth. */
  changed() {
    this.#timer ??= setTimeout(() => this.#draw(), Math.max(30, 4 * this.#cost));
  }

  /** Streamed text is kept from screen readers; they hear it here, whole. */
  readOut(turn) {
    this.#draw();
    const spoken = this.#views.get(turn)?.spoken;
    if (spoken) announce(spoken);
  }

  #draw() {
    clearTimeout(this.#timer);
    this.#timer = null;
    const started = performance.now();
    const turns = this.#conversation?.shown ?? [];
    const active = this.#conversation?.activeTurn;
    const asked = turns.at(-1)?.byTeacher ? null : turns.findLast((turn) => turn.asked);
    const settled = !this.#unsent.size && !turns.some((turn) => turn.active && turn !== active);
    const run = turns.slice(-RUN_REACH).findLast((turn) => turn.parts.some(isPractice));
    const elements = turns.map((turn, i) => {
      if (!this.#views.has(turn)) this.#views.set(turn, new TurnView(turn, this.#actions));
      const view = this.#views.get(turn);
      const owed = turn.ending === "error" && turn.asked && !turns.slice(i + 1).some(({ question }) => question === turn.question);
      const last = turn === turns.at(-1);
      view.update(last, turn.active && turn !== active, settled && turn === asked, owed && !this.#unsent.size, last ? run : undefined);
      return view.element;
    });
    arrange(byId("thread"), [...elements, ...this.#unsent.values()]);
    byId("earlier").hidden = this.#conversation?.earlier == null;
    const fresh = !this.#unsent.size && (this.#conversation?.unused ?? true);
    byId("column").classList.toggle("fresh", fresh);
    this.#drawSuggestions(active || this.#unsent.size ? [] : this.#conversation?.suggestions ?? []);
    this.#actions.drawn();
    this.#keepUp();
    clearTimeout(this.#watch);
    if (active) this.#watch = setTimeout(() => this.#draw(), SLOW_MS / 4); // silence brings no other change
    this.#cost = Math.min(performance.now() - started, 250);
  }

  #drawSuggestions(suggestions) {
    const texts = this.#actions.chatbot().paused ? [] : suggestions.map((row) => row.message);
    if (texts.join("\n") === this.#suggested) return;
    this.#suggested = texts.join("\n");
    byId("suggestions").hidden = !texts.length;
    byId("suggestions").replaceChildren(...texts.map((text) =>
      h("button", { type: "button", dir: "auto", onclick: () => this.#actions.suggest(text) }, text)));
  }

  get #atEnd() {
    return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
  }

  #noteScroll() {
    const top = scroller.scrollTop;
    // Content that shrinks also lowers scrollTop, but leaves the view at the very end.
    const gap = scroller.scrollHeight - top - scroller.clientHeight;
    if (top < this.#top && gap > 2) this.#pinned = false;
    else if (top > this.#top && this.#atEnd) [this.#pinned, this.#holdQuestion] = [true, false];
    this.#top = top;
    byId("latest").hidden = this.#pinned || this.#atEnd;
  }

  #keepUp() {
    this.#noteScroll();
    const selection = getSelection();
    const selecting = !selection.isCollapsed && scroller.contains(selection.anchorNode);
    if (!this.#pinned || selecting) return;
    const turn = this.#holdQuestion && byId("thread").lastChild;
    // A question of many lines may leave the view, as long as the answer's start stays in it.
    const limit = turn
      ? Math.max(turn.offsetTop - 12, turn.lastChild.offsetTop - scroller.clientHeight / 3)
      : Infinity;
    scroller.scrollTop = Math.max(scroller.scrollTop, Math.min(limit, scroller.scrollHeight));
    this.#top = scroller.scrollTop;
    this.#pinned = this.#atEnd;
    byId("latest").hidden = this.#pinned;
  }

  toEnd() {
    scroller.scrollTop = scroller.scrollHeight;
    this.#top = scroller.scrollTop;
    [this.#pinned, this.#holdQuestion] = [true, false];
    byId("latest").hidden = true;
  }
}
