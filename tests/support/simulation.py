"""A seeded simulation of real registries and actors on Trio's virtual clock.

    python -m support.simulation FIRST_SEED COUNT [DATABASE_URL]      (from the tests folder)

Learners send, answer, practise, stop, take back, delete, drop and resume on up to three nodes, and
a teacher answers them and corrects their questions, while the model, the store and the bus fail,
and nodes crash, drain, stall and retire their actors. Then the weather clears, and everything must
come to rest with every promise kept.

With the URL of a migrated database, each call to the store is checked against the real SQL. That
ERASES the database's conversations and usage.
"""

import itertools
import json
import logging
import random
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from unittest import mock
from uuid import uuid4

import psycopg
import trio
import trio.testing

from support import sim_parts, sim_promises
from support.learner import ENDINGS
from support.memory_store import MemoryStore
from support.shadowed_store import ShadowedStore
from tutorium import ChatbotSettings, LimitSettings, ModelSettings, Principal
from tutorium.actors.cluster.node import Node
from tutorium.actors.cluster.timers import Timers
from tutorium.actors.commands import Answer, AskAgain, Delete, Idempotency, Send, Stop
from tutorium.actors.registry import open_registry
from tutorium.actors.stream.turn_log import Cursor
from tutorium.actors.teacher_answers import Courier
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.core.errors import NotFound, Refused, StorageUnavailable, Unavailable
from tutorium.core.records import TurnOptions
from tutorium.db.referrals import Referral
from tutorium.db.store import StoredQuestion

STORM_SECONDS = 10
PATIENCE_SECONDS = 600
WEATHER = ("crash", "crash", "drain", "stall", "stall", "outage", "full disk", "model down")


class Process:
    """A node that is started again, under a new id, whenever it ends."""

    def __init__(self, world):
        self.world, self.registry, self.connections = world, None, []

    async def run(self):
        world = self.world
        while True:
            self.link = sim_parts.Link(world)
            idle = world.chance.choice((0.01, 0.5, 120))
            timers = Timers(idle=idle, stall=world.chance.choice((3, 30)))
            node = Node(self.link, {world.chatbot.id: world.chatbot_on(self.link)}, timers=timers)
            bus = sim_parts.Bus(world, node.id, self.link) if world.has_bus else None
            self.ending, self.grace = trio.Event(), None
            async with open_registry(node, bus) as self.registry:
                await self.carry_answers_until_the_end()
                if self.grace is not None:
                    await self.registry.drain(self.grace)
                self.registry, self.link.ended = None, True
                for connection in self.connections:
                    connection.cancel()
            await trio.sleep(world.chance.uniform(0, 3))

    async def carry_answers_until_the_end(self):
        courier = Courier(self.registry, sim_parts.Outbox(self.world, self.link))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(courier.run)
            while not self.ending.is_set():
                if self.world.owed():
                    courier.wake()
                with trio.move_on_after(1):
                    await self.ending.wait()
            nursery.cancel_scope.cancel()

    @contextmanager
    def connect(self):
        """Like a request, it ends without a word when the process does."""
        with trio.CancelScope() as scope, suppress(Unavailable, StorageUnavailable):
            self.connections.append(scope)
            try:
                yield self.registry
            finally:
                self.connections.remove(scope)


