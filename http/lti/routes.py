"""The pages that an LMS opens. web/lti.js ties a login and its launch to one browser."""

from collections.abc import Sequence
from html import escape
from urllib.parse import urlencode

import jwt
import msgspec
from quart import Blueprint, Response, request

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Forbidden, Invalid, Refused, StorageUnavailable, Unauthorized
from tutorium.db.access import PlatformTable, spend_nonce
from tutorium.http.auth.origins import origin_of
from tutorium.http.bodies import reply
from tutorium.http.errors import as_refusal, status_of
from tutorium.http.lti import launch as lti_launch
from tutorium.http.lti import linking, registration
from tutorium.http.lti.launch import Launch, Linking
from tutorium.http.lti.linking import OwnKey
from tutorium.http.lti.platforms import Platforms
from tutorium.http.lti.settings import LtiSettings
from tutorium.http.pages import page_headers
from tutorium.http.services import Services

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tutor</title>
<link rel="icon" href="../static/icon.svg">
<link rel="stylesheet" href="../static/base.css">
<link rel="stylesheet" href="../static/lti.css">
<script type="module" src="../static/lti.js"></script>
<main{data}>{body}</main>
</html>
"""
_REFUSED = """<h1>The tutor could not be opened</h1>
<p role="alert">{cause}</p>
<p>Open it again from your course. If this page comes back, show it to your teacher.</p>"""
_LOGIN = """<p role="status">Opening the tutor…</p>
<div id="window" hidden>
<h1>Open the tutor in a new window</h1>
<p>Your browser does not let it sign you in inside this page.</p>
<a class="button primary" href="login?{query}" target="_blank">Open the tutor</a>
</div>"""
_LAUNCH = """<p role="status">Opening the tutor…</p>
<div id="stranger" hidden>{stranger}</div>
<div id="teacher" hidden>
<h1>{name}</h1>
<p>You are signed in as a teacher. Learners go straight to the tutor.</p>
<a class="button primary" id="chat">Open the tutor</a>
<a class="button" id="overview" target="_blank">Open the teacher's page</a>
</div>"""

_CHOOSE = """<p role="status">Adding the tutor…</p>
<div id="stranger" hidden>{stranger}</div>
<div id="teacher" hidden>
<h1>Add a tutor</h1>
<form method="post" action="{back}">{buttons}</form>
</div>"""
_CHOICE = '<p><button class="button" name="JWT" value="{token}">{name}</button></p>'
_STRANGER = _REFUSED.format(cause="This launch was not begun in this browser window.")
_REGISTERED = """<h1>The tutor is registered</h1>
<p role="status">You can close this window, and turn the tool on in your LMS.</p>"""
_NOT_REGISTERED = """<h1>The tutor could not be registered</h1>
<p role="alert">{cause}</p>
<p>An address works once. To try again, get a new one on the administrator's page.</p>"""


def _page(body: str, framed_by: Sequence[str], status: int = 200, **data: str | None) -> Response:
    attributes = "".join(f' data-{name}="{escape(text)}"' for name, text in data.items() if text)
    headers = page_headers(framed_by) | {"Cache-Control": "no-store"}
    return Response(_PAGE.format(data=attributes, body=body), status, headers)


def _step(
    body: str, platform: LtiSettings, login: lti_launch.Login, **data: str | None
) -> Response:
    data |= {"nonce": login.nonce, "storage": login.storage, "lms": origin_of(platform.auth_url)}
    return _page(body, platform.page_origins, 200, **data)


def lti_routes(services: Services) -> Blueprint:
    routes = Blueprint("lti", __name__, url_prefix="/lti")
    platforms, tokens, key = Platforms(services), services.access.tokens, OwnKey(services.database)

    @routes.errorhandler(Refused)
    @routes.errorhandler(StorageUnavailable)
    async def refused(error: Refused | StorageUnavailable) -> Response:
        refusal = as_refusal(error)
        words = _NOT_REGISTERED if request.path.endswith("/register") else _REFUSED
        page = words.format(cause=escape(str(refusal)))
        # Any site may frame this, since an LMS that we do not know needs it most.
        return _page(page, ["*"], status_of(refusal, invalid=400))

    @routes.route("/login", methods=["GET", "POST"])
    async def login() -> Response:
        sent = (await request.values).to_dict()
        platform, login, address = lti_launch.begin(platforms, tokens, sent)
        body = _LOGIN.format(query=escape(urlencode(sent)))
        return _step(body, platform, login, step="login", next=address)

    @routes.route("/launch", methods=["GET", "POST"])
    async def launch() -> Response:
        if request.method != "POST":
            raise Invalid("This address opens only from a course in your LMS.")
        launch = await lti_launch.finish(platforms, tokens, (await request.form).to_dict())
        # Twice the state's life allows for a node whose clock is behind.
        if not await spend_nonce(
            services.database, launch.login.nonce, 2 * lti_launch.LOGIN_SECONDS
        ):
            raise Unauthorized("This launch has been used already: its nonce is spent.")
        offered = await platforms.tutors(launch)
        if launch.linking is not None:
            return await choose(launch, launch.linking, offered)
        # Any instructor can set a custom parameter, so it chooses only among their course's own.
        named = [each for each in offered if launch.wanted in ("", each.key, str(each.id))]
        if not named:
            raise Forbidden(
                f"This course has no tutor named {launch.wanted!r} yet. Its id, for `courses` in"
                f" the tutor's LTI settings, is {launch.course.id!r}."
            )
        entry = f"?chatbot={named[0].id}#token={tokens.issue_pass(named[0], launch.principal)}"
        return _step(
            _LAUNCH.format(stranger=_STRANGER, name=escape(named[0].name)),
            launch.platform,
            launch.login,
            step="launch",
            next=f"../{entry}",
            overview=f"../teacher{entry}" if launch.principal.role == "teacher" else None,
        )

    async def choose(launch: Launch, asked: Linking, offered: list[Chatbot]) -> Response:
        buttons = ""
        for chatbot in offered:
            claims = linking.reply(launch, asked, chatbot, first=chatbot is offered[0])
            buttons += _CHOICE.format(token=await key.sign(claims), name=escape(chatbot.name))
        back = asked.deep_link_return_url
        body = _CHOOSE.format(stranger=_STRANGER, back=escape(back), buttons=buttons)
        page = _step(body, launch.platform, launch.login, step="choose")
        targets = " ".join(["form-action", origin_of(back), *launch.platform.page_origins])
        policy = page.headers["Content-Security-Policy"]
        page.headers["Content-Security-Policy"] = policy.replace("form-action 'self'", targets)
        return page

    @routes.get("/jwks")
    async def own_keys() -> Response:
        return reply({"keys": [await key.public()]})

    @routes.get("/register")
    async def register() -> Response:
        try:
            claims = tokens.read(registration.INVITATION, request.args.get("invitation", ""))
        except jwt.PyJWTError:
            raise Unauthorized("This address is incomplete or too old.") from None
        invitation = msgspec.convert(claims, registration.Invitation)
        if not (url := request.args.get("openid_configuration")):
            raise Invalid("Paste this address into your LMS, where it asks for a tool's address.")
        if not await spend_nonce(
            services.database, invitation.nonce, 2 * registration.INVITATION_SECONDS
        ):
            raise Unauthorized("This address has been used already.")
        token = request.args.get("registration_token")
        platform = await registration.configuration_at(url, token)
        settings = await registration.register(invitation, platform, token, request.referrer)
        await PlatformTable(services.database).add(msgspec.json.encode(settings))
        await services.catalog.sync()
        return _page(_REGISTERED, ["*"], step="registered")

    return routes
