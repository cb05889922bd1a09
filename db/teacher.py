"""The ways in to the teacher's page: links, invitations, and sessions with the school's sign-in."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal, TypeAlias
from uuid import UUID

from msgspec import Struct
from msgspec.structs import asdict

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("teacher")

TOKEN_PREFIX = "teacher_"
SESSION_PREFIX = f"{TOKEN_PREFIX}session_"
SESSION_LENGTH = timedelta(hours=12)
MAX_TEACHERS = 200  # of one chatbot

CourseRole: TypeAlias = Literal["teacher", "assistant"]
Role: TypeAlias = Literal[CourseRole, "administrator"]


class Holder(Struct, frozen=True):
    """Whose a token is."""

    id: str
    name: str
    is_administrator: bool
    roles: dict[UUID, CourseRole]  # by chatbot


class Teacher(Struct, frozen=True):
    id: UUID
    name: str
    role: Role
    email: str | None
    group: str | None
    has_link: bool
    created_at: datetime


class StaffAccount(Struct, frozen=True):
    """What the school's provider says of someone."""

    subject: str
    name: str
    email: str | None
    groups: list[str]


def _new_token(prefix: str = TOKEN_PREFIX) -> str:
    return prefix + secrets.token_hex(24)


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

    async def holder(self, token: str) -> Holder | None:
        return await self.holder_of(digest_of(token))

    async def holder_of(self, digest: bytes) -> Holder | None:
        if not (rows := await self._execute(_SQL["holder"], {"token": digest})):
            return None
        # Of two invitations to one chatbot, the teacher's comes last, and holds.
        rows.sort(key=lambda row: row[3] == "teacher")
        roles = {chatbot: role for _, _, chatbot, role in rows if chatbot}
        return Holder(rows[0][0], rows[0][1], any(row[3] == "administrator" for row in rows), roles)

    async def invite(
        self,
        chatbot_id: UUID | None,
        name: str,
        role: Role = "teacher",
        *,
        email: str | None = None,
        group: str | None = None,
        by_link: bool = True,
    ) -> tuple[UUID, str | None] | None:
        """The invitation's id and its link's token, or None if the chatbot has too many."""
        token = _new_token() if by_link else None
        who = {"name": name, "email": email, "group": group, "token": token and digest_of(token)}
        where = {"chatbot": chatbot_id, "role": role, "most": MAX_TEACHERS}
        rows = await self._execute(_SQL["invite"], who | where)
        return (rows[0][0], token) if rows else None

    async def copy_teachers(self, source: UUID, target: UUID, token: str) -> None:
        """Those who were invited by address or group, and the one link with this token."""
        facts = {"source": source, "target": target, "token": digest_of(token)}
        await self._execute(_SQL["copy_teachers"], facts)

    async def teachers(self, chatbot_id: UUID | None) -> list[Teacher]:
        """Of no chatbot, the administrators."""
        return [Teacher(*row) for row in await self._execute(_SQL["teachers"], [chatbot_id])]

    async def revoke(self, chatbot_id: UUID | None, teacher_id: UUID) -> Teacher | None:
        rows = await self._execute(_SQL["revoke"], [chatbot_id, teacher_id])
        return Teacher(*rows[0]) if rows else None

    async def begin_session(self, account: StaffAccount) -> str | None:
        """Its token. Of someone who has no invitation, nothing new is stored."""
        token = _new_token(SESSION_PREFIX)
        session = asdict(account) | {"token": digest_of(token), "length": SESSION_LENGTH}
        await self._execute(_SQL["follow_provider"], session)
        return token if await self._execute(_SQL["begin_session"], session) else None

    async def end_session(self, token: str) -> None:
        await self._execute(_SQL["end_session"], [digest_of(token)])

    async def forget_sessions(self) -> None:
        await self._execute(_SQL["forget_sessions"])
