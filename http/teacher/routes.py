"""The API behind the teacher's page."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Generic, Literal, TypeVar
from uuid import UUID

import msgspec
import trio
from msgspec import Meta, Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import NotFound
from tutorium.db.teacher_views import (
    CitedPage,
    Day,
    Exchange,
    LimitReached,
    Listed,
    Only,
    Place,
    TeacherViews,
    Totals,
)
from tutorium.http.auth.staff import Staff
from tutorium.http.downloads import Download, download
from tutorium.http.learner.attachments import Content, content_of
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.calendar import CourseCalendar, calendar_of
from tutorium.http.teacher.export import Batches, as_csv, as_json
from tutorium.http.teacher.paging import Paged, cursor_of
from tutorium.http.teacher.shapes import Question, question
from tutorium.http.teacher.taught import TaughtChatbot, describe, describe_all
from tutorium.http.teacher.topics import Topics, topics_of

Row = TypeVar("Row", Exchange, Listed)
Shown = TypeVar("Shown")

PAGE_ROWS = 25
EXPORT_ROWS = 200
TOP_PAGES = 10
MAX_DAYS = 3660

_TABLES: dict[str, type[Struct]] = {"questions": Question, "days": Day, "pages": CitedPage}


class _Query(Paged):
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] = 30
    only: Only = "all"
    separator: Literal["comma", "semicolon"] = "comma"


class Listing(Struct, Generic[Shown]):
    items: list[Shown]
    cursor: str | None


class Overview(Struct):
    chatbot: TaughtChatbot
    days: list[Day]
    totals: Totals
    pages: list[CitedPage]
    limits: list[LimitReached]


def _page(rows: Sequence[Row], show: Callable[[Row], Shown]) -> Listing[Shown]:
    """`rows` has one more than a page if there is another."""
    cursor = None
    if len(rows) > PAGE_ROWS:
        last = rows[PAGE_ROWS - 1]
        cursor = cursor_of(last.created_at, last.id)
    return Listing([show(row) for row in rows[:PAGE_ROWS]], cursor)


def _listed(row: Listed) -> Listed:
    began, used = row.created_at.astimezone(UTC), row.updated_at.astimezone(UTC)
    return msgspec.structs.replace(row, created_at=began, updated_at=used)


async def _batches(views: TeacherViews, table: str, only: Only) -> Batches:
    """At least one. No connection is held while a slow reader takes a batch."""
    if table != "questions":
        yield await views.days() if table == "days" else await views.pages(None)
        return
    place = Place()
    while True:
        batch = await views.exchanges(only, place, EXPORT_ROWS)
        yield [question(each) for each in batch]
        if len(batch) < EXPORT_ROWS:
            return
        place = Place(batch[-1].created_at, batch[-1].id)


async def _with_other_use(views: TeacherViews, questions: Batches) -> Batches:
    """A last row, if tokens went on anything but these questions, makes the columns add up.

    They do on suggestions, and on questions that were since taken back, erased or purged.
    """
    read = written = 0
    async for batch in questions:
        read += sum(each.input_tokens for each in batch if isinstance(each, Question))
        written += sum(each.output_tokens for each in batch if isinstance(each, Question))
        yield batch
    days = await views.days()
    read = sum(day.input_tokens for day in days) - read
    written = sum(day.output_tokens for day in days) - written
    if read or written:
        now = datetime.now(UTC)
        yield [Question(now, None, None, None, None, [], False, None, "other use", read, written)]


def teacher_routes(services: Services) -> Blueprint:
    routes = Blueprint("teacher", __name__, url_prefix="/teacher/api/chatbots")
    catalog = services.catalog

    grouping = trio.Lock()  # it takes seconds of CPU, which learners need more

    def views_of(chatbot: Chatbot, query: QueryString[_Query]) -> TeacherViews:
        days, transcripts = query.read().days, chatbot.settings.transcripts
        return TeacherViews(services.database, chatbot.id, days, transcripts)

    @routes.get("")
    @operation("teacher", assistants=True)
    async def list_taught(caller: Staff) -> list[TaughtChatbot]:
        """The chatbots that the caller teaches."""
        return await describe_all(caller.chatbots, catalog, caller.roles)

    @routes.get("/<bot>/overview")
    @operation("teacher", assistants=True)
    async def get_overview(chatbot: Chatbot, caller: Staff, query: QueryString[_Query]) -> Overview:
        """Use by day, totals, the most cited pages, and learners who are at their limit."""
        views = views_of(chatbot, query)
        # One after the other, so that a teacher takes only one connection from the learners.
        days, totals, pages = await views.days(), await views.totals(), await views.pages(TOP_PAGES)
        limits = [await views.limit_reached(cap) for cap in catalog.ledger.caps(chatbot, None)]
        return Overview(
            await describe(chatbot, catalog, caller.roles[chatbot.id]), days, totals, pages, limits
        )

    @routes.get("/<bot>/questions")
    @operation("teacher", assistants=True, audited=True)
    async def list_questions(chatbot: Chatbot, query: QueryString[_Query]) -> Listing[Question]:
        """Questions and their answers, newest first."""
        views, asked = views_of(chatbot, query), query.read()
        return _page(await views.exchanges(asked.only, asked.place, PAGE_ROWS + 1), question)

    @routes.get("/<bot>/topics")
    @operation("teacher", assistants=True, audited=True)
    async def list_topics(chatbot: Chatbot, query: QueryString[_Query]) -> Topics:
        """The period's questions, grouped by what they are about."""
        views = views_of(chatbot, query)
        async with grouping:
            return await topics_of(views, query.read().only, chatbot.course)

    @routes.get("/<bot>/calendar")
    @operation("teacher")
    async def get_calendar(chatbot: Chatbot) -> CourseCalendar:
        """The course's dates, with the teacher's corrections."""
        await services.catalog.sync()
        layers = services.catalog.layers(chatbot)
        editor = catalog.library.editor(chatbot.course.id) if chatbot.course else None
        return await calendar_of(chatbot, layers.changes.revision, editor)

    @routes.get("/<bot>/conversations")
    @operation("teacher", assistants=True, audited=True)
    async def list_transcripts(chatbot: Chatbot, query: QueryString[_Query]) -> Listing[Listed]:
        """The conversations that the teacher may read, newest first."""
        views = views_of(chatbot, query)
        return _page(await views.conversations(query.read().place, PAGE_ROWS + 1), _listed)

    @routes.get("/<bot>/conversations/<uuid:conversation>")
    @operation("teacher", assistants=True, audited=True)
    async def get_transcript(
        chatbot: Chatbot, conversation: UUID, query: QueryString[_Query]
    ) -> Listing[Question]:
        """One conversation's questions and answers, newest first."""
        views = views_of(chatbot, query)
        if found := await views.transcript(conversation, query.read().place, PAGE_ROWS + 1):
            return _page(found, question)
        raise NotFound("That conversation is erased or hidden, or has no question.")

    @routes.get("/<bot>/attachments/<uuid:attachment>")
    @operation("teacher", assistants=True)
    async def get_sent_attachment(chatbot: Chatbot, attachment: UUID) -> Content:
        """A file that a learner sent, if the teacher may read its conversation."""
        table = services.intake.table
        readable = chatbot.settings.transcripts
        return content_of(await table.for_teacher(chatbot.id, attachment) if readable else None)

    @routes.get("/<bot>/export/<name>")
    @operation("teacher", assistants=True)
    async def export_table(chatbot: Chatbot, name: str, query: QueryString[_Query]) -> Download:
        """A table as a file, such as `questions.csv` or `days.json`."""
        views, asked = views_of(chatbot, query), query.read()
        what, _, kind = name.partition(".")
        if what not in _TABLES or kind not in ("csv", "json"):
            raise NotFound(f"The exports are {', '.join(_TABLES)}, each as .csv or .json.")
        batches = _batches(views, what, asked.only)
        if kind == "json":
            return await download(name, "application/json", as_json(batches))
        if (what, asked.only) == ("questions", "all"):
            batches = _with_other_use(views, batches)
        lines = as_csv(_TABLES[what], batches, "," if asked.separator == "comma" else ";")
        return await download(name, "text/csv; charset=utf-8", lines)

    return routes
