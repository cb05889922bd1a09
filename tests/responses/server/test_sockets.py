"""WebSocket mode and steering."""

import gc
import sys
import weakref
from contextlib import AsyncExitStack
from functools import partial

import trio
from openai.types.responses.responses_server_event import ResponsesServerEvent
from pydantic import TypeAdapter
from quart import abort, request
from quart_trio import QuartTrio
from wsproto.events import BytesMessage, TextMessage
from wsproto.extensions import PerMessageDeflate

from support.responses_api import WEATHER, OpenResponses, kinds, serving
from support.sockets import open_socket
from tutorium.responses import BadRequest, Server, hosting, text_of


class Slow:
    """Answers "slow" with two messages, of which the first waits for `gate`. Echoes the rest."""

    def __init__(self):
        self.gate, self.left = trio.Event(), trio.Event()

    async def __call__(self, context, stream):
        self.context = context
        if context.text != "slow":
            return await stream.text("+".join(text_of(i) or i["type"] for i in context.input))
        try:
            async with stream.message() as message, message.text() as text:
                await text.write("one")
                await self.gate.wait()
            for tool in context.body.get("tools", ()):
                async with stream.function_call(tool["name"], call_id="c") as call:
                    return await call.write("{}")
            await stream.text("two")
            if context.body.get("fail"):
                stream.fail("It broke.")
        finally:
            self.left.set()


async def begin(socket, **body):
    await socket.send(input="slow", store=False, **body)
    return (await socket.until("response.output_text.delta"))[0]["response"]["id"]


def said(response):
    return [text_of(item) for item in response["output"]]


async def test_events_are_those_of_a_stream(weather, shared):
    async with serving(weather) as api, open_socket(api.url) as socket:
        body = {"input": "Oulu", "tools": [WEATHER], "stream": True}
        for _ in range(2):
            await socket.send(**body)
        for _ in range(2):
            events = await socket.until()
            OpenResponses(shared).check_events(events)
            assert kinds(events) == kinds(await api.create(**body))
        OpenResponses(shared).check(await socket.create(top_p=7), "WebSocketErrorEvent")


async def test_bad_messages_are_refused_and_the_socket_goes_on():
    handler = Slow()
    async with serving(handler) as api, open_socket(api.url, query="?a=1") as socket:
        for sent in (TextMessage("{"), BytesMessage(b""), TextMessage('{"type": "hello"}')):
            await socket.put(sent)
            assert (await socket.receive())["status"] == 400
        assert (await socket.create(background=True))["error"]["param"] == "background"
        missing = await socket.create(previous_response_id="resp_1")
        assert missing["error"]["code"] == "previous_response_not_found"

        warm = await socket.create(input="a", generate=False, store=False)
        assert warm["output"] == []
        more = partial(socket.create, previous_response_id=warm["id"], store=False)
        stray = {"type": "function_call_output", "call_id": "none", "output": ""}
        assert "no function call none" in (await more(input=[stray]))["error"]["message"]
        assert (await more(input="b"))["error"]["code"] == "previous_response_not_found"

        await begin(socket)
        assert handler.context.query == {"a": "1"}
        for _ in range(9):
            await socket.send(input="next")
        assert (await socket.receive())["status"] == 429
    await handler.left.wait()  # the disconnect cancels it


async def test_limits_of_size_number_and_time():
    settings = {"max_body_bytes": 1000, "max_running": 1}
    async with (
        serving(Slow(), settings) as api,
        open_socket(api.url, extensions=[PerMessageDeflate()]) as socket,
    ):
        assert not socket.handshake.extensions
        async with open_socket(api.url) as second:
            assert second.status == 503
        big = await socket.create(input="x" * 600, store=False)
        forgotten = await socket.create(previous_response_id=big["id"])
        assert forgotten["error"]["code"] == "previous_response_not_found"
        await socket.put(TextMessage("x" * 2000, message_finished=False))
        assert await socket.receive() == 1009
        assert await socket._stream.receive_some() == b""
    async with serving(Slow(), {"socket_seconds": 0.01}) as api, open_socket(api.url) as socket:
        assert (await socket.receive())["error"]["code"] == "websocket_connection_limit_reached"
        assert await socket.receive() == 1001


async def test_a_shutdown_lets_the_response_end_and_closes_the_socket():
    handler = Slow()
    async with (
        serving(handler) as api,
        trio.open_nursery() as nursery,
        open_socket(api.url) as busy,
        open_socket(api.url) as idle,
    ):
        await begin(busy)
        nursery.start_soon(api.server.shutdown)
        assert await idle.receive() == 1001
        handler.gate.set()
        assert kinds(await busy.until())[-1] == "completed"
        assert await busy.receive() == 1001


async def test_a_hosts_guards_and_routes_hold():
    app, allowed = QuartTrio(__name__), {"ann"}
    Server(Slow()).mount(app, "/kit")

    @app.before_request
    async def sign_in():
        if request.authorization.token == "eve":
            return "Go away.", 403
        if request.authorization.token not in allowed:
            abort(401)

    @app.get("/kit/models")
    async def models():
        return "the host's"

    listener = hosting.listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/kit"
    async with trio.open_nursery() as nursery:
        await nursery.start(hosting.serve, app, listener)
        elsewhere = [("Origin", "https://other.example")]
        for key, headers, status in (("bob", [], 401), ("eve", [], 403), ("ann", elsewhere, 403)):
            async with open_socket(url, key, headers=headers) as socket:
                assert socket.status == status
        assert app.url_map.bind("").match("/kit/models")[0] == "models"
        async with open_socket(url, "ann") as socket:
            assert (await socket.create(input="Hi"))["status"] == "completed"
            allowed.clear()
            assert (await socket.create(input="Hi"))["status"] == 401
        nursery.cancel_scope.cancel()


