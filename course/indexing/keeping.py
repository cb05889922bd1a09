"""A file as the store keeps it: what learners get, and beside it what they do not. This blocks."""

import time
from zoneinfo import ZoneInfo

from tutorium.course.document import Served
from tutorium.course.formats.draft import Files
from tutorium.course.indexing.reader_process import Request
from tutorium.course.indexing.reading import read_document
from tutorium.course.settings import moment
from tutorium.course.visibility.cuts import serve


def read_kept(request: Request, data: bytes, files: Files) -> tuple[Served, str | None]:
    """The page, even if it is hidden, and then the reason. Raises `LeftOut`."""
    place = request.place
    document = read_document(
        request.path, data, title=place.title, preface=place.preface, files=files
    )
    served = serve(document, request.show)
    zone = ZoneInfo(request.zone) if request.zone else None
    release = moment(document.release, zone) if document.release else 0
    served.release = max(release * (release > time.time()), place.release or 0) or None
    said = (reason for kind, reason in document.labels.items() if kind not in request.show)
    return served, request.hidden or (None if request.forced else next(said, None))
