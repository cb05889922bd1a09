// @ts-check
/** Seeded random runs of the outbox: typing, sends, stalls, refusals, reloads, tabs and changes of user. */

import { ANONYMOUS, isEmpty, Outbox } from "../../../http/web/outbox.js";

const PEOPLE = ["ada", "bob", ANONYMOUS];
const STEPS = 120;

/**
 * @typedef {import("../../../http/web/outbox.js").Store} Store
 * @typedef {{store: Store, person: string, outbox: Outbox, life: {over: boolean}, stale: boolean}} Tab
 * @typedef {{person: string, place: string, text: string, at: number, tab: Tab}} Press  of Send
 * @typedef {{text: string, person: string, conversation: string}} Stored
 */

/** @param {unknown} holds @param {string} promise */
function assert(holds, promise) {
  if (!holds) throw new Error(promise);
}

/** @returns {Store} */
function memory() {
  const values = new Map();
  return {
    get: (key) => values.get(key) ?? null,
    set: (key, value) => void (value ? values.set(key, value) : values.delete(key)),
    keys: () => [...values.keys()].sort(),
  };
}

/** @param {string} text */
const wordsIn = (text) => text.match(/w\d+/g) ?? [];

async function microtasks() {
  for (let n = 0; n < 30; n++) await undefined;
}

class World {
  now = 0;
  serial = 0;
  here = PEOPLE[0];
  healthy = false;
  shared = memory();
  /** @type {Tab[]} */ tabs = [];
  /** @type {(() => void)[]} requests under way, which end in any order */ network = [];
  /** @type {Map<string, {owner: string, made?: boolean}>} */ conversations = new Map();
  /** @type {Map<string, Stored & {body: string}>} by conversation and key, as the server does */ stored = new Map();
  /** @type {Map<string, Set<string>>} who has had each word before their eyes */ seenBy = new Map();
  /** @type {Press[]} */ presses = [];
  /** @type {Map<string, string>} whose page first showed each word */ typedInto = new Map();

  /** @param {number} seed */
  constructor(seed) {
    this.seed = seed * 7919;
    for (const owner of [...PEOPLE, ...PEOPLE]) this.conversations.set(`c${this.serial++}`, { owner });
    this.tabs.push(this.load(memory()));
  }

  /** @param {number} n */
  below(n) {
    this.seed = (this.seed * 48271) % 2147483647;
    return this.seed % n;
  }

  /** @template T @param {T[]} items */
  any(items) {
    return items[this.below(items.length)];
  }

  /**
   * A request that may fail before the server acts, after it has, or fail first and arrive later.
   * @template T @param {{over: boolean}} life @param {() => T} serve @returns {Promise<T>}
   */
  request(life, serve) {
    return new Promise((resolve, reject) => this.network.push(() => {
      const fate = this.healthy ? "ok" : this.any(["ok", "ok", "ok", "ok", "lost", "reply lost", "late", "refused"]);
      if (fate === "late") this.network.push(serve);
      const result = fate === "ok" || fate === "reply lost" ? serve() : undefined;
      if (life.over) return;
      if (fate === "ok") resolve(/** @type {T} */ (result));
      else reject({ status: fate === "refused" ? 429 : 0 });
    }));
  }

  /** @param {Store} store @returns {Tab} */
  load(store) {
    const [person, life] = [this.here, { over: false }];
    /** @param {Store} real @returns {Store} a page that is gone writes nothing */
    const guarded = (real) => ({ ...real, set: (key, value) => void (life.over || real.set(key, value)) });
    const outbox = new Outbox({
      chatbot: "bot",
      person,
      shared: guarded(this.shared),
      tab: guarded(store),
      newKey: () => `k${this.serial++}`,
      now: () => this.now,
      identify: () => {
        // The site answers as of the question, or of the answer if that sends the page away.
        const asked = this.here;
        return this.request(life, () => (asked === person ? this.here : asked));
      },
      page: async () => `page${this.below(3)}`,
      create: () => this.request(life, () => {
        const id = `c${this.serial++}`;
        this.conversations.set(id, { owner: person, made: true });
        return id;
      }),
      deliver: ({ key, text, page, conversation }) => this.request(life, () => {
        const [name, body] = [`${conversation} ${key}`, JSON.stringify([text, page])];
        assert(this.conversations.get(conversation)?.owner === person, "sent to its sender's conversation");
        assert((this.stored.get(name)?.body ?? body) === body, "a key keeps its body");
        if (!this.stored.has(name)) this.stored.set(name, { text, person, conversation, body });
      }),
      onChange() {},
      onMoved() {},
      onFailure() {},
      onOtherPerson: () => (tab.stale = true),
    });
    const tab = { store, person, outbox, life, stale: false };
    outbox.flush();
    return tab;
  }

  /** @param {Tab} tab */
  reload(tab) {
    tab.life.over = true;
    this.tabs[this.tabs.indexOf(tab)] = this.load(tab.store);
  }

  /** @param {Tab} tab */
  shown({ outbox }) {
    return [outbox.draft, ...outbox.messages].flatMap(({ text }) => wordsIn(text));
  }

  /** @param {Tab} tab @param {string} place @param {string} text */
  press(tab, place, text) {
    this.presses.push({ person: this.here, place, text: text.trim(), at: this.serial++, tab });
  }

