"""A second process for test_processes.py: `counting_server.py DATABASE_URL REDIS_URL`."""

import sys
from functools import partial

import trio

from tutorium.db.kit.redis import RedisCancelSignal, RedisEventLog
from tutorium.db.kit.store import PostgresResponseStore
from tutorium.db.postgres.pool import open_database
from tutorium.db.redis.streams import open_redis
from tutorium.responses import Server, Settings


async def count(context, stream):
    async with stream.message() as message, message.text() as text:
        for number in range(int(context.text)):
            await text.write(f"{number} ")
            await trio.sleep(0.02)


async def main(database_url, redis_url):
    async with (
        open_database(database_url) as database,
        open_redis(database.bridge, redis_url) as redis,
        trio.open_nursery() as nursery,
    ):
        server = Server(
            count,
            Settings(lease_seconds=2),
            store=PostgresResponseStore(database),
            events=RedisEventLog(redis),
            cancellation=RedisCancelSignal(redis),
        )
        print(await nursery.start(partial(server.serve, port=0)), flush=True)


if __name__ == "__main__":
    trio.run(main, *sys.argv[1:])
