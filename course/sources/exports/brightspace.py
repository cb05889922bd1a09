"""Brightspace's own packages: a manifest of modules and topics, and a record for each tool."""

import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from tutorium.course.document import Place
from tutorium.course.sources.exports.markup import link, paragraphs, parse, text
from tutorium.course.sources.exports.package import (
    QUIZ,
    RECORD,
    UNLISTED,
    PackageReader,
    unknown_rule,
)
from tutorium.course.sources.exports.reader import FOR_SOME, HIDDEN, iso_time
from tutorium.course.sources.tree import Plan, extension

_QUIZZES = ("d2lquiz", "d2lquestionlibrary", "d2lsurvey", "d2lselfassess")
_RECORDS = ("orgunitconfig", "d2lgrades", "d2lcourseimage", "d2lconditionalrelease")
_STAYS_READABLE = "1"  # the `availability_type` under which only submitting ends


class BrightspaceReader(PackageReader):
    def read(self) -> Plan:
        plan = self.plan
        if course := re.fullmatch(r"D2L_(\d+)", self.manifest.get("identifier", "")):
            plan.export = f"brightspace:{course[1]}"
        for path in self.tree:
            if extension(path) == "xml":
                plan.skipped[path] = RECORD
            else:
                plan.places[path] = Place()
        files = [*plan.places]
        for id, resource in self.resources.items():
            kind, paths = resource.get("material_type", ""), self.files_of(resource)
            if kind == "content":
                self.pages[id] = paths
            elif kind in ("d2ldropbox", "d2lnews") and paths:
                self._tool(paths[0], "folder" if kind == "d2ldropbox" else "item")
            elif kind == "d2lsyllabus" and paths:
                self.plan.used.add(paths[0])
                overview = Place(title="Overview", item="overview", rank=(0, 1))
                self.make(
                    "overview.html", parse(self.tree, paths[0]).get("description", ""), overview
                )
            elif kind not in _RECORDS:
                reason = (
                    QUIZ if kind in _QUIZZES else "it belongs to another of Brightspace's tools"
                )
                plan.skipped |= dict.fromkeys(paths, reason)
        self.list_pages(self._topics())
        # The package has all of "Manage Files", which learners cannot browse.
        self.open_by_link([path for path in files if plan.places[path].rank is None])
        for path in plan.places:
            self.restrict(path, Place(rank=UNLISTED))
        return plan

    def item_state(self, item: Element) -> Place:
        starts, due, ends = (iso_time(item.get(f"date_{at}", "")) for at in ("start", "due", "end"))
        dates = replace(self.dated({"Due": due}), release=starts, closes=ends)
        return dates.within(super().item_state(item))

    def _topics(self) -> Iterator[tuple[str, str, Place]]:
        for item, place in self.contents():
            id, title = item.get("identifierref", ""), text(item, "title")
            place = replace(place, item=item.get("resource_code") or item.get("identifier"))
            address = self.resources[id].get("href", "") if id in self.resources else ""
            body = item.get("description", "") + link(address * address.startswith("http"))
            if body:
                own = f"{place.item}/description" if self.pages[id] else place.item
                path = f"topic_{_safe(item.get('identifier', ''))}.html"
                self.make(path, body, replace(place, title=title, item=own))
            yield id, title, place

    def _tool(self, record: str, tag: str) -> None:
        """A page for each assignment or announcement, with its attachments."""
        self.plan.used.add(record)
        for each in parse(self.tree, record).iter(tag):
            id = each.get("resource_code") or f"{tag}{each.get('id', '')}"
            title = each.get("name") or text(each, "headline")
            place = replace(self._tool_state(each), title=title, item=id, rank=UNLISTED)
            body = text(each, "instructions/text", "instructions", "content")
            if each.find("*[@text_type='text/plain']") is not None:
                body = paragraphs(body)
            self.make(f"{posixpath.splitext(record)[0]}_{_safe(id)}.html", body, place)
            tool = record.partition("_")[0]
            listed = [f"{tool}/{text(file, 'file_name')}" for file in each.iter("file")]
            folder = f"_attachment_{tool}/{each.get('id')}/"
            for path in [*listed, *(path for path in self.tree if path.startswith(folder))]:
                name = posixpath.basename(path)
                self.restrict(path, replace(place, title=None, label=title, item=f"{id}/{name}"))

    def _tool_state(self, facts: Element) -> Place:
        hidden = None
        if "true" in (facts.get("is_hidden", "").lower(), text(facts, "is_draft").lower()):
            hidden = HIDDEN
        elif facts.get("folder_is_retricted", "").lower() == "true":  # Brightspace's spelling
            hidden = FOR_SOME
        starts, ends = (
            iso_time(text(facts, f"availability_{at}/availability_date", f"date_{at}"))
            for at in ("start", "end")
        )
        stays = text(facts, "availability_end/availability_type") == _STAYS_READABLE
        known = "is_hidden", "is_draft", "availability_start", "availability_end"
        return replace(
            self.dated({"Due": iso_time(text(facts, "date_due"))}),
            hidden=hidden,
            doubt=unknown_rule(facts, *known),
            release=starts,
            closes=None if stays else ends,
        )


def _safe(id: str) -> str:
    return re.sub(r"[^\w-]", "_", id)
