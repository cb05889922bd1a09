"""A page's tables: those with rules, found by pdfplumber, and those that are only aligned."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any, TypeAlias

from tutorium.course.formats.pdf.geometry import Rect, Word, around
from tutorium.course.formats.pdf.lines import Line, lines_of, with_fractions, with_roots
from tutorium.course.formats.pdf.order import top_down, with_late_words_in_place
from tutorium.course.formats.tables import Cell

MAX_RULES = 3000  # more than this is a drawing
SLACK = 3  # points by which rules may miss each other

_Box: TypeAlias = tuple[float, float, float, float]


@dataclass(eq=False)
class Grid:
    cells: list[Cell]
    columns: list[float]  # where each begins
    left: float
    top: float
    right: float
    bottom: float


def blocks_of(words: list[Word], rules: list[Rect]) -> list[Line | Grid]:
    """The page's lines and tables. Every word is in just one of them."""
    rules = rules if len(rules) <= MAX_RULES else []
    # A fraction's parts are level with its line, so they are joined first.
    words = with_late_words_in_place(with_fractions(with_roots([*words], rules), rules))
    owners: dict[int, Grid] = {}
    for boxes in _ruled(rules):
        inside = _sorted_into([word for word in words if id(word) not in owners], boxes)
        if grid := _ruled_grid(boxes, inside):
            owners |= {id(word): grid for cell in inside.values() for word in cell}
    blocks: list[Line | Grid] = []
    loose: list[Word] = []
    for word in words:
        if (grid := owners.get(id(word))) is None:
            loose.append(word)
        elif grid not in blocks:
            blocks += [*lines_of(loose), grid]
            loose = []
    ordered: list[Line | Grid] = []
    for is_table, group in groupby(top_down(blocks + lines_of(loose)), lambda b: type(b) is Grid):
        run = list(group)
        ordered += run if is_table else _with_aligned([b for b in run if isinstance(b, Line)])
    return ordered


def _ruled(rules: list[Rect]) -> list[list[_Box]]:
    upright = sum(rule.bottom - rule.top > rule.right - rule.left for rule in rules)
    if not upright or upright == len(rules):
        return []
    from pdfplumber import table

    edges = table.merge_edges([*map(_edge, rules)], SLACK, SLACK, SLACK, SLACK)
    # Many tables have no outer rule, or none where a page break cuts them: frame each one.
    groups = {id(edge): [edge] for edge in edges}
    for crossing in table.edges_to_intersections(edges, SLACK, SLACK).values():
        one, other = groups[id(crossing["v"][0])], groups[id(crossing["h"][0])]
        if one is not other:
            one += other
            groups |= {id(edge): one for edge in other}
    tables = []
    for group in {id(group): group for group in groups.values() if len(group) > 1}.values():
        left, right = min(edge["x0"] for edge in group), max(edge["x1"] for edge in group)
        top, bottom = min(edge["top"] for edge in group), max(edge["bottom"] for edge in group)
        group += [_edge(Rect(x, top, x, bottom)) for x in (left, right)]
        group += [_edge(Rect(left, y, right, y)) for y in (top, bottom)]
        framed = table.merge_edges(group, SLACK, SLACK, SLACK, SLACK)
        tables.append(
            table.intersections_to_cells(table.edges_to_intersections(framed, SLACK, SLACK))
        )
    return sorted(tables, key=len, reverse=True)


def _edge(rule: Rect) -> dict[str, Any]:
    left, top, right, bottom = rule
    if flat := right - left > bottom - top:
        top = bottom = (top + bottom) / 2
    else:
        left = right = (left + right) / 2
    place = {"x0": left, "x1": right, "top": top, "bottom": bottom, "doctop": top}
    return place | {"width": right - left, "height": bottom - top, "orientation": "vh"[flat]}


def _sorted_into(words: list[Word], boxes: list[_Box]) -> dict[_Box, list[Word]]:
    inside = defaultdict(list)
    at_height: dict[float, list[_Box]] = {}
    for word in words:
        x, y = (word.left + word.right) / 2, word.style.y - word.style.size / 4
        if y not in at_height:
            at_height[y] = [box for box in boxes if box[1] <= y < box[3]]
        if box := next((box for box in at_height[y] if box[0] <= x < box[2]), None):
            inside[box].append(word)
    return inside


