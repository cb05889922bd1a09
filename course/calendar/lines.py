"""What a page's tables, lists and sentences say is on each of their dates. Pure."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tutorium.course.document import Served
from tutorium.course.search.dates import WrittenDate, dates_in
from tutorium.course.search.periods import DUE, MEETING, WORK
from tutorium.course.search.terms import sentences_of

WEEKDAY = r"(?i:\b(?:mon|tues?|wed(?:nes|s)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b)"
RUN_LINES = 5
RUN_STEP_DAYS = 21
COVER_CHARACTERS = 200  # a date that stands alone so early in slides or a PDF is that of the whole

_CODE = re.compile(r"(?ms)^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]+`|https?://\S+|\$[^$\n]+\$")
_LINE = re.compile(r"(?m)^(?:[|#].*|.*(?:(?<=[\w,])\n(?=[a-zà-ÿ]{2}).*){0,8})")  # or wrapped ones
_CELL = re.compile(r"(?<=\|)(?:\\\||[^|\n])*(?=\|)")
_RULE = re.compile(r"\|[-:| ]+\|$")
_MARKUP = re.compile(r"\]\([^()]*\)|<br ?/?>|^[ \t]*(?:#+|[-*+>•]) |[*`\[\]]|\\(?=\W)")
# A date that is written as NULs, with its weekday, its range and its brackets.
_BLANKED = re.compile(
    rf"(?:{WEEKDAY}[., ]{{0,3}})?\0+(?: ?(?:[-–—]|to) ?\0+)?(?:,? \(?{WEEKDAY}\)?)?|\(\0+\)"
)
_ONLY_DAYS = re.compile(rf"(?:\W|and|{WEEKDAY}|Tu|Th|[MTWF]\b)*")
_SCHEDULE_COLUMN = re.compile(
    r"\b(?:week|topic|reading|unit|event|activit|woche|thema|viikko|aihe|vecka|ämne|semaine|sujet"
    r"|thème|semana|tema)",
    re.IGNORECASE,
)
_WEEK_OF = re.compile(r"\bweek(?: of| beginning| starting)?\W*$", re.IGNORECASE)
_EXAMPLE = re.compile(r"(?:for )?example\b|suppose\b", re.IGNORECASE)
# What stands before the date of the page itself, or of an article: “Title,” The Times, 3 May.
_STAMP = re.compile(
    r"(?:\b(?:version|as of|updated|revised|modified|printed|accessed|retrieved|published online"
    r"|päivitetty|uppdaterad|mis à jour|actualizado)|(?m:^)\W*(?:draft|stand))"
    r"(?: on| le| el)?[ :,*]*\Z|\bv\Z"
    rf"|[,.?]”(?:\s(?!{WEEKDAY}|due)\*?(?-i:[A-Z])[\w.*-]{{0,20}}){{1,5}},\s\Z",
    re.IGNORECASE,
)
# A browser dates each sheet that it prints. Nobody sets a class or a deadline at such a minute.
_PRINTED = re.compile(r"\d\d?/\d\d?/\d\d, \d\d?:(?!59|01)[0-5][1-46-9]")
_NOT_YET_DUE = re.compile(
    rf"(?:{WORK.pattern})\w* ?#?\d* (?:out(?! of)|released|assigned|posted|review)\b", re.IGNORECASE
)
_SOME_OF = re.compile(r"\b(?:best|highest|lowest|top|least) \Z", re.IGNORECASE)
_BRACKET = re.compile(r"\(([^()|]*)\Z")
_FRACTIONS = {"1/2", "1/3", "2/3", "1/4", "3/4"}
_OF_DATES = re.compile(r"date|due|deadline|week|^\W*day|[a-z]day", re.IGNORECASE)
# What stands before "1/5" if it is a date, and no share of the marks.
_BEFORE_DATE = re.compile(
    rf"(?:\b(?:on|by|due|for|from|until|before|am|bis|den|le|el|{WEEKDAY})[., ]*|[:–—-] ?"
    r"|(?<!\d)\(|(?m:^)[\W\d]*(?:\w{1,2} )?(?<!\())\Z",
    re.IGNORECASE,
)


class Found(NamedTuple):
    """A date in a page, whose year may still be open."""

    written: WrittenDate
    until: WrittenDate | None
    text: str
    is_due: bool
    quoted: str  # its line, after its table's header
    is_own: bool = True  # else it may be that of a reading
    begins_week: bool = False


class _Cell(NamedTuple):
    column: str
    text: str
    dates: list[WrittenDate]
    rest: str  # without them


def found_in(page: Served, language: str) -> Iterator[Found]:
    text = page.text
    dates = dates_in(_CODE.sub(lambda code: re.sub(".", " ", code[0]), text), language)
    dates = [d for d in dates if not _STAMP.search(text, max(d.start - 70, 0), d.start)]
    dates = [d for d in dates if not _PRINTED.match(text, d.start)]
    in_runs = {each.start for each in _in_runs(dates, text)}
    waiting = [each._replace(sure=each.sure or each.start in in_runs) for each in dates[::-1]]
    has_fractions = all(text[d.start : d.end] in _FRACTIONS for d in dates if not d.sure)
    is_schedule = MEETING.search(page.title) is not None
    header, heading, before = "", "", ""
    for found, following in pairwise([*_LINE.finditer(text), None]):
        assert found is not None
        line, start, own = found[0], found.start(), []
        while waiting and waiting[-1].start <= found.end():
            own.append(waiting.pop())
        if line.startswith("#"):
            heading = line
        if not line.startswith("|"):
            header = ""
        elif following and _RULE.match(following[0]):
            header = f"{line}\n{following[0]}"
        elif _RULE.match(before) and not own and len(_SCHEDULE_COLUMN.findall(line)) > 1:
            header = f"{line}\n{before}"  # under a first row that only groups the columns
        in_run = any(each.start in in_runs for each in own)
        if in_run and header:  # but not a table of prices or temperatures
            in_run = re.search(r"[^\W\d]{4}", _undated(line, start, own)) is not None
        in_schedule = is_schedule or in_run or _is_arrangement(heading)
        if own and header:
            yield from _row(line, start, own, header, in_schedule, has_fractions)
        elif own and line.startswith("Begins: "):  # an export's event, under its title
            yield Found(own[0], None, f"{_plain(heading)};{line.rpartition(',')[2]}", False, line)
        elif own and _dates_cover(page, line, start, own):
            yield Found(own[0], None, page.title, False, line)
        elif own and not line.startswith("Ends: "):
            yield from _sentences(line, start, own, text, heading, in_schedule)
        before = line


def _dates_cover(page: Served, line: str, start: int, dates: Sequence[WrittenDate]) -> bool:
    if start > COVER_CHARACTERS or not (page.spans[0].location and dates[-1].readings[0].year):
        return False
    return len(dates) == 1 and not (_undated(line, start, dates) or DUE.search(page.text, 0, start))


def _is_arrangement(text: str) -> bool:
    return any(pattern.search(text) for pattern in (DUE, WORK, MEETING))


def _is_due(text: str) -> bool:
    return bool(DUE.search(text) or WORK.search(_NOT_YET_DUE.sub("", text)))


def _ranges(dates: Sequence[WrittenDate]) -> Iterator[tuple[WrittenDate, WrittenDate | None]]:
    """Each first day with its last. A day that is written twice counts once."""
    first = {each.readings[0][:2]: each for each in reversed(dates)}
    dates = [each for each in dates if first[each.readings[0][:2]] is each]
    for each, following in pairwise([*dates, None]):
        if each and not (each.ends_range and each is not dates[0]):
            yield each, following if following and following.ends_range else None


def _plain(markdown: str) -> str:
    return " ".join(_MARKUP.sub(" ", markdown).split()).strip(" ,;:–—-")


def _undated(text: str, start: int, dates: Sequence[WrittenDate]) -> str:
    for each in dates:
        text = text[: each.start - start].ljust(each.end - start, "\0") + text[each.end - start :]
    rest = _plain(_BLANKED.sub(" ", text))
    return "" if dates and _ONLY_DAYS.fullmatch(rest) else rest


def _row(
    line: str,
    start: int,
    dates: Sequence[WrittenDate],
    header: str,
    in_schedule: bool,
    has_fractions: bool,
) -> Iterator[Found]:
    """A cell that is only a date dates its row. One that says more speaks for itself."""
    if not (in_schedule or _is_arrangement(header + line) or _SCHEDULE_COLUMN.search(header)):
        return
    names = [*map(_plain, _CELL.findall(header.partition("\n")[0])), *[""] * line.count("|")]
    cells = []
    for name, found in zip(names, _CELL.finditer(line), strict=False):
        own = [each for each in dates if found.start() <= each.start - start < found.end()]
        if has_fractions and not _OF_DATES.search(name + found[0]):
            own = [each for each in own if each.sure]
        cells.append(_Cell(name, found[0], own, _undated(found[0], start + found.start(), own)))
    dated = [cell for cell in cells if cell.dates]
    only_dates = [
        cell
        for cell in dated
        if len(cell.rest) < (30 if cell is dated[0] else 12) and not _is_arrangement(cell.rest)
    ]
    by_weeks = any(len(cell.dates) == 1 and _WEEK_OF.match(cell.column) for cell in only_dates)
    # "Week 3", "Due: Essay", but a topic needs no label.
    said = [
        f"{name} {rest}" if rest.isdigit() else f"{name}: {rest}" if DUE.search(name) else rest
        for name, _, own, rest in cells
        if rest and not own and (by_weeks or not _ONLY_DAYS.fullmatch(rest))
    ]
    beside = [_plain(cell.text) for cell in dated if cell not in only_dates]
    quoted = line if line in header else f"{header}\n{line}"
    for cell in dated:
        name, dates_row = cell.column, cell in only_dates
        is_week = cell.rest.lower() == "week of"
        begins_week = (by_weeks and bool(_WEEK_OF.match(name))) or is_week
        if dates_row:
            label = name if len(only_dates) > 1 and not _ONLY_DAYS.fullmatch(name) else ""
            rest = f"{name} {cell.rest}" if cell.rest.isdigit() else cell.rest * (not is_week)
            about = said if said or rest else beside
            text = "; ".join(dict.fromkeys(filter(None, [*about, label, rest])))
            is_due = bool(DUE.search(name)) or (len(only_dates) == 1 and _is_due(text))
            is_due &= about is said  # else it is due on the day that its own cell gives
        else:
            text = _plain(cell.text)
            is_due = bool(DUE.search(name)) or _is_due(text)
        for written, until in _ranges(cell.dates):
            if text and (written.sure or dates_row or is_due or only_dates):
                is_own = is_due or (dates_row and cell is only_dates[0])
                yield Found(written, until, text, is_due, quoted, is_own, begins_week)


def _sentences(
    line: str, start: int, dates: Sequence[WrittenDate], page: str, heading: str, in_schedule: bool
) -> Iterator[Found]:
    at, unwrapped = 0, line.replace("\n", " ")
    for sentence in () if _EXAMPLE.match(_plain(line)) else sentences_of(unwrapped):
        at = unwrapped.index(sentence, at)
        own = [each for each in dates if at <= each.start - start < at + len(sentence)]
        if not (own := _without_asides(own, page)):
            continue
        text, rest = _plain(sentence), _undated(sentence, start + at, own)
        opening = re.sub(WEEKDAY, "", line[: own[0].start - start])
        leads = not re.search(r"[^\W\d]{5}", opening)
        arranges = _is_arrangement(sentence)
        if all(_may_be_share(each, page) for each in own):
            continue
        if leads and not (arranges or re.search(r"[^\W\d]{3}", re.sub("(?i)week", "", rest))):
            # What is on that day follows it.
            after = _plain(page[start + at + len(sentence) :][:1000].lstrip().partition("\n")[0])
            rest = "" if _WEEK_OF.match(rest) else rest
            text = "" if dates_in(after, "en") else f"{rest}; {after}".strip("; ")
        elif leads and len(own) == 1 + own[-1].ends_range and not re.search(r"\w", opening):
            text = rest
        begins_week = len(own) == 1 and "of" in opening and bool(_WEEK_OF.search(opening))
        for written, until in _ranges(own):
            if text and (
                arranges or (in_schedule and (written.sure or leads)) or (leads and written.sure)
            ):
                is_due = bool(DUE.search(heading)) or _is_due(text)
                is_own = is_due or (leads and written.start == own[0].start)
                yield Found(written, until, text, is_due, line, is_own, begins_week)


def _may_be_share(written: WrittenDate, page: str) -> bool:
    before = page[max(written.start - 20, 0) : written.start]
    if written.sure or not re.fullmatch(r"[1-9]/[2-9]", page[written.start : written.end]):
        return not written.sure and _SOME_OF.search(before) is not None
    return page.startswith(" of ", written.end) or not _BEFORE_DATE.search(before)


def _without_asides(dates: list[WrittenDate], page: str) -> list[WrittenDate]:
    """Such as that of "4 October: Exam (on all up to 29 September)", but not "(due 6 October)"."""

    def is_aside(written: WrittenDate) -> bool:
        bracket = _BRACKET.search(page, max(written.start - 80, 0), written.start)
        if bracket is None or _is_due(bracket[1]):
            return False
        spans = any(each.ends_range and 0 <= each.start - bracket.start() < 20 for each in dates)
        return spans or len(bracket[1].split()) > 1

    return [each for each in dates if not is_aside(each)] or dates


def _in_runs(dates: Sequence[WrittenDate], page: str) -> Iterator[WrittenDate]:
    """Lines whose days follow one another are a schedule, though nothing calls them so. Data has
    its years written out."""
    runs: list[list[WrittenDate]] = []
    for each in (each for each in dates if not each.readings[0].year):
        if runs:
            last, day = runs[-1][-1].readings[0], each.readings[0]
            if (31 * (day.month - last.month) + day.day - last.day) % 372 <= RUN_STEP_DAYS:
                runs[-1].append(each)
                continue
        runs.append([each])
    for run in runs:
        lines = sum("\n" in page[one.end : other.start] for one, other in pairwise(run)) + 1
        if lines >= RUN_LINES and len({each.readings[0].month for each in run}) > 1:
            yield from run
