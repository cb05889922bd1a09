"""Which page is the task of a sheet of solutions, and so whether work can be checked by it. Pure.

A sheet is used only while learners have its task. Otherwise they could try answers to next week's.
"""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from tutorium.course.search.numbered import names_of
from tutorium.course.visibility.decision import Verdict
from tutorium.course.visibility.labels import TASK_WORD, kind_of_path

CODE = r"(?ms:^```.*?^```)"
HEADING = re.compile(rf"{CODE}|(?m:^#+ (.+))")

_WORK = ("homework", "exercise", "lab", "quiz", "exam", "project")
_WHOLES = ("week", "chapter", "part", "unit", "lecture")


def is_hidden_sheet(verdict: Verdict) -> bool:
    return verdict.is_sheet and verdict.state != "read"


class _Name(NamedTuple):
    """What a file's path and title call it."""

    verdict: Verdict
    numbers: set[tuple[str, str]]  # such as ("homework", "2")
    words: set[str]
    is_task: bool


def _numbers(labels: Sequence[str]) -> set[tuple[str, str]]:
    parts = (name.removeprefix("is ").rpartition(" ") for name in names_of(labels))
    return {(kind, number) for kind, _, number in parts}


def _words(labels: Sequence[str]) -> set[str]:
    """But for those that say "solutions"."""
    found = re.findall(r"[^\W\d_]+|\d+", " ".join(labels).lower())
    return {word.lstrip("0") or "0" for word in found if not kind_of_path(word)}


def _name(verdict: Verdict) -> _Name:
    path = PurePosixPath(verdict.entry.path)
    labels = [*path.parent.parts, path.stem, verdict.page.title if verdict.page else ""]
    words = _words(labels)
    numbers = {each for each in _numbers(labels) if each[0] in _WORK + _WHOLES}
    is_task = any(kind in _WORK for kind, _ in numbers) or any(map(TASK_WORD.match, words))
    return _Name(verdict, numbers, words, is_task)


def waiting_sheets(verdicts: Sequence[Verdict]) -> dict[str, str | None]:
    """The sheets that are set to `check`, but whose task learners do not have. Each comes with the
    path of its task, or None if the course has no such page."""
    sheets = [_name(v) for v in verdicts if v.solutions == "check" and is_hidden_sheet(v)]
    pages = [_name(v) for v in verdicts if sheets and not v.is_sheet and v.state != "skipped"]
    waiting: dict[str, str | None] = {}
    for sheet in sheets:
        tasks = _tasks_of(sheet, pages)
        served = {_bare(each) for each in tasks if each.state == "read"}  # hw2.pdf for hw2.tex
        withheld = [each.entry.path for each in tasks if _bare(each) not in served]
        if withheld or not tasks:
            waiting[sheet.verdict.entry.path] = next(iter(withheld), None)
    return waiting


def _bare(verdict: Verdict) -> PurePosixPath:
    return PurePosixPath(verdict.entry.path).with_suffix("")


def _tasks_of(sheet: _Name, pages: Sequence[_Name]) -> list[Verdict]:
    """The pages that are named most like it, or else those with a heading that is."""
    needed = {each for each in sheet.numbers if each[0] in _WORK} or sheet.numbers
    digits = {word for word in sheet.words if word.isdigit()}
    folder = PurePosixPath(sheet.verdict.entry.path).parent

    def agrees(page: _Name) -> bool:  # week 1's exercise 3 is not week 2's
        kinds = {kind for kind, _ in sheet.numbers - page.numbers}
        return not any(kind in kinds for kind, _ in page.numbers - sheet.numbers)

    def is_named(page: _Name) -> bool:
        if needed:
            return needed <= page.numbers
        if not sheet.words:  # it is called only "solutions"
            return PurePosixPath(page.verdict.entry.path).parent == folder
        return digits <= page.words and bool(sheet.words & page.words)

    def has_heading(page: _Name) -> bool:
        text = page.verdict.page.text if page.verdict.page and needed else ""
        headings = [each[1] for each in HEADING.finditer(text) if each[1]]
        return bool(headings) and needed <= page.numbers | _numbers(headings)

    def likeness(page: _Name) -> tuple[int, bool, int, int]:
        numbers, words = sheet.numbers & page.numbers, sheet.words & page.words
        extra = len(_words([_bare(page.verdict).name]) - words)
        return len(numbers), page.is_task and bool(needed), len(words), -extra

    pages = [*filter(agrees, pages)]
    found = [*filter(is_named, pages)] or [*filter(has_heading, pages)]
    best = max(map(likeness, found), default=None)
    return [each.verdict for each in found if likeness(each) == best]
