"""One simulated learner."""

import random
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Literal, TypeAlias
from urllib.parse import quote

import httpx
import trio
from msgspec import Struct

from tutorium.load.checks import QUESTION_TOOL, Event, Held, Stored
from tutorium.load.questions import GENERAL, QUIZ, worded
from tutorium.load.report import Tally
from tutorium.load.site import (
    RETRY_SECONDS,
    Caller,
    Failure,
    Miss,
    connection_cause,
    decode,
)
from tutorium.responses.client.pacing import Flow, Ticker

Habit: TypeAlias = Literal["read", "stop", "drop"]

HABITS: dict[Habit, float] = {"read": 0.75, "stop": 0.1, "drop": 0.15}
QUIZ_CHANCE = 0.2
MOST_ANSWERS = 3  # in one turn, since a model may ask without end
MOST_LOST_STREAMS = 5
# A stream's cost is its task switches, so one that has proved long is read on a shared tick.
PROMPT_READS = 10
TITLE_CHARACTERS = 60


class _Conversation(Struct):
    id: str
    anonymous_token: str | None


@dataclass
class _Plan:
    """Drawn before the turn, so that a seed's choices do not hang on the server's timing."""

    question: str
    habit: Habit
    events_left: int  # before the learner stops or drops
    choice: float

    @classmethod
    def draw(cls, chance: random.Random, topics: Sequence[str]) -> "_Plan":
        question = QUIZ if chance.random() < QUIZ_CHANCE else chance.choice(GENERAL)
        [habit] = chance.choices(list(HABITS), list(HABITS.values()))
        plan = cls(question, habit, chance.randint(1, 6), chance.random())
        if question != QUIZ:
            plan.question = worded(question, topics, random.Random(plan.choice))
        return plan


class Learner:
    def __init__(self, caller: Caller, chance: random.Random, tally: Tally, ticker: Ticker) -> None:
        self._caller, self._chance, self._tally, self._ticker = caller, chance, tally, ticker
        self._id = ""
        self._sent = 0
        self._topics: Sequence[str] = ()
        self._awaits_text_since: float | None = None

    async def study(self, turns: int) -> None:
        """Ends at the first thing that it cannot ride out, having counted it."""
        try:
            conversation = await self._caller.fetch(_Conversation, "/new", {})
            self._id = conversation.id
            if conversation.anonymous_token:
                self._caller.headers["Authorization"] = f"Bearer {conversation.anonymous_token}"
            for number in range(1, turns + 1):
                plan = _Plan.draw(self._chance, self._topics)
                await self._take_turn(plan, first=number == 1, last=number == turns)
        except Miss as miss:
            self._tally.misses[str(miss)] += 1
        except Failure as failure:
            self._tally.failures[str(failure)] += 1

    async def _take_turn(self, plan: _Plan, *, first: bool, last: bool) -> None:
        tally, held = self._tally, Held(plan.question)
        began = self._awaits_text_since = trio.current_time()
        await self._follow("send-message", {"message": plan.question}, held, plan)
        if held.ending in ("Done", "Suspended"):
            tally.ends.append(trio.current_time() - began)
        self._awaits_text_since = None
        if first:
            title = plan.question[:TITLE_CHARACTERS]
            await self._caller.open(f"/{self._id}/update-title", title, method="PUT")
        stored = await self._check(held, whole=last)
        for _ in range(MOST_ANSWERS):
            waiting = stored.open_question(held.turn_id) if held.ending == "Suspended" else None
            if waiting is None:
                break
            call_id, choices = waiting
            result = {"choice_index": int(plan.choice * choices)}
            answer = {"type": "Data", "data": {"result": result}}
            body = {"tool_call_id": call_id, "tool_name": QUESTION_TOOL, "answer": answer}
            held.ending = ""
            await self._follow("tool-response", body, held, plan)
            tally.answers += 1
            stored = await self._check(held, whole=last)
        if plan.habit != "stop":  # whether a stopped turn has suggestions is down to timing
            self._topics = [each.message for each in stored.suggested_messages or ()]
        tally.cited += bool(held.cited())
        tally.endings[held.ending] += 1
        if held.ending == "Error":
            tally.failures[f"the turn ended with Error {held.error_code}"] += 1

    async def _check(self, held: Held, *, whole: bool) -> Stored:
        """As the page does. Reading it whole after every turn would be most of the load."""
        which = f"?conversation_id={self._id}" + ("" if whole else f"&turn_id={held.turn_id}")
        stored = await self._caller.fetch(Stored, which if whole else f"/after-turn{which}")
        stored.check_order(whole=whole)
        held.check_against(stored)
        return stored

    async def _follow(self, route: str, body: object, held: Held, plan: _Plan) -> None:
        """Send, and read to an ending over as many connections as that takes."""
        self._sent += 1
        key, before, lost = f"load-{self._sent}", held.cursor, 0
        while not held.ending:
            flow = Flow()
            if held.cursor == before:  # there is nothing to resume from, and the key makes it safe
                response = await self._caller.open(f"/{self._id}/{route}", body, key=key, flow=flow)
            else:
                after = quote(held.cursor, safe="")
                response = await self._caller.open(f"/{self._id}/events?after={after}", flow=flow)
                self._tally.resumes += 1
            try:
                async with aclosing(response):
                    await self._read(response, flow, held, plan)
            except httpx.TransportError as error:
                lost, held.hung_up = lost + 1, True
                if lost == MOST_LOST_STREAMS:
                    raise Miss("a stream broke off again and again") from None
                self._tally.failures[connection_cause(error)] += 1
                await trio.sleep(RETRY_SECONDS)

    async def _read(self, response: httpx.Response, flow: Flow, held: Held, plan: _Plan) -> None:
        assert isinstance(response.stream, httpx.AsyncByteStream)
        rest, reads = b"", 0
        async for piece in response.stream:
            *lines, rest = (rest + piece).split(b"\n")
            for line in filter(None, lines):
                event = decode(line, Event)
                held.take(event)
                if event.type == "Delta" and self._awaits_text_since is not None:
                    self._tally.first_deltas.append(trio.current_time() - self._awaits_text_since)
                    self._awaits_text_since = None
                plan.events_left -= not held.ending
                if plan.events_left == 0 and plan.habit != "read":
                    habit, plan.habit = plan.habit, "read"
                    if habit == "drop":
                        held.hung_up = True
                        return
                    await self._caller.open(f"/{self._id}/stop", {"turn_id": held.turn_id})
                    held.stopped = True
                    self._tally.stops += 1
            reads += 1
            paced = reads >= PROMPT_READS and self._awaits_text_since is None and not held.ending
            flow.ticker = self._ticker if paced else None
        if rest or not held.ending:
            raise Miss("a stream ended without an ending")