def _ruled_grid(boxes: list[_Box], inside: dict[_Box, list[Word]]) -> Grid | None:
    if len({box[0] for box in inside}) < 2 or len(inside) < len(boxes) / 6:
        return None  # a frame, or a chart's grid
    xs = sorted({x for box in boxes for x in (box[0], box[2])})
    ys = sorted({y for box in boxes for y in (box[1], box[3])})
    lines = {box: lines_of(words) for box, words in inside.items()}
    starts = [_row_starts(lines, top, is_body=top == ys[-2] and len(ys) <= 3) for top in ys[:-1]]
    rows = [0, *accumulate(1 + len(each) for each in starts)]
    cells = []
    for box, content in lines.items():
        band, column = ys.index(box[1]), xs.index(box[0])
        parts = defaultdict(list)
        for line in content:
            parts[sum(y <= line.style.y + 1 for y in starts[band])].append(line.text)
        row = rows[band]
        spans = 1 if starts[band] else rows[ys.index(box[3])] - row, xs.index(box[2]) - column
        cells += [Cell(row + n, column, "\n".join(part), *spans) for n, part in parts.items()]
    return Grid(cells, xs[:-1], xs[0], ys[0], xs[-1], ys[-1])


def _row_starts(lines: dict[_Box, list[Line]], top: float, *, is_body: bool) -> list[float]:
    """Where further rows begin between two rules. Each line of the first column begins one if
    another column keeps step with it, and either holds numbers or has rules only at its header."""
    band = [lines[box] for box in sorted(lines) if box[1] == top]
    starts = [line.style.y for line in band[0]] if band else []
    in_step = [cell for cell in band[1:] if [line.style.y for line in cell] == starts]
    has_numbers = any(not re.search(r"[^\W\d]", "".join(ln.text for ln in c)) for c in in_step)
    return starts[1:] if (is_body and in_step) or has_numbers else []


def _with_aligned(lines: list[Line]) -> list[Line | Grid]:
    blocks: list[Line | Grid] = []
    index = 0
    while index < len(lines):
        grid, used = _aligned(lines, index)
        blocks.append(grid or lines[index])
        index += used if grid else 1
    return blocks


def _is_numbered_heading(line: Line) -> bool:
    """TeX leaves a gap as wide as a column's after the number. Its bitmap fonts have no names."""
    is_numbered = len(line.chunks) == 2 and re.fullmatch(r"[\dA-Z][\d.]*", line.chunks[0].text)
    return bool(is_numbered) and (line.style.bold or not line.style.font)


def _aligned(lines: list[Line], start: int) -> tuple[Grid | None, int]:
    """The table whose header is at `start`: lines follow while each part keeps to one column."""
    if len(lines[start].chunks) < 2 or lines[start].style.mono:
        return None, 0
    if _is_numbered_heading(lines[start]):
        return None, 0
    columns = sorted([chunk.left, chunk.right] for chunk in lines[start].chunks)
    rows: list[list[tuple[list[float], str]]] = []
    whole = used = 0  # the rows, and the lines, up to the last that is surely of the table
    lowest, last_column = lines[start].style.y, columns[-1]
    for count, line in enumerate(lines[start : start + 300], 1):
        places = [
            [each for each in columns if chunk.left < each[1] + 1 and each[0] - 1 < chunk.right]
            or [[chunk.left, chunk.right]]
            for chunk in line.chunks
        ]
        is_new = [place[0] not in columns for place in places]
        if (
            not lines[start].style.y - line.style.size
            < line.style.y
            < lowest + 3.5 * line.style.size
            or any(len(place) > 1 for place in places)
            or all(is_new)
            or sum(is_new) > 1
        ):
            break
        first = places[0][0]
        wraps = (
            len(places) == 1
            and first is last_column
            and line.style.y < lowest + 1.3 * line.style.size
        )
        if not rows or (line.style.y > lowest + 1 and not wraps and first[0] <= last_column[0]):
            rows.append([])
        for chunk, (column,) in zip(line.chunks, places, strict=True):
            if column not in columns:
                columns.append(column)
            column[:] = min(column[0], chunk.left), max(column[1], chunk.right)
            rows[-1].append((column, chunk.text))
        lowest, last_column = max(lowest, line.style.y), places[-1][0]
        if len({id(column) for column, _ in rows[-1]}) > 1:
            whole, used = len(rows), count
    del rows[whole:]
    full = sum(len({id(column) for column, _ in row}) > 1 for row in rows)
    if full < (3 if len(columns) < 3 else 2) or full < 0.6 * len(rows):
        return None, 0
    columns.sort()
    texts = defaultdict(list)
    for y, row in enumerate(rows):
        for column, text in row:
            texts[y, columns.index(column)].append(text)
    cells = [Cell(y, x, "\n".join(parts)) for (y, x), parts in texts.items()]
    return Grid(
        cells, [column[0] for column in columns], *around(lines[start : start + used])
    ), used
