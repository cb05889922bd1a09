import datetime

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from support.documents import read_file, saved, text_of, zipped
from tutorium.course.document import LeftOut
from tutorium.course.formats import pandoc

OFFICE = "http://schemas.openxmlformats.org"
SPACES = (
    f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:m="{OFFICE}/officeDocument/2006/math"'
    f' xmlns:a="{OFFICE}/drawingml/2006/main" xmlns:p="{OFFICE}/presentationml/2006/main"'
    f' xmlns:mc="{OFFICE}/markup-compatibility/2006" xmlns:x="urn:x"'
    f' xmlns:r="{OFFICE}/officeDocument/2006/relationships"'
)
HALF = (
    "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>"
    "<m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath>"
)
MERGED = "| Day | Group | Room |\n| --- | --- | --- |\n| Monday |  | 101 |\n| Monday | 2 | 202 |"


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def word(body, numbering=""):
    document = docx.Document()
    document.element.body[:0] = parse_xml(f"<w:body {SPACES}>{body}</w:body>")
    document.part.numbering_part.element[:] = parse_xml(f"<w:n {SPACES}>{numbering}</w:n>")
    return saved(document)


def fill(table):
    table.cell(1, 0).merge(table.cell(2, 0))
    cells = {(0, 0): "Day", (0, 1): "Group", (0, 2): "Room", (1, 0): "Monday", (1, 2): "101"}
    for place, text in (cells | {(2, 1): "2", (2, 2): "202"}).items():
        table.cell(*place).text = text


def test_word_keeps_maths_symbols_fields_and_boxes():
    box = f"<w:drawing><w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent></w:drawing>"
    body = [
        run("6.02×10") + run("23", '<w:vertAlign w:val="superscript"/>'),
        run("H") + run("2", '<w:vertAlign w:val="subscript"/>') + run("O"),
        run("It is ") + HALF + run(" a", '<w:rFonts w:ascii="Symbol"/>'),
        run("Figure ") + f"<w:fldSimple>{run('4')}</w:fldSimple><w:del>{HALF}</w:del>",
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}"
        "</mc:Fallback></mc:AlternateContent></w:r>",
        '<w:r><w:object><x:OLEObject ProgID="Equation.3"/></w:object></w:r>',
    ]
    page = read_file("a.docx", word("".join(f"<w:p>{each}</w:p>" for each in body)))
    assert page.text.split("\n\n") == [
        "6.02×10^23",
        "H_{2}O",
        r"It is $\frac{1}{2}$ α",
        "Figure 4",
        "Boxed",
        "(formula)",
    ]
    assert "embedded objects" in page.problems[0]


def test_without_pandoc_a_formula_is_said_to_be_missing(monkeypatch):
    monkeypatch.setattr(pandoc, "_program", lambda: LeftOut(pandoc.MISSING))
    page = read_file("a.docx", word(f"<w:p>{run('It is ')}{HALF}</w:p>"))
    assert page.text == "It is (formula)"
    assert pandoc.MISSING in page.problems[0]


def test_word_numbers_its_lists_and_headings():
    def level(depth, kind, text, start=1):
        return (
            f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/>'
            f'<w:lvlText w:val="{text}"/></w:lvl>'
        )

    def item(text, id, depth=0, style="Normal"):
        number = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{id}"/></w:numPr>'
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{number}</w:pPr>{run(text)}</w:p>'

    numbering = (
        f'<w:abstractNum w:abstractNumId="1">{level(0, "decimal", "%1.")}'
        f"{level(1, 'lowerLetter', '(%2)')}</w:abstractNum>"
        f'<w:abstractNum w:abstractNumId="2">{level(0, "decimal", "%1", 3)}'
        f"{level(1, 'decimal', 'Exercise %1.%2')}</w:abstractNum>"
        '<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num>'
        '<w:num w:numId="2"><w:abstractNumId w:val="2"/></w:num>'
        '<w:num w:numId="3"><w:abstractNumId w:val="1"/><w:lvlOverride w:ilvl="0">'
        '<w:startOverride w:val="1"/></w:lvlOverride></w:num>'
    )
    body = [item("Stacks", 2, 1, "Heading2"), item("Push", 1), item("Once", 1, 1), item("Hint", 0)]
    body += [item("Pop", 1), item("Queues", 2, 1, "Heading2"), item("Again", 3)]
    assert text_of("a.docx", word("".join(body), numbering)) == (
        "## Exercise 3.1 Stacks\n\n1. Push\n   (a) Once\n\nHint\n\n2. Pop\n\n"
        "## Exercise 3.2 Queues\n\n1. Again"
    )


def test_word_keeps_merged_cells_and_its_header_and_hides_by_inherited_style():
    document = docx.Document()
    fill(document.add_table(3, 3))
    document.sections[0].header.paragraphs[0].text = "Chemistry 101"
    style = document.styles.add_style("Blue", 1)
    style.base_style = document.styles.add_style("Solution", 1)
    document.add_paragraph("SECRET", style)
    assert text_of("a.docx", saved(document)) == f"{MERGED}\n\nChemistry 101"


