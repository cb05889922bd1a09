"""Runs a Quart-Trio app on Hypercorn, so that no client can end, hold or bloat the process.

This is the only module that reaches into Hypercorn, and it does so for safety:

- An error on one connection ends that connection.
- A response may last, or stay silent, for any time. A request may not: it has `patience_seconds`
  for its head, and its body may fall as far behind a pace of 2 kB a second.
- A client that takes nothing of a response for `patience_seconds` is dropped.
- Only HTTP/1.1 is spoken. HTTP/2 has its own ways to stall, which these limits would not see.
- A WebSocket's message may be as large as a body, and is never compressed.
- Requests are not logged, since a URL may hold a token.

It also frames the chunks of a streamed body itself, which lets `direct_writer` send one at once.
"""

import errno
import logging
import os
import socket
import struct
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any, cast

import h11
import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.events import Closed, Event, RawData, Updated
from hypercorn.protocol.h11 import H11Protocol
from hypercorn.protocol.ws_stream import WSStream
from hypercorn.trio.lifespan import Lifespan
from hypercorn.trio.task_group import TaskGroup
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ASGIReceiveCallable, ConnectionState, LifespanState
from quart import Quart

from tutorium.responses.failures import report

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 20.0
_SLOWEST_BODY_BYTES_PER_SECOND = 2_000
_BACKLOG = 65_535  # the kernel lowers it to its own limit
_ACCEPTS_PER_WAKE = 32  # keeps up with a class arriving, yet leaves some to other workers
_CHUNK_BYTES = 65_536
_STILL_SENDING = (h11.SEND_BODY, h11.ERROR, None)  # a WebSocket has no state of h11's
_EXTENSIONS = b"sec-websocket-extensions"
_NOT_STREAMED = {b"content-length", b"content-encoding"}
_EXHAUSTED = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM}
_WRITER = "tutorium.direct_writer"  # an extension of ASGI


def direct_writer(scope: Mapping[str, Any]) -> Callable[[bytes], bool] | None:
    """What adds to a request's streamed body from any task, if this module is the server.

    It never waits. It returns False, having taken nothing, unless the client is keeping up.
    """
    writer: Callable[[bytes], bool] | None = (scope.get("extensions") or {}).get(_WRITER)
    return writer


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket, or raise `OSError` with one line that says why not."""
    problem = f"cannot listen on {host!r}, port {port}"
    if not 0 <= port <= 65_535:
        raise OSError(f"{problem}: a port is a number from 0 to 65535")
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, ValueError) as error:
        raise OSError(f"{problem}: no such host") from error
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    try:
        return socket.create_server(
            address, family=family, backlog=_BACKLOG, dualstack_ipv6=address[0] == "::"
        )
    except OSError as error:
        cause = {
            errno.EADDRINUSE: "the port is already in use",
            errno.EADDRNOTAVAIL: "that is not an address of this machine",
        }.get(error.errno or 0) or os.strerror(error.errno or 0).lower()
        raise OSError(f"{problem}: {cause}") from error


async def serve(
    app: Quart,
    listener: socket.socket,
    *,
    until: Callable[[], Awaitable[object]] | None = None,
    grace_seconds: float = 3,
    patience_seconds: float = PATIENCE_SECONDS,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve until `until` returns, then give open responses `grace_seconds` to end.

    Cancellation ends them at once. Closes `listener`, which other processes may share.
    """
    app.config["RESPONSE_TIMEOUT"] = None  # or Quart silently cuts every stream at 60 s
    config = Config()
    config.errorlog = logger
    config.include_server_header = False
    if most := app.config["MAX_CONTENT_LENGTH"]:
        config.websocket_max_message_size = most
    state: LifespanState = {}
    lifespan = Lifespan(ASGIWrapper(cast(Any, app)), config, state)
    context = WorkerContext(max_requests=None)
    connections: set[_Connection] = set()

    async def converse(connection: _Connection) -> None:
        try:
            await connection.run(app, config, context, ConnectionState(state.copy()))
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            # Only its type: the text may quote the request.
            logger.info("closed a connection after %s", type(error).__name__)
        finally:
            connections.discard(connection)

    def admit(client: socket.socket) -> None:
        connection = _Connection(client, patience_seconds)
        connections.add(connection)
        serving.start_soon(converse, connection)

    with listener:
        async with trio.open_nursery() as application:
            await application.start(lifespan.handle_lifespan)
            await lifespan.wait_for_startup()
            async with trio.open_nursery() as serving:
                async with trio.open_nursery() as accepting:
                    accepting.start_soon(_accept, listener, admit)
                    task_status.started()
                    await (until or trio.sleep_forever)()
                    accepting.cancel_scope.cancel()
                listener.close()
                await context.terminated.set()
                for connection in connections:
                    if connection.idle:
                        connection.close()
                serving.cancel_scope.relative_deadline = grace_seconds
            await lifespan.wait_for_shutdown()
            application.cancel_scope.cancel()


