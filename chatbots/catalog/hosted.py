"""The courses, chatbots and pages that a host puts while Tutorium runs.

- The configuration's own courses and chatbots cannot be changed from here.
- Nothing that is put can name a folder or a variable.
"""

from typing import Annotated, Any, Literal
from uuid import UUID

import msgspec
import trio

from tutorium.chatbots.catalog.catalog import Catalog
from tutorium.chatbots.chatbot import stable_id
from tutorium.chatbots.settings import ChatbotSettings
from tutorium.chatbots.validation import ConfigError, Mistake, convert
from tutorium.core.errors import Invalid, NotFound
from tutorium.core.text import clean_json
from tutorium.course.search.index import IndexBuilder
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.db.hosted_chatbots import HostedTable

MAX_ID_CHARACTERS = 200


class PageBody(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    title: str
    text: str
    format: Literal["markdown", "html", "text"] = "markdown"
    path: str | None = None
    chapter: str | None = None
    chapter_number: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)] | None = None
    url: str | None = None
    order: float | None = None
    hidden: bool = False
    release: str | None = None


def _check_text(what: str, id: object) -> None:
    if not isinstance(id, str):
        raise Invalid(f"a {what}'s id is a string, not {type(id).__name__}")


def check_id(what: str, id: str) -> None:
    _check_text(what, id)
    if not 0 < len(id) <= MAX_ID_CHARACTERS or not id.isprintable() or "/" in id:
        raise Invalid(f"a {what}'s id is 1 to {MAX_ID_CHARACTERS} printable characters, without /")


def stored_form(settings: msgspec.Struct) -> str:
    """Without defaults, so that they follow the version of Tutorium that reads it."""
    given = {
        field.name: getattr(settings, field.name)
        for field in msgspec.structs.fields(settings)
        if getattr(settings, field.name) != field.default
    }
    return msgspec.json.encode(given).decode()


class Hosted:
    """Behind the operator's routes and `Tutor`. Bodies are JSON as it was sent.

    What is put holds on this node on return. Each method may raise `Refused`.
    """

    def __init__(self, catalog: Catalog, table: HostedTable) -> None:
        self._catalog, self._table, self._library = catalog, table, catalog.library
        self._config = catalog.configured
        self._fixed = {stable_id(key) for key in self._config.chatbots}

    async def put_chatbot(self, key: str, body: object) -> UUID:
        check_id("chatbot", key)
        if stable_id(key) in self._fixed:
            raise Invalid(f"the chatbot {key!r} is set in the configuration; change it there")
        await self._catalog.sync()
        try:
            settings = convert(clean_json(body), ChatbotSettings, ("chatbots", key))
            chatbot = self._catalog.binder.bind(key, settings)
        except ConfigError as error:
            raise Invalid(str(error)) from None
        course = None if settings.course in self._config.courses else settings.course or None
        await self._table.put_chatbot(chatbot.id, key, course, stored_form(settings))
        await self._catalog.sync()
        return chatbot.id

    async def remove_chatbot(self, key: str) -> bool:
        check_id("chatbot", key)
        if stable_id(key) in self._fixed:
            raise Invalid(f"the chatbot {key!r} is set in the configuration; remove it there")
        removed = await self._table.remove_chatbot(stable_id(key))
        await self._catalog.sync()
        return removed

    async def put_course(self, id: str, body: object) -> None:
        self._check_course(id)
        at = ("courses", id)
        try:
            settings = convert(
                {"id": id} | clean_json(body) if isinstance(body, dict) else body,
                CourseSettings,
                at,
            )
            if settings.id != id:
                raise Mistake((*at, "id"), "must be the same as in the address")
            if settings.folder is not None:
                raise Mistake((*at, "folder"), "only the configuration can name a folder")
            await trio.to_thread.run_sync(IndexBuilder, settings)  # knows languages and patterns
        except (ConfigError, CourseError) as error:
            raise Invalid(str(error)) from None
        await self._table.put_course(id, stored_form(settings))
        await self._catalog.sync()

    async def remove_course(self, id: str) -> bool:
        self._check_course(id)
        if users := await self._table.chatbots_of_course(id):
            raise Invalid(f"the chatbot {users[0]!r} uses the course {id!r}; remove that first")
        # Pages first: if this is cut short, none lingers to turn up under a reused id.
        await self._library.remove_course(id)
        removed = await self._table.remove_course(id)
        await self._catalog.sync()
        return removed

    async def put_page(self, course_id: str, page_id: str, body: object) -> None:
        await self._require_course(course_id)
        try:
            page: dict[str, Any] = msgspec.structs.asdict(convert(body, PageBody))
            await self._library.put_page(course_id, page_id, **page)
        except (ConfigError, CourseError) as error:
            raise Invalid(str(error)) from None

    async def remove_page(self, course_id: str, page_id: str) -> bool:
        _check_text("course", course_id)
        _check_text("page", page_id)
        return await self._library.remove_page(course_id, page_id)

    def _check_course(self, id: str) -> None:
        check_id("course", id)
        if id in self._config.courses:
            raise Invalid(f"the course {id!r} is set in the configuration; change it there")

    async def _require_course(self, id: str) -> None:
        _check_text("course", id)
        await self._catalog.sync()
        if id not in self._catalog.binder.courses:
            raise NotFound(f"there is no course {id[:MAX_ID_CHARACTERS]!r}; put it first")