class Chat:
    """One conversation and the tabs that use it."""

    def __init__(self, world, tag):
        self.world, self.tag, self.principal = world, tag, Principal(tag)
        self.id, self.accepted, self.deleted = None, [], False
        self.answers = []  # the teacher's
        self.last_turn = None  # as far as any tab knows
        self.questions = tuple(uuid4() for _ in range(3))

    async def persist(self, request):
        """Try any node until one replies."""
        while True:
            if up := [each for each in self.world.processes if each.registry]:
                with self.world.chance.choice(up).connect() as registry:
                    return await request(registry)
            await trio.sleep(1)

    async def open(self):
        chatbot = self.world.chatbot
        for id in self.questions:
            self.revise(id, "approved")
        self.id = (await self.persist(lambda each: each.create(chatbot, self.principal))).id

    def revise(self, id, state):
        right = [self.world.chance.randint(0, 1)]
        record = {"kind": "true_false", "text": f"<{self.tag}> is here.", "right": right}
        version = self.world.serial()
        self.world.store.put_question(StoredQuestion(id, record, state, version=version))

    async def stream(self, command, events, on_accepted=lambda: None):
        """Submit under one key, and read to an ending across reconnects."""
        world, turn = self.world, []

        async def attend(registry):
            if turn and events:
                cursor = Cursor.parse(events[-1]["cursor"])
                reader = await registry.follow(world.chatbot, self.principal, self.id, cursor)
            else:
                reader = await registry.submit(world.chatbot, self.id, command())
                on_accepted()
                self.last_turn = reader.turn_id
            taken = []

            def take_some(lines):
                """As a socket with little room does."""
                taken.extend([lines] * (has_room := len(taken) < 2))
                return has_room

            while lines := await reader.read(take_some):
                lines, taken[:] = b"".join([*taken, lines]), []
                for line in lines.split(b"\n"):
                    if not line:
                        continue
                    turn[:] = [reader.turn_id]
                    event = json.loads(line)
                    if event.get("data", {}).get("code") == "storage_unavailable":
                        world.seen["held up"] += 1
                        raise Unavailable("the turn goes on, and can be resumed")
                    events.append(event)
                    if events[-1]["type"] in ENDINGS:
                        return
                    if world.mishap(0.05):
                        raise Unavailable("the connection drops")
            world.violations.append("promise 1: a stream closed without an ending")

        await self.persist(attend)
        world.witness.check_stream(turn[0], events, self.deleted)
        world.seen.update(event["type"] for event in events)

    def _once(self):
        return Idempotency(f"key{self.world.serial()}", "hash")

    def _question(self, text):
        return f"{text} <{self.tag}>{self.world.serial()}"

    async def ask_plainly(self):
        """As a client of /v1 does, which can neither take a `Reset` nor resume."""
        text, events = self._question("Why?"), []
        send = Send(self.principal, text, options=TurnOptions(resettable=False, interactive=False))

        process = self.world.chance.choice(self.world.processes)
        with process.connect() as registry:
            if registry is not None:
                reader = await registry.submit(self.world.chatbot, self.id, send, resettable=False)
                self.accepted.append(text)
                while lines := await reader.read():
                    events.extend(json.loads(line) for line in lines.splitlines() if line)
                self.world.witness.check_plain_stream(send.turn_id, events, self.deleted)
                self.world.seen["plain " + events[-1]["type"]] += 1

    async def ask(self, text, when_busy="enqueue"):
        text, events = self._question(text), []
        options = TurnOptions(capped=not text.startswith(sim_parts.CALM))
        send = partial(Send, self.principal, text, None, when_busy, options, self._once())
        await self.stream(send, events, lambda: self.accepted.append(text))
        return events

    async def practise(self):
        options, events = TurnOptions(capped=False, practice=self.questions), []
        send = partial(
            Send, self.principal, self._question("Quiz"), None, "enqueue", options, self._once()
        )
        await self.stream(send, events)
        return events

    async def ask_again(self):
        text, events = self.world.chance.choice((None, self._question("Or?"))), []
        self.world.witness.asked_again.add(self.last_turn)
        fields = {"idempotency": self._once(), "replaces": self.last_turn}
        again = partial(AskAgain, self.principal, text, **fields)
        await self.stream(again, events, lambda: self.accepted.extend([text] if text else []))
        self.world.seen["edited" if text else "asked again"] += 1
        return events

    async def converse(self):
        chance = self.world.chance
        if self.last_turn and chance.random() < 0.3:
            events = await self.ask_again()
        elif chance.random() < 0.2:
            events = await self.practise()
        else:
            policy = chance.choice(["enqueue"] * 3 + ["interrupt", "reject"])
            events = await self.ask("Why?", policy)
        answered = set()
        while events[-1]["type"] == "Suspended" and chance.random() < 0.85:
            held = sim_promises.seen(events).items()
            waiting = [(k, v[0]) for k, v in held if isinstance(v, tuple) and not v[2]]
            call_id, name = chance.choice([each for each in waiting if each[0] not in answered])
            answered.add(call_id)
            result = {"confirmed": chance.random() < 0.8} if name == "act" else {"choice_index": 1}
            result = {"choice_indexes": [0]} if name == "practice_question" else result
            answer = partial(Answer, self.principal, call_id, name, result, self._once())
            await self.stream(answer, events)
        if answered and chance.random() < 0.3:
            await self.ask_again()

    async def tab(self):
        world, chatbot = self.world, self.world.chatbot
        while world.stormy:
            await trio.sleep(world.chance.expovariate(0.5))
            try:
                if (roll := world.chance.random()) < 0.65:
                    await self.converse()
                elif roll < 0.77:
                    await self.ask_plainly()
                elif roll < 0.99:
                    await self.persist(lambda r: r.stop(chatbot, self.id, Stop(self.principal)))
                else:
                    self.deleted = True
                    await self.persist(lambda r: r.delete(chatbot, self.id, Delete(self.principal)))
            except Refused as refusal:
                world.seen[refusal.code] += 1

    async def teacher(self):
        world = self.world
        while world.stormy:
            await trio.sleep(world.chance.expovariate(0.3))
            text, where = self._question("Because."), (self.id, world.chatbot.id)
            answered = {"answer": text, "answer_id": uuid4()}
            referral = Referral(uuid4(), *where, "Why?", datetime.now(UTC), **answered)
            world.undelivered[referral.id] = referral
            self.answers.append(text)
            state = world.chance.choice(("approved", "approved", "draft"))
            self.revise(world.chance.choice(self.questions), state)

    async def bystander(self):
        """Suffers nothing but our own failures, whatever the others do."""
        while self.world.stormy:
            last = (await self.ask(sim_parts.CALM))[-1]
            if last["type"] != "Done" and last["data"]["code"] != "interrupted":
                self.world.violations.append(f"promise 4: a bystander got {last}")
            await trio.sleep(5)

    async def finish(self):
        while self.world.owed():  # noqa: ASYNC110
            await trio.sleep(1)
        try:
            last = (await self.ask(sim_parts.CALM))[-1]
        except NotFound:
            last = {"type": "gone"}
        if last["type"] != ("gone" if self.deleted else "Done"):
            self.world.violations.append(f"promise 3: the next message got {last}")
        elif not self.deleted:
            row = self.world.store.rows[self.id]
            self.world.violations += sim_promises.check_conversation(row, self.tag, self.accepted)
            self.world.violations += sim_promises.check_answers(row, self.answers)
            marked = [each for id, each in self.world.store.practice_answers if id == self.id]
            self.world.violations += sim_promises.check_practice(row, marked)
            self.world.seen.update(f"marked {each.correct}" for each in marked)


