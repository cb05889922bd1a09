// @ts-check
/** What each course has cost, by month. */

import { save } from "../../dom.js";
import { html, useState } from "../../vendor/preact.js";
import { SEPARATOR } from "../activity/export.js";
import { call } from "../api.js";
import { Button, Card } from "../ui/controls.js";
import { number } from "../ui/format.js";
import { Failure, Loaded, useAction, useLoad } from "../ui/loading.js";

/** @typedef {{month: string, course: string, key: string, input_tokens: number, output_tokens: number, money: number | null}} Cost */

/** @param {{costs: Cost[]}} props */
function Month({ costs }) {
  const months = [...new Set(costs.map(({ month }) => month))];
  const [chosen, setChosen] = useState(months[0]);
  const rows = costs.filter(({ month }) => month === chosen);
  /** @param {"input_tokens" | "output_tokens" | "money"} name */
  const sum = (name) => rows.reduce((total, row) => total + (row[name] ?? 0), 0);
  const priced = rows.filter(({ money }) => money !== null).length;
  const all = { course: "All courses", input_tokens: sum("input_tokens"), output_tokens: sum("output_tokens"), money: priced === rows.length ? sum("money") : null };
  return html`
    <label class="inline">Month
      <select class="field" value=${chosen} onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ event) => setChosen(event.currentTarget.value)}>
        ${months.map((month) => html`<option>${month}</option>`)}
      </select>
    </label>
    <div class="numbers costs">
      <div tabindex="0" role="group" aria-label="Cost in ${chosen}">
        <table>
          <thead><tr>${["Course", "Input tokens", "Output tokens", "Money"].map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
          <tbody>
            ${[...rows, all].map(({ course, input_tokens, output_tokens, money }) => html`
              <tr><th scope="row" dir="auto">${course}</th><td>${number(input_tokens)}</td><td>${number(output_tokens)}</td><td>${money?.toFixed(2) ?? "–"}</td></tr>`)}
          </tbody>
        </table>
      </div>
    </div>
    <p class="hint">Months are in UTC. Money is shown for a course whose budget is counted in money, at the prices that it has now.</p>`;
}

export function Costs() {
  const costs = useLoad(() => call("costs"), []);
  const saving = useAction(async () => save(await call("costs.csv", { query: { separator: SEPARATOR }, as: "blob" }), "costs.csv"));
  return html`
    <${Card} title="Cost by course and month" actions=${html`<${Button} busy=${saving.busy} onClick=${saving.run}>Export<//>`}>
      <${Failure} error=${saving.error} />
      <${Loaded} from=${costs}>${(/** @type {Cost[]} */ data) => data.length ? html`<${Month} costs=${data} />` : html`<p class="hint">No tokens have been used yet.</p>`}<//>
    <//>`;
}
