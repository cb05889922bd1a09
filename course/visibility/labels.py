"""The words by which authors mark what learners must not see, in the main European languages.

Every format asks here, so a class, a tag, a heading and a file name are judged alike.
"""

import html
import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import PurePosixPath

from tutorium.course.document import Mark


def _ascii(word: str) -> str:
    return re.sub("[^a-z]", "", word)


def _any_of(listed: str) -> str:
    """A pattern for these words, also as they are typed without accents in file names."""
    bare = "".join(
        each for each in unicodedata.normalize("NFD", listed) if not unicodedata.combining(each)
    )
    bare = unicodedata.normalize("NFC", bare).translate(str.maketrans("øłı", "oli"))
    return "|".join(sorted({*listed.split(), *bare.split()}, key=lambda each: (-len(each), each)))


# These are also the subject of many a lecture.
_MIXTURE = _any_of(
    "solution solución solució solução soluzione soluție soluţie lösung lösning løsning oplossing"
)
_MIXTURES = _any_of(
    "solutions soluciones solucions soluções soluzioni soluții soluţii lösungen lösningar"
    " løsninger oplossingen"
)
_SOLUTION = (
    r"(?:model|sample|homework|exam|exercise|quiz|muster|beispiel|klausur|übungs|aufgaben)?"
    r"(?:solutions?|l(?:ö|oe|o)sung(?:en)?)|solns?|l(?:ö|oe)sungs(?:vorschl|hinweis|skizz|bl)\w*"
    r"|\w{0,9}(?:答案|解答)|정답|الحل|حلول"
    r"|(?:malli|esimerkki)?ratkaisut?|malli(?:vastaus|vastaukset)"
    r"|answer ?(?:keys?|sheets?)|mark(?:ing)? ?schemes?|cevap anahtar[ıi]|klucz odpowiedzi"
    rf"|розв ?яз(?:ок|ки|ання)|{_MIXTURE}|{_MIXTURES}|"
) + _any_of(
    "corrigé corrigés solucionario gabarito gabaritos svolgimento svolgimenti"
    " uitwerking uitwerkingen modeloplossing modelantwoord antwoordmodel"
    " facit fasit lösningsförslag løsningsforslag svarsförslag"
    " rozwiązanie rozwiązania řešení riešenie riešenia rješenje rješenja rešenje rešitev rešitve"
    " megoldás megoldások megoldása megoldókulcs rezolvare rezolvări barem lahendus lahendused"
    " решение решения λύση λύσεις çözüm çözümü çözümler çözümleri"
)
_ANSWERS = r"answers?|antwort(?:en)?|vastaus|vastaukset|" + _any_of(
    "réponses respuestas respostas risposte antwoorden odpowiedzi odpovědi válaszok răspunsuri"
    " ответы відповіді απαντήσεις cevaplar"
)
# In a name these are often the subject, as in "respuesta en frecuencia". Only a label counts.
_ANSWER = f"{_ANSWERS}|" + _any_of(
    "réponse respuesta resposta risposta antwoord svar odpowiedź odpověď válasz răspuns"
    " ответ відповідь απάντηση cevap resolução odp الجواب الإجابة"
)
_STAFF = (
    r"(?:instructor|teacher|speaker|presenter|trainer|lecturer|facilitator|tutor|staff|ta)(?:s| s)?"
)
_NOTES = (
    rf"{_STAFF} ?(?:notes?|only|guide|manual|version|copy)"
    rf"|(?:notes? )?(?:for|to) (?:the )?{_STAFF}(?: only)?"
    r"|(?:hinweise? )?für (?:lehrende|lehrkräfte|dozierende)"
    r"|teaching notes?|(?:lehrer|dozenten|sprecher)(?:notiz(?:en)?|hinweise?)|opettaj[ai]lle"
    r"|opettajan (?:ohje|ohjeet|opas|muistiinpanot)"
)
_ROLE = r"instructors?|teachers?|speaker|lehrer|dozent(?:en)?|opettajat?"
_TASK = (
    r"exercises?|tasks?|problems?|homework|assignments?|quiz(?:zes)?|challenges?|exams?"
    r"|worksheets?|\w*aufgaben?|übung(?:en)?|\w*tehtäv\w+|harjoitu\w+|"
) + _any_of(
    "exercice exercices devoir devoirs problème problèmes examen ejercicio ejercicios problema"
    " problemas tarea tareas exercici exercício exercícios esercizio esercizi problemi esame"
    " opgave opgaven opgaver oefening oefeningen opdracht opdrachten uppgift uppgifter övning"
    " övningar oppgave oppgaver øvelse øving zadanie zadania zadań ćwiczenie ćwiczenia úloha úlohy"
    " úloh cvičení zadatak zadaci naloga feladat feladatok exercițiu exerciții exercițiul ülesanne"
    " задача задачи задач задание задания упражнение упражнения завдання вправа άσκηση ασκήσεις"
    " άσκησης ασκήσεων alıştırma alıştırmalar"
)
_OF = (
    r"to|for|of|the|this|zu|zur|zum|de[nrs]?|du|d|l|la|le[s]?|aux?|del|al|a|los|las|d[oa]s?|di"
    r"|dell[aeo]?|degli|dei|agli|all|van|bij|till?|på|av|k|к|до|της|των"
)
_NUMBER = r"(?: (?:[a-z]?\d+[a-z]?|[a-z]))"
_QUALIFIER = (
    r"(?:show|view|see|reveal|click|here|to|for|the|a|an|my|our|one|model|sample|example"
    r"|suggested|possible|correct|full|worked|reference|official|alternative|hints?|and"
    r"|check(?: your)?|selected|expected|proposed|me|expand|hide|toggle|stuck|näytä|oikea|richtige"
    r"|right|rätt|riktig|bonne|juiste?|poprawna|правильный"
    r"|voir|afficher|la|le|les|ver|mostrar|mostra|vedi|toon|visa|vis|pokaż|показать)"
)
_SUBJECT = (
    rf"(?:(?:problem|exercise) (?:set|sheet)|(?:final |midterm |practice )?(?:{_TASK})|midterm"
    r"|questions?|part|chapter|week|lab|frage|ex|hw|pset|td|tp"
    r"|(?:übungs|aufgaben|arbeits)?blatt)"
)
_COURSE_CODE = r"[a-z]{2,5} \d{2,5}[a-z]?"

