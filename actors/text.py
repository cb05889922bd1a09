"""Making text storable, and guessing its size in tokens."""

import re
import string
from typing import Any

MAX_NESTING = 32

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_PUNCTUATION = string.punctuation.encode()
_ASCII = bytes(range(128))


def clean(text: str) -> str:
    """Replace what PostgreSQL cannot hold, NUL and lone surrogates, with U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def clean_json(value: Any, depth: int = MAX_NESTING) -> Any:
    """`clean` every string in decoded JSON. Raises `ValueError` if it nests too deeply."""
    if isinstance(value, str):
        return clean(value)
    if not isinstance(value, list | dict):
        return value
    if depth == 0:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, list):
        return [clean_json(each, depth - 1) for each in value]
    return {clean(key): clean_json(each, depth - 1) for key, each in value.items()}


def cut(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, in whole characters."""
    return clean(text[:size]).encode()[:size].decode(errors="ignore")


def estimate_tokens(text: str) -> int:
    """A quarter of a token a byte; punctuation and the bytes outside ASCII count twice."""
    data = text.encode()
    punctuation = len(data) - len(data.translate(None, _PUNCTUATION))
    return (len(data) + punctuation + len(data.translate(None, _ASCII))) // 4
