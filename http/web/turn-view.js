/** One turn on the page: the question, what the tutor did, its answer, and what can be done with it. */

import { argumentsOf, card } from "./cards.js";
import { givenList, numberCitations, plainCopy, sourceList, withoutUnfinishedMarker } from "./citations.js";
import { directionOf } from "./direction.js";
import { arrange, copy, glyph, h, iconButton } from "./dom.js";
import { fileList } from "./files.js";
import { t } from "./language.js";
import { MarkdownView } from "./markdown.js";
import { describeCall, explainEnding } from "./wording.js";

export const SLOW_MS = 20_000; // of silence from the model

export const questionBubble = (text, files, actions, button) => h("div", { class: "question" },
  h("h2", { class: "unseen" }, t("You said")),
  button,
  h("div", { class: "said" }, files.length > 0 && fileList(files, actions), text && h("p", { dir: directionOf(text) }, text)));

export const isPractice = (part) => part.name === "practice_question" && (part.forLearner ?? Boolean(argumentsOf(part).kind));

export class TurnView {
  element = h("div", { class: "turn" });
  #answer = h("div", { class: "answer" });
  #turn;
  #actions;
  #drawn = null;
  #pieces = new Map();

  /**
   * `actions`: chatbot(), cite(citation, button), answer(turn, call, result), rate(...), retry(turn),
   * askAnew(turn), edit(turn), refer(turn), withdraw(turn), referral(turn), drawRun(element, turn, calls),
   * practise(run), and those of fileList.
   */
  constructor(turn, actions) {
    this.#turn = turn;
    this.#actions = actions;
    this.#answer.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-cite]");
      if (button) actions.cite(turn.citations.get(Number(button.dataset.cite)), button);
    });
  }

  /** The finished answer as a screen reader should say it. */
  get spoken() {
    const spoken = this.#answer.cloneNode(true);
    const silent = ".practice, .cite, .code-bar, .activity, .sources, .given, .actions, .button, h2, annotation, [aria-hidden]";
    for (const element of spoken.querySelectorAll(silent)) element.remove();
    for (const element of spoken.querySelectorAll("p, li, h3, pre, td, th, dt, dd, legend, button")) {
      element.append("\n");
    }
    return spoken.textContent.trim();
  }

  /**
   * `last`: no turn follows. `behind`: an earlier turn is still running. `editable`: it has the last question.
   * `owed`: it failed, and its question has not been asked since. `run`: a recent practice run, to go on from.
   */
  update(last, behind, editable, owed, run) {
    const turn = this.#turn;
    const slow = turn.active && !behind && Date.now() - turn.heardAt >= SLOW_MS;
    const referral = JSON.stringify([this.#actions.referral(turn), this.#actions.chatbot().ask_teacher]);
    const drawn = [turn.version, turn.state, last, behind, editable, owed, slow, referral, run?.id].join();
    if (drawn === this.#drawn) return;
    this.#drawn = drawn;

    // A piece is rebuilt only when what it shows has changed, so it keeps focus and selection.
    const [previous, pieces] = [this.#pieces, new Map()];
    const piece = (shows, make) => {
      const key = JSON.stringify(shows);
      if (!pieces.has(key)) pieces.set(key, previous.get(key) ?? make());
      return pieces.get(key);
    };
    this.#pieces = pieces;

    const citations = this.#actions.chatbot().hide_citations ? new Map() : turn.citations;
    const parts = turn.parts;
    const body = [
      piece(["heading", turn.byTeacher], () => h("h2", { class: "unseen" }, turn.byTeacher ? t("Your teacher said") : t("The tutor said"))),
      this.#run(parts.filter(isPractice), piece),
      ...parts.filter((part) => !isPractice(part)).map((part) => this.#part(part, citations, piece)),
    ].filter(Boolean);
    const tail = parts.at(-1);
    const visiblyBusy = tail && tail.kind !== "reasoning" && !tail.finished && tail.text !== "";
    if (turn.active && !visiblyBusy) {
      const text = behind ? t("Waiting for the answer above…") : t("Thinking…");
      body.push(piece(text, () => h("p", { class: "activity busy" }, h("span", {}, text))));
    }
    if (turn.trouble) {
      body.push(piece("trouble", () => h("p", { class: "notice" }, explainEnding(turn.trouble))));
    } else if (slow) {
      body.push(piece(["slow", last], () => h("div", { class: "notice", role: "status" },
        h("span", {}, t("This is taking longer than usual.")), last && this.#retry())));
    }

    // New text has to be in place before its citations can be numbered.
    const footer = [...this.#answer.querySelectorAll(":scope > footer")];
    arrange(this.#answer, [...body, ...footer]);
    const used = numberCitations(this.#answer, citations);
    if (!turn.active && turn.id) body.push(this.#footer(parts, citations, used, last, owed, piece));
    if (run && turn.state === "ended") {
      body.push(piece(["more", run.id], () => h("p", { class: "ending" },
        h("button", { type: "button", class: "button", onclick: () => this.#actions.practise(run) }, t("Practise more")))));
    }
    arrange(this.#answer, body);
    this.#answer.setAttribute("aria-busy", turn.active);
    this.#answer.classList.toggle("by-teacher", turn.byTeacher);

    const question = turn.asked && piece(["question", turn.question, turn.files], () => questionBubble(turn.question, turn.files,
      this.#actions, iconButton("pencil", t("Edit your question"), { onclick: () => this.#actions.edit(turn) })));
    if (question) question.querySelector(":scope > .icon").hidden = !editable;
    arrange(this.element, [question, this.#answer].filter(Boolean));
  }

  #run(calls, piece) {
    if (!calls.length) return null;
    const element = piece("run", () => h("div", { class: "practice" }));
    const markOf = ({ id, output }) => this.#turn.payloads.get(id) ?? (output?.startsWith("{") ? JSON.parse(output) : undefined);
    this.#actions.drawRun(element, this.#turn, calls.map((call) => ({ ...call, mark: markOf(call) })));
    return element;
  }

  #part(part, citations, piece) {
    const turn = this.#turn;
    if (part.kind === "text" && part.text) {
      const view = piece(["text", part.id], () => new MarkdownView());
      view.update(part.finished ? part.text : withoutUnfinishedMarker(part.text), citations);
      return view.element;
    }
    if (part.kind !== "call") return null;
    if (part.forLearner) {
      const open = !part.finished && turn.state === "suspended";
      const payload = turn.payloads.get(part.id);
      return piece(["card", part.id, open, part.finished, payload], () => card(part, {
        open,
        payload,
        confirmations: this.#actions.chatbot().confirmations,
        answer: (result) => this.#actions.answer(turn, part, result),
      }));
    }
    const busy = turn.active && !part.finished;
    const text = describeCall(part.name, argumentsOf(part).query, !busy);
    return piece(["call", part.id, text], () => h("p", { class: busy ? "activity busy" : "activity" },
      !busy && glyph(part.name?.includes("search") ? "search" : "check"), h("span", {}, text)));
  }

  #retry(action = "retry") {
    const onclick = () => this.#actions[action](this.#turn);
    return h("button", { type: "button", class: "button", onclick }, glyph("retry"), t("Try again"));
  }

  #footer(parts, citations, used, last, owed, piece) {
    const turn = this.#turn;
    const retry = () => last && this.#retry();
    // The learner went on without answering a card, and the card says so.
    const ignored = parts.some((part) => part.forLearner && !part.answer) && !last;
    const texts = parts.filter((part) => part.kind === "text" && part.text);
    const footer = piece("footer", () => h("footer"));
    if (parts.some(isPractice)) return footer;
    const referral = this.#actions.referral(turn);
    arrange(footer, [
      used.length && piece(["sources", used.map((row) => row.citation_number)], () => sourceList(used)),
      !used.length && citations.size && turn.ending === "done" && texts.length && piece("given", () => givenList(citations)),
      turn.ending === "stopped" && !ignored && piece(["stopped", last], () =>
        h("p", { class: "ending" }, texts.length ? t("Stopped before the end.") : t("Stopped."), retry())),
      turn.ending === "error" && piece(["error", last, owed], () =>
        h("div", { class: "notice error" }, h("span", {}, explainEnding(turn.error ?? {})), retry() || (owed && this.#retry("askAnew")))),
      turn.setback && last && piece(["setback", turn.setback], () => h("div", { class: "notice error" },
        h("span", {}, `${t("No new answer came, so this one stays.")} ${explainEnding(turn.setback)}`), retry())),
      turn.state === "ended" && texts.length && !turn.byTeacher && this.#buttons(texts, used, last && turn.ending === "done", piece),
      referral && piece(["referral", referral], () => this.#referral(referral)),
    ].filter(Boolean));
    return footer;
  }

  #referral({ state, text }) {
    if (text) {
      const view = new MarkdownView();
      view.update(text, new Map());
      return h("div", { class: "by-teacher" }, view.element);
    }
    const words = {
      waiting: t("Sent to your teacher. The answer will appear here."),
      answered: t("Your teacher has answered this below."),
      dismissed: t("Your teacher has closed this question without an answer."),
    };
    const onclick = () => this.#actions.withdraw(this.#turn);
    return h("p", { class: "ending" }, words[state],
      state === "waiting" && h("button", { type: "button", class: "button", onclick }, t("Withdraw")));
  }

  #buttons(texts, used, repeatable, piece) {
    const turn = this.#turn;
    const { id, rating } = texts.at(-1);
    const text = plainCopy(texts.map((part) => part.text).join("\n\n"), turn.citations, used);
    const thumb = (value, label) => iconButton("thumb", label, {
      "data-rating": value,
      onclick: ({ currentTarget }) => {
        const pressed = currentTarget.getAttribute("aria-pressed") === "true";
        this.#actions.rate(turn, id, pressed ? null : value);
      },
    });
    const buttons = piece(["actions", id, text], () => h("div", { class: "actions" },
      iconButton("copy", t("Copy answer"), { onclick: (event) => copy(text, event.currentTarget) }),
      thumb(1, t("Good answer")),
      thumb(-1, t("Bad answer")),
      iconButton("retry", t("Answer again"), { onclick: () => this.#actions.retry(turn) }),
      h("button", { type: "button", class: "refer", onclick: () => this.#actions.refer(turn) }, glyph("person"), t("Ask the teacher"))));
    const [again, refer] = [...buttons.children].slice(-2);
    again.hidden = !repeatable;
    refer.hidden = !turn.asked || !this.#actions.chatbot().ask_teacher || Boolean(this.#actions.referral(turn));
    for (const button of buttons.querySelectorAll("[data-rating]")) {
      button.setAttribute("aria-pressed", Number(button.dataset.rating) === rating);
    }
    return buttons;
  }
}
