"""Which characters a reader of the page would see.

One rule covers white, transparent, covered, clipped and cropped text, and layers that are switched
off: a character is seen if the page looks different at its place when it is drawn without text.
Where texts lie on top of each other, each is drawn alone.

A scan's text layer is invisible by design, and stands for the picture under it.
"""

import ctypes
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from tutorium.course.formats.pdf.drawings import Drawings
from tutorium.course.formats.pdf.geometry import Placed, Rect, Word

CONTRAST = 16  # of 255, in some colour, for a word to be seen
TRACE = 4  # and for each of its characters, some of which are thin
SMALLEST = 1.6  # points that a word's largest character must measure
PIXELS = 700  # along the page's longer side, or else one for each point
MAX_PIXELS = 4000
SCAN_SHARE = 0.5  # of the page, that a scan covers
MAX_LAYERS = 6  # of texts on top of each other that are drawn apart

Pixels: TypeAlias = NDArray[np.uint8]


class PageView:
    """The part of a page that a viewer shows, turned so that its text is upright."""

    def __init__(self, page: Any, upright: Any, rotation: int) -> None:
        self.page, self.upright = page, upright
        self.box = Rect(*upright.on_rect(*page.get_bbox()))
        self.side = max(self.box.right - self.box.left, self.box.bottom - self.box.top, 1)
        self.scale = min(max(PIXELS, self.side), MAX_PIXELS) / self.side
        self._rotation = (rotation - page.get_rotation()) % 360

    def render(self, scale: float, **options: Any) -> Any:
        return self.page.render(scale=scale, rotation=self._rotation, **options)

    def pixels(self, **options: Any) -> Pixels:
        pixels: Pixels = self.render(self.scale, **options).to_numpy()
        return pixels

    def columns(self, left: float, right: float) -> slice:
        return self._between(left - self.box.left, right - self.box.left)

    def rows(self, top: float, bottom: float) -> slice:
        return self._between(top - self.box.top, bottom - self.box.top)

    def in_pixels(self, box: Placed, scale: float) -> tuple[int, int, int, int]:
        left, top = (box.left - self.box.left) * scale, (box.top - self.box.top) * scale
        right, bottom = (box.right - self.box.left) * scale, (box.bottom - self.box.top) * scale
        return int(left), int(top), math.ceil(right), math.ceil(bottom)

    def part(self, pixels: Pixels, box: Rect) -> Pixels:
        return pixels[self.rows(box.top, box.bottom), self.columns(box.left, box.right)]

    def _between(self, start: float, end: float) -> slice:
        if end <= 0:
            return slice(0, 0)
        return slice(max(0, int(start * self.scale)), int(end * self.scale) + 1)


