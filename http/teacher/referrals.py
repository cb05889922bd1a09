"""Routes by which a teacher answers learners' questions, and makes pages of the answers."""

from collections.abc import Container
from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.citations import MARKER
from tutorium.core.errors import AlreadyAnswered, Forbidden, Invalid, NotFound
from tutorium.db.referrals import Referral, ReferralState, TeachersReferrals
from tutorium.http.auth.staff import Staff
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
    replaces: Annotated[str | None, Meta(description="The answer that this one corrects.")] = None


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


def _page_name(referral: Referral) -> str:
    return f"answer-{referral.corrects or referral.answer_id}"


def _shown(referral: Referral, pages: Container[str]) -> ReferredQuestion:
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
        referral.page_title if _page_name(referral) in pages else None,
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
    return Answering(text, title, given.replaces)


def referral_routes(services: Services) -> Blueprint:
    routes = Blueprint("referred", __name__, url_prefix="/teacher/api/chatbots/<bot>/referrals")

    def table(chatbot: Chatbot) -> TeachersReferrals:
        return TeachersReferrals(services.database, chatbot.id, chatbot.settings.transcripts)

    async def existing(referrals: TeachersReferrals, turn: UUID) -> Referral:
        if (found := await referrals.one(turn)) is None:
            raise NotFound(_GONE)
        return found

    async def shown(chatbot: Chatbot, *referrals: Referral) -> list[ReferredQuestion]:
        """The course says which answers are pages, since a page can be removed from it."""
        were_pages = chatbot.course and any(each.page_title for each in referrals)
        pages = await editor_of(services, chatbot).added_pages() if were_pages else set()
        return [_shown(each, pages) for each in referrals]

    @routes.get("")
    @operation("teacher", assistants=True)
    async def list_referrals(chatbot: Chatbot, query: QueryString[_Which]) -> ReferredQuestions:
        """The questions that wait for the teacher, or those dealt with, newest first."""
        referrals, asked = table(chatbot), query.read()
        rows = await referrals.page(asked.place, PAGE_ROWS + 1, waiting=asked.only == "waiting")
        cursor = None
        if len(rows) > PAGE_ROWS:
            last = rows[PAGE_ROWS - 1]
            cursor = cursor_of(last.closed_at or last.created_at, last.id)
        items = await shown(chatbot, *rows[:PAGE_ROWS])
        return ReferredQuestions(items, cursor, await referrals.waiting())

    @routes.put("/<uuid:turn>/answer")
    @operation("teacher", assistants=True)
    async def answer_question(
        chatbot: Chatbot, caller: Staff, turn: UUID, body: Body[Answering]
    ) -> ReferredQuestion:
        """Answer a question that was sent or that the teacher may read, or correct the answer."""
        referrals, given = table(chatbot), _checked(await body.read())
        await referrals.take_up(turn, course_language(chatbot))
        [before] = await shown(chatbot, await existing(referrals, turn))
        # A correction reaches the page that was made of the answer.
        title = given.page_title or (given.replaces and before.page_title)
        if title and caller.roles[chatbot.id] == "assistant":
            raise Forbidden("Only a teacher can add or change a page of the course.")
        editor = editor_of(services, chatbot) if title else None
        await referrals.answer(turn, given.text, given.replaces)
        services.courier.wake()
        answered = await existing(referrals, turn)
        if answered.answer != given.text:
            raise AlreadyAnswered("This question has been answered already.")
        if editor and title:
            with refusals("The answer was sent, but is not a page. "):
                await editor.add_page(_page_name(answered), title=title, text=given.text)
            await referrals.note_page(turn, title)
            answered = await existing(referrals, turn)
        return (await shown(chatbot, answered))[0]

    @routes.post("/<uuid:turn>/dismiss")
    @operation("teacher", assistants=True)
    async def dismiss_question(chatbot: Chatbot, turn: UUID) -> ReferredQuestion:
        """Close a waiting question without an answer. It can still be answered."""
        referrals = table(chatbot)
        await existing(referrals, turn)
        await referrals.dismiss(turn)
        return (await shown(chatbot, await existing(referrals, turn)))[0]

    return routes
