"""What IMS content packages share, be they Common Cartridges or Brightspace's: the manifest."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from tutorium.course.document import Place
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.exports.markup import text
from tutorium.course.sources.exports.periods import most_open
from tutorium.course.sources.exports.reader import HIDDEN, UNKNOWN_RULE, ExportReader
from tutorium.course.sources.tree import Tree, normal

MANIFEST = "imsmanifest.xml"
QUIZ = "it holds quiz questions and their answers"
RECORD = "it is part of the export's own records"
UNLISTED = (1_000_000, 0)  # the rank of what no module lists

_RESTRICTING = re.compile(
    r"condition|prerequisite|sequencing|restrict|releas|avail|visib|hid|lock|draft|publish", re.I
)


class PackageReader(ExportReader):
    def __init__(self, tree: Tree, settings: CourseSettings, manifest: Element) -> None:
        super().__init__(tree, settings)
        self.manifest = manifest
        self.resources = {each.get("identifier", ""): each for each in manifest.iter("resource")}
        self.pages: defaultdict[str, list[str]] = defaultdict(list)  # by resource
        self.plan.name = text(
            manifest, "metadata//general/title/string", "metadata//general/title/langstring"
        )

    def files_of(self, resource: Element) -> list[str]:
        base = resource.get("base", "")
        hrefs = (each.get("href", "") for each in (resource, *resource.iter("file")))
        forms = (form for href in hrefs for form in (href, unquote(href)))
        paths = (normal(posixpath.normpath(base + each.replace("\\", "/"))) for each in forms)
        return list(dict.fromkeys(path for path in paths if path in self.tree))

    def contents(self) -> Iterator[tuple[Element, Place]]:
        """Each item of the manifest's table of contents, under the restrictions of its modules."""
        tops = self.manifest.findall("organizations/organization/item")
        root = Place()
        if len(tops) == 1 and not tops[0].get("identifierref"):  # it only holds the modules
            root, tops = self.item_state(tops[0]).restrictions, tops[0].findall("item")
        for number, module in enumerate(tops, 1):
            chapter = text(module, "title") if module.find("item") is not None else None
            outer = {module: root}
            for order, item in enumerate(module.iter("item")):
                place = self.item_state(item).within(outer[item])
                outer |= dict.fromkeys(item.iterfind("item"), place.restrictions)
                yield item, replace(place, chapter=chapter or None, rank=(number, order))

    def item_state(self, item: Element) -> Place:
        is_hidden = item.get("isvisible", "").lower() in ("false", "0")
        return Place(hidden=HIDDEN if is_hidden else None, doubt=unknown_rule(item, "isvisible"))

    def list_pages(self, listings: Iterable[tuple[str, str, Place]]) -> None:
        """Each listing is a resource's id, a title and a place.

        A page that several modules list is as open as the most open of them.
        """
        places = defaultdict(list)
        for id, title, place in listings:
            for path in self.pages[id]:
                is_only = len(self.pages[id]) == 1
                places[path].append(replace(place, title=title if is_only and title else None))
        for path, each in places.items():
            self.restrict(path, most_open(each))


def unknown_rule(element: Element, *known: str) -> str | None:
    """A doubt, if an attribute or child that is not `known` is named like a restriction."""
    children = ((each.tag, each.text or "yes" * bool(len(each) or each.attrib)) for each in element)
    for name, value in (*element.items(), *children):
        is_set = value.lower() not in ("", "false", "0")
        is_denial = value.lower() in ("false", "0") and re.search("avail|visib|publish", name, re.I)
        if name not in known and _RESTRICTING.search(name) and (is_set or is_denial):
            return UNKNOWN_RULE
    return None
