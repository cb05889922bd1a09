"""One course on one node, kept in step with its folder and with the store.

- The folder feeds the store, and the store feeds the index. So a node serves what every other
  node serves, whether or not it has the folder.
- A node writes when it opens the course and when its own folder changes, never merely because the
  store differs. Nodes with different copies, as in a rolling release, do not undo each other.
- A folder that turns up empty, as an unmounted volume does, takes nothing out of the store.
- Uploads feed the store too, through `uploads/reading.py`.
- Searching needs no database, so an outage only delays edits.
- Everything that replaces `_index` holds `_lock`.
"""

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
import trio

from tutorium.core.errors import StorageError
from tutorium.core.telemetry import Trouble, cause_of, count_failure, tolerate
from tutorium.course.indexing import syncing
from tutorium.course.indexing.embedding import (
    RETRY_SECONDS,
    EmbeddedQuery,
    Embedder,
    EmbeddingError,
)
from tutorium.course.indexing.reader_process import ReaderProcess
from tutorium.course.indexing.report import counted, left_out, printable
from tutorium.course.indexing.storing import has_vanished, store_files
from tutorium.course.indexing.watching import Pace
from tutorium.course.material import Findings, Hit, Inquiry, Page, PageInfo, Topic
from tutorium.course.search.finding import Finder
from tutorium.course.search.index import Index, IndexBuilder
from tutorium.course.search.topics import find_topics
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.sources.folder import Folder
from tutorium.course.sources.survey import Scan
from tutorium.course.visibility.decision import Shelf
from tutorium.db.uploads import UploadState, UploadStore

WATCH_SECONDS = 1.0
UNUSED_SHARE = 0.05
CATCH_UP_SECONDS = 5  # after this, a search makes do with the index that it has


