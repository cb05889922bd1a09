"""Canvas's exports: a Common Cartridge, with records of its own that say what is published."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement

from bs4 import BeautifulSoup
from bs4.filter import SoupStrainer
from msgspec.structs import replace

from tutorium.course.document import LeftOut, Place
from tutorium.course.formats.decoding import decode
from tutorium.course.sources.exports.cartridge import FILES, CartridgeReader
from tutorium.course.sources.exports.markup import number, parse, text
from tutorium.course.sources.exports.package import RECORD
from tutorium.course.sources.exports.reader import HIDDEN, iso_time
from tutorium.course.sources.exports.zones import zone_named
from tutorium.course.sources.tree import extension, normal

_SETTINGS = "course_settings/"
_SYLLABUS = "course_settings/syllabus.html"
_FILES_TAB_HIDDEN = r'"id": ?"?11"?, ?"hidden": ?true|"hidden": ?true, ?"id": ?"?11\b'
_AFTER_WORK = Place(doubt="the LMS opens it only to a learner who has done earlier work")
_EFFORTLESS = ("must_view", "must_mark_done")  # requirements that keep nobody out


class CanvasReader(CartridgeReader):
    def read_files(self) -> None:
        plan, course = self.plan, self._record("course_settings.xml")
        plan.name = text(course, "title") or plan.name
        plan.export = (id := course.get("identifier")) and f"canvas:{id}"
        self.zone = self.zone or zone_named(text(course, "time_zone"))
        super().read_files()
        for path in list(plan.places):
            record = posixpath.join(posixpath.dirname(path), "assignment_settings.xml")
            if path == _SYLLABUS:
                address = "/assignments/syllabus"
                plan.places[path] = Place(
                    title="Syllabus", item="syllabus", rank=(0, 1), address=address
                )
            elif path.startswith("wiki_content/") and extension(path) == "html":
                self._wiki_page(path)
            elif path.startswith((_SETTINGS, "wiki_content/")):
                del plan.places[path]
                is_page = path.startswith("wiki_content/")
                plan.skipped[path] = "it was made with the block editor" if is_page else RECORD
            elif record in self.tree:
                self.describe(path, record)

    def listings(self) -> Iterator[tuple[str, str, Place]]:
        modules = self._record("module_meta.xml").findall("module")
        if not modules:
            yield from super().listings()
        # A link's resource is named only in the manifest, under the same item.
        links = {
            each.get("identifier"): each.get("identifierref") for each in self.manifest.iter("item")
        }
        demanding: set[str | None] = set()  # modules that a learner cannot complete by looking
        for rank, module in enumerate(_in_order(modules), 1):
            tasks = {
                text(each, "identifierref")
                for each in module.iter("completionRequirement")
                if each.get("type") not in _EFFORTLESS
            }
            needs = {text(each, "identifierref") for each in module.iter("prerequisite")}
            gate = _AFTER_WORK if needs & demanding else Place()
            if tasks or gate.doubt:
                demanding.add(module.get("identifier"))
            outer = self.state(module).restrictions.within(Place(chapter=text(module, "title")))
            for order, item in enumerate(_in_order(module.findall("items/item"))):
                place = self.state(item).restrictions.within(outer).within(gate)
                id = item.get("identifier")
                for reference in {text(item, "identifierref"), links.get(id)}:
                    yield reference or "", text(item, "title"), replace(place, rank=(rank, order))
                if id in tasks and text(module, "require_sequential_progress") == "true":
                    gate = _AFTER_WORK

    def finish(self) -> None:
        events = self._record("events.xml").iter("event")
        self.calendar(
            (
                text(each, "title"),
                iso_time(text(each, "start_at")),
                iso_time(text(each, "end_at")),
                text(each, "description"),
            )
            for each in events
            if not self.state(each).hidden
        )
        places = self.plan.places
        files = [path for path in places if path.startswith(FILES)]
        tabs = text(self._record("course_settings.xml"), "tab_configuration")
        unlisted = {*files} if re.search(_FILES_TAB_HIDDEN, tabs) else set()
        meta = self._record("files_meta.xml")
        for each in (*meta.iter("folder"), *meta.iter("file")):
            paths = self.pages[each.get("identifier", "")]
            if each.tag == "folder":
                folder = normal(f"{FILES}{each.get('path')}/")
                paths = [path for path in files if path.startswith(folder)]
            if text(each, "hidden") == "true":  # "Only available with link"
                unlisted.update(paths)
            place = Place(
                hidden=HIDDEN if text(each, "locked") == "true" else None,
                release=iso_time(text(each, "unlock_at")),
                closes=iso_time(text(each, "lock_at")),
            )
            for path in paths:
                self.restrict(path, place)
        self.open_by_link([path for path in unlisted if places[path].rank is None])

    def _record(self, name: str) -> Element:
        """An empty one if it is missing, unless it might have hidden something."""
        path = _SETTINGS + name
        if path in self.tree:
            return parse(self.tree, path)
        listed = any(each.get("href") == path for each in self.manifest.iter("file"))
        has_files = any(each.startswith(FILES) for each in self.tree)
        may_hide = name == "module_meta.xml" or (name == "files_meta.xml" and has_files)
        return parse(self.tree, path) if listed and may_hide else Element("")

    def _wiki_page(self, path: str) -> None:
        try:
            only = SoupStrainer(["meta", "title"])
            head = BeautifulSoup(decode(self.tree[path].content())[0], "lxml", parse_only=only)
            facts = Element("page")
            for meta in head.select("meta[name][content]"):
                SubElement(facts, str(meta["name"])).text = str(meta["content"])
            place = self.state(facts)
        except LeftOut as error:
            return self.restrict(path, Place(hidden=str(error)))
        self.plan.places[path] = replace(
            place,
            title=head.title.get_text() if head.title else None,
            item=text(facts, "identifier") or None,
            rank=(0, 0) if text(facts, "front_page") == "true" else None,
            address=f"/pages/{quote(posixpath.basename(path).removesuffix('.html'))}",
        )


def _in_order(elements: list[Element]) -> list[Element]:
    return sorted(elements, key=lambda each: number(each, "position"))
