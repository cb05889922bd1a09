"""Moodle's backups (.mbz), from version 2 on."""

import re
from collections import defaultdict
from datetime import UTC, datetime, tzinfo
from html import escape
from typing import Any
from xml.etree.ElementTree import Element

import msgspec
from markdown_it import MarkdownIt
from msgspec.structs import replace

from tutorium.course.document import LeftOut, Place
from tutorium.course.sources.exports.markup import (
    dated,
    link,
    page,
    paragraphs,
    parse,
    seconds,
    text,
)
from tutorium.course.sources.tree import File, Plan, Tree, most_open, normal

MANIFEST = "moodle_backup.xml"

# The areas in which teachers put files. All others are learners', or feedback on their work.
_TEACHERS_AREAS = {
    ("course", "section"),
    ("course", "overviewfiles"),
    ("mod_assign", "introattachment"),
    ("mod_book", "chapter"),
    ("mod_folder", "content"),
    ("mod_page", "content"),
    ("mod_resource", "content"),
}
_OWN = re.compile(r"(?:activities|course|files|sections|badges)/|[^/]+\.(?:xml|log)\Z")
_DATES = {
    "duedate": "Due",
    "deadline": "Due",
    "submissionend": "Due",
    "timeclose": "Closes",
    "cutoffdate": "Closes",
}
_OPENINGS = ("allowsubmissionsfromdate", "timeopen", "submissionstart", "available")
_DESCRIBED = ("assign", "book", "folder", "label", "page", "resource", "url")  # read in full
_HIDDEN = "it is hidden in the LMS"
_CONDITIONAL = Place(hidden="the LMS shows it only on a condition, such as a group or a grade")


def plan(tree: Tree, zone: tzinfo | None) -> Plan:
    """Raises `LeftOut` if a file that says what is published cannot be read."""
    return _Backup(tree, zone).plan()


class _Backup:
    def __init__(self, tree: Tree, zone: tzinfo | None) -> None:
        self._tree = tree
        self._zone = zone
        self._plan = Plan()
        self._manifest = parse(tree, MANIFEST)
        self._site = text(self._manifest, "information/original_wwwroot").rstrip("/")
        self._files: defaultdict[str, list[Element]] = defaultdict(list)  # by context or section
        for file in parse(tree, "files.xml").iter("file") if "files.xml" in tree else ():
            component, area = text(file, "component"), text(file, "filearea")
            if (component, area) in _TEACHERS_AREAS or (
                area == "intro" and component[:4] == "mod_"
            ):
                is_sections = (component, area) == ("course", "section")
                owner = (
                    f"section {text(file, 'itemid')}" if is_sections else text(file, "contextid")
                )
                self._files[owner].append(file)

    def plan(self) -> Plan:
        plan = self._plan
        plan.name = text(self._manifest, "information/original_course_fullname")
        if "course/course.xml" in self._tree:
            course = parse(self._tree, "course/course.xml")
            place = Place(title=plan.name, rank=(0, -2), address=self._address("course", course))
            self._add("course/course.xml", _html(course, "summary"), place)
            self._attach(course.get("contextid", ""), "course", place)
        activities = self._manifest.findall("information/contents/activities/activity")
        sections = self._sections(activities)
        for activity in activities:
            folder, kind = text(activity, "directory"), text(activity, "modulename")
            place, sequence = sections.get(text(activity, "sectionid"), (Place(), []))
            id = text(activity, "moduleid")
            if place.rank and id in sequence:
                place = replace(place, rank=(place.rank[0], place.rank[1] + sequence.index(id) + 1))
            try:
                self._activity(folder, kind, id, place)
            except LeftOut as error:
                plan.skipped[f"{folder}/{kind}.xml"] = str(error)
        for path in self._tree.keys() - plan.used - plan.skipped.keys():
            if own := _OWN.match(path):
                # A folder is named once, since each activity has a dozen records.
                plan.skipped[own[0]] = "it holds the backup's records, learners' data or quizzes"
                plan.used |= {path} - {own[0]}
        return plan

    def _sections(self, activities: list[Element]) -> dict[str, tuple[Place, list[str]]]:
        """Each section's place, and the ids of its activities in order."""
        listed = self._manifest.findall("information/contents/sections/section")
        homes = {text(each, "moduleid"): each for each in activities}
        sections: dict[str, tuple[Place, list[str]]] = {}
        for each in sorted(listed, key=lambda each: bool(text(each, "parentcmid"))):
            folder, id = text(each, "directory"), text(each, "sectionid")
            section = parse(self._tree, f"{folder}/section.xml")
            number = (
                int(found[0]) if (found := re.match(r"\d{1,9}", text(section, "number"))) else 0
            )
            name = text(section, "name") or (f"Section {number}" if number else "General")
            place = replace(_state(section, "its section"), chapter=name, rank=(number, 0))
            if (home := homes.get(text(each, "parentcmid"))) is not None:  # a subsection
                outer, sequence = sections.get(text(home, "sectionid"), (_CONDITIONAL, []))
                module = parse(self._tree, f"{text(home, 'directory')}/module.xml")
                place = outer.within(_state(module, "its section")).within(place)
                place = replace(place, rank=outer.rank and (outer.rank[0], len(sequence) + 1))
            sections[id] = place, text(section, "sequence").split(",")
            self._add(
                f"{folder}/section.xml", _html(section, "summary"), replace(place, title=name)
            )
            self._attach(f"section {id}", folder, place)
        return sections

    def _activity(self, folder: str, kind: str, id: str, section: Place) -> None:
        place = _state(parse(self._tree, f"{folder}/module.xml"), "it").within(section)
        record = f"{folder}/{kind}.xml"
        activity = parse(self._tree, record)
        facts = activity.find("*")
        if facts is None:
            raise LeftOut("its record is empty")
        opens = max(filter(None, (_time(facts, tag) for tag in _OPENINGS)), default=None)
        place = place.within(Place(release=seconds(opens)))
        place = replace(place, address=self._address(f"mod/{kind}", Element("", id=id)))
        title = text(facts, "name")
        body = _html(facts, "intro") + link(text(facts, "externalurl"))
        if kind == "page":
            body += _html(facts, "content")
        if kind == "assign":
            body += _html(facts, "activity")
        unseen = set()
        for chapter in sorted(facts.iterfind("chapters/chapter"), key=_page_number):
            if text(chapter, "hidden") == "1":
                unseen.add(chapter.get("id", ""))
                self._plan.skipped[f"{folder}/chapter_{chapter.get('id')}"] = _HIDDEN
            else:
                tag = "h3" if text(chapter, "subchapter") == "1" else "h2"
                body += (
                    f"<{tag}>{escape(text(chapter, 'title'))}</{tag}>{_html(chapter, 'content')}"
                )
        preface = dated((label, _time(facts, tag, self._zone)) for tag, label in _DATES.items())
        self._add(record, body or " " * bool(preface), replace(place, title=title, preface=preface))
        if kind not in _DESCRIBED and kind != "subsection":
            reason = "only the description and dates of this kind of activity are read"
            self._plan.skipped[f"{folder}/"] = reason
        files = self._attach(activity.get("contextid", ""), folder, place, unseen)
        for path in files:
            named = title if kind == "resource" and len(files) == 1 else None
            self._plan.places[path] = replace(self._plan.places[path], title=named, label=title)

    def _add(self, record: str, body: str, place: Place) -> None:
        self._plan.used.add(record)
        if body:
            path = record.removesuffix(".xml") + ".html"
            self._plan.made[path], self._plan.places[path] = page(body), place

    def _attach(
        self, owner: str, folder: str, place: Place, unseen: set[str] | None = None
    ) -> list[str]:
        paths = []
        for file in self._files[owner]:
            name, digest = text(file, "filename"), text(file, "contenthash")
            if name == ".":
                continue
            parts = (text(file, "filepath") + name).split("/")
            path = normal("/".join([folder, *(each for each in parts if each.strip("."))]))
            stored = f"files/{digest[:2]}/{digest}"
            missing = File(refusal="the backup was made without it")
            self._plan.made[path] = self._tree.get(stored, missing)
            self._plan.used.add(stored)
            is_unseen = text(file, "filearea") == "chapter" and text(file, "itemid") in (
                unseen or ()
            )
            hidden = place.hidden or (_HIDDEN if is_unseen else None)
            self._plan.places[path] = replace(place, title=None, hidden=hidden)
            paths.append(path)
        return paths

    def _address(self, part: str, element: Element) -> str | None:
        id = element.get("id", "")
        is_sound = id.isdigit() and re.fullmatch(r"https?://\S+/[\w/]+", f"{self._site}/{part}")
        return f"{self._site}/{part}/view.php?id={id}" if is_sound else None


