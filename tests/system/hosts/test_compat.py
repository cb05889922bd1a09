"""`compat = true`, seen by a frontend that knows only the MOOC.fi chatbot's API."""

import json
import re
from contextlib import aclosing, asynccontextmanager

import httpx
import pytest
import trio

from support.fake_model import Call, Cut, FakeModel, Reasoning, Reply, Silence, Text
from support.learner import eventually
from support.server import running_tutor
from tutorium import Principal

PREFIX = "/api/v0/course-material/chatbot"
# As strict as zod 4's uuid() and iso.datetime().
UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
DATETIME = re.compile(r"\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?Z")
PLAIN_IDS = {"response_id", "tool_call_id", "reasoning_id", "page_id"}
NULLABLE = {"deleted_at", "course_id", "user_id", "course_designer_plan_id", "turn_id"}


def strict(value, name="id"):
    if isinstance(value, dict):
        for key, each in value.items():
            if not (each is None and key in NULLABLE):
                strict(each, key)
    elif isinstance(value, list):
        for each in value:
            strict(each, name)
    elif name.endswith("_at"):
        assert DATETIME.fullmatch(value), (name, value)
    elif name == "id" or (name.endswith("_id") and name not in PLAIN_IDS):
        assert UUID.fullmatch(value), (name, value)
    return value


class Frontend:
    def __init__(self, client):
        self.client = client

    async def call(self, method, path, body=None):
        response = await self.client.request(method, path, json=body)
        assert response.status_code == 200, response.text
        return response.json() and strict(response.json())

    async def begin(self):
        self.all = f"/{await self.call('GET', '/default-for-course/python')}/conversations"
        conversation = await self.call("POST", f"{self.all}/new")
        self.one = f"{self.all}/{conversation['id']}"
        if token := conversation["anonymous_token"]:
            self.client.headers["Authorization"] = f"Bearer {token}"
        return conversation

    async def turn(self, route, body, *, abort=False):
        """Reads as that frontend does, then drops the connection and fetches Info again."""
        self.texts, self.rows, self.seen = {}, {}, []
        async with (
            self.client.stream("POST", f"{self.one}/{route}", json=body) as response,
            aclosing(response.aiter_lines()) as lines,
        ):
            assert response.headers["content-type"].startswith("application/x-ndjson")
            async for line in lines:
                event = json.loads(line) if line.strip() else {}
                self.seen.append(event.get("type"))
                match strict(event):
                    case {"type": "Delta", "data": {"text": text, "message_id": id}}:
                        self.texts[id] = self.texts.get(id, "") + text
                        if abort:
                            break
                    case {
                        "data": {"finished": finished, "reasoning_id": id}
                        | {"finished": finished, "tool_call_id": id}
                    }:
                        assert id in self.rows or not finished
                        self.rows[id] = finished
                    case {"type": "Done" | "Suspended"}:
                        assert "data" not in event
                        break
        return await self.info()

    async def info(self):
        return await self.call("GET", f"{self.all}/current")

    async def info_when(self, condition):
        with trio.fail_after(20):
            while not condition(info := await self.info()):  # noqa: ASYNC110
                await trio.sleep(0.05)
        return info


def stored_texts(info):
    envelopes = info["current_conversation_messages"]
    return {each["id"]: each["message"].get("text") for each in envelopes}


@pytest.fixture
def fake():
    with FakeModel() as fake:
        yield fake


@asynccontextmanager
async def frontend(database_url, fake, *, suggestions=False, **hooks):
    chatbot = {"compat": True, "suggestions": suggestions, "suggestion_model": "default"}
    async with (
        running_tutor(
            database_url, fake, chatbot=chatbot, server={"prefix": PREFIX}, **hooks
        ) as site,
        httpx.AsyncClient(
            base_url=site.url + PREFIX, timeout=60, verify=False, trust_env=False
        ) as client,
    ):
        page = Frontend(client)
        page.conversation = await page.begin()
        yield page


@pytest.mark.parametrize(
    "reply",
    [
        {"id": "00000000-0000-0000-0000-000000000001"},
        {"rows": [{"created_at": "2031-01-01T00:00:00+00:00"}]},
    ],
)
def test_the_checks_are_strict(reply):
    with pytest.raises(AssertionError):
        strict(reply)


async def test_a_conversation_with_a_search_and_a_question(database_url, fake):
    choice = {"question": "Which?", "choices": ["for", "while"]}
    fake.script(
        Reply(Reasoning(), Call("course_material_search", {"query": "for loop"})),
        "Use a for loop.【0:1†source】",
        Reply(Call("ask_multiple_choice_question", choice, "call_q")),
        "Right.",
    )
    async with frontend(database_url, fake) as page:
        info = await page.turn("send-message", "How do I loop?")
        assert list(page.rows.values()) == [True, True] and page.seen[-1] == "Done"
        assert page.texts and page.texts.items() <= stored_texts(info).items()
        assert info["current_conversation_message_citations"][0]["citation_number"] == 1
        assert await page.call("PUT", f"{page.one}/update-title", "How do I loop?") is None

        await page.turn("send-message", {"message": "Quiz me"})
        assert page.rows == {"call_q": False} and page.seen[-1] == "Suspended"
        answer = {"type": "Data", "data": {"result": {"choice_index": 0}}}
        body = {"tool_call_id": "call_q", "tool_name": "ask_multiple_choice_question"}
        info = await page.turn("tool-response", body | {"answer": answer})
        assert list(page.texts.values()) == ["Right."] and "Reset" not in page.seen
        assert page.texts.items() <= stored_texts(info).items()

        [listed] = await page.call("GET", "/conversations/all")
        assert listed["conversation_title"] == "How do I loop?"
        assert await page.call("GET", f"{page.all}/current/id") == listed["id"]


async def test_dropping_the_connection_stops_the_turn(database_url, fake):
    fake.script(Reply(Text("Half ", Silence())))
    async with frontend(database_url, fake) as page:
        await page.turn("send-message", "Go", abort=True)
        await eventually(lambda: fake.streaming == 0)
        info = await page.info_when(lambda info: info["turns"][0]["ending"] == "stopped")
        last = info["current_conversation_messages"][-1]["message"]
        assert (last["text"], last["message_is_complete"]) == ("Half ", False)


async def test_text_is_never_taken_back(database_url, fake):
    fake.script(Reply(Reasoning(), Cut()), Reply(Text("Half ", Cut(clean=True))), "Never asked.")
    async with frontend(database_url, fake) as page:
        await page.turn("send-message", "Go")
        assert page.seen[-1] == "Error" and not {"Reset", "Done"} & {*page.seen}
        assert list(page.texts.values()) == ["Half "] and len(fake.requests) == 2


async def test_suggestions_turn_up_in_info_unasked(database_url, fake):
    def reply(body):
        wants_json = "format" in body.get("text", {})
        return json.dumps({"suggestions": ["And while?"]}) if wants_json else "Use for."

    fake.default = reply
    async with frontend(database_url, fake, suggestions=True) as page:
        await page.turn("send-message", "How do I loop?")
        info = await page.info_when(lambda info: info["suggested_messages"])
        assert [each["message"] for each in info["suggested_messages"]] == ["And while?"]


@pytest.mark.parametrize("user", ["42", "d41d8cd98f00b204e9800998ecf8427e"])
async def test_any_account_id_is_shown_as_a_valid_uuid(database_url, fake, user):
    async def sign_in(request):
        return Principal(user)

    async with frontend(database_url, fake, sign_in=sign_in) as page:
        assert UUID.fullmatch(page.conversation["user_id"])
