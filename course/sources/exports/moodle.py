"""Moodle's backups (.mbz), from version 2 on. `pruning` must keep all that is read here."""

import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from typing import NamedTuple
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from tutorium.course.document import LeftOut, Place
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.exports.markup import link, number, parse, text
from tutorium.course.sources.exports.moodle_access import permitted, state, time
from tutorium.course.sources.exports.moodle_text import html_of, name_of
from tutorium.course.sources.exports.reader import HIDDEN, UNKNOWN_RULE, ExportReader
from tutorium.course.sources.tree import File, Plan, Tree, normal

MANIFEST = "moodle_backup.xml"
ACTIVITIES = "information/contents/activities/activity"
SECTIONS = "information/contents/sections/section"

# The areas whose files Moodle lists, and those whose files learners reach only by a link in a text.
# Teachers fill both. All others hold learners' work, or feedback on it.
_LISTED_AREAS = ("course/overviewfiles", "mod_assign/introattachment", "mod_folder/content")
_LINKED_AREAS = re.compile(
    r"course/(?:section|summary)|mod_assign/activityattachment|mod_book/chapter"
    r"|mod_(?:page|resource)/content|mod_\w+/intro"
)
OWN_FILES = re.compile(r"(?:activities|course|files|sections|badges)/|[^/]+\.(?:xml|log)\Z")
_DATES = {
    "Opens": ("allowsubmissionsfromdate", "timeopen", "submissionstart", "available"),
    "Due": ("duedate", "deadline", "submissionend"),
    "Closes": ("timeclose", "cutoffdate"),
}
_NO_INTRO = re.compile(r'"printintro";(?:i:0|s:1:"0")')  # among options that PHP serialised
_MISSING = File(refusal="the backup was made without it, or it is too large")
_INNER = File(refusal="it is a backup within a backup; upload it by itself")
_READ_IN_FULL = ("assign", "book", "folder", "label", "page", "resource", "subsection", "url")


def plan(tree: Tree, settings: CourseSettings) -> Plan:
    """Raises `LeftOut` if a file that says what is published cannot be read."""
    return _BackupReader(tree, settings).read()


def is_teachers(file: Element) -> bool:
    """Whether an entry of files.xml is of the course's material."""
    return _area(file) in _LISTED_AREAS or bool(_LINKED_AREAS.fullmatch(_area(file)))


def is_backup(file: Element) -> bool:
    return text(file, "filename").lower().endswith(".mbz")


def stored_path(file: Element) -> str:
    digest = text(file, "contenthash")
    return f"files/{digest[:2]}/{digest}"


def course_events(calendar: Element) -> list[Element]:
    """Without those of one user or group, and those that repeat an activity's dates."""
    return [each for each in calendar.iter("event") if text(each, "eventtype") == "course"]


class _Section(NamedTuple):
    place: Place
    names: dict[str, str]  # by folder: its own, after that of the section around a subsection
    sequence: tuple[str, ...] = ()  # the ids of its activities


