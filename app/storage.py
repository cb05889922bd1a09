"""Opening the configured database, or the embedded one."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path

import trio

from tutorium.config.settings import ServerSettings
from tutorium.db.embedded.server import embedded_postgres
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import Database, open_database
from tutorium.db.postgres.store import PostgresStore


@asynccontextmanager
async def open_storage(
    server: ServerSettings, report: Callable[[str], object], *, join: bool = False
) -> AsyncIterator[Database]:
    """A migrated database. With `join`, a server may be running on the data folder already."""
    blocking = ExitStack()

    async def stop_embedded() -> None:
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(blocking.close)

    async with AsyncExitStack() as stack:
        url = server.database_url
        if url is None:
            stack.push_async_callback(stop_embedded)
            embedded = embedded_postgres(Path(server.data_dir), join=join, report=report)
            url = await trio.to_thread.run_sync(lambda: blocking.enter_context(embedded))
        database = await stack.enter_async_context(open_database(url, pool_size=server.pool_size))
        await migrate(database)
        if server.database_url is None and not join:
            # This process alone serves the data folder, so there is no lease to wait out.
            await PostgresStore(database).forget_nodes()
        yield database
