import json
import re

import httpx
import pytest
from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from msgspec import Struct

from support.fake_model import Call, Cut, FakeModel, Reasoning, Reply, Silence, Status, Text
from support.learner import open_learner
from support.server import running_tutor
from tutorium import ConfirmationTool, ToolResult

KEY = "an-operators-long-key"
# Pages and their own routes, and what speaks another protocol.
NOT_THE_API = re.compile(r"/$|/embed\.js|/static/|/teacher/?$|/metrics|/openapi\.json|/v1/|/lti/")
# Generated clients name their methods after these.
RELEASED = {
    *("health", "readiness", "getChatbot", "defaultChatbot", "listChatbots", "listConversations"),
    *("getPage", "getAllowance", "exportData", "eraseData", "newConversation", "getInfo"),
    *("getCurrentInfo", "getCurrentId", "sendMessage", "answerTool", "followTurn", "stopTurn"),
    *("setTitle", "suggest", "rateAnswer", "deleteConversation", "putChatbot", "removeChatbot"),
    *("putCourse", "removeCourse", "putPage", "removePage"),
}


def closed(schema):
    """Clients must put up with new properties; this test must not."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return extra | {key: closed(value) for key, value in schema.items()}


def operations(document):
    return {(m.upper(), path) for path, methods in document["paths"].items() for m in methods}


class Auditor:
    def __init__(self, document):
        self.document, self.succeeded, self.events = closed(document), set(), set()

    def validate(self, value, content, media_type):
        schema = content["content"][media_type]["schema"]
        root = schema | {"components": self.document["components"]}
        Draft202012Validator(root, format_checker=FormatChecker()).validate(value)

    def audit(self, response):
        request = response.request
        path = min(
            (
                path
                for method, path in operations(self.document)
                if method == request.method
                and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), request.url.path)
            ),
            key=lambda path: path.count("{"),
        )
        operation = self.document["paths"][path][request.method.lower()]
        media_type = response.headers["content-type"].partition(";")[0]
        if response.status_code != 200:
            problem = self.document["components"]["responses"]["Problem"]
            return self.validate(response.json(), problem, media_type)
        self.succeeded.add((request.method, path))
        named = {each["name"] for each in operation["parameters"]}
        assert set(request.url.params) <= named
        if request.content:
            self.validate(json.loads(request.content), operation["requestBody"], "application/json")
        for line in filter(None, response.content.split(b"\n")) if "nd" in media_type else ():
            self.validate(json.loads(line), operation["responses"]["200"], media_type)
            self.events.add(json.loads(line)["type"])
        if media_type == "application/json":
            self.validate(response.json(), operation["responses"]["200"], media_type)


@pytest.mark.parametrize("server", [{}, {"operator_key": KEY, "prefix": "/x", "api_key": "k"}])
async def test_the_document_and_the_app_have_the_same_routes(database_url, server):
    async with (
        running_tutor(database_url, server=server) as site,
        httpx.AsyncClient(verify=False, trust_env=False) as client,
    ):
        document = (await client.get(f"{site.url}/openapi.json")).json()
    served = {
        (method, re.sub("<[^>]+>", "*", rule.rule))
        for rule in site.tutor.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if not NOT_THE_API.match(rule.rule)
    }
    assert served == {(m, re.sub(r"\{\w+\}", "*", path)) for m, path in operations(document)}
    names = [each["operationId"] for path in document["paths"].values() for each in path.values()]
    assert len(names) == len(set(names))
    for kind, name in re.findall(r'"#/components/(\w+)/([^"]+)"', json.dumps(document)):
        assert name in document["components"][kind]
    for schema in document["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


class Nothing(Struct):
    pass


async def book(context, arguments, transaction):
    return ToolResult("Booked.", payload={"room": 12})


async def converse(learner, fake):
    fake.script(
        Reply(Text("Lost ", Cut(clean=True))),
        Reply(Reasoning(), Call("course_material_search", {"query": "for loop"})),
        Reply(Call("book", {}, "call_b")),
        "Use for.【0:1†source】",
        Status(400),
        Reply(Text("Half ", Silence())),
    )
    await learner.ask("How?", when_busy="reject", page_context={"page_id": "index.md"})
    await learner.answer("call_b", {"confirmed": True}, "book")
    assert (await learner.post("suggestions")).json()
    await learner.info()
    await learner.post("send-message", "Fail")
    async with learner.sending("Go on") as stream:
        await stream.until("Delta")
        await learner.stop(turn_id=stream.events[0]["data"]["turn_id"])
    await learner.post("ask-again", {"turn_id": stream.events[0]["data"]["turn_id"]})
    await learner.client.get(f"{learner.conversation}/events")


async def test_real_replies_and_stream_lines_fit_the_schemas(database_url):
    tool = ConfirmationTool(name="book", description="", title="?", arguments=Nothing, apply=book)
    responses = []

    async def keep(response):
        responses.append(response)

    with FakeModel() as fake:
        async with (
            running_tutor(database_url, fake, server={"operator_key": KEY}, tools=[tool]) as site,
            open_learner(site.url) as learner,
        ):
            client, bot = learner.client, f"/api/chatbots/{learner.chatbot}"
            client.base_url = site.url
            auditor = Auditor((await client.get("/openapi.json")).json())
            client.event_hooks["response"] = [keep]
            await learner.begin()
            await converse(learner, fake)
            info = await learner.info()
            message = info["current_conversation_messages"][-1]["id"]
            await client.put(
                f"{learner.conversation}/messages/{message}/feedback", json={"rating": 1}
            )
            await client.put(f"{learner.conversation}/update-title", json="Loops")
            for path in (
                *("/healthz", "/readyz", "/api/chatbots", "/api/chatbots/conversations/all"),
                *("/api/chatbots/default-for-course/python", "/api/chatbots/unknown", bot),
                *(f"{bot}/{end}" for end in ("pages/index.md", "allowance", "my-data")),
                *(f"{bot}/conversations/{end}" for end in ("current", "current/id", "page")),
            ):
                await client.get(path)
            await client.delete(learner.conversation)
            await client.delete(f"{bot}/my-data")
            await learner.info()

            client.headers["Authorization"] = f"Bearer {KEY}"
            puts = {
                "courses/c": {"name": "C", "show": ["notes"]},
                "courses/c/pages/p": {"title": "T", "text": "Text.", "order": 1},
                "chatbots/b": {"course": "c", "budget": {"tokens": 5}},
            }
            for path, body in puts.items():
                await client.put(f"/operator/{path}", json=body)
            for path in reversed(puts):
                await client.delete(f"/operator/{path}")

    for response in responses:
        if hasattr(response, "_content"):  # all but the stream that was left half read
            auditor.audit(response)
    paths = auditor.document["paths"]
    assert {paths[path][m.lower()]["operationId"] for m, path in auditor.succeeded} >= RELEASED
    schemas = auditor.document["components"]["schemas"]
    described = {"content": {"json": {"schema": schemas["Info"]}}}
    with pytest.raises(ValidationError):
        auditor.validate(info | {"unheard_of": 1}, described, "json")