class _BackupReader(ExportReader):
    def __init__(self, tree: Tree, settings: CourseSettings) -> None:
        super().__init__(tree, settings)
        self._manifest = parse(tree, MANIFEST)
        self._site = text(self._manifest, "information/original_wwwroot").rstrip("/")
        self._course = self._optional("course/course.xml")
        self._language = text(self._course, "lang") or settings.language  # Moodle may force one
        self._overrides = [*self._optional("course/roles.xml").iter("override")]
        self._archetypes = {
            role.get("id", ""): text(role, "archetype")
            for role in self._optional("roles.xml").iter("role")
        }
        self._by_link: set[str] = set()
        self._ranks: dict[str, tuple[int, int]] = {}  # of the plan's listed folders
        self._files: defaultdict[str, list[Element]] = defaultdict(list)  # by context or section
        for file in filter(is_teachers, self._optional("files.xml").iter("file")):
            is_sections = _area(file) == "course/section"
            owner = f"section {text(file, 'itemid')}" if is_sections else text(file, "contextid")
            if text(file, "filename") != ".":
                self._files[owner].append(file)

    def read(self) -> Plan:
        plan = self.plan
        self._front_page()
        activities = self._manifest.findall(ACTIVITIES)
        sections = self._sections(activities)
        unlisted = _Section(Place(doubt=UNKNOWN_RULE if sections else None), {})
        for activity in activities:
            folder, kind = text(activity, "directory"), text(activity, "modulename")
            place, names, sequence = sections.get(text(activity, "sectionid"), unlisted)
            id = text(activity, "moduleid")
            if place.rank and id in sequence:
                place = replace(place, rank=(place.rank[0], place.rank[1] + sequence.index(id) + 1))
            if kind == "folder":
                names = names | {folder: self._name(activity, "title") or "Folder"}
            self._list(folder, names, place)
            try:
                self._activity(folder, kind, id, place)
            except LeftOut as error:
                plan.skipped[f"{folder}/{kind}.xml"] = str(error)
        self.open_by_link(self._by_link)
        plan.listed = dict(sorted(plan.listed.items(), key=lambda each: self._ranks[each[0]]))
        for path in self.tree.keys() - plan.used - plan.skipped.keys():
            if own := OWN_FILES.match(path):
                # A folder is named once, since each activity has a dozen records.
                plan.skipped[own[0]] = "it holds the backup's records, learners' data or quizzes"
                plan.used |= {path} - {own[0]}
        return plan

    def _front_page(self) -> None:
        plan, facts = self.plan, self._manifest.find("information")
        if facts is None:
            raise LeftOut(f"its export's {MANIFEST} is empty")
        plan.name = self._name(facts, "original_course_fullname")
        site = text(facts, "original_site_identifier_hash") or self._site
        # A backup of one section or activity is no new edition of the course's.
        is_whole = text(facts, "details/detail/type") in ("", "course")
        if site and is_whole and (id := text(facts, "original_course_id")):
            plan.export = f"moodle:{site}:{id}"
        address = self._address("course", self._course.get("id", ""))
        place = Place(item="course", rank=(0, -2), address=address)
        self._list("course", {}, place)
        summary = self._html(self._course, "summary")
        self.make("course/course.html", summary, replace(place, title=plan.name))
        self._attach(self._course.get("contextid", "none"), "course", place)
        self.calendar(self._events())

    def _events(self) -> Iterator[tuple[str, float, float | None, str]]:
        for each in course_events(self._optional("course/calendar.xml")):
            if text(each, "visible") != "0" and (begins := time(each, "timestart")):
                ends = (lasts := time(each, "timeduration")) and begins + lasts
                yield self._name(each, "name"), begins, ends, self._html(each, "description")

    def _sections(self, activities: list[Element]) -> dict[str, _Section]:
        listed = self._manifest.findall(SECTIONS)
        homes = {text(each, "moduleid"): each for each in activities}
        sections: dict[str, _Section] = {}
        for each in sorted(listed, key=lambda each: bool(text(each, "parentcmid"))):
            folder, id = text(each, "directory"), text(each, "sectionid")
            section = parse(self.tree, f"{folder}/section.xml")
            rank = number(section, "number")
            name = self._name(section, "name") or (f"Section {rank}" if rank else "General")
            place = replace(state(section, "its section"), chapter=name, rank=(rank, 0))
            outer = _Section(Place(doubt=UNKNOWN_RULE), {})
            if (home := homes.get(text(each, "parentcmid"))) is not None:  # a subsection
                outer = sections.get(text(home, "sectionid"), outer)
                module = parse(self.tree, f"{text(home, 'directory')}/module.xml")
                place = outer.place.within(state(module, "its section")).within(place)
                place = replace(place, rank=place.rank and (place.rank[0], len(outer.sequence) + 1))
            names = outer.names | {folder: name}
            sections[id] = _Section(place, names, (*text(section, "sequence").split(","),))
            self._list(folder, names, place)
            place = replace(place, item=f"section {id}")
            summary = self._html(section, "summary")
            self.make(f"{folder}/section.html", summary, replace(place, title=name))
            self._attach(f"section {id}", folder, place)
        return sections

    def _activity(self, folder: str, kind: str, id: str, section: Place) -> None:
        activity = parse(self.tree, f"{folder}/{kind}.xml")
        if (facts := activity.find("*")) is None:
            raise LeftOut("its record is empty")
        overrides = [*self._overrides, *self._optional(f"{folder}/roles.xml").iter("override")]
        module, title = parse(self.tree, f"{folder}/module.xml"), self._name(facts, "name")
        place = (
            Place(item=id, address=self._address(f"mod/{kind}", id))
            .within(state(module, "it"))
            .within(permitted(kind, overrides, self._archetypes))
            .within(section)
        )
        parts = [self._html(facts, "intro"), link(text(facts, "externalurl"))]
        of_files = Place()
        if kind == "page":
            is_listed = text(module, "showdescription") == "1"
            if not is_listed and _NO_INTRO.search(text(facts, "displayoptions")):
                parts.clear()
            parts.append(self._html(facts, "content"))
        elif kind == "book":
            parts += self._chapters(facts, folder, activity.get("contextid", ""))
        elif kind == "assign":
            if text(facts, "alwaysshowdescription") != "1":
                place = place.within(Place(release=time(facts, "allowsubmissionsfromdate")))
            working = self._while_working(facts)
            of_files = working if text(facts, "submissionattachments") == "1" else of_files
            instructions = self._html(facts, "activity")
            if working == Place():
                parts.append(instructions)
            else:
                own = Place(
                    title=f"{title}: instructions",
                    item=f"{id}/instructions",
                    part_of=f"{folder}/assign.html",
                )
                self.make(
                    f"{folder}/instructions.html", instructions, own.within(working).within(place)
                )
        elif kind not in _READ_IN_FULL:
            reason = "this kind of activity gives only its description and dates"
            self.plan.skipped[f"{folder}/{kind}.xml"] = reason
        dates = self.dated({label: time(facts, *tags) for label, tags in _DATES.items()})
        body = "".join(f"<div>{part}</div>" for part in parts if part)
        self.make(f"{folder}/{kind}.html", body, replace(place, title=title).within(dates))
        self._attach(activity.get("contextid", ""), folder, replace(place, label=title), of_files)

    def _while_working(self, assignment: Element) -> Place:
        """When learners get what an assignment shows only on its page for submitting."""
        if number(assignment, "timelimit"):
            return Place(hidden="the LMS shows it only to a learner who has started the timer")
        opens = time(assignment, "allowsubmissionsfromdate")
        was_open = (opens or 0) <= number(self._manifest, "information/backup_date")
        return Place(release=None if was_open else opens, closes=time(assignment, "cutoffdate"))

    def _chapters(self, book: Element, folder: str, context: str) -> Iterator[str]:
        in_hidden = False  # a hidden chapter hides its subchapters
        for each in sorted(book.iterfind("chapters/chapter"), key=lambda at: number(at, "pagenum")):
            is_sub, is_hidden = text(each, "subchapter") == "1", text(each, "hidden") == "1"
            in_hidden = in_hidden if is_sub else is_hidden
            if is_hidden or in_hidden:
                self.plan.skipped[f"{folder}/chapter_{each.get('id')}"] = HIDDEN
                # Its files may have the same names, and so the same paths, as an open chapter's.
                self._files[context] = [
                    file
                    for file in self._files[context]
                    if (_area(file), text(file, "itemid")) != ("mod_book/chapter", each.get("id"))
                ]
            else:
                tag, title = "h3" if is_sub else "h2", escape(self._name(each, "title"))
                yield f"<{tag}>{title}</{tag}>{self._html(each, 'content')}"

    def _attach(self, owner: str, folder: str, place: Place, limits: Place | None = None) -> None:
        """Add the files of a context or a section. `limits` restricts those that Moodle lists."""
        files = self._files[owner]
        contents = (file for file in files if _area(file) == "mod_resource/content")
        main = max(contents, key=lambda file: number(file, "sortorder"), default=None)
        for file in files:
            parts = (text(file, "filepath") + text(file, "filename")).split("/")
            name = normal("/".join(each for each in parts if each.strip(".")))
            path, own = f"{folder}/{name}", Place(item=f"{place.item}/{name}")
            self._by_link.discard(path)
            if file is main:  # it keeps its identity when the teacher replaces it
                own = Place(item=f"{place.item}/", title=place.label)
            elif _area(file) in _LISTED_AREAS:
                own = own.within(limits or Place())
            else:
                self._by_link.add(path)
            self.plan.made[path] = (
                _INNER if is_backup(file) else self.tree.get(stored_path(file), _MISSING)
            )
            self.plan.places[path] = own.within(place)
            self.plan.used.add(stored_path(file))

    def _list(self, folder: str, names: dict[str, str], place: Place) -> None:
        self.plan.listed[folder], self._ranks[folder] = names, place.rank or (0, 0)

    def _optional(self, path: str) -> Element:
        return parse(self.tree, path) if path in self.tree else Element("")

    def _html(self, element: Element, tag: str) -> str:
        return html_of(element, tag, self._language)

    def _name(self, element: Element, tag: str) -> str:
        return name_of(element, tag, self._language)

    def _address(self, part: str, id: str) -> str | None:
        is_sound = id.isdigit() and re.fullmatch(r"https?://\S+/[\w/]+", f"{self._site}/{part}")
        return f"{self._site}/{part}/view.php?id={id}" if is_sound else None


def _area(file: Element) -> str:
    return f"{text(file, 'component')}/{text(file, 'filearea')}"
