"""OpenDocument's shapes as layers."""

import re
from collections.abc import Iterator
from typing import Any

from tutorium.course.formats.layers import ANYWHERE, Box, Fill, Layer, Stack
from tutorium.course.formats.office.floating import around
from tutorium.course.formats.office.parts import name_of
from tutorium.course.formats.opendocument.styles import Styles, get

_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}
_SHAPES = ("frame", "custom-shape", "rect", "ellipse", "circle", "polygon", "path", "caption")
_RECTANGLE = re.compile("(?:round-)?rectangle|ooxml-(?:rect|roundRect)|flowchart-process")


def _length(element: Any, name: str) -> float | None:
    found = re.fullmatch(r"(-?[\d.]+)(cm|mm|in|pt)", get(element, name))
    return float(found[1]) * _POINTS[found[2]] if found else None


def box_of(shape: Any) -> Box | None:
    x, y, width, height = (_length(shape, name) for name in ("x", "y", "width", "height"))
    height = height or _length(shape.find("{*}text-box"), "min-height")
    if x is None or y is None or not width or not height:
        return None
    return Box(x, y, x + width, y + height)


def page_of(styles: Any) -> Box:
    """The largest that any page or slide may be."""
    layouts = list(styles.iter("{*}page-layout-properties"))
    width, height = (
        max((_length(each, name) or 0 for each in layouts), default=0)
        for name in ("page-width", "page-height")
    )
    return Box(0, 0, width, height) if width and height else ANYWHERE


def _within(holder: Any) -> Iterator[Any]:
    for child in holder:
        if name_of(child) in _SHAPES:
            yield child
        elif name_of(child) in ("g", "a", "span"):
            yield from _within(child)


def _fill(shape: Any, styles: Styles) -> Fill | None:
    if any(name_of(child) in ("image", "object", "table") for child in shape):
        return "other"
    is_frame = name_of(shape) == "frame"
    paint = styles.graphic(shape, "fill") or ("none" if is_frame else "solid")
    if paint == "none" or any(styles.kinds(shape)):
        return None
    form = get(shape.find("{*}enhanced-geometry"), "type")
    is_rectangle = is_frame or name_of(shape) == "rect" or _RECTANGLE.fullmatch(form)
    if re.fullmatch(r"[0-8]?\d(?:\.\d+)?%", styles.graphic(shape, "opacity")):
        return "clear"
    is_plain = paint in ("solid", "gradient") and not styles.graphic(shape, "opacity-name")
    is_upright = not get(shape, "transform")
    return "solid" if is_rectangle and is_plain and is_upright else "other"


def _layer(shape: Any, styles: Styles, moving: set[str]) -> Layer:
    fill = _fill(shape, styles)
    has_text = any("".join(each.itertext()).strip() for each in shape.iter("{*}p", "{*}h"))
    has_text = has_text and get(shape, "class") not in ("page-number", "date-time", "footer")
    colour = (
        styles.graphic(shape, "fill-color") if styles.graphic(shape, "fill") == "solid" else None
    )
    ids = {get(each, "id") for each in (shape, *shape.iterancestors("{*}g"))}
    box = box_of(shape)
    return Layer(
        box or ANYWHERE,
        has_text,
        fill if box else None,  # it is turned
        colour if fill == "solid" else None,
        not ids.isdisjoint(moving),
    )


def slide_stack(slide: Any, master: Any, styles: Styles, page: Box) -> Stack[Any]:
    """What the master draws is only a background."""
    moving = {get(each, "targetElement") for each in slide.iter()} - {""}
    art = [each for each in _within(() if master is None else master) if not get(each, "class")]
    layers = {each: _layer(each, styles, set())._replace(has_text=False) for each in art}
    return Stack(layers | {each: _layer(each, styles, moving) for each in _within(slide)}, page)


def text_stacks(body: Any, styles: Styles, page: Box) -> Iterator[Stack[Any]]:
    """As in Word, only the shapes of one paragraph can be compared. They may be placed from the
    paragraph or from the page's corner, so one is off the page only if it is so either way."""
    reach = Box(-page.right / 2, ANYWHERE.top, page.right, ANYWHERE.bottom)
    for holder in (body, *body.iter("{*}p", "{*}h")):
        floating = (each for each in _within(holder) if get(each, "anchor-type") != "as-char")
        shapes = sorted(floating, key=lambda each: int(get(each, "z-index", "0")))
        frames: dict[tuple[str, ...], dict[Any, Layer]] = {}
        for shape in shapes:
            origin = [styles.graphic(shape, f"{axis}-rel") for axis in ("horizontal", "vertical")]
            layers = frames.setdefault((get(shape, "anchor-page-number"), *origin), {})
            layers[shape] = _layer(shape, styles, set())
        yield from (Stack(layers, reach) for layers in frames.values())
        over = {
            shape: _layer(shape, styles, set())
            for shape in shapes
            if styles.graphic(shape, "wrap") == "run-through"
            and styles.graphic(shape, "run-through") != "background"
        }
        if over:
            has_text = holder is body or any(map(_has_own_text, around(holder)))
            yield Stack({holder: Layer(has_text=has_text), **over})


def _has_own_text(block: Any) -> bool:
    return (
        "".join(block.xpath(".//text()[not(ancestor::*/@*[local-name()='z-index'])]")).strip() != ""
    )