class World:
    def __init__(self, seed, connection):
        self.chance = random.Random(seed)
        self.serial = itertools.count().__next__
        self.violations, self.seen = [], Counter()
        self.inboxes, self.worked, self.undelivered = {}, set(), {}
        self.bills = {}  # the link of the node that ran up each, by its input tokens
        self.stormy = True
        self.store_down_until = self.disk_full_until = self.primary_down_until = 0
        self.severity = self.chance.choice((0.3, 1, 2))
        self.has_bus = self.chance.random() < 0.7
        self.store = ShadowedStore(connection, self.violations) if connection else MemoryStore()
        allowance = self.chance.choice((0, 0, 3_000))
        self.witness = sim_promises.Witness(self.violations, self.store, allowance)
        self.store.on_change = self.witness.on_change
        self.processes = [Process(self) for _ in range(self.chance.randint(1, 3))]
        self._window = self.chance.choice((450, 24_000))
        self._has_fallback = self.chance.random() < 0.5
        limits = LimitSettings(daily_tokens=allowance, weekly_tokens=0)
        settings = ChatbotSettings(prompt="Teach.", turn_seconds=25, limits=limits)
        self.chatbot = Chatbot("tutor", settings, tools=sim_parts.tools(self))

    def chatbot_on(self, link):
        """With models that know which node they bill."""
        settings = ModelSettings(
            url="", model="sim", kind="reasoning", max_input_tokens=self._window
        )
        model, fallback = (
            BoundModel(sim_parts.Model(self, name, link), settings)
            for name in ("primary", "fallback")
        )
        return replace(self.chatbot, model=model, fallback=fallback if self._has_fallback else None)

    def owed(self):
        """The teacher's undelivered answers, which go when their conversation does."""
        return [r for r in self.undelivered.values() if r.conversation_id in self.store.rows]

    def mishap(self, probability):
        return self.stormy and self.chance.random() < probability * self.severity

    async def weather(self):
        while trio.current_time() < STORM_SECONDS:
            await trio.sleep(self.chance.uniform(0, 5) / self.severity)
            process, now = self.chance.choice(self.processes), trio.current_time()
            kind = self.chance.choice(WEATHER)
            self.seen[kind] += 1
            if kind == "outage":
                self.store_down_until = now + self.chance.uniform(0, 10)
            elif kind == "full disk":
                self.disk_full_until = now + self.chance.uniform(0, 10)
            elif kind == "model down":
                self.primary_down_until = now + self.chance.uniform(0, 10)
            elif kind == "stall":
                process.link.stalled_until = now + self.chance.uniform(0, 14)
            else:
                process.grace = self.chance.uniform(0, 2) if kind == "drain" else None
                process.ending.set()
        self.stormy = False

    async def run(self):
        chats = [Chat(self, tag) for tag in ("a", "b", "quiet")]
        async with trio.open_nursery() as self.nursery:
            for process in self.processes:
                self.nursery.start_soon(process.run)
            with trio.move_on_after(PATIENCE_SECONDS) as patience:
                for chat in chats:
                    await chat.open()
                async with trio.open_nursery() as learners:
                    learners.start_soon(self.weather)
                    learners.start_soon(chats[2].bystander)
                    for chat in chats[:2]:
                        learners.start_soon(chat.teacher)
                        for _ in range(self.chance.randint(1, 3)):
                            learners.start_soon(chat.tab)
                for chat in chats:
                    await chat.finish()
            if patience.cancelled_caught:
                self.violations.append("promise 1: a conversation is stuck")
            if len(self.store.statements) != len(set(self.store.statements)):
                self.violations.append("promise 1: a confirmed action was applied twice")
            await trio.sleep(20)  # for a stalled node to wake, and store what it owes
            self.violations += sim_promises.check_bills(self.bills, self.store.usage)
            self.seen["cited"] += sum(
                cited.used for row in self.store.rows.values() for cited in row.citations.values()
            )
            self.seen.update(self.witness.held_by + self.witness.repeats)
            self.nursery.cancel_scope.cancel()


