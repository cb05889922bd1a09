"""What the readers of sites' configuration share. Every YAML value is left as text."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from typing import Any
from urllib.parse import quote, unquote

import yaml

from tutorium.course.document import LeftOut, Place
from tutorium.course.formats.decoding import decode
from tutorium.course.formats.draft import table_in
from tutorium.course.formats.markdown import front_matter
from tutorium.course.formats.marks import plain
from tutorium.course.sources.tree import File, Plan, Tree, extension, spoken

MAX_CONFIGURATION_CHARS = 1_000_000
MAX_LISTED = 20_000  # YAML's aliases can make a short table of contents endless

MACHINERY = "it is a script, style or template of the site"
CONFIGURATION = "it is the site's configuration"
_CODE = {"css", "scss", "sass", "less", "js", "mjs", "map", "liquid", "woff", "woff2", "ttf"}
_ASSET_FOLDER = re.compile(
    r"(?:^|/)_?(?:assets|static|theme|css|js|scripts|style\w*|javascripts?)/"
)


def configuration(tree: Tree, path: str) -> Any:
    """Raises `LeftOut`."""
    try:
        text = decode(tree[path].content())[0]
        if len(text) > MAX_CONFIGURATION_CHARS:
            raise LeftOut(f"it has more than {MAX_CONFIGURATION_CHARS:,} characters")
        return yaml.load(text, yaml.BaseLoader) or {}
    except (LeftOut, yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())[:160]
        raise LeftOut(f"its site's {path} cannot be read: {cause}") from None


def word(value: Any, *keys: str) -> str:
    value = table_in(value, *keys[:-1]).get(keys[-1]) if keys else value
    return plain(value).strip() if isinstance(value, str) and value not in ("~", "null") else ""


def several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def is_true(value: str) -> bool:
    return value.lower() in ("true", "yes", "on")


def is_false(value: str) -> bool:
    return value.lower() in ("false", "no", "off")


def text_of(tree: Tree, path: str) -> str:
    with suppress(LeftOut):  # the file's own reading reports this
        return decode(tree[path].content())[0]
    return ""


def fields_of(tree: Tree, path: str) -> dict[str, Any]:
    return front_matter(text_of(tree, path))[0]


def day_of(written: str) -> date | None:
    with suppress(ValueError, OverflowError):
        return date(*map(int, re.split(r"\D", written)[:3])) if written.count("-") > 1 else None
    return None


def preface(day: date | None) -> str:
    return f"Date: {spoken(day)}" if day else ""


def is_machinery(path: str) -> bool:
    """Code that lies among the pages is left alone: a course on the web has examples."""
    is_asset = "/" not in path or _ASSET_FOLDER.search(path)
    return extension(path) in _CODE and bool(is_asset)


def address(path: str) -> str:
    return "/" + quote(path.lstrip("/"))


def as_html(path: str) -> str:
    return address(posixpath.splitext(path)[0] + ".html")


def site_url(written: str) -> str | None:
    return written.rstrip("/") if written.lower().startswith(("http://", "https://")) else None


class Contents:
    """A table of contents, gathered in order."""

    def __init__(self) -> None:
        self.places: dict[str, Place] = {}
        self.named: list[str] = []  # files that it names, which may be missing
        self._chapter: str | None = None
        self._number = self._order = self._steps = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_LISTED:
            raise LeftOut(f"its site's contents have more than {MAX_LISTED:,} entries")

    def add(self, path: str, chapter: str | None, title: str = "") -> None:
        if chapter != self._chapter:
            self._chapter, self._number, self._order = chapter, self._number + 1, 0
        self._order += 1
        place = Place(title=title or None, chapter=chapter, rank=(self._number, self._order))
        self.places.setdefault(path, place)


def add_missing(plan: Plan, paths: Iterable[str]) -> None:
    plan.made |= dict.fromkeys(
        paths, File(refusal="the site's contents list it, but it is missing")
    )


def add_linked(plan: Plan, tree: Tree, places: Mapping[str, Place]) -> None:
    """A book publishes a file that is not a page only if a page names it."""
    pages = (path for path, place in plan.places.items() if not place.hidden)
    named = unquote("\n".join(text_of(tree, path) for path in pages))
    for path, place in places.items():
        name = posixpath.basename(path)
        is_linked = name in named and re.search(rf"(?<![\w-]){re.escape(name)}", named)
        hidden = None if is_linked else "no page of the site links to it"
        plan.places[path] = place.within(Place(hidden=hidden))
