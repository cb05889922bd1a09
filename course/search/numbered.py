"""Parts of a course that go by a number: "exercise 3.2", "hw2", "week two", "第3章".

Passages and questions are read alike, into marks such as `homework 2`. So "hw2" finds
"Problem set 2", and "Woche 2" the folder `week-02`.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_KINDS = {
    "homework": """
        homework, home work, hw, problem set, problemset, pset, ps, assignment, assn, coursework,
        sheet, worksheet, exercise sheet, exercise set, blatt, übungsblatt, aufgabenblatt,
        hausaufgabe, kotitehtävä, tarea, devoir, домашнее задание, дз, 作业, 宿題, 과제
    """,
    "exercise": """
        exercise, excercise, exercice, exersize, ex, task, problem, question, q, challenge,
        aufgabe, übung, frage, tehtävä, tehtävän, tehtävässä, tehtävään, tehtävää, harjoitus,
        ejercicio, exercício, esercizio, opgave, övning, uppgift, zadanie, упражнение, упражнением,
        задача, задание, تمرين, अभ्यास, 练习, 習題, 练习题, 题, 演習, 問題, 연습문제
    """,
    "lab": "lab, laboratory, practical, praktikum, práctica, tp, лабораторная, 实验",
    "quiz": "quiz",
    "exam": "exam, midterm, test, klausur, koe, tentti, examen, экзамен",
    "project": "project, projekt, projekti, proyecto, projet, проект",
    "week": """
        week, wk, woche, viikko, viikon, viikolla, semana, semaine, settimana, vecka, tydzień,
        wochen, viikot, viikkojen, viikoista, veckorna,
        неделя, неделю, неделе, недели, أسبوع, الأسبوع, सप्ताह, 周, 週, 주차
    """,
    "chapter": """
        chapter, chap, ch, kapitel, luku, luvun, luvussa, capítulo, chapitre, capitolo, глава,
        главу, главе, الفصل, अध्याय, 章, 장
    """,
    "part": "part, teil, osa, osan, osassa, parte, partie, часть",
    "unit": "unit, module, einheit, modul, unidad, módulo, модуль, 单元",
    "lecture": """
        lecture, lec, lesson, session, episode, vorlesung, lektion, luento, luennon, lección,
        leçon, лекция, лекцию, урок, الدرس, 课, 課
    """,
    "section": "section, sec, §, abschnitt, sección, раздел, 节",
    "figure": """
        figure, fig, abbildung, abb, kuva, kuvan, kuvassa, figura, figur, figuur, rysunek, рисунок,
        рисунке, рис, شكل, الشكل, चित्र, 图, 図, 그림
    """,
    "slide": "slide, folie, dia, diapositiva, слайд",
    "page": "page, seite, sivu, sivulla, página, страница, 页",
}
_KIND = {name.strip(): kind for kind, names in _KINDS.items() for name in names.split(",")}
_WORK = ("exercise", "homework", "lab")
_WHOLES = ("week", "chapter", "part", "unit", "lecture", "section")
# A learner who says "chapter 2" of a course that has only weeks means week 2.
_ALIKE = (_WORK, _WHOLES, ("slide", "page"))
# "The first part of a traceback" and "my second question" name nothing in the course.
_EVERYDAY = {"part", "section", "question", "problem", "task", "test", "unit", "module", "q"}
ORDINALS = """
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth
"""
_SPELLED = {
    word: str(number)
    for words in (
        "one two three four five six seven eight nine ten eleven twelve",
        ORDINALS,
        "- ii iii iv - vi vii viii ix - xi xii",
        "一 二 三 四 五 六 七 八 九 十",
    )
    for number, word in enumerate(words.split(), 1)
    if word != "-"
}
_ORDINAL = "|".join(ORDINALS.split())
_CARDINAL = "|".join(word for word in _SPELLED if word.isascii() and word not in ORDINALS.split())
_NAME = "|".join(sorted(_KIND, key=len, reverse=True)).replace(" ", "[ _-]")
_LETTER = r"[a-zà-ÿа-я]"
_NUMBER = r"\d{1,3}(?:[.-]\d{1,3}){0,2}(?!\d)"
_NUMBERED = re.compile(
    rf"(?<!{_LETTER})(?:"
    rf"(?P<kind>{_NAME})s?(?:[ _.#:-]{{0,3}}(?:(?:no|nr|number)\.? ?)?(?P<number>{_NUMBER})"
    rf"(?:(?P<letter>[a-h])\b|(?!{_LETTER}|%))| (?P<spelled>{_CARDINAL})\b)"
    rf"|(?P<before>{_ORDINAL}|\d{{1,2}}(?=st|nd|rd|th))(?:st|nd|rd|th)? (?P<after>{_NAME})\b"
    rf")|第? ?(?P<counted>\d{{1,3}}|[一二三四五六七八九十]) ?(?P<counter>[周週章课課节页题장]|주차)"
)
_ANY_NUMBERED = re.compile(rf"\b([^\W\d_]{{3,20}})[ _#-]{{0,2}}({_NUMBER})\b")
_LEADING = re.compile(rf"\W{{0,3}}({_NUMBER})(?![^\W_])")
_DOTTED = re.compile(r"(?<![\w.])\d{1,2}(?:\.\d{1,2}){1,2}(?![\w.]\w|\w)")
_FIRST_CELL = re.compile(r"^\| *([^|\n]*?) *\|", re.MULTILINE)

BARE = "number"  # the kind of a heading such as "3.2 Queues", or of a file such as 05-loops.md


class Numbered(NamedTuple):
    kind: str
    number: str
    said: str = ""  # as it stands in the plain text
    sure: bool = True  # else it may be no part at all, as in "Python 3" or "why 3.5?"

    @property
    def mention(self) -> str:
        """The mark of a passage that speaks of this."""
        return f"{self.kind} {self.number}"

    @property
    def name(self) -> str:
        """The mark of a passage that is this, or a piece of it."""
        return f"is {self.mention}"

    @property
    def is_work(self) -> bool:
        return self.kind in _WORK

    @property
    def is_bare(self) -> bool:
        return self.kind == BARE

    @property
    def is_whole(self) -> bool:
        """Whether it is something that is read through, such as a lecture."""
        return self.kind in _WHOLES

    def alike(self) -> list["Numbered"]:
        """What else it may mean, if the course has nothing that is called exactly so."""
        kinds: tuple[str, ...] = next((group for group in _ALIKE if self.kind in group), ())
        if "week" in kinds or (kinds and "." in self.number):
            kinds = (*kinds, BARE)
        others = [Numbered(kind, self.number) for kind in kinds if kind != self.kind]
        whole = self.number.rstrip("abcdefgh")
        return [Numbered(self.kind, whole), *others] if whole != self.number else others


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def ends_with_kind(text: str) -> bool:
    """Whether a number that follows the text is that of a part, as after "Week"."""
    return _KIND.get("".join(plain(text).split()[-1:]).strip("*#|.")) not in (None, "exam")


def _number(text: str) -> str:
    return _SPELLED.get(text) or ".".join(str(int(part)) for part in re.split("[.-]", text))


def _known(text: str) -> Iterator[Numbered]:
    for found in _NUMBERED.finditer(text):
        if found["after"] in _EVERYDAY:
            continue
        name = found["kind"] or found["after"] or found["counter"]
        number = _number(found["number"] or found["spelled"] or found["before"] or found["counted"])
        yield Numbered(_KIND[re.sub("[_-]", " ", name)], number + (found["letter"] or ""), found[0])


def _any(text: str) -> list[Numbered]:
    """Also of kinds that only this course has, such as "Experiment 4"."""
    others = _ANY_NUMBERED.finditer(_NUMBERED.sub(" ", text))
    return [
        *_known(text),
        *(Numbered(each[1], _number(each[2]), each[0], sure=False) for each in others),
    ]


def _joined(found: Sequence[Numbered]) -> list[Numbered]:
    """Exercise 2 of sheet 3 is also exercise 3.2."""
    simple = [each for each in found if each.number.isdigit() and each.sure]
    return [
        Numbered("exercise", f"{outer.number}.{inner.number}")
        for inner in simple[:4]
        for outer in simple[:4]
        if inner.kind == "exercise" and outer.kind not in ("exercise", "page", "slide", "figure")
    ]


def asked_for(question: str) -> list[Numbered]:
    text = plain(question)
    found = _any(text)
    rest = _NUMBERED.sub(" ", text)
    dotted = [
        Numbered("exercise", _number(each), each, sure=False) for each in _DOTTED.findall(rest)
    ]
    return [*found, *_joined(found), *dotted]


def names_of(labels: Sequence[str]) -> set[str]:
    """The marks of a passage under these folders, file name, title and headings."""
    found = []
    for label in map(plain, labels):
        found += _any(re.sub(r"[,(] ?part \d+", "", label))  # "Grading, part 3" is no part 3
        if leading := _LEADING.match(label):
            found.append(Numbered(BARE, _number(leading[1])))
    whole = [each._replace(number=each.number.rstrip("abcdefgh")) for each in found]
    return {each.name for each in (*found, *whole, *_joined(found))}


def mentions_in(markdown: str) -> set[str]:
    """A schedule's rows count too: under the column "Week", a 2 is week 2."""
    text = plain(markdown)
    found = list(_known(text))
    kind = None
    for cell in _FIRST_CELL.findall(text):
        kind = _KIND.get(cell.strip("*_# ."), kind)
        if kind and (leading := _LEADING.match(cell)):
            found.append(Numbered(kind, _number(leading[1])))
    return {each.mention for each in found}