def upright_sheet(page: Any, text: Any) -> PageView:
    count = text.count_chars()
    angles = (raw.FPDFText_GetCharAngle(text.raw, n) for n in range(0, count, count // 20 + 1))
    tally = Counter(round(angle / (math.pi / 2)) % 4 for angle in angles)
    turns = max(tally, key=tally.__getitem__, default=-page.get_rotation() // 90 % 4)
    cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[turns]
    return PageView(page, pypdfium2.PdfMatrix(cos, -sin, -sin, -cos), -90 * turns)


def difference(one: Pixels, other: Pixels) -> Pixels:
    return np.maximum(one, other) - np.minimum(one, other)


def switch(objects: Iterable[Any], *, on: bool) -> None:
    for each in objects:
        raw.FPDFPageObj_SetIsActive(each, on)


def sort_by_sight(
    sheet: PageView, text: Any, glyphs: list[Word], drawings: Drawings
) -> tuple[list[Word], list[Word], list[Word]]:
    """The glyphs that are seen, those of a scan's text layer, and those that are unseen."""
    left, top, right, bottom = sheet.box
    near = [
        each
        for each in glyphs
        if left <= each.right and each.left <= right and top <= each.bottom and each.top <= bottom
    ]
    if not near:
        return [], [], glyphs
    runs = _runs(near)
    apart = _apart_from(runs, drawings)  # not drawing these saves most of the time
    switch(apart, on=False)
    drawn = sheet.pixels()
    switch(drawings.texts, on=False)
    is_bare = len(apart) == len(drawings.others) and not raw.FPDFPage_GetAnnotCount(sheet.page)
    ground = np.broadcast_to(np.uint8(255), drawn.shape) if is_bare else sheet.pixels()
    marks = _marks(sheet, text, near, drawn, ground)
    for objects, layer in _layers(text, runs):
        switch(objects, on=True)
        marks |= _marks(sheet, text, layer, sheet.pixels(), ground)
        switch(objects, on=False)
    switch([*drawings.texts, *apart], on=True)
    shown: set[Word] = set()
    invisible = []
    for word in _spaced_groups(near):
        if _is_tiny(word):
            continue
        own = [marks[glyph] for glyph in word]
        if max(own) >= CONTRAST:
            shown.update(word)
            if min(own) < TRACE:
                shown.difference_update(_blotted(word, marks))
        elif (mode := _mode(text, word[0])) == raw.FPDF_TEXTRENDERMODE_CLIP:
            shown.update(word * _is_inked(sheet, word, ground))  # a gradient fills its letters
        elif mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            invisible.append(word)
    if len(shown) == len(glyphs):
        return glyphs, [], []
    is_scan = (
        sum(sheet.box.shared(box).area for box in drawings.pictures) > SCAN_SHARE * sheet.box.area
    )
    is_layer = is_scan and sum(map(len, invisible)) > len(shown)
    scanned = _over_ink(sheet, invisible, ground) if is_layer else set()
    unseen = [glyph for glyph in glyphs if glyph not in shown and glyph not in scanned]
    return _keeping(glyphs, shown), [glyph for glyph in glyphs if glyph in scanned], unseen


def _keeping(glyphs: list[Word], kept: set[Word]) -> list[Word]:
    """A space before a glyph that goes passes to the next that stays."""
    spaced = False
    for glyph in glyphs:
        if glyph in kept:
            glyph.spaced, spaced = glyph.spaced or spaced, False
        else:
            spaced |= glyph.spaced
    return [glyph for glyph in glyphs if glyph in kept]


def _marks(
    sheet: PageView, text: Any, glyphs: list[Word], drawn: Pixels, ground: Pixels
) -> dict[Word, int]:
    """How much each glyph changes the page. The band of its line's small letters is tried first,
    which no other line reaches into."""
    marks = {}
    start, scale = sheet.box.left, sheet.scale
    bands: dict[tuple[float, float], bytes] = {}
    for (y, size, _), group in groupby(glyphs, attrgetter("style")):
        if (band := bands.get((y, size))) is None:
            rows = sheet.rows(y - 0.45 * size, y - 0.1 * size)
            band = difference(drawn[rows], ground[rows]).max(axis=0, initial=0).tobytes()
            bands[y, size] = band
        for glyph in group:
            middle = 3 * int(((glyph.left + glyph.right) / 2 - start) * scale)
            mark = max(band[middle : middle + 3] or b"\0") if glyph.top < y <= glyph.bottom else 0
            if mark < CONTRAST:
                box = _inner_box(sheet, text, glyph)
                mark = difference(sheet.part(drawn, box), sheet.part(ground, box)).max(initial=0)
            marks[glyph] = mark
    return marks


def _inner_box(sheet: PageView, text: Any, glyph: Word) -> Rect:
    """Without the tips, which may stick out from under what covers the glyph."""
    left, right, bottom, top = (ctypes.c_double() for _ in range(4))
    raw.FPDFText_GetCharBox(text, glyph.index, left, right, bottom, top)
    box = Rect(*sheet.upright.on_rect(left.value, bottom.value, right.value, top.value))
    tip = (box.bottom - box.top) / 3 if glyph.text.isalnum() else 0
    slack = 0.75 / sheet.scale  # a glyph may be moved to a whole pixel
    return Rect(box.left - slack, box.top + tip, box.right + slack, box.bottom - tip)


def _blotted(word: list[Word], marks: dict[Word, int]) -> Iterator[Word]:
    """The unseen letters of a word that is seen. An accent or a dot may be too fine to tell."""
    for is_blank, group in groupby(word, lambda glyph: marks[glyph] < TRACE):
        glyphs = list(group)
        if is_blank and any(each.text.isalnum() and each.right > each.left for each in glyphs):
            yield from glyphs


def _is_tiny(word: list[Word]) -> bool:
    if word[0].bottom - word[0].top >= SMALLEST:
        return False
    return all(max(each.right - each.left, each.bottom - each.top) < SMALLEST for each in word)


def _spaced_groups(glyphs: list[Word]) -> list[list[Word]]:
    groups = [glyphs[:1]]
    for glyph in glyphs[1:]:
        last = groups[-1][-1]
        if glyph.spaced or abs(glyph.left - last.right) > glyph.style.size:
            groups.append([])
        groups[-1].append(glyph)
    return groups


def _runs(glyphs: list[Word]) -> list[list[Word]]:
    """Glyphs that go on from left to right on one baseline."""
    runs = [glyphs[:1]]
    for glyph in glyphs[1:]:
        last = runs[-1][-1]
        y, size, _ = glyph.style
        if y != last.style.y or not -0.3 * size < glyph.left - last.right < size:
            runs.append([])
        runs[-1].append(glyph)
    return runs


def _apart_from(runs: list[list[Word]], drawings: Drawings) -> list[Any]:
    boxes = np.array([(run[0].left, run[0].top, run[-1].right, run[0].bottom) for run in runs])
    lefts, tops, rights, bottoms = boxes.T
    return [
        each
        for each, (left, top, right, bottom) in drawings.others
        if not ((lefts < right) & (rights > left) & (tops < bottom) & (bottoms > top)).any()
    ]


def _layers(text: Any, runs: list[list[Word]]) -> list[tuple[list[Any], list[Word]]]:
    """The runs that lie on others, in groups within which none does: PDFium's objects, and their
    glyphs."""
    rows: dict[int, list[int]] = defaultdict(list)
    depths: dict[int, int] = {}
    crossed = set()
    for number, run in enumerate(runs):
        if not any(glyph.text.isalnum() for glyph in run):
            continue
        row = math.floor(run[0].style.y / 20)
        below = [n for step in (-1, 0, 1) for n in rows[row + step][-200:] if _cross(runs[n], run)]
        rows[row].append(number)
        depths[number] = min(set(range(MAX_LAYERS)) - {depths[n] for n in below}, default=0)
        crossed.update([number, *below] if below else [])
    layers = []
    for _, numbers in groupby(sorted(crossed, key=depths.__getitem__), depths.__getitem__):
        glyphs = [glyph for number in numbers for glyph in runs[number]]
        layers.append(([raw.FPDFText_GetTextObject(text, each.index) for each in glyphs], glyphs))
    return layers


def _cross(one: list[Word], other: list[Word]) -> bool:
    first, second = one[0].style, other[0].style
    smaller = min(first.size, second.size)
    return (
        -0.5 * first.size < second.y - first.y < 0.5 * second.size
        and min(one[-1].right, other[-1].right) - max(one[0].left, other[0].left) > 0.4 * smaller
    )


def _mode(text: Any, glyph: Word) -> int:
    return int(raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text, glyph.index)))


def _is_inked(sheet: PageView, word: list[Word], ground: Pixels) -> bool:
    y, size, _ = word[0].style
    box = Rect(word[0].left, y - 0.55 * size, word[-1].right, y - 0.1 * size)
    part = sheet.part(ground, box)[..., 1]
    return part.size > 0 and int(np.ptp(part)) > 2 * CONTRAST


def _over_ink(sheet: PageView, words: list[list[Word]], ground: Pixels) -> set[Word]:
    """Leaves out the words of a text layer whose place in the scan was painted over."""
    inked = [word for word in words if _is_inked(sheet, word, ground)]
    return {glyph for word in inked or words for glyph in word}
