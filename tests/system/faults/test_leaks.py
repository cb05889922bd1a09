"""After many turns a process holds no more than before them."""

import gc
import os
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
import trio
import trio.testing

from support.fake_model import Call, FakeModel, Pause, Reply, Text
from support.learner import eventually, open_learner
from support.server import running_tutor
from tutorium.actors.cluster.timers import Timers
from tutorium.actors.stream.turn_log import TurnLog
from tutorium.actors.turn.round import Round
from tutorium.load import run_load


def answer(body):
    """Slow enough for a stop or a hang-up to come in mid-answer."""
    if "Quiz me" in str(body["input"][-1]):
        question = {"question": "Which?", "choices": ["This", "That"]}
        return Reply(Call("ask_multiple_choice_question", question))
    return Reply(Text("One, ", "two, ", Pause(0.2), "three."))


def trio_tasks():
    return trio.lowlevel.current_statistics().tasks_living


def sockets(database):
    """Apart from the pool's, which grows and shrinks by itself."""
    count = 0
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            count += os.readlink(link).startswith("socket:")
    return count - database._pool.get_stats()["pool_size"]


def objects():
    # Trio keeps up to a thousand finished cancel scopes in its heap of deadlines.
    trio._core._run.GLOBAL_RUN_CONTEXT.runner.deadlines._prune()
    # Python's cache of methods keeps up to 4,096 copies of the names that C code looks up.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    gc.collect()
    return Counter(type(each).__qualname__ for each in gc.get_objects())


async def test_an_idle_conversation_keeps_no_round_and_no_unpacked_log(database_url, model):
    def held():
        return sum(type(each) in (Round, TurnLog) for each in gc.get_objects())

    async with running_tutor(database_url, model) as site, open_learner(site.url) as learner:
        gc.collect()
        gc.disable()  # a server collects seldom, so a cycle counts as held
        try:
            before = held()
            assert (await learner.ask("Hello"))[-1]["type"] == "Done"
            await eventually(lambda: held() <= before)
        finally:
            gc.enable()
        assert site.registry._actors


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /proc")
@pytest.mark.timeout(600)
async def test_a_thousand_mixed_turns_leave_nothing_behind(database_url):
    with FakeModel(answer) as fake:
        async with running_tutor(database_url, fake, server={"limits": False}) as site:
            node, database = site.registry.node, site.tutor._services.database
            node.timers = Timers(idle=0.2)
            await trio.testing.wait_all_tasks_blocked(0.05)
            tasks, open_sockets = trio_tasks(), sockets(database)

            async def take_turns(learners, turns):
                report = await run_load(site.url, learners=learners, turns=turns, ramp_seconds=0.5)
                assert report.ok, report
                await eventually(lambda: not site.registry._actors)
                fake.drop_connections()  # the idle ones, which would close in a few seconds
                await eventually(lambda: trio_tasks() <= tasks and database.slots_in_use == 0)
                await eventually(lambda: sockets(database) <= open_sockets)
                assert not node.running and not site.registry._readers and not fake.streaming
                fake.requests.clear()
                fake.heads.clear()
                return report

            await take_turns(30, 2)  # fills caches and the pool
            before = objects()
            blocks = sys.getallocatedblocks()
            report = await take_turns(100, 10)
            assert report.turns == 1000
            assert min(report.stops, report.resumes, report.answers) > 20
            assert report.endings["Stopped"]  # how many stops come in time is down to the load
            grown = (objects() - before).most_common(5)
            growth = sys.getallocatedblocks() - blocks
            print(f"TIME {report.seconds} s; {growth} more blocks of memory; {grown}")
            # Less than one for each turn, and for objects of one type, for each conversation.
            assert growth < 1000, grown
            assert not grown or grown[0][1] < 100, grown
