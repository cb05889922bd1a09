import json
from datetime import UTC, datetime, timedelta
from functools import partial

import jwt
import openai
import pytest
import trio

from support.fake_model import Call, Cut, Pause, Reasoning, Reply, Status, Text, Truncated
from support.paths import ROOT
from support.redis_server import RedisServer
from support.responses_api import WEATHER, OpenResponses, connect, read_until, tour
from support.sockets import open_socket
from tutorium.actors.commands import Delete
from tutorium.chatbots.chatbot import stable_id
from tutorium.chatbots.settings import BudgetSettings, LimitSettings
from tutorium.chatbots.tools.course import SEARCH
from tutorium.core.records import Principal, api_user
from tutorium.course.material import Hit, PageInfo, Passage
from tutorium.course.settings import CourseSettings
from tutorium.db.erasure import Holding, LearnerData, Retention
from tutorium.db.kit.store import PostgresResponseStore
from tutorium.db.redis.streams import open_redis
from tutorium.http.v1.responder import Responder
from tutorium.http.v1.settings import ApiKeySettings
from tutorium.responses.server.seams import Record


def sent(fake):
    """What the model was last given, after the system prompt."""
    items = fake.requests[-1]["input"][1:]
    return [item.get("content") or item.get("output") or item["name"] for item in items]


def output_for(call, text):
    return {"type": "function_call_output", "call_id": call.call_id, "output": text}


async def count(database, table):
    return (await database.execute(f"SELECT count(*) FROM tutorium.{table}"))[0][0]


async def is_stored(database, word):
    """Whether any table holds it, as text or as bytes."""
    tables = await database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'tutorium'")
    rows = [await database.execute(f"SELECT * FROM tutorium.{table}") for (table,) in tables]
    return word in repr(rows)


async def until(condition):
    with trio.fail_after(30):
        while not await condition():  # noqa: ASYNC110
            await trio.sleep(0.02)


async def test_the_official_client_against_the_tutor(tutor, database, fake):
    with RedisServer() as server:
        async with open_redis(database.bridge, server.url) as redis, tutor(redis=redis) as api:
            models = [model async for model in api.client.models.list()]
            assert [model.id for model in models] == ["tutor", "quoter"]
            old_id = str(stable_id("tutor"))
            assert (await api.client.models.retrieve(old_id)).id == old_id
            assert await api.client.models.retrieve("tutor") == models[0]
            await tour(api, old_id, "Tell me slowly")
            assert server.client().keys("tutorium:responses:events:*")
    endings = await database.execute("SELECT ending FROM tutorium.turns ORDER BY created_at")
    assert endings[-1] == ("stopped",)


async def test_refusals_name_their_cause_and_leave_nothing(tutor, database, fake):
    call = {"type": "function_call", "call_id": "c1", "name": "f", "arguments": "{}"}
    file = {"role": "user", "content": [{"type": "input_file", "file_data": "x"}]}
    cases = [
        ({"model": "gpt"}, 404, "no model 'gpt'"),
        ({"model": None}, 400, "Name a model"),
        ({"input": []}, 400, "no message"),
        ({"input": [{"role": "assistant", "content": ""}]}, 400, "no message"),
        ({"input": " "}, 400, "empty"),
        ({"input": "x" * 100_001}, 400, "over 100000"),
        ({"input": [file]}, 400, "not valid base64"),
        ({"input": [call]}, 400, "No output was given for the function call c1"),
        ({"input": [call | {"type": "function_call_output", "output": ""}]}, 400, "c1 is waiting"),
        ({"tools": [{"type": "web_search"}]}, 400, "web_search"),
        ({"tools": [WEATHER, WEATHER]}, 400, "name of its own"),
        ({"tools": [WEATHER | {"parameters": {"type": "array"}}]}, 400, "of type object"),
        ({"tool_choice": "required"}, 400, "not in tools"),
        ({"model": "quoter", "text": {"format": {"type": "json_object"}}}, 400, "no language"),
    ]
    async with tutor() as api, connect(api.url, key="wrong") as stranger:
        for body, status, cause in cases:
            reply = await api.post(**{"model": "tutor", "input": "Hi", "stream": True} | body)
            assert reply.status_code == status and cause in reply.json()["error"]["message"]
        with pytest.raises(openai.AuthenticationError):
            await stranger.client.models.list()
        with pytest.raises(openai.AuthenticationError):
            await stranger.responses.create(model="tutor", input="Hi")
        del stranger.http.headers["Authorization"]
        assert (await stranger.http.get("/responses/any")).status_code == 401
    assert not fake.requests
    assert await count(database, "conversations") == await count(database, "responses") == 0


