"""PostgreSQL connections for Trio tasks.

Nothing here keeps session state (prepared statements, settings, locks), so a pooler in
transaction mode may stand in between. Statements outside `transaction` commit by themselves.

An outage costs a caller seconds, however many others wait. Once no connection can be had, one
caller at a time tries again and the rest are refused at once. A server that falls silent is told
from a slow statement by whether it answers a statement on a new connection.
"""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeAlias, TypeVar

import psycopg
import trio
from psycopg.rows import TupleRow
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.db.bridge import Bridge, open_bridge
from tutorium.db.postgres import direct
from tutorium.db.postgres.address import connection_string
from tutorium.db.transaction import Params, Transaction

T = TypeVar("T")
Connection: TypeAlias = psycopg.AsyncConnection[TupleRow]

OLDEST_SERVER = 15
CONNECT_SECONDS = 5
CHECKOUT_SECONDS = 1.5
CLEANUP_SECONDS = 3
QUIET_SECONDS = 0.5  # with statements waiting and none answered, before the server is probed
PROBE_SECONDS = 2
_TICK_SECONDS = 0.25
# Shorter than a node's lease, so a frozen process loses its locks before its conversations.
IDLE_TRANSACTION_SECONDS = 5

_CONNECTION_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "prepare_threshold": None,
    "client_encoding": "utf8",
    "connect_timeout": CONNECT_SECONDS,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 10,
    "fallback_application_name": "tutorium",
}


