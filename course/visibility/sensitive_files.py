"""Pages that look like exams, answer keys or learners' marks, and so wait for a teacher.

Their words alone are too common to go by: every syllabus has an exam and a table of points.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tutorium.course.document import Served
from tutorium.course.visibility.labels import TASK_WORD, may_be_spoilt_label, words

_EXAM = re.compile(
    r"\b(?:(?:final|practice|mock|sample)?exams?|examinations?|midterms?|mid terms?|finals|resits?"
    r"|retakes?|(?:final|class|term|chapter) tests?|(?<!\b[tzf] )tests? \d+|past papers?"
    r"|\w*klausur(?:en)?|(?:abschluss|zwischen|modul|probe|nach)?pr(?:ü|ue|u)fung(?:en)?"
    r"|klassenarbeit|\w*tent(?:ti|it)|(?:v[äa]li|loppu|kurssi)koe|^koe|\w*tentamen|(?:om)?tenta"
    r"|^prov|dugga|eksamen\w*|ex[aá]men(?:es|s)?|^partiels?|contr[ôo]le (?:continu|final|\d)"
    r"|devoir surveill[ée]|(?:^|primer |segundo )parcial(?:es)?|esam[ei]|exames?|^final(?: \d+)?$"
    r"|provas?(?! (?:por|per|de|d[aoi]) )|egzamin|kolokwium|sprawdzian|zkouška|písemka|vizsga"
    r"|s[ıi]nav[ıi]?|экзамен|контрольная|іспит|εξέταση|امتحان)\b|考试|考試|試験|고사"
)
_NO_EXAM = re.compile(  # what doctors and lawyers do
    r"\b(?:physical|clinical|medical|neurological|eye|status|pelvic|cross|direct) exam\w*"
)
_QUIZ = re.compile(  # a name that tells only beside questions
    r"\b(?:(?<!pre )quiz(?:zes)?|prelims?|toets|interro|partiels?)\b"
    r"|^(?:test|mt|make ?up|mock|contr[ôo]le|verifica|compito|vize)(?: \d+)*$"
    r"|^(?:spring|summer|autumn|fall|winter) tests?\b"
)
_ABOUT = re.compile(  # a page about an exam is not the exam
    r"\b(?:info\w*|rules|polic\w+|dates?|schedules?|tips|guides?|prep\w*|revision|review|about"
    r"|logistics|instructions|topics|faq|syllab\w+|hinweise|termine|ohjeet|regler|consignes"
    r"|modalit[ée]s|normas|fechas)\b"
)
_LOGISTICS = re.compile(
    r"(?i)\b(?:will (?:be|cover|take)|(?:is|are) (?:on|held|due)|takes? place|covers|bring|sign up"
    r"|regist|opens|closes|findet|anmeld|pidetään|ilmoittau|äger rum|anmäl|aura lieu|inscri|será"
    r"|(?:room|hall|raum|hörsaal|sali?|salle|aula)\b)"
)
_POINTS = r"(?:points?|pts?|marks?|punkte?|p|pistettä|poäng|puntos?|punti|pontos?)"
_WORTH = rf"[(\[]\d+(?:[.,]\d)? ?{_POINTS}\.?[)\]]"
_QUESTION = re.compile(
    r"(?im)^[ >*#-]*(?:\d+[a-z]?|\(?[a-h])[.)].*(?:\?|___|\bT/F)|^[ >*-]*\(?[a-d][.)] "
    rf"|{_WORTH}"
    r"|\b(?:question|problem|exercise|aufgabe|frage|tehtävä|uppgift|fråga|exercice|ejercicio"
    r"|pregunta|problema|zadanie|задача) \d"
    r"|^[ >*-]*(?:\d+[.)] +)?(?:define|explain|discuss|describe|compare|prove|derive|calculate) "
)
_PAPER = re.compile(
    r"(?im)do not (?:turn|open) (?:over|th\w+ (?:page|exam|booklet|paper))"
    r"|answer (?:all|any \w+) (?:of the )?(?:\w+ )?questions\W*$"
    r"|(?:time allowed|bearbeitungszeit|hilfsmittel|skrivtid|koeaika|tiempo disponible)\W*:"
    r"|tillåtna hjälpmedel|sallitut apuvälineet|documents (?:non )?autorisés"
    r"|durée de l.(?:épreuve|examen)|(?:tiempo|duración) del examen"
)
_TIMED = re.compile(
    r"(?i)closed.book|(?:you have|duration\W*|time(?: limit)?\W*) ?\d+ ?(?:min|h(?:ou)?rs?\b)"
)
_KEY = re.compile(
    r"\b(?:(?:grading|marking) (?:notes|guides?|keys?)"
    r"|(?:\d+|exam|test|practice) (?:key|memo)|(?<!essay )(?<!project )rubrics?"
    r"|arvosteluperusteet|rättningsmall|erwartungshorizont|bareme|barème)\b|^key$"
)
_CHOSEN = re.compile(r"(?m)^[ |*-]*(?:Q ?)?\d+[.):| -]+\(?(?:[A-Ea-eTF]|[Tt]rue|[Ff]alse)\W*$")
_ROLL = re.compile(
    r"\b(?:grade ?books?|rosters?|class ?lists?|student (?:lists?|data|records)"
    r"|\w*notenliste|teilnehmerliste|punkteliste|klasslista|osallistujalista)\b"
)
_MARKS = re.compile(
    r"\b(?:grades?|marks?|scores?|points|results?|attendance|note[ns]?|punkte|ergebnis\w*"
    r"|arvosanat?|pisteet|tulo(?:s|kset)|betyg|poäng|r[ée]sulta\w+|karakter\w*|cijfers?"
    r"|calificaci\w+|notas?|vot[oi]|ocen[ay]|známk[ay]|оценк[аи]|балл\w*|成绩|分数|成績)\b"
)
_ASSESSED = re.compile(  # other columns of a list of learners
    r"^(?:(?:hw|lab|ps|q|a|ex|blatt) ?\d+|total|percent\w*|final|gpa|accommodations?|feedback)$"
)
_STAFF_COLUMN = re.compile(r"\b(?:office|room|hours|role|sprechstunde)\b")
_EXAMPLE = re.compile(  # a lesson on tables makes up a few learners
    r"(?i)```|\b(?:sql|select|joins?|databases?|data ?frames?|pandas|primary key|normal form"
    r"|spreadsheets?|for example|example (?:table|data)|made.up|fictional)\b"
)
EXAMPLE_ROWS = 10
_SHEET_OF_MARKS = re.compile(
    r"\b(?:grades|marks|scores|attendance|students|participants|noten|arvosanat|betyg|karakterer"
    r"|cijfers|calificaciones|notas|voti|oceny|známky|оценки)\b"
)
_SHEETS = (".csv", ".tsv", ".xlsx", ".ods", ".xls")
_LEARNER = re.compile(
    r"(?:student|learner|matriculation|candidate(?= )|sis user|opiskelija|matrikel|elev|alumn[oa]"
    r"|estudiante|[ée]tudiante?|élève|pupil|schüler(?:in)?) ?(?:names?|ids?|number|no|numero"
    r"|nummer|nr)?|personnummer"
)
_PART_OF_NAME = re.compile(
    r"(?:first|last|given|family) ?name|surname|vorname|nachname|etunimi|sukunimi|apellidos?"
    r"|prénom|förnamn|efternamn"
)
_PERSON = re.compile(
    r"(?:full )?name|who|e ?mail(?: address)?|user ?name|nimi|nom|nombre|namn|nome|naam|navn"
    r"|alun[oa]|(?:imię i )?nazwisko|jméno|фио|фамилия|姓名|氏名"
)
_NAME = r"[^\W\d_a-z][^\W\d_]+(?:,? [^\W\d_a-z][\w'’.-]*){1,3}|[\w.+-]+@[\w.-]+|[a-z]?\d{6,10}"
_MARK = r"\d[\d.,/%eE+ -]*|[A-F][+-]?|(?i:pass|fail)(?:ed)?"
_NAMED_MARK = re.compile(
    rf"(?m)^[ |*-]*+(?:\d+[.)] )?({_NAME})[ |*:;,\t–-]+(?:\d[\d.,/]*|[A-F][+-]?)[\d.,/ |]*"
    rf"(?:%|{_POINTS})?[ |]*$"
)
_ANY_MARK = re.compile(_NAMED_MARK.pattern.replace(_NAME, r"[^\W\d_]{3,}"))  # by a first name
# What a syllabus gives points for.
_GRADED = re.compile(
    r"(?i)\b(?:project|paper|essay|participation|attendance|presentation|lab|report|total|final"
    r"|midterm|test|discussion|reading|credit|grade|week|chapter|unit|module|part|section"
    r"|pass|fail|excellent|good|satisfactory)s?\b"
)


def names_marks(path: str) -> bool:
    """Whether a spreadsheet's name says that it lists learners or their marks."""
    name = words(PurePosixPath(path).stem)
    is_listed = _ROLL.search(name) or _SHEET_OF_MARKS.search(name)
    return path.lower().endswith(_SHEETS) and is_listed is not None


