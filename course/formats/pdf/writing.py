"""A page's lines and tables as Markdown."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, TypeAlias

from tutorium.course.formats.marks import fenced
from tutorium.course.formats.notation import prose
from tutorium.course.formats.pdf.glyphs import BREAK_HYPHEN
from tutorium.course.formats.pdf.grids import Grid
from tutorium.course.formats.pdf.lines import Line
from tutorium.course.formats.pdf.structure import PageBlocks
from tutorium.course.formats.tables import table
from tutorium.course.visibility.labels import kind_of_label

# These break a line at a hyphen that was typed, and add none of their own unless told to.
_WORD_PROCESSOR = re.compile(r"(?i)\b(?:word|powerpoint|writer|impress|skia|pages|keynote)\b")
_BULLET = re.compile(r"[•●▪■◦○➢] |o [A-Z]")
_BROKEN = re.compile(rf"\b(\w*){BREAK_HYPHEN}\s*(\w*)")


class FigureMark(NamedTuple):
    text: str
    left: float
    top: float
    right: float
    bottom: float


Block: TypeAlias = Line | Grid | FigureMark


def texts_of(page: PageBlocks) -> Iterator[str]:
    for block in page:
        yield from [block.text] if isinstance(block, Line) else (cell.text for cell in block.cells)


def known_words(pages: list[PageBlocks], maker: str) -> set[str]:
    """Those by which a word that a line's end breaks is mended."""
    known = {word for page in pages for text in texts_of(page) for word in _whole_words(text)}
    return known | _typed_compounds(pages, known) if _WORD_PROCESSOR.search(maker) else known


def _whole_words(text: str) -> list[str]:
    """Without the first and the last, either of which may be half of one."""
    return re.findall(r"\w+", text.lower())[1:-1]


def _typed_compounds(pages: list[PageBlocks], known: set[str]) -> set[str]:
    """The words that lines' ends break, with their hyphens, unless the file is hyphenated, which
    shows in halves that make one of its words."""
    text = "\n".join(text for page in pages for text in texts_of(page)).lower()
    breaks = _BROKEN.findall(text) if BREAK_HYPHEN in text else []
    is_hyphenated = 4 * sum(first + second in known for first, second in breaks) > len(breaks)
    return set() if is_hyphenated else {f"{first}-{second}" for first, second in breaks}


def _mended(text: str, known: set[str]) -> str:
    """A hyphen at a line's end stays if it joins two words of the file, not the halves of one."""

    def mend(match: re.Match[str]) -> str:
        first, second = match.groups()
        halves = first.lower() in known and second.lower() in known and len(first) > 2
        is_typed = len(first) == 1 or f"{first}-{second}".lower() in known
        stays = (halves or is_typed or not second[:1].islower()) and (
            first + second
        ).lower() not in known
        return first + "-" * stays + second

    return _BROKEN.sub(mend, text) if BREAK_HYPHEN in text else text


def markdown(blocks: Sequence[Block], known: set[str], *, is_typed: bool) -> Iterator[str]:
    def kind(block: Block) -> str:
        if not isinstance(block, Line) or block.level:
            return "alone"
        is_code = block.style.mono and not is_typed and all(w.style.mono for w in block.words)
        return "code" if is_code and not kind_of_label(block.text.partition(":")[0]) else "prose"

    for name, group in groupby(blocks, kind):
        run = list(group)
        lines = [block for block in run if isinstance(block, Line)]
        if name == "code" and len(lines) > 1:
            yield _code(lines)
        elif name != "alone":
            yield _mended(_paragraphs(lines), known)
        else:
            yield from (alone(block, known) for block in run)


def alone(block: Block, known: set[str]) -> str:
    if isinstance(block, FigureMark):
        return block.text
    if isinstance(block, Grid):
        return table(cell._replace(text=_mended(cell.text, known)) for cell in block.cells)
    return f"{'#' * block.level} {_mended(block.text, known)}"


def _code(lines: list[Line]) -> str:
    margin = min(line.left for line in lines)
    first = lines[0].words[0]
    pitch = max(1, (first.right - first.left) / len(first.text))
    text = "\n".join(" " * min(80, round((ln.left - margin) / pitch)) + ln.text for ln in lines)
    return fenced(text.replace(BREAK_HYPHEN, "-"))


def _paragraphs(lines: list[Line]) -> str:
    """A line ends its paragraph if it stops well short of its neighbours, or if space or a bullet
    follows it."""
    drops = [below.style.y - line.style.y for line, below in pairwise(lines)]
    usual = sorted(drops)[len(drops) // 3] if drops else 0
    text = ""
    for index, (line, drop) in enumerate(zip(lines, [*drops, 0], strict=True)):
        width = max(each.right - each.left for each in lines[max(0, index - 3) : index + 4])
        ends = line.right - line.left < 0.7 * width or drop > 1.3 * max(usual, line.style.size)
        ends = ends or any(_BULLET.match(each.text) for each in lines[index + 1 : index + 2])
        text += prose(line.text) + ("\n\n" if ends else "\n")
    return text.rstrip()
