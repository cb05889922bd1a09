"""The model client's CPU per stream, alone: `python benchmarks/model_client.py`.

100 callers each take two streams of 200 deltas, 20 ms apart, from a fake model in another
process. The figure is this process's CPU time, so it leaves the fake out.
"""

import asyncio
import json
import multiprocessing
import os
import re
import ssl
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import trio
import trustme

from tutorium.responses.client import Endpoint, open_model

CALLERS, STREAMS_EACH = 100, 2
REQUEST = {"model": "m", "stream": True, "input": "A question. " * 300}


def serve(pipe, authority_file):
    # The tests' server has a thread for each stream, and cannot keep this pace.
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.fake_replies import Reply, Text, chat_events, responses_events

    def frames(events):
        for event in events(Reply(Text(*[" word"] * 200)), REQUEST):
            data = event if isinstance(event, bytes) else f"data: {json.dumps(event)}\n\n".encode()
            yield b"%x\r\n%s\r\n" % (len(data), data)

    chat, responses = list(frames(chat_events)), list(frames(responses_events))

    async def answer(reader, writer):
        with suppress(EOFError, OSError), closing(writer):
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                writer.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
                start = time.monotonic()
                for number, frame in enumerate(chat if b"/chat/" in head else responses):
                    await asyncio.sleep(start + number * 0.02 - time.monotonic())
                    writer.write(frame)
                writer.write(b"0\r\n\r\n")

    async def listen():
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.cert_pem.write_to_path(authority_file)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        urls = {}
        for scheme, tls in (("http", None), ("https", context)):
            server = await asyncio.start_server(answer, "127.0.0.1", 0, ssl=tls)
            urls[scheme] = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        pipe.send(urls)
        await asyncio.Event().wait()

    asyncio.run(listen())


async def measure(endpoint, tick):
    async def call(model, delay):
        await trio.sleep(delay)
        for _ in range(STREAMS_EACH):
            await model.stream(REQUEST, lambda _: None)

    async with open_model(endpoint, tick=tick) as model:
        start = time.process_time()
        async with trio.open_nursery() as nursery:
            for number in range(CALLERS):
                nursery.start_soon(call, model, number / CALLERS)
        return (time.process_time() - start) * 1000 / (CALLERS * STREAMS_EACH)


def main():
    ours, theirs = multiprocessing.Pipe()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"SSL_CERT_FILE": f"{folder}/ca.pem", "no_proxy": "127.0.0.1"}
        multiprocessing.Process(
            target=serve, args=(theirs, f"{folder}/ca.pem"), daemon=True
        ).start()
        urls = ours.recv()
        for api, tick in (("responses", 0.065), ("chat", 0.065), ("responses", 0)):
            for name, url in urls.items():
                cost = trio.run(measure, Endpoint(url, api=api), tick)
                print(f"{api:9}  {name:5}  tick {tick:4}  {cost:.1f} ms per stream", flush=True)


if __name__ == "__main__":
    main()
