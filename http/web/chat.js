/** Joins the parts of the page, and turns what the learner does into requests. */

import { manageData, showAllowance, showChatbot } from "./account.js";
import { getChatbot } from "./api.js";
import { Composer, showProblem } from "./composer.js";
import { Conversation } from "./conversation.js";
import { announce, byId } from "./dom.js";
import { host } from "./host.js";
import { Sidebar, titleFrom } from "./sidebar.js";
import { closeSource, openSource } from "./source.js";
import { ApiError, newKey } from "./stream.js";
import { onOtherTabs, tellOtherTabs } from "./tabs.js";
import { Thread } from "./thread.js";
import { explainRefusal, number } from "./wording.js";

const PAUSE_POLL_MS = 15_000;

/** For work that only freshens the page, and is done again soon anyway. */
const quietly = (promise) => promise?.catch((error) => {
  if (!(error instanceof ApiError)) throw error;
});

export class Chat {
  #api;
  #enter;
  #entering = false;
  #thread;
  #sidebar;
  #composer;
  #conversations = [];
  #listVersion = 0;
  #current = null;
  #opening = Promise.resolve();
  #sending = Promise.resolve();
  #undelivered = null;

  /** `enter()` gets the learner in, asking for what that takes, and gives their conversations. */
  constructor(api, enter) {
    this.#api = api;
    this.#enter = enter;
    this.#thread = new Thread({
      chatbot: () => api.chatbot,
      cite: (citation, button) => openSource(api, citation, button),
      answer: (turn, call, result) => {
        this.#composer.focus();
        this.#thread.toEnd();
        return this.#attempt(() => this.#current.answer(turn, call, result));
      },
      rate: (turn, id, rating) => this.#attempt(() => this.#current.rate(turn, id, rating)),
      retry: (turn) => this.#send(turn.question),
      suggest: (text) => this.#send(text),
    });
    this.#sidebar = new Sidebar({
      open: (id) => this.#attempt(() => this.#open(id)),
      create: () => this.#attempt(() => this.#startFresh()).then(() => this.#composer.focus()),
      rename: (id, title) => this.#attempt(() => this.#rename(id, title)),
      remove: (id) => this.#attempt(() => this.#remove(id)),
    });
    this.#composer = new Composer(api.chatbot.id, {
      send: (text) => this.#send(text),
      stop: () => this.#attempt(() => this.#current.stop()),
    });
    byId("open-data").onclick = () => this.#attempt(() => this.#manageData());
    Object.assign(byId("close-embed"), { hidden: !host.embedded, onclick: host.close });
    addEventListener("keydown", (event) => event.key === "Escape" && this.#escape(event));

    const catchUp = () => document.hidden || this.#catchUp(true);
    document.addEventListener("visibilitychange", catchUp);
    addEventListener("online", catchUp);
    onOtherTabs((id) => document.hidden || this.#catchUp(id === this.#current?.id));
    setInterval(() => api.chatbot.paused && !document.hidden && this.#freshenStanding(), PAUSE_POLL_MS);
  }

  async start() {
    const wanted = new URLSearchParams(location.search).get("conversation");
    this.#entering = true;
    await this.#open(null);
    this.#conversations = await this.#enter();
    this.#entering = false;
    this.#showChatbot();
    byId("gate").hidden = true;
    byId("app").hidden = false;
    this.#composer.text = this.#composer.text; // it can be measured only now
    if (host.embedded || parent === window) this.#composer.focus();

    const first = this.#conversations.find(({ id }) => id === wanted) ?? this.#conversations[0];
    this.#opening = this.#attempt(() => (first ? this.#open(first.id) : this.#startFresh()));
    await this.#opening;
    await this.#freshenAllowance();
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
    if (error.status === 401) return void (this.#entering || this.start());
    if (error.status === 423 || error.status === 429) this.#freshenStanding();
    const passing = error.status === 0 || error.status >= 500 || error.type === "rate_limited";
    if (error.status !== 423) showProblem(explainRefusal(error), passing && retry);
  }

  #escape(event) {
    if (event.isComposing || document.querySelector("dialog:modal")) return;
    if (byId("source").open) closeSource();
    else if (this.#sidebar.isOpen) this.#sidebar.close();
    else host.close?.();
  }

  /** With a null `id`, shows an empty page; the first message then makes a conversation. */
  async #open(id) {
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
        this.#freshenStanding();
        this.#suggest();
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
        this.#open(null);
        this.#list(this.#conversations.filter((row) => row.id !== id));
      },
    });
    this.#current = conversation;
    const address = new URL(location.href);
    if (id) address.searchParams.set("conversation", id);
    else address.searchParams.delete("conversation");
    history.replaceState(null, "", address);
    this.#composer.running = false;
    this.#list(this.#conversations);
    this.#thread.show(conversation);
    await conversation?.sync();
    this.#suggest();
  }

  /** Opens a conversation with nothing in it yet, reusing one that was left so. */
  async #startFresh() {
    if (this.#current?.unused) return;
    const newest = this.#conversations[0];
    if (newest && !newest.conversation_title) {
      await this.#open(newest.id);
      if (this.#current?.unused) return;
    }
    await (this.#api.chatbot.paused ? this.#open(null) : this.#create());
  }

  async #create() {
    const row = await this.#api.newConversation();
    this.#list([row, ...this.#conversations]);
    await this.#open(row.id);
  }

  #list(conversations) {
    this.#conversations = conversations;
    this.#listVersion += 1;
    this.#sidebar.show(conversations, this.#current?.id);
  }

  #send(text) {
    const length = [...text].length;
    const limit = this.#api.chatbot.max_message_length;
    if (length > limit) {
      return showProblem(`Your message has ${number(length)} characters, and the limit is `
        + `${number(limit)}. Shorten it, or send it in parts.`);
    }
    if (this.#composer.text.trim() === text) this.#composer.text = "";
    this.#composer.focus();
    showProblem(null);
    // One at a time, so that messages typed in quick succession arrive in order.
    this.#sending = this.#sending.then(() => this.#deliver(text)).catch(reportError);
  }

  async #deliver(text) {
    this.#thread.showUnsent(text);
    let conversation;
    try {
      await this.#opening;
      if (!this.#current) await this.#create();
      conversation = this.#current;
      // A send that seemed to fail may have arrived, so its repeat has the same key and body.
      if (this.#undelivered?.body.message !== text || this.#undelivered.to !== conversation.id) {
        const page = await host.page();
        const body = { message: text, ...(page && { page_context: { page_id: page } }) };
        this.#undelivered = { to: conversation.id, body, key: newKey() };
      }
      await conversation.send(this.#undelivered.body, this.#undelivered.key);
      this.#undelivered = null;
    } catch (error) {
      this.#composer.text = [text, this.#composer.text].filter(Boolean).join("\n\n");
      return this.#report(error, () => byId("composer").requestSubmit());
    } finally {
      this.#thread.showUnsent(null);
    }
    announce("Sent. The tutor is answering.");
    if (!conversation.title) await quietly(this.#rename(conversation.id, titleFrom(text)));
  }

  async #rename(id, title) {
    await this.#api.call("PUT", `conversations/${id}/update-title`, title);
    if (this.#current?.id === id) this.#current.title = title;
    this.#list(this.#conversations.map((row) => (row.id === id ? { ...row, conversation_title: title } : row)));
    tellOtherTabs(id);
  }

  async #remove(id) {
    await this.#api.call("DELETE", `conversations/${id}`).catch((error) => {
      if (error.status !== 404) throw error;
    });
    this.#list(this.#conversations.filter((row) => row.id !== id));
    tellOtherTabs(id);
    if (this.#current?.id === id) await this.#open(this.#conversations[0]?.id ?? null);
  }

  async #manageData() {
    if (!(await manageData(this.#api))) return;
    const id = this.#current?.id;
    this.#conversations = [];
    this.#composer.text = "";
    await this.#open(null);
    tellOtherTabs(id ?? "all");
    announce("Your data has been erased.");
  }

  #suggest() {
    const { suggestions, paused } = this.#api.chatbot;
    if (suggestions && !paused && !document.hidden) quietly(this.#current?.suggest());
  }

  /** Picks up what happened in another tab, or while this one was hidden or offline. */
  async #catchUp(conversationToo) {
    if (this.#entering) return;
    if (conversationToo) quietly(this.#current?.sync());
    const version = this.#listVersion;
    const conversations = await quietly(this.#api.conversations());
    if (conversations && version === this.#listVersion) this.#list(conversations);
  }

  #showChatbot() {
    showChatbot(this.#api.chatbot);
    this.#composer.paused = this.#api.chatbot.paused;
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
