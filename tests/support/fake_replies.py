"""What the fake model can say, and how each step looks in either protocol. No sockets here."""

import itertools
import json
import threading
from dataclasses import dataclass, field

_ids = itertools.count(1)


def _id(prefix):
    return f"{prefix}_{next(_ids)}"


class Gate:
    """Holds the stream until `open()`. `reached` turns true when the stream gets there."""

    def __init__(self):
        self.reached = False
        self.opened = threading.Event()

    def open(self):
        self.opened.set()


class Silence(Gate):
    """Sends nothing more until the client hangs up."""


@dataclass
class Pause:
    seconds: float


@dataclass
class KeepAlives:
    """Keep-alive events without end."""

    every: float = 0.02


@dataclass
class Cut:
    """The stream stops here: with a dropped connection, or with a proper end of the body."""

    clean: bool = False


@dataclass
class RateLimited:
    """A rate limit inside a 200. `late`: as Azure does, after a `response.failed` with no error."""

    late: bool = True


@dataclass
class Filtered:
    """Ends the response as a content filter does."""


@dataclass
class Truncated:
    """Ends the response at its token limit. `silent`: as llama.cpp does, as "completed"."""

    silent: bool = False


class Text:
    """A message, one delta for each string, `pace` seconds apart. Other steps may stand between."""

    def __init__(self, *pieces, pace=0.0, refusal=False, phase=None, annotations=()):
        self.pieces, self.pace, self.refusal = pieces, pace, refusal
        self.phase, self.annotations = phase, list(annotations)


@dataclass
class Call:
    name: str
    arguments: dict | str = field(default_factory=dict)
    call_id: str | None = None
    signature: str | None = None  # Gemini's, in Chat Completions


@dataclass
class Reasoning:
    summary: str = "Thinking."
    encrypted: str | None = "sealed"


@dataclass
class Search:
    """Azure's hosted search: a call item and its output. Responses only."""

    output: dict | str
    query: str = "query"


class Reply:
    """A 200 stream of steps. A string is a message sent word by word; bytes are sent as given."""

    def __init__(self, *steps, usage=(10, 5), headers=None, id=None):
        self.steps = [Text(*_words(step)) if isinstance(step, str) else step for step in steps]
        self.usage, self.headers, self.id = usage, headers or {}, id


@dataclass
class Status:
    """A reply that is no stream. `body` is JSON, or bytes; by default an error in OpenAI's form."""

    code: int
    body: dict | list | bytes | None = None
    headers: dict = field(default_factory=dict)


def error(message, code=None, param=None):
    kind = "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": param, "code": code}}


OVERFLOW = Status(400, error("Your input exceeds the context window.", "context_length_exceeded"))
PROMPT_FILTERED = Status(400, error("The prompt was filtered.", "content_filter", "prompt"))
REASONING_REFUSED = Status(400, error("Could not be verified.", "invalid_encrypted_content"))
_RATE_LIMIT = {"type": "too_many_requests", "code": "rate_limit_exceeded", "message": "Slow down."}


def _words(text):
    first, *rest = text.split(" ")
    return [first, *(f" {word}" for word in rest)]


