"""Reading the audit record."""

from uuid import UUID

from msgspec import Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.db.audit import AuditEntry, AuditTable
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.paging import Paged, cursor_of

PAGE_ROWS = 50


class AuditEntries(Struct):
    items: list[AuditEntry]
    cursor: str | None


def audit_routes(services: Services) -> Blueprint:
    routes = Blueprint("audit", __name__, url_prefix="/teacher/api")

    async def page(chatbot_id: UUID | None, asked: Paged) -> AuditEntries:
        rows = await AuditTable(services.database).page(chatbot_id, asked.place, PAGE_ROWS + 1)
        items, more = rows[:PAGE_ROWS], rows[PAGE_ROWS:]
        return AuditEntries(items, cursor_of(items[-1].time, items[-1].id) if more else None)

    @routes.get("/chatbots/<bot>/audit")
    @operation("teacher")
    async def list_course_audit(chatbot: Chatbot, query: QueryString[Paged]) -> AuditEntries:
        """Who changed, exported or read what of this chatbot, newest first."""
        return await page(chatbot.id, query.read())

    @routes.get("/audit")
    @operation("administrator")
    async def list_whole_audit(query: QueryString[Paged]) -> AuditEntries:
        """The same of every chatbot, and of the server's models and staff."""
        return await page(None, query.read())

    return routes
