"""Laying teachers' changes over a chatbot's own settings. Nothing here does I/O.

A change is a value under a setting's dotted name, such as `limits.daily_tokens`. The allow-lists
in settings.py say which names there are.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Literal, TypeAlias

import msgspec

from tutorium.chatbots.catalog.binding import Binder
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.settings import CHANGEABLE, COURSE_SETTINGS, ChatbotSettings, is_under
from tutorium.chatbots.validation import Mistake, convert, dotted
from tutorium.db.catalog import Changes

Origin: TypeAlias = Literal["file", "host", "administrator", "example"]

_REMEDIES = {
    "class_code": "choose a class code in Settings; until then, Share shows one that works",
    "sign_in.secret": "put the chatbot again, with its `sign_in.secret`",
    "azure_search.key": "put the chatbot again, with its `azure_search.key`",
}


@dataclass(frozen=True)
class Layers:
    """Where one chatbot's settings come from."""

    key: str
    source: Origin
    base: ChatbotSettings  # as the source gave them
    changes: Changes
    locked: Collection[str]  # by the operator, for this chatbot or for all
    unreadable: tuple[str, ...] = ()  # the secrets of `base` that have stand-ins

    def is_locked(self, name: str) -> bool:
        return is_under(name, self.locked)

    @property
    def values(self) -> dict[str, Any]:
        """The changes in force. A newer node may have stored some that this one does not know."""
        given = self.changes.values
        return {n: given[n] for n in CHANGEABLE if n in given and not self.is_locked(n)}

    def value(self, name: str) -> Any:
        """A setting as it was given: by a teacher, or else by the source."""
        return self.values.get(name, attrgetter(name)(self.base))


def name_of(mistake: Mistake) -> str:
    """The dotted name of the chatbot's setting that a mistake is in."""
    name = ".".join(mistake.key[2:])
    return next((each for each in CHANGEABLE if is_under(name, [each])), name)


def laid(key: str, base: ChatbotSettings, values: Mapping[str, Any]) -> ChatbotSettings:
    """Raises `Mistake`."""
    raw = msgspec.to_builtins(base)
    for name in values.keys() - COURSE_SETTINGS:
        table, _, last = name.rpartition(".")
        (raw[table] if table else raw)[last] = values[name]
    code = raw["class_code"]
    if raw["access"] != "code" and isinstance(code, str):
        raw["class_code"] = None  # it stays stored, for when a code is asked for again
    elif raw["access"] == "code" and (code is None or not str(code).strip()):
        raise Mistake(("chatbots", key, "class_code"), 'is needed when `access` is "code"')
    return convert(raw, ChatbotSettings, ("chatbots", key))


def compose(layers: Layers, binder: Binder) -> Chatbot:
    """The chatbot as it is served. Raises `Mistake` if not even its base can be.

    Changes that once fitted may stop fitting, as when the sign-in that `access` relied on is taken
    out of the file. To fall back in silence could let in people whom the teacher had shut out, so
    the chatbot is then paused, with the changes that do fit and the `mistake` for its teachers.
    """
    key, base, values = layers.key, layers.base, layers.values

    def bind(values: Mapping[str, Any]) -> Chatbot:
        chatbot = binder.bind(key, laid(key, base, values) if values else base)
        lost = [name for name in layers.unreadable if name not in values]
        lost += (name for name in layers.changes.unreadable if name in values)
        in_use = (name for name in lost if attrgetter(name)(chatbot.settings))
        return replace(chatbot, unreadable=(*chatbot.unreadable, *in_use))

    try:
        return bind(values)
    except Mistake as mistake:
        kept: dict[str, Any] = {"paused": True}
        chatbot = bind(kept)
        for name in [*values, *values]:  # twice, since one change may depend on a later one
            with suppress(Mistake):
                chatbot = bind({name: values[name]} | kept)
                kept.setdefault(name, values[name])
        return replace(chatbot, mistake=mistake)


def trouble_of(chatbot: Chatbot) -> str | None:
    """One line on why the chatbot is not served as its settings ask."""
    if mistake := chatbot.mistake:
        return f"is paused, because `{dotted(mistake.key[2:])}` {mistake.problem}"
    if not chatbot.unreadable:
        return None
    remedies = (
        _REMEDIES.get(name)
        or f"give the key of the model {name.removeprefix('models.')!r} again, under Administration"
        for name in chatbot.unreadable
    )
    return (
        "has secrets that were encrypted with another secret key than this server's. Start the"
        f" server with that key, or else {', and '.join(remedies)}"
    )
