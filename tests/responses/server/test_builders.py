import json
from contextlib import AsyncExitStack, suppress

import pytest
import trio
from openai.types.responses import Response, ResponseFunctionToolCall

from support.responses_api import WEATHER, OpenResponses, events_of, kinds, serving
from tutorium.responses import (
    BadRequest,
    DataUrl,
    ProtocolError,
    Stream,
    Usage,
    from_wire,
    to_wire,
)
from tutorium.responses.server import draft
from tutorium.responses.server.request import read_creation

CITATION = {
    "type": "url_citation",
    "url": "https://example.org/",
    "title": "Example",
    "start_index": 0,
    "end_index": 2,
}


async def words():
    yield "Hi "
    yield "there"


async def standard(context, stream):
    stream.set(model="chosen", usage=Usage(5, 3, 2, 1))
    async with stream.reasoning() as reasoning:
        for thought in ("One", "Two"):
            async with reasoning.summary() as summary:
                await summary.write(thought)
        reasoning.set(encrypted_content="sealed")
    async with stream.message(phase="commentary") as message:
        async with message.text() as text:
            await text.write(words())
            text.annotate(CITATION)
        async with message.refusal() as refusal:
            await refusal.write("No")
    async with stream.function_call("get_weather", call_id="call_1") as call:
        await call.write('{"a":')
        await call.write("1}")
    await stream.item({"type": "compaction", "encrypted_content": "x"})


async def hosted(context, stream):
    async with stream.custom_tool_call("shell") as call:
        await call.write("ls")
    async with stream.file_search(["loops"]) as call:
        call.set(results=[{"text": "A loop repeats."}])
    async with stream.web_search("loops"):
        pass
    async with stream.code_interpreter("box") as call:
        await call.write("print(1)")
        call.set(outputs=[{"type": "logs", "logs": "1"}])
    async with stream.image_generation() as call:
        await call.partial_image("AA==")
        await call.partial_image("AB==")
        call.set(result="AAA=")
    async with stream.mcp_list_tools("wiki") as call:
        call.set(tools=[{"name": "find", "input_schema": {}}])
    async with stream.mcp_list_tools("gone") as call:
        call.fail("unreachable")
    async with stream.mcp_call("wiki", "find") as call:
        await call.write("{}")
        call.set(output="found")
    async with stream.mcp_call("wiki", "find") as call:
        call.fail()


async def test_standard_items_come_in_the_protocols_order():
    async with serving(standard) as api, api.responses.stream(model="m", input="Hi") as stream:
        events = [event.to_dict(warnings=False) async for event in stream]
        response = await stream.get_final_response()
    summary = "reasoning_summary_part.added reasoning_summary_text.delta"
    summary += " reasoning_summary_text.done reasoning_summary_part.done"
    expected = f"""created in_progress
        output_item.added {summary} {summary} output_item.done
        output_item.added content_part.added output_text.delta output_text.delta output_text.done
        output_text.annotation.added content_part.done
        content_part.added refusal.delta refusal.done content_part.done output_item.done
        output_item.added function_call_arguments.delta function_call_arguments.delta
        function_call_arguments.done output_item.done
        output_item.added output_item.done completed"""
    assert kinds(events) == expected.split()
    assert events[0]["response"]["output"] == []
    reasoning, message, call, _ = response.output
    assert [part.text for part in reasoning.summary] == ["One", "Two"]
    assert message.content[0].annotations[0].to_dict() == CITATION
    assert (response.output_text, message.content[1].refusal) == ("Hi there", "No")
    assert (call.call_id, call.arguments) == ("call_1", '{"a":1}')
    assert (response.model, response.usage.total_tokens) == ("chosen", 8)
    key = response.id.removeprefix("caresp_")[:18]
    assert [item.id[:-32] for item in response.output] == [
        f"{prefix}_{key}" for prefix in ("rs", "msg", "fc", "cmp")
    ]


