"""A document's own `\\newif` switches, of which only the branch that is printed is kept."""

import re
from collections.abc import Callable

from tutorium.course.formats.latex.source import definitions

_TOKEN = re.compile(
    r"\\newif\s*\\if(?P<new>[A-Za-z]+)|\\(?P<set>[A-Za-z]+?)(?P<to>true|false)\b"
    r"(?<!\\iftrue)(?<!\\iffalse)"
    r"|\\if(?P<test>[A-Za-z]*)|\\(?P<word>else|fi)\b|\\.|(?P<brace>[{}])"
)
_OF_TEX = re.compile(
    r"|x|num|dim|odd|cat|case|defined|csname|[hvm]mode|true|false|printanswers|pdf|\w+tex"
)


def with_switches_set(text: str, leave: Callable[[str], object]) -> str:
    """Tests stay as they are in definitions, and of switches whose names `leave` accepts."""
    defined = {start: end for name, start, _, end in definitions(text) if name}
    values: dict[str, bool] = {}
    branches: list[bool | None] = []  # whether each open one is printed; None if that is unknown
    kept = []
    start = position = depth = 0
    while token := _TOKEN.search(text, position):
        position = defined.get(token.start(), token.end())
        was_printed = False not in branches
        is_settled = False
        if token["brace"]:
            depth = max(0, depth + (1 if token["brace"] == "{" else -1))
        elif token["new"]:
            values.setdefault(token["new"], False)
        elif token["set"] in values and not depth and all(branches):
            values[token["set"]] = token["to"] == "true"
        elif (name := token["test"]) is not None and (name in values or _OF_TEX.fullmatch(name)):
            is_settled = name in values and not leave(name)
            branches.append(values[name] if is_settled else None)
        elif token["word"] and branches:
            last = branches.pop()
            is_settled = last is not None
            branches += [not last if is_settled else None] * (token["word"] == "else")
        if is_settled:
            kept.append(text[start : token.start()] + "{}" if was_printed else "")
            start = position
    return "".join([*kept, text[start:] if False not in branches else ""])
