"""Sums of the tokens spent."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

import msgspec

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.store import Bill

_SQL = load_queries("usage")


class UsageTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of_learner(self, chatbot_id: UUID, learner: str, since: datetime) -> int:
        params = {"chatbot": chatbot_id, "learner": learner, "since": since}
        [(total,)] = await self._database.execute(_SQL["of_learner"], params)
        return int(total)

    async def end_errand(self, bill: Bill) -> None:
        """Store what a call outside any turn cost, and end its hold, which has the bill's id."""
        params = {"errand": bill.change_id, "bill": msgspec.json.encode(bill).decode()}
        await self._database.execute(_SQL["end_errand"], params)

    async def known_keys(self) -> dict[UUID, str]:
        """Also of the chatbots that have been removed."""
        return {row[0]: row[1] for row in await self._database.execute(_SQL["known_keys"])}

    async def by_month(
        self, originals: Mapping[UUID, UUID]
    ) -> list[tuple[str, UUID, int, int, int, int]]:
        """Input, output, cached and cache-write tokens. A trial's go under its `originals` id."""
        return await self._database.execute(_SQL["by_month"], [[*originals], [*originals.values()]])
