"""Words and boxes, in points, with y growing downward, on the page turned so that its text is
upright."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Protocol

from tutorium.course.formats.notation import struck

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi$|cmbx|cmssbx|sfbx")
_MONO = re.compile(r"(?i)courier|mono(?!type)|monl|consol|menlo|monaco|cmtt|sftt")

SCANNED = "scanned"  # as the font of a scan's line that is not clearly a heading


class Placed(Protocol):
    @property
    def left(self) -> float: ...
    @property
    def top(self) -> float: ...
    @property
    def right(self) -> float: ...
    @property
    def bottom(self) -> float: ...


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.bottom - self.top)

    def shared(self, other: Placed) -> "Rect":
        """Its area is 0 if the two are apart."""
        return Rect(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def shares(self, part: Placed) -> tuple[float, float, float, float]:
        """The part's sides, from 0 to 1 within it."""
        width, height = max(1, self.right - self.left), max(1, self.bottom - self.top)
        left, top, right, bottom = self.shared(part)
        return (
            round((left - self.left) / width, 4),
            round((top - self.top) / height, 4),
            round((right - self.left) / width, 4),
            round((bottom - self.top) / height, 4),
        )

    def holds(self, other: Placed) -> bool:
        """Whether the middle of `other` lies in it."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x <= self.right and self.top <= y <= self.bottom


def around(parts: Iterable[Placed]) -> Rect:
    lefts, tops, rights, bottoms = zip(
        *((part.left, part.top, part.right, part.bottom) for part in parts), strict=True
    )
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


class Style(NamedTuple):
    y: float  # of the baseline
    size: float
    font: str = ""

    @property
    def bold(self) -> bool:
        return _BOLD.search(self.font) is not None

    @property
    def mono(self) -> bool:
        return _MONO.search(self.font) is not None


@dataclass(slots=True, eq=False)
class Word:
    """Characters in one style, with no gap between them. A *glyph* is a word of one character."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    style: Style
    spaced: bool  # from the one before
    index: int = -1  # of its first character, among those that PDFium lists
    is_struck: bool = False


def spelled(words: Iterable[Word]) -> str:
    return "".join(
        struck("".join(" " * word.spaced + word.text for word in group), is_struck)
        for is_struck, group in groupby(words, attrgetter("is_struck"))
    )
