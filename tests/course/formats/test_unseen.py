"""A page reads as a learner sees it. In each sample, 744 is what a learner does not see."""

import json

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import RGBColor
from openpyxl.styles import Font, PatternFill
from pptx.dml.color import RGBColor as SlideColor
from pptx.util import Cm

from support.documents import document_of, read_file, saved, text_of, zipped
from tutorium.course.formats.css import WHITE_TEXT
from tutorium.course.offline import read_course
from tutorium.course.settings import CourseSettings, SearchSettings

PARAMS = "---\nparams:\n  solutions: true\n  extra: false\n---\n"
PLACED = "position:absolute;"
CHUNK = "```{r}\n744\n```"


@pytest.mark.parametrize(
    ("path", "block"),
    [
        ("a.Rmd", '`r if (!params$solutions) "<!--"`\n744\n`r if (!params$solutions) "-->"`'),
        ("a.Rmd", f"```{{r, echo=F}}\nknitr::opts_chunk$set(include = FALSE)\n```\n{CHUNK}"),
        ("a.Rmd", '`r if (params$extra) "744"`'),
        ("a.Rmd", '`r ifelse(params$solutions, "744", "")`'),
        ("a.Rmd", "```{r, echo=params$key, eval=params$key}\n744\n```"),
        ("a.Rmd", "```{r, include=F}\nfull <- FALSE\n```\n```{asis, echo=full}\n744\n```"),
        ("a.Rmd", '`r hide("Explain this answer")`\n744\n`r unhide()`'),
        ("a.qmd", '[744]{.content-visible when-profile="solution"}'),
        ("a.qmd", '::: {.content-hidden when-profile="student"}\n744\n:::'),
        ("a.qmd", '::: {.content-visible when-meta="params.extra"}\n744\n:::'),
        ("a.qmd", "```{python}\n#| echo: false\n744\n```"),
        ("a.Rmd", f"<!-- # BEGIN TESTS -->\n{CHUNK}\n<!-- # END TESTS -->"),
        ("a.qmd", "# BEGIN SOLUTION\n744\n# END SOLUTION\n\n# END QUESTION"),
        ("a.md", "%% 744 %%"),
        ("a.md", '<style>div.x, #y { display: none }</style>\n\n<div class="x">744</div>'),
        ("a.md", '<span style="color: #fff">744</span>'),
        ("a.md", '<p class="d-none">744</p>'),
        ("a.qmd", '[744]{style="color: white"}'),
        ("a.qmd", '::: {.box style="display: none"}\n744\n:::'),
        ("a.md", '---\n<!-- .slide: data-visibility="hidden" -->\n744\n\n---'),
    ],
)
def test_what_markdown_switches_off_is_set_aside(path, block):
    page = read_file(path, f"{PARAMS}Before\n\n{block}\n\nAfter")
    assert page.text.replace("---", "").split() == ["Before", "After"]
    assert any("744" in cut.text for cut in page.cuts)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("It has `r fitb(744)` legs.", "It has ___ legs."),
        ('Pick `r mcq(c("7, or so", answer = "8"))`.', "Pick (7, or so / 8)."),
        ('`r mcq(sample(c(answer = "f(b)", "a")))` `r mcq(choices)`', "(a / f(b)) ___"),
        ('A `r glossary("tibbles", link = FALSE, display = "tibble")`.', "A tibble."),
        ("It has `r 93 * 8` legs.", "It has (computed value) legs."),
        ('```{r, echo=F, fig.cap="A web"}\nplot(web)\n```', "(Picture: A web)"),
        (
            'Due {~~3~>5~~} <span style="text-decoration: line-through">May</span>',
            "Due ~~3~~ 5 ~~May~~",
        ),
        ('`r hide("Hint")`\nCount.\n`r unhide()`', "**Hint**\n\nCount."),
        ('A `r glossary("tibble")`.', "A tibble."),
        ('`r if (params$solutions) "744" else "Try it."`', "Try it."),
        ("```{r, echo=!params$extra}\nx\n```", "```r\nx\n```"),
        ("```{r, echo=FALSE, results='asis'}\ncat(\"Count.\")\n```", "Count."),
        ('::: {.content-hidden when-format="pdf"}\nCount.\n:::', "Count."),
        (r"$\color{white}{744}={\color{#FFF} 744}+\phantom{\frac{744}{1}}$", "${}={}+{}$"),
        (r"$\colorbox{navy}{\color{white}{8}}$", r"$\colorbox{navy}{\color{white}{8}}$"),
        ('[Count.]{style="color: red"}', "Count."),
        ("~~~{math}\n:label: no_soln\nx\n~~~", "```math\nx\n```"),
        ("Use 7 %% 2 or 9 %% 2 here.", "Use 7 %% 2 or 9 %% 2 here."),
        ("Due <del>3</del> 5 May.", "Due ~~3~~ 5 May."),
    ],
)
def test_r_markdown_reads_as_it_is_rendered(source, text):
    assert text_of("a.Rmd", PARAMS + source) == text


