"""An OpenDocument file's styles: what they raise, lower or hide, and how they number."""

import re
from collections.abc import Iterator
from typing import Any

from tutorium.course.document import Mark
from tutorium.course.formats.colours import SMALLEST_POINTS, WHITE, blends
from tutorium.course.formats.notation import numeral
from tutorium.course.formats.office.parts import name_of
from tutorium.course.visibility.labels import kind_of_name

LEVELS = 10

_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:"


def get(element: Any, name: str, default: str = "") -> str:
    """An attribute, whatever its namespace."""
    found = () if element is None else element.items()
    return next((str(value) for key, value in found if key.endswith(f"}}{name}")), default)


class Styles:
    def __init__(self, *roots: Any) -> None:
        self._styles = {get(each, "name"): each for root in roots for each in root.iter("{*}style")}
        self._lists = {
            get(each, "name"): each for root in roots for each in root.iter("{*}list-style")
        }
        layouts = (each for root in roots for each in root.iter("{*}page-layout-properties"))
        is_tinted = any(
            get(each, "background-color") or get(each, "fill-color") for each in layouts
        )
        is_backed = any(
            get(e, "run-through") == "background"
            for r in roots
            for e in r.iter("{*}graphic-properties")
        )
        self._paper = None if is_tinted or is_backed else WHITE
        self._off = {
            get(each, "name")
            for root in roots
            for each in root.iter("{*}layer")
            if get(each, "display") in ("none", "printer")
        }
        self.unseen: set[Any] = set()  # shapes that are covered or off the page
        self.grounds: dict[Any, str | None] = {}  # the colour behind each shape's text, if known
        self.outline = next(
            (each for root in roots for each in root.iter("{*}outline-style")), None
        )

    def _chain(self, element: Any) -> list[Any]:
        chain: list[Any] = []
        name = get(element, "style-name")
        while name in self._styles and self._styles[name] not in chain:
            chain.append(self._styles[name])
            name = get(chain[-1], "parent-style-name")
        return chain

    def names(self, element: Any) -> list[str]:
        return [get(each, "name").replace("_20_", " ") for each in self._chain(element)]

    def value(self, element: Any, name: str) -> str:
        values = (get(each, name) for style in self._chain(element) for each in (style, *style))
        return next(filter(None, values), "")

    def graphic(self, shape: Any, name: str) -> str:
        """Its text has properties of the same names."""
        looks = (style.find("{*}graphic-properties") for style in self._chain(shape))
        return next(filter(None, (get(each, name) for each in looks)), "")

    def kinds(self, element: Any) -> Iterator[Mark | None]:
        if name_of(element) in ("p", "h", "span"):
            yield from map(kind_of_name, self.names(element))
            if not len(element) and self.is_invisible(element):
                yield "hidden"
        looks = (
            get(element, "display"),
            self.value(element, "display"),
            self.value(element, "visibility"),
        )
        if {*looks, get(element, "visibility")} & {
            "none",
            "condition",
            "false",
            "hidden",
            "collapse",
            "filter",
        }:
            yield "hidden"
        is_off = self._off and get(element, "layer") in self._off
        if get(element, "is-hidden") == "true" or is_off or element in self.unseen:
            yield "hidden"

    def paper_of(self, *pages: Any) -> str | None:
        """The colour of a slide, given the slide and its master."""
        for page in pages:
            if (fill := self.value(page, "fill")) not in ("", "none"):
                return self.value(page, "fill-color") if fill == "solid" else None
        return WHITE

    def is_invisible(self, text: Any) -> bool:
        size = re.fullmatch(r"([\d.]+)pt", self.value(text, "font-size"))
        if size and float(size[1]) < SMALLEST_POINTS:
            return True
        if not (ink := self.value(text, "color")):
            return False
        for each in (text, *text.iterancestors()):
            if (ground := self.value(each, "background-color")) not in ("", "transparent"):
                return blends(ink, ground)
            if name_of(each) == "table-cell" and self.grounds:  # a template may fill it
                return False
            if each.tag.startswith(_DRAWING) and name_of(each) != "text-box":
                return blends(ink, self.grounds.get(each))
        return blends(ink, self._paper)

    def is_struck(self, element: Any) -> bool:
        return self.value(element, "text-line-through-style") not in ("", "none")

    def list_style(self, name: str) -> Any:
        return self._lists.get(name)


def marker(style: Any, counts: dict[int, int], level: int, start: str) -> str:
    """Count one more item at this level, from 1, and give what stands before it."""
    levels = {int(get(each, "level", "1")): each for each in (() if style is None else style)}

    def first(n: int) -> int:
        return int(get(levels.get(n), "start-value", "1"))

    counts[level] = int(start) if start else counts.get(level, first(level) - 1) + 1
    for deeper in range(level + 1, LEVELS + 1):
        counts.pop(deeper, None)
    own = levels.get(level)
    shown = range(max(1, level + 1 - int(get(own, "display-levels", "1"))), level + 1)
    looks = {n: look for n in shown if (look := get(levels.get(n), "num-format"))}
    if level not in looks:  # a bullet is not counted
        del counts[level]
        return ""
    number = ".".join(numeral(counts.setdefault(n, first(n)), look) for n, look in looks.items())
    return f"{get(own, 'num-prefix')}{number}{get(own, 'num-suffix')}".strip()
