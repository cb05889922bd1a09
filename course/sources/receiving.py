"""Taking a file into the store, within the limits."""

import hashlib
import re
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal
from uuid import UUID, uuid4

import msgspec
import trio

from tutorium.core.errors import NotFound, StorageError
from tutorium.core.telemetry import tolerate
from tutorium.course.document import LeftOut
from tutorium.course.entry import Entry, folders_of
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.sources.kinds import MAX_DEPTH, MAX_FILE_MB, is_archive
from tutorium.course.sources.survey import SourceFile, Surveyor
from tutorium.course.sources.tree import File, Scratch, normal
from tutorium.db.course import CourseStore
from tutorium.db.uploads import Stage, Upload, Usage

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
    store: CourseStore,
    settings: CourseSettings,
    known: Sequence[Entry],
    path: str,
    body: AsyncIterable[bytes],
    limits: Limits,
    *,
    stage: Stage,
    declared: int = 0,
    as_written: bool = False,
) -> Receipt:
    """Stores all of it or nothing. A `declared` size past a limit is refused before any is taken.

    `known` are the entries of the uploads so far. Raises `CourseError`.
    """
    path, table = checked_path(path), store.uploads
    for archive in filter(is_archive, reversed(folders_of(path))):
        if not (await table.usage(archive)).digests:
            raise CourseError("a file can be put inside an archive only once that is uploaded")
        break
    usage = await table.usage(path)
    await table.sweep_chunks()

    def check(size: int) -> None:
        # An export's next edition may yet turn out to take another's room.
        admit(limits, path, size, Usage(0, 0, {}) if _EDITION.search(path) else usage)

    check(declared)
    with closing(Scratch()) as scratch:
        file, size, refusal = scratch.path("received"), 0, None
        async with await trio.open_file(file, "wb") as output:
            async for data in body:
                check(size := size + len(data))
                await output.write(data)
        if is_archive(path):
            try:
                file = await trio.to_thread.run_sync(pruned_archive, file, scratch)
                path = await trio.to_thread.run_sync(_edition_path, path, file, settings, known)
            except LeftOut as error:
                if usage.digests or _predecessors(path, known):
                    raise CourseError(f"{error}, so the earlier version stays") from None
                refusal = str(error)
        async with (
            stored_blob(store, None if refusal else file) as (blob, size, digest),
            store.change() as change,
        ):
            admit(limits, path, size, usage := await change.uploads.usage(path))
            upload = Upload(
                path=path,
                stage=stage,
                blob=blob,
                size=size,
                digest=digest,
                uploaded_at=datetime.now(UTC),
                as_written=as_written,
                pruned=is_archive(path),
                refusal=refusal,
            )
            coming = usage.digests.get("incoming") or usage.digests.get("published")
            is_needless = stage == "draft" and coming == digest
            await change.uploads.replace([(path, "draft")], [] if is_needless else [upload])
    if not usage.digests:
        return Receipt(path, size, "added")
    latest = usage.digests.get("draft") if stage == "draft" else None
    return Receipt(path, size, "unchanged" if (latest or coming) == digest else "replaced")


@asynccontextmanager
async def stored_blob(
    store: CourseStore, file: Path | None
) -> AsyncIterator[tuple[UUID, int, str]]:
    """A file's blob, size and digest. The blob is discarded unless the block gives it an upload."""
    blob, size, digest = uuid4(), 0, hashlib.sha256()
    try:
        if file is not None:
            async with await trio.open_file(file, "rb") as opened:
                while chunk := await opened.read(CHUNK_BYTES):
                    await store.uploads.put_chunk(blob, size // CHUNK_BYTES, chunk)
                    digest.update(chunk)
                    size += len(chunk)
        yield blob, size, digest.hexdigest()
    except StorageError:
        if await store.version() is None:
            raise NotFound("The course has been removed.") from None
        raise
    finally:
        with (
            trio.move_on_after(CLEANUP_SECONDS, shield=True),
            tolerate("a broken upload was left for the next to sweep", StorageError),
        ):
            await store.uploads.discard([blob])


def pruned_archive(file: Path, scratch: Scratch) -> Path:
    """The archive without any Moodle backup's users. Blocks; raises `LeftOut` if it is damaged."""
    from tutorium.course.sources.exports.pruning import prune_archive  # it loads large libraries

    target = scratch.path("pruned")
    return target if prune_archive(file, target) else file


def admit(limits: Limits, path: str, size: int, usage: Usage) -> None:
    kind, most = "A file", limits.file_bytes
    if is_archive(path):
        kind, most = "An archive", limits.archive_bytes
    if size > most:
        raise TooLarge(f"{kind} may have at most {most >> 20:,} MB; leave its videos out")
    if usage.size + size > limits.course_bytes:
        raise TooLarge(f"A course's uploads may have at most {limits.course_bytes >> 20:,} MB")
    if usage.files >= limits.files:
        raise TooLarge(f"A course may have at most {limits.files:,} uploads; pack them as zips")


def _predecessors(path: str, known: Sequence[Entry]) -> set[str]:
    """The uploads that have this name, but for what marks an edition."""
    uploads = {each.upload for each in known if each.upload}
    return {each for each in uploads if _EDITION.sub("", each) == _EDITION.sub("", path)}


def _edition_path(path: str, file: Path, settings: CourseSettings, known: Sequence[Entry]) -> str:
    """The path of the export that this one is the next edition of, or else its own. Blocks."""
    uploads = {each.upload for each in known if each.upload and is_archive(each.upload)}
    namesakes = _predecessors(path, known)
    if path in uploads or not (namesakes or any(each.place.export for each in known)):
        return path
    with closing(Surveyor(settings)) as surveyor:
        files = [each for each in surveyor.survey(File(file)).files if not each.left_out]
    for upload in sorted(uploads):
        old = [each for each in known if each.upload == upload and each.digest]
        own = _identities(old, upload, upload in namesakes)
        shared = sum(
            not own.isdisjoint(_identities([each], "", upload in namesakes)) for each in files
        )
        if 2 * shared > len(old) > 0:  # most of the old one is in it, so little can be lost
            return upload
    return path


def _identities(files: Sequence[Entry | SourceFile], upload: str, is_namesake: bool) -> set[object]:
    """An item's id counts within its LMS course. With none named, the archives' names count."""
    found: set[object] = set()
    for each in files:
        place, path = each.place, each.path.removeprefix(f"{upload}/")
        if place.export and place.item:
            found.add((place.export, place.item))
        elif is_namesake:
            found.add(each.digest if isinstance(each, Entry) else each.file.digest)
            if place.item:
                found.add((place.course, place.item, place.title or path))
    return found
