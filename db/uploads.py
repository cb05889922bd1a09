"""Teachers' uploads.

An upload's bytes are a *blob* of chunks, so that no statement is large or holds a connection for
long. The upload exists, whole, from the moment that its row names the blob.
"""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias
from uuid import UUID

import msgspec

from tutorium.db.postgres.queries import load_queries
from tutorium.db.transaction import Params, Row

# An incoming upload is published as soon as it has been read, and a draft when its teacher says so.
Stage: TypeAlias = Literal["published", "incoming", "draft"]
Execute: TypeAlias = Callable[[str, Params], Awaitable[list[Row]]]

_SQL = load_queries("uploads")


class Upload(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    stage: Stage
    blob: UUID
    size: int
    digest: str
    uploaded_at: datetime
    as_written: bool = False  # a teacher wrote it for learners, so nothing in it is hidden
    pruned: bool = False  # it is known to hold no data of a Moodle backup's users
    refusal: str | None = None  # why it will never be published; its bytes are gone
    changes: str | None = None  # JSON: how its pages differ from its predecessor's


class Usage(NamedTuple):
    """Of a course's uploads, apart from those at some path."""

    files: int
    size: int
    digests: Mapping[Stage, str]  # of those at that path


class UploadTable:
    """One course's rows. No statement here can reach another's."""

    def __init__(self, execute: Execute, course_id: str) -> None:
        self._execute, self._course = execute, course_id

    async def all(self) -> list[Upload]:
        """Oldest first."""
        return msgspec.json.decode((await self._run("uploads"))[0][0], type=list[Upload])

    async def usage(self, path: str) -> Usage:
        return Usage(*(await self._run("usage", path=path))[0])

    async def put_chunk(self, blob: UUID, number: int, data: bytes) -> None:
        await self._run("put_chunk", blob=blob, number=number, data=data)

    async def chunk(self, blob: UUID, number: int) -> bytes:
        """Empty past the blob's end."""
        rows = await self._run("chunk", blob=blob, number=number)
        return rows[0][0] if rows else b""

    async def discard(self, blobs: Iterable[UUID]) -> None:
        """Delete those of these blobs that no upload needs."""
        await self._run("discard", blobs=list(blobs))

    async def sweep_chunks(self) -> None:
        await self._run("sweep_chunks")

    async def replace(self, old: Iterable[tuple[str, Stage]], new: Collection[Upload] = ()) -> None:
        """Remove the uploads at `old` paths and stages, and put `new` ones. Needs a transaction."""
        keys = [*old, *((each.path, each.stage) for each in new)]
        paths, stages = [path for path, _ in keys], [stage for _, stage in keys]
        removed = await self._run("remove", paths=paths, stages=stages)
        if new:
            await self._run("add", uploads=msgspec.json.encode([*new]).decode())
        if removed:
            await self.discard(blob for (blob,) in removed)

    async def _run(self, name: str, **values: object) -> list[Row]:
        return await self._execute(_SQL[name], values | {"course": self._course})
