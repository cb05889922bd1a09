"""LTI Dynamic Registration: the LMS and the tutor tell each other their addresses.

The server calls addresses that the request names, so it needs an administrator's invitation.
"""

from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec
import trio
from msgspec import Struct, field

from tutorium.core.errors import Invalid
from tutorium.core.text import clean
from tutorium.http.auth.jwks import download
from tutorium.http.auth.origins import origin_of
from tutorium.http.lti.launch import CUSTOM
from tutorium.http.lti.settings import ANY_DEPLOYMENT, LtiSettings

T = TypeVar("T")

INVITATION = "lti registration"
INVITATION_SECONDS = 24 * 3600
_CALL_SECONDS = 15
_TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"
_PLATFORM = "https://purl.imsglobal.org/spec/lti-platform-configuration"
# Where each message is wanted, under the specification's names and Canvas's.
_PLACEMENTS = {
    "LtiResourceLinkRequest": ("course_navigation",),
    "LtiDeepLinkingRequest": ("ContentArea", "link_selection"),
}


class Invitation(Struct):
    address: str  # the tutor's own
    make_tutors: bool
    nonce: str


class _Supported(Struct):
    type: str
    placements: list[str] = []


class _Product(Struct):
    messages_supported: list[_Supported | str] = []  # Moodle 3.10 gives names alone


class Configuration(Struct):
    issuer: str
    authorization_endpoint: str
    registration_endpoint: str
    jwks_uri: str
    product: _Product = field(name=_PLATFORM, default_factory=_Product)


class _Deployed(Struct):
    deployment_id: str | int | None = None


class _Registered(Struct):
    client_id: str | int
    tool: _Deployed = field(name=_TOOL, default_factory=_Deployed)


async def _ask(shape: type[T], what: str, url: str, token: str | None, body: object = None) -> T:
    headers = {"Accept": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    try:
        with trio.fail_after(_CALL_SECONDS):
            return msgspec.json.decode(await download(url, headers, body), type=shape)
    except httpx.HTTPStatusError as error:
        cause = f"it answered with status {error.response.status_code}"
    except msgspec.DecodeError as error:
        cause = f"its answer is not as LTI has it ({error})"
    except (httpx.HTTPError, httpx.InvalidURL, trio.TooSlowError, ValueError) as error:
        cause = f"the tutor's server could not reach it ({type(error).__name__})"
    raise Invalid(f"The LMS did not {what}: {cause}.")


async def configuration_at(url: str, token: str | None) -> Configuration:
    found = await _ask(Configuration, "give its configuration", url, token)
    # Or one platform could register under another's name.
    if not url.startswith(found.issuer.rstrip("/") + "/"):
        raise Invalid(f"The LMS's configuration is not under its issuer, {found.issuer[:200]!r}.")
    return found


def _request(address: str, platform: Configuration) -> dict[str, Any]:
    launch, supported = f"{address}/lti/launch", platform.product.messages_supported
    messages = []
    for kind, wanted in _PLACEMENTS.items():
        offered = [
            place
            for each in supported
            if isinstance(each, _Supported) and each.type == kind
            for place in each.placements
        ]
        # Canvas may give its own as addresses that end in the name.
        places = [place for place in offered if place.rpartition("/")[2] in wanted][:1]
        message = {"type": kind, "target_link_uri": launch, "label": "Tutor"}
        messages.append(message | {"placements": places})
    return {
        "application_type": "web",
        "response_types": ["id_token"],
        "grant_types": ["implicit", "client_credentials"],
        "token_endpoint_auth_method": "private_key_jwt",
        "client_name": "Tutorium",
        "initiate_login_uri": f"{address}/lti/login",
        "redirect_uris": [launch],
        "jwks_uri": f"{address}/lti/jwks",
        "logo_uri": f"{address}/static/icon.svg",
        "scope": "",
        _TOOL: {
            "domain": urlsplit(address).netloc,
            "target_link_uri": launch,
            "claims": ["iss", "sub"],
            "custom_parameters": CUSTOM,
            "messages": messages,
            "https://canvas.instructure.com/lti/privacy_level": "anonymous",
        },
    }


async def register(
    invitation: Invitation, platform: Configuration, token: str | None, referrer: str | None
) -> LtiSettings:
    """`referrer` is the LMS's page that opened ours: a school's Canvas is not at its issuer."""
    url, request = platform.registration_endpoint, _request(invitation.address, platform)
    registered = await _ask(_Registered, "register the tutor", url, token, request)
    try:
        return LtiSettings(
            issuer=clean(platform.issuer),
            client_id=clean(str(registered.client_id)),
            # Canvas names none: it makes one for each account or course that adds the tool.
            deployments=(clean(str(registered.tool.deployment_id or ANY_DEPLOYMENT)),),
            auth_url=clean(platform.authorization_endpoint),
            jwks_url=clean(platform.jwks_uri),
            origins=tuple({origin_of(each): None for each in (url, referrer) if each}),
            make_tutors=invitation.make_tutors,
        )
    except ValueError as error:
        raise Invalid(f"The LMS's configuration is wrong: {error}.") from None
