"""The two messages of an LTI 1.3 launch: the request that we send, and the token that we get.

The `state` is signed and carries the nonce, so a login stores nothing and any node can finish it.
"""

import re
import secrets
from collections.abc import Iterable, Mapping
from datetime import UTC
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import jwt
import msgspec
from msgspec import Meta, Struct, field

from tutorium.core.errors import Forbidden, Invalid, Unauthorized
from tutorium.core.languages import phrase
from tutorium.core.records import Principal
from tutorium.core.text import clean
from tutorium.course.settings import moment
from tutorium.db.access import LmsCourse
from tutorium.http.auth.tokens import (
    CLOCK_SKEW_SECONDS,
    Tokens,
    account,
    check_algorithm,
    naming_the_cause,
)
from tutorium.http.lti.settings import LtiSettings

LOGIN_SECONDS = 600
CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
LINKING_CLAIM = "https://purl.imsglobal.org/spec/lti-dl/claim/"

# The custom parameters that a registration asks for.
CUSTOM = {"course_history": "$Context.id.history", "course_start": "$CourseSection.timeFrame.begin"}

_HISTORY = 20
_STATE = "lti login"
_ALGORITHMS = ("RS256", "RS384", "RS512")
# Only roles in this course count: `institution/person#Instructor` may be a learner here.
_INSTRUCTOR = ("http://purl.imsglobal.org/vocab/lis/v2/membership#Instructor", "Instructor")
_KIND_OF_INSTRUCTOR = re.compile(
    r"http://purl\.imsglobal\.org/vocab/lis/v2/membership/[Ii]nstructor#(.*)"
)
_ASSISTING = ("TeachingAssistant", "Grader")
_DESIGNER = re.compile(r"/membership[#/](?:ContentDeveloper|Administrator)\b")  # may add links
_ID_CHARACTERS = 255
_NAME_CHARACTERS = 100


class Login(Struct):
    issuer: str
    client_id: str
    nonce: str
    storage: str | None  # the LMS's frame that stores things for us, if it has one


class _Named(Struct):
    id: str | int


class _Context(_Named):
    title: str | None = None
    label: str | None = None


class Linking(Struct):
    """What a deep linking request asks of its reply."""

    # Its origin goes into a header, so that part is held to a host and a port.
    deep_link_return_url: Annotated[str, Meta(pattern=r"^https?://[\w.-]+(:\d+)?/")]
    accept_types: list[str]
    data: Any = None


class _Message(Struct):
    kind: str = field(name=CLAIM + "message_type")
    version: str = field(name=CLAIM + "version")
    roles: list[str] = field(name=CLAIM + "roles")
    link: _Named | None = field(name=CLAIM + "resource_link", default=None)
    course: _Context | None = field(name=CLAIM + "context", default=None)
    target: str | None = field(name=CLAIM + "target_link_uri", default=None)
    linking: Linking | None = field(name=LINKING_CLAIM + "deep_linking_settings", default=None)
    # PHP writes an empty object as a list.
    custom: dict[str, Any] | list[Any] | None = field(name=CLAIM + "custom", default=None)


class Launch(NamedTuple):
    platform: LtiSettings
    login: Login
    course: LmsCourse
    principal: Principal
    wanted: str  # the chatbot that the link names, if it names one
    linking: Linking | None
    address: str | None  # of our launch route, as the LMS knows it
    history: list[str]  # the ids of the courses that this one is a copy of, the nearest first
    begins: float | None  # when the course does


def _registrations(
    platforms: Iterable[LtiSettings], issuer: str, client_id: str | None
) -> list[LtiSettings]:
    found = [each for each in platforms if each.issuer == issuer]
    if not found:
        raise Unauthorized(f"The issuer {issuer[:200]!r} is not registered with this tutor.")
    found = [each for each in found if client_id in (None, str(each.client_id))]
    if not found:
        raise Unauthorized(f"The client id {str(client_id)[:200]!r} is not registered.")
    if len({str(each.client_id) for each in found}) > 1:
        raise Invalid("The login has no `client_id`, and its issuer has several registrations.")
    return found


def begin(
    platforms: Iterable[LtiSettings], tokens: Tokens, sent: Mapping[str, str]
) -> tuple[LtiSettings, Login, str]:
    """Answer a third-party-initiated login with the address of an authentication request."""
    for name in ("iss", "login_hint", "target_link_uri"):
        if not sent.get(name):
            raise Invalid(f"The login has no `{name}`. Open the tutor from your course.")
    platform = _registrations(platforms, sent["iss"], sent.get("client_id") or None)[0]
    storage = sent.get("lti_storage_target", "")[:100] or None
    login = Login(platform.issuer, str(platform.client_id), secrets.token_urlsafe(24), storage)
    query = {
        "scope": "openid",
        "response_type": "id_token",
        "response_mode": "form_post",
        "prompt": "none",
        "client_id": login.client_id,
        "redirect_uri": _redirect_uri(sent["target_link_uri"]),
        "state": tokens.sign(_STATE, msgspec.structs.asdict(login), LOGIN_SECONDS),
        "nonce": login.nonce,
    } | {name: sent[name] for name in ("login_hint", "lti_message_hint") if name in sent}
    joint = "&" if "?" in platform.auth_url else "?"
    return platform, login, platform.auth_url + joint + urlencode(query)


