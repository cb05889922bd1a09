import asyncio
import random

import pytest
import trio
from psycopg_pool import AsyncConnectionPool

from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.db.postgres.pool import open_database


async def test_a_transaction_that_raises_leaves_nothing(database):
    await database.execute("CREATE TABLE t (n int)")
    with pytest.raises(ZeroDivisionError):
        async with database.transaction() as transaction:
            await transaction.execute("INSERT INTO t VALUES (1)")
            raise ZeroDivisionError
    assert await database.execute("SELECT * FROM t") == []


async def test_a_swallowed_error_does_not_pass_for_a_commit(database):
    with pytest.raises(StorageError, match="statement of the transaction failed"):
        async with database.transaction() as transaction:
            with pytest.raises(StorageError):
                await transaction.execute("SELECT 1 / 0")


@pytest.mark.parametrize("ways", [["execute"], ["call"], ["execute", "call"]])
async def test_cancelled_callers_lose_no_connection(database_url, ways):
    chance = random.Random(1)
    async with open_database(database_url, pool_size=5) as database:

        async def impatient():
            for _ in range(20):
                with trio.move_on_after(chance.uniform(0, 0.01)):
                    await getattr(database, chance.choice(ways))("SELECT pg_sleep(0.002)")

        async with trio.open_nursery() as nursery:
            for _ in range(50):
                nursery.start_soon(impatient)

        backends = set()
        all_in = trio.Event()

        async def hold():
            async with database.transaction() as transaction:
                backends.update(await transaction.execute("SELECT pg_backend_pid()"))
                if len(backends) == 5:
                    all_in.set()
                await all_in.wait()

        with trio.fail_after(20):
            async with trio.open_nursery() as nursery:
                for _ in range(5):
                    nursery.start_soon(hold)
        assert len(backends) == 5


async def test_a_cancellation_while_a_connection_goes_back_does_not_lose_it(
    database_url, monkeypatch
):
    putconn = AsyncConnectionPool.putconn

    async def suspending(pool, connection):  # as the real one may, when it has a waiter
        caller.cancel()
        await asyncio.sleep(0.01)
        await putconn(pool, connection)

    monkeypatch.setattr(AsyncConnectionPool, "putconn", suspending)
    async with open_database(database_url, pool_size=1) as database:
        for _ in range(3):  # more than it has connections
            with trio.CancelScope() as caller:
                await database.execute("SELECT 1")
        assert await database.execute("SELECT 2") == [(2,)]


async def test_a_call_carries_text_larger_than_a_socket_holds(database):
    text = "ä'$1\\".encode() * 1_000_000
    assert await database.call("SELECT $1::text", text) == text
    assert await database.call("SELECT 1 WHERE false") is None


async def test_a_call_whose_commit_fails_is_an_error(database):
    await database.execute("CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    with pytest.raises(StorageError, match="duplicate key") as raised:
        await database.call("INSERT INTO t VALUES (7), (7) RETURNING n")
    assert not isinstance(raised.value, StorageUnavailable) and "7" not in str(raised.value)


async def test_a_call_on_a_broken_connection_fails_alone(database):
    with pytest.raises(StorageUnavailable):
        await database.call("SELECT pg_terminate_backend(pg_backend_pid())")
    assert await database.call("SELECT 1") == b"1"


async def test_a_cancelled_call_leaves_nothing_waiting_for_a_lock(database):
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 't'::regclass"
    await database.execute("CREATE TABLE t (n int)")
    async with database.transaction() as transaction:
        await transaction.execute("LOCK t")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(database.call, "INSERT INTO t VALUES (1)")
            while not await transaction.execute(waiting):
                pass
            nursery.cancel_scope.cancel()
        with trio.fail_after(5):
            while await transaction.execute(waiting):
                pass
    assert await database.execute("SELECT * FROM t") == []


async def test_an_urgent_statement_passes_a_full_pool(database_url):
    async with open_database(database_url, pool_size=1) as database, database.transaction():
        with trio.move_on_after(0.1) as waiting:
            await database.execute("SELECT 1")
        assert waiting.cancelled_caught
        assert await database.execute("SELECT 2", urgent=True) == [(2,)]


async def test_queries_work_from_a_task_started_before_the_pool(database_url, nursery):
    send, receive = trio.open_memory_channel(0)
    rows = []
    done = trio.Event()

    async def handler():
        rows.extend(await (await receive.receive()).execute("SELECT 7"))
        done.set()

    nursery.start_soon(handler)
    async with open_database(database_url) as database:
        await send.send(database)
        await done.wait()
    assert rows == [(7,)]
