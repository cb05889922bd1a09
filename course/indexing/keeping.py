"""A file as the store keeps it: what learners get, and beside it what they do not. This blocks."""

from functools import partial
from zoneinfo import ZoneInfo

from tutorium.course.document import Document, Hidden, LeftOut
from tutorium.course.formats import Files, PageDraft
from tutorium.course.indexing.reader_process import Request
from tutorium.course.indexing.reading import read_file
from tutorium.course.visibility.cuts import cuts_between


def read_kept(request: Request, data: bytes, files: Files) -> tuple[Document, str | None]:
    """The page, even if it is hidden, and then the reason. Raises `LeftOut`."""
    drafts: list[PageDraft] = []
    read = partial(
        read_file,
        request.path,
        data,
        title=request.place.title,
        preface=request.place.preface,
        zone=ZoneInfo(request.zone) if request.zone else None,
        files=files,
        drafts=drafts,
    )
    hidden = request.hidden
    try:
        document = read(
            show=request.show, forced=request.forced or bool(hidden), doubt=request.doubt
        )
    except Hidden as error:
        document, hidden = read(show=request.show, forced=True), str(error)
    document.release = max(document.release or 0, request.place.release or 0) or None
    for kind in document.removed:
        try:
            whole = read(show=(*request.show, kind), forced=True)
        except LeftOut as error:
            document.problems.append(f"its hidden blocks cannot be previewed, as {error}")
        else:
            document.cuts += cuts_between(document.text, whole.text, kind)
    document.cuts.sort(key=lambda cut: cut.at)
    return document, hidden
