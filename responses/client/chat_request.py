"""Turns a Responses request into a Chat Completions one."""

from tutorium.responses.client.model import ModelError
from tutorium.responses.wire import Item, Json, pictures_of, text_of

# Gemini signs its calls. A signature is kept as the payload of a reasoning item before the call.
SIGNATURE = "thought_signature:"
_UNSIGNED = "skip_thought_signature_validator"  # Google's value for a call that is not Gemini's

_SAME = ("model", "temperature", "top_p", "frequency_penalty", "presence_penalty", "seed", "user")
_FUNCTION = ("name", "description", "parameters", "strict")


def chat_body(request: Json, *, limit_name: str, sign_all: bool) -> Json:
    body = {name: request[name] for name in _SAME if request.get(name) is not None}
    body["messages"] = _messages(request, _UNSIGNED if sign_all else None)
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    body |= _tools(request) | response_format(request)
    renamed = {
        limit_name: request.get("max_output_tokens"),
        "reasoning_effort": (request.get("reasoning") or {}).get("effort"),
        "verbosity": (request.get("text") or {}).get("verbosity"),
    }
    return body | {name: value for name, value in renamed.items() if value}


def _messages(request: Json, unsigned: str | None) -> list[Json]:
    given = request.get("input") or []
    items: list[Item] = [{"role": "user", "content": given}] if isinstance(given, str) else given
    if request.get("instructions"):
        items = [{"role": "system", "content": request["instructions"]}, *items]
    outputs = {i["call_id"]: i["output"] for i in items if i.get("type") == "function_call_output"}

    messages: list[Json] = []
    # The assistant message that further text and calls join. Each call's output is put right
    # after it, as this protocol demands, wherever the output stood in the input.
    speaking: Json | None = None
    signature = unsigned
    for item in items:
        kind, role = item.get("type", "message"), item.get("role")
        if kind == "reasoning" and (item.get("encrypted_content") or "").startswith(SIGNATURE):
            signature = item["encrypted_content"].removeprefix(SIGNATURE)
        elif kind == "function_call" or (kind == "message" and role == "assistant"):
            if speaking is None:
                messages.append(speaking := {"role": "assistant", "content": None})
            if kind == "message":
                _extend(speaking, text_of(item))
                continue
            call_id = item["call_id"]
            function = {"name": item["name"], "arguments": item["arguments"]}
            call = {"id": call_id, "type": "function", "function": function}
            if signature:
                call["extra_content"] = {"google": {"thought_signature": signature}}
            signature = unsigned
            speaking.setdefault("tool_calls", []).append(call)
            if call_id in outputs:
                output = text_of({"content": outputs[call_id]})
                messages.append({"role": "tool", "tool_call_id": call_id, "content": output})
        elif kind == "message":
            speaking = None
            opening = all(message["role"] == "system" for message in messages)
            role = "system" if role != "user" else "user"
            if messages and opening and role == "system":
                _extend(messages[-1], text_of(item))
            else:
                messages.append({"role": role, "content": _content(item)})
        elif kind == "function_call_output":
            speaking = None
    return messages


def _content(item: Item) -> str | list[Json]:
    """A string where it can be, since servers of text-only models take nothing else."""
    parts: list[Json] = [{"type": "image_url", "image_url": {"url": u}} for u in pictures_of(item)]
    return [*parts, {"type": "text", "text": text_of(item)}] if parts else text_of(item)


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


def response_format(request: Json) -> Json:
    form = dict((request.get("text") or {}).get("format") or {})
    match form.pop("type", None):
        case "json_schema":
            return {"response_format": {"type": "json_schema", "json_schema": form}}
        case "json_object":
            return {"response_format": {"type": "json_object"}}
    return {}
