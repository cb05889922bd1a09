/** What concerns the learner rather than one conversation: the tutor's standing, allowance and data. */

import { byId, h, modal } from "./dom.js";
import { howLong, MODES, number, PAUSED, when, whoReads } from "./wording.js";

export function showChatbot(chatbot) {
  const mode = MODES[chatbot.mode] ?? MODES.model;
  const show = (id, text) => Object.assign(byId(id), { textContent: text ?? "", hidden: !text });
  document.title = chatbot.name;
  show("chatbot-name", chatbot.name);
  show("course-name", chatbot.course_name || "Tutorium");
  show("welcome-text", `${whoReads(chatbot)} ${howLong(chatbot)}`);
  show("mode", chatbot.paused ? "Paused" : mode.badge);
  show("standing", chatbot.paused ? PAUSED : mode.notice);
  show("footnote", `${mode.note} ${whoReads(chatbot)}`);
}

/** `allowance` is null when there is none to show. */
export function showAllowance(allowance) {
  const periods = [["Today", allowance?.day], ["This week", allowance?.week]];
  byId("allowance").replaceChildren(...periods.filter(([, period]) => period).map(([name, period]) => {
    const left = Math.max(0, period.limit - period.used);
    const percent = left && Math.max(1, Math.floor((100 * left) / period.limit));
    const renews = `Renews ${when((Date.parse(period.resets_at) - Date.now()) / 1000)}`;
    const detail = `${number(left)} of ${number(period.limit)} tokens left. ${renews}.`;
    return h("div", { title: detail },
      h("span", {}, name), h("span", {}, `${percent}% left`),
      h("progress", { max: 100, value: percent, "aria-label": `${name}: ${detail}` }),
      percent <= 20 && h("span", {}, renews));
  }));
}

/** Offers to export or erase the learner's data. Resolves to whether it was erased. */
export async function manageData(api) {
  const { chatbot } = api;
  const choice = await modal("Your data", [
    h("p", {}, "Your messages, the tutor's answers and your ratings are stored on this course's server."),
    chatbot.mode !== "quote" && h("p", {}, "Your messages are sent to an AI model to be answered."),
    h("p", {}, `${whoReads(chatbot)} ${howLong(chatbot)}`),
    api.anonymous && h("p", {}, "You have no account here, so only this browser can open your conversations."),
  ], [["Close"], ["Download all", "export"], ["Erase all", "erase", "danger"]]);

  const myData = (method) => api.call(method, "my-data").catch((error) => {
    if (error.status !== 403) throw error;
    return { conversations: [] }; // a visitor who has never had a conversation
  });
  if (choice === "export") {
    const data = await myData("GET");
    const href = URL.createObjectURL(new Blob([JSON.stringify(data, null, 2)], { type: "application/json" }));
    h("a", { href, download: "my-tutor-data.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  if (choice !== "erase") return false;
  const warning = h("p", {}, "All your conversations with this tutor will be erased for good.");
  if (!(await modal("Erase all your data?", warning, [["Cancel"], ["Erase", "yes", "danger"]]))) return false;
  await myData("DELETE");
  return true;
}
