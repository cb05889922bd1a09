"""The exercises that a learner's work may be checked against, and which one a message is about.

Pure. An exercise is found by what learners can read and by its number, never by its solution.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tutorium.course.document import Served
from tutorium.course.entry import digest_of
from tutorium.course.material import Exercise, Passage
from tutorium.course.search.numbered import Numbered, asked_for, names_of
from tutorium.course.search.terms import words_of
from tutorium.course.visibility.cuts import as_markdown
from tutorium.course.visibility.decision import Verdict
from tutorium.course.visibility.labels import kind_of_label

STATEMENT_CHARACTERS = 4_000

_CODE = r"(?ms:^```.*?^```)"
_HEADING = re.compile(rf"{_CODE}|(?m:^#+ (.+))")
# How a list of several solutions begins each, the surest first.
_LABELS = (
    re.compile(
        rf"{_CODE}|(?m:^(?:#+ |\*\*)?((?!Step)[^\W\d]+(?: \w+){{0,2}} \d+[\w.]*)(?:[*:)]|$))"
    ),
    re.compile(rf"{_CODE}|(?m:^(?:#+ |\*\*)?(\d+(?:\.\d+)*)[.)])"),
)
_ITEM = re.compile(r"\d+(?:\.\d+)*")


def exercises_in(verdicts: Iterable[Verdict]) -> tuple[Exercise, ...]:
    found: list[Exercise] = []
    for each in verdicts:
        if each.solutions != "check" or each.page is None:
            continue
        if each.is_sheet and each.state != "read":
            found += _listed(each, _whole(each.page), "", _LABELS)
        elif each.state == "read":
            found += _within_page(each, each.page)
    return tuple(found)


def _whole(page: Served) -> str:
    """With its solutions back in their places."""
    text = page.text
    for cut in reversed(page.cuts):
        if cut.kind == "solutions":
            text = f"{text[: cut.at]}\n\n{cut.text}\n\n{text[cut.at :]}"
    return text


def _exercise(verdict: Verdict, place: object, label: str, task: str, solution: str) -> Exercise:
    entry, title = verdict.entry, verdict.page.title if verdict.page else ""
    names = names_of([*entry.path.split("/"), title, label])
    task = task.strip()[-STATEMENT_CHARACTERS:]
    return Exercise(digest_of(entry.id, place), entry.path, frozenset(names), task, solution)


def _within_page(verdict: Verdict, page: Served) -> Iterator[Exercise]:
    """An exercise runs from its heading to its solution. After an earlier solution under that
    heading, it is the next one."""
    headings = [each for each in _HEADING.finditer(page.text) if each[1]]
    previous = 0
    for number, cut in enumerate(each for each in page.cuts if each.kind == "solutions"):
        solution = as_markdown(page.text, cut)
        if (word := solution.strip("|*: ")).isalpha() and kind_of_label(word):
            continue  # the head of a column of answers
        if several := list(_listed(verdict, solution, page.text, _LABELS[:1], at_least=2)):
            yield from several
            continue
        heading = next((each for each in reversed(headings) if each.start() < cut.at), None)
        start = max(previous, heading.start() if heading else 0)
        task, previous = page.text[start : cut.at], cut.at
        first_line = task.strip().lstrip("#*| ").partition("\n")[0][:60]
        if _ITEM.match(first_line):
            first_line = f"exercise {first_line}"
        label = f"{heading[1] if heading else ''} {first_line}"
        yield _exercise(verdict, number, label, task, solution)


def _listed(
    verdict: Verdict, text: str, task: str, labels: Sequence[re.Pattern[str]], at_least: int = 0
) -> Iterator[Exercise]:
    """Each numbered solution of a list. One that has no numbers is a single solution."""
    found = ([each for each in label.finditer(text) if each[1]] for label in labels)
    starts = next((each for each in found if len(each) > 1), [])
    if not starts and not at_least:
        yield _exercise(verdict, "", "", task, text)
    for start, end in pairwise([*starts, None]):
        if start and (item := _ITEM.search(start[1])):
            solution = text[start.start() : end.start() if end else None]
            yield _exercise(verdict, start[1], f"exercise {item[0]}", task, solution)


def _is_another(part: Numbered, exercise: Exercise) -> bool:
    """As homework 2 is, for an exercise of homework 3."""
    same_kind = {name for name in exercise.names if name.startswith(f"is {part.kind} ")}
    return bool(same_kind) and part.name not in same_kind


def exercise_meant(
    exercises: Sequence[Exercise], message: str, found: Sequence[Passage], reading: str | None
) -> Exercise | None:
    """`found` is what search gives for the message, and `reading` the path of the open page."""
    parts = [each for each in asked_for(message) if each.sure]
    named = {other.name for each in parts for other in (each, *each.alike())}
    numbers = {each.name for each in parts if each.kind == "exercise"}
    said, best = set(words_of(message)), found[0] if found else None
    labels = [*best.page.path.split("/"), best.page.title, best.heading or ""] if best else []
    near = names_of(labels)

    def score(exercise: Exercise) -> float:
        own = {name for name in exercise.names if name.startswith("is exercise")}
        if numbers and own and not numbers & own:
            return 0
        if any(_is_another(each, exercise) for each in parts if each.kind != "exercise"):
            return 0
        words = set(words_of(exercise.task))
        is_found = best is not None and best.page.path == exercise.path
        evidence = len(named & exercise.names) + len(near & exercise.names) / 2
        evidence += is_found + (exercise.path == reading) / 2
        in_passage = len(words & set(words_of(best.text))) if best and is_found else 0
        return evidence and evidence + (2 * len(words & said) + in_passage) / (len(words) + 5)

    chosen = max(exercises, key=score, default=None)
    return chosen if chosen and score(chosen) else None
