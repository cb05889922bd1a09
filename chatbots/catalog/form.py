"""A chatbot's changeable settings, with what a form needs to know of each."""

from operator import attrgetter
from typing import Any, get_args

from msgspec import Struct

from tutorium.chatbots.catalog.binding import Binder
from tutorium.chatbots.catalog.catalog import Catalog
from tutorium.chatbots.catalog.editing import why_not
from tutorium.chatbots.catalog.layers import Layers
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.consistency import QUOTE
from tutorium.chatbots.settings import CHANGEABLE, COURSE_SETTINGS, TEACHER_SETTINGS
from tutorium.course.settings import Help


class FormField(Struct):
    value: Any
    reset_to: Any
    changed: bool
    fixed: str | None  # why the caller cannot change it
    choices: list[str] | None


def _choices(layers: Layers, binder: Binder) -> dict[str, list[str]]:
    signs_in = binder.can_sign_in(layers.key, layers.base)
    return {
        "help": list(get_args(Help)),
        "access": ["public", "code", *(["signed_in"] if signs_in else [])],
        "model": [*binder.models, QUOTE],
        "fallback_model": list(binder.models),
    }


def form_fields(catalog: Catalog, chatbot: Chatbot, *, administrator: bool) -> dict[str, FormField]:
    """By dotted name. Locked settings are among them, but the administrator's only for them."""
    layers = catalog.layers(chatbot)
    choices, fields = _choices(layers, catalog.binder), {}
    for name in CHANGEABLE if administrator else TEACHER_SETTINGS:
        read = attrgetter(name)
        if name not in COURSE_SETTINGS:
            base, value, changed = read(layers.base), layers.value(name), name in layers.values
        elif layers.base.course:
            base, value = map(read, catalog.course_settings(layers.base.course))
            changed = name in layers.values or value != base  # perhaps through another chatbot
        else:
            continue
        fixed = why_not(layers, name, administrator=administrator)
        fields[name] = FormField(value, base, changed, fixed, choices.get(name))
    return fields
