"""A run: one task for each learner, and one that watches the generator itself."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from urllib.parse import quote

import trio

from tutorium.load.learner import Learner
from tutorium.load.report import LoadReport, Tally
from tutorium.load.site import Caller, LoadError, Node
from tutorium.responses.client.pacing import Ticker

MAX_LEARNERS = 100_000
MAX_RAMP_SECONDS = 86_400
TICK_SECONDS = 0.1
PROGRESS_SECONDS = 1


async def run_load(
    urls: str | Sequence[str],
    *,
    learners: int = 50,
    turns: int = 3,
    ramp_seconds: float = 2,
    seed: int = 0,
    chatbot: str | None = None,
    class_code: str | None = None,
    token: Callable[[int], str] | None = None,
    progress: Callable[[LoadReport], object] | None = None,
) -> LoadReport:
    """Have `learners` arrive over `ramp_seconds` and take `turns` each, checking every answer.

    Each request goes to one of `urls`, at random. `token` gives the bearer token of the learner
    with that number, counted from 0. `progress` gets the report so far, once a second.
    Raises `LoadError` if the run cannot begin; what goes wrong later is counted in the report.
    """
    if not 1 <= learners <= MAX_LEARNERS or turns < 1:
        raise LoadError(f"a run needs 1 to {MAX_LEARNERS:,} learners, and at least one turn")
    if not 0 <= ramp_seconds <= MAX_RAMP_SECONDS:
        raise LoadError(f"the ramp must be 0 to {MAX_RAMP_SECONDS:,} seconds")
    nodes = [Node.at(url) for url in ([urls] if isinstance(urls, str) else urls)]
    if not nodes:
        raise LoadError("a run needs the address of a server")

    def headers(number: int) -> dict[str, str]:
        code = {"X-Class-Code": quote(class_code, safe="")} if class_code else {}
        return code | ({"Authorization": f"Bearer {token(number)}"} if token else {})

    async with AsyncExitStack() as stack:
        for node in nodes:
            await stack.enter_async_context(node.transport)
            chatbot = await node.choose_chatbot(chatbot, headers(0))
        assert chatbot is not None
        tally, ticker = Tally(learners, learners * turns), Ticker(TICK_SECONDS)
        began, cpu = trio.current_time(), time.thread_time()

        def report() -> LoadReport:
            return tally.report(trio.current_time() - began, time.thread_time() - cpu)

        async with trio.open_nursery() as background:
            background.start_soon(_watch, tally, lambda: progress and progress(report()))
            for node in nodes:
                background.start_soon(node.transport.close_idle)
            async with trio.open_nursery() as classroom:
                for number in range(learners):
                    if (arrival := began + ramp_seconds * number / learners) > trio.current_time():
                        await trio.sleep_until(arrival)
                    routing = random.Random(f"{seed} {number} routing")
                    caller = Caller(nodes, chatbot, headers(number), routing, tally.failures)
                    learner = Learner(caller, random.Random(f"{seed} {number}"), tally, ticker)
                    classroom.start_soon(learner.study, turns)
            background.cancel_scope.cancel()
    return report()


async def _watch(tally: Tally, show_progress: Callable[[], object]) -> None:
    """A timer that fires late shows how long a learner's task waits before it can read."""
    shown = trio.current_time()
    while True:
        due = trio.current_time() + TICK_SECONDS
        await trio.sleep_until(due)
        tally.lags.append(trio.current_time() - due)
        if due - shown >= PROGRESS_SECONDS:
            shown = due
            show_progress()
