/**
 * Reads a Tutorium turn to its end, across dropped connections. It imports nothing, so any
 * frontend can import or copy it.
 *
 * A POST is repeated, under one Idempotency-Key, only until its first event arrives. From then on
 * the reader asks for what follows its last cursor, so no event is missed or seen twice.
 */

const ENDINGS = new Set(["Done", "Suspended", "Stopped", "Error"]);
const SILENCE_MS = 45_000; // three missed heartbeats
const SEND_ATTEMPTS = 4;

/** A refusal. `status` is 0 when the server was not reached; `retryAfter` is in seconds. */
export class ApiError extends Error {
  constructor(status, type, message, retryAfter = null) {
    super(message);
    Object.assign(this, { name: "ApiError", status, type, retryAfter });
  }

  static async from(response) {
    // A proxy's error page is not JSON.
    const body = await response.json().catch(() => null);
    return new ApiError(
      response.status,
      body?.type ?? (response.status >= 500 ? "unavailable" : "unknown"),
      body?.message ?? `The server answered with status ${response.status}.`,
      Number(response.headers.get("Retry-After")) || null,
    );
  }
}

/** A fresh Idempotency-Key. (`crypto.randomUUID` is missing on plain HTTP.) */
export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/**
 * Yields a turn's events, `{type, data, cursor}`, up to the one that ends the stream.
 *
 * @param {string|URL} conversation  `.../conversations/{id}`
 * @param {object} [options]
 * @param {"send-message"|"tool-response"} [options.action]  without it, follows the newest turn
 * @param {*} [options.body]  the action's body
 * @param {string} [options.key]  the action's Idempotency-Key
 * @param {string} [options.after]  a cursor to go on from
 * @param {object} [options.headers]  credentials
 * @param {AbortSignal} [options.signal]  stops reading; the turn itself goes on
 * @param {(connected: boolean) => void} [options.onConnection]
 * @param {typeof fetch} [options.fetch]
 * @throws {ApiError} if the server refuses, or the action cannot be delivered
 */
export async function* streamTurn(conversation, options = {}) {
  const { action, body, key = newKey(), headers, signal, onConnection } = options;
  const { fetch = globalThis.fetch } = options;
  let cursor = options.after;
  let failures = 0;

  for (;;) {
    signal?.throwIfAborted();
    const sending = action && !cursor;
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    let watchdog;
    const heard = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(hangUp, SILENCE_MS);
    };
    let connected = false;
    let failure;
    signal?.addEventListener("abort", hangUp);
    try {
      heard();
      const init = { headers, cache: "no-store", signal: connection.signal };
      const response = await (sending
        ? fetch(`${conversation}/${action}`, {
            ...init,
            method: "POST",
            headers: { ...headers, "Content-Type": "application/json", "Idempotency-Key": key },
            body: JSON.stringify(body),
          })
        : fetch(`${conversation}/events${cursor ? `?after=${encodeURIComponent(cursor)}` : ""}`, init));
      if (!response.ok) throw await ApiError.from(response);
      connected = true;
      onConnection?.(true);
      const before = cursor;
      for await (const event of eventsOf(response, heard)) {
        signal?.throwIfAborted();
        cursor = event.cursor;
        yield event;
        if (ENDINGS.has(event.type)) return;
      }
      if (!sending && cursor === before) return; // nothing follows
    } catch (error) {
      signal?.throwIfAborted();
      failure = error instanceof ApiError ? error : null;
      const passing = !failure || failure.status >= 500 || (failure.status === 429 && !sending);
      if (!passing) throw failure;
    } finally {
      clearTimeout(watchdog);
      signal?.removeEventListener("abort", hangUp);
      hangUp();
    }

    const unsent = action && !cursor;
    failures = connected && !unsent ? 0 : failures + 1;
    if (unsent && failures >= SEND_ATTEMPTS) {
      throw failure ?? new ApiError(0, "unreachable", "The server could not be reached.");
    }
    if (!connected) onConnection?.(false);
    const seconds = Math.min(failure?.retryAfter ?? 0.4 * 2 ** failures, 5);
    // The spread keeps a whole class from coming back to a restarted server at one instant.
    await new Promise((resolve) => setTimeout(resolve, seconds * (1000 + 500 * Math.random())));
  }
}

async function* eventsOf(response, heard) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read();
    if (done) return; // an unfinished line comes again after the cursor
    heard();
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
}
