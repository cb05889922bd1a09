/** The HTTP API, with the caller's credentials. */

import { host } from "./host.js";
import { ApiError, streamTurn } from "./stream.js";
import { sharing, withSeat } from "./tabs.js";

const root = new URL(document.querySelector("meta[name=tutorium-api]").content, location.href)
  .href.replace(/\/$/, "");
const TIMEOUT_MS = 60_000;

let signedToken = await host.token();

async function request(url, init, credentials) {
  const headers = { ...init.headers, "X-Requested-With": "tutorium" };
  if (credentials.token) headers.Authorization = `Bearer ${credentials.token}`;
  if (credentials.code) headers["X-Class-Code"] = encodeURIComponent(credentials.code);
  return fetch(url, { cache: "no-store", ...init, headers });
}

async function call(fetch, method, url, body) {
  const init = { method, signal: AbortSignal.timeout(TIMEOUT_MS) };
  if (body !== undefined) {
    init.headers = { "Content-Type": "application/json" };
    init.body = JSON.stringify(body);
  }
  try {
    const response = await fetch(url, init);
    if (!response.ok) throw await ApiError.from(response);
    return await response.json();
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0, "unreachable", error.message);
  }
}

/** The chatbots open to this caller. */
export async function listChatbots() {
  const list = (token) => call((url, init) => request(url, init, { token }), "GET", root);
  return list(signedToken).catch((error) => {
    if (error.status === 401 && signedToken) return list(null);
    throw error;
  });
}

/** A chatbot by id or key; this needs no credentials. */
export function getChatbot(name) {
  return call((url, init) => request(url, init, {}), "GET", `${root}/${encodeURIComponent(name)}`);
}

/** One chatbot's routes. */
export class Api {
  #base;

  constructor(chatbot) {
    this.chatbot = chatbot;
    this.#base = `${root}/${chatbot.id}`;
  }

  get signedIn() {
    return this.chatbot.access === "signed_in";
  }

  /** Whether the server may hold anything of this caller's. A host's cookie needs no token. */
  get known() {
    return this.signedIn || Boolean(this.token);
  }

  // Read anew for each request, since another tab may have changed them.
  get token() {
    return this.signedIn ? signedToken : host.saved.get(`${this.chatbot.id}:token`);
  }

  get code() {
    return this.chatbot.access === "code" ? host.saved.get(`${this.chatbot.id}:code`) : null;
  }

  set code(code) {
    host.saved.set(`${this.chatbot.id}:code`, code);
  }

  forgetToken() {
    host.saved.set(`${this.chatbot.id}:token`, null);
  }

  #fetch = async (url, init) => {
    const used = this.token;
    const response = await request(url, init, this);
    if (response.status !== 401 || !this.signedIn) return response;
    signedToken = await host.token();
    return signedToken === used ? response : request(url, init, this);
  };

  /** `path` is below the chatbot's own address. */
  call(method, path, body) {
    return call(this.#fetch, method, `${this.#base}/${path}`, body);
  }

  conversations() {
    return call(this.#fetch, "GET", `${root}/conversations/all?chatbot_id=${this.chatbot.id}`);
  }

  /** With `asStranger`, the stored token is not sent, and is replaced only on success. */
  async newConversation({ asStranger = false } = {}) {
    const fetch = asStranger ? (url, init) => request(url, init, { code: this.code }) : this.#fetch;
    const conversation = await call(fetch, "POST", `${this.#base}/conversations/new`);
    if (conversation.anonymous_token) {
      host.saved.set(`${this.chatbot.id}:token`, conversation.anonymous_token);
    }
    return conversation;
  }

  stream(conversationId, options) {
    const url = `${this.#base}/conversations/${conversationId}`;
    return withSeat(streamTurn(url, { ...options, fetch: sharing(this.#fetch) }));
  }
}
