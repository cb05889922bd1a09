// @ts-check
/** Requests to the teacher's API. */

import { forget, isLink, isSession, otherLinks, rememberLink, token } from "./tokens.js";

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

/** @type {Map<string, string>} The token that opens each chatbot which the tab's own does not, by id. */
let lent = new Map();

/** @param {string} path */
const tokenFor = (path) => lent.get(path.split("/")[1]) ?? token;

/** @param {string | null} bearer */
const credentials = (bearer) => ({ "X-Requested-With": "tutorium", ...(bearer && { Authorization: `Bearer ${encodeURI(bearer)}` }) });

/**
 * Who the caller is, and the chatbots that any of this browser's tokens opens.
 * @returns {Promise<{administrator: boolean, name: string, in_lms: string[], chatbots: Chatbot[]}>}
 */
export async function enter() {
  const [me, own] = await Promise.all([call("me"), call("chatbots")]);
  rememberLink(me.administrator);
  const others = me.administrator ? [] : otherLinks();
  const lists = await Promise.all(others.map((bearer) => call("chatbots", { bearer }).catch((error) => {
    if (error.status !== 401 && error.status !== 403) throw error;
    return []; // it has been revoked, or its course removed
  })));
  /** @type {Map<string, Chatbot>} */
  const chatbots = new Map(own.map((/** @type {Chatbot} */ each) => [each.id, each]));
  lent = new Map();
  lists.forEach((list, index) => {
    for (const each of list.filter((/** @type {Chatbot} */ { id }) => !chatbots.has(id))) {
      chatbots.set(each.id, each);
      lent.set(each.id, others[index]);
    }
  });
  return { ...me, chatbots: [...chatbots.values()] };
}

/**
 * A teacher whom the course's site signed in stays so on the learner's page.
 * @param {string} id
 */
export const tutorAddress = (id) => `./?chatbot=${id}${token && !isLink && !isSession && !lent.has(id) ? `#token=${token}` : ""}`;

/** Forgets every link but the administrator's, which goes only when it is the one in use. */
export async function signOut() {
  if (isSession) await call("session", { method: "DELETE" });
  forget(token, ...otherLinks());
  location.replace(location.pathname);
}

/**
 * @param {number} status
 * @param {{message?: string, fields?: Record<string, string>} | null} body
 * @param {string | null} bearer
 */
function refusal(status, body, bearer) {
  // Tutorium's own replies have a message, so one without came from a proxy.
  const unexplained = status === 413
    ? "The web server in front of Tutorium refuses a file of this size. Ask whoever runs it to raise its limit."
    : `The server answered ${status}. Try again shortly.`;
  const error = new Refusal(body?.message ?? unexplained, status, body?.fields);
  if (status === 401) forget(bearer);
  if (status === 401 && bearer === token) session.dispatchEvent(new CustomEvent("unauthorized", { detail: error }));
  return error;
}

/**
 * @typedef {object} Options
 * @property {"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} [method]
 * @property {Record<string, string | number | null | undefined>} [query]
 * @property {unknown} [body] sent as JSON
 * @property {Record<string, string>} [headers]
 * @property {"json" | "blob"} [as]
 * @property {string | null} [bearer]
 */

/**
 * Resolves to the reply, or rejects with a `Refusal`.
 * @param {string} path below /teacher/api/
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function call(path, { method = "GET", query = {}, body, headers, as = "json", bearer = tokenFor(path) } = {}) {
  const given = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  let response;
  try {
    response = await fetch(`teacher/api/${path}?${new URLSearchParams(given)}`, {
      method,
      headers: { ...credentials(bearer), "Content-Type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
    if (response.ok) return response.status === 204 ? null : await response[as]();
  } catch {
    throw new Refusal(UNREACHABLE);
  }
  throw refusal(response.status, await response.json().catch(() => null), bearer);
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
export function putFile(path, file, onProgress, signal, method = "PUT") {
  const request = new XMLHttpRequest();
  request.open(method, `teacher/api/${path}`);
  request.responseType = "json";
  for (const [name, value] of Object.entries({ ...credentials(tokenFor(path)), "Content-Type": "application/octet-stream" })) {
    request.setRequestHeader(name, value);
  }
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  const abort = () => request.abort();
  signal.addEventListener("abort", abort);
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      if (request.status === 200 && request.response) resolve(request.response);
      else reject(request.status ? refusal(request.status, request.response, tokenFor(path)) : new Refusal(UNREACHABLE));
    };
    request.send(file);
  });
}

/**
 * @typedef {object} Chatbot
 * @property {string} id
 * @property {string} key
 * @property {string} name
 * @property {"preparing" | "open" | "closed"} stage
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
 * @property {"teacher" | "assistant"} role
 *
 * @typedef {{unit: "tokens" | "money", limit: number, used: number, questions: number | null, spent: boolean, paced: boolean, period: string, resets_at: string}} Spending
 */
