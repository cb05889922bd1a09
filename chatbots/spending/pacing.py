"""Making a budget last, although an anonymous visitor can take a new token and allowance at will.

Nothing tells such a visitor from a class behind one address, so both get room for a busy day, and
after that a pace at which the budget outlasts its period. docs/administration.md has the figures.

- Each address has a leaky bucket, measured in the seconds that it takes to drain. A node counts in
  memory, and adds its counts to the database's behind the turns. An idle node sends nothing.
- Against many addresses, all visitors together must also keep under a line that rises to the whole
  budget at the period's end.
"""

import logging
import math
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID, uuid5

import trio

from tutorium.chatbots.settings import BudgetSettings, LimitSettings
from tutorium.chatbots.spending.periods import Calendar
from tutorium.chatbots.spending.shares import ceiling, prices
from tutorium.core.errors import StorageError
from tutorium.core.telemetry import Trouble, count_failure, log
from tutorium.db.address_spending import Addition, AddressSpending

# Parts of a budget.
ADDRESS_AT_ONCE = 1 / 8
ADDRESS_OVER_THE_PERIOD = 3 / 4
ALL_AT_ONCE = 1 / 2

SAVE_SECONDS = 1
_SWEEP_SECONDS = 60
_LONGEST_SECONDS = 366 * 86_400  # no period is longer, whatever a provider reports
_HELD_BACK = "visitors from one address are ahead of a budget's pace, and get quotations"


class Pace(NamedTuple):
    """In the budget's unit."""

    at_once: float  # for one address
    per_second: float  # likewise
    line: float  # for all visitors, from the period's start until now

    @classmethod
    def of(cls, budget: BudgetSettings, limits: LimitSettings, calendar: Calendar) -> "Pace":
        whole, (start, end) = ceiling(budget), calendar.period(budget.period)
        # Neither a day's part of the budget nor one learner's day is ever held back.
        tokens = limits.daily_tokens or LimitSettings().daily_tokens
        least = max(whole * (timedelta(days=1) / (end - start)), tokens * max(prices(budget)) / 1e6)
        ahead = max(ALL_AT_ONCE * whole, least)
        return cls(
            max(ADDRESS_AT_ONCE * whole, least),
            ADDRESS_OVER_THE_PERIOD * whole / (end - start).total_seconds(),
            ahead + max(whole - ahead, 0) * ((calendar.now() - start) / (end - start)),
        )


class Bucket:
    """One address's spending of one budget."""

    def __init__(self, id: UUID, chatbot: UUID, pace: Pace) -> None:
        self.id, self.chatbot, self.pace = id, chatbot, pace
        self.empty_at = -math.inf
        self.running: list[float] = []  # the most that each round under way can cost
        self.round_ended = trio.Event()
        self.unsaved = 0.0  # seconds
        self.refused = False  # since it was last saved
        self.logged = False

    @property
    def room(self) -> float:
        seconds = max(self.empty_at - trio.current_time(), 0)
        return self.pace.at_once - seconds * self.pace.per_second

    def add(self, seconds: float) -> None:
        self.empty_at = max(self.empty_at, trio.current_time()) + seconds
        self.unsaved += seconds


class Pacer:
    def __init__(self) -> None:
        self._buckets: dict[UUID, Bucket] = {}
        self._changed: set[Bucket] = set()
        self._wake = trio.Event()
        self._nodes: Callable[[], int] = lambda: 1

    async def enter(
        self, chatbot: UUID, place: str, pace: Pace, most: float
    ) -> Callable[[float], None] | None:
        """Wait until a round that costs at most `most` may start, or return None if it may not.

        `place` names the budget and the address. Call the result once, with the round's cost.
        """
        id = uuid5(chatbot, place)
        while True:
            bucket = self._buckets.get(id) or Bucket(id, chatbot, pace)
            self._buckets[id], bucket.pace = bucket, pace
            self._note(bucket)  # saving also reads what other nodes have added
            if (room := bucket.room) <= 0:
                self._refuse(bucket)
                return None
            if sum(bucket.running) * self._nodes() < room:
                break
            await bucket.round_ended.wait()
        bucket.running.append(most)

        def leave(cost: float) -> None:
            bucket.running.remove(most)
            bucket.add(min(cost / pace.per_second, _LONGEST_SECONDS))
            bucket.round_ended.set()
            bucket.round_ended = trio.Event()
            self._note(bucket)

        return leave

    def _refuse(self, bucket: Bucket) -> None:
        count_failure(_HELD_BACK, "address")
        if not bucket.logged:
            log(_HELD_BACK, logging.WARNING, chatbot_id=bucket.chatbot)
        bucket.refused = bucket.logged = True

    def _note(self, bucket: Bucket) -> None:
        self._changed.add(bucket)
        self._wake.set()

    async def keep_saving(self, table: AddressSpending, nodes: Callable[[], int]) -> None:
        """Runs until cancelled."""
        self._nodes, swept_at = nodes, -math.inf
        trouble = Trouble("addresses' spending was counted in this process alone")
        while True:
            await self._wake.wait()
            self._wake = trio.Event()
            if sweep := trio.current_time() > swept_at + _SWEEP_SECONDS:
                swept_at = trio.current_time()
                self._buckets = {
                    id: each
                    for id, each in self._buckets.items()
                    if each.running or each.empty_at > swept_at or each in self._changed
                }
            with trouble.tolerate(StorageError):
                await self._save(table, sweep=sweep)
            await trio.sleep(SAVE_SECONDS)

    async def _save(self, table: AddressSpending, *, sweep: bool) -> None:
        sent = {b: Addition(b.id, b.chatbot, b.unsaved, b.refused) for b in self._changed}
        self._changed.clear()
        try:
            totals = await table.add(list(sent.values()), sweep=sweep)
        except StorageError:
            for bucket in sent:
                self._note(bucket)
            raise
        for bucket, addition in sent.items():
            bucket.unsaved -= addition.seconds
            bucket.refused &= not addition.refused
            bucket.empty_at = trio.current_time() + totals[bucket.id] + bucket.unsaved
