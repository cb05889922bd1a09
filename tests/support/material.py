"""Decisions on small courses, with no database and no reader process."""

from tutorium.course.entry import Entry
from tutorium.course.indexing.outline import ServedPage
from tutorium.course.indexing.reading import read_document
from tutorium.course.settings import CourseSettings
from tutorium.course.visibility.decision import Decision
from tutorium.course.visibility.switches import Switch

NOW = 1_800_000_000


def decided(files, switches=None, now=NOW, **settings):
    """A file is its text, or that and its entry's fields. Files date from 0, switches from 1."""
    entries, documents = [], {}
    for path, file in files.items():
        text, fields = (file, {}) if isinstance(file, str) else file
        documents[path] = read_document(path, text.encode(), files=lambda at: files[at].encode())
        entries.append(Entry(id=f"id of {path}", path=path, reading=path, **fields))
    given = {
        item: Switch(**{"path": item, "time": 1} | fields)
        for item, fields in (switches or {}).items()
    }
    return Decision(entries, documents, CourseSettings(id="c", **settings), given, now)


def served_pages(decision):
    return [ServedPage(each.entry, each.page) for each in decision.served]


def texts(decision):
    """What learners get, by path."""
    return {each.entry.path: each.page.text for each in decision.served}


def held(decision):
    return {each.entry.path: each.reason for each in decision.verdicts if each.is_held}
