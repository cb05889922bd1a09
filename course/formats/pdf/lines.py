"""Words into lines, with their exponents, indices, fractions and roots."""

import re
from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile
from operator import attrgetter

from tutorium.course.formats.notation import script
from tutorium.course.formats.pdf.drawings import RULE_WIDTH
from tutorium.course.formats.pdf.geometry import Rect, Style, Word, around, spelled

LEVEL = 0.62  # of the type's size: baselines that are closer belong to one line

_LEADER = re.compile(r" ?(?:[.…] ?){8,}")
_MARKER = re.compile(r"[^\w]|o|\(?(?:\d{1,2}|[a-zA-Z]|[ivx]+)[.)]|.*:")


@dataclass(eq=False)
class Line:
    words: list[Word]
    level: int = 0  # as a heading

    @cached_property
    def style(self) -> Style:
        """That of most of its characters, leaving aside those that are raised or lowered."""
        largest = max(
            self.words, key=lambda word: word.style.size * any(map(str.isalnum, word.text))
        )
        weights: Counter[Style] = Counter()
        for word in self.words:
            if not _shift(word.style, largest.style):
                weights[word.style] += len(word.text)
        return max(weights, key=weights.__getitem__)

    @cached_property
    def left(self) -> float:
        return min(word.left for word in self.words)

    @cached_property
    def right(self) -> float:
        return max(word.right for word in self.words)

    @cached_property
    def top(self) -> float:
        return min(word.top for word in self.words)

    @cached_property
    def bottom(self) -> float:
        return max(word.bottom for word in self.words)

    @cached_property
    def text(self) -> str:
        text = ""
        for mark, group in reversed(
            [(k, [*g]) for k, g in groupby(self.words, lambda w: _shift(w.style, self.style))]
        ):
            run = spelled(group)
            if mark and group[0] is not self.words[0]:
                run = " " * (run[0] == " " and text[:1].isalpha()) + script(mark, run.strip(), text)
            elif mark:
                run = script(mark, run.strip(), text)
            text = run + text
        return (text if self.style.mono else _LEADER.sub(" … ", text)).strip()

    @cached_property
    def chunks(self) -> list["Line"]:
        """Its parts between wide gaps. The gap after a bullet or a label does not count."""
        parts = [[self.words[0]]]
        for word in self.words[1:]:
            last = parts[-1][-1]
            right = max(each.right for each in parts[-1][-2:])  # an index may be under an exponent
            if max(word.left - right, last.left - word.right) > self.style.size and not (
                len(parts) == 1
                and (len(parts[0]) == 1 or last.text[-1] == ":")
                and _MARKER.fullmatch(last.text)
            ):
                parts.append([])
            parts[-1].append(word)
        return [self] if len(parts) == 1 else [Line(part) for part in parts]


def _shift(style: Style, base: Style) -> str:
    drop = (style.y - base.y) / base.size
    if style.size > 0.9 * base.size or -0.15 < drop < 0.06:
        return ""
    return "^" if drop < 0 else "_"


def lines_of(words: list[Word]) -> list[Line]:
    lines: list[Line] = []
    base = Style(0, 0)
    for word in words:
        style = word.style
        if (
            not lines
            or abs(style.y - base.y) > _reach(lines[-1].words[-1], word, base)
            or _returns(lines[-1].words[-1], word, base)
        ):
            lines.append(Line([]))
            base = style
        elif style.size > base.size:
            base = style
        lines[-1].words.append(word)
    return lines


def _reach(last: Word, word: Word, base: Style) -> float:
    """An exponent that has an index under it stands higher than others."""
    is_exponent = word.style.size < 0.8 * base.size and abs(word.left - last.right) < base.size / 4
    return (0.85 if is_exponent else LEVEL) * max(word.style.size, base.size)


def _returns(last: Word, word: Word, base: Style) -> bool:
    """Two rows of a table may both be level with a merged cell, which stands between them."""
    drop = word.style.y - last.style.y
    return word.right < last.left and drop > word.style.size >= base.size


