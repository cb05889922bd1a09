"""What is kept of a file so that its pictures can be drawn, and how a text marks a figure.

An album is stored beside its document, and never leaves the server. A picture has a number: that of
a PDF's page, or of a figure. A figure's mark stands in the text, so it is hidden with its part.
"""

import re
from typing import TypeAlias

import msgspec

MAX_ALBUM_MB = 100

FIGURE = re.compile(r"!\[([^\[\]\n]*)\]\(picture:(\d{1,6})\)")
PDF_PAGE = re.compile(r"page (\d+)")  # as a location

# Left, top, right and bottom, as shares of a picture's width and height.
Area: TypeAlias = tuple[float, float, float, float]


def figure_mark(number: int, description: str = "") -> str:
    words = re.sub(r"[\[\]|\\]", " ", description).split()
    return f"![{' '.join(words)}](picture:{number})"


class Layout(msgspec.Struct, array_like=True):
    """Of a PDF's page."""

    blocks: list[tuple[str, Area | None]]  # as Markdown, in reading order; a bookmark has no place
    turn: float = 0  # degrees to the left by which a scan was turned to make its lines level
    has_unseen: bool = False
    repeats: list[tuple[str, Area]] = []  # headers and footers, which the text has only once


class Figure(msgspec.Struct, array_like=True):
    data: bytes
    crop: Area | None = None  # the part that the document shows


class Album(msgspec.Struct, omit_defaults=True):
    pdf: bytes = b""
    layouts: dict[int, Layout] = {}  # a page that has none has no picture
    figures: dict[int, Figure] = {}


class Order(msgspec.Struct, frozen=True, tag=True):
    """For one picture."""

    album: str  # its reading's key, or for the process that draws, its file
    number: int
    pixels: int
    served: str = ""  # all that learners get of a PDF's page
    start: int = 0  # of that, in the whole text
    opens_hidden: bool = False  # a hidden part may run on to the top of that page
    taken_out: str = ""  # all that a teacher took out of the PDF
