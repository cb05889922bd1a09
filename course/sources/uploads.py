"""A course's uploads as one folder, so that an export may arrive packed or file by file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import count
from uuid import UUID

import trio

from tutorium.course.document import LeftOut
from tutorium.course.entry import digest_of, folders_of
from tutorium.course.settings import CourseSettings
from tutorium.course.sources.archives import Allowance, Overflow, unpack
from tutorium.course.sources.kinds import is_archive, passed_over, unopened
from tutorium.course.sources.survey import Scan, SourceFile, Surveyor
from tutorium.course.sources.tree import File, Scratch, Tree
from tutorium.db.uploads import Upload, UploadTable

CHANGED = "it changed as it was read"


def laid(uploads: Iterable[Upload]) -> dict[str, Upload]:
    """By path, with each laid over those before it. An archive also replaces the files that were
    dropped into its predecessor."""
    by_path = {each.path: each for each in uploads}
    archives = {path: each.uploaded_at for path, each in by_path.items() if is_archive(path)}
    return {
        path: each
        for path, each in by_path.items()
        if all(archives[at] <= each.uploaded_at for at in folders_of(path) if at in archives)
    }


def basis_of(uploads: Iterable[Upload]) -> str:
    """The same for the same files, whatever their stage. Empty for none."""
    blobs = sorted(each.blob for each in laid(uploads).values())
    return digest_of(blobs) if blobs else ""


class UploadedFiles:
    """Uploads, fetched to this node's disk. Its methods block, in a thread of Trio's."""

    def __init__(
        self, table: UploadTable, settings: CourseSettings, scratch: Scratch | None = None
    ) -> None:
        self.settings, self._table = settings, table
        self._scratch, self._surveyor = scratch or Scratch(), Surveyor(settings)
        self._fetched: dict[UUID, File] = {}

    def scan(self, uploads: Sequence[Upload]) -> tuple[Scan, dict[Upload, str]]:
        """The uploads that do not fit the course's limits are left out, and come with the reason.

        The earlier in `uploads` has the better right, so no newcomer pushes anything out.
        """
        self._fetched = {u.blob: self._fetched[u.blob] for u in uploads if u.blob in self._fetched}
        self._scratch.keep_only(self._fetched.values())
        fitting: list[Upload] = []
        refused: dict[Upload, str] = {}

        def add(group: Sequence[Upload]) -> Scan | None:
            try:
                scan = self._survey(laid([*fitting, *group]))
                if scan.overflow:
                    raise Overflow(scan.overflow)
            except Overflow as error:
                if len(group) == 1:
                    refused[group[0]] = f"the course would be too large with it: {error}"
                else:
                    add(group[: len(group) // 2])
                    add(group[len(group) // 2 :])
                return None
            fitting.extend(group)
            return scan

        return add(uploads) or self._survey(laid(fitting)), refused

    def file(self, upload: Upload) -> File:
        passed = next(filter(None, map(passed_over, upload.path.split("/"))), None)
        if refusal := passed or unopened(upload.path, upload.size):
            return File(refusal=refusal)

        def chunks() -> Iterator[bytes]:
            for number in count():
                if not (chunk := trio.from_thread.run(self._table.chunk, upload.blob, number)):
                    return
                yield chunk

        file = self._fetched.get(upload.blob)
        if not (file and file.location and file.location.exists()):
            file = self._scratch.add(chunks())
        if file.digest != upload.digest:  # it has been replaced or removed meanwhile
            return File(refusal=CHANGED)
        self._fetched[upload.blob] = file
        return file

    @contextmanager
    def records(self, uploads: Iterable[Upload]) -> Iterator[Tree]:
        """The files that may be exports' records, with archives unpacked. Leaving closes this."""
        tree, allowance = dict[str, File](), Allowance()
        with closing(self):
            for path, each in laid(uploads).items():
                if path.endswith((".xml", ".qti")):
                    tree[path] = self.file(each)
                elif is_archive(path) and (location := self.file(each).location):
                    with suppress(LeftOut):  # the list of files says why
                        members = unpack(location, self._scratch, allowance)
                        tree |= {f"{path}/{name}": file for name, file in members.items()}
            yield {path: file for path, file in tree.items() if file.location}

    def close(self) -> None:
        self._surveyor.close()
        self._scratch.close()

    def _survey(self, uploads: dict[str, Upload]) -> Scan:
        files = {path: self.file(each) for path, each in uploads.items()}
        written = [path for path, each in uploads.items() if each.as_written]
        scan = self._surveyor.survey({p: f for p, f in files.items() if p not in written})
        scan.files += (SourceFile(p, files[p].refusal, files[p], as_written=True) for p in written)
        # A page made from an unpacked export's records is no upload, so a neighbour answers for it.
        owners = {
            at: path for path in sorted(uploads, reverse=True) for at in ("", *folders_of(path))
        }
        owners |= {path: path for path in uploads}

        def owner(path: str) -> str:
            around = [path, *folders_of(path), ""]
            return next((at for at in around if at in uploads), None) or next(
                owners[at] for at in around if at in owners
            )

        scan.files = [replace(each, upload=owner(each.path)) for each in scan.files]
        return scan
