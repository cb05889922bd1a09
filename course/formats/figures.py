"""The figures that a file shows. A reader reports each, and writes the reply in its place."""

import base64
import io
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from unicodedata import normalize
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from tutorium.course.album import MAX_ALBUM_MB, Album, Area, Figure, figure_mark
from tutorium.course.document import LeftOut
from tutorium.course.formats import svg
from tutorium.course.formats.notation import UNREAD_PICTURES, picture
from tutorium.course.formats.ocr import Ocr, if_text, may_be_text
from tutorium.course.visibility.labels import kind_of_label, kind_of_path

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 70_000_000
SMALLEST = 100  # pixels along the longer side; less is an icon
GLANCE_PIXELS = 1000
OCR_PIXELS = 2000

_FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"]
_CARTRIDGE = re.compile(r"^\$IMS[-_]CC[-_]FILEBASE\$")
_DATA = re.compile(r"data:image/[\w.+-]+(?:;[\w=-]+)*?(;base64)?,")


@dataclass
class Figures:
    path: str = ""  # of the file in its course
    files: Callable[[str], bytes] | None = None  # gives another file, or raises `LeftOut`
    ocr: Ocr | None = None  # given only to a thorough reading
    album: Album | None = None  # with none, no figure is looked at
    problems: list[str] = field(default_factory=list)
    awaits_ocr: bool = False
    _size: int = 0
    _seen: set[int] = field(default_factory=set)

    def linked(self, address: str, description: str | None) -> str:
        """A figure in a `data:` address, or in a file of the course. Nothing is fetched."""
        if not address:
            return self.unshown(description)
        if found := _DATA.match(address):
            try:
                data = unquote_to_bytes(address[found.end() :])
                return self.embedded(base64.b64decode(data) if found[1] else data, description)
            except ValueError:
                return self.unshown(description)
        return self.embedded(self.file(address), description)

    def unshown(self, description: str | None) -> str:
        """The teacher is told of it, and so is whoever reads the text."""
        self.problems.append(UNREAD_PICTURES)
        return picture((description or "").strip() or "…")

    def file(self, address: str) -> bytes | None:
        """The course's file at an address in this one."""
        try:
            link = urlsplit(address)
        except ValueError:
            return None
        if link.scheme or link.netloc or self.files is None or kind_of_path(unquote(link.path)):
            return None
        link = link._replace(path=_CARTRIDGE.sub("web_resources", unquote(link.path)))
        # Sites resolve an address from the page's folder, or from one above it.
        folders = self.path.split("/")[:-1]
        for depth in range(len(folders), -1, -1):
            path = posixpath.join(*folders[:depth], normalize("NFC", link.path).lstrip("/"))
            try:
                return self.files(posixpath.normpath(path))
            except LeftOut:
                continue
        return None

    def embedded(
        self, data: bytes | None, description: str | None, crop: Area | None = None
    ) -> str:
        """One that cannot be shown leaves its description."""
        is_repeat = hash((data, crop)) in self._seen and data is not None
        self._seen.add(hash((data, crop)))
        if is_repeat and not description:
            return ""  # a logo
        image = opened(Figure(data, crop)) if data and self.album else None
        if not (data and self.album and image):
            return self.unshown(description)
        if max(image.size) < SMALLEST:
            return picture(description or "")
        lines = self._text_of(image)
        if lines is None:  # until it has been read, it may be that of a solution
            return picture(description or "")
        if any(kind_of_label(re.split("[:.]", line)[0]) for line in lines):
            self.problems.append("a picture that seems to show a solution or a note is left out")
            return ""
        said = f" (Text in the picture: {' '.join(lines).replace('|', '/')})" * bool(lines)
        self._size += len(data)
        if self._size > MAX_ALBUM_MB << 20:
            self.problems.append(f"only its first {MAX_ALBUM_MB} MB of pictures are shown")
            return picture(description or "…") + said
        number = len(self.album.figures) + 1
        self.album.figures[number] = Figure(data, crop)
        return figure_mark(number, description or "") + said

    def _text_of(self, image: "Image") -> list[str] | None:
        """The lines of a picture of text, or None if it may be one and is not read."""
        glance = image.copy()
        glance.thumbnail((GLANCE_PIXELS, GLANCE_PIXELS), reducing_gap=1)
        if not may_be_text(glance):
            return []
        if self.ocr is None:
            self.awaits_ocr = True
            return None
        scale = min(2.5, OCR_PIXELS / max(image.size))
        try:
            lines = self.ocr.lines(
                image.resize((int(image.width * scale), int(image.height * scale)))
            )
        except LeftOut as error:
            self.problems.append(f"its pictures of text are not read or shown, as {error}")
            return None
        if lines := if_text(lines):
            self.problems.append("its pictures of text were read by OCR, and may be misread")
        return [" ".join(word.text for word in line) for line in lines]


def opened(figure: Figure) -> "Image | None":
    """As the document shows it, on white. None if it is damaged, or of another format."""
    from PIL import Image, ImageOps

    try:
        data = svg.as_png(figure.data) if svg.is_svg(figure.data) else figure.data
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            return None
        if figure.crop:
            sides = zip(figure.crop, image.size * 2, strict=True)
            left, top, right, bottom = (round(min(1, max(0, a)) * side) for a, side in sides)
            image = image.crop((left, top, right, bottom))
        image = ImageOps.exif_transpose(image)
        ground = Image.new("RGB", image.size, "white")
        is_clear = image.has_transparency_data
        image = image.convert("RGBA" if is_clear else "RGB")
        ground.paste(image, mask=image if is_clear else None)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return ground if min(ground.size) else None
