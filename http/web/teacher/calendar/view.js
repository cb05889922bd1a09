// @ts-check
/** The Calendar tab: the dates that the tutor knows, and the teacher's corrections of them. */

import { locale } from "../../language.js";
import { html, useState } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Button, Card, Meta, Pills } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { date } from "../ui/format.js";
import { Field, Option } from "../ui/forms.js";
import { Failure, Loaded, useAction, useLoad } from "../ui/loading.js";

/**
 * @typedef {{replaces?: string, day?: string, time?: string, text?: string, due?: boolean}} Correction
 * @typedef {{id: string, day: string, last: string | null, time: string | null, text: string, kind: "due" | "session" | "opens",
 *   path: string | null, guessed: boolean, shifted: boolean, correction: number | null, was: string | null, removed: boolean, unreleased: boolean}} Item
 * @typedef {{today: string, items: Item[], corrections: Correction[], lapsed: number[], revision: number, reading: boolean}} Dates
 * @typedef {(at: number | null, correction: Correction | null) => Promise<void>} Save
 */

/** @param {string} day */
const withWeekday = (day) => new Date(day).toLocaleDateString(locale, { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

/**
 * @param {Item | null} item null adds a date
 * @param {Save} save
 */
const edit = (item, save) => askInDialog({
  title: item ? "Correct this date" : "Add a date",
  action: "Save",
  body: html`
    <${Field} name="text" label="What" required maxlength="300" defaultValue=${item?.text} />
    <div class="fields">
      <${Field} name="day" label="Day" type="date" required defaultValue=${item?.day} />
      <${Field} name="time" label="Time, if any" type="time" defaultValue=${item?.time?.endsWith("UTC") ? "" : item?.time?.slice(0, 5)} />
    </div>
    <${Option} type="checkbox" name="due" label="Something is due" defaultChecked=${item?.kind === "due"} />
    ${item?.path && html`<p class="hint">The tutor will give this date before the one in ${item.path}. That page itself does not change.</p>`}`,
  submit: ({ text, day, time, due }) =>
    save(item?.correction ?? null, { replaces: item?.path ? item.id : undefined, text, day, time: time || undefined, due: Boolean(due) }),
});

/** @param {{item: Item, save: Save, act: Save}} props `act` shows its own failure */
function Row({ item, save, act }) {
  const { id, day, last, time, text, kind, path, guessed, shifted, correction, was, removed, unreleased } = item;
  const notes = [
    path ?? "Added by a teacher",
    was && (was === day ? "Corrected" : `Corrected from ${date(was, true)}`),
    shifted && !was && "Moved; the page still has the earlier term's date",
    guessed && "The year, or the order of day and month, is a guess",
    unreleased && "Learners get this date once its page opens",
  ];
  /** @type {(label: string, onClick: () => unknown) => unknown} */
  const button = (label, onClick) => html`<${Button} kind="quiet" aria-label="${label}: ${text}" onClick=${onClick}>${label}<//>`;
  return html`
    <li class=${removed ? "removed" : ""}>
      <time datetime=${day}>${withWeekday(day)}${last && ` – ${date(last)}`}${time && `, ${time}`}</time>
      <div class="about">
        <span dir="auto">${text}</span>
        ${" "}${(removed || kind !== "session") && html`<span class="badge ${removed || kind === "opens" ? "plain" : ""}">${removed ? "Left out" : kind === "due" ? "Due" : "Opens"}</span>`}
        <${Meta} parts=${notes} />
      </div>
      <div class="buttons">
        ${!removed && kind !== "opens" && button("Correct", () => edit(item, save))}
        ${path && correction !== null ? button("Undo", () => act(correction, null)) : button("Remove", () => act(correction, path ? { replaces: id } : null))}
      </div>
    </li>`;
}

/** @param {import("../views.js").ViewProps} props */
export function Calendar({ chatbot }) {
  const calendar = useLoad(() => /** @type {Promise<Dates>} */ (about(chatbot, "calendar")), [], ({ reading }) => (reading ? 1500 : 0));
  const [shown, setShown] = useState(chatbot.stage === "preparing" ? "all" : "coming");
  /** @type {Save} */
  async function save(at, correction) {
    const { corrections, revision } = /** @type {Dates} */ (calendar.data);
    const body = { calendar: [...corrections.filter((_, index) => index !== at), ...(correction ? [correction] : [])] };
    await about(chatbot, "settings", { method: "PATCH", body, headers: { "If-Match": `"${revision}"` } }).finally(calendar.reload);
  }
  const action = useAction(save);

  /** @param {Dates} dates */
  function list({ today, items, corrections, lapsed, reading }) {
    if (reading && chatbot.stage === "preparing") return html`<p class="empty">The material is being read…</p>`;
    const some = items.filter((item) => shown === "all" || (item.last ?? item.day) >= today);
    return html`
      ${lapsed.map((at) => html`
        <p class="notice">
          <span>A correction no longer holds, because its page has changed or is not shown${corrections[at].day && `: ${corrections[at].text}, ${date(corrections[at].day, true)}`}.</span>
          <${Button} onClick=${() => action.run(at, null)}>Discard it<//>
        </p>`)}
      ${some.length
        ? html`<ol class="rows calendar">${some.map((item) => html`<${Row} key=${item.id} item=${item} save=${save} act=${action.run} />`)}</ol>`
        : html`<p class="empty">${items.length ? "All of the course's dates have passed." : "No dates were found in the material."}</p>`}`;
  }
  return html`
    <${Card} title="Calendar" actions=${calendar.data && html`<${Button} onClick=${() => edit(null, save)}>Add a date<//>`}>
      <p class="hint">The tutor answers “What is due next week?” from these dates. They come from your schedules, due dates and release dates.</p>
      <div class="toolbar"><${Pills} label="Show" options=${[["coming", "From today"], ["all", "All"]]} value=${shown} onChange=${setShown} /></div>
      <${Failure} error=${action.error} />
      <${Loaded} from=${calendar}>${list}<//>
    <//>`;
}