def _arguments(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _flat(reply):
    """Yields (step, part): a message as "open", its pieces and "close"; others with None."""
    for step in reply.steps:
        if not isinstance(step, Text):
            yield step, None
            continue
        yield step, "open"
        for number, piece in enumerate(step.pieces):
            if not isinstance(piece, str):
                yield piece, None
                continue
            if number and step.pace:
                yield Pause(step.pace), None
            yield piece, step
        yield step, "close"


def responses_events(reply, request):
    """Yields Responses events as dictionaries, and the steps that are the server's to act out."""
    response = {
        "id": reply.id or _id("resp_fake"),
        "object": "response",
        "model": request.get("model"),
    }
    output = []

    def event(kind, **fields):
        return {"type": f"response.{kind}", **fields}

    def added(item, **blank):
        return event("output_item.added", output_index=len(output), item=item | blank)

    def delta(kind, item, text):
        return event(f"{kind}.delta", item_id=item["id"], output_index=len(output), delta=text)

    def done(item):
        output.append(item)
        return event("output_item.done", output_index=len(output) - 1, item=item)

    def end(status, usage=reply.usage, **fields):
        if usage:
            tokens = {"input_tokens": usage[0], "output_tokens": usage[1]}
            fields["usage"] = tokens | {"total_tokens": sum(usage[:2])}
            if usage[2:]:
                fields["usage"]["input_tokens_details"] = {"cached_tokens": usage[2]}
                fields["usage"]["output_tokens_details"] = {"reasoning_tokens": usage[3]}
            if usage[4:]:
                fields["usage"]["input_tokens_details"]["cache_write_tokens"] = usage[4]
        return event(status, response=response | {"status": status, "output": output} | fields)

    yield event("created", response=response | {"status": "in_progress", "output": []})
    for step, part in _flat(reply):
        match step:
            case Text() if part == "open":
                item = {"type": "message", "id": _id("msg"), "role": "assistant"}
                item |= {"phase": step.phase} if step.phase else {}
                yield added(item, content=[], status="in_progress")
            case str():
                yield delta("refusal" if part.refusal else "output_text", item, step)
            case Text():
                text = "".join(piece for piece in step.pieces if isinstance(piece, str))
                content = {"type": "output_text", "text": text, "annotations": step.annotations}
                content = {"type": "refusal", "refusal": text} if step.refusal else content
                yield done(item | {"status": "completed", "content": [content]})
            case Call():
                item = {"type": "function_call", "id": _id("fc"), "name": step.name}
                item |= {"call_id": step.call_id or _id("call"), "arguments": _arguments(step)}
                yield added(item, arguments="")
                for half in _halves(item["arguments"]):
                    yield delta("function_call_arguments", item, half)
                yield done(item | {"status": "completed"})
            case Reasoning():
                item = {"type": "reasoning", "id": _id("rs")}
                yield added(item, summary=[])
                yield delta("reasoning_summary_text", item, step.summary)
                summary = [{"type": "summary_text", "text": step.summary}]
                yield done(item | {"summary": summary, "encrypted_content": step.encrypted})
            case Search():
                both = {"call_id": _id("call"), "status": "completed"}
                found = step.output if isinstance(step.output, str) else json.dumps(step.output)
                for item in (
                    {
                        "type": "azure_ai_search_call",
                        "arguments": json.dumps({"query": step.query}),
                    },
                    {"type": "azure_ai_search_call_output", "output": found},
                ):
                    item |= both | {"id": _id("as"), "response_id": response["id"]}
                    yield added(item, status="in_progress")
                    yield done(item)
            case RateLimited():
                yield end("failed", None, error=None if step.late else _RATE_LIMIT)
                if step.late:
                    yield {"type": "error", "error": _RATE_LIMIT}
                return
            case Truncated(silent=True):
                yield end("completed", (10, request["max_output_tokens"]))
                return
            case Filtered() | Truncated():
                reason = "content_filter" if isinstance(step, Filtered) else "max_output_tokens"
                yield end("incomplete", incomplete_details={"reason": reason})
                return
            case _:
                yield step
    yield end("completed")


def chat_events(reply, request):
    """As `responses_events`, in Chat Completions."""
    head = {
        "id": reply.id or _id("chatcmpl"),
        "object": "chat.completion.chunk",
        "model": request.get("model"),
    }
    calls, finish = 0, "stop"

    def chunk(reason=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    yield chunk(role="assistant", content="")
    for step, part in _flat(reply):
        match step:
            case Text() | Search():
                pass
            case str():
                yield chunk(refusal=step) if part.refusal else chunk(content=step)
            case Call():
                call = {"index": calls, "id": step.call_id or _id("call"), "type": "function"}
                if step.signature:
                    call["extra_content"] = {"google": {"thought_signature": step.signature}}
                yield chunk(tool_calls=[call | {"function": {"name": step.name, "arguments": ""}}])
                for half in _halves(_arguments(step)):
                    yield chunk(tool_calls=[{"index": calls, "function": {"arguments": half}}])
                calls, finish = calls + 1, "tool_calls"
            case Reasoning():
                yield chunk(reasoning_content=step.summary)
            case RateLimited():
                yield {"error": _RATE_LIMIT}
                return
            case Filtered() | Truncated():
                finish = "content_filter" if isinstance(step, Filtered) else "length"
                break
            case _:
                yield step
    yield chunk(finish)
    if reply.usage and request.get("stream_options", {}).get("include_usage"):
        usage = {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}
        yield head | {"choices": [], "usage": usage | {"total_tokens": sum(reply.usage)}}
    yield b"data: [DONE]\n\n"
