"""One contract for every store, event log and cancellation signal."""

import uuid
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

import pytest
import trio
from msgspec.structs import replace

from tutorium.db.bridge import open_bridge
from tutorium.db.kit.redis import RedisCancelSignal, RedisEventLog
from tutorium.db.kit.store import PostgresResponseStore
from tutorium.db.redis.streams import open_redis
from tutorium.responses import MemoryCancelSignal, MemoryEventLog, MemoryStore, Record


def record(id, status="completed", text="Hi", **fields):
    output = [{"type": "message", "id": f"out_{id}", "content": text}]
    response = {"id": id, "status": status, "model": "m", "output": output, **fields}
    return Record(response, [{"type": "message", "id": f"in_{id}"}], ["before"], replayable=True)


def ids(records):
    return [record.id for record in records]


async def keeps_callers_apart(store):
    mine = record("a", "in_progress", conversation={"id": "c"})
    assert await store.create("ann", mine, 60)
    assert not await store.create("ann", record("a"), 60)
    assert await store.get("bob", ["a"]) == []
    assert await store.in_conversation("bob", "c") == await store.with_items("bob", ["in_a"]) == []
    assert not await store.update("bob", record("a").response, 60)
    assert await store.create("bob", record("a"), 60)
    await store.delete("bob", "a")
    assert await store.get("bob", ["a"]) == []
    assert await store.get("ann", ["a"]) == [mine]


async def lets_the_first_ending_stand(store):
    await store.create("ann", record("b", "queued"), 0)
    await trio.sleep(0.002)
    assert (await store.get("ann", ["b"]))[0].abandoned
    assert await store.update("ann", record("b", "in_progress").response, 60)
    assert not (await store.get("ann", ["b"]))[0].abandoned
    assert await store.update("ann", record("b", "cancelled").response, 0)
    assert not await store.update("ann", record("b", "completed").response, 0)
    assert not await store.update("ann", record("b", "in_progress").response, 60)
    assert await store.get("ann", ["b"]) == [record("b", "cancelled")]
    await store.delete("ann", "b")
    assert not await store.update("ann", record("b").response, 0)


async def finds_in_order(store):
    for id in "zyx":
        await store.create("cy", record(id, "in_progress", conversation={"id": "c"}), 60)
    await store.create("cy", record("w", conversation={"id": "d"}), 60)
    grown = record("z", conversation={"id": "c"}, output=[{"id": "new"}])
    await store.update("cy", grown.response, 0)
    assert ids(await store.get("cy", ["x", "none", "z", "y"])) == ["x", "z", "y"]
    assert ids(await store.in_conversation("cy", "c")) == ["z", "y", "x"]
    assert ids(await store.with_items("cy", ["in_w", "out_x", "new", "none"])) == ["z", "x", "w"]


async def takes_any_text(store):
    odd = "\0'%s\\" + uuid.uuid4().hex * 300
    stored = record("t", text="a\0b\ud83d 😀", conversation={"id": odd}, model=odd)
    stored.input.append({"id": odd})
    await store.create(odd + "\ud83d", stored, 0)
    (found,) = await store.in_conversation(odd + "\ud83d", odd)
    assert found.response["output"][0]["content"] == "a\0b\ufffd 😀"
    assert await store.with_items(odd + "\ud83d", [odd]) == [found]


async def gives_a_rerun_to_one_claimant(store):
    for id, lease_seconds in (("alive", 60), ("done", 0), ("lost", 0)):
        await store.create("di", replace(record(id, "queued"), rerun={"of": id}), lease_seconds)
    await store.update("di", record("done").response, 0)
    await trio.sleep(0.002)
    assert (await store.claim(60)).rerun == {"of": "lost"}
    assert await store.claim(60) is None
    assert await store.get("di", ["done", "lost"]) == [record("done"), record("lost", "queued")]


STORE_CONTRACT = [
    gives_a_rerun_to_one_claimant,
    keeps_callers_apart,
    lets_the_first_ending_stand,
    finds_in_order,
    takes_any_text,
]


async def test_the_memory_store():
    for clause in STORE_CONTRACT:
        await clause(MemoryStore())


async def test_the_postgres_store(database):
    store = PostgresResponseStore(database)
    for clause in STORE_CONTRACT:
        await clause(store)
    await store.prune(timedelta(hours=1))
    assert ids(await store.get("cy", "zyxw")) == ["z", "y", "x", "w"]
    await store.prune(timedelta(0))
    assert ids(await store.get("cy", "zyxw")) == ["y", "x"]  # they still run


@pytest.fixture(params=["memory", "redis"])
def seams(request, redis_server):
    @asynccontextmanager
    async def open_seams():
        if request.param == "memory":
            yield MemoryEventLog, MemoryCancelSignal
            return
        redis_server.flush()
        async with open_bridge() as bridge, open_redis(bridge, redis_server.url) as redis:
            yield partial(RedisEventLog, redis), partial(RedisCancelSignal, redis)

    return open_seams


async def soon(action, *arguments):
    await trio.sleep(0.02)
    await action(*arguments)


async def test_an_event_log(seams):
    async with seams() as (make_log, _), trio.open_nursery() as nursery:
        log = make_log()
        assert (await log.read("k", -1, 0), await log.last("k")) == ([], None)
        nursery.start_soon(soon, log.append, "k", 0, [b"a", b"b"])
        assert await log.read("k", -1, 30) == [(0, b"a"), (1, b"b")]
        await log.append("k", 1, [b"b", b"c"])  # as after a lost reply
        assert await log.read("k", 0, 0) == [(1, b"b"), (2, b"c")]
        assert await log.read("k", 2, 0.01) == await log.read("k", 99, 0) == []
        assert (await log.last("k"), await log.last("other")) == ((2, b"c"), None)
        await log.delete("k")
        await log.append("k", 3, [b"d"])
        assert await log.read("k", -1, 0) == [(3, b"d")]

        brief = make_log(ttl_seconds=0.01)
        await brief.append("brief", 0, [b"a"])
        await trio.sleep(0.03)
        assert await brief.last("brief") is None


async def test_a_cancel_signal(seams):
    async def heard(signal, key):
        with trio.move_on_after(0.05):
            await signal.wait(key)
            return True
        return False

    async with seams() as (_, make_signal), trio.open_nursery() as nursery:
        signal = make_signal()
        nursery.start_soon(signal.wait, "k")
        nursery.start_soon(soon, signal.send, "k")
        await signal.wait("k")
        await signal.wait("k")
        assert not await heard(signal, "other")
        await signal.send("cleared")
        await signal.clear("cleared")
        assert not await heard(signal, "cleared")
        brief = make_signal(ttl_seconds=0.01)
        await brief.send("brief")
        await trio.sleep(0.03)
        assert not await heard(brief, "brief")


async def test_memory_is_bounded_in_time_and_size(autojump_clock):
    store = MemoryStore(ttl_seconds=60, max_bytes=500)
    log, signal = MemoryEventLog(max_bytes=10), MemoryCancelSignal(max_signals=2)
    for id in "abc":
        await store.create("", record(id), 0)
        await log.append(id, 0, [b"four"])
        await signal.send(id)
    assert ids(await store.get("", "abc")) == ["b", "c"]
    assert [bool(await log.last(id)) for id in "abc"] == [False, True, True]
    with pytest.raises(trio.TooSlowError), trio.fail_after(61):
        await signal.wait("a")
    assert await store.get("", "abc") == []
