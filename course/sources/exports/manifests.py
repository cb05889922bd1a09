"""Tells which LMS made a package with an IMS manifest, and has it read accordingly."""

import re
from collections import Counter
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from tutorium.course.document import LeftOut
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.exports import unknown
from tutorium.course.sources.exports.brightspace import BrightspaceReader
from tutorium.course.sources.exports.canvas import CanvasReader
from tutorium.course.sources.exports.cartridge import CartridgeReader
from tutorium.course.sources.exports.markup import parse, text
from tutorium.course.sources.exports.package import MANIFEST
from tutorium.course.sources.tree import Plan, Tree

_CANVAS_FILE = re.compile(r"wiki_content/|course_settings/|[^/]+/assignment_settings\.xml")
_CARTRIDGE_TYPE = re.compile(r"webcontent|ims|assignment_xml|associatedcontent")
_CARTRIDGE_ATTRIBUTES = {"identifier", "type", "href", "base", "intendeduse", "protected"}
_BLACKBOARD = (
    "it is Blackboard's own kind of package; in Blackboard, export the course"
    " as a Common Cartridge, or upload its files"
)


def plan(tree: Tree, settings: CourseSettings) -> Plan:
    """Raises `LeftOut` if a file that says what is published cannot be read."""
    plan = _read(tree, settings)
    # A package that was edited by hand may repeat an id, which must not share a teacher's choice.
    uses = Counter(place.item for place in plan.places.values())
    for path, place in plan.places.items():
        if uses[place.item] > 1:
            plan.places[path] = replace(place, item=None)
    return plan


def _read(tree: Tree, settings: CourseSettings) -> Plan:
    manifest = parse(tree, MANIFEST) if MANIFEST in tree else Element("manifest")
    resources = [*manifest.iter("resource")]
    if any("/x-bb-" in each.get("type", "") for each in resources):
        raise LeftOut(_BLACKBOARD)
    if any(map(_CANVAS_FILE.match, tree)):
        return CanvasReader(tree, settings, manifest).read()
    if any("material_type" in each.attrib for each in resources):
        return BrightspaceReader(tree, settings, manifest).read()
    plan = CartridgeReader(tree, settings, manifest).read()
    is_cartridge = "Common Cartridge" in text(manifest, "metadata/schema") or (
        resources and all(map(_is_standard, resources))
    )
    return plan if is_cartridge else unknown.held(plan)


def _is_standard(resource: Element) -> bool:
    kind = resource.get("type", "")
    return bool(_CARTRIDGE_TYPE.match(kind)) and resource.attrib.keys() <= _CARTRIDGE_ATTRIBUTES
