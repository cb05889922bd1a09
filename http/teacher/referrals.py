"""Routes by which a teacher answers learners' questions, and makes pages of the answers."""

from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.citations import MARKER
from tutorium.core.errors import AlreadyAnswered, Invalid, NotFound
from tutorium.db.referrals import Referral, ReferralState, TeachersReferrals
from tutorium.http.learner.language import course_language
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.material import editor_of, refusals
from tutorium.http.teacher.paging import Paged, cursor_of

PAGE_ROWS = 25
MAX_ANSWER_CHARACTERS = 20_000
MAX_TITLE_CHARACTERS = 200

_GONE = "That question has been withdrawn, erased or hidden."


class _Which(Paged):
    only: Literal["waiting", "closed"] = "waiting"


class Answering(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(description=f"Markdown, to {MAX_ANSWER_CHARACTERS} characters.")]
    page_title: Annotated[str | None, Meta(description="Also make it a page of the course.")] = None


class ReferredQuestion(Struct):
    id: UUID
    time: datetime
    sent: bool  # by the learner
    conversation_id: UUID | None  # only if the teacher may read the conversation
    question: str
    tutor_answer: str
    note: str
    state: ReferralState
    closed_at: datetime | None
    answer: str | None
    page_title: str | None
    seen: bool


class ReferredQuestions(Struct):
    items: list[ReferredQuestion]
    cursor: str | None
    waiting: int


def _shown(referral: Referral) -> ReferredQuestion:
    return ReferredQuestion(
        referral.id,
        referral.created_at.astimezone(UTC),
        referral.sent,
        referral.conversation_id if referral.readable else None,
        referral.question,
        MARKER.sub("", referral.tutor_answer),
        referral.note,
        referral.state,
        referral.closed_at.astimezone(UTC) if referral.closed_at else None,
        referral.answer,
        referral.page_title,
        referral.seen,
    )


def _checked(given: Answering) -> Answering:
    # A marker would name one of the tutor's citations, and this message has none.
    text = MARKER.sub("", given.text).rstrip().lstrip("\r\n")
    title = None if given.page_title is None else " ".join(given.page_title.split())
    limits = {"text": (text, MAX_ANSWER_CHARACTERS), "page_title": (title, MAX_TITLE_CHARACTERS)}
    mistakes = {
        name: f"must have 1 to {most:,} characters"
        for name, (value, most) in limits.items()
        if value is not None and not 0 < len(value) <= most
    }
    if mistakes:
        raise Invalid.at(mistakes)
    return Answering(text, title)


def referral_routes(services: Services) -> Blueprint:
    routes = Blueprint("referred", __name__, url_prefix="/teacher/api/chatbots/<bot>/referrals")

    def table(chatbot: Chatbot) -> TeachersReferrals:
        return TeachersReferrals(services.database, chatbot.id, chatbot.settings.transcripts)

    async def existing(referrals: TeachersReferrals, turn: UUID) -> Referral:
        if (found := await referrals.one(turn)) is None:
            raise NotFound(_GONE)
        return found

    @routes.get("")
    @operation("teacher")
    async def list_referrals(chatbot: Chatbot, query: QueryString[_Which]) -> ReferredQuestions:
        """The questions that wait for the teacher, or those dealt with, newest first."""
        referrals, asked = table(chatbot), query.read()
        rows = await referrals.page(asked.place, PAGE_ROWS + 1, waiting=asked.only == "waiting")
        cursor = None
        if len(rows) > PAGE_ROWS:
            last = rows[PAGE_ROWS - 1]
            cursor = cursor_of(last.closed_at or last.created_at, last.id)
        items = [_shown(each) for each in rows[:PAGE_ROWS]]
        return ReferredQuestions(items, cursor, await referrals.waiting())

    @routes.put("/<uuid:turn>/answer")
    @operation("teacher")
    async def answer_question(
        chatbot: Chatbot, turn: UUID, body: Body[Answering]
    ) -> ReferredQuestion:
        """Answer, once, a question that was sent or that the teacher may read."""
        referrals, given = table(chatbot), _checked(await body.read())
        editor = editor_of(services, chatbot) if given.page_title else None
        await referrals.take_up(turn, course_language(chatbot))
        await existing(referrals, turn)
        await referrals.answer(turn, given.text)
        services.courier.wake()
        answered = await existing(referrals, turn)
        if answered.answer != given.text:
            raise AlreadyAnswered("This question has been answered already.")
        if editor and given.page_title:
            with refusals("The answer was sent, but is not a page. "):
                name = f"answer-{answered.answer_id}"
                await editor.add_page(name, title=given.page_title, text=given.text)
            await referrals.note_page(turn, given.page_title)
            answered = await existing(referrals, turn)
        return _shown(answered)

    @routes.post("/<uuid:turn>/dismiss")
    @operation("teacher")
    async def dismiss_question(chatbot: Chatbot, turn: UUID) -> ReferredQuestion:
        """Close a waiting question without an answer. It can still be answered."""
        referrals = table(chatbot)
        await existing(referrals, turn)
        await referrals.dismiss(turn)
        return _shown(await existing(referrals, turn))

    return routes
