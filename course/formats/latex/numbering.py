"""The numbers of sections and theorems, as LaTeX would print them, and of references to them.

They are counted before hiding, since what is hidden has a number too.
"""

import re
from collections import Counter
from typing import NamedTuple

from tutorium.course.formats.latex.source import body_of, group_end
from tutorium.course.formats.notation import numeral
from tutorium.course.visibility.labels import kind_of_label

AFTER_NUMBER = "\ufdd0"  # by which `hiding` tells a heading's number from its words

_RANKS = ("chapter", "section", "subsection", "subsubsection")
_COUNTED = re.compile(
    rf"\\(?P<rank>{'|'.join(_RANKS)})\s*(?:\[[^\]]*\]\s*)?\{{"
    r"|\\(?P<part>appendix|(?:front|main|back)matter)\b"
    r"|\\setcounter\{(?P<counter>\w+)\}\{(?P<value>-?\d{1,4})\}"
    r"|\\(?P<end>begin|end)\{(?P<environment>[\w*]+)\}(?:\[(?P<name>[^\]\n]*)\])?"
)
_THEOREM = re.compile(r"\\newtheorem(\*?)\{([^{}]*)\}(?:\[(\w*)\])?\{([^{}]*)\}(?:\[(\w*)\])?")
_LABEL = re.compile(r"[\s%]*\\label\{([^{}]*)\}")
_REFERENCE = re.compile(r"\\([cC]|auto)?ref\{([^{}]*)\}")


class _Theorem(NamedTuple):
    title: str
    counter: str | None


def with_numbers(body: str, whole: str) -> str:
    """`whole` is the document with its preamble."""
    counters = _Counters(whole, body)
    counted = _COUNTED.sub(counters.count, _THEOREM.sub("", body))

    def reference(found: re.Match[str]) -> str:
        name, number = counters.labels.get(found[2], ("", found[0]))
        return f"{name} {number}" if name and found[1] else number

    return _REFERENCE.sub(reference, counted)


class _Counters:
    def __init__(self, whole: str, body: str) -> None:
        self.labels: dict[str, tuple[str, str]] = {}  # to what it is, and its number
        ranks = _RANKS if "\\chapter" in body else _RANKS[1:]
        self._within = dict(zip(ranks[1:], ranks, strict=False))
        self._counts = Counter(secnumdepth=2 if "\\chapter" in body else 3)
        self._top = ranks[0]
        self._part = "mainmatter"
        self._theorems = {}
        for star, name, shared, title, within in _THEOREM.findall(whole):
            self._theorems[name] = _Theorem(title, None if star else shared or name)
            self._within |= {name: within} if within in ranks and name not in ranks else {}
        for found in _COUNTED.finditer(body_of(whole)[0]):
            if found["counter"]:
                self.count(found)

    def count(self, found: re.Match[str]) -> str:
        if found["counter"]:
            self._counts[found["counter"]] = int(found["value"])
        elif found["part"]:
            self._part = found["part"]
            self._counts[self._top] *= self._part != "appendix"
        elif rank := found["rank"]:
            in_main = self._part in ("mainmatter", "appendix")
            if in_main and _RANKS.index(rank) <= self._counts["secnumdepth"]:
                number = self._step(
                    rank,
                    rank.replace("sub", ""),
                    found.string,
                    group_end(found.string, found.end() - 1),
                )
                return f"{found[0]}{number}{AFTER_NUMBER}"
        elif theorem := self._theorems.get(found["environment"]):
            return self._theorem(theorem, found)
        return found[0]

    def _theorem(self, theorem: _Theorem, found: re.Match[str]) -> str:
        # Hiding goes by an environment's name, which need not be its title.
        is_solution = kind_of_label(theorem.title) == "solutions"
        command = f"\\{found['end']}{{{'solution' if is_solution else found['environment']}}}"
        if found["end"] == "end":
            return command
        title = theorem.title
        if theorem.counter:
            title += " " + self._step(theorem.counter, title, found.string, found.end())
        name = found["name"] or ""
        command += f"[{name}]" * bool(kind_of_label(name))
        return f"{command}\\textbf{{{title}}}" + f" ({name})" * bool(name) + ". "

    def _step(self, counter: str, name: str, text: str, position: int) -> str:
        """Count one more, and note the label that follows at `position`."""
        self._counts[counter] += 1
        self._reset(counter)
        if label := _LABEL.match(text, position):
            self.labels[label[1]] = name, self._shown(counter)
        return self._shown(counter)

    def _reset(self, counter: str) -> None:
        for inner, outer in self._within.items():
            if outer == counter:
                self._counts[inner] = 0
                self._reset(inner)

    def _shown(self, counter: str) -> str:
        if counter in self._within:
            return f"{self._shown(self._within[counter])}.{self._counts[counter]}"
        is_lettered = self._part == "appendix" and counter == self._top
        return numeral(self._counts[counter], "A" if is_lettered else "1")
