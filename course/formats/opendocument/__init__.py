"""LibreOffice's texts, slides and spreadsheets."""

import re
from collections.abc import Iterator
from typing import Any

from tutorium.course.document import LeftOut
from tutorium.course.formats import html
from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.decks import Box, reading_order
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.marks import PLACE, Asides
from tutorium.course.formats.office.parts import name_of, parse
from tutorium.course.formats.opendocument.styles import Styles, get
from tutorium.course.formats.opendocument.writer import HtmlWriter, repeats, rows_of
from tutorium.course.formats.sheets import MAX_COLUMNS, MAX_ROWS, Sheet, draft_of
from tutorium.course.formats.tables import Cell

_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}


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
        writer = HtmlWriter(archive, Styles(*roots), is_deck=name_of(body) == "presentation")
        if name_of(body) == "spreadsheet":
            sheets = [
                Sheet(get(each, "name"), [*_cells(each, writer, asides)], writer.kind(each))
                for each in body.iterfind("{*}table")
            ]
            draft = draft_of(sheets, asides)
        elif name_of(body) == "presentation":
            draft = _slides(body, _page(roots[0]), writer, asides)
        else:
            text = writer.inside(body)
            margins = dict.fromkeys(map(writer.inside, roots[0].iterfind(".//{*}master-page/*")))
            said = [
                each for each in margins if re.search(r"[^\W\d]{5}", re.sub("<[^>]*>", "", each))
            ]
            draft = _draft("".join([text, *said]), asides)
    draft.problems += writer.problems
    return draft


def _draft(page: str, asides: Asides) -> PageDraft:
    page = re.sub(r"</(su[pb]|b)><\1>", "", page)
    return html.read(re.sub(r"</pre>\s*<pre>", "\n", page), asides)


def _length(element: Any, name: str) -> float | None:
    found = re.fullmatch(r"(-?[\d.]+)(cm|mm|in|pt)", get(element, name))
    return float(found[1]) * _POINTS[found[2]] if found else None


def _box(shape: Any) -> Box | None:
    x, y, width, height = (_length(shape, name) for name in ("x", "y", "width", "height"))
    if x is None or y is None or not width or not height:
        return None
    return Box(x, y, x + width, y + height)


def _page(styles: Any) -> Box | None:
    """The largest that any slide may be."""
    layouts = list(styles.iter("{*}page-layout-properties"))
    width, height = (
        max((_length(each, name) or 0 for each in layouts), default=0)
        for name in ("page-width", "page-height")
    )
    return Box(0, 0, width, height) if width and height else None


def _slides(body: Any, page: Box | None, writer: HtmlWriter, asides: Asides) -> PageDraft:
    deck = PageDraft("")
    for number, slide in enumerate(body.iterfind("{*}page"), 1):
        kind = writer.kind(slide)
        title, shapes = "", []
        boxes = [*map(_box, slide)]
        order = sorted(reading_order(boxes), key=lambda index: name_of(slide[index]) == "notes")
        for shape, box in ((slide[index], boxes[index]) for index in order):
            if box and page and not page.overlaps(box):
                shapes.append(f'<div class="hidden">{writer.write(shape)}</div>')
            elif get(shape, "class") == "title" and not title:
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
    return deck


def _cells(sheet: Any, writer: HtmlWriter, asides: Asides) -> Iterator[Cell]:
    hidden: list[bool] = []
    for column in sheet.iter("{*}table-column"):
        hidden += [bool(writer.kind(column))] * min(
            repeats(column, "columns-repeated"), MAX_COLUMNS
        )
    y = filled = 0
    for row in rows_of(sheet):
        cells = [*_row(row, hidden, writer, asides)]
        times = repeats(row, "rows-repeated")
        for extra in range(min(times, MAX_ROWS + 1 - filled) if cells else 0):
            yield from (cell._replace(row=y + extra) for cell in cells)
            filled += 1
        y += times


def _row(row: Any, hidden: list[bool], writer: HtmlWriter, asides: Asides) -> Iterator[Cell]:
    x = 0
    for cell in row:
        times = repeats(cell, "columns-repeated")
        if name_of(cell) == "table-cell" and len(cell):
            text = get(cell, "date-value")[:16].replace("T", " ").removesuffix(" 00:00")
            if not text and cell.find("{*}p/*") is None:
                text = " ".join(each.text or "" for each in cell.iterfind("{*}p"))
            text = text or _draft(writer.inside(cell), asides).text
            spans = repeats(cell, "rows-spanned"), repeats(cell, "columns-spanned")
            for n in range(x, min(x + times, MAX_COLUMNS + 1)):
                kind = "hidden" if any(hidden[n : n + 1]) else writer.kind(row)
                yield Cell(0, n, asides.mark(kind, text), *spans)
        x += times