async def test_places_and_pictures_are_named_in_the_courses_language(tutor):
    deck = PageInfo("p", "deck.pptx", "Silmukat")
    passage = Passage(deck, "## Slide 2\n\n(Picture: kaavio)", "Slide 2", "slide 2")

    async def search(query, top):
        return [Hit(passage, 1, True)]

    async with tutor() as api:
        [course] = (c.course for c in api.registry.node.chatbots.values() if c.key == "quoter")
        course.search, course.settings = search, CourseSettings(id="python", language="fi")
        [part] = (await api.responses.create(model="quoter", input="Silmukat?")).output[0].content
    assert "**Silmukat › dia 2** [1]\n\n> ## Dia 2\n>\n> (Kuva: kaavio)" in part.text
    [source] = part.annotations
    assert (source.title, source.passage) == ("Silmukat › dia 2", "## Dia 2\n\n(Kuva: kaavio)")


async def test_citations_become_footnotes_with_annotations(tutor, fake, shared):
    search = Reply(Reasoning(), "I will look.", Call(SEARCH, {"query": "loops"}), usage=(100, 10))
    pieces = ("😀 Lists hold【0:", "2†source】, loops repeat【0:1†source】", "【0:9†source】.")
    answer = Reply(Text(*pieces), usage=(200, 20))
    fake.script(search, answer, "Next.", "Fork.", search, answer)
    async with tutor() as api:
        events = await api.create(model="tutor", input="Loops?", stream=True)
        OpenResponses(shared).check_events(events)
        response = await api.responses.retrieve(events[0]["response"]["id"])
        before, (part,) = (item.content for item in response.output)
        assert (before[0].text, part.text) == ("I will look.", "😀 Lists hold[1], loops repeat[2].")
        assert "".join(event.get("delta", "") for event in events) == response.output_text
        assert [
            (part.text[a.start_index : a.end_index], a.title, a.url) for a in part.annotations
        ] == [
            ("[1]", "Lists", "tutorium:page/p2"),
            ("[2]", "Loops › While", "https://example.org/l#w"),
        ]
        assert (response.usage.input_tokens, response.usage.output_tokens) == (300, 30)
        for _ in range(2):
            await api.create(model="tutor", input="More?", previous_response_id=response.id)
        assert sent(fake)[2] == "😀 Lists hold, loops repeat."

        quoted = await api.responses.create(model="quoter", input="Loops?")
        assert quoted.output[0].content[0].annotations[0].passage == "A loop repeats."
    async with tutor({"hide_citations": True}) as api:
        (part,) = (await api.responses.create(model="tutor", input="Loops?")).output[1].content
        assert (part.text, part.annotations) == ("😀 Lists hold, loops repeat.", [])


async def test_outputs_resume_the_suspended_turn_and_a_second_set_forks(tutor, database, fake):
    calls = [Call("get_weather", {"location": city}) for city in ("Oulu", "Kemi")]
    fake.script(
        Reply("Let me ask.", *calls, usage=(100, 10, 50, 4)), Reply("Cold.", usage=(150, 5, 90, 2))
    )
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor")
        asked = await create(input="Weather?", tools=[WEATHER], instructions="Be brief.")
        _, oulu, kemi = asked.output
        assert (asked.output_text, kemi.arguments) == ("Let me ask.", '{"location": "Kemi"}')
        assert fake.requests[-1]["input"][0]["content"].endswith("Be brief.")
        create = partial(create, previous_response_id=asked.id)
        with pytest.raises(openai.BadRequestError, match=kemi.call_id):
            await create(input=[output_for(oulu, "Sleet")])

        told = await create(input=[output_for(kemi, "Snow\0"), output_for(oulu, "Sleet")])
        assert (told.output_text, told.usage.total_tokens) == ("Cold.", 155)
        assert told.usage.input_tokens_details.cached_tokens == 90
        assert told.usage.output_tokens_details.reasoning_tokens == 2
        assert sent(fake)[-2:] == ["Sleet", "Snow\ufffd"]
        assert await count(database, "conversations") == await count(database, "turns") == 1

        again = await create(input=[output_for(oulu, "Sun"), output_for(kemi, "Rain")])
        assert again.output_text == "It says Rain"
        assert sent(fake) == ["Weather?", "Let me ask.", *["get_weather"] * 2, "Sun", "Rain"]
        await create(input="Never mind.")
        assert await count(database, "conversations") == 3


