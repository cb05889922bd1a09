"""Spreadsheets as tables: CSV here, and what Excel's and OpenDocument's readers share with it."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from tutorium.course.formats import PageDraft
from tutorium.course.formats.marks import plain
from tutorium.course.formats.tables import TITLE_ROWS, Cell, table
from tutorium.course.visibility.labels import Censor, kind_of_label, words

MAX_ROWS = 2000
MAX_NUMERIC_ROWS = 100
SAMPLE_ROWS = 10
MAX_COLUMNS = 200

_LEARNER = re.compile(
    r"(?:student|learner|matriculation|candidate|sis user|opiskelija|matrikel)"
    r" ?(?:names?|ids?|number|no|numero|nummer|nr)?"
    r"|(?:first|last|given|family) ?name|surname|vorname|nachname"
    r"|etunimi|sukunimi|apellidos?|prénom"
)
_PERSON = re.compile(r"(?:full )?name|e ?mail(?: address)?|user ?name|nimi|nom|nombre")
_MARK = re.compile(r"\b(?:grades?|marks?|scores?|note|punkte|arvosana|pisteet|nota)\b")

csv.field_size_limit(2**31 - 1)  # the file's own size is limited


def read(text: str, censor: Censor, extension: str) -> PageDraft:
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
    draft = draft_of([("", cells)], censor)
    if cells and cells[-1].text.endswith("\n") and text.count('"') % 2:
        draft.problems.append("a quotation mark is never closed, so its last rows are one cell")
    return draft


def _rows(text: str, delimiter: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _fit(text: str, delimiter: str) -> int:
    """How many of the first rows it cuts into the same number of columns."""
    widths = Counter(len(row) for row in islice(_rows(text[:50_000], delimiter), 50))
    return max((rows for width, rows in widths.items() if width > 1), default=0)


def draft_of(sheets: list[tuple[str, list[Cell]]], censor: Censor) -> PageDraft:
    """Each sheet is its name and cells. A reader may stop one row and column past the limits."""
    draft = PageDraft("")
    parts = []
    for name, cells in sheets:
        rows = defaultdict(list)
        for cell in cells:
            if cell.text.strip():
                rows[cell.row].append(cell)
        if not rows:
            continue
        ordered = [rows[y] for y in sorted(rows)]
        header = next((row for row in ordered[: TITLE_ROWS + 1] if len(row) > 1), ordered[0])
        if any(
            map(_heads_a_roll, [header, *(row for row in ordered[: TITLE_ROWS + 1] if row[2:])])
        ):
            draft.private = "it looks like a list of learners or their marks"
        texts = [cell.text for row in ordered for cell in row]
        is_numeric = sum(not re.search(r"[^\W\d]{2}", text) for text in texts) > 0.8 * len(texts)
        if len(ordered) > (MAX_NUMERIC_ROWS if is_numeric else MAX_ROWS):
            draft.problems.append(f"it looks like a data set, so only {SAMPLE_ROWS} rows are read")
            del ordered[SAMPLE_ROWS + 1 :]
        if any(cell.column >= MAX_COLUMNS for cell in cells if cell.text.strip()):
            draft.problems.append(f"only its first {MAX_COLUMNS} columns are read")
        answers = {cell.column for cell in header if censor.hides(kind_of_label(cell.text))}
        kept = (
            c for row in ordered for c in row if c.column < MAX_COLUMNS and c.column not in answers
        )
        is_named = name and (len(sheets) > 1 or not re.fullmatch(r"[^\W\d]+ ?1", name))  # "Sheet1"
        parts += [f"## {' '.join(name.split())}"] * bool(is_named) + [table(kept)]
    draft.text = plain("\n\n".join(parts))
    return draft


def _heads_a_roll(row: list[Cell]) -> bool:
    names = [words(cell.text[:100]) for cell in row]
    has_marks = any(map(_MARK.search, names)) and any(map(_PERSON.fullmatch, names))
    return has_marks or any(map(_LEARNER.fullmatch, names))