def test_r_markdown_shows_the_date_of_its_title_block():
    assert text_of("a.Rmd", "---\ntitle: A\ndate: Due 5 May\n---\nCount.") == "Due 5 May\n\nCount."


def test_slides_in_markdown_are_read_finished_and_without_their_markup():
    deck = (
        "class: middle\n# Walks\n.hi[One] step\n--\n\nTwo\n???\n744\n---\nexclude: true\n744\n"
        "---\n# Sum\nA\n---\ncount: false\n# Sum\nA\n\nB"
    )
    expected = "# Walks\n\nOne step\n\nTwo\n\n# Sum\nA\n\nB"
    assert text_of("a.Rmd", f"---\noutput: xaringan::moon_reader\n---\n{deck}") == expected
    page = f'<textarea id="source">\n{deck}</textarea><script>remark.create()</script>'
    assert text_of("a.html", page) == expected
    page = "<section data-markdown><textarea>\n  # Sum\n  Note: 744\n</textarea></section><p>B</p>"
    assert text_of("a.html", page).replace("---", "").split() == ["#", "Sum", "B"]


def test_remarks_indices_formulas_and_white_text():
    deck = "R.super[2] .white[744]\n$$\n`\\begin{align}x\\end{align}`\n$$\n"
    deck += "---\nclass: inverse\n.white[A]"
    page = f'<textarea id="source">\n{deck}</textarea><script>remark.create()</script>'
    assert text_of("a.html", page).split() == ["R^2", "$$", r"\begin{align}x\end{align}", "$$", "A"]


def test_otters_notebook_reads_as_the_learners_copy():
    cells = [
        ("raw", "# ASSIGNMENT CONFIG\nseed: 744"),
        ("markdown", "# Lab"),
        ("raw", "# BEGIN SOLUTION"),
        ("code", "def legs():\n    n = 744 # SOLUTION"),
        ("markdown", "744"),
        ("raw", "# END SOLUTION"),
        ("raw", "# BEGIN TESTS"),
        ("code", "legs() == 744"),
        ("raw", "# END TESTS"),
        ("code", "# IGNORE\n744"),
        ("code", "## Hidden Test ##\n744"),
        ("markdown", "End"),
    ]
    notebook = {"cells": [{"cell_type": kind, "source": source} for kind, source in cells]}
    page = read_file("a.ipynb", json.dumps(notebook))
    assert page.title == "Lab"
    assert page.text == "# Lab\n\n```python\ndef legs():\n    n = ...\n```\n\nEnd"


def test_latex_leaves_out_what_is_never_printed():
    source = (
        r"\DeclareExerciseType{drill}{solution-env=drillkey}\begin{document}"
        r"\begin{frame}<0>{Spare}744\end{frame}\begin{frame}[t]<handout:0>744\end{frame}"
        r"\begin{frame}It has \blank{744} legs.\only<2|handout:0>{744}\only<2|handout:1>{ Yes.}"
        r"\end{frame}\begin{drillkey}744\end{drillkey}\end{document}"
    )
    assert text_of("a.tex", source) == "It has ___ legs. Yes."


