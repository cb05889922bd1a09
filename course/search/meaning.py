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

from tutorium.course.document import Document, Span
from tutorium.course.indexing.embedding import EmbeddedQuery, Vectors
from tutorium.course.search.words import Positions, Scores

WINDOW_CHARS = 350
LONGEST_WINDOW_CHARS = 900
CANDIDATES = 40

_MARKUP = re.compile(r"\]\([^()\s]*\)|```\w*|[#*`|\[]|-{3,}")
_SENTENCE_END = re.compile(r"(?<=[.?!:]) |(?<=[。？！])")


def passage_text(document: Document, span: Span) -> str:
    text = document.text[span.start : span.end]
    return f"{span.lead}\n{text}" if span.lead else text


def searchable(document: Document, span: Span) -> tuple[str, str]:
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


class Means:
    """The mean vectors of one layer's passages. `starts` has each page's first, and the end."""

    def __init__(self, packed: Sequence[bytes | None], starts: Positions) -> None:
        self.packed = packed
        self.embedded = np.array([each is not None for each in packed], bool)
        width = next((2 * int.from_bytes(each[:2], "little") for each in packed if each), 0)
        joined = b"".join(each[2 : 2 + width] if each else bytes(width) for each in packed)
        self.rows = np.frombuffer(joined, "<f2").reshape(len(packed), width // 2).astype(np.float32)
        # The cosine with a page's mean is the sum of its passages' cosines over their sum's length.
        lengths = [np.linalg.norm(each.sum(0)) for each in np.split(self.rows, starts[1:-1])]
        self.page_lengths = np.maximum(lengths, 1e-9).repeat(np.diff(starts) if packed else 0)


class MeaningIndex:
    def __init__(self, layers: Sequence[tuple[Means, Positions]], pages: Positions) -> None:
        """Each layer comes with its passages' positions in the index, or -1 for those gone."""
        self._layers = [(means, positions) for means, positions in layers if means.rows.size]
        self._pages = pages
        self._page_starts = np.flatnonzero(np.diff(pages, prepend=-1))
        self.embedded = self._gather([means.embedded for means, _ in self._layers]) > 0
        lengths = self._gather([means.page_lengths for means, _ in self._layers])
        self._page_lengths = np.maximum(lengths[self._page_starts], 1e-9)
        self._homes = np.zeros((len(pages) + 1, 2), np.intp)  # each passage's layer and row
        for number, (_, positions) in enumerate(self._layers):
            self._homes[positions, 0] = number
            self._homes[positions, 1] = np.arange(len(positions))

    def score(self, question: EmbeddedQuery, by_words: Scores) -> MeaningScores:
        """Windows are looked at only in the passages that lead by their mean or their words."""

        def cosines(vectors: Vectors) -> Any:
            # Not `@`: BLAS would wake a thread on every core, and they spin long after.
            return np.einsum("ij,j->i", vectors, question.vector)

        layers = [means for means, _ in self._layers]
        passage = self._gather([cosines(each.rows) for each in layers])
        first = passage.copy()
        page = np.add.reduceat(passage, self._page_starts) / self._page_lengths
        leading = np.array([*{*highest(passage, CANDIDATES), *highest(by_words, CANDIDATES)}])
        if len(leading := leading[self.embedded[leading]]):
            homes = self._homes[leading].tolist()
            width = 2 * len(question.vector)
            groups = [(layers[n].packed[row] or b"")[2 + width :] for n, row in homes]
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

    def _gather(self, values: Sequence[NDArray[Any]]) -> Scores:
        """From one array for each layer to one in the index's order."""
        gathered = np.zeros(len(self._pages) + 1)  # the last takes those that are gone
        for each, (_, positions) in zip(values, self._layers, strict=True):
            gathered[positions] = each
        return gathered[:-1]


def highest(scores: Scores, count: int) -> list[int]:
    """The positions of the highest scores, highest first; equals keep their order."""
    bar = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    above = np.flatnonzero(scores >= bar)
    positions: list[int] = above[np.argsort(-scores[above], kind="stable")][:count].tolist()
    return positions
