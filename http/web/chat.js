/** Joins the parts of the page, and turns what the learner does into requests. One Chat serves one person. */

import { manageData, showAllowance, showChatbot } from "./account.js";
import { getChatbot } from "./api.js";
import { setAddress } from "./back.js";
import { Composer, showProblem } from "./composer.js";
import { Conversation } from "./conversation.js";
import { adoptOldDraft, bodyOf, openOutbox, pageBeingRead } from "./delivery.js";
import { followLink } from "./devices.js";
import { announce, byId } from "./dom.js";
import { host } from "./host.js";
import { t } from "./language.js";
import { ANONYMOUS, isMade } from "./outbox.js";
import { Practice } from "./practice.js";
import { Referrals } from "./referrals.js";
import { Sidebar, titleFrom } from "./sidebar.js";
import { closeSource, openSource } from "./source.js";
import { ApiError } from "./stream.js";
import { onOtherTabs, tellOtherTabs } from "./tabs.js";
import { Thread } from "./thread.js";
import { stillArriving, Tray } from "./tray.js";
import { explainFileRefusal, explainRefusal, number } from "./wording.js";

const PAUSE_POLL_MS = 15_000;
const OUTAGE_POLL_MS = 3000;
const AWAY_MS = 30_000; // long enough to have used another device

/** For work that only freshens the page, and is done again soon anyway. */
const quietly = (promise) => promise?.catch((error) => {
  if (!(error instanceof ApiError)) throw error;
});

export class Chat {
  #api;
  #enter;
  #entering = false;
  #outbox;
  #thread;
  #sidebar;
  #composer;
  #tray;
  #referrals;
  #practice;
  #conversations = [];
  #listVersion = 0;
  #current = null;
  #titled = new Set();
  #sends = 0;
  #erasure;
  #anonymousToken;

