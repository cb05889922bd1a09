"""The Responses kit's store, in PostgreSQL. Leases run on the database's clock."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

import msgspec

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.responses.server.codec import encode
from tutorium.responses.server.draft import RUNNING
from tutorium.responses.server.screening import Screening
from tutorium.responses.server.seams import Record
from tutorium.responses.wire import Item, Json

_SQL = load_queries("responses")


class PostgresResponseStore:
    """Keeps a response until it is deleted or pruned. The database must be migrated."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def owner_of(self, caller: str, record: Record) -> tuple[UUID | None, str | None]:
        """The chatbot and the learner by which erasure finds it. Only the tutor's have them."""
        return None, None

    async def create(self, caller: str, record: Record, lease_seconds: float) -> bool:
        chatbot_id, learner = self.owner_of(caller, record)
        values = _changing(caller, record.response, lease_seconds) | {
            "chatbot": chatbot_id,
            "learner": learner,
            "conversation": record.conversation and digest(record.conversation),
            "input": encode(record.input),
            "input_ids": _digests(record.input),
            "earlier": record.earlier,
            "replayable": record.replayable,
            "rerun": encode(record.rerun) if record.rerun else None,
        }
        return bool(await self._database.execute(_SQL["create"], values))

    async def update(self, caller: str, response: Json, lease_seconds: float) -> bool:
        values = _changing(caller, response, lease_seconds)
        return bool(await self._database.execute(_SQL["update"], values))

    async def claim(self, lease_seconds: float) -> Record | None:
        rows = await self._database.execute(_SQL["claim"], [timedelta(seconds=lease_seconds)])
        return _record(rows[0]) if rows else None

    async def get(self, caller: str, ids: Sequence[str]) -> list[Record]:
        return await self._select("get", caller, ids=list(ids))

    async def in_conversation(self, caller: str, conversation: str) -> list[Record]:
        return await self._select("in_conversation", caller, conversation=digest(conversation))

    async def with_items(self, caller: str, item_ids: Sequence[str]) -> list[Record]:
        return await self._select("with_items", caller, item_ids=list(map(digest, item_ids)))

    async def delete(self, caller: str, response_id: str) -> None:
        await self._database.execute(_SQL["delete"], {"caller": digest(caller), "id": response_id})

    async def prune(self, age: timedelta) -> None:
        """Delete every caller's responses that are older."""
        await self._database.execute(_SQL["prune"], {"age": age})

    async def rescreen(self, caller: str, screening: Screening) -> None:
        """Bring the responses that an earlier release stored up to what is stored today."""
        while found := await self._select("unscreened", caller):
            [record] = found
            # Item by item, so that no picture is left out for being one too many.
            items = [new for old in record.input for new in await screening.items([old])]
            chatbot_id, learner = self.owner_of(caller, record)
            values = {"input": encode(items), "chatbot": chatbot_id, "learner": learner}
            await self._database.execute(
                _SQL["screened"], values | {"caller": digest(caller), "id": record.id}
            )

    async def _select(self, query: str, caller: str, **values: object) -> list[Record]:
        rows = await self._database.execute(_SQL[query], values | {"caller": digest(caller)})
        return list(map(_record, rows))


def _record(row: tuple[Any, ...]) -> Record:
    response, items, earlier, replayable, abandoned, rerun = row
    decode = msgspec.json.decode
    rerun = rerun and decode(rerun)
    return Record(decode(response), decode(items), earlier, replayable, bool(abandoned), rerun)


def digest(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="surrogatepass")).digest()


def _digests(items: Iterable[Item]) -> list[bytes]:
    return [digest(item["id"]) for item in items]


def _changing(caller: str, response: Json, lease_seconds: float) -> dict[str, Any]:
    return {
        "caller": digest(caller),
        "id": response["id"],
        "response": encode(response),
        "output_ids": _digests(response["output"]),
        "lease": timedelta(seconds=lease_seconds) if response["status"] in RUNNING else None,
    }
