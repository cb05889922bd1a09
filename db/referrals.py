"""Referrals: questions that have come before a teacher, and the teacher's answers.

A referral stands beside its conversation's history, and is erased with it. An answer is stored here
first, and stays undelivered until the conversation's actor has stored it too. Every write
can be repeated.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias
from uuid import UUID

import msgspec
from msgspec import Struct

from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.teacher_views import Place

_SQL = load_queries("referrals")

ReferralState: TypeAlias = Literal["waiting", "answered", "dismissed"]


class Referral(Struct, frozen=True):
    id: UUID  # that of the question's turn
    conversation_id: UUID
    chatbot_id: UUID
    question: str
    created_at: datetime
    sent: bool = True  # by the learner; otherwise the teacher came upon it
    tutor_answer: str = ""
    note: str = ""
    language: str = "en"
    closed_at: datetime | None = None
    answer: str | None = None
    answer_id: UUID | None = None  # of the turn that holds the answer
    page_title: str | None = None
    seen: bool = False
    corrects: UUID | None = None  # the first `answer_id`, once the answer has been corrected
    readable: bool = False  # whether a teacher may read the rest of its conversation

    @property
    def state(self) -> ReferralState:
        if self.answer is not None:
            return "answered"
        return "dismissed" if self.closed_at else "waiting"


class Waiting(NamedTuple):
    in_all: int
    of_learner: int


async def _read(database: Database, query: str, params: dict[str, object]) -> list[Referral]:
    rows = await database.execute(_SQL[query], params)
    return [msgspec.json.decode(row, type=Referral) for (row,) in rows]


class LearnersReferrals:
    """One learner's, with one chatbot. The caller has checked that `conversation_id` is theirs."""

    def __init__(
        self, database: Database, chatbot_id: UUID, learner: str, conversation_id: UUID | None
    ) -> None:
        self._database = database
        self._scope = {"chatbot": chatbot_id, "learner": learner, "conversation": conversation_id}

    async def current(self, most: int) -> list[Referral]:
        """The conversation's, and elsewhere those that wait or have an unseen answer."""
        return await _read(self._database, "of_learner", self._scope | {"id": None, "most": most})

    async def one(self, id: UUID) -> Referral | None:
        found = await _read(self._database, "of_learner", self._scope | {"id": id, "most": 1})
        return found[0] if found else None

    async def waiting(self, besides: UUID) -> Waiting:
        [row] = await self._database.execute(_SQL["count_waiting"], self._scope | {"id": besides})
        return Waiting(*row)

    async def send(self, id: UUID, note: str, language: str) -> None:
        """Does nothing if it is sent already, or the conversation has no such question."""
        given = {"id": id, "note": note, "language": language, "sent": True, "transcripts": False}
        await self._database.execute(_SQL["open"], self._scope | given)

    async def withdraw(self, id: UUID) -> None:
        """Only one that is waiting."""
        await self._database.execute(_SQL["withdraw"], self._scope | {"id": id})

    async def mark_seen(self, id: UUID) -> bool:
        """Whether it has an answer."""
        return bool(await self._database.execute(_SQL["mark_seen"], self._scope | {"id": id}))


class TeachersReferrals:
    """One chatbot's, as far as its teachers may read them. Write only to one that `one` gave."""

    def __init__(self, database: Database, chatbot_id: UUID, transcripts: bool) -> None:
        self._database = database
        self._scope = {"chatbot": chatbot_id, "transcripts": transcripts}

    async def page(self, below: Place, most: int, *, waiting: bool) -> list[Referral]:
        """The waiting by when they were sent, or the closed by when that was; newest first."""
        place = {"before": below.created_at, "before_id": below.id}
        asked = {"id": None, "waiting": waiting, "most": most}
        return await _read(self._database, "for_teacher", self._scope | place | asked)

    async def one(self, id: UUID) -> Referral | None:
        asked = {"id": id, "most": 1} | dict.fromkeys(("waiting", "before", "before_id"))
        found = await _read(self._database, "for_teacher", self._scope | asked)
        return found[0] if found else None

    async def waiting(self) -> int:
        nobody = {"id": UUID(int=0), "learner": ""}
        [(count, _)] = await self._database.execute(_SQL["count_waiting"], self._scope | nobody)
        return int(count)

    async def take_up(self, id: UUID, language: str) -> None:
        """Make a referral of a readable question that nobody has sent."""
        given = {"id": id, "note": "", "language": language, "sent": False, "conversation": None}
        await self._database.execute(_SQL["open"], self._scope | given)

    async def answer(self, id: UUID, text: str, replaces: str | None = None) -> None:
        """Does nothing if it has an answer, other than the one that this `replaces`."""
        await self._database.execute(_SQL["answer"], {"id": id, "text": text, "replaces": replaces})

    async def dismiss(self, id: UUID) -> None:
        await self._database.execute(_SQL["dismiss"], {"id": id})

    async def note_page(self, id: UUID, title: str) -> None:
        await self._database.execute(_SQL["note_page"], {"id": id, "title": title})


class AnswerOutbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def undelivered(self, chatbot_ids: Collection[UUID], most: int) -> list[Referral]:
        """Oldest first."""
        params = {"chatbots": list(chatbot_ids), "most": most}
        return await _read(self._database, "undelivered", params)

    async def mark_delivered(self, referral: Referral) -> None:
        """Not if its answer has been corrected meanwhile."""
        await self._database.execute(_SQL["mark_delivered"], [referral.id, referral.answer_id])
