"""One page, as a reader sees it."""

import math
from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import pypdfium2
from pypdfium2 import raw

from tutorium.course.formats.pdf import right_to_left
from tutorium.course.formats.pdf.annotations import read_annotations
from tutorium.course.formats.pdf.drawings import figures_of, read_drawings
from tutorium.course.formats.pdf.geometry import Rect, Style, Word, spelled
from tutorium.course.formats.pdf.glyphs import accented, drawn_spaces, read_layer, words_of
from tutorium.course.formats.pdf.lines import lines_of, mark_struck
from tutorium.course.formats.pdf.unseen import Sheet, sort_by_sight


@dataclass
class Sight:
    words: list[Word] = field(default_factory=list)
    rules: list[Rect] = field(default_factory=list)
    figures: list[Rect] = field(default_factory=list)
    drawn: frozenset[Rect] = frozenset()  # the place of each picture and shape in those figures
    unseen: str = ""
    pictured: float = 0  # the share of the page that pictures cover
    unnamed: bool = False  # a font does not say which characters it draws
    has_formulas: bool = False


def upright_sheet(page: Any, text: Any) -> Sheet:
    count = text.count_chars()
    angles = (raw.FPDFText_GetCharAngle(text.raw, n) for n in range(0, count, count // 20 + 1))
    tally = Counter(round(angle / (math.pi / 2)) % 4 for angle in angles)
    turns = max(tally, key=tally.__getitem__, default=-page.get_rotation() // 90 % 4)
    cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[turns]
    return Sheet(page, pypdfium2.PdfMatrix(cos, -sin, -sin, -cos), -90 * turns)


def read_page(page: Any) -> Sight:
    text = page.get_textpage()
    sheet = upright_sheet(page, text)
    layer = read_layer(text, sheet.upright)
    drawings = read_drawings(page, sheet.upright)
    glyphs, scanned, unseen = sort_by_sight(sheet, text.raw, layer.glyphs, drawings)
    glyphs += _levelled(scanned)
    size = median(glyph.style.size for glyph in glyphs) if glyphs else 11
    added, strikes = read_annotations(sheet, size)
    glyphs = accented(glyphs)
    mark_struck(glyphs, drawings.rules + strikes)
    if right_to_left.LETTER.search("".join(glyph.text for glyph in glyphs)):
        glyphs = right_to_left.in_reading_order(
            glyphs, drawn_spaces(text, sheet.upright), drawings.rules
        )
    text.close()
    words = words_of(glyphs) + added
    figures = figures_of(drawings, words, sheet.box)
    drawn = drawings.pictures + drawings.shapes + drawings.boxes
    return Sight(
        words,
        drawings.rules,
        figures,
        frozenset(box for box in drawn if any(figure.holds(box) for figure in figures)),
        "\n".join(spelled(line.words).strip() for line in lines_of(unseen)),
        sum(sheet.box.shared(box).area for box in drawings.pictures) / max(1, sheet.box.area),
        layer.unnamed,
        layer.has_formulas,
    )


def _levelled(glyphs: list[Word]) -> list[Word]:
    """Gives each line of a scan one baseline and size. Its slant would read as indices."""
    lines: list[list[Word]] = []
    for glyph in glyphs:
        last = lines[-1][-1].style if lines else None
        if last is None or abs(glyph.style.y - last.y) > 0.6 * max(last.size, glyph.style.size):
            lines.append([])
        lines[-1].append(glyph)
    for line in lines:
        styles = [glyph.style for glyph in line]
        level = Style(median(each.y for each in styles), median(each.size for each in styles))
        for glyph in line:
            glyph.style = level
    return glyphs
