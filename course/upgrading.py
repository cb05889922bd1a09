"""Moving the pages that releases up to schema 16 stored to today's sources and readings.

Files are then read again behind the start. Until they are, the moved pages are served, and a
host's pages are for good.
"""

from collections import defaultdict
from collections.abc import Mapping

import msgspec
import trio

from tutorium.course.document import Document, Place, Served
from tutorium.course.entry import FOLDER, HOST, UPLOADS, Entry, Source, digest_of
from tutorium.db.course import CourseStore, released_courses
from tutorium.db.postgres.pool import Database


class _Released(msgspec.Struct, kw_only=True):
    id: str
    path: str
    hosted: bool = False
    upload: str | None = None
    place: Place = Place()
    document: Served | None = None
    kept: Served | None = None  # a hidden page's
    shown: dict[str, Served] = {}  # a host's page under each `show`
    left_out: str | None = None
    hidden: bool = False


async def upgrade_pages(database: Database) -> None:
    """Each course moves whole or not at all, and nodes may do this side by side."""
    for id in await released_courses(database):
        store = CourseStore(database, id)
        uploads = await store.uploads.all()
        arrived = {each.path: each.uploaded_at.timestamp() for each in uploads}
        written = {each.path for each in uploads if each.as_written}
        texts = await store.released_pages()
        sources, documents = await trio.to_thread.run_sync(_converted, texts, arrived, written)
        for key, document in documents.items():
            await store.put_reading(key, "{}", document)
        async with store.change() as change:
            if await change.remove_released_pages():
                for name, source in sources.items():
                    await change.put_source(name, source.encoded(), source.readings)


def _converted(
    texts: list[str], arrived: Mapping[str, float], written: set[str]
) -> tuple[dict[str, Source], dict[str, str]]:
    sources: dict[str, list[Entry]] = defaultdict(list)
    documents = {}
    for text in texts:
        old, key = msgspec.json.decode(text, type=_Released), digest_of(text)
        if document := _document(old):
            documents[key] = msgspec.json.encode(document).decode()
        name = HOST + old.id if old.hosted else UPLOADS if old.upload else FOLDER
        sources[name].append(
            Entry(
                id=old.id,
                path=old.path,
                origin="host" if old.hosted else "upload" if old.upload else "folder",
                upload=old.upload,
                place=old.place,
                reading=key if document else None,
                left_out=None if document else old.left_out or "it gave no page",
                on_purpose=old.hidden and not document,
                as_written=old.upload in written,
                since=arrived.get(old.upload or "", 0),
                was_served=old.document is not None,
            )
        )
    return {name: Source(entries) for name, entries in sources.items()}, documents


def _document(old: _Released) -> Document | None:
    from tutorium.course.indexing.released import from_release  # it loads the readers

    document = from_release(old.path, old.document, old.kept, old.shown)
    if document and old.kept and not old.document:
        reason = old.left_out or "it was hidden"
        is_sheet = "solution" in reason.lower()
        document.labels["solutions" if is_sheet else "hidden"] = reason
    return document
