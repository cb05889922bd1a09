"""A node's inbox in Redis."""

import random
from contextlib import asynccontextmanager
from uuid import uuid4

import trio

from tutorium.db.bridge import open_bridge
from tutorium.db.redis import bus
from tutorium.db.redis.streams import open_redis


@asynccontextmanager
async def two_ends(redis):
    """A function that sends, and the bus of the node that it sends to."""
    async with open_bridge() as bridge, open_redis(bridge, redis.url) as client:
        node, sender = uuid4(), bus.RedisBus(client, uuid4())
        yield lambda payloads: sender.send(node, payloads), bus.RedisBus(client, node)


async def read_until(inbox, last):
    received = []
    with trio.fail_after(60):
        while received[-1:] != [last]:
            received += await inbox.receive()
    return received


async def test_frames_of_any_size_arrive_whole_and_in_order(redis):
    chance = random.Random(1)
    sizes = [0, 1, *range(bus.ENTRY_BYTES - 8, bus.ENTRY_BYTES + 2), 3_000_000]
    frames = [chance.randbytes(size) for size in sizes]
    async with two_ends(redis) as (send, inbox):
        for frame in frames:
            await send([frame])
        await send([*frames, b"last"])
        assert await read_until(inbox, b"last") == [*frames, *frames, b"last"]


async def test_a_busy_nodes_inbox_holds_three_seconds_of_frames(redis):
    frames = [b"%0330d" % number for number in range(3 * 5_000)]
    assert len(frames) <= bus.INBOX_LENGTH  # also if each comes alone
    async with two_ends(redis) as (send, inbox):
        for start in range(0, len(frames), 50):
            await send(frames[start : start + 50])
        assert await read_until(inbox, frames[-1]) == frames


async def test_an_unread_inbox_is_bounded_in_bytes_and_loses_only_whole_frames(redis):
    frames = [bytes([number]) * 700_001 for number in range(64)]  # 45 MB
    async with two_ends(redis) as (send, inbox):
        for frame in frames:
            await send([frame])
        with redis.client() as client:
            [key] = client.keys()
            print("TIME bytes in a full inbox:", client.memory_usage(key, samples=0))
            assert client.memory_usage(key, samples=0) < 36_000_000
            assert 0 < client.ttl(key) <= bus.INBOX_SECONDS
        received = await read_until(inbox, frames[-1])
    assert 40 < len(received) < len(frames)
    assert received == frames[-len(received) :]