_SOLUTION_WORD = re.compile(rf"\b(?:{_SOLUTION})\b")
_ANSWER_WORD = re.compile(
    rf"(?<!and )(?<!und )(?<!ja )(?<!\b(?:et|en) )(?<!\b[yeiиі] )\b(?:{_ANSWERS})\b"
)
_NOTES_WORD = re.compile(rf"\b(?:{_NOTES})\b")
_ROLE_WORD = re.compile(rf"\b(?:{_ROLE})\b")
HINT = re.compile(r"(?i)\b(?:hint|tip)s?\b")
_HIDDEN_NAME = re.compile(r"(?:content )?hidden|drafts?|private|unpublished|remove (?:cell|input)")
_LABEL = re.compile(
    rf"(?:q?\d+ )*(?:(?:{_COURSE_CODE} )?{_SUBJECT}{_NUMBER}* )?(?:{_QUALIFIER} ){{0,5}}"
    rf"(?:{_SOLUTION}|{_ANSWER}|correction(?= d[eu]s? )){_NUMBER}*"
    r"(?: (?:anzeigen|einblenden|propos[ée]e|propuesta|proposta|correc?te?a?|code|here"
    r"|(?:and |with )?(?:explanations?|hints))"
    r"| (?:to|for|zu)(?: q?\d+[a-z]?)+"
    rf"|(?: (?:{_OF}))* {_SUBJECT}\b.*)?"
)
_NOTES_LABEL = re.compile(rf"(?:{_NOTES}){_NUMBER}*")
TASK_WORD = re.compile(rf"\b(?:{_TASK}|question \d+)\b", re.IGNORECASE)
TASK_LEAD = re.compile(
    rf"\W{{0,6}}(?:{_TASK}|question|example|frage|kysymys|q)\W{{0,3}}(?:\d|:)", re.IGNORECASE
)
_WORK_WORD = re.compile(rf"\b(?:{_SUBJECT}|ps|set|sheet|test|final)\b")
# What saving a file again adds to its name: "(1)", "_v2", " - Copy".
_VERSION = re.compile(r"(?: (?:v?\d+|final|copy|kopie|new|old|updated))+$")
_SHORT_SOLUTION = re.compile(
    r"\b(?:sols?|key|solved|ans|lsg|corr(?:ection)?|svar|uitw|resolu[cç][aã]o|resuelt[oa]s|svolti"
    r"|answered|completed|(?<!questions )and answers)$"
)
_WORK = re.compile(
    rf"\b(?!problems?\b|probl[eè]m[eai]s?\b|challenges?\b|tasks?\b)(?:{_TASK}|practice)\b"
    rf"|\b(?:{_TASK}|question|q)\W{{0,3}}(?:\d|set|sheet)|^[#* ]*(?:problems|tasks|questions)\W*$"
    r"|^[ >*]*(?:\d+|\(?[a-z])[.)] .*[?=]"
    r"|(?:^|[.:)] )[ >*]*(?:compute|calculate|solve|prove|show that|find|derive|determine|evaluate"
    r"|simplify|write|implement|berechne|bestimme|zeige|calcule|résous|résolvez|laske|ratkaise)",
    re.IGNORECASE | re.MULTILINE,
)
_FAQ = re.compile(
    r"(?i)\bfaqs?\b|(?:frequently asked|common) questions|häufige? (?:gestellte )?fragen"
    r"|usein kysyt|preguntas frecuentes|questions fréquentes|foire aux questions|vanliga frågor"
)
_SPOILT = {
    _ascii(word) for word in re.findall(r"\w+", f"{_SOLUTION}|{_ANSWER}") if not word.isascii()
} - {""}
_BY_STRICTNESS: tuple[Mark, ...] = ("notes", "solutions", "hidden")
_OTHER_KEY = re.compile(r"\b(?:primary|foreign|public|private|secret|api|ssh|major|minor) key$")


