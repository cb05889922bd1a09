"""A practice question with its key, and what makes one fit to be asked."""

import hashlib
import math
import re
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

QuestionKind: TypeAlias = Literal[
    "single_choice", "multiple_choice", "true_false", "number", "short_text"
]

MAX_TEXT_CHARACTERS = 10_000  # of a question, and of its explanation
MAX_CHOICE_CHARACTERS = 2_000
MAX_CHOICES = 26
MAX_ACCEPTED = 100
MAX_TYPED_CHARACTERS = 200

TRUE, FALSE = 0, 1  # the choices of a true or false question

# "All of the above", "both A and C" and "option B" make sense only in the author's order.
_BY_POSITION = re.compile(
    r"(?i:\b(?:above|below|(?:all|none|both|neither) of (?:these|them|the (?:other|previous))"
    r"|oben|obig\w+|genannten|edellä|edellis\w+|yllä\w*|ovan\w*|ci-dessus|précédent\w*|anteriores)\b)"
    r"|\b[A-Fa-f]\)?(?:,| (?:and|or|nor|&|und|oder|ja|tai|och|eller|et|ou|y|o)) \(?[B-Fb-f]\b"
    r"|(?i:\b(?:option|choice|answer|antwort|vaihtoehto|alternativ|réponse|opción)) \(?[A-F]\b"
)


class Unmarkable(Exception):
    """Why a question cannot be asked and marked here, in words that can follow its name."""


class Quantity(Struct, frozen=True, forbid_unknown_fields=True):
    value: float
    tolerance: float = 0


class PracticeQuestion(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Its text, choices, feedback and explanation are Markdown."""

    kind: QuestionKind
    text: str
    choices: tuple[str, ...] = ()
    right: tuple[int, ...] = ()  # any of these in a single choice; all of them in a multiple one
    feedback: tuple[str, ...] = ()  # on each choice, for those who chose it
    keep_order: bool = False
    numbers: tuple[Quantity, ...] = ()  # any of these is right
    unit: str = ""
    other_units: dict[str, float] = {}  # how many of each make one `unit`
    accepted: tuple[str, ...] = ()  # any of these is right
    case_matters: bool = False
    wildcards: bool = False  # in `accepted`, * then stands for any text, and \* for a star
    explanation: str = ""

    @property
    def is_typed(self) -> bool:
        return self.kind in ("number", "short_text")

    @property
    def may_shuffle(self) -> bool:
        texts = (*self.choices, *self.feedback, self.explanation)
        return not self.keep_order and not any(map(_BY_POSITION.search, texts))

    @property
    def identity(self) -> str:
        """The same for a question whose key or explanation has been corrected."""
        return _digest((self.kind, self.text.split(), sorted(self.choices)))

    @property
    def digest(self) -> str:
        return _digest(self)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]


def checked(question: PracticeQuestion) -> PracticeQuestion:
    """Raises `Unmarkable`."""
    if not question.text.strip():
        raise Unmarkable("it has no text")
    if max(len(question.text), len(question.explanation)) > MAX_TEXT_CHARACTERS:
        raise Unmarkable(f"its text or explanation has over {MAX_TEXT_CHARACTERS:,} characters")
    if any(len(each) > MAX_CHOICE_CHARACTERS for each in question.choices + question.feedback):
        raise Unmarkable(f"a choice or its feedback has over {MAX_CHOICE_CHARACTERS:,} characters")
    keys = {
        "choices": question.kind.endswith("_choice"),
        "right": not question.is_typed,
        "numbers": question.kind == "number",
        "accepted": question.kind == "short_text",
    }
    for name, is_needed in keys.items():
        if getattr(question, name) and not is_needed:
            raise Unmarkable(f"a question of its kind has no `{name}`")
    if not (question.right or question.numbers or question.accepted):
        raise Unmarkable("it has no right answer")
    if question.is_typed:
        _check_typed(question)
    else:
        _check_choices(question)
    return question


def _check_choices(question: PracticeQuestion) -> None:
    choices, right = question.choices, question.right
    count = 2 if question.kind == "true_false" else len(choices)
    if not 2 <= count <= MAX_CHOICES:
        raise Unmarkable(f"it needs 2 to {MAX_CHOICES} choices")
    if not all(map(str.strip, choices)):
        raise Unmarkable("one of its choices is empty")
    if len(set(choices)) < len(choices):
        raise Unmarkable("two of its choices are the same")
    if len(set(right)) < len(right) or not all(0 <= each < count for each in right):
        raise Unmarkable("its right answer is not one of its choices")
    if question.kind != "multiple_choice" and len(right) == count:
        raise Unmarkable("all of its choices are right")
    if len(question.feedback) not in (0, count):
        raise Unmarkable("it needs feedback for every choice, or for none")


def _check_typed(question: PracticeQuestion) -> None:
    texts = (*question.accepted, *question.other_units)
    if len(texts) + len(question.numbers) > MAX_ACCEPTED:
        raise Unmarkable(f"it has over {MAX_ACCEPTED} right answers")
    if any(len(each) > MAX_TYPED_CHARACTERS for each in (*texts, question.unit)):
        raise Unmarkable(f"an answer or a unit has over {MAX_TYPED_CHARACTERS} characters")
    if not all(each.strip("* " if question.wildcards else None) for each in texts):
        raise Unmarkable("one of its right answers is empty, or matches anything")
    for each in question.numbers:
        if not (math.isfinite(each.value) and 0 <= each.tolerance < math.inf):
            raise Unmarkable("it needs a number, and a tolerance of 0 or more")
    if not all(0 < each < math.inf for each in question.other_units.values()):
        raise Unmarkable("a unit's multiplier is not above 0")
