/**
 * An open conversation: its turns, and the one stream that keeps them current.
 *
 * At most one turn is followed at a time, the oldest unfinished one, and only while there is one.
 * Whenever a stream ends, for whatever reason, the stored turn has the last word. It comes with the
 * stream's ending, or else is read.
 */

import { newKey } from "./stream.js";
import { tellOtherTabs } from "./tabs.js";
import { Turn } from "./turn.js";

const RETRY_MS = 1500;
const pause = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));

function byTurn(rows) {
  const groups = new Map(rows.map((row) => [row.turn_id, []]));
  for (const row of rows) groups.get(row.turn_id).push(row);
  return groups;
}

export class Conversation {
  /** By id, oldest first. The greeting belongs to no turn, and has the id null. */
  turns = new Map();
  /** The cursor of the turns before these, or null if there are none. */
  earlier = null;
  suggestions = [];
  #api;
  #on;
  #follower = null;
  #loaded = false;
  #closed = false;
  #reads = 0;
  #endReadAt = 0;
  #readAt = new WeakMap();
  #lastOrder = 0; // no message up to this order number is missing
  #againKey = newKey();

  /** `listeners`: change(), settled(turn), standing({chatbot, allowance}), connection(connected), failure(error), gone(). */
  constructor(api, id, listeners) {
    this.#api = api;
    this.id = id;
    this.#on = (name, value) => this.#closed || listeners[name](value);
  }

  /** One to send to, and not to show. */
  static unseen(api, id) {
    const conversation = new Conversation(api, id, {});
    conversation.close();
    return conversation;
  }

  get activeTurn() {
    return [...this.turns.values()].find((turn) => turn.active);
  }

  /** A turn stays stored while it is answered again, and comes back into view if that fails. */
  get shown() {
    const turns = [...this.turns.values()];
    const hidden = new Set(turns.filter(({ ending }) => !ending || ending === "done").map(({ replaces }) => replaces));
    return turns.filter(({ id }) => !hidden.has(id));
  }

  get lastTurn() {
    return [...this.turns.values()].at(-1);
  }

  get unused() {
    return this.#loaded && this.earlier === null && [...this.turns.keys()].every((id) => id === null);
  }

  close() {
    this.#closed = true;
    this.#follower?.abort();
  }

  /** Reads the last turns, and follows a turn if one is under way. */
  async sync() {
    await this.#read();
    if (this.activeTurn && !this.#follower) this.#follow(new AbortController());
  }

  async readEarlier() {
    const before = this.earlier;
    if (before === null) return;
    const number = ++this.#reads;
    const info = await this.#get(`/page?conversation_id=${this.id}&before=${before}`);
    if (!info || before !== this.earlier) return;
    const held = [...this.turns];
    this.turns = new Map([...this.#take(info, number).map((id) => [id, this.turns.get(id)]), ...held]);
    this.earlier = info.earlier;
    this.#on("change");
  }

  /**
   * Resolves once the server has accepted the message. The same `key` never sends twice. A `body`
   * with a `turn_id` takes that turn back, and without a `message` asks its question again.
   * `files` are those that the body names, to show until the turn has been read.
   */
  async send(body, key, signal, files = []) {
    const waiting = [...this.turns.values()].some((turn) => turn.state === "suspended");
    await this.#submit({ action: body.turn_id ? "ask-again" : "send-message", body, key }, signal, ({ data }) => {
      const [turn, old] = [this.#turn(data.turn_id), this.turns.get(body.turn_id)];
      [turn.question, turn.files] = "message" in body ? [body.message, files] : [old?.question, old?.files ?? []];
      turn.replaces = (old?.active && old.replaces) || body.turn_id;
      return turn;
    });
    // To show that its cards are closed, or that the turn before it is gone.
    if ((waiting || body.turn_id) && !this.#closed) this.sync().catch(() => {});
  }

  /** Until one is accepted, each try has the same key, so a double tap asks once. */
  async askAgain(turn) {
    await this.send({ turn_id: turn.id }, `${this.#againKey}-${turn.id}`);
    this.#againKey = newKey();
    turn.noteSetback(null);
  }

  async practise(body) {
    await this.#submit({ action: "practice", body }, null, ({ data }) => this.#turn(data.turn_id));
    this.sync().catch(() => {}); // for its opening message, and to close the cards before it
  }

  async answer(turn, call, result) {
    const answer = { type: "Data", data: { result } };
    const body = { tool_call_id: call.id, tool_name: call.name, answer };
    await this.#submit({ action: "tool-response", body }, null, () => {
      if (turn.state === "suspended") turn.state = "running";
      return turn;
    });
    if (call.name !== "practice_question") this.#read(turn).catch(() => {}); // whose mark is in the stream
  }

  async stop() {
    const turn = this.activeTurn;
    if (turn) await this.#call("POST", "stop", { turn_id: turn.id });
  }

  async rate(turn, messageId, rating) {
    await this.#call("PUT", `messages/${messageId}/feedback`, { rating });
    await this.#read(turn);
  }

  async suggest() {
    const last = this.lastTurn;
    if (!this.#loaded || this.suggestions.length || (last && last.ending !== "done")) return;
    const suggestions = await this.#call("POST", "suggestions");
    if (last !== this.lastTurn) return;
    this.suggestions = suggestions ?? [];
    this.#on("change");
  }

  #call(method, path, body) {
    return this.#api.call(method, `conversations/${this.id}/${path}`, body);
  }

  #turn(id) {
    if (!this.turns.has(id)) this.turns.set(id, new Turn(id));
    return this.turns.get(id);
  }

