"""Word's floating shapes. Each is placed from its paragraph, whose own place is not known here, so
only those of one paragraph are compared with each other."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tutorium.course.formats.layers import ANYWHERE, THINNEST_POINTS, Box, Layer, Stack
from tutorium.course.formats.office.numbering import W
from tutorium.course.formats.office.shapes import EMU, box_of, fill_of, in_groups

NEAR = 3  # paragraphs on either side of its own that a shape is taken to reach


def around(paragraph: Any) -> Iterator[Any]:
    yield paragraph
    for is_before in (True, False):
        yield from islice(paragraph.itersiblings(preceding=is_before), NEAR)


def stacks(root: Any) -> Iterator[Stack[Any]]:
    """For each paragraph: its floating shapes, and those that lie over the text around it."""
    holders = (next(each.iterancestors(f"{W}p")) for each in root.iter("{*}anchor", f"{W}pict"))
    width = next((each.get(f"{W}w", "") for each in root.iter(f"{W}pgSz")), "")
    margin = next((each.get(f"{W}left", "") for each in root.iter(f"{W}pgMar")), "")
    page = ANYWHERE._replace(left=0, right=int(width) / 20) if width.isdigit() else ANYWHERE
    for paragraph in dict.fromkeys(holders):
        anchors = sorted(
            paragraph.iterfind(".//{*}anchor"),
            key=lambda each: (_is_in_front(each), int(each.get("relativeHeight", 0))),
        )
        layers = {
            shape: _layer(shape, anchor, int(margin) / 20 if margin.isdigit() else 72)
            for anchor in anchors
            for shape in anchor.iter("{*}wsp", "{*}pic")
        }
        yield Stack(layers, page)
        # Text makes way for any shape that does not lie in front of it.
        over = {
            shape: layers[shape]
            for anchor in anchors
            if _is_in_front(anchor) and anchor.find("{*}wrapNone") is not None
            for shape in anchor.iter("{*}wsp")
        }
        over |= {each: Layer(fill="solid") for each in paragraph.iter("{*}rect") if _is_mask(each)}
        flowing = Layer(has_text=any(map(_has_own_text, around(paragraph))))
        yield Stack({paragraph: flowing, **over})


def _is_in_front(anchor: Any) -> bool:
    return anchor.get("behindDoc") not in ("1", "true")


def _has_own_text(block: Any) -> bool:
    runs = block.xpath(".//*[local-name()='t'][not(ancestor::*[local-name()='txbxContent'])]")
    return any((each.text or "").strip() for each in runs)


def _layer(shape: Any, anchor: Any, margin: float) -> Layer:
    has_text = any((each.text or "").strip() for each in shape.iter("{*}t"))
    across, down = anchor.find("{*}positionH"), anchor.find("{*}positionV")
    offsets = [None if each is None else each.findtext("{*}posOffset") for each in (across, down)]
    own = box_of(shape)
    if own is None or not all(offsets):
        return Layer(ANYWHERE, has_text, "solid" if fill_of(shape) == "solid" else None)
    is_member = next(shape.iterancestors("{*}wgp", "{*}wpc"), None) is not None
    left, top, right, bottom = in_groups(own, shape)
    x, y = (int(each or 0) / EMU for each in offsets)
    x += {"page": 0, "leftMargin": 0}.get(across.get("relativeFrom"), margin)
    # What is measured from elsewhere than the paragraph is kept a long way from what is.
    y += {"paragraph": 0, "line": 0, "page": 1e6}.get(down.get("relativeFrom"), 2e6)
    x, y = (x, y) if is_member else (x - left, y - top)
    return Layer(Box(x + left, y + top, x + right, y + bottom), has_text, fill_of(shape))


def _is_mask(rectangle: Any) -> bool:
    """Of a rectangle as Word wrote it before 2010."""
    style = rectangle.get("style", "")
    sides = re.findall(r"(?<![\w-])(?:width|height):([\d.]+)pt", style)
    return (
        bool(re.search(r"z-index:\d", style))
        and min(map(float, sides), default=math.inf) >= THINNEST_POINTS
        and rectangle.get("filled") not in ("f", "false")
        and not rectangle.xpath(
            ".//*[local-name()='t' or local-name()='wrap' and @type or @opacity]"
        )
    )
