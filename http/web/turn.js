/**
 * One turn as the page knows it: what is stored, overlaid with what has streamed since.
 *
 * Both name their parts by the same ids, so it does not matter how far they overlap, or which
 * arrives first. `version` rises with every change.
 */

const ENDINGS = { Done: "done", Stopped: "stopped", Error: "error" };

export class Turn {
  state = "queued";
  ending = null;
  error = null;
  question = null;
  files = [];
  byTeacher = false;
  citations = new Map();
  payloads = new Map(); // of confirmed actions: sent once, and never stored
  version = 0;
  heardAt = Date.now();
  trouble = null; // an error that the turn outlives
  replaces; // the id of the turn that this one is to take the place of
  setback = null; // the error of an attempt to answer it again
  #stored = new Map();
  #streamed = new Map();

  constructor(id) {
    this.id = id;
  }

  get active() {
    return this.state === "queued" || this.state === "running";
  }

  get asked() {
    return Boolean(this.question || this.files.length);
  }

  /** `{kind: "text" | "call" | "reasoning", id, finished, ...}`, in order. */
  get parts() {
    const parts = new Map(this.#stored);
    for (const [id, part] of this.#streamed) {
      const stored = parts.get(id);
      if (!stored?.finished) parts.set(id, { ...stored, ...part });
    }
    return [...parts.values()];
  }

  /** Takes the turn's row, messages and citations from an Info. */
  store(row, messages, citations) {
    // An Info that was read just before the ending must not bring the turn back to life.
    if (this.state === "ended" && row.state !== "ended") return;
    this.state = row.state;
    this.ending = row.ending;
    this.error = row.error_code ? { code: row.error_code, message: row.error_message } : null;
    this.question = row.text ?? this.question;
    this.files = row.attachments ?? this.files;
    this.replaces = row.replaces ?? this.replaces;
    this.citations = new Map(citations.map((citation) => [citation.citation_number, citation]));
    this.#stored = new Map();
    for (const envelope of messages) this.#storeMessage(envelope);
    if (this.state === "ended") this.#streamed.clear();
    if (!this.active) this.trouble = null;
    this.version += 1;
  }

  #storeMessage({ id, rating, message }) {
    const add = (part) => this.#stored.set(part.id, part);
    if (message.message_role === "user") {
      [this.question, this.files] = [message.text, message.attachments ?? []];
    } else if (message.message_role === "assistant") {
      this.byTeacher = message.response_id === "teacher-answer";
      add({ kind: "text", id, rating, text: message.text, finished: message.message_is_complete });
    } else if (message.tool_name) {
      const { tool_call_id, tool_name, tool_arguments, tool_kind } = message;
      const forLearner = tool_kind === "client_tool";
      add({ kind: "call", id: tool_call_id, name: tool_name, arguments: tool_arguments, forLearner });
    } else if (message.tool_call_id) {
      const call = this.#stored.get(message.tool_call_id);
      if (call) Object.assign(call, { finished: true, answer: message.client_answer, output: message.output });
    } else if (message.reasoning_id) {
      add({ kind: "reasoning", id: message.reasoning_id, finished: true });
    }
  }

  noteSetback(error) {
    this.setback = error;
    this.version += 1;
  }

  /** Forgets what has streamed, before a stream that starts over. */
  rewind() {
    this.#streamed.clear();
    this.version += 1;
  }

  apply({ type, data }) {
    if (this.state === "ended") return;
    this.heardAt = Date.now();
    if (type !== "Started") this.trouble = null;
    const update = (id, fields) => {
      this.#streamed.set(id, { ...this.#streamed.get(id), id, ...fields });
      this.state = "running";
    };
    if (type === "Delta") {
      const text = (this.#streamed.get(data.message_id)?.text ?? "") + data.text;
      update(data.message_id, { kind: "text", text });
    } else if (type === "Reasoning") {
      update(data.reasoning_id, { kind: "reasoning", finished: data.finished });
    } else if (type === "ToolCall") {
      const told = data.finished ? {} : { name: data.tool_name, arguments: data.arguments };
      update(data.tool_call_id, { kind: "call", finished: data.finished, ...told });
    } else if (type === "ActionExecuted") {
      this.payloads.set(data.tool_call_id, data.payload);
    } else if (type === "Reset") {
      this.#streamed.clear();
      for (const [id, part] of this.#stored) {
        if (part.kind === "text" && !part.finished) this.#stored.delete(id);
      }
    } else if (type === "Suspended") {
      this.state = "suspended";
    } else if (type === "Error" && data.code === "storage_unavailable") {
      this.trouble = data;
    } else if (Object.hasOwn(ENDINGS, type)) {
      this.state = "ended";
      this.ending = ENDINGS[type];
      this.error = type === "Error" ? data : null;
    }
    this.version += 1;
  }
}
