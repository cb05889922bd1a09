"""Scopes that write one output item, or one part of it.

Entering a scope sends its opening events and leaving it sends the closing ones, also on an
exception or a cancellation, so every stream is well formed. Any number of items may be open, and
one part in each.
"""

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import trio

from tutorium.responses.server.codec import to_wire
from tutorium.responses.server.draft import ResponseDraft
from tutorium.responses.server.errors import ProtocolError
from tutorium.responses.server.ids import new_item_id
from tutorium.responses.wire import Item, Json

WRITES_PER_SWITCH = 8  # to other tasks, which costs more than a write does


@dataclass(frozen=True, slots=True)
class _Kind:
    """All that tells one kind of tool call from another."""

    field: str | None = None  # the one that streams
    phases: tuple[str, ...] = ()  # events after `added`; a kind with any also gets `completed`
    broken: str = "failed"  # its status after a failure
    reports_failure: bool = False  # with an event
    error: Callable[[str], object] = str  # its `error`, given a message


def _image_error(message: str) -> Json:
    return {"type": "server_error", "message": message}


def _mcp_error(message: str) -> Json:
    return {"type": "mcp_tool_execution_error", "content": [{"type": "text", "text": message}]}


_KINDS = {
    "function_call": _Kind("arguments", broken="incomplete"),
    "custom_tool_call": _Kind("input", broken="incomplete"),
    "file_search_call": _Kind(None, ("in_progress", "searching")),
    "web_search_call": _Kind(None, ("in_progress", "searching")),
    "code_interpreter_call": _Kind("code", ("in_progress", "interpreting")),
    "image_generation_call": _Kind(None, ("in_progress", "generating"), error=_image_error),
    "mcp_call": _Kind("arguments", ("in_progress",), reports_failure=True, error=_mcp_error),
    "mcp_list_tools": _Kind(None, ("in_progress",), reports_failure=True),
}
_PLAIN = _Kind(broken="incomplete")


class _Deltas:
    """A string field that grows by `.delta` events and closes with a `.done` event."""

    def __init__(
        self, draft: ResponseDraft, event: str, holder: Json, field: str, place: Json
    ) -> None:
        self._draft, self._holder, self._field, self._place = draft, holder, field, place
        self._event = f"response.{event}"
        self._chunks: list[str] = []
        self._writes = 0
        draft.unjoined.add(self._join)

    async def write(self, scope: object, text: str | AsyncIterable[str]) -> None:
        if isinstance(text, AsyncIterable):
            try:
                async for chunk in text:
                    await self.write(scope, chunk)
            finally:
                if hasattr(text, "aclose"):
                    await text.aclose()
            return
        self._writes += 1
        if self._draft.is_awaited or self._writes % WRITES_PER_SWITCH == 0:
            await trio.lowlevel.checkpoint()
        else:
            await trio.lowlevel.checkpoint_if_cancelled()
        self.write_nowait(scope, text)

    def write_nowait(self, scope: object, text: str) -> None:
        self._draft.expect(scope)
        if not isinstance(text, str):
            raise ProtocolError(f"a delta is a string, not {type(text).__name__}")
        if text:
            self._chunks.append(text)
            self._draft.emit(f"{self._event}.delta", **self._place, delta=text)

    def close(self) -> None:
        self._join()
        self._draft.unjoined.remove(self._join)
        whole = {self._field: self._holder[self._field]}
        self._draft.emit(f"{self._event}.done", **self._place, **whole)

    def _join(self) -> None:
        self._holder[self._field] = "".join(self._chunks)


@contextmanager
def _scope(draft: ResponseDraft, builder: object, within: object = None) -> Iterator[None]:
    draft.scopes[builder] = within
    try:
        yield
    finally:
        del draft.scopes[builder]


class PartBuilder:
    """A message's text or refusal, or one summary of a reasoning item."""

    def __init__(self, draft: ResponseDraft, part: Json, deltas: _Deltas) -> None:
        self._draft, self._part, self._deltas = draft, part, deltas

    async def write(self, text: str | AsyncIterable[str]) -> None:
        await self._deltas.write(self, text)

    def write_nowait(self, text: str) -> None:
        """As `write`, but it lets no other task run."""
        self._deltas.write_nowait(self, text)

    def annotate(self, annotation: object) -> None:
        """Add a citation or another annotation. It is sent when the text is whole."""
        self._draft.expect(self)
        value = to_wire(annotation)
        if "annotations" not in self._part:
            raise ProtocolError("only a message's text takes annotations")
        if not isinstance(value, dict) or "type" not in value:
            raise ProtocolError("an annotation is an object with a type")
        self._part["annotations"].append(value)


