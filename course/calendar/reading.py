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
from typing import NamedTuple

from tutorium.course.document import Served
from tutorium.course.indexing.outline import ServedPage
from tutorium.course.material import CourseDate, DateKind, Passage
from tutorium.course.search.dates import Day, WrittenDate, dates_in, without_dates
from tutorium.course.search.index import Index, IndexBuilder
from tutorium.course.search.periods import DUE, MEETING, WORK
from tutorium.course.search.preparing import DATED
from tutorium.course.search.terms import sentences_of
from tutorium.course.shifting import text_shift, written_due
from tutorium.course.visibility.decision import NOT_YET, Decision, Verdict, as_time

MAX_DATES = 2_000
MAX_CHARACTERS = 200  # of what is said of one date
YEARS_BACK = 1  # an older date is history, or data

_CODE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]+`|https?://\S+|\$[^$\n]+\$")
_CELL = re.compile(r"(?<=\|)(?:\\\||[^|\n])*(?=\|)")
_RULE = re.compile(r"\|[-:| ]+\|$")
_MARKUP = re.compile(r"\]\([^()]*\)|<br ?/?>|^[ \t]*(?:#+|[-*+>•]) |[*`\[]|\\(?=\W)")
_WEEKDAY = re.compile(r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b", re.I)
_LEFT_OVER = re.compile(r"(?:\W|and|Tu|Th|[MTWF]\b)*")  # of a cell that had only days
_SCHEDULE_COLUMN = re.compile(
    r"\b(?:week|topic|reading|unit|event|activit|woche|thema|viikko|aihe|vecka|ämne|semaine|sujet"
    r"|thème|semana|tema)",
    re.IGNORECASE,
)
_STATED = re.compile(r"(?ms)^(?:Due|Closes(?!.*^Due)): [^\n]*\((\d{4}-\d\d-\d\d)\), ([^\n]+)")
_EXAMPLE = re.compile(r"(?:for )?example\b|suppose\b", re.IGNORECASE)
_TERM = re.compile(
    r"\b(?:(?P<autumn>fall|autumn|herbst|syksy|höst\w*|automne|otoño)|(?P<summer>summer|sommer\w*)"
    r"|spring|winter|kevät|vår\w*|printemps|primavera)\b[\w ,]{0,12}?(?P<year>20\d\d)\b",
    re.IGNORECASE,
)


class _Found(NamedTuple):
    """A date in a page, whose year may still be open."""

    written: WrittenDate
    until: WrittenDate | None
    text: str
    is_due: bool
    quoted: str  # its line, after its table's header
    is_own: bool = True  # else it may be that of a reading, or of the page's last edit


def read_calendar(
    index: Index, verdicts: Iterable[Verdict], zone: tzinfo | None, today: date
) -> list[CourseDate]:
    """By day. `verdicts` are those that the index was built from."""
    language = index.words.vocabulary.language
    with_dates = {index.outline[page].id for page in index.pages[index.words.having(DATED)]}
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
            near = as_time(entry.written_near).date() if shift else today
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
        said = written.readings[0]
        day = said.within(_first_year([said], near))
        return str(day + timedelta(days)) if day else "…"

    return _restated(text, [each for each in dates_in(text, language) if each.sure], moved)


def _restated(text: str, dates: Sequence[WrittenDate], say: Callable[[WrittenDate], str]) -> str:
    for start, end in sorted({each[:2] for each in dates}, reverse=True):
        before = re.sub(rf"(?i){_WEEKDAY.pattern}[., ]*$", "", text[:start])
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
            if day := said.within(_first_year([said], today)):
                kind: DateKind = "due" if DUE.search(name) else "session"
                return [replace(about, id=name, day=day, kind=kind, guessed=not said.year)]
    return []


def _written(
    page: Served, passages: Sequence[Passage], language: str, today: date, stated: Sequence[str]
) -> Iterator[CourseDate]:
    """The `stated` lines are the export's, and not the page's own."""
    prose = _CODE.sub(lambda code: re.sub(".", " ", code[0]), page.text)
    starts = [span.start for span in page.spans]
    found = list(_lines(page, dates_in(prose, language)))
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
        until = each.until and each.until.readings[0]
        last = until.within(day.year + (until[:2] < said[:2])) if until else None
        passage = passages[max(bisect_right(starts, each.written.start) - 1, 0)]
        yield CourseDate(
            each.quoted.rpartition("\n")[2],
            day,
            each.text if len(each.text) <= MAX_CHARACTERS else f"{each.text[:MAX_CHARACTERS]}…",
            "due" if each.is_due else "session",
            last=last if last and last > day else None,
            source=replace(passage, text=each.quoted),
            guessed=not (said.year or anchor) or len(each.written.readings) > 1,
        )


def _term_of(opening: str, days: Sequence[Day]) -> date | None:
    """A day in the term that the page is of, if the page tells."""
    if full := [day for each in days if each.year and (day := each.within(0))]:
        return median_low(full)
    if term := _TERM.search(opening):
        return date(int(term["year"]), 10 if term["autumn"] else 7 if term["summer"] else 3, 1)
    return None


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


def _lines(page: Served, dates: Sequence[WrittenDate]) -> Iterator[_Found]:
    lines = page.text.split("\n")
    is_schedule = MEETING.search(page.title) is not None
    waiting, start = list(reversed(dates)), 0
    header, heading = "", ""
    for line, following in pairwise([*lines, ""]):
        own = []
        while waiting and waiting[-1].start <= start + len(line):
            own.append(waiting.pop())
        if line.startswith("#"):
            heading = line
        if not line.startswith("|"):
            header = ""
        elif _RULE.match(following):
            header = f"{line}\n{following}"
        in_schedule = is_schedule or _is_arrangement(heading)
        if own and header:
            yield from _row(line, start, own, header, in_schedule)
        elif own and line.startswith("Begins: "):  # an export's event, under its title
            yield _Found(own[0], None, f"{_plain(heading)};{line.rpartition(',')[2]}", False, line)
        elif own and not line.startswith("Ends: "):
            yield from _sentences(line, start, own, page.text, heading, in_schedule)
        start += len(line) + 1


def _is_arrangement(text: str) -> bool:
    return any(pattern.search(text) for pattern in (DUE, WORK, MEETING))


def _ranges(dates: Sequence[WrittenDate]) -> Iterator[tuple[WrittenDate, WrittenDate | None]]:
    """Each first day with its last. A day that is written twice counts once."""
    dates = list({each.readings[0][:2]: each for each in dates}.values())
    for each, following in pairwise([*dates, None]):
        if each and not (each.ends_range and each is not dates[0]):
            yield each, following if following and following.ends_range else None


def _plain(markdown: str) -> str:
    return " ".join(_MARKUP.sub(" ", markdown).split()).strip(" ,;:–—-")


def _undated(text: str, start: int, dates: Sequence[WrittenDate]) -> str:
    moved = [each._replace(start=each.start - start, end=each.end - start) for each in dates]
    rest = _plain(re.sub(r"\([ ,.]*\)", "", _WEEKDAY.sub(" ", without_dates(text, moved))))
    return "" if _LEFT_OVER.fullmatch(rest) else rest


def _row(
    line: str, start: int, dates: Sequence[WrittenDate], header: str, in_schedule: bool
) -> Iterator[_Found]:
    """A cell that is only a date dates its row. One that says more speaks for itself."""
    if not (in_schedule or _is_arrangement(header + line) or _SCHEDULE_COLUMN.search(header)):
        return
    names = [*map(_plain, _CELL.findall(header.partition("\n")[0])), *[""] * line.count("|")]
    cells = []
    for name, cell in zip(names, _CELL.finditer(line), strict=False):
        own = [each for each in dates if cell.start() <= each.start - start < cell.end()]
        cells.append((name, cell[0], own, _undated(cell[0], start + cell.start(), own)))
    undated = [(name, rest) for name, _, own, rest in cells if rest and not own]
    # "Week 3", "Due: Essay", but a topic needs no label.
    said = [
        f"{name} {rest}" if rest.isdigit() else f"{name}: {rest}" if DUE.search(name) else rest
        for name, rest in undated
    ]
    quoted = line if line in header else f"{header}\n{line}"
    dated = [cell for cell in cells if cell[2]]
    only_dates = [cell for cell in dated if len(cell[3]) < 30 and not _is_arrangement(cell[3])]
    for each in dated:
        name, whole, own, rest = each
        dates_row = each in only_dates
        if dates_row:
            label = [name] if len(only_dates) > 1 else []
            text = "; ".join(filter(None, [*said, *label, rest]))
            is_due = DUE.search(name) or (
                len(only_dates) == 1 and (DUE.search(text) or WORK.search(text))
            )
        else:
            text = _plain(whole)
            is_due = DUE.search(f"{name} {text}") or WORK.search(text)
        for written, until in _ranges(own):
            if text and (written.sure or dates_row or is_due):
                is_own = bool(is_due) or (dates_row and each is only_dates[0])
                yield _Found(written, until, text, bool(is_due), quoted, is_own)


def _sentences(
    line: str, start: int, dates: Sequence[WrittenDate], page: str, heading: str, in_schedule: bool
) -> Iterator[_Found]:
    at = 0
    for sentence in sentences_of(line):
        at = line.index(sentence, at)
        own = [each for each in dates if at <= each.start - start < at + len(sentence)]
        if not own or _EXAMPLE.match(_plain(line)):
            continue
        text, rest = _plain(sentence), _undated(sentence, start + at, own)
        opening = _WEEKDAY.sub("", line[: own[0].start - start])
        leads = not re.search(r"[^\W\d]{5}", opening)
        arranges = _is_arrangement(sentence)
        if leads and not (arranges or re.search(r"[^\W\d]{3}", re.sub("(?i)week", "", rest))):
            # What is on that day follows it.
            after = _plain(page[start + at + len(sentence) :][:1000].lstrip().partition("\n")[0])
            text = "" if dates_in(after, "en") else f"{rest}; {after}".strip("; ")
        elif leads and len(own) == 1 and not re.search(r"\w", opening):
            text = rest
        is_due = DUE.search(f"{heading} {text}") or WORK.search(text)
        for written, until in _ranges(own):
            if text and (
                arranges or (in_schedule and (written.sure or leads)) or (leads and written.sure)
            ):
                is_own = bool(is_due) or (leads and written.start == own[0].start)
                yield _Found(written, until, text, bool(is_due), line, is_own)
