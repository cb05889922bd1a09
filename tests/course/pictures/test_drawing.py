"""Pictures show what is served, and nothing else. Red is the colour of what must not show."""

import base64
import io
import json

import docx
import msgspec
import pptx
import pytest
from msgspec.structs import replace
from PIL import Image

from support.documents import document_of, saved
from support.pdfs import Pdf, coloured, colours_in, handwritten, scanned
from tutorium.course.album import FIGURE, Album
from tutorium.course.document import LeftOut
from tutorium.course.pictures.drawing import draw
from tutorium.course.pictures.order import order_for
from tutorium.course.visibility.cuts import serve

BLUE, RED = coloured("blue"), coloured("red")


@pytest.fixture
def read(tmp_path):
    """Gives what is served of a file, and a function that draws its pictures."""

    def read(path, content, show=(), take_out="", **options):
        document = document_of(path, content, album=(album := Album()), **options)
        ids = [p.id for p in document.parts if document.whole[p.start : p.end] == take_out]
        page = serve(document, show, take_out=ids)
        file = tmp_path / str(len([*tmp_path.iterdir()]))
        file.write_bytes(msgspec.msgpack.encode(album))

        def picture(number):
            order = order_for("", page, number, 1200)
            return order and draw(replace(order, album=str(file)))

        return page, picture

    return read


def put(pdf, y, text, colour=(0, 0, 0), x=50):
    pdf.set_text_color(*colour)
    pdf.put(x, y, text)


def sheet():
    pdf = Pdf()
    put(pdf, 100, "Exercise 1. Count the legs of 93 spiders.", (0, 0, 255))
    put(pdf, 130, "Solution: They have 744 legs.", (255, 0, 0))
    pdf.set_fill_color(255, 0, 0)
    pdf.ellipse(50, 150, 20, 20, "F")
    pdf.image(io.BytesIO(RED), 50, 200, 200)
    put(pdf, 400, "Exercise 2. Count the legs of 12 ants.", (0, 255, 0))
    return pdf


def test_a_solution_is_blanked_with_its_drawings_until_it_is_shown(read):
    page, picture = read("a.pdf", sheet().data)
    assert colours_in(picture(1).jpeg) == {"blue", "lime"}
    assert [page.text[each.start : each.end][:10] for each in picture(1).strips] == [
        "Exercise 1",
        "Exercise 2",
    ]
    left, top, _, bottom = picture(1).strips[1].area
    assert left == pytest.approx(50 / 595, abs=0.01) and top < 397 / 842 < bottom
    assert picture(2) is None
    page, picture = read("a.pdf", sheet().data, show=["solutions"])
    assert "red" in colours_in(picture(1).jpeg) and FIGURE.search(page.text)


def test_a_footer_that_a_teacher_took_out_is_on_no_page(read):
    pdf, footer = Pdf(), "The door's code is on the desk"
    for number, animal in enumerate(("Spiders", "Ants", "Bees")):
        if number:
            pdf.add_page()
        put(pdf, 100 + 40 * number, f"{animal} have legs.", (0, 0, 255))
        put(pdf, 800, footer, (255, 0, 0))
    assert colours_in(read("a.pdf", pdf.data)[1](2).jpeg) == {"blue", "red"}
    _, picture = read("a.pdf", pdf.data, take_out=footer)
    assert [colours_in(picture(number).jpeg) for number in (1, 2, 3)] == [{"blue"}] * 3


def test_a_drawing_that_ends_a_solution_on_the_next_page_is_blanked(read):
    pdf = Pdf()
    put(pdf, 100, "Exercise 1. Draw a spider.")
    put(pdf, 130, "Solution: It looks like this.")
    pdf.add_page()
    pdf.set_fill_color(255, 0, 0)
    pdf.ellipse(50, 50, 20, 20, "F")
    put(pdf, 200, "Exercise 2. Draw an ant.", (0, 0, 255))
    assert colours_in(read("a.pdf", pdf.data)[1](2).jpeg) == {"blue"}


def test_what_a_teacher_takes_out_is_blanked(read):
    pdf = Pdf()
    put(pdf, 100, "The exam is in May.", (0, 0, 255))
    put(pdf, 300, "It asks about ants.", (255, 0, 0))
    put(pdf, 500, "Bring a pencil, a ruler and the notes of all lectures.")
    assert colours_in(read("a.pdf", pdf.data, take_out="It asks about ants.")[1](1).jpeg) == {
        "blue"
    }


@pytest.mark.parametrize("beside", [False, True])
def test_there_is_no_picture_if_a_band_cannot_take_the_solution_out(read, beside):
    pdf = Pdf()
    if beside:
        for row, line in enumerate(["Exercise 1. Count.", "Solution: 744", "or so", "at least"]):
            put(pdf, 100 + 14 * row, line)
        for row, line in enumerate(["Exercise 2. Count again.", "Then check", "your count."]):
            put(pdf, 100 + 14 * row, line, x=350)
    else:
        put(pdf, 100, "Exercise 1. How many legs? (Answer: 744)")
    page, picture = read("a.pdf", pdf.data)
    assert "Exercise 1" in page.text and "744" not in page.text
    assert picture(1) is None


