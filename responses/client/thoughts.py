"""Keeps thoughts in `<think>` tags out of a message's text. No I/O.

Some chat templates write the opening tag themselves, so that the text shows only the closing one.
By then the thoughts have been passed on, and `TextRetracted` takes them back. A caller that expects
this holds the text back until the tag comes, or the message ends without one.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from tutorium.responses.client.model import (
    Completed,
    ItemDone,
    ModelEvent,
    TextDelta,
    TextRetracted,
)
from tutorium.responses.wire import Item, text_of

_OPEN, _CLOSE = "<think>", "</think>"
_TAG = re.compile("</?think>")


def _in_code(before: str) -> bool:
    """A lesson may show the tags, and then it writes them as code."""
    line = before.rpartition("\n")[2]
    return before.count("```") % 2 == 1 or line.replace("```", "").count("`") % 2 == 1


class _Message:
    def __init__(self, *, expect_close: bool) -> None:
        self.raw: list[str] = []
        self.shown: list[str] = []
        self.lacked_opening = False
        self._expect_close = expect_close
        self._held = ""  # what may yet become a tag
        self._thought: list[str] | None = None
        self._has_thought = False
        self._undecided: list[str] = []

    @property
    def is_undecided(self) -> bool:
        return bool(self._undecided)

    def passes(self, text: str) -> bool:
        """Take text that can be shown as it is, which most can. If False, `feed` it."""
        if "<" in text or self._held or self._has_thought or self._expect_close or not text:
            return False
        self.raw.append(text)
        self.shown.append(text)
        return True

    def feed(self, text: str) -> tuple[bool, str]:
        """Whether to take back all that was shown, and what to show next."""
        self.raw.append(text)
        text, self._held = self._held + text, ""
        start = text.rfind("<", -len(_CLOSE))
        tail = text[start:]
        if start >= 0 and any(tag.startswith(tail) and tag != tail for tag in (_OPEN, _CLOSE)):
            text, self._held = text[:start], tail
        retracted, first, position = False, len(self.shown), 0
        for tag in _TAG.finditer(text):
            self._take(text[position : tag.start()])
            position = tag.end()
            if self._thought is not None:
                self._thought = None if tag[0] == _CLOSE else self._thought
            elif _in_code("".join([*self._undecided, *self.shown])):
                self._take(tag[0])
            elif tag[0] == _OPEN:
                self._release()
                self._thought, self._has_thought = [tag[0]], True
            elif not self._has_thought:
                retracted, first = first > 0, 0
                self.shown, self._undecided, self._expect_close = [], [], False
                self.lacked_opening = self._has_thought = True
        self._take(text[position:])
        return retracted, "".join(self.shown[first:])

    def end(self) -> str:
        first = len(self.shown)
        self._take(self._held)
        self._release()
        # In mid-answer, a tag that never closes was only spoken of.
        if self._thought is not None and "".join(self.shown).strip():
            self.shown += self._thought
        self._held, self._thought = "", None
        return "".join(self.shown[first:])

    def _take(self, text: str) -> None:
        if self._thought is not None:
            self._thought.append(text)
        elif self._expect_close:
            self._undecided.append(text)
        elif text := text.lstrip() if self._has_thought and not self.shown else text:
            self.shown.append(text)

    def _release(self) -> None:
        text, self._undecided, self._expect_close = "".join(self._undecided), [], False
        if text.strip():
            self._take(text)


def _with_text(item: Item, text: str) -> Item:
    return item | {"content": [{"type": "output_text", "text": text}]}


class ThoughtFilter:
    """Stands between a decoder and its caller, for one response."""

    def __init__(self, on_event: Callable[[ModelEvent], None], *, expect_close: bool) -> None:
        self._on_event = on_event
        self._expect_close = expect_close
        self._messages: dict[int, _Message] = {}
        # Text with no closing tag is an answer only if the response then ends well.
        self._deferred: list[ModelEvent] = []
        self._is_complete = False

    @property
    def lacked_opening(self) -> bool | None:
        """Whether it began in the middle of a thought. None if it had no text to tell by."""
        messages = self._messages.values()
        return any(each.lacked_opening for each in messages) if messages else None

    def on_event(self, event: ModelEvent) -> None:
        if self._deferred:
            return self._deferred.append(event)
        if isinstance(event, TextDelta):
            if not self._message(event.slot).passes(event.text):
                return self._feed(event.slot, event.text)
        elif isinstance(event, ItemDone) and event.item.get("type") == "message":
            message, whole = self._message(event.slot), text_of(event.item)
            streamed = "".join(message.raw)
            if whole.startswith(streamed):
                self._feed(event.slot, whole[len(streamed) :])
            if message.is_undecided and not self._is_complete:
                return self._deferred.append(event)
            self._show(event.slot, message.end())
            if (shown := "".join(message.shown)) != "".join(message.raw):
                event = replace(event, item=_with_text(event.item, shown))
        self._on_event(event)

    def complete(self, completed: Completed) -> Completed:
        deferred, self._deferred, self._is_complete = self._deferred, [], True
        for event in deferred:
            self.on_event(event)
        for slot, message in self._messages.items():
            self._show(slot, message.end())
        return replace(completed, output=tuple(map(self._whole, completed.output)))

    def _whole(self, item: Item) -> Item:
        if item.get("type") != "message" or not _TAG.search(text := text_of(item)):
            return item
        message = _Message(expect_close=False)
        return _with_text(item, message.feed(text)[1] + message.end())

    def _message(self, slot: int) -> _Message:
        if slot not in self._messages:
            self._messages[slot] = _Message(expect_close=self._expect_close and not self._messages)
        return self._messages[slot]

    def _feed(self, slot: int, text: str) -> None:
        retracted, shown = self._message(slot).feed(text)
        if retracted:
            self._on_event(TextRetracted(slot))
        self._show(slot, shown)

    def _show(self, slot: int, text: str) -> None:
        if text:
            self._on_event(TextDelta(slot, text))
