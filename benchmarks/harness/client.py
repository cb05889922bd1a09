"""The measuring client, the same for every server.

A read only notes the time and keeps the bytes, which are parsed once the class is over.
"""

import asyncio
import itertools
import json
import math
from dataclasses import dataclass, field
from time import perf_counter

import httptools

from harness.answer import DELTAS, WORDS, question

ARRIVAL_SECONDS = 2
CLASS_SECONDS = 300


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

    @property
    def first_delta(self):
        """For a reply that has no text yet, how long it has waited."""
        return (self.text_times[0] if self.text_times else perf_counter()) - self.began

    @property
    def pauses(self):
        return [later - earlier for earlier, later in itertools.pairwise(self.text_times)]

    def check(self, deltas=DELTAS):
        content = b"".join(self.body)
        events = [json.loads(line) for line in content.splitlines() if line]
        text = "".join(each["data"]["text"] for each in events if each["type"] == "Delta")
        whole = events and events[-1]["type"] == "Done" and text == "".join(WORDS[:deltas])
        if self.status != 200 or not whole:
            raise RuntimeError(f"a turn failed with status {self.status}: {content[-300:]}")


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
    """`server` has a `port` and a `path`, and may be changed between turns."""

    def __init__(self, server):
        self.server, self.id, self._token, self._connection = server, None, "", None

    async def _post(self, route, body, reply):
        loop = asyncio.get_running_loop()
        if self._connection is None or self._connection.transport.is_closing():
            address = ("127.0.0.1", self.server.port)
            _, self._connection = await loop.create_connection(_Connection, *address)
        content = json.dumps(body)
        lines = [
            f"POST {self.server.path}/conversations/{route} HTTP/1.1",
            "Host: 127.0.0.1",
            "Content-Type: application/json",
            f"Content-Length: {len(content)}",
            *([f"Authorization: Bearer {self._token}"] if self._token else []),
        ]
        self._connection.reply, self._connection.done = reply, loop.create_future()
        self._connection.transport.write("\r\n".join([*lines, "", content]).encode())
        await self._connection.done
        if reply.headers.get(b"connection") == b"close":
            self.hang_up()
        return reply

    async def try_to_begin(self):
        """Ask for a new conversation. After a refusal, `id` is None."""
        reply = await self._post("new", {}, Reply(perf_counter()))
        self.id = None
        if reply.status == 200:
            made = json.loads(b"".join(reply.body))
            self.id, self._token = made["id"], made["anonymous_token"]
        return reply

    async def begin(self):
        reply = await self.try_to_begin()
        if self.id is None:
            raise RuntimeError(f"a new conversation got status {reply.status}: {reply.body}")

    async def ask(self, reply=None, **answer):
        body = {"message": question(**answer)}
        return await self._post(f"{self.id}/send-message", body, reply or Reply(perf_counter()))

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
