"""A course's stored material. What its JSON holds is not this layer's business.

A *source* lists files, and names a *reading* for each. A reading never changes, and is of no effect
until a source names it. So any amount can be read beside what is served, and replace it at once.
"""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from uuid import UUID

import msgspec

from tutorium.core.errors import NotFound, StorageError
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries
from tutorium.db.transaction import Row
from tutorium.db.uploads import Execute, Upload, UploadTable

_SQL = load_queries("course")
_CHUNK = 4 << 20


class StoredCourse(msgspec.Struct, frozen=True):
    version: str | None = None  # changes with every write; None if there is no such course
    folder: str | None = None  # where the files of the source "folder" were found
    # By name, a version and the content. That is None if the reader knew this version.
    sources: dict[str, tuple[str, str | None]] = {}
    uploads: list[Upload] = []  # oldest first
    switches: dict[str, str] = {}


async def released_courses(database: Database) -> list[str]:
    """Those that still have pages in the form of an earlier release."""
    return [id for (id,) in await database.execute(_SQL["released_courses"])]


class _Rows:
    """One course's rows. No statement here can reach another's."""

    def __init__(self, execute: Execute, course_id: str) -> None:
        self.id, self.uploads = course_id, UploadTable(execute, course_id)
        self._execute = execute

    async def put_reading(
        self, key: str, outcome: str, document: str | None, album: bytes | None = None
    ) -> None:
        await self._run("put_reading", key=key, outcome=outcome, document=document, album=album)

    async def original(self, source: str) -> bytes | None:
        rows = await self._run("original", name=source)
        return rows[0][0] if rows else None

    async def _run(self, statement: str, **values: object) -> list[Row]:
        return await self._execute(_SQL[statement], values | {"course": self.id})


class CourseChange(_Rows):
    """Writes that take effect together, with no other writer in between."""

    def __init__(self, execute: Execute, course_id: str) -> None:
        super().__init__(execute, course_id)
        self._dropped: set[str] = set()  # readings that may be needed no longer

    async def put_source(
        self, name: str, content: str, readings: Collection[str], original: bytes | None = None
    ) -> None:
        await self.remove_source(name)
        values = {"content": content, "readings": [*{*readings}], "original": original}
        if not await self._run("add_source", name=name, **values):
            raise StorageError("a file has to be read again")
        self._dropped.difference_update(readings)

    async def remove_source(self, name: str) -> bool:
        rows = await self._run("remove_source", name=name)
        self._dropped.update(*(readings for (readings,) in rows))
        return bool(rows)

    async def set_folder(self, folder: str) -> None:
        await self._run("set_folder", folder=folder)

    async def switches(self) -> dict[str, str]:
        return dict(await self._run("switches"))

    async def put_switch(self, item: str, switch: str | None) -> None:
        await self._run("put_switch" if switch else "remove_switch", item=item, switch=switch)

    async def remove_released_pages(self) -> int:
        return int((await self._run("remove_released_pages"))[0][0])


class CourseStore(_Rows):
    def __init__(self, database: Database, course_id: str) -> None:
        super().__init__(database.execute, course_id)
        self._database = database

    async def make(self) -> None:
        """No other write makes a course, so none that comes late can bring a removed one back."""
        await self._run("make")

    async def remove(self) -> bool:
        return bool(await self._run("remove"))

    @asynccontextmanager
    async def change(self) -> AsyncIterator[CourseChange]:
        """Raises `NotFound` if the course has been removed."""
        async with self._database.transaction() as transaction:
            change = CourseChange(transaction.execute, self.id)
            if not await change._run("change"):
                raise NotFound("The course has been removed.")
            yield change
            if change._dropped:
                await change._run("sweep_readings", dropped=[*change._dropped])

    async def version(self) -> str | None:
        rows = await self._run("version")
        return rows[0][0] if rows else None

    async def read(self, known: Iterable[str] = ()) -> StoredCourse:
        """`known` are versions of sources, whose content is then left out."""
        rows = await self._run("read", known=list(known))
        return msgspec.json.decode(rows[0][0], type=StoredCourse) if rows else StoredCourse()

    async def claim(self, node: UUID) -> bool:
        """Become the node that reads the uploads, unless another living one is. This only spares
        work: two readers would come to the same result."""
        return bool(await self._run("claim", node=node))

    async def release(self, node: UUID) -> None:
        await self._run("release", node=node)

    async def copy_readings(self, course_id: str, keys: Iterable[str]) -> None:
        await self._run("copy_readings", source=course_id, keys=list(keys))

    async def outcomes(self, keys: Sequence[str]) -> dict[str, str]:
        return dict(await self._run("outcomes", keys=list(keys)))

    async def documents(self, keys: Sequence[str]) -> dict[str, str]:
        return dict(await self._run("documents", keys=list(keys)))

    async def album_chunk(self, key: str, number: int) -> bytes | None:
        rows = await self._run("album_chunk", key=key, start=number * _CHUNK, size=_CHUNK)
        return rows[0][0] if rows else None

    async def released_pages(self) -> list[str]:
        return [entry for (entry,) in await self._run("released_pages")]

    async def vectors(self, model: str, digests: Sequence[bytes]) -> dict[bytes, bytes]:
        return dict(await self._run("vectors", model=model, digests=list(digests)))

    async def put_vectors(self, model: str, vectors: Mapping[bytes, bytes]) -> None:
        await self._run("put_vectors", model=model, digests=[*vectors], vectors=[*vectors.values()])

    async def prune_vectors(self, keep: Sequence[bytes]) -> None:
        await self._run("prune_vectors", digests=list(keep))
