"""A PDF's text is what a reader of the page sees, in the order in which they read it."""

import io
import random
from pathlib import Path

import pytest
from PIL import Image

from support.documents import document_of, read_file, text_of
from support.pdfs import Pdf, coloured, handwritten

QUESTION = "Count the legs of 93 spiders."
ANSWER = "They have 744 legs."
ASKED = f"BT /F 12 Tf 50 700 Td ({QUESTION}) Tj ET "
ANSWERED = f"BT /F 12 Tf 50 600 Td ({ANSWER}) Tj ET "


@pytest.mark.parametrize(
    "drawing",
    [
        f"1 g {ANSWERED}",
        f"0.97 g {ANSWERED}",
        f"40 590 200 30 re f {ANSWERED}",
        f"{ANSWERED} 40 590 200 30 re f",
        f"{ANSWERED} 1 g 49 599 200 8.5 re f",
        f"3 Tr {ANSWERED}",
        f"/Clear gs {ANSWERED}",
        f"0 0 10 10 re W n {ANSWERED}",
        f"/OC /Off BDC {ANSWERED} EMC",
        f"1 0 0 1 900 0 cm {ANSWERED}",
        f"1 0 0 1 0 -300 cm {ANSWERED}",
        f"q 200 0 0 30 40 590 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 00ff> EI Q 3 Tr {ANSWERED}",
        f"q 595 0 0 842 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID eeff> EI Q"
        f" {ASKED} 3 Tr {ANSWERED}",
        f"40 603 m 500 603 l 80 500 m 80 650 l S 1 g {ANSWERED}",
        ANSWERED.replace("12 Tf", "0.5 Tf"),
        f"{ANSWERED} 200 0 0 30 40 590 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 00ff> EI",
    ],
)
@pytest.mark.parametrize("rotation", [0, 90])
def test_text_that_does_not_show_is_not_served(drawing, rotation):
    page = f"/CropBox [0 400 595 842] /Rotate {rotation}"
    text = text_of("a.pdf", handwritten(ASKED + drawing, page=page))
    assert text.removesuffix("\n\n![](picture:1)" * (" BI " in drawing)) == QUESTION


@pytest.mark.parametrize(
    "drawing",
    [
        f"40 590 200 30 re f 1 g {ANSWERED}",
        f"0.8 g {ANSWERED}",
        f"0 0.5 0 rg 40 590 200 30 re f 1 0 0 rg {ANSWERED}",
        f"{ANSWERED} /Half gs 1 1 0 rg 40 590 200 30 re f",
        f"{ANSWERED} {ANSWERED}",
        f"1 g 1 G 2 Tr {ANSWERED} 0 g 0 Tr {ANSWERED}",
        f"40 603 m 500 603 l S {ANSWERED}",
        f"1 Tr {ANSWERED}",
        f"7 Tr {ANSWERED} 40 590 200 30 re f",
    ],
)
def test_text_that_shows_is_served(drawing):
    assert text_of("a.pdf", handwritten(ASKED + drawing)).split() == f"{QUESTION} {ANSWER}".split()


@pytest.mark.parametrize(
    ("other", "text"),
    [
        ("/F 12 Tf 50 603 Td", "." * 40),
        ("/F 12 Tf 50 604 Td", "_" * 20),
        ("/F 24 Tf 45 600 Td", "? ? ? ? ? ?"),
        ("0.8 g /F 110 Tf 0.7 0.7 -0.7 0.7 90 520 Tm", "DRAFT"),
    ],
)
@pytest.mark.parametrize("hiding", ["1 g {}", "3 Tr {}", "{} 1 g 40 590 200 30 re f"])
def test_a_text_on_top_of_an_unseen_one_does_not_bring_it_out(hiding, other, text):
    drawing = f"{ASKED} q {hiding.format(ANSWERED)} Q BT {other} ({text}) Tj ET"
    assert (
        text_of("a.pdf", handwritten(drawing)).split()
        == f"{QUESTION} {text}".replace("." * 40, "…").split()
    )


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_page_that_is_shown_turned_is_read_forwards(rotation):
    pieces = "BT /F 12 Tf 50 700 Td (Count ) Tj (the ) Tj (legs.) Tj ET"
    assert text_of("a.pdf", handwritten(pieces, page=f"/Rotate {rotation}")) == "Count the legs."


