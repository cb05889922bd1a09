"""What lies over what on a slide or a page, in every format but PDF: the order in which it is read,
and what cannot be seen."""

import math
from collections.abc import Sequence
from itertools import accumulate, dropwhile
from typing import Generic, Literal, NamedTuple, TypeAlias, TypeVar

from tutorium.course.formats.notation import some

MASKED = "a shape lies over some of its text{}, and what it covers cannot be worked out"
THINNEST_POINTS = 5  # of a shape that can cover a letter; a thinner one is a rule

# An upright rectangle that lets nothing through, any other shape or picture, or a tint.
Fill: TypeAlias = Literal["solid", "other", "clear"]
_Key = TypeVar("_Key")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def contains(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


def reading_order(boxes: Sequence[Box | None]) -> list[int]:
    """The slide is cut in two at its widest gap, and so is each half. Shapes with no place come
    first, and those that no gap parts go from the top down."""

    def ordered(group: list[tuple[Box, int]]) -> list[int]:
        gaps = []
        for axis in (1, 0):
            group.sort(key=lambda each: each[0][axis])
            ends = accumulate((box[axis + 2] for box, _ in group), max)
            starts = (box[axis] for box, _ in group[1:])
            gaps += [
                (b - a, axis, -n) for n, (a, b) in enumerate(zip(ends, starts, strict=False), 1)
            ]
        # What spans the columns, such as a title, is cut off first, as no gap passes through it.
        gap, axis, at = max(gaps, default=(-1, 1, 0))
        if gap < 0:
            return [index for _, index in sorted(group, key=lambda each: (each[0].top, each[1]))]
        group.sort(key=lambda each: each[0][axis])
        return ordered(group[:-at]) + ordered(group[-at:])

    placed = [(box, index) for index, box in enumerate(boxes) if box]
    if len(placed) > 200:  # a drawing
        return list(range(len(boxes)))
    return [index for index, box in enumerate(boxes) if not box] + ordered(placed)


ANYWHERE = Box(-math.inf, -math.inf, math.inf, math.inf)


class Layer(NamedTuple):
    box: Box = ANYWHERE  # in points; text that flows has no known place
    has_text: bool = False
    fill: Fill | None = None
    colour: str | None = None  # of that, if it is known
    moves: bool = False  # by an animation, so that it or what it covers may show at some time


class Stack(Generic[_Key]):
    """Layers, from the back to the front."""

    def __init__(self, layers: dict[_Key, Layer], page: Box = ANYWHERE) -> None:
        self.layers, self._page = layers, page
        self._ranks = {key: rank for rank, key in enumerate(layers)}
        self._filled = [(rank, each) for rank, each in enumerate(layers.values()) if each.fill]

    def _meeting(self, key: _Key, *, above: bool) -> list[Layer]:
        box, own = self.layers[key].box, self._ranks[key]
        on_that_side = (
            each for rank, each in self._filled if rank != own and (rank > own) == above
        )
        return [each for each in on_that_side if each.box.overlaps(box)]

    def _covers(self, key: _Key) -> list[Layer]:
        above = [] if self.layers[key].moves else self._meeting(key, above=True)
        return [each for each in above if not each.moves and each.fill != "clear"]

    def is_unseen(self, key: _Key) -> bool:
        """Whether it is off the page, or all of it is under a solid rectangle."""
        box = self.layers[key].box
        spilt = box._replace(right=box.right + 1, bottom=box.bottom + 30)  # text may run over
        if not (self._page.overlaps(spilt) or self.layers[key].moves):
            return True
        covers = (each for each in self._covers(key) if each.box != ANYWHERE)
        return any(each.fill == "solid" and each.box.contains(box) for each in covers)

    def has_masked_text(self) -> bool:
        """Whether text may be covered: in part by a blank rectangle, or wholly by anything else."""
        return any(
            (_is_wide(cover, layer) if cover.fill == "solid" else cover.box.contains(layer.box))
            and not self._is_labelled(cover)
            for key, layer in self.layers.items()
            if layer.has_text and not self.is_unseen(key)
            for cover in self._covers(key)
            if not cover.has_text
        )

    def _is_labelled(self, cover: Layer) -> bool:
        """Whether a text box lies on it, as in a diagram."""
        above = dropwhile(lambda each: each is not cover, self.layers.values())
        texts = (each.box for each in above if each.has_text)
        middles = (Box(*[(b.left + b.right) / 2, (b.top + b.bottom) / 2] * 2) for b in texts)
        return any(map(cover.box.contains, middles))

    def is_overdrawn(self, key: _Key) -> bool:
        """Whether anything filled lies on any of it. A picture is then not shown bare."""
        return bool(self._meeting(key, above=True))

    def ground(self, key: _Key, paper: str | None) -> str | None:
        """The colour behind its text, if that is known."""
        layer = self.layers[key]
        if layer.moves or layer.fill:
            return None if layer.moves else layer.colour
        if not (below := self._meeting(key, above=False)):
            return paper
        last = below[-1]
        is_plain = last.fill == "solid" and not last.moves and last.box.contains(layer.box)
        return last.colour if is_plain and last.box != ANYWHERE else None


def _is_wide(cover: Layer, text: Layer) -> bool:
    """Whether they share enough for a letter."""
    starts, ends = map(max, cover.box[:2], text.box[:2]), map(min, cover.box[2:], text.box[2:])
    return all(end - start >= THINNEST_POINTS for start, end in zip(starts, ends, strict=True))


def masked(slides: list[int]) -> list[str]:
    """A deck's doubts."""
    return [MASKED.format(f" on {some(slides, 'slide')}")] if slides else []
