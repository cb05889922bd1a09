"""Who a request comes from, and whether they may go ahead."""

import hashlib
import logging
import re
from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import lru_cache, partial
from typing import TypeAlias

import msgspec
from quart import Request, g, request

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Forbidden, Unauthorized
from tutorium.core.records import Principal
from tutorium.core.telemetry import log
from tutorium.core.text import clean, clean_json
from tutorium.db.teacher import TOKEN_PREFIX, TeacherTable, digest_of
from tutorium.http.auth import rates
from tutorium.http.auth.addresses import LOOPBACK, client_address, networks
from tutorium.http.auth.bearer import bearer_token
from tutorium.http.auth.class_codes import ClassCodes
from tutorium.http.auth.origins import may_use_cookies
from tutorium.http.auth.rates import Rate, Rates
from tutorium.http.auth.tokens import MAX_SUBJECT_CHARACTERS, Tokens
from tutorium.responses.foreign import foreign_code

SignIn: TypeAlias = Callable[[Request], Awaitable[Principal | None]]

_TOKEN = re.compile(r"[A-Za-z0-9]{128}")
_LINK = "link"
# `enrol` and `admit` count all but the last, the latter after a repeat has been recognised.
# Stop only ever saves work.
_NOT_COUNTED_AS_WRITES = ("/new", "/send-message", "/ask-again", "/tool-response", "/stop")


def anonymous_token() -> str | None:
    token = bearer_token()
    return token if _TOKEN.fullmatch(token) else None


def _storable(given: object) -> Principal:
    """A struct checks no types, and a turn stored with a wrong one could never be read back."""
    try:
        if not isinstance(given, Principal):
            raise ValueError(f"Expected a Principal or None, got `{type(given).__name__}`")
        principal = msgspec.convert(msgspec.structs.asdict(given), Principal)
        if (
            not 0 < len(principal.id) <= MAX_SUBJECT_CHARACTERS
            or clean(principal.id) != principal.id
        ):
            raise ValueError(f"Expected an id of 1 to {MAX_SUBJECT_CHARACTERS} characters of text")
        return msgspec.structs.replace(principal, attributes=clean_json(principal.attributes))
    except (ValueError, msgspec.ValidationError) as error:
        # The request's own failure is logged without its text.
        log(f"sign_in returned a wrong value: {error}", logging.ERROR)
        raise


