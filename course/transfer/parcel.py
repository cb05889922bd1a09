"""A course apart from any server, and the file that holds it. See docs/teacher-api.md."""

import io
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from tutorium.course.document import Document, LeftOut
from tutorium.course.entry import Entry
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.course.sources.archives import Allowance, unpack
from tutorium.course.sources.tree import File, Scratch
from tutorium.course.visibility.switches import Switch

FORMAT, VERSION = "tutorium-course", 1

_MANIFEST = "course.json"
_NOT_OURS = "this is not a course that was downloaded from Tutorium; other files go under Material"


class _Header(Struct, kw_only=True):
    format: str = ""
    version: int = 0


class Manifest(_Header, kw_only=True):
    course: CourseSettings
    files: list[str] = []  # the paths of the uploads
    as_written: list[str] = []  # those of them in which nothing is to be hidden
    # Of a host's page all, and of any other file what cannot be found by reading it again.
    entries: list[Entry] = []
    switches: dict[str, Switch] = {}
    notes: Annotated[list[str], Meta(max_length=20)] = []  # what was left out
    # These are the chatbot's, and only carried here.
    settings: dict[str, Any] = {}
    questions: list[dict[str, Any]] = []


@dataclass
class Parcel:
    manifest: Manifest
    files: dict[str, File] = field(default_factory=dict)  # by path
    documents: dict[str, Document] = field(default_factory=dict)  # of a host's pages, by reading
    private: Collection[str] = ()  # the paths left out for learners' sake; not in the file


class _Pieces(io.RawIOBase):
    """Where a zip is written, to be taken away a piece at a time."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def take(self) -> bytes:
        taken, self._written = bytes(self._written), bytearray()
        return taken


def written(parcel: Parcel) -> Iterator[bytes]:
    """The file, in pieces. Each blocks."""
    pieces = _Pieces()
    with zipfile.ZipFile(pieces, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_MANIFEST, msgspec.json.encode(parcel.manifest))
        for key, document in parcel.documents.items():
            archive.writestr(f"pages/{key}.json", msgspec.json.encode(document))
        for path, file in parcel.files.items():
            assert file.location is not None
            with file.location.open("rb") as source, archive.open(f"files/{path}", "w") as member:
                while chunk := source.read(1 << 20):
                    member.write(chunk)
                    yield pieces.take()
    yield pieces.take()


def read(location: Path, scratch: Scratch) -> Parcel:
    """Blocks, and raises `CourseError`."""
    with location.open("rb") as source:
        if source.read(2) != b"PK":
            raise CourseError(_NOT_OURS)
    try:
        members = unpack(location, scratch, Allowance())

        def member(name: str) -> File:
            if (file := members.get(name, File(refusal="it is missing"))).location is None:
                raise LeftOut(f"its part {name[:200]!r} cannot be used, as {file.refusal}")
            return file

        text = members[_MANIFEST].content() if _MANIFEST in members else b"{}"
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise CourseError(_NOT_OURS)
        if header.version != VERSION:
            raise CourseError(
                f"the file is of format {header.version}, and this Tutorium reads {VERSION};"
                " upgrade it first"
            )
        manifest = msgspec.json.decode(text, type=Manifest)
        if b"\\u0000" in text.replace(b"\\\\", b""):
            raise LeftOut("its records hold a null character")
        documents = {
            key: msgspec.json.decode(member(f"pages/{key}.json").content(), type=Document)
            for key in {each.reading for each in manifest.entries if each.origin == "host"}
            if key
        }
        return Parcel(manifest, {p: member(f"files/{p}") for p in manifest.files}, documents)
    except (LeftOut, msgspec.DecodeError, RecursionError) as error:
        raise CourseError(f"the course's file is damaged: {str(error)[:300]}") from None
