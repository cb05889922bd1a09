"""The translation to Chat Completions and back."""

import pytest

from support.calling import REQUEST, ask, attempt, sse
from support.fake_model import Cut, Reply, Status, error
from tutorium.responses.client import Endpoint, open_model
from tutorium.responses.wire import Usage, function_call, function_call_output, message

SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
FUNCTION = {"name": "f", "description": "Does it.", "parameters": SCHEMA, "strict": True}


async def sent(fake, **fields):
    outcome = await ask(fake.url, REQUEST | fields, api="chat")
    assert outcome.error is None
    return fake.requests[-1]


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def call(name=None, arguments=None, **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}} | fields])


async def test_the_request(fake):
    form = {"name": "n", "schema": SCHEMA, "strict": True}
    assert await sent(
        fake,
        tools=[{"type": "function"} | FUNCTION],
        tool_choice={"type": "function", "name": "f"},
        parallel_tool_calls=True,
        text={"verbosity": "low", "format": {"type": "json_schema"} | form},
        temperature=0,
        store=False,
        include=["reasoning.encrypted_content"],
        prompt_cache_key="c",
    ) == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hi"}],
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 100,
        "temperature": 0,
        "verbosity": "low",
        "tools": [{"type": "function", "function": FUNCTION}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "parallel_tool_calls": True,
        "response_format": {"type": "json_schema", "json_schema": form},
    }


async def test_a_reasoning_model_without_tools(fake):
    body = await sent(
        fake, reasoning={"effort": "low", "summary": "auto"}, parallel_tool_calls=True
    )
    assert (body["reasoning_effort"], body["max_completion_tokens"]) == ("low", 100)
    assert not body.keys() & {"max_tokens", "parallel_tool_calls"}


async def test_each_output_follows_its_call(fake):
    history = [
        message("developer", "Page"),
        message("user", "Q"),
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "blob"},
        function_call("a", "f", "{}"),
        message("assistant", "Looking."),
        function_call("b", "f", "{}"),
        function_call_output("b", "B"),
        function_call("c", "f", "{}"),
        function_call_output("c", "C"),
        function_call_output("a", "A"),
        message("assistant", "Found."),
        message("developer", "Next page"),
        message("user", "Q2"),
    ]
    messages = (await sent(fake, instructions="Prompt", input=history))["messages"]
    assert [(m["role"], m["content"], len(m.get("tool_calls", []))) for m in messages] == [
        ("system", "Prompt\n\nPage", 0),
        ("user", "Q", 0),
        ("assistant", "Looking.", 2),
        ("tool", "A", 0),
        ("tool", "B", 0),
        ("assistant", None, 1),
        ("tool", "C", 0),
        ("assistant", "Found.", 0),
        ("system", "Next page", 0),
        ("user", "Q2", 0),
    ]


async def test_a_hosted_tool_is_refused_by_name(fake):
    outcome = await ask(fake.url, REQUEST | {"tools": [{"type": "azure_ai_search"}]}, api="chat")
    assert "no azure_ai_search tool" in str(outcome.error)


async def test_what_a_gateway_refuses_is_learnt_once(fake):
    def gateway(body):
        if "max_tokens" in body:
            return Status(400, error("Unsupported: 'max_tokens'. Use 'max_completion_tokens'."))
        if "stream_options" in body:
            return Status(422, {"detail": [{"type": "extra_forbidden", "loc": ["stream_options"]}]})
        if body["messages"][-2]["role"] == "system":
            return Status(500, error("System message must be at the beginning."))
        return "Fine."

    fake.default = gateway
    history = [message("assistant", "Hello"), message("developer", "Page"), message("user", "Q")]
    async with open_model(Endpoint(fake.url, api="chat")) as model:
        for requests in (4, 5):
            assert (await attempt(model, REQUEST | {"input": history})).text == "Fine."
            assert len(fake.requests) == requests
    assert fake.requests[-1]["max_completion_tokens"] == 100
    assert fake.requests[-1]["messages"][-1] == {"role": "user", "content": "Page\n\nQ"}


async def test_a_gateway_that_refuses_everything_is_given_up(fake):
    fake.default = Status(400, error("Unsupported: max_tokens, max_completion_tokens."))
    assert (await ask(fake.url, api="chat")).error.fault == "rejected"
    assert len(fake.requests) == 3


QUIRKS = {
    "interleaved": [
        *[call("a", "{", index=0, id="1"), call("b", "", index=1, id="2")],
        call(None, '"x": 1}', index=0),
    ],
    "no index": [call("a", "{", id="1"), call(None, '"x": 1}'), call("b", "{}", id="2")],
    "no id": [call("a", '{"x": 1}', index=0), call("b", "{}", index=1)],
    "neither": [call("a", "{"), call("", '"x": 1}'), call("b")],
    "all index 0": [call("a", '{"x": 1}', index=0, id="1"), call("b", "{}", index=0, id="2")],
    "one id for all": [call("a", '{"x": 1}', index=0, id="1"), call("b", "{}", index=1, id="1")],
    "an id from the history": [call("a", '{"x": 1}', id="old"), call("b", "{}", id="2")],
    "repeated name": [
        *[call("a", "{", index=0, id="1"), call("a", '"x": 1}', index=0, id="1")],
        call("b", index=1),
    ],
    "late name, object arguments": [
        *[call(index=0, id="1"), call("a", {"x": 1}, index=0)],
        call("b", {}, index=1),
    ],
}


@pytest.mark.parametrize("name", QUIRKS)
async def test_tool_call_quirks(fake, name):
    fake.script(sse(*QUIRKS[name], chunk("stop")))
    history = [function_call("old", "f", "{}"), function_call_output("old", "")]
    items = (await ask(fake.url, REQUEST | {"input": history}, api="chat")).items
    assert [(i["name"], i["arguments"]) for i in items] == [("a", '{"x": 1}'), ("b", "{}")]
    assert len({item["call_id"] for item in items} - {"", "old"}) == 2


async def test_a_drop_after_the_finish_reason_loses_only_the_usage(fake):
    fake.script(Reply(chunk("stop", content="Hi"), Cut()))
    outcome = await ask(fake.url, api="chat")
    assert (outcome.text, outcome.result.usage) == ("Hi", None)


async def test_azures_empty_first_chunk_and_usage_details(fake):
    usage = {
        "prompt_tokens": 9,
        "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 4},
        "completion_tokens_details": {"reasoning_tokens": 2},
    }
    first = {"id": "", "choices": [], "prompt_filter_results": []}
    fake.script(sse(first, chunk("stop", content="Hi") | {"id": "c"}, chunk() | {"usage": usage}))
    outcome = await ask(fake.url, api="chat")
    assert (outcome.events[0].response_id, outcome.text) == ("c", "Hi")
    assert outcome.result.usage == Usage(9, 5, 4, 2)
