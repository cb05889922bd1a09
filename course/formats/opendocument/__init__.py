"""LibreOffice's texts, slides and spreadsheets."""

import re
from collections.abc import Iterator
from typing import Any

from tutorium.course.document import LeftOut
from tutorium.course.formats import PageDraft, html
from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.marks import PLACE
from tutorium.course.formats.office.parts import name_of, parse
from tutorium.course.formats.opendocument.styles import Styles, get
from tutorium.course.formats.opendocument.writer import HtmlWriter, repeats, rows_of
from tutorium.course.formats.sheets import MAX_COLUMNS, MAX_ROWS, draft_of
from tutorium.course.formats.tables import Cell
from tutorium.course.visibility.labels import Censor


def read(data: bytes, censor: Censor) -> PageDraft:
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
        writer = HtmlWriter(
            archive, Styles(*roots), censor, is_deck=name_of(body) == "presentation"
        )
        if name_of(body) == "spreadsheet":
            shown = [sheet for sheet in body.iterfind("{*}table") if not writer.hides(sheet)]
            draft = draft_of(
                [(get(each, "name"), [*_cells(each, writer)]) for each in shown], censor
            )
        elif name_of(body) == "presentation":
            draft = _slides(body, writer, censor)
        else:
            text = writer.inside(body)
            margins = dict.fromkeys(map(writer.inside, roots[0].iterfind(".//{*}master-page/*")))
            said = [
                each for each in margins if re.search(r"[^\W\d]{5}", re.sub("<[^>]*>", "", each))
            ]
            draft = _draft("".join([text, *said]), censor)
    draft.problems += writer.problems
    return draft


def _draft(page: str, censor: Censor) -> PageDraft:
    page = re.sub(r"</(su[pb]|b)><\1>", "", page)
    return html.read(re.sub(r"</pre>\s*<pre>", "\n", page), censor)


def _slides(body: Any, writer: HtmlWriter, censor: Censor) -> PageDraft:
    deck = PageDraft("")
    for number, slide in enumerate(body.iterfind("{*}page"), 1):
        if writer.hides(slide):
            continue
        title, shapes = "", []
        for shape in slide:
            if get(shape, "class") == "title" and not title:
                title = " ".join(_draft(writer.write(shape), censor).text.replace("**", "").split())
            elif name_of(shape) == "notes":
                if "".join(shape.itertext()).strip() and not censor.hides("notes"):
                    shapes.append(writer.inside(shape))
            elif get(shape, "class") != "page-number":
                shapes.append(writer.write(shape))
        content = _draft("".join(shapes), censor)
        deck.title = deck.title or title
        deck.text += (
            f"{PLACE}slide {number}\n\n## {title or f'Slide {number}'}\n\n{content.text}\n\n"
        )
        deck.problems += content.problems
    return deck


def _cells(sheet: Any, writer: HtmlWriter) -> Iterator[Cell]:
    hidden: list[bool] = []
    for column in sheet.iter("{*}table-column"):
        hidden += [writer.hides(column)] * min(repeats(column, "columns-repeated"), MAX_COLUMNS)
    y = filled = 0
    for row in rows_of(sheet):
        cells = [] if writer.hides(row) else [*_row(row, hidden, writer)]
        times = repeats(row, "rows-repeated")
        for extra in range(min(times, MAX_ROWS + 1 - filled) if cells else 0):
            yield from (cell._replace(row=y + extra) for cell in cells)
            filled += 1
        y += times


def _row(row: Any, hidden: list[bool], writer: HtmlWriter) -> Iterator[Cell]:
    x = 0
    for cell in row:
        times = repeats(cell, "columns-repeated")
        if name_of(cell) == "table-cell" and len(cell):
            text = get(cell, "date-value")[:16].replace("T", " ").removesuffix(" 00:00")
            if not text and cell.find("{*}p/*") is None:
                text = " ".join(each.text or "" for each in cell.iterfind("{*}p"))
            text = text or html.to_markdown(writer.inside(cell), writer.problems)
            spans = repeats(cell, "rows-spanned"), repeats(cell, "columns-spanned")
            columns = range(x, min(x + times, MAX_COLUMNS + 1))
            yield from (Cell(0, n, text, *spans) for n in columns if not any(hidden[n : n + 1]))
        x += times
