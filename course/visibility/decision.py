"""Which of a course's stored entries learners get at one moment, and why the others are held back.

This is the only place where that is decided. It needs no file, so every node decides alike, and a
teacher's switch takes effect without anything being read again.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from difflib import get_close_matches
from itertools import chain
from typing import Literal, TypeAlias

from tutorium.course.document import Cut, Entry, Served
from tutorium.course.settings import CourseSettings, moment
from tutorium.course.visibility.cuts import as_markdown
from tutorium.course.visibility.labels import kind_of_label, kind_of_path
from tutorium.course.visibility.rules import EXCLUDED, TOOLING, Patterns, Rules
from tutorium.course.visibility.sensitive_files import looks_like
from tutorium.db.uploads import Switch

State: TypeAlias = Literal["read", "hidden", "skipped"]

HELD = "its release date has not come"
SWITCHED_OFF = "a teacher hid it"
PART = "it is a part of "
NO_TEXT = "it has no text"


@dataclass(frozen=True, slots=True)
class Standing:
    entry: Entry
    state: State
    reason: str | None = None
    document: Served | None = None  # what learners get, or would if it were shown
    release: float | None = None  # when it will appear
    looks_like: str | None = None  # set until a teacher confirms it


@dataclass(frozen=True, slots=True)
class Unmatched:
    """A pattern in the settings that names no file."""

    setting: str
    pattern: str
    nearest: str | None

    def __str__(self) -> str:
        hint = f" (the nearest name is {self.nearest!r})" if self.nearest else ""
        return f"the `{self.setting}` pattern {self.pattern!r} matches nothing{hint}"


class Shelf:
    """Making one blocks."""

    def __init__(
        self,
        entries: Iterable[Entry],
        settings: CourseSettings,
        switches: Mapping[str, Switch],
        now: float,
        earlier: "Shelf | None" = None,
    ) -> None:
        """What `earlier` worked out for a page that has not changed is not worked out again."""
        self._known = earlier._looks if earlier else {}
        self._looks: dict[tuple[str, str], str | None] = {}
        self.switches, self.zone = switches, settings.zone()
        self._settings, self._now = settings, now
        self._rules = Rules(settings)
        self._releases = [
            (Patterns([key]), moment(at, settings.zone())) for key, at in settings.release.items()
        ]
        entries = sorted(entries, key=lambda each: (each.path, each.id))
        uploaded = {each.path for each in entries if each.upload}
        self.standings = [
            self._judge(each)
            for each in entries
            if each.upload or each.hosted or each.path not in uploaded  # an upload wins
        ]
        self.aliases: dict[str, str] = {}  # the id of a part, to the id of the page that holds it
        self._join_parts()
        self._numbers = {each.entry.id: number for number, each in enumerate(self.standings)}
        solutions = ((each.entry.id, self._solutions(each)) for each in self.standings)
        self._solutions_by_id = {id: texts for id, texts in solutions if texts}
        self.solutions = tuple(chain.from_iterable(self._solutions_by_id.values()))
        self.unmatched = self._unmatched()
        closings = (each.entry.place.window(now)[1] or 0 for each in self.standings)
        changes = [*closings, *(each.release or 0 for each in self.standings)]
        self.next_change = min((at for at in changes if at > now), default=float("inf"))

    @property
    def served(self) -> list[tuple[Entry, Served]]:
        """With pages that have no text, since an empty index page lends its folder a title."""
        return [
            (each.entry, each.document)
            for each in self.standings
            if each.document and (each.state == "read" or each.reason == NO_TEXT)
        ]

    def edited(
        self, entries: Sequence[Entry], now: float
    ) -> tuple["Shelf", list[tuple[Entry, Served]]] | None:
        """With new versions of pages that learners get, and those pages. It judges no other.

        None if they might change anything but their own text.
        """
        if not self._now <= now < self.next_change:
            return None
        shelf, pages = copy(self), []
        shelf.standings, shelf._solutions_by_id = [*self.standings], {**self._solutions_by_id}
        for entry in entries:
            if (number := self._numbers.get(entry.id)) is None:
                return None
            old, new = self.standings[number], self._judge(entry)
            if _footing(old) is None or _footing(old) != _footing(new) or new.document is None:
                return None
            shelf.standings[number] = new
            pages.append((entry, new.document))
            if (texts := self._solutions(new)) != self._solutions_by_id.get(entry.id, []):
                shelf._solutions_by_id[entry.id] = texts
                shelf.solutions = tuple(chain.from_iterable(shelf._solutions_by_id.values()))
        return shelf, pages

    def _solutions(self, standing: Standing) -> list[str]:
        found = []
        if standing.state != "read" and _is_solution(standing):
            whole = standing.document or standing.entry.shown.get("solutions")
            found += [whole.text] if whole else []
        if standing.document:
            cuts = (cut for cut in self.cuts(standing) if cut.kind == "solutions")
            found += (as_markdown(standing.document.text, cut) for cut in cuts)
        return list(filter(None, found))

    def _unmatched(self) -> list[Unmatched]:
        paths = [each.entry.path for each in self.standings]
        found = []
        for setting in ("release", "exclude", "include"):
            for pattern in getattr(self._settings, setting):
                if not any(map(Patterns([pattern]).__contains__, paths)):
                    names = {name for path in paths for name in (path, *path.split("/"))}
                    nearest = get_close_matches(pattern, names, 1)
                    found.append(Unmatched(setting, pattern, next(iter(nearest), None)))
        return found

    def cuts(self, standing: Standing) -> list[Cut]:
        return standing.document.cuts if standing.document else []

    def _judge(self, entry: Entry) -> Standing:
        served = entry.shown.get(",".join(sorted({*self._settings.show})), entry.document)
        document = served or entry.kept
        # A file was judged when it was read, but perhaps by a node with older settings.
        if entry.path in self._rules.exclude:
            return Standing(entry, "hidden", EXCLUDED)
        if document is None:
            is_hidden = entry.hidden and entry.left_out != TOOLING
            return Standing(entry, "hidden" if is_hidden else "skipped", entry.left_out)
        hidden, release = self._restrictions(entry, document, None if served else entry.left_out)
        if hidden:
            return Standing(entry, "hidden", hidden, document)
        if release > self._now:
            return Standing(entry, "hidden", HELD, document, release)
        if not document.spans and document.removed:
            return Standing(entry, "hidden", "all of it is solutions or notes", document)
        if not document.spans:
            return Standing(entry, "skipped", NO_TEXT, document)
        switch = self.switches.get(entry.path, Switch())
        is_meant = (
            switch.confirmed or switch.visibility != "auto" or entry.path in self._rules.include
        )
        doubt = None if is_meant else self._looks_like(entry, document)
        return Standing(entry, "read", None, document, looks_like=doubt)

    def _looks_like(self, entry: Entry, document: Served) -> str | None:
        key = entry.id, entry.fingerprint
        if key in self._known:
            return self._looks.setdefault(key, self._known[key])
        return self._looks.setdefault(key, looks_like(entry.path, document.title, document.text))

    def _restrictions(
        self, entry: Entry, document: Served, hidden: str | None
    ) -> tuple[str | None, float]:
        """Why a page is hidden, if it is, and its release date."""
        own = self.switches.get(entry.path, Switch())
        if own.visibility != "auto":
            return SWITCHED_OFF if own.visibility == "hidden" else None, own.release or 0
        if entry.hosted and entry.path != entry.id:  # with no path, there is no name to judge
            verdict = self._rules.judge(entry.path, repository=False)
            hidden = hidden or verdict.hidden
        opens, closes = entry.place.window(self._now)
        if closes and closes <= self._now:
            hidden = hidden or "the LMS has closed it"
        times = [at for patterns, at in self._releases if entry.path in patterns]
        parts = entry.path.split("/")
        for depth in range(1, len(parts)):
            if folder := self.switches.get("/".join(parts[:depth])):
                hidden = "a teacher hid its folder" if folder.visibility == "hidden" else hidden
                times.append(folder.release or 0)
        return hidden, max([document.release or 0, opens or 0, *times])

    def _join_parts(self) -> None:
        """A file that another takes in is no page, and what holds it back holds back that page."""
        at = {each.entry.path: index for index, each in enumerate(self.standings)}
        wholes: dict[int, Entry] = {}
        for index, whole in enumerate(self.standings):
            for path in whole.document.includes if whole.document else ():
                if path not in at or at[path] == index:
                    continue
                part = self.standings[at[path]]
                is_held = part.release or part.reason in (SWITCHED_OFF, EXCLUDED)
                if is_held and whole.state == "read":
                    reason = f"its part {path} is held back"
                    whole = replace(whole, state="hidden", reason=reason, looks_like=None)
                    self.standings[index] = replace(whole, release=part.release)
                elif not is_held and (at[path] not in wholes or whole.state == "read"):
                    wholes[at[path]] = whole.entry
        for index, entry in wholes.items():
            own = self.standings[index].entry
            if self.standings[index].state != "hidden":
                self.standings[index] = Standing(own, "skipped", PART + entry.path)
            if at[entry.path] not in wholes:
                self.aliases[own.id] = entry.id


def _footing(standing: Standing) -> object:
    """All by which a page that learners get bears on other pages. None for any other."""
    entry, document = standing.entry, standing.document
    if standing.state != "read" or document is None:
        return None
    return entry.path, entry.hosted, entry.upload, entry.place, document.includes


def as_time(at: float) -> datetime:
    """An export may name a year that a datetime cannot hold."""
    return datetime.fromtimestamp(min(max(at, 0), 2.5e11), UTC)


def _is_solution(standing: Standing) -> bool:
    document = standing.document or standing.entry.shown.get("solutions")
    by_title = document and kind_of_label(document.title)
    by_name = kind_of_path(standing.entry.path)
    return "solutions" in (by_title, by_name) or "solution" in (standing.entry.left_out or "")
