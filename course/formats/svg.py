"""SVG figures, drawn by resvg. As in a browser's `<img>`, they get no other file and no script."""

import re
import tempfile
from typing import Any

PIXELS = 1200  # along the longer side
ICON_PIXELS = 50  # a smaller figure is drawn at its own size

_OPENING = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff\0)?\s*<")
_SELF_CONTAINED = re.compile(r"#|data:image/(?:png|jpe?g|gif|webp);")


def is_svg(data: bytes) -> bool:
    return _OPENING.match(data) is not None


def as_png(data: bytes) -> bytes:
    """Raises `ValueError` or `SyntaxError` if it cannot be drawn as a browser would draw it."""
    import resvg_py
    from lxml import etree
    from PIL import ImageFont

    root = etree.fromstring(data.strip(), etree.XMLParser(resolve_entities="internal"))
    if any(not each.getparent().tag.endswith("switch") for each in root.iter("{*}foreignObject")):
        raise ValueError("it holds HTML")
    for element in root.iter(etree.Element):
        for name, value in element.items():
            if name.endswith("href") and not _SELF_CONTAINED.match(value):
                del element.attrib[name]  # resvg would open it
    sides = [
        re.fullmatch(r"(\d+)[.\d]*(?:px)?", root.get(name, "")) for name in ("width", "height")
    ]
    longer = max(int(each[1]) if each else PIXELS for each in sides)
    pixels = max(1, longer) if longer < ICON_PIXELS else PIXELS
    # Text is left out if no font is found, and a server may have none. Pillow always has one.
    font: Any = ImageFont.load_default(10)
    with tempfile.NamedTemporaryFile(suffix=".ttf") as file:
        file.write(font.font_bytes)
        file.flush()
        return resvg_py.svg_to_bytes(
            etree.tostring(root, encoding=str),
            width=pixels,
            height=pixels,
            dpi=96,
            font_files=[file.name],
            serif_family=font.getname()[0],  # on which every other family falls back
        )
