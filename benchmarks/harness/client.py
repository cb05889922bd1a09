"""The measuring client, the same for every server.

A read only notes the time and keeps the bytes, which are parsed once the class is over.
"""

import asyncio
import itertools
import json
import math
import uuid
from dataclasses import dataclass, field
from time import perf_counter

import httptools

from harness.answer import CITED_AT, DELTAS, ordering, words

ARRIVAL_SECONDS = 2
CLASS_SECONDS = 300

_addresses = (f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in itertools.count(1))


def percentile(values, percent):
    ranked = sorted(values)
    return ranked[math.ceil(len(ranked) * percent / 100) - 1] if ranked else None


@dataclass
class Reply:
    began: float
    ended: float = 0
    status: int = 0
    headers: dict = field(default_factory=dict)
    body: list = field(default_factory=list)
    text_times: list = field(default_factory=list)
    cites: bool = False  # whether the answer should
    stored: "Reply | None" = None  # the turn, if it had to be read afterwards

    @property
    def first_delta(self):
        """For a reply that has no text yet, how long it has waited."""
        return (self.text_times[0] if self.text_times else perf_counter()) - self.began

    @property
    def pauses(self):
        return [later - earlier for earlier, later in itertools.pairwise(self.text_times)]

    def json(self):
        if self.status != 200:
            raise RuntimeError(f"a request got status {self.status}: {self.body}")
        return json.loads(b"".join(self.body))

    def check(self, deltas=DELTAS):
        content = b"".join(self.body)
        events = [json.loads(line) for line in content.splitlines() if line]
        text = "".join(each["data"]["text"] for each in events if each["type"] == "Delta")
        if deltas <= CITED_AT[0]:  # the model cites nothing so early, and the server may
            text = text.partition(" 【")[0]
        said = "".join(words(deltas, 1 if self.cites else None))
        if self.status != 200 or not events or events[-1]["type"] != "Done" or text != said:
            raise RuntimeError(f"a turn failed with status {self.status}: {content[-300:]}")
        if self.cites and deltas == DELTAS:
            if stored := self.stored.json() if self.stored else events[-1].get("after_turn"):
                sources = stored["current_conversation_message_citations"]
            else:
                sources = events[-2]["data"]
            if len(sources) != len(CITED_AT):
                raise RuntimeError(f"an answer came with {len(sources)} sources")


class _Connection(asyncio.Protocol):
    """The `on_` names are httptools' callbacks."""

    def connection_made(self, transport):
        self.transport, self.done = transport, None
        self._parser = httptools.HttpResponseParser(self)

    def data_received(self, data):
        if b'"Delta"' in data:
            self.reply.text_times.append(perf_counter())
        self._parser.feed_data(data)

    def on_header(self, name, value):
        self.reply.headers[name.lower()] = value

    def on_body(self, data):
        self.reply.body.append(data)

    def on_message_complete(self):
        self.reply.status, self.reply.ended = self._parser.get_status_code(), perf_counter()
        self.done.set_result(None)

    def connection_lost(self, error):
        if self.done and not self.done.done():
            self.done.set_exception(ConnectionError("the server closed the connection"))


