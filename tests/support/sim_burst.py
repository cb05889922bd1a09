"""A seeded simulation of a burst that asks for several times a budget.

    python -m support.sim_burst FIRST_SEED COUNT [DATABASE_URL]      (from the tests folder)

A class asks at once on up to twelve nodes, and one learner asks in many conversations. Answers are
of any length up to the model's limit, some take two rounds, and some fail and are billed. The store
loses replies and goes away, and nodes stall and drain. No node crashes, or is cut off for a whole
lease: what such a node's rounds cost is known to nobody.
"""

import json
from dataclasses import replace
from functools import partial

import trio

from support import simulation
from support.simulation import Chat, Process, World
from tutorium import BudgetSettings, ChatbotSettings, LimitSettings, ModelSettings
from tutorium.actors.commands import Send
from tutorium.chatbots.chatbot import BoundModel
from tutorium.chatbots.spending.shares import ceiling, price
from tutorium.core.errors import QuotaExceeded
from tutorium.core.records import Spend, Text
from tutorium.responses import wire
from tutorium.responses.client.model import Completed, ItemDone, ModelError, TextDelta

GREEDY = "greedy"
INPUT_TOKENS, MOST_OUTPUT = 300, 3_000
LARGEST_ROUND = INPUT_TOKENS + MOST_OUTPUT


class Model:
    def __init__(self, world):
        self._world = world

    async def stream(self, request, on_event):
        world, chance = self._world, self._world.chance
        await trio.sleep(chance.uniform(0, 4))
        output = chance.choice((MOST_OUTPUT, chance.randint(1, MOST_OUTPUT)))
        cached, written = chance.choice(((0, 0), (200, 0), (0, INPUT_TOKENS)))
        usage = wire.Usage(INPUT_TOKENS, output, cached, 0, written)
        world.billed += price(
            world.budget, Spend(None, INPUT_TOKENS, output, cached, False, 0, written)
        )
        if GREEDY in json.dumps(request["input"]):
            world.greedy_tokens += INPUT_TOKENS + output
        if (roll := chance.random()) < 0.05:
            raise ModelError("output_truncated", "simulated", usage=usage)
        if roll < 0.25:
            on_event(ItemDone(0, wire.function_call(f"call_{world.serial()}", "unknown", "{}")))
        else:
            on_event(TextDelta(0, "An answer."))
        return Completed(usage)


class Burst(World):
    def __init__(self, seed, connection):
        super().__init__(seed, connection)
        chance, self.billed, self.greedy_tokens = self.chance, 0, 0
        rounds = chance.randint(8, 30)
        self.budget = chance.choice(
            (
                BudgetSettings(tokens=rounds * 4_000),
                BudgetSettings(money=rounds * 0.032, input_price=2, output_price=10),
            )
        )
        self.limit = chance.choice((5_000, 12_000))
        limits = LimitSettings(daily_tokens=self.limit, weekly_tokens=0)
        settings = ChatbotSettings(prompt="Teach.", limits=limits, budget=self.budget)
        self.chatbot = replace(self.chatbot, settings=settings)
        self.processes = [Process(self) for _ in range(chance.choice((1, 2, 4, 12)))]
        self.store.on_change = self._on_change

    def chatbot_on(self, link):
        settings = ModelSettings(url="", max_input_tokens=2_000, max_output_tokens=MOST_OUTPUT)
        return replace(self.chatbot, model=BoundModel(Model(self), settings))

    def _on_change(self, change, row):
        texts = [each.body.text for each in change.appended if isinstance(each.body, Text)]
        if any("budget is spent" in text for text in texts):
            self.seen["quoted"] += 1
            if self.billed < ceiling(self.budget) * 0.999:
                self.violations.append("budget: a learner was told that it was spent too soon")

    async def weather(self):
        for _ in range(self.chance.randint(0, 3)):
            await trio.sleep(self.chance.uniform(3, 6))
            process, until = self.chance.choice(self.processes), trio.current_time() + 3
            match self.chance.choice(("outage", "stall", "drain")):
                case "outage":
                    self.store_down_until = until
                case "stall":
                    process.link.stalled_until = until
                case "drain":
                    process.grace = 30
                    process.ending.set()

    async def _ask(self, chat, delay):
        await trio.sleep(delay)
        send = partial(Send, chat.principal, chat.tag, idempotency=chat._once())
        try:
            await chat.stream(send, events := [])
        except QuotaExceeded:
            self.seen["refused"] += 1
            return
        ending = events[-1].get("data", {}).get("code") or events[-1]["type"]
        self.seen[ending] += 1
        if ending not in ("Done", "quota_exceeded", "output_truncated", "context_overflow"):
            self.violations.append(f"budget: a turn ended with {ending}")

    async def run(self):
        self.witness.check_stream = lambda *arguments: None
        chats = [Chat(self, GREEDY) for _ in range(15)]
        chats += [Chat(self, f"learner {number}") for number in range(45)]
        spread = self.chance.choice((0, 10))
        async with trio.open_nursery() as self.nursery:
            for process in self.processes:
                self.nursery.start_soon(process.run)
            for chat in chats:
                await chat.open()
            async with trio.open_nursery() as learners:
                learners.start_soon(self.weather)
                for chat in chats:
                    learners.start_soon(self._ask, chat, self.chance.uniform(0, spread))
            self.stormy = False
            await trio.sleep(12)
            if self.billed > 1.15 * ceiling(self.budget):
                self.violations.append(
                    f"budget: {self.billed / ceiling(self.budget):.0%} was spent"
                )
            if self.greedy_tokens >= self.limit + LARGEST_ROUND:
                self.violations.append(f"allowance: {self.greedy_tokens} of {self.limit} were used")
            self.seen[f"spent {self.billed / ceiling(self.budget) // 0.05 * 5:.0f}%+"] += 1
            self.nursery.cancel_scope.cancel()


if __name__ == "__main__":
    simulation.main(Burst)
