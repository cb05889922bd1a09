"""What one model has refused, and how to put a request so that it passes. No I/O.

Nothing is guessed from a model's name: a request goes out as it was asked for, and the refusal says
what to change. Each lesson changes the request, and there are few, so learning ends.
"""

import copy
import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from tutorium.responses.client import reshaping
from tutorium.responses.client.chat_request import chat_body, response_format
from tutorium.responses.client.faults import TOO_LARGE_FOR_QUOTA
from tutorium.responses.client.model import ModelError
from tutorium.responses.wire import Item, Json, has_format, message

Api = Literal["responses", "chat"]

MIN_OUTPUT_TOKENS = 2_048

# What a request can do without: its place in a body of either protocol, and how refusals name it.
_OPTIONAL = {
    "temperature": "temperature",
    "top_p": "top_p",
    "frequency_penalty": "frequency_penalty|penalty is not enabled",
    "presence_penalty": "presence_penalty|penalty is not enabled",
    "prompt_cache_key": "prompt_cache_key",
    "parallel_tool_calls": "parallel_tool_calls",
    "stream_options": "stream_options|include_usage",
    "store": r"['\"`=]store\b",
    "include": r"['\"`=]include\b|argument supplied: include\b",
    "text.verbosity": "verbosity",
    "verbosity": "verbosity",
    "text.format": r"text\.format|response_format|json_schema",
    "response_format": "response_format|json_schema",
    "reasoning.summary": r"reasoning[. ]summar",
    "reasoning.context": r"reasoning\.context",
    "reasoning.effort": r"reasoning[._ ]effort|not support thinking",
    "reasoning_effort": r"reasoning[._ ]effort|not support thinking",
    "reasoning": r"['\"`=]reasoning(?![._ \w])",
    "max_output_tokens": r"max_(output_|completion_)?tokens",
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
}
_BOUNDS = ("maxLength", "maxItems")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh")
_REFUSING = re.compile(
    r"unsupported|unknown|unrecognized|unexpected|extra|invalid|deprecated|only|must be|too large"
    r"|(not|n't) (support|permitted|allowed|enabled)|cannot"
)
_NO_RESPONSES = re.compile(r"(not support|unsupported).{0,40}responses api|responses api.{0,30}not")
_NO_TOOLS = re.compile(
    r"(not|n't) support (tools|tool use|tool.calling|function.calling)|support tool use"
    r"|enable-auto-tool-choice|tools param requires"
    r"|(tools?|tool use|tool.calling|function.calling)['\"`]? (is|are) not (enabled|supported)"
    r"|(parameters?|argument supplied|unknown name|unknown field):? [^.]{0,80}?\btools\b(?![\[.])"
)
_NO_SYSTEM = re.compile(
    r"system role not supported|developer instruction is not enabled|does not support 'system'"
)
_ROLE_ORDER = re.compile(
    r"system message must be at the beginning|roles must alternate|unexpected (message )?role"
    r"|must start with a user|only user(,| and) assistant|either content or tool_calls"
    r"|first message must|successive user or assistant"
)
_TEMPLATE_FAILED = re.compile(r"while executing \w+ at line|jinja")
_LESSONS = {
    "chat": "it has no /responses, so Chat Completions is used",
    "tools": "it takes no tools, so none are offered",
    "strict": "it refuses `strict` in tools, so that is left out",
    "effort for tools": "it takes tools only with a reasoning effort of `none`, so that is sent",
    "system": "it has no system role, so instructions are sent as the user's",
    "order": "it needs roles that alternate from the user's, so messages are joined",
    "calls": "it cannot read tool calls, so earlier ones are sent as text",
    "call ids": "it needs call ids of nine characters, so they are shortened",
    "signatures": "it needs a thought signature on each call, so unsigned ones get a stand-in",
    "both formats": "it ignores `text.format`, so `response_format` is sent too",
    "bounds": "it refuses a format's `maxLength` or `maxItems`, so they are left out",
}


