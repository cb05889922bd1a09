"""A question and its answer, as the teacher's page and exports show them."""

from datetime import UTC, datetime
from uuid import UUID

import msgspec
from msgspec import Struct

from tutorium.core.records import Attachment, Body, Call, Output, Text
from tutorium.db.teacher_views import Exchange
from tutorium.http.teacher.numbering import Numbering


class Question(Struct, frozen=True):
    """Where the words are hidden, so is who wrote them: the four after `time` are None."""

    time: datetime
    learner: str | None
    conversation_id: UUID | None
    question: str | None
    answer: str | None
    sources: list[str]
    no_good_passage: bool
    rating: int | None
    ending: str  # "open" while it has none, as when a quiz awaits its answer
    input_tokens: int
    output_tokens: int
    attachments: list[Attachment] = []  # hidden with the words
    id: UUID | None = None  # the turn's, by which the teacher answers it
    teacher_answer: str | None = None


class _Quiz(Struct):
    question: str
    choices: list[str]


def _quiz(call: Call, bodies: list[Body]) -> str | None:
    """Other tools stay out, since their arguments and outputs may name the learner's account."""
    if call.name != "ask_multiple_choice_question":
        return None
    try:
        quiz = msgspec.json.decode(call.arguments, type=_Quiz)
    except (msgspec.DecodeError, RecursionError):
        return None
    replies = (
        b.client_answer for b in bodies if isinstance(b, Output) and b.call_id == call.call_id
    )
    chosen = (next(replies, None) or {}).get("choice_index")
    choices = (
        f"{number + 1}. {choice}{' (chosen)' if number == chosen else ''}"
        for number, choice in enumerate(quiz.choices)
    )
    return "\n".join([quiz.question, *choices])


def _said(role: str, bodies: list[Body]) -> str:
    parts = []
    for body in bodies:
        if isinstance(body, Text) and body.role == role:
            parts.append(body.text)
        elif isinstance(body, Call) and role == "assistant" and (quiz := _quiz(body, bodies)):
            parts.append(quiz)
    return "\n\n".join(parts)


def question(exchange: Exchange) -> Question:
    words, numbering = exchange.words, Numbering(exchange.sources)
    answer = numbering.renumbered(_said("assistant", words.bodies)) if words else None
    if not words:
        for source in exchange.sources:
            if source.used:
                numbering.cite(source.number)
    texts = [body for body in words.bodies if isinstance(body, Text)] if words else []
    return Question(
        exchange.created_at.astimezone(UTC),
        words.learner if words else None,
        words.conversation_id if words else None,
        _said("user", words.bodies) if words else None,
        answer,
        numbering.labels,
        exchange.uncovered,
        exchange.rating,
        exchange.ending or "open",
        exchange.input_tokens,
        exchange.output_tokens,
        [file for text in texts for file in text.attachments or ()],
        exchange.id,
        words.teacher_answer if words else None,
    )
