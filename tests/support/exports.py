"""Builders of LMS exports, and what learners would get of one."""

import json
import re
from html import escape
from itertools import count
from xml.sax.saxutils import quoteattr

from tutorium.course.sources.tree import File

NOW = 1_800_000_000
DAY = 86_400


def tags(**values):
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in values.items())


def element(tag, inner="", **attributes):
    written = "".join(f" {name}={quoteattr(str(value))}" for name, value in attributes.items())
    return f"<{tag}{written}>{inner}</{tag}>"


def tree_of(files, folder):
    tree = {}
    for number, (path, content) in enumerate(files.items()):
        (location := folder / str(number)).write_text(content)
        tree[path] = File(location, len(content))
    return tree


def words_served(plan, tree, now=NOW):
    """The words that end in "word" on the pages that are open, without that ending."""
    words = set()
    for path, place in plan.places.items():
        release, closes = place.window(now)
        if not (place.hidden or place.doubt) and (release or 0) <= now < (closes or now + 1):
            page = plan.made.get(path) or tree[path]
            text = page if isinstance(page, str) else page.content().decode()
            words.update(re.findall(r"(\w+)word\b", text))
    return words


def available(op, *conditions):
    return {"availability": escape(json.dumps({"op": op, "c": conditions}))}


def from_day(day):
    return {"type": "date", "d": ">=", "t": NOW + day * DAY}


def until_day(day):
    return {"type": "date", "d": "<", "t": NOW + day * DAY}


class Backup:
    """A Moodle backup of one section. Its roles are 3, a teacher; 5, a student; and 7, any user."""

    def __init__(self):
        self._ids, self._activities, self._stored, self._records = count(1), "", "", {}

    def add(self, kind, module=None, overrides=(), files=(), **facts):
        """A file is its area, name and text, and then any further facts."""
        id = next(self._ids)
        folder = f"activities/{kind}_{id}"
        self._activities += tags(
            activity=tags(moduleid=id, sectionid=1, modulename=kind, directory=folder)
            + tags(title=facts.get("name", ""))
        )
        rows = (
            tags(override=tags(roleid=role, capability=f"mod/{kind}:view", permission=permission))
            for role, permission in overrides
        )
        self._records |= {
            f"{folder}/module.xml": tags(module=tags(**module or {})),
            f"{folder}/roles.xml": tags(roles=tags(role_overrides="".join(rows))),
            f"{folder}/{kind}.xml": element(
                "activity", tags(**{kind: tags(**facts)}), contextid=id
            ),
        }
        for area, name, text, *more in files:
            component, _, area = area.rpartition("/")
            digest = f"{next(self._ids):040}"
            facts = {"contextid": id, "component": component or f"mod_{kind}", "filearea": area}
            facts |= {"filepath": "/", "filename": name, "contenthash": digest, **dict(*more)}
            self._stored += tags(file=tags(**facts))
            self._records[f"files/00/{digest}"] = text
        return self

    def files(self):
        sections = tags(section=tags(sectionid=1, directory="sections/section_1"))
        information = tags(
            backup_date=NOW,
            original_site_identifier_hash="abc",
            original_course_id=3,
            contents=tags(activities=self._activities, sections=sections),
        )
        roles = {3: "editingteacher", 5: "student", 7: "user"}
        return self._records | {
            "moodle_backup.xml": tags(moodle_backup=tags(information=information)),
            "sections/section_1/section.xml": tags(section=tags(number=1, name="Week 1")),
            "files.xml": tags(files=self._stored),
            "roles.xml": tags(
                roles="".join(element("role", tags(archetype=roles[id]), id=id) for id in roles)
            ),
        }
