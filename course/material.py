"""What the rest of Tutorium sees of a course. Nothing hidden from learners ever appears here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class PageInfo:
    id: str  # a UUID made from the course and the path, or the id that a host gave
    path: str  # relative to the course folder, with forward slashes
    title: str
    chapter: str | None = None
    chapter_number: int | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Page:
    info: PageInfo
    text: str  # Markdown


@dataclass(frozen=True, slots=True)
class Passage:
    page: PageInfo
    text: str  # an exact slice of its page's text
    heading: str | None = None
    location: str | None = None  # such as "page 3" or "slide 12"
    url: str | None = None  # the page's address, with the passage's anchor


@dataclass(frozen=True, slots=True)
class Hit:
    passage: Passage
    score: float
    relevant: bool  # false when it is merely the least bad match


class Course(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def name(self) -> str: ...

    async def search(self, query: str, top: int) -> Sequence[Hit]:
        """The best passages, best first."""
        ...

    async def page(self, reference: str) -> Page | None:
        """The page with this id, path, public address or title."""
        ...

    async def outline(self) -> Sequence[PageInfo]:
        """Every page, in reading order."""
        ...
