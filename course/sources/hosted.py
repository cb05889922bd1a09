"""Pages that a host puts under its own ids. They pass through the same readers as files."""

import hashlib
from typing import Any

import msgspec

from tutorium.course.document import Entry, LeftOut
from tutorium.course.indexing.syncing import HOSTED
from tutorium.course.settings import CourseError, moment

MAX_NAME_CHARS = 500
MAX_PAGE_CHARS = 2_000_000

_EXTENSIONS = {"markdown": "md", "html": "html", "text": "txt"}


class HostedPage(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    title: str
    text: str
    format: str
    path: str | None
    chapter: str | None
    chapter_number: int | None
    url: str | None
    order: float | None
    hidden: bool
    release: Any


def check_name(what: str, value: str) -> None:
    if not value or len(value) > MAX_NAME_CHARS or not value.isprintable():
        raise CourseError(f"{what} must be 1 to {MAX_NAME_CHARS} printable characters")


def read_hosted(page: HostedPage) -> Entry:
    """Blocks. The page is read once for each choice of `show`, which may change after it is put."""
    from tutorium.course.formats.marks import plain
    from tutorium.course.indexing.reading import read_document
    from tutorium.course.visibility.cuts import serve

    try:  # one value of the wrong type would spoil the whole course when it is loaded
        page = msgspec.convert(msgspec.structs.asdict(page), HostedPage)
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
    title = " ".join(plain(page.title).split())[:MAX_NAME_CHARS]
    data, extension = plain(page.text).encode(), _EXTENSIONS[page.format]
    try:
        read = read_document("page", data, title=title or path, extension=extension)
    except LeftOut as error:
        raise CourseError(f"the page cannot be read: {error}") from None
    versions = {}
    reason = "the host marked it hidden"
    for show in () if page.hidden else ((), ("notes",), ("solutions",), ("notes", "solutions")):
        if said := [why for kind, why in read.labels.items() if kind not in show]:
            reason = said[0]
            continue
        document = serve(read, show)
        document.release = moment(read.release) if read.release else None
        document.chapter = plain(page.chapter or "")[:MAX_NAME_CHARS] or document.chapter
        document.address = plain(page.url or "") or document.address
        document.release = max(release or 0, document.release or 0) or None
        if page.chapter_number is not None:
            document.chapter_number = page.chapter_number
        if page.order is not None:
            document.order = page.order
        versions[",".join(show)] = document
        if not show and not document.removed.keys() & {"notes", "solutions"}:
            break
    digest = hashlib.sha256(msgspec.json.encode((path, versions, reason))).hexdigest()[:32]
    strict = versions.pop("", None)
    return Entry(
        id=page.id,
        path=path,
        fingerprint=HOSTED + digest,
        hosted=True,
        document=strict,
        shown=versions,
        left_out=None if strict else reason,
        hidden=strict is None,
    )