def with_fractions(words: list[Word], rules: list[Rect]) -> list[Word]:
    """A fraction is a bar just as wide as what is centred above and below it, drawn in turn."""
    bars = [rule for rule in rules if rule.bottom - rule.top < RULE_WIDTH]
    drops = [n for n in range(1, len(words)) if _is_stacked(words[n - 1], words[n])]
    for bar in sorted(bars, key=lambda bar: bar.right - bar.left) if drops else ():
        for index in drops:
            if words[index - 1].style.y < bar.top < words[index].style.y and _fold(
                words, index, bar
            ):
                drops = [n for n in range(1, len(words)) if _is_stacked(words[n - 1], words[n])]
                break
    return words


def _is_stacked(above: Word, below: Word) -> bool:
    size = below.style.size
    return 0 < below.style.y - above.style.y < 2 * size and 0 < above.right - below.left < 20 * size


def _fold(words: list[Word], middle: int, bar: Rect) -> bool:
    def within(word: Word, side: int) -> bool:
        near = 0 < side * (word.style.y - bar.top) < 1.5 * words[middle].style.size
        return near and bar.left - 1 < word.left and word.right < bar.right + 2

    start = end = middle
    while start and within(words[start - 1], -1):
        start -= 1
    while end < len(words) and within(words[end], 1):
        end += 1
    if start == middle or end == middle:
        return False
    above, below = Line(words[start:middle]), Line(words[middle:end])
    size = above.style.size
    if (
        any(
            abs(part.left + part.right - bar.left - bar.right) > 0.4 * size
            for part in (above, below)
        )
        or min(above.left, below.left) - bar.left > 0.2 * size
        or bar.top - above.style.y < 0.15 * size  # underlined
    ):
        return False
    size = max(size, words[start - 1].style.size) if start else size
    style = Style(bar.top + size / 4, size)
    text = f"\\frac{{{above.text}}}{{{below.text}}}"
    first = words[start]
    words[start:end] = [Word(text, *around([above, bar, below]), style, first.spaced, first.index)]
    return True


def with_roots(words: list[Word], rules: list[Rect]) -> list[Word]:
    """Only the bar that goes on from a root's sign tells how much stands under it."""
    for index, sign in enumerate(words):
        if not sign.text.endswith("√"):
            continue
        bars = [r for r in rules if abs(r.left - sign.right) < 2 and r.right > sign.right + 2]
        bar = min(bars, key=lambda rule: abs(rule.top - sign.top), default=None)
        if bar is None or abs(bar.top - sign.top) > 2 * sign.style.size:
            continue
        room = bar._replace(bottom=bar.top + 3 * sign.style.size)
        under = [*takewhile(room.holds, words[index + 1 : index + 100])]
        if under:
            inner = Line(with_fractions([*under], [rule for rule in rules if rule != bar]))
            text = f"{sign.text[:-1]}\\sqrt{{{inner.text}}}"
            root = Word(text, *around([sign, inner]), inner.style, sign.spaced, sign.index)
            words[index : index + 1 + len(under)] = [root]
    return words


def mark_struck(glyphs: list[Word], rules: list[Rect]) -> None:
    """A rule strikes text out if it runs through the small letters, and ends about where they do.
    A line of a chart or a table goes on further."""
    flat = sorted(rules, key=_middle)
    for (y, size), group in groupby(glyphs, attrgetter("style.y", "style.size")) if flat else ():
        first, last = (bisect(flat, y - share * size, key=_middle) for share in (0.5, 0.15))
        thin = [r for r in flat[first:last] if r.bottom - r.top < max(RULE_WIDTH, size / 5)]
        row = list(group) if thin else []
        for rule in thin:
            crossed = [
                each for each in row if rule.left < (each.left + each.right) / 2 < rule.right
            ]
            width = sum(each.right - each.left for each in crossed)
            if width > 0.6 * (rule.right - rule.left) and re.search(r"[^\W_]", spelled(crossed)):
                for glyph in crossed:
                    glyph.is_struck = True


def _middle(rule: Rect) -> float:
    return (rule.top + rule.bottom) / 2