  step() {
    const tab = this.any(this.tabs);
    const { outbox } = tab;
    const type = () => {
      const word = `w${this.serial++}`;
      this.seenBy.set(word, new Set([this.here]));
      outbox.draft = { ...outbox.draft, text: `${outbox.draft.text} ${word}` };
    };
    const send = () => {
      if (isEmpty(outbox.draft)) type();
      this.press(tab, outbox.place, outbox.draft.text);
      outbox.send();
    };
    const own = [...this.conversations].filter(([, { owner }]) => owner === tab.person).map(([id]) => id);
    const byHand = [type, send, send, send,
      () => (outbox.place = this.below(3) ? this.any(own) : outbox.blank()),
      () => outbox.messages.length && outbox.takeBack(this.any(outbox.messages).key),
      () => {
        const unsent = outbox.messages.filter(({ status, conversation }) => status === "unsent" && conversation === outbox.place);
        for (const { text } of unsent) this.press(tab, outbox.place, text);
        outbox.retry(outbox.place);
      },
    ];
    const settle = () => this.network.splice(this.below(this.network.length || 1), 1)[0]?.();
    const others = [...Array(12).fill(settle),
      () => outbox.flush(),
      () => outbox.check().catch(() => {}),
      () => this.below(2) || this.reload(tab),
      () => this.tabs.length < 3 && this.tabs.push(this.load(memory())),
      () => {
        const boxes = tab.store.keys().filter((key) => key.endsWith(":draft"));
        if (this.tabs.length < 2 || boxes.length) return;
        tab.life.over = true;
        this.tabs.splice(this.tabs.indexOf(tab), 1);
      },
      () => {
        if (this.below(2)) return;
        [this.here, this.now] = [this.any(PEOPLE), this.now + 10_000];
      },
    ];
    this.now += this.below(50);
    if (this.below(3)) return this.any(others)();
    // Whoever uses a page that has not yet noticed them sees what is on it.
    for (const word of this.shown(tab)) this.seenBy.get(word)?.add(this.here);
    this.any(byHand)();
  }

  async settle() {
    await microtasks();
    for (const tab of this.tabs) if (tab.stale) this.reload(tab);
    for (const tab of this.tabs) {
      for (const word of this.shown(tab)) {
        // What somebody types into another's page may stay there, unsent. The reverse is a leak.
        const typedHere = this.typedInto.get(word) ?? tab.person;
        this.typedInto.set(word, typedHere);
        assert(typedHere === tab.person || (tab.person !== ANONYMOUS && this.seenBy.get(word)?.has(tab.person)), `${word} stays private`);
      }
    }
  }

  /** Mends the network and lets each person back in. Gives all the words that they then see. */
  async recover() {
    this.healthy = true;
    const shown = new Set();
    for (const person of PEOPLE) {
      this.here = person;
      for (const tab of this.tabs) this.reload(tab);
      while (this.network.length) {
        this.network.shift()?.();
        await this.settle();
      }
      for (const tab of this.tabs) {
        assert(tab.outbox.messages.every(({ status }) => status === "unsent"), "nothing is left half sent");
        for (const word of this.shown(tab)) shown.add(word);
      }
    }
    return shown;
  }

  /** @param {Set<string>} shown */
  judge(shown) {
    const stored = [...this.stored.values()];
    for (const word of this.seenBy.keys()) {
      const copies = stored.filter(({ text }) => wordsIn(text).some((other) => other === word));
      assert(copies.length || shown.has(word), `${word} is sent, or still there`);
    }
    /** @type {Map<string, Press>} */
    const last = new Map();
    for (const { text, person, conversation } of stored) {
      const presses = this.presses.filter((press) => press.text === text && press.person === person);
      const made = this.conversations.get(conversation)?.made;
      assert(presses.length, `"${text}" is sent as the person who pressed Send`);
      assert(presses.some(({ place }) => place === conversation || (made && place.startsWith("new:"))), `"${text}" goes where it was typed`);
      const copies = stored.filter((other) => other.text === text && other.person === person);
      assert(copies.length <= new Set(presses.map(({ place }) => place)).size, `"${text}" is sent once`);
      // One that was sent again by hand has taken a new place in line.
      if (this.presses.filter((press) => wordsIn(press.text).some((word) => wordsIn(text).some((w) => w === word))).length > 1) continue;
      const before = last.get(conversation);
      const overtaken = before?.tab === presses[0].tab && before.at > presses[0].at;
      // A copy that arrives late, after the page has given the message back, is beyond its control.
      assert(!overtaken || wordsIn(text).some((word) => shown.has(word)), `"${text}" keeps its turn`);
      last.set(conversation, presses[0]);
    }
    return stored.length;
  }
}

/**
 * Throws if a promise is broken, naming the seed. Gives the number of messages that were stored.
 * @param {number} seeds
 */
export async function simulate(seeds) {
  let stored = 0;
  for (let seed = 1; seed <= seeds; seed++) {
    const world = new World(seed);
    try {
      for (let n = 0; n < STEPS; n++) {
        world.step();
        await world.settle();
      }
      stored += world.judge(await world.recover());
    } catch (cause) {
      throw new Error(`seed ${seed}`, { cause });
    }
  }
  return stored;
}
