"""IMS Common Cartridge 1.0 to 1.3."""

import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from tutorium.course.document import LeftOut, Place
from tutorium.course.sources.exports.markup import link, paragraphs, parse, text
from tutorium.course.sources.exports.package import QUIZ, RECORD, UNLISTED, PackageReader
from tutorium.course.sources.exports.reader import FOR_SOME, iso_time
from tutorium.course.sources.tree import Plan, extension

FILES = "web_resources/"

_OPEN = ("", "active", "published", "post_delayed", "locked")  # the last two are of discussions


class CartridgeReader(PackageReader):
    def read(self) -> Plan:
        self.read_files()
        for resource in self.resources.values():
            self._resource(resource)
        self.list_pages(self.listings())
        self.finish()
        for id, resource in self.resources.items():
            for number, path in enumerate(self.files_of(resource)):
                self.restrict(path, Place(item=f"{id}/{path}" if number else id))
        for path in self.plan.places:
            self.restrict(path, Place(rank=UNLISTED))
        return self.plan

    def read_files(self) -> None:
        """All that can be told without the manifest."""
        for path in self.tree:
            kind, is_own = extension(path), not path.startswith(FILES)
            if kind == "qti" or (
                is_own and re.search(r"assessment|_qti|qti_", path) and kind == "xml"
            ):
                self.plan.skipped[path] = QUIZ
            elif is_own and kind in ("xml", "xsd"):
                self.plan.skipped[path] = RECORD
            else:
                self.plan.places[path] = Place()

    def listings(self) -> Iterator[tuple[str, str, Place]]:
        for item, place in self.contents():
            yield item.get("identifierref", ""), text(item, "title"), place

    def finish(self) -> None:
        """For what depends on all pages and their modules."""

    def describe(self, path: str, record: str) -> None:
        """Add what a record says of an assignment, a discussion or a quiz."""
        try:
            facts = parse(self.tree, record)
            place = self.state(facts)
        except LeftOut as error:
            return self.restrict(path, Place(hidden=str(error)))
        if extension(path) == "html":
            place = replace(place, title=text(facts, "title") or None)
        self.restrict(path, place)

    def state(self, facts: Element) -> Place:
        """By Canvas's extensions. It nests an item's assignment in it, and the stricter counts."""
        holders = [facts, *facts.iter("assignment")]

        def values(tag: str) -> list[str]:
            return [text(each, tag).lower() for each in holders]

        def latest(*tags: str) -> float | None:
            found = (iso_time(text(each, tag)) for each in holders for tag in tags)
            return max(filter(None, found), default=None)

        hidden = None
        if {*values("workflow_state")} - {*_OPEN} or "false" in values("available"):
            hidden = "it is unpublished in the LMS"
        elif "true" in values("hide_from_students"):
            hidden = "it is hidden in the LMS"
        elif "true" in values("only_visible_to_overrides"):
            hidden = FOR_SOME
        due, locks = latest("due_at", "todo_date"), latest("lock_at")
        # Once locked, an assignment, a quiz or a discussion can still be read, but these cannot.
        vanishes = facts.tag == "page" or "announcement" in values("type")
        return replace(
            self.dated({"Due": due, "Closes": due and locks}),
            hidden=hidden,
            release=latest("unlock_at", "delayed_post_at", "publish_at"),
            closes=locks if vanishes else None,
        )

    def _resource(self, resource: Element) -> None:
        plan, id, kind = self.plan, resource.get("identifier", ""), resource.get("type", "")
        paths = self.files_of(resource)
        companions = [
            path
            for each in resource.iter("dependency")
            if (reference := each.get("identifierref", "")) in self.resources
            for path in self.files_of(self.resources[reference])
        ]
        pages = [path for path in paths if path in plan.places]
        records = [path for path in paths if extension(path) == "xml"]
        if "qti" in kind:
            for path in (*paths, *companions):
                if not path.startswith(FILES):
                    plan.places.pop(path, None)
                    plan.skipped[path] = QUIZ
            records = [each for each in (*paths, *companions) if each.endswith("_meta.xml")]
            pages = self._made(id, records[0]) if records else []
        elif kind.startswith(("assignment", "imsdt", "imswl")) and records:
            pages = self._made(id, records[0])
            for path in pages:
                for record in (each for each in companions if extension(each) == "xml"):
                    self.describe(path, record)
            pages += [path for path in (*paths, *companions) if path in plan.places]
        elif kind.startswith("imsbasiclti"):
            plan.skipped |= dict.fromkeys(records, "it is a link to an outside tool")
        self.pages[id] += pages
        roles = {text(each, "value") for each in resource.iter("intendedEndUserRole")}
        for path in pages:
            if roles and "Learner" not in roles:
                self.restrict(path, Place(hidden="the LMS does not show it to learners"))
            if resource.get("intendeduse") == "lessonplan":
                self.restrict(path, Place(hidden="it is marked as a lesson plan"))

    def _made(self, id: str, record: str) -> list[str]:
        """The page of an assignment, a discussion's opening, a link or a quiz's description."""
        # Version 1.3 gives an assignment twice. The copy in HTML lends its path, and so its id.
        copies = (
            path
            for each in self.resources.values()
            if any(variant.get("identifierref") == id for variant in each.iterfind("variant"))
            for path in self.files_of(each)
        )
        path = next(copies, posixpath.splitext(record)[0] + ".html")
        try:
            facts = parse(self.tree, record)
        except LeftOut as error:
            self.plan.skipped[record] = str(error)
            self.plan.places.pop(path, None)
            return []
        body = text(facts, "text", "description")
        if facts.find("text[@texttype='text/plain']") is not None:
            body = paragraphs(body)
        body += link(next((each.get("href", "") for each in facts.iterfind("url")), ""))
        place = replace(self.plan.places.get(path, Place()), item=id)
        self.make(path, body or paragraphs(text(facts, "title")) or " ", place)
        self.plan.used.add(record)
        self.describe(path, record)
        return [path]