def is_for_linking(sent: Mapping[str, str]) -> bool:
    """Whether a login says that it is for deep linking. LTI has no field for that; Moodle hints."""
    return "ContentItemSelectionRequest" in sent.get("lti_message_hint", "")


def _redirect_uri(target: str) -> str:
    """The LMS knows our public address, and sends tokens only to one that is registered."""
    try:
        parts = urlsplit(target.strip())
    except ValueError:
        raise Invalid("The login's `target_link_uri` is not an address.") from None
    mount = parts.path.rstrip("/").removesuffix("/lti/launch")
    return f"{parts.scheme}://{parts.netloc}{mount}/lti/launch"


async def finish(
    platforms: Iterable[LtiSettings], tokens: Tokens, sent: Mapping[str, str]
) -> Launch:
    """Check an authentication response. The caller must still spend its nonce."""
    if error := sent.get("error"):
        detail = f"{error} {sent.get('error_description', '')}".strip()[:200]
        raise Unauthorized(f"The LMS did not sign you in. It said: {detail!r}.")
    try:
        login = msgspec.convert(tokens.read(_STATE, sent.get("state", "")), Login)
    except jwt.PyJWTError:
        raise Unauthorized(phrase("Signing in took too long, or its state was altered.")) from None
    registered = _registrations(platforms, login.issuer, login.client_id)
    token = sent.get("id_token", "")
    with naming_the_cause():
        check_algorithm(token, _ALGORITHMS)
        # Unverified, this only chooses whose keys must then verify it.
        unverified = jwt.decode(token, options={"verify_signature": False})
        deployment = str(unverified.get(CLAIM + "deployment_id"))
        its = [each for each in registered if each.is_deployed_as(deployment)]
        platform = (its or registered)[0]
        claims = await tokens.key_set(platform.jwks_url).verify(
            token,
            issuer=platform.issuer,
            audience=login.client_id,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "iat", "sub", "nonce"], "verify_sub": False},
        )
    shared = isinstance(claims["aud"], list) and len(claims["aud"]) > 1
    if claims.get("azp", None if shared else login.client_id) != login.client_id:
        raise Unauthorized("The sign-in token has the wrong audience: `azp` is not our client id.")
    if claims["nonce"] != login.nonce:
        raise Unauthorized("The sign-in token's nonce belongs to another login.")
    if not its:
        raise Unauthorized(f"The deployment {deployment!r} is not among the tutor's `deployments`.")
    return _read(platform, login, deployment, claims)


def _role(roles: list[str]) -> str:
    """LMSs call a teaching assistant an instructor as well, so the narrower role decides."""
    if kinds := [found[1] for found in map(_KIND_OF_INSTRUCTOR.match, roles) if found]:
        return "assistant" if all(kind.startswith(_ASSISTING) for kind in kinds) else "teacher"
    return "teacher" if any(role in _INSTRUCTOR for role in roles) else "learner"


def _read(platform: LtiSettings, login: Login, deployment: str, claims: dict[str, Any]) -> Launch:
    try:
        message = msgspec.convert(claims, _Message)
    except msgspec.ValidationError as error:
        raise Invalid(f"The launch is malformed: {error}.") from None
    if message.version != "1.3.0":
        raise Invalid(f"The launch has LTI version {message.version!r}, and not 1.3.0.")
    linking = message.linking if message.kind == "LtiDeepLinkingRequest" else None
    if linking is None and (message.kind != "LtiResourceLinkRequest" or message.link is None):
        raise Invalid("The launch is neither of a resource link nor a deep linking request.")
    if linking is not None and "ltiResourceLink" not in linking.accept_types:
        raise Invalid("The LMS takes no link to a tool here. Add the tutor as an activity.")
    if (context := message.course) is None:
        raise Invalid("The launch names no course. Open the tutor from within one.")
    id, name = str(context.id), " ".join(clean(context.title or context.label or "").split())
    if any(len(each) > _ID_CHARACTERS or each != clean(each) for each in (id, deployment)):
        raise Invalid("The launch's course or deployment has an id that LTI does not allow.")
    name = name[:_NAME_CHARACTERS] or "Course"
    course = LmsCourse(platform.issuer, login.client_id, deployment, id, name)
    custom = message.custom if isinstance(message.custom, dict) else {}
    history = str(custom.get("course_history") or "").split(",")[:_HISTORY]
    role = _role(message.roles)
    if linking is not None and not (role != "learner" or any(map(_DESIGNER.search, message.roles))):
        raise Forbidden(phrase("Only a teacher of this course can add a tutor to it."))
    return Launch(
        platform,
        login,
        course,
        account("lti", platform.issuer, claims, [role], course=course.id),
        str(custom.get("chatbot") or "").strip(),
        linking,
        _redirect_uri(message.target) if message.target else None,
        [id for id in map(str.strip, history) if id and id[0] != "$"],
        _moment(custom.get("course_start")),
    )


def _moment(given: object) -> float | None:
    """An LMS leaves a variable that it does not know as it is."""
    try:
        return moment(given, UTC)
    except ValueError:
        return None
