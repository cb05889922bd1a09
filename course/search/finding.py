"""From a learner's message to the passages for its turn."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import filterfalse, islice
from typing import TypeVar

import numpy as np
import trio

from tutorium.course.album import FIGURE
from tutorium.course.indexing.embedding import Embed, EmbeddedQuery
from tutorium.course.material import Findings, Hit, Inquiry, Passage
from tutorium.course.search.dates import dates_in, days_of
from tutorium.course.search.even_cover import even_cover
from tutorium.course.search.follow_ups import Thread, is_about_course, thread_of, without_this_page
from tutorium.course.search.index import Index
from tutorium.course.search.preparing import TASK
from tutorium.course.search.query import Query, read_query
from tutorium.course.search.ranking import Ranking, best, rank
from tutorium.course.search.small_talk import small_talk
from tutorium.course.search.terms import words_of
from tutorium.course.search.wholes import asks_nothing_narrower, whole_in
from tutorium.course.visibility.labels import TASK_WORD

T = TypeVar("T")

# Ranking so few takes about 2 ms. A thread would add to that, and wait for the interpreter's lock
# after every call to NumPy.
QUICK_PASSAGES = 2_000
MAX_PASSAGES = 40
SURE_PLACES = 4  # after these, a passage loses by its size: two short ones may well hold more
SIZE_WEIGHT = 0.02
QUOTES = 3
QUOTE_SHARE = 0.7  # of the best quote's score, below which another only distracts
TASK_FACTOR = 0.7  # a learner with no model wants the explanation, unless they ask for exercises
CAPTION_CHARACTERS = 60
COVER_CHARACTERS = 150  # a shorter passage of a review sheet is its title, and sets no problem

OPEN_PAGE_FACTOR = 1.1
THIS_PAGE_BONUS = 0.5
THIS_TASK_BONUS = 0.2
# A message that seems to change the subject may not: the old one keeps a few of the places.
OLD_SUBJECT_PLACES = (3, 6)

_Vectors = Mapping[str, EmbeddedQuery | None]


class Finder:
    """Searches one index, for one request."""

    def __init__(
        self, index: Index, embed: Embed, threads: trio.CapacityLimiter, today: date | None = None
    ) -> None:
        self._today = today
        self._index = index
        self._embed = embed
        self._threads = threads
        self._queries: dict[str, Query] = {}

    async def search(self, question: str, top: int) -> list[Hit]:
        if not question.strip() or top < 1 or not self._index.outline:
            return []
        query = self._read(question)
        vector = (await self._vectors([query]))[query.text]

        def search() -> list[Hit]:
            ranking = rank(self._index, query, vector)
            ranked = best(ranking.scores, self._index, top)
            hits = (self._hit(ranking, *each) for each in ranked if each[1] > 0)
            return [replace(hit, passage=self._rows_of(hit.passage, query)) for hit in hits]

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
        if whole := self._whole(inquiry.message, rest, page):
            return whole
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
            unwanted = tasks.tolist()
            if queries and queries[0].practice:
                unwanted = [n for n, _ in ranked if len(self._index.text(n)) < COVER_CHARACTERS]
            quotes = self._quotes(ranking, ranked, unwanted)
            near = (self._index.passage(number) for number, _ in ranked[:1] if ranking.near[number])
            nearest = None if quotes else next(near, None)
            if queries:
                quotes = tuple(self._rows_of(each, queries[0]) for each in quotes)
                nearest = nearest and self._rows_of(nearest, queries[0])
            if thread.before:
                old = rank(self._index, thread.before, vectors[thread.before.text])
                ranked = _with_old_subject(ranked, best(old.scores, self._index, 2))
            hits = self._fitting(ranking, ranked, inquiry)
            return Findings(hits, bool(quotes), quotes, nearest=nearest)

        return await self._run(find)

    def _whole(self, message: str, rest: str | None, page: range) -> Findings | None:
        """`rest` is the message without "this page", if it speaks of that."""
        if rest is None:
            found = whole_in(message, self._read(message), self._index)
        elif TASK_WORD.search(message) or not asks_nothing_narrower(self._read(rest)):
            found = None
        else:
            found = self._index.passage(page.start).page.title, list(page)
        if found is None:
            return None
        name, numbers = found
        passages = _distinct(map(self._index.passage, numbers))
        hits = tuple(Hit(passage, 1, relevant=True) for passage in passages)
        quotes = even_cover([hit.passage for hit in hits], lambda passage: 1, QUOTES)
        return Findings(hits, True, tuple(quotes), whole=name)

    def _rows_of(self, passage: Passage, query: Query) -> Passage:
        """Of a schedule, only the header and the lines of the days that were asked about."""
        if not query.days:
            return passage
        lines, language = passage.text.split("\n"), self._index.words.vocabulary.language
        marks = [{day.mark for day in days_of(dates_in(line, language))} for line in lines]
        if all(each.isdisjoint(query.days) for each in marks):
            return passage
        kept, wanted = [], True
        for line, own in zip(lines, marks, strict=True):
            wanted = not own.isdisjoint(query.days) if own else wanted  # an undated line runs on
            kept += [line] * wanted
        return replace(passage, text="\n".join(kept), digest=b"")

    async def _run(self, work: Callable[[], T]) -> T:
        if len(self._index.pages) <= QUICK_PASSAGES:
            return work()
        return await trio.to_thread.run_sync(work, limiter=self._threads)

    def _read(self, message: str) -> Query:
        if message not in self._queries:
            self._queries[message] = read_query(message, self._index.words, self._today)
        return self._queries[message]

    async def _vectors(self, queries: Sequence[Query]) -> _Vectors:
        wanted = self._index.has_meaning
        return {q.text: await self._embed(q.text) if wanted and q.text else None for q in queries}

    def _rank(self, thread: Thread, vectors: _Vectors, page: range, *, about_page: bool) -> Ranking:
        """The newest subject decides what is relevant; the older ones help to order it."""
        size = len(self._index.pages)
        scores, relevant, near = np.zeros(size), np.zeros(size, bool), np.zeros(size, bool)
        for number, (query, weight) in enumerate(thread.queries):
            ranking = rank(self._index, query, vectors[query.text])
            scores += weight * ranking.scores
            if not number:
                relevant, near = ranking.relevant, ranking.near
        here = slice(page.start, page.stop)
        scores[here] *= OPEN_PAGE_FACTOR
        if about_page or not thread.queries:
            scores[here] += THIS_PAGE_BONUS
            relevant[here] = True
        return Ranking(scores, relevant, near)

    def _quotes(
        self, ranking: Ranking, ranked: Sequence[tuple[int, float]], unwanted: list[int]
    ) -> tuple[Passage, ...]:
        scores = {number: score for number, score in ranked[:10] if ranking.relevant[number]}
        if not scores or not any(number in scores for number, _ in ranked[:5]):
            return ()
        for number in scores.keys() & unwanted:
            scores[number] *= TASK_FACTOR
        least = QUOTE_SHARE * max(scores.values())
        order = sorted(scores, key=lambda number: -scores[number])
        quotes = _distinct(self._index.passage(n) for n in order if scores[n] >= least)[:QUOTES]
        if all(map(_is_bare_slide, quotes)):
            others = (self._index.passage(n) for n, _ in ranked if ranking.relevant[n])
            quotes[:0] = islice(filterfalse(_is_bare_slide, others), 1)
        return tuple(quotes[:QUOTES])

    def _fitting(
        self, ranking: Ranking, ranked: Sequence[tuple[int, float]], inquiry: Inquiry
    ) -> tuple[Hit, ...]:
        """However weak: a model can tell that a passage does not help, but cannot guess one."""
        hits = [self._hit(ranking, *each) for each in ranked]
        costs = [inquiry.cost(hit.passage) for hit in hits]
        worth = [h.score - SIZE_WEIGHT * math.log(c + 1) for h, c in zip(hits, costs, strict=True)]
        order = list(range(len(hits)))
        order[SURE_PLACES:] = sorted(order[SURE_PLACES:], key=lambda at: -worth[at])
        taken, room = [], inquiry.tokens
        for at in order:
            if costs[at] <= room:
                taken.append(at)
                room -= costs[at]
        return tuple(hits[at] for at in sorted(taken))

    def _hit(self, ranking: Ranking, number: int, score: float) -> Hit:
        return Hit(self._index.passage(number), score, bool(ranking.relevant[number]))


def _distinct(passages: Iterable[Passage]) -> list[Passage]:
    """Slides often come twice under one title, with their pauses and without."""
    first: dict[tuple[str | None, ...], Passage] = {}
    for each in passages:
        first.setdefault((each.page.title, each.heading, *words_of(each.text)), each)
    return list(first.values())


def _is_bare_slide(passage: Passage) -> bool:
    """A graph with its caption matches well, being short, but explains nothing."""
    return bool(passage.location) and len(FIGURE.sub("", passage.text)) < CAPTION_CHARACTERS


def _with_old_subject(
    new: list[tuple[int, float]], old: list[tuple[int, float]]
) -> list[tuple[int, float]]:
    for place, (number, score) in zip(OLD_SUBJECT_PLACES, old, strict=False):
        if score > 0 and number not in dict(new[:place]):
            rest = [each for each in new[place:] if each[0] != number]
            new = [*new[:place], (number, new[place - 1][1]), *rest]
    return new
