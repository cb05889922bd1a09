"""A file's bytes go to the reader of its format."""

import re
from importlib import import_module
from pathlib import PurePosixPath

from tutorium.course.formats import FORMATS
from tutorium.course.formats.decks import markdown_in, without_steps
from tutorium.course.formats.decoding import decode
from tutorium.course.formats.draft import Files, PageDraft, bounded
from tutorium.course.formats.marks import Asides

_BINARY = (
    "pdf",
    "photo",
    "office.word",
    "office.slides",
    "office.excel",
    "opendocument",
    "epub",
    "rtf",
)
_BULKY = ("notebook", "html", "sheets")  # their size says little about how much is read


def read_draft(
    path: str, extension: str, data: bytes, asides: Asides, files: Files | None = None
) -> PageDraft:
    """Raises `LeftOut`, or on a damaged file whatever the format's library raises."""
    name = FORMATS[extension]
    reader = import_module(f"{__package__}.{name}")
    if not data:
        return PageDraft("")
    if name in _BINARY:
        draft: PageDraft = reader.read(data, asides)
    elif name == "latex":
        draft = reader.read(path, data, asides, files)
    else:
        text, problems = decode(data)
        if name == "html" and (source := markdown_in(text)):
            name, text, reader = "markdown", source, import_module(f"{__package__}.markdown")
        text = text if name in _BULKY else bounded(text)
        draft = (
            reader.read(text, path) if name == "captions" else reader.read(text, asides, extension)
        )
        draft.problems += problems
    if name in ("sheets", "office.excel") or extension == "ods":  # a sheet's name is no title
        draft.name = PurePosixPath(path).stem
    draft.text = without_steps(draft.text)
    if re.search("[\ue000-\uf8ff]", bounded(draft.text)):
        draft.problems.append("some of its characters are from a symbol font that is not known")
    draft.problems = list(dict.fromkeys(draft.problems))
    return draft
