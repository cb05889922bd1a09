// @ts-check
/** A practice run. The next question comes with each mark, and waits until the learner has read that. */

import { html, useLayoutEffect, useRef, useState } from "../vendor/preact.js";

/**
 * @typedef {{choice_indexes?: number[], text?: string}} Result
 * @typedef {{id: string, title: string}} Page
 * @typedef {{correct: boolean | null, question_id: string, answer: string, right_answer: string,
 *   right_indexes: number[], explanation: string, page: Page | null}} Mark
 * @typedef {{id: string, name: string, arguments: string, finished?: boolean, answer?: Result | null, mark?: Mark}} Call
 *
 * @typedef {object} RunProps
 * @property {import("../practice.js").Tools} tools
 * @property {Call[]} calls
 * @property {boolean} open whether the last can be answered
 * @property {(call: Call, result: Result) => Promise<boolean | string>} answer gives whether it was taken, or what is unclear in it
 * @property {(text: string) => void} ask
 * @property {(id: string, note: string) => Promise<boolean>} flag
 * @property {((page: Page, button: HTMLElement) => void) | null} openPage
 */

const QUOTED_CHARACTERS = 1000;

/** @param {{by: (text: string) => Node, text: string}} props */
function Built({ by, text }) {
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => element.current?.replaceChildren(by(text)), [text]);
  return html`<span class="built" ref=${element} />`;
}

/**
 * @param {{run: RunProps, choices: string[], several: boolean, picked: number[], mark?: Mark, open: boolean,
 *   onPick: (index: number) => void}} props
 */
function Choices({ run: { tools: { t, label } }, choices, several, picked, mark, open, onPick }) {
  return html`<div class="choices">${choices.map((choice, index) => {
    const [isPicked, isRight] = [picked.includes(index), mark?.right_indexes?.includes(index)];
    const notes = mark?.correct != null && [isPicked && t("(your answer)"), isRight && t("(right answer)")].filter(Boolean).join(" ");
    return html`
      <button type="button" class="choice ${isPicked ? "chosen" : ""} ${notes ? (isRight ? "right" : "wrong") : ""}" disabled=${!open}
        role=${several ? "checkbox" : null} aria-checked=${several ? isPicked : null} onClick=${() => onPick(index)}>
        <span class="number ${several ? "square" : ""}" aria-hidden="true">${String.fromCharCode(65 + index)}</span>
        <${Built} by=${label} text=${choice} />
        ${notes && html`<span class="yours"> ${notes}</span>`}
      </button>`;
  })}</div>`;
}

/** @param {{run: RunProps, question: string, typed: boolean, mark: Mark, next: (() => void) | null}} props */
function Marked({ run, question, typed, mark, next }) {
  const { t, h, modal, rendered } = run.tools;
  const [flagged, setFlagged] = useState(false);
  const explain = () => run.ask(
    `${t("Explain this")}: ${question.slice(0, QUOTED_CHARACTERS)}\n\n${t("I answered: {answer}", { answer: mark.answer })}`);
  async function flag() {
    const note = h("textarea", { class: "field", rows: 3, maxlength: 1000, dir: "auto" });
    const field = h("label", {}, h("p", {}, t("What seems wrong? Your teacher sees this without your name.")), note);
    if (await modal(t("Flag this question"), field, [[t("Cancel")], [t("Send"), "send", "primary"]])) {
      setFlagged(await run.flag(mark.question_id, note.value));
    }
  }
  const onward = next && html`<button type="button" class="button primary next" onClick=${next}>${t("Next question")}</button>`;
  if (mark.correct === null) return html`<p class="outcome">${verdictOf(run, mark)}</p><div class="buttons">${onward}</div>`;
  const { page } = mark;
  return html`
    <p class="verdict ${mark.correct ? "right" : "wrong"}">
      <b>${verdictOf(run, mark)}</b> ${typed && !mark.correct && t("The right answer: {answer}", { answer: mark.right_answer })}
    </p>
    ${mark.explanation && html`<${Built} by=${rendered} text=${mark.explanation} />`}
    <div class="buttons">
      ${onward}
      <button type="button" class="button" onClick=${explain}>${t("Explain this")}</button>
      ${page && run.openPage && html`
        <button type="button" class="button" onClick=${(/** @type {{currentTarget: HTMLElement}} */ event) => run.openPage?.(page, event.currentTarget)}>
          ${t("Read: {title}", { title: page.title })}
        </button>`}
      <button type="button" class="flag" onClick=${flag} aria-live="polite">${flagged ? t("Flagged for your teacher.") : t("Flag this question")}</button>
    </div>`;
}

