"""A TCP connection, with or without TLS, that can be read without a task switch.

Trio's streams switch tasks on every read, and `SSLStream` on every record, which is one for each
delta. Here `read_nowait` decrypts all that one system call brought. Failures are `OSError`s.
"""

import socket
import ssl
from typing import Self

import trio

_READ_BYTES = 64 * 1024
_RECORD_BYTES = 16 * 1024  # TLS's largest, so one read empties a record


class Connection:
    def __init__(self, raw: socket.socket) -> None:
        self._raw = raw
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._ended = False

    @classmethod
    async def connect(
        cls,
        host: str,
        port: int,
        context: ssl.SSLContext | None,
        session: ssl.SSLSession | None = None,
    ) -> Self:
        """`session` is one to resume, of the same host and context. The server may decline it."""
        stream = await trio.open_tcp_stream(host, port)
        raw = socket.socket(fileno=stream.socket.detach())
        raw.setblocking(False)
        self = cls(raw)
        try:
            if context:
                await self._shake_hands(context, host, session)
        except BaseException:
            raw.close()
            raise
        return self

    def new_session(self) -> ssl.SSLSession | None:
        """The TLS session, unless it was resumed. A server offers it before its first reply."""
        return self._tls.session if self._tls and not self._tls.session_reused else None

    async def _shake_hands(
        self, context: ssl.SSLContext, host: str, session: ssl.SSLSession | None
    ) -> None:
        self._tls = context.wrap_bio(
            self._incoming, self._outgoing, server_hostname=host, session=session
        )
        while True:
            try:
                return self._tls.do_handshake()
            except ssl.SSLWantReadError:
                await self.wait_readable()
            if data := self._receive():
                self._incoming.write(data)
            elif data is not None:
                self._incoming.write_eof()

    async def send(self, data: bytes) -> None:
        if self._tls is None:
            return await self._send(data)
        # Record by record, because a MemoryBIO keeps its largest size for life.
        for start in range(0, len(data), _RECORD_BYTES):
            self._tls.write(data[start : start + _RECORD_BYTES])
            await self._send(self._outgoing.read())

    async def wait_readable(self) -> None:
        if self._outgoing.pending:
            await self._send(self._outgoing.read())
        if self._ended:
            await trio.lowlevel.checkpoint()
        else:
            await trio.lowlevel.wait_readable(self._raw)

    def read_nowait(self) -> bytes | None:
        """What has arrived: None if nothing has, and no bytes at the end."""
        data = b"" if self._ended else self._receive()
        if not data or self._tls is None:
            return data
        self._incoming.write(data)
        records = []
        try:
            while self._incoming.pending and not self._ended:
                records.append(record := self._tls.read(_RECORD_BYTES))
                self._ended = not record
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLZeroReturnError:
            self._ended = True
        return b"".join(records) or (b"" if self._ended else None)

    def close(self) -> None:
        self._raw.close()

    def _receive(self) -> bytes | None:
        try:
            return self._raw.recv(_READ_BYTES)
        except BlockingIOError:
            return None

    async def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._raw.send(rest) :]
            except BlockingIOError:
                await trio.lowlevel.wait_writable(self._raw)
