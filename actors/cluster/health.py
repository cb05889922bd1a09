"""Whether the store can be used, as far as this node has seen. `/readyz` reports it.

Two things can be wrong. The store is *unreachable* when the node cannot renew its lease. It is
*refusing* when it answers but takes no new rows, as on a full disk, where the lease's one row can
still be renewed in place. While either holds the node accepts no message, since it would pay for
an answer that it cannot keep.
"""

import logging
import math

import trio

from tutorium.core.errors import Unavailable
from tutorium.core.telemetry import Trouble, cause_of, count_failure, log, log_failure

# The SQLSTATEs that concern the whole server: disk full, out of memory, read-only, I/O errors.
_SERVER_WIDE = ("53100", "53200", "25006", "58")
_UNREACHABLE = "the database cannot be reached"


def store_is_away() -> Unavailable:
    return Unavailable("The database cannot be reached. Try again shortly.", retry_after=2)


class Health:
    def __init__(self) -> None:
        self.reachable = True
        self.reachable_since = -math.inf  # when the latest outage ended
        self._lost_at = math.inf  # when it began
        self.refused_at: float | None = None  # the latest refusal, until a probe clears it
        self.reads = Trouble("a conversation could not be read")
        self.writes = Trouble("a conversation could not be written")

    @property
    def unreachable_seconds(self) -> float:
        return 0 if self.reachable else trio.current_time() - self._lost_at

    def check(self) -> None:
        """Raise `Unavailable` unless all is well."""
        if not self.reachable or self.refused_at is not None:
            raise self.refusal()

    def refusal(self) -> Unavailable:
        """What to tell someone whose write has failed."""
        if not self.reachable or self.refused_at is None:
            return store_is_away()
        message = "The database cannot save anything just now. Try again later."
        return Unavailable(message, retry_after=5)

    def lease_failed(self, error: Exception) -> None:
        if self.reachable:
            log_failure(_UNREACHABLE, error)
            self._lost_at = trio.current_time()
        else:
            count_failure(_UNREACHABLE, cause_of(error))
        self.reachable = False

    def lease_renewed(self) -> None:
        if not self.reachable:
            log("the database is back", logging.WARNING)
            self.reachable, self.reachable_since = True, trio.current_time()

    def write_failed(self, error: Exception) -> None:
        self.writes.failed(error)
        if cause_of(error).startswith(_SERVER_WIDE):
            self.refused_at = trio.current_time()

    def write_passed(self) -> None:
        if self.refused_at is None:  # on a full disk, a write that fits a page in use still passes
            self.writes.passed()

    def probe_passed(self, quiet_seconds: float) -> None:
        """A write that is still being refused outweighs a probe that got through."""
        if self.refused_at is not None and trio.current_time() >= self.refused_at + quiet_seconds:
            self.refused_at = None
            self.writes.passed()