def test_sideways_text_is_a_line_of_its_own():
    title = "0 690 595 30 re f 1 g BT /F 12 Tf 50 700 Td (Box plots) Tj ET "
    label = "0 g BT /F 12 Tf 0 1 -1 0 80 400 Tm (hours a week) Tj ET"
    assert text_of("a.pdf", handwritten(title + label)).split("\n")[-1] == "hours a week"


def test_a_correction_on_a_patch_replaces_what_is_under_it():
    old = "BT /F 12 Tf 50 700 Td (The exam is on 5 May in the hall.) Tj ET "
    patch = "1 g 135 696 35 14 re f 0 g BT /F 12 Tf 136 700 Td (9 Jun) Tj ET"
    assert text_of("a.pdf", handwritten(old + patch)) == "The exam is on 9 Jun in the hall."


def test_a_scans_text_layer_is_level_and_leaves_out_what_was_painted_over():
    pdf = Pdf()
    noise = random.Random(1).randbytes(300 * 300)
    pdf.image(Image.frombytes("L", (300, 300), noise), 0, 0, 595, 842)
    pdf.rect(40, 185, 200, 25, style="F")
    pdf.text_mode = "INVISIBLE"
    x = 50
    for n, word in enumerate(QUESTION.split()):
        x = pdf.put(x, 100 + n, word, size=12 - 3 * (n % 2)) + 4
    pdf.put(50, 200, ANSWER)
    assert text_of("a.pdf", pdf.data) == QUESTION


def test_what_is_drawn_late_is_read_in_its_place():
    pdf = Pdf()
    gap = pdf.put(50, 100, "The values are ")
    comma = pdf.put(gap + 5.6, 100, ", ")
    pdf.put(comma + 5.6, 100, " and so on, in the model")
    pdf.put(50, 150, "as shown.")
    pdf.put(gap, 100, "1")
    pdf.put(comma, 100, "2")
    pdf.put(250, 125, "y = a")
    text = " ".join(text_of("a.pdf", pdf.data).split())
    assert text == "The values are 1, 2 and so on, in the model y = a as shown."


def test_columns_stay_apart_between_a_title_and_a_foot_that_are_drawn_out_of_turn():
    pdf = Pdf()
    wide = "runs across both of the columns, from the left margin to the right one."
    pdf.put(50, 300, f"Foot {wide}")
    for x, name in ((50, "left"), (200, "right")):
        for row in range(3):
            pdf.put(x, 100 + 40 * row, f"{name}{row} is a line")
    pdf.put(50, 50, f"Title {wide}")
    firsts = [line.split()[0] for line in text_of("a.pdf", pdf.data).split("\n") if line]
    assert " ".join(firsts) == "Title left0 left1 left2 right0 right1 right2 Foot"


@pytest.mark.parametrize(
    ("drawn", "read"),
    [
        ("םלוע םולש", "שלום עולם"),
        (".םיקדב 12.5 (Python 3) רועיש", "שיעור (Python 3) 12.5 בדקים."),
        ("The words םלוע םולש greet us all", "The words שלום עולם greet us all"),
    ],
)
def test_right_to_left_text_is_in_reading_order(drawn, read):
    font = next(Path("/usr/share/fonts").rglob("DejaVuSans.ttf"), None)
    if font is None:
        pytest.skip("the font DejaVu Sans is not installed")
    pdf = Pdf()
    pdf.add_font("dejavu", fname=font)
    pdf.put(50, 100, drawn, font="dejavu")
    assert text_of("a.pdf", pdf.data) == read


