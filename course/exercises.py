"""The exercises that a learner's work may be checked against, and which one a message is about.

Pure. An exercise is found by what learners can read and by its number, never by its solution.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from tutorium.course.document import Served
from tutorium.course.entry import digest_of
from tutorium.course.material import Exercise, Passage
from tutorium.course.search.numbered import asked_for, names_of
from tutorium.course.search.terms import words_of
from tutorium.course.sheets import CODE, HEADING, is_hidden_sheet, waiting_sheets
from tutorium.course.visibility.cuts import as_markdown
from tutorium.course.visibility.decision import Verdict
from tutorium.course.visibility.labels import kind_of_label

STATEMENT_CHARACTERS = 4_000
PASSAGES = 3  # of those that search finds, the best, which may be the exercise
FOUND_SHARE = 0.7  # of their words that a passage and an exercise then have in common

# How a list of several solutions begins each, the surest first.
_LABELS = (
    re.compile(
        rf"{CODE}|(?m:^(?:#+ |\*\*)?((?!Step)[^\W\d]+(?: \w+){{0,2}} \d+[\w.]*)(?:[*:)]|$))"
    ),
    re.compile(rf"{CODE}|(?m:^(?:#+ |\*\*)?(\d+(?:\.\d+)*)[.)])"),
)
_ITEM = re.compile(r"\d+(?:\.\d+)*")


def exercises_in(verdicts: Sequence[Verdict]) -> tuple[Exercise, ...]:
    found: list[Exercise] = []
    waiting = waiting_sheets(verdicts)
    for each in verdicts:
        if each.solutions != "check" or each.page is None or each.entry.path in waiting:
            continue
        if is_hidden_sheet(each):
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
    headings = [each for each in HEADING.finditer(page.text) if each[1]]
    previous, cuts = 0, (each for each in page.cuts if each.kind == "solutions")
    for number, (at, together) in enumerate(groupby(cuts, lambda cut: cut.at)):
        solution = "\n\n".join(as_markdown(page.text, cut) for cut in together)
        if (word := solution.strip("|*: ")).isalpha() and kind_of_label(word):
            continue  # the head of a column of answers
        # Where a page has several exercises, "Solution 1" and "Solution 2" are two ways to one.
        is_only = not previous and all(cut.at <= at for cut in page.cuts)
        if is_only and (several := [*_listed(verdict, solution, page.text, _LABELS[:1], 2)]):
            yield from several
            continue
        heading = next((each for each in reversed(headings) if each.start() < at), None)
        start = max(previous, heading.start() if heading else 0)
        task, previous = page.text[start:at], at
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


def _apart(names: Iterable[str]) -> tuple[set[str], set[str]]:
    """The names of exercises, and those of what holds them, such as a week or a homework."""
    own = {name for name in names if name.startswith("is exercise ")}
    return own, set(names) - own


def exercise_meant(
    exercises: Sequence[Exercise], message: str, found: Sequence[Passage], reading: str | None
) -> Exercise | None:
    """`found` is what search gives for the message, and `reading` the path of the open page.

    A number alone is not enough, since another page's exercise may have it too.
    """
    parts = [each for each in asked_for(message) if each.sure]
    numbers, places = _apart({each.name for each in parts})
    alike = {other.name for each in parts if each.name in places for other in each.alike()}
    said = set(words_of(message))
    passages = [(each.page.path, set(words_of(each.text))) for each in found[:PASSAGES]]
    labels = [*(reading or "").split("/")]
    for best in found[:1]:
        labels += *best.page.path.split("/"), best.page.title, best.heading or ""
    numbers_near, places_near = _apart(names_of(labels))

    def score(exercise: Exercise) -> float:
        own, around = _apart(exercise.names)
        is_named = bool(around & (places | alike))
        if (numbers and own and not numbers & own) or (places and around and not is_named):
            return 0
        words = set(words_of(exercise.task))
        shares = (
            len(words & theirs) / (min(len(words), len(theirs)) + 1)
            for path, theirs in passages
            if path == exercise.path
        )
        is_found = max(shares, default=0) >= FOUND_SHARE
        is_beside = bool(around & places_near if around else numbers & own) and not words
        heading = HEADING.match(exercise.task)
        title = set(words_of(heading[1] or "")) if heading and not own else set()
        is_titled = len(title) > 1 and title <= said
        located = is_named + is_found + is_beside + 2 * is_titled + (exercise.path == reading)
        numbered = len(own & numbers) + len(own & numbers_near) / 2 + len(around & places)
        return located and located + numbered + 3 * len(words & said) / (len(words) + 5)

    chosen = max(exercises, key=score, default=None)
    return chosen if chosen and score(chosen) else None
