"""Disconnects, failures, shutdown, and life inside a host's app."""

import asyncio
from functools import partial

import hypercorn.trio
import pytest
import trio
from quart_trio import QuartTrio

from support.responses_api import connect, kinds, read_until, serving
from tutorium.responses import (
    ApiError,
    MemoryEventLog,
    MemoryStore,
    NotFound,
    Server,
    ValidationError,
    text_of,
)
from tutorium.responses.hosting import listen


class Gated:
    """A handler that writes a word, and another once `gate` is set."""

    def __init__(self):
        self.waiting, self.gate, self.left = trio.Event(), trio.Event(), trio.Event()

    async def __call__(self, context, stream):
        self.context = context
        try:
            async with stream.message() as message, message.text() as text:
                await text.write("one ")
                self.waiting.set()
                await self.gate.wait()
                await text.write("two")
        finally:
            self.left.set()


async def hello(context, stream):
    await stream.text("Hello")


async def leave_early(api, handler, **body):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(partial(api.post, **body))
        await handler.waiting.wait()
        nursery.cancel_scope.cancel()
    return handler.context.response_id


@pytest.mark.parametrize("stream", [False, True])
async def test_a_disconnect_cancels_a_foreground_response_which_is_kept(stream):
    handler = Gated()
    async with serving(handler) as api:
        response_id = await leave_early(api, handler, stream=stream)
        assert (await api.ended(response_id))["status"] == "cancelled"
        assert handler.left.is_set()


async def test_a_foreground_response_is_unknown_until_it_ends_and_an_unstored_one_always():
    handler = Gated()
    async with serving(handler) as api:
        async with await api.responses.create(stream=True) as stream:
            path = f"/responses/{(await read_until(stream))[0].response.id}"
            assert (await api.http.get(path)).status_code == 404
            assert (await api.http.post(f"{path}/cancel")).status_code == 404
            handler.gate.set()
            await read_until(stream, "response.completed")
        assert (await api.http.get(path)).json()["completed_at"]
        assert (await api.http.post(f"{path}/cancel")).status_code == 400
        assert (await api.http.get(f"{path}?stream=true")).json()["error"]["param"] == "stream"
        unstored = await api.create(store=False)
        assert (await api.http.get(f"/responses/{unstored['id']}")).status_code == 404


async def test_a_background_response_runs_on_and_can_be_replayed_until_it_expires():
    handler = Gated()
    async with serving(handler) as api:
        async with await api.responses.create(stream=True, background=True) as stream:
            response_id = (await read_until(stream))[0].response.id
        path = f"/responses/{response_id}"
        live = await api.responses.retrieve(response_id)
        assert (live.status, live.output_text) == ("in_progress", "one ")
        assert (await api.http.delete(path)).status_code == 400
        assert (await api.post(previous_response_id=response_id)).status_code == 400
        handler.gate.set()
        events = await api.replay(response_id)
        assert kinds(events[:3]) == ["created", "queued", "in_progress"]
        assert text_of(events[-1]["response"]["output"][0]) == "one two"
        await trio.sleep(0.05)
        assert await api.replay(response_id, 4) == events[5:]
        assert await api.replay(response_id, len(events) - 1) == []
        assert await api.replay(response_id, 10_000) == []
        assert (await api.http.post(f"{path}/cancel")).status_code == 400
        deleted = (await api.http.delete(path)).json()
        assert deleted == {"id": response_id, "object": "response", "deleted": True}
    async with serving(hello, events=MemoryEventLog(ttl_seconds=0)) as api:
        response_id = (await api.create(stream=True, background=True))[0]["response"]["id"]
        reply = await api.http.get(f"/responses/{response_id}?stream=true")
        assert "expired" in reply.json()["error"]["message"]


