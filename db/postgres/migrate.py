"""Bringing a database up to date at start: numbered migrations, then today's SQL functions."""

from importlib.resources import files

from tutorium.core.errors import StorageError
from tutorium.db.postgres.pool import Database

_LOCK = 0x7475746F72  # any number that no other program on the database locks


def migrations() -> dict[int, str]:
    folder = files("tutorium.db") / "migrations"
    return {
        int(file.name.partition("_")[0]): file.read_text(encoding="utf-8")
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".sql")
    }


def schema(part: str) -> str:
    """The text of `schema/PART.sql`."""
    return (files("tutorium.db") / "schema" / f"{part}.sql").read_text(encoding="utf-8")


async def migrate(database: Database) -> None:
    """Apply what is missing, all or nothing. Processes that start together take turns."""
    known = migrations()
    async with database.transaction() as transaction:
        await transaction.execute("SELECT pg_advisory_xact_lock(%s)", [_LOCK])
        # IF NOT EXISTS would ask for CREATE on the database even when the schema is there.
        if not await transaction.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'tutorium'"):
            await transaction.execute("CREATE SCHEMA tutorium")
        await transaction.execute(
            "CREATE TABLE IF NOT EXISTS tutorium.migrations"
            " (number integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"
        )
        rows = await transaction.execute("SELECT number FROM tutorium.migrations")
        applied = {number for (number,) in rows}
        if applied - known.keys():
            raise StorageError("the database was written by a newer Tutorium; upgrade this one")
        for number, sql in known.items():
            if number not in applied:
                await transaction.execute(sql)
                await transaction.execute(
                    "INSERT INTO tutorium.migrations (number) VALUES (%s)", [number]
                )
        await transaction.execute(schema("functions"))
