"""Routes by which a learner sends a question on to the teacher, and learns what came of it."""

from datetime import UTC
from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct
from quart import Blueprint

from tutorium.actors.teacher_answers import as_message, excerpt
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import CannotRefer, NotFound
from tutorium.core.languages import phrase
from tutorium.core.records import Principal
from tutorium.db import referrals as stored
from tutorium.db.referrals import LearnersReferrals, ReferralState
from tutorium.http.auth import rates
from tutorium.http.learner.language import language_of
from tutorium.http.learner.shapes import Time
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services

MAX_NOTE_CHARACTERS = 2_000
MAX_WAITING_OF_LEARNER = 10
MAX_WAITING = 2_000
MAX_LISTED = 100

_YOURS_WAIT = phrase("Too many of your questions are waiting. Withdraw one first.")
_OTHERS_WAIT = phrase("Too many questions are waiting for your teacher. Try later.")


class Referring(Struct, forbid_unknown_fields=True):
    note: Annotated[str, Meta(max_length=MAX_NOTE_CHARACTERS)] = ""


class TeacherAnswer(Struct):
    turn_id: Annotated[UUID, Meta(description="The turn that it has, or will have, in Info.")]
    text: Annotated[str, Meta(description="That turn's message, in Markdown.")]
    seen: bool


class Referral(Struct):
    id: Annotated[UUID, Meta(description="That of the question's turn.")]
    conversation_id: UUID
    time: Time
    question: Annotated[str, Meta(description="Its start, on one line.")]
    state: ReferralState
    answer: TeacherAnswer | None


class _Where(Struct):
    conversation_id: UUID | None = None


def _shown(referral: stored.Referral) -> Referral:
    message = as_message(referral) if referral.state == "answered" else None
    return Referral(
        referral.id,
        referral.conversation_id,
        referral.created_at.astimezone(UTC),
        excerpt(referral.question),
        referral.state,
        TeacherAnswer(message.turn_id, message.text, referral.seen) if message else None,
    )


def referral_routes(services: Services) -> Blueprint:
    routes = Blueprint("referrals", __name__)
    access = services.access
    one = "/<bot>/conversations/<uuid:conversation>/referrals/<uuid:turn>"

    def table(chatbot: Chatbot, learner: Principal, conversation: UUID | None) -> LearnersReferrals:
        return LearnersReferrals(services.database, chatbot.id, learner.key, conversation)

    @routes.get("/<bot>/referrals")
    @operation("admitted")
    async def list_my_referrals(bot: str, query: QueryString[_Where]) -> list[Referral]:
        """A conversation's questions to the teacher, and any others that wait or have news."""
        chatbot = services.chatbot(bot)
        if (principal := await access.identify(chatbot)) is None:
            return []
        found = await table(chatbot, principal, query.read().conversation_id).current(MAX_LISTED)
        return [_shown(each) for each in found]

    @routes.put(one)
    @operation("owner")
    async def refer_question(
        bot: str, conversation: UUID, turn: UUID, body: Body[Referring | None]
    ) -> Referral:
        """Show a question, the tutor's answer to it and a note to the teacher."""
        chatbot, principal = await services.owned(bot, conversation)
        if not chatbot.settings.ask_teacher:
            raise CannotRefer(phrase("This tutor does not send questions on to a teacher."))
        note = (await body.read() or Referring()).note.strip()
        theirs = table(chatbot, principal, conversation)
        buckets = [(rates.REFERRALS_BY_LEARNER, ("referrals", principal.key))]
        if principal.anonymous:
            buckets.append((rates.REFERRALS_BY_ADDRESS, ("referrals", access.address())))
        await access.rates.take(*buckets)
        waiting = await theirs.waiting(besides=turn)
        if waiting.of_learner >= MAX_WAITING_OF_LEARNER:
            raise CannotRefer(_YOURS_WAIT)
        if waiting.in_all >= MAX_WAITING:
            raise CannotRefer(_OTHERS_WAIT)
        await theirs.send(turn, note, language_of(chatbot))
        found = await theirs.one(turn)
        if found is None or found.conversation_id != conversation:
            raise NotFound("This conversation has no such question.")
        return _shown(found)

    @routes.delete(one)
    @operation("owner")
    async def withdraw_referral(bot: str, conversation: UUID, turn: UUID) -> None:
        """Take a waiting question back from the teacher."""
        theirs = table(*await services.owned(bot, conversation), conversation)
        await theirs.withdraw(turn)
        if await theirs.one(turn):
            raise CannotRefer(phrase("Your teacher has already dealt with this question."))

    @routes.put(f"{one}/seen")
    @operation("owner")
    async def mark_answer_seen(bot: str, conversation: UUID, turn: UUID) -> None:
        """Note that the learner has been shown the teacher's answer."""
        theirs = table(*await services.owned(bot, conversation), conversation)
        if not await theirs.mark_seen(turn):
            raise NotFound("The teacher has not answered that question.")

    return routes