async def test_a_role_on_a_functions_output_is_ignored(tutor):
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor")
        asked = await create(input="Weather?", tools=[WEATHER])
        output = output_for(asked.output[0], "Sleet") | {"role": "user"}
        told = await create(input=[output], previous_response_id=asked.id)
    assert told.output_text == "It says Sleet"


async def test_tool_choice_narrows_what_is_offered(tutor, fake):
    tools = [WEATHER, {"type": "function", "name": "ring"}]
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor", tools=tools)
        asked = await create(input="Hi", tool_choice={"type": "function", "name": "get_weather"})
        assert "Call get_weather before" in fake.requests[-1]["input"][0]["content"]
        assert "ring" not in [tool["name"] for tool in fake.requests[-1]["tools"]]
        outputs = [output_for(asked.output[0], "Sleet")]
        await create(input=outputs, tool_choice="none", previous_response_id=asked.id)
        assert "get_weather" not in [tool["name"] for tool in fake.requests[-1]["tools"]]


async def test_continuing_twice_at_once_forks(tutor, database, fake):
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor")
        rule = {"role": "system", "content": "Rhyme."}
        root = await create(input=[rule, {"role": "user", "content": "Root"}])

        async def branch(name):
            first = await create(input=name, previous_response_id=root.id)
            await create(input=f"{name} again", previous_response_id=first.id)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(branch, "Left")
            nursery.start_soon(branch, "Right")
    asked = [[i["content"] for i in r["input"] if i["role"] == "user"] for r in fake.requests]
    assert sorted(asked)[2::2] == [["Root", "Left", "Left again"], ["Root", "Right", "Right again"]]
    assert all(request["input"][0]["content"].endswith("Rhyme.") for request in fake.requests)
    assert await count(database, "conversations") == 2


async def test_unstored_responses_leave_only_token_counts(tutor, database, fake):
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor", store=False, tools=[WEATHER])
        image = {"type": "input_image", "image_url": "data:image/png;base64,AA=="}
        items = [{"role": "user", "content": [{"type": "input_text", "text": "Zebra?"}, image]}]
        asked = await create(input=items)
        assert "cannot see" in sent(fake)[0]
        told = await create(input=[*items, *asked.output, output_for(asked.output[0], "Sleet")])
        assert told.output_text == "It says Sleet"
        assert not await is_stored(database, "Zebra")
        assert (await count(database, "conversations"), await count(database, "usage")) == (0, 2)

        root = await api.responses.create(model="tutor", input="Root")
        await create(input="Zebra?", previous_response_id=root.id)
        assert sent(fake) == ["Root", "An answer.", "Zebra?"]
        assert await is_stored(database, "Root") and not await is_stored(database, "Zebra")


@pytest.mark.parametrize("store", [True, False])
async def test_a_disconnect_stops_the_turn(tutor, database, fake, store):
    async with tutor() as api:
        body = {"model": "tutor", "input": "Tell me slowly", "stream": True, "store": store}
        async with await api.responses.create(**body) as stream:
            response_id = (await read_until(stream))[0].response.id

        async def stopped():
            endings = await database.execute("SELECT ending FROM tutorium.turns")
            return not fake.streaming and endings == [("stopped",)] * store

        await until(stopped)
        if store:
            assert (await api.ended(response_id))["status"] == "cancelled"