class _Failures(logging.Handler):
    def __init__(self, violations):
        super().__init__(logging.ERROR)
        self.violations = violations

    def emit(self, record):
        if record.msg in ("actor failed", "step failed"):
            self.violations.append(f"{record.msg}: {record.fields}")


def simulate(seed, connection=None, kind=World):
    """The world after its run. The same seed gives the same run."""
    world = kind(seed, connection)
    logger, scheduler = logging.getLogger("tutorium"), trio._core._run
    with (
        mock.patch.object(scheduler, "_ALLOW_DETERMINISTIC_SCHEDULING", True),
        mock.patch.object(scheduler, "_r", random.Random(seed)),
        mock.patch.object(random, "random", random.Random(seed).random),
        mock.patch.object(logger, "handlers", [_Failures(world.violations)]),
        mock.patch.object(logger, "propagate", False),
    ):
        try:
            trio.run(world.run, clock=trio.testing.MockClock(autojump_threshold=0))
        except Exception as error:
            error.add_note(f"in the simulation with seed {seed}")
            raise
    if connection:
        world.store.compare_tables()
    return world


def main(kind):
    first, count = map(int, sys.argv[1:3])
    connection = psycopg.connect(sys.argv[3], autocommit=True) if sys.argv[3:] else None
    failed, totals = 0, Counter()
    for seed in range(first, first + count):
        world = simulate(seed, connection, kind)
        totals += world.seen
        if world.violations:
            failed += 1
            print(f"seed {seed}: {world.violations[0]}", flush=True)
    print(f"{count} seeds, {failed} failed; {dict(totals)}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main(World)
