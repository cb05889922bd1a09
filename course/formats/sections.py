"""Solutions and notes that only a heading, a lead-in or a column's name gives away. Every format
passes here, with its code masked."""

import re
from collections.abc import Iterable, Iterator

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
    r"[*_]{0,3}(?:[:：]| [-–—=] |\.?[*_]{1,3}|\.?[\s=]*$)"
)
_ABBREVIATED = re.compile(r"[\s>*_-]{0,8}(?:(?:Ans|ANS|Sol)\.?[*_]{0,3}:|(?:Ans|Odp)\.)")
_QUERY, _REPLY, _OPTION_B = (re.compile(rf"\W{{0,4}}{each}\d*[*_]*[:.]") for each in "QAB")
_ITEM = re.compile(r"( *)(?:[-*+]|(?:\*\*)?\(?(?:\d+[a-z]?|[a-z])[.)](?:\*\*)?) ")
_OPTION = re.compile(r" *(?:[-*+]|\(?[A-Ha-h][.)]) ")
_TICK = re.compile(
    r"(?<=[-*+] )(\[[xX]\])| ?(?:[✓✔✅]\ufe0f?|(?:<-+|←) *correct\b.*"
    r"|[*_]*[(\[](?i:correct(?: answer)?|richtig|oikein|rätt|correcta)[)\]][*_]*)"
)
_ASKED_BY_LEARNERS = re.compile(
    r"(?i)\b(?:(?:can|do|may|should|will|must|am|if) I|my|due|deadlines?|office hours|the course"
    r"|whe(?:n|re) (?:is|are) the (?:exam|final|midterm|lecture|class|lab)s?)\b"
)
_REMEDY = re.compile(r"(?i)(?:(?:a|the|one|our|possible|proposed|alternative) )+solutions? *")
_OWN = re.compile(
    r"(?i)[#*_> ]*(?:(?P<example>(?:worked )?example|beispiel|esimerkki|exempel|exemple|ejemplo)"
    r"(?: [\d.]*\d)?|(?P<problem>(?:the )?(?:problem|issue|challenge))|(?P<question>question|q))"
    r"[*_]*(?:[:.]| *$)"
)
_SUM = re.compile(r"[?=]|\d ?[+x×*] ?\d")
_KEY_COLUMN = re.compile(
    r"(?i)key|ans|correct(?:[ _](?:option|choice|letter))?|expected|answer[ _]text|richtig|oikea"
)
_BRACKETED = re.compile(
    r" ?[(\[][*_]{0,3}(?P<label>\w[\w ]{1,20})[*_]{0,3}:"
    r"(?:[^()\[\]]|\([^()]*\)|\[[^\[\]]*\])*+[)\]]"
)
_TRAILING = re.compile(r"(?<=[?.!=]) +[*_]{0,3}(?P<label>\w[\w ]{1,20})[*_]{0,3}:")
_ASKS = re.compile(
    r"\?(?!\w)|[？؟]|___|^[\W\d]*(?:True or [Ff]alse|Choose|Select|Identify|Define"
    r"|Add|Count|Describe|Discuss|Draw|Estimate|Explain|Give|List|Name"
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


class _Context:
    """What the lines so far say of the next label: whether it heads an exercise's answer, or the
    page's own, as in a lecture, a worked example or an FAQ."""

    def __init__(self, about: str) -> None:
        self.after_task = TASK_WORD.search(about) is not None
        self.question: list[str] = []  # the lines since the last heading or answer
        self._is_sheet = self._has_work = sets_work(about)
        self._is_lecture = _LECTURE.search(about) is not None and not self._has_work
        self._is_syllabus = re.search(r"(?i)syllab(?:us|i)|\bsyll\b", about) is not None
        self._faq_level = 0 if is_faq(about) or (self._is_syllabus and not self._is_sheet) else None
        self._work_until = -1  # in a lecture, only what closely follows an exercise solves it
        self._shown: str | None = None  # what the page is working through itself
        self._shown_level = 0  # of an example, whose solution lies below it
        self._is_set = False  # an exercise awaits its answer, so examples are part of it

    @property
    def is_asked(self) -> bool:
        """Whether a question that learners are to answer has just been put."""
        asked = [line for line in self.question[-8:] if not _OPTION.match(line) or "?" in line]
        last = "".join(asked[-1:])
        return bool(_ASKS.search(last)) and not _ASKED_BY_LEARNERS.search(last)

    def kind(self, lines: list[str], index: int, level: int, heading: str) -> Mark | None:
        line = lines[index]
        label = heading if level else self._lead(lines, index)
        kind = kind_of_label(label)
        if kind == "notes" and self._is_syllabus and re.search(r"(?i)['’]s note\b", line):
            return None  # from the instructor, not for one
        if kind != "solutions":
            return kind
        # "Solutions", "Answer" and "A possible solution" may head a lesson's own subject.
        is_bare = not kind_of_label(label, strict=False) or _REMEDY.fullmatch(label)
        shown, self._shown = self._shown, None
        if shown and not 0 < level <= self._shown_level:
            is_answer = TASK_WORD.search(label) is not None
        elif self._is_lecture and index > self._work_until:
            is_reply = bool(level) and self.is_asked and "olution" not in label
            is_answer = is_reply or TASK_WORD.search(line[:60]) is not None
        elif is_bare and self._faq_level is not None:
            is_answer = False
        elif level:
            is_answer = not is_bare or self._has_work or _answers_something(lines, index)
        else:
            is_stressed = not is_bare and line.lstrip().startswith(("**", "__"))
            is_answer = self.after_task or is_stressed or self.is_asked
        return kind if is_answer else None

    def answered(self, end: int) -> None:
        """After one answer, the next is likely to be one too."""
        self._work_until = max(self._work_until, end) + _NEAR_LINES
        self.after_task, self.question, self._is_set = True, [], False

    def add(self, line: str, index: int, level: int) -> None:
        if not line.strip():
            return
        line = line[:2000]
        is_work, is_task = sets_work(line), TASK_LEAD.match(line.lstrip("# "))
        if is_faq(line) and len(line) < 60 and self._faq_level is None:
            self._faq_level = level or _LEAD_LEVEL
        elif (is_task and is_work and "?" not in line) or 0 < level <= (self._faq_level or 0):
            self._faq_level = None
        self._is_set |= is_work and TASK_WORD.search(line) is not None
        own = None if self._is_sheet or self._is_set else _OWN.match(line)
        if own and own.lastgroup == "example":
            self._shown, self._shown_level = "example", level or _LEAD_LEVEL
        elif own and (self._is_lecture if own.lastgroup == "question" else not self._has_work):
            self._shown, self._shown_level = own.lastgroup, 0
        elif level or is_task or (is_work and TASK_WORD.search(line)):
            self._shown = None
        if self._shown == "problem" and (is_work or _ASKS.search(line) or re.search(r"\d", line)):
            self._shown = None  # it is one to be worked out
        if self._is_lecture and is_work:
            self._work_until = max(self._work_until, index + _NEAR_LINES * (3 if level else 1))
        self.after_task = self.after_task or TASK_WORD.search(line) is not None
        self._has_work = self._has_work or is_work
        if level:
            self.question = []
        self.question.append(line)

    def _lead(self, lines: list[str], index: int) -> str:
        """The label that a line begins with, if it has one."""
        line, above = lines[index], lines[index - 1] if index else ""
        is_reply = _REPLY.match(line) and any(map(_QUERY.match, self.question[-1:]))
        if _ABBREVIATED.match(line) or (is_reply and not _OPTION_B.match(_next(lines, index))):
            return "Answer" if self.after_task else ""
        lead = _LEAD.match(line)
        if lead is None or (lead[0].rstrip().endswith(".") and above.strip()):
            return ""  # the end of a wrapped sentence
        is_wrapped = lead[1][0].islower() and (above.strip() or not lead[0].endswith(":"))
        return "" if is_wrapped else lead[1]


def with_sections(text: str, asides: Asides, about: str, inside: frozenset[Mark]) -> str:
    """Set aside each section of a kind that the text is not `inside` already. `about` is what
    leads up to the text, such as its file's name and its title."""
    lines = _with_columns(text, asides, about, inside).split("\n")
    bare = [TOKEN.sub("", line) for line in lines]
    kept, context, index = [], _Context(about), 0
    while index < len(lines):
        level, heading = _heading(bare, index)
        kind = context.kind(bare, index, level, heading)
        if kind and kind not in inside:
            section = _section(lines, bare, index, level or _LEAD_LEVEL, kind)
            if kind == "solutions" and not level:
                end = _answer_end(bare, index, section, context.question)
            else:
                end = max(section, default=index) + 1
            kept += ["", asides.mark(kind, "\n".join(lines[index:end]), guessed=True), ""]
            if kind == "solutions":
                context.answered(end)
            index = end
            continue
        line = lines[index]
        if "solutions" not in inside and _OPTION.match(line) and context.is_asked:
            line = _with_ticks(line, asides)
        context.add(bare[index], index, level)
        is_open = context.after_task and "solutions" not in inside
        kept.append(_with_answers(line, asides) if is_open else line)
        index += 1
    return "\n".join(kept)


def _next(lines: list[str], index: int) -> str:
    return next((line for line in lines[index + 1 : index + 6] if re.search(r"\w", line)), "")


def _answer_end(lines: list[str], start: int, section: Iterable[int], question: list[str]) -> int:
    """An answer with a lead-in and no heading ends within its section if the questions go on."""
    depth = len(lines[start]) - len(lines[start].lstrip())
    label = "".join(re.findall(r"[^\W\d_]+", lines[start])[:1])
    again = re.compile(rf"[\W_]*{label} ?\(?(?:\d+|[a-z]\b)?\)?[*_]*(?:[:.*：]|$)")
    is_run_in = bool(lines[start].partition(":")[2].strip("*_ "))
    is_numbered = is_run_in and any(map(_NUMBERED.match, question))
    asked = {shape: rank for shape, rank in map(_numbering, question) if rank}
    later, asking, index = list[tuple[tuple[str, ...], int]](), list[int](), start
    for index in section:
        line = lines[index]
        item, (shape, rank) = _ITEM.match(line), _numbering(line)
        if item and (len(item[1]) + 1 < depth or (is_numbered and _NUMBERED.match(line))):
            return index
        if again.match(line) and (later or asking):  # so a question lies between the two answers
            return -min(later)[1] if later else asking[-1]
        later += [(rank, -index)] * (rank > asked.get(shape, rank))
        asking += [index] * bool(_ASKS.search(line))
    return index + 1


def _numbering(line: str) -> tuple[str, tuple[str, ...]]:
    """The form of an item's number, such as "**0a.", and its rank among those of that form."""
    item = _ITEM.match(line)
    number = item[0].rstrip("* ") if item else ""
    shape = re.sub(r"\d+", "0", re.sub("[a-z]", "a", number))
    return shape, tuple(each.zfill(9) for each in re.findall(r"\d+|[a-z]", number))


def _with_ticks(line: str, asides: Asides) -> str:
    """An option without the sign that it is the right one."""
    return _TICK.sub(
        lambda sign: asides.mark("solutions", sign[0], guessed=True, blank="[ ]" * bool(sign[1])),
        line,
    )


def _answers_something(lines: list[str], heading: int) -> bool:
    """Whether a question comes just before the heading, or a list or a bare result follows it."""
    before = [line for line in lines[max(0, heading - 12) : heading] if line.strip()][-6:]
    after = _next(lines, heading)
    is_result = re.match(r"\W*(?:\d|\(?[a-z][.)] )", after) and (
        len(after) < 40 or any(map(_NUMBERED.match, before))
    )
    is_asked = any(_ASKS.search(line) and line[0] != "#" for line in before)
    return bool(is_result) or is_asked or "?" in "".join(before[-1:])


def _section(lines: list[str], bare: list[str], start: int, rank: int, kind: Mark) -> Iterator[int]:
    """Its lines after the first: up to the next heading of its rank, or the end of its box."""
    is_run_in = rank == _LEAD_LEVEL and bool(lines[start].partition(":")[2].strip("*_ "))
    has_text, boxes = is_run_in, 0
    for index in range(start + 1, len(lines)):
        line = bare[index]
        boxes += (line == OPEN) - (line == CLOSE)
        if 0 < _heading(bare, index)[0] <= rank or (boxes < 0 and has_text):
            return
        if rank == _LEAD_LEVEL and (
            TASK_LEAD.match(line)
            or (kind == "notes" and is_run_in and _is_other_label(line, bare[index - 1]))
            or (line.startswith(PLACE) and _ends(bare, index))
        ):
            return
        has_text = has_text or lines[index].strip() not in ("", OPEN, CLOSE)
        boxes = max(boxes, 0)
        yield index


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
        questions = ["".join(re.findall(r"[^|]*\?", "".join(row)[:500])) for row in full[2:]]
        in_faq |= 2 * sum(map(bool, map(_ASKED_BY_LEARNERS.search, questions))) > len(questions)
        for x, name in enumerate(rows[0]):
            column = [row[x] for row in full if x < len(row)]
            cells = "".join(column[:1] + column[2:])
            # A header may have two rows.
            names = [name, *column[2:3]] if _is_header("".join(rows[2])) else [name]
            kind = first_kind(kind_of_label(each.strip("|*_ ")) for each in names)
            is_key = _KEY_COLUMN.fullmatch(name.strip("|*_ ")) and _is_header("".join(rows[0]))
            if is_key or (name.strip("|*_ ") == "A" and re.findall(r"\w+", lines[0]) == ["Q", "A"]):
                kind = "solutions"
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
        lines = list(map("".join, rows))
        for y in range(2, len(lines)) if _is_header(lines[0]) and not in_faq else ():
            # In a table that is turned on its side, the answers are a row.
            if (kind := kind_of_label(lines[y].strip("|* ").partition("|")[0])) not in inside:
                lines[y] = asides.mark(kind, lines[y], guessed=True)
        return "\n".join(lines) + "\n" * found[0].endswith("\n")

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
    return bool(is_answer) or not is_guide or sets_work(about) or bool(_SUM.search(table))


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


def _ends(lines: list[str], page_break: int) -> bool:
    """A solution is taken to run over a page break only if the next task follows soon."""
    following = lines[page_break + 1 : page_break + _LOOK_AHEAD_LINES]
    return not any(TASK_LEAD.match(line) for line in following)
