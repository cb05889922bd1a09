"""A course's files as its teacher sees them, wherever they came from. All of this blocks."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import combinations, islice
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from tutorium.course.sources.kinds import is_archive
from tutorium.course.sources.tree import extension
from tutorium.course.uploads.reading import Changes
from tutorium.course.visibility.decision import Shelf, Standing, as_time
from tutorium.db.uploads import Switch, Upload, UploadState, Visibility

FileState: TypeAlias = Literal["reading", "read", "hidden", "skipped"]

_COMPARED = 50
_MOST_WARNINGS = 3
_LEARNERS = "it holds learners' data, which is stored unread; replace it with a backup without them"


class PageSwitch(Struct):
    visibility: Visibility = "auto"
    release: datetime | None = None
    confirmed: bool = False

    @classmethod
    def of(cls, switch: Switch) -> "PageSwitch":
        return cls(switch.visibility, _time(switch.release), switch.confirmed)


class CourseFile(Struct, kw_only=True):
    path: str
    state: FileState
    reason: str | None = None
    title: str | None = None
    chapter: str | None = None
    source: Literal["upload", "folder", "host"] = "upload"
    upload: str | None = None
    is_archive: bool = False
    size: int | None = None
    uploaded_at: datetime | None = None
    changes: Changes | None = None
    has_preview: bool = False
    release: datetime | None = None
    switch: PageSwitch = msgspec.field(default_factory=PageSwitch)
    looks_like: str | None = None
    removed: dict[str, int] = {}
    problems: list[str] = []


class FileCounts(Struct):
    reading: int = 0
    read: int = 0
    hidden: int = 0
    skipped: int = 0
    unconfirmed: int = 0


class PagePart(Struct):
    text: str
    removed: str | None = None  # the kind of block that was taken out


class Preview(Struct):
    item: CourseFile
    parts: list[PagePart]


class Listing:
    def __init__(self, shelf: Shelf, state: UploadState, chapters: dict[str, str | None]) -> None:
        """`chapters` has the served pages' chapters, by path."""
        self._shelf, self._chapters = shelf, chapters
        self._standings = {each.entry.path: each for each in shelf.standings}
        files = {path: self._file(each) for path, each in self._standings.items()}
        members: dict[str | None, set[str]] = {}
        for each in files.values():
            members.setdefault(each.upload, set()).add(each.state)
        for upload in state.uploads:
            file = files.get(upload.path) or _container(upload, members.get(upload.path, set()))
            if upload.version > state.read:
                file.state, file.reason = "reading", None
            if extension(upload.path) == "mbz" and f"{upload.path}/users.xml" in files:
                file.problems = [_LEARNERS]
            file.source, file.upload = "upload", upload.path
            file.size, file.uploaded_at = upload.size, upload.uploaded_at
            file.changes = msgspec.json.decode(upload.changes or "null", type=Changes | None)
            files[upload.path] = file
        for path in shelf.switches.keys() & files.keys():
            files[path].switch = PageSwitch.of(shelf.switches[path])
        self.folders = {
            path: PageSwitch.of(switch)
            for path, switch in shelf.switches.items()
            if path not in files and switch.visibility != "auto"
        }
        self.files = dict(sorted(files.items()))
        counted = [
            each for each in files.values() if not each.is_archive or each.state == "reading"
        ]
        counts = Counter[str](each.state for each in counted)
        self.counts = FileCounts(
            **counts, unconfirmed=sum(bool(each.looks_like) for each in counted)
        )
        self.warnings = [*map(str, shelf.unmatched), *_editions(shelf)]

    def is_folder(self, path: str) -> bool:
        return any(each.startswith(f"{path}/") for each in self.files)

    def preview(self, path: str) -> Preview | None:
        standing = self._standings.get(path)
        if standing is None or standing.document is None:
            return None
        text, parts, start = standing.document.text, [], 0
        for cut in self._shelf.cuts(standing):
            parts += [PagePart(text[start : cut.at]), PagePart(cut.text, cut.kind)]
            start = cut.at
        return Preview(
            self.files[path], [each for each in (*parts, PagePart(text[start:])) if each.text]
        )

    def _file(self, standing: Standing) -> CourseFile:
        entry, document = standing.entry, standing.document
        file = CourseFile(
            path=entry.path,
            state=standing.state,
            reason=standing.reason,
            chapter=self._chapters.get(entry.path) or entry.place.chapter,
            source="upload" if entry.upload else "host" if entry.hosted else "folder",
            upload=entry.upload,
            release=_time(standing.release),
            looks_like=standing.looks_like,
        )
        if document:
            file.title, file.has_preview = document.title, True
            file.removed, file.problems = document.removed, document.problems
        return file


def _editions(shelf: Shelf) -> Iterator[str]:
    """Warns of a next edition under another name, which replaces nothing and has no switches."""
    texts: dict[str, set[str]] = {}  # by the folder or archive that was dropped
    served = set()
    for each in shelf.standings:
        top, _, rest = each.entry.path.partition("/")
        if each.entry.upload and rest and each.document and each.document.text:
            texts.setdefault(top, set()).add(each.document.text)
            if each.state == "read":
                served.add(top)
    largest = sorted(served, key=lambda top: (-len(texts[top]), top))[:_COMPARED]
    alike = (
        f"“{one}” and “{other}” have {shared:,} pages in common, and hiding one in either does not"
        " hide it in the other; if they are the same course, remove the older"
        for one, other in combinations(largest, 2)
        if (shared := len(texts[one] & texts[other])) > max(1, len(texts[other]) // 2)
    )
    return islice(alike, _MOST_WARNINGS)


def _container(upload: Upload, states: set[str]) -> CourseFile:
    """An upload that gives no page of its own: an archive, or a record of an unpacked export."""
    if not is_archive(upload.path):
        reason = "it is one of an export's own files, which give the pages beside it"
        return CourseFile(path=upload.path, state="skipped", reason=reason)
    if "read" in states:
        return CourseFile(path=upload.path, state="read", is_archive=True)
    state: FileState = "hidden" if "hidden" in states else "skipped"
    reason = "nothing in it is served"
    return CourseFile(path=upload.path, state=state, reason=reason, is_archive=True)


def _time(at: float | None) -> datetime | None:
    return None if at is None else as_time(at)
