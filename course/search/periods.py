"""The days that a question asks the calendar about: "tomorrow", "ensi viikolla", "so far". Pure."""

import re
from calendar import monthrange
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from tutorium.core.languages import LANGUAGES
from tutorium.course.search.dates import MONTHS, WEEKDAYS, dates_in, vocabulary
from tutorium.course.search.terms import empty_terms, words_of

MAX_CHARACTERS = 300  # a longer message is about more than the calendar

# Each of these is the start of a word.
DUE = re.compile(
    r"\b(?:due\b|deadline|submi|(?:hand|turn)(?:ed)?[ -]in\b|completed? by\b|fällig|abgabe"
    r"|abgeben|frist|palaut|määräai|inlämn|lämna|rendre|remise|échéance|date limite|entreg|plazo"
    r"|vence)",
    re.IGNORECASE,
)
# Each names one kind of work, by whichever word the learner or the course has for it.
_KINDS_OF_WORK = [
    re.compile(rf"\b(?:{words})", re.IGNORECASE)
    for words in (
        r"exams?\b|examen|examination|mid-?term|finals\b|final\W*$|tests?\d*\b|klausur|prüfung"
        r"|tent(?!ativ)[at]|koe\b|prov\b",
        r"homework|hw\d*\b|assignment|problem set|hausaufgabe|kotitehtäv|läx|devoir|tarea",
        "quiz",
        "essay",
        r"projects?\b",
    )
]
WORK = re.compile("|".join(each.pattern for each in _KINDS_OF_WORK), re.IGNORECASE)
MEETING = re.compile(
    r"\b(?:class(?:es)?\b|lectures?\b|labs?\b|sessions?\b|seminar|meet|holiday|break\b|trip\b"
    r"|office hours|schedul|calendar|timetable|syllabus|vorlesung|termin|unterricht|luen[tn]o"
    r"|opetus|aikataul|föreläs|lektion|schema|cours\b|séance|calendrier|clases?\b|horario)",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"(?:cover|done$|doing|going|happen|plan|topic|read|prepar|learn|stud|work|course|week|day$"
    r"|hand$|turn$|list$|bring|things|coming|left$|gone$|steht|ansteh|behand|gemacht|them[ae]"
    r"|durchg|passier|los$|käsit|käy|läpi|tapahtu|ohjelma|aihe|olemme|ollaan|meillä|opi|händer"
    r"|gått|igenom|ämne|faut$|dois$|prévu|programme|vus?$|limite|étudi|visto|toca|pasa|tema).*"
)
_ON_DAY = re.compile(r"\b(?:on|of|am|den|le|el) \Z")
# As a question, and not as in "it fails when I run it".
WHEN = (
    r"^\W*(?:\w+\W+)?when\b|\bwhen(?:['’]s| and| is| are| was| will| do(?:es)?| can)\b"
    r"|\b(?:wann|milloin|när|quand|cuándo)\b"
)

_WHEN = re.compile(rf"{WHEN}|\b(?:opens?|available|released)\b", re.IGNORECASE)
_SO_FAR = re.compile(
    r"\b(?:so far|(?:un)?til+ now|up to now|to date|bisher|bis jetzt|tähän (?:mennessä|asti)"
    r"|hittills|jusqu'(?:ici|à (?:présent|maintenant))|hasta (?:ahora|hoy))\b"
)
_UPCOMING = re.compile(
    r"\b(?:upcoming|coming up|soon|next|nächste[nrs]?|demnächst|seuraav\w+|nästa|kommande"
    r"|prochaine?s?|à venir|próxim[oa]s?)\b"
)
_DAYS_AHEAD = re.compile(r"\b(?:next|coming|within) (\d\d?) (day|week)s\b")
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "few": 3, "four": 4, "five": 5, "ten": 10}
_COUNT = re.compile(rf"\b(?:{'|'.join(_COUNTS)})(?= (?:day|week)s?\b)")
_LAST = re.compile(r"\b(?:last|letzte[nr]?|viime|förra|dernier|pasado)\b")
_NO_DAY = re.compile(r"guten morgen|(?:por|de|en) la mañana|\bhuom\b|(?<=heute )morgen")
# What the library lacks, under its own names.
_ALSO = {
    "0 day ago": ["tonight", "esta mañana"],
    "in 2 day": ["ylihuomenna", "pasado mañana", "övermorgon"],
    "in 1 day": ["huomiseksi", "huomiselle"],
    "0 week ago": ["den här veckan", "tämän viikon", "this weekend"],
    "in 1 week": ["la semana que viene", "la semana próxima", "kommende woche", "coming week"],
}
_RELATIVE = re.compile(r"(?:in )?(\d+|\\1) (day|week|month)( ago)?")


