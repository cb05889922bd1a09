"""Putting and removing hosted courses and chatbots. Their settings are JSON text to this layer."""

from uuid import UUID

from tutorium.db.erasure import CONVERSATIONS_PER_BATCH
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.secret_key import SecretKey

_SQL = load_queries("hosted")


class HostedTable:
    def __init__(self, database: Database, key: SecretKey) -> None:
        self._execute, self._seal = database.execute, key.seal

    async def put_course(self, id: str, settings: str) -> None:
        await self._execute(_SQL["put_course"], [id, settings])

    async def remove_course(self, id: str) -> bool:
        return bool(await self._execute(_SQL["remove_course"], [id]))

    async def put_chatbot(self, id: UUID, key: str, course: str | None, settings: str) -> None:
        await self._execute(_SQL["put_chatbot"], [id, key, course, self._seal(settings)])

    async def make_course(self, id: UUID, key: str, course: str, chatbot: str) -> bool:
        """A course and its chatbot under one key. Returns False if that is taken."""
        params = {"id": id, "key": key, "course": course, "chatbot": self._seal(chatbot)}
        return bool(await self._execute(_SQL["make_course"], params))

    async def erase_conversations(self, *chatbot_ids: UUID) -> None:
        batch = {"ids": list(chatbot_ids), "most": CONVERSATIONS_PER_BATCH}
        while await self._execute(_SQL["erase_conversations"], batch):
            pass

    async def unmake_course(self, id: UUID, key: str) -> None:
        await self._execute(_SQL["unmake_course"], {"id": id, "key": key})

    async def remove_example(self) -> None:
        await self._execute(_SQL["remove_example"])

    async def remove_chatbot(self, id: UUID) -> bool:
        return bool(await self._execute(_SQL["remove_chatbot"], {"id": id}))

    async def chatbots_of_course(self, id: str) -> list[str]:
        return [key for (key,) in await self._execute(_SQL["chatbots_of_course"], [id])]


async def erase_trial(database: Database, chatbot_id: UUID) -> None:
    """Leave nothing of a chatbot that was made only to be tried, not even its token counts."""
    for query in "erase_trial", "erase_trial_sums":
        await database.execute(_SQL[query], {"id": chatbot_id})