def test_fields_and_typed_notes_are_read_but_no_comments():
    lines = "BT /F 12 Tf 50 700 Td (Room:) Tj 20 -20 Td (calculator) Tj 0 -20 Td (book) Tj ET"
    field = "/Subtype /Widget /DA (/F 12 Tf 0 g) /F 4"
    box = f"{field} /FT /Btn /AP << /N << /Yes 5 0 R >> >>"
    notes = [
        f"{field} /FT /Tx /T (a) /V (B204) /Rect [90 696 200 712]",
        f"{box} /T (b) /V /Yes /AS /Yes /Rect [50 678 62 690]",
        f"{box} /T (c) /V /Off /AS /Off /Rect [50 658 62 670]",
        "/Subtype /FreeText /Contents (Moved to May!) /Rect [50 600 200 620]",
        "/Subtype /FreeText /Contents (SECRET) /F 2 /Rect [50 500 200 520]",
        f"{field} /F 32 /FT /Tx /T (d) /V (SECRET) /Rect [50 400 200 420]",
        f"{field} /FT /Tx /T (e) /V (SECRET) /MK << /BC [0] >> /Rect [50 300 200 320]".replace(
            "0 g", "1 g"
        ),
        "/Subtype /FreeText /Contents (SECRET) /OC 6 0 R /Rect [50 200 200 220]",
        "/Subtype /Text /Contents (SECRET) /Rect [300 600 320 620]",
    ]
    text = text_of("a.pdf", handwritten(lines, notes=notes))
    assert " ".join(text.split()) == "Room: B204 ☒ calculator ☐ book Moved to May!"


def test_a_box_that_is_added_on_top_covers_text():
    cover = "/Subtype /Square /IC [1 1 1] /C [1 1 1] /F 4 /Rect [40 590 240 620]"
    assert text_of("a.pdf", handwritten(ASKED + ANSWERED, notes=[cover])) == QUESTION


@pytest.mark.parametrize(
    ("rule", "notes", "read"),
    [
        ("76 703.5 m 108 703.5 l S", [], "Due ~~5 May~~ 12 May"),
        (
            "",
            [
                "/Subtype /StrikeOut /Rect [75 697 108 710]"
                " /QuadPoints [75 710 108 710 75 697 108 697]"
            ],
            "Due ~~5 May~~ 12 May",
        ),
        ("75 701 m 108 706 l S", [], "Due ~~5 May~~ 12 May"),
        (
            "",
            ["/Subtype /Ink /InkList [[75 703 108 704]] /Rect [75 701 108 706]"],
            "Due ~~5 May~~ 12 May",
        ),
        ("76 698.5 m 108 698.5 l S", [], "Due 5 May 12 May"),
        ("10 703.5 m 500 703.5 l S", [], "Due 5 May 12 May"),
    ],
)
def test_struck_text_does_not_read_as_current(rule, notes, read):
    line = "BT /F 12 Tf 50 700 Td (Due 5 May 12 May) Tj ET "
    assert text_of("a.pdf", handwritten(line + rule, notes=notes)) == read


def test_a_slide_in_steps_is_read_once_and_one_with_another_figure_again():
    pdf = Pdf()
    points = ["A heap is a tree.", "Its root is least.", "It sorts."]
    for step in range(1, 4):
        for row, point in enumerate(points[:step]):
            pdf.put(50, 200 - 10 * step + 20 * row, point)
        pdf.put(500, 800, str(step))
        pdf.add_page()
    for size in (200, 300):
        pdf.put(50, 100 + size, "A random walk")
        pdf.ellipse(100, 450, size, size)
        pdf.add_page()
    text = text_of("a.pdf", pdf.data)
    assert [text.count(each) for each in [*points, "A random walk"]] == [1, 1, 1, 2]


