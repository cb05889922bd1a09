// @ts-check
/** The teacher's token, and requests that carry it. */

const KEY = "tutorium:teacher";
const UNREACHABLE = "The connection to the server failed. Check that it is running, then try again.";

/** The server's address as this browser knows it, with any path that a proxy adds. */
export const address = new URL(".", location.href).href.slice(0, -1);

/** Has an `unauthorized` event when the server stops taking the token. */
export const session = new EventTarget();

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} [status] 0 if the server was not reached
   * @param {Record<string, string>} [fields] what is wrong with each, in words that follow its name
   */
  constructor(message, status = 0, fields = {}) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

/**
 * Storage may be blocked, and then the token lasts as long as the page.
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

function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!given) return attempt(() => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY));
  history.replaceState(null, "", location.pathname + location.search);
  attempt(() => sessionStorage.setItem(KEY, given));
  return given;
}

const token = takeToken();
// A new token in the address of an open page changes only the fragment, and loads nothing.
addEventListener("hashchange", () => location.hash.includes("token=") && location.reload());

export const hasToken = Boolean(token);
const isLink = token?.startsWith("teacher_");

/**
 * A teacher who was signed in stays so on the learner's page.
 * @param {string} id
 */
export const tutorAddress = (id) => `./?chatbot=${id}${token && !isLink ? `#token=${token}` : ""}`;

/**
 * The link is shown only once, so it outlasts the tab. A course site signs in again.
 * @param {boolean} administrator who may try a teacher's link without losing their own
 */
export function rememberLink(administrator) {
  if (!token || !isLink) return;
  attempt(() => {
    if (administrator) localStorage.setItem(`${KEY}:administrator`, "yes");
    else if (localStorage.getItem(`${KEY}:administrator`)) return;
    localStorage.setItem(KEY, token);
  });
}

export function signOut() {
  attempt(() => {
    for (const key of [KEY, `${KEY}:administrator`]) {
      sessionStorage.removeItem(key);
      localStorage.removeItem(key);
    }
  });
  location.replace(location.pathname);
}

const credentials = { "X-Requested-With": "tutorium", ...(token && { Authorization: `Bearer ${encodeURI(token)}` }) };

/**
 * @param {number} status
 * @param {{message?: string, fields?: Record<string, string>} | null} body
 */
function refusal(status, body) {
  // Tutorium's own replies have a message, so one without came from a proxy.
  const unexplained = status === 413
    ? "The web server in front of Tutorium refuses a file of this size. Ask whoever runs it to raise its limit."
    : `The server answered ${status}. Try again shortly.`;
  const error = new Refusal(body?.message ?? unexplained, status, body?.fields);
  if (status === 401) session.dispatchEvent(new CustomEvent("unauthorized", { detail: error }));
  return error;
}

/**
 * @typedef {object} Options
 * @property {"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} [method]
 * @property {Record<string, string | number | null | undefined>} [query]
 * @property {unknown} [body] sent as JSON
 * @property {Record<string, string>} [headers]
 * @property {"json" | "blob"} [as]
 */

/**
 * Resolves to the reply, or rejects with a `Refusal`.
 * @param {string} path below /teacher/api/
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function call(path, { method = "GET", query = {}, body, headers, as = "json" } = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  let response;
  try {
    response = await fetch(`teacher/api/${path}?${new URLSearchParams(given)}`, {
      method,
      headers: { ...credentials, "Content-Type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
    if (response.ok) return response.status === 204 ? null : await response[as]();
  } catch {
    throw new Refusal(UNREACHABLE);
  }
  throw refusal(response.status, await response.json().catch(() => null));
}

/**
 * As `call`, about one chatbot.
 * @param {{id: string}} chatbot
 * @param {string} path
 * @param {Options} [options]
 */
export const about = (chatbot, path, options) => call(`chatbots/${chatbot.id}/${path}`, options);

/**
 * Puts a file. `fetch` cannot tell how much of a body has gone.
 * @param {string} path below /teacher/api/
 * @param {Blob} file
 * @param {(bytes: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<any>}
 */
export function putFile(path, file, onProgress, signal) {
  const request = new XMLHttpRequest();
  request.open("PUT", `teacher/api/${path}`);
  request.responseType = "json";
  for (const [name, value] of Object.entries({ ...credentials, "Content-Type": "application/octet-stream" })) {
    request.setRequestHeader(name, value);
  }
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  const abort = () => request.abort();
  signal.addEventListener("abort", abort);
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      if (request.status === 200 && request.response) resolve(request.response);
      else reject(request.status ? refusal(request.status, request.response) : new Refusal(UNREACHABLE));
    };
    request.send(file);
  });
}

/**
 * @typedef {object} Chatbot
 * @property {string} id
 * @property {string} key
 * @property {string} name
 * @property {boolean} paused
 * @property {string | null} paused_until if it is paused only by its schedule
 * @property {boolean} transcripts
 * @property {number | null} retention_days
 * @property {boolean} has_model
 * @property {Spending | null} budget
 * @property {string | null} course_id
 * @property {string | null} course_name
 * @property {"file" | "host" | "administrator" | "example"} source
 * @property {string | null} problem
 *
 * @typedef {{unit: "tokens" | "money", limit: number, used: number, questions: number | null, spent: boolean, paced: boolean, period: string, resets_at: string}} Spending
 */
