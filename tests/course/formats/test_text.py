"""HTML, Markdown, notebooks, captions, CSV and EPUB."""

import json

import pytest

from support.documents import read_file, text_of, zipped
from tutorium.course.formats import pandoc

FRACTION = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
ANNOTATED = (
    rf'<math><semantics>{FRACTION}<annotation encoding="application/x-tex">\frac{{1}}{{2}}'
    "</annotation></semantics></math>"
)


@pytest.mark.parametrize(
    ("path", "formula"),
    [
        ("a.html", f"<math>{FRACTION}</math>"),
        ("a.html", f'<span class="katex">{ANNOTATED}<span class="katex-html">21</span></span>'),
        (
            "a.html",
            f'<span class="mwe-math-element"><i style="display:none">{ANNOTATED}</i></span>',
        ),
        ("a.html", r'<script type="math/tex">\frac{1}{2}</script>'),
        ("a.html", r'<span class="math inline">\(\frac{1}{2}\)</span>'),
        ("a.html", r'<img class="equation_image" alt="LaTeX: \frac{1}{2}">'),
        ("a.md", ANNOTATED),
        ("a.md", r"{math}`\frac{1}{2}`"),
        ("a.rst", r":math:`\frac{1}{2}`"),
    ],
)
def test_maths_arrives_as_tex_once(path, formula):
    assert text_of(path, f"It is {formula} now.") == r"It is $\frac{1}{2}$ now."


@pytest.mark.parametrize(
    ("path", "source", "text"),
    [
        ("a.html", "10<sup>−3</sup> H<sub>2</sub>O 3<sup>rd</sup>", "10^{−3} H_{2}O 3rd"),
        ("a.md", "10<sup>−3</sup> H<sub>2</sub>O 3<sup>rd</sup>", "10^{−3} H_{2}O 3rd"),
        ("a.rst", r"2\ :sup:`10` bytes", "2^10 bytes"),
        ("a.html", '<style>.c{vertical-align:super}</style>2<span class="c">10</span>', "2^10"),
        ("a.html", "A<table><tr><td><p><b>Solution:</b><p>SECRET</table><h2>B</h2>", "A\n\n## B"),
        (
            "a.html",
            "<table><tr><td><h2>Week</h2><td>Topic<tr><td>1<td>Sets</table>",
            "| Week | Topic |\n| --- | --- |\n| 1 | Sets |",
        ),
        (
            "a.csv",
            "Course:,Algebra\nA,B,C",
            "Course: Algebra\n\n| A | B | C |\n| --- | --- | --- |",
        ),
        ("a.md", "ﬂow", "flow"),
        ("a.md", "Instructor’s note: SECRET\n\nSECRET\n\nExams: two", "Exams: two"),
        ("a.html", '<font face="Symbol">p</font>', "π"),
        ("a.html", '<ol type="i" start="3"><li>A<li value="9">B</ol>', "iii. A\nix. B"),
        ("a.md", "1. A\n   1. B\n   1. C\n1. D", "1. A\n   1. B\n   2. C\n2. D"),
        ("a.md", "1. A\n4. B\n\nAnd\n\n1. C", "1. A\n4. B\n\nAnd\n\n1. C"),
        ("a.html", "<svg><text>Input</text><text>Output</text></svg>", "(Picture: Input; Output)"),
        ("a.md", "# {index}`NumPy <single: NumPy>`\n\n{func}`len`", "# NumPy\n\n`len`"),
        ("a.md", "---\nroom: B12\n---\nIn {{ page.room }}{{ site.x }}.", "In B12."),
        (
            "a.md",
            '<exercise name="A" tmcname="p01_a">\n\nDo.\n\n</exercise>',
            "### A\n\n(p01_a)\n\nDo.",
        ),
        (
            "a.html",
            "<table><tr><th>Day<th>Group<th>Room<tr><td rowspan=2>Mon<td><td>1<tr><td colspan=2>2",
            "| Day | Group | Room |\n| --- | --- | --- |\n| Mon |  | 1 |\n| Mon | 2 | 2 |",
        ),
        (
            "a.html",
            '<p>A<sup><a href="#1">1</a></sup><h2>Solution</h2><p><sup><a href="#2">2</a></sup>'
            '<h2>End</h2><ol><li id="1">Note<li id="2">SECRET</ol>',
            "A[1]\n\n[1] Note\n\n## End",
        ),
    ],
)
def test_what_plain_text_lacks_is_written_out(path, source, text, monkeypatch):
    monkeypatch.delattr(pandoc, "_program")  # none of these may wait for it
    assert text_of(path, source) == text


