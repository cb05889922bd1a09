// @ts-check
/** The dialog for a page's or a folder's date, solutions, help level and title. */

import { html, useState } from "../../vendor/preact.js";
import { HELP_LEVELS } from "../ui/choices.js";
import { Button } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { Field, FieldGroup, Option } from "../ui/forms.js";
import { exactTime, localTime, timeZone } from "../ui/typed.js";
import { SOLUTIONS } from "./files.js";
import { setSwitch } from "./switches.js";

/** @import { Desk, PageSwitch } from "./files.js" */
/** @typedef {Record<string, string>} Values */

const UNTIL = " until"; // ends a choice of solutions that goes with a date
const SOLUTION_CHOICES = [
  ...Object.entries(SOLUTIONS),
  [`hidden${UNTIL}`, "Hidden until a date"],
  [`check${UNTIL}`, "To check work, until a date"],
];

/** @param {{zone: string | null}} props and those of a `Field` */
const DateField = ({ zone, ...attributes }) => html`
  <${Field} type="datetime-local" required max="9000-01-01T00:00" ...${attributes}
    hint=${zone ? `In the course's time zone, ${zone}.` : `In your time zone, ${timeZone}, since the course has none in Settings.`} />`;

/**
 * @param {string[][]} choices each a value and its label
 * @param {string} current
 */
const menu = (choices, current) => [["", "As the folder or course says"], ...choices]
  .map(([value, label]) => html`<option key=${value} value=${value} selected=${value === current}>${label}</option>`);

/** @param {{initial: Values, name: string, zone: string | null, isPage: boolean, confirmed?: boolean}} props */
function Options({ initial, name, zone, isPage, confirmed }) {
  const [visibility, setVisibility] = useState(initial.visibility);
  const [solutions, setSolutions] = useState(initial.solutions);
  const options = [
    ["auto", "As the course says", confirmed ? "A teacher has confirmed it, so it is not held." : "Exams, solution sheets and unpublished pages stay out."],
    ["shown", "Always", isPage ? "Whatever its name or your LMS says." : "Every page that is in it now, even exams, solution sheets and unpublished pages."],
    ["scheduled", "From a date", isPage ? "Hidden until then, and shown from then on." : "All of it is hidden until then."],
    ["hidden", "Never", isPage ? "" : "Except pages in it that you have set to “Always” or to a date."],
  ];
  return html`
    <div class="pair">
      <div>
        <${FieldGroup} name="visibility" label="When do learners get it?">
          ${options.map(([value, label, hint]) => html`
            <${Option} name="visibility" value=${value} label=${label} hint=${hint} checked=${value === visibility} onChange=${() => setVisibility(value)} />`)}
        <//>
        ${visibility === "scheduled" && html`<${DateField} name="release" label="Learners get it from" zone=${zone} defaultValue=${initial.release} />`}
      </div>
      <div>
        <${Field} name="title" label="Title" maxlength="300" placeholder=${initial.title ? "Its own title" : name} defaultValue=${initial.title} />
        <${Field} as="select" name="help" label="Help with its exercises">${menu(HELP_LEVELS, initial.help)}<//>
        <${Field} as="select" name="solutions" label="Solutions in it"
          onChange=${(/** @type {{currentTarget: HTMLSelectElement}} */ event) => setSolutions(event.currentTarget.value)}>${menu(SOLUTION_CHOICES, solutions)}<//>
        ${solutions.endsWith(UNTIL) && html`
          <${DateField} name="solutions_release" label="Show the solutions from" zone=${zone} defaultValue=${initial.solutions_release} />`}
      </div>
    </div>`;
}

/** @param {{desk: Desk, path: string, name: string, current: Partial<PageSwitch>, isPage: boolean}} props */
export function OptionsButton({ desk, path, name, current, isPage }) {
  const { zone } = desk;
  function open() {
    const shown = (/** @type {string | null | undefined} */ moment) => (moment ? localTime(moment, zone ?? undefined) : "");
    /** @type {Values} */
    const initial = {
      visibility: current.visibility ?? "auto", release: shown(current.release), title: current.title ?? "", help: current.help ?? "",
      solutions: current.solutions_release ? `${current.solutions === "check" ? "check" : "hidden"}${UNTIL}` : (current.solutions ?? ""),
      solutions_release: shown(current.solutions_release),
    };
    /** @param {Values} values */
    function submit(values) {
      // Only what changed is sent: a folder's "Always", sent again, would also cover the files that came since.
      const changed = [["visibility", "release"], ["solutions", "solutions_release"], ["help"], ["title"]]
        .filter((together) => together.some((field) => (values[field] ?? "") !== initial[field])).flat();
      const body = Object.fromEntries(changed.map((field) => [field, values[field] || null]));
      body.solutions &&= body.solutions.replace(UNTIL, "");
      // The server reads a time with no offset in the course's zone.
      if (!zone) for (const field of ["release", "solutions_release"]) body[field] &&= exactTime(body[field]);
      return setSwitch(desk, path, body);
    }
    const body = html`<${Options} initial=${initial} name=${name} zone=${zone} isPage=${isPage} confirmed=${current.confirmed} />`;
    askInDialog({ title: name, action: "Save", wide: true, body, submit });
  }
  return html`<${Button} kind="quiet" aria-label="Options: ${name}" aria-haspopup="dialog" onClick=${open}>Options<//>`;
}
