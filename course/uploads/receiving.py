"""Taking a file into the store, within the limits."""

import hashlib
import re
from collections.abc import AsyncIterable
from typing import Literal
from uuid import uuid4

import msgspec
import trio

from tutorium.core.errors import StorageError
from tutorium.core.telemetry import tolerate
from tutorium.course.settings import CourseError
from tutorium.course.sources.kinds import MAX_DEPTH, MAX_FILE_MB, is_archive
from tutorium.course.sources.tree import normal
from tutorium.db.uploads import UploadStore, Usage

CHUNK_BYTES = 1 << 20
MAX_PATH_BYTES = 1000
CLEANUP_SECONDS = 5

# What a browser, or Moodle, adds to the name of a course's next export.
_EDITION = re.compile(r"(?:-\d{8}-\d{4}(?:-n[uf]|-an)*)?(?: ?\(\d+\))?(?=\.(?:imscc|mbz)\Z)")


class Limits(msgspec.Struct, frozen=True):
    file_bytes: int = MAX_FILE_MB << 20
    archive_bytes: int = 1000 << 20
    course_bytes: int = 2000 << 20
    files: int = 5000


class Receipt(msgspec.Struct):
    path: str
    size: int
    outcome: Literal["added", "replaced", "unchanged"]


class TooLarge(CourseError):
    """An upload is past a limit."""


def checked_path(given: str) -> str:
    """Raises `CourseError`."""
    path = normal(given).replace("\\", "/")
    parts = path.split("/")
    if re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", path) or {"", ".", ".."} & {*parts}:
        raise CourseError("a path has no control characters, and no empty, '.' or '..' parts")
    if len(path.encode()) > MAX_PATH_BYTES or len(parts) > MAX_DEPTH:
        raise CourseError(f"a path has at most {MAX_PATH_BYTES:,} bytes and {MAX_DEPTH} parts")
    return path


async def receive(
    store: UploadStore,
    path: str,
    body: AsyncIterable[bytes],
    limits: Limits,
    *,
    declared: int = 0,
    as_written: bool = False,
) -> Receipt:
    """Stores all of it or nothing. A `declared` size past a limit is refused before any is taken.

    Raises `CourseError`.
    """
    path = checked_path(path)
    if any(map(is_archive, path.split("/")[:-1])):
        raise CourseError("a file cannot be put inside an archive; upload the archive again")
    if _EDITION.search(path) and path not in (paths := await store.paths()):
        same = (each for each in paths if _EDITION.sub("", each) == _EDITION.sub("", path))
        path = next(same, path)

    def admit(usage: Usage, size: int) -> None:
        kind, most = "A file", limits.file_bytes
        if is_archive(path):
            kind, most = "An archive", limits.archive_bytes
        if size > most:
            raise TooLarge(f"{kind} may have at most {most >> 20:,} MB; leave its videos out")
        if usage.size + size > limits.course_bytes:
            raise TooLarge(f"A course's uploads may have at most {limits.course_bytes >> 20:,} MB")
        if usage.files >= limits.files:
            raise TooLarge(f"A course may have at most {limits.files:,} uploads; pack them as zips")

    usage = await store.begin(path)
    admit(usage, declared)
    blob, digest, waiting = uuid4(), hashlib.sha256(), bytearray()
    size = number = 0
    try:
        async for data in body:
            size += len(data)
            admit(usage, size)
            digest.update(data)
            waiting += data
            if len(waiting) >= CHUNK_BYTES:
                await store.put_chunk(blob, number, bytes(waiting))
                number, waiting = number + 1, bytearray()
        if waiting:
            await store.put_chunk(blob, number, bytes(waiting))
        usage = await store.put(
            path,
            blob,
            size,
            digest.hexdigest(),
            as_written=as_written,
            admit=lambda usage: admit(usage, size),
        )
    except BaseException:
        with (
            trio.move_on_after(CLEANUP_SECONDS, shield=True),
            tolerate("a broken upload was left for the next to sweep", StorageError),
        ):
            await store.discard([blob])
        raise
    if usage.digest is None:
        return Receipt(path, size, "added")
    return Receipt(path, size, "unchanged" if usage.digest == digest.hexdigest() else "replaced")
