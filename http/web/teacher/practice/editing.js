// @ts-check
/** Typing a question, or correcting one. */

import { announce } from "../../dom.js";
import { html, useState } from "../../vendor/preact.js";
import { about, Refusal } from "../api.js";
import { Button } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { Field, FieldGroup, Option } from "../ui/forms.js";
import { KINDS, pageOptions } from "./questions.js";

/** @import { Desk, Question } from "./questions.js" */

const MOST_CHOICES = 26;
const GUESS = "\n"; // no page has this path

/** @param {{question?: Question, several: boolean}} props */
function Choices({ question, several }) {
  const [count, setCount] = useState(Math.max(4, question?.choices.length ?? 0));
  const right = question?.choices.length ? question.right : [];
  // A bank may give a single choice two right answers.
  const type = several || right.length > 1 ? "checkbox" : "radio";
  return html`
    <${FieldGroup} name="choices" label="Choices" hint="Tick ${several ? "all that are right" : "the right one"}. Empty choices are left out.">
      ${Array.from({ length: count }, (_, index) => html`
        <div class="choice-row" key=${index}>
          <input type=${type} name=${type === "radio" ? "right" : `right${index}`} value=${index} defaultChecked=${right.includes(index)}
            aria-label="Choice ${index + 1} is right" />
          <textarea class="field" rows="1" dir="auto" name="choice${index}" aria-label="Choice ${index + 1}" defaultValue=${question?.choices[index]} />
          ${question?.feedback[index] && html`
            <textarea class="field comment" rows="1" dir="auto" name="feedback${index}" aria-label="Feedback on choice ${index + 1}" defaultValue=${question.feedback[index]} />`}
        </div>`)}
      ${count < MOST_CHOICES && html`<${Button} kind="quiet" onClick=${() => setCount(count + 1)}>Add a choice<//>`}
      <${Option} type="checkbox" name="keep_order" label="Keep this order" hint="Otherwise the choices are shuffled." defaultChecked=${question?.keep_order} />
    <//>`;
}

/** @param {{kind: string, question?: Question}} props */
function Key({ kind, question }) {
  if (kind === "true_false") {
    const right = question?.kind === kind ? question.right[0] : -1;
    return html`<${FieldGroup} name="right" label="The statement is">
      ${["True", "False"].map((label, index) => html`<${Option} name="right" value=${index} label=${label} defaultChecked=${index === right} required />`)}
    <//>`;
  }
  if (kind === "number") {
    return html`
      ${(question?.numbers.length ? question.numbers : [null]).map((number, index) => html`
        <div class="fields">
          <${Field} name="value${index}" label=${index ? "Also right" : "Right answer"} defaultValue=${number?.value} required=${!index} />
          <${Field} name="tolerance${index}" label="Give or take" defaultValue=${number?.tolerance ?? 0} />
          ${!index && html`<${Field} name="unit" label="Unit, if any" defaultValue=${question?.unit} />`}
        </div>`)}`;
  }
  if (kind === "short_text") {
    return html`
      <${Field} as="textarea" name="accepted" label="Right answers" hint="One on each line." defaultValue=${question?.accepted.join("\n")} required />
      <${Option} type="checkbox" name="case_matters" label="Capital letters matter" defaultChecked=${question?.case_matters} />`;
  }
  return html`<${Choices} question=${question} several=${kind === "multiple_choice"} />`;
}

/** @param {{desk: Desk, question?: Question}} props */
function Fields({ desk, question }) {
  const [kind, setKind] = useState(question?.kind ?? "single_choice");
  const page = question?.page;
  const pages = page && !desk.pages.some(({ path }) => path === page.path) ? [page, ...desk.pages] : desk.pages;
  return html`
    <${Field} as="textarea" name="text" label="Question" hint="Markdown, with maths between $ signs." defaultValue=${question?.text} required />
    <div class="fields">
      <${Field} as="select" name="kind" label="Kind" onChange=${(/** @type {{currentTarget: {value: Question["kind"]}}} */ event) => setKind(event.currentTarget.value)}>
        ${Object.entries(KINDS).map(([value, label]) => html`<option value=${value} selected=${value === kind}>${label}</option>`)}
      <//>
      <${Field} as="select" name="page_id" label="Page">
        ${!question && html`<option value=${GUESS}>Find the page for me</option>`}
        <option value="">No page</option>
        ${pageOptions(pages, page?.path)}
      <//>
    </div>
    <${Key} kind=${kind} question=${question} />
    <${Field} as="textarea" name="explanation" label="Explanation" hint="Learners see it once they have answered." defaultValue=${question?.explanation} />
    ${question?.state === "approved" && html`<p class="hint">If you change the right answer, earlier answers are marked again, unless you also change a number in the question, or its unit.</p>`}`;
}

/**
 * @param {Record<string, string>} values
 * @param {string} name
 */
function numberAt(values, name) {
  const text = values[name].replace(/\s/g, "").replace("−", "-");
  const value = Number(text.replace(",", "."));
  const problem = /^-?[1-9]\d{0,2},\d{3}$/.test(text) ? "write it with a decimal point, or with no comma" : !Number.isFinite(value) && "write a number";
  if (problem) throw new Refusal(problem, 422, { [name]: problem });
  return value;
}

/** @param {Record<string, string>} values */
function keyIn(values) {
  /** @param {string} prefix */
  const filled = (prefix) => Object.keys(values).filter((name) => name.startsWith(prefix) && values[name].trim()).map((name) => name.slice(prefix.length));
  const rows = filled("choice");
  const feedback = rows.map((row) => values[`feedback${row}`] ?? "");
  return {
    choices: rows.map((row) => values[`choice${row}`].trim()),
    right: values.kind === "true_false" ? [Number(values.right)] : rows.flatMap((row, index) => (values.right === row || `right${row}` in values ? [index] : [])),
    feedback: feedback.some(Boolean) ? feedback : [],
    keep_order: "keep_order" in values,
    numbers: filled("value").map((row) => ({ value: numberAt(values, `value${row}`), tolerance: numberAt(values, `tolerance${row}`) })),
    unit: values.unit?.trim() ?? "",
    accepted: (values.accepted ?? "").split("\n").map((line) => line.trim()).filter(Boolean),
    case_matters: "case_matters" in values,
  };
}

/**
 * Without `question`, adds one.
 * @param {Desk} desk
 * @param {Question} [question]
 */
export function editQuestion(desk, question) {
  return askInDialog({
    title: question ? "Edit the question" : "Type a question",
    action: question ? "Save" : "Add, and approve",
    wide: true,
    body: html`<${Fields} desk=${desk} question=${question} />`,
    async submit(values) {
      const { kind, text, explanation, page_id: path } = values;
      const key = keyIn(values);
      // The form has no place for the feedback on "true" and "false", which holds while the key does.
      if (question?.kind === "true_false" && kind === question.kind && key.right[0] === question.right[0]) key.feedback = question.feedback;
      const page = path === GUESS || (question && path === (question.page?.path ?? "")) ? {} : { page_id: path || null };
      const body = { kind, text, explanation, ...key, ...page };
      await about(desk.chatbot, `practice-questions${question ? `/${question.id}` : ""}`, { method: question ? "PATCH" : "POST", body });
      await desk.reload();
      announce(question ? "The question is saved." : "The question is added.");
    },
  });
}
