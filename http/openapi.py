"""`/openapi.json`: the learner's API, and the operator's when that is on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from quart import Blueprint, Response

from tutorium.http import operator_routes
from tutorium.http.bodies import reply
from tutorium.http.openapi_shapes import (
    FLAG,
    ID,
    LEARNER_SCHEMAS,
    NULL,
    OBJECT,
    TEXT,
    many,
    maybe,
    operator_schemas,
    record,
    ref,
)
from tutorium.responses.wire import Json

_STREAM = ref("Event")
_PARAMETERS: dict[str, tuple[str, Json, str]] = {
    "chatbot": ("path", TEXT, "The chatbot's id or key."),
    "conversation": ("path", ID, "The conversation's id."),
    "message": ("path", ID, "The id of one of the tutor's messages."),
    "course": ("path", TEXT, "The course's id."),
    "page": ("path", TEXT, "The page's id. It may hold slashes."),
    "chatbot_id": ("query", TEXT, "Only this chatbot's."),
    "conversation_id": ("query", ID, "By default, the caller's newest."),
    "turn_id": ("query", ID, "Only this turn's messages and citations."),
    "after": ("query", TEXT, "An event's cursor. By default, all of the running or newest turn."),
    "Idempotency-Key": ("header", TEXT | {"maxLength": 200}, "A repeat gets the same stream."),
    "X-Class-Code": ("header", TEXT, "Percent-encoded, for a chatbot whose access is `code`."),
}
_SECURITY = {
    "learner": "A conversation's `anonymous_token`, or a JWT from the course's site.",
    "operator": "The operator's key.",
}


@dataclass(frozen=True)
class _Route:
    name: str
    summary: str
    gives: Json
    takes: Json | None = None
    parameters: Sequence[str] = ()


def _open_routes(prefix: str) -> Iterator[tuple[str, _Route]]:
    status = record(status=TEXT)
    yield "get /healthz", _Route("health", "Whether the process is alive", status)
    yield "get /readyz", _Route("readiness", "Whether it can take turns; 503 if not", status)
    yield f"get {prefix}/{{chatbot}}", _Route("getChatbot", "Describe a chatbot", ref("Chatbot"))
    default = _Route("defaultChatbot", "The id of a course's default chatbot", maybe(ID))
    yield f"get {prefix}/default-for-course/{{course}}", default


def _learner_routes(prefix: str) -> dict[str, _Route]:
    bot = f"{prefix}/{{chatbot}}"
    every = f"{bot}/conversations"
    one = f"{every}/{{conversation}}"
    which, once = ["conversation_id", "turn_id"], ["Idempotency-Key"]
    conversation, info = ref("Conversation"), ref("Info")
    return {
        f"get {prefix}": _Route("listChatbots", "The caller's chatbots", many(ref("Chatbot"))),
        f"get {prefix}/conversations/all": _Route(
            "listConversations", "The caller's newest", many(conversation), None, ["chatbot_id"]
        ),
        f"get {bot}/pages/{{page}}": _Route("getPage", "A course page as Markdown", ref("Page")),
        f"get {bot}/allowance": _Route("getAllowance", "The caller's tokens", ref("Allowance")),
        f"get {bot}/my-data": _Route("exportData", "All that is stored of the caller", OBJECT),
        f"delete {bot}/my-data": _Route("eraseData", "Erase the caller's data", NULL),
        f"post {every}/new": _Route("newConversation", "Begin a conversation", conversation),
        f"get {every}": _Route("getInfo", "A conversation and its messages", info, None, which),
        f"get {every}/current": _Route("getCurrentInfo", "The same as getInfo", info, None, which),
        f"get {every}/current/id": _Route("getCurrentId", "The newest one's id", maybe(ID)),
        f"post {one}/send-message": _Route(
            "sendMessage", "Send a message, and stream its turn", _STREAM, ref("SendMessage"), once
        ),
        f"post {one}/tool-response": _Route(
            "answerTool", "Answer a waiting client tool", _STREAM, ref("ToolResponse"), once
        ),
        f"get {one}/events": _Route("followTurn", "Resume a stream", _STREAM, None, ["after"]),
        f"post {one}/stop": _Route("stopTurn", "Stop the running turn", NULL, ref("Stop")),
        f"put {one}/update-title": _Route("setTitle", "Rename a conversation", NULL, TEXT),
        f"post {one}/suggestions": _Route(
            "suggest", "Suggest next messages", many(ref("Suggestion"))
        ),
        f"put {one}/messages/{{message}}/feedback": _Route(
            "rateAnswer", "Mark an answer up or down", NULL, ref("Feedback")
        ),
        f"delete {one}": _Route("deleteConversation", "Erase a conversation", NULL),
    }


def _operator_routes() -> Iterator[tuple[str, _Route]]:
    for thing, path, body, id in (
        ("Chatbot", "/chatbots/{chatbot}", "ChatbotSettings", ID),
        ("Course", "/courses/{course}", "CourseSettings", TEXT),
        ("Page", "/courses/{course}/pages/{page}", "PageBody", TEXT),
    ):
        path, noun = operator_routes.PREFIX + path, thing.lower()
        put = _Route(f"put{thing}", f"Add or replace a {noun}", record(id=id), ref(body))
        yield f"put {path}", put
        yield f"delete {path}", _Route(f"remove{thing}", f"Remove a {noun}", record(removed=FLAG))


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _operation(path: str, route: _Route, caller: str) -> Json:
    names = [*re.findall(r"\{(\w+)\}", path), *route.parameters]
    names += ["X-Class-Code"] if caller == "learner" else []
    success = {"description": "Done."} | _json(route.gives)
    if route.gives is _STREAM:
        success = {
            "description": "One event on each line. Skip blank lines and unknown types.",
            "content": {"application/x-ndjson": {"schema": _STREAM}},
        }
    security: dict[str, list[Json]] = {
        "learner": [{"learner": []}, {}],
        "operator": [{"operator": []}],
    }
    operation: Json = {
        "operationId": route.name,
        "summary": route.summary,
        "tags": [caller],
        "security": security.get(caller, []),
        "parameters": [{"$ref": f"#/components/parameters/{name}"} for name in names],
        "responses": {"200": success, "default": {"$ref": "#/components/responses/Problem"}},
    }
    if route.takes is not None:
        operation["requestBody"] = {"required": route.name != "stopTurn"} | _json(route.takes)
    return operation


@cache
def document(prefix: str, *, operator: bool) -> Json:
    groups = {
        "anyone": dict(_open_routes(prefix)),
        "learner": _learner_routes(prefix),
        "operator": dict(_operator_routes()) if operator else {},
    }
    paths: Json = {}
    for caller, routes in groups.items():
        for line, route in routes.items():
            method, path = line.split()
            paths.setdefault(path, {})[method] = _operation(path, route, caller)
    problem = {
        "description": "A refusal or a failure. `message` names the cause.",
        "headers": {"Retry-After": {"description": "Seconds, with 429 and 503.", "schema": TEXT}},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tutorium", "version": version("tutorium")},
        "servers": [{"url": "."}],  # beside this document, wherever a proxy has put it
        "paths": paths,
        "components": {
            "schemas": LEARNER_SCHEMAS | (operator_schemas() if operator else {}),
            "responses": {"Problem": problem | _json(ref("Problem"))},
            "parameters": {
                name: {
                    "name": name,
                    "in": place,
                    "required": place == "path",
                    "description": meaning,
                    "schema": schema,
                }
                for name, (place, schema, meaning) in _PARAMETERS.items()
            },
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer", "description": meaning}
                for name, meaning in _SECURITY.items()
            },
        },
    }


def openapi_routes(prefix: str, *, operator: bool) -> Blueprint:
    routes = Blueprint("openapi", __name__)

    @routes.get("/openapi.json")
    async def openapi() -> Response:
        return reply(document(prefix, operator=operator))

    return routes
