"""What one turn costs through each interface: `python benchmarks/interfaces.py [CALLERS [RUNS]]`.

Each of CALLERS (80) asks one new question, and gets a paced answer that cites nothing. They come
20 a second. The figures are medians of RUNS (3), in which the interfaces take turns.
"""

import asyncio
import statistics
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(1, str(ROOT / "tests"))

from harness.answer import DELTAS, UNCITED, words  # noqa: E402
from harness.client import Learner  # noqa: E402
from harness.probes import STORED_BYTES  # noqa: E402
from harness.stage import open_stage, peers_programs  # noqa: E402

from tutorium.config.toml_file import EXAMPLE_COURSE  # noqa: E402

KEY = "the-key-of-this-benchmark-and-nothing-else"
GAP_SECONDS = 0.05


async def by_learner_api(learner, question):
    await learner.begin()
    route = f"conversations/{learner.id}/send-message"
    return await learner.request("POST", route, {"message": question}, headers=_AS_PAGE)


async def by_responses(learner, question):
    return await _post(learner, "responses", input=question)


async def by_chat(learner, question, exchanges=0):
    answer = {"role": "assistant", "content": "".join(words(DELTAS))}
    earlier = [{"role": "user", "content": "How does a loop end?"}, answer] * exchanges
    messages = [*earlier, {"role": "user", "content": question}]
    return await _post(learner, "chat/completions", messages=messages)


async def _post(learner, route, **body):
    body |= {"model": "tutor", "stream": True, "user": str(id(learner))}
    headers = {"Authorization": f"Bearer {KEY}"}
    return await learner.request("POST", route, body, headers=headers, below="/v1")


_AS_PAGE = {"Prefer": "after-turn"}
# Each with what its stream holds if the answer is whole.
INTERFACES = {
    "the learner's API, with a new conversation": (by_learner_api, b'"type":"Done"'),
    "`/v1/responses`": (by_responses, b"event: response.completed"),
    "`/v1/chat/completions`": (by_chat, b'"finish_reason":"stop"'),
    "the same, after 20 exchanges": (partial(by_chat, exchanges=20), b'"finish_reason":"stop"'),
}


async def cost(stage, server, ask, ending, callers):
    """CPU ms, and kB by which the tables and their indexes grow, for each turn."""

    async def call(number):
        await asyncio.sleep(number * GAP_SECONDS)
        learner = Learner(server)
        content = b"".join((await ask(learner, f"{next(server.questions)} {UNCITED}")).body)
        learner.hang_up()
        if ending not in content:
            raise RuntimeError(f"a turn failed: {content[-300:]}")

    def clocks():
        stored = float(stage.query(server.database, STORED_BYTES))
        return server.usage.cpu_seconds() * 1000, stored / 1000

    before = clocks()
    await asyncio.gather(*map(call, range(callers)))
    return [(now - then) / callers for now, then in zip(clocks(), before, strict=True)]


async def compare(stage, callers=80, runs=3):
    figures = defaultdict(list)
    async with stage.servers(["tutorium"], real=True, api_key=KEY) as [server]:
        for size in (4, *[callers] * runs):  # the first warms up
            for name, interface in INTERFACES.items():
                figures[name].append(await cost(stage, server, *interface, size))
    print("| interface | CPU, ms | stored, kB |\n|-|-|-|")
    for name, (_, *each) in figures.items():
        cpu, stored = map(statistics.median, zip(*each, strict=True))
        print(f"| {name} | {cpu:.1f} | {stored:.1f} |")


if __name__ == "__main__":
    with (
        open_stage(peers_programs(ROOT / ".tools" / "peers"), "aiohttp", EXAMPLE_COURSE) as stage,
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
    ):
        runner.run(compare(stage, *map(int, sys.argv[1:])))
