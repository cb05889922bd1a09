"""What the learner's page needs before it can greet, so that it waits for one request only."""

from msgspec.structs import asdict
from quart import Blueprint, request

from tutorium.chatbots import chatbot as served
from tutorium.http.auth.access import anonymous_token
from tutorium.http.learner import shapes
from tutorium.http.learner.chatbots import Chatbot, describe, is_unlisted
from tutorium.http.learner.conversations import MAX_LISTED
from tutorium.http.learner.identity import Caller, caller
from tutorium.http.operations import operation
from tutorium.http.services import Services


class Opening(Caller):
    chatbot: Chatbot
    conversations: list[shapes.Conversation]


def introduction(services: Services, chatbot: served.Chatbot) -> dict[str, str] | None:
    """What the page's HTML says of its chatbot. One that the address does not name is told only
    if the list of chatbots would show it to anyone."""
    is_listed = chatbot.settings.access != "signed_in" and not is_unlisted(services, chatbot)
    if not (is_listed or request.args.get("chatbot")):
        return None
    described = describe(chatbot, services.registry.node.ledger)
    return {"id": str(described.id), "name": described.name, "access": described.access}


def opening_routes(services: Services) -> Blueprint:
    routes = Blueprint("opening", __name__)
    ledger = services.registry.node.ledger

    @routes.get("/<bot>/opening")
    @operation("admitted")
    async def get_opening(bot: str) -> Opening:
        """The caller, the chatbot, and the caller's newest conversations with it."""
        chatbot = services.chatbot(bot)
        principal, found = await services.access.identify(chatbot), []
        await ledger.refresh([chatbot])
        if principal is not None:
            found = await services.display.conversations([chatbot.id], principal.key, MAX_LISTED)
        return Opening(
            **asdict(caller(chatbot, principal)),
            chatbot=describe(chatbot, ledger),
            conversations=[shapes.conversation(each, anonymous_token()) for each in found],
        )

    return routes
