"""Whom mail to staff goes to, and when each last got some."""

from uuid import UUID

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.teacher import Role

_SQL = load_queries("mailings")


class Mailings:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def staff(self) -> dict[UUID | None, list[tuple[str, Role]]]:
        """Addresses and roles by chatbot. Administrators are under None."""
        found: dict[UUID | None, list[tuple[str, Role]]] = {}
        for chatbot_id, email, role in await self._execute(_SQL["staff"]):
            found.setdefault(chatbot_id, []).append((email, role))
        return found

    async def waiting(self) -> dict[UUID, int]:
        """How many questions wait, by chatbot."""
        return {row[0]: row[1] for row in await self._execute(_SQL["waiting"])}

    async def take_turn(self, email: str, digest: bytes) -> bool:
        """False if the address got mail within a day, or this same text within a week."""
        return bool(await self._execute(_SQL["take_turn"], [email, digest]))

    async def note_failure(self, email: str, failure: str, *, retry: bool) -> None:
        """With `retry`, the address gets its turn back."""
        await self._execute(_SQL["note_failure"], [failure, retry, email])
