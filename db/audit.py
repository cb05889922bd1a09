"""The audit record: who changed, exported or read what, and when."""

from datetime import datetime
from uuid import UUID

from msgspec import Struct

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.teacher_views import Place

_SQL = load_queries("audit")

COMMAND_LINE = "The server's command line"


class AuditEntry(Struct, frozen=True):
    id: UUID
    time: datetime
    who: str
    action: str
    subject: str
    course: str | None


class AuditTable:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute

    async def add(
        self,
        who: str,
        action: str,
        subject: str = "",
        *,
        chatbot_id: UUID | None = None,
        course: str | None = None,
        once: bool = False,
    ) -> None:
        """With `once`, an equal entry of the last ten minutes stands for this one."""
        entry = {"who": who, "action": action, "subject": subject, "course": course}
        await self._execute(_SQL["add"], entry | {"chatbot": chatbot_id, "once": once})

    async def page(self, chatbot_id: UUID | None, below: Place, most: int) -> list[AuditEntry]:
        """One chatbot's entries, or all; newest first."""
        place = {"before": below.created_at, "before_id": below.id}
        rows = await self._execute(_SQL["page"], place | {"chatbot": chatbot_id, "most": most})
        return [AuditEntry(*row) for row in rows]