def looks_like(path: str, title: str, text: str) -> str | None:
    """What a page may be, to follow "it looks like". `text` is what learners would get."""
    file = PurePosixPath(path)
    names = [words(file.stem), words(title)]
    folders = [words(folder) for folder in file.parent.parts if "." not in folder]
    if names_marks(path) or any(map(_ROLL.search, names + folders)) or _lists_marks(names, text):
        return "learners' marks"
    if "submissions" in folders:
        return "a learner's work"
    chosen = sum(map(len, found := _CHOSEN.findall(text)))
    if any(map(_KEY.search, names)) or (len(found) >= 5 and 4 * chosen > len(text)):
        return "an answer key"
    return "an exam" if _is_exam(names, folders, text) else None


def may_hide_a_label(page: Served) -> bool:
    """Whether a page has exercises, and a heading or a lead-in that wrong letters may have spoilt.
    If one with such letters was recognised, they are right."""
    if any(cut.guessed and not cut.text.partition("\n")[0][:20].isascii() for cut in page.cuts):
        return False
    leads = re.findall(r"(?m)^[#*_> ]*([^\n:.|]{1,40})(?:[:.]|$)", page.text)
    short = [lead.strip("*_ ") for lead in leads if lead.count(" ") < 5]
    is_numbered = any(not lead.isascii() and lead[-1].isdigit() for lead in short)
    has_work = is_numbered or TASK_WORD.search(page.text) or _QUESTION.search(page.text)
    return bool(has_work) and any(map(may_be_spoilt_label, " ".join(short).split(" ")))


