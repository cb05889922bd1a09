"""Reading order. The order of drawing is kept, which holds columns apart, but for what a file
draws later than its place: a browser does so with formulas, and a slide with its boxes."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter
from typing import TypeVar

from tutorium.course.formats.pdf.geometry import Placed, Rect, Word, around, spelled
from tutorium.course.formats.pdf.lines import LEVEL, Line, lines_of

TOUCH = 0.6  # of the type's size: a wider gap may be one between columns
MAX_GROUPS = 400  # more than this are the labels of a drawing

_TAG = re.compile(r" ?\(\d*\.?\w{1,2}\)")  # an equation's number
_Block = TypeVar("_Block", bound=Placed)


def with_late_words_in_place(words: list[Word]) -> list[Word]:
    """Moves each piece of a line into the gap that an earlier line has left for it."""
    rows: list[list[Word]] = []
    at_height: dict[int, list[tuple[float, float, list[Word]]]] = defaultdict(list)
    for line in lines_of(words):
        y, size, _ = max((word.style for word in line.words), key=attrgetter("size"))
        height = round(y / 20)
        level = [
            row
            for step in (-1, 0, 1)
            for other, other_size, row in at_height[height + step][-50:]
            if abs(other - y) < LEVEL * (size if size > other_size else other_size)
        ]
        own = list(line.words)
        if level:
            pieces = [each for each in _pieces(own) if not any(_fit(each, row) for row in level)]
            own = [word for piece in pieces for word in piece]
        if own:
            rows.append(own)
            at_height[height].append((y, size, own))
    for row in rows:
        _mend(row)
    return [word for row in rows for word in row]


def _pieces(words: list[Word]) -> list[list[Word]]:
    pieces = [words[:1]]
    for last, word in pairwise(words):
        if _gap(last, word) > TOUCH * word.style.size:
            pieces.append([])
        pieces[-1].append(word)
    return pieces


def _gap(one: Placed, other: Placed) -> float:
    return max(other.left - one.right, one.left - other.right)


def _mend(row: list[Word]) -> None:
    """PDFium may list the pieces of one line out of turn too."""
    pieces = _pieces(row)
    if any(two[-1].right <= one[0].left for one, two in pairwise(pieces)) and not _is_turned(row):
        row[:] = pieces[0]
        for piece in pieces[1:]:
            if not _fit(piece, row):
                row += piece


def _is_turned(row: list[Word]) -> bool:
    return sum(1 if two.left < one.left else -1 for one, two in pairwise(row)) > 0


def _fit(piece: list[Word], row: list[Word]) -> bool:
    """Puts the piece into the row, if it touches a word there and lies on none."""
    box, size = around(piece), max(piece[0].style.size, row[0].style.size)
    nearest = min(_gap(box, word) for word in row)
    if nearest < 0 and len(piece) > 1:  # two formulas, with only a comma of the row between them
        holes = [min(_gap(part, word) for word in row) > -0.2 * size for part in piece]
        if all(holes):
            for part in piece:
                _insert([part], row, size)
            return True
    is_added = piece[0].index < 0  # a field or a note, which may stand further from its label
    is_tag = _TAG.fullmatch(spelled(piece)) and any("=" in word.text for word in row)
    reach = math.inf if is_tag else 4 if is_added else TOUCH
    if not -0.35 * size < nearest < reach * size:
        return False
    _insert(piece, row, size)
    return True


def _insert(piece: list[Word], row: list[Word], size: float) -> None:
    box, is_added = around(piece), piece[0].index < 0
    side = -1 if _is_turned(row) else 1
    before = [side * (word.left + word.right - box.left - box.right) < 0 for word in row]
    at = max((index + 1 for index, is_before in enumerate(before) if is_before), default=0)
    if at:
        piece[0].spaced = is_added or _gap(row[at - 1], box) > 0.13 * size
    if at < len(row):
        row[at].spaced = is_added or _gap(box, row[at]) > 0.13 * size
    row[at:at] = piece


def top_down(blocks: Sequence[_Block]) -> list[_Block]:
    """Moves each group of lines up, before those that were drawn earlier but stand below it."""
    groups: list[list[_Block]] = []
    for block in blocks:
        if not groups or not _follows(groups[-1][-1], block):
            groups.append([])
        groups[-1].append(block)
    if len(groups) > MAX_GROUPS:
        return list(blocks)
    placed: list[tuple[Rect, _Block]] = []
    at = 0
    for group in groups:
        at = place_among([box for box, _ in placed], around(group), at)
        placed[at:at] = [(around([block]), block) for block in group]
        at += len(group)
    return [block for _, block in placed]


def _follows(last: Placed, block: Placed) -> bool:
    """As the next line of a paragraph does, or the next cell of a table's row."""
    if not isinstance(last, Line) or not isinstance(block, Line):
        return False
    drop = (block.style.y - last.style.y) / min(block.style.size, last.style.size)
    return 0 < drop < 1.7 and _gap(last, block) < 0


def place_among(placed: list[Rect], box: Rect, drawn: int) -> int:
    """The place nearest to `drawn` that is after what stands above, and before what is below."""

    def side(other: Rect) -> int:
        """1 if `other` is below the box, -1 if above, 0 if level with it."""
        slack = 0.35 * min(other.bottom - other.top, box.bottom - box.top)
        return (other.top > box.bottom - slack) - (other.bottom < box.top + slack)

    sides = [side(other) for other in placed]
    in_column = [_gap(box, other) < -5 for other in placed]
    is_alone = 0 not in sides  # nothing stands beside it, so it is in no column of its own
    start = max((n + 1 for n, each in enumerate(sides) if each < 1 and in_column[n]), default=0)
    below = (n for n in range(start, len(placed)) if sides[n] > 0 and (is_alone or in_column[n]))
    end = next(below, len(placed))
    return end if is_alone else min(max(start, drawn), end)
