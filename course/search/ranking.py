"""One score from words and meaning, and whether a match is good enough to call an answer.

Scores are added, not their ranks: a question in the page's own words then leans on those words,
and one in the learner's own leans on meaning. benchmarks/search_quality.py measures the result.
"""

from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutorium.course.indexing.embedding import EmbeddedQuery
from tutorium.course.search.index import Index
from tutorium.course.search.meaning import MeaningScores, highest
from tutorium.course.search.preparing import SYLLABUS, facts_in
from tutorium.course.search.query import Query
from tutorium.course.search.terms import sentences_of, words_of
from tutorium.course.search.words import Positions, Scores, WordScores


class Weights(NamedTuple):
    words: float  # beside meaning
    opening: float  # the share of a passage's meaning that its first sentences have
    early: float  # of being a page's first passage; the second gets half


# Writers name their subject first, and then go into details. Small multilingual models are weaker
# than English ones: words count for more beside them, and a text's start tells them too little.
WEIGHTS = {
    "en": Weights(words=0.26, opening=0.28, early=0.08),
    "other": Weights(words=0.55, opening=0, early=0),
    "foreign": Weights(words=0.3, opening=0.15, early=0),  # for a question in another language
}
PAGE_WEIGHT = 0.5  # a page that is all about the subject beats a mention elsewhere
PAGE_WORDS_SHARE = 0.15
NEIGHBOUR_SHARE = 0.2  # of a better neighbour's lead, since an answer often runs on into the next
FACT_WEIGHT = 0.065  # of having a time, when the question is "when?"
STATED_WEIGHT = 0.35  # and of having it in one sentence with what the question names
STATED_CANDIDATES = 12
SYLLABUS_WEIGHT = 0.2  # and of being the syllabus's word on it, in a course with other pages
DAY_WEIGHT = 0.3  # of having the date that was asked about
PRACTICE_WEIGHT = 0.4
EXACT_WEIGHT = 0.15  # of having the operator or the error that was asked about
NUMBERED_WEIGHT = 0.6  # of being the exercise or the week that was asked about
REPEAT_FACTOR = 0.95  # for each better hit from the same page, so that other pages get a turn
COPY_CHARS = 200  # a shorter text, such as "Due on Friday", means something else on each page

ENOUGH = 0.5
ENOUGH_BY_WORDS = 0.85
ENOUGH_IF_UNKNOWN = 0.6
ENOUGH_IF_FOREIGN = 0.27
# What falls short of those may still be the answer, if it has so much of the words or the meaning.
NEAR_BY_WORDS = 0.3
NEAR = 0.3


class Ranking(NamedTuple):
    """For each passage."""

    scores: Scores
    relevant: NDArray[np.bool_]
    near: NDArray[np.bool_]  # it may be relevant


def rank(index: Index, query: Query, vector: EmbeddedQuery | None) -> Ranking:
    words = index.words.score(query.subjects, query.others)
    exact = index.words.match(query.exact)
    meaning = None
    if index.meaning and vector:
        meaning = index.meaning.score(vector, words.passage + exact)
    vocabulary = index.words.vocabulary
    english = vocabulary.language == "en" and not vocabulary.multilingual
    weights = WEIGHTS["foreign" if query.foreign else "en" if english else "other"]
    scores = _combine(words, meaning, weights)
    earliness = 1 / (1 + np.arange(len(exact)) - np.take(index.starts, index.pages))
    if query.numbered and not query.subjects:
        # "Help with" says nothing of which passage, so each page is read from its start.
        scores = 0.1 * earliness * (exact > 0)
    elif meaning is not None:
        scores += weights.early * earliness
    facts = index.words.match([{mark: 1} for mark in query.facts])
    scores += FACT_WEIGHT * facts * (scores > 0)
    scores += exact * (NUMBERED_WEIGHT if query.numbered else EXACT_WEIGHT)
    relevant, near = _relevant(query, words, meaning, exact), _near(query, words, meaning)
    if query.facts and query.subjects and not query.lacking:
        names_all = words.coverage > 0.99
        if len(index.outline) > 1:
            scores += SYLLABUS_WEIGHT * names_all * index.words.match([{SYLLABUS: 1}])
        candidates = scores * (facts > 0) * names_all
        for number in highest(candidates, STATED_CANDIDATES):
            if candidates[number] > 0 and _states(index, number, query):
                scores[number] += STATED_WEIGHT
                relevant[number] |= not query.numbered
    for marks, weight in (
        (dict.fromkeys(query.days, 1.0), DAY_WEIGHT),
        (query.practice, PRACTICE_WEIGHT),
    ):
        if marks:  # another day's row is no answer, however alike
            has = index.words.match([marks])
            scores += weight * has
            relevant = (has > 0) & (relevant | near | (not query.subjects))
            near = has > 0
    if meaning is not None:
        scores = _with_neighbours(scores, index.pages)
    return Ranking(scores, relevant, near)