  #stream(options, { signal }) {
    const onConnection = (connected) => this.#on("connection", connected);
    return this.#api.stream(this.id, { ...options, signal, onConnection });
  }

  async #submit(request, signal, turnOf) {
    const follower = new AbortController();
    signal?.addEventListener("abort", () => follower.abort());
    const events = this.#stream(request, follower);
    const first = (await events.next().finally(() => this.#on("connection", true))).value;
    const turn = turnOf(first);
    this.#readAt.set(turn, ++this.#reads); // no read from before this knows better
    this.suggestions = [];
    tellOtherTabs(this.id);
    if (this.#closed || (this.#follower && this.activeTurn !== turn)) {
      await events.return(); // it is stored, and is followed when its time comes
    } else {
      this.#follower?.abort();
      turn.rewind();
      turn.apply(first);
      this.#follow(follower, turn, events);
    }
    this.#on("change");
  }

  async #follow(follower, turn = this.activeTurn, events = null) {
    this.#follower = follower;
    const { signal } = follower;
    while (turn && !signal.aborted) {
      try {
        if (!events) turn.rewind();
        const reads = this.#reads;
        const stored = await this.#consume(turn, events ?? this.#stream({}, follower));
        const ended = !turn.active;
        // A read that began meanwhile may know better than what the stream brought.
        const usable = reads === this.#reads && !this.activeTurn;
        await this.#readPatiently(this.activeTurn ? null : turn, signal, usable ? stored : null);
        if (!turn.active) this.#on("settled", this.#keptInsteadOf(turn) ?? turn);
        else if (!ended) await pause();
      } catch (error) {
        if (error.status === 404) this.turns.get(turn.replaces)?.noteSetback({});
        if (!signal.aborted) this.#on("failure", error);
        break;
      }
      [turn, events] = [this.activeTurn, null];
    }
    if (this.#follower === follower) this.#follower = null;
  }

  /** A repeat that fails is not stored, so its error is shown under the answer that stays. */
  #keptInsteadOf(turn) {
    const kept = turn.error && !this.turns.has(turn.id) ? this.turns.get(turn.replaces) : null;
    kept?.noteSetback(turn.error);
    return kept;
  }

  /** Gives the stored turn, if the ending has it. */
  async #consume(turn, events) {
    let stored;
    for await (const event of events) {
      // Asked for no turn in particular, the server may give a later one.
      if (event.type === "Started" && event.data.turn_id !== turn.id) return;
      turn.apply(event);
      stored = event.after_turn;
      // Citations travel only in Info; fetching them now lets markers link as they arrive.
      if (event.type === "ToolCall" && event.data.finished) this.#read(turn).catch(() => {});
      this.#on("change");
    }
    return stored;
  }

  async #readPatiently(turn, signal, stored) {
    for (; ; stored = null) {
      signal.throwIfAborted();
      try {
        await this.#read(turn, "/after-turn", stored);
        return this.#on("connection", true);
      } catch (error) {
        if (error.status >= 400 && error.status < 500 && error.status !== 429) throw error;
        this.#on("connection", false);
        await pause();
      }
    }
  }

  /** An Info, or null if the conversation is gone. */
  async #get(query) {
    const info = await this.#api.call("GET", `conversations${query}`);
    if (info.current_conversation) return info;
    this.#on("gone");
    this.close();
    return null;
  }

  /** Reads one turn, by Info or another `route` that gives one; or else the last turns. `given` is a reply at hand. */
  async #read(only, route = "", given = null) {
    const number = ++this.#reads;
    const info = given ?? await this.#get(only ? `${route}?conversation_id=${this.id}&turn_id=${only.id}` : `/page?conversation_id=${this.id}`);
    if (!info) return;
    if (info.chatbot) this.#on("standing", info);
    if (only && !(info.turns.length && this.turns.has(only.id))) return this.#read(); // it was taken back
    const last = this.lastTurn;
    if (only) this.#take(info, number);
    else if (number > this.#endReadAt) this.#replaceEnd(info, number);
    else return;
    // Those that come after a turn are not stored, so a later read lacks them.
    if (info.suggested_messages?.length || last !== this.lastTurn) this.suggestions = info.suggested_messages ?? [];
    this.#on("change");
    // Another device has written before this turn, or the turn that it replaces may have gone.
    const orders = info.current_conversation_messages.map((message) => message.order_number);
    if (only && (orders[0] > this.#lastOrder + 1 || this.turns.has(only.replaces))) return this.#read();
    this.#lastOrder = Math.max(this.#lastOrder, ...orders);
  }

  /** Earlier turns stay if they join on. A later one that the Info lacks was taken back, unless it is newer than the read. */
  #replaceEnd(info, number) {
    const held = [...this.turns.keys()];
    const ids = this.#take(info, number);
    const start = info.earlier === null ? 0 : held.indexOf(ids[0]);
    if (start <= 0) this.earlier = info.earlier;
    const newer = held.filter((id) => this.#readAt.get(this.turns.get(id)) > number);
    const kept = [...held.slice(0, Math.max(start, 0)), ...ids, ...newer];
    this.turns = new Map(kept.map((id) => [id, this.turns.get(id)]));
    [this.#endReadAt, this.#loaded] = [number, true];
  }

  /** Stores an Info's turns, and gives their ids. `number` is that of the read. */
  #take(info, number) {
    const messages = byTurn(info.current_conversation_messages);
    const citations = byTurn(info.current_conversation_message_citations);
    const greeting = messages.has(null) ? [{ id: null, state: "ended", ending: "done" }] : [];
    return [...greeting, ...info.turns].map((row) => {
      const turn = this.#turn(row.id);
      if (this.#readAt.get(turn) > number) return row.id; // overtaken by a later request
      this.#readAt.set(turn, number);
      turn.store(row, messages.get(row.id) ?? [], citations.get(row.id) ?? []);
      return row.id;
    });
  }
}