async def test_bodies_and_events_fit_the_open_responses_schema(shared):
    schema = OpenResponses(shared)

    async def handler(context, stream):
        await standard(context, stream)
        if context.text == "cut":
            stream.incomplete()
        elif context.text == "break":
            raise RuntimeError

    rich = {"tools": [WEATHER], "reasoning": {"effort": "low"}, "text": {"verbosity": "low"}}
    async with serving(handler) as api:
        schema.check(await api.create())
        schema.check(await api.create(input="cut", temperature=None, **rich))
        schema.check(await api.create(background=True))
        schema.check_events(await api.create(stream=True, background=True, **rich))
        schema.check_events((await api.create(stream=True, input="break"))[:2])
        schema.check(
            (await api.create(stream=True, input="break"))[-1], "ResponseFailedStreamingEvent"
        )


async def test_hosted_tools_pass_the_official_clients_validation():
    async with serving(hosted) as api, api.responses.stream(model="m", input="Hi") as stream:
        events = [event.to_dict(warnings=False) async for event in stream]
        output = (await stream.get_final_response()).output
    by_item = [
        " ".join(kinds(event for event in events if event.get("item_id") == item.id)).replace(
            item.type, ""
        )
        for item in output
    ]
    assert by_item == [
        "_input.delta _input.done",
        ".in_progress .searching .completed",
        ".in_progress .searching .completed",
        ".in_progress .interpreting _code.delta _code.done .completed",
        ".in_progress .generating .partial_image .partial_image .completed",
        ".in_progress .completed",
        ".in_progress .failed",
        ".in_progress _arguments.delta _arguments.done .completed",
        ".in_progress _arguments.done .failed",
    ]
    assert (output[0].input, output[3].code, output[4].result) == ("ls", "print(1)", "AAA=")
    assert [e["partial_image_index"] for e in events if "partial_image_b64" in e] == [0, 1]
    assert (output[6].error, output[8].status) == ("unreachable", "failed")


async def test_each_kind_of_failed_call_has_the_error_that_the_official_client_expects():
    async def handler(context, stream):
        for scope in (
            stream.mcp_call("s", "f"),
            stream.image_generation(),
            stream.file_search("q"),
        ):
            async with scope as call:
                call.fail("Broken")

    async with serving(handler) as api:
        mcp, image, search = (await api.responses.create(input="Hi")).output
    assert mcp.error.content == [{"type": "text", "text": "Broken"}]
    assert (image.error.message, search.error, search.queries) == ("Broken", "Broken", ["q"])


@pytest.fixture
def stream():
    response = read_creation({}, "").response("caresp_" + "0" * 50)
    return Stream(draft.ResponseDraft(response, lambda frame: None))


async def test_a_wrong_order_raises_where_it_is_written(stream):
    async with stream.message() as message:
        async with message.text() as text:
            with pytest.raises(ProtocolError, match="must end first"):
                async with message.refusal():
                    pass
            with pytest.raises(ProtocolError, match="string"):
                await text.write(b"bytes")
        with pytest.raises(ProtocolError, match="outside"):
            await text.write("late")
        with pytest.raises(ProtocolError, match="sets content"):
            message.set(content=[])
    async with stream.web_search("q") as call:
        with pytest.raises(ProtocolError, match="no field that streams"):
            await call.write("x")
        with pytest.raises(ProtocolError, match="partial images"):
            await call.partial_image("x")
        with pytest.raises(TypeError):
            call.set(results=object())
    with pytest.raises(ProtocolError, match="id of its own"):
        await stream.item({"type": "compaction", "id": call.id})
    with pytest.raises(ProtocolError, match="sets status"):
        stream.set(status="completed")
    stream.incomplete()
    with pytest.raises(ProtocolError, match="has ended"):
        await stream.text("after the end")
    assert [item["type"] for item in stream.snapshot()["output"]] == ["message", "web_search_call"]


async def test_writing_without_a_pause_lets_others_run_and_stops_when_cancelled(stream):
    async def cancel():
        nursery.cancel_scope.cancel()

    async with stream.message() as message, message.text() as text:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel)
            for _ in range(100):
                await text.write("a")
        with trio.CancelScope() as scope:
            scope.cancel()
            await text.write("b")
    written = stream.snapshot()["output"][0]["content"][0]["text"]
    assert len(written) < 20 and "b" not in written


