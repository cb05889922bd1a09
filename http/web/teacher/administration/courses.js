// @ts-check
/** Making and removing courses. */

import { html, useState } from "../../vendor/preact.js";
import { aboutQuestions, usedOfLimit } from "../activity/budget.js";
import { call } from "../api.js";
import { go, Link } from "../place.js";
import { importCourse } from "../term.js";
import { languageOptions } from "../ui/choices.js";
import { Button, Card, Meta } from "../ui/controls.js";
import { askInDialog } from "../ui/dialogs.js";
import { tutorNames } from "../ui/format.js";
import { Field } from "../ui/forms.js";
import { editCeiling } from "./ceiling.js";
import { showTeachers } from "./teachers.js";

/** @import { Chatbot } from "../api.js" */

const FEW = 12; // more courses than this get a search box

/** @param {{chatbots: Chatbot[], reload: () => Promise<void>}} props */
export function Courses({ chatbots, reload }) {
  const [words, setWords] = useState("");
  const names = tutorNames(chatbots);

  async function make() {
    const made = await askInDialog({
      title: "New course",
      action: "Make the course",
      body: html`
        <${Field} name="name" label="Name" hint="Learners see it. It can be changed later." required autocomplete="off" />
        <${Field} as="select" name="language" label="Language of the material">${languageOptions()}<//>
        <p class="hint">Learners will need a class code, which is made for you and shown under Share.</p>`,
      async submit(body) {
        const chatbot = await call("chatbots", { method: "POST", body });
        await reload();
        return chatbot;
      },
    });
    if (made) go({ chatbot: made.key, view: "material" });
  }

  /** @param {Chatbot} chatbot */
  const remove = ({ id, key }) => askInDialog({
    title: `Remove “${names.get(key)}”?`,
    action: "Remove the course",
    danger: true,
    body: html`<p>Its material, settings, conversations and teachers' links are deleted now. This cannot be undone.</p>`,
    submit: () => call(`chatbots/${id}`, { method: "DELETE" }).then(reload),
  });

  /** @param {Chatbot} chatbot */
  const row = (chatbot) => {
    const { key, budget, source } = chatbot;
    const removable = source === "administrator" || source === "example";
    return html`
      <li class="entry" key=${key}>
        <div class="about">
          <${Link} to=${{ chatbot: key, view: null }} dir="auto">${names.get(key)}<//>${" "}
          ${source === "example" && html`<span class="badge plain">Example</span>`}
          ${chatbot.paused && html`<span class="badge">${{ preparing: "Not published", open: "Paused", closed: "Closed" }[chatbot.stage]}</span>`}
          ${budget?.spent && html`<span class="badge bad">Budget spent</span>`}
          <${Meta} parts=${[
            budget ? `${usedOfLimit(budget)} ${budget.period === "day" ? "today" : `this ${budget.period}`}` : "No budget",
            budget && aboutQuestions(budget),
            !chatbot.has_model && "Only quotes the course",
            !removable && (source === "file" ? "Set in the server's configuration" : "Put here by another program"),
          ]} />
          ${chatbot.problem && html`<p class="mistake">${chatbot.problem}.</p>`}
        </div>
        <div class="buttons" role="group" aria-label=${names.get(key)}>
          <${Button} kind="quiet" onClick=${() => showTeachers(chatbot)}>Teachers<//>
          <${Button} kind="quiet" onClick=${() => editCeiling(chatbot, reload)}>Budget and model<//>
          ${removable && html`<${Button} kind="quiet" onClick=${() => remove(chatbot)}>Remove<//>`}
        </div>
      </li>`;
  };

  const found = chatbots.filter(({ key, name }) => `${key}\n${name}`.toLowerCase().includes(words.trim().toLowerCase()));
  const actions = html`
    ${(chatbots.length > FEW || words) && html`
      <input class="field find" type="search" aria-label="Find a course" placeholder="Find a course" value=${words}
        onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => setWords(event.currentTarget.value)} />`}
    <${Button} onClick=${() => importCourse(reload)}>Bring in a course<//>
    <${Button} kind="primary" onClick=${make}>New course<//>`;
  return html`
    <${Card} title="Courses" actions=${actions}>
      ${found.length ? html`<ul class="rows">${found.map(row)}</ul>` : html`<p class="hint">${words ? "No course fits." : "There is no course yet."}</p>`}
    <//>`;
}
