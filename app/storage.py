"""Opening the configured database, or the embedded one, and the key to its secrets."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path

import trio

from tutorium.config.settings import ServerSettings
from tutorium.db.embedded.server import embedded_postgres
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import Database, open_database
from tutorium.db.postgres.store import PostgresStore
from tutorium.db.secret_key import FILE, SecretKey, find_key, make_key
from tutorium.db.stored_secrets import StoredSecrets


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


def other_key_line(data_dir: Path) -> str:
    return (
        "The database's secrets were encrypted with another secret key than this one. Every node"
        f" needs the same: set TUTORIUM_SECRET_KEY to it, or copy the first node's {FILE} to"
        f" {data_dir / FILE}. If it is lost, model keys and class codes must be given again, and"
        " the teacher's page says which. Nothing else is lost."
    )


async def open_secrets(
    server: ServerSettings, database: Database, report: Callable[[str], object]
) -> SecretKey:
    """The node's key, made if it has none. On return, no stored secret is plain text."""
    data_dir = Path(server.data_dir)
    found = await trio.to_thread.run_sync(find_key, server.secret_key, data_dir)
    key = found or await trio.to_thread.run_sync(make_key, data_dir)
    stored = StoredSecrets(database, key)
    if await stored.had_another_key():
        report(other_key_line(data_dir))
    elif not found and server.database_url:
        report(
            f"Stored secrets are encrypted with the new key in {data_dir / FILE}. Keep that file,"
            " and give any other node its text as TUTORIUM_SECRET_KEY."
        )
    await stored.encrypt_plain()
    return key
