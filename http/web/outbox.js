// @ts-check
/**
 * All that one person has typed and the server has yet to accept. No DOM, network or timers.
 *
 * What they typed is sent once, to the conversation and as the person it was typed for, or is
 * still theirs to see: in the box, or marked as not sent. That rests on these rules.
 *
 * - A message is stored before it leaves the box, and stays until the server accepts it.
 * - Its key and body never change, even if it goes back to the box and is sent again. So any tab
 *   may deliver it, any number of times, and the server stores it once.
 * - It goes out only after a check, begun once it was typed, has found the same person here.
 * - Words pass to another person only if that person has signed in. A visitor may be anybody.
 * - A conversation's messages go one at a time, oldest first. Conversations do not wait for each other.
 */

/**
 * @typedef {object} Store  Writing null removes a key.
 * @property {(key: string) => string | null} get
 * @property {(key: string, value: string | null) => void} set
 * @property {() => string[]} keys
 *
 * @typedef {object} Message
 * @property {string} key  its Idempotency-Key
 * @property {string} conversation  an id, or the stand-in of a conversation that is yet to be made
 * @property {string} text
 * @property {{id: string}[]} attachments  files that the server already has
 * @property {string} [replaces]  the turn whose question this is an edit of
 * @property {string | null} [page]  the course page being read; set once, by the check
 * @property {number} at
 * @property {"unchecked" | "ready" | "held"} state  a held one waits for the learner to act
 *
 * @typedef {object} Draft  What is in the box.
 * @property {string} text
 * @property {{id: string}[]} attachments
 * @property {{turn: string, conversation: string, aside: Draft}} [editing]  `aside` was in the box before
 * @property {Message} [before]  the message that this was, until it was taken back
 *
 * @typedef {{status?: number, type?: string}} Failure  as an ApiError
 *
 * @typedef {object} Surroundings
 * @property {string} chatbot
 * @property {string} person
 * @property {Store} shared  by all tabs
 * @property {Store} tab
 * @property {() => string} newKey
 * @property {() => number} now  in milliseconds
 * @property {() => Promise<string>} identify  who is here now
 * @property {() => Promise<string | null>} page
 * @property {() => Promise<string>} create  makes a conversation
 * @property {(message: Message, signal: AbortSignal) => Promise<void>} deliver
 * @property {() => void} onChange
 * @property {() => void} onMoved  the conversation in use has been made
 * @property {(failure: Failure) => void} onFailure
 * @property {(person: string) => void} onOtherPerson  this outbox has stopped for good
 */

/** Stands for whoever holds this browser's anonymous token, or is about to get one. */
export const ANONYMOUS = "anonymous";

/** @type {Draft} */
const EMPTY = { text: "", attachments: [] };
const STAND_IN = "new:";
// Nobody signs out, and somebody else in, this fast.
const SAME_HANDS_MS = 5000;
const NOTES_KEPT = 20; // of which conversation a stand-in became

/** @param {string} conversation */
export const isMade = (conversation) => !conversation.startsWith(STAND_IN);

/** @param {Draft} draft */
export const isEmpty = ({ text, attachments }) => !text.trim() && !attachments.length;

/** Whether trying again, with nothing changed, may work. After a 401 that takes getting in again.
 * @param {Failure} failure */
const isPassing = ({ status = 0 }) => status === 0 || status === 401 || status >= 500;

/** @param {Draft[]} drafts @returns {Draft} */
function joined(...drafts) {
  const filled = drafts.filter((draft) => !isEmpty(draft));
  if (filled.length < 2) return filled[0] ?? EMPTY;
  return {
    text: filled.map(({ text }) => text).join("\n\n"),
    attachments: filled.flatMap(({ attachments }) => attachments),
  };
}

/** @param {Draft} draft  @returns {Draft} with what an edit had put aside back in it */
const plain = ({ editing, ...draft }) => (editing ? joined(editing.aside, draft) : draft);

/** @param {Pick<Message, "conversation" | "text" | "attachments" | "replaces">} message */
const contentOf = ({ conversation, text, attachments, replaces }) =>
  JSON.stringify([conversation, text, attachments, replaces]);

