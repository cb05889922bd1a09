"""LibreOffice's texts, slides, drawings and spreadsheets."""

import re
from collections.abc import Iterator
from typing import Any

from tutorium.course.document import LeftOut
from tutorium.course.formats import html
from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.layers import MASKED, masked, reading_order
from tutorium.course.formats.marks import PLACE, Asides
from tutorium.course.formats.notation import struck
from tutorium.course.formats.office.parts import name_of, parse
from tutorium.course.formats.opendocument.shapes import box_of, page_of, slide_stack, text_stacks
from tutorium.course.formats.opendocument.styles import Styles, get
from tutorium.course.formats.opendocument.writer import HtmlWriter, repeats, rows_of
from tutorium.course.formats.sheets import MAX_COLUMNS, MAX_ROWS, Sheet, draft_of
from tutorium.course.formats.tables import Cell


def read(data: bytes, asides: Asides) -> PageDraft:
    with open_archive(data) as archive:
        names = archive.namelist()
        manifest = (
            archive.read("META-INF/manifest.xml") if "META-INF/manifest.xml" in names else b""
        )
        if b"encryption-data" in manifest:
            raise LeftOut("it needs a password")
        roots = [
            parse(archive.read(name)) for name in ("styles.xml", "content.xml") if name in names
        ]
        body = roots[-1].find("{*}body/*")
        styles, is_deck = Styles(*roots), name_of(body) in ("presentation", "drawing")
        writer = HtmlWriter(archive, styles, is_deck=is_deck)
        if name_of(body) == "spreadsheet":
            sheets = [
                Sheet(get(each, "name"), [*_cells(each, writer, asides)], writer.kind(each))
                for each in body.iterfind("{*}table")
            ]
            draft = draft_of(sheets, asides)
        elif is_deck:
            draft = _slides(body, roots[0], writer, asides)
        else:
            stacks = list(text_stacks(body, styles, page_of(roots[0])))
            for stack in stacks:
                styles.unseen.update(filter(stack.is_unseen, stack.layers))
            text = writer.inside(body)
            margins = dict.fromkeys(map(writer.inside, roots[0].iterfind(".//{*}master-page/*")))
            said = [
                each for each in margins if re.search(r"[^\W\d]{5}", re.sub("<[^>]*>", "", each))
            ]
            draft = _draft("".join([text, *said]), asides)
            draft.doubts += [MASKED.format("")] * any(each.has_masked_text() for each in stacks)
    draft.problems += writer.problems
    return draft


def _draft(page: str, asides: Asides) -> PageDraft:
    page = re.sub(r"</(su[pb]|b)><\1>", "", page)
    return html.read(re.sub(r"</pre>\s*<pre>", "\n", page), asides)


def _slides(body: Any, looks: Any, writer: HtmlWriter, asides: Asides) -> PageDraft:
    deck, doubtful, styles = PageDraft(""), [], writer.styles
    masters = {get(each, "name"): each for each in looks.iter("{*}master-page")}
    for number, slide in enumerate(body.iterfind("{*}page"), 1):
        kind, master = writer.kind(slide), masters.get(get(slide, "master-page-name"))
        stack = slide_stack(slide, master, styles, page_of(looks))
        paper = styles.paper_of(slide, master)
        styles.unseen.update(filter(stack.is_unseen, stack.layers))
        styles.grounds = {shape: stack.ground(shape, paper) for shape in stack.layers}
        doubtful += [number] * (not kind and stack.has_masked_text())
        title, shapes = "", []
        placed = map(slide.__getitem__, reading_order([*map(box_of, slide)]))
        for shape in sorted(placed, key=lambda each: name_of(each) == "notes"):
            if get(shape, "class") == "title" and not (title or writer.kind(shape)):
                title = " ".join(_draft(writer.write(shape), asides).text.replace("**", "").split())
            elif name_of(shape) == "notes":
                if "".join(shape.itertext()).strip():
                    shapes.append(f'<div class="speaker">{writer.inside(shape)}</div>')
            elif get(shape, "class") != "page-number":
                shapes.append(writer.write(shape))
        content = _draft("".join(shapes), asides)
        deck.title = deck.title or (None if kind else title)
        text = asides.mark(kind, f"## {title or f'Slide {number}'}\n\n{content.text}")
        deck.text += f"{PLACE}slide {number}\n\n{text}\n\n"
        deck.problems += content.problems
    deck.doubts = masked(doubtful)
    return deck


def _cells(sheet: Any, writer: HtmlWriter, asides: Asides) -> Iterator[Cell]:
    columns: list[Any] = []
    for column in sheet.iter("{*}table-column"):
        columns += [column] * min(repeats(column, "columns-repeated"), MAX_COLUMNS - len(columns))
    hidden = [bool(writer.kind(column)) for column in columns]
    looks = [get(column, "default-cell-style-name") for column in columns]
    y = filled = 0
    for row in rows_of(sheet):
        cells = [*_row(row, hidden, looks, writer, asides)]
        times = repeats(row, "rows-repeated")
        for extra in range(min(times, MAX_ROWS + 1 - filled) if cells else 0):
            yield from (cell._replace(row=y + extra) for cell in cells)
            filled += 1
        y += times


def _row(
    row: Any, hidden: list[bool], looks: list[str], writer: HtmlWriter, asides: Asides
) -> Iterator[Cell]:
    x = 0
    for cell in row:
        times = repeats(cell, "columns-repeated")
        if name_of(cell) == "table-cell" and len(cell):
            text = get(cell, "date-value")[:16].replace("T", " ").removesuffix(" 00:00")
            if not text and cell.find("{*}p/*") is None:
                text = " ".join(each.text or "" for each in cell.iterfind("{*}p"))
            text = text or _draft(writer.inside(cell), asides).text
            if not get(cell, "style-name"):
                cell.set("{column}style-name", "".join(looks[x : x + 1]))
            text = struck(text, writer.styles.is_struck(cell))
            text = asides.mark("hidden" if writer.styles.is_invisible(cell) else None, text)
            spans = repeats(cell, "rows-spanned"), repeats(cell, "columns-spanned")
            for n in range(x, min(x + times, MAX_COLUMNS + 1)):
                kind = "hidden" if any(hidden[n : n + 1]) else writer.kind(row)
                yield Cell(0, n, asides.mark(kind, text), *spans)
        x += times
