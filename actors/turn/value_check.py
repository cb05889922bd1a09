"""Notices a date, time, room or address that the model gave and was never shown, or was shown for
something else. Pure.

Search cannot tell whether the course answers a question, so it is the answer that is checked.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache, cached_property
from itertools import islice, product

from tutorium.actors.request.agenda_text import CALENDAR
from tutorium.actors.request.prompt import BEFORE_MESSAGE
from tutorium.actors.turn.misplaced import Places
from tutorium.actors.turn.values import Kind, Known, Value, plain, values_in
from tutorium.chatbots import passages
from tutorium.chatbots.citations import MARKER
from tutorium.core.languages import LANGUAGES, phrase, translate
from tutorium.course.document import PREFACE_LINE
from tutorium.course.search.periods import days_named
from tutorium.course.search.terms import sentences_of

NOT_IN_COURSE = phrase(
    "The course material that I was given does not have {values}, so check with your teacher before"
    " you rely on it."
)
FOR_SOMETHING_ELSE = phrase(
    "The course material has {values}, but perhaps for something else. Check the source, or ask"
    " your teacher, before you rely on it."
)
EARLIER_TERM = phrase(
    "Do not rely on {values}: that was written for an earlier term. Ask me what the course calendar"
    " says, or check with your teacher."
)
MAX_QUOTED = 4
MAX_VALUES = 100  # that are checked in one answer
MAX_CHARACTERS = 20_000  # of an answer, which is some 5,000 tokens

_CODE = re.compile(
    r"(?ms)^[ \t>]*(```|~~~).*?(?:^[ \t>]*\1|\Z)"
    r"|(?-s:(?<=\n\n)(?:(?: {4}|\t)(?![ \t]*[-*\d]).*\n?)+)"
    r"|`[^`\n]+`|\$\$.*?\$\$|\\\[.*?\\\]|\\\(.*?\\\)|\$(?![\d ])[^$\n]+\$"
)
_MAY_HAVE_VALUE = re.compile(r"\d|@|://|\.(?:com|org|edu|gov)\b|noon|midnight|(?:st|nd|rd|th) of ")
_SUPPOSES = re.compile(
    r"\b(?:suppos(?:e|ing|ons)|imagine[zr]?|pretend|let['’]?s say|say (?:that|you|we)|assume"
    r"|angenommen|nehmen wir an|oletetaan|kuvittele|antag?|tänk dig|supon(?:gamos|ga)?|imagina)\b",
    re.IGNORECASE,
)
_ILLUSTRATES = re.compile(
    r"\b(?:examples?|for instance|e\.g|such as|beispiel\w*|z\. ?b|esim\w*|exempel\w*|t\.ex"
    r"|exemples?|ejemplos?|output|prints?|returns?)\b",
    re.IGNORECASE,
)
_CALCULATES = re.compile(r"[=≈→]|\d ?[+×÷] ?\d")
# A question that gives a length of time, or a time zone, gets times that are worked out.
_TIME_PROBLEM = re.compile(
    r"\d ?(?:h\b|hours?|min|days?|weeks?|stunden|tagen?|tunti|päivä|timmar|dagar|heures?|jours?"
    r"|horas?|días?)|\b(?:convert|utc|time ?zone)",
    re.IGNORECASE,
)
_ARRANGEMENT = re.compile(
    r"\b(?:due|deadlines?|exams?|midterms?|finals?|quiz(?:zes)?|lectures?|labs?|office|homework"
    r"|assignments?|projects?|submi\w+|meets?|held|instructor|professor|teacher|tas?|semester"
    r"|(?<!a )class(?:es|room)?|sessions?|course|syllabus|contact"
    r"|klausur\w*|prüfung\w*|abgabe\w*|frist\w*|vorlesung\w*|sprechstunde\w*|fällig"
    r"|tent\w+|ko(?:e|kee\w+)|palaut\w+|määräai\w+|luen(?:to|no)\w*|vastaanot\w+|kurs\w*"
    r"|prov(?:et)?|inlämning\w*|föreläsning\w*|examen\w*|partiel|devoirs?|rendre|cours|date limite"
    r"|entrega\w*|plazo|clases?|tutorías?)\b",
    re.IGNORECASE,
)
_ASKS_WHEN = re.compile(
    r"\b(?:when(?:['’]?s| and| is| are| was| were| will| does| do we)"
    r"|(?:what|which)(?: \w+ the)? (?:time|day)s?|dates?|due|deadlines?|hours"
    r"|wann|milloin|när|quand|cuándo)\b",
    re.IGNORECASE,
)
# What stands before "3/4" or "3:15" if it is a date or a time, and no fraction or ratio.
_BEFORE = {
    kind: re.compile(
        rf"(?:\b(?:{own}|until|bis)|day,?|\b(?:exam|midterm|quiz|deadline|date|hours)"
        r"(?: \d)?(?: is| are|:)) \(?\Z",
        re.IGNORECASE,
    )
    for kind, own in (
        (
            "date",
            r"on|due|through|weeks? of|am|den|le|el|(?:due|submit|hand|turn)[^.]{0,34} by",
        ),
        ("time", "at|by|from|before|um|à|las"),
    )
}
_ASKS_WHERE = re.compile(
    r"\b(?:where|\w*room|locat\w+|building|office|held|wo|missä|var|où|dónde)\b", re.IGNORECASE
)


class ValueCheck:
    """For one answer. What the model was shown is read only if the answer gives a value."""

    def __init__(self, shown: Iterable[str], question: str, language: str, today: date) -> None:
        """`shown` is all that the model read. `language` and `today` are the course's."""
        self._today = today
        self._unread = shown
        self._question = question[:MAX_CHARACTERS]
        self._language = language
        self._places: dict[Kind, Places] = {}

    @cached_property
    def _shown(self) -> list[str]:
        """The learner's words are no part of the passage that stands before them."""
        return [part for text in self._unread for part in text.split(BEFORE_MESSAGE)]

    @cached_property
    def _meant(self) -> str:
        """A learner who writes "tomorrow" has given that day."""
        return " ".join(map(str, days_named(self._question, self._today, self._language)))

    @cached_property
    def _known(self) -> list[Known]:
        """The newest text first, since that has the passages."""
        texts = (self._meant, *self._shown)
        return [Known(_undoubted(text), self._language) for text in texts][::-1]

    @cached_property
    def _passages(self) -> list[str]:
        return [each for text in self._shown for each in passages.read(text).values()]

    def _places_of(self, kind: Kind) -> Places:
        if kind not in self._places:
            self._places[kind] = Places(self._of_this_term, kind, self._language)
        return self._places[kind]

    @property
    def _of_this_term(self) -> list[str]:
        return [each for each in self._passages if passages.OLD_DATES_NOTE not in each]

    @cached_property
    def _given(self) -> Known:
        """The values of the conversation and the calendar, which no passage overrules."""
        others = (_undoubted(text) for text in self._shown if not passages.read(text))
        titles = tuple(translate(CALENDAR, language) for language in LANGUAGES)
        calendar = (each for each in self._passages if each.startswith(titles))
        texts = [str(self._today), self._meant, self._question, *others, *calendar]
        return Known("\n".join(texts), self._language)

    def warnings(self, answer: str, language: str) -> list[str]:
        """The paragraphs that are to end the answer, in the learner's language."""
        found = {
            NOT_IN_COURSE: self.unknown(answer),
            FOR_SOMETHING_ELSE: self.misplaced(answer),
            EARLIER_TERM: self.outdated(answer),
        }
        return [warning(values, language, wording) for wording, values in found.items() if values]

    def doubts(self, answer: str) -> bool:
        return bool(self.unknown(answer) or self.misplaced(answer))

    def unknown(self, answer: str) -> list[str]:
        """Each as the answer writes it."""
        claims = (value for value, _ in self._claims(answer))
        return _texts(each for each in claims if not any(text.has(each) for text in self._known))

    def misplaced(self, answer: str) -> list[str]:
        """The dates and times that the passages seem to have for something else."""
        return _texts(
            value
            for value, statement in self._claims(answer)
            if value.kind in _BEFORE
            and self._places_of(value.kind).belie(value, statement, self._question)
            and not self._given.has(value)
        )

    def outdated(self, answer: str) -> list[str]:
        """The dates of arrangements that only passages from an earlier term have."""
        dates = [value for value, _ in self._claims(answer) if value.kind == "date"]
        if not (dates and _ARRANGEMENT.search(self._question + answer)):
            return []
        old = "\n".join(each for each in self._passages if passages.OLD_DATES_NOTE in each)
        current = [*self._of_this_term, *(line[0] for line in PREFACE_LINE.finditer(old))]
        then, now = Known(old, self._language), Known("\n".join(current), self._language)
        return _texts(each for each in dates if then.has(each) and not now.has(each))

    def _claims(self, answer: str) -> Iterable[tuple[Value, str]]:
        """Each value that is checked, with its sentence."""
        if not _MAY_HAVE_VALUE.search(answer := MARKER.sub("", answer[:MAX_CHARACTERS])):
            return ()
        return islice(self._stated(answer), MAX_VALUES)

    def _stated(self, answer: str) -> Iterator[tuple[Value, str]]:
        """Its values, but for those of code, sums and examples. An example lasts to the answer's
        end, and only a sentence about the course's arrangements interrupts it."""
        question = self._question
        on_arrangements = bool(_ARRANGEMENT.search(question))
        asks_when, asks_where = _ASKS_WHEN.search(question), _ASKS_WHERE.search(question)
        in_example = bool(_SUPPOSES.search(question)) or (
            not on_arrangements and bool(_TIME_PROBLEM.search(question))
        )
        for sentence in sentences_of(plain(_CODE.sub(" ", answer))):
            supposes, arranges = _SUPPOSES.search(sentence), _ARRANGEMENT.search(sentence)
            if not on_arrangements:
                in_example |= bool(supposes or _ILLUSTRATES.search(sentence))
            if supposes or (in_example and not arranges):
                continue
            calculates = _CALCULATES.search(sentence)
            of_where = (arranges or on_arrangements) and (
                asks_where or _ASKS_WHERE.search(sentence)
            )
            kinds: set[Kind] = set()  # once one is a date, so is the rest of its list
            for value in values_in(sentence, self._language):
                before, _, after = sentence.partition(value.text)
                likely = bool(of_where)
                if value.kind in _BEFORE:  # "on 4/22", but not "1/3 of your grade"
                    dated = (arranges or on_arrangements) and _BEFORE[value.kind].search(before)
                    likely = bool(dated or (on_arrangements and asks_when) or value.kind in kinds)
                    likely &= not after.startswith(" of ")
                if value.kind in ("link", "email") or (not calculates and (value.sure or likely)):
                    kinds.add(value.kind)
                    yield value, sentence


