"""Arabic and Hebrew in the order in which they are read.

A file may draw them in either order, and PDFium turns some runs around, so only places are trusted.
"""

import re
import unicodedata
from dataclasses import replace
from itertools import pairwise

from tutorium.course.formats.pdf.geometry import Rect, Word, around, spelled

LETTER = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

# A line is matched as one letter for each glyph: R, L, a digit 0, a number's point `.` or unit `%`,
# or another sign `-`.
_CLASSES = {"R": "R", "AL": "R", "L": "L", "EN": "0", "AN": "0", "CS": ".", "ES": ".", "ET": "%"}
_NUMBER = re.compile(r"0+(?:\.0+)*%?")
_LEFT_TO_RIGHT = re.compile(rf"L(?:[^R]*[L0])?|{_NUMBER.pattern}")
_RIGHT_TO_LEFT = re.compile(r"R(?:[^L]*R)?")
_BRACKETS = {sign: pair for pair in ("()", "[]", "{}", "«»") for sign in pair}


def in_reading_order(glyphs: list[Word], spaces: list[Rect], rules: list[Rect]) -> list[Word]:
    """`spaces` are those that the file draws."""
    letters = _classes(glyphs)
    is_mainly = letters.count("R") > letters.count("L")
    lines: list[list[Word]] = []
    for glyph in glyphs:
        if not lines or abs(glyph.style.y - lines[-1][0].style.y) > 0.62 * glyph.style.size:
            lines.append([])
        lines[-1].append(glyph)
    return [glyph for line in lines for glyph in _line(line, spaces, rules, is_mainly)]


def _classes(glyphs: list[Word]) -> str:
    return "".join(_CLASSES.get(unicodedata.bidirectional(each.text[0]), "-") for each in glyphs)


def _line(line: list[Word], spaces: list[Rect], rules: list[Rect], is_mainly: bool) -> list[Word]:
    if not any(LETTER.match(glyph.text) and glyph.text.isalpha() for glyph in line):
        return line
    y, size, _ = line[0].style
    gaps = [
        (each.left + each.right) / 2 for each in spaces if each.top < y - size / 3 < each.bottom
    ]
    walls = [rule.left for rule in rules if rule.top < y - size / 3 < rule.bottom]
    seen = sorted(_clusters(line), key=lambda glyph: glyph.left + glyph.right)
    chunks = [seen[:1]]
    for left, right in pairwise(seen):
        middles = (left.left + left.right) / 2, (right.left + right.right) / 2
        if right.left - left.right > 0.7 * size or any(middles[0] < x < middles[1] for x in walls):
            chunks.append([])
        elif right.left - left.right > 0.2 * size or any(middles[0] < x < middles[1] for x in gaps):
            chunks[-1].append(replace(left, text=" "))
        chunks[-1].append(right)
    classes = _classes(seen)
    if is_mainly or classes.count("R") > classes.count("L"):
        return [_chunk(chunk, is_turned=True) for chunk in reversed(chunks)]
    return [_chunk(chunk, is_turned=False) for chunk in chunks]


def _chunk(items: list[Word], *, is_turned: bool) -> Word:
    """Glyphs from left to right as one word, so that no later step goes by their places."""
    if is_turned:
        _turn(items, _LEFT_TO_RIGHT)
        items.reverse()
    else:
        for run in _RIGHT_TO_LEFT.finditer(_classes(items)):
            part = items[run.start() : run.end()]
            _turn(part, _NUMBER)
            items[run.start() : run.end()] = part[::-1]
    opened: list[str] = []
    for index, glyph in enumerate(items):
        glyph.spaced = index > 0 and items[index - 1].text == " "
        if pair := _BRACKETS.get(glyph.text):  # it may have been mirrored once, twice or not at all
            closes = pair in opened or not "".join(g.text for g in items[index + 1 :][:1]).isalnum()
            glyph.text = pair[closes]
            opened = [each for each in opened if each != pair] + [pair] * (not closes)
    text = spelled(glyph for glyph in items if glyph.text != " ")
    return Word(text, *around(items), items[0].style, True, items[0].index)


def _turn(items: list[Word], pattern: re.Pattern[str]) -> None:
    for run in pattern.finditer(_classes(items)):
        items[run.start() : run.end()] = items[run.start() : run.end()][::-1]


def _clusters(line: list[Word]) -> list[Word]:
    """Joins the letters of a ligature, which share a box, and puts vowel signs on their letters."""
    letters: list[Word] = []
    signs = []
    for glyph in line:
        last = letters[-1] if letters else None
        if unicodedata.combining(glyph.text[0]):
            signs.append(glyph)
        elif last and (last.left, last.right) == (glyph.left, glyph.right):
            is_turned = len(letters) > 1 and letters[-2].left > last.left
            in_order = not is_turned or (last.text == "ل" and glyph.text in "اأإآ")
            last.text = last.text + glyph.text if in_order else glyph.text + last.text
        else:
            letters.append(glyph)
    for sign in signs if letters else ():
        middle = sign.left + sign.right
        min(letters, key=lambda each: abs(each.left + each.right - middle)).text += sign.text
    return letters
