"""HTML pages, and the HTML that other readers' libraries give."""

import re
import warnings
from typing import cast

from bs4 import BeautifulSoup, Comment, Tag, UnusualUsageWarning

from tutorium.course.document import Mark
from tutorium.course.formats.colours import WHITE
from tutorium.course.formats.converter import ASIDE, apply_styles, convert, gather_footnotes
from tutorium.course.formats.css import (
    WHITE_TEXT,
    has_white_answer,
    inline_styles,
    linked_styles,
    mark_covered,
)
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.elements import ground_of, input_text, kind_of_element
from tutorium.course.formats.formulas import drop_drawn_copies, write_formulas
from tutorium.course.formats.layers import MASKED
from tutorium.course.formats.marks import Asides, plain
from tutorium.course.formats.source import with_marked
from tutorium.course.visibility.labels import HINT, heading_prefix, kind_of_label, kind_of_name

warnings.filterwarnings("ignore", category=UnusualUsageWarning)

MAX_OPTIONS = 12  # a longer list to choose from is a menu

_FURNITURE = (
    "title, script, style, template, noscript, nav, select, button, body > footer,"
    " [role=navigation], [role=search], [role=contentinfo], a.headerlink, a.anchor, .system-message"
)
_RESTYLED = re.compile(r"(?<![\w-])(?:color|font-size|background[\w-]*)\s*:")
_THEME = re.compile(
    r"(?:^|\})(?!\s*\w*\.[\w-]+\s*\{)[^{}]*+\{[^{}]*background[\w-]*+\s*:(?!\s*(?:transparent|none))"
)
_INLINE = ("a", "b", "strong", "i", "em", "s", "del", "code", "sup", "sub")
_CAPTION = re.compile(r"admonition-title|callout-title|callout-header|card-header|panel-heading")


def to_markdown(html: str, problems: list[str]) -> str:
    soup = BeautifulSoup(html, "lxml")
    write_formulas(soup, problems)
    return convert(soup).strip()


def read(text: str, asides: Asides, extension: str = "html", style: str = "") -> PageDraft:
    """`style` stands for all the CSS that the page links to."""
    if extension == "xhtml":  # to HTML, <title/> is a title that never ends
        text = re.sub(r"<(title|script|style|a|span|div)\b([^<>]*)/>", r"<\1\2></\1>", text)
    soup = BeautifulSoup(with_marked(text, asides, lambda part: read(part, asides).text), "lxml")
    fields = {
        str(meta["name"]).lower(): str(meta["content"])
        for meta in soup.select("meta[name][content]")
    }
    title = soup.title.get_text() if soup.title else None
    for comment in soup.find_all(string=lambda node: isinstance(node, Comment)):
        comment.extract()
    problems: list[str] = []
    drop_drawn_copies(soup)
    for dialog in () if soup.script else soup.select("dialog:not([open])"):
        dialog["hidden"] = ""
    for mark in soup.select("a[id^=cmnt]:not([id^=cmnt_ref])"):  # a comment in Google Docs
        (mark.find_parent("div") or mark.parent or mark)["hidden"] = ""
    linked, is_partial = (style, False) if style else linked_styles(soup, asides.figures.file)
    sheet = linked + "".join(each.string or "" for each in soup.find_all("style"))
    known = inline_styles(soup, sheet)
    doubts = [MASKED.format("")] * mark_covered(soup)
    # The page's own colour is known only if no rule that is not followed here may set it.
    is_themed = is_partial or _THEME.search(sheet)
    grounds = {id(soup): None if is_themed else WHITE}
    for element, outer in [(each, id(each.parent)) for each in soup.find_all(True)]:
        attributes = {k: " ".join(map(str, element.get_attribute_list(k))) for k in element.attrs}
        is_styled_elsewhere = not style and set(attributes.get("class", "").split()) - known
        ground = None if is_styled_elsewhere else grounds[outer]
        grounds[id(element)] = ground_of(attributes, ground)
        _wrap_if_marked(element, attributes, ground)
    for label in soup.select("label:has(+ label)"):  # choices that only CSS sets apart
        label.append(" ")
    for element in soup.find_all("input"):
        element.replace_with(input_text({key: str(value) for key, value in element.attrs.items()}))
    for element in soup.find_all("select"):
        options = element.select("option[selected]") or element.select("option")
        if not element.find_parent(["header", "footer", "aside"]) and len(options) <= MAX_OPTIONS:
            choices = filter(None, (each.get_text(strip=True) for each in options))
            element.replace_with(f"({' / '.join(choices)})")
    soup.smooth()
    apply_styles(soup)
    write_formulas(soup, problems)
    for element in soup.select(_FURNITURE):
        element.decompose()
    for literal in soup.select("span.literal"):  # docutils
        literal.name = "code"
    gather_footnotes(soup)
    for wrapper in reversed(soup.find_all(ASIDE)):
        _set_aside(wrapper, asides)
    doubts += [WHITE_TEXT] * has_white_answer(soup)
    root = soup.select_one("main, [role=main]") or soup
    _describe_media(root, asides, problems)
    anchors = {}
    for heading in root.select("h1, h2, h3, h4, h5, h6"):
        section = heading.parent if heading.parent and heading.parent.name == "section" else heading
        if anchor := heading.get("id") or section.get("id"):
            anchors[" ".join(heading.get_text().split())] = str(anchor)
    if first := root.find("h1"):
        title = first.get_text()  # <title> tends to carry the site's name too
    text = plain(convert(root))
    return PageDraft(text, title, fields=fields, anchors=anchors, problems=problems, doubts=doubts)


