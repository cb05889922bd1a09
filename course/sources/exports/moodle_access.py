"""Who may open a section or an activity of a Moodle course, and when."""

from collections.abc import Iterable
from functools import reduce
from typing import Any
from xml.etree.ElementTree import Element

import msgspec

from tutorium.course.document import Place
from tutorium.course.sources.exports.markup import number, text
from tutorium.course.sources.exports.periods import most_open
from tutorium.course.sources.exports.reader import UNKNOWN_RULE

_PERSONAL = ("completion", "grade", "group", "grouping", "profile")  # kinds of condition
_CONDITIONAL = Place(hidden="the LMS shows it only on a condition, such as a group or a grade")
_UNKNOWN = Place(doubt=UNKNOWN_RULE)
_PROHIBIT = -1000
# Every user may view these kinds. The others are viewed by a permission of the student's role.
_FOR_USERS = ("chat", "choice", "folder", "imscp", "label", "lesson", "page", "resource", "url")
_NOT_LEARNERS = ("manager", "coursecreator", "editingteacher", "teacher", "guest", "frontpage")


def state(element: Element, subject: str) -> Place:
    """By a section's or a module's own settings."""
    if text(element, "visible") == "0" or text(element, "deletioninprogress") == "1":
        return Place(hidden=f"{subject} is hidden in the LMS")
    # Before Moodle 2.7, conditions were elements.
    if text(element, "groupmembersonly") == "1" or element.find("availability_info/*") is not None:
        return _CONDITIONAL
    place = Place(release=time(element, "availablefrom"), closes=time(element, "availableuntil"))
    if written := text(element, "availability", "availabilityjson"):
        try:
            return place.within(_available(msgspec.json.decode(written), negated=False))
        except (
            msgspec.DecodeError,
            AttributeError,
            KeyError,
            TypeError,
            ValueError,
            RecursionError,
        ):
            return _UNKNOWN
    return place


def permitted(kind: str, overrides: Iterable[Element], archetypes: dict[str, str]) -> Place:
    """By the overrides of roles: the course's, and then the activity's own.

    As in Moodle, one "prohibit" decides, and otherwise any role of a learner's that allows it.
    """
    capability = "mod/book:read" if kind == "book" else f"mod/{kind}:view"
    allows = {"user" if kind in _FOR_USERS else "student": True}
    refused, place = Place(hidden="its permissions in the LMS keep learners out"), Place()
    for each in overrides:
        role, permission = archetypes.get(text(each, "roleid")), number(each, "permission")
        if text(each, "capability") != capability or role in _NOT_LEARNERS or not permission:
            continue
        if role not in ("student", "user"):  # the site's own role, which learners may have
            place = _UNKNOWN if permission < 0 else place
        elif permission == _PROHIBIT:
            return refused
        else:
            allows[role] = permission > 0
    return place if any(allows.values()) else refused


def time(element: Element, *tags: str) -> float | None:
    """The first of these that is set. Moodle writes 0 for no date."""
    return next((float(at) for tag in tags if (at := number(element, tag)) > 0), None)


def _available(rule: dict[str, Any], *, negated: bool) -> Place:
    if "c" not in rule:
        if rule["type"] != "date":
            return _CONDITIONAL if rule["type"] in _PERSONAL else _UNKNOWN
        opens = {">=": True, "<": False}[rule["d"]] != negated
        return Place(release=float(rule["t"])) if opens else Place(closes=float(rule["t"]))
    needs_all = {"&": True, "|": False}[rule["op"].removeprefix("!")]
    negated ^= rule["op"].startswith("!")
    parts = [_available(each, negated=negated) for each in rule["c"]]
    if needs_all != negated or not parts:
        return reduce(Place.within, parts, Place())
    return most_open(parts)
