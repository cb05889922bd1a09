"""Who a request comes from, and whether they may go ahead."""

import hashlib
import re
import secrets

from quart import request

from tutorium.actors.chatbot import Chatbot
from tutorium.actors.errors import Forbidden, Unauthorized
from tutorium.db.records import Principal

_TOKEN = re.compile(r"[A-Za-z0-9]{128}")


def anonymous_token() -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" and _TOKEN.fullmatch(token) else None


def _visitor(token: str) -> Principal:
    return Principal(hashlib.sha256(token.encode()).hexdigest(), anonymous=True)


class Access:
    def __init__(self, *, limits: bool) -> None:
        self._limits = limits

    async def identify(self, chatbot: Chatbot) -> Principal | None:
        """None for a visitor who is let in, but has no token yet."""
        if chatbot.settings.access != "public":
            raise Unauthorized("Sign in to use this tutor.")
        token = anonymous_token()
        return _visitor(token) if token else None

    async def require(self, chatbot: Chatbot) -> Principal:
        principal = await self.identify(chatbot)
        if principal is None:
            raise Forbidden("Send the conversation's token as `Authorization: Bearer`.")
        return principal

    async def enrol(self, chatbot: Chatbot) -> tuple[Principal, str | None]:
        """The owner of a new conversation, with their token if they are anonymous."""
        principal = await self.identify(chatbot)
        if principal is not None:
            return principal, anonymous_token() if principal.anonymous else None
        token = secrets.token_hex(64)
        return _visitor(token), token

    def admit(self, chatbot: Chatbot, principal: Principal) -> None:
        """Refuse a request that would call the model."""
