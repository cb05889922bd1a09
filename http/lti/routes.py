"""The addresses that an LMS opens: to log in, to launch or add a tutor, and to register."""

import re
from collections.abc import Sequence

import jwt
import msgspec
import trio
from quart import Blueprint, Response, request

from tutorium.chatbots.chatbot import NOT_READY, Chatbot
from tutorium.core.errors import Forbidden, Invalid, Refused, StorageUnavailable, Unauthorized
from tutorium.core.languages import phrase
from tutorium.course.shifting import MAX_SHIFT_DAYS
from tutorium.db.access import PlatformTable, refund_nonce, spend_nonce
from tutorium.db.stored_secrets import StoredSecrets
from tutorium.http.auth.origins import origin_of
from tutorium.http.bodies import reply
from tutorium.http.errors import as_refusal, status_of
from tutorium.http.learner.language import language_of
from tutorium.http.lti import launch as lti_launch
from tutorium.http.lti import linking, registration, starting
from tutorium.http.lti.launch import Launch, Linking
from tutorium.http.lti.linking import OwnKey
from tutorium.http.lti.platforms import Platforms, no_tutor
from tutorium.http.lti.screens import REGISTERED, Screens, not_registered
from tutorium.http.lti.settings import LtiSettings
from tutorium.http.services import Services

_ANY_SITE = ["*"]  # may frame a refusal, since an LMS that we do not know needs it most
_REFUND_SECONDS = 5
_STARTING, _STARTING_SECONDS = "lti start", 1800


def _binding(platform: LtiSettings, login: lti_launch.Login) -> dict[str, str | None]:
    """What lti.js needs to tie a login and its launch to one browser."""
    return {"nonce": login.nonce, "storage": login.storage, "lms": origin_of(platform.auth_url)}


