"""An export of an LMS whose records are not read. What it shows learners cannot be told."""

from tutorium.course.document import Place
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.tree import Plan, Tree

_DOUBT = Place(doubt="it is in a kind of export that does not tell us what learners may see")


def plan(tree: Tree, settings: CourseSettings) -> Plan:
    return held(Plan(places=dict.fromkeys(tree, Place())))


def held(plan: Plan) -> Plan:
    plan.places = {path: place.within(_DOUBT) for path, place in plan.places.items()}
    return plan
