"""What one message asks for, in the terms of one course. Pure and quick."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import reduce

from tutorium.course.search.dates import Day, dates_in, days_of, without_dates
from tutorium.course.search.numbered import Numbered, asked_for, plain
from tutorium.course.search.pasted import take_apart
from tutorium.course.search.periods import WHEN, period_in
from tutorium.course.search.preparing import ADDRESSED, DATED, PLACED, PRACTICE, TASK, TIMED
from tutorium.course.search.spelling import mend, question_words
from tutorium.course.search.terms import is_symbol, operators_of, words_of
from tutorium.course.search.words import WordIndex
from tutorium.course.visibility.labels import TASK_WORD

MAX_TEXT_CHARS = 1000
MAX_WORDS = 60
MAX_MENDED = 8
MAX_NUMBERED = 6
WEEK = 7  # days; a longer period is left to the calendar
FEW_WORDS = 4  # only in a question with so few subjects is an operator one of them

ALIKE = 0.8  # how well "chapter 2" is answered by week 2
MENTIONED = 0.75  # and by a passage that only speaks of it
GRADED = 0.6  # and a wish to practise by the course's homework

_KEYWORD = "if|for|or|and|not|in|is|with|as|from|do|let|where|having|all|any"
# An empty word is a subject when it is quoted, or asked about: what does `or` do?
_NAMED = re.compile(
    rf"""[`"“'](\w+)[`"”']|\b(?:what|how) (?:does|is) ({_KEYWORD})(?: do| mean| work| for)?\W*$"""
    rf"|\b({_KEYWORD})[ -](?:loop|statement|clause|operator|keyword)",
    re.IGNORECASE,
)
_ASKS_FOR = {
    DATED: re.compile(rf"{WHEN}|\b(?:dates?|days?|weeks?|due|deadlines?)\b"),
    TIMED: re.compile(rf"{WHEN}|\b(?:times?|days?|hours|meets?|held|long is|often)\b"),
    PLACED: re.compile(r"\b(?:where|wo|missä|où|dónde|(?:class)?room|locat\w+|building|held)\b"),
    ADDRESSED: re.compile(r"\b(?:e-?mail|contact|reach|who)\b"),
}
_ASKS_FOR_PRACTICE = re.compile(
    r"\b(?:(?:practi[cs]e|sample|review|revision|extra|more|some) (?:problems|questions|exercises"
    r"|exams?|tests?|material)|(?:to|can i|more|some|for) practi[cs]e|übungsaufgaben|zum üben"
    r"|harjoitustehtäviä|harjoitella|övningsuppgifter|m['’]entraîner|(?:para )?practicar"
    r"|ejercicios de práctica|exercices d['’]entraînement)\b"
)
_IDENTIFIER = re.compile(r"\b[A-Z][a-z]+(?:[A-Z][a-z]+)*(?:Error|Exception|Warning)\b")


@dataclass(frozen=True, slots=True)
class Query:
    text: str  # for the embedding model: mended, and without the noise of what was pasted
    subjects: tuple[str, ...]
    known: float  # the share of those that the course has anywhere
    others: tuple[str, ...]  # empty words, and those of pasted code
    # Each thing that it names exactly, as the terms that answer to it and how well they do.
    exact: tuple[dict[str, float], ...]
    parts: tuple[str, ...]  # the numbered ones that it names, such as "homework 2"
    days: tuple[str, ...]  # the marks of the dates that it names
    facts: tuple[str, ...]  # and of the kinds of fact that it asks for, such as a time
    wholes: tuple[Numbered, ...]  # the lectures or weeks that it names, if it names nothing smaller
    practice: dict[str, float]  # the marks of what to practise on, if it asks for that
    numbered: bool  # the course has one of those
    lacking: bool  # the course lacks one of those
    foreign: bool  # it is not in the course's language
    wants_task: bool

    @property
    def has_subject(self) -> bool:
        return bool(self.subjects or self.exact or self.lacking or self.days or self.practice)


