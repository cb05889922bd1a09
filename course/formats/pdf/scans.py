"""Scanned pages, and pictures of text on a page, as words like any others."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from tutorium.course.formats.ocr import (
    SURE,
    Found,
    Ocr,
    confidence,
    evenly_lit,
    if_text,
    may_be_a_page,
    may_be_text,
)
from tutorium.course.formats.pdf.drawings import Drawings
from tutorium.course.formats.pdf.geometry import SCANNED, Rect, Style, Word
from tutorium.course.formats.pdf.unseen import SCAN_SHARE, PageView

PIXELS = 2800  # along the longer side, which is 240 to the inch on A4
GLANCE_PIXELS = 1000
MANY_WORDS = 60  # more than the labels of a chart
MAX_SLANT = 5  # degrees
_RULE_PIXELS = 110  # no letter has so long a stroke
_LETTER_PIXELS = 12


@dataclass
class Recognised:
    sheet: Rect  # once it is turned
    words: list[Word] = field(default_factory=list)
    rules: list[Rect] = field(default_factory=list)
    strikes: list[Rect] = field(default_factory=list)  # strokes that may run through text
    turn: float = 0  # degrees to the left by which the page was turned to make its lines level
    is_doubtful: bool = False  # much of it could not be read, as with handwriting
    is_filled_in: bool = False  # that stands among print
    is_all_text: bool = False  # there is no figure in it


def areas_to_read(sheet: PageView, words: list[Word], drawings: Drawings) -> list[Rect]:
    """The whole page if it is a scan, or its text is drawn as shapes; else its pictures of text."""
    pictures = [sheet.box.shared(box) for box in drawings.pictures]
    is_scan = sum(box.area for box in pictures) > SCAN_SHARE * sheet.box.area
    typed = sum(sheet.box.shared(word).area for word in words) / max(1, sheet.box.area)
    is_whole = (is_scan and typed < 0.04) or (not words and len(drawings.shapes) > 20)
    areas = [sheet.box] if is_whole else [box for box in pictures if _is_bare(box, sheet, words)]
    if not areas:
        return []
    picture = _without_typed(sheet, words, GLANCE_PIXELS)
    is_worth_reading = may_be_a_page if is_whole or not words else may_be_text
    return [box for box in areas if is_worth_reading(_cut(picture, sheet, box))]


def _is_bare(box: Rect, sheet: PageView, words: list[Word]) -> bool:
    is_wide = box.right - box.left > 0.2 * sheet.side and box.bottom - box.top > 8
    is_large = is_wide or box.area > 0.02 * sheet.box.area
    return is_large and sum(box.holds(word) for word in words) < 5


def _without_typed(sheet: PageView, words: list[Word], side: int) -> Image.Image:
    """A stamp or a page number on a scan has been read already."""
    scale = side / sheet.side
    picture: Image.Image = sheet.render(scale, grayscale=True).to_pil()
    picture = picture.copy()
    ground = int(np.median(np.asarray(picture)[::8, ::8]))
    for word in words:
        if word.style.size < sheet.side / 30:  # a watermark's box would cover the scan
            ImageDraw.Draw(picture).rectangle(sheet.in_pixels(word, scale), fill=ground)
    return picture


def _cut(picture: Image.Image, sheet: PageView, box: Rect) -> Image.Image:
    return picture.crop(sheet.in_pixels(box, max(picture.size) / sheet.side))


def read_areas(sheet: PageView, words: list[Word], areas: list[Rect], ocr: Ocr) -> Recognised:
    """Raises `LeftOut`."""
    picture = _without_typed(sheet, words, PIXELS)
    scale = PIXELS / sheet.side
    if areas == [sheet.box]:
        scan = _read_scan(evenly_lit(picture), sheet.box, scale, ocr, turns=not words)
        # With typed text beside it, what is not text is a slide's figure, and no sheet of paper.
        if not words or scan.is_all_text or len(scan.words) > MANY_WORDS:
            return scan
    lines = [
        _placed(line, box, scale)
        for box in areas
        for line in if_text(ocr.lines(_cut(picture, sheet, box)))
    ]
    size = median(word.style.size for word in words) if words else None
    return Recognised(sheet.box, levelled(lines, size))


def _read_scan(
    picture: Image.Image, page: Rect, scale: float, ocr: Ocr, *, turns: bool
) -> Recognised:
    tries = []
    for quarter in (0, 90, 270, 180) if turns else (0,):  # it may have been scanned any way round
        turn = quarter + _slant(turned(picture, quarter))
        level, *strokes = _without_rules(turned(picture, turn))
        lines = ocr.lines(level)
        sure = sum(len(line) for line in lines if _is_sure(line))
        tries.append((sure, turn, strokes, lines, level))
        if sure >= 0.4 * sum(map(len, lines)):
            break
    sure, turn, (rules, strikes), lines, level = max(tries, key=lambda each: each[0])
    kept = [_placed(line, page, scale) for line in lines if confidence(line) >= SURE / 2]
    width, height = (side / scale for side in picture.size[:: -1 if round(turn / 90) % 2 else 1])
    is_doubtful = sure < 0.6 * sum(map(len, lines))
    long_lines = Counter(_is_sure(line) for line in lines if len(line) > 3)
    return Recognised(
        Rect(page.left, page.top, page.left + width, page.top + height),
        levelled(kept),
        [_in_points(rule, page, scale) for rule in rules],
        [_in_points(rule, page, scale) for rule in rules + strikes],
        turn,
        is_doubtful,
        is_filled_in=is_doubtful and min(long_lines[True], long_lines[False]) > 1,
        is_all_text=_share_of_ink(
            level, [word for line in lines if _is_sure(line) for word in line]
        )
        > 0.7,
    )


def _share_of_ink(picture: Image.Image, words: list[Found]) -> float:
    ink = _ink(picture)
    inside = sum(ink[word.top : word.bottom, word.left : word.right].sum() for word in words)
    return float(inside / max(1, ink.sum()))


def _is_sure(line: list[Found]) -> bool:
    """Tesseract also reads lines that run down the page, and gives no sign of it."""
    is_level = line[-1].bottom - line[0].top < 4 * (line[0].bottom - line[0].top) and all(
        word.right - word.left > (word.bottom - word.top) / 2 for word in line if word.text[4:]
    )
    return is_level and confidence(line) >= SURE


def turned(picture: Image.Image, degrees: float) -> Image.Image:
    quarter = 90 * round(degrees / 90)
    picture = picture.rotate(quarter, expand=True)
    return picture.rotate(degrees - quarter, Image.Resampling.BICUBIC, fillcolor="white")


def _ink(picture: Image.Image) -> NDArray[np.bool_]:
    pixels = np.asarray(picture)
    return pixels < 0.75 * float(np.median(pixels[::8, ::8]))


def _slant(picture: Image.Image) -> float:
    """The angle at which the ink gathers in the fewest rows."""
    ys, xs = np.nonzero(_ink(picture)[::2, ::4])

    def gathering(degrees: float) -> float:
        rows = np.rint(ys - 2 * xs * np.tan(np.radians(degrees))).astype(np.int64)
        return float(np.square(np.bincount(rows - rows.min(initial=0))).sum())

    angles = sorted((tenths / 10 for tenths in range(-10 * MAX_SLANT, 10 * MAX_SLANT + 1)), key=abs)
    return max(angles, key=gathering)


def _without_rules(picture: Image.Image) -> tuple[Image.Image, list[Rect], list[Rect]]:
    """A table's rules make Tesseract pass over its cells, and tell where those are. Also gives the
    strokes that lie among too much ink to be taken out."""
    ink, pixels = _ink(picture), np.array(picture)
    rules, strikes = [], []
    for is_upright in (False, True):
        view, paper = (ink.T, pixels.T) if is_upright else (ink, pixels)
        for row, start, end in _long_runs(view):
            if (inked := view[max(0, row - 8) : row + 9, start:end].mean()) < 0.5:
                paper[max(0, row - 1) : row + 2, start:end] = 255
                rules.append(
                    Rect(row, start, row, end) if is_upright else Rect(start, row, end, row)
                )
            elif inked < 0.75 and not is_upright:  # a shaded cell has more
                strikes.append(Rect(start, row, end, row))
    _erase_leaders(pixels, ink)
    return Image.fromarray(pixels), rules, strikes


def _long_runs(marked: NDArray[np.bool_]) -> list[list[int]]:
    """The row, start and end of each."""
    rows, edges = np.nonzero(np.diff(marked, axis=1, prepend=False, append=False))
    runs = np.column_stack([rows[::2], edges[::2], edges[1::2]])
    return list(runs[runs[:, 2] - runs[:, 1] > _RULE_PIXELS].tolist())


def _erase_leaders(pixels: NDArray[np.uint8], ink: NDArray[np.bool_]) -> None:
    """Tesseract takes a row of dots for letters, and then misreads the rest of its line."""
    near = np.zeros_like(ink)
    for down in (-9, -7, 7, 10, 13, 16):
        near |= np.roll(ink, down, axis=0)
    for row, start, end in _long_runs(~near):
        start, end = start + _LETTER_PIXELS, end - _LETTER_PIXELS  # the foot of an L is as low
        if np.count_nonzero(np.diff(ink[row, start:end])) >= 12:
            pixels[max(0, row - 6) : row + 7, start:end] = 255


def _in_points(box: Rect | Found, origin: Rect, scale: float) -> Rect:
    left, top = origin.left + box.left / scale, origin.top + box.top / scale
    return Rect(left, top, origin.left + box.right / scale, origin.top + box.bottom / scale)


def _placed(line: list[Found], origin: Rect, scale: float) -> list[Word]:
    """Most words have a tall letter, and many have none that hangs below the line."""
    boxes = [_in_points(word, origin, scale) for word in line]
    baseline = sorted(box.bottom for box in boxes)[len(boxes) // 4]
    top = sorted(box.top for box in boxes)[len(boxes) // 3]
    style = Style(baseline, max(1, (baseline - top) / 0.72), SCANNED * (confidence(line) < 85))
    return [Word(word.text, *box, style, True, 0) for word, box in zip(line, boxes, strict=True)]


def levelled(lines: list[list[Word]], usual: float | None = None) -> list[Word]:
    """Gives each line one baseline, and the `usual` size unless it is clearly larger. The small
    differences of a scan would read as indices and headings."""
    words = [word for line in lines for word in line]
    middle = median(word.style.size for word in words) if words else 0
    for line in lines:
        y = median(word.style.y for word in line)
        size = median(word.style.size for word in line)
        is_larger = usual is None and size > 1.3 * middle and line[0].style.font != SCANNED
        level = (
            Style(y, round(size)) if is_larger else Style(y, round(usual or middle) or 1, SCANNED)
        )
        for word in line:
            word.style = level
    return words
