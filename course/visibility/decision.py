"""What learners get of a course at one moment, and why they do not get the rest.

This is the only place where that is decided. It is pure and needs no file, so every node decides
alike, and no setting or switch waits for anything to be read again. In order of strength:

1. `exclude`, since what it names is not even read.
2. The teacher's switch on the file, and then those on its folders, the nearest first.
3. `include`, which overrides all below but dates.
4. What the file, its name and its export say. A plain mark hides it, and a doubt *holds* it until
   the teacher confirms it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

from msgspec.structs import replace

from tutorium.course.document import NO_TEXT, Document, Place, Served
from tutorium.course.entry import Entry, page_id
from tutorium.course.settings import CourseSettings, Help
from tutorium.course.shifting import written_release
from tutorium.course.sources.kinds import without_archives
from tutorium.course.visibility.cuts import as_markdown, serve
from tutorium.course.visibility.labels import kind_of_label, kind_of_path
from tutorium.course.visibility.rules import EXCLUDED, Rules
from tutorium.course.visibility.switches import NO_SWITCH, Solutions, Switch, Switches
from tutorium.course.visibility.versions import Sketch, Withheld, new_versions, old_copies, sketch

FileState: TypeAlias = Literal["reading", "read", "hidden", "skipped"]

SCAN_AWAITED = "it is a scan, which OCR reads after the other files"
NOT_YET = "its release date has not come"
SWITCHED_OFF = "a teacher hid it"
FOLDER_OFF = "a teacher hid its folder"
CLOSED = "the LMS has closed it"
WAS_WITHHELD = "learners did not get it in the course that this one was copied from"
PART = "it is a part of "
LOOKS_LIKE = "it looks like "

_SAYS = {"solutions": "solutions", "notes": "it is for teachers", "hidden": "draft or private"}


@dataclass(slots=True)
class Verdict:
    entry: Entry
    switch: Switch = NO_SWITCH  # its own
    state: FileState = "read"
    reason: str | None = None
    is_held: bool = False  # hidden until a teacher confirms it
    release: float | None = None  # when it will appear
    opened: float | None = None  # when it did, if that was scheduled
    page: Served | None = None  # what learners get, or would if it were shown
    show: tuple[str, ...] = ()  # the kinds of marked part that `page` has
    chapter: str | None = None  # the title that a teacher gave its folder
    help: Help | None = None
    solutions: Solutions = "hidden"
    solutions_release: float | None = None
    is_sheet: bool = False  # all of it is solutions
    is_meant: bool = False  # the teacher or `include` has said that learners may have it

    @property
    def is_due(self) -> bool:
        """Whether learners get it, now or at its date."""
        return self.state == "read" or self.release is not None

    @property
    def hidden_solutions(self) -> list[str]:
        """As Markdown. Never to be shown."""
        if (page := self.page) is None:
            return []
        found = [page.text] if self.is_sheet and self.state != "read" else []
        found += (as_markdown(page.text, cut) for cut in page.cuts if cut.kind == "solutions")
        return list(filter(None, found))

    def hide(self, reason: str, *, held: bool = False, until: float | None = None) -> None:
        self.state, self.reason, self.is_held, self.release = "hidden", reason, held, until


@dataclass
class Memo:
    """What one decision worked out that the next may use again. It changes no verdict."""

    pages: dict[object, Served] = field(default_factory=dict)
    sketches: dict[str | None, Sketch] = field(default_factory=dict)


class Decision:
    """The constructor decides, which takes time in a large course."""

    def __init__(
        self,
        entries: Iterable[Entry],
        documents: Mapping[str, Document],
        settings: CourseSettings,
        switches: Mapping[str, Switch],
        now: float,
        memo: Memo | None = None,
    ) -> None:
        self.settings, self.documents, self.switches = settings, documents, Switches(switches, now)
        self.memo, self._earlier = Memo(), memo or Memo()
        self.next_change = float("inf")  # when a date next changes a verdict
        self.aliases: dict[str, str] = {}  # a part's id, or a page's earlier one, to the page's
        self._rules, self._now = Rules(settings), now
        self.verdicts = [self._judge(each) for each in _unshadowed(entries)]
        self.unmatched = self._rules.unmatched([each.entry.path for each in self.verdicts])
        self._hold_near_misses()
        self._hold_versions()
        self._join_parts()
        self._follow_moves()
        del self._earlier

    @property
    def served(self) -> list[Verdict]:
        """With pages that have no text, since an empty index page lends its folder a title."""
        return [each for each in self.verdicts if each.state == "read" or each.reason == NO_TEXT]

    @cached_property
    def solutions(self) -> tuple[str, ...]:
        return tuple(text for each in self.verdicts for text in each.hidden_solutions)

    def _judge(self, entry: Entry) -> Verdict:
        own = self.switches.own(entry)
        verdict = Verdict(entry, own)
        if entry.path in self._rules.exclude:  # it may have been read under other settings
            verdict.hide(EXCLUDED)
        elif entry.reading is not None:
            self._judge_page(verdict, self.documents[entry.reading])
        elif entry.left_out is None:
            verdict.state = "reading"
        else:
            verdict.state = "hidden" if entry.on_purpose else "skipped"
            verdict.reason = entry.left_out
        return verdict

    def _judge_page(self, verdict: Verdict, document: Document) -> None:
        entry, own = verdict.entry, verdict.switch
        folders = self.switches.around(entry.path, entry.place.listed)
        verdict.help = next((each.help for each in (own, *folders) if each.help), None)
        verdict.chapter = next((each.title for each in folders if each.title), None)
        hidden, is_shown, release = _switched(entry, own, folders)
        confirmed = own.confirmed or any(
            each.confirmed and entry.since <= each.time for each in folders
        )
        is_forced = is_shown or entry.as_written or entry.path in self._rules.include
        verdict.is_meant = is_forced or confirmed

        marks = {} if entry.as_written else _marks(entry, document)
        verdict.is_sheet = "solutions" in marks
        chosen = self._choose_parts(verdict, document, marks, folders)
        assert verdict.page is not None
        opens, closes = entry.place.window(self._now)
        if not is_shown:
            written = written_release(entry, document, self.settings.zone())
            release = max(release, written, opens or 0, self._rules.release(entry.path))
            if closes and self._has_come(closes):
                hidden = hidden or CLOSED
        if not is_forced:
            hiding = (
                marks.get(kind) for kind in ("hidden", "notes") if kind not in self.settings.show
            )
            hidden = hidden or entry.place.hidden or next(filter(None, hiding), None)

        doubts = [*document.doubts, entry.place.doubt, WAS_WITHHELD * entry.was_withheld]
        if verdict.is_sheet and not (own.confirmed or own.visibility != "auto"):
            if verdict.solutions_release:
                release = max(release, verdict.solutions_release)
            elif chosen and verdict.solutions != "shown":
                hidden = hidden or "a teacher hid its solutions"
            elif verdict.solutions != "shown":
                doubts.insert(0, f"{LOOKS_LIKE}solutions: {marks['solutions']}")
        doubt = None if verdict.is_meant else next(filter(None, doubts), None)
        if {*verdict.page.lost} - {*own.lost}:
            doubt = "a part that a teacher took out has changed, and would be served"

        if hidden:
            verdict.hide(hidden)
        elif not verdict.page.spans and verdict.page.removed:
            verdict.hide("all of it is solutions or notes")
        elif not verdict.page.spans:
            verdict.state, verdict.reason = (
                "skipped",
                SCAN_AWAITED if verdict.entry.unfinished else NO_TEXT,
            )
        elif doubt:
            verdict.hide(doubt, held=True)
        elif not self._has_come(release):
            verdict.hide(NOT_YET, until=release)
        else:
            verdict.opened = release or None

    def _choose_parts(
        self, verdict: Verdict, document: Document, marks: Mapping[str, str], folders: list[Switch]
    ) -> Switch | None:
        """Make the verdict's page. Returns the switch that speaks of its solutions, if one does."""
        own, show = verdict.switch, set[str](self.settings.show)
        chosen = next((s for s in (own, *folders) if s.solutions or s.solutions_release), None)
        if verdict.entry.as_written:
            show = {"solutions", "notes"}
        if chosen is None:
            verdict.solutions = "shown" if "solutions" in show else "hidden"
        elif chosen.solutions_release is None:
            verdict.solutions = chosen.solutions or "hidden"
        elif self._has_come(chosen.solutions_release):
            verdict.solutions = "shown"
        else:
            verdict.solutions = "check" if chosen.solutions == "check" else "hidden"
            verdict.solutions_release = chosen.solutions_release
        # A sheet of solutions or notes is hidden as a whole, and whoever shows it means them.
        show = show - {"solutions"} | {"notes"} & marks.keys()
        if verdict.solutions == "shown" or (verdict.is_sheet and chosen is not own):
            show.add("solutions")
        verdict.show = tuple(sorted(show))
        key = verdict.entry.reading, verdict.show, own.put_back, own.taken_out, own.title
        if (page := self._earlier.pages.get(key)) is None:
            page = serve(document, verdict.show, own.put_back, own.taken_out)
            page = replace(page, title=own.title) if own.title else page
        verdict.page = self.memo.pages[key] = page
        return chosen

    def _has_come(self, moment: float) -> bool:
        if moment > self._now:
            self.next_change = min(self.next_change, moment)
        return moment <= self._now

    def _unsettled(self) -> dict[str, Verdict]:
        """By id, the pages that learners would get without anyone having said so."""
        return {each.entry.id: each for each in self.verdicts if each.is_due and not each.is_meant}

    def _hold_near_misses(self) -> None:
        for each in self.unmatched:
            is_release = each.setting == "release"
            if each.setting == "include" or (
                is_release and self._has_come(self._rules.releases[each.pattern])
            ):
                continue
            meant = f"what the `{each.setting}` pattern {each.pattern!r} was meant for"
            for verdict in self._unsettled().values():
                if each.nearly_matches(verdict.entry.path):
                    verdict.hide(LOOKS_LIKE + meant, held=True)

    def _hold_versions(self) -> None:
        unsettled = self._unsettled()
        entries = [each.entry for each in unsettled.values()]
        moved = (
            (entry, path)
            for entry in entries
            for path in entry.moved_from
            if any(each.holds_back(self._now) for each in self.switches.around(path))
        )
        served_now = [each for each in entries if unsettled[each.id].state == "read"]
        for entry, path in [*moved, *new_versions(served_now, self._withheld(), self._sketch)]:
            reason = f"{LOOKS_LIKE}a new version of {path}, which is kept from learners"
            unsettled[entry.id].hide(reason, held=True)
        # Keeping the newest back must not let its old copies out. But an LMS says itself which
        # version learners get, and a host's pages have ids, and so no copies.
        versions = [
            each.entry
            for each in self.verdicts
            if each.page and each.entry.origin != "host"
            if each.state == "read" or each.entry.place.restrictions == Place()
        ]
        for old, newest in old_copies(versions, self._sketch):
            if old.id in unsettled and unsettled[old.id].is_due:
                unsettled[old.id].hide(f"{LOOKS_LIKE}an old copy of {newest.path}", held=True)

    def _withheld(self) -> Iterator[Withheld]:
        for verdict in self.verdicts:
            entry, own = verdict.entry, verdict.switch
            folders = self.switches.around(entry.path, entry.place.listed)
            switches = (own, *folders) if verdict.state != "read" else ()
            if hiding := next((each for each in switches if each.holds_back(self._now)), None):
                yield Withheld(entry.path, hiding.time, entry=entry)
            elif own.taken_out:
                yield Withheld(entry.path, own.time, entry=entry)
            elif verdict.state == "hidden" and (
                verdict.reason in (EXCLUDED, NOT_YET, entry.place.hidden)
            ):
                yield Withheld(entry.path, entry.since, by_teacher=False, entry=entry)
        # A folder's switch, or one that has outlived its file.
        there = {key for each in self.verdicts for key in (each.entry.item, each.entry.path)}
        for item, switch in self.switches.by_item.items():
            if item not in there and switch.holds_back(self._now):
                yield Withheld(switch.path, switch.time, sketch=switch.sketch)

    def _sketch(self, entry: Entry) -> Sketch:
        key = entry.reading
        if key not in self.memo.sketches:
            known = self._earlier.sketches.get(key)
            text = self.documents[key].whole if key and known is None else ""
            self.memo.sketches[key] = known or sketch(text)
        return self.memo.sketches[key]

    def _join_parts(self) -> None:
        """A file that another takes in is no page, and what holds it back holds back that page."""
        by_path = {each.entry.path: each for each in self.verdicts}
        pairs = [
            (whole, by_path[path])
            for whole in self.verdicts
            for path in (whole.page.includes if whole.page else ())
            if path in by_path and by_path[path] is not whole
        ]
        wholes: dict[str, Verdict] = {}
        for whole, part in pairs:
            is_switched = part.switch.holds_back(self._now) or part.reason == EXCLUDED
            # The reader has marked the text of a part that is solutions.
            is_ruled = part.state == "hidden" and not (
                part.is_sheet or (part.page and not part.page.spans)
            )
            if not (is_switched or (is_ruled and (part.release or not whole.is_meant))):
                if part.entry.id not in wholes or whole.state == "read":
                    wholes[part.entry.id] = whole
            elif whole.state == "read":
                whole.hide(f"its part {part.entry.path} is held back", until=part.release)
        for _, part in pairs:
            if whole_of := wholes.get(part.entry.id):
                part.state, part.reason = "skipped", PART + whole_of.entry.path
                part.is_held, part.release, part.page = False, None, None
                if whole_of.entry.id not in wholes:
                    self.aliases[part.entry.id] = whole_of.entry.id

    def _follow_moves(self) -> None:
        """A page's id comes from its path, and earlier answers cite the id that it had then."""
        taken = {each.entry.id for each in self.verdicts}
        for entry in (each.entry for each in self.verdicts):
            for id in {page_id(self.settings.id, at, entry.origin) for at in entry.moved_from}:
                if id not in taken:
                    self.aliases[id] = entry.id


