"""A course's files before they are read, and what an export or a site says about each of them."""

import fcntl
import hashlib
import os
import tempfile
import unicodedata
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from shutil import rmtree
from typing import TypeAlias

from tutorium.course.document import LeftOut, Place

MAX_DESCRIPTION_MB = 50  # a manifest or a configuration file, which is parsed in the server

_SCRATCH = "tutorium-scratch-"


@dataclass(frozen=True, slots=True)
class File:
    """`location` is None for a file that cannot be read, and `refusal` then says why."""

    location: Path | None = None
    size: int = 0
    digest: str = ""
    refusal: str | None = None
    stamp: tuple[int, ...] = ()  # changes when a file in a folder does; its digest comes later

    def content(self) -> bytes:
        """Raises `LeftOut`."""
        if self.location is None:
            raise LeftOut(self.refusal)
        if self.size > MAX_DESCRIPTION_MB << 20:
            raise LeftOut(f"it is larger than {MAX_DESCRIPTION_MB} MB")
        try:
            return self.location.read_bytes()
        except OSError as error:
            raise LeftOut(f"it cannot be opened ({error.strerror})") from None


Tree: TypeAlias = Mapping[str, File]  # by path, with forward slashes


class Scratch:
    """A private folder for unpacked and generated files. Nobody but this class names a file in it.

    It is made when first needed, and goes with this object. The folder is locked meanwhile, so
    `sweep_scratch` can tell those whose process was killed.
    """

    def __init__(self) -> None:
        self._folder: Path | None = None
        self._remove: Callable[[], object] = lambda: None

    def path(self, digest: str) -> Path:
        if self._folder is None or not self._folder.exists():  # a system may clear it out
            self.close()
            self._folder = Path(tempfile.mkdtemp(prefix=_SCRATCH))
            lock = os.open(self._folder, os.O_RDONLY)
            self._remove = weakref.finalize(self, _remove, self._folder, lock)
            with suppress(OSError):  # where a folder cannot be locked, it is not swept either
                fcntl.flock(lock, fcntl.LOCK_EX)
        return self._folder / digest

    def add(self, chunks: Iterable[bytes]) -> File:
        digest, size, draft = hashlib.sha256(), 0, self.path("draft")
        with draft.open("wb") as output:
            for chunk in chunks:
                digest.update(chunk)
                size += output.write(chunk)
        return File(draft.replace(self.path(digest.hexdigest())), size, digest.hexdigest())

    def keep_only(self, files: Iterable[File]) -> None:
        if self._folder is not None:
            for file in {*self.path("").iterdir()} - {each.location for each in files}:
                file.unlink()

    def close(self) -> None:
        self._folder = None
        self._remove()


def _remove(folder: Path, lock: int) -> None:
    rmtree(folder, ignore_errors=True)
    os.close(lock)


def sweep_scratch() -> None:
    """Delete the scratch folders that killed processes left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
        with suppress(OSError):  # it is in use, or another user's
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.listdir(lock):  # an empty one may be about to be locked
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    rmtree(folder)
            finally:
                os.close(lock)


@dataclass
class Plan:
    """What one export or site says of its files. Paths start from its own folder."""

    name: str | None = None  # of the course
    export: str | None = None  # see `Place.export`
    places: dict[str, Place] = field(default_factory=dict)
    # For folders whose names say nothing, in the course's order: see `LmsPosition.under`.
    listed: dict[str, dict[str, str]] = field(default_factory=dict)
    # Pages that are not files of the tree under that path. They replace any that are.
    made: dict[str, File | str] = field(default_factory=dict)  # a file, or HTML
    skipped: dict[str, str] = field(default_factory=dict)  # path to reason; these are never opened
    used: set[str] = field(default_factory=set)  # files that became pages under another path


def extension(path: str) -> str:
    stem, _, ending = path.rpartition("/")[2].rpartition(".")
    return ending.lower() if stem else ""


def normal(name: str) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name)


def spoken(when: date) -> str:
    """A date in words, for the reader, and in figures, for a search in any language."""
    words = f"{when:%A} {when.day} {when:%B %Y} ({when:%Y-%m-%d})"
    return f"{words}, {when:%H:%M %Z}".strip() if isinstance(when, datetime) else words
