"""From a source's files to their entries, reading each file of which no reading is stored."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Protocol

import msgspec
import trio
from msgspec.structs import replace

from tutorium.course.document import READER_VERSION
from tutorium.course.entry import Entry, Origin, digest_of, folders_of, is_within, item_of, page_id
from tutorium.course.indexing.progress import Progress
from tutorium.course.indexing.reader_process import Outcome, Readers, Reply, Request
from tutorium.course.report import printable
from tutorium.course.sources.survey import Scan, SourceFile
from tutorium.course.sources.tree import extension
from tutorium.course.visibility.rules import EXCLUDED

MOVES_REMEMBERED = 5

# What follows a file's key in the key of a reading, the best first.
THOROUGH, FLAWED, FIRST, PROVISIONAL = "+", "+?", "", "?"  # "?": a flaw may be the machine's


class ReadingStore(Protocol):
    async def outcomes(self, keys: Sequence[str]) -> dict[str, str]: ...
    async def put_reading(
        self, key: str, outcome: str, document: str | None, album: bytes | None
    ) -> None: ...


class Indexer:
    """Stopping it loses only the file that it was reading."""

    def __init__(
        self,
        course_id: str,
        origin: Origin,
        store: ReadingStore,
        readers: Readers,
        report: Callable[[str], None],
    ) -> None:
        self._course_id, self._origin = course_id, origin
        self._store, self._readers, self._report = store, readers, report
        self._tried: set[str] = set()  # keys whose provisional readings are not tried again
        self._progress: Progress | None = None
        self.waiting = 0  # how many files of the last scan are still to be read
        self.unfinished: dict[str, Request] = {}  # by key, those that a thorough reading adds to

    def try_again(self) -> None:
        """Let files be read again whose failure may have been the machine's."""
        self._tried.clear()

    async def entries(
        self, scan: Scan, earlier: Sequence[Entry], now: float, seconds: float = float("inf")
    ) -> list[Entry]:
        """Reading stops after `seconds`. Until a file is read, it keeps its earlier reading."""
        keyed = await trio.to_thread.run_sync(_keyed, scan)
        kinds = THOROUGH, FLAWED, FIRST, PROVISIONAL
        stored = await self._store.outcomes([key + kind for key in keyed for kind in kinds])
        outcomes = {key: msgspec.json.decode(text, type=Outcome) for key, text in stored.items()}

        def best(key: str) -> str | None:
            found = [key + kind for kind in kinds if key + kind in outcomes]
            return min(found, key=lambda each: bool(outcomes[each].failure), default=None)

        missing = [
            key
            for key in keyed
            if best(key) is None or (best(key) == key + PROVISIONAL and key not in self._tried)
        ]
        missing.sort(key=lambda key: keyed[key].file.size, reverse=True)
        progress = self._progress or Progress(
            self._report, "Reading the course: {} files", len(missing)
        )
        deadline = trio.current_time() + seconds
        while missing and trio.current_time() < deadline:
            key = missing.pop()
            reply = await self._readers.read(_request(keyed[key], scan))
            self._tried.add(key)
            key += PROVISIONAL if reply.outcome.may_pass else FIRST
            await self._put(key, reply)
            outcomes.setdefault(key, reply.outcome)
            progress.reached(max(0, progress.total - len(missing)))
        self.waiting, self._progress = len(missing), progress if missing else None
        read, self.unfinished = {}, {}
        for key, file in keyed.items():
            if found := best(key):
                is_done = key + THOROUGH in outcomes or key + FLAWED in self._tried
                unfinished = not is_done and (outcomes[found].unfinished or found == key + FLAWED)
                read[file.path] = found, replace(outcomes[found], unfinished=unfinished)
                if unfinished:
                    self.unfinished[key] = _request(file, scan)
        return await trio.to_thread.run_sync(self._entries, scan, earlier, read, now)

    async def finish(
        self, key: str, request: Request, language: str, scanning: dict[str, str] | None = None
    ) -> None:
        """Read an unfinished file thoroughly. The next `entries` has the result. Meanwhile
        `scanning` says under the file's path how far it has come."""
        template = printable(f"Reading the scans of {request.path}").replace("{", "{{")
        progress = Progress(self._report, template.replace("}", "}}") + ": {} pages", 0)

        def reached(done: int, total: int) -> None:
            progress.total = total
            progress.reached(done)
            if scanning is not None:
                scanning[request.path] = f"its scanned pages are being read: {done} of {total}"

        reply = await self._readers.read(
            replace(request, thorough=True, language=language), reached
        )
        if scanning:
            scanning.pop(request.path, None)
        if reply.outcome.failure:
            self._report(
                printable(f"  The scans of {request.path} are not read: {reply.outcome.failure}")
            )
        self._tried.add(key + FLAWED)
        await self._put(key + (FLAWED if reply.outcome.may_pass else THOROUGH), reply)

    async def _put(self, key: str, reply: Reply) -> None:
        await self._store.put_reading(
            key, msgspec.json.encode(reply.outcome).decode(), reply.document, reply.album
        )

    def _entries(
        self,
        scan: Scan,
        earlier: Sequence[Entry],
        read: Mapping[str, tuple[str, Outcome]],
        now: float,
    ) -> list[Entry]:
        there = {each.path for each in scan.files}
        by_item = {each.item: each for each in earlier}
        by_path = {each.path: each for each in earlier}
        renamed = {each.digest: each for each in earlier if each.digest and each.path not in there}
        items = {item_of(each.path, each.place) for each in scan.files}
        digests = {each.file.digest for each in scan.files}
        gone = defaultdict[str, list[str]](list)
        for each in earlier:
            if each.path not in there and each.item not in items and each.digest not in digests:
                gone[_name(each.path)].append(each.path)
        entries: list[Entry] = []
        for file in scan.files:
            same = by_item.get(item_of(file.path, file.place))
            old = by_path.get(file.path)
            if not (old and same and same.path in there):  # an LMS may list an item twice
                old = same or old or renamed.get(file.file.digest)
            entry = self._entry(file, old, read.get(file.path), now)
            if old is None and len(namesakes := gone[_name(file.path)]) == 1:
                entry = replace(entry, moved_from=(namesakes[0],))  # and edited, as it seems
            entries.append(entry)
            if file.is_unopened:
                entries += _members(earlier, file)
        return entries

    def _entry(
        self, file: SourceFile, old: Entry | None, read: tuple[str, Outcome] | None, now: float
    ) -> Entry:
        key, outcome = read or (None, Outcome())
        entry = Entry(
            id=page_id(self._course_id, file.path, self._origin),
            path=file.path,
            origin=self._origin,
            upload=file.upload,
            place=file.place,
            digest=file.file.digest,
            reading=None if outcome.failure else key,
            left_out=file.left_out or outcome.failure,
            on_purpose=file.left_out == EXCLUDED,
            unfinished=outcome.unfinished,
            as_written=file.as_written,
            since=now,
        )
        if old is None:
            return entry
        moved = [each for each in (old.path, *old.moved_from) if each != file.path]
        # What is moved into a folder comes after the teacher's word on that folder.
        is_same = old.reading or old.digest == entry.digest
        entry = replace(
            entry,
            since=old.since if is_same and folders_of(old.path) == folders_of(file.path) else now,
            moved_from=tuple(moved[:MOVES_REMEMBERED]),
            was_served=old.was_served and old.digest in ("", entry.digest),
            was_withheld=old.was_withheld and old.digest == entry.digest,
            shifts=old.shifts,
            written_near=old.written_near,
        )
        if old.reading and not entry.reading and not file.left_out:
            # The earlier text must not be served because the new version has been released.
            place = (
                file.place.within(old.place.restrictions) if old.place != file.place else old.place
            )
            kept = {"reading": old.reading, "digest": old.digest, "was_served": old.was_served}
            return replace(entry, **kept, place=place, left_out=None, problem=outcome.failure)
        return entry


