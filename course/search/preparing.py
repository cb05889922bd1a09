"""A page made ready for search: each passage's terms, and the digest that names its vectors."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from tutorium.course.document import Served, Span
from tutorium.course.search.dates import dates_in, days_of, without_dates
from tutorium.course.search.meaning import passage_text, searchable
from tutorium.course.search.numbered import mentions_in, names_of
from tutorium.course.search.spelling import joined_in
from tutorium.course.search.terms import Counts, Vocabulary, operators_of, words_of

TASK = "a task"  # the mark of a passage that sets work, and so explains little
PRACTICE = "for practice"  # and of one on a review sheet, or the like
SYLLABUS = "in the syllabus"
# And of one that gives a fact, which often stands with no word of the question that asks for it.
DATED, TIMED, PLACED, ADDRESSED = "a date", "a time", "a place", "an address"

_FACTS = {
    TIMED: re.compile(r"\d(?::[0-5]\d| ?[aApP]\.?[mM]\b| Uhr|h[0-5]\d)|klo? \d"),
    PLACED: re.compile(
        r"(?:oom|Hall|Building|Raum|aal|[sS]al(?:i|le)?)\W{1,4}\w{0,5} ?\d|Location"
    ),
    ADDRESSED: re.compile(r"@(?<=\w@)\w"),
}
_FOR_PRACTICE = re.compile(
    r"(?<![a-z])(?:(?<!best )(?<!good )(?<!in )practi[cs]e(?![a-z])|revision|work ?sheet"
    r"|(?<!peer )(?<!code )(?<!literature )review(?![a-z])|(?:sample|mock|past) (?:exam|question"
    r"|prob)"
    r"|self test|exercises|übungs|probeklausur|harjoitukset|kertaus|övningar|exercices|ejercicios)"
)
_SYLLABUS = re.compile(
    r"syllabus|course (?:outline|info|handbook)|kursinfo|kursplan|kurssin tiedot|plan de cours"
    r"|guía docente"
)
_TASK_HEADING = re.compile(
    r"\W*(?:programming )?(?:exercise|task|problem \d|challenge|quiz|aufgabe|übung|\w*tehtävä"
    r"|harjoitus|ejercicio|exercice)",
    re.IGNORECASE,
)
_TASK_TEXT = re.compile(
    r"^(?:please )?(?:write|implement|create) an? (?:\w+ )?(?:program|function|class|script|query)"
    r"|^(?:fill in the blanks|which of the following|kirjoita (?:ohjelma|funktio)|tee ohjelma)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True, slots=True, eq=False)
class Prepared:
    """One version of one page."""

    counts: list[Counts]
    digests: list[bytes]


def prepare(path: str, document: Served, vocabulary: Vocabulary) -> Prepared:
    file = PurePosixPath(path)
    labels = [*file.parent.parts, file.stem, document.chapter or "", document.title]
    language = vocabulary.language
    names: dict[tuple[str, ...], set[str]] = {}
    counts, digests = [], []
    for span in document.spans:
        about, text = searchable(document, span)
        place = (*span.headings, span.location or "")
        if place not in names:
            names[place] = _names([*labels, *place], language)
        terms = [*words_of(about) * 2, *_terms(document, span, language), *names[place]]
        counts.append(vocabulary.count(terms))
        digests.append(hashlib.sha256(f"{about}\n{text}".encode()).digest()[:16])
    return Prepared(counts, digests)


def facts_in(text: str, language: str) -> set[str]:
    """The marks of its days, and of the kinds of fact that it gives."""
    days = {day.mark for day in days_of(dates_in(text, language))}
    return {*days, *[DATED] * bool(days), *(m for m, each in _FACTS.items() if each.search(text))}


def _names(labels: list[str], language: str) -> set[str]:
    """A file "07 February" is of that day, and is not number 7."""
    names, undated = set[str](), []
    for label in labels:
        dates = [each for each in dates_in(label, language) if each.sure]
        names.update(day.mark for day in days_of(dates))
        undated.append(without_dates(label, dates).strip(" _-"))
    named = re.sub("[_-]", " ", " | ".join(labels).lower())
    if re.search("(?<!practice )problem ?set", named):
        names.add(TASK)
    elif _FOR_PRACTICE.search(named):
        names.add(PRACTICE)
    if _SYLLABUS.search(named):
        names.add(SYLLABUS)
    return names | names_of(undated)


def _terms(document: Served, span: Span, language: str) -> list[str]:
    text = re.sub(r"\]\([^()\s]*\)|```\w*", " ", passage_text(document, span))
    is_task = any(map(_TASK_HEADING.match, span.headings[-2:])) or _TASK_TEXT.search(text[:300])
    marks = {*facts_in(text, language), *[TASK] * bool(is_task)}
    return [*words_of(text), *joined_in(text), *operators_of(text), *mentions_in(text), *marks]
