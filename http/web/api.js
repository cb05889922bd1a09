/** The HTTP API, with the caller's credentials. */

import { host } from "./host.js";
import { ANONYMOUS } from "./outbox.js";
import { ApiError, streamTurn } from "./stream.js";
import { sharing, withSeat } from "./tabs.js";

const root = new URL(document.querySelector("meta[name=tutorium-api]").content, location.href)
  .href.replace(/\/$/, "");
const TIMEOUT_MS = 60_000;
const UPLOAD_TIMEOUT_MS = 360_000;

async function request(url, init, credentials) {
  const headers = { ...init.headers, "X-Requested-With": "tutorium" };
  if (credentials.token) headers.Authorization = `Bearer ${credentials.token}`;
  if (credentials.code) headers["X-Class-Code"] = encodeURIComponent(credentials.code);
  return fetch(url, { cache: "no-store", ...init, headers });
}

async function call(fetch, method, url, body, as = "json") {
  const isFile = body instanceof Blob;
  const init = { method, signal: AbortSignal.timeout(isFile ? UPLOAD_TIMEOUT_MS : TIMEOUT_MS) };
  if (isFile) {
    init.body = body;
  } else if (body !== undefined) {
    init.headers = { "Content-Type": "application/json" };
    init.body = JSON.stringify(body);
  }
  try {
    const response = await fetch(url, init);
    if (!response.ok) throw await ApiError.from(response);
    return await response[as]();
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0, "unreachable", error.message);
  }
}

/** The chatbots open to this caller. */
export async function listChatbots() {
  const list = (token) => call((url, init) => request(url, init, { token }), "GET", root);
  const token = await host.token();
  return list(token).catch((error) => {
    if (error.status === 401 && token) return list(null);
    throw error;
  });
}

/** A chatbot by id or key; this needs no credentials. */
export function getChatbot(name) {
  return call((url, init) => request(url, init, {}), "GET", `${root}/${encodeURIComponent(name)}`);
}

/** One chatbot's routes, for one person: the first whom `identify` finds. It never takes another's token. */
export class Api {
  person = null;
  #base;
  #offered = null; // what the site last gave as this person's token
  #signed = null; // the same, if the server knows it

  constructor(chatbot) {
    this.chatbot = chatbot;
    this.#base = `${root}/${chatbot.id}`;
  }

  get anonymous() {
    return this.person === ANONYMOUS;
  }

  // Read anew for each request, since another tab may have changed them.
  get anonymousToken() {
    return host.shared.get(`${this.chatbot.id}:token`);
  }

  get token() {
    return this.#signed ?? this.anonymousToken;
  }

  get code() {
    return this.chatbot.access === "code" ? host.shared.get(`${this.chatbot.id}:code`) : null;
  }

  set code(code) {
    host.shared.set(`${this.chatbot.id}:code`, code);
  }

  /** Who is here now. Unless `thorough`, a token that has not changed is taken to be the same person's. */
  async identify(thorough = false) {
    const offered = await host.token();
    const byCookie = !this.#signed && !this.anonymous;
    if (!thorough && !byCookie && offered === this.#offered) return this.person;
    return (await this.#askWho("me", offered)).person;
  }

  /** The person's conversations, or null if someone else is here now. It also reads the chatbot anew. */
  async enter() {
    const { person, chatbot, conversations } = await this.#askWho("opening", await host.token());
    this.chatbot = chatbot;
    return person === this.person ? conversations : null;
  }

  /** The reply of a route that names its caller, with the `person` that this is. */
  async #askWho(route, offered) {
    const ask = (token) => call((url, init) => request(url, init, { token, code: this.code }), "GET", `${this.#base}/${route}`);
    let me = await ask(offered ?? this.anonymousToken).catch(async (error) => {
      const refused = offered;
      if (error.status === 401 && refused) offered = await host.token();
      if (offered === refused) throw Object.assign(error, { hadToken: Boolean(refused) });
      return ask(offered ?? this.anonymousToken);
    });
    const signed = me.id ? offered : null;
    if (offered && !signed) {
      if (offered !== this.#offered) host.warn("the tutor does not know this site's sign-in token, and ignores it.");
      me = await ask(this.anonymousToken);
    }
    const person = me.anonymous && !signed ? ANONYMOUS : me.id;
    this.person ??= person;
    if (person === this.person) [this.#offered, this.#signed] = [offered, signed];
    return { ...me, person };
  }

  #fetch = async (url, init) => {
    const used = this.#signed;
    const response = await request(url, init, this);
    if (response.status !== 401 || !used) return response;
    await this.identify().catch((error) => {
      if (error.status !== 401) throw error;
    });
    return this.#signed === used ? response : request(url, init, this);
  };

  /** As `call`, but for the holder of another anonymous token of this browser. */
  callAs(token, method, path) {
    return call((url, init) => request(url, init, { token, code: this.code }), method, `${this.#base}/${path}`);
  }

  /** `path` is below the chatbot's own address. */
  call(method, path, body) {
    return call(this.#fetch, method, `${this.#base}/${path}`, body);
  }

  upload(file, signal) {
    const fetch = (url, init) => {
      signal.throwIfAborted();
      const either = new AbortController(); // AbortSignal.any is too new
      for (const each of [signal, init.signal]) each.addEventListener("abort", () => either.abort());
      return this.#fetch(url, { ...init, signal: either.signal });
    };
    return call(fetch, "POST", `${this.#base}/attachments?${new URLSearchParams({ name: file.name })}`, file);
  }

  blob(path) {
    return call(this.#fetch, "GET", `${this.#base}/${path}`, undefined, "blob");
  }

  download(id) {
    return this.blob(`attachments/${id}`);
  }

  conversations() {
    return call(this.#fetch, "GET", `${root}/conversations/all?chatbot_id=${this.chatbot.id}`);
  }

  async newConversation() {
    const had = this.anonymousToken;
    const conversation = await this.call("POST", "conversations/new");
    const given = conversation.anonymous_token;
    if (!given || !this.anonymous || given === had) return conversation;
    // If another tab got a token meanwhile, that one stays: it may already own conversations.
    const kept = await host.swap(`${this.chatbot.id}:token`, had, given);
    return kept === given ? conversation : this.newConversation();
  }

  stream(conversationId, options) {
    const url = `${this.#base}/conversations/${conversationId}`;
    return withSeat(streamTurn(url, { ...options, headers: { Prefer: "after-turn" }, fetch: sharing(this.#fetch) }));
  }
}
