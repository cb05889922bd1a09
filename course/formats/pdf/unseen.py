"""Which characters a reader of the page would see.

One rule covers white, transparent, covered, clipped and cropped text, and layers that are switched
off: a character is seen if drawing it makes its place stand out more from the paper around it.
White text that only cuts a ruled line does not. Texts that lie on each other are drawn in turn.

A scan's text layer is invisible by design, and stands for the picture under it.
"""

import ctypes
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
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
_Numbers: TypeAlias = NDArray[Any]

_PLACE = attrgetter("left", "top", "right", "bottom", "style.y", "style.size")
# Where a glyph's ink is first looked for: shares of its width, and heights in its type's size.
_ACROSS, _UP = np.array([0.5, 0.3, 0.7]), np.array([0.42, 0.27, 0.13])
_AROUND = np.linspace(-0.5, 0.5, 7)  # where its paper is looked at, from its middle
_BATCH = 64  # objects that are compared with the others at once


class PageView:
    """The part of a page that a viewer shows, turned so that its text is upright."""

    def __init__(self, page: Any) -> None:
        self.page, self.text = page, page.get_textpage()
        turns = _turns(page, self.text)
        if (rotation := -90 * turns % 360) != page.get_rotation():
            # PDFium lists a line's pieces from left to right as the page is shown.
            page.set_rotation(rotation)
            self.text.close()
            self.text = page.get_textpage()
        cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[turns]
        self.upright = pypdfium2.PdfMatrix(cos, -sin, -sin, -cos)
        self.box = Rect(*self.upright.on_rect(*page.get_bbox()))
        self.side = max(self.box.right - self.box.left, self.box.bottom - self.box.top, 1)
        self.scale = min(max(PIXELS, self.side), MAX_PIXELS) / self.side

    def render(self, scale: float, **options: Any) -> Any:
        return self.page.render(scale=scale, **options)

    def pixels(self, **options: Any) -> Pixels:
        pixels: Pixels = self.render(self.scale, **options).to_numpy()
        return pixels

    def blank(self) -> Pixels:
        width, height = (math.ceil(side * self.scale) for side in self.page.get_size())
        return np.full((height, width, 3), 255, np.uint8)

    def in_pixels(self, box: Placed, scale: float) -> tuple[int, int, int, int]:
        left, top = (box.left - self.box.left) * scale, (box.top - self.box.top) * scale
        right, bottom = (box.right - self.box.left) * scale, (box.bottom - self.box.top) * scale
        return int(left), int(top), math.ceil(right), math.ceil(bottom)

    def part(self, pixels: Pixels, box: Rect) -> Pixels:
        left, top, _, _ = self.box
        rows = self._between(box.top - top, box.bottom - top)
        return pixels[rows, self._between(box.left - left, box.right - left)]

    def grids(self, pixels: Pixels, xs: _Numbers, ys: _Numbers) -> _Numbers:
        """For each row of `xs` and of `ys`, the colours at the points of their grid."""
        height, width, _ = pixels.shape
        columns = ((xs - self.box.left) * self.scale).astype(int).clip(0, width - 1)
        rows = ((ys - self.box.top) * self.scale).astype(int).clip(0, height - 1)
        points = (rows[:, :, None] * width + columns[:, None]).reshape(len(xs), -1)
        return np.asarray(pixels.reshape(-1, 3).take(points, axis=0), np.int16)

    def _between(self, start: float, end: float) -> slice:
        if end <= 0:
            return slice(0, 0)
        return slice(max(0, int(start * self.scale)), int(end * self.scale) + 1)


