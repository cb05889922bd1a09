/** The screens before the chat: a choice of tutors, the class code, and what to do when shut out. */

import { byId, copy, glyph, h, iconButton } from "./dom.js";
import { host } from "./host.js";
import { t } from "./language.js";

function show(title, ...content) {
  byId("app").hidden = true;
  byId("gate").hidden = false;
  byId("gate").replaceChildren(h("div", {},
    h("img", { src: "static/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", { dir: "auto" }, title),
    ...content,
    host.embedded && iconButton("close", t("Close the tutor"), { class: "icon leave", onclick: host.close })));
}

export function showChooser(chatbots) {
  show(t("Choose a tutor"), h("ul", {}, chatbots.map(({ key, name, course_name, access }) => {
    const query = new URLSearchParams(location.search);
    query.set("chatbot", key);
    // The token joins the address only now, so that "Copy link" cannot give it away.
    const signIn = async (event) => {
      event.preventDefault();
      const token = host.embedded ? null : await host.token();
      location.assign(`?${query}${token ? `#token=${token}` : ""}`);
    };
    return h("li", {}, h("a", { href: `?${query}`, onclick: access === "signed_in" && signIn },
      h("b", {}, name), " ", h("small", {}, course_name)));
  })));
}

/** Resolves when the learner asks to try again, or may have signed in. `unsent` is shown for them to copy. */
export function showObstacle(title, text, unsent) {
  const rescue = unsent && h("div", { class: "rescue" },
    h("label", {}, t("This has not been sent. Copy it, in case your browser does not keep it."),
      h("textarea", { class: "field", readonly: true, rows: 4, dir: "auto" }, unsent)),
    h("button", { class: "button", onclick: ({ currentTarget }) => copy(unsent, currentTarget) }, glyph("copy"), t("Copy")));
  return new Promise((onclick) => {
    for (const type of ["user", "opened"]) host.events.addEventListener(type, onclick, { once: true });
    show(title, h("p", { role: "alert" }, text), rescue || false, h("button", { class: "button", onclick }, t("Try again")));
  });
}

/** Resolves to what the learner typed. `problem` says what was wrong with `code`, the last try. */
export function askForCode(chatbot, code, problem) {
  const field = h("input", {
    id: "class-code",
    class: "field",
    value: code,
    required: true,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    "aria-invalid": problem && "true",
  });
  return new Promise((resolve) => {
    const onsubmit = (event) => {
      event.preventDefault();
      resolve(field.value.trim());
    };
    show(chatbot.name,
      h("p", {}, t("Enter the code that your teacher gave to your class.")),
      h("form", { onsubmit },
        h("label", { for: "class-code" }, t("Class code")),
        field,
        problem && h("p", { class: "notice error", role: "alert" }, problem),
        h("button", { class: "button primary" }, t("Continue"))));
    field.focus();
    field.select();
  });
}
