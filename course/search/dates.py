"""The dates in a text, however they are spelled. Pure.

The names of months and weekdays, in all their forms, are dateparser's. Its own search of a text is
not used, since that takes "10 of 15" for a date and reads "am 3. März" as the 29th.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from tutorium.core.languages import LANGUAGES
from tutorium.course.search.numbered import ORDINALS, ends_with_kind

MAX_RANGE_DAYS = 31  # a longer range, such as the term, is about none of its days

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_LEAP_YEAR = 2000
_ALSO_VERBS = ("may", "march", "mar")
_SPELLED = {word: day for day, word in enumerate(ORDINALS.split(), 1)}
_SPELLED |= {f"twenty-{word}": 20 + day for word, day in _SPELLED.items() if day < 10}
_SPELLED |= {"thirtieth": 30, "thirty-first": 31}

_NUMBER = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)"
_SUFFIX = r"(?: ?\^?\{?(?:st|nd|rd|th)\b\}?|er\b|:[ea]\b|\.?º)"
_DAY = rf"(?:{_NUMBER}{_SUFFIX}?|(?:{'|'.join(_SPELLED)})\b)"
_TO = r"(?:[-–—]{1,2}|to|through|thru|until|bis|till|au|al)"
_AND = r"(?:,? (?:and|or|und|ja|och|et|y)|[,&/]| &)"
_NO_DAY = r"(?![^\W_]|%|[:.]\d|(?: ?[-–] ?[\d:]+)? ?(?:[ap]\.?m\b|h\b|uhr\b|points?\b|pts\b))"
_YEAR = r"(?:\.?,? (?:del? |of )?|[-,_])(?P<year>(?:1[0-9]|20)\d\d)(?![\d:%])"
_DAYS_BEFORE = re.compile(
    rf"(?<![^\W_])(?<![.:/])(?<!\d-)(?P<days>(?:{_DAY}\.?(?: ?{_TO} ?|{_AND} )){{0,3}}{_DAY})"
    r"(?P<link>\. ?(?:päivänä )?| of | de |[ _-]?)\Z",
    re.IGNORECASE,
)
_DAYS_AFTER = re.compile(
    rf"(?:\.?\s?(?:the )?|[_-])(?P<days>{_DAY}{_NO_DAY}"
    rf"(?:(?: ?{_TO} ?|{_AND} ?){_DAY}{_NO_DAY}(?!/\d+/)){{0,4}})",
    re.IGNORECASE,
)
_THEN_YEAR = re.compile(_YEAR)
_YEAR_FIRST = re.compile(r"(?P<year>(?:19|20)\d\d)(?:, |[ -])\Z")  # as in "2016 Mar 28"
_EACH_DAY = re.compile(rf"(?:(?P<to>{_TO})|{_AND})?[ .]*(?P<day>{_DAY})", re.IGNORECASE)
_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]{3,14}(?![^\W\d_])")
_NUMERIC = re.compile(
    r"(?=\d)(?<![\d/.:])(?:"
    r"(?P<year>(?:19|20)\d\d)(?P<by>[-/._])(?P<month>\d\d?)(?P=by)(?P<day>\d\d?)(?!\d)"
    r"|(?P<counted>\d\d?) ?[月월] ?(?P<count>\d\d?) ?[日号일]"
    r"|(?:(?P<from>\d\d?)\. ?[-–] ?)?(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)"
    r"(?:(?P=mark)(?P<ending>(?:19|20)?\d\d)|(?P<stop>\.)| ?[-–] ?(?P<until>\d\d?)(?![:/]))?"
    r"(?![\d%]|[/.:]\d))"
)
_BETWEEN = re.compile(rf"\.? ?{_TO} ?(?:[^\W\d]+\.?,? )?", re.IGNORECASE)
_WRITES_DOTS = ("de", "fi", "da", "no", "nb", "cs", "pl", "et", "ru")


class Day(NamedTuple):
    month: int
    day: int
    year: int | None = None

    def agrees(self, other: "Day") -> bool:
        years = {self.year, other.year} - {None}
        return self[:2] == other[:2] and len(years) < 2

    def within(self, year: int) -> date | None:
        """In its own year, or else in this one. None if there is no such day."""
        try:
            return date(self.year or year, self.month, self.day)
        except ValueError:
            return None

    def nearest(self, near: date) -> date | None:
        options = filter(None, (self.within(near.year + shift) for shift in (-1, 0, 1)))
        return min(options, key=lambda each: abs(each - near), default=None)

    @property
    def mark(self) -> str:
        """The search term of a passage that speaks of this day, in whichever year."""
        return f"date {self.month}-{self.day}"


class WrittenDate(NamedTuple):
    """The dates of "March 3-5" are two, with the same start and end."""

    start: int
    end: int
    readings: tuple[Day, ...]  # the likeliest first; "3/4" has two
    sure: bool = True  # else it may be a fraction, or the number of a section
    ends_range: bool = False  # which the date before it began


@cache
def vocabulary(language: str) -> dict[str, Any]:
    """What dateparser knows of a language, which may be nothing."""
    from dateparser.languages.loader import default_loader

    try:
        return dict(default_loader.get_locale(language).info)
    except ValueError:
        return {}


@cache
def _months(language: str) -> dict[str, int]:
    """Of other languages only the longer names, since Spanish "ago" and "set" are English words.
    The library lacks Finnish "maaliskuun"."""
    months = {
        word.lower(): number
        for code in (*LANGUAGES, language)
        for number, month in enumerate(MONTHS.split(), 1)
        for word in vocabulary(code).get(month, ())
        if code in (language, "en") or len(word) > 3 or month == "may"
    }
    return months | {f"{word}n": months[word] for word in months if word.endswith("kuu")}


def dates_in(text: str, language: str) -> list[WrittenDate]:
    """In the text's order. `language` settles "3/4" if no other date of the text does."""
    found: list[WrittenDate] = []
    for each in sorted([*_named(text, language), *_numeric(text, language)], key=lambda d: d.start):
        if found and found[-1].start != each.start:
            if each.start < found[-1].end:
                continue
            if _BETWEEN.fullmatch(text, found[-1].end, each.start):
                each = each._replace(ends_range=True)
        found.append(each)
    return found


