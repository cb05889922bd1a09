"""Follows a background stream through the event log, wherever its handler runs."""

from collections.abc import AsyncGenerator

from tutorium.responses.server.archive import Archive, key_of
from tutorium.responses.server.codec import error_fields, frame, is_last, last_events
from tutorium.responses.server.errors import ApiError, BadRequest, storage
from tutorium.responses.server.seams import Record


class Replay:
    def __init__(self, archive: Archive, caller: str, record: Record, after: int) -> None:
        self._archive, self._caller, self._record = archive, caller, record
        self._key = key_of(caller, record.id)
        self._position = after
        self._events: list[tuple[int, bytes]] = []
        self._over = False

    async def open(self) -> None:
        """Raise `BadRequest` if the events that were asked for are gone."""
        with storage():
            last = await self._archive.events.last(self._key)
            self._events = await self._archive.events.read(self._key, self._position, 0)
        trimmed = self._events and self._events[0][0] != self._position + 1
        if trimmed or (last is None and not self._record.running):
            problem = "The response's events have expired. Get it without stream."
            raise BadRequest(problem, param="stream")
        self._over = last is not None and is_last(last[1]) and last[0] <= self._position

    async def read(self, seconds: float) -> AsyncGenerator[bytes, None]:
        """Yield frames, and nothing after `seconds` of silence."""
        whole = True
        try:
            while not self._over:
                events = self._events or await self._wait(seconds)
                self._events = []
                if not events:
                    yield b""
                    continue
                # Deltas after a gap would garble the text. The last event holds all of it.
                whole = whole and events[0][0] == self._position + 1
                self._position, newest = events[-1]
                self._over = is_last(newest)
                if whole:
                    yield b"".join(encoded for _, encoded in events)
                else:
                    yield newest if self._over else b""
        except ApiError as error:
            yield frame("error", self._position + 1, error_fields(error))

    async def _wait(self, seconds: float) -> list[tuple[int, bytes]]:
        with storage():
            if events := await self._archive.events.read(self._key, self._position, seconds):
                return events
            if self._record.running:
                self._record = await self._archive.load(self._caller, self._record.id)
                return []
            last = await self._archive.events.last(self._key)
        if last and last[0] > self._position:
            return []
        # It has ended, and a whole wait since has brought nothing, so its process is gone.
        number = (last[0] if last else self._position) + 1
        ending = enumerate(last_events(self._record.response), number)
        unread = [(n, frame(kind, n, fields)) for n, (kind, fields) in ending if n > self._position]
        self._over = not unread or bool(last and is_last(last[1]))
        return [] if self._over else unread