class LiveCourse:
    """A `Course`. `configure` must succeed before anything else is called."""

    def __init__(
        self,
        store: syncing.IndexStore,
        report: Callable[[str], None],
        embedding: trio.Lock | None = None,
        uploads: UploadStore | None = None,
    ) -> None:
        """Courses that share `embedding` take turns at making vectors."""
        self._embedding = embedding or trio.Lock()
        self.version: str | None = None
        self.settings: CourseSettings
        self.settled = trio.Event()  # the vectors are made, or cannot be for now
        self.uploads = UploadState()  # as of the pages that are loaded
        self._store, self._upload_store = store, uploads
        self._uploads_came = trio.Event()
        self._report = report
        self._lock = trio.Lock()
        self._folder_lock = trio.Lock()
        self._threads = trio.CapacityLimiter(2)  # leaves Trio's threads to others in a rush
        self._index: Index
        self._builder: IndexBuilder | None = None
        self._rest = trio.CancelScope()
        self._pruned: tuple[object, int] = None, 0  # the vectors, and how many that left
        self._shelf = Shelf((), CourseSettings(id="none"), {}, 0)
        self._fetched = syncing.Fetched({})
        self._changes = self._changes_seen = self._changes_due = 0
        self._folder: Folder | None = None
        self._scan = Scan()
        self._told: list[str] = []
        self._embedder: Embedder | None = None
        self._vectors: dict[bytes, bytes] = {}
        self._vectors_wanted = trio.Event()
        self._words_until = 0.0
        self._degraded = False

    @property
    def id(self) -> str:
        return self.settings.id

    @property
    def name(self) -> str:
        return self._index.name

    @property
    def has_meaning(self) -> bool:
        return self._index.has_meaning

    async def search(self, query: str, top: int) -> Sequence[Hit]:
        return await (await self._finder()).search(query, top)

    async def find(self, inquiry: Inquiry) -> Findings:
        return await (await self._finder()).find(inquiry)

    async def topics(self, questions: Sequence[str]) -> Sequence[Topic]:
        index = await self._current()
        if self._embedder and index.has_meaning:
            with tolerate("questions were grouped by words only", EmbeddingError):
                return await find_topics(questions, index.words, self._embedder)
        return await find_topics(questions, index.words, None)

    async def page(self, reference: str) -> Page | None:
        index = await self._current()
        return index.page(self._shelf.aliases.get(reference, reference))

    async def outline(self) -> Sequence[PageInfo]:
        return (await self._current()).outline

    async def solutions(self) -> Sequence[str]:
        return (await self.shelf()).solutions

    async def shelf(self) -> Shelf:
        """Every file with its state, hidden ones too. This is for teachers."""
        await self._current()
        return self._shelf

    async def configure(
        self,
        settings: CourseSettings,
        embedder: Embedder | None,
        reader: ReaderProcess | None = None,
    ) -> None:
        """Read what changed. After a `CourseError` the course is as it was."""
        builder = await trio.to_thread.run_sync(IndexBuilder, settings)
        async with self._folder_lock:
            folder, scan = None, Scan()
            if settings.folder is not None:
                root = await trio.Path(await trio.Path(settings.folder).expanduser()).absolute()
                folder = Folder(Path(root), settings)
                scan = await self._first_scan(folder, str(root), settings, reader)
            async with self._lock:
                vectors = self._vectors if embedder is self._embedder else {}
                await self._load(settings, builder, vectors)
                self.settings, self._embedder = settings, embedder
            self._folder, self._scan = folder, scan
        pages = counted(len(self._index.outline), "page")
        passages = counted(len(self._index.pages), "passage")
        self._report(printable(f"{self.name}: {pages}, {passages}"))
        self._told = []
        self.tell()

    def invalidate(self, *, at_once: bool = False) -> None:
        """The store has changed. With `at_once`, the next search waits to see the change."""
        self._changes += 1
        self._rest.cancel()
        if at_once:
            self._changes_due = self._changes

    async def catch_up(self) -> None:
        """Load what the store has now, without waiting to be told of a change."""
        if await self._store.version() != self.version:
            self.invalidate()
        await self.refresh()

    def expect_uploads(self) -> None:
        self._uploads_came.set()

    async def next_upload(self) -> None:
        """Wait until the uploads have changed since this last returned."""
        await self._uploads_came.wait()
        self._uploads_came = trio.Event()

    async def refresh(self) -> None:
        async with self._lock:
            if self._builder and self._is_behind():
                await self._load(self.settings, self._builder, self._vectors)

    async def forget_folder(self) -> None:
        async with self._folder_lock:
            self._folder, self._scan = None, Scan()
            self.settings = msgspec.structs.replace(self.settings, folder=None)

    async def keep_current(self, pace: Pace) -> None:
        """Runs until cancelled."""
        trouble = Trouble("a course was not updated", course=self.id)
        due = trio.current_time() + random.random() * pace.pause(self, 0)
        try:
            while True:
                await trio.sleep(WATCH_SECONDS)
                if not self._is_behind():
                    until_change = self._shelf.next_change - time.time()
                    with trio.move_on_at(
                        min(due, trio.current_time() + until_change)
                    ) as self._rest:
                        await trio.sleep_forever()
                try:
                    if trio.current_time() >= due:
                        due = pace.pause(self, await self.look_at_folder()) + trio.current_time()
                    await self.refresh()
                    trouble.passed()
                except Exception as error:  # the course as it stands is worth more than a crash
                    if not trouble.failing and isinstance(
                        error, CourseError | StorageError | OSError
                    ):
                        self._report(printable(f"{self.name} stays as it is for now: {error}"))
                    trouble.failed(error)
        finally:
            pace.forget(self)

    async def embed(self) -> bool:
        """Make the missing vectors. If that cannot be done, say so, once, and return False."""
        embedder = self._embedder
        if embedder is None or not len(self._index.pages):
            return True
        try:
            await self._embed(embedder, self._vectors)
        except (EmbeddingError, StorageError) as error:
            if not self._degraded:
                what = "new passages " * self.has_meaning
                cause = f"cannot use {embedder.name}: {error}"
                self._report(printable(f"  Searching {what}by words only; {cause}"))
            count_failure("passages were not embedded", cause_of(error))
            self._degraded = True
            return False
        if self._degraded:
            self._report("Search by meaning is ready")
        self._degraded = False
        return True

    async def keep_embedded(self) -> None:
        """Runs until cancelled."""
        while True:
            wanted = self._vectors_wanted = trio.Event()
            done = await self.embed()
            if not wanted.is_set():
                self.settled.set()
            with trio.move_on_after(float("inf") if done else RETRY_SECONDS):
                await wanted.wait()

    async def _finder(self) -> Finder:
        return Finder(await self._current(), self._embed_question, self._threads)

    async def _embed_question(self, text: str) -> EmbeddedQuery | None:
        if self._embedder and trio.current_time() >= self._words_until:
            try:
                return await self._embedder.embed_question(text)
            except EmbeddingError as error:
                count_failure("a question was not embedded", cause_of(error))
                if trio.current_time() >= self._words_until:
                    self._words_until = trio.current_time() + RETRY_SECONDS / 4
                    self._report(f"Searching by words for a while: {error}")
        return None

    def _is_behind(self) -> bool:
        return self._changes != self._changes_seen or time.time() >= self._shelf.next_change

    async def _current(self) -> Index:
        if self._changes_seen < self._changes_due:
            with (
                tolerate("a search missed the latest edit", StorageError),
                trio.move_on_after(CATCH_UP_SECONDS),
            ):
                await self.refresh()
        return self._index

    async def _load(
        self, settings: CourseSettings, builder: IndexBuilder, vectors: dict[bytes, bytes]
    ) -> None:
        # These three first, so that a write during the load is not missed.
        changes = self._changes
        version = await self._store.version()
        uploads = await self._upload_store.state() if self._upload_store else UploadState()
        fetched = await syncing.fetch_news(self._store, self._fetched)
        # In one call, so that a cancellation cannot leave the builder ahead of the rest.
        shelf, self._index = await trio.to_thread.run_sync(
            self._arrange, settings, builder, vectors, fetched, uploads
        )
        self._fetched = fetched
        self.version, self._builder, self._vectors = version, builder, vectors
        if uploads.read < uploads.version != self.uploads.version:
            self.expect_uploads()
        self._shelf, self.uploads, self._changes_seen = shelf, uploads, changes
        if self.settled.is_set():
            self.settled = trio.Event()
        self._vectors_wanted.set()

    def _arrange(
        self,
        settings: CourseSettings,
        builder: IndexBuilder,
        vectors: dict[bytes, bytes],
        fetched: syncing.Fetched,
        uploads: UploadState,
    ) -> tuple[Shelf, Index]:
        """Blocks."""
        origins = {None, *(each.path for each in uploads.uploads)}  # a removed upload goes at once
        entries = [each for each in fetched.entries.values() if each.upload in origins]
        shelf = Shelf(entries, settings, uploads.switches, time.time(), self._shelf)
        return shelf, builder.build(shelf.served).with_vectors(vectors)

    async def _first_scan(
        self, folder: Folder, root: str, settings: CourseSettings, reader: ReaderProcess | None
    ) -> Scan:
        root = printable(root)
        problem = None
        try:
            scan = await trio.to_thread.run_sync(folder.scan)
        except CourseError as error:
            scan, problem = Scan(), error
        # A node whose volume is missing or empty serves what the others have stored. A path that
        # was never indexed is a mistake, and must not be answered with some earlier course.
        empty = scan == Scan() or await has_vanished(self._store, settings.id, scan)
        if empty and await self._store.folder() == root:
            self._report(f"Serving the stored index, as {problem or f'{root} is empty'}")
        elif problem:
            raise problem
        else:
            await store_files(
                self._store, settings, scan, self._report, retry=scan.material, shared=reader
            )
            await self._store.set_folder(root)
        return scan

    async def look_at_folder(self) -> float:
        """Returns the seconds of work that looking took."""
        async with self._folder_lock:
            if self._folder is None:
                return 0
            scan, seconds = await trio.to_thread.run_sync(_timed_scan, self._folder)
            if scan == self._scan:
                return seconds
            if await has_vanished(self._store, self.id, scan):
                self._scan = scan
                count_failure("a course was not updated", "empty_folder")
                cause = f"{self.settings.folder} has become empty"
                self._report(printable(f"{self.name} stays as it is for now: {cause}"))
                return seconds
            await store_files(self._store, self.settings, scan, self._report)
            self.invalidate()
            await self.refresh()
            before, after, self._scan = self._scan.material, scan.material, scan
            if changed := sum(before.get(path) != after.get(path) for path in {*before, *after}):
                self._report(printable(f"{self.name}: {counted(changed, 'file')} changed"))
            self.tell()
            return 0

    def tell(self) -> None:
        """Report what is left out, as far as that is news."""
        lines = left_out(self._shelf)
        for line in lines:
            if line not in self._told:
                self._report(f"  {line}")
        self._told = lines

    async def _embed(self, embedder: Embedder, vectors: dict[bytes, bytes]) -> None:
        await embedder.load()
        index = self._index
        await syncing.fetch_vectors(self._store, embedder.version, index, vectors)
        if not index.has_meaning and index.lacking(vectors):
            await self._apply(vectors)  # what is stored may be enough to begin with
        await syncing.make_vectors(
            self._store, embedder, index, vectors, self._report, self._embedding
        )
        await self._apply(vectors)
        await self._prune(vectors)

    async def _prune(self, vectors: dict[bytes, bytes]) -> None:
        """Drop the vectors that no passage has, once there may be enough to be worth the walk."""
        pruned, left = self._pruned
        passages = len(self._index.pages)
        if vectors is self._vectors and (
            vectors is not pruned or len(vectors) > (1 + UNUSED_SHARE) * min(left, passages)
        ):
            async with self._lock:
                digests = self._index.digests
                for digest in vectors.keys() - set(digests):
                    del vectors[digest]
            await self._store.prune_vectors(digests)
            self._pruned = vectors, len(vectors)

    async def _apply(self, vectors: dict[bytes, bytes]) -> None:
        async with self._lock:
            if vectors is self._vectors:  # else the model was changed meanwhile
                self._index = await trio.to_thread.run_sync(self._index.with_vectors, vectors)


def _timed_scan(folder: Folder) -> tuple[Scan, float]:
    started = time.thread_time()
    return folder.scan(), min(time.thread_time() - started, 1)