def _is_exam(names: list[str], folders: list[str], text: str) -> bool:
    text = text[:50_000]
    names, folders = ([_NO_EXAM.sub("", name) for name in each] for each in (names, folders))
    questions, is_paper = len(_QUESTION.findall(text)), bool(_PAPER.search(text[:2000]))
    is_named = any(map(_EXAM.search, names + folders))
    if any(map(_ABOUT.search, names)):
        return is_named and is_paper and questions > 2
    if is_named and names[0] not in ("readme", "index"):
        return questions > 1 or is_paper or not _LOGISTICS.search(text)
    if questions > 1 and (is_named or any(map(_QUIZ.search, names + folders))):
        return True
    opening = [_NO_EXAM.sub("", words(line)) for line in text[:400].split("\n") if line.strip()][:5]
    if any(map(_ABOUT.search, opening)):
        return False
    is_headed = any(_EXAM.search(line) and line.count(" ") < 7 for line in opening)
    is_timed = _TIMED.search(text[:1000]) and len(re.findall(_WORTH, text, re.IGNORECASE)) > 1
    if not _LOGISTICS.search(text):  # else the items may be its topics
        questions = max(questions, len(re.findall(r"(?m)^\d+[.)] ", text)))
    return is_paper or bool(is_timed) or (is_headed and questions > 2)


def _lists_marks(names: list[str], text: str) -> bool:
    is_named = any(map(_SHEET_OF_MARKS.search, names))
    is_lesson = not is_named and _EXAMPLE.search(re.sub(r"(?m)^\|.*", "", text))
    for header, rows in _tables(text):
        if is_lesson and len(rows) <= EXAMPLE_ROWS:
            continue
        named = [x for x, name in enumerate(header) if _PART_OF_NAME.fullmatch(name)]
        is_roll = named[1:] and not any(map(_STAFF_COLUMN.search, header))
        if (is_roll or any(map(_LEARNER.fullmatch, header))) and header[1:] and rows:
            return True
        named += (x for x, name in enumerate(header) if _PERSON.fullmatch(name))
        patterns = _MARKS, _EXAM, _ASSESSED, TASK_WORD
        if named and any(each.search(name) for each in patterns for name in header):
            people = [row for row in rows if _is_person("".join(row[named[0] : named[0] + 1]))]
            is_marked = any(re.fullmatch(_MARK, cell) for row in people for cell in row)
            if (is_marked or "accommodation" in str(header)) and 2 * len(people) > len(rows):
                return True
    text = text[:50_000]
    found = [*_NAMED_MARK.finditer(text), *(_ANY_MARK.finditer(text) if is_named else ())]
    listed = [each[0] for each in found if _is_person(each[1])]
    is_headed = any(map(_MARKS.search, [*names, words(text[:200])]))
    return is_headed and len(listed) > 1 and 3 * sum(map(len, listed)) > len(text)


def _is_person(name: str) -> bool:
    return bool(name) and not (TASK_WORD.search(name) or _GRADED.search(name))


def _tables(text: str) -> Iterator[tuple[list[str], list[list[str]]]]:
    """Each table's header as words, and its rows. A spreadsheet's header may be its third row."""
    for table in re.findall(r"(?m)(?:^\|.*\n?){3,}", text):
        lines = table.split("\n", 40)[:40]
        rows = [[cell.strip("* ") for cell in line.split("|")[1:-1]] for line in lines if line]
        del rows[1]
        for y, row in enumerate(rows[:4]):
            if not y or len(list(filter(None, row))) > 2:
                yield [words(cell[:100]) for cell in row], rows[y + 1 :]
