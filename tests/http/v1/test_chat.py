"""`/v1/chat/completions`."""

from functools import partial

import openai
import pytest

from support.fake_model import Call, Cut, Gate, Reply, Status, Text, Truncated
from support.responses_api import WEATHER
from tutorium.chatbots.tools.course import SEARCH
from tutorium.http.v1.chat_request import as_creation
from tutorium.http.v1.errands import is_errand
from tutorium.http.v1.sources import source_list, without_sources

HI = [{"role": "user", "content": "Hi"}]
ROLES = ("user", "assistant")
TOOL = {"type": "function", "function": {k: v for k, v in WEATHER.items() if k != "type"}}


async def both_ways(api, **body):
    """The completion, which must be the same whether it is streamed or not."""
    completions = api.client.chat.completions
    plain = await completions.create(model="tutor", **body)
    usage = {"include_usage": True}
    async with completions.stream(model="tutor", stream_options=usage, **body) as stream:
        async for _ in stream:
            pass
        streamed = stream.current_completion_snapshot
    (one,), (two,) = plain.choices, streamed.choices
    assert (one.message.content or "", one.finish_reason) == (
        two.message.content,
        two.finish_reason,
    )
    assert one.message.annotations == (two.message.annotations or [])
    calls = [
        [(call.function.name, call.function.arguments) for call in each.message.tool_calls or ()]
        for each in (one, two)
    ]
    assert calls[0] == calls[1]
    assert plain.usage == streamed.usage
    return plain


async def test_an_answer_lists_its_sources_and_comes_back_without_them(tutor, database, fake):
    search = Reply("I will look.", Call(SEARCH, {"query": "loops"}), usage=(100, 10))
    answer = Reply(
        Text("Loops repeat【0:1†source】, ", "`a[1]` holds【0:2†source】."), usage=(200, 20)
    )
    fake.script(search, answer, search, answer)
    async with tutor() as api:
        completion = await both_ways(api, messages=HI, max_tokens=5, temperature=9)
        message = completion.choices[0].message
        assert message.content == (
            "I will look.\n\nLoops repeat[1], `a[1]` holds[2].\n\n---\n\n"
            "- [1] [Loops › While](https://example.org/l#w)\n- [2] Lists"
        )
        notes = [note.url_citation for note in message.annotations]
        assert [message.content[n.start_index : n.end_index] for n in notes] == ["[1]", "[2]"]
        assert (completion.usage.prompt_tokens, completion.usage.total_tokens) == (300, 330)

        rule = {"role": "system", "content": [{"type": "text", "text": "Rhyme."}]}
        await api.client.chat.completions.create(model="tutor", messages=[rule, *HI, message, *HI])
    sent = fake.requests[-1]["input"]
    assert "Rhyme." in sent[0]["content"]
    assert sent[2]["content"] == "I will look.\n\nLoops repeat, `a[1]` holds."
    for table in ("conversations", "responses"):
        assert not await database.execute(f"SELECT 1 FROM tutorium.{table}")


async def test_a_history_reaches_the_model_and_not_the_database(tutor, database, fake):
    talk = [{"role": role, "content": f"{role} {n}"} for n in range(20) for role in ROLES]
    fake.script(Reply(Text("Well, ", gate := Gate(), "yes.")))
    async with tutor() as api:
        create = api.client.chat.completions.create
        stream = await create(model="tutor", messages=[*talk, *HI], stream=True)
        async for chunk in stream:
            if chunk.choices[0].delta.content == "Well, ":
                stored = await database.execute("SELECT body ->> 'text' FROM tutorium.messages")
                gate.open()
    assert stored == [("Hi",)]
    sent = [each["content"] for each in fake.requests[0]["input"][1:]]
    assert sent == [each["content"] for each in [*talk, *HI]]


async def test_a_tool_round_trip(tutor, fake):
    async with tutor() as api:
        choice = (await both_ways(api, messages=HI, tools=[TOOL])).choices[0]
        assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
        (call,) = choice.message.tool_calls
        output = {"role": "tool", "tool_call_id": call.id, "content": "Sleet"}
        told = await both_ways(api, messages=[*HI, choice.message, output], tools=[TOOL])
    assert told.choices[0].message.content == "It says Sleet"


async def test_a_failure_is_always_an_error(tutor, fake):
    broken, busy = Reply(Text("Half", Cut())), Status(429, headers={"retry-after": "999"})
    fake.script(broken, broken, busy, Reply(Text("Half", Truncated())))
    async with tutor() as api:
        create = partial(api.client.chat.completions.create, model="tutor", messages=HI)
        with pytest.raises(openai.InternalServerError, match="502"):
            await create()
        with pytest.raises(openai.APIError, match="cannot be reached"):
            [chunk async for chunk in await create(stream=True)]
        with pytest.raises(openai.RateLimitError):
            await create()
        assert (await create()).choices[0].finish_reason == "length"

        for body, param in [
            ({"messages": []}, "$.messages"),
            ({"messages": [{"role": "robot", "content": ""}]}, "$.messages[0].role"),
            ({"messages": [{"role": "user", "content": [{}]}]}, "$.messages[0].content[0].type"),
            ({"tools": [{"type": "function"}]}, "$.tools[0].function"),
            ({"n": 2}, "n"),
            ({"stream": "yes"}, "$.stream"),
        ]:
            body = {"model": "tutor", "messages": HI} | body
            reply = await api.http.post("/chat/completions", json=body)
            assert (reply.status_code, reply.json()["error"]["param"]) == (400, param)


async def test_a_request_for_a_title_skips_the_course(tutor, fake):
    asked = [{"role": "user", "content": "Provide a concise, 5-word-or-less title for: loops"}]
    async with tutor({"grounding": "first"}) as api:
        create = partial(api.client.chat.completions.create, messages=asked)
        await create(model="tutor")
        await create(model="tutor", messages=[{"role": "user", "content": "What is a loop?"}])
        with pytest.raises(openai.BadRequestError, match="no language model"):
            await create(model="quoter")
    title, question = fake.requests
    assert "A loop repeats" in str(question)
    assert not title.get("tools") and "A loop repeats" not in str(title)


def test_errands_are_told_from_questions():
    assert is_errand("### Task:\nGenerate a concise title summarizing the chat history.")
    assert is_errand("Given the following... please reply with a title for the chat")
    assert not is_errand("### Task:\nRespond to the user query using the provided context")
    assert not is_errand("Generate a title for my essay")


def test_nested_fields_become_flat():
    schema = {"name": "n", "schema": {}}
    allowed = {"mode": "required", "tools": [TOOL]}
    body = as_creation(
        {
            "messages": [{"role": "user", "content": [{"type": "image_url", "image_url": "u"}]}],
            "tool_choice": {"type": "allowed_tools", "allowed_tools": allowed},
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
    )
    assert body["input"][0]["content"] == [{"type": "input_image", "image_url": "u"}]
    assert body["tool_choice"] == {"type": "allowed_tools", "mode": "required", "tools": [WEATHER]}
    assert body["text"] == {"format": {"type": "json_schema", **schema}}


def test_a_title_stays_text_in_the_list_of_sources():
    listed = source_list([("[1]", "a](b)\n<c>", "https://x.example/a (b)")] * 2)
    assert listed == "\n\n---\n\n- [1] [a\\](b) \\<c\\>](https://x.example/a%20%28b%29)"
    assert without_sources(f"x[1] y[2]\n```\nz[1]\n```{listed}") == "x y[2]\n```\nz[1]\n```"
    assert without_sources("No list[1]") == "No list[1]"
