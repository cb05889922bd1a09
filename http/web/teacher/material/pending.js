// @ts-check
/** Drafts and held pages, as the other tabs tell of them. */

import { html, useEffect } from "../../vendor/preact.js";
import { about } from "../api.js";
import { Link } from "../place.js";
import { counted } from "../ui/format.js";
import { useLoad } from "../ui/loading.js";
import { batches } from "./uploading.js";

/** @typedef {{drafts: number, held: number, newlyHeld: boolean}} Pending */

const POLL_MS = 60_000;

/**
 * @param {import("../api.js").Chatbot} chatbot
 * @returns {Promise<Pending & {reading: number}>}
 */
async function loadPending(chatbot) {
  if (!chatbot.course_id || chatbot.role === "assistant") return { drafts: 0, held: 0, newlyHeld: false, reading: 0 };
  /** @type {[import("./files.js").Summary, import("./files.js").Files]} */
  const [{ uploads }, { items, counts }] = await Promise.all([about(chatbot, "drafts"), about(chatbot, "files", { query: { state: "unconfirmed" } })]);
  return { drafts: uploads.length, held: counts.unconfirmed, newlyHeld: items.some(({ newly_held }) => newly_held), reading: counts.reading };
}

/** @param {import("../api.js").Chatbot} chatbot */
export function usePending(chatbot) {
  const pending = useLoad(() => loadPending(chatbot), [chatbot.id], ({ reading }) => (reading ? 3000 : POLL_MS));
  const sending = batches.use(chatbot.id)?.running;
  useEffect(() => {
    if (sending === false) pending.reload();
  }, [sending]);
  return pending;
}

/** @param {{pending: Pending}} props */
export function PendingNotices({ pending: { drafts, newlyHeld } }) {
  /** @type {(text: string, action: string) => unknown} */
  const notice = (text, action) => html`<p class="notice"><span>${text} <${Link} to=${{ view: "material" }}>${action}<//></span></p>`;
  return html`
    ${drafts > 0 && notice(`${counted(drafts, "upload is", "uploads are")} not published, so the tutor does not use ${drafts > 1 ? "them" : "it"} yet.`, "Review and publish")}
    ${newlyHeld && notice("Some pages that learners had before the upgrade are now held.", "Check them")}`;
}