/**
 * @param {RunProps} run
 * @param {Mark} mark
 */
function verdictOf({ tools: { t } }, { correct }) {
  if (correct === null) return t("Your teacher has changed this question, so it was not marked.");
  return correct ? t("Right.") : t("Not quite.");
}

/** @param {{run: RunProps, call: Call, number: number, next: (() => void) | null, onAnswering: () => void}} props */
function Question({ run, call, number, next, onAnswering }) {
  const { t, announce, rendered } = run.tools;
  /** @type {{kind: string, question: string, choices?: string[]}} */
  const { kind, question, choices } = JSON.parse(call.arguments);
  const [own, setOwn] = useState(/** @type {Result} */ ({}));
  const [unclear, setUnclear] = useState("");
  const [card, answering] = [useRef(/** @type {HTMLElement | null} */ (null)), useRef(false)];
  const { mark } = call;
  const [open, several] = [run.open && !call.finished && !mark, kind === "multiple_choice"];
  const { choice_indexes: picked = [], text = "" } = call.answer ?? own;

  // It takes the focus, unless the learner is in the middle of a message.
  useLayoutEffect(() => {
    const active = document.activeElement;
    if (open && !(active instanceof HTMLTextAreaElement && active.value)) (card.current?.querySelector("input") ?? card.current)?.focus();
  }, [open]);
  useLayoutEffect(() => {
    if (!mark || !answering.current) return;
    answering.current = !next; // when that button goes, the learner has moved on
    /** @type {HTMLElement | null | undefined} */ (card.current?.querySelector(".next") ?? card.current)?.focus();
    const key = mark.correct === false ? t("The right answer: {answer}", { answer: mark.right_answer }) : "";
    announce([verdictOf(run, mark), key, mark.explanation].join(" "));
  }, [Boolean(mark), Boolean(next)]);

  /** @param {Result} result */
  async function send(result) {
    if (answering.current) return;
    answering.current = true;
    onAnswering();
    const outcome = await run.answer(call, result);
    answering.current &&= outcome === true;
    setUnclear(typeof outcome === "string" ? outcome : "");
  }
  /** @param {number} index */
  function pick(index) {
    if (answering.current) return;
    const others = several ? picked.filter((each) => each !== index) : [];
    const result = { choice_indexes: several && picked.includes(index) ? others : [...others, index] };
    setOwn(result);
    if (!several) send(result);
  }
  const isReady = choices ? picked.length > 0 : text.trim() !== "";
  /** @param {SubmitEvent} event */
  function submit(event) {
    event.preventDefault();
    if (isReady) send(own);
  }

  return html`
    <div class="card" ref=${card} tabindex="-1" role="group" aria-labelledby="${call.id}-number ${call.id}">
      <p class="outcome" id="${call.id}-number">${t("Question {number}", { number })}${several && ` · ${t("Pick all that are right.")}`}</p>
      <div class="asked" id=${call.id}><${Built} by=${rendered} text=${question} /></div>
      ${choices && html`<${Choices} run=${run} choices=${choices} several=${several} picked=${picked} mark=${mark} open=${open} onPick=${pick} />`}
      ${(!choices || (several && open)) && html`
        <form class="entry" onSubmit=${submit}>
          ${!choices && html`
            <input class="field" dir="auto" aria-label=${t("Your answer")} placeholder=${open ? t("Your answer") : null} value=${text} readonly=${!open}
              maxlength="200" autocomplete="off" autocapitalize="off" autocorrect="off" spellcheck=${false} aria-invalid=${open && Boolean(unclear)}
              onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setOwn({ text: event.currentTarget.value })} />`}
          ${open && html`<button class="button primary" aria-disabled=${!isReady}>${t("Check")}</button>`}
        </form>`}
      ${open && unclear && html`<p class="notice" role="alert">${unclear}</p>`}
      ${mark && html`<${Marked} run=${run} question=${question} typed=${!choices} mark=${mark} next=${next} />`}
      ${call.finished && !mark && html`<p class="outcome">${t("Not answered")}</p>`}
    </div>`;
}

/** @param {RunProps} run */
export function Run(run) {
  const [reading, setReading] = useState(/** @type {number | null} */ (null)); // the question whose mark the learner is at
  const last = run.calls.at(-1);
  const isHeld = reading === run.calls.length - 2 && !last?.mark;
  return (isHeld ? run.calls.slice(0, -1) : run.calls).map((call, index) => html`
    <${Question} key=${call.id} run=${run} call=${call} number=${index + 1} onAnswering=${() => setReading(index)}
      next=${isHeld && index === reading && !last?.finished ? () => setReading(null) : null} />`);
}
