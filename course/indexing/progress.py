"""Telling how far a long job has come."""

from collections.abc import Callable

import trio

PROGRESS_SECONDS = 3


class Progress:
    """Says nothing about a job that ends quickly."""

    def __init__(self, report: Callable[[str], None], template: str, total: int) -> None:
        self._report = report
        self._template = template
        self.total = total
        self._due = trio.current_time() + PROGRESS_SECONDS
        self._pause = float(PROGRESS_SECONDS)

    def reached(self, done: int) -> None:
        if trio.current_time() >= self._due:
            self._report(self._template.format(f"{done:,} of {self.total:,}"))
            self._pause = min(30, self._pause * 1.5)
            self._due = trio.current_time() + self._pause