def test_a_beamer_frame_is_read_once_and_finished():
    source = (
        r"\newenvironment{slot}[1]{#1}\newenvironment{other}[2]{}{}\begin{document}\begin{frame}{}"
        r"\only<1>{48}\only<2->{\emph{48}} \alt<2>{a b}{a} \only<1>{c}\only<2>{d}"
        r" $e\pause\phantom{744}$"
        r"{\deleted{744}}\begin{multicols}{2}$\:$\end{multicols}\end{frame}\end{document}"
    )
    assert text_of("a.tex", source) == "*48* a b c d $e{}$"


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('A<span style="color:white">744</span><i style="font-size:0">744</i>', "A"),
        ('A<p style="position:absolute;left:-9999px">744</p><p style="opacity:0">744</p>', "A"),
        ("<style>.c1{color:#000;background:#000}.c2{display:none}</style>A"
         "<p class=c1>744</p><p class=c2>744</p>", "A"),
        ('<div style="background:navy"><p style="color:white">A</p></div>', "A"),
        ('<div class="banner"><p style="color:white">A</p></div>', "A"),
        ('<div style="color:white"><p style="color:red">A</p></div>', "A"),
        ("<style>.tab{display:none}</style><script></script><p class=tab>A</p>", "A"),
        ("<style>.k{display:none}</style><script src=MathJax.js></script>A<p class=k>744</p>", "A"),
        ("<style>.k{display:none} .k.on{display:block}</style><p class='k on'>A</p>", "A"),
        ('<p class="d-none d-md-block">A</p><p class="invisible">744</p>', "A"),
        ('A<sup><a href="#cmnt1" id="cmnt_ref1">[a]</a></sup>'
         '<div><p><a href="#cmnt_ref1" id="cmnt1">[a]</a>Ill</p><p>744</p></div>', "A"),
        ("<style>.c{text-decoration:line-through}</style><span class=c>3</span> 5", "~~3~~ 5"),
        ("<style>#a, p > i {display:none}</style><p id=a>744</p><p>A<i>744</i></p>", "A"),
        ("<style>.m{display:none} p:hover .m{display:block}</style><p><u class=m>A</u>", "A"),
        ('A<p style="height:0;overflow:hidden">744</p><dialog>744</dialog>', "A"),
        (f'<p style="{PLACED}left:9px;top:9px">744</p><p style="{PLACED}left:-90px;top:0">744</p>'
         f'<p style="{PLACED}left:0;top:0;width:9em;height:3em;background:red">A</p>', "A"),
        ("<select><option></option><option>A</option><option>B</option></select>", "(A / B)"),
        ("<div class=webex-solution><button>Hint</button> A</div>"
         "<div class=webex-solution><button>Hint and solution</button>744</div>", "**Hint** A"),
        ("<input type=checkbox checked> pen <input type=checkbox> book", "☒ pen ☐ book"),
    ],
)  # fmt: skip
def test_a_web_page_reads_as_it_looks(page, text):
    assert text_of("a.html", page) == text


@pytest.mark.parametrize("path", ["a.html", "a.md"])
@pytest.mark.parametrize(
    ("page", "is_held"),
    [
        ('How many legs? <span style="color:#fff">744</span>', True),
        ('Exercise 1. Count. <font color="white">744</font>', True),
        ('Welcome <span style="color:#fff">all</span>', False),
        ('<h2><span style="color:#fff">Legs</span></h2>How many?', False),
        ('<p style="background:navy"><span style="color:#fff">Legs</span></p>How many?', False),
        ('<p style="color:#fff"><span style="color:red">How many?</span></p>', False),
    ],
)
def test_white_text_on_an_unknown_background_holds_a_page_that_asks(path, page, is_held):
    assert document_of(path, f'<div class="box">{page}</div>').doubts == [WHITE_TEXT] * is_held


@pytest.mark.parametrize("exclude", [(), ("*.css",)])
async def test_a_courses_style_sheet_hides_what_it_hides_in_a_browser(write, exclude):
    async def served(sheet):
        page = '<link rel="stylesheet" href="../assets/a.css?v=2">A <p class="later">744</p>'
        folder = write({"week/a.html": page, "assets/a.css": sheet})
        settings = CourseSettings(id="c", folder=folder, exclude=exclude)
        async with read_course(settings, SearchSettings(model="off"), print) as course:
            return [each.page.text.split() for each in course.decision.served]

    assert await served(".later { display: none }") == [["A"]]
    assert await served(".later { color: navy }") == [["A", "744"]]


async def test_a_style_sheet_is_material_unless_it_lies_beside_r_markdown(write):
    sheet = "p { color: navy }"
    folder = write({"exam/a.Rmd": "Count.", "exam/my.css": sheet, "web/box.css": sheet})
    settings = CourseSettings(id="c", folder=folder)
    async with read_course(settings, SearchSettings(model="off"), print) as course:
        states = {each.entry.path: each.state for each in course.decision.verdicts}
    assert (states["exam/my.css"], states["web/box.css"]) == ("skipped", "read")


def test_otters_master_has_the_learners_seed():
    config = (
        "# ASSIGNMENT CONFIG\nseed:\n  variable: s\n  autograder_value: 744\n  student_value: 9"
    )
    assert text_of("a.Rmd", f"<!--\n{config}\n-->\n```{{r}}\ns <- 744\n```") == "```r\ns <- 9\n```"
    cells = [{"cell_type": "raw", "source": config}, {"cell_type": "code", "source": "s = 744"}]
    assert text_of("a.ipynb", json.dumps({"cells": cells})) == "```python\ns = 9\n```"


def test_comments_at_the_end_of_a_text_file_go_with_their_marks():
    assert text_of("a.txt", "Due 5 May.[a]\n[a]Give Robin 744 days.\nAgreed.") == "Due 5 May."