async def _accept(listener: socket.socket, admit: Callable[[socket.socket], None]) -> None:
    listener.setblocking(False)
    warned_at = -inf
    while True:
        await trio.lowlevel.wait_readable(listener)
        try:
            for _ in range(_ACCEPTS_PER_WAKE):
                admit(listener.accept()[0])
        except OSError as error:
            # The rest mean that nobody waits any more, or that a client left before its turn.
            if error.errno in _EXHAUSTED:
                if trio.current_time() > warned_at + 60:
                    warned_at = trio.current_time()
                    report("new connections must wait", error)
                await trio.sleep(0.1)


class _Http1(H11Protocol):
    async def _check_protocol(self, event: h11.Request) -> None:
        """Decline every way into HTTP/2."""

    async def _create_stream(self, request: h11.Request) -> None:
        # A compressed message is inflated before its size is looked at.
        if any(name == _EXTENSIONS for name, _ in request.headers):
            request = h11.Request(
                method=request.method,
                target=request.target,
                headers=[header for header in request.headers if header[0] != _EXTENSIONS],
                http_version=request.http_version,
            )
        await super()._create_stream(request)

    @property
    def overflowed(self) -> bool:
        """Hypercorn refuses a WebSocket's oversized message, but would go on gathering it."""
        stream = self.stream
        return isinstance(stream, WSStream) and stream.buffer.length > stream.buffer.max_length


def _is_chunked(scope: Mapping[str, Any], start: Mapping[str, Any]) -> bool:
    """Whether the body that follows this head goes out as it is, in chunks."""
    names = {name.lower() for name, _ in start["headers"]}
    is_usual = scope["http_version"] == "1.1" and scope["method"] != "HEAD"
    return is_usual and start["status"] == 200 and not names & _NOT_STREAMED


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


