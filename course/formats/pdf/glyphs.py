"""What is drawn on one page: words and straight rules, in the order in which the file draws them.

Places are in points, with y growing downward, on the page turned so that its text is upright.
PDFium is called without its wrapper here, as this is most of the time that a PDF takes.
"""

import ctypes
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from tutorium.course.formats.notation import in_font

RULE_WIDTH = 3  # a thicker shape is not a rule

_BOLD = re.compile(r"(?i)bold|black|heavy|demi|-medi$|cmbx|cmssbx|sfbx")
_MONO = re.compile(r"(?i)courier|mono(?!type)|monl|consol|menlo|monaco|cmtt|sftt")
_EXTENSION = re.compile(r"(?i)cmex|mathextension|[tp]xex")  # TeX's large signs
_MATHS = re.compile(rf"{_EXTENSION.pattern}|cambria.?math|mt.?extra")
_SIGN_WITH_PARTS = re.compile("[∑∏∫∮√]")
# TeX draws an accent apart from its letter.
_ACCENTS = dict(
    zip(
        "`´ˆ^˜~¯˘˙¨\x7f˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0306\u0307\u0308\u0308\u030a\u030b\u030c"
        "\u0327\u0328",
        strict=True,
    )
)
# Fonts that do not name their characters are mostly TeX's, which keep ligatures at these codes.
_LIGATURES = dict(
    zip(
        "\x0b\x0c\x0d\x0e\x0f\x1b\x1c\x1d\x1e\x1f",
        ["ff", "fi", "fl", "ffi", "ffl"] * 2,
        strict=True,
    )
)
# Its bitmap fonts have no names either, and keep the rest where the Cork encoding has it.
_CORK = dict(zip("\x10\x11\x12\x13\x14\x15\x16\x19\xd7\xf7\xff", "“”„«»–—ıŒœß", strict=True))
_CORK |= dict(
    zip(
        map(chr, range(0x80, 0xC0)),
        "ĂĄĆČĎĚĘĞĹĽŁŃŇŊŐŔŘŚŠŞŤŢŰŮŸŹŽŻĲİđ§ăąćčďěęğĺľłńňŋőŕřśšşťţűůÿźžżĳ¡¿£",
        strict=True,
    )
)
_LARGE_SIGNS = dict(
    zip("PXQYRZHIS[T\\pqrs\x10\x11\x12\x13\x14\x15", "∑∑∏∏∫∫∮∮⋃⋃⋂⋂√√√√()()[]", strict=True)
)
_JOINED_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_LETTERS = re.compile("[A-Za-zÀ-ӿ]{3}")
BREAK_HYPHEN = "\x02"  # PDFium's mark for a hyphen at the end of a line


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


@dataclass(slots=True)
class Word:
    """Characters in one style, with no gap between them."""

    text: str
    left: float
    right: float
    style: Style
    spaced: bool  # from the one before


