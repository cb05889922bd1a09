import signal

import pytest
import trio

from support.redis_server import RedisServer
from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.db.bridge import open_bridge
from tutorium.db.redis import streams as module
from tutorium.db.redis.streams import START, open_redis

KEEP = {"max_length": 100, "ttl_seconds": 60}


async def test_a_blocked_reader_wakes_and_a_cancelled_one_leaves_no_stray_reply():
    with RedisServer() as server:
        async with open_bridge() as bridge, open_redis(bridge, server.url) as redis:
            for delay in range(20):
                with trio.move_on_after(delay / 2000):
                    await redis.read("other", START, seconds=30)

            async def write():
                await trio.sleep(0.05)
                await redis.append("key", [b"\0\xff", b"two"], **KEEP)

            async with trio.open_nursery() as nursery:
                nursery.start_soon(write)
                entries = await redis.read("key", START, seconds=30)
            assert [payload for _, payload in entries] == [b"\0\xff", b"two"]
            assert await redis.read("key", entries[0][0], seconds=0) == entries[1:]
            assert await redis.read("key", entries[1][0], seconds=0.01) == []
            assert 0 < server.client().ttl("key") <= 60


async def test_it_fails_while_redis_is_away_or_frozen_and_then_reconnects(monkeypatch):
    with RedisServer() as server:
        async with open_bridge() as bridge, open_redis(bridge, server.url) as redis:
            server.restart()
            await trio.sleep(0.05)
            await redis.append("key", [b"one"], **KEEP)
            server.process.send_signal(signal.SIGSTOP)
            with monkeypatch.context() as patch, pytest.raises(StorageUnavailable):
                patch.setattr(module, "REPLY_SECONDS", 0.1)
                await redis.ping()
            server.stop()
            with pytest.raises(StorageUnavailable):
                await redis.append("key", [b"two"], **KEEP)
            server.start()
            await redis.append("key", [b"three"], **KEEP)
            assert [entry[1] for entry in await redis.read("key", START, seconds=0)] == [b"three"]


async def test_a_bad_address_is_one_line_without_the_password():
    async def refusal(url):
        async with open_bridge() as bridge:
            with pytest.raises(StorageError) as caught:
                async with open_redis(bridge, url):
                    pass
        assert "hunter2" not in str(caught.value) and "\n" not in str(caught.value)
        return str(caught.value)

    with RedisServer(password="right") as server:
        url = server.url.replace("right", "hunter2")
        assert "password" in await refusal(url)
        assert "not a valid" in await refusal(url + "?colour=red")
        assert "not a valid" in await refusal(url.replace("hunter2", "hunter2/x"))
    assert "cannot reach Redis" in await refusal(url)
