"""The tasks that bring a course's folder and its uploads to the store, behind all requests.

- A node writes when it opens a course and when its own folder or settings change, never merely
  because the store differs. Nodes with different copies of the folder do not undo each other.
- A folder that turns up empty, as an unmounted volume does, takes nothing out of the store.
- New uploads replace the old in one write, once all are read, and only if none has changed since.
"""

import os
import random
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from uuid import UUID

import trio
from msgspec.structs import replace

from tutorium.core.errors import StorageError
from tutorium.core.telemetry import Trouble, count_failure, tolerate
from tutorium.course.document import READER_VERSION
from tutorium.course.entry import DRAFTS, FOLDER, UPLOADS, Entry, Origin, Source, digest_of
from tutorium.course.indexing.indexer import Indexer
from tutorium.course.indexing.reader_process import Readers
from tutorium.course.indexing.watching import Pace
from tutorium.course.live import LiveCourse, Snapshot
from tutorium.course.report import counted, printable
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.shifting import shifted_files
from tutorium.course.sources.folder import Folder
from tutorium.course.sources.kinds import is_archive
from tutorium.course.sources.pruning import prune_stored
from tutorium.course.sources.publishing import changes_of, emptied, publish
from tutorium.course.sources.survey import Scan, SourceFile
from tutorium.course.sources.tree import Scratch
from tutorium.course.sources.uploads import UploadedFiles, basis_of
from tutorium.course.visibility.rules import EXCLUDED
from tutorium.db.uploads import Stage, Upload

WATCH_SECONDS = 1.0
SAVE_SECONDS = 3  # a folder's files are served this often as they are read
READING_PER_SAVING = 10  # or less often, where indexing them all takes long
RETRY_SECONDS = 3
QUIET_SECONDS = 0.3  # with no new upload, before reading begins
GATHER_SECONDS = 10  # and the longest wait for that
IDLE_SECONDS = 10  # after which no more uploads are expected


class _Feed:
    def __init__(self, course: LiveCourse, origin: Origin, readers: Readers) -> None:
        self._course = course
        self._indexer = Indexer(course.id, origin, course.store, readers, course.report)
        self._lock = trio.Lock()  # held while its files are surveyed or read
        self._stale: set[str] = set()  # the sources that may name a reading which has been bettered
        self._has_read = trio.Event()

    async def finish_readings(self) -> None:
        """Read thoroughly what was left unfinished, behind all else. Runs until cancelled."""
        trouble = Trouble("a file was not read thoroughly", course=self._course.id)
        while True:
            await self._has_read.wait()
            self._has_read = trio.Event()
            with trouble.tolerate(Exception), closing(Scratch()) as scratch:
                async with self._lock:  # it is copied, since the feed goes on meanwhile
                    if not self._indexer.unfinished:
                        continue
                    key, request = self._indexer.unfinished.popitem()
                    data = await trio.Path(os.fsdecode(request.file)).read_bytes()
                await trio.Path(file := scratch.path(key)).write_bytes(data)
                request = replace(request, file=os.fsencode(file))
                language = self._course.settings.language
                await self._indexer.finish(key, request, language, self._course.scanning)
                self._indexer.unfinished.pop(key, None)  # the feed may have listed it again
                self._stale = {FOLDER, UPLOADS, DRAFTS}
                self._course.invalidate()