def words(text: str) -> str:
    """`Ex3_ModelSolution` as `ex 3 model solution`."""
    spaced = re.sub(
        r"(?<=[a-zäö])(?=[A-Z])|(?<=[^\W\d_]{2})(?=\d)|(?<=\d)(?=[^\W\d_]{2})", " ", text
    )
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


@lru_cache(maxsize=1000)
def kind_of_name(name: str) -> Mark | None:
    """Judge one class, tag, directive or style name."""
    name = words(name[:100])
    if _SOLUTION_WORD.search(name) or _ANSWER_WORD.search(name) or name == "sol":
        return "solutions"
    if _NOTES_WORD.search(name) or _ROLE_WORD.search(name) or name == "notes":
        return "notes"
    return "hidden" if _HIDDEN_NAME.fullmatch(name) else None


def kind_of_label(label: str, *, strict: bool = True) -> Mark | None:
    """Judge a heading or caption. A bare "Solutions" or "Answer" counts only if `strict`."""
    label = re.sub(r"^:[a-z_]+: ", "", html.unescape(label[:200]))  # an emoji, such as :bulb:
    for part in re.split(r"[:(–—]| - ", label):
        part = words(part)
        if _NOTES_LABEL.fullmatch(part):
            return "notes"
        if _LABEL.fullmatch(part):
            doubtful = re.fullmatch(f"{_MIXTURES}|{_ANSWER}", part)
            whole = words(label).startswith(part) or TASK_WORD.search(label)
            if (strict or not doubtful) and whole:
                return "solutions"
    return None


def heading_prefix(classes: Collection[str]) -> str:
    """What to put before a heading with these classes, so that `kind_of_label` knows it."""
    kinds = {kind_of_name(name) for name in classes}
    return "Solution: " if "solutions" in kinds else "Instructor notes: " * bool(kinds - {None})


def kind_of_path(path: str) -> Mark | None:
    file = PurePosixPath(path)
    for index, part in enumerate((file.stem, *file.parent.parts)):
        name = words(part)
        if _SOLUTION_WORD.search(name) or _ANSWER_WORD.search(name):
            return "solutions"
        bare = _VERSION.sub("", name)
        is_work = _WORK_WORD.search(name)
        if is_work and _SHORT_SOLUTION.search(bare) and not _OTHER_KEY.search(bare):
            return "solutions"
        if re.fullmatch(
            r"(?:[a-z]{0,5} ?\d+ (?:sols?|ans|lsg)|sols|(?:sol|lsg) \d+)(?: \d+)?", name
        ):
            return "solutions"
        if is_work and re.search(r"\d teachers?$", bare):
            return "notes"
        # A page that is called just "instructor" introduces one.
        if _NOTES_WORD.search(name) or re.search(
            r" instructors?\b|\binstructors? (?!info|bio)", name
        ):
            return "notes"
        if index and (_ROLE_WORD.fullmatch(name) or name == "staff"):
            return "notes"
        if _HIDDEN_NAME.fullmatch(name) or re.search(r"^draft\b|\bdraft$", bare):
            return "hidden"
    return None


def first_kind(kinds: Iterable[Mark | None]) -> Mark | None:
    """Of several reasons to hide one block. A hidden solution is first of all a solution."""
    found = set(kinds)
    return next((kind for kind in _BY_STRICTNESS if kind in found), None)


def sets_work(text: str) -> bool:
    """Whether a text has an exercise, so that a heading "Solutions" after it means answers."""
    return _WORK.search(text) is not None


def may_be_spoilt_label(word: str) -> bool:
    """Whether a word could be one such as "Lösung" or "Решение", read in a wrong encoding."""
    rest = _ascii(word.lower())
    if not rest:
        return sum(not each.isascii() for each in word) > 3 and any(map(str.isalpha, word))
    return not word.isascii() and any(
        each == rest or (len(each) > 4 and each in rest) for each in _SPOILT
    )


def is_faq(text: str) -> bool:
    """Whether a text says that it gives answers which are meant to be read."""
    return _FAQ.search(text) is not None
