"""Tables as CSV or JSON, a batch of rows at a time."""

import csv
import io
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from datetime import datetime
from typing import TypeAlias

import msgspec
from msgspec import Struct

from tutorium.core.records import Attachment

Batches: TypeAlias = AsyncIterator[Sequence[Struct]]

MAX_CELL_CHARACTERS = 32_767  # Excel's limit, in UTF-16 units

_SIGNS = "=+@＝＋＠－-"
_FORMULA = re.compile(rf"[\t\r\n]|[\s\ufeff\"]*[{_SIGNS}]")
# What a spreadsheet would turn into another value, such as 1/2 into a date or 007 into 7.
_CONVERTED = re.compile(r"(?!(?:0|[1-9]\d{0,10})\Z)(?=[\d\s.,:/%$€£()eE+-]{1,40}\Z)\D*\d")
# A spreadsheet that expects the other separator ignores our quotes, and starts a cell after that
# separator and at each line. Code is full of signs in such places, so only what reads as a formula
# that could reach out is marked: a link to a program, or a call as spreadsheets write them.
_REACHING = re.compile(
    rf"""[ "]*(?:[=＝][^(`]*\(|[{_SIGNS}][^`]*?(?:
        \|[^|!]*!  # cmd|x!A0
        | (?<![\w.])[A-Z][A-Z.]+\(  # SUM(
        | \w\([^()]{{0,200}}(?:&|\b[a-zA-Z]{{1,3}}\$?\d)  # with joined text, or a cell's
    ))""",
    re.VERBOSE,
)
# By the separator that it expects, each place where it starts a cell, if a sign begins that cell.
# All that reaches out has a bracket or a bar before any backtick, and most lists' items have none.
_SIGNED_CELLS = {
    separator: re.compile(rf'[{ends}](?=([ "]*+[{_SIGNS}][^{ends}`(|]*+[(|][^{ends}]*))')
    for separator, ends in (("", r"\t\r\n"), (",", r",\t\r\n"), (";", r";\t\r\n"))
}


def _marked(start: re.Match[str]) -> str:
    return f"{start[0]}'" if _REACHING.match(start[1]) else start[0]


def _defused(text: str, separator: str) -> str:
    """After an apostrophe, a spreadsheet takes anything for text."""
    if _FORMULA.match(text) or _CONVERTED.match(text):
        text = f"'{text}"
    for ends in "", ";" if separator == "," else ",":  # a cell ends with its line, or sooner
        text = _SIGNED_CELLS[ends].sub(_marked, text)
    if len(units := text.encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
        return units[: 2 * (MAX_CELL_CHARACTERS - 1)].decode("utf-16-le", "ignore") + "…"
    return text


def _cell(value: object, separator: str) -> object:
    match value:
        case str():
            return _defused(value, separator)
        case list() if value and isinstance(value[0], Attachment):
            return _cell("\n".join(each.name for each in value), separator)
        case list():
            return _cell("\n".join(f"[{n}] {each}" for n, each in enumerate(value, 1)), separator)
        case bool():
            return int(value)  # the words for true and false depend on the spreadsheet's language
        case float():  # those who separate by semicolons write a decimal comma
            return f"{value:f}".replace(".", "," if separator == ";" else ".")
        case datetime():
            return f"{value:%Y-%m-%d %H:%M:%S}"
        case _:
            return value


def _lines(rows: Iterable[Iterable[object]], separator: str) -> bytes:
    text = io.StringIO()
    cells = ([_cell(value, separator) for value in row] for row in rows)
    csv.writer(text, delimiter=separator).writerows(cells)
    return text.getvalue().encode()


async def as_csv(shape: type[Struct], batches: Batches, separator: str) -> AsyncIterator[bytes]:
    # Without the byte order mark, Excel reads UTF-8 in a legacy code page.
    head = "\ufeff".encode() + _lines([shape.__struct_fields__], separator)
    async for batch in batches:
        yield head + _lines(map(msgspec.structs.astuple, batch), separator)
        head = b""


async def as_json(batches: Batches) -> AsyncIterator[bytes]:
    """An array of objects, with every text exactly as it is stored."""
    opening = b"["
    async for batch in batches:
        if batch:
            yield opening + b",\n".join(map(msgspec.json.encode, batch))
            opening = b",\n"
    yield b"[]\n" if opening == b"[" else b"]\n"