class FolderFeed(_Feed):
    def __init__(self, course: LiveCourse, readers: Readers) -> None:
        super().__init__(course, "folder", readers)
        self.has_looked = trio.Event()  # the first look has ended, however
        self.failure: CourseError | None = None  # of that look
        self._folder: tuple[CourseSettings, Folder] | None = None
        self._scan: Scan | None = None  # the last that was stored whole

    async def run(self, pace: Pace) -> None:
        """Runs until cancelled."""
        course, seconds = self._course, 0.0
        trouble = Trouble("a course was not updated", course=course.id)
        try:
            while course.settings.folder is not None:
                try:
                    seconds = await self.look()
                    trouble.passed()
                except Exception as error:  # the course as it stands is worth more than a crash
                    if isinstance(error, CourseError) and not self.has_looked.is_set():
                        self.failure = error
                    if not trouble.failing and isinstance(
                        error, CourseError | StorageError | OSError
                    ):
                        course.report(printable(f"{course.name} stays as it is for now: {error}"))
                    trouble.failed(error)
                spread = 1 if self.has_looked.is_set() else random.random()
                self.has_looked.set()
                await trio.sleep(max(WATCH_SECONDS, spread * pace.pause(self, seconds)))
        finally:
            self.has_looked.set()
            pace.forget(self)

    async def look(self) -> float:
        """Store what has changed. Returns the seconds of work that it took to see no change."""
        async with self._lock:
            course, before, is_first, seconds = self._course, self._scan, self._scan is None, 0.0
            while course.settings.folder is not None:
                root, scan, work = await self._scanned(course.settings, course.settings.folder)
                if scan == self._scan and FOLDER not in self._stale:
                    return work
                self._stale.discard(FOLDER)
                stored = await course.catch_up()
                earlier = stored.source(FOLDER).entries
                if stored.folder == root and _has_vanished(scan, earlier):
                    self._scan = scan
                    if is_first:
                        course.report(f"Serving the stored index, as {root} is missing or empty")
                        break
                    if before and not _has_vanished(before, earlier):
                        count_failure("a course was not updated", "empty_folder")
                        news = f"{course.name} stays as it is for now: {root} has become empty"
                        course.report(news)
                    return 0
                # The first round reads nothing, so what has gone or is hidden goes at once.
                self._scan, source = (
                    None,
                    Source(await self._indexer.entries(scan, earlier, time.time(), seconds)),
                )
                saving = trio.current_time()
                if source.entries != earlier or stored.folder != root:
                    async with course.store.change() as change:
                        await change.put_source(FOLDER, source.encoded(), source.readings)
                        await change.set_folder(root)
                    await course.catch_up()
                if not self._indexer.waiting:
                    self._scan = scan
                    self._has_read.set()
                    break
                seconds = max(SAVE_SECONDS, READING_PER_SAVING * (trio.current_time() - saving))
            if is_first and self._scan:
                course.announce()
            elif before and self._scan:
                if changed := len({path for path, _ in _material(before) ^ _material(self._scan)}):
                    course.report(printable(f"{course.name}: {counted(changed, 'file')} changed"))
                course.tell()
            return 0

    async def _scanned(self, settings: CourseSettings, name: str) -> tuple[str, Scan, float]:
        def scan() -> tuple[str, Scan, float]:
            started, root = time.thread_time(), Path(name).expanduser().absolute()
            if self._folder is None or self._folder[0] != settings:
                self._folder = settings, Folder(root, settings)
            try:
                found = self._folder[1].scan()
            except CourseError:
                # A node whose volume is missing serves what the others have stored. A path that
                # was never indexed is a mistake, and must not be answered with an earlier course.
                if root.exists() or self._course.stored.folder != printable(str(root)):
                    raise
                found = Scan()
            return printable(str(root)), found, min(time.thread_time() - started, 1)

        return await trio.to_thread.run_sync(scan)


