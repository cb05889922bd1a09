"""Bursts against `tutorium serve --workers 4`. With `-s`, the figures are printed."""

import os
import threading
from collections import Counter
from contextlib import AsyncExitStack, contextmanager
from copy import copy

import psycopg
import pytest
import trio

from support.fake_model import FakeModel, Pause, Reply
from support.learner import open_learner
from support.server import Server

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("TUTORIUM_TEST_SLOW"), reason="needs TUTORIUM_TEST_SLOW=1"
    ),
    pytest.mark.timeout(400),
]
ROUND, BUDGET, LIMIT = 4_000, 400_000, 10_000
CONFIG = f"""
[chatbots.class]
budget.tokens = {BUDGET}
[chatbots.greedy]
limits.daily_tokens = {LIMIT}
[chatbots.hasty]
model = "quote"
limits.messages_per_minute = 5
"""
WAITING = """SELECT wait_event FROM pg_stat_activity
    WHERE wait_event_type = 'Lock' AND wait_event <> 'extend' AND datname = current_database()"""


@contextmanager
def lock_waits(database_url):
    """How many statements were waiting for a lock, in each of many samples."""
    samples, done = [], threading.Event()

    def sample():
        with psycopg.connect(database_url, autocommit=True) as connection:
            while not done.wait(0.01):
                samples.append(len(connection.execute(WAITING).fetchall()))

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


async def burst(learners):
    """How their questions ended. Each has a connection of its own, and so any worker."""
    endings = Counter()

    async def ask(learner):
        text = (await learner.post("send-message", "What is a list?")).text
        marks = ("budget is spent", "quota_exceeded", "rate_limited", '"Done"')
        endings[next((mark for mark in marks if mark in text), text)] += 1

    async with trio.open_nursery() as nursery:
        for learner in learners:
            nursery.start_soon(ask, learner)
    return endings


async def tabs(learner, count):
    found = []
    for _ in range(count):
        await learner.begin()
        found.append(copy(learner))
    return found


async def test_four_workers_keep_to_the_budget_the_allowance_and_the_rate(database_url, redis):
    env = {"TUTORIUM_REDIS_URL": redis.url}
    with (
        FakeModel(Reply(Pause(2), "Yes.", usage=(ROUND - 3_000, 3_000))) as fake,
        Server(
            database_url=database_url, model=fake, config=CONFIG, env=env, args=["--workers", 4]
        ) as server,
    ):
        with psycopg.connect(database_url, autocommit=True) as connection:
            while connection.execute("SELECT count(*) < 4 FROM tutorium.nodes").fetchone()[0]:  # noqa: ASYNC110
                await trio.sleep(0.5)
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            everyone = [await enter(open_learner(server.url, "class")) for _ in range(300)]
            greedy = await tabs(await enter(open_learner(server.url, "greedy")), 30)
            hasty = await tabs(await enter(open_learner(server.url, "hasty")), 40)
            with lock_waits(database_url) as samples:
                by_class = await burst(everyone)
                spent = len(fake.requests) * ROUND
                by_greedy = await burst(greedy)
                used = len(fake.requests) * ROUND - spent
                by_hasty = await burst(hasty)
    print(f"\n300 learners spent {spent / BUDGET:.0%} of the budget: {dict(by_class)}")
    print(f"one learner used {used:,} of {LIMIT:,} tokens: {dict(by_greedy)}")
    print(f"one learner, allowed 5 messages: {dict(by_hasty)}")
    print(f"{sum(map(bool, samples))} lock waits in {len(samples)} samples")
    assert BUDGET <= spent <= 1.15 * BUDGET
    assert by_class == {'"Done"': spent // ROUND, "budget is spent": 300 - spent // ROUND}
    assert LIMIT <= used < LIMIT + ROUND
    assert 5 <= by_hasty['"Done"'] <= 6
    assert not any(samples)
