"""What a teacher sees of one chatbot, read from the conversations themselves.

Nothing is counted as turns are written, so erasing a conversation takes it out of every view.
Words are withheld by the queries, and so never reach the code that lays out a page or a file.
"""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal, NamedTuple, TypeAlias
from uuid import UUID

import msgspec
from msgspec import Struct

from tutorium.core.records import Body, Cap, Ending
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

_SQL = load_queries("teacher_views")

Only: TypeAlias = Literal["all", "uncovered", "marked_down"]


class Place(NamedTuple):
    """Lists run from the newest, and go on below a place."""

    created_at: datetime = datetime(9999, 1, 1, tzinfo=UTC)
    id: UUID = UUID(int=0)


class Day(Struct):
    day: date
    questions: int = 0
    uncovered: int = 0
    failed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


class Totals(Struct, frozen=True):
    learners: int
    conversations: int
    marked_up: int
    marked_down: int


class LimitReached(Struct, frozen=True):
    """How many learners have used up one of their allowances."""

    period: str
    tokens: int
    resets_at: datetime
    now: int
    this_week: int


class CitedPage(Struct, frozen=True):
    title: str
    citations: int
    url: str
    page_id: str | None


class Listed(Struct, frozen=True):
    id: UUID
    created_at: datetime
    updated_at: datetime
    learner: str
    questions: int
    opening: str | None


class CitedPassage(Struct, frozen=True):
    number: int
    title: str
    heading: str | None
    location: str | None
    used: bool  # whether the answer has its marker
    passage: str  # the same for one text of one page


class Words(Struct, frozen=True):
    conversation_id: UUID
    learner: str  # a pseudonym
    bodies: list[Body]
    teacher_answer: str | None


class Exchange(Struct, frozen=True):
    """A turn that has ended or awaits the learner, or in a transcript one that is running."""

    id: UUID
    created_at: datetime
    ending: Ending | None
    uncovered: bool
    rating: int | None
    input_tokens: int
    output_tokens: int
    sources: list[CitedPassage]
    words: Words | None  # None where the teacher may not read them


class Asked(NamedTuple):
    id: UUID
    conversation_id: UUID
    created_at: datetime
    learner: str  # a pseudonym
    uncovered: bool
    teacher_answer: str | None
    question: str  # its start and its end, if it is long


class TeacherViews:
    """Of the last `days` days in UTC, today included."""

    def __init__(self, database: Database, chatbot_id: UUID, days: int, transcripts: bool) -> None:
        self._execute = database.execute
        self._transcripts = transcripts
        today = datetime.combine(datetime.now(UTC), time(), UTC)
        self._starts = [today - timedelta(days=ago) for ago in reversed(range(days))]
        self._scope = {"chatbot": chatbot_id, "since": self._starts[0]}

    async def days(self) -> list[Day]:
        days = {start: Day(start.date()) for start in self._starts}
        for start, *counts in await self._by_day("questions_by_day"):
            day = days.setdefault(start, Day(start.date()))  # midnight may just have passed
            day.questions, day.uncovered, day.failed = counts
        for start, *sums in await self._by_day("tokens_by_day"):
            day = days.setdefault(start, Day(start.date()))
            day.input_tokens, day.output_tokens, day.cached_tokens = sums
        return list(days.values())

    async def _by_day(self, query: str) -> list[tuple[Any, ...]]:
        rows = await self._execute(_SQL[query], self._scope)
        return [(start.astimezone(UTC), *counts) for start, *counts in rows]

    async def totals(self) -> Totals:
        [people] = await self._execute(_SQL["people"], self._scope)
        [ratings] = await self._execute(_SQL["ratings"], self._scope)
        return Totals(*people, *ratings)

    async def limit_reached(self, cap: Cap) -> LimitReached:
        params = {"period": cap.period, "start": cap.since, "tokens": cap.tokens}
        [counts] = await self._execute(_SQL["limit_reached"], self._scope | params)
        return LimitReached(cap.period, cap.tokens, cap.until, *counts)

    async def pages(self, most: int | None) -> list[CitedPage]:
        rows = await self._execute(_SQL["pages"], self._scope | {"most": most})
        return [CitedPage(*row) for row in rows]

    def _page(self, below: Place, most: int) -> dict[str, object]:
        return self._scope | {"before": below.created_at, "before_id": below.id, "most": most}

    async def conversations(self, below: Place, most: int) -> list[Listed]:
        """Those used in the period that the teacher may read, by when they began."""
        if not self._transcripts:
            return []
        rows = await self._execute(_SQL["conversations"], self._page(below, most))
        return [msgspec.json.decode(row, type=Listed) for (row,) in rows]

    async def exchanges(self, only: Only, below: Place, most: int) -> list[Exchange]:
        return await self._exchanges(self._page(below, most) | {"only": only})

    async def asked(self, only: Only, most: int) -> tuple[int, list[Asked]]:
        """How many questions there are, and the newest of those that the teacher may read."""
        params = self._scope | {"only": only, "most": most}
        [(count,)] = await self._execute(_SQL["count_asked"], params)
        rows = await self._execute(_SQL["asked"], params) if self._transcripts else []
        return count, [Asked(*row) for row in rows]

    async def transcript(self, conversation_id: UUID, below: Place, most: int) -> list[Exchange]:
        """Of any age. Empty unless the teacher may read it."""
        whole = {"conversation": conversation_id, "since": datetime.fromtimestamp(0, UTC)}
        found = await self._exchanges(self._page(below, most) | whole)
        return [each for each in found if each.words is not None]

    async def _exchanges(self, params: dict[str, object]) -> list[Exchange]:
        defaults = {"only": "all", "conversation": None, "transcripts": self._transcripts}
        rows = await self._execute(_SQL["exchanges"], defaults | params)
        return [msgspec.json.decode(row, type=Exchange) for (row,) in rows]
