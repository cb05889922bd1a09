"""The actors' store, in PostgreSQL."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import UUID

import msgspec

from tutorium.core.records import Cap, Conversation, Message
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.store import (
    Batch,
    Bill,
    CapReached,
    Change,
    Claim,
    DuplicateKey,
    EpochConflict,
    Grant,
    Hold,
    Receipt,
    Snapshot,
    StoredQuestion,
    Unfinished,
    WorkCheck,
)
from tutorium.db.transaction import Transaction

_SQL = load_queries("store")


_json = msgspec.json.encode


def _check(outcome: str, caps: list[Cap]) -> bool:
    """Raises a refusal, or returns whether a hold was granted."""
    if outcome == "conflict":
        raise EpochConflict
    if outcome == "duplicate":
        raise DuplicateKey
    for cap in caps:
        if outcome == f"cap {cap.period}":
            raise CapReached(cap)
    return outcome == "held"


@dataclass(frozen=True)
class _Batch:
    transaction: Transaction

    async def apply(self, change: Change) -> None:
        [(outcome,)] = await self.transaction.execute(_SQL["batched"], [_json(change).decode()])
        _check(outcome, change.caps)


class PostgresStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def create(self, conversation: Conversation, messages: list[Message]) -> None:
        await self._database.call(_SQL["create"], _json(conversation), _json(messages))

    async def load(self, conversation_id: UUID) -> Snapshot | None:
        found = await self._database.call(_SQL["load"], str(conversation_id).encode())
        return msgspec.json.decode(found, type=Snapshot) if found else None

    async def load_turn(self, conversation_id: UUID, turn_id: UUID | None) -> Snapshot | None:
        params = {"conversation": conversation_id, "turn": turn_id}
        rows = await self._database.execute(_SQL["load_turn"], params)
        return msgspec.json.decode(rows[0][0], type=Snapshot) if rows else None

    async def load_files(self, conversation_id: UUID, ids: Sequence[UUID]) -> dict[UUID, bytes]:
        rows = await self._database.execute(_SQL["load_files"], [conversation_id, list(ids)])
        return dict(rows)

    async def load_questions(self, ids: Sequence[UUID]) -> list[StoredQuestion]:
        found = await self._database.call(_SQL["load_questions"], _json(ids))
        return msgspec.json.decode(found or b"[]", type=list[StoredQuestion])

    async def apply(self, change: Change) -> bool:
        outcome = await self._database.call(_SQL["apply"], _json(change))
        assert outcome is not None
        return _check(outcome.decode(), change.caps)

    async def count_check(self, check: WorkCheck) -> int | None:
        left = await self._database.call(_SQL["count_check"], _json(check))
        return None if left is None else int(left)

    async def uncount_check(self, id: UUID) -> None:
        await self._database.execute(_SQL["uncount_check"], [id])

    async def hold(self, hold: Hold) -> bool:
        outcome = await self._database.call(_SQL["hold"], _json(hold))
        assert outcome is not None
        return _check(outcome.decode(), hold.caps)

    async def claim(self, claims: list[Claim]) -> list[Grant]:
        grants = await self._database.call(_SQL["claim"], _json(claims))
        return msgspec.json.decode(grants or b"[]", type=list[Grant])

    async def add_bill(self, bill: Bill) -> None:
        await self._database.execute(_SQL["add_bill"], [_json(bill).decode()])

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[Batch]:
        async with self._database.transaction() as transaction:
            yield _Batch(transaction)

    async def find_receipt(self, conversation_id: UUID, learner: str, key: str) -> Receipt | None:
        rows = await self._database.execute(_SQL["find_receipt"], [conversation_id, learner, key])
        return Receipt(*rows[0]) if rows else None

    async def beat(self, node: UUID, lease_seconds: float) -> list[Unfinished]:
        params = {"node": node, "lease": lease_seconds}
        [(busy,)] = await self._database.execute(_SQL["beat"], params, urgent=True)
        return msgspec.json.decode(busy, type=list[Unfinished])

    async def probe(self) -> None:
        await self._database.execute(_SQL["probe"])

    async def leave(self, node: UUID) -> None:
        await self._database.execute(_SQL["leave"], [node])

    async def forget_nodes(self) -> None:
        """Expire every lease, when no other process can be using the database."""
        await self._database.execute(_SQL["forget_nodes"])
