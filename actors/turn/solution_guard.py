"""Withholds code blocks that reproduce one of the course's hidden solutions. Pure.

Code is compared in short runs of tokens, without its comments, its layout or the names that it
binds. So this stops a copy, also a renamed one, but not another way to the same result.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from tutorium.core.languages import phrase, translate

WITHHELD = phrase(
    "*I have left out code that would give the solution away. Try it yourself first.*"
)

_RUN = 4  # tokens
_FEWEST_RUNS = 4  # a solution with less of its own, such as `print(x)`, is anybody's code
_MANY_RUNS = 25  # this much of a longer solution is a solution to a part of it
_SHARE = 0.7

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}(?!.*`)|~{3,})")
_INDENTED = re.compile(r"(?: {4}|\t)")
_MAY_BE_CODE = re.compile(  # the start of a line that is indented, or may become a fence
    r"(?: {4}|\t).*|[ \t>]*(?:(?:[-*+]|\d{1,3}[.)]?) *)?(?:`{0,2}|~{0,2}|```.*|~~~.*)"
)
_FENCED = re.compile(r"(?ms)^[ \t>]*(`{3,}|~{3,})[^\n]*\n(.*?)(?:^[ \t>]*\1|\Z)")
_NOISE = re.compile(r"(?m)^[ \t]*(?:>[ \t]*)+|(?:^|(?<=\s))#(?!include|define).*|^[ \t]*//.*")
_DOCSTRING = re.compile(r'(?s)""".*?"""')
_TOKEN = re.compile(r"\w+|[^\w\s'\"]")
_BOUND = re.compile(r"\b(?:for|def|as|function)\s+(\w+)|(?<![.\w])(\w+)\s*(?:[-+*/]?=(?!=)|<-)")
_NAME_LISTS = re.compile(r"\b(?:def|function)\s+\w+\s*\(([^()]*)\)|\bfor\s+([\w, ]{1,80}?) in\b")

_Runs = frozenset[tuple[str, ...]]


def _runs(code: str) -> _Runs:
    code = _NOISE.sub("", _DOCSTRING.sub("", code))
    bound = {name for names in _BOUND.findall(code) for name in names}
    for lists in _NAME_LISTS.findall(code):
        bound.update(re.findall(r"\w+", " ".join(lists)))
    tokens = ["_" if token in bound else token for token in _TOKEN.findall(code)]
    return frozenset(zip(*(tokens[start:] for start in range(_RUN)), strict=False))


def _code_in(text: str) -> tuple[_Runs, ...]:
    """Of each fenced block. A text without any may be code as a whole."""
    return tuple(map(_runs, [code for _, code in _FENCED.findall(text)] or [text]))


_code_in_solution = lru_cache(maxsize=4_096)(_code_in)  # what learners write is not kept


class Guard:
    """Passes one text on as it streams, but each code block only once it is whole.

    `known` are texts that the learner has anyway, such as an exercise with its starter code.
    """

    def __init__(
        self, solutions: Sequence[str], known: Iterable[str], language: str = "en"
    ) -> None:
        self._language = language
        self._solutions = solutions
        self._known = known
        self._secrets: list[_Runs] | None = None  # worked out at the first block
        self._passed: _Runs = frozenset()  # a solution may be given in parts
        self._line = ""  # held until it is clear whether it belongs to a block
        self._in_prose = False  # the start of this line has been passed on
        self._block: list[str] = []
        self._fence = ""  # of the open block; none if that is an indented one

    def feed(self, text: str) -> str:
        passed = []
        for piece in re.findall(r"[^\n]*\n|[^\n]+", text):
            if self._in_prose:
                passed.append(piece)
                self._in_prose = not piece.endswith("\n")
                continue
            self._line += piece
            if piece.endswith("\n"):
                passed.append(self._end_line())
            elif not self._fence and not _MAY_BE_CODE.fullmatch(self._line):
                passed += [self._end_block(), self._line]
                self._line, self._in_prose = "", True
        return "".join(passed)

    def flush(self) -> str:
        return self._end_line() + self._end_block()

    def _end_line(self) -> str:
        line, self._line = self._line, ""
        if self._fence:
            self._block.append(line)
            bare = line.strip(" \t>\r\n")
            closes = bare.startswith(self._fence) and not bare.strip(self._fence[0])
            return self._end_block() if closes else ""
        if fence := _FENCE.match(line):
            earlier = self._end_block()
            self._block, self._fence = [line], fence[1]
            return earlier
        if _INDENTED.match(line) or (self._block and not line.strip()):
            self._block.append(line)
            return ""
        return self._end_block() + line

    def _end_block(self) -> str:
        lines, fenced = self._block, bool(self._fence)
        self._block, self._fence = [], ""
        if lines and self._gives_away(_runs("".join(lines[fenced:]))):
            return f"\n{translate(WITHHELD, self._language)}\n\n"
        return "".join(lines)

    def _gives_away(self, block: _Runs) -> bool:
        if self._secrets is None:
            known = {run for text in self._known for runs in _code_in(text) for run in runs}
            own = (runs - known for text in self._solutions for runs in _code_in_solution(text))
            self._secrets = [runs for runs in own if len(runs) >= _FEWEST_RUNS]
        for secret in self._secrets:
            copied = len(secret & block)
            in_all = len(secret & (block | self._passed))
            if copied and in_all >= _SHARE * len(secret):
                return True
            if copied >= max(_MANY_RUNS, _SHARE * len(block)):
                return True
        self._passed |= block
        return False
