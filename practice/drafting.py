"""Questions that a model drafts from the course: what it is asked, and which drafts are kept."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from tutorium.core.text import clean
from tutorium.course.languages import stemmer
from tutorium.course.search.terms import empty_terms, words_of
from tutorium.practice.questions import PracticeQuestion, Unmarkable, checked

EXCERPT_CHARACTERS = 5_000
QUESTIONS_EACH = 3  # of an excerpt, unless there are few excerpts
MOST_EACH = 10
TOKENS_EACH = 250  # of a drafted question
FEWEST_QUOTED_WORDS = 3

_PARAGRAPH_END = re.compile(r"(?ms)^```.*?^```|(\n\n)")


class Excerpt(NamedTuple):
    path: str
    text: str
    questions: int = 0  # how many to ask for


# The bounds stop a model that rambles. A longer reply from a server that ignores them is read.
_Sentence = Annotated[str, Meta(extra_json_schema={"maxLength": 400})]
_Choice = Annotated[str, Meta(extra_json_schema={"maxLength": 200})]


class DraftedQuestion(Struct):
    quotation: _Sentence
    question: _Sentence
    right_answer: _Choice
    wrong_answers: Annotated[list[_Choice], Meta(extra_json_schema={"maxItems": 3})]
    explanation: _Sentence


class DraftedQuestions(Struct):
    questions: list[DraftedQuestion]


def prompt(count: int) -> str:
    return (
        f"Write {count} multiple-choice questions with which a learner can practise what this text"
        " of their course teaches, in the text's language. Each must make sense without the text."
        ' Reply with JSON only: {"questions": [{"quotation": the sentence of the text that shows'
        ' the right answer, copied exactly, "question": ..., "right_answer": in words of that'
        ' sentence, "wrong_answers": [three that are plausible, and as long], "explanation": ...}]}'
    )


def _paragraphs(text: str) -> list[str]:
    ends = [each.end() for each in _PARAGRAPH_END.finditer(text) if each[1]]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]


def excerpts(pages: Mapping[str, str], count: int) -> list[Excerpt]:
    """Spread evenly over the pages' texts, with `count` questions shared among them."""
    every: list[Excerpt] = []
    for path, text in pages.items():
        every.append(Excerpt(path, ""))
        for paragraph in _paragraphs(text):
            if len(every[-1].text) + len(paragraph) > EXCERPT_CHARACTERS:
                every.append(Excerpt(path, ""))
            every[-1] = Excerpt(path, every[-1].text + paragraph[:EXCERPT_CHARACTERS])
    every = [each for each in every if each.text.strip()]
    wanted = min(len(every), max(min(len(pages), count), -(-count // QUESTIONS_EACH)))
    return [
        every[n * len(every) // wanted]._replace(
            questions=min(len(range(n, count, wanted)), MOST_EACH)
        )
        for n in range(wanted)
    ]


def _terms(text: str, language: str) -> set[str]:
    """What has no words, such as `==`, stands for itself."""
    words, own = words_of(text), stemmer(language)
    named = [word for word in words if word not in empty_terms(language)] or words
    return set(own.stemWords(named) if own else named) or {text.strip("`$ ")}


def supported(draft: DraftedQuestion, text: str, language: str) -> tuple[PracticeQuestion, str]:
    """The question, and the passage of `text` that supports its key. Raises `Unmarkable`."""
    choices = tuple(clean(each).strip() for each in (draft.right_answer, *draft.wrong_answers))
    explanation = clean(draft.explanation).strip()
    # Some questions are never shuffled, and the first choice must not then be the right one always.
    listed, asked = tuple(sorted(choices)), clean(draft.question).strip()
    right = (listed.index(choices[0]),)
    question = PracticeQuestion("single_choice", asked, listed, right, explanation=explanation)
    quoted = re.findall(r"\w+", draft.quotation)
    found = re.search(r"\W+".join(quoted), text, re.IGNORECASE)
    if found is None or len(quoted) < FEWEST_QUOTED_WORDS:
        raise Unmarkable("what it quotes is not on the page")
    passage, end = "", 0
    for paragraph in _paragraphs(text):
        start, end = end, end + len(paragraph)
        passage += paragraph if start < found.end() and end > found.start() else ""
    key = _terms(choices[0], language)
    known = _terms(passage, language) | set(words_of(passage))
    missing = {term for term in key - known if re.search(r"\w", term) or term not in passage}
    if 2 * len(missing) > len(key) or any(re.search(r"\d", term) for term in missing):
        raise Unmarkable("the passage that it quotes does not give its right answer")
    return checked(question), passage.strip()
