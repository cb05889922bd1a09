"""Routes that make, show, annotate and delete conversations."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct
from msgspec.structs import replace
from quart import Blueprint

from tutorium.actors.commands import Delete
from tutorium.actors.suggestions import MESSAGES_NEEDED
from tutorium.actors.withdrawn import without_withdrawn
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid, NotFound, Refused, Unauthorized
from tutorium.core.records import Conversation, Principal
from tutorium.core.telemetry import tolerate
from tutorium.db.display import Transcript
from tutorium.http.auth.access import anonymous_token
from tutorium.http.auth.rates import Rate
from tutorium.http.learner import shapes
from tutorium.http.learner.language import language_of
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services

MAX_TITLE_CHARACTERS = 200
MAX_LISTED = 500
MAX_PAGE_TURNS = 100
# Showing a whole conversation costs in proportion to its length, so long ones are rationed.
LONG_MESSAGES = 500
LONG_READS = Rate(20, 10, "You are reloading a long conversation too often.")


class Feedback(Struct):
    rating: Literal[1, -1] | None


class _Which(Struct):
    conversation_id: Annotated[UUID | None, Meta(description="By default, the newest.")] = None
    turn_id: Annotated[UUID | None, Meta(description="Show only this turn.")] = None


class _WhichPage(Struct):
    conversation_id: Annotated[UUID | None, Meta(description="By default, the newest.")] = None
    before: (
        Annotated[int, Meta(ge=1, le=2**31 - 1, description="A later page's `earlier`.")] | None
    ) = None
    turns: Annotated[int, Meta(ge=1, le=MAX_PAGE_TURNS)] = 20


class _Whose(Struct):
    chatbot_id: Annotated[str | None, Meta(description="Only this chatbot's.")] = None


def conversation_routes(services: Services) -> Blueprint:
    routes = Blueprint("conversations", __name__)
    registry, access, display = services.registry, services.access, services.display
    one = "/<bot>/conversations/<uuid:conversation>"

    async def suggest_quietly(chatbot: Chatbot, transcript: Transcript, asker: Principal) -> None:
        failures = tolerate(
            "suggestions failed", Exception, conversation_id=transcript.conversation.id
        )
        with failures, suppress(Refused):  # a spent allowance, or a model's failure that is logged
            await services.suggester.suggest(chatbot, transcript, asker)

    @routes.post("/<bot>/conversations/new")
    @operation("admitted")
    async def new_conversation(bot: str) -> shapes.Conversation:
        """Begin a conversation."""
        chatbot = services.chatbot(bot)
        chatbot.check_published()
        principal, token = await access.enrol(chatbot)
        made = await registry.create(chatbot, principal, language=language_of(chatbot))
        return shapes.conversation(made, token)

    @routes.get("/<bot>/conversations")
    @operation("admitted")
    async def get_info(bot: str, query: QueryString[_Which]) -> shapes.Info:
        """A conversation and its messages."""
        return await info(bot, query)

    @routes.get("/<bot>/conversations/current")
    @operation("admitted")
    async def get_current_info(bot: str, query: QueryString[_Which]) -> shapes.Info:
        """The same as getInfo."""
        return await info(bot, query)

    async def info(bot: str, query: QueryString[_Which]) -> shapes.Info:
        chatbot = services.chatbot(bot)
        principal = await access.identify(chatbot)
        which = query.read()
        conversation_id, turn_id = which.conversation_id, which.turn_id
        transcript = None
        if principal is not None:
            read = partial(display.transcript, chatbot.id, principal.key)
            newest = LONG_MESSAGES if turn_id is None else None
            transcript = await read(conversation_id, turn_id, newest=newest)
            if transcript and transcript.start > 1:
                await access.rates.take((LONG_READS, ("long reads", principal.key)))
                transcript = await read(transcript.conversation.id)
        if principal and transcript and chatbot.settings.compat and turn_id is None:
            with suppress(Refused):
                if services.suggester.is_due(chatbot, transcript):
                    await services.admit(chatbot, principal)
                    services.background.start_soon(suggest_quietly, chatbot, transcript, principal)
        transcript = transcript and await without_withdrawn(chatbot, transcript)
        return shapes.info(chatbot, transcript, anonymous_token())

    @routes.get("/<bot>/conversations/page")
    @operation("admitted")
    async def get_info_page(bot: str, query: QueryString[_WhichPage]) -> shapes.InfoPage:
        """A conversation's last turns, or those before a later page."""
        chatbot = services.chatbot(bot)
        principal = await access.identify(chatbot)
        which, transcript = query.read(), None
        if principal is not None:
            transcript = await display.transcript(
                chatbot.id,
                principal.key,
                which.conversation_id,
                turns=which.turns,
                before=which.before,
            )
        transcript = transcript and await without_withdrawn(chatbot, transcript)
        return shapes.page(chatbot, transcript, anonymous_token())

    @routes.get("/<bot>/conversations/current/id")
    @operation("admitted")
    async def get_current_id(bot: str) -> UUID | None:
        """The id of the caller's newest conversation."""
        chatbot = services.chatbot(bot)
        principal = await access.identify(chatbot)
        newest = await display.conversations([chatbot.id], principal.key, 1) if principal else []
        return newest[0].id if newest else None

    @routes.get("/conversations/all")
    @operation("admitted")
    async def list_conversations(query: QueryString[_Whose]) -> list[shapes.Conversation]:
        """The caller's newest conversations."""
        named = query.read().chatbot_id
        by_learner: dict[str, list[UUID]] = {}
        for chatbot in [services.chatbot(named)] if named else services.chatbots:
            try:
                if principal := await access.identify(chatbot):
                    by_learner.setdefault(principal.key, []).append(chatbot.id)
            except Unauthorized:
                if named:
                    raise
        found: list[Conversation] = []
        for learner, chatbot_ids in by_learner.items():
            found += await display.conversations(chatbot_ids, learner, MAX_LISTED)
        found.sort(key=lambda each: each.created_at, reverse=True)
        return [shapes.conversation(each, anonymous_token()) for each in found[:MAX_LISTED]]

    @routes.put(f"{one}/update-title")
    @operation("owner")
    async def set_title(bot: str, conversation: UUID, body: Body[str]) -> None:
        """Rename a conversation."""
        chatbot = services.chatbot(bot)
        principal = await access.require(chatbot)
        # Clients send a whole first message as the title.
        title = " ".join((await body.read()).split())[:MAX_TITLE_CHARACTERS]
        if not (title and await display.set_title(chatbot.id, principal.key, conversation, title)):
            await services.owned(bot, conversation)  # raises, if that was the reason
            raise Invalid("The title is empty.")

    @routes.put(f"{one}/messages/<uuid:message>/feedback")
    @operation("owner")
    async def rate_answer(
        bot: str, conversation: UUID, message: UUID, body: Body[Feedback]
    ) -> None:
        """Mark an answer up or down."""
        await services.owned(bot, conversation)
        rating = (await body.read()).rating
        if not await display.rate(conversation, message, rating):
            raise NotFound("This conversation has no such answer.")

    @routes.post(f"{one}/suggestions")
    @operation("owner")
    async def suggest(bot: str, conversation: UUID) -> list[shapes.Suggestion]:
        """Suggest next messages."""
        chatbot, principal = await services.owned(bot, conversation)
        transcript = await display.transcript(
            chatbot.id, principal.key, conversation, newest=MESSAGES_NEEDED
        )
        if transcript is None:
            raise NotFound("There is no such conversation.")
        if services.suggester.is_due(chatbot, transcript):
            await services.admit(chatbot, principal)
        made = await services.suggester.suggest(chatbot, transcript, principal)
        shown = await without_withdrawn(chatbot, replace(transcript, suggestions=made))
        return [shapes.suggestion(each) for each in shown.suggestions]

    @routes.delete(one)
    @operation("owner")
    async def delete_conversation(bot: str, conversation: UUID) -> None:
        """Erase a conversation."""
        chatbot = services.chatbot(bot)
        await registry.delete(chatbot, conversation, Delete(await access.require(chatbot)))

    return routes
