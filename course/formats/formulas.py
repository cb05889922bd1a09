"""The ways in which web pages write maths, each replaced by its TeX."""

import re

from bs4 import BeautifulSoup, Tag

from tutorium.course.formats.notation import maths
from tutorium.course.formats.pandoc import UNREAD_FORMULA, as_tex

# KaTeX, MathJax and MediaWiki draw a formula beside a copy that holds its source.
_DRAWN_TWICE = ".katex-display, .katex, mjx-container, .mwe-math-element"
_DRAWINGS = ".MathJax_Preview, span.MathJax, .MathJax_Display, .MathJax_SVG, .MathJax_CHTML"
# Canvas, Moodle, WordPress and Sphinx show a picture, with the TeX as its description.
_PICTURES = "img.equation_image, img.texrender, img.latex, img.math, div.math img"
_DELIMITED = re.compile(r"\s*(?:\\\((.*)\\\)|\\\[(.*)\\\])\s*", re.DOTALL)


def drop_drawn_copies(soup: BeautifulSoup) -> None:
    """Comes before hiding, as it is the copy with the source that these pages hide."""
    for wrapper in soup.select(_DRAWN_TWICE):
        if source := wrapper.find("math"):
            wrapper.clear()
            wrapper.append(source)


def write_formulas(soup: BeautifulSoup, problems: list[str]) -> None:
    scripts = soup.select("script[type^='math/tex']")
    for drawing in soup.select(_DRAWINGS) if scripts else ():
        drawing.extract()
    for script in scripts:
        script.replace_with(maths(script.string or "", display="display" in script["type"]))
    for picture in soup.select(_PICTURES):
        tex = picture.get("data-equation-content") or picture.get("alt", "")
        picture.replace_with(maths(str(tex).removeprefix("LaTeX: ")))
    for element in soup.select("span.math, div.math, .arithmatex"):
        if found := _DELIMITED.fullmatch(element.get_text()):
            element.string = maths("".join(found.groups("")), display=found[2] is not None)
    _write_mathml(soup, problems)


def _write_mathml(soup: BeautifulSoup, problems: list[str]) -> None:
    elements = [
        each for each in soup.find_all(re.compile(r"^(\w+:)?math$")) if each.get_text(strip=True)
    ]
    given = [_source(element) for element in elements]
    bare = [
        re.sub(r"(</?)\w+:", r"\1", str(e))
        for e, tex in zip(elements, given, strict=True)
        if not tex
    ]
    made = iter(as_tex(bare, "mathml", problems))
    for element, tex in zip(elements, given, strict=True):
        written = maths(tex or next(made), display=element.get("display") == "block")
        element.replace_with(written or UNREAD_FORMULA)


def _source(element: Tag) -> str:
    note = element.find("annotation", encoding=re.compile("(?i)tex$"))
    return note.get_text() if note else ""
