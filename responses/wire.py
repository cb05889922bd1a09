"""The protocol's JSON shapes, shared by the client and the server kit.

Items stay plain dictionaries, so that kinds and fields unknown to us pass through unchanged.
"""

import base64
from collections.abc import Sequence
from typing import Any, TypeAlias

import msgspec

Json: TypeAlias = dict[str, Any]
Item: TypeAlias = dict[str, Any]


class Usage(msgspec.Struct, frozen=True):
    """Tokens spent on one response. The last three counts are parts of the first two."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0


def message(role: str, text: str, pictures: Sequence[str] = ()) -> Item:
    """`pictures` are URLs. They stand before the text, where models read them best."""
    if not pictures:
        return {"type": "message", "role": role, "content": text}
    parts = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in pictures]
    parts.append({"type": "input_text", "text": text})
    return {"type": "message", "role": role, "content": parts}


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def function_call(call_id: str, name: str, arguments: str) -> Item:
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}


def function_call_output(call_id: str, output: str) -> Item:
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def text_of(item: Item) -> str:
    """The text and refusals of a message item, joined."""
    content = item.get("content")
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else []
    texts = (part.get("text") or part.get("refusal") for part in parts if isinstance(part, dict))
    return "".join(text for text in texts if isinstance(text, str))


def pictures_of(item: Item) -> list[str]:
    """The URLs of a message item's pictures."""
    content = item.get("content")
    parts = (
        [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    )
    return [p["image_url"] for p in parts if p.get("type") == "input_image" and p.get("image_url")]


def has_format(request: Json) -> bool:
    """Whether the request asks for its answer in JSON."""
    return "format" in (request.get("text") or {})
