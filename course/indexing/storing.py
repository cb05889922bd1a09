"""Reading the sources that changed, and storing an entry for every source."""

import hashlib
import os
import uuid
from collections.abc import Callable, Container, Sequence
from contextlib import aclosing, nullcontext

import msgspec
import trio

from tutorium.course.document import READER_VERSION, Entry
from tutorium.course.indexing.outline import remembered
from tutorium.course.indexing.reader_process import ReaderProcess, Reply, Request
from tutorium.course.indexing.syncing import HOSTED, ROWS_AT_ONCE, IndexStore, Progress, row
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.kinds import is_archive
from tutorium.course.sources.survey import Scan, Source
from tutorium.course.sources.tree import extension

SAVE_SECONDS = 2  # what has been read is stored this often, so that progress shows

_UPLOADED = "upload:"  # begins the fingerprint of a page that came from an upload
_FAILED = "failed:"
_PAGES = uuid.UUID("0d6c1f0e-5a57-4c59-9b0b-7f3f5b1c2a64")


@remembered
def page_id(course_id: str, path: str, *, uploaded: bool = False) -> str:
    return str(uuid.uuid5(_PAGES, f"{course_id}\n{'/' * uploaded}{path}"))


async def has_vanished(store: IndexStore, course_id: str, scan: Scan) -> bool:
    """Whether a folder has nothing to read, and none of the files that are stored of it.

    That is how an unmounted volume looks. Files that are there but hidden are a teacher's choice.
    """
    if any(each.verdict.is_read or is_archive(each.path) for each in scan.sources):
        return False
    stored = {id for id, mark in (await store.fingerprints()).items() if not _origin(mark)}
    there = {page_id(course_id, each.path): each.verdict for each in scan.sources}
    return bool(stored - there.keys()) and all(there[id].skipped for id in stored & there.keys())


async def store_files(
    store: IndexStore,
    settings: CourseSettings,
    scan: Scan,
    report: Callable[[str], None],
    *,
    retry: Container[str] = (),
    shared: ReaderProcess | None = None,
    uploaded: bool = False,
) -> None:
    """Make the folder's stored entries, or with `uploaded` the uploads', those of `scan`.

    Paths in `retry` are read again if their failure may have been the machine's, not theirs.
    A `shared` reader spares starting a process.
    """
    origin = _UPLOADED * uploaded
    wanted = await trio.to_thread.run_sync(_wanted, scan, settings, origin)
    stored = await store.fingerprints()
    if gone := [id for id in stored.keys() - wanted.keys() if _origin(stored[id]) == origin]:
        await store.remove_pages(gone)
    stale = [
        (id, mark, source)
        for id, (mark, source) in wanted.items()
        if stored.get(id)
        not in (origin + mark, origin + _FAILED * (source.path not in retry) + mark)
        and _origin(stored.get(id, "")) != HOSTED
    ]
    # What has become hidden goes first, and what is quick to store before what is slow to read.
    stale.sort(key=lambda each: (each[2].verdict.is_read, not each[2].verdict.hidden))
    progress = Progress(report, "Reading the course: {} files", len(stale))
    rows, due = [], trio.current_time() + SAVE_SECONDS
    async with nullcontext(shared) if shared else aclosing(ReaderProcess()) as reader:
        for done, (id, mark, source) in enumerate(stale, 1):
            verdict = source.verdict
            if verdict.is_read:
                reply = await reader.read(request_for(source, scan, settings))
            else:
                reply = Reply(
                    left_out=verdict.skipped or verdict.hidden, hidden=not verdict.skipped
                )
            entry = Entry(
                id=id,
                path=source.path,
                fingerprint=origin + _FAILED * reply.may_pass + mark,
                upload=source.upload,
                place=source.place,
                document=None if reply.hidden else reply.document,
                kept=reply.document if reply.hidden else None,
                left_out=reply.left_out,
                hidden=reply.hidden,
            )
            rows.append(row(entry))
            if len(rows) == ROWS_AT_ONCE or done == len(stale) or trio.current_time() > due:
                await store.put_pages(rows)
                rows, due = [], trio.current_time() + SAVE_SECONDS
            progress.reached(done)


def _origin(fingerprint: str) -> str:
    return next((each for each in (HOSTED, _UPLOADED) if fingerprint.startswith(each)), "")


def _wanted(scan: Scan, settings: CourseSettings, origin: str) -> dict[str, tuple[str, Source]]:
    """By id, each source with a digest of all that its entry depends on."""
    parts = _digest([(path, file.digest) for path, file in scan.parts.items()])
    wanted = {}
    for each in scan.sources:
        facts: Sequence[object] = (
            READER_VERSION,
            each.file.digest,
            each.verdict,
            each.place,
            each.upload,
            each.as_written,
            sorted(settings.show),
            settings.time_zone,
            parts if _takes_parts(each) else None,
        )
        wanted[page_id(settings.id, each.path, uploaded=bool(origin))] = _digest(facts), each
    return wanted


def _digest(facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:32]


def _takes_parts(source: Source) -> bool:
    return extension(source.path) == "tex"


def request_for(source: Source, scan: Scan, settings: CourseSettings) -> Request:
    assert source.file.location is not None
    parts = scan.parts if _takes_parts(source) else {}
    return Request(
        source.path,
        os.fsencode(source.file.location),
        ("notes", "solutions") if source.as_written else settings.show,
        source.verdict.forced,
        hidden=source.verdict.hidden,
        place=source.place,
        zone=settings.time_zone,
        others={path: os.fsencode(file.location) for path, file in parts.items() if file.location},
    )
