"""One set of checks of the whole protocol, for each form of the kit's storage."""

from contextlib import asynccontextmanager

import openai
import pytest

from support.responses_api import WEATHER, connect, serving, tour
from support.sockets import open_socket
from tutorium import open_shared_seams
from tutorium.responses import text_of


@pytest.fixture(params=["memory", "postgres", "redis"])
def form(request, redis_server):
    """`postgres` has the store there. `redis` has the events and cancellation in Redis as well."""
    url = request.param != "memory" and request.getfixturevalue("database_url")

    @asynccontextmanager
    async def options():
        if not url:
            yield {}
            return
        async with open_shared_seams(url, redis_server.url) as seams:
            shared = {"events": seams.events, "cancellation": seams.cancellation}
            yield {"store": seams.store} | (shared if request.param == "redis" else {})

    return options


async def recall(context, stream):
    await stream.text("+".join(text_of(item) for item in context.history + context.input) + ".")


def user(text):
    return {"role": "user", "content": text}


async def texts(api, conversation_id):
    listed = api.client.conversations.items.list(conversation_id, order="asc", limit=2)
    return [item.content[0].text async for item in listed]


async def conversations_hold_added_items_and_responses(api, other):
    conversations = api.client.conversations
    made = await conversations.create(items=[user("a")], metadata={"topic": "x"})
    first = await api.responses.create(input="b", conversation=made.id)
    added = await conversations.items.create(made.id, items=[user("c"), user("d")])
    assert await texts(api, made.id) == ["a", "b", "a+b.", "c", "d"]
    assert (
        await conversations.items.retrieve(added.first_id, conversation_id=made.id) == added.data[0]
    )

    for item in (added.data[0], first.output[0]):
        assert await conversations.items.delete(item.id, conversation_id=made.id) == made
        with pytest.raises(openai.NotFoundError):
            await conversations.items.delete(item.id, conversation_id=made.id)
    assert (await api.post(input=[{"id": added.first_id}])).status_code == 404  # it is erased
    assert (await api.responses.retrieve(first.id)).output == first.output
    second = await api.responses.create(input="e", conversation=made.id)
    third = await api.responses.create(input="f", previous_response_id=second.id)
    assert (second.output_text, third.output_text) == ("a+b+d+e.", "a+b+d+e+a+b+d+e.+f.")

    changed = await conversations.update(made.id, metadata={"topic": "y"})
    assert (changed.metadata, changed.created_at) == ({"topic": "y"}, made.created_at)
    assert await conversations.retrieve(made.id) == changed

    path, item = f"/conversations/{made.id}", f"/items/{added.last_id}"
    routes = [("GET", ""), ("POST", ""), ("DELETE", ""), ("GET", "/items"), ("POST", "/items")]
    for method, tail in [*routes, ("GET", item), ("DELETE", item)]:
        reply = await other.http.request(method, path + tail, json={"items": []})
        assert reply.status_code == 404

    assert (await conversations.delete(made.id)).deleted
    for gone in (path, f"/responses/{first.id}"):
        assert (await api.http.get(gone)).status_code == 404


async def a_compacted_history_starts_a_new_chain(api, other):
    first = await api.responses.create(input="a")
    compacted = await api.responses.compact(model="m", input="b", previous_response_id=first.id)
    assert [item.type for item in compacted.output] == ["compaction"]
    await api.responses.delete(first.id)
    again = await api.responses.create(input=[*compacted.output, user("c")])
    assert again.output_text == "a+a.+b+c."
    assert (await api.http.get(f"/responses/{compacted.id}")).status_code == 404
    with pytest.raises(openai.BadRequestError, match="no response"):
        await other.responses.compact(model="m", previous_response_id=again.id)


async def a_socket_continues_stored_and_unstored_responses(api, other):
    stored = await api.create(input="a")
    async with open_socket(api.url) as socket, open_socket(api.url) as second:
        unstored = await socket.create(input="b", previous_response_id=stored["id"], store=False)
        more = {"input": "c", "previous_response_id": unstored["id"]}
        assert (await second.create(**more))["error"]["code"] == "previous_response_not_found"
        assert (await api.http.get(f"/responses/{unstored['id']}")).status_code == 404
        await api.responses.delete(stored["id"])
        last = await socket.create(**more)
    assert text_of(last["output"][0]) == "b+a+a.+b.+c."
    assert (await api.http.get(f"/responses/{last['id']}")).json() == last
    async with open_socket(api.url, "another") as theirs:
        refusal = await theirs.create(previous_response_id=last["id"])
    assert (refusal["status"], refusal["error"]["code"]) == (400, "previous_response_not_found")


async def test_conformance(form, weather):
    async with form() as seams:
        async with serving(weather, **seams) as api:
            await tour(api, "weather", "word " * 3000)
            asked = await api.responses.create(input="Oulu", tools=[WEATHER], conversation="named")
            listed = await api.client.conversations.items.list("named")
            assert [item.id for item in listed.data[:2]] == [i.id for i in asked.output[::-1]]
        async with serving(recall, **seams) as api, connect(api.url, "another") as other:
            await conversations_hold_added_items_and_responses(api, other)
            await a_compacted_history_starts_a_new_chain(api, other)
            await a_socket_continues_stored_and_unstored_responses(api, other)