class Database:
    def __init__(self, bridge: Bridge, pool: AsyncConnectionPool[Connection]) -> None:
        self.bridge = bridge
        self._pool = pool
        # psycopg's pool loses connections when its waiters are cancelled, so they wait here.
        self._slots = trio.Semaphore(pool.max_size - 1)
        self._reserved_slot = trio.Semaphore(1)
        # Out of the pool but idle, so that `call` need not cross the bridge. `_watch` returns them.
        self._at_hand: list[Connection] = []
        self._takers = 0  # callers waiting on the pool
        self._awaited: set[Connection] = set()  # those with a statement under way
        self._heard = time.monotonic()  # when the server last answered
        self._away = False
        self._trying = False  # a caller is finding out whether it is back

    @property
    def slots_in_use(self) -> int:
        return self._pool.max_size - self._slots.value - self._reserved_slot.value

    async def execute(
        self, sql: str, params: Params = None, *, urgent: bool = False
    ) -> list[TupleRow]:
        """Run one statement in one round trip, and return its rows.

        An `urgent` one has a connection kept for it, so that a backlog cannot cost a lease.
        """

        async def work() -> list[TupleRow]:
            connection = await self._take()
            try:
                return await self._rows(connection, sql, params)
            finally:
                await self._give_back(connection)

        async with self._reserved_slot if urgent else self._slots:
            return await self._run(work)

    async def call(self, sql: str, *texts: bytes) -> bytes | None:
        """A cheaper `execute`, for text parameters written `$1`, `$2`. Returns the first value."""
        async with self._slots:
            if self._at_hand and not self._away:
                connection = self._at_hand.pop()
            else:
                with trio.CancelScope(shield=True):  # bounded by CHECKOUT_SECONDS
                    connection = await self._run(self._take)
            keep = False
            self._awaited.add(connection)
            try:
                await trio.lowlevel.checkpoint_if_cancelled()
                value = await direct.run(connection.pgconn, sql, texts)
                self._heard, self._away = time.monotonic(), False
                keep = not self._takers
                return value
            except psycopg.Error as error:
                raise _translate(error) from error
            finally:
                self._awaited.discard(connection)
                if keep:
                    self._at_hand.append(connection)
                else:
                    with trio.CancelScope(shield=True):  # bounded by CLEANUP_SECONDS
                        await self.bridge.run(lambda: self._abort(connection))

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Commits on a normal exit. PostgreSQL ends it if it idles for five seconds."""
        async with self._slots:
            with trio.CancelScope(shield=True):  # bounded by CHECKOUT_SECONDS
                connection = await self._run(self._take)
            try:
                transaction = Transaction(
                    lambda sql, params: self._run(lambda: self._rows(connection, sql, params))
                )
                await transaction.execute(
                    "BEGIN; SET LOCAL idle_in_transaction_session_timeout"
                    f" = '{IDLE_TRANSACTION_SECONDS}s'"
                )
                yield transaction
                if connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
                    raise StorageError("a statement of the transaction failed")
                await transaction.execute("COMMIT")
            finally:
                with trio.move_on_after(CLEANUP_SECONDS, shield=True):
                    await self.bridge.run(lambda: self._give_back(connection))

    async def _take(self) -> Connection:
        trial, began = self._away, time.monotonic()
        # A pooler gives connections while the server is away, so the trial includes its statement.
        if trial and (self._trying or self._awaited):
            raise StorageUnavailable("the database does not answer")
        if self._at_hand:
            return self._at_hand.pop()
        self._trying |= trial
        self._takers += 1
        try:
            return await self._pool.getconn()
        except PoolTimeout:
            self._away = self._heard < began  # otherwise it is only short of connections
            raise
        finally:
            self._trying &= not trial
            self._takers -= 1

    async def _rows(self, connection: Connection, sql: str, params: Params) -> list[TupleRow]:
        self._awaited.add(connection)
        try:
            cursor = await connection.execute(sql.encode(), params)
        finally:
            self._awaited.discard(connection)
        self._heard, self._away = time.monotonic(), False
        return await cursor.fetchall() if cursor.rownumber is not None else []

    async def _watch(self, url: str) -> None:
        """Fail the statements that wait on a silent server. Cancelling them would wait on it."""
        while True:
            heard, waiting = self._heard, set(self._awaited)
            await asyncio.sleep(QUIET_SECONDS)
            await self._return_those_at_hand()
            if not waiting & self._awaited or self._heard != heard:
                continue
            silent = await _is_silent(url)
            if self._heard == heard:
                self._away = silent
                if silent:
                    for connection in self._awaited:
                        _cut(connection)

    async def _return_those_at_hand(self) -> None:
        while self._at_hand:
            await self._pool.putconn(self._at_hand.pop())

    async def _abort(self, connection: Connection) -> None:
        """Give it back. A statement left waiting for a lock would outlive a closed connection."""
        if connection.info.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
            with suppress(psycopg.Error):
                await connection.cancel_safe(timeout=CLEANUP_SECONDS)
        await self._give_back(connection)

    async def _give_back(self, connection: Connection) -> None:
        broken = connection.broken
        if connection.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            await connection.close()  # rolls back without waiting for the server
        # Handing it to a waiter may suspend, and the pool loses it if that is cancelled.
        await asyncio.shield(self._pool.putconn(connection))
        if broken:  # a restart broke the idle ones too; don't let each fail a caller
            await self._return_those_at_hand()
            await asyncio.shield(self._pool.drain())

    async def _run(self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            return await self.bridge.run(work)
        except psycopg.Error as error:
            raise _translate(error) from error


async def _is_silent(url: str) -> bool:
    """A refused login is an answer: the server may only be full.

    An accepted one is not, since a pooler logs clients in with no server behind it.
    """
    connection: Connection | None = None

    async def probe() -> bool:
        nonlocal connection
        try:
            connection = await psycopg.AsyncConnection.connect(url, **_CONNECTION_OPTIONS)
            async with connection:
                await connection.execute("SELECT 1")
        except psycopg.Error:
            return connection is None
        return True

    task = asyncio.ensure_future(probe())
    try:
        # In ticks, so that time for which this process itself stood still does not count.
        for _ in range(round(PROBE_SECONDS / _TICK_SECONDS)):
            await asyncio.wait([task], timeout=_TICK_SECONDS)
        return not (task.done() and task.result())
    finally:
        if connection is None:
            task.cancel()
        else:
            _cut(connection)


def _cut(connection: Connection) -> None:
    """Break its socket but leave it open, so that its waiter wakes to an ordinary failure."""
    with (
        suppress(OSError, psycopg.Error),
        socket.socket(fileno=socket.dup(connection.fileno())) as twin,
    ):
        twin.shutdown(socket.SHUT_RDWR)


def _translate(error: psycopg.Error) -> StorageError:
    # The lines after the first may quote a row, and so a learner's words.
    cause = str(error).partition("\n")[0]
    passing = psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout
    too_big = (error.sqlstate or "").startswith("54")
    if isinstance(error, passing | psycopg.errors.ReadOnlySqlTransaction) and not too_big:
        return StorageUnavailable(cause, sqlstate=error.sqlstate)
    return StorageError(cause, sqlstate=error.sqlstate)


async def _check_server(url: str) -> None:
    try:
        async with await psycopg.AsyncConnection.connect(url, **_CONNECTION_OPTIONS) as connection:
            version = connection.info.server_version // 10_000
            encoding = connection.info.parameter_status("server_encoding")
    except psycopg.Error as error:
        raise StorageUnavailable(f"cannot reach the database: {_translate(error)}") from error
    if version < OLDEST_SERVER:
        raise StorageError(f"PostgreSQL {version} is too old; {OLDEST_SERVER} or later is needed")
    if encoding != "UTF8":
        raise StorageError(f"the database's encoding is {encoding}; create it with UTF8")


@asynccontextmanager
async def open_database(url: str, *, pool_size: int = 10) -> AsyncIterator[Database]:
    """Connect, or raise `StorageError` with one line that says why not."""
    url = connection_string(url)
    async with open_bridge() as bridge:
        await bridge.run(lambda: _check_server(url))

        async def open_pool() -> AsyncConnectionPool[Connection]:
            pool: AsyncConnectionPool[Connection] = AsyncConnectionPool(
                url,
                kwargs=_CONNECTION_OPTIONS,
                min_size=1,
                max_size=pool_size + 1,
                timeout=CHECKOUT_SECONDS,
                # Giving up early lets the next caller try at once, with no long back-off.
                reconnect_timeout=1,
                open=False,
            )
            await pool.open()
            return pool

        async def start_watching() -> asyncio.Task[None]:
            return asyncio.create_task(database._watch(url))

        pool = await bridge.run(open_pool)
        database = Database(bridge, pool)
        watcher = await bridge.run(start_watching)
        try:
            yield database
        finally:
            watcher.cancel()
            with trio.move_on_after(CLEANUP_SECONDS, shield=True):
                await bridge.run(database._return_those_at_hand)
                await bridge.run(pool.close)
