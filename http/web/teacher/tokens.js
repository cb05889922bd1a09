// @ts-check
/**
 * The tokens that this browser holds. A link is shown only once, so it outlasts the tab, and a teacher
 * may have one for each course. Any other token is the tab's alone, since its holder can sign in again.
 */

const KEY = "tutorium:teacher"; // the tab's token, and the link that a new tab starts with
const IS_ADMINISTRATORS = `${KEY}:administrator`;
const LINKS = `${KEY}:links`;

/**
 * Storage may be blocked, and then a token lasts as long as the page.
 * @template T
 * @param {() => T} action
 */
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

/** @returns {string[]} those of teachers and assistants, newest first */
const links = () => attempt(() => {
  const first = localStorage.getItem(IS_ADMINISTRATORS) ? null : localStorage.getItem(KEY);
  return [...new Set([first, ...JSON.parse(localStorage.getItem(LINKS) ?? "[]")])].filter(Boolean);
}) ?? [];

function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return attempt(() => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY)) ?? links()[0] ?? null;
  history.replaceState(null, "", location.pathname + location.search);
  attempt(() => sessionStorage.setItem(KEY, given));
  return given;
}

export const token = takeToken();
// A new token in the address of an open page changes only the fragment, and loads nothing.
addEventListener("hashchange", () => location.hash.includes("token=") && location.reload());

export const isSession = Boolean(token?.startsWith("teacher_session_"));
export const isLink = Boolean(token?.startsWith("teacher_")) && !isSession;

export const otherLinks = () => links().filter((each) => each !== token);

/** @param {boolean} administrator whose link stays the one that a new tab starts with */
export function rememberLink(administrator) {
  attempt(() => {
    if (!token || !isLink) return;
    localStorage.setItem(LINKS, JSON.stringify([...(administrator ? [] : [token]), ...otherLinks()]));
    if (administrator) localStorage.setItem(IS_ADMINISTRATORS, "yes");
    if (administrator || !localStorage.getItem(IS_ADMINISTRATORS)) localStorage.setItem(KEY, token);
  });
}

/** @param {(string | null)[]} tokens */
export function forget(...tokens) {
  attempt(() => {
    localStorage.setItem(LINKS, JSON.stringify(links().filter((each) => !tokens.includes(each))));
    if (tokens.includes(localStorage.getItem(KEY))) for (const key of [KEY, IS_ADMINISTRATORS]) localStorage.removeItem(key);
    if (tokens.includes(sessionStorage.getItem(KEY))) sessionStorage.removeItem(KEY);
  });
}
