"""A question's words as the course spells them: without typing errors, and parted as it parts
"CS 101", "T.A." and all of Chinese. Pure.

A word that the course lacks is often spelled right, and shows a gap: "bread" must not become
"break". So a short word is mended only for the slips that seldom make another word.
"""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tutorium.course.search.terms import HAN, Vocabulary, unaccented, words_of

ANY_SLIP_LETTERS = 7  # from this length on, any one slip is mended
TWO_SLIPS_LETTERS = 9

_VOWELS = set("aeiouy")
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

Uses = Callable[[str], int]  # how many passages have a word


def joined_in(text: str) -> Iterator[str]:
    """More terms for a passage: its codes and initials, each as one word."""
    return ("".join(words_of(each)) for each in _PARTED.findall(text))


def question_words(text: str, uses: Uses) -> list[str]:
    """Parted as the course parts them."""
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


def mend(word: str, vocabulary: Vocabulary, uses: Uses) -> str | None:
    """The likeliest word meant."""
    if len(word) < 3 or not word.isalpha():
        return None
    typed = unaccented(word)
    pool = [
        *vocabulary.by_initial.get(typed[0], ()),
        *vocabulary.by_initial.get(typed[1], ()),
        *vocabulary.empty,
    ]
    near = process.extract(word, pool, scorer=OSA.distance, score_cutoff=2, limit=30)
    ranked = [
        (distance, -count, meant)
        for meant, distance, _ in near
        if _is_slip(typed, unaccented(meant))
        and (count := uses(meant) + (meant in vocabulary.empty))
    ]
    return min(ranked)[2] if ranked else None


def _is_slip(typed: str, meant: str) -> bool:
    distance = OSA.distance(typed, meant)
    if distance == 0 or (distance == 1 and sorted(typed) == sorted(meant)):
        return True  # accents left out, or two letters swapped
    if typed[0] != meant[0] or len(typed) < 4 or not meant.isalpha():
        return False
    if distance == 2:  # but "comprehension" is not "comprehensive"
        return len(typed) >= TWO_SLIPS_LETTERS and typed[-1] == meant[-1]
    if len(typed) >= ANY_SLIP_LETTERS:
        return True
    at = next((n for n, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), None)
    if at is None:  # they differ at the end: "loopp", but not "poems" for "poem"
        return len(typed) > len(meant) and typed[-1] == typed[-2]
    if len(typed) > len(meant):
        return typed[at] == typed[at - 1]
    if len(typed) < len(meant):
        return len(typed) >= 5 or meant[at] == meant[at - 1] or not _VOWELS & set(typed)
    return len(typed) >= 6 and {typed[at], meant[at]} <= _VOWELS
