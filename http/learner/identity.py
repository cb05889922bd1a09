"""Routes that say who the caller is, and let an anonymous learner be the same on another device."""

import hashlib

from msgspec import Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid
from tutorium.core.records import Principal
from tutorium.http.auth.access import anonymous_token
from tutorium.http.operations import Body, operation
from tutorium.http.services import Services

LINK_MINUTES = 30


class Caller(Struct):
    id: str | None
    anonymous: bool


class DeviceLink(Struct):
    code: str
    minutes: int


class LinkCode(Struct):
    code: str


class LinkedToken(Struct):
    anonymous_token: str


def caller(chatbot: Chatbot, principal: Principal | None) -> Caller:
    if principal is None:
        return Caller(None, anonymous=True)
    digest = hashlib.sha256(chatbot.id.bytes + principal.key.encode()).hexdigest()
    return Caller(digest[:32], principal.anonymous)


def identity_routes(services: Services) -> Blueprint:
    routes = Blueprint("identity", __name__)
    access = services.access

    @routes.get("/<bot>/me")
    @operation("admitted")
    async def get_caller(bot: str) -> Caller:
        """Tell one caller from another."""
        chatbot = services.chatbot(bot)
        return caller(chatbot, await access.identify(chatbot))

    @routes.post("/<bot>/device-link")
    @operation("known")
    async def make_device_link(bot: str) -> DeviceLink:
        """A code that gives the caller's anonymous token to another device."""
        chatbot = services.chatbot(bot)
        principal, token = await access.require(chatbot), anonymous_token()
        if not (principal.anonymous and token):
            raise Invalid("You have an account. Sign in on your other device instead.")
        # Sealed, so that a link left in a mailbox is worth nothing once it has expired.
        return DeviceLink(access.tokens.seal(f"device {chatbot.id}", token), LINK_MINUTES)

    @routes.post("/<bot>/device-link/open")
    @operation("admitted")
    async def open_device_link(bot: str, body: Body[LinkCode]) -> LinkedToken:
        """The anonymous token that a code stands for."""
        chatbot = services.chatbot(bot)
        await access.identify(chatbot)
        code = (await body.read(1_000)).code
        token = access.tokens.unseal(f"device {chatbot.id}", code, LINK_MINUTES * 60)
        if token is None:
            raise Invalid("This link has expired, or is not one of this tutor's.")
        return LinkedToken(token)

    return routes
