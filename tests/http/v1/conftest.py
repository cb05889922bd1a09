import json
from contextlib import asynccontextmanager
from functools import partial

import pytest
import trio
from quart_trio import QuartTrio

from support.fake_model import Call, FakeModel, Reply, Silence, Text
from support.responses_api import connect
from tutorium.actors.cluster.node import Node
from tutorium.actors.registry import open_registry
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.settings import ChatbotSettings, ModelSettings
from tutorium.chatbots.tools.course import COURSE_TOOLS
from tutorium.course.material import Findings, Hit, PageInfo, Passage
from tutorium.course.settings import CourseSettings
from tutorium.db.postgres.store import PostgresStore
from tutorium.http.auth.rates import Rates
from tutorium.http.v1.keys import Keys
from tutorium.http.v1.mount import mount_v1
from tutorium.responses import hosting
from tutorium.responses.client import Endpoint, open_model


class TwoPassages:
    id = name = "python"
    settings = CourseSettings(id=id)

    async def outline(self):
        return []

    async def exercises(self):
        return []

    async def find(self, inquiry):
        hits = await self.search(inquiry.message, 2)
        return Findings(tuple(hits), True, tuple(hit.passage for hit in hits))

    async def search(self, query, top):
        loops, lists = PageInfo("p1", "loops.md", "Loops"), PageInfo("p2", "lists.md", "Lists")
        return [
            Hit(Passage(loops, "A loop repeats.", "While", url="https://example.org/l#w"), 2, True),
            Hit(Passage(lists, "A list holds values."), 1, True),
        ]


def obliging(body):
    last = body["input"][-1]
    if last["type"] == "function_call_output":
        return f"It says {last['output']}"
    if any(tool["name"] == "get_weather" for tool in body.get("tools", ())):
        return Reply(Call("get_weather", {"location": "Oulu"}))
    return Reply(Text("Well, ", Silence())) if "slowly" in json.dumps(last) else "An answer."


@pytest.fixture
def template(indexed_template):
    return indexed_template


@pytest.fixture
def fake():
    with FakeModel(obliging) as fake:
        yield fake
        assert not fake.refused


@pytest.fixture
def tutor(database, fake):
    """Serves the chatbots `tutor` and `quoter` at /v1, and yields a client with the key."""

    @asynccontextmanager
    async def serve(settings=None, keys=None, *, new_model=False, **options):
        settings = ChatbotSettings(**{"grounding": "auto"} | (settings or {}))
        tools = {tool.name: tool for tool in COURSE_TOOLS}
        async with open_model(Endpoint(fake.url)) as client:
            model = BoundModel(client, ModelSettings(url=fake.url, model="fake"))
            model.has_answered = not new_model
            chatbots = [
                Chatbot("tutor", settings, TwoPassages(), model, tools=tools),
                Chatbot("quoter", settings, TwoPassages(), tools=tools),
            ]
            node = Node(PostgresStore(database), {chatbot.id: chatbot for chatbot in chatbots})
            async with open_registry(node) as registry, trio.open_nursery() as nursery:
                app, listener, stop = (
                    QuartTrio(__name__),
                    hosting.listen("127.0.0.1", 0),
                    trio.Event(),
                )
                known = Keys("key", keys or {}, node.chatbots, Rates())
                mount_v1(app, registry, database, known, **options)
                url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
                await nursery.start(partial(hosting.serve, app, listener, until=stop.wait))
                async with connect(url) as api:
                    api.registry, api.keys = registry, known
                    yield api
                stop.set()

    return serve
