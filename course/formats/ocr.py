"""What OCR finds in a picture, and which pictures are worth giving to it."""

from collections.abc import Callable
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Image

SURE = 70  # of 100; a line with less confidence may be handwriting, or part of a drawing
FEWEST_WORDS = 8  # that make a picture one of text


class Found(NamedTuple):
    """A word, with its place in pixels."""

    text: str
    left: int
    top: int
    right: int
    bottom: int
    confidence: float


class Ocr(NamedTuple):
    lines: Callable[["Image"], list[list[Found]]]  # in reading order; raises `LeftOut`
    progress: Callable[[int, int], object] = lambda done, total: None


def confidence(words: list[Found]) -> float:
    weights = [len(word.text) for word in words]
    return fmean([word.confidence for word in words], weights) if words else 0


def if_text(lines: list[list[Found]]) -> list[list[Found]]:
    """The sure lines of a picture, unless they are only the labels of a drawing."""
    sure = [line for line in lines if confidence(line) >= SURE]
    words = sum(word.text[:2].isalpha() for line in sure if len(line) > 2 for word in line)
    return sure if words >= FEWEST_WORDS else []


def lines_of_type(picture: "Image") -> int:
    """About how many lines of text a picture holds, found in a few milliseconds without Tesseract:
    on a plain ground, they are thin bands in which ink and paper often alternate."""
    import numpy as np

    pixels = np.asarray(picture.convert("L"), dtype=np.int16)
    away = np.abs(pixels - int(np.median(pixels[::4, ::4])))
    if (away < 40).mean() < 0.6:
        return 0
    most = 0
    for strip in np.array_split(away > 60, 3, axis=1):  # a narrow strip bears some slant
        busy = (strip[:, 1:] != strip[:, :-1]).sum(axis=1) >= 14
        edges = np.flatnonzero(np.diff(busy, prepend=False, append=False))
        heights = edges[1::2] - edges[::2]
        most = max(most, int(((heights >= 3) & (heights <= 60)).sum()))
    return most
