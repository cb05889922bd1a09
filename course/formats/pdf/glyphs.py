"""The characters of a page's text layer, and the words that they make.

PDFium is called without its wrapper here, as this is most of the time that a PDF takes.
"""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, repeat
from typing import Any

from pypdfium2 import raw

from tutorium.course.formats.notation import in_font
from tutorium.course.formats.pdf.geometry import Rect, Style, Word

_EXTENSION = re.compile(r"(?i)cmex|mathextension|[tp]xex")  # TeX's large signs
_MATHS = re.compile(rf"{_EXTENSION.pattern}|cambria.?math|mt.?extra")
_SIGNS_WITH_PARTS = frozenset("∑∏∫∮√")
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
    zip("PXQYRZHIS[T\\pqrs\x10\x11\x12\x13\x14\x15!", "∑∑∏∏∫∫∮∮⋃⋃⋂⋂√√√√()()[])", strict=True)
)
_JOINED_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_LETTERS = re.compile("[A-Za-zÀ-ӿ]{3}")
_NAME_BYTES = ctypes.c_ulong(100)
BREAK_HYPHEN = "\x02"  # PDFium's mark for a hyphen at the end of a line


def _unchecked(function: Any) -> Any:
    """Checking the arguments' types takes longer than these calls, made for every character."""
    bare = ctypes.cast(function, ctypes.PYFUNCTYPE(ctypes.c_int))
    bare.argtypes = None  # type: ignore[assignment]
    return bare


_get_unicode = _unchecked(raw.FPDFText_GetUnicode)
_get_loose_box = _unchecked(raw.FPDFText_GetLooseCharBox)
_get_font = _unchecked(raw.FPDFText_GetFontInfo)


@dataclass
class TextLayer:
    glyphs: list[Word] = field(default_factory=list)
    unnamed: bool = False  # a font does not say which characters it draws
    has_formulas: bool = False
    is_sideways: bool = False  # the last glyph so far is slanted, or runs up or down


def read_layer(text: Any, upright: Any) -> TextLayer:
    layer = TextLayer()
    layer.glyphs = list(_glyphs(text.raw, text.count_chars(), upright, layer))
    layer.has_formulas |= any(glyph.text in _SIGNS_WITH_PARTS for glyph in layer.glyphs)
    return layer


def drawn_spaces(text: Any, upright: Any) -> list[Rect]:
    """PDFium also makes up spaces, which have no place."""
    return [
        Rect(*upright.on_rect(*text.get_charbox(index, loose=True)))
        for index in range(text.count_chars())
        if raw.FPDFText_GetUnicode(text, index) == ord(" ")
        and not raw.FPDFText_IsGenerated(text, index)
    ]


def _glyphs(text: Any, count: int, upright: Any, layer: TextLayer) -> Iterator[Word]:
    box = raw.FS_RECTF()
    style, band = Style(0, 1), (0.0, 0.0)
    spaced = broken = False
    across = upright.a
    end = 0.0
    name, font = ctypes.create_string_buffer(_NAME_BYTES.value), b""
    into_box = ctypes.byref(box)
    for index, code in enumerate(map(_get_unicode, repeat(text), range(count))):
        letter = chr(code) if 0 <= code <= 0x10FFFF else "\ufffd"
        if letter in " \t" or (
            letter == "\xa0" and not raw.FPDFText_HasUnicodeMapError(text, index)
        ):
            spaced = True
            continue
        if letter in "\r\n" and raw.FPDFText_IsGenerated(text, index):
            broken = True  # PDFium also breaks lines at an index, so only a gap makes this a space
            continue
        _get_loose_box(text, index, into_box)
        if across == 1:
            left, right, height = box.left, box.right, (-box.top, -box.bottom)
        else:
            left, top, right, bottom = upright.on_rect(box.left, box.bottom, box.right, box.top)
            height = top, bottom
        line = style
        if height != band or spaced:
            _get_font(text, index, name, _NAME_BYTES, None)
            if height != band or name.value != font:
                band, font = height, name.value
                style = _style(text, index, upright, style, font.decode("latin-1"), layer)
        if (letter in _CORK and not style.font) and raw.FPDFText_HasUnicodeMapError(text, index):
            letter = _CORK[letter]
        elif letter == "√" or (letter in _LARGE_SIGNS and _EXTENSION.search(style.font)):
            # These hang from a point far above the line in which they stand.
            letter, style = _LARGE_SIGNS.get(letter, letter), style._replace(y=line.y)
        elif letter < " ":
            letter = _LIGATURES.get(letter, letter)
        spaced = spaced or (broken and abs(left - end) > 0.2 * style.size)
        yield Word(letter, left, height[0], right, height[1], style, spaced, index)
        spaced, broken, end = False, False, right


