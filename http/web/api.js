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

  /** Whether there is no account, as far as the page can see; a host's cookie is hidden from it. */
  get anonymous() {
    return !signedToken && Boolean(this.token);
  }

  // Read anew for each request, since another tab may have changed them.
  get token() {
    return signedToken ?? host.saved.get(`${this.chatbot.id}:token`);
  }

  get code() {
    return this.chatbot.access === "code" ? host.saved.get(`${this.chatbot.id}:code`) : null;
  }

  set code(code) {
    host.saved.set(`${this.chatbot.id}:code`, code);
  }

  #fetch = async (url, init) => {
    const used = signedToken;
    const response = await request(url, init, this);
    if (response.status !== 401) return response;
    signedToken = (await host.token()) ?? signedToken;
    return signedToken === used ? response : request(url, init, this);
  };

  /** `path` is below the chatbot's own address. */
  call(method, path, body) {
    return call(this.#fetch, method, `${this.#base}/${path}`, body);
  }

  conversations() {
    return call(this.#fetch, "GET", `${root}/conversations/all?chatbot_id=${this.chatbot.id}`);
  }

  async newConversation() {
    const conversation = await this.call("POST", "conversations/new");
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
