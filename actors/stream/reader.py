"""Following one turn to its ending, across every generation of its log.

A reader holds only a position. When its log is abandoned, because the turn has moved to another
actor, it looks for the new log, sends `Reset`, and reads that one from its start.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from uuid import UUID

import trio

from tutorium.actors.cluster.timers import Timers
from tutorium.actors.stream import events
from tutorium.actors.stream.events import Event
from tutorium.actors.stream.turn_log import Cursor, TurnLog
from tutorium.core.errors import NotFound, Unavailable

_MOST_LINES = 256  # in one piece, which bounds what a stalled connection holds


@dataclass(slots=True)
class _Piece:
    """What one read gives: the reader's own lines, such as a `Reset`, then a stretch of a log."""

    own: bytes = b""
    turn_log: TurnLog | None = None
    start: int = 0
    stop: int = 0

    def as_lines(self) -> bytes:
        return self.own + b"".join(
            self.turn_log.lines[self.start : self.stop] if self.turn_log else ()
        )

    def as_events(self) -> list[Event]:
        own = [event for line in self.own.splitlines() if (event := events.decode(line))]
        return own + (self.turn_log.events_between(self.start, self.stop) if self.turn_log else [])


class Reader:
    def __init__(
        self,
        turn_id: UUID,
        locate: Callable[[], Awaitable[TurnLog | None]],
        waiting: set["Reader"],
        timers: Timers,
        turn_log: TurnLog | None = None,
        cursor: Cursor | None = None,
        *,
        preface: bytes = b"",
        resettable: bool = True,
    ) -> None:
        """`locate` finds the turn's log, if it has one now. It raises `NotFound` once the turn is
        gone, and `Unavailable` while the store is failing. A reader that waits for its log's next
        line is in the set `waiting`, for the registry to `nudge`."""
        self.turn_id = turn_id
        self._timers = timers
        self._blocked_since: float | None = None  # since when `locate` has only failed
        self._locate = locate
        self._waiting = waiting
        self._turn_log: TurnLog | None = None
        self._generation, self._read = (cursor.generation, cursor.read) if cursor else ("", 0)
        self._pending = preface
        self._resettable = resettable
        self._has_text = False
        self.over = False
        self._spoke = trio.current_time()
        if turn_log is not None:
            self._attach(turn_log)

    async def read(self, offer: Callable[[bytes], bool] | None = None) -> bytes | None:
        """Whole NDJSON lines, a blank line after long silence, or None after the last event.

        While this waits, new lines go to `offer` first, in the task that published them. Those
        that it accepts have been read. It is never offered the last event.
        """
        piece = await self._next(offer and (lambda piece: offer(piece.as_lines())))
        return None if piece is None else piece.as_lines() or b"\n"

    async def read_events(
        self, offer: Callable[[list[Event]], bool] | None = None
    ) -> list[Event] | None:
        """As `read`, for code in this process. The list is empty after long silence."""
        piece = await self._next(offer and (lambda piece: offer(piece.as_events())))
        return None if piece is None else piece.as_events()

    async def _next(self, offer: Callable[[_Piece], bool] | None) -> _Piece | None:
        while (piece := self._take()) is None:
            if self.over:
                return None
            if trio.current_time() - self._spoke >= self._timers.heartbeat:
                piece = _Piece()
                break
            if self._turn_log is None:
                await self._find()
            elif self._turn_log.status == "live":
                self._waiting.add(self)
                try:
                    await self._turn_log.wait(partial(self._pass_on, self._turn_log, offer))
                finally:
                    self._waiting.discard(self)
        self._spoke = trio.current_time()
        return piece

    def _pass_on(self, turn_log: TurnLog, offer: Callable[[_Piece], bool] | None) -> bool:
        """Whether `offer` took all that is new. Anything else is left to `_take`."""
        end = len(turn_log.lines)
        flows = turn_log.status == "live" and not turn_log.stalled
        awaits_text = not (self._resettable or self._has_text)
        if not (offer and flows and 0 < end - self._read <= _MOST_LINES) or awaits_text:
            return False
        if not offer(_Piece(b"", turn_log, self._read, end)):
            return False
        self._read, self._spoke = end, trio.current_time()
        return True

    def nudge(self, now: float) -> None:
        """One clock wakes every silent reader, which is cheaper than a timeout on each wait."""
        if self._turn_log is not None and now - self._spoke >= self._timers.heartbeat:
            self._turn_log.wake()

    def _take(self) -> _Piece | None:
        turn_log = None if self.over else self._turn_log
        if turn_log is not None and turn_log.status == "abandoned":
            turn_log = self._turn_log = None
        if turn_log is not None and turn_log.status == "ended" and self._read > len(turn_log.lines):
            self._reset(turn_log)  # a cursor that we never gave
        if (
            turn_log is not None
            and turn_log.stalled
            and self._read >= len(turn_log.lines)
            and not self.over
        ):
            self._finish(events.error("storage_unavailable"))
        own, self._pending = self._pending, b""
        if turn_log is None or self.over:
            return _Piece(own) if own else None
        start, end = self._read, len(turn_log.lines)
        if end > start:
            self._read = min(start + _MOST_LINES, end)
        self.over = turn_log.status == "ended" and self._read == end
        if end <= start and not own:
            return None
        if not self._resettable and not self._has_text:
            taken = turn_log.events_between(start, self._read)
            self._has_text = any(isinstance(event, events.Delta) for event in taken)
        return _Piece(own, turn_log, start, self._read)

    async def _find(self) -> None:
        turn_log, now = None, trio.current_time()
        try:
            turn_log = await self._locate()
            self._blocked_since = None
        except NotFound:  # deleted meanwhile
            return self._finish(events.Stopped())
        except Unavailable:
            if self._blocked_since is None:
                self._blocked_since = now
            elif now >= self._blocked_since + self._timers.stall:
                return self._finish(events.error("storage_unavailable"))
        if turn_log is None:
            await trio.sleep(self._timers.look_again)
        else:
            self._attach(turn_log)

    def _attach(self, turn_log: TurnLog) -> None:
        self._turn_log = turn_log
        if self._read == 0:
            self._generation = turn_log.generation
        elif turn_log.generation != self._generation:
            self._reset(turn_log)

    def _reset(self, turn_log: TurnLog) -> None:
        if self._has_text:
            return self._finish(events.error("interrupted"))
        self._generation, self._read = turn_log.generation, 1  # it has `Started`
        if self._resettable:
            self._pending += turn_log.cursor(1).line(events.Reset())

    def _finish(self, last: events.Last) -> None:
        """End the stream with an event that is in no log."""
        cursor = Cursor(self.turn_id, self._generation or "gone", max(self._read, 1))
        if self._read == 0:
            self._pending += cursor.line(events.Started(self.turn_id))
        self._pending += cursor.line(last)
        self.over = True
