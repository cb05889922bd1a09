"""One reader for each kind of file. Each gives a `PageDraft`, and is imported only when needed."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import PurePosixPath
from typing import Any, TypeAlias

from tutorium.course.document import LeftOut
from tutorium.course.visibility.labels import Censor

MAX_TEXT_CHARS = 5_000_000

# Gives another file of the course by its path there, or raises `LeftOut` with the reason why not.
Files: TypeAlias = Callable[[str], bytes]

_CODE = (
    "py r jl java kt scala c h cc cpp hpp cs go rs swift js mjs jsx ts tsx css php rb pl lua sh"
    " bash ps1 sql hs ml m f90 dart ex exs erl clj scm rkt lisp asm vhd v"
)

# Extension to the module that reads it.
FORMATS = {
    **dict.fromkeys(["md", "markdown", "mdx", "qmd", "rmd", "txt"], "markdown"),
    **dict.fromkeys(["html", "htm", "xhtml"], "html"),
    **dict.fromkeys(_CODE.split(), "source"),
    **dict.fromkeys(["vtt", "srt", "sbv"], "captions"),
    **dict.fromkeys(["csv", "tsv"], "sheets"),
    **dict.fromkeys(["odt", "odp", "ods"], "opendocument"),
    "tex": "latex",
    "epub": "epub",
    "rtf": "rtf",
    "xlsx": "office.excel",
    "ipynb": "notebook",
    "rst": "rst",
    "pdf": "pdf",
    "docx": "office.word",
    "pptx": "office.slides",
}
_BINARY = ("pdf", "office.word", "office.slides", "office.excel", "opendocument", "epub", "rtf")
_BULKY = ("notebook", "html", "sheets")  # their size says little about how much is read


@dataclass
class PageDraft:
    """Markdown without the blocks that its format marks as hidden. It may hold `marks`."""

    text: str
    title: str | None = None
    fields: dict[str, Any] = field(default_factory=dict)  # front matter, with lower-case keys
    anchors: dict[str, str] = field(default_factory=dict)  # heading to the id its author gave it
    # What could not be read, or was guessed at. Each is a clause, fit to follow the file's name.
    problems: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)  # the other files whose text is in this one
    private: str | None = None  # why learners must not see it, unless the teacher includes it


def read_draft(path: str, data: bytes, censor: Censor, files: Files | None = None) -> PageDraft:
    """Raises `LeftOut`, or on a damaged file whatever the format's library raises."""
    from tutorium.course.formats.decoding import declared_charset, decode
    from tutorium.course.indexing.outline import title_of_name

    extension = PurePosixPath(path).suffix[1:].lower()
    name = FORMATS[extension]
    reader = import_module(f"{__name__}.{name}")
    if not data:
        return PageDraft("")
    if name in _BINARY:
        draft: PageDraft = reader.read(data, censor)
    elif name == "latex":
        draft = reader.read(path, data, censor, files)
    else:
        text, problems = decode(data, declared_charset(data, name))
        text = text if name in _BULKY else bounded(text)
        draft = (
            reader.read(text, path) if name == "captions" else reader.read(text, censor, extension)
        )
        draft.problems += problems
    if name in ("sheets", "office.excel") or extension == "ods":  # a sheet's name is no title
        draft.title = title_of_name(PurePosixPath(path).stem)
    if re.search("[\ue000-\uf8ff]", bounded(draft.text)):
        draft.problems.append("some of its characters are from a symbol font that is not known")
    draft.problems = list(dict.fromkeys(draft.problems))
    return draft


def bounded(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise LeftOut(f"it has more than {MAX_TEXT_CHARS:,} characters of text")
    return text
