"""LaTeX as prose. Its `source` is joined, gets its `numbering` and sets aside what `hiding` finds.
After some `rewriting`, Pandoc does the `parsing`."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from bs4 import BeautifulSoup

from tutorium.course.document import LeftOut
from tutorium.course.formats import html
from tutorium.course.formats.draft import Files, PageDraft
from tutorium.course.formats.latex.counters import Counters
from tutorium.course.formats.latex.hiding import ANSWERS, Secrets, secrets_of, with_hidden_tex
from tutorium.course.formats.latex.numbering import with_numbers
from tutorium.course.formats.latex.parsing import outside_maths, sections_of, to_html
from tutorium.course.formats.latex.rewriting import (
    for_pandoc,
    with_own_lists,
    with_plain_columns,
    without_overlays,
    without_trivlists,
)
from tutorium.course.formats.latex.source import Joiner, argument, body_of, definitions
from tutorium.course.formats.latex.switches import with_switches_set
from tutorium.course.formats.marks import TOKEN, Aside, Asides, fenced

# Restyling these says nothing new, and would hide them from Pandoc.
_KEPT = re.compile(
    r"(?:sub)*(?:section|paragraph)|chapter|part|item|title|author|date|maketitle|emph|footnote"
    r"|caption|label|ref|text(?:bf|it|tt)|document|enumerate|itemize|description|quote|abstract|.*@.*|\W"
)
_BETWEEN = "\ufdd2"  # parts the blocks that Pandoc converts together
_PROGRAMMING = re.compile(r"@|\\(?:expandafter|csname|futurelet|catcode|[hv]box|ifx|ifnum|ifdim)\b")


def read(path: str, data: bytes, asides: Asides, files: Files | None) -> PageDraft:
    source = Joiner(path, data, files, asides)
    text = with_switches_set(source.text, ANSWERS.search)
    preamble, body = body_of(with_plain_columns(with_own_lists(without_trivlists(text))))
    counters = Counters(text)
    secrets = secrets_of(text)
    macros = [*counters.definitions(), *_macros(preamble, asides, secrets)]
    body = _title(preamble, body) + with_numbers(_without_styling(body, asides, secrets), text)
    body = with_hidden_tex(body, asides, secrets)
    problems = source.problems

    def convert(sections: list[str], problems: list[str]) -> PageDraft:
        known = [*map(counters.as_words, macros)]
        page = to_html(known, [*map(counters.as_words, sections)], source.masks, problems)
        return html.read(_ranked(counters.worked_out(page)), asides)

    try:
        draft = convert(sections_of(for_pandoc(body)), problems)
    except LeftOut as error:
        problems.append(f"it is read as source code, as {error}")
        pieces = source.masks.restore(for_pandoc(body)).split("\n\n")
        draft = PageDraft("\n\n".join(fenced(each, "latex") for each in pieces if each.strip()))
    # What was set aside is converted apart, so that a fault in it costs the page nothing.
    blocks = list(_blocks(body, asides))
    written: list[str] = []
    macros += _macros(body, asides, secrets)
    with suppress(LeftOut):
        sources = [f"{for_pandoc(_balanced(each.text))}\n\n{_BETWEEN}\n\n" for each in blocks]
        written = convert(sources, []).text.split(_BETWEEN)[:-1] if blocks else []
    for index, block in enumerate(blocks):
        before, after = (" " * block.text[end].isspace() for end in (0, -1))
        if len(written) == len(blocks):
            block.text = before + written[index].strip() + after
        else:
            block.text = source.masks.restore(block.text).strip()
    draft.problems += problems
    draft.includes = list(source.includes)
    return draft


def _blocks(text: str, asides: Asides) -> Iterator[Aside]:
    """What is set aside from this text, at any depth. Within a formula, it stays TeX."""
    for block in asides.within(outside_maths(text)):
        yield block
        yield from _blocks(block.text, asides)


def _balanced(text: str) -> str:
    """A solution that only a label begins may end within another environment than its own."""
    marks = Counter(re.findall(r"\\(begin|end)\{([\w*]+)\}", text))
    for name in {name for _, name in marks if marks["begin", name] != marks["end", name]}:
        text = re.sub(rf"\\(?:begin|end)\{{{re.escape(name)}\}}", "", text)
    return text


def _usable(text: str, asides: Asides, secrets: Secrets) -> Iterator[tuple[int, int, str]]:
    """Where each definition is, and what Pandoc is to get of it: no styling, and no answers."""
    for name, start, middle, end in definitions(text):
        bodies: list[str] = []
        position = middle
        while position < end:
            inner, after = argument(text, position)
            kept = inner
            if end == after and not bodies:  # an answer in an argument is set aside at each call
                kept = re.sub(
                    rf"\n*({TOKEN.pattern})\n*",
                    lambda token: "" if "#" in asides[token[1]].text else token[0],
                    with_hidden_tex(inner, asides, secrets),
                )
            bodies.append(f"{text[position : after - len(inner) - 1]}{kept}}}")
            position = after
        whole = re.sub(
            r"^\\(?:newcommand|DeclareRobustCommand)", r"\\renewcommand", text[start:middle]
        )
        # An environment that is only ever used as a command may lack its end.
        bodies += ["{}"] * ("environment" in whole[:20] and len(bodies) == 1)
        whole += without_overlays("".join(bodies))
        is_usable = not (name and _KEPT.fullmatch(name)) and not _PROGRAMMING.search(whole)
        yield start, end, whole * is_usable


def _macros(preamble: str, asides: Asides, secrets: Secrets) -> Iterator[str]:
    return (f"{macro}\n" for _, _, macro in _usable(preamble, asides, secrets) if macro)


def _without_styling(body: str, asides: Asides, secrets: Secrets) -> str:
    parts = []
    position = 0
    for start, end, macro in _usable(body, asides, secrets):
        parts += [body[position:start], macro]
        position = end
    return "".join([*parts, body[position:]])


def _title(preamble: str, body: str) -> str:
    """With the author and the date, which is often the day when the work is due."""
    text = preamble + body
    parts = []
    for name in ("title", "subtitle", "author", "institute", "date"):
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
    for heading in soup.select("h2, h3, h4, h5, h6"):
        if not heading.get_text(strip=True):  # an untitled frame's
            heading.decompose()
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
