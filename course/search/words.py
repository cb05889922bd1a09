"""Search by words: BM25 over stems, and over runs of four letters.

The runs find the parts of a German compound, Finnish forms that the stemmer misses, and words
that two languages share. Only whole words have postings. A stem or a run stands for the words that
contain it, so the index stays small and each distinct word is stemmed once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tutorium.course.search.terms import Counts, Vocabulary, runs_of

Scores: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.intp]

SATURATION = 1.2  # BM25's k1
PAGE_SATURATION = 2.0
LENGTH_DAMPING = 0.75  # BM25's b
RUN_WEIGHT = {"en": 0.6, "other": 1.5}  # beside stems, which miss more forms in other languages
EMPTY_WORD_WEIGHT = 0.2  # not zero: "for", "if" and "not" are subjects in a programming course


@dataclass(frozen=True, slots=True)
class WordScores:
    """For each passage. A score is near 1 when the passage has all of the question's words once."""

    passage: Scores
    page: Scores
    coverage: Scores  # the share of the subject words that it has, rare ones weighing more


class Postings:
    """Which of some passages have each term, and how often."""

    def __init__(self, passages: Sequence[Counts]) -> None:
        ids, counts = np.concatenate([np.zeros((2, 0), np.int32), *passages], axis=1)
        owners = np.repeat(np.arange(len(passages), dtype=np.int32), [p.shape[1] for p in passages])
        order = np.argsort(ids, kind="stable")
        self.owners, self.counts = owners[order], counts[order]
        self.lengths = np.bincount(owners, counts, len(passages))
        # One more than there are terms: every newer term is looked up in that empty range.
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(ids)), [len(ids)]])

    def of(self, id: int) -> NDArray[np.int32]:
        id = min(id, len(self._starts) - 2)
        return self.owners[self._starts[id] : self._starts[id + 1]]

    def rows(self, ids: Positions) -> tuple[Positions, Positions]:
        """The rows of all these terms, and how many each has."""
        ids = np.minimum(ids, len(self._starts) - 2)
        starts = self._starts[ids]
        sizes = self._starts[ids + 1] - starts
        return np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum()), sizes


class WordIndex:
    def __init__(self, vocabulary: Vocabulary, postings: Postings, pages: Positions) -> None:
        self.vocabulary = vocabulary
        self._postings = postings
        self._pages = pages
        self._uses: dict[str, int] = {}  # of the course's own terms, once asked for
        self._damping = _damping(postings.lengths)
        self._page_damping = _damping(np.bincount(pages, postings.lengths))

    def having(self, term: str) -> Positions:
        if (id := self.vocabulary.ids.get(term)) is None:
            return np.zeros(0, np.intp)
        return self._postings.of(id).astype(np.intp)

    def uses(self, term: str) -> int:
        if term not in self.vocabulary.ids:
            return 0
        if term not in self._uses:
            self._uses[term] = len(self.having(term))
        return self._uses[term]

    def unknown(self, words: list[str]) -> list[str]:
        """Those that the course has in no form."""
        return [
            word
            for word in words
            if not self.uses(word) and not any(map(self.uses, self.vocabulary.forms(word)))
        ]

    def match(self, exact: Sequence[Mapping[str, float]]) -> Scores:
        """For each passage, how well it answers to these things, on average."""
        total = np.zeros(len(self._pages))
        for terms in exact:
            one = np.zeros(len(self._pages))
            for term in sorted(terms, key=terms.__getitem__):
                one[self.having(term)] = terms[term]
            total += one / len(exact)
        return total

    def score(self, subjects: Sequence[str], others: Sequence[str]) -> WordScores:
        vocabulary, size = self.vocabulary, len(self._pages)
        stems = dict.fromkeys(vocabulary.stems([*others]), EMPTY_WORD_WEIGHT)
        stems |= dict.fromkeys(vocabulary.stems([*subjects]), 1)
        weights = np.array(list(stems.values()), float)
        runs = sorted({run for word in {*subjects} - vocabulary.empty for run in runs_of(word)})
        groups = [vocabulary.by_stem.get(stem, ()) for stem in stems]
        groups += [vocabulary.by_run.get(run, ()) for run in runs]
        all_terms, all_owners, all_counts = self._occurrences(groups)
        at = all_terms.searchsorted(len(stems))  # where the runs' rows begin

        terms, owners, counts = all_terms[:at], all_owners[:at], all_counts[:at]
        by_stem, rarity = _bm25(terms, owners, counts, weights, self._damping, SATURATION)
        in_pages = _summed(terms, self._pages[owners], counts)
        by_page, _ = _bm25(*in_pages, weights, self._page_damping, PAGE_SATURATION)
        wanted = rarity * (weights == 1)
        coverage = np.bincount(owners, wanted[terms], size) / (wanted.sum() or 1)

        terms, owners, counts = all_terms[at:], all_owners[at:], all_counts[at:]
        weights = np.ones(len(runs))
        by_run, _ = _bm25(terms - len(stems), owners, counts, weights, self._damping, SATURATION)
        share = RUN_WEIGHT.get(vocabulary.language, RUN_WEIGHT["other"]) if runs else 0
        return WordScores((by_stem + share * by_run) / (1 + share), by_page[self._pages], coverage)

    def _occurrences(self, groups: Sequence[Sequence[int]]) -> tuple[Positions, Positions, Scores]:
        """Rows of a group's number, a passage, and how often it has any word of the group."""
        groups = [tuple(group) for group in groups]  # the vocabulary may be growing
        ids = np.fromiter(chain.from_iterable(groups), np.intp)
        numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups] or 0)
        rows, sizes = self._postings.rows(ids)
        owners = self._postings.owners[rows].astype(np.intp)
        return _summed(numbers.repeat(sizes), owners, self._postings.counts[rows])


def _summed(
    terms: Positions, owners: Positions, counts: NDArray[Any]
) -> tuple[Positions, Positions, Scores]:
    """One row for each pair of term and owner, in that order."""
    keys = terms.astype(np.int64) << 32 | owners
    order = np.argsort(keys, kind="stable")  # quick, as the keys come in sorted stretches
    keys, is_new = keys[order], np.ones(len(keys), bool)
    is_new[1:] = keys[1:] != keys[:-1]
    [starts] = is_new.nonzero()
    first = order[starts]
    return terms[first], owners[first], np.add.reduceat(counts[order].astype(float), starts)


def _damping(lengths: NDArray[Any]) -> Scores:
    mean = max(1.0, float(lengths.mean())) if len(lengths) else 1.0
    return np.asarray(1 - LENGTH_DAMPING + LENGTH_DAMPING * lengths / mean, np.float64)


def _bm25(
    terms: Positions,
    owners: Positions,
    counts: Scores,
    weights: Scores,
    damping: Scores,
    saturation: float,
) -> tuple[Scores, Scores]:
    """Each owner's score, and each term's rarity."""
    having = np.bincount(terms, minlength=len(weights))
    rarity = np.log1p((len(damping) - having + 0.5) / (having + 0.5))
    worth = weights * rarity
    gains = worth[terms] * counts * (saturation + 1) / (counts + saturation * damping[owners])
    return np.bincount(owners, gains, len(damping)) / (worth.sum() or 1), rarity
