"""Draws one picture of an album. This blocks, and runs in a reader's process."""

import io
from functools import lru_cache
from pathlib import Path

import msgspec
from PIL import Image

from tutorium.course.album import Album, Order
from tutorium.course.formats.figures import opened
from tutorium.course.formats.pdf.picture import draw_page
from tutorium.course.material import Picture, Strip

SHORTEST_SIDE = 32  # some models refuse less than one of their patches


def draw(order: Order) -> Picture | None:
    """An order for no album only has this module loaded."""
    album = _album(order.album) if order.album else Album()
    image: Image.Image | None = None
    strips: list[Strip] = []
    if figure := album.figures.get(order.number):
        image = opened(figure)
    elif layout := album.layouts.get(order.number):
        page = draw_page(album.pdf, layout, order)
        image, strips = page or (None, [])
    if image is None:
        return None
    image.thumbnail((order.pixels, order.pixels))
    width, height = (max(side, SHORTEST_SIDE) for side in image.size)
    canvas = Image.new("RGB", (width, height), "white")  # only pixels get onto it
    canvas.paste(image)
    canvas.save(data := io.BytesIO(), "JPEG", quality=80)
    return Picture(data.getvalue(), width, height, tuple(strips))


@lru_cache(maxsize=1)
def _album(file: str) -> Album:
    return msgspec.msgpack.decode(Path(file).read_bytes(), type=Album)