class Period(NamedTuple):
    first: date  # `date.min` for "so far"
    last: date  # `date.max` for "next"
    only_due: bool = False
    kind: re.Pattern[str] | None = None  # what finds an exam, for "the next exam"
    is_all: bool = True  # the question asks nothing else


def period_in(question: str, today: date, language: str) -> Period | None:
    """None unless it asks what is on or due: "how do I get today's date?" does not."""
    if len(question) > MAX_CHARACTERS:
        return None
    if (found := _days(_tidy(question), today, language)) is None:
        return None
    first, last, rest = found
    kinds = [each[0] for pattern in (WORK, MEETING) for each in pattern.finditer(rest)]
    only_due = DUE.search(rest) is not None
    words = [word for word in words_of(rest) if word not in _empty() and not word.isdigit()]
    others = [w for w in words if not any(p.match(w) for p in (DUE, WORK, MEETING, _FILLER))]
    # "What next?" asks for the next step, and "the next class" may be one of Python's.
    if last == date.max and (others or not (kinds or only_due)):
        return None
    if others and not (kinds or only_due):
        return None
    kind = kind_of_work(rest) if last == date.max else None
    return Period(first, last, only_due, kind, is_all=not others)


def kind_of_work(question: str) -> re.Pattern[str] | None:
    """What finds the kind that it names, whatever the course calls that."""
    return next((each for each in _KINDS_OF_WORK if each.search(question)), None)


def days_named(question: str, today: date, language: str) -> list[date]:
    """The day that it calls "tomorrow" or "Friday", or the first and last of "next week"."""
    found = _days(_tidy(question[:MAX_CHARACTERS]), today, language)
    return [day for day in found[:2] if date.min < day < date.max] if found else []


def _tidy(question: str) -> str:
    text = _NO_DAY.sub(" ", question.lower().replace("’", "'"))
    return _COUNT.sub(lambda count: str(_COUNTS[count[0]]), text)


def asks_when(question: str) -> bool:
    return _WHEN.search(question[:MAX_CHARACTERS]) is not None


@cache
def _empty() -> frozenset[str]:
    return frozenset(word for language in LANGUAGES for word in empty_terms(language))


