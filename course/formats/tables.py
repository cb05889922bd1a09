"""Tables of every format, as Markdown. A passage may hold only some rows, so each row stands alone:
a merged cell's text is in every row that it covers."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tutorium.course.document import LeftOut
from tutorium.course.formats.notation import prose

MAX_CELLS = 500_000
MAX_SPAN = 1000  # rows or columns that one cell covers
TITLE_ROWS = 5
REPEATED_CHARS = 200  # a longer text is not said again for each row
REPEATED_ACROSS_CHARS = 60  # nor for each column
_FORMULA = re.compile(r"\$(?=\S)[^$`]+(?<=\S)\$(?!\d)")


class Cell(NamedTuple):
    row: int
    column: int
    text: str
    rows: int = 1
    columns: int = 1


def table_of_rows(rows: Iterable[Sequence[str]]) -> str:
    return table(Cell(y, x, text) for y, row in enumerate(rows) for x, text in enumerate(row))


def _bars_by_name(formula: re.Match[str]) -> str:
    """Escaped for the table, a single bar would read as TeX's double one."""
    return formula[0].replace("\\|", "\\Vert{}").replace("|", "\\vert{}")


def table(cells: Iterable[Cell]) -> str:
    """The first row is the header. Rows and columns in which no text begins are left out."""
    filled = [cell for cell in cells if cell.text.strip()]
    rows = {y: n for n, y in enumerate(sorted({cell.row for cell in filled}))}
    columns = {x: n for n, x in enumerate(sorted({cell.column for cell in filled}))}
    if len(rows) * len(columns) > MAX_CELLS:
        raise LeftOut(f"it has a table of more than {MAX_CELLS:,} cells")
    grid = [[""] * len(columns) for _ in rows]
    for cell in filled:
        text = _FORMULA.sub(_bars_by_name, " ".join(cell.text.split())).replace("|", "\\|")
        down = [rows[y] for y in range(cell.row, cell.row + min(cell.rows, MAX_SPAN)) if y in rows]
        across = [
            columns[x]
            for x in range(cell.column, cell.column + min(cell.columns, MAX_SPAN))
            if x in columns
        ]
        if len(across) == len(columns) or len(text) > REPEATED_ACROSS_CHARS:
            del across[1:]
        for y in down:
            for x in across:
                grid[y][x] = text if y == down[0] or len(text) <= REPEATED_CHARS else "(as above)"
    if not grid:
        return ""
    top = next((y for y, row in enumerate(grid[: TITLE_ROWS + 1]) if not _is_title(row)), 0)
    titles = [f"{prose(' '.join(row).strip())}\n\n" for row in grid[:top]]
    grid.insert(top + 1, ["---"] * len(columns))
    return "".join(titles) + "\n".join(f"| {' | '.join(row)} |" for row in grid[top:])


def _is_title(row: list[str]) -> bool:
    """A line above the header, such as "Spring term" or "Course: | Algebra"."""
    return not any(row[2 if row[0].endswith(":") and len(row) > 2 else 1 :])
