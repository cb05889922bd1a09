"""What the two protocols' decoders share: tolerant JSON, and passing text on.

Only valid Unicode leaves a decoder. msgspec refuses anything else, so what it decodes needs no
check; what it refuses is decoded again by the standard library and mended.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import msgspec

from tutorium.responses.client.faults import cut_short
from tutorium.responses.client.model import Completed, ModelError, ModelEvent, TextDelta
from tutorium.responses.wire import Json, Usage

MAX_ITEMS = 1024
MAX_CHARACTERS = 4_000_000
_OPEN_MARKER = re.compile(r"【[^【】\n]{0,100}\Z")


def dumps(value: Json) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(mended(value))


def loads(data: bytes, *, mend: bool = True) -> Any:
    """Decode JSON. Without `mend`, strings may hold lone surrogates."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, ValueError):
            value = json.loads(data.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
            return mended(value) if mend else value
    except (ValueError, RecursionError):
        raise cut_short("the model sent malformed JSON") from None


def mended(value: Any) -> Any:
    """Join surrogate pairs, and replace lone surrogates, throughout a JSON value."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, list):
        return [mended(each) for each in value]
    if isinstance(value, dict):
        return {mended(name): mended(each) for name, each in value.items()}
    return value


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def usage_of(value: object, sent: str, received: str) -> Usage | None:
    """Read usage, whose fields the protocols name differently."""
    if not value or not isinstance(value, dict):
        return None
    details = as_object(value.get(f"{sent}_details"))
    counts = (
        value.get(sent),
        value.get(received),
        details.get("cached_tokens"),
        as_object(value.get(f"{received}_details")).get("reasoning_tokens"),
        # The second is Anthropic's name, which gateways pass on.
        details.get("cache_write_tokens") or value.get("cache_creation_input_tokens"),
    )
    read, written, cached, thought, stored, total = (
        int(n) if isinstance(n, int | float) and 0 < n < 2**31 else 0
        for n in (*counts, value.get("total_tokens"))
    )
    # Gemini and xAI bill thinking as output, but count it only in the total. Other gateways add
    # the cache's tokens there, which are no output.
    rest = total - read - written
    if read and rest > 0 and rest not in (cached, stored, cached + stored):
        written, thought = written + rest, max(thought, rest)
    return Usage(read, written, cached, thought, stored)


class Decoder(ABC):
    """Turns one response's events into a caller's. Its methods raise `ModelError`."""

    def __init__(self, on_event: Callable[[ModelEvent], None]) -> None:
        self.text_seen = False
        self.is_mid_marker = False  # the last text was only part of a citation's marker
        self._open_marker = ""
        self._on_event = on_event
        self._items = self._characters = 0
        self._slot = -1
        self._pieces: list[str] = []

    @abstractmethod
    def event(self, data: bytes) -> Completed | None:
        """Take one event's data. Returns the result once there is one."""

    @abstractmethod
    def end(self, cause: ModelError | None = None) -> Completed:
        """The stream is over, or broken by `cause`, and `event` has returned no result."""

    @abstractmethod
    def document(self, body: Json) -> Completed:
        """Take a whole response, from a server that ignored `stream`."""

    def flush(self, *, final: bool = False) -> None:
        """Pass on the text gathered so far. Unless `final`, half a surrogate pair waits."""
        if not self._pieces:
            return
        text = "".join(self._pieces)
        self._pieces.clear()
        self._count(text)
        if not text.isascii():
            if not final and "\ud800" <= text[-1] <= "\udbff":
                self._pieces.append(text[-1])
                text = text[:-1]
            text = mended(text)
        if text:
            self.text_seen = True
            if self._open_marker or "【" in text:
                found = _OPEN_MARKER.search(self._open_marker + text)
                self._open_marker = found[0] if found else ""
                self.is_mid_marker = bool(found and found.start() == 0)
            self._on_event(TextDelta(self._slot, text))

    def _text(self, slot: int, text: str) -> None:
        if slot != self._slot:
            self.flush(final=True)
            self._slot = slot
        self._pieces.append(text)

    def _count(self, text: str) -> None:
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise ModelError(
                "output_truncated", f"the response is over {MAX_CHARACTERS} characters"
            )

    def _next_slot(self) -> int:
        if self._items == MAX_ITEMS:
            raise ModelError("output_truncated", f"the response has over {MAX_ITEMS} items")
        self._items += 1
        return self._items - 1

    def _emit(self, event: ModelEvent) -> None:
        self.flush(final=True)
        self._on_event(event)
