"""A document's own counters, as in "Problem \\theproblem". Pandoc keeps none, but it expands the
macros that use them. So each use becomes a word, and the words are worked out in its output."""

import re
from collections import Counter

from tutorium.course.formats.notation import numeral

STYLES = {"arabic": "1", "alph": "a", "Alph": "A", "roman": "i", "Roman": "I"}

_MARK = "\ufdd2"
_NEW = re.compile(r"\\newcounter\{([A-Za-z]+)\}(?:\[([a-z]+)\])?")
_USE = re.compile(
    rf"\\(?:ref)?(stepcounter|setcounter|addtocounter|{'|'.join(STYLES)})\{{([A-Za-z]+)\}}"
    r"(?:\{(-?\d{1,6})\})?"
)
_WORD = re.compile(rf"{_MARK}(\w+):(\w+):(-?\d+){_MARK}")


class Counters:
    def __init__(self, text: str) -> None:
        self._within = dict(_NEW.findall(text))
        self._first = {
            name: int(value or 0)
            for verb, name, value in _USE.findall(text.partition("\\begin{document}")[0])
            if verb == "setcounter"
        }

    def definitions(self) -> list[str]:
        return [rf"\newcommand{{\the{name}}}{{\arabic{{{name}}}}}" for name in self._within]

    def as_words(self, text: str) -> str:
        def word(use: re.Match[str]) -> str:
            return (
                f"{{}}{_MARK}{use[1]}:{use[2]}:{use[3] or 0}{_MARK}"
                if use[2] in self._within
                else use[0]
            )

        for name, outer in self._within.items():
            if outer:
                text = re.sub(rf"(?=\\{outer}\{{)", rf"\\setcounter{{{name}}}{{0}}", text)
        return _USE.sub(word, text)

    def worked_out(self, page: str) -> str:
        counts = Counter(self._first)

        def value(word: re.Match[str]) -> str:
            verb, name, number = word[1], word[2], int(word[3])
            if verb in STYLES:
                return numeral(counts[name], STYLES[verb])
            counts[name] = number if verb == "setcounter" else counts[name] + (number or 1)
            for inner, outer in self._within.items():
                counts[inner] *= outer != name or verb != "stepcounter"
            return ""

        return _WORD.sub(value, page)
