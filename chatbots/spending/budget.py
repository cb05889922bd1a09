"""Each learner's token caps, and each chatbot's overall budget.

A node reserves for its rounds in memory, from its share of the budget (shares.py). One task renews
the shares that are in use, all in one statement, so a busy node's turns add no round trip and an
idle node sends nothing. A round that finds the rest of the budget reserved waits. Only what has
been billed makes a budget spent. Anonymous visitors must also keep to its pace (pacing.py).
"""

import math
import random
from collections.abc import Callable, Iterable
from datetime import date
from uuid import UUID

import trio

from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.settings import BudgetSettings, Period
from tutorium.chatbots.spending.pacing import Pace, Pacer
from tutorium.chatbots.spending.periods import Calendar
from tutorium.chatbots.spending.shares import (
    RENEW_SECONDS,
    SCARCE_SECONDS,
    Share,
    ceiling,
    price,
    worst_price,
)
from tutorium.core.errors import StorageError
from tutorium.core.records import Cap, Principal, Spend
from tutorium.core.telemetry import Trouble, count_failure
from tutorium.db.store import Store

_CLAIM_SECONDS = 4
_EARLY_SECONDS = 0.4
_REFRESH_SECONDS = 1  # after this, a page is shown the last figures that were read
_JITTER_SECONDS = 0.05  # between tries, while another node is claiming


class Ledger:
    def __init__(self, calendar: Calendar | None = None, *, enforce: bool = True) -> None:
        self.calendar = calendar or Calendar()
        self.pacer = Pacer()
        self._enforce = enforce
        # A share outlives its period or its settings for as long as rounds use it.
        self._shares: dict[UUID, dict[tuple[BudgetSettings, date], Share]] = {}
        self._active: dict[Share, None] = {}  # those with a claim to come
        self._sleep = trio.CancelScope()
        self._claimed = trio.Event()

    def _share(self, chatbot: Chatbot) -> Share | None:
        """A trial draws on the budget of its original."""
        if (budget := chatbot.budget) is None:
            return None
        original, since = chatbot.trial_of or chatbot, self.calendar.period(budget.period)[0].date()
        shares = self._shares.get(original.id, {})
        if (budget, since) not in shares:
            shares = self._shares[original.id] = {k: s for k, s in shares.items() if s.in_use}
            shares[budget, since] = Share(original.id, original.trial_id, budget, since)
        return shares[budget, since]

    def caps(self, chatbot: Chatbot, principal: Principal | None) -> list[Cap]:
        """None apply to staff, nor while the chatbot only quotes, since that costs nothing."""
        teaches = principal is not None and principal.role != "learner"
        if teaches or not self._enforce or chatbot.model is None or self.is_spent(chatbot):
            return []
        limits = chatbot.settings.limits
        periods: dict[Period, int] = {"day": limits.daily_tokens, "week": limits.weekly_tokens}
        return [
            Cap(period, tokens, *self.calendar.period(period))
            for period, tokens in periods.items()
            if tokens
        ]

    def used(self, chatbot: Chatbot) -> float:
        """As last read, with what this node has spent since. See `refresh`."""
        share = self._share(chatbot)
        return share.used if share else 0

    def is_spent(self, chatbot: Chatbot) -> bool:
        share = self._share(chatbot) if self._enforce else None
        return share is not None and share.is_spent

    def pace(self, chatbot: Chatbot) -> Pace | None:
        """None if the budget is too small to be paced: one address may spend it at once."""
        if (budget := chatbot.budget) is None or not self._enforce:
            return None
        pace = Pace.of(budget, chatbot.settings.limits, self.calendar)
        return pace if 0 < pace.at_once < ceiling(budget) else None

    def is_ahead(self, chatbot: Chatbot) -> bool:
        """Whether so much is spent so early that anonymous visitors must wait for more."""
        pace = self.pace(chatbot)
        return pace is not None and self.used(chatbot) >= pace.line

    async def refresh(self, chatbots: Iterable[Chatbot], age: float = RENEW_SECONDS + 1) -> None:
        """Read what these have spent, unless that was done within `age` seconds."""
        oldest = trio.current_time() - age
        stale = [share for share in map(self._share, chatbots) if share]
        with trio.move_on_after(_REFRESH_SECONDS):
            while stale := [share for share in stale if share.read_at < oldest]:
                for share in stale:
                    share.due = -math.inf
                    self._watch(share)
                await self._claimed.wait()

    def _serve(self, share: Share) -> None:
        share.serve(trio.current_time())
        self._watch(share)

    def _watch(self, share: Share) -> None:
        self._active[share] = None
        self._sleep.deadline = min(self._sleep.deadline, share.due)

    async def keep_shares(self, store: Store) -> None:
        """Runs until cancelled."""
        trouble = Trouble("a share of a budget was not renewed")
        while True:
            self._active = {share: None for share in self._active if share.due < math.inf}
            first = min((share.due for share in self._active), default=math.inf)
            with trio.move_on_at(first) as self._sleep:
                await trio.sleep_forever()
            asked_at = trio.current_time()
            # Those that are nearly due come along, so that many courses take few statements.
            shares = [share for share in self._active if share.due <= asked_at + _EARLY_SECONDS]
            if not shares:
                continue
            claims = [share.claim(asked_at) for share in shares]
            try:
                with trio.fail_after(_CLAIM_SECONDS):
                    grants = await store.claim(claims)
            except (StorageError, trio.TooSlowError) as error:
                trouble.failed(error)
                for share, claim in zip(shares, claims, strict=True):
                    share.refused(claim, trio.current_time())
                await trio.sleep(SCARCE_SECONDS)
                continue
            trouble.passed()
            for share, claim, grant in zip(shares, claims, grants, strict=True):
                share.granted(claim, grant, asked_at, trio.current_time())
            self._claimed.set()
            self._claimed = trio.Event()
            if any(grant.share is None for grant in grants):
                await trio.sleep(random.random() * _JITTER_SECONDS)


