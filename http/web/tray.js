// @ts-check
/** Takes the files that a learner picks, pastes or drops, uploads them, and adds them to the draft. */

import { showProblem } from "./composer.js";
import { announce, arrange, h, iconButton } from "./dom.js";
import { fileItem } from "./files.js";
import { host } from "./host.js";
import { t } from "./language.js";
import { ApiError } from "./stream.js";
import { explainFileRefusal, number } from "./wording.js";

/** @typedef {import("./files.js").Attachment} Attachment */

/** @param {string} id */
const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

export const stillArriving = () => t("A file is still on its way. Send once it has arrived.");

export class Tray {
  #api;
  #outbox;
  #actions;
  /** @type {Map<string, Element>} by file id */
  #items = new Map();
  /** @type {Map<Element, string>} one for each file that is on its way, with its name */
  #arriving = new Map();
  /** @type {{notice?: Element, names: string[]}} files that are held for another try, while the notice offers one */
  #held = { names: [] };
  /** Where the tab stores the names of both kinds, which a reload drops. */
  #key;
  /** @type {string[]} */
  #dropped;

  /**
   * @param {import("./api.js").Api} api
   * @param {import("./outbox.js").Outbox} outbox
   * @param {import("./files.js").FileActions} actions
   */
  constructor(api, outbox, actions) {
    this.#api = api;
    this.#outbox = outbox;
    this.#actions = actions;
    this.#key = `${api.chatbot.id}:${api.person}:unattached`;
    this.#dropped = JSON.parse(host.tab.get(this.#key) ?? "[]");
    const picker = part("picker");
    part("attach").onclick = () => picker.click();
    picker.onchange = () => {
      this.#add([...(picker.files ?? [])]);
      picker.value = "";
    };
    part("message").addEventListener("paste", (event) => {
      const data = event.clipboardData;
      // Word and Excel put a picture of the copied text beside the text itself.
      if (!data?.files.length || (data.getData("text/html") && data.getData("text/plain"))) return;
      event.preventDefault();
      this.#add([...data.files]);
    });
    // Left to itself, the browser would leave the page for a file that is dropped on it.
    addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
    addEventListener("drop", (event) => {
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      if (!part("app").hidden) this.#add([...event.dataTransfer.files]);
    });
  }

  /** Whether a message sent now would leave a file behind. */
  get busy() {
    return this.#arriving.size > 0;
  }

  get #files() {
    return /** @type {Attachment[]} */ (this.#outbox.draft.attachments);
  }

  set #files(attachments) {
    this.#outbox.draft = { ...this.#outbox.draft, attachments };
  }

  draw() {
    const previous = this.#items;
    this.#items = new Map(this.#files.map((file) =>
      [file.id, previous.get(file.id) ?? fileItem(file, this.#actions, () => this.#remove(file))]));
    arrange(part("tray"), [...this.#items.values(), ...this.#arriving.keys()]);
    part("tray").hidden = !part("tray").firstChild;
    part("attach").hidden = !this.#api.chatbot.attachments;
    const names = [...this.#arriving.values(), ...(this.#held.notice?.isConnected ? this.#held.names : [])];
    const stored = names.length ? JSON.stringify(names) : null;
    if (stored !== host.tab.get(this.#key)) host.tab.set(this.#key, stored);
  }

  /** Names the files that had not arrived when this tab was last left. */
  reportDropped() {
    const names = this.#dropped.splice(0).join(", ");
    if (names) showProblem(t("The page was left before this had arrived, so attach it again: {names}", { names }));
  }

  /** @param {Attachment} file */
  #remove(file) {
    this.#files = this.#files.filter(({ id }) => id !== file.id);
    part("message").focus();
    this.#api.call("DELETE", `attachments/${file.id}`).catch(() => {}); // else it is purged in a day
  }

  /** @param {File[]} files */
  async #add(files) {
    const limits = this.#api.chatbot.attachments;
    if (!limits) return void showProblem(t("This tutor takes no files."));
    if (this.#files.length + this.#arriving.size + files.length > limits.max_count) {
      return void showProblem(t("A message can have at most {count} files.", { count: limits.max_count }));
    }
    showProblem(null);
    const waiting = files.map((file) => this.#arrival(file));
    this.draw();
    const notes = [];
    /** @type {File[]} */
    const unlucky = [];
    for (const { file, item, signal } of waiting) {
      try {
        const note = file.size > limits.max_bytes
          ? t("This file is over {size} MB.", { size: number(limits.max_bytes / 1e6) })
          : await this.#upload(file, signal);
        if (note) notes.push(`${file.name}: ${note}`);
      } catch (error) {
        if (signal.aborted) continue;
        if (!(error instanceof ApiError)) throw error;
        notes.push(`${file.name}: ${explainFileRefusal(error)}`);
        const { status = 0 } = /** @type {import("./outbox.js").Failure} */ (error);
        if (status === 0 || status === 429 || status >= 500) unlucky.push(file);
      }
      this.#arriving.delete(item);
      this.draw();
    }
    // A pasted screenshot or a new photo may exist nowhere else, so it is held for another try.
    if (notes.length) {
      const notice = showProblem(notes.join(" "), unlucky.length > 0 && (() => this.#add(unlucky)));
      this.#held = { notice, names: unlucky.map(({ name }) => name) };
      this.draw();
    } else if (!this.busy && part("problem").textContent === stillArriving()) showProblem(null);
  }

  /**
   * Shows a file as on its way. It can be given up, or a stalled one would hold the message back.
   * @param {File} file
   */
  #arrival(file) {
    const upload = new AbortController();
    const onclick = () => {
      upload.abort();
      this.#arriving.delete(item);
      this.draw();
      part("message").focus();
    };
    const item = h("li", { class: "activity busy" },
      h("span", { dir: "auto" }, file.name), iconButton("close", t("Remove {name}", { name: file.name }), { onclick }));
    this.#arriving.set(item, file.name);
    return { file, item, signal: upload.signal };
  }

  /**
   * Resolves to what the learner must be told, if anything.
   * @param {File} file @param {AbortSignal} signal
   */
  async #upload(file, signal) {
    const [api, outbox] = [this.#api, this.#outbox];
    if (!(await outbox.check())) return null;
    if (api.anonymous && !api.anonymousToken) await outbox.make(); // a visitor's token comes with a conversation
    /** @type {Attachment} */
    const stored = await api.upload(file, signal);
    this.#files = [...this.#files, stored];
    announce(t("Attached {name}", { name: stored.name }));
    return stored.guessed ? t("It is not UTF-8, so the tutor may read some letters wrongly.") : null;
  }
}
