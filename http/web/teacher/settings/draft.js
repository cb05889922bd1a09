// @ts-check
/** A teacher's edits, and saving them without overwriting a colleague's. */

import { about, Refusal } from "../api.js";
import { confirmInDialog } from "../ui/dialogs.js";
import { counted } from "../ui/format.js";
import { keptByTutor } from "../ui/kept.js";
import { wholeNumber } from "../ui/typed.js";
import { SETTINGS } from "./fields.js";

/**
 * @typedef {{value: any, reset_to: any, changed: boolean, fixed: string | null, choices: string[] | null}} Stored
 * @typedef {{revision: number, fields: Record<string, Stored>}} StoredForm
 *
 * @typedef {object} Draft
 * @property {StoredForm} form as it was when the edits were made
 * @property {Record<string, {held: any, reset?: boolean}>} edits by the setting's name
 * @property {string[]} contested the edited settings that someone else has changed too
 */

/** @import { Setting } from "./fields.js" */

/** @param {Draft} draft */
export const isEdited = ({ edits }) => Object.keys(edits).length > 0;

export const drafts = keptByTutor(isEdited);

/** @type {(one: unknown, other: unknown) => boolean} */
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/**
 * What a setting's control holds.
 * @param {Draft} draft
 * @param {Setting} setting
 */
export const held = ({ form, edits }, { name, kind }) => (edits[name] ? edits[name].held : kind.show(form.fields[name].value));

/**
 * @param {Draft} draft
 * @param {Setting} setting
 */
export const applies = (draft, setting) => setting.name in draft.form.fields &&
  (setting.applies?.((name) => (draft.edits[name] ? draft.edits[name].held : draft.form.fields[name].value)) ?? true);

/**
 * @param {Draft} draft
 * @param {Setting} setting
 * @param {Draft["edits"][string] | null} edit null takes the edit back
 * @returns {Draft}
 */
export function edited(draft, { name, kind }, edit) {
  const { [name]: _, ...edits } = draft.edits;
  if (edit && (edit.reset || !same(edit.held, kind.show(draft.form.fields[name].value)))) edits[name] = edit;
  return { ...draft, edits, contested: draft.contested.filter((each) => each in edits) };
}

/**
 * Loads the settings. Edits stay, and those to a setting that has changed meanwhile become contested.
 * @param {{id: string}} chatbot
 */
export async function loadDraft(chatbot) {
  /** @type {StoredForm} */
  const form = await about(chatbot, "settings/form");
  const old = drafts.get(chatbot.id) ?? { form, edits: {}, contested: [] };
  const overtaken = Object.keys(old.edits).filter((name) => !same(old.form.fields[name].value, form.fields[name].value));
  drafts.set(chatbot.id, { form, edits: old.edits, contested: [...new Set([...old.contested, ...overtaken])] });
  return true;
}

/**
 * @param {{id: string}} chatbot
 * @param {Draft} draft
 */
export async function saveDraft(chatbot, draft) {
  const { edits, form } = draft;
  const sent = SETTINGS.filter((setting) => edits[setting.name] && applies(draft, setting));
  const body = Object.fromEntries(sent.map(({ name, kind }) => [name, edits[name].reset ? null : kind.read(edits[name].held)]));
  try {
    await about(chatbot, "settings", { method: "PATCH", body, headers: { "If-Match": `"${form.revision}"` } });
  } catch (error) {
    if (!(error instanceof Refusal) || error.status !== 412) throw error;
    await loadDraft(chatbot);
    throw new Refusal("Nothing was saved, because someone else changed the same settings.", 412, error.fields);
  }
  /** @type {StoredForm} */
  const saved = await about(chatbot, "settings/form");
  // What was typed while the request was under way is not saved yet.
  const since = Object.entries(drafts.get(chatbot.id)?.edits ?? {}).filter(([name, edit]) => edit !== edits[name]);
  drafts.set(chatbot.id, { form: saved, edits: Object.fromEntries(since), contested: [] });
}

/**
 * Asks first if the edits shorten the time for which conversations are kept. 0 days is for ever.
 * @param {Draft} draft
 */
export async function agreesToErasure({ form, edits: { retention_days: edit } }) {
  const field = form.fields.retention_days;
  const days = edit && (edit.reset ? field.reset_to : wholeNumber(edit.held));
  if (typeof days !== "number" || !days || days >= (field.value || Infinity)) return true;
  return confirmInDialog(`Keep conversations for only ${counted(days, "day")}?`, "Delete older conversations",
    "Those whose last message is older are deleted within ten minutes. This cannot be undone.");
}
