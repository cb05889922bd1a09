"""Turning a course's uploads into stored pages, behind the requests that brought them.

- The uploads together are one folder, so an export may arrive packed or file by file.
- One node reads at a time, under a lease. If it dies another takes over, and finds what was
  stored by then.
- Only that node fetches the bytes. It keeps them for a while, as more uploads tend to follow.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import count
from uuid import UUID, uuid4

import msgspec
import trio

from tutorium.core.errors import StorageError
from tutorium.core.telemetry import Trouble, tolerate
from tutorium.course.document import READER_VERSION, LeftOut
from tutorium.course.indexing.live import LiveCourse
from tutorium.course.indexing.storing import store_files
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.kinds import passed_over, unopened
from tutorium.course.sources.survey import Scan, Source, Surveyor
from tutorium.course.sources.tree import File, Scratch
from tutorium.course.visibility.decision import Shelf
from tutorium.course.visibility.rules import Verdict
from tutorium.db.uploads import Upload, UploadState, UploadStore

LEASE_SECONDS = 15
RETRY_SECONDS = 3
QUIET_SECONDS = 0.3  # with no new upload, before reading begins
GATHER_SECONDS = 10  # and the longest wait for that
KEEP_SECONDS = 60
LISTED_CHANGES = 200


class Changes(msgspec.Struct):
    """How an upload's pages differ from those of the one that it replaced."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    more: int  # how many are not listed


class UploadReader:
    def __init__(
        self,
        course: LiveCourse,
        uploads: UploadStore,
        turns: trio.CapacityLimiter,
        report: Callable[[str], None],
    ) -> None:
        """Courses that share `turns` share that many processes."""
        self._course, self._uploads = course, uploads
        self._turns, self._report = turns, report
        self._id = uuid4()
        self._lock = trio.Lock()
        self._scratch = Scratch()
        self._fetched: dict[str, File] = {}  # by digest
        self._surveyor: tuple[CourseSettings, Surveyor] | None = None
        self._trouble = Trouble("uploads were not read", course=course.id)

    async def follow_settings(self) -> None:
        """Read the uploads again now, if they were read under other settings or another release."""
        if await self._uploads.set_rules(_rules(self._course.settings)):
            await self._try()

    async def run(self) -> None:
        """Runs until cancelled."""
        try:
            while True:
                is_due = self._course.uploads.read < self._course.uploads.version
                if await self._hears(RETRY_SECONDS if is_due else KEEP_SECONDS):
                    with trio.move_on_after(GATHER_SECONDS):
                        while await self._hears(QUIET_SECONDS):
                            pass
                    await self._try()
                elif is_due:  # the node that was reading may have died
                    await self._try()
                else:
                    async with self._lock:
                        self._forget()
        finally:
            self._forget()

    async def _hears(self, seconds: float) -> bool:
        with trio.move_on_after(seconds) as wait:
            await self._course.next_upload()
        return not wait.cancelled_caught

    async def _try(self) -> None:
        """Read what is due, unless another node is at it."""
        try:
            async with self._lock, self._turns:
                if not await self._uploads.lease(self._id, LEASE_SECONDS):
                    return
                try:
                    await self._read_under_lease()
                finally:
                    with (
                        trio.move_on_after(1, shield=True),
                        tolerate("a lease on uploads was left to run out", StorageError),
                    ):
                        await self._uploads.release(self._id)
            await self._course.catch_up()
            self._course.tell()
        except Exception as error:  # the course as it stands is worth more than a crash
            self._trouble.failed(error)
        else:
            self._trouble.passed()

    async def _read_under_lease(self) -> None:
        async def renew() -> None:
            await trio.sleep(LEASE_SECONDS / 3)
            while await self._uploads.lease(self._id, LEASE_SECONDS):  # noqa: ASYNC110
                await trio.sleep(LEASE_SECONDS / 3)
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(renew)
            await self._read()
            nursery.cancel_scope.cancel()

    async def _read(self) -> None:
        await self._course.catch_up()
        state, settings = self._course.uploads, self._course.settings
        if state.read == state.version:
            return
        before = await self._course.shelf()
        scan = await trio.to_thread.run_sync(self._survey, state, settings)
        unread = {each.path for each in state.unread}
        retry = {each.path for each in scan.sources if each.upload in unread or not unread}
        pages = self._uploads.pages(self._id)
        await store_files(pages, settings, scan, self._report, retry=retry, uploaded=True)
        await self._course.catch_up()
        after = await self._course.shelf()
        changes = await trio.to_thread.run_sync(_changes, state.unread, before, after)
        await self._uploads.finish(self._id, state.version, _rules(settings), changes)

    def _survey(self, state: UploadState, settings: CourseSettings) -> Scan:
        """Blocks, in a thread of Trio's."""
        if self._surveyor is None or self._surveyor[0] != settings:
            self._forget()
            self._surveyor = settings, Surveyor(settings)
        files = {each.path: self._file(each) for each in state.uploads}
        self._fetched = {each.digest: each for each in files.values() if each.location}
        self._scratch.keep_only(files.values())
        written = {each.path for each in state.uploads if each.as_written}
        tree = {path: file for path, file in files.items() if path not in written}
        scan = _within_limits(self._surveyor[1], tree, {each.path for each in state.unread})
        for path in written:
            scan.sources.append(Source(path, Verdict(forced=True), files[path], as_written=True))
        owners = _owners(files)
        scan.sources = [replace(each, upload=_owner(each.path, owners)) for each in scan.sources]
        return scan

    def _file(self, upload: Upload) -> File:
        passed = next(filter(None, map(passed_over, upload.path.split("/"))), None)
        if refusal := passed or unopened(upload.path, upload.size):
            return File(refusal=refusal)

        def chunks() -> Iterator[bytes]:
            for number in count():
                if not (chunk := trio.from_thread.run(self._uploads.chunk, upload.blob, number)):
                    return
                yield chunk

        file = self._fetched.get(upload.digest) or self._scratch.add(chunks())
        # Replacing or removing it has raised the version, so a true reading follows this one.
        return file if file.digest == upload.digest else File(refusal="it changed as it was read")

    def _forget(self) -> None:
        if self._surveyor is not None:
            self._surveyor[1].close()
        self._scratch.close()
        self._fetched, self._surveyor = {}, None


