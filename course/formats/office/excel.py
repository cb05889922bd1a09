"""Excel workbooks. A cell is read as it is shown, but dates are written as 2031-02-10."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText

from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.colours import WHITE, blends
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.marks import Asides, plain
from tutorium.course.formats.notation import in_font, script, struck
from tutorium.course.formats.sheets import Sheet, draft_of
from tutorium.course.formats.tables import Cell

warnings.filterwarnings("ignore", module="openpyxl")  # of features that it could not save again

_UNCALCULATED = re.compile(rb"</f>(?:<v\s*/>|<v></v>)?</c>")
_MARKS = {"superscript": "^", "subscript": "_"}


def read(data: bytes, asides: Asides) -> PageDraft:
    problems = []
    with open_archive(data) as archive:
        for name in archive.namelist():
            if re.search(r"worksheets/[^/]*\.xml$", name):
                cells = re.sub(
                    rb'<c [^<>]*t="str".*?</c>', b"", archive.read(name)
                )  # may well be empty
                if _UNCALCULATED.search(cells):
                    problems.append("some formulas have no saved result; open it and save it again")
            elif re.search(r"drawings/drawing\d+\.xml$", name) and b"Anchor" in archive.read(name):
                problems.append("it has charts, pictures or text boxes, which are not read")
    book = openpyxl.load_workbook(
        io.BytesIO(data), data_only=True, rich_text=True, keep_links=False
    )
    sheets = [
        Sheet(
            each.title, [*_cells(each, asides)], None if each.sheet_state == "visible" else "hidden"
        )
        for each in book.worksheets
    ]
    draft = draft_of(sheets, asides)
    draft.problems += problems
    return draft


def _cells(sheet: Any, asides: Asides) -> Iterator[Cell]:
    spans = {(each.min_row, each.min_col): each.size for each in sheet.merged_cells.ranges}
    rows = {y for y, row in sheet.row_dimensions.items() if row.hidden}
    hidden = [each for each in sheet.column_dimensions.values() if each.hidden]
    columns = {x for each in hidden for x in range(each.min, each.max + 1)}
    # `iter_rows` would make a cell of every gap, and one stray cell can leave a billion gaps.
    for (y, x), cell in sheet._cells.items():
        if cell.value is not None:
            size = spans.get((y, x), {})
            text = in_font(_text(cell.value, cell.number_format), cell.font.name or "")
            text = struck(text, bool(cell.font.strike) and not isinstance(cell.value, CellRichText))
            if cell.hyperlink and (address := cell.hyperlink.target) and address != text:
                text = f"[{text}]({address})"
            if cell.comment:
                text += asides.mark("hidden", plain(f" ({cell.comment.text})"))
            if y in rows or x in columns or _is_invisible(cell):
                text = asides.mark("hidden", plain(text))
            yield Cell(y, x - 1, text, size.get("rows", 1), size.get("columns", 1))


def _is_invisible(cell: Any) -> bool:
    """Whether it has a format that shows nothing, or the colour of its fill."""

    def rgb(colour: Any) -> str | None:
        if colour is None or colour.tint:
            return None
        if colour.type == "rgb":
            return str(colour.rgb[-6:])
        return {("theme", 0): WHITE, ("theme", 1): "000000"}.get((colour.type, colour.value))

    sheet = cell.parent
    # A table's style, or a rule, may fill the cell.
    paper = None if sheet.tables or sheet.conditional_formatting else WHITE
    fill = getattr(cell.fill, "patternType", "gradient")
    ground = rgb(cell.fill.fgColor) if fill == "solid" else None if fill else paper
    return bool(cell.number_format == ";;;") or blends(rgb(cell.font.color), ground)


def _text(value: Any, look: str) -> str:
    match value:
        case CellRichText():
            text = ""
            for run in reversed(value):
                font = getattr(run, "font", None)
                mark = _MARKS.get(getattr(font, "vertAlign", ""))
                part = struck(str(run), bool(getattr(font, "strike", False)))
                text = (script(mark, part, text) if mark else part) + text
            return text
        case datetime.datetime():
            return value.isoformat(" ", "minutes").removesuffix(" 00:00")
        case datetime.time():
            return value.isoformat("seconds" if value.second else "minutes")
        case datetime.timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, look.partition(";")[0])
    return str(value)


def _number(value: float, look: str) -> str:
    """With the decimals, and the unit or currency, that its format gives it."""
    look = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r'"\1"', look)
    found = re.fullmatch(r'((?:"[^"]*"|[^0#])*)([0#,]+)(?:\.([0#]+))?((?:"[^"]*"|[^0#E/])*)', look)
    if found is None:
        return f"{value:.12g}"
    before, after = (re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", found[n]) for n in (1, 4))
    value *= 100 if "%" in re.sub(r'"[^"]*"', "", found[4]) else 1
    # Python would round a half to even, and Excel rounds it up.
    whole, point, decimals = f"{value * (1 + 1e-14):.{len(found[3] or '')}f}".partition(".")
    return f"{before}{whole.zfill(found[2].count('0'))}{point}{decimals}{after}"
