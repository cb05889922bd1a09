/** The message box, with Send and Stop, and the line above it that reports a problem. */

import { byId, h } from "./dom.js";
import { session } from "./host.js";

const box = byId("message");
const touch = matchMedia("(pointer: coarse)");

export class Composer {
  #draftKey;
  #paused = false;
  #running = false;

  constructor(chatbotId, { send, stop }) {
    this.#draftKey = `${chatbotId}:draft`;
    this.text = session.get(this.#draftKey) ?? "";
    box.addEventListener("input", () => this.#changed());
    box.addEventListener("keydown", (event) => {
      // Safari ends a composition before its Enter arrives, and marks that key with code 229.
      const composing = event.isComposing || event.keyCode === 229;
      if (event.key !== "Enter" || event.shiftKey || composing || touch.matches) return;
      event.preventDefault();
      byId("composer").requestSubmit();
    });
    byId("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.text.trim() && !this.#paused) send(this.text.trim());
    });
    byId("stop").onclick = stop;
    byId("skip").onclick = (event) => {
      event.preventDefault();
      box.focus();
    };
  }

  get text() {
    return box.value;
  }

  set text(text) {
    box.value = text;
    this.#changed();
  }

  /** Not on a phone, where focus would raise the keyboard over the answer. */
  focus() {
    if (!touch.matches) box.focus({ preventScroll: true });
  }

  set paused(paused) {
    this.#paused = paused;
    box.placeholder = paused ? "The tutor is paused" : "Ask about the course";
    this.#drawButtons();
  }

  set running(running) {
    if (running === this.#running) return;
    this.#running = running;
    this.#drawButtons();
  }

  #changed() {
    session.set(this.#draftKey, box.value);
    box.style.height = "";
    if (box.value) box.style.height = `${box.scrollHeight}px`;
    this.#drawButtons();
  }

  #drawButtons() {
    const [send, stop] = [byId("send"), byId("stop")];
    const focused = document.activeElement;
    const empty = !box.value.trim();
    stop.hidden = !this.#running;
    send.hidden = this.#running && empty;
    send.setAttribute("aria-disabled", empty || this.#paused);
    if ((focused === send || focused === stop) && focused.hidden) this.focus();
  }
}

/** Shows `text` above the box, with a button if there is a `retry`. Without `text`, clears it. */
export function showProblem(text, retry) {
  const button = retry && h("button", { type: "button", class: "button", onclick: retry }, "Try again");
  byId("problem").replaceChildren(text ? h("div", { class: "notice error" }, h("span", {}, text), button) : "");
}