class Rule(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass
class Glyphs:
    words: list[Word] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    pictured: float = 0  # the share of the page that pictures cover
    unnamed: bool = False  # a font does not say which characters it draws
    has_formulas: bool = False


def read_ink(page: Any) -> Glyphs:
    ink = Glyphs()
    text = page.get_textpage()
    count = text.count_chars()
    angles = (raw.FPDFText_GetCharAngle(text.raw, n) for n in range(0, count, count // 20 + 1))
    turns = Counter(round(angle / (math.pi / 2)) % 4 for angle in angles)
    cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[max(turns, key=turns.__getitem__, default=0)]
    upright = pypdfium2.PdfMatrix(cos, -sin, -sin, -cos)
    ink.words = _words(_accented(_in_order(_glyphs(text.raw, count, upright, ink))))
    ink.has_formulas |= any(_SIGN_WITH_PARTS.search(word.text) for word in ink.words)
    objects = (raw.FPDFPage_GetObject(page, n) for n in range(raw.FPDFPage_CountObjects(page)))
    _draw(objects, upright, ink)
    ink.pictured /= max(1, page.get_width() * page.get_height())
    text.close()
    return ink


def _glyphs(text: Any, count: int, upright: Any, ink: Glyphs) -> Iterator[Word]:
    box = raw.FS_RECTF()
    style, band = Style(0, 1), (0.0, 0.0)
    spaced = broken = False
    across, down = upright.a, upright.c
    end = 0.0
    for index in range(count):
        letter = chr(min(raw.FPDFText_GetUnicode(text, index), 0x10FFFF))
        if letter in " \t" or (
            letter == "\xa0" and not raw.FPDFText_HasUnicodeMapError(text, index)
        ):
            spaced = True
            continue
        if letter in "\r\n" and raw.FPDFText_IsGenerated(text, index):
            broken = True  # PDFium also breaks lines at an index, so only a gap makes this a space
            continue
        raw.FPDFText_GetLooseCharBox(text, index, box)
        left, right = box.left, box.right
        if across == 1:
            height = box.top, box.bottom
        elif across:
            left, right, height = -right, -left, (box.top, box.bottom)
        else:
            height = left, right
            left, right = sorted((down * box.top, down * box.bottom))
        line = style
        if height != band or spaced:
            band, style = height, _style(text, index, upright, style, ink, fresh=height != band)
        if (letter in _CORK and not style.font) and raw.FPDFText_HasUnicodeMapError(text, index):
            letter = _CORK[letter]
        elif letter == "√" or (letter in _LARGE_SIGNS and _EXTENSION.search(style.font)):
            # These hang from a point far above the line in which they stand.
            letter, style = _LARGE_SIGNS.get(letter, letter), style._replace(y=line.y)
        elif letter < " ":
            letter = _LIGATURES.get(letter, letter)
        yield Word(
            letter, left, right, style, spaced or (broken and abs(left - end) > 0.2 * style.size)
        )
        spaced, broken, end = False, False, right


def _style(text: Any, index: int, upright: Any, last: Style, ink: Glyphs, *, fresh: bool) -> Style:
    name = ctypes.create_string_buffer(100)
    raw.FPDFText_GetFontInfo(text, index, name, len(name), None)
    font = name.value.decode("latin-1")
    if not fresh and font == last.font:
        return last
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    raw.FPDFText_GetMatrix(text, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.a, matrix.b)
    along = upright.a * matrix.a + upright.c * matrix.b
    if along < 0.9 * math.hypot(matrix.a, matrix.b):
        return last._replace(font=font)  # slanted or sideways: it goes with the text before it
    if font != last.font or not font:
        ink.has_formulas |= _MATHS.search(font) is not None
        ink.unnamed |= raw.FPDFText_HasUnicodeMapError(text, index) == 1 and not (
            _MATHS.search(font) or in_font("a", font) != "a"
        )
    return Style(round(upright.on_point(x.value, y.value)[1], 1), round(size, 1) or 1, font)


def _in_order(glyphs: Iterator[Word]) -> list[Word]:
    """PDFium reverses right-to-left text letter by letter, which turns its ligatures around."""
    ordered: list[Word] = []
    for glyph in glyphs:
        last = ordered[-1] if ordered and "\u0590" < glyph.text < "\u0900" else None
        if last and (last.left, last.right, last.style) == (glyph.left, glyph.right, glyph.style):
            in_order = last.text == "ل" and glyph.text in "اأإآ"  # from a presentation form
            last.text = last.text + glyph.text if in_order else glyph.text + last.text
        else:
            ordered.append(glyph)
    return ordered


def _accented(glyphs: list[Word]) -> list[Word]:
    """Put each loose accent on the letter that it stands over. PDFium may list them far apart."""
    for index, accent in enumerate(glyphs):
        if accent.text not in _ACCENTS:
            continue
        middle = (accent.left + accent.right) / 2
        for letter in glyphs[max(0, index - 150) : index + 150]:
            if (
                abs((letter.left + letter.right) / 2 - middle) < 0.22 * accent.style.size
                and abs(letter.style.y - accent.style.y) < 0.45 * accent.style.size
                and letter.text[:1].replace("\x10", "ı").isalpha()
                and letter.text not in _ACCENTS
            ):
                letter.text = re.sub("[ı\x10]", "i", letter.text) + _ACCENTS[accent.text]
                accent.text = ""
                break
    for before, accent, after in zip(glyphs, glyphs[1:], glyphs[2:], strict=False):
        if not accent.text:
            after.spaced = abs(after.left - before.right) > 0.2 * after.style.size
    return [glyph for glyph in glyphs if glyph.text]


def _words(glyphs: list[Word]) -> list[Word]:
    words = glyphs[:1]
    gap = math.inf
    for glyph in glyphs[1:]:
        last = words[-1]
        before, gap = gap, max(glyph.left - last.right, last.left - glyph.right) / last.style.size
        # PDFium misses a narrow space. Unlike spaced-out letters, it follows two that touch.
        apart = gap > 0.5 or (
            gap > 0.15
            and before < 0.05
            and _LETTERS.fullmatch(last.text[-2:] + glyph.text) is not None
        )
        if glyph.spaced or apart or glyph.style != last.style:
            glyph.spaced |= apart
            words.append(glyph)
        else:
            last.text += glyph.text
            last.left, last.right = min(last.left, glyph.left), max(last.right, glyph.right)
    for word in words:
        if not word.text.isascii():
            # PDFium has paired the halves of neither a surrogate nor a ligature.
            text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            word.text = _JOINED_FORMS.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
        if "symbol" in word.style.font.lower():  # PDFium has named its other characters
            word.text = re.sub(
                "[\uf000-\uf0ff]", lambda each: in_font(each[0], "Symbol"), word.text
            )
        else:
            word.text = in_font(word.text, word.style.font)
    return words


def _draw(objects: Iterator[Any], outer: Any, ink: Glyphs) -> None:
    own = raw.FS_MATRIX()
    for each in objects:
        kind = raw.FPDFPageObj_GetType(each)
        if kind == raw.FPDF_PAGEOBJ_TEXT or not raw.FPDFPageObj_GetMatrix(each, own):
            continue
        matrix = pypdfium2.PdfMatrix.from_raw(own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            count = raw.FPDFFormObj_CountObjects(each)
            _draw((raw.FPDFFormObj_GetObject(each, n) for n in range(count)), matrix, ink)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            ink.pictured += abs(matrix.a * matrix.d - matrix.b * matrix.c)
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            ink.rules += _rules(each, matrix)


def _rules(path: Any, matrix: Any) -> Iterator[Rule]:
    """A rule is a stroked line, or a thin filled shape."""
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path, filled, stroked)
    x, y = ctypes.c_float(), ctypes.c_float()
    shapes: list[list[tuple[float, float]]] = []
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        kind = raw.FPDFPathSegment_GetType(segment)
        if kind == raw.FPDF_SEGMENT_BEZIERTO:
            return
        if kind == raw.FPDF_SEGMENT_MOVETO or not shapes:
            shapes.append([])
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        shapes[-1].append(matrix.on_point(x.value, y.value))
    for shape in shapes:
        for points in pairwise(shape) if stroked.value else [shape]:
            xs, ys = zip(*points, strict=True)
            sides = max(xs) - min(xs), max(ys) - min(ys)
            if min(sides) < RULE_WIDTH < max(sides):
                yield Rule(min(xs), min(ys), max(xs), max(ys))
