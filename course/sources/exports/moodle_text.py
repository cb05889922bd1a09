"""A text of a Moodle backup as a learner reads it: as HTML, and in one language."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt

from tutorium.course.sources.exports.markup import paragraphs, text

_MLANG = re.compile(
    r"\{\s*mlang\s++([\w\s,-]++)\}((?:(?!\{\s*mlang).)*+)\{\s*mlang\s*\}", re.I | re.S
)
_PLAIN, _MARKDOWN = "2", "4"


def html_of(element: Element, tag: str, language: str) -> str:
    written, format = text(element, tag), text(element, f"{tag}format")
    written = _choose_blocks(written, language)
    if format == _MARKDOWN:
        written = MarkdownIt().enable("table").render(written)
    return paragraphs(written) if format == _PLAIN else _choose_spans(written, language)


def in_language(written: str, language: str) -> str:
    return _choose_spans(_choose_blocks(written, language), language)


def name_of(element: Element, tag: str, language: str) -> str:
    name = html_of(element, tag, language).strip()
    return BeautifulSoup(name, "lxml").get_text().strip() if re.search("</|&\\w+;", name) else name


def _choose_blocks(written: str, language: str) -> str:
    """The Multi-Language Content filter's `{mlang en,fr}…{mlang}`."""

    def codes(block: re.Match[str]) -> list[str]:
        return re.findall(r"[\w-]+", block[1])

    offered = [code for block in _MLANG.finditer(written) for code in codes(block)]
    if not offered:
        return written
    chosen = _best(offered, language)
    return _MLANG.sub(lambda block: block[2] * (chosen in codes(block)), written)


def _choose_spans(html: str, language: str) -> str:
    """Moodle's own filter keeps one of each run of `<span lang="en" class="multilang">`."""
    if not re.search(r"multilang|<lang ", html):
        return html
    soup = BeautifulSoup(html, "html.parser")
    runs: list[list[Tag]] = []
    for span in soup.select("span.multilang[lang], lang[lang]"):
        before = next((each for each in span.previous_siblings if str(each).strip()), None)
        if runs and before is runs[-1][-1] and span["lang"] != runs[-1][0]["lang"]:
            runs[-1].append(span)
        else:
            runs.append([span])
    for run in runs:
        chosen = _best([str(span["lang"]) for span in run], language)
        for span in run:
            if span["lang"] != chosen:
                span.extract()
    return str(soup)


def _best(offered: Sequence[str], language: str) -> str:
    """The language itself, another form of it, the text for "other" languages, or the first."""

    def parts(code: str) -> list[str]:
        return re.split("[_-]", code.lower())

    wanted = parts(language)
    return min(
        offered,
        key=lambda code: (parts(code) != wanted, parts(code)[0] != wanted[0], code != "other"),
    )