async def test_calls_that_are_open_at_once_interleave(shared):
    async def relay(context, stream):
        async with AsyncExitStack() as first, AsyncExitStack() as second:
            a = await first.enter_async_context(stream.function_call("a"))
            b = await second.enter_async_context(stream.function_call("b"))
            for call, piece in ((a, '{"x"'), (b, '{"y"'), (a, ":1}")):
                await call.write(piece)
            assert [i["arguments"] for i in stream.snapshot()["output"]] == ['{"x":1}', '{"y"']
            await first.aclose()
            await stream.text("Meanwhile")
            await b.write(":2}")

    async with serving(relay) as api:
        events = await api.create(stream=True)
        async with api.responses.stream(model="m", input="Hi") as client_stream:
            a, b, _ = (await client_stream.get_final_response()).output
    OpenResponses(shared).check_events(events)
    assert (a.arguments, b.arguments) == ('{"x":1}', '{"y":2}')
    assert [e["output_index"] for e in events if e["type"].endswith("item.done")] == [0, 2, 1]


async def test_a_handler_times_phases_and_shows_an_item_in_progress():
    frames = []
    response = read_creation({}, "").response("caresp_" + "0" * 50)
    stream = Stream(draft.ResponseDraft(response, frames.append))

    def last():
        return events_of(frames[-1].decode())[0]

    async with stream.web_search("q", timed=True) as search:
        assert last()["type"] == "response.output_item.added" and "timed" not in last()["item"]
        await search.phase("searching")
        assert last()["type"] == "response.web_search_call.searching"
        with pytest.raises(ProtocolError, match="has left: none"):
            await search.phase("in_progress")
    async with stream.open_item({"type": "acme:chart", "points": []}) as chart:
        assert last()["item"]["status"] == "in_progress"
        chart.set(points=[1])
    assert (last()["item"]["status"], last()["item"]["points"]) == ("completed", [1])


async def test_an_interrupted_item_is_closed_as_incomplete_and_keeps_its_text(stream):
    with suppress(OSError):
        async with stream.message() as message, message.text() as text:
            await text.write("Half")
            assert stream.snapshot()["output"][0]["content"][0]["text"] == "Half"
            raise OSError
    await stream.text("Whole")
    output = stream.snapshot()["output"]
    assert [(item["status"], item["content"][0]["text"]) for item in output] == [
        ("incomplete", "Half"),
        ("completed", "Whole"),
    ]


async def test_a_handler_in_a_loop_meets_the_size_limit(stream, monkeypatch):
    monkeypatch.setattr(draft, "MAX_EVENT_BYTES", 10_000)
    with pytest.raises(ProtocolError, match="over 10000 bytes"):
        for _ in range(100):
            await stream.text("again")


async def test_models_of_the_openai_package_go_in_and_come_out(stream):
    call = ResponseFunctionToolCall(type="function_call", call_id="c", name="f", arguments="{}")
    await stream.item(call)
    response = from_wire(Response, stream.snapshot())
    assert (response.output[0].name, response.output[0].id[:3]) == ("f", "fc_")
    assert json.dumps(to_wire([response]), sort_keys=True) == json.dumps(
        [stream.snapshot() | {"created_at": response.created_at}], sort_keys=True
    )


def test_data_urls():
    image = DataUrl("image/png", b"\x89PNG\xff")
    assert DataUrl.parse(str(image)) == image
    assert DataUrl.parse("DATA:Image/PNG;x=1;base64,iVBO\nR/8") == image
    assert DataUrl.parse("data:,a%20b") == ("text/plain", b"a b")
    assert DataUrl.parse("https://example.org/a.png") is None
    for damaged in ("data:image/png", "data:;base64,@@@@"):
        with pytest.raises(BadRequest):
            DataUrl.parse(damaged)
