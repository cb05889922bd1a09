"""Where the shapes of Word and PowerPoint lie and how they are filled, which both write alike."""

import re
from typing import Any

from tutorium.course.formats.layers import Box, Fill
from tutorium.course.formats.office.parts import name_of

EMU = 12_700  # in a point

_RECTANGLES = ("rect", "roundRect", "flowChartProcess")


def box_of(shape: Any, prefix: str = "") -> Box | None:
    """With the prefix `ch`, the box in which a group's members are measured."""
    frame = next(iter(shape.xpath("(. | *)/*[local-name()='xfrm']")), None)
    names = (f"{{*}}{prefix}{name.title() if prefix else name}" for name in ("off", "ext"))
    at, size = (None if frame is None else frame.find(name) for name in names)
    if at is None or size is None:
        return None
    x, y = (int(at.get(axis, 0)) / EMU for axis in "xy")
    return Box(x, y, x + int(size.get("cx", 0)) / EMU, y + int(size.get("cy", 0)) / EMU)


def in_groups(box: Box, shape: Any) -> Box:
    """As the groups around a shape move and stretch it."""
    for group in shape.iterancestors("{*}grpSp", "{*}wgp"):
        outer, inner = box_of(group), box_of(group, "ch")
        if outer and inner and inner.right > inner.left and inner.bottom > inner.top:
            scales = [(outer[n + 2] - outer[n]) / (inner[n + 2] - inner[n]) for n in (0, 1)]
            box = Box(*(outer[n % 2] + (box[n] - inner[n % 2]) * scales[n % 2] for n in range(4)))
    return box


def fill_of(shape: Any) -> Fill | None:
    if name_of(shape) in ("pic", "graphicFrame"):
        return "other"
    own = next((each for each in shape.iterfind("{*}spPr/*") if "Fill" in name_of(each)), None)
    styled = shape.find("{*}style/{*}fillRef")
    paint = own if own is not None or styled is None or styled.get("idx") == "0" else styled
    form = "".join(shape.xpath("*/*[local-name()='prstGeom']/@prst"))
    if paint is None or name_of(paint) == "noFill" or form == "line" or "Connector" in form:
        return None
    is_clear = any(
        re.match(r"[0-8]?\d(?:\d{3}|%)?$", each.get("val", "")) for each in paint.iter("{*}alpha")
    )
    is_turned = any(
        turn != "0"
        for each in (shape, *shape.iterancestors("{*}grpSp"))
        for turn in each.xpath("*/*[local-name()='xfrm']/@rot")
    )
    is_plain = form in _RECTANGLES and name_of(paint) != "blipFill"
    return "clear" if is_clear else "solid" if is_plain and not is_turned else "other"
