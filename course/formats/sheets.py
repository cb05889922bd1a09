"""Spreadsheets as tables: CSV here, and what Excel's and OpenDocument's readers share with it."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from tutorium.course.document import Mark
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.marks import Asides, plain
from tutorium.course.formats.tables import Cell, table
from tutorium.course.visibility.labels import kind_of_label

MAX_ROWS = 2000
MAX_NUMERIC_ROWS = 100
SAMPLE_ROWS = 10
MAX_COLUMNS = 200

csv.field_size_limit(2**31 - 1)  # the file's own size is limited


class Sheet(NamedTuple):
    name: str
    cells: list[Cell]
    kind: Mark | None = None


def read(text: str, asides: Asides, extension: str) -> PageDraft:
    if named := re.match(r'"?sep=(.)"?\n', text):  # Excel's own way to say it
        delimiter, text = named[1], text[named.end() :]
    else:
        delimiter = max(
            "\t;,|" if extension == "tsv" else ";,\t|", key=lambda each: _fit(text, each)
        )
    rows = (row for row in _rows(text, delimiter) if any(row))
    cells = [
        Cell(y, x, value)
        for y, row in enumerate(islice(rows, MAX_ROWS + 1))
        for x, value in enumerate(row[: MAX_COLUMNS + 1])
    ]
    draft = draft_of([Sheet("", cells)], asides)
    if cells and cells[-1].text.endswith("\n") and text.count('"') % 2:
        draft.problems.append("a quotation mark is never closed, so its last rows are one cell")
    return draft


def _rows(text: str, delimiter: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _fit(text: str, delimiter: str) -> int:
    """How many of the first rows it cuts into the same number of columns."""
    widths = Counter(len(row) for row in islice(_rows(text[:50_000], delimiter), 50))
    return max((rows for width, rows in widths.items() if width > 1), default=0)


def draft_of(sheets: list[Sheet], asides: Asides) -> PageDraft:
    """A reader may stop one row and column past the limits."""
    draft = PageDraft("")
    parts = []
    visible = sum(not sheet.kind for sheet in sheets)
    for name, cells, kind in sheets:
        rows = defaultdict(list)
        for cell in cells:
            if cell.text.strip():
                rows[cell.row].append(cell)
        if not rows:
            continue
        ordered = [rows[y] for y in sorted(rows)]
        texts = [cell.text for row in ordered for cell in row]
        is_numeric = sum(not re.search(r"[^\W\d]{2}", text) for text in texts) > 0.8 * len(texts)
        if len(ordered) > (MAX_NUMERIC_ROWS if is_numeric else MAX_ROWS):
            draft.problems.append(f"it looks like a data set, so only {SAMPLE_ROWS} rows are read")
            del ordered[SAMPLE_ROWS + 1 :]
        if any(cell.column >= MAX_COLUMNS for cell in cells if cell.text.strip()):
            draft.problems.append(f"only its first {MAX_COLUMNS} columns are read")
        kept = (cell for row in ordered for cell in row if cell.column < MAX_COLUMNS)
        is_named = name and (
            visible > 1 or not re.fullmatch(r"[^\W\d]+ ?1|Sheet", name)
        )  # "Sheet1"
        heading = f"## {' '.join(name.split())}\n\n" * bool(is_named)
        kind = kind or (kind_of_label(name) if visible > 1 else None)
        parts.append(asides.mark(kind, plain(heading + table(kept))))
    draft.text = "\n\n".join(parts)
    return draft
