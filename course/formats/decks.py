"""Slides: those written in Markdown, and the steps of all."""

import html
import re
from itertools import pairwise
from typing import Any

from tutorium.course.formats.marks import PLACE, TOKEN, Asides
from tutorium.course.formats.notation import script
from tutorium.course.visibility.labels import first_kind, kind_of_name

SLIDE_CHARS = 500

_DECK_FIELDS = {"revealoptions", "slideoptions", "separator", "transition", "marp"}
_SHIFTS = {"sub": "_", "sup": "^", "super": "^"}
_REMARK_NOTES = re.compile(r"^\?\?\?[ \t]*$((?s:.*?))(?=^--|\Z)", re.MULTILINE)
_REVEAL_NOTES = re.compile(r"^[ \t]*Notes?:((?s:.*?))(?=^[ \t]*---|\Z)", re.MULTILINE)
_PROPERTIES = re.compile(
    r"\s*(?:(?:name|class|layout|template|count|exclude|background-\w+) *:.*(?:\n|\Z))+"
)
_STYLED = re.compile(
    r"(?<![\\])((?:\.[A-Za-z][\w-]{0,40}){1,5})\[((?:[^\[\]]|\[[^\[\]]*\])*+)\](?!\()"
)
_SKIPPED = re.compile(r"""<!-- *\.slide:[^>]*data-visibility=["']hidden["'][^>]*-->""")
_REMARK_PAGE = re.compile(
    r"""<textarea\b[^<>]*\bid=["']?source\b[^<>]*>(.*?)(?:</textarea>|\Z)""", re.S
)
_REVEAL_PAGE = re.compile(
    r"<section\b([^<>]*\bdata-markdown\b[^<>]*)>\s*<(textarea|script)\b[^<>]*>(.*?)(?:</\2>|\Z)",
    re.S,
)


def without_steps(text: str) -> str:
    """A slide that the next one repeats and adds to is read once, finished. Its notes stay."""
    first, *slides = re.split(f"(?m)^(?={PLACE}slide )", text)
    shown = [[*filter(str.strip, TOKEN.sub("", each).split("\n")[1:])] for each in slides]
    for index, (lines, following) in enumerate(pairwise(shown)):
        if lines and lines[0] == "".join(following[:1]) and set(lines) <= set(following):
            place = slides[index].partition("\n")[0]
            if len(lines) > 1 or len(following) > 1:
                slides[index] = "\n\n".join([place, *TOKEN.findall(slides[index]), ""])
    return "".join([first, *slides])


def markdown_in(page: str) -> str | None:
    """The Markdown from which a web page's script makes its slides."""
    if remark := _REMARK_PAGE.search(page) if "remark" in page else None:
        title = re.search(r"<title>([^<>\n]*)</title>", page)
        head = f"title: {html.unescape(title[1])}\n" if title else ""
        text = re.sub(r"`\\\((.*?)\\\)`", r"$\1$", html.unescape(remark[1]))  # for MathJax
        text = re.sub(r"`(?=\$\$|\\begin\{)|(?<=\$\$)`|(\\end\{[\w*]+\})`", r"\1", text)
        return f"---\n{head}output: moon_reader\n---\n{text.lstrip()}"
    if not _REVEAL_PAGE.search(page):
        return None

    def section(found: re.Match[str]) -> str:
        lines = html.unescape(found[3]).strip("\n").split("\n")
        margin = len(lines[0]) - len(lines[0].lstrip())
        text = "\n".join(line[min(margin, len(line) - len(line.lstrip())) :] for line in lines)
        return f"\n<section {found[1]}>\n\n{text}\n\n---\n"

    body = _REVEAL_PAGE.sub(section, re.sub(r"(?is)\A.*?<body\b[^<>]*>|</body>.*", "", page))
    return "---\nseparator: rule\n---\n" + re.sub(r"(?m)^[ \t]+(?=<)", "", body)


def with_skipped_slides(text: str, asides: Asides) -> str:
    """Comes before comments are set aside, as reveal.js takes a slide's settings from one."""
    if not _SKIPPED.search(text):
        return text
    slides = re.split(r"(?m)(^---+[ \t]*$)", text)
    marked = (
        f"\n\n{asides.mark('hidden', _SKIPPED.sub('', each))}\n\n"
        if _SKIPPED.search(each)
        else each
        for each in slides
    )
    return "".join(marked)


def is_tinted(text: re.Match[str]) -> bool:
    """Whether the slide that this is on may have a background."""
    slide = text.string[: text.start()].rpartition("\n---\n")[2]
    return re.search(r"inverse|background|\bbg-|title-slide", slide) is not None


def is_remark(fields: dict[str, Any]) -> bool:
    return re.search("moon_reader|xaringan", str(fields.get("output"))) is not None


def with_slides(text: str, fields: dict[str, Any], asides: Asides, *, is_whole: bool) -> str:
    """Markdown whose code is masked, with a deck's notes set aside and its markup gone."""
    # Ordinary pages have rules and "Note:" paragraphs too, so those alone do not make a deck.
    rules = len(re.findall(r"^\n---+\n", text, re.MULTILINE))
    is_deck = _DECK_FIELDS & fields.keys() or (rules >= 3 and len(text) < SLIDE_CHARS * rules)
    is_reveal = bool(is_deck) and not is_remark(fields)
    for notes in [_REMARK_NOTES] * (is_remark(fields) or rules > 0) + [_REVEAL_NOTES] * is_reveal:
        text = notes.sub(lambda note: f"\n{asides.mark('notes', note[1].strip())}\n\n", text)
    if not is_remark(fields):
        return text

    def styled(found: re.Match[str]) -> str:
        names = found[1][1:].split(".")
        kind = first_kind(kind_of_name(name) for name in names if name != "notes")
        if not kind and names[-1] in _SHIFTS:
            return script(_SHIFTS[names[-1]], found[2], found.string[found.end() :][:1])
        if "\n" in found[2] and not kind:
            return f"\n\n{found[2].strip()}\n\n"
        is_unseen = {"invisible", "hide"} & {*names} or ("white" in names and not is_tinted(found))
        return asides.mark(kind or ("hidden" if is_unseen else None), found[2])

    for _ in range(5):  # .center[.bold[text]]
        text = _STYLED.sub(styled, text)
    text = re.sub(r"(?m)^--[ \t]*\n(?:count *:.*\n)?", "", text)  # a pause
    if not is_whole:
        return text
    slides = []
    for slide in re.split(r"(?m)^---[ \t]*$", text):
        given = found[0] if (found := _PROPERTIES.match(slide)) else ""
        body = slide[len(given) :]
        kinds = map(kind_of_name, "".join(re.findall(r"class *:(.*)", given)).split(","))
        kind = "hidden" if re.search(r"exclude *: *true", given) else first_kind(kinds)
        slides.append(asides.mark(kind, body.strip("\n")))
    # A slide's number depends on how its steps are counted, so none is given.
    steps = without_steps("".join(f"{PLACE}slide \n{each}\n\n" for each in slides))
    return steps.replace(f"{PLACE}slide \n", "\n")
