"""A text's terms, in any script, and the vocabulary that numbers them.

A term is a word, an operator such as `//`, or a mark: a fact about a passage, such as its being
exercise 3. A mark has a space in it, so no word can be mistaken for one.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tutorium.course.languages import empty_words, stemmer

Counts: TypeAlias = NDArray[np.int32]  # two rows: term ids, and how often each occurs

HAN = "[\u3400-\u9fff]"

_RUN = 4
# Vowel signs are not `\w`, and without them a word of Hindi or Tamil would fall apart.
_SIGNS = "".join(c for c in map(chr, range(0x300, 0x1B00)) if unicodedata.category(c)[0] == "M")
_WORD = re.compile(rf"\b[a-z](?:\+\+|#)(?![a-z#+])|(?:[^\W_]|[{_SIGNS}]){{1,40}}")
_ASCII_WORD = re.compile(r"\b[a-z](?:\+\+|#)(?![a-z#+])|[a-z0-9]{1,40}")
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces; Korean joins particles to words.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
)
# Writers put these in or leave them out: Hebrew and Arabic vowels, Turkish İ's dot, soft hyphens.
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0640\u0307\u00ad]")
_SIGN = r"[-+*/%=<>!&|^~:@$]"
_OPERATOR = re.compile(
    rf"""(?<![^\s`"'“(])(?![-:!]\s|[-:!]$){_SIGN}{{1,3}}(?![^\s`"'”)?,.])"""  # standing alone
    r"|(?<=[\w)\]])(?://|[-+*/=!<>:]=|&&|\|\||<<|>>|::|->|<-|=>)(?=[\w(])"  # 7//2
    r"|(?<=\d)(?:\*\*|%)(?=\d)|(?<=\w\w)\+\+"
)
_LAYOUT = re.compile(r"^[ \t]*(?:[-*+>]+ |[-*=:| ]+$)|^\| | \|$", re.MULTILINE)  # Markdown's own
_PERCENT = re.compile(r"\d %(?! ?[\d(])")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b\w\.)(?<!\s\d\d\.)(?<!\b[DM][rs]\.)(?<!Prof\.) +(?![a-zà-ÿ\d])"
    r"|(?<=[。！？])|\n+"
)
_TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)


def words_of(text: str) -> list[str]:
    """In lower case. A script without spaces gives each pair of neighbouring characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKC", text).lower())
    return _WORD.findall(_UNSPACED.sub(_pairs, text))


def sentences_of(text: str) -> list[str]:
    """A line's end is a sentence's too. The stops of "Feb. 3", "3. März" and "Dr. Ada" are not."""
    return [each for each in _SENTENCE_END.split(text) if each.strip()]


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[at : at + 2] for at in range(max(1, len(run) - 1)))} "


def operators_of(markdown: str) -> list[str]:
    text = _TABLE_ROW.sub(lambda row: re.sub(r"(?<!\\)\|", " ", row[0]), markdown)
    return _OPERATOR.findall(_LAYOUT.sub(" ", _PERCENT.sub("", text)))


def is_symbol(term: str) -> bool:
    """True of `//` and `c#`, which mean next to nothing to an embedding model."""
    return term.isascii() and not term.isalnum() and " " not in term


def unaccented(word: str) -> str:
    if word.isascii():
        return word
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.casefold()))


def runs_of(word: str) -> set[str]:
    if is_symbol(word):
        return set()
    padded = f" {unaccented(word)} "
    return {padded[at : at + _RUN] for at in range(max(1, len(padded) - _RUN + 1))}


@cache
def empty_terms(language: str) -> frozenset[str]:
    return frozenset(words_of(" ".join(empty_words(language))))


class Vocabulary:
    """Only grows, in one thread at a time, so older indexes can go on reading it."""

    def __init__(self, languages: tuple[str, ...]) -> None:
        """The course's language comes first. English counts everywhere: code falls back on it."""
        self.language = languages[0]
        self.multilingual = len(languages) > 1
        self.empty_in = {code: empty_terms(code) for code in (*languages, "en")}
        self.empty = self.empty_in[self.language] | self.empty_in["en"]
        self.ids: dict[str, int] = {}
        self.by_stem: defaultdict[str, list[int]] = defaultdict(list)
        self.by_run: defaultdict[str, list[int]] = defaultdict(list)
        self.by_initial: defaultdict[str, list[str]] = defaultdict(list)
        self._terms: list[str] = []
        self._stemmer = stemmer(self.language)

    def count(self, terms: Iterable[str]) -> Counts:
        counts = Counter(terms)
        for term in counts:
            if term not in self.ids:
                self._add(term)
        return np.array([[self.ids[term] for term in counts], list(counts.values())], np.int32)

    def stems(self, words: list[str]) -> list[str]:
        """Safe in any thread."""
        own = stemmer(self.language)
        return own.stemWords(words) if own else words

    def forms(self, word: str) -> list[str]:
        forms = [self._terms[id] for id in self.by_stem.get(self.stems([word])[0], ())]
        if self.language != "en":
            return forms
        # Its stemmer also joins words that are only akin: "comprehension" and "comprehensive".
        return [each for each in forms if each.startswith(word[:-1]) or word.startswith(each[:-1])]

    def _add(self, term: str) -> None:
        self._terms.append(term)
        id = self.ids[term] = len(self.ids)
        if " " not in term:
            self.by_stem[self._stemmer.stemWord(term) if self._stemmer else term].append(id)
            if len(term) == 2:  # one Chinese character is a word too
                for character in {*re.findall(HAN, term)}:
                    self.by_stem[character].append(id)
            self.by_initial[unaccented(term)[:1]].append(term)
            for run in () if term in self.empty else runs_of(term):
                self.by_run[run].append(id)
