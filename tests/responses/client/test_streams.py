"""Whole responses, however they are framed and cut."""

import copy
import json
import random

import pytest

from support.calling import REQUEST, Outcome, ask, sse
from support.fake_model import Call, Pause, Reasoning, Reply, Search, Status, Text
from support.fake_replies import chat_events, responses_events
from tutorium.responses.client.chat_stream import ChatDecoder
from tutorium.responses.client.model import Created, ItemAdded, ItemDone, ModelError, TextDelta
from tutorium.responses.client.responses_stream import ResponsesDecoder
from tutorium.responses.client.sse import EventFramer
from tutorium.responses.wire import Usage, text_of

COMPLETED = {"type": "response.completed", "response": {}}
AWKWARD = "Hyvää 😀 \u2028\u0085\x00\x0b\r\n\ndata: x \ufeff日本語"


async def test_both_protocols_give_the_same_events(fake, api):
    calls = Call("a", {"x": 1}, "c1"), Call("b", {"y": "ä"}, "c2")
    fake.script(Reply(Reasoning(), "Let me look.", *calls, usage=(12, 34)))
    request = copy.deepcopy(REQUEST)
    outcome = await ask(fake.url, request, api=api)

    assert request == REQUEST
    assert isinstance(outcome.events[0], Created)
    for kind in (ItemAdded, ItemDone):
        assert [(e.slot, e.item["type"]) for e in outcome.events if isinstance(e, kind)] == list(
            enumerate(["reasoning", "message", "function_call", "function_call"])
        )
    assert {event.slot for event in outcome.events if isinstance(event, TextDelta)} == {1}
    assert outcome.text == text_of(outcome.items[1]) == "Let me look."
    assert [(i["call_id"], i["name"], json.loads(i["arguments"])) for i in outcome.items[2:]] == [
        ("c1", "a", {"x": 1}),
        ("c2", "b", {"y": "ä"}),
    ]
    assert (outcome.result.usage, list(outcome.result.output)) == (Usage(12, 34), outcome.items)


async def test_reasoning_and_search_items_pass_through(fake):
    fake.script(Reply(Reasoning(encrypted="blob"), Search("No results")))
    reasoning, call, output = (await ask(fake.url)).items
    assert reasoning["encrypted_content"] == "blob"
    assert (output["call_id"], output["output"]) == (call["call_id"], "No results")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (Text(*AWKWARD), AWKWARD),
        (Text("No.", refusal=True), "No."),
        (Text("a\ud83d", "\ude00b"), "a😀b"),
        (Text("a\ud83d", Pause(0.03), "", "\ude00b"), "a😀b"),
        (Text("\ude00a\ud83d", Pause(0.03), "b\ud83d"), "\ufffda\ufffdb\ufffd"),
    ],
)
async def test_any_text_arrives_as_valid_unicode(fake, api, text, expected):
    fake.script(Reply(text, Call("f", '{"a": "\ud83d"}')))
    outcome = await ask(fake.url, api=api)
    assert outcome.text == text_of(outcome.items[0]) == expected
    assert outcome.items[1]["arguments"] == '{"a": "\ufffd"}'


async def test_bytes_that_are_not_utf8_are_replaced(fake):
    fake.script(sse(b'data: {"type":"response.output_text.delta","delta":"a\xffb"}\n\n', COMPLETED))
    assert (await ask(fake.url)).text == "a\ufffdb"


async def test_a_lone_surrogate_in_the_request_is_replaced(fake, api):
    await ask(fake.url, REQUEST | {"input": "a\ud83d"}, api=api)
    assert "a\ufffd" in str(fake.requests[0])


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_framing_is_the_same_wherever_reads_end(newline):
    lines = ["\ufeffdata: ä😀\u2028\u0085", "", ": note", "id: 1", "data:a", "data:  b", "", "", ""]
    stream = newline.join(lines).encode()
    for first in range(len(stream)):
        for second in range(first, len(stream)):
            framer, pieces = EventFramer(), (stream[:first], stream[first:second], stream[second:])
            events = [data.decode() for piece in pieces for data in framer.feed(piece)]
            assert events == ["ä😀\u2028\u0085", "a\n b"]


