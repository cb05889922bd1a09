"""Clients and checks for any server of the Responses protocol."""

import json
from contextlib import asynccontextmanager
from functools import cache, partial

import httpx
import jsonschema
import openai
import pytest
import trio

from tutorium.responses import Server, Settings

WEATHER = {
    "type": "function",
    "name": "get_weather",
    "parameters": {"type": "object", "properties": {"location": {"type": "string"}}},
}


@cache
def _tls():
    return httpx.create_ssl_context()  # slow to make, and each client would make its own


class Api:
    """`client` is the official one with strict validation, and `http` is for exact bytes."""

    def __init__(self, url, client, http):
        self.url, self.client, self.http = url, client, http
        self.responses = client.responses

    async def post(self, headers=None, **body):
        return await self.http.post("/responses", content=json.dumps(body), headers=headers)

    async def create(self, headers=None, **body):
        reply = await self.post(headers, **body)
        assert reply.status_code == 200, reply.text
        return events_of(reply.text) if body.get("stream") else reply.json()

    async def replay(self, response_id, after=-1):
        query = {"stream": "true", "starting_after": after}
        reply = await self.http.get(f"/responses/{response_id}", params=query)
        assert reply.status_code == 200, reply.text
        return events_of(reply.text)

    async def ended(self, response_id):
        with trio.fail_after(30):
            while True:
                response = (await self.http.get(f"/responses/{response_id}")).json()
                if response.get("status") not in (None, "queued", "in_progress"):
                    return response
                await trio.sleep(0.02)


@asynccontextmanager
async def connect(url, key="key"):
    transport = openai.DefaultAsyncHttpxClient(verify=_tls(), trust_env=False)
    options = {"max_retries": 0, "http_client": transport, "_strict_response_validation": True}
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        openai.AsyncOpenAI(base_url=url, api_key=key, **options) as client,
        httpx.AsyncClient(
            base_url=url, headers=headers, verify=_tls(), trust_env=False, timeout=30
        ) as http,
    ):
        yield Api(url, client, http)


@asynccontextmanager
async def serving(handler, settings=None, **options):
    server = Server(handler, Settings(**settings or {}), **options)
    async with trio.open_nursery() as nursery:
        async with connect(await nursery.start(partial(server.serve, port=0))) as api:
            api.server = server
            yield api
        nursery.cancel_scope.cancel()


def events_of(text):
    events = []
    for frame in text.split("\n\n"):
        if frame.startswith("event: "):
            name, data = frame.split("\n")
            events.append(json.loads(data.removeprefix("data: ")))
            assert name == f"event: {events[-1]['type']}"
    return events


def kinds(events):
    return [event["type"].removeprefix("response.") for event in events]


async def read_until(stream, kind="response.output_text.delta"):
    """Events of the official client's stream, up to the first of that kind."""
    events = [await anext(stream)]
    while events[-1].type != kind:
        events.append(await anext(stream))
    return events


class OpenResponses:
    """Checks bodies and events against the Open Responses schema."""

    def __init__(self, shared):
        file = shared / "reference/data/openresponses-2026-04-24.openapi.json"
        self._components = json.loads(file.read_text(encoding="utf-8"))["components"]
        self._events = {
            schema["properties"]["type"]["enum"][0]: name
            for name, schema in self._components["schemas"].items()
            if name.endswith("StreamingEvent")
        }

    def check(self, value, name="ResponseResource"):
        schema = {"$ref": f"#/components/schemas/{name}", "components": self._components}
        jsonschema.Draft202012Validator(schema).validate(value)

    def check_events(self, events):
        assert [event["sequence_number"] for event in events] == list(range(len(events)))
        for event in events:
            self.check(event, self._events[event["type"]])


async def tour(api, model, slow_input):
    """All that the official client does. `slow_input` must take seconds to answer."""
    responses = api.responses
    first = await responses.create(model=model, input="What is a loop?")
    assert first.status == "completed" and first.output_text
    assert await responses.retrieve(first.id) == first

    async with responses.stream(model=model, input="And then?", previous_response_id=first.id) as s:
        deltas = [event.delta async for event in s if event.type == "response.output_text.delta"]
        second = await s.get_final_response()
    assert "".join(deltas) == second.output_text != ""
    items = [item async for item in responses.input_items.list(second.id, order="asc", limit=1)]
    texts = [item.content[0].text for item in items if item.type == "message"]
    assert texts == ["What is a loop?", first.output_text, "And then?"]

    asked = await responses.create(model=model, input="Weather in Oulu?", tools=[WEATHER])
    call = asked.output[-1]
    assert (call.type, call.name) == ("function_call", "get_weather")
    output = {"type": "function_call_output", "call_id": call.call_id, "output": "Sleet"}
    told = await responses.create(
        model=model, input=[output], tools=[WEATHER], previous_response_id=asked.id
    )
    assert "Sleet" in told.output_text
    assert (await responses.input_items.list(told.id)).data[0].output == "Sleet"

    queued = await responses.create(model=model, input="What is a list?", background=True)
    assert queued.status in ("queued", "in_progress")
    await api.ended(queued.id)
    assert (await responses.retrieve(queued.id)).status == "completed"

    async with await responses.create(
        model=model, input="What is a set?", background=True, stream=True
    ) as stream:
        seen = await read_until(stream)
    response_id, cursor = seen[0].response.id, seen[-1].sequence_number
    seen += [
        e async for e in await responses.retrieve(response_id, stream=True, starting_after=cursor)
    ]
    assert [event.sequence_number for event in seen] == list(range(len(seen)))
    async with responses.stream(response_id=response_id, starting_after=cursor) as stream:
        assert (await stream.get_final_response()).output_text == seen[-1].response.output_text

    async with await responses.create(
        model=model, input=slow_input, background=True, stream=True
    ) as stream:
        response_id = (await read_until(stream))[0].response.id
        cancelled = await responses.cancel(response_id)
        last = [event async for event in stream][-1]
    assert (cancelled.status, cancelled.output) == ("cancelled", [])
    assert (last.type, last.response) == ("response.failed", cancelled)
    assert await responses.cancel(response_id) == cancelled

    await responses.delete(first.id)
    with pytest.raises(openai.NotFoundError):
        await responses.retrieve(first.id)
