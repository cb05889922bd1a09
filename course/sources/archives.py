"""Unpacking zips, LMS exports and Moodle's compressed tars. All of this blocks.

A member's name is only ever a key: its bytes go into the scratch folder under their own digest,
and links are not followed. So no archive can write outside that folder.
"""

import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import IO, NamedTuple

from tutorium.course.document import LeftOut
from tutorium.course.sources.kinds import MAX_DEPTH, passed_over, unopened
from tutorium.course.sources.tree import File, Scratch, normal

MAX_NESTING = 3  # an archive in an archive in an archive
MAX_MEMBERS = 50_000
MAX_UNPACKED_MB = 4000

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, LZMAError, EOFError, OSError)
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1  # flags of a zip's member


class Overflow(LeftOut):
    """It is the course as a whole that is past a limit."""


@dataclass
class Allowance:
    """What all the archives of a course may still unpack to."""

    members: int = MAX_MEMBERS
    size: int = MAX_UNPACKED_MB << 20

    def spend(self, members: int, size: int) -> None:
        if members > self.members:
            raise Overflow(f"the course's archives would hold more than {MAX_MEMBERS:,} files")
        if size > self.size:
            raise Overflow(
                f"the course's archives would unpack to more than {MAX_UNPACKED_MB:,} MB"
            )
        self.members -= members
        self.size -= size


class _Member(NamedTuple):
    name: str
    size: int  # both libraries read no further than this
    open: Callable[[], IO[bytes] | None]
    refusal: str | None


def unpack(location: Path, scratch: Scratch, allowance: Allowance) -> dict[str, File]:
    """Raises `LeftOut` unless the whole archive is sound: a lost part may say what is hidden."""
    files = {}
    try:
        with location.open("rb") as source:
            is_zip = source.read(2) == b"PK"
            source.seek(0)
            for member in (_zipped if is_zip else _tarred)(source, allowance):
                parts = [part for part in normal(member.name).split("/") if part not in ("", ".")]
                path, file = _unpacked(parts, member, scratch)
                files[path] = file
    except (*_DAMAGE, NotImplementedError, UnicodeError) as error:
        cause = str(error).partition("\n")[0][:80]
        raise LeftOut(f"it cannot be unpacked ({cause})") from error
    return files


def _unpacked(parts: list[str], member: _Member, scratch: Scratch) -> tuple[str, File]:
    if ".." in parts or not parts:
        name = "_".join(part.strip(".") for part in parts) or "_"
        return name, File(refusal="its path leads out of its archive")
    for depth, part in enumerate(parts, 1):
        if reason := passed_over(part):
            return "/".join(parts[:depth]), File(refusal=reason)
    path = "/".join(parts)
    if len(parts) > MAX_DEPTH:
        return path, File(refusal=f"it is more than {MAX_DEPTH} folders deep")
    if refusal := member.refusal or unopened(path, member.size):
        return path, File(refusal=refusal)
    opened = member.open()
    assert opened is not None
    with opened:
        return path, scratch.add(iter(partial(opened.read, 1 << 20), b""))


def _zipped(source: IO[bytes], allowance: Allowance) -> Iterator[_Member]:
    with zipfile.ZipFile(source) as archive:
        members = [each for each in archive.infolist() if not _name(each).endswith("/")]
        allowance.spend(len(members), sum(each.file_size for each in members))
        if any(each.flag_bits & _ENCRYPTED for each in members):
            raise LeftOut("it needs a password")
        for each in members:
            refusal = "it is a link" if stat.S_ISLNK(each.external_attr >> 16) else None
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile would inflate these with no regard for the size that they declare.
                raise LeftOut("it is compressed in an unusual way; pack it as an ordinary zip")
            yield _Member(_name(each), each.file_size, partial(archive.open, each), refusal)


def _name(member: zipfile.ZipInfo) -> str:
    """macOS and Canvas write UTF-8 names without saying so, and Windows may write backslashes."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        try:
            name = name.encode("cp437").decode()
        except UnicodeError:
            name = member.filename
    return name.replace("\\", "/")


class _Header(tarfile.TarInfo):
    """tarfile holds a header's extension in memory, and takes a torn header for the end."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_Header":
        if buf.strip(b"\0") or len(buf) < tarfile.BLOCKSIZE:
            try:
                header = super().frombuf(buf, encoding, errors)
            except tarfile.HeaderError as error:
                raise zlib.error(error) from None
            if not header.isreg() and header.size > 1 << 20:
                raise zlib.error("a header is too large")
            return header
        return super().frombuf(buf, encoding, errors)


def _tarred(source: IO[bytes], allowance: Allowance) -> Iterator[_Member]:
    with tarfile.open(fileobj=source, mode="r|*", errors="replace", tarinfo=_Header) as archive:
        for each in archive:
            allowance.spend(1, each.size)
            if not each.isdir():
                refusal = None if each.isreg() else "it is a link"
                yield _Member(each.name, each.size, partial(archive.extractfile, each), refusal)
