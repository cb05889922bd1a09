"""The courses that a node serves."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import date

import trio

from tutorium.course.indexing.embedding import Embedder, model_name
from tutorium.course.indexing.live import LiveCourse
from tutorium.course.indexing.reader_process import ReaderProcess
from tutorium.course.indexing.syncing import row
from tutorium.course.indexing.watching import Pace
from tutorium.course.settings import CourseError, CourseSettings, SearchSettings
from tutorium.course.sources.hosted import HostedPage, check_name, read_hosted
from tutorium.course.uploads.desk import Desk
from tutorium.course.uploads.reading import UploadReader
from tutorium.db.course import CourseStore
from tutorium.db.postgres.pool import Database
from tutorium.db.uploads import UploadStore

__all__ = ["CourseError", "CourseSettings", "Library", "SearchSettings", "open_library"]

MEANING_SECONDS = 10  # how long a start waits for vectors, for all its courses together
PATIENT_SECONDS = 20  # a start that has taken this long waits for them no longer
COURSES_READ_AT_ONCE = 2  # from their uploads, each by a process


class Library:
    def __init__(
        self,
        database: Database,
        search: SearchSettings,
        report: Callable[[str], None],
        nursery: trio.Nursery,
        reads_uploads: bool,
    ) -> None:
        self._reads_uploads = reads_uploads
        self._database = database
        self._search = search
        self._report = report
        self._nursery = nursery
        self._courses: dict[str, LiveCourse] = {}
        self._locks: defaultdict[str, trio.Lock] = defaultdict(trio.Lock)
        self._embedders: dict[str, Embedder] = {}
        self._desks: dict[str, Desk] = {}
        self._upload_readers: dict[str, UploadReader] = {}
        self._reading = trio.CapacityLimiter(COURSES_READ_AT_ONCE)
        self._pace = Pace()
        self._upkeep: dict[str, trio.CancelScope] = {}
        # Courses embed a batch in turn, so that a learner's question waits behind one at most.
        self._embedding = trio.Lock()
        self._reader: ReaderProcess | None = None  # shared during `starting`

    async def open(self, settings: CourseSettings) -> LiveCourse:
        """`add` a course, and wait a little for its search by meaning."""
        course = await self.add(settings)
        await self._wait_for_meaning()
        return course

    @asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """For adding many courses, one at a time. All are read before any is embedded."""
        deadline = trio.current_time() + PATIENT_SECONDS
        async with self._embedding, aclosing(ReaderProcess()) as self._reader:
            try:
                yield
            finally:
                self._reader = None
        await self._wait_for_meaning(deadline)

    async def add(self, settings: CourseSettings) -> LiveCourse:
        """Index what has changed, by words, and keep the course current from now on.

        The same id gives the same course, under the new settings. Raises `CourseError`.
        """
        check_name("a course's id", settings.id)
        async with self._locks[settings.id]:
            course = self._courses.get(settings.id)
            if course is not None and course.settings == settings:
                with suppress(CourseError):  # a folder that has gone since is the watcher's news
                    await course.look_at_folder()
                return course
            uploads = UploadStore(self._database, settings.id)
            if course is None:
                store = CourseStore(self._database, settings.id)
                course = LiveCourse(store, self._report, self._embedding, uploads)
            embedder = self._embedder(settings)
            await course.configure(settings, embedder, self._reader)
            reader = self._upload_readers.get(settings.id)
            if self._reads_uploads:
                reader = reader or UploadReader(course, uploads, self._reading, self._report)
                await reader.follow_settings()
                self._upload_readers[settings.id] = reader
            if settings.id not in self._courses:
                self._courses[settings.id] = course
                self._desks[settings.id] = Desk(course, uploads)
                scope = self._upkeep[settings.id] = trio.CancelScope()
                self._nursery.start_soon(_keep, course, reader, self._pace, scope)
        if embedder is None:
            self._report("  Searching by words only, as embeddings are off")
        return course

    def close(self, course_id: str) -> None:
        """Stop keeping a course current. What is stored of it stays."""
        if self._courses.pop(course_id, None):
            self._upkeep.pop(course_id).cancel()
            self._upload_readers.pop(course_id, None)
            del self._desks[course_id]

    def desk(self, course_id: str) -> Desk | None:
        """Where a teacher works on an open course's material."""
        return self._desks.get(course_id)

    def follow(self, versions: Mapping[str, str]) -> None:
        """Given each stored course's version, reload those that another node has changed."""
        for id, course in self._courses.items():
            if versions.get(id) != course.version:
                course.invalidate()

    async def settled(self) -> None:
        """Wait until every open course has its vectors, or has given up on them for now."""
        for course in list(self._courses.values()):
            await course.refresh()
            await course.settled.wait()

    async def put_page(
        self,
        course_id: str,
        page_id: str,
        *,
        title: str,
        text: str,
        format: str = "markdown",
        path: str | None = None,
        chapter: str | None = None,
        chapter_number: int | None = None,
        url: str | None = None,
        order: float | None = None,
        hidden: bool = False,
        release: date | str | None = None,
    ) -> None:
        """Add or replace a page, whether or not its course is open. Raises `CourseError`."""
        check_name("a course's id", course_id)
        page = HostedPage(
            id=page_id,
            title=title,
            text=text,
            format=format,
            path=path,
            chapter=chapter,
            chapter_number=chapter_number,
            url=url,
            order=order,
            hidden=hidden,
            release=release,
        )
        entry = await trio.to_thread.run_sync(read_hosted, page)
        await CourseStore(self._database, course_id).put_pages([row(entry)])
        self._changed(course_id)

    async def remove_page(self, course_id: str, page_id: str) -> bool:
        """Returns whether there was such a page."""
        if not (course_id + page_id).isprintable():
            return False
        removed = await CourseStore(self._database, course_id).remove_pages([page_id])
        self._changed(course_id)
        return bool(removed)

    async def remove_course(self, course_id: str) -> bool:
        """Erase the course's index and stop watching its folder. Returns whether it had one.

        A `Course` that is still held is empty, until pages are put under its id again.
        """
        if not course_id.isprintable():
            return False
        async with self._locks[course_id]:
            if course := self._courses.get(course_id):
                await course.forget_folder()
            removed = await CourseStore(self._database, course_id).remove()
            self._changed(course_id)
        return removed

    def _changed(self, course_id: str) -> None:
        if course := self._courses.get(course_id):
            course.invalidate(at_once=True)

    def _embedder(self, settings: CourseSettings) -> Embedder | None:
        name = model_name(self._search, settings)
        if name is not None and name not in self._embedders:
            self._embedders[name] = Embedder(name, self._search, self._report)
        return None if name is None else self._embedders[name]

    async def _wait_for_meaning(self, deadline: float = float("inf")) -> None:
        courses = list(self._courses.values())
        with trio.move_on_at(min(deadline, trio.current_time() + MEANING_SECONDS)):
            for course in courses:
                await course.settled.wait()
        if waiting := [course for course in courses if not course.settled.is_set()]:
            self._report("  Searching by words until search by meaning is ready")
            self._nursery.start_soon(self._announce, waiting)

    async def _announce(self, courses: list[LiveCourse]) -> None:
        for course in courses:
            await course.settled.wait()
        if any(course.has_meaning for course in courses):
            self._report("Search by meaning is ready")


async def _keep(
    course: LiveCourse, reader: UploadReader | None, pace: Pace, scope: trio.CancelScope
) -> None:
    with scope:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(course.keep_current, pace)
            nursery.start_soon(course.keep_embedded)
            if reader is not None:
                nursery.start_soon(reader.run)
    course.settled.set()  # or whoever waits for its vectors would wait for ever


@asynccontextmanager
async def open_library(
    database: Database,
    search: SearchSettings,
    *,
    report: Callable[[str], None],
    reads_uploads: bool = True,
) -> AsyncIterator[Library]:
    """`report` is given each line that a teacher should read.

    Without `reads_uploads`, uploads' pages stay as a server read them, whatever the settings.
    """
    failure = None
    async with trio.open_nursery() as nursery:
        library = Library(database, search, report, nursery, reads_uploads)
        try:
            yield library
        except Exception as error:
            failure = error  # raised outside, where the nursery cannot wrap it in a group
        finally:
            nursery.cancel_scope.cancel()
            for embedder in library._embedders.values():
                await embedder.aclose()
    if failure is not None:
        raise failure