def _days(text: str, today: date, language: str) -> tuple[date, date, str] | None:
    """The first and the last, and the text without the words that name them."""
    weekday = _weekdays(language)[0].search(text)
    if weekday:
        text = text.replace(weekday[0], " ")
    dates = dates_in(text, language)
    # "What is on 1/2?" asks about a day, and "what is 1/2?" does not.
    if dates and (
        dates[0].sure
        or weekday
        or text.strip(" ?") == text[dates[0].start : dates[0].end]
        or _ON_DAY.search(text, 0, dates[0].start)
        or DUE.search(text)
        or MEETING.search(text)
    ):
        days = [each.readings[0].nearest(today) for each in dates]
        rest = text[: dates[0].start] + text[dates[-1].end :]
        if known := sorted(filter(None, days)):
            if "week of" in rest:
                return *_week(known[0]), rest
            before = re.search(r"\b(?:by|before|until|bis|mennessä|avant|antes)\b", rest)
            return min(today, known[0]) if before else known[0], known[-1], rest
    if found := _SO_FAR.search(text):
        return date.min, today, text.replace(found[0], " ")
    if found := _DAYS_AHEAD.search(text):
        count = int(found[1])
        return today, today + timedelta(count * (7 if found[2] == "week" else 1)), _cut(found)
    number = _weekdays(language)[1].get(weekday[0]) if weekday else None
    any_phrase, phrases = _phrases(language)
    for pattern, meaning in phrases if any_phrase.search(text) else ():
        if found := pattern.search(text):
            count = int(found[1] if meaning[1] == "\\1" else meaning[1]) * (-1 if meaning[3] else 1)
            first, last = _shifted(today, count, meaning[2])
            if number is not None and meaning[2] == "week":
                first = last = first + timedelta(number)
            return first, last, _cut(found)
    if number is not None:
        ahead = (number - today.weekday()) % 7
        if _LAST.search(text):
            ahead -= 7
        elif _UPCOMING.search(text):
            ahead = ahead or 7
        day = today + timedelta(ahead)
        return day, day, _UPCOMING.sub(" ", _LAST.sub(" ", text))
    if found := re.search(rf"\bin ({MONTHS.replace(' ', '|')})\b", text):
        ahead = (MONTHS.split().index(found[1]) + 1 - today.month + 4) % 12 - 4
        return *_shifted(today, ahead, "month"), _cut(found)
    found = _UPCOMING.search(text)
    return (today, date.max, _cut(found)) if found else None


def _cut(found: re.Match[str]) -> str:
    return f"{found.string[: found.start()]} {found.string[found.end() :]}"


def _week(day: date) -> tuple[date, date]:
    monday = day - timedelta(day.weekday())
    return monday, monday + timedelta(6)


def _shifted(today: date, count: int, unit: str) -> tuple[date, date]:
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + count, 12)
        return date(year, month + 1, 1), date(year, month + 1, monthrange(year, month + 1)[1])
    day = today + timedelta(count * (7 if unit == "week" else 1))
    return _week(day) if unit == "week" else (day, day)


@cache
def _weekdays(language: str) -> tuple[re.Pattern[str], dict[str, int]]:
    """In full only: "sun", "do" and "so" are words too."""
    numbers = {
        word.lower(): number
        for code in (*LANGUAGES, language)
        for number, name in enumerate(WEEKDAYS.split())
        for word in vocabulary(code).get(name, ())
        if len(word) > 4
    }
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, numbers))})\b"), numbers


@cache
def _phrases(language: str) -> tuple[re.Pattern[str], list[tuple[re.Pattern[str], re.Match[str]]]]:
    """A pattern of them all; and each with what it means, the longest first. "Nächste Woche" may
    have other endings."""
    found: dict[str, re.Match[str]] = {}
    for code in (*LANGUAGES, language):
        words = vocabulary(code)
        for name, phrases in (*words.get("relative-type", {}).items(), *_ALSO.items()):
            if meaning := _RELATIVE.fullmatch(name):
                # French "hier" is German for "here".
                usable = (each for each in phrases if each != "hier" or language == "fr")
                found |= dict.fromkeys(map(_inflected, usable), meaning)
        for name, patterns in words.get("relative-type-regex", {}).items():
            if meaning := _RELATIVE.fullmatch(name):
                counted = (re.sub(r"\(\\d.*?\)", r"(\\d\\d?)", each) for each in patterns)
                found |= dict.fromkeys((each for each in counted if "(" in each), meaning)
    ordered = sorted(found, key=len, reverse=True)
    return _phrase("|".join(ordered)), [(_phrase(each), found[each]) for each in ordered]


def _phrase(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{pattern})\b")


def _inflected(phrase: str) -> str:
    words = phrase.lower().split()
    stems = (re.escape(w[:5]) + r"\w{0,4}" if len(w) > 4 else re.escape(w) for w in words)
    return " ".join(stems) if len(words) > 1 else re.escape(words[0])
