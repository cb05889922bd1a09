"""Files that look like exams, answer keys or marks. Their words alone are too common to hide by."""

import re
from pathlib import PurePosixPath

from tutorium.course.visibility.labels import words

_EXAM = re.compile(
    r"\b(?:exams?|examinations?|midterms?|mid terms?|finals|resits?|retakes?|(?<!pre )quiz(?:zes)?"
    r"|(?:final|class|spring|summer|autumn|fall|winter|term|chapter) tests?|tests? \d+"
    r"|\w*klausur(?:en)?|\w*prüfung(?:en)?|\w*tent(?:ti|it)|(?:väli|loppu|kurssi)koe|\w*tentamen"
    r"|om?tenta|eksamen|ex[aá]men(?:es|s)?|partiels?|parcial(?:es)?|esam[ei]|exames?|provas?"
    r"|^final(?: \d+)?$|egzamin|kolokwium|zkouška|písemka|экзамен|контрольная)\b"
)
_ABOUT = re.compile(  # a page about an exam is not the exam
    r"\b(?:info\w*|rules|polic\w+|dates?|schedules?|tips|guides?|prep\w*|revision|review|about"
    r"|logistics|instructions|hinweise|termine|ohjeet)\b"
)
_KEY = re.compile(
    r"\b(?:rubrics?|marking|grading (?:notes|guide)|(?:\d+|exam|test) key|memo)\b|^key$"
)
_MARKS = re.compile(
    r"\b(?:grade ?books?|rosters?|class ?lists?|student (?:lists?|data|records)|submissions"
    r"|\w*notenliste|teilnehmerliste|punkteliste)\b"
)
_SHEET_OF_MARKS = re.compile(
    r"\b(?:grades|marks|scores|attendance|students|participants|noten|arvosanat|betyg|karakterer"
    r"|cijfers|calificaciones|notas|voti|oceny|známky|оценки)\b"
)
_SHEETS = (".csv", ".tsv", ".xlsx", ".ods", ".xls")
_PERSON = re.compile(
    r"(?i)\| *(?:student|(?:last |first |sur)?name|e-?mail|matrikel|nimi|nom)[^|]*\|"
)
_SCORE = re.compile(
    r"(?i)\|[^|]*\b(?:grade|marks?|score|points|note|punkte|arvosana|nota)\b[^|]*\|"
)
_EXAM_PAPER = re.compile(
    r"(?i)do not (?:turn|open) (?:over|th\w+ (?:page|exam|booklet))|time allowed:|bearbeitungszeit:"
)


def names_marks(path: str) -> bool:
    """Whether a spreadsheet's name says that it lists learners or their marks."""
    name = words(PurePosixPath(path).stem)
    is_listed = _MARKS.search(name) or _SHEET_OF_MARKS.search(name)
    return path.lower().endswith(_SHEETS) and is_listed is not None


def looks_like(path: str, title: str, text: str) -> str | None:
    """What a page may be, to follow "it looks like"."""
    file = PurePosixPath(path)
    names = [words(file.stem), words(title)]
    header = next(iter(re.findall(r"(?m)^(\|.*\|)\n\| ?:?-", text[:3000])), "")
    if (
        names_marks(path)
        or any(_MARKS.search(name) or _SHEET_OF_MARKS.fullmatch(name) for name in names)
        or any(_MARKS.search(words(folder)) for folder in file.parent.parts)
        or (_PERSON.search(header) and _SCORE.search(header))
    ):
        return "learners' marks"
    if any(_KEY.search(name) for name in names):
        return "an answer key"
    names += [words(folder) for folder in file.parent.parts if "." not in folder]
    is_named = any(map(_EXAM.search, names)) and not any(map(_ABOUT.search, names[:2]))
    return "an exam" if is_named or _EXAM_PAPER.search(text[:3000]) else None
