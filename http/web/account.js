/** What concerns the learner rather than one conversation: the tutor's standing, allowance and data. */

import { eraseSetAside, offerLink, switchConversations, tokensSetAside } from "./devices.js";
import { byId, h, modal, save } from "./dom.js";
import { t } from "./language.js";
import { howLong, MODES, number, pauseNotice, STAGES, when, whoReads } from "./wording.js";

export function showChatbot(chatbot) {
  const mode = MODES[chatbot.mode] ?? MODES.model;
  const stage = STAGES[chatbot.stage];
  const show = (id, text) => Object.assign(byId(id), { textContent: text ?? "", hidden: !text });
  document.title = chatbot.name;
  show("chatbot-name", chatbot.name);
  show("course-name", chatbot.course_name || "Tutorium");
  show("welcome-text", `${whoReads(chatbot)} ${howLong(chatbot)}`);
  show("mode", stage?.badge ?? (chatbot.paused ? t("Paused") : mode.badge));
  show("standing", stage?.notice ?? (chatbot.paused ? pauseNotice(chatbot) : mode.notice));
  show("footnote", `${mode.note} ${whoReads(chatbot)}`);
}

/** `allowance` is null when there is none to show. */
export function showAllowance(allowance) {
  const periods = [[t("Today"), allowance?.day], [t("This week"), allowance?.week]];
  byId("allowance").replaceChildren(...periods.filter(([, period]) => period).map(([name, period]) => {
    const left = Math.max(0, period.limit - period.used);
    const percent = left && Math.max(1, Math.floor((100 * left) / period.limit));
    const renews = t("Renews {when}", { when: when((Date.parse(period.resets_at) - Date.now()) / 1000) });
    const detail = `${t("{left} of {limit} tokens left.", { left: number(left), limit: number(period.limit) })} ${renews}.`;
    return h("div", { title: detail },
      h("span", {}, name), h("span", {}, t("{percent}% left", { percent })),
      h("progress", { max: 100, value: percent, "aria-label": `${name}: ${detail}` }),
      percent <= 20 && h("span", {}, renews));
  }));
}

/** Offers to export, move or erase the learner's data. Resolves to "erased" or "switched" if it is not what it was. */
export async function manageData(api) {
  const { chatbot } = api;
  const visitor = api.anonymous && api.anonymousToken;
  const option = (value, label) => h("button", { class: "button", value }, label);
  const choice = await modal(t("Your data"), [
    h("p", {}, t("Your messages, the tutor's answers and your ratings are stored on this course's server.")),
    chatbot.mode !== "quote" && h("p", {}, t("Your messages are sent to an AI model to be answered.")),
    h("p", {}, `${whoReads(chatbot)} ${howLong(chatbot)}`),
    visitor && h("p", {}, t("You have no account here, so your conversations open only in this browser, or with a private link.")),
    visitor && h("div", { class: "buttons options" },
      option("link", t("Use another device")),
      tokensSetAside(api).length > 0 && option("switch", t("Switch to the conversations set aside"))),
  ], [[t("Close")], [t("Download all"), "export"], [t("Erase all"), "erase", "danger"]]);

  const myData = (method) => api.call(method, "my-data").catch((error) => {
    if (error.status !== 403) throw error;
    return { conversations: [] }; // a visitor who has never had a conversation
  });
  if (choice === "export") {
    const data = await myData("GET");
    const aside = visitor ? tokensSetAside(api) : [];
    if (aside.length) data.set_aside = await Promise.all(aside.map((token) => api.callAs(token, "GET", "my-data")));
    save(new Blob([JSON.stringify(data, null, 2)], { type: "application/json" }), "my-tutor-data.json");
  }
  if (choice === "link") await offerLink(api);
  if (choice === "switch") {
    switchConversations(api);
    return "switched";
  }
  if (choice !== "erase") return null;
  const warning = h("p", {}, t("All your conversations with this tutor will be erased for good."));
  if (!(await modal(t("Erase all your data?"), warning, [[t("Cancel")], [t("Erase"), "yes", "danger"]]))) return null;
  if (visitor) await eraseSetAside(api);
  await myData("DELETE");
  return "erased";
}
