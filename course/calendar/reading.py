"""A course's dates, from its schedules, its pages' names, its export and its release dates. Pure.

Of a page that learners cannot read, only its title and its release date are taken, and only if
nothing but that date holds it back. Its other dates are `read_coming`, for teachers alone.
"""

import hashlib
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import PurePosixPath
from statistics import median_low

from tutorium.course.calendar.lines import WEEKDAY, found_in
from tutorium.course.document import Served
from tutorium.course.indexing.outline import ServedPage
from tutorium.course.material import CourseDate, DateKind, Passage
from tutorium.course.search.dates import Day, WrittenDate, dates_in
from tutorium.course.search.index import Index, IndexBuilder
from tutorium.course.search.periods import DUE, WORK
from tutorium.course.search.preparing import DATED
from tutorium.course.shifting import text_shift, written_due
from tutorium.course.visibility.decision import NOT_YET, Decision, Verdict, as_time

MAX_DATES = 2_000
MAX_CHARACTERS = 200  # of what is said of one date
TERM_DAYS = 270  # a day that is farther from a term's middle is no part of it
YEARS_BACK = 1  # an older date is history, or data

_STATED = re.compile(r"(?ms)^(?:Due|Closes(?!.*^Due)): [^\n]*\((\d{4}-\d\d-\d\d)\), ([^\n]+)")
_TERM = re.compile(
    r"\b(?:(?P<autumn>fall|autumn|herbst|syksy|höst\w*|automne|otoño)|(?P<summer>summer|sommer\w*)"
    r"|spring|winter|kevät|vår\w*|printemps|primavera)\b[\w ,]{0,12}?(?P<year>20\d\d)\b",
    re.IGNORECASE,
)


def read_calendar(
    index: Index, verdicts: Iterable[Verdict], zone: tzinfo | None, today: date
) -> list[CourseDate]:
    """By day. `verdicts` are those that the index was built from."""
    language = index.words.vocabulary.language
    with_dates = {index.outline[page].id for page in index.pages[index.words.having(DATED)]}
    # In a course that is called "Spring 2019", "Midterm on 5/6" is no date of this year.
    term = _term_of(index.name, ()) or today
    now = term if abs(today - term).days > TERM_DAYS else today
    found: list[CourseDate] = []
    for verdict in verdicts:
        entry, page = verdict.entry, verdict.page
        own: list[CourseDate] = []
        if page and verdict.reason == NOT_YET and verdict.release:
            own.append(_at(verdict.release, zone, CourseDate("opens", today, page.title, "opens")))
        elif page and verdict.state == "read" and (numbers := index.passages_of(entry.id)):
            about = CourseDate("", today, page.title, "session", source=index.passage(numbers[0]))
            if verdict.opened:
                own.append(_at(verdict.opened, zone, replace(about, id="opens", kind="opens")))
            if entry.place.due:
                id = f"due {written_due(entry, zone)}"
                due = _at(entry.place.due, zone, replace(about, id=id, kind="due"))
                own.append(_as_stated(due, entry.place.preface))
            shift = timedelta(text_shift(entry))
            near = as_time(entry.written_near).date() if shift else now
            worded = _named(about, entry.path, language, near)
            if entry.id in with_dates:
                stated = entry.place.preface.split("\n")
                passages = [index.passage(number) for number in numbers]
                written = _written(page, passages, language, near, stated)
                worded += written
            own += (_shifted(each, shift, language) for each in worded) if shift else worded
        found += _with_ids(entry.path, own)
    recent = (each for each in found if each.day.year >= today.year - YEARS_BACK)
    nearest = sorted(recent, key=lambda each: abs(each.day - today))[:MAX_DATES]
    return sorted(nearest, key=lambda each: (each.day, each.time or ""))


def read_coming(decision: Decision, today: date) -> list[CourseDate]:
    """What the pages that wait for their release will add, under the ids that it will have."""
    coming = [
        replace(v, state="read", reason=None) for v in decision.verdicts if v.reason == NOT_YET
    ]
    if not coming:
        return []
    settings = decision.settings
    pages = [ServedPage(v.entry, v.page, v.chapter, v.help) for v in coming if v.page]
    index = IndexBuilder(settings).build(pages, settings)
    return read_calendar(index, coming, settings.zone(), today)


def shifted_words(text: str, near: date, days: int, language: str) -> str:
    """With each of its plain dates moved. One that has no year is taken to be `near` that day."""

    def moved(written: WrittenDate) -> str:
        day = written.readings[0].nearest(near)
        return str(day + timedelta(days)) if day else "…"

    return _restated(text, [each for each in dates_in(text, language) if each.sure], moved)


def _restated(text: str, dates: Sequence[WrittenDate], say: Callable[[WrittenDate], str]) -> str:
    for start, end in sorted({each[:2] for each in dates}, reverse=True):
        before = re.sub(rf"{WEEKDAY}[., ]*$", "", text[:start])
        said = dict.fromkeys(say(each) for each in dates if each[:2] == (start, end))
        text = f"{before}{' – '.join(said)}{text[end:]}"
    return text


