"""A PowerPoint slide's shapes as layers, and the colours of its text and of what is behind that."""

from collections.abc import Iterator
from typing import Any

from tutorium.course.formats.colours import SMALLEST_POINTS, blends
from tutorium.course.formats.layers import ANYWHERE, Box, Layer, Stack
from tutorium.course.formats.office.parts import Part, name_of
from tutorium.course.formats.office.shapes import EMU, box_of, fill_of, in_groups

_SHAPES = ("{*}sp", "{*}pic", "{*}graphicFrame")


def _placeholder(shape: Any) -> Any:
    return shape.find("*/{*}nvPr/{*}ph")


def is_switched_off(shape: Any) -> bool:
    return any(about.get("hidden") in ("1", "true") for about in shape.iterfind("*/{*}cNvPr"))


class Canvas:
    def __init__(self, slide: Part, deck: Part) -> None:
        layout = next(slide.all_related("slideLayout"), None)
        master = next(layout.all_related("slideMaster"), None) if layout else None
        theme = next(master.all_related("theme"), None) if master else None
        self._roots = [part.root for part in (slide, layout, master) if part]
        self._moving = {each.get("spid") for each in slide.root.iter("{*}spTgt")}
        maps = (e for root in self._roots for e in root.iter("{*}overrideClrMapping", "{*}clrMap"))
        self._names = next((dict(each.attrib) for each in maps), {})
        scheme = theme.root.iterfind(".//{*}clrScheme/*/*") if theme else ()
        self._scheme = {name_of(e.getparent()): e.get("lastClr") or e.get("val") for e in scheme}
        layers = {
            shape: self._layer(shape, is_own=root is slide.root)
            for root in reversed(self._roots)
            for shape in root.iter(*_SHAPES)
            if root is slide.root or _placeholder(shape) is None
        }
        size = deck.root.find("{*}sldSz")
        sides = () if size is None else [int(size.get(name)) / EMU for name in ("cx", "cy")]
        self.stack = Stack(layers, Box(0, 0, *sides) if sides else ANYWHERE)

    def models(self, shape: Any) -> Iterator[Any]:
        """The shapes in the layout and the master from which a placeholder takes its look."""
        if (own := _placeholder(shape)) is not None:
            for root, key in zip(self._roots[1:], ("idx", "type"), strict=False):
                default = "0" if key == "idx" else "body"
                for model in root.iter("{*}ph"):
                    if model.get(key, default) == own.get(key, default):
                        yield from model.iterancestors("{*}sp")

    def box(self, shape: Any) -> Box | None:
        box = next(filter(None, map(box_of, (shape, *self.models(shape)))), None)
        return box and in_groups(box, shape)

    def _layer(self, shape: Any, *, is_own: bool) -> Layer:
        """What a layout or a master draws is only a background."""
        lineage = [shape, *shape.iterancestors("{*}grpSp")]
        box = self.box(shape) or ANYWHERE
        if any(map(is_switched_off, lineage)):
            return Layer(box)
        ids = {about.get("id") for each in lineage for about in each.iterfind("*/{*}cNvPr")}
        role = None if (own := _placeholder(shape)) is None else own.get("type", "")
        words = "".join(each.text or "" for each in shape.iter("{*}t", "{*}oMath"))
        has_text = is_own and bool(words.strip()) and role not in ("sldNum", "dt", "ftr")
        filled = next(filter(fill_of, (shape, *self.models(shape))), shape)
        is_empty = role is not None and name_of(shape) == "sp" and not has_text
        return Layer(
            box,
            has_text,
            None if is_empty else fill_of(filled),
            self._colour(filled.find("{*}spPr")),
            is_own and not ids.isdisjoint(self._moving),
        )

    def is_invisible(self, run: Any) -> bool:
        if (look := run.find("{*}rPr")) is None:
            return False
        is_clear = look.xpath("*[local-name()='noFill'] | */*/*[local-name()='alpha'][@val='0']")
        is_tiny = int(look.get("sz", 1800)) < 100 * SMALLEST_POINTS
        if is_tiny or (is_clear and look.find("{*}ln") is None):
            return True
        ink = self._colour(look)
        return bool(ink) and blends(ink, self._behind(run))

    def _behind(self, run: Any) -> str | None:
        if (marker := run.find("{*}rPr/{*}highlight/*")) is not None:
            return str(marker.get("val"))
        if (cell := next(run.iterancestors("{*}tc"), None)) is not None:
            return self._colour(cell.find("{*}tcPr"))
        grounds = (each for root in self._roots for each in root.iterfind("{*}cSld/{*}bg/*"))
        paper = self._colour(next(grounds, None))
        return self.stack.ground(next(run.iterancestors(*_SHAPES)), paper)

    def _colour(self, holder: Any) -> str | None:
        """Of a plain fill. One that is tinted or lets anything through is not known."""
        if holder is None:
            return None
        found = holder.find("*" if holder.get("idx") == "1001" else "{*}solidFill/*")
        if found is None or len(found):
            return None
        value = found.get("lastClr") or found.get("val")
        if name_of(found) == "schemeClr":
            return self._scheme.get(self._names.get(value, value))
        return str(value)
