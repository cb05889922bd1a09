"""The courses that a node serves."""

import re
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from datetime import date
from pathlib import Path

from tutorium.course.material import Course, Hit, Page, PageInfo, Passage
from tutorium.course.settings import CourseError, CourseSettings, SearchSettings
from tutorium.db.pool import Database

__all__ = ["CourseError", "CourseSettings", "Library", "SearchSettings", "open_library"]


class _Course:
    def __init__(self, id: str) -> None:
        self.id = self.name = id
        self.pages: dict[str, Page] = {}

    async def search(self, query: str, top: int) -> Sequence[Hit]:
        words = set(re.findall(r"\w{4,}", query.lower()))
        hits = []
        for page in self.pages.values():
            for text in re.split(r"\n(?=## )", page.text):
                if score := len(words & set(re.findall(r"\w+", text.lower()))):
                    hits.append(Hit(Passage(page.info, text), score, 2 * score >= len(words)))
        return sorted(hits, key=lambda hit: -hit.score)[:top]

    async def page(self, reference: str) -> Page | None:
        for page in self.pages.values():
            if reference in (page.info.id, page.info.path, page.info.url, page.info.title):
                return page
        return None

    async def outline(self) -> Sequence[PageInfo]:
        return [page.info for page in self.pages.values()]


class Library:
    def __init__(self) -> None:
        self._courses: dict[str, _Course] = {}

    async def open(self, settings: CourseSettings) -> Course:
        course = self._courses.setdefault(settings.id, _Course(settings.id))
        course.name = settings.name or settings.id
        if settings.folder is not None:
            self._read(course, Path(settings.folder))
        return course

    def _read(self, course: _Course, folder: Path) -> None:
        if not folder.is_dir():
            raise CourseError(f"the course folder {folder} does not exist")
        for file in sorted(folder.rglob("*.md")):
            path = file.relative_to(folder).as_posix()
            id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{course.id}/{path}"))
            course.pages[id] = Page(PageInfo(id, path, file.stem), file.read_text("utf-8"))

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
        pages = self._courses.setdefault(course_id, _Course(course_id)).pages
        info = PageInfo(page_id, path or page_id, title, chapter, chapter_number, url)
        pages[page_id] = Page(info, text)
        if hidden:
            del pages[page_id]

    async def remove_page(self, course_id: str, page_id: str) -> bool:
        course = self._courses.get(course_id)
        return course is not None and course.pages.pop(page_id, None) is not None

    async def remove_course(self, course_id: str) -> bool:
        return self._courses.pop(course_id, None) is not None


@asynccontextmanager
async def open_library(
    database: Database, search: SearchSettings, *, report: Callable[[str], None]
) -> AsyncIterator[Library]:
    yield Library()
