"""What the reader of a format gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from tutorium.course.document import LeftOut

MAX_TEXT_CHARS = 5_000_000

# Gives another file of the course by its path there, or raises `LeftOut` with the reason why not.
Files: TypeAlias = Callable[[str], bytes]


@dataclass
class PageDraft:
    """Markdown with `marks`, in which a token stands for each block that its format sets aside."""

    text: str
    title: str | None = None
    name: str | None = None  # a file name from which to make the title, where no heading is one
    fields: dict[str, Any] = field(default_factory=dict)  # front matter, with lower-case keys
    anchors: dict[str, str] = field(default_factory=dict)  # heading to the id its author gave it
    # What could not be read, or was guessed at. Each is a clause, fit to follow the file's name.
    problems: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # likewise, why it may show more than is meant
    includes: list[str] = field(default_factory=list)  # the other files whose text is in this one


def bounded(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise LeftOut(f"it has more than {MAX_TEXT_CHARS:,} characters of text")
    return text


def table_in(value: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys of parsed YAML or JSON, or else an empty one."""
    for key in keys:
        value = table_in(value).get(key)
    return value if isinstance(value, dict) else {}
