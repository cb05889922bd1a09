"""Citation markers: in a request, and in the text that streams back. Pure."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias
from uuid import UUID

from msgspec.structs import replace

from tutorium.chatbots.citations import MARKER, marker
from tutorium.core.records import Message, Output, Text

CitationKey: TypeAlias = tuple[UUID, int]  # a turn, and the number of one of its citations

# Models also write 【1】, 【1, 2†source】 and 【0:1†source; 0:2†source】.
_INSIDE = r"\d[\d:,;，、 ]{0,60}(?:†[^【】\n]{0,80})?"
_PIECES = re.compile(rf"【({_INSIDE})】|`+|[^`【\n]+|[【\n]")
_SPECIAL = re.compile("[`【\n]")
_FENCE = 3  # backticks
# The start of a marker, at the end of what has arrived so far.
_UNFINISHED = re.compile(rf"【(?:{_INSIDE})?\Z")
_NUMBER = re.compile(r"(?<!\d)\d{1,4}(?![\d:])")
_NEXT_IN_LABEL = re.compile(r"[,;，、] ?(?:\d{1,4}:)?(\d{1,4})†")
_CLOCK = re.compile(r"[1-9]\d*:|\d\d:")


class MarkerFilter:
    """Passes text on with each marker whole and renumbered, or dropped if it names nothing.

    A marker within code follows it, since a client's "[1]" would change the code. Without a
    dagger, brackets may be the answer's own: Chinese and Japanese number a list with them. So
    those stay as they are in code, at the start of a line, or if a number names nothing.
    """

    def __init__(self, resolve: Callable[[int], int | None]) -> None:
        self._resolve = resolve
        self._held = ""
        self._has_words = False  # the line so far; or within code, the code
        self._ticks = 0  # in the run that has just been read, which may go on
        self._opened = 0  # the length of the run that began the code, if this is code
        self._waiting = ""  # markers, for the code's end

    def feed(self, text: str) -> str:
        if self._has_words and not (self._held or self._ticks or _SPECIAL.search(text)):
            return text  # as most pieces are
        text, self._held = self._held + text, ""
        if "【" in text and (unfinished := _UNFINISHED.search(text)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        return "".join(map(self._take, _PIECES.finditer(text)))

    def flush(self) -> str:
        """What was held back in case it became a marker, or until its code ended."""
        held, self._held = self._held, ""
        return held + self._end_code()

    def _take(self, piece: re.Match[str]) -> str:
        text, released = piece[0], ""
        if text[0] == "`":
            self._ticks += len(text)
            return text
        ticks, self._ticks = self._ticks, 0
        if ticks and not self._opened:
            self._opened, self._has_words = ticks, False
        elif ticks and (ticks == self._opened or ticks > self._opened >= _FENCE):
            released, self._has_words = self._end_code(), True
        if text == "\n":
            released += self._end_code() if self._opened < _FENCE else ""
            self._has_words = bool(self._opened)
        elif piece[1]:
            text = self._rewrite(piece)
        elif text.strip(" \t#*->"):
            self._has_words = True
        return released + text

    def _end_code(self) -> str:
        own_line = "\n" if self._waiting and self._opened >= _FENCE else ""
        waiting, self._waiting, self._opened = self._waiting, "", 0
        return own_line + waiting

    def _rewrite(self, found: re.Match[str]) -> str:
        listed, dagger, label = found[1].partition("†")
        if not dagger and (self._opened or not self._has_words or _CLOCK.match(listed)):
            return found[0]
        named = dict.fromkeys(map(int, _NUMBER.findall(listed) + _NEXT_IN_LABEL.findall(label)))
        markers = [marker(each) for each in map(self._resolve, named) if each is not None]
        if self._opened and self._has_words:  # not backticks around the marker alone
            self._waiting += "".join(markers)
            return ""
        return "".join(markers) if dagger or 0 < len(named) == len(markers) else found[0]


class Numbers:
    """What the markers of one request mean.

    A turn numbers its citations from 1, but a request holds many turns. So in a request the
    citations of earlier turns come first, and this turn's follow them. A model that cites an
    earlier one gets a copy of it in this turn, under the next free number.
    """

    def __init__(self, earlier: Sequence[CitationKey], own: int) -> None:
        self._earlier = earlier
        self._own = own
        self.last = own  # the highest number that the turn has given out
        self.recalled: dict[CitationKey, int] = {}

    def resolve(self, number: int) -> int | None:
        """The turn's number for a request's."""
        if not 1 <= number <= len(self._earlier) + self._own:
            return None
        if number > len(self._earlier):
            return number - len(self._earlier)
        source = self._earlier[number - 1]
        if source not in self.recalled:
            self.last += 1
            self.recalled[source] = self.last
        return self.recalled[source]


def shifted(text: str, by: int) -> str:
    return MARKER.sub(lambda found: marker(int(found[1]) + by), text) if by else text


def renumbered(
    messages: Sequence[Message], turn_id: UUID
) -> tuple[list[Message], list[CitationKey]]:
    """The messages with a request's numbers, and the earlier citations that those begin with."""
    earlier: dict[CitationKey, int] = {}

    def rewrite(turn: UUID | None, found: re.Match[str]) -> str:
        if turn == turn_id:  # its messages are the last, so `earlier` is complete
            return marker(len(earlier) + int(found[1]))
        if turn is None:  # the greeting, or a history that a caller brought: it has no citations
            return ""
        return marker(earlier.setdefault((turn, int(found[1])), len(earlier) + 1))

    def one(message: Message) -> Message:
        body, rule = message.body, partial(rewrite, message.turn_id)
        if isinstance(body, Text) and body.role != "user" and "【" in body.text:
            return replace(message, body=replace(body, text=MARKER.sub(rule, body.text)))
        if isinstance(body, Output) and "【" in body.output:
            return replace(message, body=replace(body, output=MARKER.sub(rule, body.output)))
        return message

    return [one(message) for message in messages], list(earlier)