async def test_a_silent_handler_is_started_for_it_and_kept_alive():
    gate = trio.Event()

    async def handler(context, stream):
        await gate.wait()

    settings = {"start_seconds": 0.01, "keep_alive_seconds": 0.02, "done_marker": True}
    async with serving(handler, settings) as api:
        assert (await api.create(background=True))["status"] == "in_progress"
        async with api.http.stream("POST", "/responses", json={"stream": True}) as reply:
            text = ""
            async for chunk in reply.aiter_text():
                text += chunk
                if text.count(": keep-alive\n\n") >= 2:
                    gate.set()
    assert text.endswith("}\n\ndata: [DONE]\n\n")
    assert (reply.headers["Cache-Control"], reply.headers["X-Accel-Buffering"]) == (
        "no-cache",
        "no",
    )


async def test_a_handlers_refusal_keeps_its_status_until_the_response_starts():
    errors = {
        "404": NotFound("No such city."),
        "400": ValidationError({"$.input": "Too vague"}),
        "429": ApiError(429, "Slow down.", headers={"Retry-After": "3"}),
    }

    async def handler(context, stream):
        if context.body.get("late"):
            await stream.start()
        async with trio.open_nursery():
            raise errors[context.text]

    async with serving(handler, {"start_seconds": 30}) as api:
        for status, error in errors.items():
            for mode in ({}, {"stream": True}, {"background": True}):
                reply = await api.post(input=status, **mode)
                assert (reply.status_code, reply.json()) == (
                    int(status),
                    {"error": error.payload()},
                )
        assert reply.headers["Retry-After"] == "3"
        late = await api.create(input="429", late=True, stream=True)
        assert late[-1]["response"]["error"] == {
            "type": "rate_limit_error",
            "code": "rate_limit_exceeded",
            "message": "Slow down.",
        }


async def test_a_broken_handler_gives_a_well_formed_failure_and_leaks_nothing(caplog):
    secret = "".join(reversed("2retnuh"))
    left_open = []

    async def handler(context, stream):
        if context.text == "left open":
            left_open.append(stream.message())
            await left_open[0].__aenter__()
            return
        if context.text == "early":
            raise RuntimeError(secret)
        async with stream.message() as message, message.text() as text:
            await text.write("Half")
            if context.text == "order":
                message.set(phase="commentary")
            if context.text == "asyncio":
                raise asyncio.CancelledError
            raise RuntimeError(secret)

    async with serving(handler, {"start_seconds": 30}) as api:
        early = await api.post(input="early", stream=True)
        assert (early.status_code, early.json()["error"]["type"]) == (500, "server_error")
        assert secret not in early.text
        for how in ("raise", "order", "asyncio", "left open"):
            events = await api.create(input=how, stream=True)
            assert secret not in str(events)
            response = await api.responses.retrieve(events[-1]["response"]["id"])
            assert (response.status, response.error.code) == ("failed", "server_error")
            assert (response.output[0].status, response.completed_at) == ("incomplete", None)
            assert secret not in response.to_json()
            assert await api.responses.retrieve(response.id) == response
        await left_open[0].__aexit__(None, None, None)
    assert "RuntimeError" in caplog.text and secret not in caplog.text


async def test_a_handler_may_end_as_incomplete_or_failed():
    async def handler(context, stream):
        async with stream.message() as message, message.text() as text:
            await text.write("Half")
            stream.incomplete("content_filter") if context.text else stream.fail("Out of ideas.")

    async with serving(handler) as api:
        cut = await api.responses.create(input="cut")
        assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "content_filter")
        assert cut.output[0].status == "incomplete"
        assert (await api.post()).json()["error"]["message"] == "Out of ideas."


async def test_a_failed_save_is_reported_in_place_of_the_ending():
    async with serving(hello, store=MemoryStore(max_bytes=10)) as api:
        for mode in ({}, {"background": True}):
            reply = await api.post(**mode)
            assert (reply.status_code, reply.json()["error"]["code"]) == (500, "storage_error")
        events = await api.create(stream=True)
        assert kinds(events[-3:]) == ["output_item.done", "error", "failed"]
        assert events[-1]["response"]["error"]["code"] == "storage_error"
        assert (await api.create(store=False))["status"] == "completed"


