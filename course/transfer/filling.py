"""Giving a new course the material of a parcel, with its dates moved."""

from contextlib import AsyncExitStack
from datetime import UTC, datetime

import msgspec
import trio
from msgspec.structs import replace

from tutorium.course.entry import HOST, UPLOADS, Source, folders_of, page_id
from tutorium.course.settings import CourseError, CourseSettings, moment
from tutorium.course.shifting import MAX_SHIFT_DAYS, later, shifted_place
from tutorium.course.sources.hosted import check_name
from tutorium.course.sources.receiving import Limits, admit, checked_path, stored_blob
from tutorium.course.transfer.parcel import Parcel
from tutorium.course.visibility.decision import Decision
from tutorium.db.course import CourseStore
from tutorium.db.uploads import Upload, Usage


def check(parcel: Parcel) -> None:
    """A parcel from a file may hold anything. Blocks, and raises `CourseError`."""
    size, manifest = 0, parcel.manifest
    for count, (path, file) in enumerate(parcel.files.items()):
        admit(Limits(), checked_path(path), file.size, Usage(count, size, {}))
        size += file.size
    hosted = [each for each in manifest.entries if each.origin == "host"]
    for entry in hosted:
        check_name("a page's id", entry.id)
    if any(abs(days) > 10 * MAX_SHIFT_DAYS for e in manifest.entries for days in e.shifts.values()):
        raise CourseError("the course's dates have been moved too far")
    try:
        decision = Decision(hosted, parcel.documents, manifest.course, manifest.switches, 0)
    except (ValueError, LookupError) as error:
        raise CourseError(f"the course's pages are damaged: {str(error)[:200]}") from None
    if any(each.state == "reading" for each in decision.verdicts):
        raise CourseError("the course's pages are damaged: one has no text")


def shifted_settings(settings: CourseSettings, days: int) -> CourseSettings:
    zone = settings.zone()

    def move(when: str) -> str:
        local = datetime.fromtimestamp(later(moment(when, zone), days, zone), zone)
        has_offset = datetime.fromisoformat(when.strip()).tzinfo is not None
        return (local.astimezone(zone) if has_offset else local.replace(tzinfo=None)).isoformat()

    return replace(
        settings, folder=None, release={p: move(at) for p, at in settings.release.items()}
    )


async def fill(store: CourseStore, parcel: Parcel, days: int, cache: str | None) -> None:
    """All of it takes effect in one write. A folder's files become uploads."""
    manifest, now = parcel.manifest, datetime.now(UTC)
    zone, as_written = manifest.course.zone(), set(manifest.as_written)
    if cache:
        await store.copy_readings(cache, (e.reading for e in manifest.entries if e.reading))
    async with AsyncExitStack() as blobs:
        uploads = []
        for path, file in parcel.files.items():
            blob, size, digest = await blobs.enter_async_context(stored_blob(store, file.location))
            upload = Upload(
                path=path, stage="published", blob=blob, size=size, digest=digest, uploaded_at=now
            )
            uploads.append(replace(upload, as_written=path in as_written))
        sources = await trio.to_thread.run_sync(_sources, store.id, parcel, days)
        async with store.change() as change:
            await change.uploads.replace((), uploads)
            for key, document in parcel.documents.items():
                await change.put_reading(key, "{}", msgspec.json.encode(document).decode())
            for name, source in sources.items():
                await change.put_source(name, source.encoded(), source.readings)
            for item, old in manifest.switches.items():
                switch = replace(
                    old,
                    release=old.release and later(old.release, days, zone),
                    solutions_release=old.solutions_release
                    and later(old.solutions_release, days, zone),
                )
                await change.put_switch(item, switch.encoded())


def _sources(course_id: str, parcel: Parcel, days: int) -> dict[str, Source]:
    """An upload's entry waits to be read, and then hands on what it remembers."""
    sources, waiting = {}, []
    for old in parcel.manifest.entries:
        shifts = {key: before + days for key, before in old.shifts.items() if before + days}
        if old.origin == "host":  # it is never surveyed, so its place is moved here
            place = shifted_place(
                old.place, dict.fromkeys(old.shifts, days), parcel.manifest.course.zone()
            )
            sources[HOST + old.id] = Source([replace(old, place=place, shifts=shifts)])
            continue
        around = (each for each in (old.path, *folders_of(old.path)) if each in parcel.files)
        upload = next(around, None) or next(iter(parcel.files), None)
        id = page_id(course_id, old.path, "upload")
        waiting.append(replace(old, id=id, upload=upload, reading=None, shifts=shifts))
    return sources | ({UPLOADS: Source(waiting)} if parcel.files else {})
