"""Marks that readers leave in a draft's text, the masking of code, and blocks set aside.

The marks are control characters, which `plain` takes out of every input, so a page cannot forge
one. Code is masked while a text is searched for markup: a lesson may well quote `<!--` or `:::`.
"""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from tutorium.course.document import Mark
from tutorium.course.formats.figures import Figures

OPEN = "\x02"  # on a line of its own: a box begins
CLOSE = "\x03"  # and ends
PLACE = "\x04"  # at the start of a line: what follows, such as "page 3", names a location
STRUCTURE = re.compile(f"{OPEN}|{CLOSE}|{PLACE}.*")
_CODE = "\x05"

_CONTROL = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_BREAK = re.compile("\r\r?\n|[\r\x0b\x0c\x85\u2028\u2029]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")  # "ﬂow" would not be found as "flow"
MASK = f"{_CODE}\\d+{_CODE}"  # a pattern for what stands in place of code
_MASK = re.compile(MASK)
# A token is a number in Unicode's noncharacters, which pass through XML, HTML and Pandoc.
TOKEN = re.compile("\ufdd8[\ufde0-\ufde9]+\ufdd9")
_DIGITS = {ord("0") + digit: 0xFDE0 + digit for digit in range(10)}
BLANK = "___"


def plain(text: str) -> str:
    text = _CONTROL.sub("", _BREAK.sub("\n", text).replace("\xa0", " "))
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", text)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip(chr(10)).rstrip()}\n{fence}"


@dataclass(slots=True)
class Aside:
    kind: Mark
    text: str
    guessed: bool = False
    blank: str = ""
    whole: str = ""  # the text of the whole that this is a piece of, such as a table's column


class Asides:
    """The blocks of one page that may not be for learners.

    A token stands for each in the draft's text. So no later step can take its words for a title,
    and a step that loses the token loses the block, and never lays it bare.
    """

    def __init__(self, figures: Figures | None = None) -> None:
        self.figures = figures or Figures()  # which are set aside too, each for a mark
        self._blocks: dict[str, Aside] = {}
        self.kinds: set[Mark] = set()  # of those so far

    def mark(
        self,
        kind: Mark | None,
        text: str,
        *,
        guessed: bool = False,
        blank: str = "",
        whole: str = "",
    ) -> str:
        """What to write in place of `text`. With no kind, that is the text itself."""
        if kind is None or not text.strip():
            return blank or text
        token = f"\ufdd8{str(len(self._blocks)).translate(_DIGITS)}\ufdd9"
        self._blocks[token] = Aside(kind, text, guessed, blank, whole)
        self.kinds.add(kind)
        return token

    def __getitem__(self, token: str) -> Aside:
        return self._blocks.get(token) or Aside("hidden", "")  # a page may spell one out

    def within(self, text: str) -> list[Aside]:
        """The blocks whose tokens are in this text."""
        return [self[token] for token in dict.fromkeys(TOKEN.findall(text))]

    def rewrite(self, text: str, change: Callable[[str], str]) -> None:
        for aside in self.within(text):
            aside.text = change(aside.text)

    def joined(self, text: str) -> str:
        """One token for a stretch that is nothing but tokens and the markup around them."""
        first, *_ = found = self.within(text)
        if any(each.blank or each.whole for each in found):
            return text
        guessed = all(each.guessed for each in found)
        return self.mark(first.kind, self.opened(text, first.kind), guessed=guessed)

    def opened(self, text: str, kind: Mark) -> str:
        """With the blocks of one kind in place of their tokens."""
        return TOKEN.sub(lambda t: self[t[0]].text if self[t[0]].kind == kind else t[0], text)


class Masks:
    def __init__(self) -> None:
        self._codes: list[str] = []

    def hide(self, code: str) -> str:
        self._codes.append(self.restore(code))
        return f"{_CODE}{len(self._codes) - 1}{_CODE}"

    def restore(self, text: str) -> str:
        """A block's lines all get the indentation and `>` that its mask now has."""

        def code(match: re.Match[str]) -> str:
            found = self._codes[int(match[0][1:-1])]
            if "\n" not in found:
                return found
            before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
            return found.replace("\n", "\n" + re.sub(r"[^>\t]", " ", before))

        return _MASK.sub(code, text)