async def test_a_cancellation_is_forced_on_a_handler_that_will_not_stop():
    gate = trio.Event()

    async def handler(context, stream):
        await stream.start()
        with trio.CancelScope(shield=True):
            await gate.wait()

    async with serving(handler, {"grace_seconds": 0.05, "max_running": 1}) as api:
        response = await api.create(background=True)
        full = await api.post()
        cancelled = await api.responses.cancel(response["id"])
        gate.set()
        assert (full.status_code, full.headers["Retry-After"]) == (503, "1")
        assert cancelled.status == (await api.ended(response["id"]))["status"] == "cancelled"


async def test_shutdown_signals_handlers_refuses_more_and_fails_the_late():
    async def handler(context, stream):
        await stream.start()
        await (context.shutdown if context.text == "polite" else trio.Event()).wait()
        await stream.text("Goodbye")

    async with serving(handler, {"grace_seconds": 0.5}) as api:
        polite = await api.create(input="polite", background=True)
        deaf = await api.create(input="deaf", background=True)
        assert (await api.http.get("/readiness")).status_code == 200
        await api.server.shutdown()
        assert (await api.responses.retrieve(polite["id"])).output_text == "Goodbye"
        assert (await api.responses.retrieve(deaf["id"])).status == "failed"
        assert (await api.post()).json()["error"]["code"] == "service_unavailable"
        assert (await api.http.get("/readiness")).status_code == 503


async def test_a_resilient_server_runs_again_what_was_interrupted_and_not_streamed():
    async def stuck(context, stream):
        await stream.text("First try")
        await trio.sleep_forever()

    async def again(context, stream):
        await stream.text(f"{context.text} {context.headers['x-client-a']}")

    store = MemoryStore()
    settings = {"resilient_background": True, "lease_seconds": 0.2, "grace_seconds": 0}
    async with serving(stuck, settings | {"lease_seconds": 0.5}, store=store) as api:
        plain = await api.create({"x-client-a": "b"}, input="Ä", background=True)
        async with await api.responses.create(background=True, stream=True) as stream:
            streamed = (await anext(stream)).response
        await api.server.shutdown()
    async with serving(again, settings, store=store) as api:
        response = await api.ended(plain["id"])
        assert [text_of(item) for item in response["output"]] == ["Ä b"]
        assert (await api.ended(streamed.id))["status"] == "failed"


async def test_the_routes_outlast_a_hosts_timeouts():
    async def handler(context, stream):
        await stream.start()
        if context.text:
            await context.shutdown.wait()
        await trio.sleep(0.3)
        await stream.text("Late")

    app, store, stop = QuartTrio(__name__), MemoryStore(), trio.Event()
    app.config.update(RESPONSE_TIMEOUT=0.05, BACKGROUND_TASK_SHUTDOWN_TIMEOUT=0.05)

    async def anyone(request):
        return "anyone"

    Server(handler, store=store, identify=anyone).mount(app, "/agents/slow/")
    Server(hello).mount(app, "/agents/v1.0")
    config = hypercorn.Config()
    config.bind = [f"fd://{listen('127.0.0.1', 0).detach()}"]
    async with trio.open_nursery() as nursery:
        serve = partial(hypercorn.trio.serve, app, config, shutdown_trigger=stop.wait)
        (url,) = await nursery.start(serve)
        async with connect(f"{url}/agents/slow") as api, connect(f"{url}/agents/v1.0") as other:
            assert kinds(await api.create(stream=True))[-1] == "completed"
            assert (await other.responses.create()).output_text == "Hello"
            running = await api.create(input="until shutdown", background=True)
        stop.set()
    assert (await store.get("anyone", [running["id"]]))[0].response["status"] == "completed"