def slides(*pages):
    """Each is its lines, and the colour and height of its picture."""
    pdf = Pdf()
    for number, (lines, colour, top) in enumerate(pages):
        if number:
            pdf.add_page()
        for row, line in enumerate(lines):
            pdf.put(50, 100 + 20 * row, line)
        if colour:
            pdf.image(io.BytesIO(coloured(colour)), 300, top, 200)
    return pdf.data


HEAP, ROOT = "A heap is a tree.", "Its root is least."


@pytest.mark.parametrize(
    ("first", "second", "pages"),
    [
        (([HEAP], "red", 200), ([HEAP, ROOT], "red", 180), [2]),
        (([HEAP], "red", 200), ([HEAP], "blue", 200), [1, 2]),
        (([HEAP, "Is it sorted?"], "", 0), ([HEAP, ROOT], "", 0), [1, 2]),
        (([HEAP, "Take n = 1"], "", 0), ([HEAP, "Take n = 10"], "", 0), [1, 2]),
        ((["1. Is a heap a tree?"], "", 0), (["Answer key", "1. Is a heap a tree?"], "", 0), [1]),
    ],
)
def test_a_page_is_passed_over_only_if_the_next_one_serves_all_of_it(first, second, pages):
    spans = read_file("a.pdf", slides(first, second)).spans
    assert sorted({span.location for span in spans}) == [f"page {n}" for n in pages]


def test_slides_are_named_by_their_cover_and_headed_by_their_titles():
    pdf = Pdf()
    pdf.add_page(orientation="landscape")
    pdf.put(50, 200, "Time series", 24)
    pdf.put(50, 250, "Lecture 7", 16)
    for title in ("Trends", "Seasons", "Lags", "Noise"):
        pdf.add_page(same=True)
        pdf.put(50, 50, title, 11)
        pdf.put(50, 100 + len(title) * 9, f"{title} are in most of the series that we meet.")
    assert document_of("07_NoPause.pdf", pdf.data).title == "Time series: Lecture 7"
    assert "# Seasons\n" in text_of("a.pdf", pdf.data)


def test_a_slides_number_is_no_part_of_a_line_beside_it():
    pdf = Pdf()
    for number, (y, line) in enumerate(
        [(100, HEAP), (200, ROOT), (300, "It sorts."), (800, "n = 1")]
    ):
        pdf.add_page()
        pdf.put(50, y, line)
        pdf.put(500, 800, str(number + 5))
    assert text_of("a.pdf", pdf.data).endswith("It sorts.\n\nn = 1")


def test_a_root_reaches_as_far_as_its_bar():
    pdf = Pdf()
    start = pdf.put(50, 100, "\xd6", font="symbol")
    pdf.line(start, 91, end := pdf.put(start, 100, "a + b"), 91)
    pdf.put(end + 3, 100, "+ c is the sum")
    assert text_of("a.pdf", pdf.data) == "\\sqrt{a + b} + c is the sum"


def test_a_late_formula_keeps_a_high_exponent_and_its_number():
    pdf = Pdf()
    pdf.put(50, 100, "The price follows")
    pdf.put(50, 160, "in each month.")
    x = pdf.put(200, 130, "P")
    end = pdf.put(x, 122.5, "Oil", 7)
    pdf.put(x, 132, "t", 7)
    pdf.put(end + 3, 130, "= a")
    pdf.put(50, 190, "Estimate it.")
    pdf.put(500, 130, "(1a)")
    assert "\nP^{Oil}_t = a (1a)\n" in text_of("a.pdf", pdf.data)


def test_each_bullet_begins_a_paragraph_and_a_row_of_dots_is_short():
    pdf = Pdf()
    for row, line in enumerate([f"o Essay {'.' * 60} 20%", f"o Exams {'. ' * 30}80%"]):
        pdf.put(50, 100 + 12 * row, line)
    assert text_of("a.pdf", pdf.data) == "o Essay … 20%\n\no Exams … 80%"
