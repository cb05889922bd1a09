"""Word's automatic numbers, which a file does not store but only describes."""

import re
from collections import defaultdict
from typing import Any

from tutorium.course.formats.notation import numeral

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
LEVELS = 9

_FIRST = {
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "decimalZero": "01",
}


def value(element: Any, *path: str) -> str | None:
    """The `w:val` at this path, or "" if the element there has none."""
    found = None if element is None else element.find("/".join(W + step for step in path))
    return None if found is None else str(found.get(f"{W}val", ""))


class Numbering:
    def __init__(self, root: Any) -> None:
        abstract = {each.get(f"{W}abstractNumId"): each for each in root.iter(f"{W}abstractNum")}
        styled = {value(each, "styleLink"): each for each in abstract.values()}
        self._levels: dict[str, dict[int, Any]] = {}
        self._restarts: dict[str, dict[int, int]] = defaultdict(dict)
        # Lists that are made from one definition go on counting from each other.
        self._counts: dict[str, dict[int, int]] = {}
        shared: dict[Any, dict[int, int]] = defaultdict(dict)
        for each in root.iter(f"{W}num"):
            id, base = each.get(f"{W}numId"), abstract.get(value(each, "abstractNumId"))
            if base is None:
                continue
            if link := value(base, "numStyleLink"):
                base = styled.get(link, base)
            levels = (*base.iter(f"{W}lvl"), *each.iter(f"{W}lvl"))
            self._levels[id] = {int(level.get(f"{W}ilvl", 0)): level for level in levels}
            self._counts[id] = shared[base]
            for override in each.iter(f"{W}lvlOverride"):
                if start := value(override, "startOverride"):
                    self._restarts[id][int(override.get(f"{W}ilvl", 0))] = int(start)

    def level_of(self, id: str, style: str | None) -> int:
        levels = self._levels.get(id, {}).items()
        return next((n for n, level in levels if style and value(level, "pStyle") == style), 0)

    def next(self, id: str, depth: int) -> str:
        """Count one more paragraph of this list, and give what stands before it."""
        levels = self._levels.get(id, {})
        if depth not in levels:
            return ""
        counts = self._counts[id]

        def start(n: int) -> int:
            return int(value(levels.get(n), "start") or 0)

        for n in range(depth):
            counts.setdefault(n, start(n))
        following = counts[depth] + 1 if depth in counts else start(depth)
        counts[depth] = self._restarts[id].pop(depth, following)
        for n in range(depth + 1, LEVELS):
            if depth < int(value(levels.get(n), "lvlRestart") or n):
                counts.pop(n, None)
        if value(levels[depth], "numFmt") == "bullet":
            return "-"

        def number(match: re.Match[str]) -> str:
            n = int(match[1]) - 1
            kind = value(levels.get(n), "numFmt") or ""
            style = "1" if value(levels[depth], "isLgl") in ("", "1") else _FIRST.get(kind, "1")
            return "" if kind == "none" else numeral(counts.get(n, start(n)), style)

        return re.sub(r"%([1-9])", number, value(levels[depth], "lvlText") or "").strip()
