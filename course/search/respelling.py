"""Words that may be written apart or together: "CS 101", "T.A.", and all of Chinese. Pure."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from tutorium.course.search.terms import HAN, words_of

_PARTED = re.compile(
    r"\b(?:[A-Z]{1,8}[ -]\d{1,4}[A-Za-z]?\b|[A-Z](?:\. ?[A-Z]\b){1,5}|Ph\.D"
    r"|[a-zA-Z]{1,3}-[a-zA-Z]+)"
)
_CODE = re.compile(r"([a-z]+)(\d+[a-z]?)")
# These ask, and name nothing. A course need not say that it is in Chinese for them to count.
_ASKING = re.compile(
    "什[么麼]|[为為]什[么麼]|怎[么麼][样樣]?|如何|[请請][问問]?|解[释釋]|意思|一下|[是的吗嗎呢]"
)
_HAN_RUN = re.compile(f"{HAN}+")

Uses = Callable[[str], int]


def joined_in(text: str) -> Iterator[str]:
    """More terms for a passage: its codes and initials, each as one word."""
    return ("".join(words_of(each)) for each in _PARTED.findall(text))


def question_words(text: str, uses: Uses) -> list[str]:
    """Parted as the course parts them. `uses` tells how many passages have a word."""
    if not text.isascii():
        text = _HAN_RUN.sub(lambda run: f" {' '.join(_han_words(run[0], uses))} ", text)
    words: list[str] = []
    for is_letter, group in groupby(words_of(text), lambda w: len(w) == 1 and "a" <= w <= "z"):
        letters = list(group)
        is_initials = is_letter and len(letters) > 1 and uses("".join(letters))
        words += ["".join(letters)] if is_initials else letters
    spelled: list[str] = []
    for word in words:
        last = spelled[-1] if spelled else ""
        is_parted = _CODE.fullmatch(last + word) or f"{last}-{word}" in text.lower()
        if last and uses(last + word) and (is_parted or not (uses(last) and uses(word))):
            spelled[-1] += word
        elif not uses(word) and (code := _CODE.fullmatch(word)) and all(map(uses, code.groups())):
            spelled += code.groups()
        else:
            spelled.append(word)
    return spelled


def _han_words(run: str, uses: Uses) -> Iterator[str]:
    """The pairs of characters that the course has, and what is left between them. A pair that only
    straddles two words would count as a word that the course lacks."""
    for piece in filter(None, _ASKING.split(run)):
        known = [at for at, pair in enumerate(pairwise(piece)) if uses("".join(pair))]
        yield from (piece[at : at + 2] for at in known)
        left = (" " if {at, at - 1} & {*known} else each for at, each in enumerate(piece))
        yield from "".join(left).split()
