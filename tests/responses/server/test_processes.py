"""A response runs in another process, and this one follows it."""

import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import openai
import pytest
import trio

from support.redis_server import RedisServer
from support.responses_api import connect, events_of, read_until, serving
from tutorium.db.kit.redis import RedisCancelSignal, RedisEventLog
from tutorium.db.kit.store import PostgresResponseStore
from tutorium.db.redis.streams import open_redis


@asynccontextmanager
async def two_processes(database, database_url, redis_url):
    command = [sys.executable, Path(__file__).with_name("counting_server.py")]
    process = await trio.lowlevel.open_process(
        [*command, database_url, redis_url], stdout=subprocess.PIPE
    )
    try:
        url = (await process.stdout.receive_some()).decode().strip()
        async with open_redis(database.bridge, redis_url) as redis, connect(url) as there:
            seams = {"events": RedisEventLog(redis), "cancellation": RedisCancelSignal(redis)}
            settings = {"grace_seconds": 60, "keep_alive_seconds": 0.3}
            async with serving(
                None, settings, store=PostgresResponseStore(database), **seams
            ) as here:
                yield here, there, process
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()
            await process.stdout.aclose()


async def begin(api, count):
    async with await api.responses.create(input=str(count), background=True, stream=True) as stream:
        return (await anext(stream)).response.id


async def test_follow_cancel_and_outlive_another_process(database, database_url):
    with RedisServer() as redis:
        async with two_processes(database, database_url, redis.url) as (here, there, process):
            followed = await begin(there, 20)
            events = await here.replay(followed)
            assert [event["sequence_number"] for event in events] == list(range(len(events)))
            assert "".join(e.get("delta", "") for e in events).split() == list(map(str, range(20)))
            assert events[-1]["response"] == await here.ended(followed)
            assert await there.replay(followed, 7) == events[8:]

            cancelled = await begin(there, 10_000)
            async with await here.responses.retrieve(cancelled, stream=True) as stream:
                await read_until(stream)
                with trio.fail_after(30):  # before the grace is over: the signal did it
                    assert (await here.responses.cancel(cancelled)).status == "cancelled"
                *_, closed, last = [event async for event in stream]
            assert (closed.item.status, last.response.status) == ("incomplete", "cancelled")

            await here.responses.delete(cancelled)
            assert redis.client().keys(f"*{followed}") and not redis.client().keys(f"*{cancelled}")

            # Without Redis a reader is told so, and a cancellation goes through the store.
            unheard = await begin(there, 10_000)
            async with here.http.stream("GET", f"/responses/{unheard}?stream=true") as reply:
                redis.stop()
                error = events_of((await reply.aread()).decode())[-1]
            assert error["code"] == error["error"]["code"] == "storage_error"
            assert (await here.responses.cancel(unheard)).status == "cancelled"
            redis.start()

            killed = await begin(there, 10_000)
            unwatched = await there.create(input="10000", background=True)
            async with await here.responses.retrieve(killed, stream=True) as stream:
                events = await read_until(stream)
                process.kill()
                with pytest.raises(openai.APIError, match="server stopped"):
                    async for event in stream:
                        events.append(event)
            assert [event.sequence_number for event in events] == list(range(len(events)))
            (last,) = await here.replay(killed, len(events))
            assert (last["type"], last["sequence_number"]) == ("response.failed", len(events) + 1)
            assert (await here.ended(unwatched["id"]))["error"]["code"] == "server_error"
