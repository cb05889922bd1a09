"""A server's memory under a light mixed load: `python benchmarks/long_run.py [MINUTES]`.

The server has the example course and default limits. For MINUTES (30), visitors open the page and
ask, learners practise, a program calls /v1, and the teacher reads the views and replaces a page.
Each minute's line gives the resident memory, and counts the failures so far.
"""

import asyncio
import itertools
import random
import re
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(1, str(ROOT / "tests"))

from harness import course  # noqa: E402
from harness.site import bank, new_client, open_site  # noqa: E402
from harness.stage import open_stage, peers_programs  # noqa: E402

from tutorium.config.toml_file import EXAMPLE_COURSE  # noqa: E402

VIEWS = "overview", "questions", "conversations", "files", "practice", "calendar", "settings/form"


async def load(site, minutes):
    questions, chance = course.questions(), random.Random(0)
    routes, views = itertools.cycle(["responses", "chat/completions"]), itertools.cycle(VIEWS)

    async def visit():
        async with new_client(site.server.url) as browser:
            for file in re.findall(
                r'(?:src|href)="(\.?/?static/[^"]+)"', (await browser.get("")).text
            ):
                await browser.get(file)
        async with site.learner() as learner:
            await learner.client.get("opening")
            for _ in range(chance.randint(1, 3)):
                await learner.ask(next(questions))
                await asyncio.sleep(10)

    async def practise():
        async with site.learner() as learner:
            await learner.practise(5, thinking_seconds=4)

    async def edit():
        text = "\n\n".join(itertools.islice(questions, 20))
        await site.teacher.put("files/news.md", content=f"# News\n\n{text}")

    async def attempt(work):
        try:
            await work()
        except RuntimeError as error:
            failures.append(error)
            print(error, file=sys.stderr)

    async def every(seconds, work):
        for _ in range(round(minutes * 60 / seconds)):
            group.create_task(attempt(work))
            await asyncio.sleep(seconds)

    async def report():
        children = sum(each.memory_info().rss for each in site.usage.process.children(True))
        minute, own = (time.monotonic() - began) / 60, site.usage.kilobytes() / 1000
        figures = minute, own, children / 1e6, site.usage.cpu_seconds(), len(failures)
        print("|", *(f"{each:.0f} |" for each in figures), flush=True)

    await site.teacher.put("question-banks/bank.txt", content=bank(200))
    await site.approve_questions()
    print("| Minute | Server, MB | Its children, MB | CPU so far, s | Failures |\n|-|-|-|-|-|")
    began, failures = time.monotonic(), []
    async with asyncio.TaskGroup() as group:
        for seconds, work in (
            (1, visit),
            (5, practise),
            (2, lambda: site.call_v1(next(routes), next(questions), chance.randrange(5))),
            (3, lambda: site.teacher.get(next(views))),
            (20, edit),
            (300, lambda: site.teacher.get("topics")),
            (60, report),
        ):
            group.create_task(every(seconds, work))
    await report()


async def main(stage, minutes=30):
    async with open_site(stage, EXAMPLE_COURSE, meaning=True, limits=True) as site:
        await load(site, minutes)


if __name__ == "__main__":
    with (
        open_stage(peers_programs(ROOT / ".tools" / "peers"), None, EXAMPLE_COURSE) as stage,
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
    ):
        runner.run(main(stage, *map(float, sys.argv[1:])))
