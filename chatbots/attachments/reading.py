"""A learner's file as it is stored: a redrawn picture, or text in UTF-8, as a document's is.

Its first bytes say what it is. Its name, and the type that its sender gives, count for nothing.
"""

import logging
import re
import sys
import unicodedata
from pathlib import Path
from uuid import uuid4

import trio

from tutorium.chatbots.attachments import limits
from tutorium.core.errors import Invalid, Unavailable
from tutorium.core.languages import phrase
from tutorium.core.records import Attachment
from tutorium.core.telemetry import log
from tutorium.core.text import clean, estimate_tokens
from tutorium.course.document import LeftOut
from tutorium.course.formats.decoding import decode_as_typed
from tutorium.db.attachments import File

PICTURES_AT_ONCE = 2
PICTURE_SECONDS = 30  # with the wait for its turn
DOCUMENTS_AT_ONCE = 2
DOCUMENT_SECONDS = 100  # likewise, and with installing Pandoc for the first equation

EMPTY = phrase("This file is empty.")
DAMAGED = phrase("This picture cannot be read. It may be damaged. Try a screenshot of it.")
OTHER_KIND = phrase("Only pictures, PDFs, Word files (.docx), code and plain text can be attached.")
UNREADABLE = phrase("This file cannot be read. It may be damaged, or need a password.")
SCANNED = phrase("This file has scanned pages or only pictures. Attach those as pictures instead.")
BUSY = phrase("The tutor is taking in too many files just now. Try again shortly.")

_REDRAW = Path(__file__).with_name("redraw.py")
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*"
    rb"|....ftyp(hei[cxms]|hev[cx]|mif1|msf1|avi[fs])",
    re.DOTALL,
)
_RTF = b"{\\rtf"  # which holds no NUL, and so would pass for text
_EXTRACT = "tutorium.chatbots.attachments.extract"
_REFUSALS = {
    b"other kind": OTHER_KIND,
    b"unreadable": UNREADABLE,
    b"scanned": SCANNED,
    b"too many pages": limits.TOO_MANY_PAGES,
    b"too long": limits.TOO_LONG,
}


def is_picture(data: bytes) -> bool:
    return bool(_PICTURE.match(data))


def is_document(data: bytes) -> bool:
    """A PDF, or a zip file, which may be one of Word's."""
    return data.startswith((b"%PDF-", b"PK\x03\x04"))


def _tidy_name(given: str) -> str:
    """One line with no folder in it, and no mark that would turn its letters round."""
    name = " ".join(re.split(r"[/\\]", clean(given))[-1].split())
    name = unicodedata.normalize("NFC", "".join(filter(str.isprintable, name)))
    most = limits.MAX_NAME_CHARACTERS
    return (name if len(name) <= most else f"{name[: most - 11]}…{name[-10:]}") or "file"


def read_text(name: str, data: bytes) -> File:
    """Raises `Invalid`."""
    room = 4 * limits.MAX_CHARACTERS + 8  # past which it is too long in any encoding
    try:
        text, guess = decode_as_typed(data[:room])
    except LeftOut:
        raise Invalid(OTHER_KIND) from None
    if data.startswith(_RTF):
        raise Invalid(OTHER_KIND)
    if len(data) > room or len(text) > limits.MAX_CHARACTERS:
        raise Invalid(limits.TOO_LONG)
    if not text.strip():
        raise Invalid(EMPTY)
    stored, tokens = text.encode(), estimate_tokens(text)
    about = Attachment(
        uuid4(), _tidy_name(name), "text/plain", len(stored), tokens, guessed=bool(guess)
    )
    return File(about, stored)


class PictureReader:
    def __init__(self) -> None:
        self._slots = trio.CapacityLimiter(PICTURES_AT_ONCE)

    async def read(self, name: str, data: bytes) -> File:
        """Raises `Invalid` or `Unavailable`."""
        command = [sys.executable, "-P", str(_REDRAW), str(limits.MAX_PIXELS)]
        head, drawn = await _run(command, data, self._slots, PICTURE_SECONDS, DAMAGED)
        if head == b"too large":
            raise Invalid(limits.TOO_MANY_PIXELS)
        format, *sides = head.decode().split()
        width, height = map(int, sides)
        tokens = max(100, width * height // limits.PIXELS_PER_TOKEN)
        about = Attachment(
            uuid4(), _tidy_name(name), f"image/{format}", len(drawn), tokens, width, height
        )
        return File(about, drawn)


class DocumentReader:
    def __init__(self) -> None:
        self._slots = trio.CapacityLimiter(DOCUMENTS_AT_ONCE)

    async def read(self, name: str, data: bytes) -> File:
        """Raises `Invalid` or `Unavailable`."""
        command = [sys.executable, "-P", "-m", _EXTRACT]
        head, text = await _run(command, data, self._slots, DOCUMENT_SECONDS, UNREADABLE)
        if head in _REFUSALS:
            raise Invalid(_REFUSALS[head])
        return read_text(name, text)


async def _run(
    command: list[str], data: bytes, slots: trio.CapacityLimiter, seconds: float, refusal: str
) -> tuple[bytes, bytes]:
    """The first line of a program's output, and the rest."""
    try:
        with trio.fail_after(seconds):
            async with slots:
                run = await trio.run_process(
                    command, stdin=data, capture_stdout=True, capture_stderr=True, check=False
                )
    except trio.TooSlowError:
        log("an attachment was not read in time", logging.WARNING)
        raise Unavailable(BUSY, retry_after=10) from None
    if run.returncode:
        # Only the exception's type: its text may quote the file.
        last_line = run.stderr.strip().rpartition(b"\n")[2]
        cause = last_line.partition(b":")[0][:60].decode(errors="replace")
        log("an attachment could not be read", status=run.returncode, cause=cause)
        raise Invalid(refusal)
    head, _, rest = run.stdout.partition(b"\n")
    return head, rest
