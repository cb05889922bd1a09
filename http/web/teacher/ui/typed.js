// @ts-check
/** What people type into a form, as the server wants it. What cannot be read goes as it is, for the server to explain. */

/**
 * "400 000", "400,000" and "400.000" are all the same number.
 * @param {string} text
 */
export function wholeNumber(text) {
  return /^(\d+|\d{1,3}([\s,.'’_]\d{3})+)$/.test(text.trim()) ? Number(text.replace(/\D/g, "")) : text;
}

/** @param {string} text */
export const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/**
 * The sites of a list of addresses, since people paste the address of a page.
 * @param {string} text
 */
export function sites(text) {
  return text.split(/[\s,]+/).filter(Boolean).map((given) => {
    const [, scheme = "https://", host] = given.match(/^(https?:\/\/)?([^/?#]+\.[^/?#]+|localhost(?::\d+)?)(?:[/?#].*)?$/i) ?? [];
    return host ? `${scheme}${host}`.toLowerCase() : given;
  });
}

export const timeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * A moment as a `datetime-local` control holds it.
 * @param {string} moment
 * @param {string} [zone] the browser's, unless given
 */
export const localTime = (moment, zone) =>
  new Date(moment).toLocaleString("sv-SE", { timeZone: zone }).slice(0, 16).replace(" ", "T"); // Swedish writes ISO dates

/** @param {string} local from a `datetime-local` control */
export const exactTime = (local) => new Date(local).toJSON() ?? local;
