// @ts-check
/** The pages that wait for a teacher's word. */

import { html, useState } from "../../vendor/preact.js";
import { Button, Card, Meta } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { counted, number, sentence } from "../ui/format.js";
import { Failure, useAction } from "../ui/loading.js";
import { nameOf } from "./files.js";
import { PreviewButton } from "./preview.js";
import { settle } from "./switches.js";

/** @import { CourseFile, Desk, Files } from "./files.js" */

const ROWS = 20; // more appear as these are settled

/** @param {{desk: Desk, files: Files}} props */
export function Held({ desk, files }) {
  const [paths, setPaths] = useState(/** @type {string[]} */ ([]));
  const { run, busy, error } = useAction(settle);
  const held = files.items.filter(({ looks_like }) => looks_like).sort((one, other) => Number(other.newly_held) - Number(one.newly_held));
  const listed = held.slice(0, ROWS);
  const ticked = listed.filter(({ path }) => paths.includes(path));
  const many = ticked.length ? ticked : listed;
  const which = `${ticked.length ? "the" : held.length > ROWS ? "these" : "all"} ${number(many.length)}${ticked.length ? " ticked" : ""}`;

  /**
   * The next row moves up under the pointer, so the second half of a double click must do nothing.
   * @type {(chosen: CourseFile[], shown: boolean) => (event: MouseEvent) => unknown}
   */
  const press = (chosen, shown) => (event) => event.detail > 1 || run(desk, chosen, shown);
  const showMany = () => askInDialog({
    title: `Show ${counted(many.length, "page")}?`,
    action: "Show them",
    body: html`
      <p>The tutor can then quote these to anyone in the class.</p>
      <ul class="names">${many.map((file) => html`<li dir="auto">${nameOf(file)} <small>${sentence(file.reason ?? "")}</small></li>`)}</ul>`,
    submit: () => settle(desk, many, true),
  });
  const actions = held.length > 1 && html`
    <${Button} kind="quiet" busy=${busy} onClick=${press(many, false)}>Hide ${which}<//>
    <${Button} kind="quiet" onClick=${showMany}>Show ${which}…<//>`;

  return held.length > 0 && html`
    <${Card} title="Please check ${counted(held.length, "held page")}" class="held" actions=${actions}>
      <p class="hint">These may not be meant for learners, so the tutor does not use them until you show them. Press a title to read the page.</p>
      <${Failure} error=${error} />
      <ul class="tree">
        ${listed.map((file) => html`
          <li class="file" key=${file.path}>
            ${held.length > 1 && html`
              <input type="checkbox" aria-label="Tick ${file.path}" checked=${ticked.includes(file)}
                onChange=${() => setPaths(ticked.includes(file) ? paths.filter((path) => path !== file.path) : [...paths, file.path])} />`}
            <div class="about">
              <${PreviewButton} desk=${desk} file=${file} />
              <${Meta} parts=${[file.newly_held && html`<b>Learners had it until the upgrade.</b>`, sentence(file.reason ?? ""), file.path]} />
            </div>
            <div class="buttons">
              <${Button} aria-label="Hide ${file.path}" busy=${busy} onClick=${press([file], false)}>Hide<//>
              <${Button} aria-label="Show to learners: ${file.path}" busy=${busy} onClick=${press([file], true)}>Show to learners<//>
            </div>
          </li>`)}
      </ul>
      ${held.length > ROWS && html`<p class="hint">${number(held.length - ROWS)} more follow as you settle these.</p>`}
    <//>`;
}
