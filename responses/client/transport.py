"""An httpx transport for many slow streams: HTTP/1.1 on httptools, one piece per socket read.

A connection belongs to one exchange or to the idle list, and changes hands without a checkpoint, so
cancellation cannot lose one. Nobody waits for a connection: the caller bounds how many there are.
"""

import ssl
from collections import deque
from contextlib import suppress
from typing import NoReturn, Self

import httptools
import httpx
import trio

from tutorium.responses.client.connection import Connection
from tutorium.responses.client.pacing import Flow

# Under the five seconds after which uvicorn and llama.cpp hang up.
IDLE_SECONDS = 4.0
# Worth keeping for longer, but under the minute after which load balancers hang up.
TLS_IDLE_SECONDS = 50.0
MAX_IDLE = 256
MAX_HEAD_BYTES = 256 * 1024
# A read this large means that more is probably waiting, so the next one is not paced.
_BACKLOG_BYTES = 16 * 1024


class _Exchange:
    """One request and its response. The `on_` names are httptools' callbacks."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self.body: list[bytes] = []
        self.received = 0
        self.complete = self.keep_alive = False
        self.on_body = self.body.append
        self._parser = httptools.HttpResponseParser(self)

    def on_message_begin(self) -> None:
        if self.complete:
            raise ValueError("a response that nobody asked for")
        self.headers.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status, self.keep_alive = status, self._parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self.complete = self.status != 0

    async def begin(self, request: httpx.Request) -> None:
        lines = [b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
        lines += [b"%s: %s" % header for header in request.headers.raw]
        # A server may refuse a request, and say why, before it has read all of it.
        with suppress(ConnectionError):
            await self.connection.send(b"\r\n".join([*lines, b"", request.content]))
        while not self.status:
            if self.received > MAX_HEAD_BYTES:
                raise httpx.RemoteProtocolError("the response's headers are too large")
            await self.connection.wait_readable()
            self.read_nowait()

    def read_nowait(self) -> None:
        try:
            data = self.connection.read_nowait()
            if data:
                self.received += len(data)
                self._parser.feed_data(data)
        except OSError as error:
            raise httpx.ReadError(str(error)) from error
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            raise httpx.RemoteProtocolError("the reply is not valid HTTP") from error
        if data == b"":
            framed = {b"content-length", b"transfer-encoding"} & dict(self.headers).keys()
            if framed or not self.status:
                raise httpx.RemoteProtocolError("the server closed the connection")
            self.complete, self.keep_alive = True, False

    def reusable(self) -> bool:
        """Reads what came while idle: the end of the body, or the server hanging up."""
        try:
            self.read_nowait()
        except httpx.TransportError:
            return False
        return self.complete and self.keep_alive

    def detach(self) -> Connection:
        del self._parser  # it points back here, and would wait for the garbage collector
        return self.connection


class _Body(httpx.AsyncByteStream):
    def __init__(
        self, pool: "DirectTransport", exchange: _Exchange, request: httpx.Request
    ) -> None:
        self._pool, self._exchange = pool, exchange
        self._flow: Flow = request.extensions["flow"]
        self._timeout: float = request.extensions["timeout"]["read"]
        self._behind = self._closed = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        exchange, flow = self._exchange, self._flow
        if flow.ticker and not (self._behind or exchange.body or exchange.complete):
            await flow.ticker.wait(self._read_at_tick)
        while not exchange.body:
            if exchange.complete or flow.finished:
                raise StopAsyncIteration
            await self._wait()
            exchange.read_nowait()
        return self._piece()

    def _read_at_tick(self) -> bool:
        """Whether the reader has taken a piece, and the next one can wait for a tick too."""
        exchange, flow = self._exchange, self._flow
        exchange.read_nowait()
        if not (flow.take and exchange.body):
            return False
        flow.take(self._piece())
        return bool(flow.ticker) and not (self._behind or exchange.complete or flow.finished)

    def _piece(self) -> bytes:
        piece = b"".join(self._exchange.body)
        self._exchange.body.clear()
        self._behind = len(piece) >= _BACKLOG_BYTES
        return piece

    async def _wait(self) -> None:
        try:
            with trio.move_on_after(self._timeout):
                return await self._exchange.connection.wait_readable()
        except OSError as error:
            raise httpx.ReadError(str(error)) from error
        raise httpx.ReadTimeout(f"nothing came for {self._timeout:g} s")

    async def aclose(self) -> None:
        if self._closed:
            return
        self._closed, exchange = True, self._exchange
        if exchange.keep_alive and (exchange.complete or self._flow.finished):
            self._pool.keep(exchange)
        else:
            exchange.detach().close()


class DirectTransport(httpx.AsyncBaseTransport):
    """For one origin. `close_idle` must run beside it."""

    def __init__(self, context: ssl.SSLContext | None) -> None:
        self._context = context
        self._session: ssl.SSLSession | None = None
        self._idle: deque[tuple[float, _Exchange]] = deque()
        self._kept = trio.lowlevel.ParkingLot()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await trio.lowlevel.checkpoint_if_cancelled()
        if connection := self._take_idle():
            exchange = _Exchange(connection)
            try:
                return await self._send(exchange, request)
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                # With no byte of a reply, the server hung up just as we chose this connection.
                if exchange.received:
                    raise
        connection = await self._connect(request)
        response = await self._send(_Exchange(connection), request)
        self._session = connection.new_session() or self._session
        return response

    async def _connect(self, request: httpx.Request) -> Connection:
        url, seconds = request.url, request.extensions["timeout"]["connect"]
        port = url.port or (443 if self._context else 80)
        try:
            with trio.move_on_after(seconds):
                host = url.raw_host.decode()
                return await Connection.connect(host, port, self._context, self._session)
        except (OSError, UnicodeError) as error:
            self._session = None  # in case the server fails on it
            # Trio reports only that all attempts failed; the first one says why.
            attempts = getattr(error.__cause__, "exceptions", [error])
            raise httpx.ConnectError(str(attempts[0])) from error
        raise httpx.ConnectTimeout(f"no connection within {seconds:g} s")

    async def _send(self, exchange: _Exchange, request: httpx.Request) -> httpx.Response:
        seconds = request.extensions["timeout"]["read"]
        try:
            with trio.move_on_after(seconds):
                await exchange.begin(request)
                body = _Body(self, exchange, request)
                return httpx.Response(exchange.status, headers=exchange.headers, stream=body)
            raise httpx.ReadTimeout(f"no reply within {seconds:g} s")
        except BaseException as error:
            exchange.detach().close()
            if isinstance(error, OSError):
                raise httpx.WriteError(str(error)) from error
            raise

    def _take_idle(self) -> Connection | None:
        while self._idle:
            _, last = self._idle.pop()
            if last.reusable():
                return last.detach()
            last.detach().close()
        return None

    def keep(self, exchange: _Exchange) -> None:
        seconds = TLS_IDLE_SECONDS if self._context else IDLE_SECONDS
        self._idle.append((trio.current_time() + seconds, exchange))
        self._kept.unpark()
        if len(self._idle) > MAX_IDLE:
            self._close_oldest()

    async def close_idle(self) -> NoReturn:
        while True:
            if not self._idle:
                await self._kept.park()
            elif self._idle[0][0] > trio.current_time():
                await trio.sleep_until(self._idle[0][0])
            else:
                self._close_oldest()

    def _close_oldest(self) -> None:
        self._idle.popleft()[1].detach().close()

    async def aclose(self) -> None:
        while self._idle:
            self._close_oldest()
