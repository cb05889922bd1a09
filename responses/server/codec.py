"""Values to and from the wire: JSON, event frames, data URLs and the `openai` package's models."""

import base64
import json
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar
from urllib.parse import unquote_to_bytes

import msgspec

from tutorium.responses.server.errors import ApiError, BadRequest, ResponseFailed
from tutorium.responses.wire import Json, Usage, data_url

Framing: TypeAlias = Callable[[str, int, Json], bytes]  # an event's type, number and fields

_LAST_FRAMES = tuple(
    f"event: response.{ending}\n".encode() for ending in ("completed", "failed", "incomplete")
)


class _Model(Protocol):
    @classmethod
    def model_validate(cls, value: Any, /) -> Self: ...


M = TypeVar("M", bound=_Model)


def _dump_model(value: Any) -> Any:
    if not hasattr(value, "model_dump"):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)


_encoder = msgspec.json.Encoder(enc_hook=_dump_model)


def encode(value: object) -> bytes:
    """JSON in UTF-8. Half of a surrogate pair, which UTF-8 cannot hold, becomes U+FFFD."""
    try:
        return _encoder.encode(value)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(value, enc_hook=_dump_model), ensure_ascii=False)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def to_wire(value: object) -> Any:
    """A copy as plain JSON values. Models of the `openai` package may stand at any depth."""
    return msgspec.json.decode(encode(value))


def from_wire(model: type[M], value: Json) -> M:
    """A response or an item as the given model of the `openai` package."""
    return model.model_validate(value)


def frame(kind: str, number: int, fields: Json) -> bytes:
    event = encode({"type": kind, "sequence_number": number, **fields})
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), event)


def usage_fields(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {
            "cached_tokens": usage.cached_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }


def error_fields(error: ApiError) -> Json:
    """Of an `error` event. OpenAI's types have them flat, and Open Responses has them nested."""
    flat = {"code": error.code, "message": error.message, "param": error.param}
    return flat | {"error": error.payload()}


def last_events(response: Json) -> list[tuple[str, Json]]:
    """The types and fields of the events that end the response's stream."""
    status = response["status"]
    last = f"response.{'failed' if status == 'cancelled' else status}", {"response": response}
    if status == "failed":
        return [("error", error_fields(ResponseFailed(response["error"]))), last]
    return [last]


def is_last(encoded: bytes) -> bool:
    return encoded.startswith(_LAST_FRAMES)


class DataUrl(NamedTuple):
    """The content of a `data:` URL. `str()` of it is the URL."""

    media_type: str
    data: bytes

    @classmethod
    def parse(cls, url: str) -> Self | None:
        """None for any other kind of URL. A damaged one raises `BadRequest`."""
        if url[:5].lower() != "data:":
            return None
        head, comma, body = url[5:].partition(",")
        if not comma:
            raise BadRequest("A data URL has no comma before its data.")
        media_type, *parameters = (part.strip() for part in head.lower().split(";"))
        data = unquote_to_bytes(body)
        if "base64" in parameters:
            data = b"".join(data.split())
            try:
                data = base64.b64decode(data + b"=" * (-len(data) % 4), validate=True)
            except ValueError:
                raise BadRequest("A data URL's data is not valid base64.") from None
        return cls(media_type or "text/plain", data)

    def __str__(self) -> str:
        return data_url(self.media_type, self.data)
