"""Teachers' uploads and switches.

An upload's bytes are a *blob* of chunks, so that no statement is large or holds a connection for
long. The upload exists, whole, from the moment that its row names the blob.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias
from uuid import UUID

import msgspec
from psycopg.rows import TupleRow

from tutorium.core.errors import StorageError
from tutorium.db.course import CourseStore
from tutorium.db.postgres.pool import Database
from tutorium.db.postgres.queries import load_queries

Visibility: TypeAlias = Literal["auto", "hidden", "shown", "scheduled"]

_SQL = load_queries("uploads")


class Switch(msgspec.Struct, frozen=True):
    """A teacher's word on a path. On a folder it can only hold back, never bring in."""

    visibility: Visibility = "auto"
    release: float | None = None  # when a scheduled page appears
    confirmed: bool = False  # learners may have it, though it looks like an exam


class Upload(msgspec.Struct, frozen=True):
    path: str
    blob: UUID
    size: int
    digest: str
    as_written: bool  # a teacher wrote it for learners, so nothing in it is hidden
    version: int  # of the course's uploads, once this one was put
    replaced: bool
    changes: str | None  # JSON: how its pages differ from those of the upload that it replaced
    uploaded_at: datetime


class UploadState(msgspec.Struct, frozen=True):
    version: int = 0  # rises whenever the uploads have to be read again
    read: int = 0  # the version that the stored pages come from
    uploads: list[Upload] = []
    switches: dict[str, Switch] = {}

    @property
    def unread(self) -> list[Upload]:
        return [each for each in self.uploads if each.version > self.read]


class Usage(NamedTuple):
    """Of a course's uploads, apart from the one at some path."""

    files: int
    size: int
    blob: UUID | None  # of the one at that path
    digest: str | None


class UploadStore:
    """One course's rows. No statement here can reach another's."""

    def __init__(self, database: Database, course_id: str) -> None:
        self._database = database
        self._course = {"course": course_id}

    async def state(self) -> UploadState:
        rows = await self._run("state")
        return msgspec.json.decode(rows[0][0], type=UploadState) if rows else UploadState()

    async def paths(self) -> list[str]:
        """Newest first."""
        return [path for (path,) in await self._run("paths")]

    async def begin(self, path: str) -> Usage:
        await self._run("begin")
        return Usage(*(await self._run("usage", path=path))[0])

    async def put_chunk(self, blob: UUID, number: int, data: bytes) -> None:
        await self._run("put_chunk", blob=blob, number=number, data=data)

    async def chunk(self, blob: UUID, number: int) -> bytes:
        """Empty past the blob's end."""
        rows = await self._run("chunk", blob=blob, number=number)
        return rows[0][0] if rows else b""

    async def discard(self, blobs: Sequence[UUID]) -> None:
        """Delete those of these blobs that no upload names."""
        await self._run("discard", blobs=list(blobs))

    async def put(
        self,
        path: str,
        blob: UUID,
        size: int,
        digest: str,
        *,
        as_written: bool,
        admit: Callable[[Usage], None],
    ) -> Usage:
        """`admit` may raise to refuse it, and no other upload can come in between."""
        values = {"path": path, "blob": blob, "size": size, "digest": digest, **self._course}
        async with self._database.transaction() as transaction:
            if not (advanced := await transaction.execute(_SQL["advance"], values)):
                raise StorageError("the course was removed during the upload")
            usage = Usage(*(await transaction.execute(_SQL["usage"], values))[0])
            admit(usage)
            values |= {"as_written": as_written, "version": advanced[0][0]}
            await transaction.execute(_SQL["put"], values)
            await transaction.execute(_SQL["discard"], values | {"blobs": [usage.blob or blob]})
        return usage

    async def remove(self, path: str) -> bool:
        """An upload, or all in a folder. Returns whether there was any."""
        values = {"path": path, **self._course}
        async with self._database.transaction() as transaction:
            await transaction.execute(_SQL["advance"], values)
            blobs = [blob for (blob,) in await transaction.execute(_SQL["remove"], values)]
            if blobs:
                await transaction.execute(_SQL["discard"], values | {"blobs": blobs})
        return bool(blobs)

    async def set_rules(self, rules: str) -> bool:
        """Have the uploads read again, if they were read under other rules. Returns whether so."""
        return bool(await self._run("set_rules", rules=rules))

    async def lease(self, reader: UUID, seconds: float) -> bool:
        """Become, or stay, the one node that reads the uploads."""
        return bool(await self._run("lease", reader=reader, seconds=seconds))

    def pages(self, reader: UUID) -> CourseStore:
        return CourseStore(self._database, self._course["course"], reader)

    async def release(self, reader: UUID) -> None:
        await self._run("release", reader=reader)

    async def finish(
        self, reader: UUID, version: int, rules: str, changes: Mapping[UUID, str]
    ) -> None:
        given = {"blobs": list(changes), "changes": list(changes.values())}
        await self._run("finish", reader=reader, version=version, rules=rules, **given)

    async def switch(
        self,
        path: str,
        visibility: Visibility | None,
        release: float | None,
        confirmed: bool | None,
    ) -> Switch:
        """None leaves `visibility`, with its `release`, or `confirmed` as it is."""
        given = {"visibility": visibility, "release": release, "confirmed": confirmed}
        return Switch(*(await self._run("switch", path=path, **given))[0])

    async def _run(self, name: str, **values: object) -> list[TupleRow]:
        return await self._database.execute(_SQL[name], values | self._course)
