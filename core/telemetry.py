"""Logs and metrics. Logs carry ids and causes, and never a message's text.

A failure that is retried or swallowed goes through one of three doors. Each logs it with its
cause, and counts it in `tutorium_failures_total`:

- `log_failure`, for one that has been caught;
- `with tolerate(...)`, in place of `contextlib.suppress`;
- a `Trouble`, for work that is done again and again, whose log should not say so each time.

An event's name is a metric's label, so it is a fixed phrase; whatever varies goes in the fields.
"""

import errno
import logging
import math
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.responses.failures import report_to

REPEAT_SECONDS = 60  # a trouble that comes and goes is logged at most this often for one cause

_logger = logging.getLogger("tutorium")
# One for the process, as the log is, so that any code can count without being handed a `Metrics`.
_failures = Counter(
    "tutorium_failures", "Failures that were retried or let pass", ["event", "cause"], registry=None
)


def log(event: str, level: int = logging.INFO, **fields: object) -> None:
    """The fields are in the record's `fields` attribute, for a formatter to lay out."""
    if _logger.isEnabledFor(level):
        _logger.log(level, event, extra={"fields": fields})


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def cause_of(error: BaseException) -> str:
    """The SQLSTATE or errno of the error or of what it was raised from, or else its type."""
    each: BaseException | None = _first(error)
    for _ in range(8):  # a chain of causes can be a loop
        if isinstance(each, StorageError) and each.sqlstate:
            return each.sqlstate
        if isinstance(each, OSError) and each.errno and each.errno in errno.errorcode:
            return errno.errorcode[each.errno]
        each = each.__cause__ if each else None
    return type(_first(error)).__name__


def count_failure(event: str, cause: str) -> None:
    """For a failure that is reported in some other way."""
    _failures.labels(event, cause).inc()


def log_failure(event: str, error: BaseException, **fields: object) -> None:
    """Log and count an exception. Its text might quote a learner, so as a rule it stays out."""
    error, cause = _first(error), cause_of(error)
    count_failure(event, cause)
    about: dict[str, object] = {"error": type(error).__name__, "cause": cause}
    if isinstance(error, StorageUnavailable):  # its text is about the server, not about a row
        about["detail"] = str(error)
    else:
        frames = traceback.extract_tb(error.__traceback__)[-8:]
        about["trace"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
    _logger.error(event, extra={"fields": about | fields})


@contextmanager
def tolerate(event: str, *kinds: type[BaseException], **fields: object) -> Iterator[None]:
    """Log, count and suppress these kinds of exception."""
    try:
        yield
    except kinds as error:
        log_failure(event, error, **fields)


class Trouble:
    """The failures of one recurring piece of work, such as a timer's query or a retried write.

    All are counted. The log gets the first of each cause, and a line when the work succeeds again.
    """

    def __init__(self, event: str, **fields: object) -> None:
        self._event, self._fields = event, fields
        self._causes: set[str] = set()  # logged since the work last succeeded
        self._logged_at: dict[str, float] = {}
        self.failing = False  # whether the latest attempt failed

    def failed(self, error: BaseException, **fields: object) -> None:
        self.failing = True
        cause, now = cause_of(error), time.monotonic()
        if cause in self._causes or now < self._logged_at.get(cause, -math.inf) + REPEAT_SECONDS:
            return count_failure(self._event, cause)
        self._causes.add(cause)
        self._logged_at[cause] = now
        log_failure(self._event, error, **self._fields, **fields)

    def happened(self, error: BaseException) -> None:
        """As `failed`, where no success marks an end. Each cause is logged once a minute."""
        self.failed(error)
        self._causes.clear()

    def passed(self) -> None:
        self.failing = False
        if self._causes:
            self._causes.clear()
            log("recovered", logging.WARNING, trouble=self._event, **self._fields)

    @contextmanager
    def tolerate(self, *kinds: type[BaseException]) -> Iterator[None]:
        """One attempt, in which these kinds of exception are suppressed."""
        try:
            yield
        except kinds as error:
            self.failed(error)
        else:
            self.passed()


_kit_trouble = cache(Trouble)  # one for each event
report_to(lambda event, error: _kit_trouble(event).happened(error))


class Metrics:
    def __init__(self) -> None:
        self.workers: Path | None = None  # see worker_metrics.py
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.registry.register(_failures)
        self.actors = self._gauge("active_actors", "Conversation actors in memory")
        self.mailbox = self._gauge("mailbox_depth", "Commands waiting in all mailboxes")
        self.running = self._gauge("running_turns", "Turns running now")
        self.readers = self._gauge("readers", "Streams waiting for their next event")
        self.turns = self._counter("turns", "Turns by ending", "ending")
        self.retries = self._counter("retries", "Model requests asked again", "reason")
        self.tokens = self._counter("tokens", "Model tokens", "kind")
        self.first_delta = Histogram(
            "tutorium_first_delta_seconds",
            "From the start of a turn to its first text",
            buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60),
            registry=self.registry,
        )

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(f"tutorium_{name}", meaning, registry=self.registry)

    def _counter(self, name: str, meaning: str, label: str) -> Counter:
        return Counter(f"tutorium_{name}", meaning, [label], registry=self.registry)