class ItemBuilder:
    """An item of any type. It is shown in progress, and has no deltas."""

    _owned: tuple[str, ...] = ()  # the fields that only the stream may set

    def __init__(self, draft: ResponseDraft, item: Item) -> None:
        self.id: str = item["id"]
        self._draft, self._item = draft, item
        self._kind = _KINDS.get(item["type"], _PLAIN)
        self._place = {"item_id": self.id, "output_index": len(draft.response["output"])}

    def set(self, **fields: object) -> None:
        """Set fields of the finished item, such as a call's results."""
        self._draft.expect(self)
        if taken := fields.keys() & {"id", "type", "status", *self._owned}:
            raise ProtocolError(f"the stream itself sets {min(taken)}")
        self._item.update(to_wire(fields))

    def _begin(self, timed: bool) -> None:
        pass

    def _end(self, whole: bool) -> None:
        if self._item["status"] == "in_progress":
            self._item["status"] = "completed" if whole else self._kind.broken

    @asynccontextmanager
    async def _part(self, kind: str, field: str, deltas: str) -> AsyncIterator[PartBuilder]:
        await trio.lowlevel.checkpoint()
        draft = self._draft
        draft.expect(self)
        (parts,) = self._owned
        event = "response.content_part" if parts == "content" else "response.reasoning_summary_part"
        place = self._place | {f"{parts}_index": len(self._item[parts])}
        part: Json = {"type": kind, field: ""}
        extra: Json = {}
        if kind == "output_text":
            part |= {"annotations": [], "logprobs": []}
            extra = {"logprobs": []}
        self._item[parts].append(part)
        draft.emit(f"{event}.added", **place, part=part)
        text = _Deltas(draft, deltas, part, field, place | extra)
        builder = PartBuilder(draft, part, text)
        try:
            with _scope(draft, builder, self):
                yield builder
        finally:
            text.close()
            for index, annotation in enumerate(part.get("annotations", ())):
                added = {"annotation_index": index, "annotation": annotation}
                draft.emit("response.output_text.annotation.added", **place, **added)
            draft.emit(f"{event}.done", **place, part=part)


class MessageBuilder(ItemBuilder):
    _owned = ("content",)

    def text(self) -> AbstractAsyncContextManager[PartBuilder]:
        return self._part("output_text", "text", "output_text")

    def refusal(self) -> AbstractAsyncContextManager[PartBuilder]:
        return self._part("refusal", "refusal", "refusal")


class ReasoningBuilder(ItemBuilder):
    _owned = ("summary",)

    def summary(self) -> AbstractAsyncContextManager[PartBuilder]:
        return self._part("summary_text", "text", "reasoning_summary_text")


class CallBuilder(ItemBuilder):
    """A tool call of any kind."""

    _deltas: _Deltas | None = None
    _images = 0
    _phases: tuple[str, ...] = ()  # those that the handler may still send

    async def phase(self, name: str) -> None:
        """Send a phase's event, such as `searching`, for a call that was opened with `timed`."""
        await trio.lowlevel.checkpoint()
        self._draft.expect(self)
        if name not in self._phases:
            left = ", ".join(self._phases) or "none, or it was not opened with `timed=True`"
            raise ProtocolError(f"the phases that this {self._item['type']} has left: {left}")
        self._phases = self._phases[self._phases.index(name) + 1 :]
        self._event(name)

    async def write(self, text: str | AsyncIterable[str]) -> None:
        """Stream the call's arguments, input or code."""
        if self._deltas is None:
            raise ProtocolError(f"{self._item['type']} has no field that streams")
        await self._deltas.write(self, text)

    async def partial_image(self, base64: str) -> None:
        await trio.lowlevel.checkpoint()
        self._draft.expect(self)
        if self._item["type"] != "image_generation_call":
            raise ProtocolError("only image generation has partial images")
        self._event("partial_image", partial_image_index=self._images, partial_image_b64=base64)
        self._images += 1

    def fail(self, error: str | None = None) -> None:
        """Mark the call as failed. The response goes on."""
        self.set(**({} if error is None else {"error": self._kind.error(error)}))
        self._item["status"] = self._kind.broken

    def _begin(self, timed: bool) -> None:
        if timed:
            self._phases = self._kind.phases
        else:
            for phase in self._kind.phases:
                self._event(phase)
        if field := self._kind.field:
            self._owned = (field,)
            event = f"{self._item['type']}_{field}"
            self._deltas = _Deltas(self._draft, event, self._item, field, self._place)

    def _end(self, whole: bool) -> None:
        super()._end(whole)
        if self._deltas:
            self._deltas.close()
        status = self._item["status"]
        if self._kind.phases and (status == "completed" or self._kind.reports_failure):
            self._event(status)

    def _event(self, name: str, **fields: Any) -> None:
        self._draft.emit(f"response.{self._item['type']}.{name}", **self._place, **fields)


B = TypeVar("B", bound=ItemBuilder)


async def stamped(draft: ResponseDraft, given: object) -> Item:
    """A checked copy of an item, with its id and stamps. Add it to the output before any await."""
    item = to_wire(given)
    if not isinstance(item, dict) or not isinstance(item.get("type"), str):
        raise ProtocolError("an item is an object with a type")
    if draft.between_items and not draft.scopes and draft.ending is None:
        draft.between_items(item["type"])
    await trio.lowlevel.checkpoint()
    draft.expect(None)
    response = draft.response
    item["id"] = item.get("id") or new_item_id(item["type"], response["id"])
    if not isinstance(item["id"], str) or item["id"] in draft.item_ids:
        raise ProtocolError("each item needs an id of its own")
    draft.item_ids.add(item["id"])
    item["response_id"] = response["id"]
    if "agent_reference" in response:
        item["agent_reference"] = response["agent_reference"]
    draft.start()
    return item


@asynccontextmanager
async def open_item(
    draft: ResponseDraft, builder_type: type[B], given: object, timed: bool = False
) -> AsyncIterator[B]:
    item = await stamped(draft, given) | {"status": "in_progress"}
    builder = builder_type(draft, item)
    index = len(draft.response["output"])
    draft.response["output"].append(item)
    draft.emit("response.output_item.added", output_index=index, item=item)
    builder._begin(timed)
    whole = False
    try:
        with _scope(draft, builder):
            yield builder
        whole = draft.ending is None
    finally:
        builder._end(whole)
        draft.emit("response.output_item.done", output_index=index, item=item)
