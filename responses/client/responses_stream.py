"""Decodes a Responses stream.

Every item gets `ItemAdded` before its text and before `ItemDone`, whatever the server left out.
A response is whole only if its last event says so and its usage does not say otherwise.
"""

from collections.abc import Callable

import msgspec

from tutorium.responses.client.decoding import (
    Decoder,
    as_object,
    as_objects,
    as_text,
    loads,
    usage_of,
)
from tutorium.responses.client.faults import cut_short, provider_error
from tutorium.responses.client.model import (
    Completed,
    Created,
    ItemAdded,
    ItemDone,
    ModelError,
    ModelEvent,
)
from tutorium.responses.wire import Item, Json, Usage, text_of

_TEXT = frozenset({"response.output_text.delta", "response.refusal.delta"})
_ENDS = frozenset({"response.completed", "response.incomplete", "response.failed", "response.done"})


class _Delta(msgspec.Struct, gc=False):
    type: str
    delta: str
    item_id: str | None = None
    output_index: int | None = None


_decode_delta = msgspec.json.Decoder(_Delta).decode


class ResponsesDecoder(Decoder):
    def __init__(self, on_event: Callable[[ModelEvent], None], request: Json) -> None:
        super().__init__(on_event)
        self._max_output_tokens: int | None = request.get("max_output_tokens")
        self.like_llama_cpp = False
        self._created = False
        self._kinds: list[object] = []  # by slot
        self._open: set[int] = set()
        self._slots: dict[object, int] = {}  # by id, by (type, call id) and by output index
        self._blank_failure: ModelError | None = None

    def event(self, data: bytes) -> Completed | None:
        try:
            delta = _decode_delta(data)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return self._other(data)
        if delta.type in _TEXT:
            self._delta(delta.item_id, delta.output_index, delta.delta)
        return None

    def end(self, cause: ModelError | None = None) -> Completed:
        raise self._blank_failure or cause or cut_short("the stream ended before the response did")

    def document(self, body: Json) -> Completed:
        if "output" not in body:
            raise ModelError("rejected", "the reply is not in the Responses protocol")
        self._begin(body)
        for index, item in enumerate(as_objects(body["output"])):
            slot = self._add(item, index)
            if item.get("type") == "message":
                self._text(slot, text_of(item))
            self._done(item, index)
        return self._finish(body, "completed") or self.end()

    def _other(self, data: bytes) -> Completed | None:
        if data.strip() == b"[DONE]":
            return self.end()
        if not data.lstrip().startswith(b"{"):
            return None
        event = loads(data)
        kind, index = as_text(event.get("type")), event.get("output_index")
        index = index if isinstance(index, int) else None
        response, item = as_object(event.get("response")), as_object(event.get("item"))
        if kind in _TEXT:
            text = as_text(loads(data, mend=False).get("delta"))
            self._delta(as_text(event.get("item_id")), index, text)
        elif kind == "response.output_item.added" and item:
            self._add(item, index)
        elif kind == "response.output_item.done" and item:
            self._done(item, index)
        elif kind in ("response.created", "response.in_progress"):
            self._begin(response)
        elif kind in _ENDS:
            self.like_llama_cpp = "sequence_number" not in event
            return self._finish(response, kind.removeprefix("response."))
        elif kind in ("error", "response.error") or (not kind and event.get("error")):
            raise provider_error(response if response.get("error") else event)
        elif not kind and "choices" in event:
            raise ModelError("rejected", "the server answers in Chat Completions, not Responses")
        return None

    def _begin(self, response: Json) -> None:
        if not self._created and as_text(response.get("id")):
            self._created = True
            self._emit(Created(response["id"]))

    def _delta(self, item_id: str | None, index: int | None, text: str) -> None:
        slot = self._slots.get(item_id)
        if slot is None:
            item: Item = {"type": "message", "role": "assistant", "id": item_id, "content": []}
            slot = self._find(item, index)
            slot = self._add(item, index) if slot is None else slot
        self._text(slot, text)

    def _find(self, item: Item, index: int | None) -> int | None:
        """The slot of an item that has begun. Some servers change or drop ids on the way."""
        for name in _names(item):
            if self._slots.get(name) in self._open:
                return self._slots[name]
        alike = [slot for slot in self._open if self._kinds[slot] == item.get("type")]
        return self._slots[index] if self._slots.get(index) in alike else min(alike, default=None)

    def _add(self, item: Item, index: int | None) -> int:
        slot = self._next_slot()
        self._kinds.append(item.get("type"))
        self._open.add(slot)
        self._slots |= dict.fromkeys(_names(item) + ([] if index is None else [index]), slot)
        self._emit(ItemAdded(slot, item))
        return slot

    def _done(self, item: Item, index: int | None) -> None:
        slot = self._find(item, index)
        slot = self._add(item, index) if slot is None else slot
        self._open.remove(slot)
        self._emit(ItemDone(slot, item))

    def _finish(self, response: Json, implied_status: str) -> Completed | None:
        self.flush(final=True)
        status = response.get("status") if implied_status in ("completed", "done") else None
        status = status or implied_status
        usage = usage_of(response.get("usage"), "input_tokens", "output_tokens")
        reason = as_object(response.get("incomplete_details")).get("reason")
        filters = as_objects(response.get("content_filters"))
        if reason == "content_filter" or any(each.get("blocked") for each in filters):
            raise ModelError("content_filtered", "the content filter stopped it", usage=usage)
        if status == "incomplete":
            raise ModelError(
                "output_truncated", f"the response is incomplete: {reason}", usage=usage
            )
        if status not in ("completed", "done"):
            details = response.get("error")
            error = provider_error({"error": details, "error_type": response.get("error_type")})
            error.usage = usage
            if any(details.values()) if isinstance(details, dict) else details:
                raise error
            # Azure names the cause only in the next event.
            self._blank_failure = error
            return None
        if usage and self._ran_out(usage):
            raise ModelError("output_truncated", "the response used all its tokens", usage=usage)
        output = as_objects(response.get("output"))
        for slot, item in enumerate(output):
            if slot in self._open and self._kinds[slot] == item.get("type"):
                self._emit(ItemDone(slot, item))  # the server gave it no event of its own
        return Completed(usage, tuple(output))

    def _ran_out(self, usage: Usage) -> bool:
        """llama.cpp and Ollama call a truncated response completed."""
        limit = self._max_output_tokens
        if not limit:
            return False
        # Some providers let reasoning run past the limit without cutting anything.
        return usage.output_tokens == limit or usage.output_tokens - usage.reasoning_tokens >= limit


def _names(item: Item) -> list[object]:
    names: list[object] = [item["id"]] if as_text(item.get("id")) else []
    if as_text(item.get("call_id")):
        names.append((as_text(item.get("type")), item["call_id"]))
    return names
