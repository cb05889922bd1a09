"""Solutions and notes that only a heading, a lead-in or a column's name gives away. Every format
passes here, with its code masked."""

import re

from tutorium.course.document import Mark
from tutorium.course.formats.marks import CLOSE, OPEN, PLACE, TOKEN, Asides
from tutorium.course.visibility.labels import (
    TASK_LEAD,
    TASK_WORD,
    first_kind,
    is_faq,
    kind_of_label,
    sets_work,
)

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_LEAD = re.compile(
    r"""(?:[^\w(\["'“|]|_){0,8}([^\W\d_][\w .'’()]{1,50}?)"""
    r"[*_]{0,3}(?::| [-–—] |\.?[*_]{1,3}|\.?[\s=]*$)"
)
_ABBREVIATED = re.compile(r"[\s>*_-]{0,8}(?:Ans|Sol)\.?[*_]{0,3}:")
_BRACKETED = re.compile(
    r" ?[(\[][*_]{0,3}(?P<label>\w[\w ]{1,20})[*_]{0,3}:"
    r"(?:[^()\[\]]|\([^()]*\)|\[[^\[\]]*\])*+[)\]]"
)
_TRAILING = re.compile(r"(?<=[?.!=]) +[*_]{0,3}(?P<label>\w[\w ]{1,20})[*_]{0,3}:")
_ASKS = re.compile(
    r"\?(?!\w)|___|^[\W\d]*(?:Add|Count|Describe|Discuss|Draw|Estimate|Explain|Give|List|Name"
    r"|Sketch|State|Translate|Convert|Complete|Fill|Try)\b"
)
_NUMBERED = re.compile(r"\d+[.)] ")
_TABLE = re.compile(
    rf"^(?=.*\|).*+\n[ |]*+:?-[-:| ]*+\n(?:(?:(?=.*\|).*+|{TOKEN.pattern})(?:\n|\Z))+", re.MULTILINE
)
_CELL = re.compile(r"(?:\\.|[^|\\])*+\\?(?:\||$)")
_LEAD_LEVEL = 7  # below every heading, so any of them ends it
_LOOK_AHEAD_LINES = 80
_NEAR_LINES = 30
_LECTURE = re.compile(
    r"(?i)\b(?:lectures?|slides|vorlesung|folien|luento|luennot|föreläsning|diapo\w*)\b"
)


def with_sections(text: str, asides: Asides, about: str, inside: frozenset[Mark]) -> str:
    """Set aside each section of a kind that the text is not `inside` already. `about` is what
    leads up to the text, such as its file's name and its title."""
    lines = _with_columns(text, asides, about, inside).split("\n")
    bare = [TOKEN.sub("", line) for line in lines]
    kept = []
    after_task = TASK_WORD.search(about) is not None
    has_work, in_faq = sets_work(about), is_faq(about)
    numbered = False  # the task was an item of a numbered list, so the next item ends its answer
    is_lecture = _LECTURE.search(about) is not None and not has_work
    work_until = -1  # in a lecture, only what follows closely on an exercise is its solution
    index = 0
    while index < len(lines):
        line = bare[index]
        level, heading = _heading(bare, index)
        if level:
            # A bare "Solutions" or "Answer" is a lecture's own, unless it answers something.
            kind = kind_of_label(heading)
            if kind and not kind_of_label(heading, strict=False) and not has_work:
                kind = kind if not in_faq and _answers_something(bare, index) else None
        else:
            kind = _lead_kind(line, bare[index - 1] if index else "", after_task)
        if kind == "solutions" and is_lecture and index > work_until:
            kind = kind if TASK_WORD.search(line[:60]) else None  # the lecturer's own answer
        elif kind == "notes" and "syll" in about.lower() and re.search(r"['’]s note\b", line, re.I):
            kind = None  # from the instructor, not for one
        if kind and kind not in inside:
            work_until += _NEAR_LINES * (kind == "solutions")
            end = _section_end(lines, bare, index, level or _LEAD_LEVEL, kind, numbered=numbered)
            kept += ["", asides.mark(kind, "\n".join(lines[index:end]), guessed=True), ""]
            index = end
            continue
        after_task = after_task or TASK_WORD.search(line) is not None
        if is_lecture and sets_work(line[:2000]):
            work_until = max(work_until, index + _NEAR_LINES * (3 if level else 1))
        has_work, in_faq = has_work or sets_work(line[:2000]), in_faq or is_faq(line)
        numbered = bool(_NUMBERED.match(line)) or (numbered and not level)
        is_open = after_task and "solutions" not in inside
        kept.append(_with_answers(lines[index], asides) if is_open else lines[index])
        index += 1
    return "\n".join(kept)


def _answers_something(lines: list[str], heading: int) -> bool:
    """Whether a question comes just before the heading, or a list or a bare result follows it."""
    before = [line for line in lines[max(0, heading - 12) : heading] if line.strip()][-6:]
    after = next((line for line in lines[heading + 1 : heading + 6] if re.search(r"\w", line)), "")
    is_result = re.match(r"\W*(?:\d|\(?[a-z][.)] )", after) and (
        len(after) < 40 or any(map(_NUMBERED.match, before))
    )
    is_asked = any(_ASKS.search(line) and line[0] != "#" for line in before)
    return bool(is_result) or is_asked or "?" in "".join(before[-1:])


