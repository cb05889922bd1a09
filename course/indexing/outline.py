"""The order, chapters and public addresses of a course's pages."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import quote

from tutorium.course.document import Served
from tutorium.course.entry import Entry
from tutorium.course.material import PageInfo
from tutorium.course.settings import CourseSettings, Help
from tutorium.course.shifting import text_shift
from tutorium.course.sources.kinds import is_archive, is_packed, without_archives

_INDEX = ("index", "_index", "readme")
_BUILT_TO_HTML = {".md", ".markdown", ".mdx", ".qmd", ".rmd", ".rst", ".ipynb"}

# For what follows from a name alone, so that one new page does not have every path parsed again.
remembered = lru_cache(50_000)


class ServedPage(NamedTuple):
    entry: Entry
    page: Served
    chapter: str | None = None  # the title that a teacher gave its folder
    help: Help | None = None


@remembered
def title_of_name(name: str) -> str:
    name = " ".join(re.split(r"[\s_-]+", name)).strip() or name
    return name[:1].upper() + name[1:]


def is_index(path: PurePosixPath) -> bool:
    return path.stem.lower() in _INDEX


def arrange(pages: Iterable[ServedPage], settings: CourseSettings) -> list[tuple[PageInfo, Served]]:
    """In reading order: a folder's index first, then by given order, then by name."""
    ordered = sorted(pages, key=lambda page: _position(page.entry, page.page))
    fronts: dict[tuple[str, ...], str] = {}
    for entry, document, _, _ in ordered:
        if is_index(path := _parsed(entry.path)):
            fronts.setdefault(path.parent.parts, document.title)
    # A module named "Week 2" is chapter 2, whatever comes before it.
    is_numbered = any(_number(each.entry.place.chapter) for each in ordered)
    arranged = []
    for entry, document, named, help in ordered:
        chapter, number = document.chapter, document.chapter_number
        if rank := entry.place.rank:
            chapter = " ".join((entry.place.chapter or "").split())[:300] or None
            number = _number(chapter)
            number = number if is_numbered or not chapter else rank[0] or None
        elif (
            chapter is None
            and entry.origin != "host"
            and (folder := _chapter_folder(entry.path, entry.place.root))
        ):
            name = without_archives(folder[-1])
            chapter = fronts.get(folder) or title_of_name(name)
            number = _number(name) if number is None else number
        url = _address(entry, document, settings)
        facts = document.title, named or chapter, number, url, help, text_shift(entry)
        info = PageInfo(entry.id, entry.path, *facts)
        arranged.append((info, document))
    return arranged


def course_name(pages: Sequence[ServedPage], settings: CourseSettings) -> str:
    if settings.name:
        return settings.name
    fronts = (page for page in pages if "/" not in page[0].path and is_index(_parsed(page[0].path)))
    for entry, document, _, _ in sorted(fronts, key=lambda page: _position(page.entry, page.page)):
        if document.title != title_of_name(_parsed(entry.path).stem):
            return document.title
    named = [
        (len(at.root or ""), at.course) for at in (each.entry.place for each in pages) if at.course
    ]
    if named:
        return " ".join(min(named)[1].split())[:300]
    return title_of_name(without_archives(PurePosixPath(settings.folder or "").name) or settings.id)


def _number(name: str | None) -> int | None:
    digits = re.search(r"\d{1,6}", name or "")
    return int(digits[0]) if digits else None


def natural(name: str) -> list[Any]:
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _position(entry: Entry, document: Served) -> list[Any]:
    place = entry.place
    order = float("inf") if document.order is None else document.order
    if place.rank:  # what a table of contents lists comes before all else in its folder
        root = _folders(f"{place.root or '.'}/file")
        return [*root, (-1, place.rank[0], [""]), (0, place.rank[1], _natural(entry.path))]
    if entry.origin == "host":
        return [(3, document.chapter_number or 0, [""]), (0, order, _natural(entry.path))]
    # A folder's loose pages, such as a FAQ, come before its sub-folders.
    folders = _folders(entry.path)
    if is_index(path := _parsed(entry.path)):
        return [*folders, (0, _INDEX.index(path.stem.lower()), [""])]
    return [*folders, (1, place.order or float("inf"), [""]), (1, order, _natural(path.name))]


_parsed = remembered(PurePosixPath)
_natural = remembered(natural)


@remembered
def _folders(path: str) -> list[Any]:
    return [(2, 0, natural(part)) for part in PurePosixPath(path).parent.parts]


@remembered
def _chapter_folder(path: str, root: str | None) -> tuple[str, ...]:
    """The outermost numbered folder, else the innermost."""
    folders = PurePosixPath(path).parent.parts
    start = len(PurePosixPath(root or "").parts)
    # An archive's name, which its only folder tends to repeat, is often the course's code.
    packed = {without_archives(name) for name in folders if is_archive(name)}
    numbered = [
        (without_archives(name) in packed, depth)
        for depth, name in enumerate(folders[start:], start + 1)
        if _number(name) is not None
    ]
    return folders[: min(numbered)[1]] if numbered else folders * (len(folders) > start)


def _address(entry: Entry, document: Served, settings: CourseSettings) -> str | None:
    given, is_hosted = document.address, entry.origin == "host"
    if given and given.lower().startswith(("http://", "https://")):
        return given
    if (place := entry.place).root is not None:
        base = settings.base_url or place.site
        if place.address and place.address.startswith("/"):
            return base and base.rstrip("/") + place.address
        return place.address
    if not given and (entry.upload or (not is_hosted and is_packed(entry.path))):
        return None  # it is not on the course's site
    if is_hosted and given and not settings.base_url and re.match(r"/(?![/\\\s])", given):
        return given  # on the host's own site
    if not settings.base_url or (is_hosted and not given):
        return None
    path = PurePosixPath(entry.path)
    if given:
        relative = quote(given.lstrip("/"), safe="/%")
    elif path.suffix.lower() not in _BUILT_TO_HTML:
        relative = quote(entry.path)
    elif is_index(path) and settings.url_suffix in ("", "/"):
        relative = quote(entry.path.removesuffix(path.name))
    else:
        relative = quote(str(path.with_suffix(""))) + settings.url_suffix
    return f"{settings.base_url.rstrip('/')}/{relative}"
