"""What the rest of Tutorium sees of a course. Only `solutions` and `exercises` are secret."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, Protocol, TypeAlias

from tutorium.course.settings import CourseSettings, Help

SmallTalk: TypeAlias = Literal["greeting", "thanks", "other"]
DateKind: TypeAlias = Literal["due", "session", "opens"]


@dataclass(frozen=True, slots=True)
class PageInfo:
    id: str  # a UUID made from the course and the path, or the id that a host gave
    path: str  # relative to the course folder, with forward slashes
    title: str
    chapter: str | None = None
    chapter_number: int | None = None
    url: str | None = None
    help: Help | None = None  # what its teacher has set for questions about it
    shift_days: int = 0  # how much later this term is than the one that its text was written for


@dataclass(frozen=True, slots=True)
class Page:
    info: PageInfo
    text: str  # Markdown
    pdf_pages: Sequence[int] = ()  # those of which anything is served, if it is a PDF
    passages: Callable[[], Sequence["Passage"]] = field(default=tuple, compare=False)


@dataclass(frozen=True, slots=True)
class Strip:
    """Where a line or a table stands in the text of a PDF, and in the picture of its page."""

    start: int
    end: int
    area: tuple[float, float, float, float]  # left, top, right and bottom, from 0 to 1


@dataclass(frozen=True, slots=True)
class Picture:
    """A figure or a PDF's page, without what is hidden."""

    jpeg: bytes
    width: int
    height: int
    strips: tuple[Strip, ...] = ()


@dataclass(frozen=True, slots=True)
class Passage:
    page: PageInfo
    text: str  # a slice of its page's text; one from the middle of a table follows its header
    heading: str | None = None
    location: str | None = None  # such as "page 3" or "slide 12"
    url: str | None = None  # the page's address, with the passage's anchor
    has_old_dates: bool = False  # its words have dates of an earlier term
    digest: bytes = field(default=b"", compare=False)  # by which `Course.passage` finds it, if any


@dataclass(frozen=True, slots=True)
class Hit:
    passage: Passage
    score: float
    relevant: bool  # false when it is merely the least bad match


@dataclass(frozen=True, slots=True)
class Exchange:
    question: str
    answer: str = ""


def _rough_tokens(passage: Passage) -> int:
    return len(passage.text) // 4 + 15  # with a line that names its source


@dataclass(frozen=True, slots=True)
class Inquiry:
    """A learner's message, and what else bears on its meaning."""

    message: str
    earlier: Sequence[Exchange] = ()  # oldest first
    page: str | None = None  # the one being read, as `Course.page` takes it
    tokens: int = 2000  # for all passages together
    cost: Callable[[Passage], int] = _rough_tokens  # called in another thread


@dataclass(frozen=True, slots=True)
class Findings:
    hits: tuple[Hit, ...] = ()  # what to show a model, best first, however weak
    covered: bool = False  # whether the course seems to cover the message; for labels only
    quotes: tuple[Passage, ...] = ()  # what to show a learner who has no model; none if not covered
    small_talk: SmallTalk | None = None  # the message asks nothing, so nothing was looked for
    nearest: Passage | None = None  # if it is not covered, but may be
    # The name of a lecture, or the like, that was asked about as a whole. `hits` are then all of
    # its passages, in reading order, whatever they cost.
    whole: str | None = None


@dataclass(frozen=True, slots=True)
class CourseDate:
    """One line of the calendar, in the course's time zone."""

    id: str
    day: date
    text: str
    kind: DateKind
    time: str | None = None  # such as "23:59", where the text does not tell it
    last: date | None = None  # if it takes several days
    path: str | None = None
    source: Passage | None = None  # None for a page that is still to open, and a teacher's own date
    guessed: bool = False  # its year, or which number is its month
    by_teacher: bool = False
    is_shifted: bool = False  # its page still has an earlier term's day

    @property
    def overrules_page(self) -> bool:
        return self.by_teacher or self.is_shifted


@dataclass(frozen=True, slots=True)
class Topic:
    name: str  # a few of its questions' words
    questions: tuple[int, ...]  # their positions among those given, the most typical first


@dataclass(frozen=True, slots=True)
class Exercise:
    id: str
    path: str  # of the file that has its solution
    names: frozenset[str]  # its numbers, as search/numbered.py writes them
    task: str  # what learners can read of it there, which may be nothing
    solution: str


class Course(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def settings(self) -> CourseSettings: ...

    async def search(self, query: str, top: int) -> Sequence[Hit]:
        """The best passages, best first."""
        ...

    async def find(self, inquiry: Inquiry) -> Findings:
        """The passages for one turn of a conversation."""
        ...

    async def topics(self, questions: Sequence[str]) -> Sequence[Topic]:
        """Groups of questions that are about the same thing, the largest first."""
        ...

    async def page(self, reference: str) -> Page | None:
        """The page with this id, path, public address or title."""
        ...

    async def passage(self, digest: bytes) -> Passage | None:
        """None once it has changed, or is no longer served."""
        ...

    async def picture(self, page_id: str, number: int, pixels: int) -> Picture | None:
        """That page of a PDF, or that figure, if it is served and can be shown safely. `pixels` is
        the most that its longer side has."""
        ...

    async def outline(self) -> Sequence[PageInfo]:
        """Every page, in reading order."""
        ...

    async def calendar(self) -> Sequence[CourseDate]:
        """By day, before a teacher's corrections."""
        ...

    async def exercises(self) -> Sequence[Exercise]:
        """Those whose solutions a teacher has opened to checking. Never to be shown."""
        ...

    async def solutions(self) -> Sequence[str]:
        """The hidden solutions as Markdown, to check answers against. Never to be shown."""
        ...
