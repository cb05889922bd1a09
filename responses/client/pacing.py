"""Paces reads, since a stream's cost is its task switches rather than its bytes."""

from collections.abc import Callable
from dataclasses import dataclass

import trio

from tutorium.responses.listeners import Hear, Listeners, wake_up


class Ticker:
    """One timer for any number of waiters. One of them keeps the time, so no task idles."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._has_timekeeper = False
        self._others = Listeners()

    async def wait(self, at_tick: Hear = wake_up) -> None:
        """Until a tick at which `at_tick` returns False. Another waiter's task may call it."""
        waits = True

        def hear() -> bool:
            nonlocal waits
            waits = at_tick()
            return waits

        try:
            while waits:
                if self._has_timekeeper:
                    await self._others.listen(hear)
                else:
                    await self._tick()
                    hear()
        finally:
            if not self._has_timekeeper:
                self._others.wake_one()  # to keep the time from now on

    async def _tick(self) -> None:
        self._has_timekeeper = True
        try:
            # Ticks keep to a grid, so that the work after one does not delay the next.
            await trio.sleep(self._interval - trio.current_time() % self._interval)
        finally:
            self._has_timekeeper = False
        self._others.notify()


@dataclass(slots=True)
class Flow:
    """What the reader of a response tells the transport, as the request's `flow` extension."""

    ticker: Ticker | None = None  # once set, each read may wait for a tick
    # If set, it may be given the piece that a tick brings, in place of the reader's task.
    take: Callable[[bytes], None] | None = None
    finished: bool = False  # the last event is in, so the connection is worth keeping
