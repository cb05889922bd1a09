"""Reading a learner's answer, and marking it.

What is stored of an answer is its `given` form: choices as their indexes in the question, such as
"0,2"; a number in the question's unit, as Python writes it; or the text. `is_right` needs no more
than that, so an answer can be marked again when the key is corrected.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import partial

from tutorium.core.languages import phrase, translate
from tutorium.practice.numbers import (
    decimal_sign,
    plain_unit,
    read_number,
    written,
    written_plainly,
)
from tutorium.practice.questions import MAX_TYPED_CHARACTERS, PracticeQuestion

_TRUE_FALSE = (phrase("True"), phrase("False"))
_TYPOGRAPHY = str.maketrans("‘’´“”„–−‐‑₀₁₂₃₄₅₆₇₈₉", "'''\"\"\"----0123456789")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*")
_ROUNDING = 1e-11  # of floats, so that 9.8 is within 0.01 of 9.81


class Unclear(Exception):
    """The answer is not marked. The text, in the learner's language, asks for a clearer one."""


def choices_of(question: PracticeQuestion, language: str) -> tuple[str, ...]:
    if question.kind == "true_false":
        return tuple(translate(each, language) for each in _TRUE_FALSE)
    return question.choices


def chosen(indexes: Iterable[int]) -> str:
    return ",".join(map(str, sorted(set(indexes))))


def indexes_in(given: str) -> list[int]:
    return [int(each) for each in given.split(",")]


def typed(question: PracticeQuestion, text: str, language: str) -> str:
    """The `given` form of a typed answer. Raises `Unclear`."""
    text = " ".join(text.split())
    if not 0 < len(text) <= MAX_TYPED_CHARACTERS:
        limit = phrase("Write an answer of at most {count} characters.")
        raise Unclear(translate(limit, language, count=MAX_TYPED_CHARACTERS))
    return repr(_number(question, text, language)) if question.kind == "number" else text


def _number(question: PracticeQuestion, text: str, language: str) -> float:
    number = read_number(text)
    scale = _scale(question, number.unit) if number else None
    if number is None or scale is None:
        if question.unit:
            ask = phrase("Write one number, in {unit}.")
            raise Unclear(translate(ask, language, unit=question.unit))
        raise Unclear(translate(phrase("Write one number, and nothing else."), language))
    first, *others = (each / scale for each in number.values)
    # The language's own decimal sign is taken as that, unless this alone would make it wrong.
    if others and (
        number.sign != decimal_sign(language)
        or (is_right(question, repr(others[0])) and not is_right(question, repr(first)))
    ):
        one, other = (written_plainly(each, language) for each in number.values)
        ask = phrase("Do you mean {one} or {other}? Write it that way.")
        raise Unclear(translate(ask, language, one=one, other=other))
    return first


def _scale(question: PracticeQuestion, unit: str) -> float | None:
    """How many of `unit` make one of the question's. None if that is not known."""
    scales = {plain_unit(name): float(scale) for name, scale in question.other_units.items()}
    scales |= {"": 1.0, plain_unit(question.unit): 1.0}
    if not question.unit:  # most banks name the unit only in the question, after "in"
        named = re.findall(r"\b(?:in|en|i|many|viele|monta|många) ([^\s,?()]+)", question.text)
        scales |= dict.fromkeys(map(plain_unit, named[-1:]), 1.0)
    return scales.get(unit)


def is_right(question: PracticeQuestion, given: str) -> bool:
    match question.kind:
        case "number":
            value = float(given)
            return any(
                abs(value - key.value) <= key.tolerance + _ROUNDING * abs(key.value or value)
                for key in question.numbers
            )
        case "short_text":
            return any(_matches(question, key, given) for key in question.accepted)
        case "multiple_choice":
            return set(indexes_in(given)) == set(question.right)
        case _:
            return set(indexes_in(given)) <= set(question.right)


def _comparable(text: str, case_matters: bool) -> str:
    text = re.sub(r"\s+", " ", unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY))
    text = re.sub(r"(?<=\w)\.$", "", text.strip())
    return text if case_matters else text.casefold()


def _spellings(text: str, *, is_key: bool, is_exact: bool) -> set[str]:
    """A number's digits count as they stand, since `5.0` may be the very point of a question."""
    found = {text if is_exact else re.sub(r" ?([^\w ]) ?", r"\1", text)}
    if re.fullmatch(r"-?\d+,\d+", text):
        found.add(text.replace(",", "."))
    # A key of 3.142 is not met by 3142.
    has_decimals = is_key and re.fullmatch(r"-?\d+(?:\.|,(?!000))\d+", text)
    if (grouped := _GROUPED.fullmatch(text)) and not has_decimals:
        found.add(text.replace(grouped[1], ""))
    return found


def _matches(question: PracticeQuestion, key: str, given: str) -> bool:
    key, given = (_comparable(each, question.case_matters) for each in (key, given))
    if not (question.wildcards and "*" in key):
        spellings = partial(_spellings, is_exact=question.case_matters)
        return not spellings(key, is_key=True).isdisjoint(spellings(given, is_key=False))
    first, *rest = (re.escape(each.replace("\\*", "*")) for each in re.split(r"(?<!\\)\*", key))
    # Atomic groups, so that many stars cannot make the match take long.
    middle = "".join(f"(?>.*?{each})" for each in rest[:-1])
    return bool(re.fullmatch(f"{first}{middle}.*{rest[-1]}" if rest else first, given))


def in_words(question: PracticeQuestion, given: str, language: str = "en") -> str:
    if question.kind == "number":
        return f"{written(float(given), language)} {question.unit}".strip()
    if question.kind == "short_text":
        return given
    return "; ".join(choices_of(question, language)[each] for each in indexes_in(given))


def key_in_words(question: PracticeQuestion, language: str = "en") -> str:
    if question.kind == "number":
        key = question.numbers[0]
        margin = f" ± {written(key.tolerance, language)}" if key.tolerance else ""
        return f"{written(key.value, language)}{margin} {question.unit}".strip()
    if question.kind == "short_text":
        text = question.accepted[0]
        if question.wildcards:
            text = re.sub(r"(?<!\\)\*", "…", text.strip("*")).replace("\\*", "*")
        return text
    return in_words(question, chosen(question.right), language)


def _asks_another(old: PracticeQuestion, new: PracticeQuestion) -> bool:
    """Whether one of its numbers has gone, or its key is now in another unit."""
    before, after = (Counter(re.findall(r"\d+", each.text)) for each in (old, new))
    is_converted = bool(old.unit and new.unit) and old.unit != new.unit
    return not before <= after or (is_converted and old.numbers != new.numbers)


def carried_over(old: PracticeQuestion, new: PracticeQuestion, given: str) -> str | None:
    """An answer to `old` as one to its edited form. None if it is no answer to that."""
    if _asks_another(old, new):
        return None
    if old.is_typed or new.is_typed or "true_false" in (old.kind, new.kind):
        return given if old.kind == new.kind else None
    moved = []
    for index in indexes_in(given):
        if old.choices[index] in new.choices:
            moved.append(new.choices.index(old.choices[index]))
        elif len(old.choices) == len(new.choices) and new.choices[index] not in old.choices:
            moved.append(index)  # it was reworded
        else:
            return None
    return chosen(moved)
