"""Requests about a whole lecture, week, chapter or page, and not its best passages. Pure."""

import re

import numpy as np

from tutorium.course.search.index import Index
from tutorium.course.search.numbered import Numbered
from tutorium.course.search.query import Query
from tutorium.course.search.terms import words_of

_SUMMARY = re.compile(
    r"\b(?:summar|recap|overview|outline|(?:key|main) (?:point|idea|topic|concept)|takeaway|tl;?dr"
    r"|zusammen|überblick|tiivist|yhteenve|sammanfatt|résum|resum|总结)",
    re.IGNORECASE,
)
# In such a request, these name no subject within the whole.
_OF_WHOLE = re.compile(
    r"(?:key|main|most|important|big|points?|ideas?|topics?|concepts?|takeaways?|cover(?:s|ed)?"
    r"|learn(?:ed|t)?|taught|discuss(?:ed)?|talk(?:ed)?|happened|miss(?:ed)?|review|revise|outline"
    r"|notes|slides|contents?|material|whole|entire|everything|brief(?:ly)?|short|quick|bullet|list"
    r"|write|make|quiz|test|study|guide|flashcards|questions|walk|through|tl|dr|tldr|course|pdf"
    r"|lecture|chapter|page|themen|inhalt|worum|总结)"
    r"|(?:summar|zusammenf|überblick|wichtig|behandel|yhteenve|käsit|tärkei|pääkoh|sammanfatt|handla"
    r"|résum|resum|princip|trata).*"
)


def asks_nothing_narrower(query: Query, name: str = "") -> bool:
    named = words_of(name)
    subjects = (word for word in query.subjects if word not in named)
    return not (query.facts or query.days) and all(map(_OF_WHOLE.fullmatch, subjects))


def whole_in(message: str, query: Query, index: Index) -> tuple[str, list[int]] | None:
    """Its name, and its passages in reading order."""
    if query.wholes and asks_nothing_narrower(query):
        each = [_passages_of(part, index) for part in query.wholes]
        if not all(each):
            return None
        # "Lecture 2 of week 3" is what they share, and "lecture 2 and lecture 3" is both.
        found = set.intersection(*each) or set.union(*each)
        return ", ".join(part.said for part in query.wholes), sorted(found)
    if not query.exact and query.subjects and _SUMMARY.search(message):
        said = set(words_of(message))
        titles = ((page, words_of(page.title)) for page in index.outline)
        named = [page for page, words in titles if words and said.issuperset(words)]
        named = [page for page in named if asks_nothing_narrower(query, page.title)]
        if len(named) == 1:
            return named[0].title, list(index.passages_of(named[0].id))
    return None


def _passages_of(part: Numbered, index: Index) -> set[int]:
    """Pages that are called so count before headings, such as the next lecture's "Recap of
    lecture 7". A heading that is only numbered 7 never counts."""
    sizes = np.diff(index.starts)
    meanings = [(each, index.words.having(each.name)) for each in (part, *part.alike())]
    # "Week 3" may be a heading of the syllabus, in a course that also has a chapter 3.
    own = len(meanings[0][1]) > 0
    for each, having in meanings:
        if own and each is not part and not each.is_bare:
            continue
        counts = np.bincount(index.pages[having], minlength=len(sizes))
        if len(in_whole_pages := having[(counts == sizes)[index.pages[having]]]):
            return set(in_whole_pages.tolist())
    for each, having in meanings:
        if len(having) and (not each.is_bare or "." in each.number):
            return set(having.tolist())
    return set()