class Access:
    def __init__(
        self,
        *,
        limiter: Rates,
        secret: bytes,
        links: TeacherTable,
        trusted_proxies: Iterable[str] = LOOPBACK,
        sign_in: SignIn | None = None,
    ) -> None:
        """`secret` must be the same on every node."""
        self.rates = limiter
        self.tokens = Tokens(secret)
        self.has_host_sign_in = sign_in is not None
        self._sign_in, self._links, self._secret = sign_in, links, secret
        self._codes = ClassCodes(secret, self.rates)
        self._address = lru_cache(1024)(partial(client_address, trusted=networks(trusted_proxies)))

    def address(self) -> str:
        peer = request.scope.get("client") or ("127.0.0.1",)  # a Unix socket has no address
        hops = ",".join(request.headers.getlist("X-Forwarded-For"))
        return self._address(peer[0], hops[-500:])

    def _visitor(self, token: str) -> Principal:
        address = hashlib.blake2b(self.address().encode(), digest_size=8, key=self._secret[:64])
        id = hashlib.sha256(token.encode()).hexdigest()
        return Principal(id, anonymous=True, address_hash=address.hexdigest())

    async def identify(self, chatbot: Chatbot) -> Principal | None:
        """None for a visitor who is let in, but has no token yet."""
        principal = await self._caller(chatbot)
        if request.method not in ("GET", "HEAD") and not request.path.endswith(
            _NOT_COUNTED_AS_WRITES
        ):
            if principal is None or principal.anonymous:
                await self.rates.take((rates.WRITES_BY_ADDRESS, ("writes", self.address())))
            else:
                await self.rates.take((rates.WRITES_BY_LEARNER, ("writes", principal.key)))
        return principal

    async def require(self, chatbot: Chatbot) -> Principal:
        principal = await self.identify(chatbot)
        if principal is None:
            raise Forbidden("Send the conversation's token as `Authorization: Bearer`.")
        return principal

    async def enrol(self, chatbot: Chatbot) -> tuple[Principal, str | None]:
        """The owner of a new conversation, with their token if they are anonymous."""
        principal, token = await self._caller(chatbot), anonymous_token()
        buckets: list[tuple[Rate, Hashable]] = []
        if principal is None:
            token = self._codes.new_token(chatbot)
            principal = self._visitor(token)
            buckets.append((rates.TOKENS_BY_ADDRESS, ("tokens", self.address())))
        else:
            buckets.append((rates.CONVERSATIONS_BY_LEARNER, ("new", principal.key)))
        if principal.anonymous:
            buckets.append((rates.CONVERSATIONS_BY_ADDRESS, ("new", self.address())))
        await self.rates.take(*buckets)
        return principal, token if principal.anonymous else None

    async def admit(self, chatbot: Chatbot, principal: Principal) -> None:
        """Refuse, or count, a request that would call the model."""
        buckets: list[tuple[Rate, Hashable]] = []
        if most := chatbot.settings.limits.messages_per_minute:
            rate = Rate(most, most, "You are sending messages too fast.")
            buckets.append((rate, ("messages", chatbot.id, principal.key)))
        if principal.anonymous:
            buckets.append((rates.MESSAGES_BY_ADDRESS, ("messages", self.address())))
        await self.rates.take(*buckets)

    def trial_pass(self, trial: Chatbot, teacher: Principal, seconds: int) -> str:
        """For the caller. It ends with the link or the session that they came by."""
        if (bearer := bearer_token()).startswith(TOKEN_PREFIX):
            teacher = msgspec.structs.replace(teacher, attributes={_LINK: digest_of(bearer).hex()})
        return self.tokens.issue_pass(trial, teacher, seconds)

    async def _trying(self, trial: Chatbot, bearer: str) -> Principal:
        teacher = await self.tokens.principal(trial, bearer)
        if not teacher.id.startswith(("link:", "staff:")):
            return teacher
        holder = await self._links.holder_of(bytes.fromhex(teacher.attributes.get(_LINK, "")))
        original = trial.trial_of or trial
        if not (holder and (holder.is_administrator or holder.roles.get(original.id) == "teacher")):
            raise Unauthorized("The teacher's link has been revoked or replaced.")
        return msgspec.structs.replace(teacher, attributes={})

    async def _caller(self, chatbot: Chatbot) -> Principal | None:
        access, bearer = chatbot.settings.access, bearer_token()
        if chatbot.trial_of:
            return await self._trying(chatbot, bearer)
        refusal = None
        if bearer.count(".") == 2:
            try:
                return await self.tokens.principal(chatbot, bearer)
            except Unauthorized as error:  # it may be a token that only the host understands
                refusal = error
        principal = None
        if self._sign_in is not None:
            if may_use_cookies(request, chatbot.settings.allowed_origins):
                g.tutorium_chatbot = chatbot.key
                with foreign_code():
                    given = await self._sign_in(request)
                principal = None if given is None else _storable(given)
            elif access == "signed_in":
                raise refusal or Unauthorized(
                    "This request was made by another site, which is not in `allowed_origins`."
                )
        if principal is None and (refusal or access == "signed_in"):
            raise refusal or Unauthorized("Sign in to use this tutor.")
        token = bearer if _TOKEN.fullmatch(bearer) else None
        # An account with the host says who someone is, and not that they are in this class.
        if access == "code" and not (principal and principal.role != "learner"):
            code = request.headers.get("X-Class-Code", "")
            await self._codes.check(chatbot, code, token, self.address())
        return principal or (self._visitor(token) if token else None)
