"""The bus between nodes: one short-lived Redis stream for each node's inbox.

It may lose anything at any time. Its users notice by their own timeouts and sequence numbers.
"""

from typing import Protocol
from uuid import UUID

from tutorium.db.redis import START, Redis

INBOX_LENGTH = 20_000
INBOX_SECONDS = 60
_BLOCK_SECONDS = 2


class Bus(Protocol):
    """Both methods may raise `StorageUnavailable`."""

    async def send(self, node: UUID, payloads: list[bytes]) -> None: ...

    async def receive(self) -> list[bytes]:
        """What has come for this node, in order. May return nothing after a while."""
        ...


class RedisBus:
    def __init__(self, redis: Redis, node: UUID) -> None:
        self._redis = redis
        self._node = node
        self._after = START

    async def send(self, node: UUID, payloads: list[bytes]) -> None:
        await self._redis.append(
            _inbox(node), payloads, max_length=INBOX_LENGTH, ttl_seconds=INBOX_SECONDS
        )

    async def receive(self) -> list[bytes]:
        entries = await self._redis.read(_inbox(self._node), self._after, seconds=_BLOCK_SECONDS)
        if entries:
            self._after = entries[-1][0]
        return [payload for _, payload in entries]


def _inbox(node: UUID) -> str:
    return f"tutorium:inbox:{node}"
