"""Which files show which of a course's pictures, and which pictures are pages of their own. Blocks.

A figure belongs to the file that names it, and may stand in a hidden part of it. So a picture is
read by itself only where nothing suggests that it is a figure.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from urllib.parse import unquote

from tutorium.course.formats import FORMATS
from tutorium.course.sources.tree import File, extension, normal

_FOLLOWED = ("markdown", "html", "notebook")
_ENDING = re.compile(rb"\.(?:png|jpe?g|gif|webp|svg|css)\b", re.IGNORECASE)
_FOR_FIGURES = re.compile(
    r"(?i)(?:^|[/_ -])(?:im(?:g|age)s?|fig(?:ure)?s?|pic(?:ture)?s?|plots?|media|assets|static"
    r"|files|icons?|logos?)/"
)


class PictureLinks:
    """Remembers what each file names, from one survey to the next."""

    def __init__(self) -> None:
        self._endings: dict[str, set[str]] = {}  # by a file's digest

    def shown_by(
        self, files: Mapping[str, File], pictures: Collection[str]
    ) -> dict[str, list[str]]:
        """For each file, the pictures and style sheets whose names are in it."""
        by_name = defaultdict(list)
        for path in pictures:
            by_name[path.rpartition("/")[2]].append(path)
        known, self._endings, shown = self._endings, {}, {}
        for path, file in files.items() if pictures else ():
            if FORMATS[extension(path)] in _FOLLOWED:
                endings = known[file.digest] if file.digest in known else _endings(file)
                self._endings[file.digest] = endings
                names = {each[start:] for each in endings for start in range(len(each))}
                shown[path] = sorted(
                    each for name in names & by_name.keys() for each in by_name[name]
                )
        return shown


def may_be_pages(
    pictures: Collection[str], shown: Mapping[str, list[str]], paths: Collection[str]
) -> set[str]:
    """`paths` are all the source's. What LaTeX or an unread file shows is not known, so no picture
    in or below its folder is a page."""
    unknown = tuple(
        path[: path.rfind("/") + 1]
        for path in paths
        if path not in shown and FORMATS.get(extension(path)) in (*_FOLLOWED, "latex", "rst")
    )
    named = {path for each in shown.values() for path in each}
    return {
        path
        for path in pictures
        if not (path in named or path.startswith(unknown) or _FOR_FIGURES.search(path))
    }


def _endings(file: File) -> set[str]:
    """Each ends in a picture's name. Where that begins cannot be told, as it may hold spaces."""
    with suppress(OSError):  # reading the file reports that
        data = file.content()
        found = (data[max(0, each.start() - 200) : each.end()] for each in _ENDING.finditer(data))
        return {normal(unquote(each)).rpartition("/")[2] for each in found}
    return set()
