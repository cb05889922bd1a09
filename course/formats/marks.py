"""Marks that readers leave in a draft's text, and the masking of code.

The marks are control characters, which `plain` takes out of every input, so a page cannot forge
one. Code is masked while a text is searched for markup: a lesson may well quote `<!--` or `:::`.
"""

import re
import unicodedata

OPEN = "\x02"  # on a line of its own: a box begins
CLOSE = "\x03"  # and ends
PLACE = "\x04"  # at the start of a line: what follows, such as "page 3", names a location
_CODE = "\x05"

_CONTROL = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_BREAK = re.compile("\r\r?\n|[\r\x0b\x0c\x85\u2028\u2029]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")  # "ﬂow" would not be found as "flow"
MASK = f"{_CODE}\\d+{_CODE}"  # a pattern for what stands in place of code
_MASK = re.compile(MASK)


def plain(text: str) -> str:
    text = _CONTROL.sub("", _BREAK.sub("\n", text).replace("\xa0", " "))
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", text)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip(chr(10)).rstrip()}\n{fence}"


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
