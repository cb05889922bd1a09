"""Solutions and notes that only a heading or a lead-in gives away. Every format passes here."""

import re

from tutorium.course.formats.marks import CLOSE, OPEN, PLACE
from tutorium.course.visibility.labels import TASK_LEAD, TASK_WORD, Censor, Kind, kind_of_label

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
_NUMBERED = re.compile(r"\d+[.)] ")
_LEAD_LEVEL = 7  # below every heading, so any of them ends it
_LOOK_AHEAD_LINES = 80


def without_sections(text: str, censor: Censor, *, after_task: bool, strict: bool) -> str:
    """A hidden section runs to the next heading of its rank, or the end of the box it is in."""
    lines = text.split("\n")
    kept = []
    hiding = 0  # the level of the heading that began it
    hidden_lines = boxes = 0
    numbered = False  # the task was an item of a numbered list, so the next item ends its answer
    is_aside = False  # a note that began on its label's line, which the next label ends
    for index, line in enumerate(lines):
        level, heading = _heading(lines, index)
        if hiding:
            boxes += (line == OPEN) - (line == CLOSE)
            next_task = TASK_LEAD.match(line) or (numbered and _NUMBERED.match(line))
            if (
                0 < level <= hiding
                or (boxes < 0 and hidden_lines)
                or (hiding == _LEAD_LEVEL and next_task)
                or (is_aside and _is_other_label(line, lines[index - 1]))
                or (hiding == _LEAD_LEVEL and line.startswith(PLACE) and _ends(lines, index))
            ):
                hiding = 0
            else:
                hidden_lines += line.strip() not in ("", OPEN, CLOSE)
                boxes = max(boxes, 0)
                if line.startswith(PLACE):
                    kept.append(line)
                continue
        if level:
            kind = kind_of_label(heading, strict=strict or after_task)
        else:
            kind = _lead_kind(line, lines[index - 1] if index else "", after_task)
        if censor.hides(kind):
            hiding, boxes = level or _LEAD_LEVEL, 0
            hidden_lines = int(not level and bool(line.partition(":")[2].strip("*_ ")))
            numbered = numbered and bool(hidden_lines)
            is_aside = kind == "notes" and bool(hidden_lines)
            kept.append("")
        else:
            after_task = after_task or TASK_WORD.search(line) is not None
            numbered = bool(_NUMBERED.match(line)) or (numbered and not level)
            kept.append(_without_answers(line, censor) if after_task else line)
    return "\n".join(kept)


def _without_answers(line: str, censor: Censor) -> str:
    """An answer on its question's line. Running prose may answer its own rhetorical question."""

    def answer(match: re.Match[str]) -> str:
        return "" if censor.hides(kind_of_label(match["label"])) else match[0]

    line = _BRACKETED.sub(answer, line)
    if _NUMBERED.match(line) or TASK_LEAD.match(line):
        for lead in _TRAILING.finditer(line):
            if censor.hides(kind_of_label(lead["label"])):
                return line[: lead.start()]
    return line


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


def _lead_kind(line: str, above: str, after_task: bool) -> Kind | None:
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
