"""Making text storable, and guessing its size in tokens."""

import re
import string
from typing import Any

MAX_NESTING = 32
MAX_VALUES = 10_000

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_PUNCTUATION = string.punctuation.encode()
_ASCII = bytes(range(128))


def clean(text: str) -> str:
    """Replace what PostgreSQL cannot hold, NUL and lone surrogates, with U+FFFD."""
    return _UNSTORABLE.sub("\ufffd", text)


def clean_json(value: Any) -> Any:
    """`clean` every string in decoded JSON. Raises `ValueError` for what should not be stored."""
    room = MAX_VALUES

    def visit(value: Any, depth: int) -> Any:
        nonlocal room
        if isinstance(value, str):
            return clean(value)
        if isinstance(value, int | float) and not -(2**63) <= value < 2**63:
            raise ValueError("it holds a number that is too large")
        if not isinstance(value, list | dict):
            return value
        room -= len(value)
        if room < 0:
            raise ValueError(f"it holds more than {MAX_VALUES} values")
        if depth == MAX_NESTING:
            raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
        if isinstance(value, list):
            return [visit(each, depth + 1) for each in value]
        return {clean(key): visit(each, depth + 1) for key, each in value.items()}

    return visit(value, 0)


def cut(text: str, size: int) -> str:
    """At most `size` bytes of UTF-8, in whole characters."""
    return clean(text[:size]).encode()[:size].decode(errors="ignore")


def estimate_tokens(text: str) -> int:
    """A quarter of a token a byte; punctuation and the bytes outside ASCII count twice."""
    data = text.encode()
    punctuation = len(data) - len(data.translate(None, _PUNCTUATION))
    return (len(data) + punctuation + len(data.translate(None, _ASCII))) // 4
