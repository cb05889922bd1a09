"""MkDocs. It publishes pages that its navigation does not list, so those come last."""

import posixpath
import re
from datetime import tzinfo
from typing import Any

from msgspec.structs import replace

from tutorium.course.document import LeftOut, Place
from tutorium.course.formats.draft import table_in
from tutorium.course.sources.sites.common import (
    CONFIGURATION,
    MACHINERY,
    Contents,
    add_missing,
    address,
    configuration,
    is_false,
    is_machinery,
    several,
    site_url,
    word,
)
from tutorium.course.sources.tree import Plan, Tree, extension
from tutorium.course.visibility.rules import Patterns


def plan(tree: Tree, zone: tzinfo | None) -> Plan:
    name = "mkdocs.yml" if "mkdocs.yml" in tree else "mkdocs.yaml"
    config = table_in(configuration(tree, name))
    if parent := word(config, "INHERIT"):
        if (parent := posixpath.normpath(parent)) not in tree:
            raise LeftOut(f"its site's {name} inherits from {parent}, which is not in the course")
        config = table_in(configuration(tree, parent)) | config
    docs = f"{posixpath.normpath(word(config, 'docs_dir') or 'docs')}/".removeprefix("./")
    contents = Contents()
    _gather(config.get("nav"), None, contents)
    rules = _rules(config)
    has_folders = not is_false(word(config, "use_directory_urls"))
    plan = Plan(name=word(config, "site_name"))
    for path in tree:
        inner = path.removeprefix(docs)
        if path in (name, parent):
            plan.skipped[path] = CONFIGURATION
        elif not path.startswith(docs):
            plan.places[path] = Place(hidden=f"it is outside the site's folder {docs}")
        elif is_machinery(inner) or inner.startswith(("templates/", "overrides/")):
            plan.skipped[path] = MACHINERY
        else:
            excluded = next((hides for patterns, hides in rules if inner in patterns), False)
            place = contents.places.get(inner, Place())
            plan.places[path] = replace(
                place,
                hidden=f"the site's {name} excludes it" if excluded else None,
                address=_address(inner, has_folders=has_folders),
                site=site_url(word(config, "site_url")),
            )
    named = {docs + each for each in contents.places if extension(each) == "md" and ":" not in each}
    add_missing(plan, named - tree.keys())
    return plan


def _gather(nav: Any, chapter: str | None, contents: Contents) -> None:
    for item in several(nav):
        for title, target in item.items() if isinstance(item, dict) else [("", item)]:
            contents.step()
            if isinstance(target, str):
                contents.add(posixpath.normpath(word(target)), chapter, word(title))
            else:
                _gather(target, chapter or word(title), contents)


def _rules(config: dict[str, Any]) -> list[tuple[Patterns, bool]]:
    """Patterns as in .gitignore, and whether each hides. The first that matches decides."""
    lines = f"{word(config, 'exclude_docs')}\n{word(config, 'draft_docs')}".splitlines()
    for each in several(config.get("plugins")):
        lines += map(word, several(table_in(each, "exclude").get("glob")))
    patterns = filter(None, (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in lines))
    return [(Patterns([each.removeprefix("!")]), each[0] != "!") for each in patterns][::-1]


def _address(path: str, *, has_folders: bool) -> str:
    if extension(path) not in ("md", "markdown"):
        return address(path)
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    name = "index" if name == "README" else name
    if not has_folders:
        return address(f"{folder}/{name}.html")
    return address(f"{folder}/" if name == "index" else f"{folder}/{name}/")
