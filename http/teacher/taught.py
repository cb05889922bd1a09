"""A chatbot as its teachers see it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal
from uuid import UUID

from msgspec import Struct

from tutorium.chatbots.catalog.catalog import Catalog
from tutorium.chatbots.catalog.layers import Origin, trouble_of
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.settings import TermStage
from tutorium.chatbots.spending.budget import Ledger
from tutorium.chatbots.spending.shares import ceiling, questions
from tutorium.db.teacher import CourseRole


class Spending(Struct):
    unit: Literal["tokens", "money"]
    limit: float
    used: float
    questions: int | None  # about how many the limit pays for
    spent: bool
    paced: bool  # anonymous visitors were lately held back, so that the budget lasts
    period: str
    resets_at: datetime


class TaughtChatbot(Struct):
    id: UUID
    key: str
    name: str
    stage: TermStage
    paused: bool
    paused_until: datetime | None  # if it is paused only by its schedule
    transcripts: bool
    retention_days: int | None
    has_model: bool
    budget: Spending | None
    course_id: str | None
    course_name: str | None
    source: Origin
    problem: str | None  # why it is not served as its settings ask
    role: CourseRole  # the caller's


def _budget(chatbot: Chatbot, ledger: Ledger, refused: set[UUID]) -> Spending | None:
    if (budget := chatbot.budget) is None:
        return None
    return Spending(
        unit="tokens" if budget.money is None else "money",
        limit=ceiling(budget),
        used=ledger.used(chatbot),
        questions=questions(budget),
        spent=ledger.is_spent(chatbot),
        paced=chatbot.id in refused or ledger.is_ahead(chatbot),
        period=budget.period,
        resets_at=ledger.calendar.period(budget.period)[1],
    )


async def describe(
    chatbot: Chatbot, catalog: Catalog, role: CourseRole = "teacher"
) -> TaughtChatbot:
    [described] = await describe_all([chatbot], catalog, {chatbot.id: role})
    return described


async def describe_all(
    chatbots: list[Chatbot], catalog: Catalog, roles: Mapping[UUID, CourseRole]
) -> list[TaughtChatbot]:
    await catalog.ledger.refresh(chatbots, age=0)
    refused = await catalog.addresses.refused_lately()
    return [_described(each, catalog, refused, roles[each.id]) for each in chatbots]


def _described(
    chatbot: Chatbot, catalog: Catalog, refused: set[UUID], role: CourseRole
) -> TaughtChatbot:
    course, trouble = chatbot.course, trouble_of(chatbot)
    return TaughtChatbot(
        id=chatbot.id,
        key=chatbot.key,
        name=chatbot.name,
        stage=chatbot.settings.stage,
        paused=chatbot.paused,
        paused_until=chatbot.resumes_at,
        transcripts=chatbot.settings.transcripts,
        retention_days=chatbot.settings.retention_days or None,
        has_model=chatbot.model is not None,
        budget=_budget(chatbot, catalog.ledger, refused),
        course_id=course.id if course else None,
        course_name=course.name if course else None,
        source=catalog.layers(chatbot).source,
        problem=trouble and f"This tutor {trouble}",
        role=role,
    )
