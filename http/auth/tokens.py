"""JWTs: those of a course's own site, and the passes that we issue for a launch or a trial."""

import base64
import hmac
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import jwt
from cryptography.fernet import Fernet, InvalidToken

from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.settings import SignInSettings
from tutorium.core.errors import Unauthorized
from tutorium.core.records import Principal
from tutorium.core.text import clean
from tutorium.db.teacher import CourseRole
from tutorium.http.auth.jwks import PUBLIC_ALGORITHMS, KeySet

CLOCK_SKEW_SECONDS = 30
PASS_SECONDS = 4 * 3600
MAX_SUBJECT_CHARACTERS = 255

_SECRET_ALGORITHMS = ("HS256", "HS384", "HS512")
_OURS = "tutorium-pass"
_CAUSES: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired",
    jwt.ImmatureSignatureError: "is not valid yet; a server's clock may be wrong",
    jwt.InvalidAlgorithmError: "is signed with an algorithm that is not accepted",
    jwt.InvalidAudienceError: "has the wrong audience",
    jwt.InvalidIssuerError: "has the wrong issuer",
    jwt.InvalidSignatureError: "has a signature that no known key verifies",
}


@contextmanager
def naming_the_cause() -> Iterator[None]:
    """Turn PyJWT's errors into refusals that repeat nothing of the token."""
    try:
        yield
    except jwt.MissingRequiredClaimError as error:
        raise Unauthorized(f"The sign-in token has no `{error.claim}` claim.") from None
    except (jwt.PyJWTError, RecursionError, TypeError, ValueError, OverflowError) as error:
        cause = _CAUSES.get(type(error), "is malformed")
        raise Unauthorized(f"The sign-in token {cause}.") from None


def check_algorithm(token: str, accepted: Sequence[str]) -> None:
    if jwt.get_unverified_header(token).get("alg") not in accepted:
        raise jwt.InvalidAlgorithmError


def account(
    realm: str, issuer: str, claims: Mapping[str, Any], roles: Sequence[object], **more: str
) -> Principal:
    """A subject is unique only within its issuer, so the id holds both."""
    subject = claims["sub"]
    text = str(subject) if type(subject) in (str, int) else ""
    if not 0 < len(text) <= MAX_SUBJECT_CHARACTERS or clean(text) != text:
        raise Unauthorized(
            f"The sign-in token's `sub` must be 1 to {MAX_SUBJECT_CHARACTERS} characters of text."
        )
    name = f"{realm}:{issuer.replace('#', '%23')}#{text}"
    if "teacher" not in roles and "assistant" not in roles:
        return Principal(name, "learner", False, {"subject": text} | more)
    if isinstance(called := claims.get("name"), str):  # for the audit record
        more["name"] = clean(called)[:MAX_SUBJECT_CHARACTERS]
    role: CourseRole = "teacher" if "teacher" in roles else "assistant"
    return Principal(name, role, False, {"subject": text} | more)


class Tokens:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._key_sets: dict[str, KeySet] = {}

    def key_set(self, url: str) -> KeySet:
        if url not in self._key_sets:
            self._key_sets[url] = KeySet(url)
        return self._key_sets[url]

    def sign(self, purpose: str, claims: dict[str, Any], seconds: int) -> str:
        """A token that any node can read back, for this purpose only."""
        claims = claims | {"aud": purpose, "exp": int(time.time()) + seconds}
        return jwt.encode(claims, self._secret, "HS256", {"kid": _OURS})

    def read(self, purpose: str, token: str) -> dict[str, Any]:
        return jwt.decode(token, self._secret, ["HS256"], audience=purpose)

    def seal(self, purpose: str, text: str) -> str:
        """As `sign`, for a text that the holder must not read. The result is safe in an address."""
        return self._cipher(purpose).encrypt(text.encode()).decode().rstrip("=")

    def unseal(self, purpose: str, sealed: str, seconds: int) -> str | None:
        """None if it is older than `seconds`, or was not sealed for this purpose."""
        padded = sealed + "=" * (-len(sealed) % 4)
        try:
            return self._cipher(purpose).decrypt(padded.encode(), seconds).decode()
        except InvalidToken:
            return None

    def _cipher(self, purpose: str) -> Fernet:
        key = hmac.digest(self._secret, f"seal {purpose}".encode(), "sha256")
        return Fernet(base64.urlsafe_b64encode(key))

    def issue_pass(
        self, chatbot: Chatbot, principal: Principal, seconds: int = PASS_SECONDS
    ) -> str:
        claims = {"sub": principal.id, "role": principal.role, "with": principal.attributes}
        return self.sign(str(chatbot.id), claims, seconds)

    async def principal(self, chatbot: Chatbot, token: str) -> Principal:
        """Whom a JWT stands for at this chatbot. Raises `Unauthorized`."""
        with naming_the_cause():
            if jwt.get_unverified_header(token).get("kid") == _OURS:
                claims = self.read(str(chatbot.id), token)
                return Principal(claims["sub"], claims["role"], attributes=claims["with"])
            site = chatbot.settings.sign_in
            if site is None:
                raise Unauthorized("This tutor takes no sign-in tokens from a course site.")
            claims = await self._verify(site, token)
        role = claims.get(site.role_claim)
        roles = role if isinstance(role, list) else [role]
        return account("jwt", site.issuer or chatbot.key, claims, roles)

    async def _verify(self, site: SignInSettings, token: str) -> dict[str, Any]:
        checks: dict[str, Any] = {
            "issuer": site.issuer,
            "audience": site.audience,
            "leeway": CLOCK_SKEW_SECONDS,
            # Many sites put a numeric id in `sub`.
            "options": {"require": ["exp", "sub"], "verify_sub": False},
        }
        if site.secret:
            return jwt.decode(token, site.secret, _SECRET_ALGORITHMS, **checks)
        check_algorithm(token, PUBLIC_ALGORITHMS)
        return await self.key_set(site.jwks_url or "").verify(token, **checks)
