"""A page made ready for search: each passage's terms, and the digest that names its vectors."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from tutorium.course.document import Served, Span
from tutorium.course.search.meaning import passage_text, searchable
from tutorium.course.search.numbered import mentions_in, names_of
from tutorium.course.search.terms import Counts, Vocabulary, operators_of, words_of

TASK = "a task"  # the mark of a passage that sets work, and so explains little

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
    names: dict[tuple[str, ...], set[str]] = {}
    counts, digests = [], []
    for span in document.spans:
        about, text = searchable(document, span)
        place = (*span.headings, span.location or "")
        if place not in names:
            names[place] = names_of([*labels, *place])
        terms = [*words_of(about) * 2, *_terms(document, span), *names[place]]
        counts.append(vocabulary.count(terms))
        digests.append(hashlib.sha256(f"{about}\n{text}".encode()).digest()[:16])
    return Prepared(counts, digests)


def _terms(document: Served, span: Span) -> list[str]:
    text = re.sub(r"\]\([^()\s]*\)|```\w*", " ", passage_text(document, span))
    is_task = any(map(_TASK_HEADING.match, span.headings[-2:])) or _TASK_TEXT.search(text[:300])
    return [*words_of(text), *operators_of(text), *mentions_in(text), *[TASK] * bool(is_task)]