def _states(index: Index, passage: int, query: Query) -> bool:
    """Whether it says when the midterm is, and does not only speak of the midterm."""
    vocabulary = index.words.vocabulary
    wanted = set(vocabulary.stems([*query.subjects]))
    return any(
        wanted.issubset(vocabulary.stems(words_of(sentence)))
        and not facts_in(sentence, vocabulary.language).isdisjoint(query.facts)
        for sentence in sentences_of(index.text(passage))
    )


def _with_neighbours(scores: Scores, pages: Positions) -> Scores:
    rise = np.where(pages[1:] == pages[:-1], np.diff(scores), 0)
    lead = np.maximum(np.append(rise, 0), np.insert(-rise, 0, 0))
    return np.asarray(scores + NEIGHBOUR_SHARE * np.maximum(lead, 0))


def _near(query: Query, words: WordScores, meaning: MeaningScores | None) -> NDArray[np.bool_]:
    near = words.coverage >= NEAR_BY_WORDS
    if meaning is not None:
        near = np.where(meaning.embedded, meaning.passage + 0.2 * words.coverage >= NEAR, near)
    return near & (bool(query.subjects) and not query.lacking)


def best(scores: Scores, index: Index, top: int) -> list[tuple[int, float]]:
    """Passages and their scores, best first. The last may score nothing, or less.

    A text that the course has several times, as in a book's editions, takes only one place.
    """
    factors: dict[int, float] = {}
    ranked = []
    leading = highest(scores, 3 * top + 20)
    for number, page, score in zip(
        leading, index.pages[leading].tolist(), scores[leading].tolist(), strict=True
    ):
        factor = factors.get(page, 1)
        ranked.append((number, score * factor if score > 0 else score))
        factors[page] = factor * REPEAT_FACTOR
    distinct: dict[str | int, tuple[int, float]] = {}
    for number, score in sorted(ranked, key=itemgetter(1), reverse=True):
        if len(distinct) == top:
            break
        text = index.text(number)
        distinct.setdefault(text if len(text) >= COPY_CHARS else number, (number, score))
    return list(distinct.values())


def _combine(words: WordScores, meaning: MeaningScores | None, weights: Weights) -> Scores:
    if meaning is None:
        both = (words.passage + PAGE_WEIGHT * words.page) / (1 + PAGE_WEIGHT)
        return np.where(words.passage > 0, both, 0)
    passage = (1 - weights.opening) * meaning.passage + weights.opening * meaning.opening
    cosine = (passage + PAGE_WEIGHT * meaning.page) / (1 + PAGE_WEIGHT)
    if not meaning.embedded.all():  # just edited: guess its meaning from its words
        guess = cosine.max() * words.passage / max(words.passage.max(), 1e-9)
        cosine = np.where(meaning.embedded, cosine, guess)
    by_words = (1 - PAGE_WORDS_SHARE) * words.passage + PAGE_WORDS_SHARE * words.page
    return (cosine + weights.words * by_words) / (1 + weights.words)


def _relevant(
    query: Query, words: WordScores, meaning: MeaningScores | None, exact: Scores
) -> NDArray[np.bool_]:
    """A subject word that the course never uses counts against every passage."""
    if query.numbered:
        return exact >= 0.75 * float(exact.max())
    is_short = len(query.subjects) <= 2
    if not query.subjects or (query.lacking and is_short):
        return np.zeros(len(exact), bool)
    found = (words.coverage + 0.5 * query.known >= ENOUGH_BY_WORDS) & (query.known > 0.5)
    if meaning is not None:
        evidence = meaning.passage + 0.2 * words.coverage + 0.15 * query.known
        if query.foreign:  # words can say little, and a larger course has more chance likenesses
            close = evidence >= ENOUGH_IF_FOREIGN + 0.02 * np.log(len(exact))
        elif query.known <= 0.5 and is_short:  # "lambda function" is close to any on functions
            close = meaning.passage >= ENOUGH_IF_UNKNOWN
        else:
            close = evidence >= ENOUGH
        found = np.where(meaning.embedded, close, found)
    return found | ((exact > 0.99) & (words.coverage >= 0.2))
