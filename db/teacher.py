"""The links to the teacher's page: the administrator's, and invited teachers'."""

import hashlib
import secrets
from datetime import datetime
from uuid import UUID

from msgspec import Struct

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("teacher")

TOKEN_PREFIX = "teacher_"
MAX_TEACHERS = 200  # of one chatbot


class Link(Struct, frozen=True):
    """Whose a token is. Both are None for the administrator's."""

    teacher: UUID | None
    chatbot: UUID | None


class Teacher(Struct, frozen=True):
    id: UUID
    name: str
    created_at: datetime


def _new_token() -> str:
    return TOKEN_PREFIX + secrets.token_hex(24)


def digest_of(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


class TeacherTable:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def issue_token(self) -> tuple[str, str | None]:
        """A token that replaces the old one, and the address that was last served."""
        token = _new_token()
        [(address,)] = await self._execute(_SQL["issue_token"], [digest_of(token)])
        return token, address

    async def note_address(self, address: str) -> None:
        await self._execute(_SQL["note_address"], [address])

    async def issue_first_token(self) -> str | None:
        """None if there is one already. Of nodes that start together, one gets it."""
        token = _new_token()
        return token if await self._execute(_SQL["issue_first_token"], [digest_of(token)]) else None

    async def link(self, token: str) -> Link | None:
        return await self.link_of(digest_of(token))

    async def link_of(self, digest: bytes) -> Link | None:
        rows = await self._execute(_SQL["link"], {"token": digest})
        return Link(*rows[0]) if rows else None

    async def invite(self, chatbot_id: UUID, name: str) -> tuple[UUID, str] | None:
        """The new teacher's id and token, or None if the chatbot has too many."""
        token = _new_token()
        new = {"chatbot": chatbot_id, "name": name, "token": digest_of(token), "most": MAX_TEACHERS}
        rows = await self._execute(_SQL["invite"], new)
        return (rows[0][0], token) if rows else None

    async def teachers(self, chatbot_id: UUID) -> list[Teacher]:
        return [Teacher(*row) for row in await self._execute(_SQL["teachers"], [chatbot_id])]

    async def revoke(self, chatbot_id: UUID, teacher_id: UUID) -> bool:
        return bool(await self._execute(_SQL["revoke"], [chatbot_id, teacher_id]))
