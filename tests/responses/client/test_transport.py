"""Connections: reuse, TLS, cancellation, pacing and proxies."""

import random
import socket
from contextlib import asynccontextmanager, suppress

import pytest
import trio
import trio.testing
import trustme

from support.calling import REQUEST, Outcome, ask, attempt, until
from support.fake_model import Cut, FakeModel, Gate, KeepAlives, Reply, Silence, Text
from tutorium.responses.client import Endpoint, open_model, transport
from tutorium.responses.client.pacing import Ticker

EVENT = b'data: {"type":"response.completed","response":{}}\n\n'
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"transfer-encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(EVENT), EVENT)


@asynccontextmanager
async def serving(handler):
    async def guarded(stream):
        with suppress(trio.BrokenResourceError):
            await handler(stream)

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, guarded, listeners)
        yield f"127.0.0.1:{listeners[0].socket.getsockname()[1]}"
        nursery.cancel_scope.cancel()


async def settled(model, fake):
    """An attempt, after which the server has written the end of the body too."""
    outcome = await attempt(model)
    await until(lambda: not fake.streaming)
    return outcome


async def test_a_connection_is_reused_then_closed(either, api):
    async with open_model(Endpoint(either.url, api=api), tick=0) as model:
        for _ in range(3):
            assert (await settled(model, either)).result
    assert either.connections == 1
    await until(lambda: not either.open_connections)


async def test_an_idle_connection_expires(fake, monkeypatch):
    monkeypatch.setattr(transport, "IDLE_SECONDS", 0.05)
    async with open_model(Endpoint(fake.url), tick=0) as model:
        for _ in range(2):
            assert (await attempt(model)).result
            await until(lambda: not fake.open_connections)


async def test_a_tls_session_is_resumed_for_as_long_as_the_server_knows_it(certify):
    with FakeModel(tls=certify()) as fake:
        async with open_model(Endpoint(fake.url), tick=0) as model:
            for _ in range(2):
                for _ in range(3):
                    assert (await settled(model, fake)).result
                    fake.drop_connections()
                assert fake.tls.session_stats()["hits"] == 2
                fake.tls = certify()


@pytest.mark.parametrize("when", ["while idle", "as the request arrives"])
async def test_a_stale_connection_costs_no_attempt(either, when):
    async with open_model(Endpoint(either.url), tick=0) as model:
        await settled(model, either)
        if when == "while idle":
            either.drop_connections()
        else:
            either.script(Cut())
        assert (await attempt(model)).result
    assert either.connections == 2


async def test_a_body_left_open_delays_nothing_and_is_not_reused():
    async def handler(stream):
        await stream.receive_some()
        await stream.send_all(CHUNKED)
        await trio.sleep_forever()

    async with serving(handler) as address, open_model(Endpoint(f"http://{address}")) as model:
        with trio.fail_after(20):
            assert (await attempt(model)).result
            assert (await attempt(model)).result


async def test_large_bodies_both_ways(either):
    text = "ä" * 1_500_000
    either.script(lambda body: Reply(Text("first ", body["input"])))
    assert (await ask(either.url, REQUEST | {"input": text})).text == f"first {text}"


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\n" + EVENT[:-2], None),
        (b"HTTP/1.1 103 Early Hints\r\nlink: x\r\n\r\n" + CHUNKED, None),
        (b"SSH-2.0\r\n", "not valid HTTP"),
        (OK + b"transfer-encoding: chunked\r\n\r\nzz\r\n", "not valid HTTP"),
        (OK + b"x: " + b"y" * 400_000, "too large"),
    ],
    ids=["ended by closing", "interim reply", "another protocol", "bad chunk", "endless header"],
)
async def test_odd_http(reply, problem):
    async def handler(stream):
        await stream.receive_some()
        await stream.send_all(reply)

    async with serving(handler) as address:
        outcome = await ask(f"http://{address}")
    assert problem in str(outcome.error) if problem else outcome.result


@pytest.mark.parametrize("wrong", [{"name": "other.test"}, {"issuer": trustme.CA()}])
async def test_a_bad_certificate_gets_no_request(certify, wrong):
    with FakeModel(tls=certify(**wrong)) as fake:
        failure = (await ask(fake.url)).error
    assert "certificate verify failed" in str(failure)
    assert (failure.retryable, fake.requests) == (False, [])


async def test_a_missing_certificate_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    with pytest.raises(ValueError, match="SSL_CERT_FILE"):
        await ask("https://127.0.0.1")


@pytest.mark.usefixtures("certify")
async def test_a_silent_handshake_times_out():
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        outcome = await ask(f"https://127.0.0.1:{deaf.getsockname()[1]}", connect_timeout=0.05)
    assert "no connection within 0.05 s" in str(outcome.error)


@pytest.mark.parametrize("reply", [Gate(), Reply(KeepAlives()), Reply(Text("Half", Silence()))])
async def test_cancelling_closes_the_connection(either, reply):
    either.script(reply)
    async with open_model(Endpoint(either.url)) as model:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(attempt, model)
            await until(lambda: either.requests)
            await trio.sleep(0.02)
            assert either.streaming == 1
            nursery.cancel_scope.cancel()
        await until(lambda: not either.open_connections)


async def test_a_failing_listener_closes_the_connection(fake):
    fake.script(Reply(Silence()))
    async with open_model(Endpoint(fake.url)) as model:
        with pytest.raises(ZeroDivisionError):
            await model.stream(REQUEST, lambda _: 1 / 0)
        await until(lambda: not fake.open_connections)


async def eventually(condition):
    """Without the clock, which a test has stopped."""
    while not condition():
        await trio.testing.wait_all_tasks_blocked(0.005)


