"""All that a page shows once a turn is over, in one request and one statement."""

from uuid import UUID

from msgspec import Struct
from msgspec.structs import asdict, replace
from quart import Blueprint

from tutorium.actors.withdrawn import without_withdrawn
from tutorium.http.auth.access import anonymous_token
from tutorium.http.learner import shapes
from tutorium.http.learner.allowance import Allowance, allowance
from tutorium.http.learner.chatbots import Chatbot, describe
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services


class AfterTurn(shapes.Info):
    chatbot: Chatbot
    allowance: Allowance | None  # None without a conversation


class _WhichTurn(Struct):
    conversation_id: UUID
    turn_id: UUID


def after_turn_routes(services: Services) -> Blueprint:
    routes = Blueprint("after_turn", __name__)
    ledger = services.registry.node.ledger

    @routes.get("/<bot>/conversations/after-turn")
    @operation("admitted")
    async def get_after_turn(bot: str, query: QueryString[_WhichTurn]) -> AfterTurn:
        """One turn, with the chatbot, the caller's tokens, and suggestions that need no model."""
        chatbot = services.chatbot(bot)
        principal = await services.access.identify(chatbot)
        which, transcript, left = query.read(), None, None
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
        info = shapes.info(chatbot, transcript, anonymous_token())
        return AfterTurn(**asdict(info), chatbot=describe(chatbot, ledger), allowance=left)

    return routes
