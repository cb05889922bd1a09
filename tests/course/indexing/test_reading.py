import io
import random
import zipfile

import docx
import fpdf
import pptx
import pytest

from support.documents import document_of, read_file
from tutorium.course.document import LeftOut
from tutorium.course.indexing.splitting import CODE_CHARS

PAGE = "---\ntitle: Äänet – “café”\n---\n\n## Größe\n\nIt costs 5 €.\n\n```\na\n\nb\n```\n"


def passages(document):
    return [document.text[span.start : span.end] for span in document.spans]


def saved(office_document):
    office_document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def pdf_of(*pages):
    pdf = fpdf.FPDF()
    pdf.set_font("helvetica")
    for page in pages:
        pdf.add_page()
        pdf.multi_cell(0, 10, page)
    return bytes(pdf.output())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(encoding, newline):
    if (encoding, newline) == ("cp1252", "\r"):
        encoding = "mac-roman"  # only a Mac ends its lines so
    # A code page is guessed from the language, which takes a sentence of it.
    prose = "\nDie Übung über Größen ist für alle Anfänger, und später prüfen wir mündlich."
    document = read_file("A b.MD", (PAGE + prose).replace("\n", newline).encode(encoding))
    assert document.title == "Äänet – “café”"
    assert document.text == f"## Größe\n\nIt costs 5 €.\n\n```\na\n\nb\n```\n{prose}"


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: Loops: a start\n---\nBody", "Loops: a start"),
        ("---\ntitle: 3.10\n---\nBody", "3.10"),
        ("---\ntitle: Unclosed\n\nBody", "Unclosed"),
        ("# The `for` loop\nBody", "The for loop"),
        ("Underlined\n===\nBody", "Underlined"),
        ("Body", "Week one"),
    ],
)
def test_titles(text, title):
    document = read_file("week_one.md", text.encode())
    assert document.title == title
    assert document.text.endswith("Body") and "title:" not in document.text


def test_mdx_becomes_plain_markdown():
    page = (
        "import Tabs from '@theme/Tabs';\n\n## Loops {#repeat}\n\nPress <kbd>Enter</kbd>.\n\n"
        '<exercise name="Count">\n\nCount up.\n\n</exercise>\n\nBack to loops.\n\n'
        "<sample-output>\n1\n2\n</sample-output>\n<Quiz id='1' />"
    )
    document = read_file("a.mdx", page.encode())
    assert passages(document) == [
        "## Loops\n\nPress `Enter`.",
        "### Count\n\nCount up.",
        "Back to loops.\n\n```\n1\n2\n```",
    ]
    assert [span.anchor for span in document.spans] == ["repeat", "count", "repeat"]


def test_passages_cover_the_page_and_keep_code_whole():
    chance = random.Random(6)
    for _ in range(20):
        code = ["```\n" + "# x\n\ny = 1\n" * chance.randint(1, 300) + "```" for _ in range(3)]
        prose = ["Some words here. " * chance.randint(1, 400) for _ in range(5)]
        blocks = [*code, *prose, "## Heading", "x" * 5000]
        chance.shuffle(blocks)
        found = passages(read_file("a.md", "\n\n".join([*blocks, "End."]).encode()))
        assert "".join("".join(found).split()) == "".join("".join(blocks).split()) + "End."
        assert all(any(block in passage for passage in found) for block in code)
        assert all("## Heading" not in passage[1:] for passage in found)
        assert max(map(len, found)) < CODE_CHARS + 300


def test_html():
    page = '<title>Site</title><main><h1>Sets</h1><h2 id="u">Union</h2><p>a &amp; b</p></main>Menu'
    document = read_file("a.html", page.encode())
    assert (document.title, document.text) == ("Sets", "# Sets\n\n## Union\n\na & b")
    assert document.spans[0].anchor == "u"


def test_restructured_text_keeps_sphinx_blocks_and_reads_no_other_file(tmp_path):
    (tmp_path / "other").write_text("SECRET")
    page = (
        "Sets\n====\n\nCall :func:`len`.\n\n.. code-block:: python\n   :linenos:\n\n   len(s)\n\n"
        f".. seealso:: Lists\n\n.. include:: {tmp_path}/other\n\n"
        f".. csv-table::\n   :file: {tmp_path}/other\n"
    )
    document = read_file("a.rst", page.encode())
    assert document.text == "# Sets\n\nCall `len`.\n\n```\nlen(s)\n```\n\nLists"


def test_source_code_is_fenced():
    document = read_file("week1/sort.py", b"# not a heading\ndef f():\n    pass\n")
    assert document.title == "sort.py"
    assert passages(document) == ["```python\n# not a heading\ndef f():\n    pass\n```"]


def test_a_pdf_keeps_page_numbers_and_loses_solutions():
    pages = ["Exercise 1: sort.\nSolution: SECRET", "SECRET\nExercise 2: merge.", "", "Heaps"]
    document = read_file("a.pdf", pdf_of(*pages))
    assert passages(document) == ["Exercise 1: sort.", "Exercise 2: merge.", "Heaps"]
    assert [span.location for span in document.spans] == ["page 1", "page 2", "page 4"]


def test_a_pdf_that_opens_as_solutions_is_hidden_whole():
    pdf = pdf_of("Homework 3 Solutions\n1. Four.", "2. Five.")
    assert document_of("hw3.pdf", pdf).labels == {
        "solutions": "its title is 'Homework 3 Solutions'"
    }
    assert passages(read_file("hw3.pdf", pdf)) == ["1. Four.", "2. Five."]


def test_word():
    word = docx.Document()
    word.add_heading("Trees", 0)
    word.add_heading("Roots", 2)
    word.add_paragraph("A tree has a root.").add_run("SECRET").font.hidden = True
    word.add_paragraph("SECRET", word.styles.add_style("Model Answer", 1))
    word.add_table(1, 1).cell(0, 0).text = "Leaf"
    document = read_file("a.docx", saved(word))
    assert document.title == "Trees"
    assert document.text == "# Trees\n\n## Roots\n\nA tree has a root.\n\n| Leaf |\n| --- |"


def test_slides_keep_their_numbers_and_lose_notes():
    deck = pptx.Presentation()
    for title, body in [
        ("Graphs", ""),
        ("Skipped", "SECRET"),
        ("Solution", "SECRET"),
        ("B", "Edge"),
    ]:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
        slide.notes_slide.notes_text_frame.text = "SECRET"
    deck.slides[1].element.set("show", "0")
    document = read_file("a.pptx", saved(deck))
    assert document.text == "## Graphs\n\n## B\n\nEdge"
    assert [span.location for span in document.spans] == ["slide 1", "slide 4"]


def inflated():
    with zipfile.ZipFile(
        buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        file.writestr("word/document.xml", b" " * (51 << 20))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("path", "make", "reason"),
    [
        ("a.pdf", lambda: pdf_of(""), "no text"),
        ("a.pdf", lambda: b"%PDF-1.4 torn", "not a valid PDF"),
        ("a.docx", lambda: b"torn", "damaged"),
        ("a.docx", inflated, "unpacks to more than"),
        ("a.pptx", lambda: saved(docx.Document()), "damaged"),
        ("a.ipynb", lambda: b'{"cells": [', "notebook"),
        ("a.md", lambda: b"PNG\0\0\1", "not text"),
        ("a.md", lambda: b"> " * 100, "nested"),
        ("a.txt", lambda: b"a" * 5_000_001, "characters"),
    ],
)
def test_an_unreadable_file_gives_its_reason(path, make, reason):
    with pytest.raises(LeftOut, match=reason):
        read_file(path, make())
