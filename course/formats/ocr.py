"""What OCR finds in a picture, and which pictures are worth giving to it."""

import re
from collections.abc import Callable
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from tutorium.course.visibility.labels import kind_of_label

if TYPE_CHECKING:
    from PIL.Image import Image

SURE = 70  # of 100; a line with less confidence may be handwriting, or part of a drawing
FEWEST_WORDS = 8  # that make a picture one of text
_STRIP = 6  # times as wide as it is high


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
    leads = (re.split("[:.]", " ".join(word.text for word in line))[0] for line in sure)
    return sure if words >= FEWEST_WORDS or any(map(kind_of_label, leads)) else []


def may_be_text(picture: "Image") -> bool:
    """A line or two are taken for a drawing's labels, unless the picture is a strip."""
    return lines_of_type(picture) >= (1 if picture.width > _STRIP * picture.height else 3)


def may_be_a_page(picture: "Image") -> bool:
    return lines_of_type(picture) > 0 or lines_of_type(evenly_lit(picture)) >= 3


def evenly_lit(picture: "Image") -> "Image":
    """In grey, without the shadows and the desk that a photo of a page has."""
    import numpy as np
    from PIL import Image, ImageFilter

    pixels = np.asarray(grey := picture.convert("L"))
    sample = pixels[::8, ::8]
    if (np.abs(sample - np.median(sample)) < 40).mean() > 0.8:
        return grey
    small = grey.reduce(max(1, max(grey.size) // 150)).filter(ImageFilter.MaxFilter(3))
    paper = np.asarray(small.resize(grey.size, Image.Resampling.BILINEAR), dtype=np.float32)
    return Image.fromarray((255 * (pixels / (paper + 1)).clip(0, 1)).astype(np.uint8))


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