async def test_steering_ends_a_response_between_items_and_a_successor_takes_it_up():
    handler = Slow()
    async with serving(handler) as api, open_socket(api.url) as socket:
        first = await begin(socket, instructions="Rhyme.")
        await socket.steer(first, "left")
        await socket.steer(first, [{"role": "user", "content": "right"}])
        accepted = [await socket.receive() for _ in range(2)]
        assert kinds(accepted) == ["steer.accepted"] * 2
        handler.gate.set()
        rest = await socket.until()
        numbers = [event["sequence_number"] for event in accepted + rest]
        assert numbers == list(range(5, 5 + len(numbers)))
        steered, successor = rest[-1]["response"], (await socket.until())[-1]["response"]
        assert (steered["incomplete_details"], said(steered)) == ({"reason": "steered"}, ["one"])
        assert steered["output"][0]["status"] == "completed"
        assert (successor["previous_response_id"], said(successor)) == (first, ["left+right"])
        assert (successor["instructions"], successor["store"]) == ("Rhyme.", False)
        assert [text_of(item) for item in handler.context.history] == ["slow", "one"]

        await socket.steer(successor["id"], "late")  # completion has won the race
        assert said((await socket.until())[-1]["response"]) == ["late"]


async def test_steering_waits_for_the_clients_outputs():
    handler = Slow()
    async with serving(handler) as api, open_socket(api.url) as socket:
        first = await begin(socket, tools=[WEATHER])
        await socket.steer(first, "left")
        accepted = await socket.receive()
        handler.gate.set()
        *_, completed, pending = await socket.until("response.steer.pending")
        assert (completed["type"], pending["steer"]) == ("response.completed", accepted["steer"])
        (stub,) = pending["required_input"]
        assert stub == {"type": "function_call_output", "call_id": "c", "name": "get_weather"}
        told = await socket.create(previous_response_id=first, input=[stub | {"output": "Sleet"}])
        assert (said(told), told["tools"]) == (["left+function_call_output"], [])
    for event in (accepted, pending):
        TypeAdapter(ResponsesServerEvent).validate_python(event)


async def test_steering_that_cannot_be_applied_comes_back():
    handler = Slow()
    async with serving(handler) as api, open_socket(api.url) as socket:
        first = await begin(socket, tools=[WEATHER])
        for target, input, more, code in [
            ("resp_1", "a", {}, "response_not_found"),
            (first, "a", {"model": "m"}, "invalid_input"),
            (first, [], {}, "invalid_input"),
            (first, [{"role": "system", "content": "a"}], {}, "invalid_input"),
            (first, [{"role": "user", "content": "a", "id": "m"}], {}, "invalid_input"),
        ]:
            await socket.steer(target, input, **more)
            failed = await socket.receive()
            assert failed["steer"] == {"previous_response_id": target, "input": input}
            assert failed["error"]["code"] == code
        for _ in range(17):
            await socket.steer(first, "a")
        *accepted, failed = await socket.until("response.steer.failed")
        assert (len(accepted), failed["error"]["code"]) == (16, "too_many_pending_steers")

        handler.gate.set()
        await socket.send(input="Something else")
        await socket.until()
        returned = [e for e in await socket.until() if e["type"] == "response.steer.failed"]
        assert [e["steer"]["id"] for e in returned] == [e["steer"]["id"] for e in accepted]


async def test_a_failed_response_takes_no_steering_and_sends_no_error_event():
    handler = Slow()
    handler.gate.set()
    async with (
        serving(handler) as api,
        open_socket(api.url) as socket,
    ):
        failed = await socket.create(input="slow", fail=True)
        assert failed["error"]["message"] == "It broke."
        await socket.steer(failed["id"], "a")
        last = (await socket.until("response.steer.failed"))[-1]
        assert last["error"]["code"] == "response_not_active"


async def test_one_callers_idle_sockets_leave_room_for_the_others():
    async with serving(Slow(), {"max_running": 4}) as api, AsyncExitStack() as stack:
        opened = [await stack.enter_async_context(open_socket(api.url, key)) for key in "aaab"]
        assert [socket.status for socket in opened] == [101, 101, 429, 101]


async def test_messages_that_wait_take_little_more_room_than_their_text():
    async with serving(Slow()) as api, open_socket(api.url) as socket:
        await socket.send(input="Hi", more=[[]] * 100_001)
        assert (await socket.receive())["status"] == 413
        assert (await socket.create(input='[{,"' * 100_000))["status"] == "completed"
        await begin(socket)
        before = sys.getallocatedblocks()
        for _ in range(9):
            await socket.send(input="Hi", more=[[]] * 20_000)
        assert (await socket.until("error"))[-1]["status"] == 429
        assert sys.getallocatedblocks() - before < 60_000  # parsed, the eight would be 160,000


async def test_a_request_is_freed_without_the_garbage_collector():
    contexts = []

    class Marked(dict):
        pass

    async def handler(context, stream):
        context.body["mark"] = mark = Marked()
        contexts.append(weakref.ref(mark))
        if context.text == "refused":
            raise BadRequest("No.")
        await stream.text("Yes.")

    async with serving(handler) as api, open_socket(api.url) as socket:
        gc.disable()
        try:
            for text in ("refused", "answered"):
                await socket.create(input=text)
                await api.post(input=text)
                await api.post(input=text, stream=True)
            await socket.create(input="the socket keeps its latest")
            assert [each() is None for each in contexts] == [True] * 6 + [False]
        finally:
            gc.enable()
