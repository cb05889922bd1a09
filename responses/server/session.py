"""WebSocket mode: one connection's responses, one at a time, through the runner that HTTP uses.

Two tasks share the state below. `_listen` takes the client's messages at once, so that steering
and a disconnect are heard during a response. `_work` alone starts responses.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from math import inf
from typing import Protocol

import trio
from werkzeug.datastructures import Headers

from tutorium.responses.server.codec import encode
from tutorium.responses.server.context import Context, Sender
from tutorium.responses.server.draft import cancellation
from tutorium.responses.server.errors import (
    ApiError,
    BadRequest,
    ValidationError,
    refusal_for,
    too_large,
    unavailable,
)
from tutorium.responses.server.ids import is_response_id
from tutorium.responses.server.request import as_items, parse_body, read_creation
from tutorium.responses.server.run import ResponseRun
from tutorium.responses.server.runner import Runner
from tutorium.responses.server.seams import Record
from tutorium.responses.server.steering import MAX_STEERS, Steer, required_input
from tutorium.responses.server.stream import Stream
from tutorium.responses.wire import Json

MAX_WAITING = 8  # `response.create` messages behind the running response

_NOT_IN_A_BODY = ("type", "stream", "stream_options")
_GOING_AWAY = 1001


class Socket(Protocol):
    async def receive(self) -> str | bytes | None: ...

    async def send(self, data: str) -> None: ...

    async def close(self, code: int) -> None: ...


@dataclass(frozen=True, slots=True)
class _Waiting:
    body: bytes  # as JSON, since its values may take fifty times the room
    previous_id: str | None


@dataclass(frozen=True, slots=True)
class _Latest:
    body: Json
    run: ResponseRun

    @property
    def id(self) -> str:
        return self.run.context.response_id


class Session:
    def __init__(
        self, socket: Socket, runner: Runner, admit: Callable[[], Awaitable[Sender]]
    ) -> None:
        """`admit` is asked before each response, as it would be for a request."""
        self._socket, self._runner, self._admit = socket, runner, admit
        self._waiting: deque[_Waiting] = deque()
        self._latest: _Latest | None = None  # the one response that can be steered
        self._steers: list[Steer] = []  # accepted for it
        self._unstored: dict[str, Record] = {}  # it and its history, if no store has them
        self._news = trio.Event()
        self._sending = trio.StrictFIFOLock()
        self._number = 0  # of the next event

    async def serve(self) -> None:
        """Until the time limit or a shutdown. Cancelling this cancels the running response."""
        deadline = trio.current_time() + self._runner.settings.socket_seconds
        async with trio.open_nursery() as tasks:
            tasks.start_soon(self._listen)
            tasks.start_soon(self._hear_shutdown)
            while self._runner.ready and trio.current_time() < deadline:
                self._news = trio.Event()
                if not await self._work():
                    with trio.move_on_at(deadline):
                        await self._news.wait()
            tasks.cancel_scope.cancel()
        await self._fail(self._take_steers(), "response_not_active", "The connection is closing.")
        if self._runner.ready:
            problem = "The connection has been open for as long as it may. Open another."
            await self._refuse(BadRequest(problem, code="websocket_connection_limit_reached"))
        elif self._waiting:
            await self._refuse(unavailable("The server is stopping."))
        await self._socket.close(_GOING_AWAY)

    async def _hear_shutdown(self) -> None:
        await self._runner.stopping.wait()
        self._news.set()

    async def _listen(self) -> None:
        limit = self._runner.settings.max_body_bytes
        while True:
            data = await self._socket.receive() or b""
            raw = data.encode() if isinstance(data, str) else data
            try:
                if len(raw) > limit:
                    raise too_large(limit)
                await self._hear(parse_body(raw))
            except ApiError as error:
                await self._refuse(error)
            self._news.set()

    async def _hear(self, sent: Json) -> None:
        if sent.get("type") == "response.steer":
            return await self._send(self._steer(Steer(sent)))
        if sent.get("type") != "response.create":
            raise ValidationError({"$.type": "Expected response.create or response.steer"})
        if len(self._waiting) >= MAX_WAITING:
            problem = f"At most {MAX_WAITING} responses may wait on a connection."
            raise ApiError(429, problem, code="rate_limit_exceeded")
        body = encode({k: v for k, v in sent.items() if k not in _NOT_IN_A_BODY})
        previous_id = sent.get("previous_response_id")
        self._waiting.append(_Waiting(body, previous_id if isinstance(previous_id, str) else None))

    def _steer(self, steer: Steer) -> Json:
        try:
            steer.check()
        except ValidationError as error:
            return steer.failed("invalid_input", error.message)
        if self._latest is None or self._latest.id != steer.sent["previous_response_id"]:
            problem = "Only this connection's latest response can be steered."
            return steer.failed("response_not_found", problem)
        size = sum(len(encode(each.sent)) for each in (*self._steers, steer))
        if len(self._steers) >= MAX_STEERS or size > self._runner.settings.max_body_bytes:
            return steer.failed("too_many_pending_steers", "Too much steering is waiting.")
        self._steers.append(steer)
        self._latest.run.steer()
        return steer.accept()

    async def _work(self) -> bool:
        """Do the next thing, between responses. False if there is nothing to do."""
        latest = self._latest
        if latest and self._steers:
            response = latest.run.snapshot()
            if response["status"] not in ("completed", "incomplete"):
                await self._fail(self._take_steers(), "response_not_active", "The response failed.")
            elif self._waiting and self._waiting[0].previous_id == latest.id:
                await self._respond(parse_body(self._waiting.popleft().body))
            elif not (required := required_input(response["output"])):
                await self._respond(latest.body | {"previous_response_id": latest.id, "input": []})
            elif self._waiting:
                problem = "The next response does not continue the steered one."
                await self._fail(self._take_steers(), "response_not_active", problem)
            elif untold := [steer for steer in self._steers if not steer.told_pending]:
                await self._send(untold[0].pending(required))
            else:
                return False
        elif self._waiting:
            await self._respond(parse_body(self._waiting.popleft().body))
        else:
            return False
        return True

    async def _respond(self, body: Json) -> None:
        steers, self._latest = self._take_steers(), None
        try:
            run = await self._start(body, steers)
        except Exception as error:
            refusal = refusal_for(error)
            await self._fail(steers, "successor_creation_failed", refusal.message)
            self._forget_parent(body)
            return await self._refuse(refusal)
        self._latest, self._number = _Latest(body, run), 0
        try:
            async with aclosing(run.read(-1, inf)) as frames:
                async for lines in frames:
                    for line in lines.splitlines():
                        await self._send_encoded(line)
        finally:
            run.stop(cancellation())
        if run.snapshot()["status"] == "failed":
            self._forget_parent(body)
        else:
            self._remember(run.record())

    async def _start(self, body: Json, steers: list[Steer]) -> ResponseRun:
        sender = await self._admit()
        previous = body.get("previous_response_id")
        if isinstance(previous, str) and not is_response_id(previous):
            problem, param = f"There is no response {previous[:100]}.", "previous_response_id"
            raise BadRequest(problem, code="previous_response_not_found", param=param)
        if body.get("background"):
            problem = "A response on a WebSocket cannot run in the background."
            raise BadRequest(problem, code="unsupported_parameter", param="background")
        if steers and isinstance(given := body.get("input") or [], str | list):
            steering = [item for steer in steers for item in steer.items]
            body = body | {"input": steering + as_items(given)}
        body = self._runner.screening.body(body, Headers())
        creation = read_creation(body, self._runner.settings.default_model)
        return await self._runner.create(
            sender,
            replace(creation, stream=True, framing=_line, checks_outputs=True),
            encode(body),
            handler=_warm_up if body.get("generate") is False else None,
            unstored=self._unstored,
        )

    def _remember(self, record: Record) -> None:
        kept = {id: self._unstored[id] for id in record.earlier if id in self._unstored}
        if not record.response["store"]:
            kept[record.id] = record
        # Past the limit, the client is told `previous_response_not_found`, and starts anew.
        size = sum(len(encode(each.items)) for each in kept.values())
        self._unstored = kept if size <= self._runner.settings.max_body_bytes else {}

    def _forget_parent(self, body: Json) -> None:
        """The specification asks this after a failed continuation."""
        if body.get("previous_response_id") in list(self._unstored):
            self._unstored = {}

    def _take_steers(self) -> list[Steer]:
        steers, self._steers = self._steers, []
        return steers

    async def _fail(self, steers: list[Steer], code: str, problem: str) -> None:
        for steer in steers:
            await self._send(steer.failed(code, problem))

    async def _refuse(self, error: ApiError) -> None:
        refusal = {"type": "error", "status": error.status, "error": error.payload()}
        await self._send(refusal | ({"headers": error.headers} if error.headers else {}))

    async def _send(self, event: Json) -> None:
        await self._send_encoded(encode(event))

    async def _send_encoded(self, event: bytes) -> None:
        """Numbers it here, since steering's events fall between the response's own."""
        async with self._sending:
            numbered = b'%b,"sequence_number":%d}' % (event[:-1], self._number)
            self._number += 1
            await self._socket.send(numbered.decode())


def _line(kind: str, number: int, fields: Json) -> bytes:
    # On a socket, `error` means that no response was made. `response.failed` tells of this one.
    return b"" if kind == "error" else encode({"type": kind, **fields}) + b"\n"


async def _warm_up(context: Context, stream: Stream) -> None:
    """`generate: false` only gives the input an id to continue from."""
