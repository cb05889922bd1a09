import json

import pytest

from support.documents import document_of
from support.pdfs import coloured
from tutorium.chatbots.passages import listing
from tutorium.course.album import Album, Figure
from tutorium.course.formats.figures import opened
from tutorium.course.formats.notation import UNREAD_PICTURES
from tutorium.course.material import PageInfo, Passage
from tutorium.course.visibility.cuts import serve


def svg(inner):
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 100">{inner}</svg>'


def colours(inner):
    return {colour for _, colour in opened(Figure(svg(inner).encode())).getcolors(100_000)}


BLUE = svg('<rect width="200" height="100" fill="blue"/>')


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.md", "![](plot.svg)"),
        ("a.html", '<img src="plot.svg">'),
        ("a.Rmd", '```{r, echo=FALSE}\nknitr::include_graphics("plot.svg")\n```'),
        ("a.ipynb", json.dumps({"cells": [
            {"cell_type": "code", "source": "x", "outputs": [{"data": {"image/svg+xml": BLUE}}]}
        ]})),
    ],
)  # fmt: skip
def test_a_figure_is_shown_in_its_place(path, content):
    document = document_of(path, content, album=(album := Album()), files=lambda _: BLUE.encode())
    assert serve(document).text.endswith("![](picture:1)") and not document.problems
    assert opened(album.figures[1]).getcolors() == [(1200 * 600, (0, 0, 255))]


def test_text_is_drawn_though_its_font_is_missing():
    assert (0, 0, 0) in colours('<text y="50" font-size="40" font-family="Unknown">Legs</text>')


def test_a_figure_gets_no_other_file(tmp_path):
    (file := tmp_path / "red.png").write_bytes(coloured("red"))
    assert colours(f'<image href="{file}" width="200" height="100"/>') == {(255, 255, 255)}


@pytest.mark.parametrize("data", [b"<svg", svg("<foreignObject/>").encode(), b"\x01\0\0\0 EMF"])
def test_what_cannot_be_drawn_is_told_in_the_report_and_to_the_model(data):
    document = document_of("a.md", "![](a.svg)", album=Album(), files=lambda _: data)
    assert (serve(document).text, document.problems) == ("(Picture: …)", [UNREAD_PICTURES])
    passage = Passage(PageInfo("a", "a.md", "A"), serve(document).text)
    assert "A figure, which you cannot see" in listing([passage], 1)
