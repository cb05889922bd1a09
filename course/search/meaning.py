"""Search by meaning.

A passage is embedded a few sentences at a time. Small models blur a long text and stop reading at
their limit, so a passage is scored by its best window and by the mean of them all.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutorium.course.document import Served, Span
from tutorium.course.indexing.embedding import EmbeddedQuery, Vectors
from tutorium.course.search.words import Positions, Scores

WINDOW_CHARS = 350
LONGEST_WINDOW_CHARS = 900
CANDIDATES = 40

_MARKUP = re.compile(r"\]\([^()\s]*\)|```\w*|[#*`|\[]|-{3,}")
_SENTENCE_END = re.compile(r"(?<=[.?!:]) |(?<=[。？！])")


def passage_text(document: Served, span: Span) -> str:
    text = document.text[span.start : span.end]
    return f"{span.lead}\n{text}" if span.lead else text


def searchable(document: Served, span: Span) -> tuple[str, str]:
    """What a passage is about, by its title and heading, and its text without markup."""
    title = [] if document.title.isdigit() else [document.title]
    context = " - ".join(dict.fromkeys([*title, *span.headings[-1:]]))
    return context, " ".join(_MARKUP.sub(" ", passage_text(document, span)).split())


def windows(context: str, text: str) -> list[str]:
    found: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        if found and (len(found[-1]) + len(sentence) <= WINDOW_CHARS or len(found[-1]) < 80):
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    pieces = (
        each[at : at + LONGEST_WINDOW_CHARS]
        for each in found
        for at in range(0, max(1, len(each)), LONGEST_WINDOW_CHARS)
    )
    return [f"{context}. {piece}".strip(". ") or "." for piece in pieces]


def pack(vectors: Vectors) -> bytes:
    """The vectors' length, and then their mean and themselves, at half precision."""
    mean = vectors.sum(0)
    rows = np.vstack([mean / max(np.linalg.norm(mean), 1e-9), vectors])
    return len(mean).to_bytes(2, "little") + rows.astype("<f2").tobytes()


@dataclass(frozen=True, slots=True)
class MeaningScores:
    """Cosines on a scale common to all models, for each passage."""

    passage: Scores
    page: Scores
    opening: Scores  # of its first window
    embedded: NDArray[np.bool_]  # false for a passage that is still waiting for its vectors


class MeaningIndex:
    def __init__(self, packed: Sequence[bytes | None], pages: Positions) -> None:
        """For each passage, its vectors and its page. At least one has vectors."""
        self._packed, self._pages = packed, pages
        self.embedded = np.array([each is not None for each in packed], bool)
        width = next(2 * int.from_bytes(each[:2], "little") for each in packed if each)
        joined = b"".join(each[2 : 2 + width] if each else bytes(width) for each in packed)
        self._means = np.frombuffer(joined, "<f2").reshape(len(packed), -1).astype(np.float32)
        self._page_starts = np.flatnonzero(np.diff(pages, prepend=-1))
        # The cosine with a page's mean is the sum of its passages' cosines over their sum's length.
        sums = np.add.reduceat(self._means, self._page_starts)
        self._page_lengths = np.maximum(np.linalg.norm(sums, axis=1), 1e-9)

    def score(self, question: EmbeddedQuery, by_words: Scores) -> MeaningScores:
        """Windows are looked at only in the passages that lead by their mean or their words."""

        def cosines(vectors: Vectors) -> Any:
            # Not `@`: BLAS would wake a thread on every core, and they spin long after.
            return np.einsum("ij,j->i", vectors, question.vector)

        passage = cosines(self._means).astype(float)
        first = passage.copy()
        page = np.add.reduceat(passage, self._page_starts) / self._page_lengths
        leading = np.array([*{*highest(passage, CANDIDATES), *highest(by_words, CANDIDATES)}])
        if len(leading := leading[self.embedded[leading]]):
            width = 2 * len(question.vector)
            groups = [(self._packed[each] or b"")[2 + width :] for each in leading.tolist()]
            halves = np.frombuffer(b"".join(groups), "<f2").reshape(-1, width // 2)
            each_window = cosines(halves.astype(np.float32))
            starts = np.cumsum([0, *map(len, groups)])[:-1] // width
            first[leading] = each_window[starts]
            passage[leading] = (passage[leading] + np.maximum.reduceat(each_window, starts)) / 2
        passage, page, opening = (
            (each - question.unrelated) * question.scale
            for each in (passage, page[self._pages], first)
        )
        return MeaningScores(passage, page, opening, self.embedded)


def highest(scores: Scores, count: int) -> list[int]:
    """The positions of the highest scores, highest first; equals keep their order."""
    bar = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    above = np.flatnonzero(scores >= bar)
    positions: list[int] = above[np.argsort(-scores[above], kind="stable")][:count].tolist()
    return positions
