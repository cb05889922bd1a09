/**
 * What the page gets from its surroundings: a sign-in token, the course page being read, and
 * somewhere to remember things. Inside embed.js's frame all three come from the embedding site,
 * whose storage is first-party and so outlives a block on third-party cookies. Only sites that the
 * teacher allows can be that parent, since frame-ancestors keeps out the rest.
 */

const query = new URLSearchParams(location.search);
const embedded = query.has("embed") && parent !== window;
const PATIENCE_MS = 15_000;

/** Web storage that falls back to this visit's memory when it is blocked or full. */
function storage(name) {
  const memory = new Map();
  return {
    get(key) {
      if (memory.has(key)) return memory.get(key);
      try {
        return window[name].getItem(`tutorium:${key}`);
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        if (value) window[name].setItem(`tutorium:${key}`, value);
        else window[name].removeItem(`tutorium:${key}`);
        memory.delete(key);
      } catch {
        memory.set(key, value || null);
      }
    },
  };
}

/** Lasts as long as the tab. */
export const session = storage("sessionStorage");

const tokenInAddress = () => new URLSearchParams(location.hash.slice(1)).get("token");

function standalone() {
  // One chatbot's token would be refused by another.
  const tokenKey = `${location.pathname}${query.get("chatbot") ?? ""}:signed`;
  if (tokenInAddress()) {
    session.set(tokenKey, tokenInAddress());
    history.replaceState(null, "", location.pathname + location.search);
  }
  // A new token in the address of an open page changes only the fragment, and loads nothing.
  addEventListener("hashchange", () => tokenInAddress() && location.reload());
  return {
    embedded: false,
    saved: storage("localStorage"),
    token: async () => session.get(tokenKey),
    page: async () => query.get("page"),
  };
}

/** Each question carries its own port, so that only the parent can answer it. */
function ask(what, detail) {
  const { port1, port2 } = new MessageChannel();
  parent.postMessage({ tutorium: what, detail }, query.get("embed"), [port2]);
  return new Promise((resolve) => {
    port1.onmessage = ({ data }) => resolve(data);
    setTimeout(resolve, PATIENCE_MS, null);
  }).finally(() => port1.close());
}

async function framed() {
  const saved = (await ask("hello")) ?? {};
  return {
    embedded: true,
    saved: {
      get: (key) => saved[key] ?? null,
      set(key, value) {
        saved[key] = value;
        ask("save", saved);
      },
    },
    token: async () => (await ask("token")) || null,
    page: () => ask("page"),
    close: () => ask("close"),
  };
}

export const host = embedded ? await framed() : standalone();
