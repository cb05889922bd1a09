"""Runs a Quart-Trio app on Hypercorn, so that no client can end, hold or bloat the process.

This is the only module that reaches into Hypercorn, and it does so for safety alone:

- An error on one connection ends that connection.
- A response may last, or stay silent, for any time. A request may not: it has `patience_seconds`
  for its head, and as long again for its body, plus a second for each 10 kB that arrives.
- A client that takes nothing of a response for `patience_seconds` is dropped.
- Only HTTP/1.1 is spoken. HTTP/2 has its own ways to stall, which these limits would not see.
- Requests are not logged, since a URL may hold a token.
"""

import errno
import logging
import os
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf
from typing import Any, cast

import h11
import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.events import Closed, RawData
from hypercorn.protocol.h11 import H11Protocol
from hypercorn.trio.lifespan import Lifespan
from hypercorn.trio.tcp_server import MAX_RECV, TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState, LifespanState
from quart import Quart

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 20.0
_SLOWEST_BODY_BYTES_PER_SECOND = 10_000
_BACKLOG = 65_535  # the kernel lowers it to its own limit
_ACCEPTS_PER_WAKE = 32  # keeps up with a class arriving, yet leaves some to other workers
_EXHAUSTED = {errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM}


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
    config.keep_alive_timeout = patience_seconds  # runs until a request's head is complete
    asgi = ASGIWrapper(cast(Any, app))
    state: LifespanState = {}
    lifespan = Lifespan(asgi, config, state)
    context = WorkerContext(max_requests=None)
    streams: set[_Stream] = set()

    async def converse(stream: _Stream) -> None:
        try:
            with stream.scope:
                await _Connection(
                    asgi, config, context, ConnectionState(state.copy()), cast(Any, stream)
                ).run()
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            # Only its type: the text may quote the request.
            logger.info("closed a connection after %s", type(error).__name__)
        finally:
            streams.discard(stream)
            stream.socket.close()

    def admit(client: socket.socket) -> None:
        stream = _Stream(client, patience_seconds)
        streams.add(stream)
        connections.start_soon(converse, stream)

    with listener:
        async with trio.open_nursery() as application:
            await application.start(lifespan.handle_lifespan)
            await lifespan.wait_for_startup()
            async with trio.open_nursery() as connections:
                try:
                    async with trio.open_nursery() as accepting:
                        accepting.start_soon(_accept, listener, admit)
                        task_status.started()
                        await (until or trio.sleep_forever)()
                        accepting.cancel_scope.cancel()
                    listener.close()
                    await context.terminated.set()
                    with trio.move_on_after(grace_seconds):
                        while streams:  # noqa: ASYNC110
                            await trio.sleep(0.02)
                finally:
                    for stream in streams:
                        stream.drop()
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
                    logger.warning("new connections must wait: %s", error.strerror)
                await trio.sleep(0.1)


class _Stream:
    """A client's socket. Hypercorn shields its writes from cancellation, so they end here."""

    def __init__(self, client: socket.socket, patience_seconds: float) -> None:
        stream = trio.SocketStream(trio.socket.from_stdlib_socket(client))  # sets TCP_NODELAY
        self.socket = stream.socket
        self.receive_some = stream.receive_some
        self.send_eof = stream.send_eof
        self.aclose = stream.aclose
        self.scope = trio.CancelScope()
        self._client = client
        self._patience_seconds = patience_seconds

    async def send_all(self, data: bytes | memoryview) -> None:
        try:
            while True:
                try:
                    sent = self._client.send(data)
                except BlockingIOError:
                    sent = 0
                if sent == len(data):
                    return
                data = memoryview(data)[sent:]
                with trio.fail_after(self._patience_seconds):
                    await self.socket.wait_writable()
        except (OSError, trio.TooSlowError) as error:
            self.drop()
            raise trio.BrokenResourceError from error

    def drop(self) -> None:
        """Cancel the connection's tasks, and discard what the kernel still holds for it."""
        with suppress(OSError):
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()
        self.scope.cancel()


class _Connection(TCPServer):
    _discarding = False

    @property
    def _in_body(self) -> bool:
        return cast(H11Protocol, self.protocol.protocol).connection.their_state is h11.SEND_BODY

    async def _read_data(self) -> None:
        http = cast(H11Protocol, self.protocol.protocol)
        http._check_protocol = _stay_on_http1  # type: ignore[method-assign]
        deadline = inf
        with suppress(trio.ClosedResourceError, trio.BrokenResourceError, trio.TooSlowError):
            while True:
                with trio.fail_at(deadline):
                    data = await self.stream.receive_some(MAX_RECV)
                if not self._discarding:
                    await http.handle(RawData(bytes(data)))
                if not data:
                    break
                if not (self._in_body or self._discarding):
                    deadline = inf
                elif deadline == inf:
                    deadline = trio.current_time() + self.config.keep_alive_timeout
                elif not self._discarding:
                    deadline += len(data) / _SLOWEST_BODY_BYTES_PER_SECOND
        await http.handle(Closed())
        await self.idle_task.stop()  # or it keeps the socket of a client that has left

    async def _close(self) -> None:
        if hasattr(self, "protocol") and self._in_body:
            # Closing on unread data resets the connection, and the client may lose our refusal.
            self._discarding = True
            with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
                await self.stream.send_eof()  # type: ignore[attr-defined]
        else:
            await super()._close()


async def _stay_on_http1(event: h11.Request) -> None:
    pass
