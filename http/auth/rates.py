"""Rate limits. docs/administration.md states the figures.

Every process counts in its own memory, which is all that a lone one needs. Beside others, it lets
a small part of each limit through by itself, and counts the rest in the database too. So ordinary
use costs no statement, and all processes together pass a limit by at most `OWN_PART`.
"""

import hashlib
import math
import random
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeAlias

import trio

from tutorium.core.errors import RateLimited, StorageError
from tutorium.core.telemetry import Trouble
from tutorium.db.catalog import MOST_NODES
from tutorium.db.rates import RateTable

MAX_KEYS = 50_000
OWN_PART = 0.2
_ASKING_SECONDS = 1  # after this, a request goes by this process's own count


class Rate(NamedTuple):
    at_once: int
    per_minute: float
    complaint: str

    @property
    def interval(self) -> float:
        return 60 / self.per_minute

    def refusal(self, wait: float) -> RateLimited:
        seconds = math.ceil(wait)
        when = "a second" if seconds == 1 else f"{seconds} seconds"
        return RateLimited(f"{self.complaint} Try again in {when}.", retry_after=seconds)


Bucket: TypeAlias = tuple[Rate, Hashable]  # the key's `repr` must be the same in every process

# Each figure for an address allows for a class of 500 behind it.
_CROWDED = "Too many requests have come from your network."
_HASTY = "You are going too fast."
TOKENS_BY_ADDRESS = Rate(1_500, 300, _CROWDED)
CONVERSATIONS_BY_ADDRESS = Rate(3_000, 600, _CROWDED)
MESSAGES_BY_ADDRESS = Rate(6_000, 3_000, _CROWDED)
WRITES_BY_ADDRESS = Rate(6_000, 3_000, _CROWDED)
WRONG_CODES_BY_ADDRESS = Rate(200, 60, "Too many wrong class codes have come from your network.")
FILES_BY_ADDRESS = Rate(1_000, 300, _CROWDED)
FILES_BY_LEARNER = Rate(30, 10, _HASTY)
CONVERSATIONS_BY_LEARNER = Rate(200, 30, _HASTY)
WRITES_BY_LEARNER = Rate(600, 300, _HASTY)
REFERRALS_BY_ADDRESS = Rate(500, 10, _CROWDED)
REFERRALS_BY_LEARNER = Rate(20, 2, _HASTY)


class Buckets:
    """Leaky buckets, each stored as the time at which it will be empty.

    Past `MAX_KEYS`, the one that has gone longest unused is forgotten.
    """

    def __init__(self) -> None:
        self._empty_at: OrderedDict[Hashable, float] = OrderedDict()

    def __len__(self) -> int:
        return len(self._empty_at)

    def wait(self, rate: Rate, key: Hashable) -> float:
        """The seconds until there is room for one more."""
        backlog = self._empty_at.get(key, -math.inf) - trio.current_time()
        return max(0, backlog - (rate.at_once - 1) * rate.interval - 1e-6)

    def check(self, rate: Rate, key: Hashable) -> None:
        if wait := self.wait(rate, key):
            raise rate.refusal(wait)

    def take(self, *buckets: Bucket) -> None:
        """Count a request in all of these, or raise `RateLimited` and count it in none."""
        for rate, key in buckets:
            self.check(rate, key)
        now = trio.current_time()
        for rate, key in buckets:
            self._empty_at[key] = max(self._empty_at.pop(key, now), now) + rate.interval
        while len(self._empty_at) > MAX_KEYS:
            self._empty_at.popitem(last=False)

    def give_back(self, rate: Rate, key: Hashable) -> None:
        if key in self._empty_at:
            self._empty_at[key] -= rate.interval

    def close(self, rate: Rate, key: Hashable, seconds: float) -> None:
        """Have no room for this long."""
        self._empty_at[key] = trio.current_time() + seconds + (rate.at_once - 1) * rate.interval


class Sharing(NamedTuple):
    table: RateTable
    processes: Callable[[], int]  # those alive, counted up to `MOST_NODES`
    secret: bytes


class Rates:
    def __init__(self, sharing: Sharing | None = None, *, enforce: bool = True) -> None:
        self._sharing, self._enforce = sharing, enforce
        self._here = Buckets()
        self._unasked = Buckets()  # of this process's own part
        self._trouble = Trouble("a rate limit was counted in this process alone")

    async def check(self, *buckets: Bucket) -> None:
        """Raise `RateLimited` if `take` would."""
        for bucket in buckets:
            self._here.check(*bucket)
        if shared := self._beyond_own_part(buckets, counts=False):
            await self._ask(shared, counts=False)

    async def take(self, *buckets: Bucket) -> None:
        """Count a request in all of these, or raise `RateLimited` and count it in none."""
        if not self._enforce:
            return
        self._here.take(*buckets)
        if shared := self._beyond_own_part(buckets, counts=True):
            await self._ask(shared, counts=True, taken=buckets)

    def _beyond_own_part(self, buckets: Sequence[Bucket], *, counts: bool) -> list[Bucket]:
        processes = self._sharing.processes() if self._sharing and self._enforce else 1
        if processes == 1:
            return []
        beyond = []
        for rate, key in buckets:
            part = OWN_PART / processes
            own = Rate(int(rate.at_once * part), rate.per_minute * part, "")
            if processes >= MOST_NODES or not own.at_once or self._unasked.wait(own, key):
                beyond.append((rate, key))
            elif counts:
                self._unasked.take((own, key))
        return beyond

    async def _ask(
        self, buckets: Sequence[Bucket], *, counts: bool, taken: Sequence[Bucket] = ()
    ) -> None:
        assert self._sharing is not None
        table, _, secret = self._sharing
        asked = [(_hashed(key, secret), rate.at_once, rate.interval) for rate, key in buckets]
        waits, pause = None, 0.002
        with (
            self._trouble.tolerate(StorageError, trio.TooSlowError),
            trio.fail_after(_ASKING_SECONDS),
        ):
            while (waits := await table.take(asked, counts=counts)) is None:
                pause = min(2 * pause, 0.05)
                await trio.sleep(random.uniform(0, pause))
        if waits and any(waits):
            for bucket in taken:
                self._here.give_back(*bucket)
            for (rate, key), wait in zip(buckets, waits, strict=True):
                if wait:  # so that a flood is refused with no statement
                    self._here.close(rate, key, wait)
                    raise rate.refusal(wait)


def _hashed(key: Hashable, secret: bytes) -> int:
    digest = hashlib.blake2b(repr(key).encode(), digest_size=8, key=secret[:64]).digest()
    return int.from_bytes(digest, signed=True)
