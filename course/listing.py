"""A course's files as its teacher sees them, wherever they came from. All of this blocks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import combinations, islice
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct

from tutorium.course.document import LmsPosition
from tutorium.course.entry import folders_of
from tutorium.course.indexing.outline import ServedPage, arrange
from tutorium.course.report import counted, problems_of, warnings_of
from tutorium.course.settings import Help
from tutorium.course.sources.kinds import is_archive
from tutorium.course.sources.publishing import Changes, version_of
from tutorium.course.visibility.cuts import BY_TEACHER, preview
from tutorium.course.visibility.decision import LOOKS_LIKE, Decision, FileState, Verdict, as_time
from tutorium.course.visibility.switches import NO_SWITCH, Solutions, Switch, Visibility
from tutorium.db.uploads import Upload

Draft: TypeAlias = Literal["added", "changed", "removed"]

_COMPARED = 50
_MOST_WARNINGS = 3


class PageSwitch(Struct):
    visibility: Visibility = "auto"
    release: datetime | None = None
    confirmed: bool = False
    title: str | None = None
    help: Help | None = None
    solutions: Solutions | None = None
    solutions_release: datetime | None = None
    parts: dict[str, bool] = {}

    @classmethod
    def of(cls, switch: Switch) -> "PageSwitch":
        fields = {name: getattr(switch, name) for name in cls.__struct_fields__}
        for name in ("release", "solutions_release"):
            fields[name] = _time(fields[name])
        return cls(**fields)


class CourseFile(Struct, kw_only=True):
    path: str
    state: FileState
    reason: str | None = None
    title: str | None = None
    chapter: str | None = None
    listed: LmsPosition | None = None
    source: Literal["upload", "folder", "host"] = "upload"
    upload: str | None = None
    is_archive: bool = False
    size: int | None = None
    uploaded_at: datetime | None = None
    changes: Changes | None = None
    draft: Draft | None = None  # what publishing does to it
    has_preview: bool = False
    release: datetime | None = None
    switch: PageSwitch = msgspec.field(default_factory=PageSwitch)
    looks_like: str | None = None  # set while it is held
    newly_held: bool = False  # learners had it until an upgrade
    help: Help | None = None
    solutions: Solutions = "hidden"
    solutions_release: datetime | None = None
    removed: dict[str, int] = {}
    problems: list[str] = []
    progress: str | None = None


class FileCounts(Struct):
    reading: int = 0
    read: int = 0
    hidden: int = 0
    skipped: int = 0
    unconfirmed: int = 0
    draft: int = 0


class Explained(Struct):
    path: str
    reason: str


class Summary(Struct):
    """What publishing the drafts does. The lists are final once none is `reading`."""

    uploads: list[str] = []
    reading: int = 0
    added: list[str] = []
    changed: list[str] = []
    removed: list[str] = []
    held: list[Explained] = []
    refused: list[Explained] = []


class PagePart(Struct):
    text: str
    removed: str | None = None  # the kind of block that was taken out
    id: str | None = None
    guessed: bool = False  # only its wording marks it
    location: str | None = None


class Preview(Struct):
    item: CourseFile
    parts: list[PagePart]  # the served text, cut only where something was taken out
    blocks: list[PagePart]  # each paragraph and marked block, which a teacher can switch


class Listing:
    """The course as it will be once its drafts are published."""

    def __init__(
        self, served: Decision, coming: Decision | None, uploads: Collection[Upload]
    ) -> None:
        """`coming` is the decision with the drafts, if they have been read."""
        decision = coming or served
        self.time_zone = decision.settings.time_zone
        self.documents = {**served.documents, **decision.documents}
        before = {each.entry.path: each for each in served.verdicts}
        after = {each.entry.path: each for each in decision.verdicts}
        self.verdicts = before | after
        pages = [ServedPage(v.entry, v.page, v.chapter) for v in decision.served if v.page]
        chapters = {info.path: info.chapter for info, _ in arrange(pages, decision.settings)}
        self.files = {path: _file(v, chapters.get(path)) for path, v in self.verdicts.items()}
        self.summary = Summary(sorted(each.path for each in uploads if each.stage == "draft"))
        for path in sorted(self.verdicts) if coming else ():
            self._compare(path, before.get(path), after.get(path))
        states = defaultdict(set)
        for each in after.values():
            states[each.entry.upload].add(each.state)
        for upload in sorted(uploads, key=lambda each: each.stage != "published"):
            self._add(upload, states[upload.path], is_read=coming is not None)
        switches = decision.switches.by_item
        for path, file in self.files.items():
            if path not in self.verdicts:
                file.switch = PageSwitch.of(switches.get(path, NO_SWITCH))
        self.files = dict(sorted(self.files.items()))
        self._folders = {at for f in self.files.values() for at in folders_of(f.path, f.listed)}
        self.folders = {
            path: shown
            for path in self._folders & switches.keys() - self.files.keys()
            if (shown := PageSwitch.of(switches[path])) != PageSwitch()
        }
        listed = [f for f in self.files.values() if not f.is_archive or f.state == "reading"]
        self.counts = FileCounts(
            **Counter[str](each.state for each in listed),
            unconfirmed=sum(bool(each.looks_like) for each in listed),
            draft=sum(bool(each.draft) for each in listed),
        )
        self.warnings = [*warnings_of(decision), *_editions(decision)]
        if newly := sum(each.newly_held for each in listed):
            held = f"{counted(newly, 'page')} that learners had before the upgrade"
            self.warnings.insert(0, f"please confirm or hide {held}; such pages are now held")

    def is_folder(self, path: str) -> bool:
        return path in self._folders or (path in self.files and self.files[path].is_archive)

    def preview(self, path: str) -> Preview | None:
        verdict = self.verdicts.get(path)
        if verdict is None or verdict.page is None:
            return None
        text, parts, start = verdict.page.text, list[PagePart](), 0
        for cut in verdict.page.cuts:
            taken = PagePart(cut.text, cut.kind, cut.id, cut.guessed, cut.location)
            parts, start = [*parts, PagePart(text[start : cut.at]), taken], cut.at
        parts = [each for each in (*parts, PagePart(text[start:])) if each.text]
        document, switch = self.documents[verdict.entry.reading or ""], verdict.switch
        blocks = [
            PagePart(p.text, None if p.shown else p.mark or BY_TEACHER, p.id, p.guessed, p.location)
            for p in preview(document, verdict.show, switch.put_back, switch.taken_out)
        ]
        return Preview(self.files[path], parts, blocks)

    def _compare(self, path: str, old: Verdict | None, new: Verdict | None) -> None:
        file, summary = self.files[path], self.summary
        if old is None or new is None:
            file.draft = "added" if new else "removed"
        elif version_of(old.entry) != version_of(new.entry) or old.state != new.state:
            file.draft = "changed"
        was_due, is_due = old is not None and old.is_due, new is not None and new.is_due
        if new and new.is_held and file.draft:
            summary.held.append(Explained(path, new.reason or ""))
        if was_due != is_due:
            (summary.added if is_due else summary.removed).append(path)
        elif is_due and file.draft:
            summary.changed.append(path)

    def _add(self, upload: Upload, states: set[FileState], *, is_read: bool) -> None:
        path, is_draft = upload.path, upload.stage == "draft"
        if upload.refusal:
            if is_draft:
                self.summary.refused.append(Explained(path, upload.refusal))
            if file := self.files.get(path):
                file.problems = [
                    f"its new version was refused, as {upload.refusal}",
                    *file.problems,
                ]
            else:
                file = self.files[path] = CourseFile(path=path, state="skipped", upload=path)
                file.reason, file.draft = upload.refusal, "added" if is_draft else None
            return
        is_new = path not in self.files
        file = self.files[path] = (
            self.files[path] if path in self.verdicts else _container(path, states)
        )
        file.source, file.upload = "upload", path
        file.size, file.uploaded_at = upload.size, upload.uploaded_at
        file.changes = msgspec.json.decode(upload.changes or "null", type=Changes | None)
        if is_draft:
            file.draft = file.draft or ("added" if is_new else "changed")
        if upload.stage == "incoming" or (is_draft and not is_read):
            file.state, file.reason = "reading", None
            self.summary.reading += is_draft


def _file(verdict: Verdict, chapter: str | None) -> CourseFile:
    entry, page, reason = verdict.entry, verdict.page, verdict.reason or ""
    looks_like = reason.removeprefix(LOOKS_LIKE).partition(": its ")[0].partition(": it ")[0]
    return CourseFile(
        path=entry.path,
        state=verdict.state,
        reason=verdict.reason,
        title=page.title if page else None,
        chapter=chapter or verdict.chapter or entry.place.chapter,
        listed=entry.place.listed,
        source=entry.origin,
        upload=entry.upload,
        has_preview=page is not None,
        release=_time(verdict.release),
        switch=PageSwitch.of(verdict.switch),
        looks_like=(looks_like if reason.startswith(LOOKS_LIKE) else "a page to check")
        if verdict.is_held
        else None,
        newly_held=verdict.is_held and entry.was_served,
        help=verdict.help,
        solutions=verdict.solutions,
        solutions_release=_time(verdict.solutions_release),
        removed=page.removed if page else {},
        problems=problems_of(verdict),
        progress="its scans or pictures are being read" if entry.unfinished else None,
    )


def _editions(decision: Decision) -> Iterator[str]:
    """Warns of a next edition under another name, which replaces nothing."""
    texts: dict[str, set[str]] = {}  # by the folder or archive that was dropped
    served = set()
    for each in decision.verdicts:
        top, _, rest = each.entry.path.partition("/")
        if each.entry.upload and rest and each.page and each.page.text:
            texts.setdefault(top, set()).add(each.page.text)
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


def _container(path: str, states: set[FileState]) -> CourseFile:
    """An upload that gives no page of its own: an archive, or a record of an unpacked export."""
    if not is_archive(path):
        reason = "it is one of an export's own files, which give the pages beside it"
        return CourseFile(path=path, state="skipped", reason=reason)
    if "read" in states:
        return CourseFile(path=path, state="read", is_archive=True)
    state: FileState = "hidden" if "hidden" in states else "skipped"
    return CourseFile(path=path, state=state, reason="nothing in it is served", is_archive=True)


def _time(at: float | None) -> datetime | None:
    return None if at is None else as_time(at)
