"""The text layer of a PDF: `ink` is read into `lines` and `grids`, which get their `structure`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import pypdfium2

from tutorium.course.document import LeftOut
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.marks import PLACE, Asides, fenced, plain
from tutorium.course.formats.notation import prose, some
from tutorium.course.formats.pdf import structure
from tutorium.course.formats.pdf.glyphs import BREAK_HYPHEN
from tutorium.course.formats.pdf.grids import Grid, blocks_of
from tutorium.course.formats.pdf.lines import Line
from tutorium.course.formats.pdf.page import Sight, read_page
from tutorium.course.formats.pdf.steps import is_step_towards
from tutorium.course.formats.pdf.structure import Bookmark, PageBlocks
from tutorium.course.formats.tables import table
from tutorium.course.visibility.labels import TASK_LEAD, kind_of_label, words

MAX_PAGES = 5000

# What word processors leave in place of a title.
_NO_TITLE = re.compile(
    r"(?i)^(?:untitled|about:|microsoft \w+ -|powerpoint|slide \d|document\d*$)|\.\w+$"
)
# These break a line at a hyphen that was typed, and add none of their own unless told to.
_WORD_PROCESSOR = re.compile(r"(?i)\b(?:word|powerpoint|writer|impress|skia|pages|keynote)\b")
_BROKEN = re.compile(rf"\b(\w*){BREAK_HYPHEN}\s*(\w*)")


def read(data: bytes, asides: Asides) -> PageDraft:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise LeftOut("it needs a password" if locked else "it is not a valid PDF") from None
    with pdf:
        if len(pdf) > MAX_PAGES:
            raise LeftOut(f"it has more than {MAX_PAGES} pages")
        pages, problems = _pages(pdf)
        outline = list(_outline(pdf))
        title = plain(pdf.get_metadata_value("Title"))
        maker = " ".join(map(pdf.get_metadata_value, ("Creator", "Producer")))
    if not any(re.search(r"[^\W\d]", text) for page in pages for text in _texts(page)):
        raise LeftOut("it has no text; if it is a scan, run it through OCR")
    body = structure.body_size(pages)
    structure.drop_running_lines(pages, body)
    structure.repeat_table_headers(pages)
    # A label that opens the first page is the title of the whole file, and is judged as one.
    if pages[0] and isinstance(top := pages[0][0], Line) and kind_of_label(top.text, strict=False):
        title = top.text
        del pages[0][0]
    bookmarks = defaultdict(list)
    for bookmark in structure.mark_headings(pages, body, outline):
        bookmarks[bookmark.page].append(f"{'#' * min(6, bookmark.depth + 2)} {bookmark.title}")
    known = {word for page in pages for text in _texts(page) for word in _whole_words(text)}
    if _WORD_PROCESSOR.search(maker):
        known |= _typed_compounds(pages, known)
    is_typed = all(line.style.mono for line in structure.lines_in(pages[0])[:5])
    parts = []
    for number, page in enumerate(pages):
        first = page[0] if page else None
        kind = kind_of_label(first.text, strict=False) if isinstance(first, Line) else None
        answers: list[str] = []
        if kind and isinstance(first, Line):
            rest = _after_answers(pages, number) if first.level else []
            heading = page[: bool(first.level)]  # it stays, to hide its later pages too
            inside = _markdown(page[len(heading) : len(page) - len(rest)], known, is_typed=is_typed)
            aside = asides.mark(kind, plain("\n\n".join(inside)), guessed=True)
            answers, page = [*_markdown(heading, known, is_typed=is_typed), aside], rest
        blocks = [*bookmarks[number], *answers, *_markdown(page, known, is_typed=is_typed)]
        parts.append(f"{PLACE}page {number + 1}\n" + plain("\n\n".join(blocks)))
    return PageDraft(
        "\n\n".join(parts), None if _NO_TITLE.search(title) else title, problems=problems
    )


def _after_answers(pages: list[PageBlocks], number: int) -> PageBlocks:
    """What follows the section that opens a page. Type sizes do not show whether a task's heading
    is a part of that section, so one that the file has had before is taken to be."""

    def name(line: Line) -> str:
        task = TASK_LEAD.match(line.text) and re.match(r"\D*\d+(?:\.\d+)*", line.text)
        return words(task[0] if task else line.text)

    first, *rest = structure.lines_in(pages[number])
    had = {name(line) for page in pages[:number] for line in structure.lines_in(page) if line.level}
    following = next((line for line in rest if 0 < line.level <= first.level), None)
    if following is None or name(following) in had or not had:
        return []
    return pages[number][pages[number].index(following) :]


def _pages(pdf: Any) -> tuple[list[PageBlocks], list[str]]:
    pages: list[PageBlocks] = []
    troubles = defaultdict(list)
    last = Sight()
    pdf.init_forms()
    for number in range(1, len(pdf) + 1):
        try:
            page = pdf[number - 1]
        except pypdfium2.PdfiumError:
            pages.append([])
            troubles["{} could not be read, being damaged"].append(number)
            continue
        sight = read_page(page)
        page.close()
        for trouble in _troubles(sight):
            troubles[trouble].append(number)
        if pages and is_step_towards(last, sight):
            pages[-1] = []
        pages.append(blocks_of(list(sight.words), sight.rules))
        last = sight
    return pages, [trouble.format(some(numbers, "page")) for trouble, numbers in troubles.items()]


def _troubles(sight: Sight) -> Iterator[str]:
    if sight.pictured > 0.3 and len(sight.words) < 12:
        yield "it has a picture and little or no text on {}; run a scan through OCR"
    if sight.unnamed:
        yield "its fonts do not name all their characters, so some on {} were guessed at"
    if sight.has_formulas:
        yield "formulas on {} may be out of order; add the LaTeX or Word file instead"


def _outline(pdf: Any) -> Iterator[Bookmark]:
    for item in pdf.get_toc():
        page = place.get_index() if (place := item.get_dest()) else None
        title = re.sub(r"^Slide \d+:? ?", "", " ".join(plain(item.get_title()).split()))
        if page is not None and page < len(pdf) and title and not title.startswith("_"):
            yield Bookmark(page, item.level, title)


def _texts(page: PageBlocks) -> Iterator[str]:
    for block in page:
        yield from [block.text] if isinstance(block, Line) else (cell.text for cell in block.cells)


def _whole_words(text: str) -> list[str]:
    """Without the first and the last, either of which may be half of one."""
    return re.findall(r"\w+", text.lower())[1:-1]


def _typed_compounds(pages: list[PageBlocks], known: set[str]) -> set[str]:
    """The words that lines' ends break, with their hyphens, unless the file is hyphenated, which
    shows in halves that make one of its words."""
    text = "\n".join(text for page in pages for text in _texts(page)).lower()
    breaks = _BROKEN.findall(text) if BREAK_HYPHEN in text else []
    is_hyphenated = 4 * sum(first + second in known for first, second in breaks) > len(breaks)
    return set() if is_hyphenated else {f"{first}-{second}" for first, second in breaks}


def _mended(text: str, known: set[str]) -> str:
    """A hyphen at a line's end stays if it joins two words of the file, not the halves of one."""

    def mend(match: re.Match[str]) -> str:
        first, second = match.groups()
        halves = first.lower() in known and second.lower() in known and len(first) > 2
        is_typed = f"{first}-{second}".lower() in known
        stays = (halves or is_typed or not second[:1].islower()) and (
            first + second
        ).lower() not in known
        return first + "-" * stays + second

    return _BROKEN.sub(mend, text) if BREAK_HYPHEN in text else text