async def test_deleting_a_response_erases_its_words_and_its_successors_go_on(tutor, database, fake):
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor")
        secret = await create(input="Zebra", conversation="c")
        later = await create(input="Later", conversation="c")
        await create(input="Fork", previous_response_id=secret.id)
        assert await count(database, "conversations") == 2 and await is_stored(database, "Zebra")
        await api.responses.delete(secret.id)
        assert not await is_stored(database, "Zebra")
        await create(input="Last", previous_response_id=later.id)
        assert sent(fake) == ["Later", "An answer.", "Last"]


async def test_old_responses_go_although_no_key_opens_v1_any_more(tutor, database):
    async with tutor() as api:
        await api.responses.create(model="tutor", input="Ancient")
        await database.execute("UPDATE tutorium.responses SET created_at = now() - interval '31d'")
        await api.responses.create(model="tutor", input="Fresh")
    await Retention(database).purge(datetime.now(UTC))
    assert await count(database, "responses") == 1


async def test_expiry_takes_a_conversations_items_and_spares_a_hosts_own_responses(tutor, database):
    async with tutor({"retention_days": 7}) as api:
        await api.client.conversations.create(items=[{"role": "user", "content": "Added"}])
        own = {"id": "own", "model": "tutor", "status": "completed", "output": []}
        await PostgresResponseStore(database).create("host", Record(own, [], []), 1)
        await database.execute("UPDATE tutorium.responses SET created_at = now() - interval '31d'")
        await Responder(api.registry, database, api.keys).sweep()
        assert await database.execute("SELECT id FROM tutorium.responses") == [("own",)]
    await Retention(database).purge(datetime.now(UTC))
    assert await count(database, "responses") == 1


async def test_a_sweep_takes_old_responses_and_what_a_crash_left(tutor, database):
    async with tutor({"retention_days": 7}) as api:
        for word in ("Ancient", "Fresh"):
            await database.execute(
                "UPDATE tutorium.responses SET created_at = now() - interval '8d'"
            )
            await api.responses.create(model="tutor", input=word)
        chatbot = next(iter(api.registry.node.chatbots.values()))
        await api.registry.create(chatbot, Principal("api:", anonymous=True))
        learners = await api.registry.create(chatbot, Principal("api:"))
        sweep = Responder(api.registry, database, api.keys).sweep
        await sweep()
        assert await count(database, "conversations") == 4
        await sweep(rest=timedelta(0))
    assert await is_stored(database, "Fresh") and not await is_stored(database, "Ancient")
    assert await count(database, "conversations") == 2 and await is_stored(
        database, str(learners.id)
    )


async def test_a_models_failures_end_the_response_as_they_should(tutor, fake):
    fake.script(
        Reply(Text("Half", Truncated())),
        Reply(Text("Half", Cut())),
        Status(429, headers={"retry-after": "999"}),
    )
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor", input="Hi")
        cut = await create()
        assert (cut.incomplete_details.reason, cut.output[0].status) == (
            "max_output_tokens",
            "incomplete",
        )
        with pytest.raises(openai.InternalServerError):
            await create()
        assert len(fake.requests) == 2
        with pytest.raises(openai.RateLimitError):
            await create()


async def test_each_named_user_has_an_allowance_of_their_own(tutor, database):
    async with tutor({"limits": LimitSettings(daily_tokens=10)}) as api:
        create = partial(api.responses.create, model="tutor", input="Hi")
        await create(safety_identifier="ann")
        with pytest.raises(openai.RateLimitError, match="allowance"):
            await create(safety_identifier="ann")
        await create(safety_identifier="bob")
        await create()
        await create()
    assert await count(database, "conversations") == 4


async def test_a_key_has_its_own_chatbot_responses_and_rate(tutor, database):
    keys = {"moodle": ApiKeySettings(key="m", chatbot="tutor", requests_per_minute=3)}
    async with tutor(keys=keys) as api, connect(api.url, "m") as moodle:
        assert [model.id async for model in moodle.client.models.list()] == ["tutor"]
        assert (await moodle.http.get("/models/quoter")).status_code == 404
        for path in ("/responses", "/responses/compact", "/chat/completions"):
            body = {"model": "quoter", "messages": [{"role": "user", "content": "Hi"}]}
            assert (await moodle.http.post(path, json=body)).status_code == 404

        mine = await moodle.responses.create(input="Hi")
        assert (await api.http.get(f"/responses/{mine.id}")).status_code == 404
        await moodle.responses.compact(model="tutor", input="Hi")
        async with open_socket(api.url, "m") as socket:
            assert (await socket.create(input="Hi"))["status"] == "completed"
            assert (await socket.create(input="Hi"))["status"] == 429
        refused = await moodle.post(input="Hi")
        assert refused.status_code == 429 and 0 < int(refused.headers["Retry-After"]) <= 20
        await api.responses.create(model="tutor", input="Hi")

        await Responder(api.registry, database, api.keys).sweep(rest=timedelta(0))
    assert await count(database, "conversations") == 3


