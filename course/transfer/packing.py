"""Gathering a course's material, without what is of its learners or of its server."""

import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import trio
from msgspec.structs import replace

from tutorium.course.document import Document, LeftOut, Place
from tutorium.course.entry import FOLDER, Entry, folders_of
from tutorium.course.live import LiveCourse, Snapshot
from tutorium.course.settings import CourseError
from tutorium.course.shifting import shifts_of, written_near
from tutorium.course.sources.archives import Allowance, unpack
from tutorium.course.sources.folder import files_in
from tutorium.course.sources.kinds import is_archive, is_picture
from tutorium.course.sources.tree import File, Scratch
from tutorium.course.sources.uploads import CHANGED, UploadedFiles, laid
from tutorium.course.transfer.parcel import FORMAT, VERSION, Manifest, Parcel
from tutorium.course.visibility.decision import CLOSED, FOLDER_OFF, SWITCHED_OFF, Decision, Verdict
from tutorium.course.visibility.rules import EXCLUDED, Patterns
from tutorium.course.visibility.sensitive_files import names_marks

READING_SECONDS = 20  # how long files that are being read are waited for

_KEPT_REASONS = SWITCHED_OFF, FOLDER_OFF, CLOSED
_ANSWER = "added/answer-"
_LEARNERS_OWN = ("it looks like learners' marks", "it looks like a learner's work")
# Files that give no page, but that pages depend on.
_SITE_RECORD = re.compile(r"(?:^|/)(?:_[^/]*|mkdocs|myst)\.ya?ml\Z")
_PART = re.compile(r"\.(?:xml|qti|tex|sty|cls|ltx|tikz|def)\Z")


async def pack(course: LiveCourse, scratch: Scratch) -> Parcel:
    """What is published. Its files last as long as `scratch`. Raises `CourseError`."""
    deadline = trio.current_time() + READING_SECONDS
    while _is_being_read(stored := await course.catch_up(), decision := course.decision):
        if trio.current_time() > deadline:
            raise CourseError("the course's files are still being read; try again shortly")
        await trio.sleep(0.2)
    uploads = UploadedFiles(course.store.uploads, decision.settings, scratch)
    try:
        return await trio.to_thread.run_sync(_packed, stored, decision, uploads, scratch)
    except (LeftOut, OSError) as error:
        raise CourseError(f"the course's files cannot be gathered: {error}") from None


def _is_being_read(stored: Snapshot, decision: Decision) -> bool:
    is_unread = decision.settings.folder is not None and FOLDER not in stored.sources
    is_waiting = any(each.state == "reading" for each in decision.verdicts)
    return is_unread or is_waiting or bool(stored.staged("incoming"))


def _packed(
    stored: Snapshot, decision: Decision, uploads: UploadedFiles, scratch: Scratch
) -> Parcel:
    from tutorium.course.sources.exports.pruning import pruned  # it loads large libraries

    settings, verdicts = decision.settings, decision.verdicts
    tree = _folder(settings.folder, stored.source(FOLDER).entries, scratch)
    published = laid(stored.staged("published"))
    tree |= {path: uploads.file(each) for path, each in published.items()}
    if any(file.refusal == CHANGED for file in tree.values()):
        raise LeftOut("an upload was changed meanwhile; try again")
    answers = [each for each in verdicts if each.entry.path.startswith(_ANSWER)]
    private = [each for each in verdicts if _is_learners_own(each, decision)]
    excluded = [each for each in verdicts if each.reason == EXCLUDED]
    unwanted = {each.entry.path for each in (*answers, *private, *excluded)}
    sieve = _Sieve(unwanted, {each.entry.digest for each in private} - {""}, scratch)
    sieve.pruned = {path for path, each in published.items() if each.pruned}
    files = sieve.kept(pruned(tree), "")
    gone = {each.entry.path for each in (*answers, *private)}
    entries = [
        _remembered(each, decision.documents.get(each.entry.reading or ""))
        for each in verdicts
        if each.entry.path not in gone and (each.entry.digest or each.entry.origin == "host")
    ]
    still_excluded = {each.entry.path for each in excluded} - sieve.taken
    exclude = (p for p in settings.exclude if any(map(Patterns([p]).__contains__, still_excluded)))
    left_out = [  # only counted, since a file's name may be a learner's
        ("made from answers to learners", len(answers)),
        ("that may hold learners' marks or work", len(private)),
        ("that are not published", len(stored.staged("draft"))),
    ]
    notes = [f"Files {kind} were left out ({count:,})." for kind, count in left_out if count]
    if closed := sum(map(_is_closed, verdicts)):
        notes.append(
            f"Pages that the LMS has closed ({closed:,}) follow their moved dates, and so may be"
            " open again. Check them under Material."
        )
    blobs = {each.blob for each in published.values()}
    manifest = Manifest(
        format=FORMAT,
        version=VERSION,
        course=replace(settings, folder=None, exclude=tuple(exclude)),
        files=sorted(files),
        as_written=[path for path, each in published.items() if each.as_written and path in files],
        entries=entries,
        switches={
            item: replace(each.given(blobs), coming=None, awaits=())
            for item, each in stored.switches.items()
            if each.path not in gone
        },
        notes=notes,
    )
    keys = (each.reading for each in entries if each.origin == "host" and each.reading)
    return Parcel(manifest, files, {key: stored.documents[key] for key in keys}, gone)


