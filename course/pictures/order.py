"""Which pictures a served page has, and what it takes to draw one. Pure."""

from tutorium.course.album import FIGURE, PDF_PAGE, Order
from tutorium.course.document import Served
from tutorium.course.visibility.cuts import BY_TEACHER


def pdf_pages(page: Served) -> list[int]:
    """Those of which anything is served."""
    if not page.spans or not PDF_PAGE.fullmatch(page.spans[-1].location or ""):
        return []
    found = (PDF_PAGE.fullmatch(span.location or "") for span in page.spans)
    return list(dict.fromkeys(int(each[1]) for each in found if each))


def order_for(reading: str, page: Served, number: int, pixels: int) -> Order | None:
    """None if nothing that is served is in that picture."""
    if not pdf_pages(page):
        is_shown = any(int(mark[2]) == number for mark in FIGURE.finditer(page.text))
        return Order(reading, number, pixels) if is_shown else None
    own = [span for span in page.spans if span.location == f"page {number}"]
    if not own:
        return None
    start, end = own[0].start, own[-1].end
    before = max((span.end for span in page.spans if span.end <= start), default=0)
    opens_hidden = any(before <= cut.at <= start and cut.kind != "hidden" for cut in page.cuts)
    taken_out = "\n".join(cut.text for cut in page.cuts if cut.kind == BY_TEACHER)
    return Order(reading, number, pixels, page.text[start:end], start, opens_hidden, taken_out)