def _section_end(
    lines: list[str], bare: list[str], start: int, rank: int, kind: Mark, *, numbered: bool
) -> int:
    """A section runs to the next heading of its rank, or the end of the box that it is in."""
    is_run_in = rank == _LEAD_LEVEL and bool(lines[start].partition(":")[2].strip("*_ "))
    has_text, boxes = is_run_in, 0
    for index in range(start + 1, len(lines)):
        line = bare[index]
        boxes += (line == OPEN) - (line == CLOSE)
        if 0 < _heading(bare, index)[0] <= rank or (boxes < 0 and has_text):
            return index
        if rank == _LEAD_LEVEL and (
            TASK_LEAD.match(line)
            or (numbered and is_run_in and _NUMBERED.match(line))
            or (kind == "notes" and is_run_in and _is_other_label(line, bare[index - 1]))
            or (line.startswith(PLACE) and _ends(bare, index))
        ):
            return index
        has_text = has_text or lines[index].strip() not in ("", OPEN, CLOSE)
        boxes = max(boxes, 0)
    return len(lines)


def _with_answers(line: str, asides: Asides) -> str:
    """An answer on its question's line. Running prose may answer its own rhetorical question."""
    line = _BRACKETED.sub(
        lambda found: asides.mark(kind_of_label(found["label"]), found[0], guessed=True), line
    )
    if _NUMBERED.match(line) or TASK_LEAD.match(line):
        for lead in _TRAILING.finditer(line):
            if kind := kind_of_label(lead["label"]):
                return line[: lead.start()] + asides.mark(kind, line[lead.start() :], guessed=True)
    return line


def _with_columns(text: str, asides: Asides, about: str, inside: frozenset[Mark]) -> str:
    """A column goes whole if it is headed as answers, or if all its cells are set aside."""

    def table(found: re.Match[str]) -> str:
        lines = found[0].rstrip("\n").split("\n")
        rows = [_CELL.findall(line)[:-1] for line in lines]
        full = [row for row, line in zip(rows, lines, strict=True) if "|" in line]
        in_faq = is_faq(about) or is_faq(text[max(0, found.start() - 300) : found.start()])
        for x, name in enumerate(rows[0]):
            column = [row[x] for row in full if x < len(row)]
            cells = "".join(column[:1] + column[2:])
            # A header may have two rows.
            names = [name, *column[2:3]] if _is_header("".join(rows[2])) else [name]
            kind = first_kind(kind_of_label(each.strip("|*_ ")) for each in names)
            if kind == "solutions" and (in_faq or not _has_questions(rows[0], found[0], about)):
                kind = None
            is_named = kind is not None
            if TOKEN.search(name) and not TOKEN.sub("", cells).strip("| "):
                kind = asides.within(name)[0].kind
            if kind and kind not in inside:
                whole = "".join(each.text for each in asides.within(cells)) + TOKEN.sub("", cells)
                for row in (row for row in full if x < len(row)):
                    cell = asides.opened(row[x], kind)
                    row[x] = asides.mark(kind, cell, guessed=is_named, whole=whole)
        return "\n".join(map("".join, rows)) + "\n" * found[0].endswith("\n")

    return _TABLE.sub(table, text) if "|" in text else text


def _is_header(row: str) -> bool:
    return (
        re.search(r"(?i)\| *\**(?:questions?|frage|kysymys|fråga|pregunta)\** *\|", row) is not None
    )


def _has_questions(header: list[str], table: str, about: str) -> bool:
    """A table of problems and their solutions is as often a guide to mending faults."""
    names = " ".join(header)
    is_guide = re.search(r"(?i)\b(?:problems?|issues?|errors?|symptoms?|causes?|solutes?)\b", names)
    is_answer = re.search(r"(?i)answer|key|antwort|vastaus", names)
    return bool(is_answer) or not is_guide or sets_work(about) or bool(re.search("[?=]", table))


def _is_other_label(line: str, above: str) -> bool:
    lead = None if above.strip() else re.match(r"[*_]{0,3}([A-Z][\w ,’'&/-]{2,60})[*_]{0,3}:", line)
    return lead is not None and kind_of_label(lead[1]) is None


def _heading(lines: list[str], index: int) -> tuple[int, str]:
    line = lines[index]
    if heading := _HEADING.match(line):
        return len(heading[1]), heading[2]
    below = lines[index + 1] if index + 1 < len(lines) else ""
    if line.strip() and _UNDERLINE.fullmatch(below) and not (index and lines[index - 1].strip()):
        return (1 if "=" in below else 2), line
    return 0, ""


def _lead_kind(line: str, above: str, after_task: bool) -> Mark | None:
    if after_task and _ABBREVIATED.match(line):
        return "solutions"
    lead = _LEAD.match(line)
    if lead is None or not lead[1][0].isupper():
        return None
    if lead[0].rstrip().endswith(".") and above.strip():
        return None  # the end of a wrapped sentence
    kind = kind_of_label(lead[1])
    emphasised = line.lstrip().startswith(("**", "__")) and kind_of_label(lead[1], strict=False)
    return kind if after_task or emphasised or kind == "notes" else None


def _ends(lines: list[str], page_break: int) -> bool:
    """A solution is taken to run over a page break only if the next task follows soon."""
    following = lines[page_break + 1 : page_break + _LOOK_AHEAD_LINES]
    return not any(TASK_LEAD.match(line) for line in following)