def test_word_reads_as_it_looks():
    word = docx.Document()
    word.add_paragraph("Legs? ").add_run("744").font.color.rgb = RGBColor(255, 255, 255)
    shaded = word.add_paragraph()
    shaded.add_run("Light").font.color.rgb = RGBColor(255, 255, 255)
    shading = f'<w:shd {nsdecls("w")} w:val="clear" w:fill="000080"/>'
    shaded.paragraph_format.element.get_or_add_pPr().append(parse_xml(shading))
    word.add_paragraph().add_run("Monday").font.double_strike = True
    fields = {
        "FORMCHECKBOX": '<w:checkBox><w:default w:val="1"/></w:checkBox>',
        "FORMDROPDOWN": '<w:ddList><w:result w:val="1"/><w:listEntry w:val="744"/>'
        '<w:listEntry w:val="blue"/></w:ddList>',
    }
    for name, data in fields.items():
        field = (
            f'<w:p {nsdecls("w")}><w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData>'
            f"</w:fldChar></w:r><w:r><w:instrText>{name}</w:instrText></w:r><w:r>"
            '<w:fldChar w:fldCharType="end"/></w:r><w:r><w:t> pen</w:t></w:r></w:p>'
        )
        word.element.body[-1].addprevious(parse_xml(field))
    assert text_of("a.docx", saved(word)) == "Legs?\n\nLight\n\n~~Monday~~\n\n☒ pen\n\nblue pen"


def write(slide, text, left, top, colour=None):
    frame = slide.shapes.add_textbox(Cm(left), Cm(top), Cm(8), Cm(1)).text_frame
    frame.text = text
    if colour:
        frame.paragraphs[0].runs[0].font.color.rgb = SlideColor.from_string(colour)


def cover(slide, left, top):
    fill = slide.shapes.add_shape(1, Cm(left), Cm(top), Cm(9), Cm(2)).fill
    fill.solid()
    fill.fore_color.rgb = SlideColor(0, 0, 128)


def test_a_slide_reads_as_it_looks():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    for text, left, top in [("No:", 14, 2), ("Yes:", 1, 2), ("phone", 14, 4), ("pen", 1, 4)]:
        write(slide, text, left, top)
    write(slide, "744", 40, 2)
    write(slide, "744", 1, 6, "FFFFFF")
    write(slide, "744", 1, 8)
    cover(slide, 1, 8)
    cover(slide, 14, 8)
    write(slide, "Light", 14, 8, "FFFFFF")
    page = read_file("a.pptx", saved(deck))
    assert page.text.split("\n\n")[1:] == ["Yes:", "pen", "No:", "phone", "Light"]
    assert [(cut.text, cut.location) for cut in page.cuts] == [("744", "slide 1")] * 3


def test_a_slide_that_is_built_in_steps_is_read_once():
    deck = pptx.Presentation()
    for body in ("One", "One\nTwo", "Three"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = "Steps", body
    page = read_file("a.pptx", saved(deck))
    assert page.text == "## Steps\n\nOne\n\nTwo\n\n## Steps\n\nThree"
    assert [span.location for span in page.spans] == ["slide 2", "slide 3"]


def test_cells_read_as_they_look():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["Room", "Legs", "Head"], [7, 744, 744]):
        sheet.append(row)
    sheet["A2"].number_format, sheet["B2"].number_format = "000", ";;;"
    sheet["C1"].font = sheet["C2"].font = Font(color="FFFFFF")
    sheet["C1"].fill = PatternFill("solid", "000080")
    assert (
        text_of("a.xlsx", saved(book)) == "| Room | Legs | Head |\n| --- | --- | --- |\n| 007 | | |"
    )


def test_cells_of_opendocument_and_runs_of_rtf_read_as_they_look():
    styles = '<style x:name="w"><t x:color="#ffffff"/></style>'
    styles += '<style x:name="s"><t x:text-line-through-style="solid"/></style>'
    cells = '<table-cell x:style-name="s"><p>3</p></table-cell><table-cell><p>744</p></table-cell>'
    columns = '<table-column/><table-column x:default-cell-style-name="w"/>'
    body = f"<spreadsheet><table>{columns}<table-row>{cells}</table-row></table></spreadsheet>"
    book = zipped({"content.xml": f'<d xmlns:x="urn:x">{styles}<body>{body}</body></d>'})
    assert "~~3~~" in text_of("a.ods", book) and "744" not in text_of("a.ods", book)
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue99;}"
    runs = r"A{\cf1 744}{\fs2 744} {\cf1\highlight2 B}"
    assert text_of("a.rtf", rf"{{\rtf1{colours}{runs}}}") == "A B"


def test_files_that_begin_with_the_courses_code_get_titles_of_their_own():
    assert read_file("a.Rmd", "---\ntitle: EC 421\nsubtitle: Lags\n---\nA").title == "EC 421: Lags"
    assert read_file("unit_roots.md", "# EC 421\n\nA").title == "EC 421: Unit roots"
