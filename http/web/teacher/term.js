// @ts-check
/** A course's terms: copying it, its file, publishing it and closing it. */

import { announce, save } from "../dom.js";
import { html } from "../vendor/preact.js";
import { about, putFile } from "./api.js";
import { go, Link } from "./place.js";
import { Button, Card } from "./ui/controls.js";
import { askInDialog, showDialog } from "./ui/dialogs.js";
import { Field } from "./ui/forms.js";
import { Failure, useAction } from "./ui/loading.js";

/** @import { Chatbot } from "./api.js" */
/** @typedef {{chatbot: Chatbot, refresh: () => Promise<void>}} Props */

/** @param {string} [days] */
const shiftField = (days) => html`
  <${Field} name="shift_days" label="Move all dates later by this many days" type="number" min="-3660" max="3660" required defaultValue=${days}
    hint="A multiple of 7 keeps the weekdays: 364 is a year on, and 182 half a year." />`;

/**
 * Tells what was left out, and goes to the new course's calendar.
 * @param {(Chatbot & {notes: string[], token: string | null}) | undefined} made
 * @param {() => Promise<void>} refresh
 */
async function arrive(made, refresh) {
  if (!made) return;
  if (made.notes.length) {
    await showDialog(`“${made.name}” is made`, (close) => html`
      ${made.notes.map((note) => html`<p>${note}</p>`)}
      <div class="buttons"><${Button} kind="primary" onClick=${() => close()}>Check the calendar<//></div>`);
  }
  if (made.token) return location.assign(`?chatbot=${made.id}&view=calendar#token=${made.token}`);
  await refresh();
  go({ chatbot: made.key, view: "calendar" });
}

/** @param {Props} props */
const copy = async ({ chatbot, refresh }) => arrive(await askInDialog({
  title: "Copy for next term",
  action: "Copy the course",
  body: html`
    <${Field} name="name" label="Name of the new course" required autocomplete="off" hint="Learners see it." />
    ${shiftField()}
    <p class="hint">Your files are not rewritten. The dates in them are moved in the calendar, and the tutor is told that the written ones are old.</p>`,
  submit: ({ name, shift_days }) => about(chatbot, "copy", { method: "POST", body: { name, shift_days: Number(shift_days) } }),
}), refresh);

/** @param {() => Promise<void>} refresh */
export async function importCourse(refresh) {
  /** @type {{current: HTMLInputElement | null}} */
  const picker = { current: null };
  const leaving = new AbortController();
  const made = await askInDialog({
    title: "Bring in a course",
    action: "Bring it in",
    body: html`
      <${Field} name="file" label="The course's file" type="file" accept=".zip" required hint="One that was downloaded from Tutorium, under Next term."
        onChange=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => (picker.current = event.currentTarget)} />
      <${Field} name="name" label="Name" hint="Leave it empty to keep the course's own." autocomplete="off" />
      ${shiftField("0")}`,
    submit: ({ name, shift_days }) =>
      putFile(`imports?${new URLSearchParams({ name, shift_days })}`, picker.current?.files?.[0] ?? new Blob(), () => {}, leaving.signal, "POST"),
  });
  leaving.abort();
  await arrive(made, refresh);
}

/**
 * @param {Props} props
 * @param {Chatbot["stage"]} stage
 */
const setStage = ({ chatbot, refresh }, stage) => about(chatbot, "settings", { method: "PATCH", body: { stage } }).then(refresh);

/** @param {Props} props */
const publish = (props) => askInDialog({
  title: "Publish the tutor?",
  action: "Publish the tutor",
  body: html`<p>Learners can then ask, and the tutor gives them the dates that are in the calendar.</p>`,
  submit: () => setStage(props, "open"),
});

/** @param {Props} props */
const close = (props) => askInDialog({
  title: `Close “${props.chatbot.name}”?`,
  action: "Close the course",
  body: html`<p>Learners can still read their conversations, but cannot ask anything. You can open it again.</p>`,
  submit: () => setStage(props, "closed"),
});

/** @param {Props & {mayChange: boolean}} props */
export const StageNotice = ({ mayChange, ...props }) => props.chatbot.stage === "closed"
  ? html`<p class="notice">This course is closed. Learners can read their conversations, but cannot ask anything.</p>`
  : html`
    <p class="notice">
      <span>Learners are told that this tutor is not ready.${mayChange && html`${" "}
        Check its <${Link} to=${{ view: "material" }}>material<//> and <${Link} to=${{ view: "calendar" }}>calendar<//>, and then publish it.`}</span>
      ${mayChange && html`<${Button} kind="primary" onClick=${() => publish(props)}>Publish the tutor<//>`}
    </p>`;

/** @param {import("./views.js").ViewProps} props */
export function NextTerm(props) {
  const { chatbot, administrator } = props;
  const downloading = useAction(async () => {
    save(await about(chatbot, "download", { as: "blob" }), `${chatbot.name}.tutorium.zip`);
    announce("The file is downloaded.");
  });
  const opening = useAction(() => setStage(props, "open"));
  const fromLms = chatbot.key.startsWith("lti:");
  const kept = chatbot.retention_days ? ` for as long as its conversations are kept, which is ${chatbot.retention_days} days` : "";
  return html`
    <div class="stack">
      ${chatbot.course_id && html`
        <${Card} title="Copy for next term" actions=${(administrator || !fromLms) && html`<${Button} kind="primary" onClick=${() => copy(props)}>Copy…<//>`}>
          <p>A copy has this course's material, your choices, its settings and its practice questions, with all dates moved by one amount.
            Nothing of learners comes along. You check the calendar before you publish it.</p>
          ${fromLms && html`<p>Open the tutor from next term's course in your LMS, and it offers to start from this one.</p>`}
        <//>
        <${Card} title="Download" actions=${html`<${Button} busy=${downloading.busy} onClick=${downloading.run}>Download the course<//>`}>
          <p>One file, which an administrator can bring into any Tutorium. It has no key, class code or conversation.
            It does have hidden pages and solutions, so keep it from learners.</p>
          <${Failure} error=${downloading.error} />
        <//>`}
      <${Card} title="Close" actions=${chatbot.stage === "closed"
        ? html`<${Button} busy=${opening.busy} onClick=${opening.run}>Open it again<//>`
        : chatbot.stage === "open" && html`<${Button} onClick=${() => close(props)}>Close the course…<//>`}>
        <p>A closed course takes no questions. Its figures stay readable${kept}. Export them under Activity to keep them for good.</p>
        <${Failure} error=${opening.error} />
      <//>
    </div>`;
}