def _rules(settings: CourseSettings) -> str:
    facts = READER_VERSION, settings.exclude, settings.include, settings.show, settings.time_zone
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:32]


def _within_limits(surveyor: Surveyor, tree: dict[str, File], newest: Collection[str]) -> Scan:
    """If the whole is past a limit, the uploads that brought it there are refused."""
    for refused in (newest, tree):
        try:
            return surveyor.survey(tree)
        except LeftOut as error:
            refusal = File(refusal=f"the course would be too large with it: {error}")
            tree = tree | dict.fromkeys(tree.keys() & refused, refusal)
    return surveyor.survey(tree)


def _owners(uploads: Collection[str]) -> dict[str, str]:
    """Each upload, and each folder that has any, with an upload that stands for it."""
    owners: dict[str, str] = {}
    for path in sorted(uploads, reverse=True):
        parts = path.split("/")
        owners |= dict.fromkeys(("/".join(parts[:depth]) for depth in range(len(parts))), path)
    return owners | {path: path for path in uploads}


def _owner(path: str, owners: dict[str, str]) -> str:
    """A page made from an unpacked export's records is no upload, so a neighbour answers for it."""
    while path not in owners:
        path = path.rpartition("/")[0]
    return owners[path]


def _changes(uploads: list[Upload], before: Shelf, after: Shelf) -> dict[UUID, str]:
    old, new = _pages(before), _pages(after)
    found = {}
    for upload in uploads:
        if upload.replaced:
            had, has = old.get(upload.path, {}), new.get(upload.path, {})
            changed = {path for path in had.keys() & has.keys() if had[path] != has[path]}
            kinds = [has.keys() - had.keys(), changed, had.keys() - has.keys()]
            added, altered, removed = (sorted(each)[:LISTED_CHANGES] for each in kinds)
            more = sum(max(0, len(each) - LISTED_CHANGES) for each in kinds)
            found[upload.blob] = msgspec.json.encode(
                Changes(added, altered, removed, more)
            ).decode()
    return found


def _pages(shelf: Shelf) -> dict[str | None, dict[str, object]]:
    """By upload and path, what a teacher would call a change to a page."""
    pages: dict[str | None, dict[str, object]] = {}
    for entry in (each.entry for each in shelf.standings):
        if document := entry.document or entry.kept:
            facts = document.title, document.text, document.cuts, document.release, entry.left_out
            pages.setdefault(entry.upload, {})[entry.path] = facts, entry.place.chapter
    return pages