def _state(element: Element, subject: str) -> Place:
    if text(element, "visible") == "0" or text(element, "deletioninprogress") == "1":
        return Place(hidden=f"{subject} is hidden in the LMS")
    opens, closes = _time(element, "availablefrom"), _time(element, "availableuntil")  # before 2.7
    place = Place(release=seconds(opens), closes=seconds(closes))
    if written := text(element, "availability", "availabilityjson"):
        try:
            return place.within(_available(msgspec.json.decode(written)))
        except (msgspec.DecodeError, KeyError, TypeError, ValueError, RecursionError):
            return _CONDITIONAL
    return place


def _available(rule: dict[str, Any]) -> Place:
    """Dates are followed. Every other condition differs between learners, and so hides."""
    if "c" not in rule:
        if rule["type"] != "date":
            return _CONDITIONAL
        return (
            Place(release=float(rule["t"])) if rule["d"] == ">=" else Place(closes=float(rule["t"]))
        )
    parts = [_available(each) for each in rule["c"]]
    if parts and rule["op"] == "|":
        return most_open(parts)
    place = _CONDITIONAL if parts and rule["op"] != "&" else Place()
    for each in parts:
        place = place.within(each)
    return place


def _time(element: Element, tag: str, zone: tzinfo | None = None) -> datetime | None:
    """Moodle writes 0 for no date."""
    written = text(element, tag)
    if not re.fullmatch(r"[1-9][0-9]{5,10}", written):
        return None
    return datetime.fromtimestamp(int(written), UTC).astimezone(zone)


def _page_number(chapter: Element) -> tuple[int, str]:
    return len(text(chapter, "pagenum")), text(chapter, "pagenum")


def _html(element: Element, tag: str) -> str:
    written, format = text(element, tag), text(element, f"{tag}format")
    if format == "4":
        return str(MarkdownIt().enable("table").render(written))
    return paragraphs(written) if format == "2" else written
