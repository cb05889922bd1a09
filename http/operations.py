"""Declaring a route of the JSON API, once, for both serving it and describing it.

    @routes.put("/<bot>/things/<uuid:thing>")
    @operation("teacher")
    async def rename_thing(chatbot: Chatbot, thing: UUID, body: Body[Naming]) -> Thing:
        '''The summary, on one line.'''

What the function returns is the reply, as JSON. Its name, summary and annotations become its
entry in `/openapi.json`. The body and the query are read only when the function asks for them,
so that it can first refuse a caller who may not send them.

A gate for staff or the operator is passed before the function runs. The function may name what the
gate found as arguments: `caller` for staff, and `chatbot` in place of the path's `bot`. What
passes such a gate, and is not refused, enters the audit record if it is no GET or gives a download.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

import msgspec
import trio
from quart import Quart, Response, current_app, request
from werkzeug.exceptions import HTTPException

from tutorium.core.errors import Invalid, Refused, StorageError, Unavailable
from tutorium.core.telemetry import tolerate
from tutorium.http import audit
from tutorium.http.bodies import MAX_BODY_BYTES, convert, read_json, reply

T = TypeVar("T")
View: TypeAlias = Callable[..., Awaitable[Response]]

# Whom a route lets in. A learner's route does its own checking, since a turn learns whose the
# conversation is from its actor at no cost. A test holds every route to what it declares.
Gate: TypeAlias = Literal[
    "anyone",
    "admitted",  # whoever the chatbot's `access` lets in
    "known",  # the same, once they have a token or an account
    "owner",  # of the conversation
    "teacher",
    "administrator",
    "operator",
]
_ENFORCED = ("teacher", "administrator", "operator")

# Takes a route's path arguments, and refuses the request or gives the values that it found. It sets
# `g.actor` to the caller's name and the chatbot, if any, for the audit record.
GateCheck: TypeAlias = Callable[[Mapping[str, Any], "Operation"], Awaitable[Mapping[str, object]]]


def enforce(app: Quart, gate: Gate, check: GateCheck) -> None:
    """Until this is called, the gate's routes fail for everyone."""
    app.extensions[f"gate:{gate}"] = check


class Body(Generic[T]):
    """A request's JSON body. It may be left out if `T` allows None."""

    def __init__(self, shape: type[T]) -> None:
        self.shape = shape

    async def read(self, most_bytes: int = MAX_BODY_BYTES) -> T:
        return convert(await read_json(most_bytes), self.shape)


class QueryString(Generic[T]):
    """A request's query, as a Struct. A parameter with no value counts as left out."""

    def __init__(self, shape: type[T]) -> None:
        self.shape = shape

    def read(self) -> T:
        given = {name: value for name, value in request.args.items() if value}
        try:
            return msgspec.convert(given, self.shape, strict=False)
        except msgspec.ValidationError as error:
            raise Invalid(f"The query is wrong: {error}.") from None


@dataclass(frozen=True)
class Media:
    """Describes a body that is not one JSON value, as in `Annotated[Response, Media(...)]`."""

    type: str
    description: str
    shape: Any = None


class OneOf:
    """Subclass this to name a choice of Structs that no tag tells apart; they subclass that."""

    __slots__ = ()


@dataclass(frozen=True)
class Operation:
    name: str
    summary: str
    gate: Gate
    status: int
    gives: Any  # a type, or Media
    takes: Any  # a type, Media, or None if there is no body
    query: Any  # a Struct type, or None
    headers: Mapping[str, str]
    assistants: bool
    audited: bool | None


def operation(
    gate: Gate,
    *,
    status: int = 200,
    takes: Any = None,
    headers: Mapping[str, str] | None = None,
    assistants: bool = False,
    audited: bool | None = None,
) -> Callable[[Callable[..., Awaitable[object]]], View]:
    """`takes` describes a body that the function reads by other means than a `Body` argument.
    `headers` gives the meaning of each request header that it reads. `assistants` lets them through
    the teacher's gate. `audited` overrules the rule above: True for a GET that shows learners'
    words, and False for a POST that changes nothing."""

    def declare(function: Callable[..., Awaitable[object]]) -> View:
        hints = get_type_hints(function, include_extras=True)
        gives = hints.pop("return")
        readers = {
            name: kind(*get_args(hint))
            for name, hint in hints.items()
            if (kind := get_origin(hint)) in (Body, QueryString)
        }
        shapes = {type(each): each.shape for each in readers.values()}
        media = [each for each in get_args(gives) if isinstance(each, Media)]
        summary = inspect.getdoc(function)
        if not summary or gives is Response:
            raise TypeError(f"{function.__name__} needs a docstring, and a reply's type or Media")

        declared = Operation(
            function.__name__,
            summary.splitlines()[0].removesuffix("."),
            gate,
            status,
            media[0] if media else gives,
            shapes.get(Body, takes),
            shapes.get(QueryString),
            headers or {},
            assistants,
            audited,
        )

        async def respond(**arguments: object) -> Response:
            result = await function(**arguments, **readers)
            return result if isinstance(result, Response) else reply(result, status)

        @wraps(function)
        async def view(**path: object) -> Response:
            if gate not in _ENFORCED:
                return await respond(**path)
            found = path | await current_app.extensions[f"gate:{gate}"](path, declared)
            arguments = {name: value for name, value in found.items() if name in hints}
            return await _audited(declared, path, partial(respond, **arguments))

        vars(view)["operation"] = declared
        return view

    return declare


async def _audited(declared: Operation, path: Mapping[str, object], respond: View) -> Response:
    """Nothing is sent before its entry is stored."""
    takes = None if isinstance(declared.takes, Media) else declared.takes
    record = partial(audit.record, declared.name, path, takes, declared.query)
    changes = request.method not in ("GET", "HEAD") and declared.audited is not False
    try:
        response = await respond()
    except BaseException as error:
        refused = isinstance(error, Refused | HTTPException) and not isinstance(error, Unavailable)
        if changes and not refused:
            with tolerate(
                "a failed change is not in the audit record", StorageError, trio.TooSlowError
            ):
                await record(finished=False, once=False)
        raise
    downloads = response.headers.get("Content-Disposition", "").startswith("attachment")
    if changes or declared.audited or (downloads and declared.audited is None):
        await record(finished=True, once=not (changes or downloads))
    return response


def _default(field: msgspec.structs.FieldInfo) -> Any:
    factory = field.default_factory
    return field.default if factory is msgspec.NODEFAULT else msgspec.field(default_factory=factory)


def without(shape: type[msgspec.Struct], *names: str) -> type[msgspec.Struct]:
    """A Struct of the same name that lacks some fields, to describe a body with."""
    fields = [
        (each.name, each.type, _default(each))
        for each in msgspec.structs.fields(shape)
        if each.name not in names
    ]
    strict = shape.__struct_config__.forbid_unknown_fields
    return msgspec.defstruct(shape.__name__, fields, kw_only=True, forbid_unknown_fields=strict)


def operation_of(view: object) -> Operation | None:
    return getattr(view, "operation", None)
