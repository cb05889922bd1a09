"""Redis or Valkey Streams for Trio tasks.

No command is ever sent twice, since a repeated append would double its entries. A call that
fails raises within `REPLY_SECONDS`, and the next call connects afresh.
"""

import math
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import redis.asyncio as driver
import trio
from redis import exceptions
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.db.bridge import Bridge

T = TypeVar("T")

START = "0-0"  # the id before every entry
REPLY_SECONDS = 3
CONNECT_SECONDS = 2
MAX_CONNECTIONS = 5_000  # each blocked reader holds one; Redis accepts 10,000 by default
READ_ENTRIES = 1_000

_FIELD = b"d"
_CLUSTER = (exceptions.ClusterCrossSlotError, exceptions.ClusterDownError, exceptions.AskError)
_PASSING = (
    OSError,
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.OutOfMemoryError,
)


class Redis:
    def __init__(self, bridge: Bridge, client: driver.Redis) -> None:
        self._bridge = bridge
        self._client: Any = client

    async def append(
        self,
        key: str,
        payloads: Sequence[bytes],
        *,
        max_length: int,
        ttl_seconds: float,
        first: int | None = None,
    ) -> None:
        """Add entries, all or none, in one round trip, and renew the stream's time to live.

        At least the newest `max_length` entries are kept. With `first`, the ids are `0-first` and
        so on, and those that the stream has passed are skipped, so the call may be repeated.
        """

        async def work() -> None:
            pipeline = self._client.pipeline(transaction=True)
            for offset, payload in enumerate(payloads):
                entry = "*" if first is None else f"0-{first + offset}"
                pipeline.xadd(key, {_FIELD: payload}, entry, maxlen=max_length, approximate=True)
            pipeline.pexpire(key, _milliseconds(ttl_seconds))
            for reply in await pipeline.execute(raise_on_error=False):
                if isinstance(reply, Exception) and "equal or smaller" not in str(reply):
                    raise reply

        await self._run(work)

    async def read(self, key: str, after: str, *, seconds: float) -> list[tuple[str, bytes]]:
        """Ids and payloads of entries after the id `after`. Waits up to `seconds` for the first."""
        return (await self.read_many({key: after}, seconds=seconds)).get(key, [])

    async def read_many(
        self, after: Mapping[str, str], *, seconds: float
    ) -> dict[str, list[tuple[str, bytes]]]:
        """Like `read`, for several streams on one connection. Silent ones are left out."""
        block = _milliseconds(seconds) if seconds > 0 else None
        reply = await self._run(
            lambda: self._client.xread(dict(after), count=READ_ENTRIES, block=block), seconds
        )
        return {
            key.decode(): [(entry.decode(), fields[_FIELD]) for entry, fields in entries]
            for key, entries in reply
        }

    async def last(self, key: str) -> tuple[str, bytes] | None:
        entries = await self._run(lambda: self._client.xrevrange(key, count=1))
        return (entries[0][0].decode(), entries[0][1][_FIELD]) if entries else None

    async def exists(self, key: str) -> bool:
        return bool(await self._run(lambda: self._client.exists(key)))

    async def delete(self, *keys: str) -> None:
        await self._run(lambda: self._client.unlink(*keys))

    async def ping(self) -> None:
        """Names keys of two hash slots, which a cluster refuses whichever node is asked."""
        await self._run(lambda: self._client.exists("tutorium:a", "tutorium:b"))

    async def _run(self, work: Callable[[], Awaitable[T]], wait_seconds: float = 0) -> T:
        try:
            with trio.move_on_after(wait_seconds + REPLY_SECONDS):
                return await self._bridge.run(work)
        except exceptions.AuthenticationError as error:
            raise StorageError("Redis refused the user name or password") from error
        except _CLUSTER as error:
            raise StorageError("Redis Cluster is not supported; use a single server") from error
        except _PASSING as error:
            raise StorageUnavailable(f"cannot reach Redis: {error}") from error
        except exceptions.RedisError as error:  # its text may quote a payload
            raise StorageError(f"Redis refused a command: {type(error).__name__}") from None
        raise StorageUnavailable("cannot reach Redis: it does not answer")


def _milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)


@asynccontextmanager
async def open_redis(bridge: Bridge, url: str) -> AsyncIterator[Redis]:
    """Connect, or raise `StorageError` with one line that says why not."""
    try:
        client = driver.Redis.from_url(
            url,
            protocol=2,
            retry=Retry(NoBackoff(), 0),
            socket_timeout=None,  # it would cut blocking reads short; `_run` sets the deadline
            socket_connect_timeout=CONNECT_SECONDS,
            socket_keepalive=True,
            max_connections=MAX_CONNECTIONS,
        )
        pool: Any = client.connection_pool
        pool.make_connection()  # finds unknown options; opens no socket
    except (ValueError, TypeError):  # its text may repeat a part of the password
        raise StorageError("the Redis URL is not a valid redis:// address") from None
    try:
        redis = Redis(bridge, client)
        await redis.ping()
        yield redis
    finally:
        with trio.move_on_after(REPLY_SECONDS, shield=True):
            await bridge.run(client.aclose)
