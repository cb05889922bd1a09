"""Pandoc, which reads LaTeX and turns equations into TeX.

It is installed when a file first needs it. It gets its input on a pipe and runs with `--sandbox`,
so that a document can make it open no file and no address.
"""

import io
import logging
import re
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from functools import cache
from typing import Literal

import msgspec

from tutorium.course.document import LeftOut

OLDEST = (3, 8)
INSTALL_SECONDS = 90
RUN_SECONDS = 45
MEMORY_GB = 2
MISSING = "Pandoc could not be installed"
UNREAD_FORMULA = "(formula)"

_DOCX = (
    '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
    "<w:body>{}</w:body></w:document>"
)
_DOCX_RELATIONS = (
    '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    '<Relationship Id="r" Target="word/document.xml" Type="http://schemas.openxmlformats.org/'
    'officeDocument/2006/relationships/officeDocument"/></Relationships>'
)


class PandocError(LeftOut):
    """Pandoc ran, and could not parse its input."""

    def __init__(self) -> None:
        super().__init__("Pandoc could not parse it")


@cache
def _program() -> str | LeftOut:
    """A failure is kept too, so that a machine with no network waits only once."""
    if found := shutil.which("pandoc"):
        said = subprocess.run([found, "--version"], capture_output=True, text=True).stdout
        if tuple(map(int, re.findall(r"\d+", said)[:2])) >= OLDEST:
            return found
    from tutorium.db.embedded.programs import InstallError, install

    try:
        report = logging.getLogger(__name__).warning
        return str(install("Pandoc", 3, report, seconds=INSTALL_SECONDS) / "pandoc")
    except (InstallError, OSError) as error:
        oldest = ".".join(map(str, OLDEST))
        return LeftOut(f"{MISSING} ({error}); put Pandoc {oldest} or later on the PATH")


def run(data: bytes, *options: str) -> tuple[str, str]:
    """Its output and its warnings. Raises `LeftOut`."""
    if isinstance(program := _program(), LeftOut):
        raise program
    command = [program, "+RTS", f"-M{MEMORY_GB}g", "-RTS", "--sandbox", "--wrap=none", *options]
    try:
        result = subprocess.run(command, input=data, capture_output=True, timeout=RUN_SECONDS)
    except subprocess.TimeoutExpired:
        raise LeftOut(f"Pandoc took more than {RUN_SECONDS} seconds") from None
    if result.returncode:
        raise PandocError
    return result.stdout.decode(), result.stderr.decode(errors="replace")


def as_tex(
    formulas: Sequence[str], markup: Literal["omml", "mathml"], problems: list[str]
) -> list[str]:
    """Each formula's TeX, or "" if it has none; `problems` then gets the reason."""
    if not formulas:
        return []
    if markup == "mathml":
        source, data = "html", "".join(f"<p>@{each}</p>" for each in formulas).encode()
    else:
        body = "".join(f"<w:p><w:r><w:t>@</w:t></w:r>{each}</w:p>" for each in formulas)
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as package:
            package.writestr("word/document.xml", _DOCX.format(body))
            package.writestr("_rels/.rels", _DOCX_RELATIONS)
        source, data = "docx", buffer.getvalue()
    try:
        blocks = msgspec.json.decode(run(data, f"--from={source}", "--to=json")[0])["blocks"]
        if len(blocks) != len(formulas):
            raise PandocError
    except LeftOut as error:
        problems.append(f"its formulas are missing, as {error}")
        return [""] * len(formulas)
    found = [
        " ".join(each["c"][1] for each in block["c"] if each["t"] == "Math") for block in blocks
    ]
    if not all(found):
        problems.append(f"some of its formulas could not be read, and say {UNREAD_FORMULA}")
    return found
