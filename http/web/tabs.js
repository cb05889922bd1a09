/**
 * Lets any number of tabs share a browser's six HTTP/1.1 connections to one host.
 *
 * Only a tab that follows a running turn has a stream open. Of those, the few that began or were
 * focused last have a seat and keep theirs. The others take what has arrived and hang up, and the
 * stream reader soon asks again from its cursor. (Web Locks would be neater, but plain HTTP, where
 * the limit bites, does not have them.)
 */

const SEATS = 3;
const SIP_MS = 250;

const me = Math.random();
const claims = new Map(); // other tab -> when it claimed a seat
const listeners = [];
let claimed = null;
let streams = 0;

const channel = openChannel();

function openChannel() {
  try {
    const opened = new BroadcastChannel("tutorium");
    opened.onmessage = ({ data }) => {
      if (data.changed) listeners.forEach((listener) => listener(data.changed));
      else if (data.claimed) claims.set(data.tab, data.claimed);
      else claims.delete(data.tab);
    };
    return opened;
  } catch {
    return null; // refused along with storage in some browsers
  }
}

function claim(wanted) {
  claimed = wanted ? Date.now() + me : null;
  channel?.postMessage({ tab: me, claimed });
}

addEventListener("focus", () => claimed && claim(true));
addEventListener("pagehide", () => claim(false));

const seated = () => [...claims.values()].filter((other) => other > claimed).length < SEATS;

/** Yields `events`, asking for a seat meanwhile. */
export async function* withSeat(events) {
  streams += 1;
  claim(true);
  try {
    yield* events;
  } finally {
    streams -= 1;
    if (!streams) claim(false);
  }
}

/** Wraps the stream reader's `fetch`, to hang up soon whenever this tab has no seat. */
export const sharing = (fetch) => async (url, init) => {
  const connection = new AbortController();
  init.signal.addEventListener("abort", () => connection.abort());
  const response = await fetch(url, { ...init, signal: connection.signal });
  if (response.ok && !connection.signal.aborted) {
    const timer = setInterval(() => seated() || connection.abort(), SIP_MS);
    connection.signal.addEventListener("abort", () => clearInterval(timer));
  }
  return response;
};

export const tellOtherTabs = (conversationId) => channel?.postMessage({ changed: conversationId });
export const onOtherTabs = (listener) => listeners.push(listener);
