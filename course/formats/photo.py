"""A picture that is a page of its own, such as a photo of a handout. It is read as a scan is."""

import io

from tutorium.course.album import Figure
from tutorium.course.document import LeftOut
from tutorium.course.formats import PICTURE, pdf
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.figures import GLANCE_PIXELS, opened
from tutorium.course.formats.marks import Asides
from tutorium.course.formats.ocr import may_be_a_page
from tutorium.course.formats.pdf.scans import PIXELS

_PAGE_INCHES = 11


def read(data: bytes, asides: Asides) -> PageDraft:
    if (image := opened(Figure(data))) is None:
        raise LeftOut(PICTURE)
    image.thumbnail((PIXELS, PIXELS))
    (glance := image.copy()).thumbnail((GLANCE_PIXELS, GLANCE_PIXELS))
    if not may_be_a_page(glance):
        raise LeftOut(PICTURE)
    image.save(page := io.BytesIO(), "PDF", resolution=max(image.size) / _PAGE_INCHES, quality=90)
    return pdf.read(page.getvalue(), asides)