def test_each_passage_of_a_long_table_has_its_header():
    header = "| Work | Due |\n|-|-|"
    rows = [f"| Unit {n}. Read it. | {n} May |" for n in range(200)]
    page = read_file("a.md", "\n".join([header, *rows]).encode())
    passages = [f"{span.lead}\n{page.text[span.start : span.end]}".strip() for span in page.spans]
    assert len(passages) > 3
    assert all(passage.startswith(header) for passage in passages)
    assert [row for passage in passages for row in passage.split("\n")[2:]] == rows


@pytest.mark.parametrize(
    ("path", "data", "text", "problem"),
    [
        ("a.md", "Das Café öffnet früh.".encode("cp1252"), "Das Café öffnet früh.", "guessed"),
        ("a.html", b'<meta charset="iso-8859-2">b\xec\xbe\xed', "běží", ""),
        ("a.py", b"# coding: cp1251\n'\xe4\xe0'", "```python\n# coding: cp1251\n'да'\n```", ""),
        ("a.csv", b'a,b\n1,"2\n3,4\n', "| a | b |\n| --- | --- |\n| 1 | 2 3,4 |", "never closed"),
        ("a.html", b'A <img src="a.png">', "A (Picture: …)", "pictures"),
        (
            "a.html",
            b'<iframe src="https://v.example/1">',
            "(Embedded: https://v.example/1)",
            "embeds",
        ),
        ("a.md", b"A\n\n```{include} b.md\n```", "A", "includes"),
        ("a.md", "A \uf0e0".encode(), "A \uf0e0", "symbol font"),
    ],
)
def test_what_was_guessed_at_or_not_read_is_told(path, data, text, problem):
    page = read_file(path, data)
    assert page.text == text
    assert [problem in each for each in page.problems] == [True] * bool(problem)


def test_a_notebook_keeps_errors_after_long_output():
    outputs = [{"text": "x" * 5000}, {"ename": "KeyError", "evalue": "'b'", "traceback": []}]
    cell = {"cell_type": "code", "source": "d['b']", "outputs": outputs}
    page = read_file("a.ipynb", json.dumps({"cells": [cell]}).encode())
    assert page.text.endswith("x …\nKeyError: 'b'\n```")
    assert "output" in page.problems[0]


@pytest.mark.parametrize(
    ("path", "captions", "address"),
    [
        (
            "Heaps.vtt",
            "WEBVTT\n\nNOTE video: https://v.example/1\n\na\n00:01.000 --> 00:04.000 line:0\n"
            "A <i>heap</i>\n\nNOTE SECRET\n\n00:04.000 --> 00:06.000\nA heap\nis a tree.\n\n"
            "01:02:03.500 --> 01:02:05.000\nx &lt; y",
            "https://v.example/1",
        ),
        (
            "Heaps [abcdefghijk].en.srt",
            "1\n00:00:01,000 --> 00:00:04,000\nA heap\nis a tree.\n"
            "2\n01:02:03,500 --> 01:02:05,000\n{\\an8}x < y\n",
            "https://www.youtube.com/watch?v=abcdefghijk",
        ),
        (
            "Heaps.sbv",
            "0:00:01.0,0:00:04.0 \nA heap is a tree.\n\n1:02:03.5,1:02:05.0\nx < y",
            None,
        ),
    ],
)
def test_captions_are_cited_by_time(path, captions, address):
    page = read_file(path, captions.encode())
    assert (page.title, page.text, page.address) == ("Heaps", "A heap is a tree.\n\nx < y", address)
    assert [(span.location, span.anchor) for span in page.spans] == [
        ("0:01", "t=1"),
        ("1:02:03", "t=3723"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        'Week,Topic\n1,"Sets, maps"\n2,\n',
        "\ufeffWeek;Topic;;\r\n;;;\r\n1;Sets, maps;;\r\n2;;;\r\n",
        'sep=|\nWeek|Topic\n1|"Sets,\nmaps"\n2',
        "Week\tTopic\n1\tSets, maps\n2\t",
    ],
)
def test_a_csv_file_is_a_table_however_it_was_saved(content):
    table = "| Week | Topic |\n| --- | --- |\n| 1 | Sets, maps |\n| 2 |  |"
    assert text_of("a.csv", content) == table


