"""The courses that a node serves. Opening or changing one never waits for a file to be read."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import msgspec
import trio

from tutorium.core.errors import NotFound
from tutorium.course.editor import Editor
from tutorium.course.entry import FOLDER, HOST
from tutorium.course.feeding import FolderFeed, UploadFeed
from tutorium.course.indexing.embedding import Embedder, model_name
from tutorium.course.indexing.reader_process import Readers
from tutorium.course.indexing.watching import Pace
from tutorium.course.live import LiveCourse
from tutorium.course.pictures.gallery import Gallery
from tutorium.course.search.index import IndexBuilder
from tutorium.course.settings import CourseSettings, SearchSettings
from tutorium.course.sources.hosted import HostedPage, check_name, put_hosted, reread_hosted
from tutorium.course.sources.tree import sweep_scratch
from tutorium.course.upgrading import upgrade_pages
from tutorium.db.course import CourseStore
from tutorium.db.postgres.pool import Database

FOLDER_SECONDS = 5  # how long a start gives all its folders together, before it goes on
FIRST_READING_SECONDS = 20  # until when a course that has never been read holds its own questions
MEANING_SECONDS = 10  # how long a start waits for vectors, for all its courses together
PATIENT_SECONDS = 20  # a start that has taken this long waits for them no longer
CHORES_AT_ONCE = 2  # courses whose uploads are unpacked again, as they all are after an upgrade


@dataclass
class _Open:
    course: LiveCourse
    editor: Editor
    folder: FolderFeed
    upkeep: trio.CancelScope = field(default_factory=trio.CancelScope)


class Library:
    def __init__(
        self,
        database: Database,
        search: SearchSettings,
        report: Callable[[str], None],
        nursery: trio.Nursery,
        reads_uploads: bool,
    ) -> None:
        self.node_id = uuid4()
        self._database, self._search, self._report = database, search, report
        self._nursery, self._reads_uploads = nursery, reads_uploads
        self._courses: dict[str, _Open] = {}
        self._embedders: dict[str, Embedder] = {}
        self._readers, self._pace, self._gallery = Readers(), Pace(), Gallery()
        self._chores = trio.CapacityLimiter(CHORES_AT_ONCE)
        # Courses embed a batch in turn, so that a learner's question waits behind one at most.
        self._embedding = trio.Lock()

    async def open(self, settings: CourseSettings) -> LiveCourse:
        """`add` a course, wait until its folder has been read, and a little for its vectors."""
        course = await self.add(settings)
        await self._courses[settings.id].folder.look()
        await course.refresh()
        await self._wait_for_meaning()
        return course

    @asynccontextmanager
    async def starting(self) -> AsyncIterator[None]:
        """For adding many courses. Raises `CourseError` if a folder soon proves unusable."""
        deadline = trio.current_time() + PATIENT_SECONDS
        async with self._embedding:  # all are indexed by words before any is embedded
            yield
            with trio.move_on_after(FOLDER_SECONDS) as wait:
                for each in self._courses.values():
                    await each.folder.has_looked.wait()
        for each in self._courses.values():
            if each.folder.failure:
                raise each.folder.failure
        if wait.cancelled_caught:
            self._report("  Reading goes on behind; pages are served as they are read")
        else:
            await self._wait_for_meaning(deadline)

    async def add(self, settings: CourseSettings) -> LiveCourse:
        """Serve what is stored of a course, and keep it current from now on.

        The same id gives the same course, under the new settings. Raises `CourseError`.
        """
        check_name("a course's id", settings.id)
        embedder, store = self._embedder(settings), CourseStore(self._database, settings.id)
        await store.make()
        if known := self._courses.get(settings.id):
            if settings != known.course.settings:
                await trio.to_thread.run_sync(IndexBuilder, settings)  # it knows the languages
                known.course.settings, known.course.embedder = settings, embedder
                known.course.invalidate(at_once=True)
            return known.course
        facts = settings, embedder, store, self._report, self._embedding, self._gallery
        course = await trio.to_thread.run_sync(LiveCourse, *facts)
        await course.refresh()
        opened = _Open(course, Editor(course), FolderFeed(course, self._readers))
        if settings.folder is None:
            course.announce()
        elif FOLDER not in course.stored.sources:
            deadline = trio.current_time() + FIRST_READING_SECONDS
            course.first_reading = opened.folder.has_looked, deadline
        if self._courses.setdefault(settings.id, opened) is opened:
            self._nursery.start_soon(self._keep, opened)
        return self._courses[settings.id].course

    def close(self, course_id: str) -> None:
        """Stop keeping a course current. What is stored of it stays."""
        if opened := self._courses.pop(course_id, None):
            opened.upkeep.cancel()

    def editor(self, course_id: str) -> Editor | None:
        return opened.editor if (opened := self._courses.get(course_id)) else None

    def follow(self, versions: Mapping[str, str]) -> None:
        """Given each stored course's version, reload those that another node has changed."""
        for id, each in self._courses.items():
            if versions.get(id) != each.course.stored.version:
                each.course.invalidate()

    async def settled(self) -> None:
        """Wait until every open course has been read and has its vectors, or has given up."""
        for each in list(self._courses.values()):
            await each.folder.has_looked.wait()
            await each.course.refresh()
            await each.course.settled.wait()

    async def put_page(self, course_id: str, page_id: str, **page: Any) -> None:
        """Add or replace a `HostedPage`, even if its course is not open. Raises `CourseError`."""
        check_name("a course's id", course_id)
        await put_hosted(CourseStore(self._database, course_id), HostedPage(id=page_id, **page))
        self._changed(course_id)

    async def remove_page(self, course_id: str, page_id: str) -> bool:
        """Returns whether there was such a page."""
        removed = False
        if (course_id + page_id).isprintable():
            with suppress(NotFound):
                async with CourseStore(self._database, course_id).change() as change:
                    removed = await change.remove_source(HOST + page_id)
            self._changed(course_id)
        return removed

    async def remove_course(self, course_id: str) -> bool:
        """Erase the course's material and stop watching its folder. Returns whether it had any.

        A `Course` that is still held is empty, until pages are put under its id again.
        """
        if not course_id.isprintable():
            return False
        if opened := self._courses.get(course_id):
            opened.course.settings = msgspec.structs.replace(opened.course.settings, folder=None)
        removed = await CourseStore(self._database, course_id).remove()
        self._changed(course_id)
        return removed

    async def _keep(self, opened: _Open) -> None:
        course = opened.course
        with opened.upkeep:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(course.keep_current)
                nursery.start_soon(course.keep_embedded)
                nursery.start_soon(opened.folder.run, self._pace)
                nursery.start_soon(opened.folder.finish_readings)
                if self._reads_uploads:
                    uploads = UploadFeed(course, self._readers, self.node_id, self._chores)
                    nursery.start_soon(uploads.run)
                    nursery.start_soon(uploads.finish_readings)
                await reread_hosted(course.store, course.stored.sources)

    def _changed(self, course_id: str) -> None:
        if opened := self._courses.get(course_id):
            opened.course.invalidate(at_once=True)

    def _embedder(self, settings: CourseSettings) -> Embedder | None:
        name = model_name(self._search, settings)
        if name is not None and name not in self._embedders:
            self._embedders[name] = Embedder(name, self._search, self._report)
        return None if name is None else self._embedders[name]

    async def _wait_for_meaning(self, deadline: float = float("inf")) -> None:
        courses = [each.course for each in self._courses.values() if each.course.embedder]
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


@asynccontextmanager
async def open_library(
    database: Database,
    search: SearchSettings,
    *,
    report: Callable[[str], None],
    reads_uploads: bool = True,
) -> AsyncIterator[Library]:
    """`report` is given each line that a teacher should read.

    Without `reads_uploads`, uploads' pages stay as a server read them.
    """
    await trio.to_thread.run_sync(sweep_scratch)
    await upgrade_pages(database)
    failure = None
    async with trio.open_nursery() as nursery:
        library = Library(database, search, report, nursery, reads_uploads)
        nursery.start_soon(library._readers.end_when_idle)
        nursery.start_soon(library._gallery.run)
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
