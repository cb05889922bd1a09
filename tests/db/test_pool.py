import random

import pytest
import trio

from tutorium.db.errors import StorageError
from tutorium.db.pool import open_database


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


async def test_cancelled_callers_lose_no_connection(database_url):
    chance = random.Random(1)
    async with open_database(database_url, pool_size=5) as database:

        async def impatient():
            for _ in range(20):
                with trio.move_on_after(chance.uniform(0, 0.01)):
                    await database.execute("SELECT pg_sleep(0.002)")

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
