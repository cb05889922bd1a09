"""A learner's file as it is stored: a redrawn picture, or text in UTF-8.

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
# No provider's rule is the others'. This is Anthropic's, and more than OpenAI's and Google's.
PIXELS_PER_TOKEN = 750

EMPTY = phrase("This file is empty.")
DAMAGED = phrase("This picture cannot be read. It may be damaged. Try a screenshot of it.")
OTHER_KIND = phrase(
    "Only pictures, code and plain text can be attached. For a PDF or a Word file, take a"
    " screenshot or paste the text."
)
BUSY = phrase("The tutor is taking in too many files just now. Try again shortly.")

_REDRAW = Path(__file__).with_name("redraw.py")
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*"
    rb"|....ftyp(hei[cxms]|hev[cx]|mif1|msf1|avi[fs])",
    re.DOTALL,
)
_DOCUMENT = (b"%PDF-", b"{\\rtf")  # these may hold no NUL, and so pass for text


def is_picture(data: bytes) -> bool:
    return bool(_PICTURE.match(data))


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
    if data.startswith(_DOCUMENT):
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
        try:
            with trio.fail_after(PICTURE_SECONDS):
                async with self._slots:
                    run = await trio.run_process(
                        command, stdin=data, capture_stdout=True, capture_stderr=True, check=False
                    )
        except trio.TooSlowError:
            log("a picture was not read in time", logging.WARNING)
            raise Unavailable(BUSY, retry_after=10) from None
        if run.returncode:
            # Only the exception's type: its text may quote the file.
            last_line = run.stderr.strip().rpartition(b"\n")[2]
            cause = last_line.partition(b":")[0][:60].decode(errors="replace")
            log("a picture could not be read", status=run.returncode, cause=cause)
            raise Invalid(DAMAGED)
        head, _, drawn = run.stdout.partition(b"\n")
        if head == b"too large":
            raise Invalid(limits.TOO_MANY_PIXELS)
        format, *sides = head.decode().split()
        width, height = map(int, sides)
        tokens = max(100, width * height // PIXELS_PER_TOKEN)
        about = Attachment(
            uuid4(), _tidy_name(name), f"image/{format}", len(drawn), tokens, width, height
        )
        return File(about, drawn)