def item_event(stage, index=None, **item):
    return {"type": f"response.output_item.{stage}", "output_index": index, "item": item}


async def test_items_are_followed_when_ids_change_or_are_missing(fake):
    delta = {"type": "response.output_text.delta", "delta": "x"}
    fake.script(
        sse(
            item_event("added", 0, type="function_call", id="a"),
            item_event("added", 1, type="function_call", id="b"),
            item_event("done", 1, type="function_call", id=None),
            item_event("done", 0, type="function_call", id="changed"),
            delta | {"item_id": "unannounced"},
            delta,
            item_event("done", type="message"),
            item_event("done", type="hologram", id="h"),
            b"data: " + json.dumps(COMPLETED).encode(),  # and no blank line
        )
    )
    outcome = await ask(fake.url)
    assert [(type(event), event.slot) for event in outcome.events] == [
        *[(ItemAdded, 0), (ItemAdded, 1), (ItemDone, 1), (ItemDone, 0)],
        *[(ItemAdded, 2), (TextDelta, 2), (ItemDone, 2), (ItemAdded, 3), (ItemDone, 3)],
    ]
    assert (outcome.deltas, outcome.error) == (["xx"], None)


async def test_an_item_left_open_is_done_by_the_last_event(fake):
    call = {"type": "function_call", "call_id": "c", "arguments": "{}"}
    last = COMPLETED | {"response": {"output": [call]}}
    fake.script(sse(item_event("added", 0, type="function_call"), last))
    assert (await ask(fake.url)).items == [call]


async def test_a_server_that_ignores_stream(fake, api):
    said = {"type": "message", "role": "assistant", "content": [{"text": "All at once"}]}
    body = {"id": "r", "output": [said]} if api == "responses" else {"choices": [{"message": said}]}
    fake.script(Status(200, body))
    outcome = await ask(fake.url, api=api)
    assert outcome.text == text_of(outcome.result.output[0]) == "All at once"


@pytest.mark.parametrize(
    ("name", "text", "arguments", "fault"),
    [
        ("text", "The capital of Finland is Helsinki.", None, None),
        ("tool-call", "", '{"query": "lists"}', None),
        ("truncated", "A Python list is a", None, "output_truncated"),
        ("truncated-tool-call", "", '{"query": "lists', "output_truncated"),
    ],
)
async def test_llama_cpp_captures(fake, shared, name, text, arguments, fault):
    folder = shared / "reference/data/streams"
    fake.script(sse((folder / f"llamacpp-{name}.sse").read_bytes()))
    outcome = await ask(fake.url, json.loads((folder / "llamacpp-requests.json").read_text())[name])
    [item] = outcome.items
    assert (outcome.text, item.get("arguments")) == (text, arguments)
    assert (outcome.error and outcome.error.fault) == fault


async def test_llama_cpp_overflow(fake, shared):
    body = (shared / "reference/data/streams/llamacpp-context-overflow.json").read_bytes()
    fake.script(Status(400, body))
    assert (await ask(fake.url)).error.fault == "context_overflow"


def spoil(value, chance):
    if chance.random() < 0.04:
        return chance.choice([None, 1, -1.5, True, "", "x\ud83d", [], [[1]], {}, {"error": [{}]}])
    if isinstance(value, dict):
        return {name: spoil(each, chance) for name, each in value.items()}
    return [spoil(each, chance) for each in value] if isinstance(value, list) else value


def test_fields_of_the_wrong_type_give_a_result_or_a_model_error(api):
    reply = Reply(Reasoning(), "Two words", Call("a"), Call("b"))
    endings = set()
    for seed in range(500):
        chance, outcome = random.Random(seed), Outcome()
        if api == "chat":
            events, decoder = chat_events, ChatDecoder(outcome.events.append, {"messages": []})
        else:
            events, decoder = responses_events, ResponsesDecoder(outcome.events.append, {})
        try:
            for event in events(reply, {"stream_options": {"include_usage": True}}):
                if isinstance(event, dict):
                    outcome.result = decoder.event(json.dumps(spoil(event, chance)).encode())
            endings.add(type(outcome.result or decoder.end()))
        except ModelError:
            endings.add(ModelError)
        json.dumps([outcome.text, outcome.items], ensure_ascii=False).encode()
    assert len(endings) == 2
