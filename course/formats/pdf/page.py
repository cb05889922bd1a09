"""One page, as a reader sees it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from tutorium.course.formats.ocr import Ocr
from tutorium.course.formats.pdf import right_to_left
from tutorium.course.formats.pdf.annotations import read_annotations
from tutorium.course.formats.pdf.drawings import DOTS, figures_of, likeness, read_drawings
from tutorium.course.formats.pdf.geometry import Rect, Word, spelled
from tutorium.course.formats.pdf.glyphs import accented, drawn_spaces, read_layer, words_of
from tutorium.course.formats.pdf.lines import lines_of, mark_struck
from tutorium.course.formats.pdf.scans import areas_to_read, levelled, read_areas
from tutorium.course.formats.pdf.unseen import PageView, sort_by_sight


@dataclass
class Sight:
    sheet: Rect = field(default=Rect(0, 0, 1, 1))
    words: list[Word] = field(default_factory=list)
    rules: list[Rect] = field(default_factory=list)
    figures: list[Rect] = field(default_factory=list)
    drawn: list[tuple[Hashable, Rect]] = field(default_factory=list)  # the parts of those figures
    pictures: list[Rect] = field(default_factory=list)
    unseen: str = ""
    unnamed: bool = False  # a font does not say which characters it draws
    has_formulas: bool = False
    unread: list[Rect] = field(default_factory=list)  # what only OCR can read
    has_layered_notes: bool = False
    turn: float = 0  # degrees to the left by which a scan was turned
    by_ocr: bool = False
    is_doubtful: bool = False  # OCR could not read much of it
    is_filled_in: bool = False  # that stands among print

    @property
    def may_be_drawn(self) -> bool:
        """What could not be read may be a solution."""
        return not (self.unread or self.is_doubtful or self.has_layered_notes)


def read_page(page: Any) -> Sight:
    sheet = PageView(page)
    text = sheet.text
    layer = read_layer(text, sheet.upright)
    drawings = read_drawings(page, sheet.upright)
    glyphs, scanned, unseen = sort_by_sight(sheet, text.raw, layer.glyphs, drawings)
    glyphs += levelled(_slanting_lines(scanned))
    size = median(glyph.style.size for glyph in glyphs) if glyphs else 11
    added, strikes, has_layered_notes = read_annotations(sheet, size)
    glyphs = accented(glyphs)
    mark_struck(glyphs, drawings.rules + drawings.strokes + drawings.boxes + strikes)
    if right_to_left.LETTER.search("".join(glyph.text for glyph in glyphs)):
        spaces = drawn_spaces(text, sheet.upright)
        glyphs = right_to_left.in_reading_order(glyphs, spaces, drawings.rules)
    text.close()
    words = words_of(glyphs) + added
    # A scan that has a text layer is no figure, and needs no OCR.
    figures = [] if scanned else figures_of(drawings, words, sheet.box)
    words = [w for w in words if w.text.strip(DOTS) or not any(f.holds(w) for f in figures)]
    unread = [] if scanned else areas_to_read(sheet, words, drawings)
    parts = {*drawings.pictures, *drawings.shapes, *drawings.boxes}
    parts = {box for box in parts if any(area.holds(box) for area in figures + unread)}
    return Sight(
        sheet.box,
        words,
        drawings.rules,
        figures,
        [(likeness(each, box), box) for each, box in drawings.others if box in parts],
        drawings.pictures,
        "\n".join(spelled(line.words).strip() for line in lines_of(unseen)),
        layer.unnamed,
        layer.has_formulas,
        unread,
        has_layered_notes,
    )


def finish_page(page: Any, sight: Sight, ocr: Ocr) -> None:
    """Adds what is `unread`. Raises `LeftOut`."""
    scan = read_areas(PageView(page), sight.words, sight.unread, ocr)
    mark_struck(scan.words, scan.strikes)
    if scan.is_all_text:
        sight.figures = []
    sight.sheet, sight.words = scan.sheet, sight.words + scan.words
    if round(scan.turn / 90) % 2:
        sight.figures = [scan.sheet] * bool(sight.figures)
    sight.rules += scan.rules
    sight.unread, sight.turn = [], scan.turn
    sight.by_ocr, sight.is_doubtful = bool(scan.words), scan.is_doubtful
    sight.is_filled_in = scan.is_filled_in


def _slanting_lines(glyphs: list[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    for glyph in glyphs:
        last = lines[-1][-1].style if lines else None
        if last is None or abs(glyph.style.y - last.y) > 0.6 * max(last.size, glyph.style.size):
            lines.append([])
        lines[-1].append(glyph)
    return lines
