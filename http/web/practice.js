// @ts-check
/** Practice on the learner's page. Its views, in practice/, are fetched only when one is first needed. */

import { label, rendered } from "./cards.js";
import { showProblem } from "./composer.js";
import { announce, byId, h, modal } from "./dom.js";
import { t } from "./language.js";
import { openSource } from "./source.js";
import { when } from "./wording.js";

/**
 * @typedef {{page_id: string | null, title: string | null, questions: number, answered: number, correct: number, due: number}} PageProgress
 * @typedef {{items: PageProgress[], next_due: string | null}} Progress
 *
 * @typedef {object} Chatting
 * @property {(action: () => Promise<unknown>) => Promise<boolean>} attempt says why, if the action fails
 * @property {() => import("./conversation.js").Conversation} current
 * @property {(body: {page_id?: string}) => Promise<void>} start
 * @property {(text: string) => void} ask
 */

const NOTHING_TO_PRACTISE = "There are no questions to practise here yet."; // as the server says it

/** What the views need of this bundle, whose modules they would otherwise fetch a second time. */
const tools = { announce, h, label, modal, rendered, t, when };
/** @typedef {typeof tools} Tools */

/** @type {Promise<typeof import("./practice/views.js") | null> | undefined} */
let views;

function load() {
  views ??= Promise.all([
    import(new URL("practice/views.js", import.meta.url).href),
    new Promise((onload, onerror) => document.head.append(
      h("link", { rel: "stylesheet", href: new URL("practice/practice.css", import.meta.url), onload, onerror }))),
  ]).then(([module]) => module, () => {
    showProblem(t("Practice could not be loaded. Check your connection, then reload this page."));
    return null;
  });
  return views;
}

export class Practice {
  #api;
  #chat;
  #starting = false;
  /** @type {WeakMap<object, string | undefined>} the page of each run that a button began */
  #pages = new WeakMap();
  /** @type {Progress} */
  #progress = { items: [], next_due: null };

  /**
   * @param {import("./api.js").Api} api
   * @param {Chatting} chat
   */
  constructor(api, chat) {
    this.#api = api;
    this.#chat = chat;
    byId("practise")?.addEventListener("click", () => this.start());
    byId("open-progress")?.addEventListener("click", () => chat.attempt(() => this.#showProgress()));
  }

  async refresh() {
    this.#progress = await this.#api.call("GET", "progress");
    this.showButtons();
  }

  showButtons() {
    const due = this.#progress.items.reduce((sum, page) => sum + page.due, 0);
    byId("open-progress")?.toggleAttribute("hidden", !this.#progress.items.length);
    byId("practise")?.toggleAttribute("hidden", !this.#progress.items.length || this.#api.chatbot.paused);
    byId("due")?.replaceChildren(...(due
      ? [h("span", { class: "badge", "aria-hidden": "true" }, String(due)), h("span", { class: "unseen" }, t("To review: {count}", { count: due }))]
      : []));
  }

  /** @param {string} [pageId] */
  async start(pageId) {
    if (this.#starting) return;
    this.#starting = true;
    load();
    await this.#chat.attempt(() => this.#chat.start({ page_id: pageId }).then(() => {
      const run = this.#chat.current().shown.at(-1);
      if (run) this.#pages.set(run, pageId);
    }, async (error) => {
      if (error.message !== NOTHING_TO_PRACTISE) throw error;
      showProblem(t(NOTHING_TO_PRACTISE));
      await this.refresh();
    }));
    this.#starting = false;
  }

  /**
   * Starts a run on the subject of an earlier one.
   * @param {import("./turn.js").Turn} run
   */
  goOn(run) {
    if (this.#pages.has(run) || !run.question) this.start(this.#pages.get(run));
    else this.#chat.ask(run.question);
  }

  async #showProgress() {
    const [module] = await Promise.all([load(), this.refresh()]);
    const chosen = await module?.showProgress(tools, this.#progress);
    if (chosen) this.start(chosen.pageId);
  }

  /**
   * Draws a run's questions into `element`.
   * @param {HTMLElement} element
   * @param {import("./turn.js").Turn} turn
   * @param {import("./practice/run.js").Call[]} calls
   */
  async draw(element, turn, calls) {
    const [api, chat] = [this.#api, this.#chat];
    (await load())?.drawRun(element, {
      tools,
      calls,
      open: turn.state === "suspended",
      ask: chat.ask,
      openPage: api.chatbot.hide_citations ? null : ({ id, title }, button) => openSource(api, { page_id: id, title, content: "" }, button),
      flag: (id, note) => chat.attempt(() => api.call("PUT", `practice-questions/${id}/flag`, { note })),
      async answer(call, result) {
        let unclear = "";
        const taken = await chat.attempt(() => chat.current().answer(turn, call, result).catch(async (/** @type {Error & {status?: number}} */ error) => {
          if (error.status !== 422) throw error;
          unclear = error.message;
          await chat.current().sync(); // another tab may have answered it
        }));
        return unclear || taken;
      },
    });
  }
}
