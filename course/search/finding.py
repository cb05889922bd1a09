"""From a learner's message to the passages for its turn."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import trio

from tutorium.course.indexing.embedding import Embed, EmbeddedQuery
from tutorium.course.material import Findings, Hit, Inquiry, Passage
from tutorium.course.search.follow_ups import Thread, is_about_course, thread_of, without_this_page
from tutorium.course.search.index import Index
from tutorium.course.search.preparing import TASK
from tutorium.course.search.query import Query, read_query
from tutorium.course.search.ranking import Ranking, best, rank
from tutorium.course.search.small_talk import small_talk
from tutorium.course.search.words import Positions
from tutorium.course.visibility.labels import TASK_WORD

T = TypeVar("T")

# Ranking so few takes about 2 ms. A thread would add to that, and wait for the interpreter's lock
# after every call to NumPy.
QUICK_PASSAGES = 2_000
MAX_PASSAGES = 40
SMALLEST_TOKENS = 30  # what would fit in less says too little
QUOTES = 3
QUOTE_SHARE = 0.7  # of the best quote's score, below which another only distracts
TASK_FACTOR = 0.7  # a learner with no model wants the explanation, unless they ask for exercises

OPEN_PAGE_FACTOR = 1.1
THIS_PAGE_BONUS = 0.5
THIS_TASK_BONUS = 0.2
# A message that seems to change the subject may not: the old one keeps a few of the places.
OLD_SUBJECT_PLACES = (3, 6)

_Vectors = Mapping[str, EmbeddedQuery | None]


class Finder:
    """Searches one index."""

    def __init__(self, index: Index, embed: Embed, threads: trio.CapacityLimiter) -> None:
        self._index = index
        self._embed = embed
        self._threads = threads

    async def search(self, question: str, top: int) -> list[Hit]:
        if not question.strip() or top < 1 or not self._index.outline:
            return []
        query = self._read(question)
        vector = (await self._vectors([query]))[query.text]

        def search() -> list[Hit]:
            ranking = rank(self._index, query, vector)
            ranked = best(ranking.scores, self._index, top)
            return [self._hit(ranking, *each) for each in ranked if each[1] > 0]

        return await self._run(search)

    async def find(self, inquiry: Inquiry) -> Findings:
        if talk := small_talk(inquiry.message):
            return Findings(small_talk=talk)
        if not self._index.outline:
            return Findings()
        page = self._index.passages_of(inquiry.page) if inquiry.page else range(0)
        rest = without_this_page(inquiry.message) if page else None
        if rest is None:
            thread = thread_of(inquiry.message, inquiry.earlier, self._read)
        else:
            thread = thread_of(rest, (), self._read)
        if thread.queries and is_about_course(thread.queries[0][0]):
            page, thread = range(*self._index.starts[:2]), Thread([])  # its first page tells
        if not thread.queries and not page:
            thread = Thread([(self._read(inquiry.message), 1)])
        queries = [query for query, _ in thread.queries]
        vectors = await self._vectors([*queries, *filter(None, [thread.before])])

        def find() -> Findings:
            ranking = self._rank(thread, vectors, page, about_page=rest is not None)
            tasks = self._index.words.having(TASK)
            if rest is not None and TASK_WORD.search(inquiry.message):  # "this exercise"
                ranking.scores[tasks[(tasks >= page.start) & (tasks < page.stop)]] += (
                    THIS_TASK_BONUS
                )
                tasks = tasks[:0]
            elif queries and queries[0].wants_task:
                tasks = tasks[:0]
            ranked = best(ranking.scores, self._index, MAX_PASSAGES)
            quotes = self._quotes(ranking, ranked, tasks)
            if thread.before:
                old = rank(self._index, thread.before, vectors[thread.before.text])
                ranked = _with_old_subject(ranked, best(old.scores, self._index, 2))
            return Findings(self._fitting(ranking, ranked, inquiry), bool(quotes), quotes)

        return await self._run(find)

    async def _run(self, work: Callable[[], T]) -> T:
        if len(self._index.pages) <= QUICK_PASSAGES:
            return work()
        return await trio.to_thread.run_sync(work, limiter=self._threads)

    def _read(self, message: str) -> Query:
        return read_query(message, self._index.words)

    async def _vectors(self, queries: Sequence[Query]) -> _Vectors:
        wanted = self._index.has_meaning
        return {q.text: await self._embed(q.text) if wanted and q.text else None for q in queries}

    def _rank(self, thread: Thread, vectors: _Vectors, page: range, *, about_page: bool) -> Ranking:
        """The newest subject decides what is relevant; the older ones help to order it."""
        size = len(self._index.pages)
        scores, relevant = np.zeros(size), np.zeros(size, bool)
        for number, (query, weight) in enumerate(thread.queries):
            ranking = rank(self._index, query, vectors[query.text])
            scores += weight * ranking.scores
            relevant = relevant if number else ranking.relevant
        here = slice(page.start, page.stop)
        scores[here] *= OPEN_PAGE_FACTOR
        if about_page or not thread.queries:
            scores[here] += THIS_PAGE_BONUS
            relevant[here] = True
        return Ranking(scores, relevant)

    def _quotes(
        self, ranking: Ranking, ranked: Sequence[tuple[int, float]], unwanted: Positions
    ) -> tuple[Passage, ...]:
        scores = {number: score for number, score in ranked[:10] if ranking.relevant[number]}
        if not scores or not any(number in scores for number, _ in ranked[:5]):
            return ()
        for number in scores.keys() & unwanted.tolist():
            scores[number] *= TASK_FACTOR
        least = QUOTE_SHARE * max(scores.values())
        order = sorted(scores, key=lambda number: -scores[number])[:QUOTES]
        return tuple(self._index.passage(number) for number in order if scores[number] >= least)

    def _fitting(
        self, ranking: Ranking, ranked: Sequence[tuple[int, float]], inquiry: Inquiry
    ) -> tuple[Hit, ...]:
        """However weak: a model can tell that a passage does not help, but cannot guess one."""
        hits, room = [], inquiry.tokens
        for each in ranked:
            if room < min(SMALLEST_TOKENS, inquiry.tokens / 20):
                break
            hit = self._hit(ranking, *each)
            if (cost := inquiry.cost(hit.passage)) <= room:
                hits.append(hit)
                room -= cost
        return tuple(hits)

    def _hit(self, ranking: Ranking, number: int, score: float) -> Hit:
        return Hit(self._index.passage(number), score, bool(ranking.relevant[number]))


def _with_old_subject(
    new: list[tuple[int, float]], old: list[tuple[int, float]]
) -> list[tuple[int, float]]:
    for place, (number, score) in zip(OLD_SUBJECT_PLACES, old, strict=False):
        if score > 0 and number not in dict(new[:place]):
            rest = [each for each in new[place:] if each[0] != number]
            new = [*new[:place], (number, new[place - 1][1]), *rest]
    return new