class _Connection:
    """Stands in for Hypercorn's `TCPServer`, between a socket and Hypercorn's HTTP.

    That class shields writes with no deadline. It also awaits while it closes a connection or
    restarts its idle timer, just as Quart cancels the caller, so either may never happen.
    Here only a write that must wait can be cancelled, and that drops the connection.
    """

    def __init__(self, client: socket.socket, patience_seconds: float) -> None:
        self.idle = True
        self._client = client
        self._socket = trio.socket.from_stdlib_socket(client)
        self._patience_seconds = patience_seconds
        self._deadline = trio.current_time() + patience_seconds
        self._everything = trio.CancelScope()
        self._reader = trio.CancelScope()
        self._receive = trio.CancelScope()
        self._waiting_write = trio.StrictFIFOLock()
        self._unsent = bytearray()  # what the kernel had no room for
        self._unbroken_bytes = 0

    async def run(
        self, app: Quart, config: Config, context: WorkerContext, state: ConnectionState
    ) -> None:
        with self._socket, self._everything:
            trio.SocketStream(self._socket)  # sets TCP_NODELAY, and keeps the kernel's queue short
            peer, here = self._client.getpeername()[:2], self._client.getsockname()[:2]
            async with TaskGroup() as tasks:
                asgi = ASGIWrapper(cast(Any, partial(self._respond, app, tasks)))
                http = _Http1(asgi, config, context, tasks, state, False, peer, here, self._send)
                with self._reader, suppress(OSError, trio.TooSlowError):
                    await self._read(http)
                await http.handle(Closed())
            if self._reader.cancel_called and http.connection.their_state in _STILL_SENDING:
                # Closing on unread data resets the connection, and the client may lose our refusal.
                with trio.move_on_after(self._patience_seconds / 4):
                    while await self._socket.recv(_CHUNK_BYTES):
                        pass

    def close(self) -> None:
        with suppress(OSError):
            self._client.shutdown(socket.SHUT_WR)
        self._reader.cancel()

    def drop(self) -> None:
        """Cancel the connection's tasks, and discard what the kernel still holds for it."""
        with suppress(OSError):
            self._client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._everything.cancel()

    async def _read(self, http: _Http1) -> None:
        while True:
            with trio.fail_at(self._deadline) as self._receive:
                data = await self._socket.recv(_CHUNK_BYTES)
            await http.handle(RawData(data))
            if not data:
                return
            if http.overflowed:
                return self.close()
            if http.connection.their_state is h11.SEND_BODY:
                earned = self._deadline + len(data) / _SLOWEST_BODY_BYTES_PER_SECOND
                self._deadline = min(earned, trio.current_time() + self._patience_seconds)
            elif not self.idle:
                self._deadline = inf

    async def _respond(
        self,
        app: Quart,
        tasks: TaskGroup,
        scope: Any,
        receive: ASGIReceiveCallable,
        send: Callable[[Any], Awaitable[None]],
    ) -> None:
        """Run one request. Hypercorn writes the response's head and its end."""
        is_streaming = False

        def write_directly(data: bytes) -> bool:
            if not (is_streaming and data) or self._unsent:
                return False
            self._put(_chunk(data))
            if self._unsent:
                tasks.spawn(self._drain)
            return True

        async def send_part(part: Any) -> None:
            nonlocal is_streaming
            if is_streaming and part.get("more_body") and part.get("body"):
                return await self._write(_chunk(part["body"]))
            is_streaming &= bool(part.get("more_body"))
            await send(part)
            if part["type"] == "http.response.start":
                is_streaming = _is_chunked(scope, part)

        scope["extensions"][_WRITER] = write_directly
        try:
            await app(scope, receive, send_part)
        finally:
            is_streaming = False

    async def _send(self, event: Event) -> None:
        if isinstance(event, RawData):
            await self._write(event.data)
        elif isinstance(event, Updated):
            self.idle = event.idle
            self._deadline = trio.current_time() + self._patience_seconds if self.idle else inf
            self._receive.deadline = self._deadline
        elif isinstance(event, Closed):
            self.close()

    async def _write(self, data: bytes) -> None:
        self._put(data)
        self._unbroken_bytes += len(data)
        # A long response to a quick reader must let other tasks run too.
        if self._unsent or self._unbroken_bytes > _CHUNK_BYTES:
            self._unbroken_bytes = 0
            await self._drain()

    def _put(self, data: bytes) -> None:
        sent = 0 if self._unsent else self._offer(data)
        if sent < len(data):
            self._unsent += memoryview(data)[sent:]

    def _offer(self, data: bytes | bytearray) -> int:
        """Return how many bytes the kernel takes now."""
        try:
            return self._client.send(data)
        except BlockingIOError:
            return 0
        except OSError:
            self.drop()
            return 0

    async def _drain(self) -> None:
        try:
            async with self._waiting_write:
                with trio.move_on_after(self._patience_seconds) as stall:
                    while self._unsent:
                        await self._socket.wait_writable()
                        if sent := self._offer(self._unsent):
                            del self._unsent[:sent]
                            stall.relative_deadline = self._patience_seconds
        finally:
            if self._unsent:
                self.drop()
