"""Where a PowerPoint slide's shapes lie, and which of them the audience cannot see."""

from collections.abc import Iterator
from typing import Any

from tutorium.course.formats.colours import SMALLEST_POINTS, blends
from tutorium.course.formats.decks import Box
from tutorium.course.formats.office.parts import Part, name_of


def _placeholder(shape: Any) -> Any:
    return shape.find("*/{*}nvPr/{*}ph")


def _own_box(shape: Any) -> Box | None:
    frame = next(iter(shape.xpath("(. | *)/*[local-name()='xfrm']")), None)
    if (
        frame is None
        or (at := frame.find("{*}off")) is None
        or (size := frame.find("{*}ext")) is None
    ):
        return None
    x, y = int(at.get("x", 0)), int(at.get("y", 0))
    width, height = int(size.get("cx", 0)), int(size.get("cy", 0))
    return Box(x, y, x + width, y + height)


class Canvas:
    def __init__(self, slide: Part, deck: Part) -> None:
        layout = next(slide.all_related("slideLayout"), None)
        master = next(layout.all_related("slideMaster"), None) if layout else None
        theme = next(master.all_related("theme"), None) if master else None
        self._roots = [part.root for part in (slide, layout, master) if part]
        size = deck.root.find("{*}sldSz")
        self._page = None if size is None else Box(0, 0, int(size.get("cx")), int(size.get("cy")))
        self._moving = {each.get("spid") for each in slide.root.iter("{*}spTgt")}
        maps = (e for root in self._roots for e in root.iter("{*}overrideClrMapping", "{*}clrMap"))
        self._names = next((dict(each.attrib) for each in maps), {})
        scheme = theme.root.iterfind(".//{*}clrScheme/*/*") if theme else ()
        self._scheme = {name_of(e.getparent()): e.get("lastClr") or e.get("val") for e in scheme}

    def models(self, shape: Any) -> Iterator[Any]:
        """The shapes in the layout and the master from which a placeholder takes its look."""
        if (own := _placeholder(shape)) is not None:
            for root, key in zip(self._roots[1:], ("idx", "type"), strict=False):
                default = "0" if key == "idx" else "body"
                for model in root.iter("{*}ph"):
                    if model.get(key, default) == own.get(key, default):
                        yield from model.iterancestors("{*}sp")

    def box(self, shape: Any) -> Box | None:
        return next(filter(None, map(_own_box, (shape, *self.models(shape)))), None)

    def is_unseen(self, shape: Any) -> bool:
        """Whether it is off the slide, or under a plain rectangle that never moves."""
        if (box := self.box(shape)) is None or self._moves(shape):
            return False
        is_on_page = name_of(shape.getparent()) == "spTree"  # a group has its own coordinates
        page = self._page if is_on_page and box.right > box.left else None
        # Text may run out of its box, downwards.
        if page and not page.overlaps(box._replace(bottom=box.bottom + page.bottom / 20)):
            return True
        return any(
            cover.contains(box) and not self._moves(each)
            for each in shape.itersiblings("{*}sp")
            if each.find("{*}spPr/{*}prstGeom[@prst='rect']") is not None
            and each.find("*/{*}cNvPr[@hidden]") is None
            and self._colour(each.find("{*}spPr"))
            and (cover := _own_box(each))
        )

    def is_invisible(self, run: Any) -> bool:
        if (look := run.find("{*}rPr")) is None:
            return False
        is_clear = look.xpath("*[local-name()='noFill'] | */*/*[local-name()='alpha'][@val='0']")
        if (is_clear and look.find("{*}ln") is None) or int(
            look.get("sz", 1800)
        ) < 100 * SMALLEST_POINTS:
            return True
        ink = self._colour(look)
        return bool(ink) and blends(ink, self._behind(run))

    def _moves(self, shape: Any) -> bool:
        about = shape.find("*/{*}cNvPr")
        return about is not None and about.get("id") in self._moving

    def _behind(self, run: Any) -> str | None:
        if (marker := run.find("{*}rPr/{*}highlight/*")) is not None:
            return str(marker.get("val"))
        if (cell := next(run.iterancestors("{*}tc"), None)) is not None:
            return self._colour(cell.find("{*}tcPr"))
        shape = next(run.iterancestors("{*}sp"), None)
        if shape is None or self._moves(shape) or (box := self.box(shape)) is None:
            return None
        for each in (shape, *self.models(shape)):
            if _is_filled(each):
                return self._colour(each.find("{*}spPr"))
        if name_of(shape.getparent()) != "spTree":
            return None
        art = (e for root in self._roots[1:] for e in root.iterfind("{*}cSld/{*}spTree/*"))
        for each in (*shape.itersiblings(preceding=True), *art):
            is_drawn = name_of(each) != "sp" or _is_filled(each)
            if is_drawn and (other := self.box(each)) and other.overlaps(box):
                return None
        grounds = (each for root in self._roots for each in root.iterfind("{*}cSld/{*}bg/*"))
        return self._colour(next(grounds, None))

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


def _is_filled(shape: Any) -> bool:
    fills = [name_of(each) for each in shape.iterfind("{*}spPr/*") if "Fill" in name_of(each)]
    styled = shape.find("{*}style/{*}fillRef")
    return fills != ["noFill"] if fills else styled is not None and styled.get("idx") != "0"
