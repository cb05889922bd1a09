"""A page between reading and searching: the `Document` as it was read, and what is `Served`."""

import re
from typing import Literal, TypeAlias

import msgspec
from msgspec.structs import astuple

# Raise this whenever reading or splitting changes, so that stored pages are read again.
READER_VERSION = 11

# Why a part may not be for learners. What is "hidden" does not show in the original.
Mark: TypeAlias = Literal["solutions", "notes", "hidden"]

NO_TEXT = "it has no text"

# A date in a `Place.preface`, with its day and its time as groups.
STATED_DATE = re.compile(
    r"\w+ \d+ \w+ \d+ \((\d{4}-\d\d-\d\d)\)(?:(, \d\d:\d\d(?: UTC)?)(?: \S+)?)?"
)
# An export's events are written alike, but in a page's text.
PREFACE_LINE = re.compile(rf"(?m)^(?!Begins|Ends)[\w ]+: {STATED_DATE.pattern}$")


class LeftOut(Exception):
    """A file gives no page. The text is the reason, fit to follow the file's name."""


class Span(msgspec.Struct, frozen=True, array_like=True):
    """Where a passage lies in its page's text."""

    start: int
    end: int
    headings: tuple[str, ...] = ()  # outermost first
    anchor: str | None = None
    location: str | None = None
    lead: str = ""  # the header of the table in whose middle the passage begins


class Cut(msgspec.Struct, frozen=True, array_like=True):
    """A piece that hiding took out of a page."""

    at: int  # where in the page's text it stood
    kind: str  # its `Mark`, or "teacher" if a teacher took it out
    text: str
    id: str = ""  # of its `Part`
    guessed: bool = False
    location: str | None = None


class Part(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """A paragraph or a marked block of a `Document`. Parts nest.

    An id is a hash of the part's text. A marked part's is followed by a hyphen and a hash of the
    line before it, so that putting back one "Answer: true" does not put back another.
    """

    id: str
    start: int
    end: int
    location: str | None = None  # in the original, such as "page 3"
    mark: Mark | None = None
    guessed: bool = False  # the mark rests on wording alone
    blank: str = ""  # what stands in its place while it is hidden, such as "___"


class LmsPosition(msgspec.Struct, frozen=True):
    """Where an LMS shows what its export keeps in a folder such as `activities/page_6`."""

    root: str  # the export's own folder, with its closing slash
    folder: str
    # By path, the names of its section and of any below that. Their switches bear on its files.
    under: dict[str, str]
    rank: int  # among the export's folders


class Place(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What an LMS export, or a site's configuration, says about one of its files."""

    root: str | None = None  # the folder of the export or site, with its closing slash
    course: str | None = None  # the name that it gives the course
    title: str | None = None
    label: str | None = None  # the name of the item that the file is attached to
    chapter: str | None = None
    rank: tuple[int, int] | None = None  # of the chapter in the contents, and within the chapter
    order: float | None = None  # among the files of its folder, where there are no contents
    address: str | None = None  # absolute, or from the site's own address
    site: str | None = None
    preface: str = ""  # Markdown to put first, such as a due date
    export: str | None = None  # which LMS course this is, the same in each of its exports
    item: str | None = None  # its id in the LMS, which outlasts a new title
    listed: LmsPosition | None = None
    part_of: str | None = None  # a page, from `root`, whose switch holds it back unless it has one
    due: float | None = None
    needs_zone: bool = False  # it states a time in UTC, since nobody named a time zone
    hidden: str | None = None  # the reason
    doubt: str | None = None  # why it is held until a teacher confirms it
    release: float | None = None
    closes: float | None = None
    pauses: tuple[tuple[float, float], ...] = ()  # from when to when it is closed in between

    @property
    def restrictions(self) -> "Place":
        return Place(
            hidden=self.hidden,
            doubt=self.doubt,
            release=self.release,
            closes=self.closes,
            pauses=self.pauses,
        )

    def window(self, now: float) -> tuple[float | None, float | None]:
        """When it opens and closes: for the period that `now` is in, or else for the next."""
        release = self.release
        for start, end in sorted(self.pauses):
            if start > max(now, release or 0):
                return release, min(start, self.closes or start)
            release = max(release or 0, end)
        return release, self.closes

    def within(self, outer: "Place") -> "Place":
        """`outer` fills in what this leaves open, and the restrictions of both hold."""
        pairs = zip(self.__struct_fields__, astuple(self), astuple(outer), strict=True)
        facts = {key: theirs if own is None else own for key, own, theirs in pairs}
        for key in ("preface", "needs_zone"):
            facts[key] = getattr(self, key) or getattr(outer, key)
        facts["pauses"] = tuple(sorted({*self.pauses, *outer.pauses}))
        facts["release"] = max(filter(None, (self.release, outer.release)), default=None)
        facts["closes"] = min(filter(None, (self.closes, outer.closes)), default=None)
        return Place(**facts)


class _Described(msgspec.Struct, kw_only=True, omit_defaults=True):
    title: str = ""
    chapter: str | None = None
    chapter_number: int | None = None
    order: float | None = None
    address: str | None = None  # absolute, or relative to the course's base URL
    # What was not read, or was guessed at. Each may follow the file's name.
    problems: list[str] = []
    includes: list[str] = []  # the paths of other files that it names as parts of itself


class Document(_Described, kw_only=True, omit_defaults=True):
    """All that one reading of a file found. It depends on no setting, choice or time."""

    whole: str = ""  # with its secrets, and with the marks of boxes and places
    parts: list[Part] = []  # by their starts, the outer first
    spans: list[Span] = []  # the passages of the text that is left when every marked part is cut
    anchors: dict[str, str] = {}  # heading to the id its author gave it
    labels: dict[Mark, str] = {}  # what the page says that all of it is, and how it says so
    release: str | None = None  # as the page gives it, perhaps with no time zone
    doubts: list[str] = []  # why a teacher should look at it first; each may follow its name
    unfinished: bool = False  # it has scans, or pictures of text, that a reading with OCR would add


class Served(_Described, kw_only=True, omit_defaults=True):
    """What learners get of a `Document`."""

    text: str = ""
    spans: list[Span] = []
    release: float | None = None
    removed: dict[str, int] = {}  # how many hidden blocks of each kind were taken out
    cuts: list[Cut] = []  # and their text, for teachers and for checking answers against
    lost: list[str] = []  # the ids that were to be taken out, and that no part has now
