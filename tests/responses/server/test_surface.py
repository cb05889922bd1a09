"""The kit's public names, what importing it loads, and the examples of its page."""

import re
import runpy
import signal
import subprocess
import sys
from functools import partial

import httpx
import openai
import pytest
import trio

from support.paths import ROOT
from support.responses_api import connect, serving
from tutorium import responses
from tutorium.responses import hosting


def test_the_public_names():
    names = """ApiError BadRequest CallBuilder CancelSignal Context DataUrl EventLog ItemBuilder
        MemoryCancelSignal MemoryEventLog MemoryStore MessageBuilder NotFound PartBuilder
        ProtocolError ReasoningBuilder Record ResponseStore Server Settings Stream Usage
        ValidationError from_wire text_of to_wire"""
    assert responses.__all__ == names.split()
    assert all(getattr(responses, name) for name in responses.__all__)


def test_a_program_serves_until_a_signal_and_loads_only_the_kit():
    program = f"""
import os, runpy, sys
os.environ["PORT"] = "0"
runpy.run_path({str(ROOT / "examples/kit_weather.py")!r}, run_name="__main__")
print(*sys.modules)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert not url.endswith(":8088")
            body = {"input": "word " * 30, "stream": True}
            with httpx.stream("POST", f"{url}/responses", json=body, trust_env=False) as reply:
                process.send_signal(signal.SIGTERM)
                assert b"event: response.completed" in reply.read()
            modules = process.communicate(timeout=60)[0].split()
        finally:
            process.kill()
    assert process.returncode == 0
    assert {name.split(".")[1] for name in modules if name.startswith("tutorium.")} == {"responses"}
    assert not {"psycopg", "redis", "trio_asyncio", "openai"} & set(modules)


async def test_a_port_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("PORT", "http")
    with pytest.raises(OSError, match="PORT is 'http'"):
        await responses.Server(print).serve()


@pytest.fixture(scope="module")
def page():
    text = (ROOT / "docs/responses-kit.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert blocks[0].count("\n") <= 10
    names = {"__name__": __name__}
    for block in blocks:
        exec(block, names)
    return names


async def test_the_pages_handlers(page):
    async with serving(runpy.run_path(str(ROOT / "examples/kit_echo.py"))["echo"]) as api:
        assert (await api.responses.create(input="Hi")).output_text == "You said: Hi"
    async with serving(page["researcher"]) as api:
        response = await api.responses.create(input="Loops?")
        assert (response.output_text, response.usage.total_tokens) == ("A loop repeats.", 16)
    async with serving(page["two_searches"]) as api:
        events = await api.create(stream=True)
        assert [event["type"] for event in events[2:6]].count("response.output_item.added") == 2
    async with serving(page["measure"]) as api:
        image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
        response = await api.responses.create(input=[{"role": "user", "content": [image]}])
        assert response.output_text == "3 bytes of image/png"
        with pytest.raises(openai.BadRequestError, match="Expected an image"):
            await api.responses.create(input="No image")


async def test_the_pages_mounted_app(page):
    listener = hosting.listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/agents/echo"
    async with trio.open_nursery() as nursery, connect(url, "ann") as ann, connect(url) as other:
        await nursery.start(hosting.serve, page["app"], listener)
        response = await ann.responses.create(input="Hi")
        assert (response.model, response.output_text) == ("echo", "You said: Hi")
        assert (await other.post()).status_code == 401
        nursery.cancel_scope.cancel()


async def test_the_pages_shared_server(page, database_url, redis_server):
    async with (
        page["shared_server"](page["echo"], database_url, redis_server.url) as server,
        trio.open_nursery() as nursery,
    ):
        async with connect(await nursery.start(partial(server.serve, port=0))) as api:
            first = await api.responses.create(input="Hi")
            assert await api.responses.retrieve(first.id) == first
        nursery.cancel_scope.cancel()
