"""Whether a date or time that the passages have is theirs for something else. Pure.

A statement is compared with what the passages say beside each value of that kind. It is doubted
only if another value fits it clearly better, so a paraphrase that fits none is left alone.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Set
from functools import cache, lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from tutorium.actors.turn.values import Kind, Value, plain, values_in
from tutorium.course.languages import stemmer
from tutorium.course.search.dates import WEEKDAYS, Day
from tutorium.course.search.numbered import mentions_in
from tutorium.course.search.terms import empty_terms, sentences_of, words_of

# benchmarks/answer_checks.py measures these.
LEAD = 0.7  # of the better fit, where a term that stands beside only one value counts 1
REACH = 2  # sentences or lines without a value, on each side, that may be about it
MAX_LISTED = 8  # a statement with more values is a list, whose words fit no one of them

# Weekdays are shortened in too many ways to be compared.
_WEEKDAYS = {f"{day}{s}" for day in WEEKDAYS.split() for s in ("", "s")}
# Every row of a schedule is a class on some day, though few say so.
_OF_ANY_DATE = "class classes lecture lectures session course day days date dates week weeks"
_VAGUE = {"time": _WEEKDAYS, "date": {*_WEEKDAYS, *_OF_ANY_DATE.split()}}
_WRAP = re.compile(r"(?<=[\w,])\n(?=[a-zà-ÿ]{2})")  # within a sentence of a PDF


class _Place(NamedTuple):
    """A sentence, or a table's row."""

    values: list[Value]  # of the kind that is looked for
    terms: frozenset[Hashable]  # its words' stems, its numbered parts and all its values
    around: frozenset[Hashable] = frozenset()  # and those nearby, which may be about its values


class Places:
    """Where some passages have values of one kind."""

    def __init__(self, passages: Iterable[str], kind: Kind, language: str) -> None:
        self._kind = kind
        self._parse = cache(partial(_parse, kind=kind, language=language))
        self._places = [place for text in passages for place in _read(text, kind, language)]
        having = Counter(term for place in self._places for term in place.terms)
        count = len(self._places)
        self._rarity = {t: math.log(1 + count / n, 1 + count) for t, n in having.items()}

    def belie(self, value: Value, statement: str, question: str) -> bool:
        """A statement that names nothing, such as "On 3 May", is about what the question names."""
        stated = self._parse(statement)
        said = (stated.terms - {_term(value)}) & self._rarity.keys()
        if not any(isinstance(term, str) for term in said):
            said |= self._parse(question).terms
        if len(stated.values) > MAX_LISTED or (own := self._fit(value, said)) is None:
            return False
        # In "the quiz is on 3 May and the exam on 9 May", the other date accounts for the exam.
        for other in stated.values if self._kind == "date" else ():
            said -= (self._fit(other, said) or own) - own
        rivals = (
            said & place.terms
            for place in self._places
            if not any(map(value.agrees, place.values))
            and not all(any(map(each.agrees, stated.values)) for each in place.values)
        )
        best = max(map(self._weight, rivals), default=0)
        return best >= self._weight(own) + LEAD

    def _fit(self, value: Value, said: frozenset[Hashable]) -> frozenset[Hashable] | None:
        """What is said of the value in the place that has most of it."""
        having = (place for place in self._places if any(map(value.agrees, place.values)))
        return max((said & place.around for place in having), key=self._weight, default=None)

    def _weight(self, terms: Set[Hashable]) -> float:
        return sum(self._rarity.get(term, 0) for term in terms)


def _parse(sentence: str, kind: Kind, language: str) -> _Place:
    values = [v for v in values_in(sentence, language) if v.kind in ("date", "time")]
    for each in values:
        sentence = sentence.replace(each.text, " ; ")
    empty, vague = empty_terms(language), _VAGUE[kind]
    words = [w for w in words_of(sentence) if not (w in empty or w in vague or w.isdigit())]
    stems = own.stemWords(words) if (own := stemmer(language)) else words
    terms = frozenset([*stems, *mentions_in(sentence), *map(_term, values)])
    return _Place([each for each in values if each.kind == kind], terms)


@lru_cache(maxsize=128)  # a class asks about the same few
def _read(passage: str, kind: Kind, language: str) -> list[_Place]:
    """Its first line names its source."""
    pieces = [
        piece
        for line in _WRAP.sub(" ", plain(passage)).split("\n")
        for piece in ([line] if line.startswith("|") else sentences_of(line))
    ]
    parsed, places = [_parse(each, kind, language) for each in pieces], []
    header = next((at for at, piece in enumerate(pieces) if piece.startswith("|")), 0)
    for at, place in enumerate(parsed):
        if place.values:
            around = place.terms | parsed[0].terms | parsed[header].terms
            for side in (parsed[max(at - REACH, 0) : at][::-1], parsed[at + 1 :][:REACH]):
                around = around.union(*(p.terms for p in takewhile(lambda p: not p.values, side)))
            places.append(place._replace(around=around))
    return places


def _term(value: Value) -> Hashable:
    """The same for "2:30" and "14:30", and for a day with and without its year."""
    days = [each[:2] for each in value.readings if isinstance(each, Day)]
    return min(days) if days else min(m % 720 for m in value.readings if isinstance(m, int))
