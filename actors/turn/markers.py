"""Citation markers in streamed text. Pure."""

import re
from collections.abc import Callable

_MARKER = re.compile(r"【(?:\d{1,4}:)?(\d{1,4})†[^【】\n]{0,80}】")
_UNFINISHED = re.compile(r"【(?:\d{1,4}(?::\d{0,4})?(?:†[^【】\n]{0,80})?)?\Z")


def numbers_in(text: str) -> list[int]:
    return sorted({int(number) for number in _MARKER.findall(text)})


class MarkerFilter:
    """Passes text on with each marker whole and renumbered, or dropped if it names nothing."""

    def __init__(self, resolve: Callable[[int], int | None]) -> None:
        self._resolve = resolve
        self._held = ""

    def feed(self, text: str) -> str:
        text, self._held = self._held + text, ""
        if "【" not in text:
            return text
        if unfinished := _UNFINISHED.search(text):
            text, self._held = text[: unfinished.start()], unfinished[0]
        return _MARKER.sub(self._rewrite, text)

    def flush(self) -> str:
        """What was held back in case it became a marker."""
        held, self._held = self._held, ""
        return held

    def _rewrite(self, marker: re.Match[str]) -> str:
        number = self._resolve(int(marker[1]))
        return "" if number is None else f"【0:{number}†source】"