class Reservation:
    """What one piece of work takes from a budget. Close it once its spends are stored."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._asked: Share | None = None
        self._answered = trio.Event()
        self._reserved: float | None = None
        self._amount = 0.0
        self._leave_address: Callable[[float], None] | None = None
        self._charged: list[tuple[Share, float]] = []

    async def reserve(
        self, chatbot: Chatbot, asker: Principal | None, input_tokens: int, output_tokens: int
    ) -> bool:
        """Wait until one request of at most this size may be made.

        False if the budget is spent, or the part of it that this asker may have by now.
        """
        share = self._asked = self._ledger._share(chatbot) if self._ledger._enforce else None
        if share is None:
            return True
        self._answered = trio.Event()
        self._amount = worst_price(share.budget, input_tokens, output_tokens)
        if asker and asker.address_hash and (pace := self._ledger.pace(chatbot)):
            if self._ledger.is_ahead(chatbot):
                count_failure("visitors are ahead of a budget's pace, and get quotations", "all")
                return False
            # A new period, or a changed budget, starts afresh.
            place = f"{share.since} {ceiling(share.budget)} {asker.address_hash}"
            enter = self._ledger.pacer.enter
            self._leave_address = await enter(chatbot.id, place, pace, self._amount)
            if self._leave_address is None:
                return False
        share.waiting[self._answer] = self._amount
        self._ledger._serve(share)
        try:
            if not self._answered.is_set():
                await self._answered.wait()
        finally:
            share.waiting.pop(self._answer, None)
        return self._reserved is not None

    def _answer(self, granted: bool) -> None:
        self._reserved = self._amount if granted else None
        self._answered.set()

    def charge(self, spend: Spend | None) -> None:
        """The request has ended, at this cost."""
        share, reserved, self._reserved = self._asked, self._reserved, None
        cost = price(share.budget, spend) if share and spend else 0
        if leave := self._leave_address:
            self._leave_address = None
            leave(cost)
        if share is not None and reserved is not None:
            share.charge(reserved, cost)
            self._charged.append((share, cost))
            self._ledger._serve(share)

    def close(self) -> None:
        if self._asked is not None:
            self._asked.waiting.pop(self._answer, None)
        self.charge(None)
        while self._charged:
            share, cost = self._charged.pop()
            share.stored(cost)
