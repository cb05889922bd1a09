import logging
import socket
import subprocess
import sys
import textwrap
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import takewhile
from types import SimpleNamespace

import h2.connection
import httpx
import pytest
import trio
import trio.testing
from quart import request
from quart_trio import QuartTrio

from tutorium.responses.hosting import direct_writer, listen, serve

CHUNK = b"x" * 65_536


@asynccontextmanager
async def served(host="127.0.0.1", **options):
    app = QuartTrio(__name__)
    app.config.update(RESPONSE_TIMEOUT=0.2, MAX_CONTENT_LENGTH=100_000)
    site = SimpleNamespace(stop=trio.Event(), began=trio.Event(), ended=trio.Event(), chunks=0)

    @app.route("/", methods=["GET", "POST"])
    async def echo():
        return b"ok" + await request.get_data()

    @app.get("/pause/<float:seconds>")
    async def pause(seconds):
        async def body():
            try:
                site.began.set()
                yield b"before "
                await trio.sleep(seconds)
                yield b"after"
            finally:
                site.ended.set()

        return body()

    @app.get("/direct")
    async def direct():
        async def body():
            yield b"before "
            site.began.set()
            await site.written.wait()
            yield b"after"

        site.write, site.written = direct_writer(request.scope), trio.Event()
        site.taken_early = site.write(b"ahead of the head")
        return body()

    @app.get("/flood")
    async def flood():
        async def body():
            try:
                site.began.set()
                while True:
                    site.chunks += 1
                    yield CHUNK
            finally:
                site.ended.set()

        response = app.response_class(body())
        response.timeout = None
        return response

    listener = listen(host, 0)
    site.port = listener.getsockname()[1]
    site.url = f"http://{host}:{site.port}"

    async def send(data):
        stream = await trio.open_tcp_stream("127.0.0.1", site.port)
        opened.append(stream)
        await stream.send_all(data)
        return stream

    site.send = send
    opened = []
    with trio.fail_after(15):
        async with trio.open_nursery() as site.nursery:
            await site.nursery.start(partial(serve, app, listener, until=site.stop.wait, **options))
            yield site
            site.stop.set()
    for stream in opened:
        await stream.aclose()


def get(path, headers=b""):
    return b"GET " + path + b" HTTP/1.1\r\nHost: a\r\n" + headers + b"\r\n"


async def fetch(url, **options):
    async with httpx.AsyncClient(trust_env=False, verify=False) as client:
        return await client.request("POST" if options else "GET", url, **options)


async def read_to_end(stream):
    received = b""
    with suppress(trio.BrokenResourceError):
        async for data in stream:
            received += data
    return received


def http2_request(path):
    connection = h2.connection.H2Connection()
    connection.initiate_connection()
    head = [(":method", "GET"), (":scheme", "http"), (":authority", "a"), (":path", path)]
    connection.send_headers(1, head, end_stream=True)
    return connection.data_to_send()


MALFORMED = {
    "chunk size": b"POST /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    "h2c settings": get(b"/", b"Connection: Upgrade\r\nUpgrade: h2c\r\nHTTP2-Settings: \xff!\r\n"),
    "websocket header": get(
        b"/",
        b"Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
        b"Sec-WebSocket-Key: a\r\nSec-WebSocket-Protocol: \xff\r\n",
    ),
    "http/2 path": http2_request("/ä"),
}


@pytest.mark.parametrize("kind", MALFORMED)
async def test_a_malformed_request_ends_only_its_connection(kind, caplog):
    async with served(patience_seconds=0.5) as site:
        # Whether Hypercorn raises can depend on the order in which Trio runs its tasks.
        for stream in [await site.send(MALFORMED[kind]) for _ in range(20)]:
            await read_to_end(stream)
        assert (await fetch(site.url)).text == "ok"
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_an_offer_of_http2_is_declined():
    async with served() as site:
        stream = await site.send(get(b"/", b"Connection: Upgrade, close\r\nUpgrade: h2c\r\n"))
        assert (await read_to_end(stream)).startswith(b"HTTP/1.1 200")


async def test_a_silent_stream_outlasts_every_timeout():
    async with served(patience_seconds=0.5) as site:
        assert (await fetch(f"{site.url}/pause/1.2")).text == "before after"


async def test_direct_writes_stop_when_the_client_falls_behind_and_none_is_lost():
    async with served() as site, httpx.AsyncClient(trust_env=False) as client:
        async with client.stream("GET", f"{site.url}/direct") as response:
            await site.began.wait()
            pieces = (b"%05d" % number * 10_000 for number in range(1_000))
            taken = list(takewhile(site.write, pieces))
            site.written.set()
            assert await response.aread() == b"".join([b"before ", *taken, b"after"])
        assert 0 < len(taken) < 1_000
        assert not site.taken_early and not site.write(b"past the end")


