"""Each format places a text box and a blank rectangle, in points, and one rule judges them."""

import docx
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.util import Pt

from support.documents import document_of, saved, zipped
from tutorium.course.visibility.cuts import serve

TEXT = (100, 100, 200, 20)
OVER_ALL, OVER_A_PART, BESIDE = (90, 90, 220, 40), (150, 100, 40, 20), (100, 200, 200, 20)


def slide(shapes):
    deck = pptx.Presentation()
    page = deck.slides.add_slide(deck.slide_layouts[6])
    for text, box in shapes:
        group = page.shapes.add_group_shape().shapes
        if text:
            group.add_textbox(*map(Pt, box)).text_frame.text = text
        else:
            group.add_shape(1, *map(Pt, box))
    return "a.pptx", saved(deck)


def word(shapes, words="", wrap="wrapNone"):
    document = docx.Document()
    paragraph = document.add_paragraph(words)
    for height, (text, box) in enumerate(shapes):
        x, y, width, tall = (int(Pt(each)) for each in box)
        fill = "<a:noFill/>" if text else '<a:solidFill><a:srgbClr val="FFFFFF"/></a:solidFill>'
        content = f"<w:txbxContent><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:txbxContent>"
        run = (
            f'<w:r {nsdecls("w", "wp", "a")}><w:drawing><wp:anchor relativeHeight="{height}">'
            f'<wp:positionH relativeFrom="column"><wp:posOffset>{x}</wp:posOffset></wp:positionH>'
            f'<wp:positionV relativeFrom="paragraph"><wp:posOffset>{y}</wp:posOffset>'
            f'</wp:positionV><wp:{wrap}/><a:graphic><a:graphicData><wsp><spPr><a:xfrm><a:off x="0"'
            f' y="0"/><a:ext cx="{width}" cy="{tall}"/></a:xfrm><a:prstGeom prst="rect"/>{fill}'
            f"</spPr>{content}</wsp></a:graphicData></a:graphic></wp:anchor></w:drawing></w:r>"
        )
        paragraph._p.append(parse_xml(run))
    return "a.docx", saved(document)


def opendocument(shapes, path, body):
    place = 'x:x="{}pt" x:y="{}pt" x:width="{}pt" x:height="{}pt" x:style-name="s"'
    drawn = "".join(
        f'<frame {place.format(*box)} x:z-index="{z}"><text-box><p>{text}</p></text-box></frame>'
        if text
        else f'<rect {place.format(*box)} x:z-index="{z}"/>'
        for z, (text, box) in enumerate(shapes)
    )
    styles = '<page-layout-properties x:page-width="720pt" x:page-height="540pt"/>'
    styles += '<style x:name="s"><graphic-properties x:wrap="run-through"/></style>'
    content = f'<d xmlns:x="urn:x">{styles}<body>{body.format(drawn)}</body></d>'
    return path, zipped({"content.xml": content})


def impress(shapes):
    return opendocument(shapes, "a.odp", "<presentation><page>{}</page></presentation>")


def draw(shapes):
    return opendocument(shapes, "a.odg", "<drawing><page>{}</page></drawing>")


def writer(shapes, words=""):
    return opendocument(shapes, "a.odt", f"<text><p>{words}{{}}</p></text>")


def web(shapes, words="", path="a.html"):
    place = "position:absolute;left:{}pt;top:{}pt;width:{}pt;height:{}pt;"
    boxes = (
        f'<div style="{place.format(*box)}{"" if text else "background:#fff"}">{text}</div>'
        for text, box in shapes
    )
    return path, words + "".join(boxes)


def markdown(shapes, words=""):
    return web(shapes, words, "a.md")


def rtf(shapes, words):
    place = r"\shpleft{}\shptop{}\shpright{}\shpbottom{}"
    (_, (x, y, width, height)), *_ = shapes
    sides = place.format(*(20 * each for each in (x, y, x + width, y + height)))
    shape = r"{\shp{\*\shpinst" + sides + r"\shpwr3{\sp{\sn shapeType}{\sv 1}}}}"
    return "a.rtf", rf"{{\rtf1 {words}{shape}}}"


def fate(file):
    document = document_of(*file)
    return "held" if document.doubts else "served" if "744" in serve(document).text else "hidden"


@pytest.mark.parametrize("make", [slide, word, impress, draw, writer, web, markdown])
def test_a_box_is_hidden_if_it_cannot_be_seen_and_held_if_a_part_may_not_be(make):
    text = "744", TEXT
    assert fate(make([text, ("", OVER_ALL)])) == "hidden"
    assert fate(make([("744", (-2000, 100, 200, 20))])) == "hidden"
    assert fate(make([text, ("", OVER_A_PART)])) == "held"
    assert fate(make([text, ("", OVER_A_PART), ("A", OVER_A_PART)])) == "served"
    assert fate(make([text, ("", BESIDE)])) == "served"
    assert fate(make([("", OVER_ALL), text])) == "served"


@pytest.mark.parametrize("make", [word, writer, web, markdown, rtf])
def test_a_rectangle_over_flowing_text_holds_the_page_but_a_rule_does_not(make):
    assert fate(make([("", OVER_A_PART)], "744")) == "held"
    assert fate(make([("", (0, 20, 400, 2))], "744")) == "served"


def test_text_that_wraps_around_a_shape_is_not_under_it():
    assert fate(word([("", OVER_A_PART)], "744", wrap="wrapSquare")) == "served"
