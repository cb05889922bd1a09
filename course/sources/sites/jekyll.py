"""Jekyll, as GitHub Pages runs it: Markdown with no front matter is a page too."""

import posixpath
import re
from datetime import date, datetime, time, tzinfo
from fnmatch import fnmatchcase
from typing import Any

from tutorium.course.document import Place
from tutorium.course.formats.draft import table_in
from tutorium.course.sources.sites.common import (
    CONFIGURATION,
    MACHINERY,
    address,
    configuration,
    day_of,
    fields_of,
    is_false,
    is_machinery,
    is_true,
    preface,
    several,
    site_url,
    word,
)
from tutorium.course.sources.tree import Plan, Tree, extension

_PAGES = ("md", "markdown", "html", "htm")
_ALWAYS_EXCLUDED = ("Gemfile", "Gemfile.lock", "gemfiles", "vendor/bundle", "vendor/cache")
_OWN_FOLDERS = ("_includes/", "_layouts/", "_sass/", "_plugins/", "_site/")
_STYLES = {
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "ordinal": "/:categories/:year/:y_day/:title:output_ext",
    "none": "/:categories/:title:output_ext",
}
_POST = re.compile(r"(\d{4}-\d\d?-\d\d?)-(.*)")


def plan(tree: Tree, zone: tzinfo | None) -> Plan:
    name = "_config.yml" if "_config.yml" in tree else "_config.yaml"
    site = _Site(tree, table_in(configuration(tree, name)), zone)
    plan = Plan(name=word(site.config, "title"))
    for path in tree:
        if path == name:
            plan.skipped[path] = CONFIGURATION
        elif path.startswith(_OWN_FOLDERS) or is_machinery(path):
            plan.skipped[path] = MACHINERY
        else:
            plan.places[path] = site.place(path)
    return plan


class _Site:
    def __init__(self, tree: Tree, config: dict[str, Any], zone: tzinfo | None) -> None:
        self._zone = zone
        self.config = config
        self._tree = tree
        given = config.get("collections")
        self._collections = {"posts": {"output": "true"}} | {
            name: table_in(given, name) | ({"output": "true"} if name == "posts" else {})
            for name in (given if isinstance(given, dict) else map(word, several(given)))
        }
        style = word(config, "permalink") or "date"
        self._style = _STYLES.get(style, style)
        self._suffix = next((end for end in ("/", ":output_ext") if self._style.endswith(end)), "")
        url = site_url(word(config, "url"))
        self._url = url and f"{url}/{word(config, 'baseurl').strip('/')}".rstrip("/")

    def place(self, path: str) -> Place:
        collection, inner = self._collection(path)
        if hidden := self._unpublished(path, collection, inner):
            return Place(hidden=hidden)
        if extension(path) not in _PAGES:
            return Place(
                address=address(f"{collection}/{inner}" if collection else path), site=self._url
            )
        fields = self._defaults(path, collection) | (own := fields_of(self._tree, path))
        if is_false(word(fields, "published")):
            return Place(hidden="it is marked published: false")
        if word(fields, "layout") == "redirect" or "redirect_to" in fields:
            return Place(hidden="it only leads to another page")
        post = _POST.fullmatch(posixpath.basename(path))
        day = day_of(word(fields, "date")) or (day_of(post[1]) if post else None)
        waits = collection == "posts" and not is_true(word(self.config, "future"))
        is_copied = extension(path).startswith("htm") and not own and not collection
        return Place(
            address=address(path if is_copied else self._url_of(collection, inner, fields, day)),
            site=self._url,
            order=day.toordinal() if day and collection else None,
            preface=preface(day),
            release=datetime.combine(day, time(), self._zone).timestamp()
            if day and waits
            else None,
        )

    def _collection(self, path: str) -> tuple[str | None, str]:
        """The collection that a file is in, and its path there."""
        folder = word(self.config, "collections_dir").strip("/")
        top, _, inner = path.removeprefix(f"{folder}/").partition("/")
        if top.startswith("_") and top[1:] in self._collections and inner:
            return top[1:], inner
        before, posts, after = path.partition("/_posts/")
        return ("posts", f"{before}/{after}") if posts else (None, path)

    def _unpublished(self, path: str, collection: str | None, inner: str) -> str | None:
        if _matches(path, several(self.config.get("include"))):
            return None
        if _matches(path, [*several(self.config.get("exclude")), *_ALWAYS_EXCLUDED]):
            return "the site's _config.yml excludes it"
        if any(part.startswith(("_", "#")) or part.endswith("~") for part in inner.split("/")):
            return "Jekyll does not publish a name like this"
        if collection and not is_true(word(self._collections[collection], "output")):
            return "its collection has no `output: true` in the site's _config.yml"
        return None

    def _defaults(self, path: str, collection: str | None) -> dict[str, Any]:
        """The narrower scope wins."""
        fields: dict[str, Any] = {}
        given = several(self.config.get("defaults"))
        for each in sorted(given, key=lambda each: len(word(each, "scope", "path"))):
            folder, kind = word(each, "scope", "path"), word(each, "scope", "type")
            is_inside = not folder.strip("./") or _matches(path, [folder])
            if is_inside and kind in ("", collection or "pages"):
                fields |= table_in(each, "values")
        return fields

    def _url_of(
        self, collection: str | None, inner: str, fields: dict[str, Any], day: date | None
    ) -> str:
        stem = posixpath.splitext(inner)[0]
        folder, name = posixpath.split(stem)
        if collection is None:
            template = "/:path/" if name == "index" else f"/:path/:basename{self._suffix}"
        else:
            usual = self._style if collection == "posts" else f"/:collection/:path{self._suffix}"
            template = word(self._collections[collection], "permalink") or usual
        title = word(fields, "slug") or (post[2] if (post := _POST.fullmatch(name)) else name)
        written = fields.get("categories") or fields.get("category")
        categories = [part for each in several(written) for part in word(each).lower().split()]
        values = {
            "collection": collection or "",
            "path": stem if collection else folder,
            "basename": name,
            "name": _slug(name).lower(),
            "title": _slug(title),
            "slug": _slug(title).lower(),
            "categories": "/".join(categories),
            "output_ext": ".html",
        }
        if day:
            codes = {"year": "%Y", "short_year": "%y", "month": "%m", "day": "%d", "y_day": "%j"}
            values |= {key: day.strftime(code) for key, code in codes.items()}
            values |= {"i_month": str(day.month), "i_day": str(day.day)}
        names = "|".join(sorted(values, key=len, reverse=True))
        url = re.sub(
            f":({names})", lambda key: values[key[1]], word(fields, "permalink") or template
        )
        return re.sub("//+", "/", url)


def _matches(path: str, patterns: list[Any]) -> bool:
    for pattern in filter(None, (word(each).removeprefix("./").strip("/") for each in patterns)):
        if fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*"):
            return True
    return False


def _slug(name: str) -> str:
    return re.sub(r"[^\w.~!$&'()+,;=@]+", "-", name).strip("-")