def read_query(message: str, index: WordIndex, today: date | None = None) -> Query:
    """Without `today`, "tomorrow" is only a word."""
    prose, errors, code = take_apart(message)
    if len(prose) > MAX_TEXT_CHARS:  # the question is at one end or the other
        prose = f"{prose[: MAX_TEXT_CHARS // 2]} {prose[-MAX_TEXT_CHARS // 2 :]}"
    text = f"{errors} {prose}".strip()
    days, prose = _days(prose, index, today)
    parts = asked_for(prose)[:MAX_NUMBERED]
    exact, rest, lacking = _numbered(parts, prose, index)
    numbered = bool(exact)
    practice = bool(_ASKS_FOR_PRACTICE.search(rest)) and index.uses(PRACTICE) + index.uses(TASK) > 0
    rest = _ASKS_FOR_PRACTICE.sub(" ", rest) if practice else rest
    words = list(dict.fromkeys(question_words(f"{errors} {rest}", index.uses)))[:MAX_WORDS]

    language = _language(words, index)
    foreign = language != index.vocabulary.language
    empty = index.vocabulary.empty | index.vocabulary.empty_in.get(language, frozenset())
    if not foreign:
        mended = _mended([word for word in words if word not in empty], text, index)
        words = list(dict.fromkeys(mended.get(word, word) for word in words))
        text = re.sub(r"[^\W_]+", lambda word: mended.get(word[0].lower(), word[0]), text)

    named = words_of(" ".join(map("".join, _NAMED.findall(prose))))
    subjects = [word for word in words if word not in empty or word in named]
    if len(subjects) <= FEW_WORDS:
        subjects += list(dict.fromkeys(operators_of(f"? {rest}")))[:FEW_WORDS]
    symbols = [*filter(is_symbol, subjects), *words_of(" ".join(_IDENTIFIER.findall(text)))]
    exact += [{term: 1} for term in dict.fromkeys(symbols) if index.uses(term)]

    pasted = list(dict.fromkeys(words_of(code)))[:MAX_WORDS]
    if code and not errors:  # then the code is what the question is about
        text = f"{text} {code[: MAX_TEXT_CHARS // 3]}".strip()
        subjects = subjects or [word for word in pasted if word not in empty and index.uses(word)]
    others = [word for word in dict.fromkeys([*words, *pasted]) if word not in subjects]
    wholes = tuple(each for each in parts if each.is_whole and each.said)
    names_more = (
        practice or len(exact) > len(wholes) or any(p.sure and not p.is_whole for p in parts)
    )
    return Query(
        text=text,
        subjects=tuple(subjects),
        known=1 - len(index.unknown(subjects)) / len(subjects) if subjects else 0,
        others=tuple(others),
        exact=tuple(exact),
        parts=tuple(each.mention for each in parts if each.said and each.sure),
        days=days,
        facts=tuple(mark for mark, asks in _ASKS_FOR.items() if asks.search(rest)),
        wholes=() if names_more else wholes,
        practice={PRACTICE: 1, TASK: GRADED} if practice else {},
        numbered=numbered,
        lacking=lacking,
        foreign=foreign,
        wants_task=practice
        or TASK_WORD.search(prose) is not None
        or any(each.is_work for each in parts),
    )


def _days(prose: str, index: WordIndex, today: date | None) -> tuple[tuple[str, ...], str]:
    """The marks of its dates, and the text without them: "3" and "March" would find other days."""
    language = index.vocabulary.language
    dates = []
    for each in dates_in(prose, language):
        in_course = [day for day in each.readings if index.uses(day.mark)]
        if each.sure or in_course:
            dates.append(each._replace(readings=tuple(in_course[:1]) or each.readings))
    days, period = days_of(dates), today and period_in(prose, today, language)
    if period and (length := (period.last - period.first).days) < WEEK and not dates:
        within = (period.first + timedelta(n) for n in range(length + 1))
        days = {Day(each.month, each.day) for each in within}
    rest = without_dates(prose, [each for each in dates if each.sure])
    return tuple(
        sorted(day.mark for day in days)
    ), "" if days and period and period.is_all else rest


def _numbered(
    parts: list[Numbered], prose: str, index: WordIndex
) -> tuple[list[dict[str, float]], str, bool]:
    """The marks of each numbered part, the text without them, and whether one was not found."""

    def marks(meant: Iterable[Numbered], worth: float) -> dict[str, float]:
        both = ({each.name: worth, each.mention: worth * MENTIONED} for each in meant)
        return {mark: value for each in both for mark, value in each.items() if index.uses(mark)}

    def without(text: str, these: Iterable[Numbered]) -> str:
        return reduce(lambda text, part: text.replace(part.said or " ", " "), these, text)

    alone = index.vocabulary.empty.issuperset(words_of(without(plain(prose), parts)))
    found = {}
    for part in parts:
        if part.sure or alone:
            found[part] = marks([part], 1)
            if part.name not in found[part]:
                alike = marks(part.alike(), ALIKE)
                found[part] |= {mark: worth for mark, worth in alike.items() if worth == ALIKE}
    lacking = any(part.sure and part.said and not found[part] for part in found)
    rest = without(plain(prose), filter(found.get, found))
    return list(filter(None, found.values())), rest, lacking


def _language(words: list[str], index: WordIndex) -> str:
    """The listed language whose empty words it has most of; "" for one that cannot be told."""
    vocabulary = index.vocabulary
    counts = {code: len(empty.intersection(words)) for code, empty in vocabulary.empty_in.items()}
    # A word that the course uses speaks for the course's language, if less clearly.
    known = sum(word not in vocabulary.empty and index.uses(word) > 0 for word in words)
    own = counts.pop(vocabulary.language)
    other = max(counts, key=counts.__getitem__, default="")
    if other and counts[other] > own + (known - 1) / 2 and counts[other] > own:
        return other
    if vocabulary.multilingual and not own and not known and len(words) > 1:
        return ""
    return vocabulary.language


def _mended(words: list[str], text: str, index: WordIndex) -> dict[str, str]:
    names = set(words_of(" ".join(re.findall(r"(?<=\w )[A-Z]\w+", text))))
    unknown = [word for word in index.unknown(words) if word not in names][:MAX_MENDED]
    return {word: meant for word in unknown if (meant := mend(word, index.vocabulary, index.uses))}
