"""What is stored of a course's files, apart from what was read of them."""

import hashlib
import uuid
from typing import Literal, TypeAlias

import msgspec

from tutorium.course.document import LmsPosition, Place

Origin: TypeAlias = Literal["folder", "upload", "host"]

# The names of a course's stored sources. DRAFTS is what UPLOADS will be once drafts are published.
FOLDER, UPLOADS, DRAFTS, HOST = "folder", "uploads", "drafts", "host:"

_PAGES = uuid.UUID("0d6c1f0e-5a57-4c59-9b0b-7f3f5b1c2a64")


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One file. With neither `reading` nor `left_out`, it is waiting to be read."""

    id: str
    path: str
    origin: Origin = "folder"
    upload: str | None = None  # the path of the upload that it came from
    place: Place = Place()
    digest: str = ""  # of its bytes
    reading: str | None = None  # the key of its document
    left_out: str | None = None  # why it has none
    on_purpose: bool = False  # it is left out to hide it, not for being unreadable
    problem: str | None = None  # why `reading` is of an earlier version
    unfinished: bool = False  # a slower reading will add to `reading`
    as_written: bool = False  # a teacher wrote it for learners, so nothing in it is hidden
    since: float = 0  # when it first appeared
    moved_from: tuple[str, ...] = ()  # the paths that it has had, the latest first
    was_served: bool = False  # by a release that held nothing back on a doubt
    was_withheld: bool = False  # from learners, in the course that this one was copied from
    shifts: dict[str, int] = {}  # by how many days its dates are moved: see shifting.py
    written_near: float = 0  # a time in the term that its words are of, if it was copied

    @property
    def item(self) -> str:
        return item_of(self.path, self.place)


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    entries: list[Entry] = []
    basis: str = ""  # a digest of the uploads that the entries come from
    rules: str = ""  # and of the settings and the readers

    @property
    def readings(self) -> list[str]:
        return [each.reading for each in self.entries if each.reading]

    def encoded(self) -> str:
        return msgspec.json.encode(self).decode()


def item_of(path: str, place: Place) -> str:
    """What a file is known by from one version to the next: its id in its LMS, or its path."""
    return f"{place.export or place.root}\n{place.item}" if place.item else path


def page_id(course_id: str, path: str, origin: Origin) -> str:
    return str(uuid.uuid5(_PAGES, f"{course_id}\n{'/' * (origin == 'upload')}{path}"))


def digest_of(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:32]


def folders_of(path: str, listed: LmsPosition | None = None) -> list[str]:
    """The innermost first. An archive is a folder too, and so is a section that lists the file."""
    parts = path.split("/")
    folders = ["/".join(parts[:depth]) for depth in range(len(parts) - 1, 0, -1)]
    if listed and listed.folder in folders:
        at = folders.index(listed.folder) + 1
        folders[at:at] = (each for each in reversed(listed.under) if each != listed.folder)
    return folders


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
