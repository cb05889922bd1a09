"""What one anonymous visitor can spend of the default budget by taking a new token for each
question, and what is then left for a class behind another address. All of it is on loopback."""

import sys
import time
from pathlib import Path

import trio

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.fake_model import FakeModel, Reply
from support.learner import open_learner, text_of
from support.server import Server

TOKENS = 25_000  # billed for each of the visitor's questions, as for a full window
QUESTIONS, CLASS, AT_ONCE = 600, 100, 20


async def answered(url, address, count):
    """How many of that many new visitors the model answers."""
    left, answers = list(range(count)), []

    async def ask():
        while left:
            left.pop()
            async with open_learner(url, "a", headers={"X-Forwarded-For": address}) as visitor:
                answers.append(text_of(await visitor.ask("What is a list?")))

    async with trio.open_nursery() as nursery:
        for _ in range(AT_ONCE):
            nursery.start_soon(ask)
    return answers.count("Yes.")


if __name__ == "__main__":
    with (
        FakeModel(Reply("Yes.", usage=(TOKENS - 500, 500))) as fake,
        Server(model=fake, config="[chatbots.a]\nbudget.tokens = 50_000_000") as server,
    ):
        began = time.monotonic()
        count = trio.run(answered, server.url, "203.0.113.1", QUESTIONS)
        took = time.monotonic() - began
        print(f"visitor: {count} of {QUESTIONS} answered, {count * TOKENS:,} tokens, {took:.0f} s")
        fake.default = Reply("Yes.", usage=(4_600, 400))
        print(f"class: {trio.run(answered, server.url, '203.0.113.2', CLASS)} of {CLASS} answered")
