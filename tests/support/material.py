"""Small courses: decisions with no database, and uploads with no server."""

import trio

from tutorium.course.entry import Entry
from tutorium.course.indexing.outline import ServedPage
from tutorium.course.indexing.reader_process import Readers, reply_to
from tutorium.course.indexing.reading import read_document
from tutorium.course.settings import CourseSettings
from tutorium.course.visibility.decision import Decision
from tutorium.course.visibility.switches import Switch

NOW = 1_800_000_000


def decided(files, switches=None, now=NOW, **settings):
    """A file is its text, or that and its entry's fields. Files date from 0, switches from 1."""
    entries, documents = [], {}

    def parts(path):
        return files[path].encode() if path in files else None

    for path, file in files.items():
        text, fields = (file, {}) if isinstance(file, str) else file
        documents[path] = read_document(path, text.encode(), files=parts)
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


def quicken(monkeypatch):
    """Read in this process, and shorten the pauses of a library's tasks."""

    async def read(self, request, on_progress=None):
        return await trio.to_thread.run_sync(reply_to, request)

    monkeypatch.setattr(Readers, "read", read)
    for name in ("live.GATHER", "feeding.QUIET", "feeding.RETRY", "feeding.WATCH"):
        monkeypatch.setattr(f"tutorium.course.{name}_SECONDS", 0.01)


async def upload(editor, path, content, **options):
    async def body():
        yield content.encode() if isinstance(content, str) else content

    return await editor.put(path, body(), **options)


async def listed(editor):
    """The listing, once all has been read."""
    with trio.fail_after(60):
        while (listing := await editor.listing()).counts.reading:  # noqa: ASYNC110
            await trio.sleep(0.02)
    return listing


async def served(course):
    """What learners get, by path."""
    pages = [await course.page(info.id) for info in await course.outline()]
    return {each.info.path: each.text for each in pages if each}
