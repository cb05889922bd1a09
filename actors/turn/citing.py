"""Cites for a model that does not: a line gets the marker of each passage that supports it. Pure.

Nothing is held back. A marker is put in where a line ends, so it is ordinary text of the answer.
Once the model has cited anything itself, the rest is left to it.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from tutorium.chatbots.citations import MARKER, marker
from tutorium.course.languages import stemmer
from tutorium.course.search.gaps import admits_gap
from tutorium.course.search.terms import empty_terms, sentences_of, words_of

# benchmarks/answer_checks.py measures these.
PAIRS_WEIGHT = 0.3
RANK_WEIGHT = 0.2  # of being search's best, which settles between passages that say the same
UNSEEN_WORDS = 2  # a statement counts as having so many more, or a short one would match by chance
ENOUGH = 0.515

MAX_MARKERS = 3  # for a line
MAX_LINES = 100  # that are looked at, in one answer
MAX_LINE_CHARACTERS = 4_000

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}(?!.*`)|~{3,}|\$\$(?!.*\$\$)|\\\[$)")
# A marker would spoil a heading, a table's row, indented code or a link's definition.
_TAKES_NO_MARKER = re.compile(r" *(?:#|\||\[[^\]]*\]:)|(?: {4}|\t)\s*+(?![-*+] |\d+[.)] )|.* \| ")
_LIST_NUMBER = re.compile(r"(?:^|(?<=\s))\d{1,2}[.)] ")
_PERCENTAGE = re.compile(
    r"\b(\d+)(?:[.,]\d+)?[*_]*\s?(?:%(?! ?[\d(])|per ?cent|pro[csz]ent|pour ?cent|por ciento)",
    re.IGNORECASE,
)


class _Wording(NamedTuple):
    words: frozenset[str]  # the stems of those that name something
    pairs: frozenset[tuple[str, str]]


def _wording(text: str, language: str) -> _Wording:
    words, own, empty = words_of(text), stemmer(language), empty_terms(language)
    stems = own.stemWords(words) if own else words
    subjects = (stem for word, stem in zip(words, stems, strict=True) if word not in empty)
    return _Wording(frozenset(subjects), frozenset(pairwise(stems)))


_passage_wording = lru_cache(maxsize=256)(_wording)  # what learners are told is not kept


class Support:
    """Which of the passages that a model was shown bear out a statement."""

    def __init__(
        self,
        passages: Callable[[], Mapping[int, str]],
        language: str,
        is_doubted: Callable[[str], object] | None = None,
    ) -> None:
        """`passages` gives them by their numbers in the turn, the best first. A line that
        `is_doubted` gets no citation, which would seem to vouch for it."""
        self._passages = passages
        self._language = language
        self._is_doubted = is_doubted

    @cached_property
    def _wordings(self) -> dict[int, _Wording]:
        return {n: _passage_wording(text, self._language) for n, text in self._passages().items()}

    def _best(self, statement: str) -> int | None:
        said = _wording(_LIST_NUMBER.sub(" ", statement), self._language)
        if not said.words or not self._wordings or admits_gap(statement):
            return None
        having = Counter(w for each in self._wordings.values() for w in said.words & each.words)
        count = len(self._wordings) + 5  # a few passages tell little of what is rare
        rarity = {word: math.log(1 + count / max(having[word], 1)) for word in said.words}
        total = sum(rarity.values()) + UNSEEN_WORDS * math.log(1 + count)
        # A share of the grade is one word among many, but a passage without it is no support.
        percentages = set(_PERCENTAGE.findall(statement))
        scores = {
            number: sum(rarity[word] for word in said.words & passage.words) / total
            + PAIRS_WEIGHT * len(said.pairs & passage.pairs) / (len(said.pairs) + UNSEEN_WORDS)
            + RANK_WEIGHT / rank
            for rank, (number, passage) in enumerate(self._wordings.items(), 1)
            if percentages <= passage.words
        }
        enough = (number for number, score in scores.items() if score >= ENOUGH)
        return max(enough, key=scores.__getitem__, default=None)

    def of_line(self, line: str) -> list[int]:
        """A question, or a lead-in to what follows, states nothing."""
        sentences = sentences_of(line[:MAX_LINE_CHARACTERS])
        statements = (each for each in sentences if not each.rstrip("*_ ").endswith(("?", ":")))
        return self.of(statements, line)

    def of(self, statements: Iterable[str], text: str) -> list[int]:
        """The markers stand after all of the `text` that has these statements."""
        found = [each for each in dict.fromkeys(map(self._best, statements)) if each is not None]
        return [] if found and self._is_doubted and self._is_doubted(text) else found[:MAX_MARKERS]


class Citer:
    """Passes one text on as it streams, with markers added."""

    def __init__(self, support: Support) -> None:
        self._support = support
        self._line: list[str] = []
        self._unmarked: list[str] = []  # the lines so far that could take no marker
        self._fence = ""  # of the open block of code or maths
        self._lines_left = MAX_LINES
        self._has_cited = False

    def feed(self, text: str) -> str:
        if "【" in text and MARKER.search(text):
            self._lines_left = 0
        if not self._lines_left:
            return text
        *ended, rest = text.split("\n")
        passed = []
        for end in ended:
            self._line.append(end)
            words = end.rstrip()
            passed.append(f"{words}{self._end_line()}{end[len(words) :]}\n")
        self._line.append(rest)
        return "".join(passed) + rest

    def flush(self) -> str:
        """An answer that is only a table is cited below it."""
        markers = self._end_line() if self._lines_left else ""
        if self._lines_left and self._unmarked and not (self._has_cited or self._fence):
            table = " ".join(self._unmarked)[:MAX_LINE_CHARACTERS]
            markers = "".join(f"\n\n{marker(each)}" for each in self._support.of([table], table))
        self._lines_left = 0
        return markers

    def _end_line(self) -> str:
        line, self._line = "".join(self._line), []
        if self._fence:
            closes = line.strip(" \t>\r").startswith(self._fence)
            self._fence = "" if closes or line.rstrip().endswith(self._fence) else self._fence
        elif fence := _FENCE.match(line):
            self._fence = fence[1].replace("[", "]")
        elif _TAKES_NO_MARKER.match(line):
            self._unmarked += [line] * ("|" in line)
        elif line.strip() and self._lines_left:
            self._lines_left -= 1
            numbers = self._support.of_line(line)
            self._has_cited |= bool(numbers)
            return " " * bool(numbers) + "".join(map(marker, numbers))
        return ""
