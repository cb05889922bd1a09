"""Learners' questions, grouped by what they are about. It needs no language model.

Two questions are alike by their meaning and by the rare words that they share. Groups are merged
for as long as their members are alike on average, so nobody has to say how many topics there are.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import trio
from numpy.typing import NDArray

from tutorium.course.indexing.embedding import EmbeddedQuery, Embedder
from tutorium.course.material import Topic
from tutorium.course.search.query import Query, read_query
from tutorium.course.search.small_talk import small_talk
from tutorium.course.search.terms import Vocabulary
from tutorium.course.search.words import Postings, WordIndex

WORDS_SHARE = 0.3
ALIKE = 0.33
ALIKE_BY_WORDS = 0.15
NAME_WORDS = 3

Matrix = NDArray[np.float32]


async def find_topics(
    questions: Sequence[str], course: WordIndex, embedder: Embedder | None
) -> list[Topic]:
    """The largest first. A question that has no subject, or none like it, is in no topic."""

    def read() -> list[Query]:
        return [read_query("" if small_talk(each) else each, course) for each in questions]

    queries = await trio.to_thread.run_sync(read)
    texts = [each.text for each in queries if each.has_subject]
    vectors = await embedder.embed_questions(texts) if embedder else []
    return await trio.to_thread.run_sync(_group, queries, vectors, course.vocabulary)


async def topics_by_words(questions: Sequence[str]) -> list[Topic]:
    """For a chatbot that has no course, and so no embedding model."""
    none = np.zeros(0, np.intp)
    no_course = WordIndex(Vocabulary(("en",)), Postings([]), none)
    return await find_topics(questions, no_course, None)


def _group(
    queries: Sequence[Query], vectors: Sequence[EmbeddedQuery], vocabulary: Vocabulary
) -> list[Topic]:
    """`vectors` are those of the queries that have a subject, or none."""
    asked = [number for number, query in enumerate(queries) if query.has_subject]
    words = [_words(queries[number], vocabulary) for number in asked]
    having = Counter(stem for each in words for stem in each)
    rarity = {stem: math.log(1 + len(asked) / count) for stem, count in having.items()}
    likeness, least = _shared(words, rarity), ALIKE_BY_WORDS
    if vectors:
        likeness *= WORDS_SHARE  # in place, as such a table takes 16 MB for 2,000 questions
        likeness += _meaning(vectors, 1 - WORDS_SHARE)
        least = ALIKE
    # Exercises 2 and 3 read alike, but a teacher wants to know which one is hard.
    parts = [queries[number].parts[:1] for number in asked]
    kinds = np.unique([each[0] if each else "" for each in parts], return_inverse=True)[1]
    named = np.flatnonzero([bool(each) for each in parts])
    likeness[np.ix_(named, named)] = np.where(kinds[named, None] == kinds[named], 1, -1)
    topics = []
    for members in _merged(likeness.copy(), least):
        if len(members) > 1:
            typical = np.argsort(-likeness[np.ix_(members, members)].sum(1), kind="stable")
            [(part, count)] = Counter(parts[each] for each in members).most_common(1)
            about_part = part and count > len(members) / 2
            name = part[0] if about_part else _name([words[each] for each in members], rarity)
            topics.append(Topic(name, tuple(asked[members[each]] for each in typical)))
    return sorted(topics, key=lambda topic: (-len(topic.questions), topic.name))


def _words(query: Query, vocabulary: Vocabulary) -> dict[str, str]:
    """Each stem, and the word in which it was seen."""
    stems = vocabulary.stems([*query.subjects])
    return {part: part for part in query.parts} | dict(zip(stems, query.subjects, strict=True))


def _shared(words: Sequence[dict[str, str]], rarity: dict[str, float]) -> Matrix:
    """The cosine of each two questions' stems, weighted by rarity."""
    owners = defaultdict(list)
    for number, stems in enumerate(words):
        for stem in stems:
            owners[stem].append(number)
    products = np.zeros((len(words), len(words)), np.float32)
    for stem, numbers in owners.items():
        products[np.ix_(numbers, numbers)] += rarity[stem] ** 2
    lengths = np.maximum(np.sqrt(products.diagonal()), 1e-9)
    products /= lengths
    products /= lengths[:, None]
    return products


def _meaning(vectors: Sequence[EmbeddedQuery], weight: float) -> Matrix:
    # With 11 bits the products add up exactly in any order, so equal questions stay equal.
    rows = np.ldexp(np.ldexp([each.vector for each in vectors], 11).round(), -11)
    cosines: Matrix = rows @ rows.T
    cosines -= vectors[0].unrelated
    cosines *= vectors[0].scale * weight
    return cosines


def _merged(likeness: Matrix, least: float) -> list[list[int]]:
    """Average linkage, by following nearest neighbours until two are each other's."""
    np.fill_diagonal(likeness, -np.inf)
    growing = {number: [number] for number in range(len(likeness))}
    done: list[list[int]] = []
    chain: list[int] = []
    while growing:
        chain = chain or [next(iter(growing))]
        last = chain.pop()
        nearest = int(likeness[last].argmax())
        if likeness[last, nearest] < least:
            done.append(growing.pop(last))
        elif chain and likeness[last, chain[-1]] >= likeness[last, nearest]:
            other = chain.pop()
            share = len(growing[last]) / (len(growing[last]) + len(growing[other]))
            mean = share * likeness[last] + (1 - share) * likeness[other]
            likeness[other] = likeness[:, other] = mean
            growing[other] += growing.pop(last)
        else:
            chain += [last, nearest]
            continue
        likeness[:, last] = -np.inf
    return done


def _name(words: Sequence[dict[str, str]], rarity: dict[str, float]) -> str:
    """The words that many of these questions have, and few others."""
    counts = Counter(stem for each in words for stem in each)
    ranked = sorted(counts, key=lambda stem: -counts[stem] * rarity[stem])[:NAME_WORDS]
    common = [stem for stem in ranked if counts[stem] >= max(2, len(words) / 4)] or ranked
    forms = (Counter(each[stem] for each in words if stem in each) for stem in common)
    return ", ".join(each.most_common(1)[0][0] for each in forms)
