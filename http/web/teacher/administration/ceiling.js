// @ts-check
/** A tutor's budget and model, which only the administrator can set. */

import { html, useState } from "../../vendor/preact.js";
import { about, call } from "../api.js";
import { Button } from "../ui/controls.js";
import { showDialog } from "../ui/dialogs.js";
import { counted, sentence } from "../ui/format.js";
import { Field, FieldGroup, Form } from "../ui/forms.js";
import { Loaded, useAction, useLoad } from "../ui/loading.js";
import { wholeNumber } from "../ui/typed.js";
import { titleOf } from "./models.js";

/** @import { Chatbot } from "../api.js" */
/** @import { StoredForm } from "../settings/draft.js" */

const QUESTION_TOKENS = 5_000;
const PRICES = [["input_price", "Input"], ["output_price", "Output"], ["cached_input_price", "Cached input"]];

/** @param {Record<string, string>} typed */
function budgetFrom({ unit, period, ...typed }) {
  if (unit === "unlimited") return unit;
  if (unit === "tokens") return { period, tokens: wholeNumber(typed.tokens) };
  const amounts = ["money", ...PRICES.map(([name]) => name)].filter((name) => typed[name]);
  return unit === "money" ? { period, ...Object.fromEntries(amounts.map((name) => [name, Number(typed[name])])) } : null;
}

/** @param {{field: StoredForm["fields"][string]}} props */
function BudgetFields({ field: { value, reset_to, fixed } }) {
  const [unit, setUnit] = useState(value?.period ? (typeof value.money === "number" ? "money" : "tokens") : (value ?? ""));
  const [tokens, setTokens] = useState((value?.tokens ?? 50_000_000).toLocaleString("en"));
  const questions = Number((Number(wholeNumber(tokens)) / QUESTION_TOKENS).toPrecision(2));
  const amount = { type: "number", min: 0, step: "any" };
  return html`
    <${FieldGroup} name="budget" label="Budget" disabled=${Boolean(fixed)}
      hint=${fixed ? sentence(`it ${fixed}`) : "The most that the whole class can use. Once it is spent, the tutor only quotes the course. Teachers cannot change it."}>
      <div class="fields">
        <${Field} as="select" name="unit" label="Counted in" value=${unit} onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ event) => setUnit(event.currentTarget.value)}>
          ${!reset_to && html`<option value="">Default: 50M tokens a month if paid</option>`}
          <option value="tokens">Tokens</option>
          <option value="money">Money</option>
          <option value="unlimited">No limit</option>
        <//>
        ${(unit === "tokens" || unit === "money") && html`
          <${Field} as="select" name="period" label="Renews every">
            ${["day", "week", "month", "year"].map((period) => html`<option selected=${period === (value?.period ?? "month")}>${period}</option>`)}
          <//>`}
      </div>
      ${unit === "tokens" && html`
        <${Field} name="tokens" label="Tokens" required inputMode="numeric" value=${tokens}
          onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setTokens(event.currentTarget.value)}
          hint=${questions >= 1 && `About ${counted(Math.floor(questions), "question")}.`} />`}
      ${unit === "money" && html`
        <${Field} name="money" label="Amount" required ...${amount} defaultValue=${value?.money ?? ""} />
        <p class="hint">Your provider's prices for a million tokens, in the same currency:</p>
        <div class="fields prices">
          ${PRICES.map(([name, label], index) => html`<${Field} name=${name} label=${label} required=${index < 2} ...${amount} defaultValue=${value?.[name] ?? ""} />`)}
        </div>`}
    <//>`;
}

/** @param {{name: string, label: string, unset: string, field: StoredForm["fields"][string]}} props */
function ModelChoice({ name, label, unset, field: { value, reset_to, choices, fixed } }) {
  /** @type {import("./models.js").Model[]} */
  const models = useLoad(() => call("models"), []).data ?? [];
  const titles = new Map(models.map((model) => [model.name, titleOf(model, models)]));
  return html`
    <${Field} as="select" name=${name} label=${label} disabled=${Boolean(fixed)} hint=${fixed && sentence(`it ${fixed}`)}>
      ${!reset_to && html`<option value="">${unset}</option>`}
      ${choices?.map((each) => html`<option value=${each} selected=${each === value}>${each === "quote" ? "None: only quote the course" : (titles.get(each) ?? each)}</option>`)}
    <//>`;
}

/** @param {{chatbot: Chatbot, form: StoredForm, onSaved: () => Promise<void>}} props */
function CeilingForm({ chatbot, form: { fields, revision }, onSaved }) {
  const { run, busy, error } = useAction(async (/** @type {Record<string, string>} */ typed) => {
    const models = ["model", "fallback_model"].filter((name) => name in typed && (typed[name] || null) !== fields[name].value);
    const body = { ...Object.fromEntries(models.map((name) => [name, typed[name] || null])), ...("unit" in typed && { budget: budgetFrom(typed) }) };
    await about(chatbot, "settings", { method: "PATCH", body, headers: { "If-Match": `"${revision}"` } });
    await onSaved();
  });
  return html`
    <${Form} error=${error} onSubmit=${run} footer=${html`<div class="buttons"><${Button} type="submit" kind="primary" busy=${busy}>Save<//></div>`}>
      <${BudgetFields} field=${fields.budget} />
      <div class="fields">
        <${ModelChoice} name="model" label="Model" unset="The default" field=${fields.model} />
        <${ModelChoice} name="fallback_model" label="If that fails" unset="No other" field=${fields.fallback_model} />
      </div>
    <//>`;
}

/**
 * @param {Chatbot} chatbot
 * @param {() => Promise<void>} reload
 */
export function editCeiling(chatbot, reload) {
  /** @param {{close: () => void}} props */
  function Ceiling({ close }) {
    const form = useLoad(() => about(chatbot, "settings/form"), []);
    return html`<${Loaded} from=${form}>${(/** @type {StoredForm} */ data) =>
      html`<${CeilingForm} chatbot=${chatbot} form=${data} onSaved=${() => reload().then(close)} />`}<//>`;
  }
  return showDialog(chatbot.name, (close) => html`<${Ceiling} close=${close} />`);
}
