"""Jupyter Book: `_toc.yml` in version 1, and `myst.yml` in version 2."""

import posixpath
import re
from datetime import tzinfo
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace

from tutorium.course.document import Place
from tutorium.course.formats.draft import table_in
from tutorium.course.indexing.outline import natural
from tutorium.course.sources.sites.common import (
    CONFIGURATION,
    MACHINERY,
    Contents,
    add_linked,
    add_missing,
    as_html,
    configuration,
    is_machinery,
    is_true,
    several,
    site_url,
    word,
)
from tutorium.course.sources.tree import Plan, Tree, extension

_PAGES = ("md", "ipynb", "rst", "rmd", "markdown", "tex", "py")
_BELOW = ("parts", "chapters", "sections", "subtrees", "entries", "children")


def plan(tree: Tree, zone: tzinfo | None) -> Plan:
    config, myst = (
        table_in(configuration(tree, name)) if name in tree else {}
        for name in ("_config.yml", "myst.yml")
    )
    listed = table_in(myst, "project").get("toc")
    name = "myst.yml" if listed or "_toc.yml" not in tree else "_toc.yml"
    plan = Plan(name=word(config, "title") or word(myst, "project", "title"))
    if name == "myst.yml" and not listed:  # every page is then published
        plan.skipped[name] = CONFIGURATION
        return plan
    contents = Contents()
    pages = sorted((path for path in tree if extension(path) in _PAGES), key=natural)
    _gather(listed or configuration(tree, name), None, contents, pages)
    site = site_url(word(config, "html", "baseurl"))
    others = {}
    for path in tree:
        if path in ("_toc.yml", "_config.yml", "myst.yml"):
            plan.skipped[path] = CONFIGURATION
        elif place := contents.places.get(path):
            address = _slug(path, place) if listed else as_html(path)
            plan.places[path] = replace(place, address=address, site=site)
        elif is_machinery(path) or path.startswith(("_build/", "_templates/")):
            plan.skipped[path] = MACHINERY
        elif extension(path) in ("md", "ipynb", "rst", "rmd", "markdown"):
            plan.places[path] = Place(hidden=f"the site's {name} does not list it")
        else:
            others[path] = Place()
    add_missing(plan, set(contents.named) - tree.keys())
    add_linked(plan, tree, others)
    return plan


def _gather(entries: Any, chapter: str | None, contents: Contents, pages: list[str]) -> None:
    for entry in map(table_in, several(entries)):
        contents.step()
        name = word(entry, "root") or word(entry, "file")
        pattern = word(entry, "glob") or word(entry, "pattern")
        if name or pattern:
            wanted = posixpath.normpath(name or pattern).lstrip("/")
            if name and not any(wanted in (each, posixpath.splitext(each)[0]) for each in pages):
                contents.named.append(wanted)
            for path in pages:
                forms = (path, posixpath.splitext(path)[0])
                if wanted in forms if name else any(fnmatchcase(each, wanted) for each in forms):
                    contents.add(path, chapter, word(entry, "title") if name else "")
                    if is_true(word(entry, "hidden")):
                        hidden = "the site's contents mark it hidden"
                        contents.places[path] = replace(contents.places[path], hidden=hidden)
        caption = word(entry, "caption") or word(entry, "part") or word(entry, "title")
        for key in _BELOW:
            _gather(entry.get(key), chapter or caption or None, contents, pages)


def _slug(path: str, place: Place) -> str:
    """Version 2 names a page by its file alone, without a leading number."""
    name = re.sub(r"^\d{1,3}[-_. ]+(?=.)", "", posixpath.splitext(posixpath.basename(path))[0])
    return (
        "/" if place.rank == (0, 1) else "/" + re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
    )
