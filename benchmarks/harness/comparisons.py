"""The parts that measure every server. Each yields (server's name, figures) for each run."""

import asyncio
import signal
import statistics
from bisect import bisect_right
from functools import partial

from harness.client import Class, Learner
from harness.probes import counting_proxy, measure

FIRST_DELTA_SECONDS = 1
# Class sizes, about 12% apart.
LADDER = sorted({int(float(f"{10 ** (step / 20):.2g}")) for step in range(14, 72)})
# Where the search begins, which decides only how long it takes.
FIRST_GUESS = {"tutorium": 220, "openai": 100, "agents": 50, "langgraph": 40}


async def real(stage, plan):
    """With Tutorium's plain turn in the same runs, as the case "plain"."""
    async with (
        stage.servers(plan.servers, real=True) as servers,
        stage.servers(["tutorium"]) as [ours],
    ):
        cases = {"plain": ours} | {each.name: each for each in servers}
        for run in plan.repeats():
            for case, server in cases.items():
                figures = await measure(stage, Class(server, plan.learners))
                if run:  # the memory that the first class took is there to use again
                    del figures["kb_per_stream"]
                yield case, figures | {"learners": plan.learners}


async def _keeps_up(stage, server, learners):
    """Whether 99% of turns get text in time. The model hurries once that is settled."""
    lesson = Class(server, learners)
    turns = learners * lesson.turns
    running = asyncio.create_task(lesson.run())
    while True:
        await asyncio.wait([running], timeout=0.2)
        late = sum(r.status == 503 or r.first_delta >= FIRST_DELTA_SECONDS for r in lesson.replies)
        begun = sum(bool(reply.text_times) for reply in lesson.replies)
        if late > turns // 100 or begun == turns or running.done():
            break
    lesson.dismissed = True
    stage.model.send_signal(signal.SIGUSR1)
    try:
        await running
    finally:
        stage.model.send_signal(signal.SIGUSR2)
    for reply in lesson.replies:
        if reply.status != 503:
            reply.check()
    return late <= turns // 100


async def most(passes, guess):
    """The size on the ladder that passes while the next one fails, or 0."""
    good, bad = -1, len(LADDER)
    rung, stride = max(bisect_right(LADDER, guess) - 1, 0), 1
    while bad - good > 1:
        if await passes(LADDER[rung]):
            good, rung = rung, rung + stride
        else:
            bad, rung = rung, rung - stride
        stride *= 2
        if not good < rung < bad:
            rung = (good + bad) // 2
    return LADDER[good] if good >= 0 else 0


async def capacity(stage, plan):
    guesses = dict(FIRST_GUESS)
    async with stage.servers(plan.servers, real=True) as servers:
        for _ in plan.repeats():
            for server in servers:
                name = server.name
                guesses[name] = await most(partial(_keeps_up, stage, server), guesses[name])
                yield name, {"learners": guesses[name]}


async def trips(stage, plan):
    """The median of nine turns, which leaves out heartbeats and other work on a timer."""
    async with (
        counting_proxy(stage) as proxy,
        stage.servers(plan.servers, real=True, socket_folder=proxy.folder) as servers,
    ):

        async def count(action):
            before = proxy.round_trips
            await action()
            await asyncio.sleep(0.05)
            return proxy.round_trips - before

        for server in servers:
            learner = Learner(server)

            async def turn(learner=learner):
                (await learner.ask(deltas=2)).check(2)

            new = statistics.median([await count(learner.begin) for _ in range(5)])
            first, *later = [await count(turn) for _ in range(10)]
            learner.hang_up()
            figures = {"per_turn": statistics.median(later), "per_first_turn": first}
            yield server.name, figures | {"per_new_conversation": new}
