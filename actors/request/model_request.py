"""The body of a request to a model. Pure."""

import re
from collections.abc import Sequence
from uuid import UUID

from tutorium.chatbots.settings import ModelSettings
from tutorium.responses.wire import Item, Json

_REASONING_NAME = re.compile(r"(.*/)?(o\d|gpt-[5-9](?!-chat))", re.IGNORECASE)
_TAKES_CACHE_KEY = re.compile(r"https://(api\.openai\.com|[^/]+\.azure\.com)(/|$)")
_SAMPLING = ("temperature", "top_p")
_PENALTIES = ("frequency_penalty", "presence_penalty")


def reasons(model: ModelSettings) -> bool:
    """Only for what is harmless if it is wrong: the room for output, and keeping thoughts."""
    return bool(model.kind or model.reasoning_effort or _REASONING_NAME.match(model.model))


def output_limit(model: ModelSettings) -> int:
    """Reasoning counts as output. Azure charges the whole limit to a minute's quota."""
    usual = 4_096
    if reasons(model):
        usual = 20_000 if model.kind or model.reasoning_effort in ("high", "xhigh") else 8_192
    return model.max_output_tokens or min(usual, (model.context_tokens or 4 * usual) // 4)


def input_limit(model: ModelSettings) -> int:
    if model.context_tokens is None:
        return model.max_input_tokens
    return min(model.max_input_tokens, model.context_tokens - output_limit(model))


def build(
    model: ModelSettings,
    conversation_id: UUID,
    items: list[Item],
    tools: Sequence[Json],
    *,
    reasoning: bool,
) -> Json:
    """An optional field is sent only if it was set. The client drops those that are refused."""
    request: Json = {
        "model": model.model,
        "input": items,
        "stream": True,
        "store": False,
        "max_output_tokens": output_limit(model),
    }
    if tools:
        request["tools"] = list(tools)
    if model.verbosity:
        request["text"] = {"verbosity": model.verbosity}
    if _TAKES_CACHE_KEY.match(model.url):
        request["prompt_cache_key"] = str(conversation_id)
    if model.kind is None:
        request |= {
            name: value for name in _SAMPLING if (value := getattr(model, name)) is not None
        }
        request |= {name: value for name in _PENALTIES if (value := getattr(model, name))}
    if reasons(model):
        asked = {
            "effort": model.reasoning_effort,
            "summary": model.kind and "detailed",
            "context": model.kind == "turn_reasoning" and "current_turn",
        }
        if any(asked.values()):
            request["reasoning"] = {name: value for name, value in asked.items() if value}
        if reasoning:
            request["include"] = ["reasoning.encrypted_content"]
    return request
