"""One node's share of one budget for one period. Pure: it is told the time, and does no I/O.

- A round starts only once the most that it can cost is reserved from the share.
- The store hands shares out so that, with what is spent, they pass the budget by at most `SLACK`
  or one round. A share always covers what its node has reserved, or spent and not yet stored.
- A node that cannot renew its share stops using it before the store lets it lapse.
"""

import math
from collections.abc import Callable
from datetime import date
from uuid import UUID, uuid4

from tutorium.chatbots.settings import BudgetSettings
from tutorium.core.records import Spend
from tutorium.db.store import Claim, Grant

# Reservations are worst cases. With no slack, the end of a budget would go one round at a time.
SLACK = 0.05
RENEW_SECONDS = 5
SCARCE_SECONDS = 0.5  # between claims, while a node gets less than it asks for
USABLE_SECONDS = 15
LAPSE_SECONDS = 20
CACHE_WRITE_MARKUP = 1.25  # on the input's price, unless the budget names its own
_USUAL_QUESTION = Spend(None, 4_600, 400)  # the mean of a conversation of ten
_SPARE_ROUNDS = 8
_ROUNDING = 1e-9


def prices(budget: BudgetSettings) -> tuple[float, float, float, float]:
    """Of a million tokens in the budget's unit: fresh input, cached, cache writes and output."""
    if budget.money is None:
        return 1e6, 1e6, 1e6, 1e6
    fresh, cached, write = (
        budget.input_price or 0,
        budget.cached_input_price,
        budget.cache_write_price,
    )
    return (
        fresh,
        fresh if cached is None else cached,
        fresh * CACHE_WRITE_MARKUP if write is None else write,
        budget.output_price or 0,
    )


def price(budget: BudgetSettings, spend: Spend) -> float:
    fresh = spend.input_tokens - spend.cached_tokens - spend.cache_write_tokens
    counts = fresh, spend.cached_tokens, spend.cache_write_tokens, spend.output_tokens
    return sum(count * each for count, each in zip(counts, prices(budget), strict=True)) / 1e6


def worst_price(budget: BudgetSettings, input_tokens: int, output_tokens: int) -> float:
    *inputs, output = prices(budget)
    return (input_tokens * max(inputs) + output_tokens * output) / 1e6


def ceiling(budget: BudgetSettings) -> float:
    return (budget.tokens or 0) if budget.money is None else budget.money


def questions(budget: BudgetSettings) -> int | None:
    """About how many it pays for, to two figures. None if its prices are 0."""
    if not (cost := price(budget, _USUAL_QUESTION)):
        return None
    return int(float(f"{ceiling(budget) / cost:.2g}"))


class Share:
    def __init__(self, chatbot: UUID, trial: UUID, budget: BudgetSettings, since: date) -> None:
        self.budget, self.since = budget, since
        self.used = 0.0  # by all nodes, as far as this one knows
        self.read_at = -math.inf
        self.due = math.inf  # when to claim next
        self.scarce = False
        # Each waiting round's callback, which is told whether it may start, and its worst price.
        self.waiting: dict[Callable[[bool], None], float] = {}
        self._names = chatbot, trial, uuid4()
        self._serial = 0
        self._free = 0.0
        self._busy = 0.0
        self._reserved = 0.0  # the part of `_busy` that is for rounds still running
        self._rounds = 0  # those that `_busy` is for
        self._fair = 0.0
        self._usable_until = -math.inf
        self._largest = self._drawn = 0.0  # reservation, and sum spent, since the last claim

    @property
    def is_spent(self) -> bool:
        return self.used >= ceiling(self.budget)

    @property
    def in_use(self) -> bool:
        return bool(self._rounds or self.waiting or self.due < math.inf)

    def serve(self, now: float) -> None:
        """Answer the waiting rounds, in order, as far as the share allows."""
        while self.waiting:
            answer, amount = next(iter(self.waiting.items()))
            if not self.is_spent:
                if self._would_overspend(amount):
                    break
                if now >= self._usable_until or amount > self._free * (1 + _ROUNDING):
                    if not self.scarce:
                        self.due = now
                    break
                self._free -= amount
                self._busy += amount
                self._reserved += amount
                self._rounds += 1
                self._largest = max(self._largest, amount)
            del self.waiting[answer]
            answer(not self.is_spent)
        if self._rounds or self.waiting:
            self.due = min(self.due, now + (SCARCE_SECONDS if self.scarce else RENEW_SECONDS))

    def _would_overspend(self, amount: float) -> bool:
        """A share that passes the budget by one large round must not serve many small ones."""
        room = ceiling(self.budget) - self.used - self._reserved
        return room <= 0 and amount > room + SLACK * ceiling(self.budget)

    def charge(self, reserved: float, cost: float) -> None:
        """A round has ended. Its cost stays in the share until `stored`."""
        self._free += reserved - cost
        self._busy -= reserved - cost
        self._reserved -= reserved
        self._drawn += cost
        self.used += cost

    def stored(self, cost: float) -> None:
        self._rounds -= 1
        self._busy = self._busy - cost if self._rounds else 0
        self._reserved = self._reserved if self._rounds else 0  # or rounding would add up

    def claim(self, now: float) -> Claim:
        """Give the reply to `granted`, or call `refused`. Claims must not overlap."""
        waiting = list(self.waiting.values())
        largest = max([self._largest, *waiting])
        spare = 2 * (self._busy + self._drawn + sum(waiting)) + _SPARE_ROUNDS * largest
        keeps = not waiting and now < self._usable_until
        # From here on only this much is used, so the store may give the rest to others.
        self._free = max(min(self._free, self._fair, spare), 0) if keeps else 0
        self._largest = self._drawn = 0
        self._serial += 1
        return Claim(
            *self._names,
            self._serial,
            self.since,
            self.budget.money is not None,
            prices(self.budget),
            ceiling(self.budget),
            SLACK * ceiling(self.budget),
            LAPSE_SECONDS,
            self._busy,
            self._free,
            waiting,
            spare,
        )

    def granted(self, claim: Claim, grant: Grant, asked_at: float, now: float) -> None:
        # While rounds run, the store may not yet have all that this node knows of.
        quiet = not (claim.busy or self._rounds or self._drawn)
        self.used, self.read_at = grant.spent if quiet else max(self.used, grant.spent), asked_at
        if grant.share is None:
            return self.refused(claim, now)
        self._free += grant.share - claim.busy - claim.kept
        self._fair, self._usable_until = grant.fair, asked_at + USABLE_SECONDS
        self.scarce = grant.fair < claim.spare and not self.is_spent
        pause = SCARCE_SECONDS if self.scarce else RENEW_SECONDS
        self.due = now + pause if grant.share else math.inf
        self.serve(now)

    def refused(self, claim: Claim, now: float) -> None:
        """The share is at least what the claim kept. If it matters, it is claimed again."""
        self.serve(now)
        wanted = claim.spare or self.waiting or now < self._usable_until
        self.due = now if wanted else math.inf