def test_slides_keep_equations_numbers_diagrams_charts_and_tables():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Cells"
    points = "".join(
        f'<x:pt modelId="{name}"><a:p><a:r><a:t>{name}</a:t></a:r></a:p></x:pt>'
        for name in ("Prophase", "Mitosis")
    )
    diagram = f'<x:d {SPACES}>{points}<x:cxn srcId="Mitosis" destId="Prophase"/></x:d>'
    part = Part(PackURI("/ppt/diagrams/data1.xml"), "text/xml", deck.part.package, diagram.encode())
    id = slide.part.relate_to(part, "diagramData")
    numbered = '<a:p><a:pPr><a:buAutoNum type="alphaLcParenR"/></a:pPr>{}</a:p>'
    raised = '<a:r><a:t>2</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>10</a:t></a:r>'
    shapes = (
        f"<x:all {SPACES}><mc:AlternateContent><mc:Choice><p:sp><p:nvSpPr><p:cNvPr/></p:nvSpPr>"
        f"<p:txBody>{numbered.format(raised)}{numbered.format(f'<x:m>{HALF}</x:m>')}</p:txBody>"
        "</p:sp></mc:Choice></mc:AlternateContent><p:graphicFrame><p:nv><p:cNvPr/></p:nv>"
        f'<a:graphicData><x:relIds r:dm="{id}"/></a:graphicData></p:graphicFrame></x:all>'
    )
    slide.shapes.element.extend(etree.fromstring(shapes))
    data = CategoryChartData()
    data.categories = ["Yeast"]
    data.add_series("Minutes", [90])
    chart = slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data).chart
    chart.chart_title.text_frame.text = "Cycle"
    fill(slide.shapes.add_table(3, 3, 0, 0, 9, 9).table)
    assert text_of("a.pptx", saved(deck)).split("\n\n") == [
        "## Cells",
        "a) 2^10",
        r"b) $\frac{1}{2}$",
        "- Mitosis\n  - Prophase",
        "(Chart: Cycle)",
        "|  | Minutes |\n| --- | --- |\n| Yeast | 90 |",
        MERGED,
    ]


def test_a_workbook_reads_as_it_is_shown():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Plan"
    sheet.append(["Spring"])
    sheet.append(["Week", "Date", "Weight", "Mine", "Answer"])
    sheet.append([1, datetime.date(2031, 2, 10), 0.125, "SECRET", "SECRET"])
    sheet.append([None, datetime.datetime(2031, 2, 12, 10, 15), "=C3*2"])
    sheet.merge_cells("A3:A4")
    sheet["C3"].number_format = "0.0%"
    sheet.column_dimensions["D"].hidden = True
    hidden = book.create_sheet("More")
    hidden["A1"], hidden.sheet_state = "SECRET", "hidden"
    page = read_file("schedule.xlsx", saved(book))
    assert page.title == "Schedule"
    assert page.text == (
        "## Plan\n\nSpring\n\n| Week | Date | Weight |\n| --- | --- | --- |\n"
        "| 1 | 2031-02-10 | 12.5% |\n| 1 | 2031-02-12 10:15 |  |"
    )
    assert "no saved result" in page.problems[0]


def opendocument(body, styles=""):
    return zipped(
        {"content.xml": f'<d xmlns="urn:x" xmlns:x="urn:x">{styles}<body>{body}</body></d>'}
    )


TABLE = (
    '<table x:name="Sheet1"><table-row><table-cell><p>Day</p></table-cell>'
    "<table-cell><p>Group</p></table-cell><table-cell><p>Room</p></table-cell></table-row>"
    '<table-row><table-cell x:number-rows-spanned="2"><p>Monday</p></table-cell><table-cell/>'
    "<table-cell><p>101</p></table-cell></table-row><table-row><covered-table-cell/>"
    "<table-cell><p>2</p></table-cell><table-cell><p>202</p></table-cell></table-row>"
    '<table-row x:number-rows-repeated="1048000"><table-cell x:number-columns-repeated="16384"/>'
    "</table-row></table>"
)


def test_opendocument_text():
    styles = (
        '<style x:name="up"><t x:text-position="super 58%"/></style><style x:name="Solution"/>'
        '<style x:name="gone"><t x:display="none"/></style><list-style x:name="L">'
        '<l x:level="1" x:num-format="a" x:num-suffix=")"/></list-style>'
        '<outline-style><l x:level="1" x:num-format="I" x:start-value="3"/></outline-style>'
    )
    item = (
        '<list x:style-name="L" x:continue-numbering="true"><list-item><p>Do</p></list-item></list>'
    )
    body = (
        '<text><h>Moles</h><p>10<span x:style-name="up">23</span><annotation>SECRET</annotation>'
        '<span x:style-name="gone">SECRET</span></p><p x:style-name="Solution">SECRET</p>'
        f"{item}<p><frame><text-box><p>Boxed</p></text-box></frame></p>{item}{TABLE}</text>"
    )
    assert text_of("a.odt", opendocument(body, styles)) == (
        f"# III Moles\n\n10^23\n\na) Do\n\nBoxed\n\nb) Do\n\n{MERGED}"
    )


