"""A turn's event log.

Writing never waits: readers keep their own positions, so a slow one costs the turn nothing.
Line 0 is `Started`. A log is one *generation* of its turn's stream; a resumed, recovered or
rebuilt turn has another, whose positions mean nothing in this one.
"""

import re
import secrets
import zlib
from collections.abc import Iterable
from typing import Literal
from uuid import UUID

from msgspec import Struct

from tutorium.actors.stream import events
from tutorium.actors.stream.events import Event
from tutorium.core.errors import Invalid
from tutorium.core.records import Message, Turn
from tutorium.responses.listeners import Hear, Listeners, wake_up

_CURSOR = re.compile(r"([0-9a-f]{32})\.([0-9a-z]{1,24})\.([0-9]{1,9})")


class Cursor(Struct, frozen=True):
    turn_id: UUID
    generation: str
    read: int  # how many lines precede the next

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        match = _CURSOR.fullmatch(text)
        if match is None:
            raise Invalid("`after` is not a cursor from this server.")
        return cls(UUID(match[1]), match[2], int(match[3]))

    def line(self, event: Event) -> bytes:
        """A line outside the log, after which a reader stands at this cursor."""
        return events.encode(event, f"{self.turn_id.hex}.{self.generation}.{self.read}".encode())


def stamp(turn: Turn, messages: list[Message]) -> str:
    """Names what is stored of a turn that is not running, and changes whenever that does."""
    return f"{turn.state}{len(messages)}"


class TurnLog:
    def __init__(self, turn_id: UUID, generation: str | None = None) -> None:
        self.turn_id = turn_id
        self.generation = generation or secrets.token_hex(4)
        self.lines: list[bytes] = []
        # An abandoned log has no ending: the turn goes on, if at all, in another generation.
        self.status: Literal["live", "ended", "abandoned"] = "live"
        self.stamp: str | None = None  # once it has ended: see the function `stamp`
        self.stalled = False  # its turn has waited too long for the store to take a write
        self._events: list[Event | None] = []  # those of the first so many lines
        self._cursor = f"{turn_id.hex}.{self.generation}.%d".encode()
        self._readers = Listeners()

    @classmethod
    def of_stored(
        cls, turn_id: UUID, messages: Iterable[Message], generation: str | None = None
    ) -> "TurnLog":
        turn_log = cls(turn_id, generation)
        turn_log.publish(events.Started(turn_id), *events.replay(messages))
        return turn_log

    def cursor(self, read: int) -> Cursor:
        return Cursor(self.turn_id, self.generation, read)

    def publish(self, *new: Event) -> None:
        for event in new:
            self._add(event)
        self.wake()

    def _add(self, event: Event) -> None:
        assert self.status == "live"
        self._events.append(event)
        self.lines.append(events.encode(event, self._cursor % (len(self.lines) + 1)))

    def events_between(self, start: int, stop: int) -> list[Event]:
        """A log that was mirrored from another node, or unpacked, has only lines to go by."""
        self._events += map(events.decode, self.lines[len(self._events) : stop])
        return [event for event in self._events[start:stop] if event is not None]

    def end(self, turn: Turn, messages: list[Message]) -> None:
        """Only once the turn's ending or suspension is committed."""
        self._add(events.last(turn))
        self.status, self.stamp = "ended", stamp(turn, messages)
        self.wake()

    def stall(self) -> None:
        """Its readers stop waiting. The turn is not over, and they can resume it later."""
        if self.status == "live" and not self.stalled:
            self.stalled = True
            self.wake()

    def abandon(self) -> None:
        if self.status == "live":
            self.status = "abandoned"
            self.wake()

    def wake(self) -> None:
        self._readers.notify()

    async def wait(self, hear: Hear = wake_up) -> None:
        """Until a `wake` at which `hear` returns False. A wake does not promise a new line."""
        await self._readers.listen(hear)


class PackedLog:
    """An ended log at about a tenth of its size, for the few readers who come late."""

    __slots__ = ("_data", "_generation", "_stamp", "_turn_id")

    def __init__(self, turn_log: TurnLog) -> None:
        self._turn_id, self._generation, self._stamp = (
            turn_log.turn_id,
            turn_log.generation,
            turn_log.stamp,
        )
        self._data = zlib.compress(b"".join(turn_log.lines), level=1)

    def unpack(self) -> TurnLog:
        turn_log = TurnLog(self._turn_id, self._generation)
        turn_log.lines = zlib.decompress(self._data).splitlines(keepends=True)
        turn_log.status, turn_log.stamp = "ended", self._stamp
        return turn_log
