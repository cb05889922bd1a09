"""Paces reads, since a stream's cost is its task switches rather than its bytes."""

from dataclasses import dataclass

import trio


class Ticker:
    """One timer for any number of waiters. The first sleeps and wakes the rest, so none idles."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._sleeping = False
        self._others = trio.lowlevel.ParkingLot()

    async def wait(self) -> None:
        if self._sleeping:
            return await self._others.park()
        self._sleeping = True
        try:
            # Ticks keep to a grid, so that the work after one does not delay the next.
            await trio.sleep(self._interval - trio.current_time() % self._interval)
        finally:
            self._sleeping = False
            self._others.unpark_all()


@dataclass(slots=True)
class Flow:
    """What the reader of a response tells the transport, as the request's `flow` extension."""

    ticker: Ticker | None = None  # once set, each read may wait for a tick
    finished: bool = False  # the last event is in, so the connection is worth keeping
