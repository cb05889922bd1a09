"""The one crossing from Trio to asyncio, for psycopg's pool and the Redis client."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

import psycopg.waiting
import trio_asyncio

T = TypeVar("T")

# trio-asyncio replaces asyncio.get_running_loop when it is imported. A program that imported
# psycopg first has left it holding the original, which cannot see our loop.
vars(psycopg.waiting)["get_running_loop"] = asyncio.get_running_loop


class Bridge:
    """Holds its loop itself, so it works from tasks that were started outside `open_bridge`."""

    def __init__(self, loop: trio_asyncio.BaseTrioEventLoop) -> None:
        self._loop = loop

    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run asyncio code. Cancelling the caller cancels it, and waits for it to unwind."""

        async def call() -> T:
            return await work()

        result: T = await self._loop.run_aio_coroutine(call())
        return result


@asynccontextmanager
async def open_bridge() -> AsyncIterator[Bridge]:
    async with trio_asyncio.open_loop() as loop:
        yield Bridge(loop)
