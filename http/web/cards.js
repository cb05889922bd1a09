/** Cards for the tool calls that the learner answers: multiple choice and confirmation. */

import { h } from "./dom.js";
import { t } from "./language.js";
import { MarkdownView, renderPhrase, safeAddress } from "./markdown.js";

/** A call's arguments, which are unfinished while they stream and need not be valid. */
export function argumentsOf(call) {
  try {
    return JSON.parse(call.arguments) ?? {};
  } catch {
    return {};
  }
}

/**
 * `open` says whether the call can be answered now, and `answer(result)` resolves to whether the
 * server took it. `confirmations` maps tools to the titles of their cards.
 */
export function card(call, { open, payload, confirmations, answer }) {
  let sending = false;
  const button = (className, result, ...content) => h("button", {
    type: "button",
    class: className,
    disabled: !open,
    onclick: async () => {
      if (sending) return;
      sending = true;
      sending = await answer(result);
    },
  }, content);

  let [title, content] = [t("A step that this page cannot show"), [
    open && h("p", {}, t("Send a message to go on without it.")),
  ]];
  if (call.name === "ask_multiple_choice_question") {
    [title, content] = multipleChoice(call, button);
  } else if (Object.hasOwn(confirmations, call.name)) {
    [title, content] = [confirmations[call.name], confirmation(call, button, open, payload)];
  }
  const skipped = call.finished && !call.answer && h("p", { class: "outcome" }, t("Not answered"));
  return h("fieldset", { class: "card" }, h("legend", { dir: "auto" }, title), content, skipped);
}

export function rendered(text) {
  const view = new MarkdownView();
  view.update(String(text).trim(), new Map());
  return view.element;
}

/** Emphasis, code and maths, but nothing that takes focus: it stands inside a button. */
export function label(choice) {
  const text = String(choice).trim();
  // A choice such as "1." or "> 0" is an answer, not the start of a list or a quotation.
  const element = /^(?:```|~~~)/m.test(text) ? rendered(text) : renderPhrase(text);
  for (const bar of element.querySelectorAll(".code-bar")) bar.remove();
  for (const link of element.querySelectorAll("a")) link.replaceWith(...link.childNodes);
  for (const child of element.querySelectorAll("[tabindex]")) child.removeAttribute("tabindex");
  return element;
}

function multipleChoice(call, button) {
  const { question = "", choices } = argumentsOf(call);
  const chosen = call.answer?.choice_index;
  const buttons = (Array.isArray(choices) ? choices : []).map((choice, index) =>
    button(index === chosen ? "choice chosen" : "choice", { choice_index: index },
      h("span", { class: "number", "aria-hidden": "true" }, String.fromCharCode(65 + index)),
      label(choice),
      index === chosen && h("span", { class: "yours" }, ` ${t("(your answer)")}`)));
  return [rendered(question), [h("div", { class: "choices" }, buttons)]];
}

function confirmation(call, button, open, payload) {
  const outcome = call.answer && (call.answer.confirmed ? t("You confirmed this") : t("You declined this"));
  return [
    fields(argumentsOf(call)),
    open && h("div", { class: "buttons" },
      button("button primary", { confirmed: true }, t("Confirm")),
      button("button", { confirmed: false }, t("Decline"))),
    outcome && h("p", { class: "outcome" }, outcome),
    payload != null && fields(typeof payload === "object" ? payload : { result: payload }, true),
    payload != null && h("p", { class: "outcome" }, t("This result is shown only now. Keep what you need.")),
  ];
}

/** Values are shown literally, since they are exactly what the learner agrees to. */
function fields(values, linked = false) {
  return h("dl", {}, Object.entries(values).flatMap(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const href = linked && safeAddress(text);
    return [
      h("dt", {}, name.replaceAll("_", " ")),
      h("dd", {}, href ? h("a", { href, target: "_blank", rel: "noopener noreferrer" }, text) : text),
    ];
  }));
}
