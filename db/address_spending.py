"""What anonymous visitors have lately spent from each address, on all nodes together."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("usage")


class Addition(NamedTuple):
    id: UUID
    chatbot: UUID
    seconds: float  # that it takes to make up for what was spent
    refused: bool


class AddressSpending:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def add(self, additions: Sequence[Addition], *, sweep: bool) -> dict[UUID, float]:
        """Gives each one's seconds in all. `sweep` also deletes the rows that have none left."""
        columns = map(list, zip(*additions, strict=True))
        params = dict(zip(("ids", "chatbots", "seconds", "refused"), columns, strict=True))
        rows = await self._execute(_SQL["add_address_spending"], {**params, "sweep": sweep})
        return {row[0]: row[1] for row in rows}

    async def refused_lately(self) -> set[UUID]:
        """The chatbots that held an address back within the last day."""
        return {id for (id,) in await self._execute(_SQL["refused_lately"])}