def _describe_media(root: Tag, asides: Asides, problems: list[str]) -> None:
    for image in root.find_all("img"):
        alt = None if image.get("alt") is None else str(image["alt"])
        is_ornament = alt == "" and not image.find_parent("figure")
        image.replace_with(
            "" if is_ornament else asides.figures.linked(str(image.get("src", "")), alt)
        )
    for drawing in root.find_all("svg"):  # one with no words is taken for an icon
        words = "; ".join(
            each.get_text(" ") for each in drawing.select("desc, text, foreignobject")
        )
        drawing.replace_with(words.strip() and asides.figures.unshown(words))
    for frame in root.select("iframe[src], embed[src], object[data], video[src], audio[src]"):
        address = str(frame.get("src") or frame.get("data"))
        address = address if address.startswith("http") else ""
        problems.append("it embeds videos or other pages, which are not read")
        about = " ".join(f"{frame.get('title', '')} {address[:300]}".split())
        frame.replace_with(about and f"(Embedded: {about})")


def _wrap_if_marked(element: Tag, attributes: dict[str, str], ground: str | None) -> None:
    # What is within it may set the colour, the background or the size anew.
    if (
        element.find(style=_RESTYLED)
        if "color" in attributes or _RESTYLED.search(attributes.get("style", ""))
        else None
    ):
        attributes = attributes | {"style": _RESTYLED.sub("x:", attributes.get("style", ""))}
        attributes.pop("color", None)
    classes = attributes.get("class", "")
    if re.fullmatch(r"h[1-6]", element.name) and (prefix := heading_prefix(classes.split())):
        element.insert(0, prefix)  # it must stay, for its whole section to be recognised
    elif classes == "notes" and element.find("h1"):
        pass  # lecture notes, not a speaker's
    elif "solution" in classes and (label := element.find(True)) and _is_hint(label):
        label.name = "b"  # such boxes all have one class, and only their labels tell them apart
    elif kind := kind_of_element(element.name, attributes, ground):
        _wrap(element, kind)
    elif element.name in ("summary", "legend") or _CAPTION.search(classes):
        kind = kind_of_label(element.get_text(" ", strip=True))
        if kind and element.parent:
            _wrap(element.parent, kind)


def _is_hint(label: Tag) -> bool:
    words = label.get_text(" ", strip=True)
    return label.name == "button" and bool(HINT.search(words)) and not kind_of_name(words)


def _wrap(element: Tag, kind: Mark) -> None:
    wrapper = Tag(name=ASIDE, attrs={"kind": kind})
    if element.name in ("tr", "thead", "tbody", "tfoot"):
        for child in element.find_all(True, recursive=False):
            _wrap(child, kind)
    elif element.name in ("td", "th", "li", "body", "html"):  # which must stay where they are
        wrapper.extend(list(element.contents))
        element.append(wrapper)
    else:
        # A link or an emphasis around nothing else goes with it.
        while (outer := element.parent) and outer.name in _INLINE and len(outer.contents) == 1:
            element = outer
        element.wrap(wrapper)


def _set_aside(wrapper: Tag, asides: Asides) -> None:
    _describe_media(wrapper, asides, [])
    text = wrapper.get_text() if wrapper.find_parent("pre") else convert(wrapper)
    token = asides.mark(cast(Mark, wrapper["kind"]), plain(text).strip("\n"))
    wrapper.clear()
    wrapper.name, wrapper.string = "div" if text.startswith("\n") else "span", token
