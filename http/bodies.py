"""Reading requests and writing replies as JSON."""

import json
from typing import Any, TypeVar

import msgspec
from quart import Quart, Response, g, request

from tutorium.core.errors import Invalid
from tutorium.core.text import MAX_NESTING, clean_json

T = TypeVar("T")

MAX_BODY_BYTES = 1_000_000


def allow_large_bodies(app: Quart, path_end: str | tuple[str, ...], most_bytes: int) -> None:
    """Raise the limit for some paths. Quart fixes a body's limit before it knows the route."""

    class LargeRequest(app.request_class):  # type: ignore[name-defined,misc]
        def __init__(self, method: str, scheme: str, path: str, *more: Any, **named: Any) -> None:
            if path.endswith(path_end):
                self.max_content_length = named["max_content_length"] = most_bytes
            super().__init__(method, scheme, path, *more, **named)

    app.request_class = LargeRequest


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


async def read_json(most_bytes: int = MAX_BODY_BYTES) -> Any:
    """The body, with every string made storable; None if it is empty."""
    data = await request.get_data()
    if len(data) > most_bytes:
        raise Invalid(f"The body is too long: over {most_bytes} bytes.")
    try:
        # msgspec would refuse a lone surrogate, which a browser makes by cutting an emoji in two.
        g.json_body = clean_json(json.loads(data or "null", parse_constant=_refuse_constant))
        return g.json_body  # kept for the audit record
    except RecursionError:
        raise Invalid(f"The body is nested more than {MAX_NESTING} levels deep.") from None
    except ValueError as error:
        raise Invalid(f"The body is not acceptable JSON: {error}.") from None


def convert(value: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise Invalid(f"The body has the wrong shape: {error}.") from None


def reply(value: object, status: int = 200) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    return Response(msgspec.json.encode(value), status, headers, content_type="application/json")