def _shifted(written: CourseDate, shift: timedelta, language: str) -> CourseDate:
    """Its words lose the old day too, which would contradict the new one."""
    if not 1970 < written.day.year < 9000:
        return written
    text, day, last = written.text, written.day + shift, written.last and written.last + shift
    dates = dates_in(text, language)
    text = _restated(text, dates, lambda _: str(day) if len(dates) == 1 else "…")
    return replace(written, day=day, last=last, text=text, is_shifted=True)


def _with_ids(path: str, dates: Sequence[CourseDate]) -> Iterator[CourseDate]:
    """An id holds in a copy of the course, and for as long as the page says the same."""
    seen: Counter[str] = Counter()
    for each in dates:
        seen[each.id] += 1
        digest = hashlib.sha256(f"{path}\n{each.id}\n{seen[each.id]}".encode(errors="replace"))
        yield replace(each, id=digest.hexdigest()[:16], path=path)


def _at(moment: float, zone: tzinfo | None, entry: CourseDate) -> CourseDate:
    try:
        local = datetime.fromtimestamp(moment, zone)
    except (OverflowError, ValueError, OSError):  # an LMS may write "never" as the year 9999
        return replace(entry, day=date.min)
    return replace(
        entry, day=local.date(), time=None if f"{local:%H%M}" == "0000" else f"{local:%H:%M}"
    )


def _as_stated(due: CourseDate, preface: str) -> CourseDate:
    """An export states a deadline in its own time zone, which holds if the course names none."""
    if stated := _STATED.search(preface):
        return replace(due, day=date.fromisoformat(stated[1]), time=stated[2])
    return due


def _named(about: CourseDate, path: str, language: str, today: date) -> list[CourseDate]:
    """A page whose title or file is dated is of that day."""
    for name in (about.text, PurePosixPath(path).stem):
        for written in (each for each in dates_in(name, language) if each.sure):
            said = written.readings[0]
            if day := said.nearest(today):
                kind: DateKind = "due" if DUE.search(name) else "session"
                return [replace(about, id=name, day=day, kind=kind, guessed=not said.year)]
    return []


def _written(
    page: Served, passages: Sequence[Passage], language: str, today: date, stated: Sequence[str]
) -> Iterator[CourseDate]:
    """The `stated` lines are the export's, and not the page's own."""
    starts = [span.start for span in page.spans]
    found = list(found_in(page, language))
    is_copied = passages[0].page.shift_days  # then their year is not that of the page's own dates
    found = [each for each in found if not (is_copied and each.quoted in stated)]
    days = [each.written.readings[0] for each in found]
    in_term = [day for each, day in zip(found, days, strict=True) if each.is_own or not day.year]
    anchor = _term_of(f"{page.title}\n{page.text[:1000]}", in_term)
    begins = _term_start(in_term) if in_term else (0, 0)
    year = _first_year(in_term, anchor or today)
    for each, said in zip(found, days, strict=True):
        if each.quoted in stated or (day := said.within(year + (said[:2] < begins))) is None:
            continue
        if anchor and not each.is_own and (anchor - day).days > TERM_DAYS:  # a reading's
            continue
        until = each.until and each.until.readings[0]
        last = until.within(day.year + (until[:2] < said[:2])) if until else None
        if each.begins_week and not until and day.weekday() in (0, 6):  # a Monday or a Sunday
            last = day + timedelta(6)
        passage = passages[max(bisect_right(starts, each.written.start) - 1, 0)]
        text = each.text
        if DUE.match(text) and not each.quoted.startswith("|"):  # it does not say what is due
            text = f"{_name_of_work(passage)}: {text}"
        yield CourseDate(
            each.quoted.rpartition("\n")[2],
            day,
            text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}…",
            "due" if each.is_due else "session",
            last=last if last and last > day else None,
            source=replace(passage, text=each.quoted),
            guessed=not (said.year or anchor) or len(each.written.readings) > 1,
        )


def _name_of_work(passage: Passage) -> str:
    title, heading = passage.page.title, passage.heading or ""
    names_it = not DUE.search(heading) and (WORK.search(heading) or not WORK.search(title))
    return heading if heading and names_it else title


def _term_of(opening: str, days: Sequence[Day]) -> date | None:
    """A day in the term that the page is of, if the page tells."""
    full = [day for each in days if each.year and (day := each.within(0))]
    if 3 * len(full) > len(days):
        return median_low(full)
    if term := _TERM.search(opening):
        return date(int(term["year"]), 10 if term["autumn"] else 7 if term["summer"] else 3, 1)
    return max(full, default=None)  # the older ones are those of readings


def _term_start(days: Sequence[Day]) -> tuple[int, int]:
    """The month and day that follow the longest pause, since a term may run over New Year."""
    ordered = sorted({each[:2] for each in days})
    pairs = pairwise([ordered[-1], *ordered])
    return max(pairs, key=lambda p: (31 * (p[1][0] - p[0][0]) + p[1][1] - p[0][1]) % 372)[1]


def _first_year(days: Sequence[Day], near: date) -> int:
    """The year in which these days begin, if their middle is to be nearest to that day."""
    if not days:
        return near.year
    begins = _term_start(days)
    months = [each.month + 12 * (each[:2] < begins) for each in days]
    middle = (min(months) + max(months)) / 2
    return near.year + round((near.month - middle) / 12)