class UploadFeed(_Feed):
    def __init__(
        self, course: LiveCourse, readers: Readers, node: UUID, chores: trio.CapacityLimiter
    ) -> None:
        """Courses share `chores` for the work that no new upload is waiting for."""
        super().__init__(course, "upload", readers)
        self._node, self._chores = node, chores
        self._files: UploadedFiles | None = None
        # By source, the rules and the basis under which this node has last seen it read. Nodes with
        # different settings thus read it again once each, and not in turn for ever.
        self._checked: dict[str, tuple[str, str]] = {}
        for name in (UPLOADS, DRAFTS):
            if any(each.unfinished for each in course.stored.source(name).entries):
                self._stale.add(name)

    async def run(self) -> None:
        """Runs until cancelled."""
        course, trouble = self._course, Trouble("uploads were not read", course=self._course.id)
        try:
            while True:
                if self._due(course.stored):
                    with trio.move_on_after(GATHER_SECONDS):
                        while await self._hears(QUIET_SECONDS):
                            pass
                    with trouble.tolerate(Exception):  # the course is worth more than a crash
                        if await self._in_turn(self._work):
                            continue
                    await trio.sleep(RETRY_SECONDS)  # the node that is reading may die
                elif self._files or not all(each.pruned for each in course.stored.uploads):
                    if not await self._hears(IDLE_SECONDS) and not self._indexer.unfinished:
                        with trouble.tolerate(Exception):
                            self._forget()
                            if not all(each.pruned for each in course.stored.uploads):
                                await self._in_turn(self._prune)
                else:
                    await self._hears(float("inf"))
        finally:
            self._forget()

    async def _hears(self, seconds: float) -> bool:
        with trio.move_on_after(seconds) as wait:
            await self._course.loaded.wait()
        return not wait.cancelled_caught

    def _due(self, stored: Snapshot) -> Stage | None:
        """The stage of uploads that is to be read next."""
        published, drafts = stored.staged("published"), stored.staged("draft")
        if stored.staged("incoming") or self._is_outdated(stored, UPLOADS, published):
            return "incoming"
        return "draft" if drafts and self._is_outdated(stored, DRAFTS, published + drafts) else None

    def _is_outdated(self, stored: Snapshot, name: str, uploads: list[Upload]) -> bool:
        source, rules = stored.source(name), _rules(self._course.settings)
        if source.rules == rules or not uploads:
            self._checked[name] = rules, source.basis
        return self._checked.get(name) != (rules, basis_of(uploads)) or name in self._stale

    async def _in_turn(self, work: Callable[[Snapshot], Awaitable[None]]) -> bool:
        """Returns False if another node is at this course, or this one has chores enough."""
        course, stored = self._course, self._course.stored
        is_chore = not (stored.staged("incoming") or stored.staged("draft"))
        if is_chore and not self._chores.available_tokens:
            return False
        async with self._chores if is_chore else nullcontext():
            if not await course.store.claim(self._node):
                return False
            try:
                async with self._lock:
                    await work(await course.catch_up())
            finally:
                with trio.move_on_after(1, shield=True), tolerate("a claim was kept", StorageError):
                    await course.store.release(self._node)
        return True

    async def _work(self, stored: Snapshot) -> None:
        if stage := self._due(stored):
            await self._read(stored, stage)
            await self._course.catch_up()
            self._course.tell()
            self._has_read.set()

    async def _read(self, stored: Snapshot, stage: Stage) -> None:
        course, settings = self._course, self._course.settings
        self._stale.discard(DRAFTS if stage == "draft" else UPLOADS)
        published, new = stored.staged("published"), stored.staged(stage)
        if self._files is None or self._files.settings != settings:
            self._forget()
            self._files = UploadedFiles(course.store.uploads, settings)
        if new:
            self._indexer.try_again()
        earlier = stored.source(UPLOADS).entries
        scan, refused = await trio.to_thread.run_sync(self._files.scan, [*published, *new])
        scan.files = shifted_files(scan.files, earlier, settings.zone())
        listed = {each.path for each in scan.files}
        for upload in refused.keys() & published:  # it stays, and may fit under other settings
            reason = refused.pop(upload)
            if upload.path not in listed:
                scan.files.append(SourceFile(upload.path, reason, upload=upload.path))
        if not refused:
            now = time.time()
            drafted = {each.path: each.since for each in stored.source(DRAFTS).entries}
            entries = [
                replace(each, since=drafted.get(each.path, now)) if each.since == now else each
                for each in await self._indexer.entries(scan, earlier, now)
            ]
            refused = emptied(new, earlier, entries)
        async with course.store.change() as change:
            there = await change.uploads.all()
            if refused:  # the rest is read again without them
                marked = [
                    replace(u, refusal=why, size=0) for u, why in refused.items() if u in there
                ]
                await change.uploads.replace((), marked)
            elif _blobs(there, stage) == _blobs(stored.uploads, stage):
                source = Source(entries, basis_of([*published, *new]), _rules(settings))
                changes = changes_of(new, published, earlier, entries)
                new = [replace(each, changes=changes.get(each.path)) for each in new]
                if stage == "draft":
                    await change.uploads.replace((), new)
                    await change.put_source(DRAFTS, source.encoded(), source.readings)
                else:
                    await publish(change, published, new, source)
            if not any(each.stage == "draft" for each in there):
                await change.remove_source(DRAFTS)

    async def _prune(self, stored: Snapshot) -> None:
        await prune_stored(self._course.store, stored.uploads, self._course.settings)

    def _forget(self) -> None:
        files, self._files = self._files, None
        if files is not None:
            files.close()


def _blobs(uploads: Collection[Upload], stage: Stage) -> set[tuple[UUID, Stage]]:
    return {(u.blob, u.stage) for u in uploads if u.stage in ("published", stage) and not u.refusal}


def _rules(settings: CourseSettings) -> str:
    facts = settings.exclude, settings.include, settings.time_zone, settings.language
    return digest_of(READER_VERSION, *facts)


def _material(scan: Scan) -> set[tuple[str, str]]:
    return {(each.path, each.file.digest) for each in scan.files if not each.left_out}


def _has_vanished(scan: Scan, stored: Sequence[Entry]) -> bool:
    """Whether a folder has nothing to read, and lacks files that are stored of it.

    That is how an unmounted volume looks. Files that are there but excluded are a teacher's choice.
    """
    if any(each.left_out in (None, EXCLUDED) or is_archive(each.path) for each in scan.files):
        return False
    return bool({each.path for each in stored} - {each.path for each in scan.files})
