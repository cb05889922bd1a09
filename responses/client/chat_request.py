"""Turns a Responses request into a Chat Completions one."""

import re

from tutorium.responses.client.model import ModelError
from tutorium.responses.wire import Item, Json, text_of

_SAME = ("model", "temperature", "top_p", "frequency_penalty", "presence_penalty", "seed", "user")
_FUNCTION = ("name", "description", "parameters", "strict")

_OPTIONAL = ("stream_options", "parallel_tool_calls", "reasoning_effort", "verbosity")
_UNKNOWN = re.compile(
    r"unsupported|unknown|unrecognized|unexpected|extra|not (support|permitted|allowed)"
)
_LATE_SYSTEM = re.compile(r"system message must be at the beginning|roles must alternate")


class ChatDialect:
    """Builds requests for one gateway, and remembers what it has refused."""

    def __init__(self) -> None:
        self._refused: set[tuple[str, str]] = set()

    def body(self, request: Json) -> Json:
        refused = {name for model, name in self._refused if model == request.get("model")}
        body = {name: request[name] for name in _SAME if request.get(name) is not None}
        body["messages"] = _messages(request, late_system="system" not in refused)
        body |= {"stream": True, "stream_options": {"include_usage": True}}
        body |= _tools(request) | _format(request)

        thinking = request.get("reasoning") or {}
        if limit := request.get("max_output_tokens"):
            # OpenAI's reasoning models insist on the new name; many gateways ignore it.
            new = "max_tokens" in refused or (thinking and "max_completion_tokens" not in refused)
            body["max_completion_tokens" if new else "max_tokens"] = limit
        if thinking.get("effort"):
            body["reasoning_effort"] = thinking["effort"]
        if thinking and (verbosity := (request.get("text") or {}).get("verbosity")):
            body["verbosity"] = verbosity
        return {name: value for name, value in body.items() if name not in refused & {*_OPTIONAL}}

    def learn(self, body: Json, error: ModelError) -> None:
        """Note what `error` says that the gateway cannot take in `body`."""
        text = str(error).lower()
        if error.status in (400, 422, 500) and _LATE_SYSTEM.search(text):
            self._refused.add((body["model"], "system"))
        if error.status in (400, 422) and _UNKNOWN.search(text):
            for name in (*_OPTIONAL, "max_tokens", "max_completion_tokens"):
                if name in body and name in text:
                    self._refused.add((body["model"], name))


def _messages(request: Json, *, late_system: bool) -> list[Json]:
    given = request.get("input") or []
    items: list[Item] = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if request.get("instructions"):
        items = [{"role": "system", "content": request["instructions"]}, *items]
    outputs = {i["call_id"]: i["output"] for i in items if i.get("type") == "function_call_output"}

    messages: list[Json] = []
    # The assistant message that further text and calls join. Each call's output is put right
    # after it, as this protocol demands, wherever the output stood in the input.
    speaking: Json | None = None
    for item in items:
        kind, role = item.get("type", "message"), item.get("role")
        if kind == "function_call" or (kind == "message" and role == "assistant"):
            if speaking is None:
                messages.append(speaking := {"role": "assistant", "content": None})
            if kind == "message":
                _extend(speaking, text_of(item))
                continue
            call_id = item["call_id"]
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": call_id, "type": "function", "function": function}
            speaking.setdefault("tool_calls", []).append(call)
            if call_id in outputs:
                output = text_of({"content": outputs[call_id]})
                messages.append({"role": "tool", "tool_call_id": call_id, "content": output})
        elif kind == "message":
            speaking = None
            opening = all(message["role"] == "system" for message in messages)
            role = "system" if role != "user" and (opening or late_system) else "user"
            if messages and messages[-1]["role"] == role and (opening or not late_system):
                _extend(messages[-1], text_of(item))
            else:
                messages.append({"role": role, "content": text_of(item)})
        elif kind == "function_call_output":
            speaking = None
    return messages


def _extend(message: Json, text: str) -> None:
    message["content"] = f"{message['content']}\n\n{text}" if message["content"] else text


def _tools(request: Json) -> Json:
    tools = request.get("tools") or []
    for tool in tools:
        if tool["type"] != "function":
            raise ModelError("rejected", f"Chat Completions has no {tool['type']} tool")
    if not tools:
        return {}
    functions = [{name: tool[name] for name in _FUNCTION if name in tool} for tool in tools]
    body: Json = {"tools": [{"type": "function", "function": each} for each in functions]}
    if isinstance(choice := request.get("tool_choice"), dict):
        body["tool_choice"] = {"type": "function", "function": {"name": choice["name"]}}
    elif choice:
        body["tool_choice"] = choice
    if "parallel_tool_calls" in request:
        body["parallel_tool_calls"] = request["parallel_tool_calls"]
    return body


def _format(request: Json) -> Json:
    form = dict((request.get("text") or {}).get("format") or {})
    match form.pop("type", None):
        case "json_schema":
            return {"response_format": {"type": "json_schema", "json_schema": form}}
        case "json_object":
            return {"response_format": {"type": "json_object"}}
    return {}