async def test_a_format_and_single_calls_reach_the_model(tutor, fake):
    schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    shape = {"type": "json_schema", "name": "n", "schema": schema, "strict": True}
    fake.script(Reply(Call(SEARCH, {"query": "a"})), '{"a": "b【0:1†source】"}', "Not JSON.")
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor", input="Hi", text={"format": shape})
        assert (await create(parallel_tool_calls=False)).output_text == '{"a": "b"}'
        request = fake.requests[-1]
        assert (request["text"]["format"], request["parallel_tool_calls"]) == (shape, False)
        with pytest.raises(openai.InternalServerError, match="did not answer in JSON"):
            await create()


async def test_a_conversations_added_and_removed_items_reach_the_model(tutor, database, fake):
    async with tutor() as api:
        items = api.client.conversations.items
        id = (await api.client.conversations.create()).id
        create = partial(api.responses.create, model="tutor", conversation=id)
        await create(input="One")
        added = await items.create(id, items=[{"role": "assistant", "content": "Zebra"}])
        await create(input="Two")
        await create(input="Three")
        assert sent(fake)[:4] == ["One", "An answer.", "Zebra", "Two"]
        assert await count(database, "conversations") == 2
        await items.delete(added.first_id, conversation_id=id)
        assert not await is_stored(database, "Zebra")
        await create(input="Four")
        assert "Zebra" not in sent(fake)


async def test_steering_on_a_socket_and_unstored_words(tutor, database, fake):
    async with tutor() as api, open_socket(api.url) as socket:
        asked = await socket.create(model="tutor", input="Zebra?", tools=[WEATHER], store=False)
        await socket.steer(asked["id"], "In Celsius.")
        (stub,) = (await socket.until("response.steer.pending"))[-1]["required_input"]
        more = {"previous_response_id": asked["id"], "input": [stub | {"output": "Sleet"}]}
        assert (await socket.create(model="tutor", **more))["status"] == "completed"
    assert sent(fake)[:3] == ["Zebra?", "get_weather", "Sleet"]
    assert sent(fake)[-1].endswith("In Celsius.")
    assert not await is_stored(database, "Zebra")


async def test_the_example_of_the_page(tutor, fake, capsys):
    page = (ROOT / "docs/openai-api.md").read_text(encoding="utf-8")
    example = page.split("```python\n")[1].split("```")[0].replace("YOUR_KEY", "key")
    fake.script(Reply(Call(SEARCH, {"query": "loop"})), "It repeats.【0:1†source】", "while x: ...")
    async with tutor() as api:
        assert example.count("http://127.0.0.1:8000/v1") == 1
        await trio.to_thread.run_sync(
            exec, example.replace("http://127.0.0.1:8000/v1", api.url), {}
        )
    printed = capsys.readouterr().out.splitlines()
    assert printed == ["It repeats.[1]", "Loops › While https://example.org/l#w", "while x: ..."]


async def test_a_budget_that_runs_out_during_a_request_for_json_is_a_429(tutor, fake):
    fake.script(Reply(Call(SEARCH, {"query": "a"}), usage=(200_000, 10)))
    async with tutor({"budget": BudgetSettings(tokens=100_000)}) as api:
        with pytest.raises(openai.RateLimitError, match="budget is spent"):
            await api.responses.create(
                model="tutor", input="Hi", text={"format": {"type": "json_object"}}
            )
    assert len(fake.requests) == 1


