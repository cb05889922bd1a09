"""Tesseract, which reads scans and pictures of text. It is installed when a file first needs it."""

import io
import logging
import os
import shutil
import subprocess
from collections import defaultdict
from functools import cache

from PIL.Image import Image

from tutorium.course.document import LeftOut
from tutorium.course.formats.ocr import Found

INSTALL_SECONDS = 600
RUN_SECONDS = 90
MISSING = "Tesseract could not be installed"

_SPECIAL = {"zh": "chi_sim", "zh-tw": "chi_tra", "zh-hant": "chi_tra", "nb": "nor", "nn": "nor"}


def read_lines(language: str, picture: Image) -> list[list[Found]]:
    """In reading order. Raises `LeftOut`."""
    if isinstance(command := _command(language), LeftOut):
        raise command
    picture.convert("L").save(data := io.BytesIO(), "PPM")
    try:
        result = subprocess.run(
            [*command, "-c", "tessedit_create_tsv=1"],
            input=data.getvalue(),
            capture_output=True,
            timeout=RUN_SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its threads cost more than they gain
        )
    except subprocess.TimeoutExpired:
        raise LeftOut(f"Tesseract took more than {RUN_SECONDS} seconds") from None
    if result.returncode:
        cause = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise LeftOut(f"Tesseract failed ({cause[:80] or result.returncode})")
    lines = defaultdict(list)
    for row in result.stdout.decode(errors="replace").split("\n")[1:]:
        if len(fields := row.split("\t")) == 12 and fields[11].strip():
            left, top, width, height = map(int, fields[6:10])
            box = left, top, left + width, top + height
            lines[tuple(fields[2:5])].append(Found(fields[11].strip(), *box, float(fields[10])))
    return list(lines.values())


@cache
def _command(language: str) -> list[str] | LeftOut:
    """A failure is kept too, so that a machine with no network waits only once."""
    program = shutil.which("tesseract")
    if program is None or _model(program, language) is None:
        from tutorium.db.embedded.programs import InstallError, install

        try:
            report = logging.getLogger(__name__).warning
            program = str(install("Tesseract", 5, report, seconds=INSTALL_SECONDS) / "tesseract")
        except (InstallError, OSError) as error:
            return LeftOut(f"{MISSING} ({error}); put one that knows {language!r} on the PATH")
    if (model := _model(program, language)) is None:
        return LeftOut(f"Tesseract does not know the course's language, {language!r}")
    return [program, "stdin", "stdout", "-l", model]


def _model(program: str, language: str) -> str | None:
    """Its models have three-letter codes."""
    from babel.core import get_global

    said = subprocess.run([program, "--list-langs"], capture_output=True, text=True).stdout
    tag = language.lower().replace("_", "-")
    base = tag.partition("-")[0]
    special = _SPECIAL.get(tag) or _SPECIAL.get(base)
    aliases = get_global("language_aliases")
    models = said.split("\n")[1:]
    return next(
        (
            each
            for each in models
            if each == special or (not special and aliases.get(each, each) == base)
        ),
        None,
    )