  /** `enter(unsent)` gets the learner in again, asking for what that takes, and gives their conversations. */
  constructor(api, enter) {
    this.#api = api;
    this.#enter = enter;
    const outbox = openOutbox(api, {
      create: () => this.#create(),
      deliver: (message, signal) => this.#deliver(message, signal),
      onChange: () => this.#showOutbox(),
      onMoved: () => this.#attempt(() => this.#show()),
      onFailure: (error) => this.#undelivered(error),
      onOtherPerson: (person) => {
        if (person === ANONYMOUS && outbox.unsentText) host.tab.set(`${api.chatbot.id}:signed-out`, "yes");
        byId("app").hidden = true;
        location.reload(); // so that nothing of this person's stays, or arrives late
      },
    });
    [this.#outbox, this.#erasure, this.#anonymousToken] = [outbox, outbox.erasure, api.anonymousToken];
    const files = { read: ({ id }) => api.download(id), report: (error) => showProblem(explainFileRefusal(error)) };
    this.#tray = new Tray(api, outbox, files);
    const withdraw = (turn) => this.#attempt(() => this.#referrals.withdraw(turn));
    this.#referrals = new Referrals(api, {
      current: () => this.#current,
      open: (id) => this.#attempt(() => this.#open(id)),
      withdraw,
      onChange: () => this.#thread.changed(),
    });
    this.#practice = new Practice(api, {
      attempt: (action) => this.#attempt(action),
      current: () => this.#current,
      start: (body) => this.#practise(body),
      ask: (text) => this.#send({ text, attachments: [] }),
    });
    this.#thread = new Thread({
      ...files,
      drawRun: (element, turn, calls) => this.#practice.draw(element, turn, calls),
      practise: (run) => this.#practice.goOn(run),
      chatbot: () => api.chatbot,
      cite: (citation, button) => openSource(api, citation, button),
      answer: (turn, call, result) => {
        this.#composer.focus();
        this.#thread.toEnd();
        return this.#attempt(() => this.#current.answer(turn, call, result));
      },
      rate: (turn, id, rating) => this.#attempt(() => this.#current.rate(turn, id, rating)),
      retry: (turn) => this.#askAgain(this.#current, turn),
      askAnew: (turn) => this.#send({ text: turn.question ?? "", attachments: turn.files }),
      edit: (turn) => {
        outbox.edit(this.#current.lastTurn.id, turn.question ?? "", turn.files);
        byId("message").focus();
      },
      referral: (turn) => this.#referrals.of(turn.id),
      refer: (turn) => this.#referrals.offer(turn).then((send) => send && this.#attempt(send)),
      withdraw: (turn) => withdraw(turn.id),
      drawn: () => this.#referrals.draw(),
      suggest: (text) => this.#send({ text, attachments: [] }),
      earlier: () => this.#attempt(() => this.#current.readEarlier()),
      resend: () => this.#resend(),
      takeBack: (key) => {
        outbox.takeBack(key);
        byId("message").focus();
      },
    });
    this.#sidebar = new Sidebar({
      open: (id) => this.#attempt(() => this.#open(id)),
      create: () => this.#attempt(() => this.#startFresh()).then(() => this.#composer.focus()),
      rename: (id, title) => this.#attempt(() => this.#rename(id, title)),
      remove: (id) => this.#attempt(() => this.#remove(id)),
    });
    this.#composer = new Composer(outbox, {
      send: () => this.#send(),
      stop: () => this.#attempt(() => this.#current.stop()),
    });
    byId("open-data").onclick = () => this.#attempt(() => this.#manageData());
    Object.assign(byId("close-embed"), { hidden: !host.embedded, onclick: host.close });
    addEventListener("keydown", (event) => event.key === "Escape" && this.#escape(event));
    this.#watchSurroundings();
  }

  #watchSurroundings() {
    const catchUp = async () => document.hidden || ((await this.#checkPerson()) && this.#catchUp(true));
    document.addEventListener("visibilitychange", catchUp);
    addEventListener("online", catchUp);
    addEventListener("focus", catchUp);
    // A window that keeps its focus hears of no return, but for the learner's hands.
    let usedAt = Date.now();
    for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
      addEventListener(type, () => {
        if (Date.now() - usedAt > AWAY_MS) catchUp();
        usedAt = Date.now();
      }, { passive: true });
    }
    host.events.addEventListener("user", () => this.#checkPerson());
    // The next to open the panel may be someone else, who must not glimpse this conversation.
    host.events.addEventListener("closed", () => byId("app").classList.add("veiled"));
    host.events.addEventListener("opened", async () => {
      const same = await this.#checkPerson();
      byId("app").classList.remove("veiled");
      if (!same) return;
      this.#composer.focus();
      pageBeingRead(this.#api);
      this.#catchUp(true);
    });
    host.events.addEventListener("stored", () => this.#followStorage());
    // A hidden tab reads its conversation once it is shown, but lets go of a deleted one at once.
    onOtherTabs((id) => this.#catchUp(!document.hidden && id === this.#current?.id));
    setInterval(() => this.#api.chatbot.paused && !document.hidden && this.#freshenStanding(), PAUSE_POLL_MS);
  }

  async start(conversations) {
    const outbox = this.#outbox;
    this.#conversations = conversations;
    this.#showApp();
    outbox.dropErasedDraft();
    adoptOldDraft(this.#api, outbox);
    if (host.embedded || parent === window) this.#composer.focus();

    const wanted = [new URLSearchParams(location.search).get("conversation"), outbox.place, conversations[0]?.id];
    const waiting = outbox.messages.map(({ conversation }) => conversation).filter((place) => !isMade(place));
    const place = wanted.find((id) => waiting.includes(id) || conversations.some((row) => row.id === id));
    const opening = this.#attempt(() => (place || host.link ? this.#open(place) : this.#startFresh()));
    this.#tray.reportDropped();
    this.#reportSignOut();
    outbox.flush();
    pageBeingRead(this.#api);
    await opening;
    if (host.link && (await followLink(this.#api, host.link, conversations))) location.reload();
    quietly(this.#practice.refresh());
    await this.#freshenAllowance();
  }

  #reportSignOut() {
    const key = `${this.#api.chatbot.id}:signed-out`;
    if (host.tab.get(key) && this.#api.anonymous) showProblem(t("Your sign-in has ended. What you typed was not sent, and is back when you sign in again."));
    host.tab.set(key, null);
  }

  #showApp() {
    this.#showChatbot();
    byId("gate").hidden = true;
    byId("app").hidden = false;
    this.#composer.draw(); // it can be measured only now
  }

  async #enterAgain() {
    if (this.#entering) return;
    this.#entering = true;
    for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    byId("app").hidden = true;
    this.#list(await this.#enter(this.#outbox.unsentText));
    this.#entering = false;
    this.#showApp();
    this.#composer.focus();
    this.#outbox.flush();
    await this.#catchUp(true);
  }

  /** Resolves to whether the same person is known to be here. */
  async #checkPerson() {
    if (this.#entering) return false;
    try {
      return await this.#outbox.check(() => this.#api.identify(true));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status === 401) this.#enterAgain();
      return false;
    }
  }

  /** Runs what the learner asked for, and resolves to whether it worked. If not, says why. */
  async #attempt(action) {
    showProblem(null);
    try {
      await action();
      return true;
    } catch (error) {
      this.#report(error, () => this.#attempt(action));
      return false;
    }
  }

  #report(error, retry) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status === 401) return void this.#enterAgain();
    if (error.status === 403) this.#checkPerson();
    if (error.status === 404 || error.status === 409) this.#catchUp(true);
    if (error.status === 423 || error.status === 429) this.#freshenStanding();
    if (error.status === 423) return;
    const outage = error.status === 0 || error.status >= 500;
    const notice = showProblem(explainRefusal(error), (outage || error.type === "rate_limited") && retry);
    if (outage) this.#removeOnceBack(notice);
  }

  /** While a message waits, its own delivery tells whether the server is back. */
  async #removeOnceBack(notice) {
    await new Promise((resolve) => setTimeout(resolve, OUTAGE_POLL_MS));
    if (!notice.isConnected) return;
    const wait = document.hidden || this.#outbox.messages.some(({ status }) => status === "stalled");
    if (!wait && (await quietly(Promise.all([this.#current?.sync(), this.#api.conversations()])))) notice.remove();
    else this.#removeOnceBack(notice);
  }

  #escape(event) {
    if (event.isComposing || document.querySelector("dialog:modal")) return;
    if (byId("source").open) closeSource();
    else if (this.#sidebar.isOpen) this.#sidebar.close();
    else host.close?.();
  }

  /** Without a `place`, shows an empty page; the first message then makes a conversation. */
  async #open(place) {
    this.#outbox.place = place ?? this.#outbox.blank();
    await this.#show();
  }

  /** Shows the conversation in use, read anew. */
  async #show() {
    const id = isMade(this.#outbox.place) ? this.#outbox.place : null;
    this.#current?.close();
    closeSource();
    byId("connection").hidden = true;
    const conversation = id && new Conversation(this.#api, id, {
      change: () => {
        this.#thread.changed();
        this.#composer.running = Boolean(conversation.activeTurn);
      },
      settled: (turn) => {
        this.#thread.readOut(turn);
        if (turn.state === "ended" && conversation.shown.slice(-2).some(({ payloads }) => payloads.size)) quietly(this.#practice.refresh());
        this.#suggest();
      },
      standing: ({ chatbot, allowance }) => {
        this.#api.chatbot = chatbot;
        this.#showChatbot();
        showAllowance(chatbot.mode === "model" ? allowance : null);
      },
      connection: (connected) => {
        if (!connected && byId("connection").hidden) announce(byId("connection").textContent);
        byId("connection").hidden = connected;
      },
      failure: (error) => {
        if (error.status === 404) quietly(conversation.sync());
        else this.#report(error, () => this.#attempt(() => conversation.sync()));
      },
      gone: () => {
        this.#list(this.#conversations.filter((row) => row.id !== id));
        this.#open(null);
      },
    });
    this.#current = conversation;
    const address = new URL(location.href);
    if (id) address.searchParams.set("conversation", id);
    else address.searchParams.delete("conversation");
    setAddress(address);
    this.#composer.running = false;
    this.#thread.show(conversation);
    this.#showOutbox();
    await conversation?.sync();
    if (this.#conversations.length) this.#referrals.refresh();
    this.#suggest();
  }

  /** Opens a conversation with nothing in it yet, reusing one that was left so. */
  async #startFresh() {
    const awaited = (id) => this.#outbox.messages.some(({ conversation }) => conversation === id);
    if (this.#current?.unused && !awaited(this.#current.id)) return;
    const newest = this.#conversations[0];
    // Its title comes a moment after its first message.
    const used = (id) => awaited(id) || this.#titled.has(id) || (this.#current?.id === id && this.#current.lastTurn?.id);
    if (newest && !newest.conversation_title && !used(newest.id)) {
      const sends = this.#sends;
      await this.#open(newest.id);
      if (this.#current?.id !== newest.id || this.#current.unused || sends !== this.#sends) return;
    }
    // What is typed from here on is for the new conversation, however long that takes to make.
    const { place } = this.#outbox;
    await this.#open(isMade(place) || awaited(place) ? null : place); // a second click makes no second one
    if (!this.#api.chatbot.paused) await this.#outbox.make();
  }

  async #create() {
    const row = await this.#api.newConversation();
    this.#anonymousToken = this.#api.anonymousToken;
    this.#list([row, ...this.#conversations.filter(({ id }) => id !== row.id)]);
    return row.id;
  }

  #list(conversations) {
    this.#conversations = conversations;
    this.#listVersion += 1;
    this.#showOutbox();
  }

  #showOutbox() {
    const { place, messages } = this.#outbox;
    const known = new Set([place, ...this.#conversations.map(({ id }) => id)]);
    // A message whose conversation is gone shows in all, until the learner takes it back.
    const shown = messages
      .map((message) => ({ ...message, stray: !known.has(message.conversation) }))
      .filter(({ conversation, stray, status }) => conversation === place || (stray && status !== "sending"));
    this.#thread.showUnsent(shown);
    const stuck = messages.filter(({ status }) => status !== "sending").map(({ conversation }) => conversation);
    this.#sidebar.show(this.#conversations, place, new Set(stuck));
    this.#tray.draw();
    this.#composer.draw();
  }

  /** Sends what is in the box, or else the draft that is `given`. */
  #send(given) {
    const length = [...(given ?? this.#outbox.draft).text.trim()].length;
    const limit = this.#api.chatbot.max_message_length;
    if (length > limit) {
      const counts = { length: number(length), limit: number(limit) };
      return showProblem(t("Your message has {length} characters, and the limit is {limit}. Shorten it, or send it in parts.", counts));
    }
    if (!given && this.#tray.busy) return showProblem(stillArriving());
    showProblem(null);
    this.#sends += 1;
    this.#outbox.send(given);
    this.#composer.focus();
    this.#thread.toQuestion();
  }

  #resend() {
    showProblem(null);
    this.#outbox.retry(this.#outbox.place);
  }

  #undelivered(error) {
    this.#report(error, () => (this.#outbox.draft.before ? this.#send() : this.#resend()));
  }

  async #deliver(message, signal) {
    const id = message.conversation;
    const conversation = this.#current?.id === id ? this.#current : Conversation.unseen(this.#api, id);
    await conversation.send(bodyOf(message), message.key, signal, message.attachments);
    if (this.#current?.id === id) {
      if (this.#current !== conversation) quietly(this.#current.sync());
      showProblem(null);
      announce(t("Sent. The tutor is answering."));
    }
    // The server replaces a title that was made from the edited question.
    if (message.replaces) return void this.#catchUp(false);
    this.#entitle(id, message.text || message.attachments[0].name);
  }

  async #practise(body) {
    if (this.#sidebar.isOpen) this.#sidebar.close();
    if (!this.#current) await this.#open(await this.#create());
    const conversation = this.#current;
    await conversation.practise(body);
    this.#thread.toEnd();
    this.#entitle(conversation.id, t("Practice"));
  }

  #entitle(id, text) {
    const row = this.#conversations.find((other) => other.id === id);
    if (!row || row.conversation_title || this.#titled.has(id)) return;
    this.#titled.add(id);
    quietly(this.#rename(id, titleFrom(text))).then(() => this.#titled.delete(id));
  }

  #askAgain(conversation, turn) {
    this.#composer.focus();
    this.#attempt(() => conversation.askAgain(turn));
  }

  async #rename(id, title) {
    await this.#api.call("PUT", `conversations/${id}/update-title`, title);
    this.#list(this.#conversations.map((row) => (row.id === id ? { ...row, conversation_title: title } : row)));
    tellOtherTabs(id);
  }

  async #remove(id) {
    await this.#api.call("DELETE", `conversations/${id}`).catch((error) => {
      if (error.status !== 404) throw error;
    });
    this.#list(this.#conversations.filter((row) => row.id !== id));
    tellOtherTabs(id);
    if (this.#current?.id === id) await this.#open(this.#conversations[0]?.id);
  }

  async #manageData() {
    const outcome = await manageData(this.#api);
    if (outcome === "switched") location.reload();
    if (outcome !== "erased") return;
    this.#outbox.erase();
    this.#followStorage();
    tellOtherTabs("all");
    quietly(this.#practice.refresh());
    announce(t("Your data has been erased."));
  }

  /** Acts on what any tab has stored. */
  #followStorage() {
    const [outbox, api] = [this.#outbox, this.#api];
    if (outbox.erasure !== this.#erasure) {
      this.#erasure = outbox.erasure;
      outbox.dropErasedDraft();
      this.#list([]);
      this.#open(null);
    }
    outbox.follow();
    if (api.anonymousToken !== this.#anonymousToken) this.#catchUp(false);
    this.#anonymousToken = api.anonymousToken;
    this.#showOutbox();
  }

  #suggest() {
    const { suggestions, paused } = this.#api.chatbot;
    if (suggestions && !paused && !document.hidden) quietly(this.#current?.suggest());
  }

  /** Picks up what happened in another tab or on another device, or while this one was hidden or offline. */
  async #catchUp(conversationToo) {
    if (this.#entering) return;
    if (conversationToo) quietly(this.#current?.sync().then(() => this.#referrals.refresh()));
    const version = this.#listVersion;
    const conversations = await quietly(this.#api.conversations());
    if (!conversations || version !== this.#listVersion) return;
    this.#list(conversations);
    if (!conversations.some(({ id }) => id === this.#current?.id)) await quietly(this.#current?.sync());
  }

  #showChatbot() {
    showChatbot(this.#api.chatbot);
    this.#composer.paused = this.#api.chatbot.paused;
    this.#practice.showButtons();
    this.#tray.draw();
    this.#thread.changed();
  }

  async #freshenStanding() {
    this.#api.chatbot = (await quietly(getChatbot(this.#api.chatbot.id))) ?? this.#api.chatbot;
    this.#showChatbot();
    await this.#freshenAllowance();
  }

  async #freshenAllowance() {
    const metered = this.#api.chatbot.mode === "model";
    showAllowance(metered ? await quietly(this.#api.call("GET", "allowance")) : null);
  }
}
