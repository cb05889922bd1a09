"""All that a page shows once a turn is over, in one statement: by a route, or in the stream."""

from collections.abc import Awaitable, Callable
from uuid import UUID

import trio
from msgspec import Struct
from msgspec.structs import asdict, replace
from quart import Blueprint, request

from tutorium.actors.withdrawn import without_withdrawn
from tutorium.chatbots import chatbot as served
from tutorium.core.errors import Refused, StorageError
from tutorium.core.records import Principal
from tutorium.core.telemetry import tolerate
from tutorium.http.auth.access import anonymous_token
from tutorium.http.learner import shapes
from tutorium.http.learner.allowance import Allowance, allowance
from tutorium.http.learner.chatbots import Chatbot, describe
from tutorium.http.learner.language import language_of
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services

PREFERENCE = "after-turn"
PATIENCE_SECONDS = 2  # the longest that it delays a stream's ending


class AfterTurn(shapes.Info):
    chatbot: Chatbot
    allowance: Allowance | None  # None without a conversation


class _WhichTurn(Struct):
    conversation_id: UUID
    turn_id: UUID


async def _read(
    services: Services,
    chatbot: served.Chatbot,
    principal: Principal | None,
    which: _WhichTurn,
    token: str | None,
    language: str,
) -> AfterTurn:
    ledger, transcript, left = services.registry.node.ledger, None, None
    caps = ledger.caps(chatbot, principal)
    if principal is not None:
        transcript = await services.display.transcript(
            chatbot.id,
            principal.key,
            which.conversation_id,
            which.turn_id,
            used_since=[cap.since for cap in caps],
        )
    if transcript is not None:
        transcript = await without_withdrawn(chatbot, transcript)
        suggestions = await services.suggester.at_hand(chatbot, transcript)
        transcript = replace(transcript, suggestions=suggestions)
        left = allowance(caps, transcript.tokens_used)
    info = shapes.info(chatbot, transcript, token)
    return AfterTurn(**asdict(info), chatbot=describe(chatbot, ledger, language), allowance=left)


def after_turn_if_preferred(
    services: Services,
    chatbot: served.Chatbot,
    principal: Principal,
    conversation_id: UUID,
    turn_id: UUID,
) -> Callable[[], Awaitable[AfterTurn | None]] | None:
    """What to call at the stream's end, when the request is out of reach. That gives None if the
    turn cannot be read just then, and the caller can still use the route."""
    if PREFERENCE not in map(str.strip, request.headers.get("Prefer", "").split(",")):
        return None
    asked = (_WhichTurn(conversation_id, turn_id), anonymous_token(), language_of(chatbot))

    async def read() -> AfterTurn | None:
        with (
            tolerate("a stream ended without its turn", Refused, StorageError, trio.TooSlowError),
            trio.fail_after(PATIENCE_SECONDS),
        ):
            # A teacher may have changed the chatbot, or withdrawn a page, during the turn.
            after = await _read(services, services.chatbot(str(chatbot.id)), principal, *asked)
            return after if after.current_conversation else None
        return None

    return read


def after_turn_routes(services: Services) -> Blueprint:
    routes = Blueprint("after_turn", __name__)

    @routes.get("/<bot>/conversations/after-turn")
    @operation("admitted")
    async def get_after_turn(bot: str, query: QueryString[_WhichTurn]) -> AfterTurn:
        """One turn, with the chatbot, the caller's tokens, and suggestions that need no model."""
        chatbot = services.chatbot(bot)
        principal = await services.access.identify(chatbot)
        asked = (query.read(), anonymous_token(), language_of(chatbot))
        return await _read(services, chatbot, principal, *asked)

    return routes
