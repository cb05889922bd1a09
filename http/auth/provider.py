"""Signing staff in with the school's OpenID Connect provider: the code flow, with PKCE.

The page keeps a sealed ticket in its tab between the two steps. So a login stores nothing, needs no
cookie, and can be finished on any node but only in the tab that began it.
"""

import base64
import hashlib
import secrets
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlsplit

import httpx
import msgspec
import trio
from msgspec import Struct

from tutorium.core.email_addresses import email_address
from tutorium.core.errors import Invalid, Unauthorized
from tutorium.core.hosts import is_loopback
from tutorium.core.text import clean
from tutorium.db.site import ProviderSettings
from tutorium.db.teacher import StaffAccount
from tutorium.http.auth.jwks import PUBLIC_ALGORITHMS, download
from tutorium.http.auth.tokens import CLOCK_SKEW_SECONDS, Tokens, check_algorithm, naming_the_cause

LOGIN_SECONDS = 600
FETCH_SECONDS = 10

T = TypeVar("T")
_TICKET = "staff login"
_WELL_KNOWN = "/.well-known/openid-configuration"


class Discovery(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class Login(Struct):
    url: str  # to send the browser to
    ticket: str


class _Ticket(Struct):
    state: str
    nonce: str
    verifier: str
    redirect_uri: str


class _Granted(Struct):
    id_token: str
    access_token: str


def _check_address(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (
        parts.scheme == "http" and is_loopback(parts.hostname or "")
    ):
        raise ValueError("its addresses must begin with https://")


async def _fetch(what: str, url: str, shape: type[T], **request: Any) -> T:
    try:
        _check_address(url)
        with trio.fail_after(FETCH_SECONDS):
            return msgspec.json.decode(await download(url, **request), type=shape)
    except httpx.HTTPStatusError as error:
        cause = f"it answered {error.response.status_code}"
        if error.response.status_code == 401 and "form" in request:
            cause += ", so the client's id or secret is probably wrong"
    except (httpx.HTTPError, httpx.InvalidURL, trio.TooSlowError) as error:
        cause = f"it cannot be reached ({type(error).__name__})"
    except (ValueError, msgspec.DecodeError) as error:
        cause = str(error)
    raise Invalid(f"The sign-in provider did not give {what}: {cause}.")


async def discover(issuer: str) -> Discovery:
    """`issuer` may be as people paste it: with a slash at its end, or its document's address."""
    base = issuer.strip().removesuffix(_WELL_KNOWN).rstrip("/")
    found = await _fetch("its configuration", base + _WELL_KNOWN, Discovery)
    if found.issuer.rstrip("/") != base:
        raise Invalid(f"The sign-in provider says that its issuer is {found.issuer[:200]!r}.")
    try:
        _check_address(found.authorization_endpoint)
        _check_address(found.jwks_uri)
    except ValueError as error:
        raise Invalid(f"The sign-in provider cannot be used: {error}.") from None
    return found


async def begin(settings: ProviderSettings, tokens: Tokens, redirect_uri: str) -> Login:
    provider = await discover(settings.issuer)
    state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest())
    query = {
        "response_type": "code",
        "client_id": settings.client_id,
        "scope": " ".join(dict.fromkeys(["openid", *settings.scopes.replace(",", " ").split()])),
        "redirect_uri": redirect_uri,
        "state": state,
        "nonce": nonce,
        "code_challenge": challenge.decode().rstrip("="),
        "code_challenge_method": "S256",
    }
    ticket = msgspec.json.encode(_Ticket(state, nonce, verifier, redirect_uri)).decode()
    url = httpx.URL(provider.authorization_endpoint).copy_merge_params(query)
    return Login(str(url), tokens.seal(_TICKET, ticket))


async def finish(
    settings: ProviderSettings, tokens: Tokens, sealed: str, state: str, code: str
) -> StaffAccount:
    opened = tokens.unseal(_TICKET, sealed, LOGIN_SECONDS)
    if opened is None or (ticket := msgspec.json.decode(opened, type=_Ticket)).state != state:
        raise Unauthorized("Signing in took too long, or began in another tab. Sign in again.")
    provider, client, headers = await discover(settings.issuer), settings.client_id, {}
    form = {"grant_type": "authorization_code", "code": code, "client_id": client}
    form |= {"redirect_uri": ticket.redirect_uri, "code_verifier": ticket.verifier}
    if secret := settings.client_secret:
        if "client_secret_basic" in provider.token_endpoint_auth_methods_supported:
            pair = f"{quote_plus(form.pop('client_id'))}:{quote_plus(secret)}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        else:
            form["client_secret"] = secret
    granted = await _fetch("a token", provider.token_endpoint, _Granted, headers=headers, form=form)
    with naming_the_cause():
        check_algorithm(granted.id_token, PUBLIC_ALGORITHMS)
        claims = await tokens.key_set(provider.jwks_uri).verify(
            granted.id_token,
            issuer=provider.issuer,
            audience=client,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "iat", "sub", "nonce"]},
        )
    is_shared = isinstance(claims["aud"], list) and len(claims["aud"]) > 1
    party = claims.get("azp", None if is_shared else client)
    if claims["nonce"] != ticket.nonce or party != client:
        raise Unauthorized("The sign-in token belongs to another login.")
    more: dict[str, Any] = {}
    # Many providers give the address and the groups only here.
    wanted = {"email", "email_verified", settings.groups_claim}
    if provider.userinfo_endpoint and not wanted <= claims.keys():
        headers = {"Authorization": f"Bearer {granted.access_token}"}
        more = await _fetch("your account", provider.userinfo_endpoint, dict, headers=headers)
        if more.get("sub") != claims["sub"]:
            raise Unauthorized("The sign-in provider described another account than yours.")
    return _account(settings, claims, more)


def _bare(claim: str) -> str | None:
    """The provider has vouched for the whole claim, and not for an address within it."""
    address = email_address(claim)
    return address if address == claim.strip().lower() else None


def _account(settings: ProviderSettings, *sources: dict[str, Any]) -> StaffAccount:
    """An address that is not vouched for may be one that its user typed, so it opens nothing."""
    claims = {name: value for source in reversed(sources) for name, value in source.items()}
    words = [str(each.get("email_verified")).lower() for each in sources]
    is_trusted = settings.trust_addresses and {*words} <= {"true", "none"}
    vouched = (
        _bare(str(each.get("email")))
        for each, word in zip(sources, words, strict=True)
        if is_trusted or word == "true"
    )
    groups = claims.get(settings.groups_claim) or []
    return StaffAccount(
        clean(claims["sub"]),
        clean(str(claims.get("name") or claims.get("preferred_username") or "No name"))[:200],
        next(filter(None, vouched), None),
        [clean(str(each)) for each in (groups if isinstance(groups, list) else [groups])],
    )
