"""Serves the learner's page, the script that embeds it, and the files under web/."""

import html
import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from quart import Blueprint, Response, request

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.languages import catalogue, phrase, translate
from tutorium.http import assets
from tutorium.http.learner.language import language_of

PHRASE = re.compile(r"\{\{(.+?)\}\}")  # in index.html: text to translate
# What embed.js shows on the course's site.
_LAUNCHER = (
    phrase("Ask the tutor"),
    phrase("Close"),
    phrase(
        "The tutor could not be opened here. Reload the page to try again. If that does not help,"
        " ask your teacher to check that the tutor is running and allows {origin}."
    ),
    phrase("There is no tutor named “{name}”. Ask the site's owner to check data-chatbot."),
    phrase("This site does not say which tutor to open. Ask its owner to set data-chatbot."),
)

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'"
)


def page_headers(framed_by: Sequence[str] = ()) -> dict[str, str]:
    """Headers for an HTML page that only this server and the sites in `framed_by` may frame."""
    ancestors = " ".join(["'self'", *framed_by])
    return {
        "Content-Type": "text/html; charset=utf-8",
        "Content-Security-Policy": f"{_POLICY}; frame-ancestors {ancestors}",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
    }


def pages(
    prefix: str,
    named: Callable[[str | None], Sequence[Chatbot]],
    origins: Callable[[Chatbot], Sequence[str]],
    introduce: Callable[[Chatbot], object],
) -> Blueprint:
    """The page at `/`, `/embed.js` and `/static/...`.

    `prefix` is the API's, below wherever this blueprint is mounted. `named` gives the chatbot with
    an id or key, or all of them for None. `origins` gives the sites that may frame a chatbot,
    and `introduce` what the page is told of it, as JSON.
    """
    blueprint = Blueprint("pages", __name__)

    def asked_for() -> Chatbot | None:
        chatbots = named(request.args.get("chatbot") or None)
        return chatbots[0] if len(chatbots) == 1 else None

    @blueprint.get("/")
    async def page() -> Response:
        chatbot = asked_for()
        text = _translated(assets.page_text("index.html"), prefix, language_of(chatbot))
        told = html.escape(json.dumps(introduce(chatbot) if chatbot else None))
        text = text.replace("{chatbot}", told, 1)
        return assets.send_page(text, page_headers(origins(chatbot) if chatbot else ()))

    def launcher() -> Response:
        """What embed.js needs to know. It is a module, as a site's CSP may allow only scripts."""
        chatbot = asked_for()
        language = language_of(chatbot)
        texts = {english: translate(english, language) for english in _LAUNCHER}
        facts = json.dumps({"found": chatbot is not None, "language": language, "texts": texts})
        headers = {
            "Content-Type": assets.TYPES[".js"],
            "Cache-Control": "no-store",
            **assets.PUBLIC,
        }
        return Response(f"export default {facts};\n", headers=headers)

    @blueprint.get("/static/<path:name>")
    async def asset(name: str) -> Response:
        return launcher() if name == "launcher.js" else assets.send(name)

    @blueprint.get("/embed.js")
    async def embed() -> Response:
        return assets.send("embed.js")

    return blueprint


@lru_cache(32)
def _translated(page: str, prefix: str, language: str) -> str:
    page = PHRASE.sub(lambda found: html.escape(translate(found[1], language)), page)
    page = page.replace("{api}", html.escape("." + prefix.rstrip("/")))
    page = page.replace("{language}", language)
    messages = json.dumps(catalogue(language), ensure_ascii=False).replace("<", "\\u003c")
    return page.replace("{catalogue}", messages)
