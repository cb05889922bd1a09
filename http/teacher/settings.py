"""Reading and changing a chatbot's settings. chatbots/settings.py lists which there are."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Struct
from quart import Blueprint, Response, request

from tutorium.chatbots.catalog.form import FormField, form_fields
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.settings import CHANGEABLE, COURSE_SETTINGS, ChatbotSettings
from tutorium.core.errors import Invalid
from tutorium.course.settings import CourseSettings
from tutorium.http.auth import rates
from tutorium.http.auth.staff import Staff
from tutorium.http.bodies import read_json, reply
from tutorium.http.operations import Media, operation
from tutorium.http.services import Services


class Form(Struct):
    revision: int
    fields: dict[str, FormField]


def _shape() -> type[Struct]:
    """Describes the settings in /openapi.json."""
    names = {name.partition(".")[0] for name in CHANGEABLE}
    fields = [
        (each.name, each.type | None, None)
        for home in (ChatbotSettings, CourseSettings)
        for each in msgspec.structs.fields(home)
        if each.name in names and (each.name in COURSE_SETTINGS) == (home is CourseSettings)
    ]
    return msgspec.defstruct("ChangeableSettings", fields, forbid_unknown_fields=True)


_SHAPE = _shape()
_SETTINGS = Media("application/json", "The settings. `ETag` is their revision.", _SHAPE)
_IF_MATCH = {"If-Match": "The revision that was edited. A setting changed since then gives 412."}


def _seen_revision() -> int | None:
    if (given := request.headers.get("If-Match", "*").strip()) == "*":
        return None
    # A proxy that compresses the reply marks its ETag as weak.
    if found := re.fullmatch(r'(?:W/)?"?([0-9]{1,18})"?', given):
        return int(found[1])
    raise Invalid("`If-Match` must be the `ETag` of the settings, or their `revision`.")


def settings_routes(services: Services) -> Blueprint:
    routes = Blueprint("settings", __name__, url_prefix="/teacher/api/chatbots")
    catalog = services.catalog

    def form(chatbot: Chatbot, administrator: bool) -> Form:
        fields = form_fields(catalog, chatbot, administrator=administrator)
        return Form(catalog.layers(chatbot).changes.revision, fields)

    async def fresh_form(chatbot: Chatbot, caller: Staff) -> Form:
        await catalog.sync()
        return form(chatbot, caller.is_administrator)

    def as_settings(form: Form) -> Response:
        settings: dict[str, Any] = {}
        for name, field in form.fields.items():
            table, _, last = name.rpartition(".")
            if field.fixed is None:
                (settings.setdefault(table, {}) if table else settings)[last] = field.value
        response = reply(settings)
        response.set_etag(str(form.revision))
        return response

    @routes.get("/<bot>/settings")
    @operation("teacher")
    async def get_settings(chatbot: Chatbot, caller: Staff) -> Annotated[Response, _SETTINGS]:
        """The settings that the caller may change, under their names in tutorium.toml."""
        return as_settings(await fresh_form(chatbot, caller))

    @routes.get("/<bot>/settings/form")
    @operation("teacher")
    async def get_settings_form(chatbot: Chatbot, caller: Staff) -> Form:
        """Each setting with what a form shows beside it: its choices, its lock and its reset."""
        return await fresh_form(chatbot, caller)

    @routes.patch("/<bot>/settings")
    @operation("teacher", takes=_SHAPE, headers=_IF_MATCH)
    async def change_settings(chatbot: Chatbot, caller: Staff) -> Annotated[Response, _SETTINGS]:
        """Change the settings that are sent, all or none. `null` resets one."""
        await services.access.rates.take(
            (rates.WRITES_BY_LEARNER, ("settings", caller.principal.key))
        )
        administrator, since = caller.is_administrator, _seen_revision()
        await catalog.change(chatbot, await read_json(), administrator=administrator, since=since)
        return as_settings(form(chatbot, administrator))

    return routes
