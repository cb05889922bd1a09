"""Pages that a host puts under its own ids. They pass through the same readers as files."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
import trio
from msgspec.structs import asdict, replace

from tutorium.core.errors import NotFound, StorageError
from tutorium.core.telemetry import tolerate
from tutorium.course.document import READER_VERSION, Document, LeftOut, Place
from tutorium.course.entry import HOST, Entry, Source, digest_of
from tutorium.course.settings import CourseError, moment
from tutorium.db.course import CourseStore

MAX_NAME_CHARS = 500
MAX_PAGE_CHARS = 2_000_000

_EXTENSIONS = {"markdown": "md", "html": "html", "text": "txt"}


class HostedPage(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    title: str
    text: str
    format: str = "markdown"
    path: str | None = None
    chapter: str | None = None
    chapter_number: int | None = None
    url: str | None = None
    order: float | None = None
    hidden: bool = False
    release: Any = None  # a date, a time or ISO text


def check_name(what: str, value: str) -> None:
    if not value or len(value) > MAX_NAME_CHARS or not value.isprintable():
        raise CourseError(f"{what} must be 1 to {MAX_NAME_CHARS} printable characters")


async def put_hosted(store: CourseStore, page: HostedPage, instead_of: bytes | None = None) -> None:
    """The page is read before this returns, so that its host hears if it cannot be.

    With `instead_of`, it is stored only if that is still the page's original.
    """
    entry, document = await trio.to_thread.run_sync(_read, page)
    original = None if page.hidden else json.dumps(asdict(page), default=str).encode()
    source = Source([entry], rules=str(READER_VERSION) if original else "")
    if instead_of is None:
        await store.make()
    async with store.change() as change:
        if instead_of and await change.original(HOST + page.id) != instead_of:
            return
        if entry.reading:
            await change.put_reading(entry.reading, "{}", msgspec.json.encode(document).decode())
        await change.put_source(HOST + page.id, source.encoded(), source.readings, original)


async def reread_hosted(store: CourseStore, sources: Mapping[str, Source]) -> None:
    """Read again the pages that earlier readers read. One that fails stays as it is."""
    for name, source in sources.items():
        if name.startswith(HOST) and source.rules and int(source.rules) < READER_VERSION:
            with tolerate("a host's page was not read again", CourseError, NotFound, StorageError):
                if original := await store.original(name):
                    await put_hosted(store, HostedPage(**json.loads(original)), original)


def _read(page: HostedPage) -> tuple[Entry, Document | None]:
    # The readers' libraries stay out of the memory of a server that has no host.
    from tutorium.course.formats.marks import plain
    from tutorium.course.indexing.reading import read_document

    try:  # one value of the wrong type would spoil the whole course when it is loaded
        page = msgspec.convert(asdict(page), HostedPage)
    except msgspec.ValidationError as error:
        raise CourseError(f"the page is not valid: {error}") from None
    path = page.path or page.id
    check_name("a page's id", page.id)
    check_name("a page's path", path)
    if page.format not in _EXTENSIONS:
        raise CourseError(f"a page's format must be one of {', '.join(_EXTENSIONS)}")
    if len(page.text) > MAX_PAGE_CHARS:
        raise CourseError(f"a page may have at most {MAX_PAGE_CHARS:,} characters")
    try:
        release = None if page.release is None else moment(page.release)
    except ValueError as error:
        raise CourseError(f"the release date {error}") from None
    entry = Entry(id=page.id, path=path, origin="host", place=Place(release=release))
    if page.hidden:
        return replace(entry, left_out="the host marked it hidden", on_purpose=True), None
    title = " ".join(plain(page.title).split())[:MAX_NAME_CHARS]
    data, extension = plain(page.text).encode(), _EXTENSIONS[page.format]
    try:
        document = read_document("page", data, title=title or path, extension=extension)
    except LeftOut as error:
        raise CourseError(f"the page cannot be read: {error}") from None
    document.chapter = plain(page.chapter or "")[:MAX_NAME_CHARS] or document.chapter
    document.address = plain(page.url or "") or document.address
    if page.chapter_number is not None:
        document.chapter_number = page.chapter_number
    if page.order is not None:
        document.order = page.order
    return replace(entry, reading=digest_of(READER_VERSION, document)), document
