import pytest
from quart import request
from quart_trio import QuartTrio

from support.fake_model import Reply, Search
from support.learner import kinds, text_of
from tutorium.responses.hosting import listen, serve


async def search_service(nursery):
    app, listener = QuartTrio("search"), listen("127.0.0.1", 0)
    app.url, app.seen = f"http://127.0.0.1:{listener.getsockname()[1]}", []

    @app.get("/docs/<name>")
    async def document(name):
        app.seen.append((request.headers.get("api-key"), request.args["api-version"]))
        fields = {"title": f"Hyv%C3%A4%20{name}", "chunk": f"Of {name}", "filepath": f"x/{name}.md"}
        fields = {"name": "Own", "body": "Text"} if name == "own" else fields | {"url": None}
        if not fields.keys() >= set(request.args["$select"].split(",")):
            return {}, 400
        return ({}, 404) if name == "gone" else fields

    await nursery.start(serve, app, listener)
    return app


@pytest.fixture
async def searching(chat, nursery):
    service = await search_service(nursery)
    settings = {"url": service.url, "key": "k", "connection_id": "c", "index": "i", "top_k": 3}
    async with chat(chatbot={"azure_search": settings}) as learner:
        learner.service = service
        yield learner


async def cited(learner):
    rows = (await learner.info())["current_conversation_message_citations"]
    return {each["citation_number"]: each["title"] for each in rows}


async def test_each_searchs_markers_map_onto_numbers_unique_in_the_turn(searching, fake):
    def found(*names):
        return Search({"get_urls": [f"{searching.service.url}/docs/{name}?x=1" for name in names]})

    fake.script(
        Reply(found("a", "b"), "One【4:1†source】 ", found("c", "gone"), "two【6:0†source】")
    )
    assert text_of(await searching.ask("Hi")) == "One【0:2†source】 two【0:4†source】"
    # The first is not cited, and is no page that the chatbot's course serves.
    assert await cited(searching) == {2: "Hyvä b", 4: "Hyvä c"}
    assert set(searching.service.seen) == {("k", "2024-07-01")}
    assert fake.requests[0]["tools"][-1]["azure_ai_search"]["indexes"][0]["index_name"] == "i"
    assert kinds(await searching.ask("Next"))[-1] == "Done"
    assert [each.get("name") for each in fake.requests[1]["input"]].count("azure_ai_search") == 2


async def test_an_index_may_have_field_names_of_its_own(chat, fake, nursery):
    service = await search_service(nursery)
    settings = {"url": service.url, "key": "k", "connection_id": "c", "index": "i"}
    settings |= {f"{role}_field": "" for role in ("context", "url", "filepath", "vector")}
    settings |= {"content_field": "body", "title_field": "name"}
    fake.script(Reply(Search({"get_urls": [f"{service.url}/docs/own"]}), "So【4:0†source】"))
    async with chat(chatbot={"azure_search": settings}) as learner:
        await learner.ask("Hi")
        assert await cited(learner) == {1: "Own"}
    [index] = fake.requests[0]["tools"][-1]["azure_ai_search"]["indexes"]
    assert (index["query_type"], index["fields_mapping"]["content_fields"]) == ("simple", ["body"])


async def test_the_key_goes_only_to_the_configured_host(searching, fake, nursery):
    other = await search_service(nursery)
    disguised = searching.service.url + "@" + other.url.removeprefix("http://")
    fake.script(Reply(Search({"get_urls": [f"{other.url}/docs/a", f"{disguised}/docs/a"]}), "Text"))
    assert kinds(await searching.ask("Hi"))[-1] == "Done"
    assert (other.seen, await cited(searching)) == ([], {})


async def test_plain_text_output_is_stored_without_citations(searching, fake):
    fake.script(Reply(Search("The index is away."), "Sorry【4:0†source】"))
    assert text_of(await searching.ask("Hi")) == "Sorry"
    output = (await searching.messages())[2]
    assert (output["output"], output["tool_kind"]) == ("The index is away.", "azure_ai_search")
    assert await cited(searching) == {}