class Learner:
    """`server` is a `stage.Server`, and may be changed between turns."""

    def __init__(self, server):
        self.server, self.id, self._connection, self._titled = server, None, None, False
        # As a proxy would tell it, since limits count new learners by their address.
        self._headers = {"X-Forwarded-For": next(_addresses)} if server.as_page else {}

    async def request(self, method, route, body=None, reply=None, headers=None, below=None):
        loop, reply = asyncio.get_running_loop(), reply or Reply(perf_counter())
        if self._connection is None or self._connection.transport.is_closing():
            address = ("127.0.0.1", self.server.port)
            _, self._connection = await loop.create_connection(_Connection, *address)
        content = "" if body is None else json.dumps(body)
        lines = [
            f"{method} {below or self.server.path}/{route} HTTP/1.1",
            "Host: 127.0.0.1",
            "Content-Type: application/json",
            f"Content-Length: {len(content)}",
            *(f"{name}: {value}" for name, value in (self._headers | (headers or {})).items()),
        ]
        self._connection.reply, self._connection.done = reply, loop.create_future()
        self._connection.transport.write("\r\n".join([*lines, "", content]).encode())
        await self._connection.done
        if reply.headers.get(b"connection") == b"close":
            self.hang_up()
        return reply

    async def try_to_begin(self):
        """Ask for a new conversation. After a refusal, `id` is None."""
        reply = await self.request("POST", "conversations/new", {})
        self.id, self._titled = None, False
        if reply.status == 200:
            self.id, token = reply.json()["id"], reply.json()["anonymous_token"]
            self._headers |= {"Authorization": f"Bearer {token}"} if token else {}
        return reply

    async def begin(self):
        reply = await self.try_to_begin()
        if self.id is None:
            raise RuntimeError(f"a new conversation got status {reply.status}: {reply.body}")

    async def ask(self, reply=None, **answer):
        """One turn, with every request that Tutorium's page makes for it if `server.as_page`."""
        server, reply = self.server, reply or Reply(perf_counter())
        question, route = next(server.questions), f"conversations/{self.id}"
        body = {"message": ordering(question, **answer)}
        as_page = {"Idempotency-Key": str(uuid.uuid4()), "Prefer": "after-turn"}
        headers, reply.cites = as_page if server.as_page else {}, server.searches
        await self.request("POST", f"{route}/send-message", body, reply, headers)
        if server.as_page and reply.status == 200:
            if not self._titled:
                (await self.request("PUT", f"{route}/update-title", question[:60])).json()
                self._titled = True
            content = b"".join(reply.body)
            if b'"after_turn":' not in content:  # the server was too busy to add it
                turn = json.loads(content.partition(b"\n")[0])["data"]["turn_id"]
                which = f"conversation_id={self.id}&turn_id={turn}"
                reply.stored = await self.request("GET", f"conversations/after-turn?{which}")
        return reply

    def hang_up(self):
        if self._connection:
            self._connection.transport.close()


@dataclass
class Class:
    """Learners who arrive evenly, and each take their turns one straight after another."""

    server: object
    learners: int
    turns: int = 2
    arrival_seconds: float = ARRIVAL_SECONDS
    deltas: int = DELTAS
    reconnect: bool = False
    dismissed: bool = False  # once set, no further turn begins
    replies: list = field(default_factory=list)

    async def run(self):
        began = perf_counter()
        async with asyncio.timeout(CLASS_SECONDS), asyncio.TaskGroup() as group:
            for number in range(self.learners):
                arrival = began + self.arrival_seconds * number / self.learners
                await asyncio.sleep(arrival - perf_counter())
                if not self.dismissed:
                    group.create_task(self._attend(arrival))
        return self

    async def _attend(self, arrival):
        learner = Learner(self.server)
        try:
            for turn in range(self.turns):
                if self.dismissed:
                    break
                # A first turn counts from arrival, so waiting to connect or begin is not hidden.
                self.replies.append(reply := Reply(perf_counter() if turn else arrival))
                if learner.id is None:
                    opening = await learner.try_to_begin()
                    if learner.id is None:  # the refusal stands for the turn's
                        vars(reply).update(vars(opening), began=reply.began)
                        break
                if self.reconnect:
                    learner.hang_up()
                await learner.ask(reply, deltas=self.deltas)
        finally:
            learner.hang_up()


def timings(replies):
    """Having checked that each reply is the model's whole answer."""
    for reply in replies:
        reply.check()
    first = [reply.first_delta for reply in replies]
    return {
        "first_p50_ms": percentile(first, 50) * 1000,
        "first_p99_ms": percentile(first, 99) * 1000,
        "pause_p99_ms": (percentile([p for r in replies for p in r.pauses], 99) or 0) * 1000,
        "end_p99_ms": percentile([r.ended - r.began for r in replies], 99) * 1000,
    }