def test_opendocument_sheets_and_slides():
    assert text_of("a.ods", opendocument(f"<spreadsheet>{TABLE}</spreadsheet>")) == MERGED
    slides = (
        '<page x:style-name="off"><p>SECRET</p></page><page><notes><p>SECRET</p></notes>'
        '<frame x:class="title"><text-box><p>Sets</p></text-box></frame>'
        "<shape><p>Union</p></shape></page>"
    )
    styles = '<style x:name="off"><t x:visibility="hidden"/></style>'
    page = read_file("a.odp", opendocument(f"<presentation>{slides}</presentation>", styles))
    assert (page.text, page.spans[0].location) == ("## Sets\n\nUnion", "slide 2")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"{\pard\s1{\listtext 3\tab}Moles\par}10{\super 23}", "# 3 Moles\n\n10^23"),
        (r"\'e4 {\f1\'e8} {\f2 a} \u1055? \u-10179?\u-8704?", "ä č α П 😀"),
        (r"A{\v SECRET}{\deleted SECRET}{\*\annotation SECRET}\par\s2 SECRET\par", "A"),
        (r"{\*\moMath{\mf{\mnum{\mr 1}}{\mden{\mr 2}}}}{\mmathPict{\pict 00}}", r"$\frac{1}{2}$"),
        (
            r"\trowd\cellx100\cellx200\cellx300\intbl Day\cell Group\cell Room\cell\row"
            r" Monday\cell\cell 101\cell\row"
            r"\trowd\clvmrg\cellx100\cellx200\cellx300\cell 2\cell 202\cell\row\pard",
            MERGED,
        ),
    ],
)
def test_rich_text(body, text):
    fonts = r"{\fonttbl{\f0 Arial;}{\f1\fcharset238 Arial;}{\f2\fcharset2 Symbol;}}"
    styles = r"{\stylesheet{\s1 heading 1;}{\s2 Solution;}}"
    assert text_of("a.rtf", rf"{{\rtf1\ansi{fonts}{styles}{body}}}") == text


def test_a_slides_list_counts_on_over_a_change_of_style():
    looks = {"A": 'x:num-format="1"', "B": 'x:num-format="1"', "dot": ""}
    styles = "".join(
        f'<list-style x:name="{n}"><l {look}/></list-style>' for n, look in looks.items()
    )
    item = '<list x:style-name="{}"><list-item><p>Do</p></list-item></list>'
    page = "".join(map(item.format, ["A", "B", "dot", "A"]))
    deck = opendocument(f"<presentation><page><shape>{page}</shape></page></presentation>", styles)
    assert text_of("a.odp", deck).split("\n\n")[1:] == ["1 Do", "2 Do", "- Do", "1 Do"]


def test_what_is_crossed_out_stays_so_in_slides_and_sheets():
    deck = pptx.Presentation()
    line = deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text_frame.paragraphs[0]
    old, new = line.add_run(), line.add_run()
    old.text, new.text = "Monday ", "Friday"
    old.font._element.set("strike", "sngStrike")
    assert text_of("a.pptx", saved(deck)).endswith("~~Monday~~ Friday")
    book = openpyxl.Workbook()
    book.active.append(["Due", "Takes"])
    book.active.append(["Monday", datetime.timedelta(hours=26)])
    book.active["A2"].font = openpyxl.styles.Font(strike=True)
    book.active["B2"].comment = openpyxl.comments.Comment("SECRET", "")
    page = read_file("a.xlsx", saved(book))
    assert page.text.endswith("| ~~Monday~~ | 26:00:00 |")
    assert page.removed == {"hidden": 1}


@pytest.mark.parametrize(
    ("look", "around", "is_seen"),
    [
        ('x:color="#ffffff"', "", False),
        ('x:font-size="1pt"', "", False),
        ('x:color="#000000"', 'x:background-color="#000000"', False),
        ('x:color="#ffffff"', 'x:background-color="#000080"', True),
    ],
)
def test_opendocument_text_is_served_only_if_it_can_be_seen(look, around, is_seen):
    styles = f'<style x:name="a"><t {look}/></style><style x:name="b"><t {around}/></style>'
    body = '<text><p x:style-name="b">Legs? <span x:style-name="a">744</span></p></text>'
    assert text_of("a.odt", opendocument(body, styles)) == "Legs?" + " 744" * is_seen


def test_an_opendocument_slide_is_read_as_it_is_laid_out():
    shape = '<rect x:x="{}cm" x:y="{}cm" x:width="5cm" x:height="1cm"><p>{}</p></rect>'
    shapes = [(1, 1, "Allowed"), (15, 1, "Forbidden"), (1, 3, "pens"), (15, 3, "phones")]
    page = "".join(shape.format(*each) for each in (*shapes, (40, 1, "SECRET")))
    paper = '<page-layout-properties x:page-width="28cm" x:page-height="21cm"/>'
    deck = opendocument(f"<presentation><page>{page}</page></presentation>", paper)
    assert text_of("a.odp", deck).split("\n\n")[1:] == ["Allowed", "pens", "Forbidden", "phones"]
