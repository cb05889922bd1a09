// @ts-check
/** LMSs that register themselves, and which tutor each of their courses opens. */

import { html, useState } from "../../vendor/preact.js";
import { address, call } from "../api.js";
import { Button, Card, Copyable, Meta } from "../ui/controls.js";
import { askInDialog, showDialog } from "../ui/dialogs.js";
import { counted, tutorNames } from "../ui/format.js";
import { Field, FieldGroup, Option } from "../ui/forms.js";
import { Loaded, useLoad } from "../ui/loading.js";
import { sites } from "../ui/typed.js";

/** @import { Chatbot } from "../api.js" */
/** @typedef {{id: string, settings: {issuer: string, client_id: string, make_tutors: boolean, origins: string[], courses: Record<string, string | string[]>}}} Lms */
/** @typedef {{issuer: string, client_id: string, id: string, name: string, chatbots: string[]}} KnownCourse */

const COURSES_AT_FIRST = 20;

/** @type {(course: KnownCourse, lms: Lms) => boolean} */
const isOf = (course, { settings }) => course.issuer === settings.issuer && course.client_id === String(settings.client_id);

/** @param {{on: boolean}} props */
const MakeTutors = ({ on }) => html`
  <div class="control">
    <${Option} type="checkbox" name="make_tutors" defaultChecked=${on} label="Let instructors make their own tutors"
      hint="An instructor's first visit from a course makes its tutor, with the default budget." />
  </div>`;

/** @param {() => Promise<void>} reload */
async function invite(reload) {
  const invitation = await askInDialog({
    title: "Connect an LMS",
    action: "Make the address",
    body: html`
      <p>You get an address to paste into Moodle, Canvas or another LMS that has LTI Dynamic Registration.</p>
      ${!address.startsWith("https:") && html`<p class="notice">An LMS needs to reach Tutorium over HTTPS. Open this page at that address first.</p>`}
      <${MakeTutors} on=${false} />`,
    submit: ({ make_tutors }) => call("lms/invitations", { method: "POST", body: { make_tutors: Boolean(make_tutors) }, query: { address } }),
  });
  if (!invitation) return;
  await showDialog("Paste this address into the LMS", () => html`
    <${Copyable} label="The registration address" text=${invitation.address} />
    <p class="hint">It works for a day, and registers one LMS. Give it only to whoever runs the LMS.</p>
    <p><b>Moodle:</b> Site administration → Plugins → Manage tools → “Add LTI Advantage”. Then activate the tool,
      open its settings, and set “Tool configuration usage” to “Show in activity chooser and as a preconfigured tool”.</p>
    <p><b>Canvas:</b> Admin → Developer Keys → “LTI Registration”. Then turn the key on, and install it in the account by its client id.</p>`, { wide: true });
  await reload();
}

/** @param {{courses: Lms["settings"]["courses"], known: KnownCourse[], chatbots: Chatbot[]}} props */
function CourseLinks({ courses, known, chatbots }) {
  const names = tutorNames(chatbots);
  const [links, setLinks] = useState(() => Object.entries(courses).flatMap(([id, keys]) => [keys].flat().map((key) => ({ id, key }))).map((link, row) => ({ ...link, row })));
  const add = () => setLinks([...links, { id: "", key: chatbots[0]?.key, row: (links.at(-1)?.row ?? -1) + 1 }]);
  return html`
    <${FieldGroup} name="courses" label="Linked courses" hint="A course is offered here by name once the tool has been opened from it.">
      <datalist id="lms-courses">${known.map(({ id, name }) => html`<option value=${id}>${name}</option>`)}</datalist>
      ${links.map(({ id, key, row }) => html`
        <div class="period" key=${row}>
          <label>${known.find((each) => each.id === id)?.name ?? "Course's id in the LMS"}<input class="field" name="course ${row}" list="lms-courses" required defaultValue=${id} /></label>
          <label>Tutor
            <select class="field" name="tutor ${row}">
              ${[...new Set([...names.keys(), key])].map((each) => html`<option value=${each} selected=${each === key}>${names.get(each) ?? `${each} (removed)`}</option>`)}
            </select>
          </label>
          <${Button} kind="quiet" onClick=${() => setLinks(links.filter((link) => link.row !== row))}>Remove<//>
        </div>`)}
      <${Button} disabled=${!chatbots.length} onClick=${add}>Link a course<//>
    <//>`;
}

/** @param {Record<string, string>} typed */
function changesFrom(typed) {
  /** @type {Map<string, string[]>} */
  const courses = new Map();
  for (const name of Object.keys(typed).filter((name) => name.startsWith("course "))) {
    const id = typed[name].trim();
    courses.set(id, [...(courses.get(id) ?? []), typed[name.replace("course", "tutor")]]);
  }
  return { make_tutors: Boolean(typed.make_tutors), origins: sites(typed.origins), courses: Object.fromEntries(courses) };
}

