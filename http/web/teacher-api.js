/** The teacher's token, and requests that carry it. */

const KEY = "tutorium:teacher";
const BASE = "teacher/api/chatbots";

/** Storage may be blocked, and then the token lasts as long as the page. */
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return attempt(() => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY));
  history.replaceState(null, "", location.pathname + location.search);
  attempt(() => sessionStorage.setItem(KEY, given));
  return given;
}

let token = takeToken();
// A new token in the address of an open page changes only the fragment, and loads nothing.
addEventListener("hashchange", () => location.hash.includes("token=") && location.reload());

export const hasToken = () => Boolean(token);
const isLink = () => token?.startsWith("teacher_");

/** A teacher who was signed in stays so on the learner's page. */
export const tutorAddress = (id) => `./?chatbot=${id}${token && !isLink() ? `#token=${token}` : ""}`;

/** The link is shown only once, so it outlasts the tab. A course site signs in again. */
export function rememberLink() {
  if (isLink()) attempt(() => localStorage.setItem(KEY, token));
}

export function signOut() {
  token = null;
  attempt(() => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)));
}

/** Resolves to the reply, read as "json" or "blob". An error has a `status` if the server sent one. */
export async function call(path, { query = {}, method = "GET", body, as = "json" } = {}) {
  const headers = { "X-Requested-With": "tutorium", "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${encodeURI(token)}`;
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  let response;
  try {
    response = await fetch(`${BASE}${path}?${parameters}`, { method, headers, body: JSON.stringify(body) });
    if (response.ok) return await response[as]();
  } catch {
    throw new Error("The connection to the server failed. Check that it is running, then try again.");
  }
  const refusal = await response.json().catch(() => null);
  const message = refusal?.message ?? `The server answered ${response.status}. Try again shortly.`;
  throw Object.assign(new Error(message), { status: response.status });
}
