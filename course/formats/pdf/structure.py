"""What only the pages together show: running headers, headings, and tables that go on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, groupby, pairwise
from typing import NamedTuple, TypeAlias

from tutorium.course.formats.pdf.geometry import SCANNED, Word
from tutorium.course.formats.pdf.glyphs import BREAK_HYPHEN
from tutorium.course.formats.pdf.grids import Grid
from tutorium.course.formats.pdf.lines import Line
from tutorium.course.visibility.labels import TASK_LEAD, kind_of_label

HEADING_CHARS = 160
MARGIN_LINES = 3
COVER_LINES = 12  # a first page with more is no title slide

PageBlocks: TypeAlias = list[Line | Grid]

_NUMBER = re.compile(r"\d{1,6}")
_SLIDE_NUMBER = re.compile(r"\d{1,3}(?: ?/ ?\d{1,3})?")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:[^\W\d]{1,6}\W*)?\d+(?:\W*[^\W\d]{0,3}\W*\d+)?\W*")


class Bookmark(NamedTuple):
    page: int  # from 0
    depth: int
    title: str


def lines_in(page: PageBlocks) -> list[Line]:
    return [block for block in page if isinstance(block, Line)]


def body_size(pages: list[PageBlocks]) -> float:
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in lines_in(page):
            sizes[line.style.size] += len(line.text)
    # Code and footnotes may outweigh the prose, so take the largest size that is common.
    most = max(sizes.values(), default=0)
    return max((size for size, chars in sizes.items() if chars > 0.7 * most), default=10)


def is_label(line: Line) -> bool:
    return kind_of_label(line.text) is not None


def drop_running_lines(pages: list[PageBlocks], body: float) -> list[list[Line]]:
    """A header or footer recurs at one height, the same but for the page's number. Its first
    stays. Labels of tasks and solutions always stay, as hiding goes by them. Returns what each
    page lost."""
    _drop_slide_numbers(pages, body)
    margins = [_margins(page, body) for page in pages]
    found: dict[tuple[int, str, int | None], list[tuple[int, Line]]] = defaultdict(list)
    for number, lines in enumerate(margins):
        for line in lines:
            height = round(line.style.y / 4)
            found[height, line.text, None].append((number, line))
            for match in _NUMBER.finditer(line.text):
                rest = line.text[: match.start()] + line.text[match.end() :]
                found[height, rest, int(match[0]) - number].append((number, line))
                if match.start() == 0 or match.end() == len(line.text):  # beside a chapter's name
                    found[height, "\n", int(match[0]) - number].append((number, line))
    running = {
        line
        for page, lines, number in zip(pages, margins, count(1))
        for line in lines
        if line.text == str(number) and len(page) > 1
    }
    for (_, rest, offset), places in found.items():
        if len(places) < max(2, min(3, len(pages)), len(pages) // (3 if rest == "\n" else 8)):
            continue
        lines = [line for _, line in places]
        if offset is not None and any(map(_is_numbered_title, lines)):
            continue
        if rest == "\n" and any(line.style.size > 1.05 * body for line in lines):
            continue
        only_number = offset is not None and _PAGE_NUMBER.fullmatch(lines[0].text)
        running.update(lines if only_number else lines[1:])
    for page in pages:
        page[:] = [block for block in page if block not in running]
    return [[line for line in lines if line in running] for lines in margins]


def _drop_slide_numbers(pages: list[PageBlocks], body: float) -> None:
    """They are known by their place, as the steps of a slide share one. A full slide's last line
    may be level with it."""

    def place(end: Word) -> tuple[int, int]:
        return round(end.style.y / 4), round(end.right / 4)

    outer = (line for page in pages for line in _margins(page, body))
    tally = Counter(place(line.words[-1]) for line in outer if _SLIDE_NUMBER.fullmatch(line.text))
    least = max(2, sum(map(bool, pages)) / 3)
    for page in pages if tally else ():
        for line in [each for each in lines_in(page) if tally[place(each.words[-1])] > least]:
            at, rest = page.index(line), line.words[:-1]
            if _SLIDE_NUMBER.fullmatch(line.text):
                del page[at]
            elif rest and _SLIDE_NUMBER.fullmatch(line.words[-1].text):
                page[at] = Line(rest)


def _is_numbered_title(line: Line) -> bool:
    """Such as "Week 3", which may well be on page 3."""
    named = re.fullmatch(
        r"(?i)(?!page|seite|sivu|sida|p[aá]g|str|slide|folie)[^\W\d]{3,} \d+", line.text
    )
    return named is not None and len(line.chunks) == 1


def _margins(page: PageBlocks, body: float) -> list[Line]:
    """The outermost lines, if space sets them apart from the rest."""
    ordered = sorted(lines_in(page), key=lambda line: line.style.y)
    margins: dict[Line, None] = {}
    for lines in (ordered, ordered[::-1]):
        for depth, (line, inner) in enumerate(pairwise([*lines[: MARGIN_LINES + 1], None]), 1):
            assert line is not None
            if depth <= MARGIN_LINES and (
                inner is None or abs(inner.style.y - line.style.y) > 1.4 * body
            ):
                margins |= dict.fromkeys(lines[:depth])
                if depth > 1:
                    break
    return [line for line in margins if not is_label(line) and not TASK_LEAD.match(line.text)]


def repeat_table_headers(pages: list[PageBlocks]) -> None:
    for before, page in pairwise(pages):
        above, below = before[-1] if before else None, page[0] if page else None
        if not (isinstance(above, Grid) and isinstance(below, Grid)):
            continue
        if len(above.columns) != len(below.columns) or any(
            abs(one - other) > 3 for one, other in zip(above.columns, below.columns, strict=True)
        ):
            continue
        top = min(cell.row for cell in above.cells)
        header = [cell._replace(row=top - 1, rows=1) for cell in above.cells if cell.row == top]
        if not {cell.text for cell in header} <= {cell.text for cell in below.cells}:
            below.cells += [cell._replace(row=-1) for cell in header]


def mark_headings(
    pages: list[PageBlocks], body: float, outline: Iterable[Bookmark]
) -> list[Bookmark]:
    """Set each heading's level, from the outline or else by its size. 1 is kept for a title.

    Returns the bookmarks that no line stands for.
    """
    # A false heading would end a hidden solution, so near those, boldness alone does not count.
    by_weight = not any(
        kind_of_label(re.split("[:.]", line.text)[0]) for page in pages for line in lines_in(page)
    )
    titles = _slide_titles(pages, body)
    found = [[*_headings(page, body, by_weight, titles)] for page in pages]
    missing = []
    for bookmark in outline:
        # It may point to a slide's first step, which is not read.
        read = (number for number in range(bookmark.page, len(pages)) if pages[number])
        bookmark = bookmark._replace(page=next(read, bookmark.page))
        if lines := _lines_of(bookmark.title, lines_in(pages[bookmark.page])):
            _join(pages[bookmark.page], lines).level = min(6, bookmark.depth + 2)
        elif not found[bookmark.page]:
            missing.append(bookmark)
    outlined = {
        round(line.style.size): line.level
        for page in pages
        for line in lines_in(page)
        if line.level
    }
    sizes = Counter(round(run[0].style.size) for runs in found for run in runs)
    levels: dict[int, int] = {}
    level = 1
    for size in sorted(sizes, reverse=True):
        opens = found[0] and round(found[0][0][0].style.size) == size
        opens = opens and not (TASK_LEAD.match(found[0][0][0].text) or is_label(found[0][0][0]))
        is_title = not levels and sizes[size] == 1 and opens and size > body
        level = levels[size] = outlined.get(size) or (1 if is_title else min(6, level + 1))
    for page, runs in zip(pages, found, strict=True):
        for run in runs:
            if all(line in page and not line.level for line in run):
                _join(page, run).level = levels[round(run[0].style.size)]
    return missing


def _slide_titles(pages: list[PageBlocks], body: float) -> set[Line]:
    """They may be hardly larger than the text, but open most pages, in one type at one height."""
    firsts = defaultdict(set)
    for page in pages:
        if page and isinstance(page[0], Line) and page[0].style.size > 1.04 * body:
            firsts[page[0].style].add(page[0])
    most = max(firsts.values(), key=len, default=set())
    return most if len(most) > max(2, sum(map(bool, pages)) / 2) else set()


def cover_title(page: PageBlocks) -> str:
    """What the first slide has in its largest type, with the subtitle that follows it."""
    lines = [line for line in lines_in(page) if line.level]
    if not lines or len(page) > COVER_LINES:
        return ""
    at = page.index(max(lines, key=lambda line: line.style.size))
    names = (line.text for line in page[at : at + 2] if line in lines and isinstance(line, Line))
    return ": ".join(name.replace(BREAK_HYPHEN, "").rstrip(":") for name in names)


def _headings(
    page: PageBlocks, body: float, by_weight: bool, titles: set[Line]
) -> Iterator[list[Line]]:
    def look(block: Line | Grid) -> float:
        if isinstance(block, Grid) or block.style.mono or len(block.chunks) > 2:
            return 0
        if block.style.font == SCANNED:
            return 0
        if block.style.size > 1.12 * body or block in titles:
            return block.style.size
        bold = by_weight and block.style.size > 0.95 * body and block.style.bold
        return -1 if bold and all(word.style.bold for word in block.words) else 0

    for size, group in groupby(page, look):
        runs: list[list[Line]] = []
        for line in lines_in([*group]) if size else ():
            last = runs[-1][-1] if runs else None
            wraps = last and 0 < line.style.y - last.style.y < 1.4 * line.style.size
            if (
                not (last and wraps)
                or is_label(line)
                or is_label(last)
                or TASK_LEAD.match(line.text)
            ):
                runs.append([])
            runs[-1].append(line)
        for run in runs:
            text = " ".join(line.text for line in run)
            is_prose = text[-1] in ".,;" or text[0].islower() or (size < 0 and len(run) > 1)
            if (
                len(text) <= (HEADING_CHARS if size > 0 else HEADING_CHARS / 2)
                and re.match(r"[\w\"“'‘(<¿¡§]", text)
                and re.search(r"[^\W\d]{2}", text)
                and (size > 1.4 * body or not is_prose)
            ):
                yield run


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]", "", text.casefold())


def _lines_of(title: str, lines: list[Line]) -> list[Line]:
    wanted = _letters(title)
    texts = [_letters(line.text) if not line.level else "\n" for line in lines]
    runs = [
        lines[start : start + length]
        for start, first in enumerate(texts)
        if first and wanted.startswith(first)
        for length in (1, 2, 3)
        if "".join(texts[start : start + length]) == wanted
    ]
    return max(runs, key=lambda run: run[0].style.size, default=[])


def _join(page: PageBlocks, lines: list[Line]) -> Line:
    first = lines[0]
    for line in lines[1:]:
        first.text += " " * (not first.text.endswith(BREAK_HYPHEN)) + line.text
        page.remove(line)
    return first
