"""IMS Common Cartridge 1.0 to 1.3, with the files that Canvas adds to it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from html import escape, unescape
from typing import NamedTuple
from urllib.parse import quote, unquote
from xml.etree.ElementTree import Element
from zoneinfo import ZoneInfo

from bs4 import BeautifulSoup
from bs4.filter import SoupStrainer
from msgspec.structs import replace

from tutorium.course.document import LeftOut, Place
from tutorium.course.formats.decoding import decode
from tutorium.course.sources.exports.markup import (
    dated,
    link,
    page,
    paragraphs,
    parse,
    seconds,
    text,
)
from tutorium.course.sources.tree import Plan, Tree, extension, most_open, normal

MANIFEST = "imsmanifest.xml"

_SETTINGS = "course_settings/"
_SYLLABUS = "course_settings/syllabus.html"
_ASSIGNMENT_SETTINGS = "assignment_settings.xml"
_OPEN = ("", "active", "published", "post_delayed", "locked")  # the last two are of discussions
_FILES_TAB_HIDDEN = r'"id": ?"?11"?, ?"hidden": ?true|"hidden": ?true, ?"id": ?"?11\b'
_IN_NO_MODULE = (1_000_000, 0)
_QUIZ = "it holds quiz questions and their answers"


class _Listing(NamedTuple):
    """An item of a module."""

    reference: str
    place: Place


def plan(tree: Tree, zone: tzinfo | None) -> Plan:
    """Raises `LeftOut` if a file that says what is published cannot be read."""
    return _Cartridge(tree, zone).plan()


class _Cartridge:
    def __init__(self, tree: Tree, zone: tzinfo | None) -> None:
        self._tree = tree
        self._plan = Plan()
        self._manifest = parse(tree, MANIFEST) if MANIFEST in tree else Element("manifest")
        self._resources = {
            each.get("identifier", ""): each for each in self._manifest.iter("resource")
        }
        self._course = self._settings("course_settings.xml")
        self._zone = zone
        with suppress(KeyError, ValueError, OSError):
            self._zone = zone or ZoneInfo(text(self._course, "time_zone"))
        self._pages: defaultdict[str, list[str]] = defaultdict(list)  # by resource

    def plan(self) -> Plan:
        plan = self._plan
        plan.name = text(self._course, "title") or text(
            self._manifest, "metadata//general/title/string", "metadata//general/title/langstring"
        )
        self._files()
        for resource in self._manifest.iter("resource"):
            self._resource(resource)
        self._restricted_files()
        self._events()
        self._modules()
        if re.search(_FILES_TAB_HIDDEN, text(self._course, "tab_configuration")):
            self._linked_files()
        for path in plan.places:
            self._restrict(path, Place(rank=_IN_NO_MODULE))
        return plan

    def _settings(self, name: str) -> Element:
        path = _SETTINGS + name
        listed = any(each.get("href") == path for each in self._manifest.iter("file"))
        has_files = any(each.startswith("web_resources/") for each in self._tree)
        may_hide = name == "module_meta.xml" or (name == "files_meta.xml" and has_files)
        return (
            parse(self._tree, path) if path in self._tree or (listed and may_hide) else Element("")
        )

    def _files(self) -> None:
        """All that can be told without the manifest."""
        plan = self._plan
        for path in self._tree:
            kind = extension(path)
            is_own = not path.startswith("web_resources/")
            if kind == "qti" or (
                is_own and re.search(r"assessment|_qti|qti_", path) and kind == "xml"
            ):
                plan.skipped[path] = _QUIZ
            elif is_own and (kind in ("xml", "xsd") or path.startswith(_SETTINGS)):
                plan.skipped[path] = "it is part of the export's own records"
            else:
                plan.places[path] = Place()
        if plan.skipped.pop(_SYLLABUS, None):
            plan.places[_SYLLABUS] = Place(
                title="Syllabus", rank=(0, 1), address="/assignments/syllabus"
            )
        for path in list(plan.places):
            settings = posixpath.join(posixpath.dirname(path), _ASSIGNMENT_SETTINGS)
            if path.startswith("wiki_content/") and extension(path) == "html":
                self._wiki_page(path)
            elif settings in self._tree:
                self._describe(path, settings)

    def _wiki_page(self, path: str) -> None:
        try:
            only = SoupStrainer(["meta", "title"])
            head = BeautifulSoup(decode(self._tree[path].content())[0], "lxml", parse_only=only)
            facts = Element("page")
            for meta in head.select("meta[name][content]"):
                facts.append(fact := Element(str(meta["name"])))
                fact.text = str(meta["content"])
            place = self._state(facts)
        except LeftOut as error:
            return self._restrict(path, Place(hidden=str(error)))
        title = head.title.get_text() if head.title else None
        address = f"/pages/{quote(posixpath.basename(path).removesuffix('.html'))}"
        rank = (0, 0) if text(facts, "front_page") == "true" else None
        self._plan.places[path] = replace(place, title=title, rank=rank, address=address)

    def _describe(self, path: str, settings: str) -> None:
        """Add what Canvas says of an assignment, a discussion or a quiz."""
        try:
            facts = parse(self._tree, settings)
            place = self._state(facts)
        except LeftOut as error:
            return self._restrict(path, Place(hidden=str(error)))
        if extension(path) == "html":
            place = replace(place, title=text(facts, "title") or None)
        self._restrict(path, place)

    def _state(self, facts: Element) -> Place:
        """Canvas nests an item's assignment in it, and the stricter of the two counts."""
        holders = [facts, *facts.iter("assignment")]

        def values(tag: str) -> list[str]:
            return [text(each, tag).lower() for each in holders]

        def latest(*tags: str) -> datetime | None:
            found = (self._time(text(each, tag)) for each in holders for tag in tags)
            return max(filter(None, found), default=None)

        hidden = None
        if {*values("workflow_state")} - {*_OPEN} or "false" in values("available"):
            hidden = "it is unpublished in the LMS"
        elif "true" in values("hide_from_students"):
            hidden = "it is hidden in the LMS"
        elif "true" in values("only_visible_to_overrides"):
            hidden = "the LMS shows it only to some learners"
        opens = latest("unlock_at", "delayed_post_at")
        if (published := latest("publish_at")) and published > datetime.now(UTC):
            opens = max(opens or published, published)
        due = latest("due_at", "todo_date")
        preface = dated([("Due", due), ("Closes", due and latest("lock_at"))])
        return Place(hidden=hidden, release=seconds(opens), preface=preface)

    def _time(self, written: str) -> datetime | None:
        """Canvas writes UTC, and does not say so."""
        try:
            when = datetime.fromisoformat(written.replace(" UTC", "Z")) if written else None
            return when and when.replace(tzinfo=when.tzinfo or UTC).astimezone(self._zone or UTC)
        except (ValueError, OverflowError):
            raise LeftOut(f"its export has {written[:40]!r} for a date") from None

    def _paths(self, resource: Element) -> list[str]:
        base = resource.get("{http://www.w3.org/XML/1998/namespace}base", "")
        hrefs = (each.get("href", "") for each in (resource, *resource.iter("file")))
        forms = (form for href in hrefs for form in (href, unquote(href)))
        paths = (normal(posixpath.normpath(base + each.replace("\\", "/"))) for each in forms)
        return list(dict.fromkeys(path for path in paths if path in self._tree))

    def _resource(self, resource: Element) -> None:
        id, kind = resource.get("identifier", ""), resource.get("type", "")
        paths = self._paths(resource)
        needed = [
            self._resources[reference]
            for each in resource.iter("dependency")
            if (reference := each.get("identifierref", "")) in self._resources
        ]
        companions = [path for each in needed for path in self._paths(each)]
        pages = [path for path in paths if path in self._plan.places]
        records = [path for path in paths if extension(path) == "xml"]
        if "qti" in kind:
            for path in (*paths, *companions):
                if not path.startswith("web_resources/"):
                    self._plan.places.pop(path, None)
                    self._plan.skipped[path] = _QUIZ
            records = [each for each in (*paths, *companions) if each.endswith("_meta.xml")]
            pages = self._made(id, records[0]) if records else []
        elif kind.startswith(("assignment", "imsdt", "imswl")) and records:
            pages = self._made(id, records[0])
            for path in pages:
                for settings in (each for each in companions if extension(each) == "xml"):
                    self._describe(path, settings)
            pages += [path for path in (*paths, *companions) if path in self._plan.places]
        elif kind.startswith("imsbasiclti"):
            self._plan.skipped |= dict.fromkeys(records, "it is a link to an outside tool")
        self._pages[id] += pages
        roles = {text(each, "value") for each in resource.iter("intendedEndUserRole")}
        for path in pages:
            if roles and "Learner" not in roles:
                self._restrict(path, Place(hidden="the LMS does not show it to learners"))
            if resource.get("intendeduse") == "lessonplan":
                self._restrict(path, Place(hidden="it is marked as a lesson plan"))

    def _made(self, id: str, record: str) -> list[str]:
        """The page of an assignment, a discussion's opening, a link or a quiz's description."""
        try:
            facts = parse(self._tree, record)
        except LeftOut as error:
            self._plan.skipped[record] = str(error)
            facts = None
        # Version 1.3 gives an assignment twice. The copy in HTML lends its path, and so its id.
        copies = (
            path
            for each in self._resources.values()
            if each.find("variant") is not None
            and any(variant.get("identifierref") == id for variant in each.iter("variant"))
            for path in self._paths(each)
        )
        path = next(copies, record.removesuffix(".xml") + ".html")
        if facts is None:
            self._plan.places.pop(path, None)
            return []
        body = text(facts, "text", "description")
        if facts.find("text[@texttype='text/plain']") is not None:
            body = paragraphs(body)
        address = next((each.get("href", "") for each in facts.iterfind("url")), "")
        self._plan.made[path] = page(body + link(address) or paragraphs(text(facts, "title")))
        self._plan.places.setdefault(path, Place())
        self._plan.used.add(record)
        self._describe(path, record)
        return [path]

    def _restricted_files(self) -> None:
        meta = self._settings("files_meta.xml")
        for each in (*meta.iter("folder"), *meta.iter("file")):
            folder = normal(f"web_resources/{each.get('path')}/")
            paths = self._pages[each.get("identifier", "")]
            if each.tag == "folder":
                paths = [path for path in self._plan.places if path.startswith(folder)]
            opens, closes = (self._time(text(each, tag)) for tag in ("unlock_at", "lock_at"))
            is_hidden = "true" in (text(each, "hidden"), text(each, "locked"))
            place = Place(
                hidden="it is hidden in the LMS" if is_hidden else None,
                release=seconds(opens),
                closes=seconds(closes),
            )
            for path in paths:
                self._restrict(path, place)

    def _events(self) -> None:
        parts = []
        for event in self._settings("events.xml").iter("event"):
            if text(event, "workflow_state") in _OPEN:
                times = (self._time(text(event, tag)) for tag in ("start_at", "end_at"))
                when = paragraphs(dated(zip(("Begins", "Ends"), times, strict=True)))
                parts += [
                    f"<h2>{escape(text(event, 'title'))}</h2>",
                    when,
                    text(event, "description"),
                ]
        if parts:
            self._plan.made["calendar.html"] = page("".join(parts))
            self._plan.places["calendar.html"] = Place(title="Calendar", rank=(0, 2))
            self._plan.used.add(_SETTINGS + "events.xml")

    def _modules(self) -> None:
        """An item that several modules list is as open as the most open of them."""
        listings = defaultdict(list)
        for listing in [*self._canvas_modules()] or self._organization():
            for path in self._pages[listing.reference]:
                listings[path].append(listing.place)
        for path, places in listings.items():
            self._restrict(path, most_open(places))

    def _linked_files(self) -> None:
        """With Canvas's list of files hidden, learners reach a file only by a module or a link."""
        places, sources = self._plan.places, {}
        for path in places:
            if extension(path) == "html" and not path.startswith("web_resources/"):
                made = self._plan.made.get(path) or self._tree[path]
                with suppress(LeftOut):  # the page's own reading reports this
                    html = made if isinstance(made, str) else decode(made.content())[0]
                    sources[path] = normal(unquote(unescape(html)))
        for path, place in places.items():
            if path.startswith("web_resources/") and place.rank is None:
                name = path.removeprefix("web_resources")
                linking = [places[each].restrictions for each in sources if name in sources[each]]
                unseen = Place(hidden="no module or open page of the LMS leads to it")
                self._restrict(path, most_open([unseen, *linking]))

    def _canvas_modules(self) -> Iterator[_Listing]:
        # A link's resource is named only in the manifest, under the same item.
        links = {
            each.get("identifier"): each.get("identifierref")
            for each in self._manifest.iter("item")
        }
        modules = self._settings("module_meta.xml").findall("module")
        for number, module in enumerate(sorted(modules, key=_position), 1):
            state = self._state(module)
            for order, item in enumerate(sorted(module.iterfind("items/item"), key=_position)):
                hidden = state.hidden and "its module is unpublished in the LMS"
                place = Place(
                    chapter=text(module, "title") or None,
                    rank=(number, order),
                    hidden=self._state(item).hidden or hidden,
                    release=state.release,
                )
                for reference in {text(item, "identifierref"), links.get(item.get("identifier"))}:
                    yield _Listing(reference or "", place)

    def _organization(self) -> Iterator[_Listing]:
        tops = self._manifest.findall("organizations/organization/item")
        if len(tops) == 1 and not tops[0].get("identifierref"):
            tops = tops[0].findall("item")  # the root, which only holds the modules
        for number, module in enumerate(tops, 1):
            chapter = text(module, "title") if module.find("item") is not None else None
            unseen = {
                item
                for each in module.iter("item")
                if each.get("isvisible") == "false"
                for item in each.iter("item")
            }
            for order, item in enumerate(module.iter("item")):
                reference = item.get("identifierref", "")
                place = Place(
                    title=text(item, "title") if len(self._pages[reference]) == 1 else None,
                    chapter=chapter or None,
                    rank=(number, order),
                    hidden="it is hidden in the LMS" if item in unseen else None,
                )
                yield _Listing(reference, place)

    def _restrict(self, path: str, place: Place) -> None:
        if path in self._plan.places:
            self._plan.places[path] = self._plan.places[path].within(place)


def _position(element: Element) -> int:
    written = text(element, "position")
    return int(written) if re.fullmatch(r"[0-9]{1,9}", written) else 0
