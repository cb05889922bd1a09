/**
 * What the page gets from its surroundings: a sign-in token, the course page being read, and
 * somewhere to remember things. Inside embed.js's frame all three come from the embedding site,
 * whose storage is first-party and so outlives a block on third-party cookies. Only sites that the
 * teacher allows can be that parent, since frame-ancestors keeps out the rest.
 *
 * `host.events` fires "stored" when another tab has written, "user" when someone may have signed
 * in or out, and "opened" and "closed" for the embedded panel.
 */

import { webStore } from "./store.js";
import { ApiError } from "./stream.js";

const query = new URLSearchParams(location.search);
const embedded = query.has("embed") && parent !== window;
const PATIENCE_MS = 15_000;
const LINK = "tutorium-link";

/** Lasts as long as the tab. */
export const session = webStore("sessionStorage");

const events = new EventTarget();
const inFragment = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

function standalone() {
  // One chatbot's token would be refused by another.
  const tokenKey = `${location.pathname}${query.get("chatbot") ?? ""}:signed`;
  const [token, link] = [inFragment("token"), inFragment(LINK)];
  if (token) session.set(tokenKey, token);
  // Where storage is blocked, as it may be in an LMS's frame, the history's entry keeps the token for Back and a reload.
  const state = token && !webStore("sessionStorage").get(tokenKey) ? { token } : history.state;
  if (token || link) history.replaceState(state, "", location.pathname + location.search);
  // A new token in the address of an open page changes only the fragment, and loads nothing.
  addEventListener("hashchange", () => (inFragment("token") || inFragment(LINK)) && location.reload());
  addEventListener("storage", () => events.dispatchEvent(new Event("stored")));
  const shared = webStore("localStorage");
  return {
    embedded: false,
    events,
    shared,
    tab: session,
    link,
    async swap(key, expected, value) {
      if (shared.get(key) === expected) shared.set(key, value);
      return shared.get(key);
    },
    token: async () => session.get(tokenKey) ?? state?.token ?? null,
    page: async () => query.get("page"),
    linkTo: async (code, chatbot) => new URL(`?${new URLSearchParams({ chatbot })}#${LINK}=${code}`, location.href).href,
    warn: (text) => console.warn(`Tutorium: ${text}`),
  };
}

const tell = (what, detail, ports) => parent.postMessage({ tutorium: what, detail }, query.get("embed"), ports);

/** Each question carries its own port, so that only the parent can answer it. */
function ask(what, detail) {
  const { port1, port2 } = new MessageChannel();
  tell(what, detail, [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => resolve(data);
    setTimeout(resolve, PATIENCE_MS, null);
  }).finally(() => port1.close());
}

/** A copy of one of the site's stores, which writes through to it. */
function mirror(store, entries) {
  const copy = new Map(entries);
  const note = (key, value) => (value ? copy.set(key, value) : copy.delete(key));
  return {
    note,
    get: (key) => copy.get(key) ?? null,
    keys: () => [...copy.keys()],
    set(key, value) {
      note(key, value);
      tell("set", { store, key, value });
    },
  };
}

async function framed() {
  const hello = await ask("hello");
  const shared = mirror("localStorage", hello?.localStorage);
  addEventListener("message", ({ source, origin, data }) => {
    if (source !== parent || origin !== query.get("embed") || !data?.tutorium) return;
    if (data.tutorium === "reload") return location.reload();
    if (data.tutorium === "stored") shared.note(data.detail.key, data.detail.value);
    events.dispatchEvent(new Event(data.tutorium));
  });
  return {
    embedded: true,
    outdated: !hello?.localStorage, // the site's page was loaded before this server was upgraded
    events,
    shared,
    tab: mirror("sessionStorage", hello?.sessionStorage),
    link: hello?.link,
    async swap(key, expected, value) {
      shared.note(key, (await ask("swap", { key, expected, value })) ?? value);
      return shared.get(key);
    },
    async token() {
      const answer = await ask("token");
      if (!answer) throw new ApiError(0, "unreachable", "The site could not say who is signed in.");
      return answer.token;
    },
    page: () => ask("page"),
    linkTo: async (code) => `${await ask("address")}#${LINK}=${code}`,
    warn: (text) => tell("warn", text),
    close: () => tell("close"),
  };
}

export const host = embedded ? await framed() : standalone();