export class Outbox {
  #around;
  #place;
  #closed = false;
  #sends = 0;
  #released = Promise.resolve();
  /** @type {Map<string, number>} messages that this tab is checking, each with its number among the sends */
  #checking = new Map();
  /** @type {Set<{draft: Draft}>} what was in the box as each running check began */
  #before = new Set();
  /** @type {Map<string, {key: string, abort: AbortController}>} by conversation */
  #going = new Map();
  /** @type {Set<string>} conversations whose last try failed */
  #stalled = new Set();
  /** @type {Map<string, Promise<void>>} by stand-in */
  #making = new Map();

  /** @param {Surroundings} around */
  constructor(around) {
    this.#around = around;
    const name = this.#name("place");
    this.#place = around.tab.get(name) ?? around.shared.get(name) ?? this.blank();
  }

  /** The conversation in use. */
  get place() {
    return this.#place;
  }

  set place(conversation) {
    const { tab, shared } = this.#around;
    this.#place = conversation;
    tab.set(this.#name("place"), conversation);
    if (isMade(conversation)) shared.set(this.#name("place"), conversation);
    const { editing } = this.draft;
    if (editing && editing.conversation !== conversation) this.draft = plain(this.draft);
    this.#around.onChange();
  }

  /** A place for a conversation that its first message will make. */
  blank() {
    return `${STAND_IN}${this.#around.now()}:${this.#around.newKey()}`;
  }

  /** Makes that conversation now. */
  make(standIn = this.#place) {
    const making = this.#making.get(standIn) ?? this.#make(standIn).finally(() => this.#making.delete(standIn));
    this.#making.set(standIn, making);
    return making;
  }

  /** Moves to the conversation that any tab has made for this one's stand-in. */
  follow() {
    const made = this.#around.shared.get(this.#name(`made:${this.#place}`));
    if (!made) return;
    this.place = made;
    this.#around.onMoved();
  }

  get draft() {
    return this.#draftOf(this.#around.person);
  }

  set draft(draft) {
    if (this.#closed) return;
    this.#keep(this.#around.person, draft);
    this.#around.onChange();
  }

  /** Changes whenever any tab erases this person's data. */
  get erasure() {
    return this.#around.shared.get(this.#name("erased"));
  }

  /** Oldest first. An "unsent" one goes nowhere until the learner acts. */
  get messages() {
    return this.#messages().map((message) => {
      const moving = message.state === "ready" || (message.state === "unchecked" && this.#checking.has(message.key));
      const stalled = this.#stalled.has(message.conversation);
      return { ...message, status: moving ? (stalled ? "stalled" : "sending") : "unsent" };
    });
  }

  /** All that has yet to reach the server, in the order that it was typed. */
  get unsentText() {
    return joined(...this.#messages(), plain(this.draft)).text;
  }

  /** Sends what is in the box, or else `given`, such as a suggestion.
   * @param {Draft} [given] */
  send(given) {
    if (this.#closed) return;
    this.follow();
    const draft = given ?? this.draft;
    const { attachments, editing, before } = draft;
    const typed = { conversation: this.#place, text: draft.text.trim(), attachments, replaces: editing?.turn };
    const repeat = before && contentOf(before) === contentOf(typed);
    this.#submit(repeat ? before : { ...typed, key: this.#around.newKey() });
    if (given) return;
    this.draft = editing?.aside ?? EMPTY;
    this.#notTyped();
  }

  /** Sends a conversation's unsent messages again, in order.
   * @param {string} conversation */
  retry(conversation) {
    for (const { status, ...message } of this.messages) {
      if (message.conversation === conversation && status === "unsent") this.#submit(message);
    }
    this.flush();
  }

  /** Moves a message back to the box, ahead of what is there.
   * @param {string} key */
  takeBack(key) {
    const message = this.#message(key);
    if (!message || this.#closed) return;
    const { text, attachments, conversation, replaces } = message;
    const [draft, present] = [{ text, attachments, before: message }, plain(this.draft)];
    this.#keep(this.#around.person, replaces && conversation === this.#place
      ? { ...draft, editing: { turn: replaces, conversation, aside: present } }
      : joined(draft, present));
    this.#drop(message);
  }

  /** Puts a question into the box, to replace `turn` when it is sent.
   * @param {string} turn @param {string} text @param {{id: string}[]} [attachments] */
  edit(turn, text, attachments = []) {
    if (this.draft.editing?.turn === turn) return;
    this.draft = { text, attachments, editing: { turn, conversation: this.#place, aside: plain(this.draft) } };
  }

  cancelEdit() {
    this.draft = this.draft.editing?.aside ?? this.draft;
  }

  /** Forgets all that this person has typed, in every tab. */
  erase() {
    const { shared } = this.#around;
    for (const message of this.#messages()) this.#drop(message);
    for (const name of shared.keys()) if (name.startsWith(this.#name(""))) shared.set(name, null);
    shared.set(this.#name("erased"), this.#around.newKey());
    this.dropErasedDraft();
  }

  /** A draft from before an erasure is never shown. This takes it out of the tab's store too. */
  dropErasedDraft() {
    this.#keep(this.#around.person, this.draft);
    this.#around.onChange();
  }

  /**
   * Resolves to whether the same person is still here. If not, the outbox closes.
   * @param {() => Promise<string>} [identify]
   * @param {number} [since]  the first send that is as recent as this check
   */
  async check(identify = this.#around.identify, since = this.#sends) {
    const [began, before] = [this.#around.now(), { draft: this.draft }];
    this.#before.add(before);
    const person = await identify().finally(() => this.#before.delete(before));
    if (!this.#closed && person !== this.#around.person) {
      if (person !== ANONYMOUS && this.#around.now() - began < SAME_HANDS_MS) this.#handOver(person, since, before.draft);
      this.#closed = true;
      for (const { abort } of this.#going.values()) abort.abort();
      this.#around.onOtherPerson(person);
    }
    return !this.#closed;
  }

  /** Tries to deliver all that is ready, whichever tab it was typed in. */
  flush() {
    for (const { conversation } of this.#messages()) this.#pump(conversation);
  }

  /** @param {Omit<Message, "at" | "state">} message */
  #submit(message) {
    const at = Math.max(this.#around.now(), ...this.#messages().map((other) => other.at + 1));
    const number = this.#sends++;
    this.#checking.set(message.key, number);
    this.#put({ ...message, at, state: "unchecked" });
    this.#released = this.#release(message.key, number, this.#released);
  }

  /**
   * Checks who is here, and makes a message ready once the one before it is.
   * @param {string} key @param {number} number @param {Promise<unknown>} previous
   */
  async #release(key, number, previous) {
    const latest = () => this.#checking.get(key) === number; // it may have been taken back and sent anew
    try {
      await undefined; // `send` empties the box first, or the check would take that for typing
      const [same, page] = await Promise.all([this.check(undefined, number), this.#around.page()]);
      await previous;
      if (!same || this.#closed || !latest()) return;
      this.#checking.delete(key);
      const stored = this.#message(key);
      if (stored?.state === "unchecked") this.#put({ page, ...stored, state: "ready" });
    } catch (failure) {
      if (latest() && this.#checking.delete(key)) this.#hold(key, /** @type {Failure} */ (failure));
      await previous;
    }
    this.flush();
  }

  /** @param {string} conversation */
  async #pump(conversation) {
    while (!this.#closed && !this.#going.has(conversation)) {
      const next = this.#messages().find(({ state, conversation: its }) => its === conversation && state === "ready");
      if (!next) return void this.#stalled.delete(conversation);
      const abort = new AbortController();
      this.#going.set(conversation, { key: next.key, abort });
      try {
        if (isMade(conversation)) await this.#around.deliver(next, abort.signal);
        else await this.make(conversation);
        this.#stalled.delete(conversation);
        if (isMade(conversation)) this.#remove(next);
      } catch (error) {
        const failure = /** @type {Failure} */ (error);
        if (abort.signal.aborted || this.#closed) continue;
        if (!isPassing(failure)) {
          this.#hold(next.key, failure);
          continue;
        }
        this.#stalled.add(conversation);
        this.#around.onChange();
        return this.#around.onFailure(failure);
      } finally {
        this.#going.delete(conversation);
      }
    }
  }

  /** @param {string} standIn */
  async #make(standIn) {
    const { shared } = this.#around;
    const name = this.#name(`made:${standIn}`);
    const created = shared.get(name) ?? (await this.#around.create());
    if (this.#closed) return;
    // Another tab may have made it meanwhile. The first choice stands, and every tab follows it.
    const conversation = shared.get(name) ?? created;
    shared.set(name, conversation);
    const notes = shared.keys().filter((other) => other.startsWith(this.#name("made:")) && other !== name);
    for (const old of notes.sort().slice(0, -NOTES_KEPT)) shared.set(old, null);
    for (const message of this.#messages()) {
      if (message.conversation === standIn) this.#put({ ...message, conversation });
    }
    this.follow();
    this.#pump(conversation);
  }

  /** @param {Message} message */
  #remove(message) {
    this.#around.shared.set(this.#name(`message:${message.key}`), null);
    this.#around.onChange();
  }

  /**
   * Holds a message, and those behind it, which may not make sense without it. A lone one goes
   * back to the box, if that is empty.
   * @param {string} key @param {Failure} failure
   */
  #hold(key, failure) {
    const refused = this.#message(key);
    if (this.#closed || !refused) return;
    // An edit that comes too late can still be asked as a new question.
    if (failure.type === "cannot_take_back") this.#put({ ...refused, replaces: undefined });
    const held = this.#messages().filter(({ conversation, at }) => conversation === refused.conversation && at >= refused.at);
    for (const message of held) this.#put({ ...message, state: "held" });
    const here = refused.conversation === this.#place || failure.status === 404;
    if (held.length === 1 && here && isEmpty(this.draft)) {
      this.takeBack(key);
      this.#notTyped();
    }
    this.#around.onFailure(failure);
  }

  /** A message has left the box, or come back to it. A running check must not undo that, nor take it for typing. */
  #notTyped() {
    for (const before of this.#before) before.draft = this.draft;
  }

  /**
   * What was typed while the check ran was typed by the person whom it found, so it goes to their box.
   * @param {string} person @param {number} since @param {Draft} before
   */
  #handOver(person, since, before) {
    const theirs = this.#messages().filter(({ key, page }) => page === undefined && (this.#checking.get(key) ?? -1) >= since);
    const { text, attachments } = this.draft;
    const added = {
      text: text.startsWith(before.text) ? text.slice(before.text.length) : before.text.startsWith(text) ? "" : text,
      attachments: attachments.slice(before.attachments.length),
    };
    const sent = theirs.map((message) => ({ text: message.text, attachments: message.attachments }));
    this.#keep(person, joined(plain(this.#draftOf(person)), ...sent, added));
    this.#keep(this.#around.person, before);
    for (const message of theirs) this.#drop(message);
  }

  /** @param {string} what */
  #name(what, person = this.#around.person) {
    return `${this.#around.chatbot}:${person}:${what}`;
  }

  /** @param {string} person @returns {Draft} */
  #draftOf(person) {
    const { erased, draft } = JSON.parse(this.#around.tab.get(this.#name("draft", person)) ?? "{}");
    return draft && erased === this.#around.shared.get(this.#name("erased", person)) ? draft : EMPTY;
  }

  /** @param {string} person @param {Draft} draft */
  #keep(person, draft) {
    const erased = this.#around.shared.get(this.#name("erased", person));
    const worthKeeping = draft.text || draft.attachments.length || draft.editing;
    this.#around.tab.set(this.#name("draft", person), worthKeeping ? JSON.stringify({ erased, draft }) : null);
  }

  /** @param {string} key @returns {Message | null} */
  #message(key) {
    return JSON.parse(this.#around.shared.get(this.#name(`message:${key}`)) ?? "null");
  }

  /** Each has a key of its own in the store, so that no tab overwrites another's. */
  #messages() {
    const prefix = this.#name("message:");
    return this.#around.shared.keys()
      .flatMap((name) => (name.startsWith(prefix) && this.#message(name.slice(prefix.length))) || [])
      .sort((a, b) => a.at - b.at);
  }

  /** @param {Message} message */
  #put(message) {
    this.#around.shared.set(this.#name(`message:${message.key}`), JSON.stringify(message));
    this.#around.onChange();
  }

  /** @param {Message} message */
  #drop(message) {
    const going = this.#going.get(message.conversation);
    if (going?.key === message.key) going.abort.abort();
    this.#remove(message);
  }
}