def without_dates(text: str, dates: Sequence[WrittenDate]) -> str:
    """With spaces in their place, so that all else stays where it is."""
    for each in dates:
        text = text[: each.start] + " " * (each.end - each.start) + text[each.end :]
    return text


def days_of(dates: Sequence[WrittenDate]) -> set[Day]:
    """Every day that these may mean, with the days inside their ranges."""
    days = {day for each in dates for day in each.readings}
    for first, last in pairwise(dates):
        start, end = (Day(*each.readings[0][:2]).within(_LEAP_YEAR) for each in (first, last))
        if last.ends_range and start and end and (end - start).days % 366 <= MAX_RANGE_DAYS:
            inside = (start + timedelta(n) for n in range((end - start).days % 366))
            days.update(Day(each.month, each.day) for each in inside)
    return days


def _valid(*days: Day) -> tuple[Day, ...]:
    return tuple(day for day in dict.fromkeys(days) if day.within(_LEAP_YEAR))


def _named(text: str, language: str) -> Iterator[WrittenDate]:
    months, taken = _months(language), 0
    if months.keys().isdisjoint(_WORD.findall(text.lower())):  # as for most texts, and quicker
        return
    words = [word for word in _WORD.finditer(text) if word[0].lower() in months]
    for word, following in pairwise([*words, None]):
        assert word is not None
        before = _DAYS_BEFORE.search(text, max(taken, word.start() - 40), word.start())
        if before and ends_with_kind(text[max(before.start() - 20, 0) : before.start()]):
            # "Lecture 7 - 3 March"
            before = _DAYS_BEFORE.search(text, before.start() + 2, word.start()) or before
        # In "March 3 - 5 April" and "3 March-5 April", the 5 is April's.
        limit = len(text)
        if following and (own := _DAYS_BEFORE.search(text, word.end(), following.start())):
            days = list(_EACH_DAY.finditer(text, *own.span("days")))
            is_range = before and _BETWEEN.fullmatch(text, word.end(), own.start())
            limit = days[-1].start() if len(days) > 1 or is_range else limit
        after = _DAYS_AFTER.match(text, word.end(), limit)
        if before and after:
            # "Week 3 March 5", or "3 March 5 points": a plain number before is less likely a day.
            is_plain = before["days"].isdigit() and before["link"] == " "
            before, after = (None, after) if is_plain and language == "en" else (before, None)
        if not (side := before or after):
            continue
        year = _THEN_YEAR.match(text, max(side.end(), word.end()))
        year = year or _YEAR_FIRST.search(
            text, max(word.start() - 6, taken), word.start() if after else 0
        )
        start, end = (
            min(side.start(), word.start()),
            max(each.end() for each in (year, after, word) if each),
        )
        # "Group 3 may begin", "we may first ask"
        is_verb = word[0] in _ALSO_VERBS and language == "en" and not year
        if is_verb and side["days"][0].isalpha() and not (before and before["link"] == " of "):
            continue
        sure = not (is_verb and before and before["days"].isdigit())
        taken = end
        for each in _EACH_DAY.finditer(side["days"]):
            number = _SPELLED.get(each["day"].lower()) or int(re.sub(r"\D", "", each["day"]))
            day = Day(months[word[0].lower()], number, int(year["year"]) if year else None)
            yield WrittenDate(start, end, (day,), sure, bool(each["to"]))


