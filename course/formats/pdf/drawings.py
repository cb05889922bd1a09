"""What a page draws besides its characters: rules, pictures, and the figures that shapes make."""

import ctypes
import zlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import pypdfium2
from pypdfium2 import raw

from tutorium.course.formats.pdf.geometry import Rect, Word, around

RULE_WIDTH = 3  # a thicker shape is not a rule
DOTS = "●○"  # some programs draw the points of a plot as these characters
FIGURE_SHARE = 0.02  # of the page; what is smaller is an icon or a logo
_CHART_PARTS = 5
_STROKE_HEIGHT = 16
_NEAR = 0.06  # of the page's width: shapes this close are parts of one figure


@dataclass
class Drawings:
    texts: list[tuple[Any, Rect]] = field(default_factory=list)  # PDFium's objects, and places
    rules: list[Rect] = field(default_factory=list)
    strokes: list[Rect] = field(default_factory=list)  # lines that slant a little, as level ones
    pictures: list[Rect] = field(default_factory=list)
    shapes: list[Rect] = field(default_factory=list)  # paths that curve or slant
    boxes: list[Rect] = field(default_factory=list)  # filled rectangles
    charts: list[Rect] = field(default_factory=list)  # drawings that were put in as a whole
    others: list[tuple[Any, Rect]] = field(default_factory=list)  # each object that is not text


def read_drawings(page: Any, upright: Any) -> Drawings:
    drawings = Drawings()
    count = raw.FPDFPage_CountObjects(page.raw)
    _collect((raw.FPDFPage_GetObject(page.raw, n) for n in range(count)), upright, drawings)
    return drawings


def _collect(objects: Iterator[Any], outer: Any, drawings: Drawings) -> None:
    own = raw.FS_MATRIX()
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    is_plain = outer.get() == (1, 0, 0, -1, 0, 0)
    for each in objects:
        kind = raw.FPDFPageObj_GetType(each)
        raw.FPDFPageObj_GetBounds(each, left, bottom, right, top)
        if is_plain:
            box = Rect(left.value, -top.value, right.value, -bottom.value)
        else:
            box = Rect(*outer.on_rect(left.value, bottom.value, right.value, top.value))
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            drawings.texts.append((each, box))
            continue
        if not raw.FPDFPageObj_GetMatrix(each, own):
            continue
        matrix = pypdfium2.PdfMatrix.from_raw(own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            count = raw.FPDFFormObj_CountObjects(each)
            before = len(drawings.others)
            _collect((raw.FPDFFormObj_GetObject(each, n) for n in range(count)), matrix, drawings)
            drawings.charts += [box] * (len(drawings.others) >= before + _CHART_PARTS)
            continue
        drawings.others.append((each, box))
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            drawings.pictures.append(box)
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            _path(each, matrix, box, drawings)


def _path(path: Any, matrix: Any, box: Rect, drawings: Drawings) -> None:
    """A rule is a stroked line, or a thin filled shape."""
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    x, y = ctypes.c_float(), ctypes.c_float()
    outlines: list[list[tuple[float, float]]] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_BEZIERTO:
            drawings.shapes.append(box)
            return
        if kind == raw.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([])
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        outlines[-1].append(matrix.on_point(x.value, y.value))
    rules = []
    for outline in outlines:
        for points in pairwise(outline) if stroked.value else [outline]:
            xs, ys = zip(*points, strict=True)
            sides = max(xs) - min(xs), max(ys) - min(ys)
            if min(sides) < RULE_WIDTH < max(sides):
                rules.append(Rect(min(xs), min(ys), max(xs), max(ys)))
    drawings.rules += rules
    steps = [step for outline in outlines for step in pairwise(outline)]
    if len(steps) == 1 and not rules:
        drawings.strokes += as_stroke(box)
    if len(steps) > 20 + 4 * len(rules) or any(
        min(abs(one[0] - other[0]), abs(one[1] - other[1])) > RULE_WIDTH for one, other in steps
    ):
        drawings.shapes.append(box)
    elif filled.value and min(box.right - box.left, box.bottom - box.top) > RULE_WIDTH:
        drawings.boxes.append(box)


def as_stroke(box: Rect) -> list[Rect]:
    """The level line through a drawing that is flat enough to strike a line of text out."""
    middle, height = (box.top + box.bottom) / 2, box.bottom - box.top
    is_flat = height < min(_STROKE_HEIGHT, (box.right - box.left) / 3)
    return [Rect(box.left, middle, box.right, middle)] * is_flat


def likeness(drawing: Any, box: Rect) -> Hashable:
    """What tells a picture or a shape from others, wherever on a page it stands."""
    size = round(box.right - box.left), round(box.bottom - box.top)
    if raw.FPDFPageObj_GetType(drawing) == raw.FPDF_PAGEOBJ_IMAGE:
        data = (ctypes.c_char * raw.FPDFImageObj_GetImageDataRaw(drawing, None, 0))()
        raw.FPDFImageObj_GetImageDataRaw(drawing, data, len(data))
        return size, zlib.crc32(data)
    count, points = raw.FPDFPath_CountSegments(drawing), []
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(0, count, count // 8 + 1) if count > 0 else ():
        raw.FPDFPathSegment_GetPoint(raw.FPDFPath_GetPathSegment(drawing, index), x, y)
        points.append((x.value, y.value))
    return size, *((round(a - points[0][0]), round(b - points[0][1])) for a, b in points)


def figures_of(drawings: Drawings, words: list[Word], sheet: Rect) -> list[Rect]:
    """Pictures, and clusters of shapes, that are large enough and are no background to text."""

    def is_behind_text(box: Rect) -> bool:
        """A chart has labels, so more may stand on it than on a picture."""
        under = sum(box.shared(w).area for w in words if box.holds(w) and w.text.strip(DOTS))
        return under > (0.04 if box in pictures else 0.15) * box.area

    least = FIGURE_SHARE * sheet.area
    pictures = [sheet.shared(box) for box in drawings.pictures]
    figures = pictures + [sheet.shared(b) for b in drawings.charts if b.area < 0.8 * sheet.area]
    bars = [box for box in drawings.boxes[:200] if box.area < 0.2 * sheet.area]
    bars = [box for box in bars if not any(box.holds(word) for word in words)]
    level = [box for box in bars if box.right - box.left > 0.7 * (sheet.right - sheet.left)]
    parts = [box for box in drawings.shapes + bars if box.area < 0.9 * sheet.area]
    parts = [box for box in parts if box not in level and sheet.holds(box)]
    for box, members in _clusters(parts, _NEAR * (sheet.right - sheet.left)):
        if members > 2 or not (box in bars or any(box.holds(word) for word in words)):
            figures.append(sheet.shared(box))
    figures = [box for box in figures if box.area > least and not is_behind_text(box)]
    return [box for box, _ in _clusters(figures, 1)]


def _clusters(boxes: list[Rect], near: float) -> list[tuple[Rect, int]]:
    clusters: list[tuple[Rect, int]] = []
    for box in boxes:
        reach = Rect(box.left - near, box.top - near, box.right + near, box.bottom + near)
        close = [each for each in clusters if reach.shared(_padded(each[0])).area]
        clusters = [each for each in clusters if each not in close]
        clusters.append(
            (around([box, *(each[0] for each in close)]), 1 + sum(each[1] for each in close))
        )
    return clusters


def _padded(box: Rect) -> Rect:
    return box._replace(right=box.right + 0.1, bottom=box.bottom + 0.1)
