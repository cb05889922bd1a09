"""Waiting for each piece of a stream without waking for it.

A switch to a task costs more than most of what is done with one piece. So a task leaves a function
here, and whoever has the next piece calls it.
"""

from collections.abc import Callable
from typing import TypeAlias

import trio

Hear: TypeAlias = Callable[[], bool]  # it never waits, and returns whether its task can sleep on


def wake_up() -> bool:
    return False


class Listeners:
    def __init__(self) -> None:
        self._waiting: dict[trio.lowlevel.Task, Hear] = {}
        self._errors: dict[trio.lowlevel.Task, Exception] = {}

    @property
    def has_sleeper(self) -> bool:
        return bool(self._waiting)

    async def listen(self, hear: Hear = wake_up) -> None:
        """Have `hear` called at each `notify`, until it returns False. What it raises is raised
        here. It is not called again from the moment that this is cancelled."""
        task = trio.lowlevel.current_task()
        self._waiting[task] = hear

        def abort(_: object) -> trio.lowlevel.Abort:
            del self._waiting[task]
            return trio.lowlevel.Abort.SUCCEEDED

        try:
            await trio.lowlevel.wait_task_rescheduled(abort)
        finally:
            error = self._errors.pop(task, None)
        if error:
            raise error

    def notify(self) -> None:
        for task, hear in list(self._waiting.items()):
            try:
                # Any `hear` may cancel a task, its own too, which takes that task out.
                if task in self._waiting and hear():
                    continue
            except Exception as error:
                self._errors[task] = error
            self._wake(task)

    def wake_one(self) -> None:
        """End the longest wait, without calling its function."""
        if self._waiting:
            self._wake(next(iter(self._waiting)))

    def _wake(self, task: trio.lowlevel.Task) -> None:
        if self._waiting.pop(task, None):
            trio.lowlevel.reschedule(task)
