"""The files of a course folder. Scanning blocks, and looks closer only when something changed."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from tutorium.course.document import LeftOut
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.sources.archives import Allowance, unpack
from tutorium.course.sources.kinds import MAX_DEPTH, is_archive, passed_over, unopened
from tutorium.course.sources.survey import Scan, Surveyor
from tutorium.course.sources.tree import File, Scratch, Tree, normal

MAX_LOOKS = 3  # in one scan, of a folder that keeps changing

_parsed = lru_cache(50_000)(Path)  # parsing a name costs more than a look at its file


class Folder:
    """`root` may also be an archive, which then stands for the folder that it unpacks to."""

    def __init__(self, root: Path, settings: CourseSettings) -> None:
        self._root = root
        self._surveyor = Surveyor(settings)
        self._last: tuple[Tree, Scan] | None = None

    def scan(self) -> Scan:
        """Raises `CourseError` if the folder as a whole cannot be used."""
        try:
            # A look that met a change halfway would take files that moved for unreadable ones.
            # So a change is looked at again, until two looks agree.
            for _ in range(MAX_LOOKS):
                root = self._root.resolve(strict=True)
                is_packed = is_archive(self._root.name) and root.is_file()
                tree = {"": _file(root)} if is_packed else dict(_walk(root, root, ""))
                if self._last is not None and self._last[0] == tree:
                    break
                self._last = tree, self._surveyor.survey(tree[""] if is_packed else tree)
        except FileNotFoundError:
            raise CourseError(f"the course folder {self._root} does not exist") from None
        except NotADirectoryError:
            raise CourseError(
                f"{self._root} is a file; give the course's folder, a zip or an LMS export"
            ) from None
        except (OSError, RuntimeError, LeftOut) as error:
            raise CourseError(f"cannot read the course in {self._root}: {error}") from error
        assert self._last is not None
        return self._last[1]

    def close(self) -> None:
        """Delete what was unpacked."""
        self._last = None
        self._surveyor.close()


def files_in(root: Path, scratch: Scratch) -> dict[str, File]:
    """All that a `Folder` would survey. Raises `OSError` or `LeftOut`."""
    root = root.resolve(strict=True)
    return unpack(root, scratch, Allowance()) if root.is_file() else dict(_walk(root, root, ""))


def _walk(root: Path, folder: Path, prefix: str) -> Iterator[tuple[str, File]]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        # Old archives hold Latin-1 names.
        path = prefix + normal(os.fsencode(entry.name).decode(errors="backslashreplace"))
        try:
            if refusal := passed_over(entry.name) or _refused_link(entry, root):
                yield path, File(refusal=refusal)
            elif entry.is_dir() and prefix.count("/") >= MAX_DEPTH:
                yield path, File(refusal=f"it is more than {MAX_DEPTH} folders deep")
            elif entry.is_dir():
                yield from _walk(root, Path(entry.path), f"{path}/")
            elif not entry.is_file():
                yield path, File(refusal="it is not an ordinary file")
            elif refusal := unopened(path, 0):
                yield path, File(refusal=refusal)
            else:
                yield path, _file(_parsed(entry.path))
        except (OSError, RuntimeError) as error:
            yield path, File(refusal=f"it cannot be opened ({type(error).__name__})")


def _refused_link(entry: os.DirEntry[str], root: Path) -> str | None:
    if not entry.is_symlink():
        return None
    target = Path(entry.path).resolve(strict=True)
    if not target.is_relative_to(root):
        return "it is a link that leads out of the course"
    # Kubernetes keeps a volume's files in a folder named "..date", and shows only links to them.
    if str(target.relative_to(root)).startswith(".."):
        return None
    return "it is a link to a part of the course, which counts under its own name"


def _file(location: Path) -> File:
    status = location.stat()
    stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return File(location, status.st_size, stamp=stamp)