@dataclass
class Dialect:
    configured: Api
    # By name, each with a sentence for the operator.
    lessons: dict[str, str] = field(default_factory=dict)
    efforts: dict[str, str] = field(default_factory=dict)  # asked for, and the nearest known
    output_cap: int | None = None
    knows_server: bool = False  # whether it is llama.cpp

    @property
    def api(self) -> Api:
        return "chat" if "chat" in self.lessons else self.configured

    def must_know_server(self, request: Json) -> bool:
        """llama.cpp ignores the format of a Responses request, and no refusal says so."""
        return self.api == "responses" and has_format(request) and not self.knows_server

    def with_server(self, *, is_llama_cpp: bool) -> "Dialect":
        taught = copy.deepcopy(self)
        taught.knows_server = True
        if is_llama_cpp:  # it hands the fields that it does not know to its Chat Completions
            taught.lessons["both formats"] = _LESSONS["both formats"]
        return taught

    def body(self, request: Json) -> Json:
        """What to send for a Responses request."""
        known = self.lessons
        body = self._adjusted(request) if known else request
        if self.api == "chat":
            # OpenAI's reasoning models insist on the new name; many gateways ignore it.
            new = "max_tokens" in known or (
                "reasoning" in request and "max_completion_tokens" not in known
            )
            limit = "max_completion_tokens" if new else "max_tokens"
            body = chat_body(body, limit_name=limit, sign_all="signatures" in known)
        elif "both formats" in known:
            body = body | response_format(body)
        for path in known.keys() & _OPTIONAL.keys():
            body = _without(body, path)
        return body

    def _adjusted(self, request: Json) -> Json:
        known, body = self.lessons, dict(request)
        given = body.get("input") or []
        items: list[Item] = [message("user", given)] if isinstance(given, str) else given
        if "tools" in known:
            for name in ("tools", "tool_choice", "parallel_tool_calls"):
                body.pop(name, None)
        elif "strict" in known and body.get("tools"):
            body["tools"] = [_without(tool, "strict") for tool in body["tools"]]
        form = body["text"]["format"] if has_format(body) else {}
        if "bounds" in known and form:
            body["text"] = body["text"] | {"format": _unbounded(form)}
        if known.keys() & {"text.format", "response_format"} and response_format(body):
            schema = f" that fits this schema: {json.dumps(form.get('schema', {}))}"
            rule = "Reply with JSON only" + schema * ("schema" in form)
            body["instructions"] = f"{body.get('instructions') or ''}\n\n{rule}".strip()
        if known.keys() & {"tools", "calls"}:
            items = reshaping.calls_as_text(items)
        if known.keys() & {"order", "system"}:
            if instructions := body.pop("instructions", None):
                items = [message("system", instructions), *items]
            items = reshaping.alternating(items, system="system" not in known)
        body["input"] = reshaping.with_short_call_ids(items) if "call ids" in known else items

        reasoning = body.get("reasoning") or {}
        if "effort for tools" in known and body.get("tools"):
            body["reasoning"] = reasoning | {"effort": "none"}
        elif effort := self.efforts.get(reasoning.get("effort", "")):
            body["reasoning"] = reasoning | {"effort": effort}
        if self.output_cap and body.get("max_output_tokens"):
            body["max_output_tokens"] = min(body["max_output_tokens"], self.output_cap)
        return body

    def after(self, request: Json, error: ModelError) -> "Dialect | None":
        """A dialect in which the refused request may pass, or None if the error suggests none."""
        body, text, status = self.body(request), str(error).lower(), error.status
        taught = copy.deepcopy(self)
        if status == 429 and TOO_LARGE_FOR_QUOTA.search(text):
            taught._lower_output_limit(request)
        elif status in (400, 404, 405, 422, 500, 501) and error.fault in (
            "rejected",
            "unavailable",
            "reasoning_refused",
        ):
            taught._learn(request, body, text, error)
        changed = taught.api != self.api or taught.body(request) != body
        return taught if changed else None

    def _learn(self, request: Json, body: Json, text: str, error: ModelError) -> None:
        if name := self._lesson(body, text, error):
            self.lessons[name] = _LESSONS[name]
            return
        refusing = "invalid schema" not in text and _REFUSING.search(text)
        named = [
            path
            for path, pattern in _OPTIONAL.items()
            if refusing and _has(body, path) and re.search(pattern, text)
        ]
        if not named and _TEMPLATE_FAILED.search(text):
            # Tool calls are the likeliest part of a conversation to break a chat template.
            self.lessons["calls"] = _LESSONS["calls"]
        if "top_p" in named and re.search(r"\bboth\b|only one", text):
            named = ["top_p"]  # either may stay
        for path in named:
            if not (path.endswith("effort") and self._find_effort(request, text)):
                self.lessons[path] = f"it refuses `{path}`, so that is left out"

    def _lesson(self, body: Json, text: str, error: ModelError) -> str | None:
        tools = body.get("tools")
        if tools and "tools" in text and re.search(r"reasoning_effort.* not supported", text):
            return "effort for tools"
        if tools and re.search(r"(name|field|parameter|permitted)\b.{0,40}\bstrict\b", text):
            return "strict"
        # An error in one tool's schema says nothing of what the model can do.
        if tools and _NO_TOOLS.search(text) and "schema" not in text:
            return "tools"
        form = body.get("response_format") or body.get("text")
        if re.search(r"max_?(length|items)", text) and _unbounded(form) != form:
            return "bounds"
        if re.search(r"missing a .?thought_signature", text):
            return "signatures"
        if re.search(r"tool call ids?\b.*\b9\b", text):
            return "call ids"
        if _NO_SYSTEM.search(text):
            return "system"
        if _ROLE_ORDER.search(text):
            return "calls" if self.lessons.keys() & {"order", "system"} else "order"
        missing = error.status in (404, 405, 501) or _NO_RESPONSES.search(text)
        portable = all(tool["type"] == "function" for tool in tools or ())
        if self.api == "responses" and missing and portable and error.fault != "reasoning_refused":
            return "chat"
        return None

    def _find_effort(self, request: Json, text: str) -> bool:
        """Take the nearest effort among those that the refusal lists."""
        asked = (request.get("reasoning") or {}).get("effort")
        listed = re.split(r"supported (?:values|types)|must be", text, maxsplit=1)[1:]
        known = [each for each in _EFFORTS if listed and re.search(rf"\b{each}\b", listed[0])]
        if asked not in _EFFORTS or asked in self.efforts or asked in known or not known:
            return False
        rank = _EFFORTS.index
        nearest = self.efforts[asked] = min(known, key=lambda each: abs(rank(each) - rank(asked)))
        self.lessons[f"effort {asked}"] = f"it has no effort `{asked}`, so `{nearest}` is sent"
        return True

    def _lower_output_limit(self, request: Json) -> None:
        """Providers count the limit against a minute's quota as the request arrives."""
        limit = self.output_cap or request.get("max_output_tokens") or 0
        if limit > MIN_OUTPUT_TOKENS:
            self.output_cap = cap = max(limit // 2, MIN_OUTPUT_TOKENS)
            self.lessons["output"] = f"its quota is small, so output is limited to {cap:,} tokens"


def _unbounded(schema: Any) -> Any:
    if isinstance(schema, list):
        return [*map(_unbounded, schema)]
    if not isinstance(schema, dict):
        return schema
    kept = (name for name in schema if not (name in _BOUNDS and isinstance(schema[name], int)))
    return {name: _unbounded(schema[name]) for name in kept}


def _has(body: Json, path: str) -> bool:
    outer, _, inner = path.partition(".")
    return outer in body and (not inner or inner in body[outer])


def _without(body: Json, path: str) -> Json:
    if not _has(body, path):
        return body
    outer, _, inner = path.partition(".")
    rest = {name: value for name, value in body.items() if name != outer}
    return rest | {outer: kept} if inner and (kept := _without(body[outer], inner)) else rest
