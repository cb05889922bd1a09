"""The dates that bear on a question. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from tutorium.course.material import CourseDate, Passage
from tutorium.course.search.numbered import asked_for
from tutorium.course.search.periods import Period, asks_when, kind_of_work
from tutorium.course.search.terms import empty_terms, words_of

MAX_LISTED = 40
MAX_UPCOMING = 5
MAX_NAMED = 5

_ASKING = {"open", "opens", "available", "released", "due", "date", "time", "course", "class"}


@dataclass(frozen=True, slots=True)
class Agenda:
    dates: Sequence[CourseDate]
    period: Period | None = None  # None: the question names these dates
    left_out: int = 0
    moved: Sequence[CourseDate] = ()  # others, which correct a passage that is shown

    @property
    def answers(self) -> bool:
        return bool(self.dates or self.period)

    @property
    def is_all(self) -> bool:
        """Whether the question asks nothing else."""
        return self.period is not None and self.period.is_all


def agenda_for(
    question: str,
    period: Period | None,
    dates: Sequence[CourseDate],
    shown: Sequence[Passage],
    language: str,
) -> Agenda | None:
    """A passage that is `shown` with a date that the teacher has moved brings the new one."""
    agenda = _within(period, dates) if period else None
    if agenda is None and (named := _named(question, dates, language)):
        agenda = Agenda(named)
    # Search finds no "midterm" in a course that has "Test 1" and "Test 2".
    if agenda is None and not shown and asks_when(question) and (kind := kind_of_work(question)):
        alike = [each for each in dates if each.kind == "due" and kind.search(each.text)]
        agenda = Agenda(alike[:MAX_LISTED]) if alike else None
    listed = agenda.dates if agenda else ()
    changed = (each for each in dates if each.overrules_page and each not in listed)
    moved = [each for each in changed if _is_shown(each.source, shown)]
    if agenda is None:
        return Agenda((), moved=moved[:MAX_LISTED]) if moved else None
    return replace(agenda, moved=moved[:MAX_LISTED])


def _is_shown(source: Passage | None, shown: Sequence[Passage]) -> bool:
    line = source.text.rpartition("\n")[2] if source else ""
    return any(source and each.page == source.page and line in each.text for each in shown)


def _within(period: Period, dates: Sequence[CourseDate]) -> Agenda | None:
    """None if it finds nothing, and the question is about more than the calendar can deny."""
    if period.only_due:  # a calendar that knows of no deadline cannot say that nothing is due
        dates = [each for each in dates if each.kind == "due"]
    inside = (d for d in dates if d.day <= period.last and period.first <= (d.last or d.day))
    # Slides and their handout say the same.
    found = list({(each.day, each.time, each.kind, each.text): each for each in inside}.values())
    if period.kind:
        found = [each for each in found if period.kind.search(each.text)]
    if not found and not (dates and (period.is_all or period.only_due) and not period.kind):
        return None
    if period.last == date.max:
        return Agenda(found[:MAX_UPCOMING], period)
    listed = found[-MAX_LISTED:] if period.first == date.min else found[:MAX_LISTED]
    return Agenda(listed, period, len(found) - len(listed))


def _named(question: str, dates: Sequence[CourseDate], language: str) -> list[CourseDate]:
    """Of those that no passage has: the teacher's, and those of pages that are still to open."""
    empty = empty_terms(language) | empty_terms("en") | _ASKING
    words = {word[:5] for word in words_of(question) if word not in empty and not word.isdigit()}
    parts = {each.mention for each in asked_for(question) if each.sure}

    def is_named(each: CourseDate) -> bool:
        if parts:
            return not parts.isdisjoint(part.mention for part in asked_for(each.text))
        return 2 * len(words & {word[:5] for word in words_of(each.text)}) > len(words)

    unwritten = (each for each in dates if each.overrules_page or each.source is None)
    return list(filter(is_named, unwritten))[:MAX_NAMED]
