"""Search by meaning.

A passage is embedded a few sentences at a time. Small models blur a long text and stop reading at
their limit, so a passage is scored by its best window and by the mean of them all.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tutorium.course.document import Document, Span
from tutorium.course.embedding import Question, Vectors
from tutorium.course.words import Scores

WINDOW_CHARS = 350
LONGEST_WINDOW_CHARS = 900

_MARKUP = re.compile(r"\]\([^()\s]*\)|```\w*|[#*`|\[]|-{3,}")
_SENTENCE_END = re.compile(r"(?<=[.?!:]) |(?<=[。？！])")


def searchable(document: Document, span: Span) -> tuple[str, str]:
    """What a passage is about, by its title and heading, and its text without markup."""
    title = [] if document.title.isdigit() else [document.title]
    context = " - ".join(dict.fromkeys([*title, *span.headings[-1:]]))
    return context, " ".join(_MARKUP.sub(" ", document.text[span.start : span.end]).split())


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
    """The vectors' length, and then the vectors, at half precision."""
    return int(vectors.shape[1]).to_bytes(2, "little") + vectors.astype("<f2").tobytes()


def _unpack(packed: bytes) -> NDArray[np.float16]:
    return np.frombuffer(packed, "<f2", offset=2).reshape(-1, int.from_bytes(packed[:2], "little"))


@dataclass(frozen=True, slots=True)
class MeaningScores:
    """Cosines on a scale common to all models, for each passage."""

    passage: Scores
    page: Scores
    embedded: NDArray[np.bool_]  # false for a passage that is still waiting for its vectors


class MeaningIndex:
    def __init__(self, passages: Sequence[bytes | None], pages: NDArray[np.intp]) -> None:
        """At least one passage must have vectors."""
        self._pages = pages
        self._embedded = np.array([packed is not None for packed in passages])
        size = _unpack(next(filter(None, passages))).shape[1]
        nothing = np.zeros((1, size), np.float16)
        groups = [_unpack(packed) if packed else nothing for packed in passages]
        self._starts = np.cumsum([0, *map(len, groups[:-1])])
        self._page_starts = np.flatnonzero(np.diff(pages, prepend=-1))
        self._windows = np.concatenate(groups, dtype=np.float32)
        # The cosine with a mean of windows is the sum of their cosines over the sum's length.
        sums = np.add.reduceat(self._windows, self._starts)
        self._lengths = np.maximum(np.linalg.norm(sums, axis=1), 1e-9)
        page_sums = np.add.reduceat(sums / self._lengths[:, None], self._page_starts)
        self._page_lengths = np.maximum(np.linalg.norm(page_sums, axis=1), 1e-9)

    def score(self, question: Question) -> MeaningScores:
        # Not `@`: BLAS would wake a thread on every core, and they spin long after.
        cosines = np.einsum("ij,j->i", self._windows, question.vector)
        best = np.maximum.reduceat(cosines, self._starts)
        mean = np.add.reduceat(cosines, self._starts) / self._lengths
        page = np.add.reduceat(mean, self._page_starts) / self._page_lengths
        passage, page = (
            (each.astype(float) - question.unrelated) * question.scale
            for each in ((best + mean) / 2, page[self._pages])
        )
        return MeaningScores(passage, page, self._embedded)