def _numeric(text: str, language: str) -> Iterator[WrittenDate]:
    found = [each for each in _NUMERIC.finditer(text) if each["mark"] != "-" or each["ending"]]
    slashed = [(int(each["one"]), int(each["two"])) for each in found if each["mark"] == "/"]
    lead = sum((one <= 12 < two <= 31) - (two <= 12 < one <= 31) for one, two in slashed)
    for each in found:
        if each["year"]:
            day = Day(int(each["month"]), int(each["day"]), int(each["year"]))
            dates = [WrittenDate(*each.span(), _valid(day))]
        elif each["counted"]:
            day = Day(int(each["counted"]), int(each["count"]))
            dates = [WrittenDate(*each.span(), _valid(day))]
        else:
            dates = _either_way(each, language, lead)
        yield from (written for written in dates if written.readings)


def _either_way(found: re.Match[str], language: str, lead: int) -> list[WrittenDate]:
    """`lead` is by how many of the text's dates the month comes first."""
    one, two, ending = int(found["one"]), int(found["two"]), found["ending"]
    year = None if ending is None else int(ending) + 2000 * (len(ending) == 2)
    month_first, day_first = Day(one, two, year), Day(two, one, year)
    start, end = found.start(), found.end("ending" if ending else "two")
    if found["mark"] == ".":
        if not (len(ending or "") == 4 or language in _WRITES_DOTS):
            return []
        end = found.end("stop") if found["stop"] else end
        sure = len(ending or "") == 4
        last = WrittenDate(start, end, _valid(day_first) or _valid(month_first) * sure, sure)
        if not found["from"]:
            return [last]
        first = last._replace(readings=_valid(Day(two, int(found["from"]), year)))
        return [first, last._replace(ends_range=bool(first.readings))]
    likelier = lead > 0 or (not lead and language == "en")
    readings = _valid(*((month_first, day_first) if likelier else (day_first, month_first)))
    readings = readings[:1] if lead or language != "en" else readings
    first = WrittenDate(start, end, readings, bool(ending))
    if found["until"] and readings[:1] == (month_first,) and int(found["until"]) > two:
        first = first._replace(end=found.end())
        until = _valid(Day(one, int(found["until"])))
        return [first, first._replace(readings=until, ends_range=True)]
    return [first]