def lti_routes(services: Services) -> Blueprint:
    routes = Blueprint("lti", __name__, url_prefix="/lti")
    platforms, tokens = Platforms(services), services.access.tokens
    key = OwnKey(StoredSecrets(services.database, services.secret_key))

    @routes.errorhandler(Refused)
    @routes.errorhandler(StorageUnavailable)
    async def refused(error: Refused | StorageUnavailable) -> Response:
        refusal = as_refusal(error)
        if request.path.endswith("/register"):
            page = Screens("en").page(not_registered(refusal), _ANY_SITE, {})
        else:
            screens = Screens(language_of(None))
            body = screens.refused(str(refusal), getattr(refusal, "__notes__", ()))
            body = screens.not_ready() if str(refusal) == NOT_READY else body
            page = screens.page(body, _ANY_SITE, {})
        page.status_code = status_of(refusal, invalid=400)
        return page

    @routes.route("/login", methods=["GET", "POST"])
    async def login() -> Response:
        sent = (await request.values).to_dict()
        platform, login, address = lti_launch.begin(platforms, tokens, sent)
        # Deep linking must end in the LMS's frame. It signs nobody in, so it needs no binding.
        step = "unbound" if lti_launch.is_for_linking(sent) else "login"
        data = _binding(platform, login) | {"step": step, "next": address}
        screens = Screens(language_of(None))
        return screens.page(screens.login(sent), platform.page_origins, data)

    @routes.route("/launch", methods=["GET", "POST"])
    async def launch() -> Response:
        if request.method != "POST":
            raise Invalid(phrase("This address opens only from a course in your LMS."))
        launch = await lti_launch.finish(platforms, tokens, (await request.form).to_dict())
        # Twice the state's life allows for a node whose clock is behind.
        if not await spend_nonce(
            services.database, launch.login.nonce, 2 * lti_launch.LOGIN_SECONDS
        ):
            raise Unauthorized(phrase("This launch has been used already."))
        if not (offered := await platforms.offered(launch)):
            offers = await starting.offers_for(services, launch)
            if offers or launch.history:
                return ask_how_to_start(launch, offers)
            await starting.start(services, launch, None, 0)
            offered = await platforms.offered(launch)
        return await enter(launch, offered)

    def ask_how_to_start(launch: Launch, offers: list[starting.Offer]) -> Response:
        ticket = tokens.seal(_STARTING, msgspec.json.encode(launch).decode())
        screens = Screens(language_of(None))
        body = screens.start(ticket, offers, is_copy=bool(launch.history))
        return screens.page(body, launch.platform.page_origins, {"step": "start"})

    @routes.post("/start")
    async def start() -> Response:
        sent = await request.form
        ticket = tokens.unseal(_STARTING, sent.get("ticket", ""), _STARTING_SECONDS)
        if ticket is None:
            raise Unauthorized(phrase("Signing in took too long, or its state was altered."))
        launch, days = msgspec.json.decode(ticket, type=Launch), sent.get("days", "").strip() or "0"
        if not re.fullmatch(r"-?[0-9]{1,4}", days) or abs(int(days)) > MAX_SHIFT_DAYS:
            raise Invalid(f"Dates can be moved by a whole number of days, up to {MAX_SHIFT_DAYS}.")
        nonce, notes = f"start {launch.login.nonce}", []
        if not await spend_nonce(services.database, nonce, 2 * _STARTING_SECONDS):
            raise Unauthorized(phrase("This launch has been used already."))
        if launch.platform not in [*platforms]:
            raise Unauthorized("The LMS's registration has changed meanwhile.")
        if not await platforms.offered(launch):  # or a colleague has been quicker
            offers = {each.course.id: each for each in await starting.offers_for(services, launch)}
            if (chosen := sent.get("from", "")) and chosen not in offers:
                raise Forbidden("That course is not one of yours.")
            notes = await starting.start(services, launch, offers.get(chosen), int(days))
        return await enter(launch, await platforms.offered(launch), notes)

    async def enter(launch: Launch, offered: list[Chatbot], notes: Sequence[str] = ()) -> Response:
        if launch.linking is not None:
            return await choose(launch, launch.linking, offered)
        # Any instructor can set a custom parameter, so it chooses only among their course's own.
        wanted = launch.wanted
        named = [each for each in offered if wanted in ("", each.key, str(each.id))]
        if not (named := named or [each for each in offered if each.answers_to(wanted)]):
            raise no_tutor(launch.course, wanted)
        if launch.principal.role == "learner" and named[0].settings.stage == "preparing":
            raise Forbidden(NOT_READY)
        entry = f"?chatbot={named[0].id}#token={tokens.issue_pass(named[0], launch.principal)}"
        data = _binding(launch.platform, launch.login) | {
            "step": "launch",
            "next": f"../{entry}",
            "overview": f"../teacher{entry}" if launch.principal.role != "learner" else None,
        }
        screens = Screens(language_of(named[0]))
        return screens.page(screens.launch(named[0], notes), launch.platform.page_origins, data)

    async def choose(launch: Launch, asked: Linking, offered: list[Chatbot]) -> Response:
        replies = [
            (each.name, await key.sign(linking.reply(launch, asked, each, first=not number)))
            for number, each in enumerate(offered)
        ]
        back, screens = asked.deep_link_return_url, Screens(language_of(offered[0]))
        body = screens.choice(back, replies)
        page = screens.page(body, launch.platform.page_origins, {"step": "choose"})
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
        try:
            platform = await registration.configuration_at(url, token)
            settings = await registration.register(invitation, platform, token, request.referrer)
            await PlatformTable(services.database).add(msgspec.json.encode(settings))
        except BaseException:  # only a registration that succeeds uses the address up
            with trio.move_on_after(_REFUND_SECONDS, shield=True):
                await refund_nonce(services.database, invitation.nonce)
            raise
        await services.catalog.sync()
        return Screens("en").page(REGISTERED, _ANY_SITE, {"step": "registered"})

    return routes