def test_faint_text_is_not_in_the_picture_at_any_contrast(read):
    pdf = Pdf()
    put(pdf, 100, "Count the legs of 93 spiders.")
    put(pdf, 600, "They have 744 legs.", (245, 245, 245))
    page, picture = read("a.pdf", pdf.data)
    assert [(cut.kind, cut.text) for cut in page.cuts] == [("hidden", "They have 744 legs.")]
    assert (
        Image.open(io.BytesIO(picture(1).jpeg))
        .convert("L")
        .crop((0, 600, 800, 1200))
        .getextrema()[0]
        == 255
    )


def test_a_scan_has_no_picture_until_it_has_been_read(read):
    page, picture = read("a.pdf", scanned("Solution: They have 744 legs.", stamp="Biology 101"))
    assert page.text == "Biology 101" and picture(1) is None


def test_there_is_no_picture_of_a_page_with_a_note_in_a_layer(read):
    note = "/Subtype /FreeText /Contents (744) /OC 6 0 R /Rect [50 600 200 620]"
    page, picture = read("a.pdf", handwritten("BT /F 12 Tf 50 700 Td (Count.) Tj ET", notes=[note]))
    assert page.text == "Count." and picture(1) is None


def address(png):
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def notebook():
    def cell(png, **metadata):
        output = {"data": {"image/png": base64.b64encode(png).decode(), "text/plain": "<Figure>"}}
        return {"cell_type": "code", "source": "plot()", "metadata": metadata, "outputs": [output]}

    return json.dumps({"cells": [cell(BLUE), cell(RED, tags=["solution"])]})


def attached_in_a_notebook():
    files = {name: {"image/png": address(png).partition(",")[2]} for name, png in FILES.items()}
    source = "![](attachment:w/blue.png)\n\n<!-- ![](attachment:w/red.png) -->"
    return json.dumps(
        {"cells": [{"cell_type": "markdown", "source": source, "attachments": files}]}
    )


def half_red():
    picture = Image.open(io.BytesIO(BLUE))
    picture.paste("red", (200, 0, 300, 200))
    picture.save(png := io.BytesIO(), "PNG")
    return png


def word():
    document = docx.Document()
    document.add_paragraph("Exercise 1")
    document.add_picture(io.BytesIO(BLUE))
    document.add_heading("Solution")
    document.add_picture(io.BytesIO(RED))
    return saved(document)


def slides():
    deck = pptx.Presentation()
    first, second, third = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(3))
    first.shapes.add_picture(half_red(), 0, 0).crop_right = 0.4
    second.shapes.add_picture(half_red(), 0, 0)
    second.shapes.add_shape(1, 10**6, 0, 10**7, 10**7)
    third.shapes.add_picture(io.BytesIO(RED), 0, 0)
    third.element.set("show", "0")
    return saved(deck)


FILES = {"w/blue.png": BLUE, "w/red.png": RED, "w/solutions/a.png": RED}


def files(path):
    if path not in FILES:
        raise LeftOut("it is not in the course")
    return FILES[path]


@pytest.mark.parametrize(
    ("path", "make"),
    [
        ("w/a.md", lambda: 'Task 1\n\n![A web](blue.png "Web")\n\n## Solution\n\n![](red.png)'),
        ("w/x/a.md", lambda: "![](/w/blue.png) ![](../red.png){.solution} ![](solutions/a.png)"),
        ("w/a.md", lambda: '<img src="blue.png"> <img class="solution" src="red.png">'),
        ("a.html", lambda: f'<img src="{address(BLUE)}"><p hidden><img src="{address(RED)}">'),
        ("a.ipynb", notebook),
        ("a.ipynb", attached_in_a_notebook),
        ("a.docx", word),
        ("a.pptx", slides),
    ],
)
def test_a_figure_shows_in_its_place_unless_it_is_hidden(read, path, make):
    page, picture = read(path, make(), files=files)
    (mark,) = FIGURE.finditer(page.text)
    drawn = {number: each for number in range(1, 5) if (each := picture(number))}
    assert list(drawn) == [int(mark[2])]
    assert colours_in(drawn[int(mark[2])].jpeg) == {"blue"}


def test_a_figure_that_cannot_be_had_leaves_its_description(read):
    text = (
        "![A web](https://example.org/a.png) ![An ant](data:image/png;base64,AAAA) ![Eggs](no.png)"
    )
    assert (
        read("a.md", text, files=files)[0].text
        == "(Picture: A web) (Picture: An ant) (Picture: Eggs)"
    )
