"""From bytes to text."""

import re

import chardet

from tutorium.course.document import LeftOut
from tutorium.course.formats.marks import plain

GUESSED = "its encoding was guessed"

_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")  # which would make a terminal's output pass for binary


def decode_as_typed(data: bytes) -> tuple[str, str | None]:
    """The text, and its encoding if that is a guess. Only its line ends are changed: a no-break
    space may be the very bug that a learner asks about."""
    found = chardet.detect(_COLOUR.sub(b"", data), max_bytes=len(data) + 1, prefer_superset=True)
    if (encoding := found["encoding"]) is None:
        raise LeftOut("it is not text; save it as UTF-8")
    text = data.decode(encoding, "replace")
    is_sure = found["confidence"] >= 0.95 or encoding.lower().startswith("utf")
    is_whole = text.count("\ufffd") <= data.count("\ufffd".encode())
    return re.sub("\r\r?\n|\r", "\n", text), None if is_sure and is_whole else encoding


def decode(data: bytes) -> tuple[str, list[str]]:
    """The text and its problems."""
    text, guess = decode_as_typed(data)
    problems = ["it has a null byte, which is left out"] * ("\0" in text)
    problems += [f"{GUESSED} to be {guess}; save it as UTF-8"] if guess else []
    return plain(re.sub("[\ufdd0-\ufdef]", "", text)), problems  # those are the readers' own