def _folder(name: str | None, entries: Collection[Entry], scratch: Scratch) -> dict[str, File]:
    """Without the files that no page comes from, since they may be the server's own."""
    if name is None:
        return {}
    tree = files_in(Path(name).expanduser(), scratch)
    unused = {
        each.path
        for each in entries
        if each.left_out and not (_SITE_RECORD.search(each.path) or _PART.search(each.path))
    }
    unused -= {path for path in unused if is_picture(path) or is_archive(path)}
    if not tree and entries:
        raise LeftOut("its folder is empty on this node")
    return {path: file for path, file in tree.items() if path not in unused}


def _is_closed(verdict: Verdict) -> bool:
    """For good, or between two of its periods."""
    is_paused = any(start <= time.time() < end for start, end in verdict.entry.place.pauses)
    return verdict.reason == CLOSED or (is_paused and verdict.release is not None)


def _is_learners_own(verdict: Verdict, decision: Decision) -> bool:
    """A teacher who has let learners have it has said that it is not."""
    document = decision.documents.get(verdict.entry.reading or "")
    is_suspect = document and not {*document.doubts}.isdisjoint(_LEARNERS_OWN)
    return bool(is_suspect or names_marks(verdict.entry.path)) and not verdict.is_due


class _Sieve:
    """Takes files out of a tree and its archives. An export may keep one under another path."""

    def __init__(self, paths: Collection[str], digests: Collection[str], scratch: Scratch) -> None:
        self._paths, self._digests, self._scratch = paths, digests, scratch
        self._around = {folder for path in paths for folder in folders_of(path)}
        self.taken: set[str] = set()
        self.pruned: set[str] = set()  # archives that are known to hold no Moodle users

    def kept(self, tree: Mapping[str, File | bytes], prefix: str) -> dict[str, File]:
        kept, scratch = {}, self._scratch
        for name, given in tree.items():
            path, file = prefix + name, scratch.add([given]) if isinstance(given, bytes) else given
            is_unwanted = path in self._paths and not _SITE_RECORD.search(path)
            if is_unwanted or file.digest in self._digests:
                self.taken.add(path)
            elif file.location and is_archive(name):
                with suppress(LeftOut):  # it is damaged, and gave no pages
                    kept[name] = self._archive(path, file.location)
            elif file.location:
                kept[name] = file
        return kept

    def _archive(self, path: str, location: Path) -> File:
        from tutorium.course.sources.exports.pruning import prune_archive, write_zip

        pruned, sifted = (self._scratch.path(uuid4().hex) for _ in range(2))
        if path not in self.pruned and prune_archive(location, pruned):
            location = pruned
        if path in self._around:
            members = unpack(location, self._scratch, Allowance())
            write_zip({**self.kept(members, f"{path}/")}, location := sifted)
        return File(location, location.stat().st_size)


def _remembered(verdict: Verdict, document: Document | None) -> Entry:
    entry = verdict.entry
    # Switches, dates and a sheet's own label hold in the copy as they do here.
    is_explained = verdict.is_due or verdict.is_sheet or verdict.reason in _KEPT_REASONS
    return Entry(
        id=entry.id,
        path=entry.path,
        origin="host" if (is_hosts := entry.origin == "host") else "upload",
        place=entry.place if is_hosts else Place(),
        left_out=entry.left_out if is_hosts else None,
        on_purpose=entry.on_purpose,
        digest=entry.digest,
        reading=entry.reading,
        since=entry.since,
        moved_from=entry.moved_from,
        shifts=shifts_of(entry, document),
        written_near=written_near(entry, time.time()),
        was_withheld=not is_explained or (entry.was_withheld and not verdict.is_meant),
    )