def _texts(values: Iterable[Value]) -> list[str]:
    return list(dict.fromkeys(each.text for each in values))


def warning(unknown: list[str], language: str, wording: str = NOT_IN_COURSE) -> str:
    """An address is set as code, so that no client makes a link of it."""
    quoted = (f"`{each}`" if re.search(r"@|[a-z]\.[a-z]{2}", each) else each for each in unknown)
    values = ", ".join(f"“{each}”" for each in list(quoted)[:MAX_QUOTED])
    return f"*{translate(wording, language, values=values)}*"


@cache
def _any_warning() -> re.Pattern[str]:
    both = product((NOT_IN_COURSE, FOR_SOMETHING_ELSE), LANGUAGES)
    wordings = (re.escape(translate(*each)) for each in both)
    return re.compile("|".join(each.replace(r"\{values\}", "“.+”") for each in wordings))


def _doubted_in(text: str) -> list[str]:
    warnings = _any_warning().findall(text) if "“" in text else ()
    return re.findall("“`?(.+?)`?”", " ".join(warnings))


def _undoubted(text: str) -> str:
    """That an earlier answer gave a value does not make it so, if it was doubted then."""
    for quoted in _doubted_in(text):
        text = text.replace(quoted, " ")
    return text


def has_warning(answer: str) -> bool:
    return bool(_doubted_in(answer))
