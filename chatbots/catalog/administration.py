"""What the administrator makes and removes while Tutorium runs: courses, and models.

Each method may raise `Refused`. What it stores holds on this node on return.
"""

import re
import secrets
import unicodedata
from typing import Any

from msgspec.structs import replace

from tutorium.chatbots.catalog import editing
from tutorium.chatbots.catalog.catalog import Catalog
from tutorium.chatbots.catalog.hosted import check_id, stored_form
from tutorium.chatbots.catalog.layers import name_of
from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.chatbots.models.stored import check_model
from tutorium.chatbots.settings import (
    COURSE_SETTINGS,
    DEFAULT_BUDGET,
    ChatbotSettings,
    ModelSettings,
)
from tutorium.chatbots.validation import Mistake, convert
from tutorium.core.errors import Conflict, Invalid
from tutorium.course.settings import CourseSettings
from tutorium.db.hosted_chatbots import HostedTable

MAX_COURSES = 2_000
MAX_MODELS = 100


def _new_key(name: str) -> str:
    """Readable in a link. The random end keeps a new course apart from a removed namesake."""
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    words = "-".join(re.findall("[a-z0-9]+", letters))[:40].strip("-")
    return f"{words or 'course'}-{secrets.token_hex(3)}"


class Administration:
    def __init__(self, catalog: Catalog, table: HostedTable) -> None:
        self._catalog, self._table = catalog, table

    async def make_course(
        self,
        name: str,
        *,
        key: str | None = None,
        language: str = "en",
        like: CourseSettings | None = None,
        **settings: Any,
    ) -> Chatbot:
        """An empty course, and its chatbot with these `ChatbotSettings`. Both are named `key`.

        Calls with one key, on whichever nodes, make one course and all return it. A course that is
        to be `like` another is about to be filled, so only the call that made it returns it.
        """
        catalog, name = self._catalog, name.strip()
        course = like or CourseSettings(id="new", language=language)
        own = {each: getattr(course, each) for each in COURSE_SETTINGS}
        if not name:
            raise Invalid.at({"name": "is needed"})
        if mistakes := editing.own_mistakes({"name": name} | own):
            raise Invalid.at(mistakes)
        key, is_new = key or _new_key(name), False
        check_id("course", key)
        await catalog.sync()
        if key not in catalog.binder.courses and stable_id(key) not in catalog:
            if len(catalog.binder.courses) >= MAX_COURSES:
                raise Invalid(f"A server holds at most {MAX_COURSES:,} courses.")
            given: dict[str, Any] = {"budget": DEFAULT_BUDGET}
            given |= {each: value for each, value in settings.items() if value is not None}
            try:
                catalog.binder.bind(key, ChatbotSettings(**given))
            except Mistake as mistake:
                raise Invalid.at({name_of(mistake): mistake.problem}) from None
            is_new = await self._table.make_course(
                stable_id(key),
                key,
                stored_form(replace(course, id=key, name=name)),
                stored_form(ChatbotSettings(name=name, course=key, **given)),
            )
            await catalog.sync()
        if like and not is_new:
            raise Conflict("Someone else has just made this course's tutor.")
        chatbot = catalog.get(stable_id(key))
        if chatbot is None or catalog.layers(chatbot).source != "administrator":
            raise Invalid(f"Another course or chatbot has the key {key!r}.")
        return chatbot

    async def remove_course(self, chatbot: Chatbot) -> None:
        """Erase all of it now, since an LMS's next launch makes a course with the same id."""
        catalog, key = self._catalog, chatbot.key
        if (source := catalog.layers(chatbot).source) in ("file", "host"):
            where = "the server's configuration" if source == "file" else "the program that put it"
            raise Invalid(f"This tutor can be removed only in {where}. You can pause it here.")
        if others := [each for each in await self._table.chatbots_of_course(key) if each != key]:
            raise Invalid(f"The chatbot {others[0]!r} uses this course too; remove that first.")
        await catalog.library.remove_course(key)  # first, so that a failure can be repeated
        await self._table.erase_conversations(chatbot.id, chatbot.trial_id)
        await self._table.unmake_course(chatbot.id, key)
        if source == "example":
            await self._table.remove_example()
        await catalog.sync()

    async def model_from(self, name: str, body: object) -> ModelSettings:
        """The settings that a request gives. Without `key`, they have the stored model's."""
        check_id("model", name)
        if name in self._catalog.binder.file_models:
            raise Invalid(f"The model {name!r} is set in the server's configuration.")
        try:
            settings = convert(body, ModelSettings, ("models", name))
            check_model(name, settings)
        except Mistake as mistake:
            field = ".".join(mistake.key[2:]) or ("name" if isinstance(body, dict) else "body")
            raise Invalid.at({field: mistake.problem}) from None
        await self._catalog.sync()
        stored = self._catalog.binder.stored_models.get(name)
        if not isinstance(body, dict) or "key" in body or not (stored and stored.settings.key):
            return settings
        if "key" in self._catalog.binder.unreadable.get(name, ()):
            raise Invalid.at({"key": "must be given again, as this server cannot decrypt it"})
        # Or the key could be read back, by sending it to a server of one's own.
        if stored.settings.url != settings.url:
            raise Invalid.at({"key": "must be given again when the address changes"})
        return convert(body | {"key": stored.settings.key}, ModelSettings)

    async def put_model(self, name: str, body: object) -> None:
        settings, stored = await self.model_from(name, body), self._catalog.binder.stored_models
        if name not in stored and len(stored) >= MAX_MODELS:
            raise Invalid(f"A server holds at most {MAX_MODELS} models.")
        await self._catalog.table.put_model(name, stored_form(settings))
        await self._catalog.sync()

    async def remove_model(self, name: str) -> bool:
        """Chatbots that have it only as their default go on to the next default, or to quoting."""
        catalog = self._catalog
        if name in catalog.binder.file_models:
            raise Invalid(f"The model {name!r} is set in the server's configuration.")
        await catalog.sync()
        for chatbot in catalog.values():
            layers = catalog.layers(chatbot)
            if name in map(layers.value, ("model", "fallback_model", "suggestion_model")):
                raise Invalid(f"{chatbot.name} uses this model. Choose another for it first.")
        removed = await catalog.table.remove_model(name)
        await catalog.sync()
        return removed
