"""OpenAI's protocols: the tutor's /v1, and the Responses kit beside Microsoft's server."""

import asyncio
import subprocess
import sys
from types import SimpleNamespace

from harness import course
from harness.site import new_client, open_site
from harness.stage import BENCHMARKS, Usage, peers_programs, running

from support.programs import free_port
from tutorium.config.toml_file import EXAMPLE_COURSE


async def v1(bench, scale):
    questions, exchanges = course.questions(), 2 * scale
    async with open_site(bench.stage, EXAMPLE_COURSE, meaning=True) as site:
        await site.indexed()
        for route in "responses", "chat/completions":

            def call(_, route=route):
                return site.call_v1(
                    route, next(questions), exchanges, deltas=20 * scale, paced=False
                )

            await call(None)
            size = f"{exchanges} exchanges, {20 * scale} deltas"
            await bench.repeat(f"`/v1/{route}`", size, site, call, 30)


async def kit(bench, scale):
    home = BENCHMARKS.parent / ".tools" / "agentserver"
    theirs = peers_programs(home, "agentserver.txt") / "python"
    variables = {"AGENTSERVER_STATE_ROOT": str(bench.stage.folder), "OTEL_SDK_DISABLED": "true"}
    for name, python in ("kit", sys.executable), ("agentserver", theirs):
        port = free_port()
        command = [python, BENCHMARKS / "peers" / f"with_{name}.py", str(port)]
        with running(command, port, env=variables, stderr=subprocess.DEVNULL) as process:
            async with new_client(f"http://127.0.0.1:{port}") as client:
                server = SimpleNamespace(name=name, usage=Usage(process.pid), client=client)
                await _responses(bench, server, scale)


async def _responses(bench, server, scale):
    async def create(deltas, pause=0, **body):
        body |= {"model": "count", "input": f"{deltas} {pause}"}
        reply = await server.client.post("responses", json=body)
        if f'items:{" word" * deltas}"' not in reply.text or '"completed"' not in reply.text:
            raise RuntimeError(f"a response failed: {reply.text[-300:]}")
        return reply

    deltas, callers, previous = 20 * scale, 20, None
    for earlier in range(5 * scale):
        reply = await create(20, previous_response_id=previous)
        previous = reply.json()["id"]
        if f"After {2 * earlier} items" not in reply.text:
            raise RuntimeError(f"a response lacked its history: {reply.text}")
    for label, size, work in (
        ("a whole response", f"{deltas} deltas", lambda _: create(deltas)),
        ("an unpaced stream", f"{deltas} deltas", lambda _: create(deltas, stream=True)),
        (
            "a follow-up",
            f"{5 * scale} earlier",
            lambda _: create(20, previous_response_id=previous),
        ),
    ):
        await work(None)
        await bench.repeat(f"{server.name}: {label}", size, server, work, 200)
    label = f"{server.name}: one of {callers} paced streams"
    with bench.timing(label, f"{deltas} deltas", server, callers):
        await asyncio.gather(*(create(deltas, 0.02, stream=True) for _ in range(callers)))
