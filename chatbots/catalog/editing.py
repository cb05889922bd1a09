"""Judging a teacher's request to change a chatbot's settings. Nothing here does I/O."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec

from tutorium.chatbots.catalog.binding import Binder
from tutorium.chatbots.catalog.layers import Layers, compose, name_of
from tutorium.chatbots.settings import (
    ADMINISTRATOR_SETTINGS,
    CHANGEABLE,
    COURSE_SETTINGS,
    ChatbotSettings,
    is_under,
)
from tutorium.chatbots.validation import Mistake, choices, convert
from tutorium.core.errors import Conflict, Forbidden, Invalid
from tutorium.course.languages import language_codes
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.db.catalog import Changes

MAX_CHARACTERS = {
    "calendar": 200_000,
    "name": 200,
    "class_code": 200,
    "language": 200,
    "contact": 1_000,
}
MAX_OTHER_CHARACTERS = 20_000  # of any other text, or of a list as JSON

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
_OFFSET = re.compile(r"(?i)[t ][0-9:.]+(z|[+-][0-9:]+)$")


def why_not(layers: Layers, name: str, *, administrator: bool) -> str | None:
    """Why the caller may not change this setting, or None if they may."""
    if name not in CHANGEABLE:
        return "can be set only in the server's configuration"
    if layers.is_locked(name):
        return "is locked in the server's configuration"
    if name in ADMINISTRATOR_SETTINGS and not administrator:
        return "can be changed only by the administrator"
    if name in COURSE_SETTINGS and not layers.base.course:
        return "belongs to a course, and this tutor has none"
    return None


def revised(
    layers: Layers,
    patch: object,
    binder: Binder,
    revision: int,
    *,
    administrator: bool,
    since: int | None,
) -> Changes:
    """The changes with `patch` in them, where None resets a setting. Raises `Refused`."""
    wanted, old = _flattened(patch), layers.changes
    known = [*CHANGEABLE, *ChatbotSettings.__struct_fields__]
    if unknown := [name for name in wanted if name not in known]:
        raise Invalid.at({n: f"is not a setting{choices(n, CHANGEABLE)}" for n in unknown})
    reasons = {name: why_not(layers, name, administrator=administrator) for name in wanted}
    if refused := {name: reason for name, reason in reasons.items() if reason}:
        raise Forbidden.at(refused)
    if since is not None and (
        overtaken := [
            name
            for name, value in wanted.items()
            if old.revisions.get(name, 0) > since and old.values.get(name) != value
        ]
    ):
        raise Conflict.at(dict.fromkeys(overtaken, "was changed by someone else meanwhile"))
    if mistakes := _mistakes(layers, wanted, binder):
        raise Invalid.at(mistakes)
    touched = [name for name, value in wanted.items() if old.values.get(name) != value]
    touched += wanted.keys() & old.unreadable  # to keep a stand-in is to choose it
    touched += COURSE_SETTINGS & wanted.keys()  # another of its chatbots may have the last word
    return Changes(_merged(old.values, wanted), old.revisions | dict.fromkeys(touched, revision))


def _flattened(patch: object) -> dict[str, Any]:
    if not isinstance(patch, dict):
        raise Invalid('Send the settings to change as an object, such as {"name": "Ada"}.')
    flat = {}
    for name, value in patch.items():
        parts = [each for each in CHANGEABLE if each != name and is_under(each, [name])]
        if not parts:
            flat[name[:100]] = value
        elif value is None:
            flat |= dict.fromkeys(parts)
        elif isinstance(value, dict):
            flat |= {f"{name}.{part[:100]}": each for part, each in value.items()}
        else:
            raise Invalid.at({name: "must be a table of settings"})
    return flat


def _merged(values: Mapping[str, Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in {**values, **wanted}.items() if value is not None}


def own_mistakes(values: Mapping[str, Any]) -> dict[str, str]:
    """What is wrong with each value, beyond the rules that a chatbot's table in the file keeps."""
    return {name: text for name, value in values.items() if (text := _own_mistake(name, value))}


def _own_mistake(name: str, value: object) -> str | None:
    most = MAX_CHARACTERS.get(name, MAX_OTHER_CHARACTERS)
    if len(value if isinstance(value, str) else msgspec.json.encode(value)) > most:
        return f"is longer than {most:,} characters"
    if name == "name" and isinstance(value, str) and (value.isspace() or _CONTROL.search(value)):
        return "must be one line of text"
    if name == "pauses" and isinstance(value, list):
        # The server's zone is seldom the teacher's, and an exam would be paused at the wrong hour.
        times = (time for pause in value if isinstance(pause, dict) for time in pause.values())
        if any(isinstance(time, str) and not _OFFSET.search(time) for time in times):
            return "needs times with their offset, such as 2031-01-15T09:00:00+02:00"
    if name in COURSE_SETTINGS and value is not None:
        try:
            language_codes(convert({"id": "any", name: value}, CourseSettings))
        except Mistake as mistake:
            return mistake.problem.removeprefix(f"`{name}` ")
        except CourseError as error:
            return str(error)
    return None


def _mistakes(layers: Layers, wanted: Mapping[str, Any], binder: Binder) -> dict[str, str]:
    """Every mistake that the request makes, by setting. It need not mend one that was there."""
    found = own_mistakes(wanted)
    before = compose(layers, binder).mistake
    # Checking stops at the first mistake, so each one found is left out of the next attempt.
    while True:
        rest = {name: value for name, value in wanted.items() if name not in found}
        changes = Changes(_merged(layers.changes.values, rest))
        try:
            chatbot = compose(replace(layers, changes=changes), binder)
        except Mistake as error:
            return found | {name_of(error): error.problem}
        if (mistake := chatbot.mistake) is None:
            if rest.get("class_code") and chatbot.settings.access != "code" and not found:
                found["class_code"] = 'keeps nobody out unless `access` is "code"'
            return found
        name, problem = name_of(mistake), mistake.problem
        if name not in rest:
            return found if str(mistake) == str(before) else {name: problem} | found
        found[name] = problem
