"""Scans and pictures of text, read by the real Tesseract."""

import base64
import io
import re
from functools import partial

import pypdfium2
import pytest
from PIL import Image, ImageChops

from support.documents import document_of
from support.pdfs import Pdf, scanned
from support.programs import find_program
from tutorium.course.album import Album
from tutorium.course.document import LeftOut
from tutorium.course.formats import tesseract
from tutorium.course.formats.ocr import Found, Ocr
from tutorium.course.visibility.cuts import serve

LINES = [
    "Exercise 1. Count the legs of 93 spiders.",
    "Solution: They have 744 legs in all.",
    "Exercise 2. Count the legs of twelve ants.",
]


@pytest.fixture
def ocr():
    find_program("tesseract")
    return Ocr(partial(tesseract.read_lines, "en"))


@pytest.mark.parametrize("turn", [1.5, 182])
def test_a_scan_is_read_later_and_its_solution_is_hidden(ocr, turn):
    data = scanned(*LINES, turn=turn, stamp="Copied for Biology 101" * (turn < 90))
    first = document_of("a.pdf", data)
    assert first.unfinished and "page 1 is not read yet" in first.problems[0]
    second = document_of("a.pdf", data, ocr=ocr)
    assert not second.unfinished and "OCR read page 1" in second.problems[0]
    lines = [line for line in serve(second).text.split("\n") if line]
    assert lines == [LINES[0], LINES[2], *["Copied for Biology 101"] * (turn < 90)]


def test_rows_of_dots_do_not_spoil_their_lines(ocr):
    rows = [("Homework", "20%"), ("Late policy", "10%"), ("Title IX", "30%"), ("Quizzes", "40%")]
    document = document_of("a.pdf", scanned(*(("." * 90).join(row) for row in rows)), ocr=ocr)
    assert re.findall(r"[\w%]+", serve(document).text) == " ".join(map(" ".join, rows)).split()


def test_a_photo_in_shadow_is_read_and_what_is_struck_out_in_it_is_marked(ocr):
    pdf = Pdf()
    for row, line in enumerate([LINES[0], LINES[2], "It is due on the first of May or in June."]):
        pdf.put(60, 100 + 20 * row, line, 12)
    pdf.line(127, 136.5, 205, 136.5)
    page = pypdfium2.PdfDocument(pdf.data)[0].render(scale=2, grayscale=True).to_pil()
    light = Image.linear_gradient("L").point(lambda level: 90 + level * 0.6).resize(page.size)
    ImageChops.multiply(page, light).save(photo := io.BytesIO(), "JPEG")
    text = serve(document_of("a.jpg", photo.getvalue(), ocr=ocr)).text
    assert LINES[0] in text and re.search("due on ~~.+~~.* in June", text)


def test_a_solution_in_a_picture_of_one_line_is_hidden(ocr):
    line = Image.open(io.BytesIO(screenshot(["Solution: 744 legs."]))).crop((0, 10, 400, 50))
    pdf = Pdf()
    pdf.put(50, 100, LINES[0])
    pdf.image(line, 50, 120, 200)
    assert document_of("a.pdf", pdf.data).unfinished
    page = serve(document_of("a.pdf", pdf.data, ocr=ocr))
    assert page.text == LINES[0] and "744" in page.cuts[0].text


@pytest.mark.parametrize(
    ("sureness", "is_held"), [((95, 40), True), ((95, 90), False), ((40, 40), False)]
)
def test_a_printed_sheet_with_handwriting_on_it_is_held(sureness, is_held):
    lines = [
        [Found("legs", x, y, x + 80, y + 30, sureness[row % 2]) for x in range(200, 700, 100)]
        for row, y in enumerate(range(300, 700, 100))
    ]
    document = document_of("a.pdf", scanned(*LINES), ocr=Ocr(lambda picture: lines))
    assert document.doubts == ["answers may be written by hand on page 1"] * is_held


def test_a_scan_that_cannot_be_read_says_why():
    def fail(picture):
        raise LeftOut(tesseract.MISSING)

    (problem,) = document_of("a.pdf", scanned(*LINES), ocr=Ocr(fail)).problems
    assert f"page 1 is not read, as {tesseract.MISSING}" in problem


def screenshot(lines):
    page = pypdfium2.PdfDocument(scanned(*lines, turn=0))[0]
    page.render(scale=2, crop=(50, 680, 280, 80)).to_pil().save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def test_a_picture_of_text_is_read_in_its_place(ocr):
    lines = [
        "Spiders breathe through book lungs.",
        "They have eight legs each.",
        "Most of them spin webs.",
    ]
    pdf = Pdf()
    pdf.put(50, 100, "Read this:")
    pdf.image(io.BytesIO(screenshot(lines)), 50, 120, 265)
    pdf.put(50, 300, "Then answer.")
    text = serve(document_of("a.pdf", pdf.data, ocr=ocr)).text
    assert [line for line in text.split("\n") if line] == [
        "Read this:",
        *lines,
        "![](picture:1)",
        "Then answer.",
    ]
    shown, hidden = (base64.b64encode(screenshot(each)).decode() for each in (lines, LINES))
    page = f"![](data:image/png;base64,{shown}) ![](data:image/png;base64,{hidden})"
    assert (
        first := document_of("a.md", page, album=Album())
    ).unfinished and not first.whole.strip()
    text = serve(document_of("a.md", page, album=Album(), ocr=ocr)).text
    assert text == f"![](picture:1) (Text in the picture: {' '.join(lines)})"


def test_a_photograph_needs_no_ocr():
    pdf = Pdf()
    pdf.image(Image.radial_gradient("L"), 0, 0, pdf.w, pdf.h)
    pdf.put(50, 50, "Fractals")
    assert not document_of("a.pdf", pdf.data).unfinished
