"""One response from a model, as it arrives: published at once, and gathered for storing.

What is stored of a text is exactly what was published of it. Other items are stored only from
their `done` copies, so `strays` tells when readers have seen something that will not be stored.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID, uuid4

import msgspec

from tutorium.actors.request.markers import MarkerFilter, Numbers
from tutorium.actors.stream import events
from tutorium.actors.stream.events import Event
from tutorium.actors.turn.citing import Citer, Support
from tutorium.actors.turn.solution_guard import Guard
from tutorium.chatbots.tools import azure_search
from tutorium.chatbots.tools.output import MAX_OUTPUT_BYTES, Abort
from tutorium.core.records import Body, Call, Output, Reasoning, Text
from tutorium.core.text import clean, cut, estimate_tokens
from tutorium.responses.client.model import (
    Completed,
    Created,
    ItemAdded,
    ItemDone,
    ModelError,
    ModelEvent,
    TextDelta,
    TextRetracted,
)
from tutorium.responses.wire import Item, text_of

MAX_CHARACTERS = 2_000_000
MAX_ITEMS = 128

_SEARCH_CALL = f"{azure_search.NAME}_call"
_SEARCH_OUTPUT = f"{azure_search.NAME}_call_output"
_PORTABLE_ID = re.compile(r"[\x21-\x7e]{1,64}")


@dataclass(slots=True)
class _Text:
    markers: MarkerFilter
    filters: list[Guard | Citer]  # which the text passes through in turn, after `markers`
    id: UUID = field(default_factory=uuid4)
    pieces: list[str] = field(default_factory=list)
    raw: list[str] = field(default_factory=list)
    phase: str | None = None


@dataclass(slots=True)
class _Search:
    call_id: str
    first_number: int
    urls: list[str]


def _resolve(searches: list[_Search], hits: int, numbers: Numbers, number: int) -> int | None:
    """Azure numbers each search's hits from 0; a turn's numbers are unique."""
    for search in reversed(searches):
        if number < (len(search.urls) or hits):
            return search.first_number + number
    return numbers.resolve(number)


def _string(item: Item, key: str) -> str:
    value = item.get(key)
    if value is None or isinstance(value, str):
        return clean(value or "")
    return msgspec.json.encode(value).decode()


class Round:
    def __init__(
        self,
        publish: Callable[[Event], None],
        taken_call_ids: Collection[str],
        numbers: Numbers,
        hits_per_search: int = 0,
        guard: Callable[[], Guard] | None = None,
        reset: Sequence[Event] = (),
        support: Support | None = None,
    ) -> None:
        """`reset` takes readers back to where the round began, if they can be."""
        self._publish = publish
        self._guard = guard
        self._support = support
        self._reset = reset
        self._was_reset = False
        self._taken = set(taken_call_ids)
        self._hits_per_search = hits_per_search
        self.numbers = numbers
        self._slots: dict[int, _Text | Body | None] = {}  # in stream order
        self._shown: dict[int, str] = {}  # the id that readers know a call or a thought by
        self._search_ids: dict[str, str] = {}  # the provider's call id, and ours
        self._searches: list[_Search] = []
        # Not a method: that cycle would keep the round and its log until a full collection.
        self._resolve = partial(_resolve, self._searches, hits_per_search, numbers)
        self._size = 0
        self.response_id = f"local_{uuid4().hex}"
        self.begun = False
        self.has_text = False

    def on_event(self, event: ModelEvent) -> None:
        self.begun = True
        match event:
            case TextDelta():
                self._add_text(event.slot, event.text)
            case TextRetracted():
                self._retract(event.slot)
            case ItemAdded():
                self._added(event.slot, event.item)
            case ItemDone():
                self._done(event.slot, event.item)
            case Created():
                if not self._slots:
                    self.response_id = clean(event.response_id[:200]) or self.response_id

    def _spend(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_CHARACTERS or len(self._slots) > MAX_ITEMS:
            raise ModelError("output_truncated", "the response is larger than Tutorium accepts")

    def _text(self, slot: int) -> _Text:
        text = self._slots.get(slot)
        if not isinstance(text, _Text):
            text = self._slots[slot] = self._new_text()
        return text

    def _new_text(self) -> _Text:
        filters: list[Guard | Citer] = [self._guard()] if self._guard else []
        if self._support:
            filters.append(Citer(self._support))
        return _Text(MarkerFilter(self._resolve), filters)

    def _retract(self, slot: int) -> None:
        self._slots[slot] = self._new_text()
        self._was_reset = True
        self.has_text &= not self._reset
        for event in self._reset:
            self._publish(event)

    def _add_text(self, slot: int, raw: str) -> None:
        text = self._text(slot)
        self._spend(len(raw))
        text.raw.append(raw)
        piece = text.markers.feed(clean(raw))
        for each in text.filters:
            piece = each.feed(piece)
        self._show(text, piece)

    def _flush(self, text: _Text) -> None:
        piece = text.markers.flush()
        for each in text.filters:
            piece = each.feed(piece) + each.flush()
        self._show(text, piece)

    def cite_last_lines(self) -> None:
        """Of a response that broke off."""
        for text in self._slots.values():
            if isinstance(text, _Text) and text.filters and isinstance(text.filters[-1], Citer):
                self._show(text, text.filters[-1].flush())

    def say(self, paragraph: str) -> None:
        """Add words of our own to the end of the answer."""
        texts = [each for each in self._slots.values() if isinstance(each, _Text)]
        text = texts[-1] if texts else self._text(max(self._slots, default=0) + 1)
        self._show(text, f"\n\n{clean(paragraph)}" if text.pieces else clean(paragraph))

    def _show(self, text: _Text, piece: str) -> None:
        if piece:
            self.has_text = True
            text.pieces.append(piece)
            self._publish(events.Delta(piece, text.id))

    def _name(self, slot: int, item: Item) -> str:
        """The id of a thought or a call. Some models repeat a call id, or give none."""
        if slot not in self._shown:
            if item.get("type") == "reasoning":
                name = _string(item, "id")[:200] or f"rs_{uuid4().hex}"
            else:
                name = _string(item, "call_id")
                if name in self._taken or not _PORTABLE_ID.fullmatch(name):
                    name = f"call_{uuid4().hex}"
                self._taken.add(name)
            self._shown[slot] = name
        return self._shown[slot]

    def _added(self, slot: int, item: Item) -> None:
        self._slots.setdefault(slot, None)
        self._spend(0)
        kind = item.get("type")
        if kind == "reasoning":
            self._publish(events.Reasoning(False, self._name(slot, item)))
        elif kind in ("function_call", _SEARCH_CALL) and item.get("call_id"):
            name = azure_search.NAME if kind == _SEARCH_CALL else _string(item, "name")[:200]
            self._publish(events.call_open(self._name(slot, item), name, ""))

    def _done(self, slot: int, item: Item) -> None:
        kind = item.get("type")
        if kind == "message":
            text = self._text(slot)
            whole, streamed = text_of(item), "".join(text.raw)
            if whole.startswith(streamed):
                self._add_text(slot, whole[len(streamed) :])
            self._flush(text)
            if item.get("phase") in ("commentary", "final_answer"):
                text.phase = item["phase"]
        elif self._slots.get(slot) is not None:
            return
        elif kind == "reasoning":
            self._reasoning_done(slot, item)
        elif kind in ("function_call", _SEARCH_CALL):
            self._call_done(slot, item, by_provider=kind == _SEARCH_CALL)
        elif kind == _SEARCH_OUTPUT:
            self._search_done(slot, item)

    def _reasoning_done(self, slot: int, item: Item) -> None:
        parts = item["summary"] if isinstance(item.get("summary"), list) else []
        summary = tuple(_string(part, "text") for part in parts if isinstance(part, dict))
        encrypted = _string(item, "encrypted_content")
        self._spend(len(encrypted) + sum(map(len, summary)))
        name = self._name(slot, item)
        self._slots[slot] = Reasoning(name, self.response_id, summary, encrypted or None)
        self._publish(events.Reasoning(True, name))

    def _call_done(self, slot: int, item: Item, *, by_provider: bool) -> None:
        name = azure_search.NAME if by_provider else _string(item, "name")[:200]
        arguments = _string(item, "arguments")
        self._spend(len(arguments))
        call_id = self._name(slot, item)
        if by_provider:
            self._search_ids[_string(item, "call_id")] = call_id
        self._slots[slot] = Call(
            call_id,
            name,
            arguments,
            "azure_ai_search" if by_provider else "function",
            self.response_id,
        )
        self._publish(events.call_open(call_id, name, arguments))

    def _search_done(self, slot: int, item: Item) -> None:
        call_id = self._search_ids.pop(_string(item, "call_id"), None)
        if call_id is None:
            return
        output = _string(item, "output")
        self._slots[slot] = Output(
            call_id, cut(output, MAX_OUTPUT_BYTES), "azure_ai_search", self.response_id
        )
        # Its addresses may come only with the final event, so it takes a full block of numbers.
        urls = azure_search.document_urls(output)
        if urls is None:
            return
        self._searches.append(_Search(_string(item, "call_id"), self.numbers.last + 1, urls))
        self.numbers.last += self._hits_per_search

    def complete(self, completed: Completed) -> None:
        if not self._slots:  # a server that sends its items only at the end
            for slot, item in enumerate(completed.output):
                self._added(slot, item)
                self._done(slot, item)
        for item in completed.output:
            for search in self._searches:
                if item.get("type") == _SEARCH_OUTPUT and item.get("call_id") == search.call_id:
                    late = azure_search.document_urls(_string(item, "output"))
                    search.urls = search.urls or late or []
        for text in self._slots.values():
            if isinstance(text, _Text):
                self._flush(text)

    @property
    def text(self) -> str:
        return "\n\n".join("".join(t.pieces) for t in self._slots.values() if isinstance(t, _Text))

    @property
    def calls(self) -> list[Call]:
        return [each for each in self._slots.values() if isinstance(each, Call)]

    def document_urls(self) -> dict[int, str]:
        return {
            search.first_number + position: url
            for search in self._searches
            for position, url in enumerate(search.urls[: self._hits_per_search])
        }

    def bodies(self, *, whole: bool) -> list[tuple[UUID, Body]]:
        """What to store, with message ids. Of a response that is not whole, only its text."""
        stored: list[tuple[UUID, Body]] = []
        for each in self._slots.values():
            if isinstance(each, _Text):
                if text := "".join(each.pieces):
                    body = Text("assistant", text, self.response_id, whole, each.phase)
                    stored.append((each.id, body))
            elif each is not None and whole:
                stored.append((uuid4(), each))
        for call_id in self._search_ids.values() if whole else ():
            unanswered = Output(call_id, Abort.HANGING.output, "azure_ai_search", self.response_id)
            stored.append((uuid4(), unanswered))
        return stored

    def strays(self, *, whole: bool) -> bool:
        if self._was_reset and len(self._slots) > 1:  # its other items were taken back too
            return True
        return any(not whole or self._slots.get(slot) is None for slot in self._shown)

    def output_tokens(self) -> int:
        """An estimate, for when the provider reports none."""
        return sum(
            estimate_tokens("".join(each.pieces) if isinstance(each, _Text) else each.arguments)
            for each in self._slots.values()
            if isinstance(each, _Text | Call)
        )
