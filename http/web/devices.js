// @ts-check
/**
 * An anonymous learner's conversations on another device. A private link gives that browser the
 * same token. A token that it had before is set aside, never dropped, as nothing else opens its conversations.
 */

import { copy, glyph, h, modal } from "./dom.js";
import { host } from "./host.js";
import { t } from "./language.js";
import { ApiError } from "./stream.js";
import { explainRefusal } from "./wording.js";

/** @typedef {import("./api.js").Api} Api */

/** @param {Api} api  @returns {string[]} */
export const tokensSetAside = (api) => JSON.parse(host.shared.get(`${api.chatbot.id}:set-aside`) ?? "[]");

/** @param {Api} api @param {string} token @param {boolean} keep  whether the present token opens anything */
function changeToken(api, token, keep) {
  const aside = [...tokensSetAside(api), keep && api.anonymousToken].filter((other) => other && other !== token);
  host.shared.set(`${api.chatbot.id}:set-aside`, JSON.stringify(aside));
  host.shared.set(`${api.chatbot.id}:token`, token);
}

/** Erases what each token that was set aside opens, and then forgets it. @param {Api} api */
export async function eraseSetAside(api) {
  for (const token of tokensSetAside(api)) {
    await api.callAs(token, "DELETE", "my-data");
    host.shared.set(`${api.chatbot.id}:set-aside`, JSON.stringify(tokensSetAside(api).filter((other) => other !== token)));
  }
}

/** @param {Api} api */
export const switchConversations = (api) => changeToken(api, tokensSetAside(api)[0], true);

/** @param {Api} api */
export async function offerLink(api) {
  const { code, minutes } = await api.call("POST", "device-link");
  const link = await host.linkTo(code, api.chatbot.key);
  const field = h("input", { class: "field", readonly: true, value: link, "aria-label": t("Private link") });
  const button = h("button", { type: "button", class: "button", onclick: () => copy(link, button) }, glyph("copy"), t("Copy"));
  const closed = modal(t("Use another device"), [
    h("p", {}, t("Open this link on your other device within {minutes} minutes. Keep it to yourself: whoever opens it can read your conversations and write as you.", { minutes })),
    h("div", { class: "link-row" }, field, button),
  ], [[t("Close")]]);
  field.select();
  await closed;
}

/**
 * Acts on the link that opened this page. Resolves to whether the browser now has other conversations.
 * @param {Api} api @param {string} code @param {{conversation_title: string | null}[]} present
 */
export async function followLink(api, code, present) {
  /** @param {string} text */
  const refuse = (text) => modal(t("This link cannot be used"), h("p", {}, text), [[t("Close")]]).then(() => false);
  if (!api.anonymous) return refuse(t("You are signed in here. The link is for conversations without an account."));
  let token;
  try {
    token = (await api.call("POST", "device-link/open", { code })).anonymous_token;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return refuse(Reflect.get(error, "status") === 422
      ? t("It has expired, or was not copied whole. Make a new one on your other device.")
      : explainRefusal(/** @type {never} */ (error)));
  }
  if (token === api.anonymousToken) return false;
  const agreed = await modal(t("Open your conversations here?"), [
    h("p", {}, t("Go on only if you made this link yourself. The device that made it can read all that you write here.")),
    present.some((row) => row.conversation_title)
      && h("p", {}, t("The conversations now in this browser are set aside. You can switch back under “Your data”.")),
  ], [[t("Cancel")], [t("Continue"), "yes", "primary"]]);
  if (!agreed) return false;
  changeToken(api, token, present.length > 0);
  return true;
}
