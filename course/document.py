"""A page between reading and searching. `Entry` is what the database keeps."""

import msgspec
from msgspec.structs import astuple

# Raise this whenever reading or splitting changes, so that stored pages are read again.
READER_VERSION = 6


class LeftOut(Exception):
    """A file gives no page. The text is the reason, fit to follow the file's name."""


class Hidden(LeftOut):
    """The page says of itself that learners must not see it."""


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
    kind: str  # "solutions", "notes" or "hidden"
    text: str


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
    listed: tuple[str, ...] = ()  # the folders that a teacher knows it under, if not its path's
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
        for key in ("preface", "listed", "needs_zone"):
            facts[key] = getattr(self, key) or getattr(outer, key)
        facts["pauses"] = tuple(sorted({*self.pauses, *outer.pauses}))
        facts["release"] = max(filter(None, (self.release, outer.release)), default=None)
        facts["closes"] = min(filter(None, (self.closes, outer.closes)), default=None)
        return Place(**facts)


class Document(msgspec.Struct, kw_only=True, omit_defaults=True):
    text: str = ""
    title: str = ""
    spans: list[Span] = []
    chapter: str | None = None
    chapter_number: int | None = None
    order: float | None = None
    address: str | None = None  # absolute, or relative to the course's base URL
    release: float | None = None
    removed: dict[str, int] = {}  # how many hidden blocks of each kind were taken out
    cuts: list[Cut] = []  # and their text, for teachers and for checking answers against
    # What was not read, or was guessed at. Each may follow the file's name.
    problems: list[str] = []
    includes: list[str] = []  # the paths of other files that it names as parts of itself


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    path: str
    fingerprint: str
    hosted: bool = False  # put by a host, so no folder decides its fate
    upload: str | None = None  # the path of the upload that it came from
    place: Place = Place()
    document: Document | None = None
    kept: Document | None = None  # what a hidden page would be, if a teacher switched it on
    # A host's page as it reads under each `show`, where that differs. A file is just read again.
    shown: dict[str, Document] = {}
    left_out: str | None = None  # why there is no document
    hidden: bool = False  # left out on purpose, not for being unreadable