def test_a_data_set_gives_a_sample():
    page = read_file("a.csv", b"x,y\n" + b"1,2\n" * 5000)
    assert page.text.count("| 1 | 2 |") == 10 and "data set" in page.problems[0]


def test_a_book_is_read_in_its_own_order():
    names = ["z", "a", "answers"]
    items = "".join(f'<item id="{n}" href="{n}.xhtml"/><itemref idref="{n}"/>' for n in names)
    book = {
        "META-INF/container.xml": '<c><rootfile full-path="b/p.opf"/></c>',
        "b/p.opf": f"<package><title>Sets</title>{items}</package>",
        "b/s.css": ".up { vertical-align: super } .off { display: none }",
        "b/a.xhtml": '<h1>Two</h1><p>2<span class="up">n</span><i class="off">SECRET</i></p>',
        "b/z.xhtml": '<head><title/></head><h1>One</h1><p epub:type="answer">SECRET</p>',
        "b/answers.xhtml": "SECRET",
    }
    page = read_file("a.epub", zipped(book))
    assert (page.title, page.text) == ("Sets", "# One\n\n# Two\n\n2^n")


def test_a_footnotes_mark_is_no_digit_of_the_number_before_it():
    page = '<p>Room 10<a epub:type="noteref" href="#n">1</a>.</p><aside id="n">Upstairs.</aside>'
    assert text_of("a.xhtml", page) == "Room 10[1].\n\n[1] Upstairs."


def test_one_null_byte_costs_nothing_else():
    page = read_file("a.md", "Grö\0ße".encode())
    assert (page.text, page.problems) == ("Größe", ["it has a null byte, which is left out"])


@pytest.mark.parametrize(
    ("declared", "saved_as", "text"),
    [
        ("Shift_JIS", "cp932", "① テスト"),
        ("gb2312", "gbk", "朱镕基"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-8859-8-i", "cp1255", "שלום"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-9", "cp1254", "“Çalışma”"),
    ],
)
def test_a_charset_means_what_it_does_to_a_browser(declared, saved_as, text):
    page = read_file("a.html", f'<meta charset="{declared}">{text}'.encode(saved_as))
    assert (page.text, page.problems) == (text, [])


def test_a_code_page_is_recognised():
    russian = "Задача 1\n\nСколько ног у трёх пауков?\n\nРешение\n\n24"
    assert text_of("a.txt", russian.encode("cp1251")) == russian.partition("\n\nРешение")[0]
    finnish = "Hyvää päivää, äänestäjät. Määrää jäätelöä."
    assert text_of("a.txt", finnish.encode("cp1252")) == finnish


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<table><tr><td>A<td>9:00<tr><td>B<td>11:00</table>", "A / 9:00; B / 11:00"),
        ("<pre>x += 1</pre>", "`x += 1`"),
    ],
)
def test_a_table_keeps_its_columns_around_a_small_table_or_a_line_of_code(cell, text):
    page = f"<table><tr><th>Week<th>Lab<tr><td>1<td>{cell}</table>"
    assert text_of("a.html", page) == f"| Week | Lab |\n| --- | --- |\n| 1 | {text} |"


def test_a_formulas_bars_in_a_cell_are_not_taken_for_each_other():
    html = r"<table><tr><th>a</th><th>b</th></tr><tr><td>$|x| + \|v\|$</td><td>$5 | $6</td></table>"
    assert r"| $\vert{}x\vert{} + \Vert{}v\Vert{}$ | $5 \| $6 |" in text_of("a.html", html)