def _markdown(page: PageBlocks, known: set[str], *, is_typed: bool) -> Iterator[str]:
    def kind(block: Line | Grid) -> str:
        if isinstance(block, Grid) or block.level:
            return "alone"
        is_code = block.style.mono and not is_typed and all(w.style.mono for w in block.words)
        return "code" if is_code and not kind_of_label(block.text.partition(":")[0]) else "prose"

    for name, group in groupby(page, kind):
        blocks = list(group)
        lines = structure.lines_in(blocks)
        if name == "code" and len(lines) > 1:
            yield _code(lines)
        elif name != "alone":
            yield _mended(_paragraphs(lines), known)
        else:
            for block in blocks:
                if isinstance(block, Line):
                    yield f"{'#' * block.level} {_mended(block.text, known)}"
                else:
                    yield table(c._replace(text=_mended(c.text, known)) for c in block.cells)


def _code(lines: list[Line]) -> str:
    margin = min(line.left for line in lines)
    first = lines[0].words[0]
    pitch = max(1, (first.right - first.left) / len(first.text))
    text = "\n".join(" " * min(80, round((ln.left - margin) / pitch)) + ln.text for ln in lines)
    return fenced(text.replace(BREAK_HYPHEN, "-"))


def _paragraphs(lines: list[Line]) -> str:
    """A line ends its paragraph if it stops well short of its neighbours, or space follows it."""
    drops = [below.style.y - line.style.y for line, below in pairwise(lines)]
    usual = sorted(drops)[len(drops) // 3] if drops else 0
    text = ""
    for index, (line, drop) in enumerate(zip(lines, [*drops, 0], strict=True)):
        width = max(each.right - each.left for each in lines[max(0, index - 3) : index + 4])
        ends = line.right - line.left < 0.7 * width or drop > 1.3 * max(usual, line.style.size)
        text += prose(line.text) + ("\n\n" if ends else "\n")
    return text.rstrip()
