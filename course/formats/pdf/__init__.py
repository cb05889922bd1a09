"""A PDF: each `page` is read as it is seen, into `lines` and `grids`, which get a `structure`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import pypdfium2

from tutorium.course.album import Album, Layout, figure_mark
from tutorium.course.document import NO_TEXT, LeftOut
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.figures import Figures
from tutorium.course.formats.marks import PLACE, Asides, plain
from tutorium.course.formats.notation import some
from tutorium.course.formats.pdf import structure
from tutorium.course.formats.pdf.geometry import around
from tutorium.course.formats.pdf.grids import blocks_of
from tutorium.course.formats.pdf.lines import Line
from tutorium.course.formats.pdf.order import place_among
from tutorium.course.formats.pdf.page import Sight, finish_page, read_page
from tutorium.course.formats.pdf.steps import is_step_towards
from tutorium.course.formats.pdf.structure import Bookmark, PageBlocks
from tutorium.course.formats.pdf.writing import (
    Block,
    FigureMark,
    alone,
    known_words,
    markdown,
    texts_of,
)
from tutorium.course.visibility.labels import TASK_LEAD, kind_of_label, words

MAX_PAGES = 5000

# What word processors leave in place of a title.
_NO_TITLE = re.compile(
    r"(?i)^(?:untitled|about:|microsoft \w+ -|powerpoint|slide \d|document\d*$)|\.\w+$"
)


def read(data: bytes, asides: Asides) -> PageDraft:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise LeftOut("it needs a password" if locked else "it is not a valid PDF") from None
    with pdf:
        if len(pdf) > MAX_PAGES:
            raise LeftOut(f"it has more than {MAX_PAGES} pages")
        sights, problems = _sights(pdf, asides.figures)
        outline = list(_outline(pdf))
        title = plain(pdf.get_metadata_value("Title"))
        maker = " ".join(map(pdf.get_metadata_value, ("Creator", "Producer")))
    pages = [blocks_of(sight.words, sight.rules) for sight in sights]
    has_text = any(re.search(r"[^\W\d]", text) for page in pages for text in texts_of(page))
    if not has_text and not asides.figures.awaits_ocr and not asides.figures.ocr:
        raise LeftOut(NO_TEXT)
    body = structure.body_size(pages)
    repeats = structure.drop_running_lines(pages, body)
    structure.repeat_table_headers(pages)
    # A label that opens the first page is the title of the whole file, and is judged as one.
    if pages[0] and isinstance(top := pages[0][0], Line) and kind_of_label(top.text, strict=False):
        title = top.text
        del pages[0][0]
    bookmarks = defaultdict(list)
    for bookmark in structure.mark_headings(pages, body, outline):
        bookmarks[bookmark.page].append(f"{'#' * min(6, bookmark.depth + 2)} {bookmark.title}")
    title = "" if _NO_TITLE.search(title) else title
    cover = next((index for index, page in enumerate(pages) if page), 0)
    if not title and (sheet := sights[cover].sheet).right - sheet.left > sheet.bottom - sheet.top:
        title = plain(structure.cover_title(pages[cover]))
    known = known_words(pages, maker)
    is_typed = all(line.style.mono for line in structure.lines_in(pages[0])[:5])
    write = partial(markdown, known=known, is_typed=is_typed)
    album, parts = asides.figures.album or Album(), []
    for index, sight in enumerate(sights):
        blocks = _with_figures(pages[index], sight, index + 1)
        first = blocks[0] if blocks else None
        texts = [*bookmarks[index]]
        if isinstance(first, Line) and (kind := kind_of_label(first.text, strict=False)):
            following = _after_answers(pages, index) if first.level else []
            start = bool(first.level)  # a heading stays, to hide its later pages too
            end = blocks.index(following[0]) if following else len(blocks)
            answers = asides.mark(kind, plain("\n\n".join(write(blocks[start:end]))), guessed=True)
            texts += [*write(blocks[:start]), answers, *write(blocks[end:])]
        else:
            texts += write(blocks)
        if re.search(r"\w", sight.unseen):
            texts.append(asides.mark("hidden", plain(sight.unseen)))
        parts.append(f"{PLACE}page {index + 1}\n" + plain("\n\n".join(texts)))
        if blocks and sight.may_be_drawn:
            album.pdf = data
            album.layouts[index + 1] = layout = _layout(sight, bookmarks[index], blocks, known)
            layout.repeats = [(line.text, sight.sheet.shares(line)) for line in repeats[index]]
    draft = PageDraft("\n\n".join(parts) * has_text, title, problems=problems)
    if filled := [number for number, sight in enumerate(sights, 1) if sight.is_filled_in]:
        draft.doubts.append(f"answers may be written by hand on {some(filled, 'page')}")
    return draft


def _with_figures(page: PageBlocks, sight: Sight, number: int) -> list[Block]:
    blocks: list[Block] = [*page]
    for figure in sight.figures if sight.may_be_drawn else ():
        at = place_among([around([block]) for block in blocks], figure, len(blocks))
        is_label = at == 0 and page and isinstance(page[0], Line) and structure.is_label(page[0])
        blocks.insert(1 if is_label else at, FigureMark(figure_mark(number), *figure))
    return blocks


def _layout(sight: Sight, bookmarks: list[str], blocks: list[Block], known: set[str]) -> Layout:
    layout = Layout([(plain(each), None) for each in bookmarks], sight.turn, bool(sight.unseen))
    for block in blocks:
        layout.blocks.append((plain(alone(block, known)), sight.sheet.shares(block)))
    return layout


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


def _sights(pdf: Any, figures: Figures) -> tuple[list[Sight], list[str]]:
    sights: list[Sight] = []
    troubles = defaultdict(list)
    pdf.init_forms()
    for index in range(len(pdf)):
        try:
            page = pdf[index]
        except pypdfium2.PdfiumError:
            sights.append(Sight())
            troubles["{} could not be read, being damaged"].append(index + 1)
            continue
        sight = read_page(page)
        page.close()
        if sights and is_step_towards(sights[-1], sight):
            sights[-1] = Sight()
        sights.append(sight)
    unread = [index for index, sight in enumerate(sights) if sight.unread]
    figures.awaits_ocr = bool(unread) and figures.ocr is None
    for done, index in enumerate(unread):
        if figures.ocr is None:
            troubles["the scanned text on {} is not read yet"].append(index + 1)
            continue
        figures.ocr.progress(done, len(unread))
        try:
            finish_page(page := pdf[index], sights[index], figures.ocr)
        except LeftOut as error:
            troubles[f"the scanned text on {{}} is not read, as {error}"].append(index + 1)
        page.close()
    for number, sight in enumerate(sights, 1):
        for trouble in _troubles(sight):
            troubles[trouble].append(number)
    return sights, [each.replace("{}", some(found, "page"), 1) for each, found in troubles.items()]


def _troubles(sight: Sight) -> Iterator[str]:
    if sight.by_ocr:
        yield "OCR read {}, and may have misread some words"
    if sight.is_doubtful:
        yield "OCR could not read much of {}, which may be handwritten"
    if sight.has_layered_notes:
        yield "notes on {} are in a layer that may be switched off, and are left out"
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
