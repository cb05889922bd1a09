"""A page as a picture, without what is hidden.

Nothing here knows why a part is hidden. The page's blocks are matched against the text that is
served of it, and a block that is not there is blanked, with all the space up to its served
neighbours. If the two do not match exactly, or a band cannot take the block out, there is no
picture.
"""

import re
from typing import Any

import pypdfium2
from PIL import Image, ImageDraw
from pypdfium2 import raw

from tutorium.course.album import FIGURE, Layout, Order
from tutorium.course.formats.pdf.drawings import read_drawings
from tutorium.course.formats.pdf.geometry import Rect
from tutorium.course.formats.pdf.glyphs import read_layer
from tutorium.course.formats.pdf.scans import turned
from tutorium.course.formats.pdf.unseen import PageView, sort_by_sight, switch
from tutorium.course.material import Strip

BLANK = "#eee"

_SIGN = re.compile(r"[^\s#|\\`*-]")  # the rest is Markdown's, or may be added or dropped with it


def draw_page(data: bytes, layout: Layout, order: Order) -> tuple[Image.Image, list[Strip]] | None:
    """With where each served block stands."""
    matched = _match(layout, order.served)
    bands = None if matched is None else _bands(matched, order.opens_hidden)
    if matched is None or bands is None:
        return None
    taken_out = _letters(order.taken_out)
    for line, (_, top, _, bottom) in layout.repeats:
        if (own := _letters(line)) and own in taken_out:
            bands.append((top - 0.003, bottom + 0.003))
    with pypdfium2.PdfDocument(data) as pdf:
        pdf.init_forms()
        sheet = PageView(pdf[order.number - 1])
        if layout.has_unseen:
            _switch_off_unseen(sheet, sheet.text)
        picture = turned(sheet.render(order.pixels / sheet.side).to_pil(), layout.turn)
    for top, bottom in bands:
        band = 0, top * picture.height, picture.width, bottom * picture.height
        ImageDraw.Draw(picture).rectangle(band, fill=BLANK)
    return picture, [
        Strip(order.start + span[0], order.start + span[1], box)
        for box, span in matched
        if span and not FIGURE.fullmatch(order.served, *span)  # a highlight would tint it
    ]


def _letters(text: str) -> str:
    """A footer's number differs from page to page."""
    return "".join(filter(str.isalpha, text))


def _match(layout: Layout, served: str) -> list[tuple[Rect, tuple[int, int] | None]] | None:
    """Each block's place, and its range in `served` unless it is hidden."""
    offsets = [sign.start() for sign in _SIGN.finditer(served)]
    signs = "".join(_SIGN.findall(served))
    matched: list[tuple[Rect, tuple[int, int] | None]] = []
    position = 0
    for text, box in layout.blocks:
        own = "".join(_SIGN.findall(text))
        span = None
        if own and signs.startswith(own, position):
            span = offsets[position], offsets[position + len(own) - 1] + 1
            position += len(own)
        if own and box:
            matched.append((Rect(*box), span))
    return matched if position == len(signs) else None


def _bands(
    matched: list[tuple[Rect, tuple[int, int] | None]], opens_hidden: bool
) -> list[tuple[float, float]] | None:
    shown = [box for box, span in matched if span]
    if not shown:
        return None
    bands = [(0.0, max(0, min(box.top for box in shown) - 0.003))] * opens_hidden
    for hidden in (box for box, span in matched if not span):
        slack = min(0.004, (hidden.bottom - hidden.top) / 3)  # the boxes of close lines overlap
        above = [box.bottom for box in shown if box.bottom < hidden.top + slack]
        below = [box.top for box in shown if box.top > hidden.bottom - slack]
        if len(above) + len(below) != len(shown):
            return None  # something that is served stands beside it
        bands.append(
            (min(max(above, default=0), hidden.top), max(min(below, default=1), hidden.bottom))
        )
    return bands


def _switch_off_unseen(sheet: PageView, text: Any) -> None:
    """Text that is too faint to see would come out if the picture's contrast were raised."""
    glyphs = read_layer(text, sheet.upright).glyphs
    seen, _, unseen = sort_by_sight(
        sheet, text.raw, glyphs, read_drawings(sheet.page, sheet.upright)
    )
    for group, on in ((unseen, False), (seen, True)):
        switch((raw.FPDFText_GetTextObject(text.raw, glyph.index) for glyph in group), on=on)
