"""A program that gives the text of a learner's PDF or Word file, as a course's readers find it.

It reads the file on its input. It writes the line `text` and then Markdown, or a line that says why
not. It is a process of its own because a learner's file meets parsers written in C.
"""

import io
import resource
import sys
import zipfile
from contextlib import suppress

from tutorium.chatbots.attachments.limits import MAX_CHARACTERS, MAX_PDF_PAGES
from tutorium.course.album import FIGURE, Album
from tutorium.course.document import NO_TEXT, LeftOut
from tutorium.course.indexing.reading import read_document
from tutorium.course.visibility.cuts import serve

MEMORY_BYTES = 2 << 30
CPU_SECONDS = 20
UNSEEN_PICTURE = "[A picture, which you cannot see]"


def extract(data: bytes) -> str:
    is_pdf = data.startswith(b"%PDF-")
    try:
        if is_pdf and _pages(data) > MAX_PDF_PAGES:
            return "too many pages"
        if not is_pdf and not _is_word(data):
            return "other kind"
        document = read_document("work.pdf" if is_pdf else "work.docx", data, album=Album())
    except LeftOut as error:
        return "scanned" if str(error).startswith(NO_TEXT) else "unreadable"
    served = serve(document, show=("solutions", "notes"))  # a learner's solution is their own
    bare = FIGURE.sub("", served.text).strip()
    if (is_pdf and document.unfinished and _has_scan(data)) or (served.text and not bare):
        return "scanned"
    remarks = [f"[Of this file: {problem}.]" for problem in served.problems]
    text = "\n\n".join([FIGURE.sub(UNSEEN_PICTURE, served.text), *remarks * bool(bare)])
    return "too long" if len(text) > MAX_CHARACTERS else f"text\n{text}"


def _pages(data: bytes) -> int:
    import pypdfium2

    with pypdfium2.PdfDocument(data) as pdf:
        return len(pdf)


def _has_scan(data: bytes) -> bool:
    """A whole page of it, as against a screenshot among typed text."""
    import pypdfium2

    from tutorium.course.formats.pdf.page import read_page

    with pypdfium2.PdfDocument(data) as pdf:
        return any(sight.unread == [sight.sheet] for sight in map(read_page, pdf))


def _is_word(data: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return any(name.startswith("word/") for name in archive.namelist())


def main() -> None:
    for limit, most in ((resource.RLIMIT_DATA, MEMORY_BYTES), (resource.RLIMIT_CPU, CPU_SECONDS)):
        with suppress(ValueError, OSError):  # a lower limit may be in force already
            resource.setrlimit(limit, (most, most))
    sys.stdout.buffer.write(extract(sys.stdin.buffer.read()).encode())


if __name__ == "__main__":
    main()