async def test_a_models_thoughts_are_not_streamed_even_the_first_time(tutor, fake):
    thinking = Reply(Text("The key says 42.", Pause(0.1), "</think>", "Try it."))
    fake.script('{"a": 1}', thinking, '{"a": 1}', thinking)
    async with tutor(new_model=True) as api:
        create = partial(api.create, model="tutor", input="Hi")
        for _ in range(2):
            await create(text={"format": {"type": "json_object"}})
            assert "".join(e.get("delta", "") for e in await create(stream=True)) == "Try it."


@pytest.mark.parametrize("behind_gateway", [False, True])
async def test_a_prompt_that_is_cut_in_silence_is_fitted_and_asked_again(
    tutor, fake, behind_gateway
):
    def ollama(body):
        tokens = len(str(body["input"]).split())
        text = "Whole." if tokens <= 4_096 else "Cut."
        return Reply(text, usage=(min(tokens, 4_000), 2), id=None if behind_gateway else "resp_7")

    fake.default, fake.window = ollama, 4_096
    exchange = [{"role": role, "content": "words " * 400} for role in ("user", "assistant")]
    messages = [*exchange * (8 if behind_gateway else 5), {"role": "user", "content": "And?"}]
    async with tutor(new_model=True) as api:
        for requests in (2, 3):
            reply = await api.client.chat.completions.create(model="tutor", messages=messages)
            assert (reply.choices[0].message.content, len(fake.requests)) == ("Whole.", requests)


async def test_open_webuis_forwarded_user_has_an_allowance(tutor):
    token = jwt.encode({"sub": "ann", "iss": "open-webui"}, "s" * 32)
    async with tutor({"limits": LimitSettings(daily_tokens=10)}) as api:
        messages = [{"role": "user", "content": "Hi"}]
        chat = partial(api.client.chat.completions.create, model="tutor", messages=messages)
        await chat(extra_headers={"X-OpenWebUI-User-Id": "ann"})
        for headers in ({"X-OpenWebUI-User-Id": "ann"}, {"X-OpenWebUI-User-Jwt": token}):
            with pytest.raises(openai.RateLimitError, match="allowance"):
                await chat(extra_headers=headers, user="someone else")
            assert (await api.post(headers, model="tutor", input="Hi")).status_code == 429
        await chat(extra_headers={"X-OpenWebUI-User-Id": "bob"})
        with pytest.raises(openai.BadRequestError, match="not a JWT"):
            await chat(extra_headers={"X-OpenWebUI-User-Jwt": "x"})


async def test_erasure_takes_all_of_a_learners_responses_and_nobody_elses(tutor, database):
    data, ann = LearnerData(database), Holding(stable_id("tutor"), api_user(None, "ann").key)
    async with tutor() as api:
        create = partial(api.responses.create, model="tutor")
        root = await create(input="Shared")
        first = await create(input="First", user="ann", previous_response_id=root.id)
        second = await create(input="Zebra", user="ann", previous_response_id=first.id)
        await api.responses.delete(first.id)
        await create(input="Zebra, unnamed", previous_response_id=second.id)
        await create(input="Walrus", user="bob", previous_response_id=second.id)
        id = (
            await api.client.conversations.create(items=[{"role": "user", "content": "Zebra"}])
        ).id
        await create(input="More", user="ann", conversation=id)

        export = json.loads(b"".join([piece async for piece in data.export(ann)]))
        asked = [each["input"][0]["content"][0]["text"] for each in export["responses"]]
        assert asked == ["Zebra", "More"]
        await data.erase(ann, datetime.now(UTC))
        assert not await is_stored(database, "Zebra")
        assert await count(database, "responses") == 2 and await is_stored(database, "Walrus")
        assert (await api.responses.retrieve(root.id)).status == "completed"


async def test_a_response_that_is_erased_as_it_runs_is_not_stored_afterwards(tutor, database):
    async with tutor() as api:
        body = {"model": "tutor", "input": "Zebra, slowly", "stream": True}
        async with await api.responses.create(**body) as stream:
            await read_until(stream)
            [(id,)] = await database.execute("SELECT id FROM tutorium.conversations")
            await api.registry.delete(api.keys.chatbot("api", "tutor"), id, Delete(None))
            with pytest.raises(openai.APIError, match="erased"):
                [event async for event in stream]
        assert not await is_stored(database, "Zebra")
