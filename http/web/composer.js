/** The message box, with Send and Stop, and the line above it that reports a problem. */

import { directionOf } from "./direction.js";
import { byId, h } from "./dom.js";
import { t } from "./language.js";
import { isEmpty } from "./outbox.js";

const box = byId("message");
const touch = matchMedia("(pointer: coarse)");

export class Composer {
  #outbox;
  #paused = false;
  #running = false;

  /** What is in the box is the outbox's draft. */
  constructor(outbox, { send, stop }) {
    this.#outbox = outbox;
    box.addEventListener("input", () => (outbox.draft = { ...outbox.draft, text: box.value }));
    box.addEventListener("keydown", (event) => {
      // Safari ends a composition before its Enter arrives, and marks that key with code 229.
      const composing = event.isComposing || event.keyCode === 229;
      if (event.key !== "Enter" || event.shiftKey || composing || touch.matches) return;
      event.preventDefault();
      byId("composer").requestSubmit();
    });
    byId("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      if (!isEmpty(outbox.draft) && !this.#paused) send();
    });
    byId("stop").onclick = stop;
    byId("cancel-edit").onclick = () => {
      outbox.cancelEdit();
      this.focus();
    };
    byId("skip").onclick = (event) => {
      event.preventDefault();
      box.focus();
    };
  }

  /** Not on a phone, where focus would raise the keyboard over the answer. */
  focus() {
    if (!touch.matches) box.focus({ preventScroll: true });
  }

  set paused(paused) {
    this.#paused = paused;
    box.placeholder = paused ? t("The tutor is paused") : t("Ask about the course");
    this.#drawButtons();
  }

  set running(running) {
    if (running === this.#running) return;
    this.#running = running;
    this.#drawButtons();
  }

  draw() {
    const { text, editing } = this.#outbox.draft;
    if (box.value !== text) box.value = text;
    box.dir = directionOf(text);
    byId("editing").hidden = !editing;
    box.style.height = "";
    if (box.value) box.style.height = `${box.scrollHeight}px`;
    this.#drawButtons();
  }

  #drawButtons() {
    const [send, stop] = [byId("send"), byId("stop")];
    const focused = document.activeElement;
    const empty = isEmpty(this.#outbox.draft);
    stop.hidden = !this.#running; // beside Send, never in its place, where a double tap would press it
    send.setAttribute("aria-disabled", empty || this.#paused);
    if (focused === stop && stop.hidden) this.focus();
  }
}

/** Shows `text` above the box, with a button if there is a `retry`. Without `text`, clears it. Gives the notice. */
export function showProblem(text, retry) {
  const button = retry && h("button", { type: "button", class: "button", onclick: retry }, t("Try again"));
  const notice = h("div", { class: "notice error" }, h("span", {}, text), button);
  byId("problem").replaceChildren(text ? notice : "");
  return notice;
}
