"""Reads the body of `POST /responses`: its limits, its long form, and the response's echo of it."""

import base64
import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from tutorium.responses.server.checking import Fields, ListOf, check
from tutorium.responses.server.codec import Framing, frame, to_wire
from tutorium.responses.server.errors import ApiError, BadRequest, ValidationError
from tutorium.responses.server.ids import checked_response_id
from tutorium.responses.server.schema import (
    CREATION,
    ECHOED,
    FUNCTION,
    ITEM,
    MAX_INPUT_ITEMS,
    type_of,
)
from tutorium.responses.wire import Item, Json, message

MAX_DEPTH = 64
MAX_VALUES = 200_000  # once parsed, each takes about 100 bytes in every copy of the request
PACKED = "packed1:"  # begins the content of our own compaction items: base64 of a JSON list

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_CONTENT_FIELDS = {
    "message": "content",
    "function_call_output": "output",
    "custom_tool_call_output": "output",
}
_WITH_STATUS = (*_CONTENT_FIELDS, "function_call", "custom_tool_call", "item_reference")


@dataclass(frozen=True, slots=True)
class Creation:
    """A request that passed every check."""

    body: Json
    echo: Json  # the response's fields that repeat the request
    input: list[Item]  # in their long form; references are not resolved yet
    conversation: str | None
    stream: bool
    framing: Framing = frame
    checks_outputs: bool = False  # that each answers a call of the history or the input

    def response(self, response_id: str) -> Json:
        """Has every field that either OpenAI's types or Open Responses requires."""
        return {
            "id": response_id,
            "object": "response",
            "created_at": int(time.time()),
            "completed_at": None,
            "status": "queued" if self.echo["background"] else "in_progress",
            "error": None,
            "incomplete_details": None,
            "output": [],
            "usage": None,
            **self.echo,
        }


def _has_too_many_values(raw: bytes) -> bool:
    """Without parsing it, which is what would take the memory."""

    def count(text: bytes) -> int:
        return text.count(b"[") + text.count(b"{") + text.count(b",")

    if count(raw) <= MAX_VALUES:
        return False
    outside, strings = _STRING.subn(b"", raw, 2 * MAX_VALUES + 1)  # a value and its name
    return strings > 2 * MAX_VALUES or count(outside) > MAX_VALUES


def parse_body(raw: bytes) -> Json:
    if _has_too_many_values(raw):
        raise ApiError(413, f"The body has over {MAX_VALUES} values.", code="request_too_large")
    too_deep = BadRequest(f"The body is nested more than {MAX_DEPTH} levels deep.")

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a number")

    try:
        # Unlike msgspec, this takes half of a surrogate pair, as JavaScript clients send.
        body = to_wire(json.loads(raw, parse_constant=refuse))
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise BadRequest(f"The body is not valid JSON: {error}", code="invalid_json") from None
    if not isinstance(body, dict):
        raise ValidationError({"$": "Expected an object"})
    level: list[Any] = [body]
    for _ in range(MAX_DEPTH):
        members = (value.values() if isinstance(value, dict) else value for value in level)
        level = [child for values in members for child in values if type(child) in (dict, list)]
        if not level:
            return body
    raise too_deep


def read_creation(body: Json, default_model: str) -> Creation:
    """Raises `ValidationError` or `BadRequest`. Unknown fields are ignored, and null is absence."""
    check(body, CREATION)
    given = {name: value for name, value in body.items() if value is not None}
    echo = {name: given.get(name, default) for name, (_, default) in ECHOED.items()}
    echo["model"] = echo["model"] or default_model
    echo["tools"] = [
        dict.fromkeys(FUNCTION.optional) | tool if tool["type"] == "function" else tool
        for tool in echo["tools"]
    ]
    shape = echo["text"].get("format") or {"type": "text"}
    if shape["type"] == "json_schema":
        shape = {"description": None, "strict": False} | shape
    echo["text"] = echo["text"] | {"format": shape}
    if echo["reasoning"] is not None:
        echo["reasoning"] = {"effort": None, "summary": None} | echo["reasoning"]
    if isinstance(choice := echo["tool_choice"], dict) and choice["type"] == "allowed_tools":
        echo["tool_choice"] = {"mode": "auto"} | choice
    items = [long_form(item) for item in _unpacked(as_items(given.get("input", [])))]
    if len(items) > MAX_INPUT_ITEMS:
        raise ValidationError({"$.input": f"Over {MAX_INPUT_ITEMS} items, once unpacked"})

    conversation = given.get("conversation")
    if isinstance(conversation, dict):
        conversation = conversation["id"]
    if conversation:
        echo["conversation"] = {"id": conversation}
    if "agent_reference" in given:
        echo["agent_reference"] = given["agent_reference"]
    if echo["previous_response_id"] is not None:
        checked_response_id(echo["previous_response_id"], "previous_response_id")
    if echo["background"] and not echo["store"]:
        problem = "A background response must be stored."
        raise BadRequest(problem, code="unsupported_parameter", param="background")
    if "stream_options" in given and not given.get("stream"):
        raise BadRequest("stream_options needs stream to be true.", param="stream_options")
    return Creation(body, to_wire(echo), items, conversation, given.get("stream", False))


def as_items(given: str | list[Item]) -> list[Item]:
    return [message("user", given)] if isinstance(given, str) else given


def _unpacked(items: list[Item]) -> Iterator[Item]:
    """With each of our own compaction items replaced by those that it holds."""
    for index, item in enumerate(items):
        if item.get("type") != "compaction" or not item["encrypted_content"].startswith(PACKED):
            yield item
            continue
        try:
            packed = base64.b64decode(item["encrypted_content"][len(PACKED) :], validate=True)
            inside = parse_body(b'{"items":%b}' % packed)
            check(inside, Fields({"items": ListOf(ITEM, most=MAX_INPUT_ITEMS)}))
        except (ValueError, BadRequest):
            path = f"$.input[{index}].encrypted_content"
            raise ValidationError({path: "Damaged; send it as it was given"}) from None
        yield from inside["items"]


def long_form(item: Item) -> Item:
    """A checked item as it is stored and listed: with its type and status, and content as parts."""
    kind = type_of(item)
    item = {name: value for name, value in item.items() if value is not None} | {"type": kind}
    if kind in _WITH_STATUS:
        item.setdefault("status", "completed")
    field = _CONTENT_FIELDS.get(kind)
    if field == "content" and isinstance(item[field], str):
        item[field] = [{"type": "input_text", "text": item[field]}]
    if field and isinstance(item[field], list):
        item[field] = [_long_part(part, item.get("role") == "assistant") for part in item[field]]
    return item


def _long_part(part: Json, by_assistant: bool) -> Json:
    if part["type"] == "input_image":
        return {"image_url": None} | part | {"detail": part.get("detail") or "auto"}
    if by_assistant and part["type"] in ("input_text", "output_text"):
        lists = {name: part.get(name) or [] for name in ("annotations", "logprobs")}
        return part | lists | {"type": "output_text"}
    return part
