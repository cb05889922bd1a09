"""Which conversation holds which responses, for a tutor that is served as a model."""

from datetime import timedelta
from uuid import UUID

import msgspec

from tutorium.db.kit.store import digest
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("responses")


class Threads:
    def __init__(self, database: Database) -> None:
        self._execute, self._call = database.execute, database.call

    async def begin(self, conversation_id: UUID, response_ids: list[str]) -> None:
        texts = str(conversation_id).encode(), msgspec.json.encode(response_ids)
        await self._call(_SQL["begin_thread"], *texts)

    async def find(self, chatbot_id: UUID, learner: str, response_ids: list[str]) -> UUID | None:
        """The learner's conversation that holds just these responses."""
        values = {"chatbot": chatbot_id, "learner": learner, "ids": response_ids}
        rows = await self._execute(_SQL["find_thread"], values | {"last": response_ids[-1]})
        return rows[0][0] if rows else None

    async def extend(self, conversation_id: UUID, response_ids: list[str], next_id: str) -> bool:
        """False if another response has continued it first."""
        values = {"conversation": conversation_id, "ids": response_ids, "id": next_id}
        return bool(await self._execute(_SQL["extend_thread"], values))

    async def holding(self, response_id: str) -> list[tuple[UUID, UUID]]:
        """The chatbot's and the conversation's id, of each that holds the response's words."""
        return await self._execute(_SQL["threads_holding"], [response_id])

    async def strays(
        self, callers: list[str], learners: str, rest: timedelta
    ) -> list[tuple[UUID, UUID]]:
        """Likewise, the resting conversations whose last response is not stored.

        Only those of learners whose keys start with `learners`.
        """
        values = {"callers": list(map(digest, callers)), "learners": learners, "rest": rest}
        return await self._execute(_SQL["stray_conversations"], values)

    async def erase(self, conversation_id: UUID) -> None:
        """Only for a conversation whose chatbot is gone, and which so can have no actor."""
        await self._execute(_SQL["erase_conversation"], [conversation_id])
