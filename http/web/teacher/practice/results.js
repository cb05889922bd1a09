// @ts-check
/** What the class gets right and wrong, the hardest first. */

import { announce, save } from "../../dom.js";
import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Meta, Meter, Prose } from "../ui/controls.js";
import { counted, number } from "../ui/format.js";
import { Failure, Loaded, useAction, useLoad } from "../ui/loading.js";
import { Phrase } from "./list.js";
import { pageName } from "./questions.js";

/**
 * @typedef {{page: import("./questions.js").CoursePage | null, answered: number, correct: number}} Counts
 * @typedef {Counts & {id: string, kind: string, text: string, right_answer: string, wrong_answers: {answer: string, count: number}[],
 *   earlier_wordings: {text: string, choices: string[], answered: number}[]}} Result
 */

const AT_ONCE = 50;

/** @param {Counts} counts */
const share = ({ answered, correct }) => correct / answered;

/**
 * @template {Counts} T
 * @param {T[]} rows
 */
const hardestFirst = (rows) => rows.filter(({ answered }) => answered).sort((one, other) => share(one) - share(other) || other.answered - one.answered);

/** @param {{counts: Counts, of: string}} props */
const Score = ({ counts, of }) => html`
  <div class="score">
    <b>${Math.round(100 * share(counts))}% right at first</b>
    <${Meter} share=${share(counts)} kind=${share(counts) < 0.5 ? "second" : ""} />
    <${Meta} parts=${[`${number(counts.correct)} of ${counted(counts.answered, of)}`]} />
  </div>`;

/** @param {{result: Result}} props */
function QuestionResult({ result }) {
  // What learners typed is never taken for Markdown.
  /** @param {string} text */
  const said = (text) => (result.kind.endsWith("_choice") ? html`<${Phrase} text=${text} />` : html`<bdi>${text}</bdi>`);
  return html`
    <li class="question-row">
      <div class="about">
        <div class="stem"><${Prose} text=${result.text} /></div>
        <ul class="key">
          <li class="right"><span class="count">Right</span><div>${said(result.right_answer)}</div></li>
          ${result.wrong_answers.map(({ answer, count }) => html`<li><span class="count">${number(count)} ×</span><div>${said(answer)}</div></li>`)}
        </ul>
        ${result.earlier_wordings.map(({ text, choices, answered }) => html`
          <div class="why"><b>${counted(answered, "learner")} answered an earlier wording:</b><${Prose} text=${text} /><${Phrase} text=${choices.join(" | ")} /></div>`)}
        <${Meta} parts=${[pageName(result.page)]} />
      </div>
      <${Score} counts=${result} of="learner" />
    </li>`;
}

/** @param {{chatbot: import("../api.js").Chatbot}} props */
export function Results({ chatbot }) {
  const results = useLoad(() => about(chatbot, "practice"), []);
  const [most, setMost] = useState(AT_ONCE);
  const exporting = useAction(async () => {
    // Where the comma is the decimal mark, spreadsheets expect semicolons.
    const separator = (1.5).toLocaleString().includes(",") ? "semicolon" : "comma";
    save(await about(chatbot, "practice/export/practice.csv", { query: { separator }, as: "blob" }), `${chatbot.key}-practice.csv`);
    announce("The file is downloaded.");
  });
  return html`<${Loaded} from=${results}>${(/** @type {{items: Result[], pages: Counts[]}} */ { items, pages }) => {
    const tried = hardestFirst(items);
    return !tried.length ? html`<p class="empty">Nobody has practised yet.</p>` : html`
      <div class="top">
        <p class="hint">Each learner's first answer counts, and no names are shown.${!chatbot.transcripts && " Typed answers are hidden, since transcripts are off."}</p>
        <${Button} busy=${exporting.busy} onClick=${exporting.run}>Export as CSV<//>
      </div>
      <${Failure} error=${exporting.error} />
      <h3>By page</h3>
      <ol class="rows">${hardestFirst(pages).map((page) => html`
        <li class="question-row"><div class="about stem" dir="auto">${pageName(page.page)}</div><${Score} counts=${page} of="answer" /></li>`)}
      </ol>
      <h3>By question</h3>
      <ol class="rows">${tried.slice(0, most).map((result) => html`<${QuestionResult} key=${result.id} result=${result} />`)}</ol>
      ${tried.length > most && html`<${Button} onClick=${() => setMost(most + AT_ONCE)}>Show more<//>`}`;
  }}<//>`;
}
