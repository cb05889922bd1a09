"""Serves the learner's page and the files under web/, from memory."""

import gzip
import hashlib
import html
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from quart import Blueprint, Response, abort, request

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.languages import catalogue, phrase, translate
from tutorium.http.learner.language import language_of

_WEB = Path(__file__).parent / "web"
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

# Not `mimetypes`: its answers depend on the machine, and a wrong one stops a module from loading.
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'"
)

# Other sites import stream.js and load embed.js.
_PUBLIC = {
    "X-Content-Type-Options": "nosniff",
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
}


@dataclass(frozen=True, slots=True)
class _File:
    plain: bytes
    packed: bytes
    etag: str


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
) -> Blueprint:
    """The page at `/`, `/embed.js` and `/static/...`.

    `prefix` is the API's, below wherever this blueprint is mounted. `named` gives the chatbot with
    an id or key, or all of them for None. `origins` gives the sites that may frame a chatbot.
    """
    blueprint = Blueprint("pages", __name__)
    # Requests pick from this list, so no path that they send reaches the file system.
    paths = {p.relative_to(_WEB).as_posix(): p for p in _WEB.rglob("*") if p.suffix in _TYPES}

    def asked_for() -> Chatbot | None:
        chatbots = named(request.args.get("chatbot") or None)
        return chatbots[0] if len(chatbots) == 1 else None

    @blueprint.get("/")
    async def page() -> Response:
        chatbot = asked_for()
        headers = page_headers(origins(chatbot) if chatbot else ()) | {"Vary": "Accept-Language"}
        return Response(_index(prefix, language_of(chatbot)), headers=headers)

    def launcher() -> Response:
        """What embed.js needs to know. It is a module, as a site's CSP may allow only scripts."""
        chatbot = asked_for()
        language = language_of(chatbot)
        texts = {english: translate(english, language) for english in _LAUNCHER}
        facts = json.dumps({"found": chatbot is not None, "language": language, "texts": texts})
        headers = {"Content-Type": _TYPES[".js"], "Cache-Control": "no-store", **_PUBLIC}
        return Response(f"export default {facts};\n", headers=headers)

    @blueprint.get("/static/<path:name>")
    async def asset(name: str) -> Response:
        if name == "launcher.js":
            return launcher()
        if name not in paths:
            abort(404)
        # A folder under vendor/ is named for its library's version, so its files never change.
        return _send(paths[name], pinned=name.startswith("vendor/") and name.count("/") > 1)

    @blueprint.get("/embed.js")
    async def embed() -> Response:
        return _send(paths["embed.js"], pinned=False)

    return blueprint


@cache
def _index(prefix: str, language: str) -> str:
    page = (_WEB / "index.html").read_text("utf-8")
    page = PHRASE.sub(lambda found: html.escape(translate(found[1], language)), page)
    page = page.replace("{api}", html.escape("." + prefix.rstrip("/")))
    page = page.replace("{language}", language)
    messages = json.dumps(catalogue(language), ensure_ascii=False).replace("<", "\\u003c")
    return page.replace("{catalogue}", messages)


@cache
def _load(path: Path) -> _File:
    plain = path.read_bytes()
    return _File(plain, gzip.compress(plain, 6), hashlib.sha256(plain).hexdigest()[:20])


def _send(path: Path, *, pinned: bool) -> Response:
    file = _load(path)
    headers = {
        "Content-Type": _TYPES[path.suffix],
        "Cache-Control": "public, max-age=31536000, immutable" if pinned else "no-cache",
        "ETag": f'W/"{file.etag}"',
        "Vary": "Accept-Encoding",
        **_PUBLIC,
    }
    if request.if_none_match.contains_weak(file.etag):
        return Response(b"", 304, headers)
    if request.accept_encodings["gzip"]:
        return Response(file.packed, headers={**headers, "Content-Encoding": "gzip"})
    return Response(file.plain, headers=headers)