/** @param {{courses: KnownCourse[], platforms: Lms[], chatbots: Chatbot[], reload: () => Promise<void>}} props */
function KnownCourses({ courses, platforms, chatbots, reload }) {
  const [most, setMost] = useState(COURSES_AT_FIRST);
  const names = tutorNames(chatbots);
  /** @type {(course: KnownCourse, lms: Lms) => Promise<unknown>} */
  const link = (course, { id, settings }) => askInDialog({
    title: `Link “${course.name}”`,
    action: "Link",
    body: html`<${Field} as="select" name="tutor" label="Tutor">${[...names].map(([key, name]) => html`<option value=${key}>${name}</option>`)}<//>`,
    submit: ({ tutor }) => call(`lms/${id}`, { method: "PATCH", body: { courses: { ...settings.courses, [course.id]: tutor } } }).then(reload),
  });
  /** @param {KnownCourse} course */
  function row(course) {
    const lms = platforms.find((each) => isOf(course, each));
    const tutors = course.chatbots.map((key) => names.get(key) ?? key).join(", ");
    return html`
      <li class="entry">
        <div class="about">
          <b dir="auto">${course.name}</b>
          <${Meta} parts=${[`Id ${course.id}`, course.issuer, tutors ? `Opens ${tutors}` : "No tutor yet"]} />
        </div>
        ${lms && !tutors && chatbots.length > 0 && html`<${Button} kind="quiet" aria-label="Link ${course.name}" onClick=${() => link(course, lms)}>Link<//>`}
      </li>`;
  }
  const waitingFirst = courses.toSorted((one, other) => Math.sign(one.chatbots.length) - Math.sign(other.chatbots.length));
  return courses.length > 0 && html`
    <h3 class="lms-courses">Courses that have opened the tool</h3>
    <ul class="rows">${waitingFirst.slice(0, most).map(row)}</ul>
    ${courses.length > most && html`<${Button} kind="quiet" onClick=${() => setMost(Infinity)}>Show all ${counted(courses.length, "course")}<//>`}`;
}

/** @param {{chatbots: Chatbot[]}} props */
export function Platforms({ chatbots }) {
  const platforms = useLoad(() => Promise.all([call("lms"), call("lms/courses")]), [], 30_000); // one registers itself in another window
  /** @type {(lms: Lms, known: KnownCourse[]) => Promise<unknown>} */
  const edit = ({ id, settings }, known) => askInDialog({
    title: settings.issuer,
    action: "Save",
    wide: true,
    body: html`
      <${MakeTutors} on=${settings.make_tutors} />
      <${CourseLinks} courses=${settings.courses} known=${known} chatbots=${chatbots} />
      <${Field} as="textarea" name="origins" label="Other addresses of the LMS" defaultValue=${settings.origins.join("\n")}
        hint="Where learners see its pages, if that is not the address above. One on each line, such as https://school.instructure.com." />`,
    submit: (typed) => call(`lms/${id}`, { method: "PATCH", body: changesFrom(typed) }).then(platforms.reload),
  });
  /** @param {Lms} lms */
  const remove = ({ id, settings }) => askInDialog({
    title: `Remove ${settings.issuer}?`,
    action: "Remove",
    danger: true,
    body: html`<p>Nobody can come in from it any more. Its tutors stay, but a new registration does not find them by itself.</p>`,
    submit: () => call(`lms/${id}`, { method: "DELETE" }).then(platforms.reload),
  });
  /** @type {(lms: Lms, courses: KnownCourse[]) => unknown} */
  const row = (lms, courses) => html`
    <li class="entry" key=${lms.id}>
      <div class="about">
        <b>${lms.settings.issuer}</b>
        <${Meta} parts=${[`Client id ${lms.settings.client_id}`, counted(Object.keys(lms.settings.courses).length, "linked course"),
          lms.settings.make_tutors && "Instructors make their own tutors"]} />
      </div>
      <div class="buttons" role="group" aria-label=${lms.settings.issuer}>
        <${Button} kind="quiet" onClick=${() => edit(lms, courses.filter((course) => isOf(course, lms)))}>Change<//>
        <${Button} kind="quiet" onClick=${() => remove(lms)}>Remove<//>
      </div>
    </li>`;
  return html`
    <${Card} title="LMS" actions=${html`<${Button} onClick=${() => invite(platforms.reload)}>Connect an LMS<//>`}>
      <${Loaded} from=${platforms}>${(/** @type {[Lms[], KnownCourse[]]} */ [registered, courses]) => registered.length || courses.length
        ? html`
          ${registered.length > 0 && html`<ul class="rows">${registered.map((lms) => row(lms, courses))}</ul>`}
          <${KnownCourses} courses=${courses} platforms=${registered} chatbots=${chatbots} reload=${platforms.reload} />`
        : html`<p class="hint">This is optional. With Moodle or Canvas connected, learners and teachers arrive signed in, in their own course's tutor.</p>`}<//>
    <//>`;
}
