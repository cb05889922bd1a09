"""Making the audit record's entry for a request that `operation` let through a gate.

An entry names the operation, the arguments in its path and the fields that were sent. It has a
field's value only where the declared type allows nothing but numbers, truth values and fixed
words. So no route can put a secret or a learner's words in it, except by `note`.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import trio
from msgspec import inspect
from quart import current_app, g, request

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.text import clean
from tutorium.db.audit import AuditTable

MAX_SUBJECT_CHARACTERS = 1_000
_WRITE_SECONDS = 10
_PLAIN = inspect.BoolType, inspect.IntType, inspect.FloatType, inspect.LiteralType, inspect.NoneType


def note(text: str, chatbot: Chatbot | None = None) -> None:
    """Say what this request was about, and which chatbot, where its path does not."""
    g.audit_note = text, chatbot


@cache
def _fields(shape: Any) -> dict[str, bool]:
    """The dotted name of each field, and whether its type rules out free text."""

    def choices(kind: inspect.Type) -> list[inspect.Type]:
        if isinstance(kind, inspect.UnionType):
            return [each for choice in kind.types for each in choices(choice)]
        return choices(kind.type) if isinstance(kind, inspect.Metadata) else [kind]

    found = {}
    for struct in choices(inspect.type_info(shape)):
        for field in struct.fields if isinstance(struct, inspect.StructType) else ():
            kinds = choices(field.type)
            found[field.encode_name] = all(isinstance(each, _PLAIN) for each in kinds)
            for each in kinds:
                if isinstance(each, inspect.StructType):
                    found |= {f"{field.encode_name}.{n}": p for n, p in _fields(each.cls).items()}
    return found


def _sent(values: object, shape: Any, within: str = "") -> Iterator[str]:
    for key, value in values.items() if isinstance(values, dict) else ():
        if (is_plain := _fields(shape).get(name := within + key)) is not None:
            parts = [*_sent(value, shape, f"{name}.")]
            yield from parts or [f"{name} = {str(value).lower()}" if is_plain else name]


async def record(
    action: str, path: Mapping[str, object], takes: Any, query: Any, *, finished: bool, once: bool
) -> None:
    """`takes` and `query` are the declared shapes. The gate has set `g.actor`."""
    who, chatbot = g.actor
    noted, about = g.get("audit_note", ("", None))
    parts = [noted, *(str(value) for name, value in path.items() if name != "bot")]
    if finished:  # only then are the values known to be of their types
        parts += _sent(g.get("json_body"), takes)
        parts += (each for each in _sent(request.args.to_dict(), query) if " = " in each)
    else:
        parts.append("interrupted, and may have taken effect")
    subject = clean(", ".join(filter(None, parts)))[:MAX_SUBJECT_CHARACTERS]
    chatbot = about or chatbot
    table: AuditTable = current_app.extensions["audit"]
    # Closing the connection must not keep a change out of the record.
    with trio.fail_after(_WRITE_SECONDS, shield=True):
        where = {"chatbot_id": chatbot.id, "course": chatbot.name} if chatbot else {}
        await table.add(who, action, subject, once=once, **where)