def _style(text: Any, index: int, upright: Any, last: Style, font: str, layer: TextLayer) -> Style:
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
    raw.FPDFText_GetCharOrigin(text, index, x, y)
    raw.FPDFText_GetMatrix(text, index, matrix)
    size = abs(raw.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.a, matrix.b)
    along = upright.a * matrix.a + upright.c * matrix.b
    baseline = round(upright.on_point(x.value, y.value)[1], 1)
    goes_on, layer.is_sideways = layer.is_sideways, along < 0.9 * math.hypot(matrix.a, matrix.b)
    if layer.is_sideways:  # it makes one line, or ends the line beside which it begins
        is_apart = not goes_on and abs(baseline - last.y) > 2 * last.size
        return Style(baseline if is_apart else last.y, min(last.size, round(size, 1) or 1), font)
    if font != last.font or not font:
        layer.has_formulas |= _MATHS.search(font) is not None
        layer.unnamed |= raw.FPDFText_HasUnicodeMapError(text, index) == 1 and not (
            _MATHS.search(font) or in_font("a", font) != "a"
        )
    return Style(baseline, round(size, 1) or 1, font)


def accented(glyphs: list[Word]) -> list[Word]:
    """Put each loose accent on the letter that it stands over. PDFium may list them far apart."""
    _fold_overlines(glyphs)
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
    if all(glyph.text for glyph in glyphs):
        return glyphs
    kept = [(index, glyph) for index, glyph in enumerate(glyphs) if glyph.text]
    for (earlier, before), (later, after) in pairwise(kept):
        if later > earlier + 1:
            after.spaced = abs(after.left - before.right) > 0.2 * after.style.size
    return [glyph for _, glyph in kept]


def _fold_overlines(glyphs: list[Word]) -> None:
    """MathJax draws an overline as a run of macrons that overlap."""
    runs: list[tuple[int, list[Word]]] = []  # each with the index of its first
    for index, glyph in enumerate(glyphs):
        if glyph.text == "¯":
            last = runs[-1][1][-1] if runs else glyph
            overlaps = last.left < glyph.left < last.right - (last.right - last.left) / 5
            if not (overlaps and last.style.y == glyph.style.y):
                runs.append((index, []))
            runs[-1][1].append(glyph)
    for start, bar in (run for run in runs if len(run[1]) > 1):
        under = [
            glyph
            for glyph in glyphs[max(0, start - 150) : start + 150]
            if glyph.text not in ("", "¯")
            and 0 <= glyph.style.y - bar[0].style.y < 1.3 * bar[0].style.size
            and bar[0].left < (glyph.left + glyph.right) / 2 < bar[-1].right
        ]
        if len(under) == 1:
            under[0].text += _ACCENTS["¯"]
        elif under:
            under[0].text = f"\\overline{{{under[0].text}"
            under[-1].text += "}"
        for glyph in bar if under else ():
            glyph.text = ""


def words_of(glyphs: list[Word]) -> list[Word]:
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
        if glyph.spaced or apart or glyph.style != last.style or glyph.is_struck != last.is_struck:
            glyph.spaced |= apart
            words.append(glyph)
        else:
            last.text += glyph.text
            last.left, last.right = min(last.left, glyph.left), max(last.right, glyph.right)
            if glyph.top != last.top or glyph.bottom != last.bottom:
                last.top, last.bottom = min(last.top, glyph.top), max(last.bottom, glyph.bottom)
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