def _name(path: str) -> str:
    return path.rpartition("/")[2].casefold()


def _members(earlier: Iterable[Entry], archive: SourceFile) -> list[Entry]:
    """The pages that an archive gave before it was damaged."""
    restrictions = archive.place.restrictions
    members = (each for each in earlier if each.reading and is_within(each.path, archive.path))
    return [
        replace(each, problem=archive.left_out, place=each.place.within(restrictions))
        for each in members
    ]


def _keyed(scan: Scan) -> dict[str, SourceFile]:
    """The files to be read, each by a digest of all that its reading depends on."""
    parts = digest_of([(path, file.digest) for path, file in scan.parts.items()])
    return {
        digest_of(
            READER_VERSION,
            each.path,
            each.file.digest,
            each.place.title,
            each.place.preface,
            parts if _takes_parts(each) else None,
            *((path, scan.linked[path].digest) for path in each.linked),
        ): each
        for each in scan.files
        if not each.left_out
    }


def _takes_parts(file: SourceFile) -> bool:
    return extension(file.path) == "tex"


def _request(file: SourceFile, scan: Scan) -> Request:
    assert file.file.location is not None
    parts = scan.parts if _takes_parts(file) else {p: scan.linked[p] for p in file.linked}
    return Request(
        file.path,
        os.fsencode(file.file.location),
        file.file.digest,
        file.place.title,
        file.place.preface,
        {path: os.fsencode(each.location) for path, each in parts.items() if each.location},
    )
