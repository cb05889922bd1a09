"""How a message leans on what went before it, and on the page being read. Pure."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from tutorium.course.material import Exchange
from tutorium.course.search.query import Query
from tutorium.course.search.small_talk import small_talk

MAX_LOOK_BACK = 6  # messages
MAX_THREAD = 3  # of those, with a subject
MAX_SUBJECTS = 3  # a message with more stands on its own
VARIED_WEIGHT = 0.35  # of the earlier question, beside "and for strings?"

_REFERS = re.compile(
    r"\b(?:it(?! (?:means?|possible|ok|okay|true)\b)|its|them|they|those|these|one more"
    r"|the (?:other|second|first|last) one|damit|se|sen|sitä|tuo|eso|esto|ça|cela|isso|это|его)\b"
    r"|(?:\b(?:is|does|do|was|would|will|can|of|with|about|ist)|^) ?\b(?:that|this|das)\b"
    r"|\b(?:that|this|das)\W*$|它|それ",
    re.IGNORECASE,
)
_VARIES = re.compile(
    r"^\W*(?:(?:ok|okay|thanks)\W+)?(?:and|but|or|so|then|also|(?:what|how) about|what if"
    r"|und|aber|entä|entäs|ja|mutta|y|pero|et|mais|e|а|и|но)\b"
    r"|\b(?:instead|too|the same|same for)\b|^那|呢\W*$",
    re.IGNORECASE,
)
_THIS_PAGE = re.compile(
    r"\b(?:(?:this|these|the current|current) (?:page|section|chapter|lesson|lecture|episode|slide"
    r"|part|reading|text|exercise|task|problem|assignment|code|one)s?|the page"
    r"|diese[rmns]? (?:seite|kapitel|abschnitt|aufgabe)"
    r"|(?:tämä|tämän|tällä|tässä) (?:sivu|tehtäv)\w*"
    r"|est[ae] (?:página|ejercicio)|cette page|cet exercice)\b",
    re.IGNORECASE,
)

# Not "what is a solution?" or "how do I solve equations?", which a course may well teach.
_SOLUTION = re.compile(
    r"\b(?:the|full|whole|complete|final|me) (?:solutions?|answers?|code|program)\b|^solution\b"
    r"|\bsolve (?:it|this|that)\b|\b(?:do|write|finish) (?:it|this|that) for me\b"
    r"|die lösung|\bratkaisu\b|lösningen|la (?:solución|solution)|a solução|\bрешение\b|答案",
    re.IGNORECASE,
)
# In a request for the solution, these say nothing of which one.
_OF_SOLUTION = re.compile(
    r"solutions?|solve|answers?|code|program|write|finish|full|whole|complete|final|correct|now"
    r"|tried|(?:lösung|ratkaisu|lösning|solu|решени)\w*"
)

_THIS_COURSE = re.compile(
    r"course|class|topics?|subjects?|cover(?:s|ed)?|taught|teach|learn|kurs(?:es)?|themen|kurssi\w*"
)


class Thread(NamedTuple):
    """What a message is about: queries that have a subject, the newest first, with weights."""

    queries: list[tuple[Query, float]]
    before: Query | None = None  # the earlier subject, if a short message seems to have left it


def thread_of(message: str, earlier: Sequence[Exchange], read: Callable[[str], Query]) -> Thread:
    """A message without a subject, such as "why?", is about whatever was asked last. One that
    refers back, with "it" or "that", is read as one with the question before. One that varies
    that question, with "and" or "what about", has it beside itself, at a lower weight.
    """
    texts = (message, *(each.question for each in reversed(earlier[-MAX_LOOK_BACK:])))
    queries = ((text, read(text)) for text in texts if not small_talk(text))
    asked = islice((each for each in queries if _has_subject(*each)), MAX_THREAD)
    thread: list[tuple[Query, float]] = []
    weight, referring = 1.0, ""
    for text, query in asked:
        if not weight:
            return Thread(thread, query)
        stands_alone = query.numbered or query.lacking or query.days or is_about_course(query)
        is_short = len(query.subjects) <= MAX_SUBJECTS and not stands_alone
        whole = f"{text}\n{referring}" if referring else text
        if referring:
            thread.pop()
        thread.append((read(whole) if referring else query, weight))
        referring = whole if is_short and _REFERS.search(text) else ""
        if not referring:
            weight *= VARIED_WEIGHT if is_short and _VARIES.search(text) else 0
            if not weight and (len(thread) > 1 or not is_short):
                break
    return Thread(thread)


def _has_subject(message: str, query: Query) -> bool:
    if wants_solution(message) and not (query.exact or query.lacking):
        return not all(map(_OF_SOLUTION.fullmatch, query.subjects))
    return query.has_subject


def wants_solution(message: str) -> bool:
    return _SOLUTION.search(message) is not None


def is_about_course(query: Query) -> bool:
    """True of "what is this course about?", to which no one passage's words answer."""
    subjects = query.subjects
    named = any(word.startswith(("course", "topic", "kurs", "themen")) for word in subjects)
    return named and not query.exact and all(map(_THIS_COURSE.fullmatch, subjects))


def without_this_page(message: str) -> str | None:
    """The rest of a message that speaks of "this page" or "this exercise"; else None."""
    rest, count = _THIS_PAGE.subn(" ", message)
    return rest if count else None
