"""Quarto's books and websites."""

import posixpath
import re
from datetime import tzinfo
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
    address,
    as_html,
    configuration,
    day_of,
    fields_of,
    is_machinery,
    is_true,
    preface,
    several,
    site_url,
    word,
)
from tutorium.course.sources.tree import Plan, Tree, extension
from tutorium.course.visibility.rules import Patterns

_PAGES = ("qmd", "md", "ipynb", "rmd")
_BELOW = ("chapters", "contents", "menu", "left", "right")


def plan(tree: Tree, zone: tzinfo | None) -> Plan:
    name = "_quarto.yml" if "_quarto.yml" in tree else "_quarto.yaml"
    config = table_in(configuration(tree, name))
    project, book = table_in(config, "project"), table_in(config, "book")
    about = book or table_in(config, "website")
    pages = sorted((path for path in tree if extension(path) in _PAGES), key=natural)
    contents = Contents()
    for key in ("chapters", "appendices") if book else ("sidebar", "navbar"):
        _gather(about.get(key), "Appendices" if key == "appendices" else None, contents, pages)
    targets = [word(each) for each in several(project.get("render"))]
    rendered = Patterns([each for each in targets if not each.startswith("!")] or ["*"])
    unrendered = Patterns(each[1:] for each in targets if each.startswith("!"))
    drafts = Patterns(map(word, several(about.get("drafts"))))
    resources = Patterns(map(word, several(project.get("resources"))))
    output = posixpath.normpath(word(project, "output-dir") or "_site")
    built = (f"{output}/", "_book/", "_freeze/", "_extensions/")
    site = site_url(word(about, "site-url"))
    plan = Plan(name=word(about, "title") or word(project, "title"))
    others = {}
    for path in tree:
        if path == name or posixpath.basename(path) == "_metadata.yml":
            plan.skipped[path] = CONFIGURATION
        elif path.startswith(built) or is_machinery(path):
            plan.skipped[path] = MACHINERY
        elif extension(path) in _PAGES:
            fields = _inherited(tree, path) | fields_of(tree, path)
            hidden = None
            if book and path not in contents.places:
                hidden = f"the site's {name} does not list it"
            elif path not in rendered or path in unrendered:
                hidden = f"the site's {name} does not render it"
            elif path in drafts or is_true(word(fields, "draft")):
                hidden = "the site marks it as a draft"
            elif not book and re.search(r"(?:^|/)(?:_|README\.q?md\Z)", path):
                hidden = "Quarto does not publish a name like this"
            plan.places[path] = replace(
                contents.places.get(path, Place()),
                hidden=hidden,
                address=as_html(path),
                site=site,
                preface=preface(day_of(word(fields, "date"))),
            )
        elif path in resources or not about:
            plan.places[path] = Place(address=address(path), site=site)
        else:
            others[path] = Place(address=address(path), site=site)
    add_missing(plan, set(contents.named) - tree.keys())
    add_linked(plan, tree, others)
    return plan


def _inherited(tree: Tree, path: str) -> dict[str, Any]:
    """A folder's `_metadata.yml` is front matter for all pages below it."""
    fields: dict[str, Any] = {}
    folders = path.split("/")[:-1]
    for depth in range(len(folders) + 1):
        if (name := "/".join([*folders[:depth], "_metadata.yml"])) in tree:
            fields |= table_in(configuration(tree, name))
    return fields


def _gather(entries: Any, chapter: str | None, contents: Contents, pages: list[str]) -> None:
    for entry in several(entries):
        contents.step()
        heading = word(entry, "part") or word(entry, "section")
        is_file = heading in pages
        target = word(entry) or word(entry, "href") or word(entry, "file") or word(entry, "auto")
        if any(key in table_in(entry) for key in _BELOW):
            named = posixpath.splitext(heading)[0] if is_file else heading or word(entry, "text")
            chapter_below = chapter or named or None
        else:
            chapter_below = chapter
        if target := (heading if is_file else target):
            if extension(target) in _PAGES and not re.search(r"[*?:]", target):
                contents.named.append(posixpath.normpath(target).lstrip("/"))
            patterns = Patterns([f"/{target.removeprefix('./')}"])
            for path in [target] if target in pages else filter(patterns.__contains__, pages):
                contents.add(path, chapter_below)
        for key in _BELOW:
            _gather(table_in(entry).get(key), chapter_below, contents, pages)