async def test_a_body_without_chunks_takes_no_direct_write():
    async with served() as site:
        stream = await site.send(b"GET /direct HTTP/1.0\r\n\r\n")
        await site.began.wait()
        assert not site.write(b"between ")
        site.written.set()
        assert (await read_to_end(stream)).endswith(b"\r\n\r\nbefore after")


async def test_a_reader_that_never_reads_is_dropped_with_little_buffered():
    async with served(patience_seconds=0.5) as site:
        await site.send(get(b"/flood"))
        await site.ended.wait()
        assert site.chunks * len(CHUNK) < 10_000_000


@pytest.mark.parametrize("how", ["until", "cancel"])
async def test_shutdown_does_not_wait_for_a_reader_that_never_reads(how):
    async with served(patience_seconds=600, grace_seconds=0.1) as site:
        await site.send(get(b"/flood"))
        await site.began.wait()
        await trio.testing.wait_all_tasks_blocked(0.1)
        if how == "cancel":
            site.nursery.cancel_scope.cancel()
    assert site.ended.is_set()


async def test_shutdown_lets_a_response_finish_and_closes_idle_connections():
    async with served(patience_seconds=600, grace_seconds=600) as site:
        await site.send(b"")
        stream = await site.send(get(b"/pause/0.3"))
        await site.began.wait()
        site.stop.set()
        assert (await read_to_end(stream)).endswith(b"after\r\n0\r\n\r\n")
        with pytest.raises(OSError):
            await site.send(b"")


@pytest.mark.parametrize(
    "opening",
    [
        b"GET / HTTP/1.1\r\nHost: ",
        get(b"/") + b"GET / HTTP/1.1\r\nHost: ",
        b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9999\r\n\r\n",
    ],
    ids=["head", "second head", "body"],
)
async def test_a_client_that_dribbles_is_dropped(opening):
    async with served(patience_seconds=0.4) as site:
        stream = await site.send(opening)
        with pytest.raises(trio.BrokenResourceError):
            while True:
                await stream.send_all(b"a")
                await trio.sleep(0.05)


async def test_a_client_that_sends_all_before_reading_still_hears_a_refusal():
    async with served() as site:
        head = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 8000000\r\n\r\n"
        stream = await site.send(head + b"a" * 8_000_000)
        assert (await read_to_end(stream)).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "sent", [get(b"/pause/600.0"), get(b"/flood"), get(b"/flood") + get(b"/")], ids=range(3)
)
async def test_a_disconnect_ends_the_handler_and_frees_the_connection(sent):
    async with served(patience_seconds=600, grace_seconds=600) as site:
        stream = await site.send(sent)
        await site.began.wait()
        await stream.aclose()
        await site.ended.wait()


async def test_connections_close_when_they_should_however_tasks_are_scheduled():
    async with served(patience_seconds=0.5) as site:
        requests = [get(b"/"), get(b"/", b"Connection: close\r\n")] * 20
        for stream in [await site.send(sent) for sent in requests]:
            assert (await read_to_end(stream)).endswith(b"ok")


async def test_no_url_is_logged(caplog, capfd):
    caplog.set_level(logging.DEBUG)
    async with served() as site:
        await read_to_end(await site.send(get(b"/?token=hush", b"Connection: close\r\n")))
    assert "hush" not in caplog.text + "".join(capfd.readouterr())


async def test_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    async with served("[::1]") as site:
        assert (await fetch(site.url)).text == "ok"


def test_a_taken_port_or_bad_address_is_one_clear_line():
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(
            OSError, match=rf"^cannot listen .* {port}: the port is already in use$"
        ):
            listen("127.0.0.1", port)
    with pytest.raises(OSError, match=r"no such host$"):
        listen("a..b", 0)
    with pytest.raises(OSError, match=r"0 to 65535$"):
        listen("127.0.0.1", 70_000)


def test_running_out_of_file_descriptors_only_delays_connections():
    program = """
        import resource, socket, sys, trio
        from quart_trio import QuartTrio
        from tutorium.responses.hosting import serve
        resource.setrlimit(resource.RLIMIT_NOFILE, (30, 30))
        trio.run(serve, QuartTrio("empty"), socket.socket(fileno=int(sys.argv[1])))
    """
    with listen("127.0.0.1", 0) as listener:
        address, shared = listener.getsockname(), listener.fileno()
        command = [sys.executable, "-c", textwrap.dedent(program), str(shared)]
        with subprocess.Popen(command, pass_fds=[shared], stderr=subprocess.PIPE) as server:
            try:
                crowd = [socket.create_connection(address) for _ in range(60)]
                assert b"new connections must wait" in server.stderr.readline()
                for client in crowd:
                    client.close()
                url = f"http://127.0.0.1:{address[1]}"
                assert httpx.get(url, trust_env=False, timeout=10).status_code == 404
            finally:
                server.kill()
