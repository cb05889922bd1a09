"""A course folder searched with no database, for the command line.

It goes the same way as a served course, over an SQLite file in the user's cache folder.
"""

import hashlib
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from tutorium.course.indexing.embedding import Embedder, model_name
from tutorium.course.indexing.live import LiveCourse
from tutorium.course.settings import CourseError, CourseSettings, SearchSettings
from tutorium.db.course import News

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS pages (id TEXT PRIMARY KEY, fingerprint TEXT, entry TEXT);
CREATE TABLE IF NOT EXISTS vectors (digest BLOB, model TEXT, vector BLOB, UNIQUE (digest, model));
"""


@asynccontextmanager
async def read_course(
    settings: CourseSettings, search: SearchSettings, report: Callable[[str], None]
) -> AsyncIterator[LiveCourse]:
    """The folder as it is now, with all its vectors made. Raises `CourseError`."""
    if settings.folder is None:
        raise CourseError(f"the course {settings.id} has no folder")
    name = model_name(search, settings)
    async with AsyncExitStack() as stack:
        course = LiveCourse(_Cache(stack.enter_context(closing(_connect(settings)))), report)
        embedder = None if name is None else Embedder(name, search, report)
        await course.configure(settings, embedder)
        if embedder is None:
            report("  Searching by words only, as embeddings are off")
        else:
            stack.push_async_callback(embedder.aclose)
            await course.embed()
        yield course


def _connect(settings: CourseSettings) -> sqlite3.Connection:
    root = Path(settings.folder or "").expanduser().absolute()
    # Runs under other settings get a file of their own, so they can go on side by side.
    key = hashlib.sha256(os.fsencode(root) + ascii(settings).encode()).hexdigest()[:24]
    try:
        folder = user_cache_path("tutorium") / "search"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _prepared(str(folder / f"{key}.sqlite") if root.exists() else ":memory:")
    except (OSError, sqlite3.Error):  # a read-only home makes it slower, no more
        return _prepared(":memory:")


def _prepared(file: str) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=30)
    connection.executescript(_SCHEMA)
    return connection


class _Cache:
    """A `IndexStore`. It blocks, which suits a command that has nothing else to do."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    async def version(self) -> None:
        return None

    async def folder(self) -> None:
        return None  # so a folder that has gone is never answered from the cache

    async def set_folder(self, folder: str) -> None:
        pass

    async def fingerprints(self) -> dict[str, str]:
        return dict(self._connection.execute("SELECT id, fingerprint FROM pages"))

    async def news(self, since: int) -> News:
        every = await self.fingerprints()
        return News(0, len(every), every)

    async def entries(self, ids: Sequence[str]) -> list[str]:
        sql = "SELECT entry FROM pages WHERE id = ?"
        return [entry for id in ids for (entry,) in self._connection.execute(sql, [id])]

    async def put_pages(self, pages: Sequence[tuple[str, str, str]]) -> None:
        self._write("REPLACE INTO pages VALUES (?, ?, ?)", pages)

    async def remove_pages(self, ids: Sequence[str]) -> int:
        return self._write("DELETE FROM pages WHERE id = ?", [[id] for id in ids])

    async def vectors(self, model: str, digests: Sequence[bytes]) -> dict[bytes, bytes]:
        sql = "SELECT digest, vector FROM vectors WHERE digest = ? AND model = ?"
        return dict(row for each in digests for row in self._connection.execute(sql, [each, model]))

    async def put_vectors(self, model: str, vectors: Mapping[bytes, bytes]) -> None:
        rows = [(digest, model, vector) for digest, vector in vectors.items()]
        self._write("REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    async def prune_vectors(self, keep: Sequence[bytes]) -> None:
        stored = {digest for (digest,) in self._connection.execute("SELECT digest FROM vectors")}
        self._write("DELETE FROM vectors WHERE digest = ?", [[each] for each in stored - {*keep}])

    def _write(self, sql: str, rows: Sequence[Sequence[Any]]) -> int:
        with self._connection:
            return self._connection.executemany(sql, rows).rowcount