async def test_the_first_text_is_not_held_and_the_rest_is_joined(either, api, mock_clock):
    gate, outcome = Gate(), Outcome()
    either.script(Reply(Text("First", gate, *"abcdef", pace=0.002)))

    async with open_model(Endpoint(either.url, api=api)) as model, trio.open_nursery() as nursery:
        nursery.start_soon(attempt, model, REQUEST, outcome)
        await eventually(lambda: outcome.text)
        gate.open()
        await eventually(lambda: not either.streaming)
        assert outcome.deltas == ["First"]
        mock_clock.jump(0.065)
    assert outcome.deltas == ["First", "abcdef"]


async def test_the_rest_of_a_marker_waits_for_no_tick(either, api, mock_clock):
    gates, outcome = [Gate(), Gate(), Gate()], Outcome()
    either.script(Reply(Text("First", gates[0], "【0:", gates[1], "1†source】", gates[2], " more")))
    async with open_model(Endpoint(either.url, api=api)) as model, trio.open_nursery() as nursery:
        nursery.start_soon(attempt, model, REQUEST, outcome)
        await eventually(lambda: outcome.text)
        gates[0].open()
        mock_clock.jump(0.065)
        await eventually(lambda: "【" in outcome.text)
        gates[1].open()
        await eventually(lambda: "】" in outcome.text)
        gates[2].open()
        await eventually(lambda: not either.streaming)
        assert outcome.text == "First【0:1†source】"
        mock_clock.jump(0.07)
    assert outcome.text.endswith(" more")


async def test_the_ticker_wakes_all_together_and_outlives_its_first_waiter(autojump_clock):
    ticker, woken = Ticker(1), []

    async def wait(start, patience=10):
        await trio.sleep(start)
        with trio.move_on_after(patience):
            await ticker.wait()
            woken.append(trio.current_time())

    async with trio.open_nursery() as nursery:
        for arguments in [(0.25,), (0.5,), (1.25, 0.5), (1.5,), (7.5,)]:
            nursery.start_soon(wait, *arguments)
    assert woken == [1, 1, 2, 8]


async def test_each_waiter_is_called_once_a_tick_and_gets_its_own_error(autojump_clock):
    ticker, calls, failed = Ticker(1), {}, []

    async def wait(ticks):
        def at_tick():
            calls.setdefault(ticks, []).append(trio.current_time())
            return len(calls[ticks]) < ticks or (ticks % 2 and 1 / 0)

        await trio.sleep(ticks / 10)
        try:
            await ticker.wait(at_tick)
        except ZeroDivisionError:
            failed.append((ticks, trio.current_time()))

    async with trio.open_nursery() as nursery:
        for ticks in range(1, 7):
            nursery.start_soon(wait, ticks)
    assert calls == {ticks: list(range(1, ticks + 1)) for ticks in range(1, 7)}
    assert failed == [(1, 1), (3, 3), (5, 5)]


@pytest.fixture
async def proxy(either, monkeypatch):
    """A proxy to the fake model, named in the environment. Yields each connection's first line."""
    seen = []

    async def pump(source, sink, scope):
        with suppress(trio.BrokenResourceError):
            async for data in source:
                await sink.send_all(data)
        scope.cancel()

    async def handler(client):
        if not (head := await client.receive_some()):
            return
        seen.append(head.partition(b"\r\n")[0].decode())
        async with await trio.open_tcp_stream("127.0.0.1", either.port) as server:
            if head.startswith(b"CONNECT"):
                await client.send_all(OK + b"\r\n")
            else:
                await server.send_all(head)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(pump, client, server, nursery.cancel_scope)
                nursery.start_soon(pump, server, client, nursery.cancel_scope)

    async with serving(handler) as address:
        monkeypatch.setenv("HTTPS_PROXY" if either.tls else "HTTP_PROXY", f"http://{address}")
        yield seen


async def test_a_proxy_is_used_unless_no_proxy_says_otherwise(either, proxy, monkeypatch):
    assert (await ask(either.url)).result
    target = f"CONNECT 127.0.0.1:{either.port}" if either.tls else f"POST {either.url}/responses"
    assert proxy == [f"{target} HTTP/1.1"]
    monkeypatch.setenv("NO_PROXY", "other.test, 127.0.0.1")
    assert (await ask(either.url)).result
    assert len(proxy) == 1


async def test_a_proxied_connection_is_reused(either, proxy, monkeypatch):
    monkeypatch.setattr("tutorium.responses.client.proxy._END_OF_BODY_SECONDS", 20)
    async with open_model(Endpoint(either.url)) as model:
        for _ in range(2):
            assert (await attempt(model)).result
    assert len(proxy) == 1


# httpcore drops the generator over a request's body when it is cancelled while sending.
@pytest.mark.filterwarnings("ignore:Async generator 'http.*ByteStream")
@pytest.mark.parametrize("route", ["direct", "proxied"])
async def test_cancelled_calls_leave_nothing_behind(either, proxy, monkeypatch, route):
    if route == "direct":
        monkeypatch.setenv("NO_PROXY", "*")
    chance = random.Random(1)
    either.default = lambda body: "Fine." if body["input"] == "last" else Reply("Half", Silence())

    async def impatient(model):
        for _ in range(8):
            with trio.move_on_after(chance.random() ** 2 * 0.1):
                await attempt(model)

    async with open_model(Endpoint(either.url)) as model:
        async with trio.open_nursery() as nursery:
            for _ in range(15):
                nursery.start_soon(impatient, model)
        await until(lambda: not either.open_connections)
        with trio.fail_after(20):
            assert (await attempt(model, REQUEST | {"input": "last"})).text == "Fine."
    assert bool(proxy) == (route == "proxied")
