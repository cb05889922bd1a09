"""An answer's citations, numbered as its learner saw them. web/citations.js does that there."""

import re
from collections.abc import Sequence

from tutorium.chatbots.citations import MARKER
from tutorium.db.teacher_views import CitedPassage

# Each kind of piece begins with a fixed character, so that a search can skip all others.
_CODE = r"\n[ >]*(?P<fence>```|~~~).*+(?:\n.*+)*?(?:\n[ >]*(?P=fence)|\Z)|`[^`\n]+`"
_PIECES = re.compile(rf"{_CODE}|{MARKER.pattern}")


class Numbering:
    """From 1, by first use. A passage that two searches found has one number."""

    def __init__(self, sources: Sequence[CitedPassage]) -> None:
        self._sources = {source.number: source for source in sources}
        self._used: dict[str, CitedPassage] = {}

    @property
    def labels(self) -> list[str]:
        """Of the sources, in the order of their numbers."""
        return [_label(source) for source in self._used.values()]

    def cite(self, number: int) -> str:
        if (source := self._sources.get(number)) is None:
            return ""
        self._used.setdefault(source.passage, source)
        return f"[{list(self._used).index(source.passage) + 1}]"

    def renumbered(self, answer: str) -> str:
        return _PIECES.sub(self._piece, f"\n{answer}")[1:]

    def _piece(self, found: re.Match[str]) -> str:
        if "【" not in found[0]:
            return found[0]
        cited = "".join(self.cite(int(number)) for number in MARKER.findall(found[0]))
        # After code, since within it "[1]" would be an index.
        return MARKER.sub("", found[0]) + ("\n" if cited and found["fence"] else "") + cited


def _label(source: CitedPassage) -> str:
    heading = source.heading if source.heading != source.title else None
    return " · ".join(filter(None, [source.title, heading, source.location]))
