"""What a practice answer costs beside a plain turn: `python benchmarks/practice_class.py`.

docs/measurements.md describes the method.
"""

import argparse
import asyncio
import json
import resource
import sys
import uuid
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(1, str(ROOT / "tests"))

from harness.client import ARRIVAL_SECONDS, Class, Learner, percentile  # noqa: E402
from harness.stage import open_stage, peers_programs  # noqa: E402

from tutorium.config.toml_file import EXAMPLE_COURSE  # noqa: E402

QUESTIONS = """
INSERT INTO tutorium.practice_questions (chatbot_id, record, state, page, source, identity, digest)
SELECT %s, jsonb_build_object(
    'kind', 'single_choice', 'text', n || repeat(' Which one is it?', 8), 'right', '[0]'::jsonb,
    'choices', '["A list", "A string", "A number", "None of them"]'::jsonb,
    'explanation', repeat('It is so. ', 20)), 'approved', '1-variables.md', '', n, ''
FROM generate_series(1, 200) n
"""
RUN = 5  # questions
THINKING_SECONDS = 4


class Practiser(Learner):
    async def post(self, route, body):
        key = {"Idempotency-Key": str(uuid.uuid4())}
        reply = await self.request("POST", f"conversations/{self.id}/{route}", body, None, key)
        if reply.status != 200:
            raise RuntimeError(f"{route} got status {reply.status}: {reply.body}")
        return reply, [json.loads(line) for line in b"".join(reply.body).splitlines() if line]

    async def practise(self, delay, waits, as_page):
        await asyncio.sleep(delay)
        await self.begin()
        _, events = await self.post("practice", {"count": RUN})
        read = f"conversations/after-turn?conversation_id={self.id}"
        read += f"&turn_id={events[0]['data']['turn_id']}"
        for _ in range(RUN):
            await asyncio.sleep(THINKING_SECONDS)
            answer = {"type": "Data", "data": {"result": {"choice_indexes": [0]}}}
            call = {name: events[-2]["data"][name] for name in ("tool_call_id", "tool_name")}
            reply, events = await self.post("tool-response", call | {"answer": answer})
            waits.append(reply.ended - reply.began)
            if as_page:
                (await self.request("GET", read)).json()
        self.hang_up()


async def main(stage, learners):
    async with stage.servers(["tutorium"]) as [server]:
        with stage.connect(server.database) as connection:
            connection.execute(QUESTIONS, [server.path.rpartition("/")[2]])

        async def cost(name, count, work):
            clocks = server.usage, stage.postgres
            before, began = [each.cpu_seconds() for each in clocks], perf_counter()
            await work
            ours, postgres = (c.cpu_seconds() - b for c, b in zip(clocks, before, strict=True))
            print(
                f"{name}: {1000 * ours / count:.1f} ms of the server's CPU, and"
                f" {1000 * postgres / count:.1f} ms of PostgreSQL's;"
                f" {count} in {perf_counter() - began:.0f} s"
            )

        for name, as_page in ("An answer", False), ("An answer, with the page's read", True):
            waits = []
            delays = (2 * ARRIVAL_SECONDS * number / learners for number in range(learners))
            runs = (Practiser(server).practise(delay, waits, as_page) for delay in delays)
            await cost(name, learners * RUN, asyncio.gather(*runs))
            print(f"  waited {', '.join(f'{percentile(waits, p):.3f} s (p{p})' for p in (50, 99))}")
        stored = stage.query(server.database, "SELECT count(*) FROM tutorium.practice_answers")
        if stored != 2 * learners * RUN:
            raise RuntimeError(f"{stored} answers were stored")

        lesson = Class(server, min(learners, 200))
        await cost("A plain turn", lesson.learners * lesson.turns, lesson.run())
        for reply in lesson.replies:
            reply.check()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", type=int, default=500)
    parser.add_argument("--peers-env", type=Path, default=ROOT / ".tools" / "peers")
    plan = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with open_stage(peers_programs(plan.peers_env.resolve()), None, EXAMPLE_COURSE) as opened:
        asyncio.run(main(opened, plan.learners))
