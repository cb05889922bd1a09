"""The dates, times, rooms and addresses in a text, by what they mean and not how they are spelled.

Pure. Other numbers are not looked at: an answer may count a list's items, or add marks up.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from typing import Literal, NamedTuple, TypeAlias
from urllib.parse import unquote

from tutorium.course.search.dates import Day, dates_in, without_dates

Kind: TypeAlias = Literal["date", "time", "room", "email", "link"]

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_SPELLED_AT = re.compile(r" ?[\[(]at[\])] ?| at (?=\w+(?:\.| dot )\w)| @ ?|@ ", re.IGNORECASE)
_SPELLED_DOT = re.compile(r" ?[\[(]dot[\])] ?| dot ", re.IGNORECASE)
_LINK = re.compile(
    r"(?<![\w@./-])(?:https?://|www\.|(?=(?:[a-z\d-]+\.){1,5}(?:com|org|edu|gov|ac\.uk)\b))"
    r"""[^\s<>"`|()\[\]【】“”]{0,500}[^\s<>"`|()\[\]【】“”.,;:!?*'’]"""
)
_HALF = r"(?:[ap]\.m\b\.?|[ap]m\b|(?<=\d)[ap]\b)"
# The minutes of "830am" or "830-1020 pm", but not of the German "Raum 204 am Montag".
_MINUTES_AHEAD = r"(?=\d\d(?: ?[-–] ?\d{3,4})?(?:am\b| ?(?:pm\b|[ap]\.m\b|uhr\b)))"
_TIME = re.compile(
    r"(?=[\dknm])(?:(?P<named>\b(?:noon|midnight)\b)"
    r"|(?:\b(?P<clock>klo|kello|kl\.?) ?|(?<![\d:./]))"
    r"(?P<hour>2[0-4]|[01]?\d)"
    rf"(?:(?:(?P<mark>[:.h])|{_MINUTES_AHEAD})(?P<minute>[0-5]\d)(?::[0-5]\d)?)?(?!\d|[./]\d)"
    rf"(?: ?(?:(?P<half>{_HALF})|(?P<unit>uhr\b|o['’]clock|noon\b|h\b)))?)",
    re.IGNORECASE,
)
_UNTIL = re.compile(r" ?(?:[-–—]{1,2}|to|until|and|or|bis|à) ?", re.IGNORECASE)
_BARE_HOURS = re.compile(r"\b(?:[MTWFS][a-zA-Z]*|hours?)[.,:]* (\d\d?) ?[-–] ?(\d\d?)\b(?![:/])")
_CODE = r"(?P<code>(?:[A-Z]{1,2}-?)?\d{1,4}(?:[.-]\d{1,3})?[A-Za-z]?)(?![\w%]|[:/.,]\d)"
_ROOM = re.compile(
    r"\b(?:(?P<named>(?i:(?:class)?room|rm\.?|hall|auditorium|suite|raum|(?:hör)?saal|zimmer|salle"
    r"|amphi|aula|sal[ai]?|salissa|huone(?:essa)?|luo(?:kka|kassa)|rum))(?i: number| no\.?)?"
    rf"|[A-Z][\w.]{{1,20}}|(?=[A-Z]{{1,2}}-?\d\d))[ #:,]{{0,3}}{_CODE}"
)
_ROOM_FIRST = re.compile(rf"(?<![\w:./-]){_CODE} (?:[A-Z][a-z]+ ){{1,2}}(?:Hall|Building|Center)\b")
_NO_BUILDING = re.compile(
    r"(?:chapter|ch|page|pp?|week|section|exercise|problem|figure|table|fall|spring|summer|winter"
    r"|slide|line|the|at|in|on|about|only|for|all|up|a|an|python|iso|rfc)\b",
    re.IGNORECASE,
)
_ANY_CODE = re.compile(r"(?<![^\W_])(?:[a-z]{1,5}[ -]?)?(\d{2,4}[a-z]?)(?!\d)", re.IGNORECASE)
_MARKUP = re.compile(r"\*+|\\(?=[^\w\s])|[\u200b\u00ad]")
_SPACES = re.compile(r"[^\S\n]+")


class Value(NamedTuple):
    kind: Kind
    text: str  # as it is written
    readings: frozenset[Hashable]  # "2:30" has two
    sure: bool  # else it is of this kind only where the talk is of the course's arrangements

    def agrees(self, other: "Value") -> bool:
        return _meet(self.readings, other.readings)


def _meet(some: Iterable[Hashable], others: Iterable[Hashable]) -> bool:
    """A date without a year is that day in any year."""
    return any(
        a.agrees(b) if isinstance(a, Day) and isinstance(b, Day) else a == b
        for a, b in product(some, others)
    )


def plain(markdown: str) -> str:
    return _SPACES.sub(" ", _MARKUP.sub("", markdown)).replace("\u2011", "-")


def values_in(text: str, language: str) -> Iterator[Value]:
    """`text` is `plain`. What is part of one value is not also another."""
    for kind, pattern in (("link", _LINK), ("email", _EMAIL)):
        for found in pattern.finditer(text):
            if kind == "link":
                yield Value("link", found[0], frozenset([_address(found[0])]), sure=True)
            else:
                yield Value("email", found[0], frozenset([found[0].lower()]), sure=True)
        text = pattern.sub(" ; ", text)
    dates = dates_in(text, language)
    for each in dates:
        yield Value("date", text[each.start : each.end], frozenset(each.readings), each.sure)
    text = without_dates(text, [d for d in dates if d.sure or "/" in text[d.start : d.end]])
    yield from _times(text)
    yield from _rooms(text)


def _rooms(text: str) -> Iterator[Value]:
    for found in (*_ROOM.finditer(text), *_ROOM_FIRST.finditer(text)):
        named, digits = bool(found.groupdict().get("named")), len(re.findall(r"\d", found["code"]))
        is_year = re.fullmatch(r"(?:19|20)\d\d", found["code"])
        is_code = digits + found["code"][0].isalpha() > 2  # "B12", but not "Theorem 12"
        if named or (is_code and not is_year and not _NO_BUILDING.match(found[0])):
            yield Value("room", found[0], frozenset([_bare(found["code"])]), named)


def _bare(code: str) -> str:
    return re.sub(r"\W", "", code).lower()


def _address(link: str) -> str:
    address = re.sub(r"^(?:https?://)?(?:www\.)?", "", unquote(link).lower())
    return address.partition("#")[0].rstrip("/")


def _times(text: str) -> Iterator[Value]:
    found = list(_TIME.finditer(text))
    for at, each in enumerate(found):
        if each["named"]:
            minutes = (12 * 60,) if each["named"].lower() == "noon" else (0, 24 * 60 - 1)
            yield Value("time", each[0], frozenset(minutes), sure=False)
            continue
        # The "2" of "2-3 pm" is a time because its partner is.
        partners = [
            other
            for first, last in zip(
                found[max(at - 1, 0) :], found[max(at, 1) : at + 2], strict=False
            )
            if _UNTIL.fullmatch(text, first.end(), last.start())
            for other in (first, last)
        ]
        sure = any(map(_is_clock, [each, *partners]))
        if sure or any(other["mark"] == ":" or other["unit"] for other in [each, *partners]):
            hour, half = int(each["hour"]), (each["half"] or "")[:1].lower()
            hours = {hour % 24, (hour + 12) % 24} if 0 < hour <= 12 else {hour % 24}
            if half and hour <= 12:
                hours = {hour % 12 + 12 * (half == "p")}
            readings = frozenset(60 * h + int(each["minute"] or 0) for h in hours)
            yield Value("time", each[0], readings, sure)


def _is_clock(found: re.Match[str]) -> bool:
    """But "3 h" may be how long something takes, and "2a" an exercise."""
    half = len(found["half"] or "") > 1 or bool(found["half"] and found["minute"])
    return half or bool(found["clock"]) or found["mark"] == "h" or len(found["unit"] or "") > 1


class Known:
    """The values of a text, read generously. Each kind is read when it is first asked for."""

    def __init__(self, text: str, language: str) -> None:
        self._text = plain(text)
        self._language = language
        self._readings: dict[Kind, set[Hashable]] = {}

    def has(self, value: Value) -> bool:
        if value.kind == "link":  # or a longer one; a PDF breaks them over lines
            [address] = value.readings
            pieces = (re.escape(character) for character in str(address))
            pattern = r"(?<![\w-])" + r"\s?".join(pieces) + r"(?![\w-])"
            return re.search(pattern, unquote(self._text).lower()) is not None
        if value.kind not in self._readings:
            self._readings[value.kind] = set(self._read(value.kind))
        return _meet(value.readings, self._readings[value.kind])

    def _read(self, kind: Kind) -> Iterator[Hashable]:
        text = self._text
        if kind == "date":  # not the days inside a range, or a schedule by weeks would have all
            yield from (day for each in dates_in(text, self._language) for day in each.readings)
        elif kind == "email":
            spelled = _SPELLED_DOT.sub(".", _SPELLED_AT.sub("@", text))
            yield from map(str.lower, _EMAIL.findall(f"{text} {spelled}"))
        elif kind == "time":
            yield from (minutes for each in _times(text) for minutes in each.readings)
            for hours in _BARE_HOURS.findall(text):
                yield from (60 * (int(hour) % 12 + half) for hour in hours for half in (0, 12))
        else:
            yield from (code for each in _rooms(text) for code in each.readings)
            for found in _ANY_CODE.finditer(text):
                code = _bare(found[0])  # "ILC S131" may be given as "S131" or as "131"
                endings = (code[at:] for at in range(len(code) - len(found[1]) + 1))
                yield from (each for each in endings if len(each) > 2)