def _turns(page: Any, text: Any) -> int:
    """The quarter turns by which most of its text is off level."""
    count = text.count_chars()
    angles = (raw.FPDFText_GetCharAngle(text.raw, n) for n in range(0, count, count // 20 + 1))
    tally = Counter(round(angle / (math.pi / 2)) % 4 for angle in angles)
    return max(tally, key=tally.__getitem__, default=int(-page.get_rotation() // 90 % 4))


def switch(objects: Iterable[Any], *, on: bool) -> None:
    for each in objects:
        raw.FPDFPageObj_SetIsActive(each, on)


def sort_by_sight(
    sheet: PageView, text: Any, glyphs: list[Word], drawings: Drawings
) -> tuple[list[Word], list[Word], list[Word]]:
    """The glyphs that are seen, those of a scan's text layer, and those that are unseen."""
    if not glyphs:
        return [], [], []
    places = np.fromiter(chain.from_iterable(map(_PLACE, glyphs)), float).reshape(-1, 6)
    left, top, right, bottom = places.T[:4]
    page = sheet.box
    is_near = (right >= page.left) & (left <= page.right)
    is_near &= (bottom >= page.top) & (top <= page.bottom)
    strengths, ground = _draw_in_turn(sheet, text, glyphs, places, is_near, drawings)
    if strengths.min() >= CONTRAST and (bottom - top).min() >= SMALLEST:
        return glyphs, [], []
    marks = dict(zip(glyphs, strengths.tolist(), strict=True))
    shown: set[Word] = set()
    invisible = []
    for word in _spaced_groups([glyphs[number] for number in np.flatnonzero(is_near)]):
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


def _draw_in_turn(
    sheet: PageView,
    text: Any,
    glyphs: list[Word],
    places: _Numbers,
    is_near: _Numbers,
    drawings: Drawings,
) -> tuple[_Numbers, Pixels]:
    """How much each glyph marks the page, and what lies under the text."""
    texts = [each for each, _ in drawings.texts]
    boxes = np.array([box for _, box in drawings.texts]).reshape(-1, 4)
    others = np.array([box for _, box in drawings.others]).reshape(-1, 4)
    touching = {one for one, _ in _overlaps(others, places[:, :4], 0)}
    apart = [each for n, (each, _) in enumerate(drawings.others) if n not in touching]
    switch(chain(apart, texts), on=False)  # not drawing what is apart saves most of the time
    is_bare = not touching and not raw.FPDFPage_GetAnnotCount(sheet.page)
    before = ground = sheet.blank() if is_bare else sheet.pixels()
    layer_of_text, layer_of_glyph, alone = _layers(text, glyphs, texts, boxes)
    marks = np.zeros(len(glyphs), int)
    for layer in range(layer_of_text.max(initial=0) + 1):
        switch((texts[number] for number in np.flatnonzero(layer_of_text == layer)), on=True)
        switch(alone * (layer == 1), on=False)
        drawn = sheet.pixels()
        if len(own := np.flatnonzero((layer_of_glyph == layer) & is_near)):
            marks[own] = _marks(sheet, text, [glyphs[n] for n in own], places[own], drawn, before)
        before = drawn
    switch(chain(apart, texts), on=True)
    return marks, ground


def _marks(
    sheet: PageView, text: Any, glyphs: list[Word], places: _Numbers, drawn: Pixels, before: Pixels
) -> _Numbers:
    """A few points among its line's small letters are tried first, and settle most glyphs."""
    left, top, right, bottom, y, size = places.T[:, :, None]
    is_level = (top < y) & (y <= bottom)
    is_whole = (y - size / 2 > sheet.box.top) & (y < sheet.box.bottom)
    middle = np.where(is_level, y - 0.3 * size, (top + bottom) / 2)
    xs, ys = left + (right - left) * _ACROSS, np.where(is_level, y - size * _UP, middle)
    new, old = sheet.grids(drawn, xs, ys), sheet.grids(before, xs, ys)
    paper = old[:, :1].copy()
    if len(mixed := np.flatnonzero((old != paper).any(axis=(1, 2)))):
        xs, ys = (left + right) / 2 + size * _AROUND, middle + size * _AROUND
        paper[mixed] = np.median(sheet.grids(before, xs[mixed], ys[mixed]), axis=1, keepdims=True)
    marks = (abs(new - paper) - abs(old - paper)).max(axis=(1, 2)) * (is_level & is_whole)[:, 0]
    for number in np.flatnonzero(marks < CONTRAST):
        box, own = _inner_box(sheet, text, glyphs[number]), paper[number]
        gain = abs(sheet.part(drawn, box) - own) - abs(sheet.part(before, box) - own)
        marks[number] = gain.max(initial=0)
    return np.asarray(marks)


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
    groups: list[list[Word]] = []
    for glyph in glyphs:
        if not groups or glyph.spaced or abs(glyph.left - groups[-1][-1].right) > glyph.style.size:
            groups.append([])
        groups[-1].append(glyph)
    return groups


def _overlaps(boxes: _Numbers, others: _Numbers, share: float) -> Iterator[tuple[int, _Numbers]]:
    """The number of each box that lies on others, with their numbers. Two must have in common
    this share of the narrower one's width, or of a letter's."""
    for start in range(0, len(boxes), _BATCH):
        left, top, right, bottom = boxes[start : start + _BATCH].T[:, :, None]
        near = np.flatnonzero((others[:, 1] < bottom.max()) & (others[:, 3] > top.min()))
        lefts, tops, rights, bottoms = others[near].T
        least = share * np.minimum(np.minimum(right - left, 6), rights - lefts)
        lies_on = np.minimum(right, rights) - np.maximum(left, lefts) > least
        lies_on &= (top < bottoms) & (bottom > tops)
        for row in np.flatnonzero(lies_on.sum(axis=1) > (boxes is others)):
            yield start + int(row), near[lies_on[row]]


def _layers(
    text: Any, glyphs: list[Word], texts: list[Any], boxes: _Numbers
) -> tuple[_Numbers, _Numbers, list[Any]]:
    """For each of PDFium's objects and each glyph, how many texts lie under it, or -1 if it is
    never drawn. Also the objects that touch no other."""
    layers = np.zeros(len(texts), int)
    if not (crossed := dict(_overlaps(boxes, boxes, 0.5))):
        return layers, np.zeros(len(glyphs), int), texts
    numbers = {ctypes.addressof(each.contents): number for number, each in enumerate(texts)}
    objects = (raw.FPDFText_GetTextObject(text, glyph.index) for glyph in glyphs)
    owners = [numbers.get(ctypes.addressof(each.contents), 0) if each else 0 for each in objects]
    listed = set(owners)  # PDFium lists a text that is drawn twice, as with a shadow, only once
    for number, others in crossed.items():
        if raw.FPDFTextObj_GetTextRenderMode(texts[number]) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            layers[number] = -1
        else:
            under = layers[others[others < number]].max(initial=-1)
            layers[number] = min(MAX_LAYERS - 1, max(0, under + (number in listed)))
    return layers, layers[owners], [each for n, each in enumerate(texts) if n not in crossed]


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
