"""LaTeX as prose. Its `source` is joined, gets its `numbering` and loses what `hiding` finds.
After some `rewriting`, Pandoc does the `parsing`."""

import copy
import re
from collections.abc import Iterator

from bs4 import BeautifulSoup

from tutorium.course.document import LeftOut
from tutorium.course.formats import Files, PageDraft, html
from tutorium.course.formats.latex.counters import Counters
from tutorium.course.formats.latex.hiding import ANSWERS, secret_names, without_hidden_tex
from tutorium.course.formats.latex.numbering import with_numbers
from tutorium.course.formats.latex.parsing import to_html
from tutorium.course.formats.latex.rewriting import (
    for_pandoc,
    with_own_lists,
    with_plain_columns,
    without_trivlists,
)
from tutorium.course.formats.latex.source import Joiner, argument, body_of, definitions
from tutorium.course.formats.latex.switches import with_switches_set
from tutorium.course.formats.marks import fenced
from tutorium.course.visibility.labels import Censor

# Restyling these says nothing new, and would hide them from Pandoc.
_KEPT = re.compile(
    r"(?:sub)*(?:section|paragraph)|chapter|part|item|title|author|date|maketitle|emph|footnote"
    r"|caption|label|ref|text(?:bf|it|tt)|document|enumerate|itemize|description|quote|abstract|.*@.*|\W"
)
_PROGRAMMING = re.compile(r"@|\\(?:expandafter|csname|futurelet|catcode|[hv]box|ifx|ifnum|ifdim)\b")


def read(path: str, data: bytes, censor: Censor, files: Files | None) -> PageDraft:
    source = Joiner(path, data, files, censor)
    text = with_switches_set(source.text, ANSWERS.search)
    preamble, body = body_of(with_plain_columns(with_own_lists(without_trivlists(text))))
    counters = Counters(text)
    macros = [*counters.definitions(), *_macros(preamble, censor)]
    body = _title(preamble, body) + with_numbers(_without_styling(body, censor), text)
    body = for_pandoc(without_hidden_tex(body, censor, {*secret_names(text)}))
    problems = source.problems
    try:
        page = to_html(
            [*map(counters.as_words, macros)], counters.as_words(body), source.masks, problems
        )
    except LeftOut as error:
        problems.append(f"it is read as source code, as {error}")
        pieces = source.masks.restore(body).split("\n\n")
        draft = PageDraft("\n\n".join(fenced(each, "latex") for each in pieces if each.strip()))
    else:
        draft = html.read(_ranked(counters.worked_out(page)), censor)
    draft.problems += problems
    draft.includes = list(source.includes)
    return draft


def _usable(text: str, censor: Censor) -> Iterator[tuple[int, int, str]]:
    """Where each definition is, and what Pandoc is to get of it: no styling, and no answers."""
    for name, start, middle, end in definitions(text):
        bodies: list[str] = []
        position = middle
        while position < end:
            inner, after = argument(text, position)
            kept = (
                without_hidden_tex(inner, copy.deepcopy(censor))
                if end == after and not bodies
                else inner
            )
            bodies.append(f"{text[position : after - len(inner) - 1]}{kept}}}")
            position = after
        whole = re.sub(
            r"^\\(?:newcommand|DeclareRobustCommand)", r"\\renewcommand", text[start:middle]
        )
        whole += "".join(bodies)
        is_usable = not (name and _KEPT.fullmatch(name)) and not _PROGRAMMING.search(whole)
        yield start, end, whole * is_usable


def _macros(preamble: str, censor: Censor) -> Iterator[str]:
    return (f"{macro}\n" for _, _, macro in _usable(preamble, censor) if macro)


def _without_styling(body: str, censor: Censor) -> str:
    parts = []
    position = 0
    for start, end, macro in _usable(body, censor):
        parts += [body[position:start], macro]
        position = end
    return "".join([*parts, body[position:]])


def _title(preamble: str, body: str) -> str:
    """With the author and the date, which is often the day when the work is due."""
    text = preamble + body
    parts = []
    for name in ("title", "subtitle", "author", "date"):
        if found := re.search(rf"(?<!command)(?<!def)\\{name}\s*(?=[\[{{])", text):
            given = argument(text, found.end())[0].replace(" \\and", ",")
            parts.append(f"\\begin{{page{name}}}{given}\\end{{page{name}}}\n\n")
    return "".join(parts)


def _ranked(page: str) -> str:
    """The title is the only heading of the first rank."""
    # Formulas that touch are one: `$a$$b$` would be misread.
    soup = BeautifulSoup(page.replace('\\)</span><span class="math inline">\\(', " "), "lxml")
    for heading in soup.select("h1, h2, h3, h4, h5"):
        heading.name = f"h{int(heading.name[1]) + 1}"
    for title in soup.select("div.pagetitle"):
        for note in title.select(".footnote-ref"):
            note.decompose()
        for line in title.select("br"):
            line.replace_with(" ")
        title.name = "h1"
        title.string = " ".join(title.get_text().split())
    for citation in soup.select("span[data-cites]"):
        citation.string = f"[{citation['data-cites']}]"
    for rule in soup.select(".footnotes > hr"):
        rule.decompose()
    for image in soup.select("img[alt=image]"):  # Pandoc's word for no description
        del image["alt"]
    for code in soup.select("pre a"):  # an anchor on each line
        code.unwrap()
    for image in soup.select("embed"):
        image.name = "img"
    return str(soup)
