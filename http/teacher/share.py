"""Ways into a chatbot that a teacher can ask for: the class's link, and a copy to try out."""

from html import escape
from typing import Annotated
from urllib.parse import quote, urlsplit
from uuid import UUID

import segno
from msgspec import Meta, Struct
from quart import Blueprint, request

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.hosts import is_loopback
from tutorium.http.auth.staff import Staff
from tutorium.http.lti.platforms import Platforms
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services

TRIAL_SECONDS = 3600

_ADDRESS = Meta(
    pattern=r"^https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?(/[\w.~%/-]*)?\Z",
    max_length=300,
    description="The server's public address. By default, the one that the request came to.",
)


class Address(Struct):
    address: Annotated[str, _ADDRESS] | None = None

    @property
    def public(self) -> str:
        # These headers need no trust: they change only what their sender is told.
        scheme = "https" if request.headers.get("X-Forwarded-Proto") == "https" else request.scheme
        return (self.address or f"{scheme}://{request.host}{request.root_path}").rstrip("/")


class Share(Struct):
    link: str
    qr: str  # a data: URI of a PNG image
    script: str
    class_code: str | None
    notes: list[str]
    only_from: list[str]  # the LMSs by which alone learners can come in, if there is no other way


class Trial(Struct):
    chatbot_id: UUID
    token: str
    link: str
    expires_in: int


async def _notes(chatbot: Chatbot, address: str) -> list[str]:
    """What would keep a class from using the link or the script."""
    settings = chatbot.settings
    holds = {
        "This address works only on the server's own computer. Open this page at the address"
        " that learners will use.": is_loopback(urlsplit(address).hostname or ""),
        "The course has no page that learners can see yet.": (
            chatbot.course is not None and not await chatbot.course.outline()
        ),
        "The tutor is paused.": chatbot.paused and settings.stage == "open",
        "Learners must sign in, so the link alone does not let them in.": (
            settings.access == "signed_in"
        ),
        "The script works only on allowed sites, and none is allowed yet.": (
            not settings.allowed_origins
        ),
    }
    return [note for note, true in holds.items() if true]


def share_routes(services: Services) -> Blueprint:
    routes = Blueprint("share", __name__, url_prefix="/teacher/api/chatbots")

    @routes.get("/<bot>/share")
    @operation("teacher")
    async def get_share(chatbot: Chatbot, query: QueryString[Address]) -> Share:
        """The link for the class, its QR code, and the script tag for a course's site."""
        address = query.read().public
        name = chatbot.key if chatbot.key.isascii() and len(chatbot.key) < 80 else str(chatbot.id)
        link = f"{address}/?chatbot={quote(name, safe='')}"
        source = escape(f"{address}/embed.js")
        has_site = chatbot.settings.sign_in or services.catalog.binder.host_signs_in
        needs_lms = chatbot.settings.access == "signed_in" and not has_site
        return Share(
            link,
            segno.make_qr(link, error="m").png_data_uri(scale=10),
            f'<script src="{source}" data-chatbot="{escape(name)}" defer></script>',
            chatbot.settings.class_code,
            await _notes(chatbot, address),
            [each.page_origins[0] for each in Platforms(services).launching(chatbot) if needs_lms],
        )

    @routes.post("/<bot>/trial")
    @operation("teacher", audited=False)
    async def begin_trial(chatbot: Chatbot, caller: Staff, query: QueryString[Address]) -> Trial:
        """Sign the caller in to a copy of the chatbot whose conversations are in no statistics."""
        trial = services.chatbot(str(chatbot.trial_id))
        token = services.access.trial_pass(trial, caller.principal, TRIAL_SECONDS)
        link = f"{query.read().public}/?chatbot={trial.id}#token={token}"
        return Trial(trial.id, token, link, TRIAL_SECONDS)

    return routes
