"""The parts that measure Tutorium alone. Each yields (a case's name, figures) for each run."""

import asyncio
import re
from contextlib import nullcontext
from time import perf_counter

import httpx

from harness.client import Class, Learner, percentile, timings
from harness.probes import measure, profiling
from support.redis_server import RedisServer
from support.server import METRICS_KEY

OURS = ["tutorium"]


def _actors(server):
    key = {"Authorization": f"Bearer {METRICS_KEY}"}
    metrics = httpx.get(
        f"http://127.0.0.1:{server.port}/metrics", headers=key, trust_env=False, timeout=60
    )
    return float(re.search(r"^tutorium_active_actors\S* (\S+)", metrics.text, re.MULTILINE)[1])


async def quick(stage, plan):
    async with stage.servers(OURS, real=not plan.plain) as [server]:
        with profiling(stage, server, plan.profile) if plan.profile else nullcontext():
            yield "tutorium", await measure(stage, Class(server, plan.learners))


async def memory(stage, plan):
    """The first class leaves room for streams behind it; later ones add only conversations."""
    async with stage.servers(OURS) as [server]:
        held = []
        for _ in range(3):
            timings((await Class(server, plan.learners).run()).replies)
            held.append((server.usage.kilobytes(), _actors(server)))
        (kilobytes, actors), (more_kilobytes, more_actors) = held[0], held[-1]
        each = (more_kilobytes - kilobytes) / (more_actors - actors)
        yield "tutorium", {"kb_per_idle": each, "conversations": more_actors - actors}


async def crowd(stage, plan):
    """A class studies among fifty times as many idle conversations."""
    async with stage.servers(OURS) as [server]:
        resting = server.usage.kilobytes()

        async def open_fifth():
            learner = Learner(server)
            for _ in range(plan.learners * 10):
                await learner.begin()
            learner.hang_up()

        await asyncio.gather(*(open_fifth() for _ in range(5)))
        figures = await measure(stage, Class(server, plan.learners))
        figures |= {"conversations": _actors(server), "learners": plan.learners}
        yield (
            "tutorium",
            figures | {"mb": server.usage.kilobytes() / 1000, "resting_mb": resting / 1000},
        )


async def overload(stage, plan):
    """Three times the limit arrive in less time than a turn takes."""
    limit = max(plan.learners, 10)
    async with stage.servers(OURS, max_turns=limit) as [server]:
        count = "SELECT count(*) FROM tutorium.turns"
        before = stage.query(server.database, count)
        lesson = await Class(server, limit * 3, turns=1, arrival_seconds=3.5).run()
        refused = [reply for reply in lesson.replies if reply.status == 503]
        admitted = [reply for reply in lesson.replies if reply.status != 503]
        if not refused:
            raise RuntimeError("nobody was refused, so the server was never past its limit")
        figures = {
            "limit": limit,
            "admitted": len(admitted),
            "refused": len(refused),
            "without_retry_after": sum(b"retry-after" not in each.headers for each in refused),
            "refused_yet_stored": stage.query(server.database, count) - before - len(admitted),
            "refusal_p99_ms": percentile([each.ended - each.began for each in refused], 99) * 1000,
        }
        yield "tutorium", figures | timings(admitted)


async def workers(stage, plan):
    """Every request has a new connection, and so meets either worker."""
    with RedisServer() as redis:
        async with stage.servers(OURS, workers=2, redis_url=redis.url) as [server]:
            figures = await measure(stage, Class(server, plan.learners, reconnect=True))
            del figures["kb_per_stream"]  # the parent's
            with redis.client() as client:
                lives = [client.ttl(key) for key in client.scan_iter()]
            keys = {"redis_keys": len(lives), "redis_keys_without_expiry": lives.count(-1)}
            yield "tutorium", figures | keys | {"learners": plan.learners}


async def history(stage, plan):
    """One conversation of unpaced turns. When two nodes take them in turn, each must reload it."""
    sample = max(plan.learners // 4, 2)
    async with (
        stage.servers(OURS) as [first],
        stage.servers(OURS, database=first.database) as [second],
    ):
        learner, stored = Learner(first), 0
        await learner.begin()

        async def take(turns, *servers):
            nonlocal stored
            for number in range(turns):
                if learner.server is not servers[number % len(servers)]:
                    learner.hang_up()
                    learner.server = servers[number % len(servers)]
                (await learner.ask(paced=False)).check()
            stored += turns

        def clocks():
            ours = first.usage.cpu_seconds() + second.usage.cpu_seconds()
            return {"cpu": ours, "postgres": stage.postgres.cpu_seconds(), "wall": perf_counter()}

        for case, length in (("short", plan.learners // 2), ("long", plan.learners * 5)):
            await take(max(length - stored, 0), first)
            figures = {"stored_turns": stored}
            for kind, servers in (("held", [first]), ("reloaded", [second, first])):
                before = clocks()
                await take(sample, *servers)
                for name, now in clocks().items():
                    figures[f"{kind}_{name}_ms"] = (now - before[name]) * 1000 / sample
            yield case, figures
        learner.hang_up()