def as_time(at: float) -> datetime:
    """An export may name a year that a datetime cannot hold."""
    return datetime.fromtimestamp(min(max(at, 0), 2.5e11), UTC)


def _unshadowed(entries: Iterable[Entry]) -> list[Entry]:
    """An upload stands in for the folder's file of the same path, if it could be read."""
    entries = sorted(entries, key=lambda each: (each.path, each.id))
    read = {each.path for each in entries if each.origin == "upload" and each.reading}
    kept = {each.path for each in entries if each.origin == "folder"} - read
    shadowed = {"folder": read, "upload": kept, "host": set()}
    return [each for each in entries if each.path not in shadowed[each.origin]]


def _switched(entry: Entry, own: Switch, folders: list[Switch]) -> tuple[str | None, bool, float]:
    """What teachers say: why it is hidden, whether it is shown against all rules, and from when."""
    if own.visibility != "auto":
        is_hidden = own.visibility == "hidden"
        return SWITCHED_OFF if is_hidden else None, not is_hidden, own.release or 0
    release = 0.0
    for folder in folders:
        if folder.visibility == "hidden":
            return FOLDER_OFF, False, 0
        if folder.visibility == "shown" and entry.since <= folder.time:  # not what comes later
            return None, True, release
        release = max(release, folder.release or 0)
    return None, False, release


def _marks(entry: Entry, document: Document) -> dict[str, str]:
    """What a whole file is said to be, by kind, each with its reason."""
    marks: dict[str, str] = {kind: reason for kind, reason in document.labels.items()}  # noqa: C416
    names = entry.place.listed.under.values() if entry.place.listed else ()
    for label in filter(None, (*names, entry.place.chapter, entry.place.label)):
        if kind := kind_of_label(label):
            marks[kind] = f"it is listed under {label!r}"
    if entry.path != entry.id and (named := _kind_of_path(entry.path)):  # a host may give no path
        marks[named] = f"its name says {_SAYS[named]}"
    return marks


@lru_cache(50_000)
def _kind_of_path(path: str) -> str | None:
    return kind_of_path(without_archives(path))
