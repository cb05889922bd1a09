"""HTML pages, and the HTML that other readers' libraries give."""

import re
import warnings

from bs4 import BeautifulSoup, Comment, Tag, UnusualUsageWarning

from tutorium.course.formats import PageDraft
from tutorium.course.formats.converter import (
    apply_styles,
    convert,
    gather_footnotes,
    hide_by_class,
)
from tutorium.course.formats.formulas import drop_drawn_copies, write_formulas
from tutorium.course.formats.marks import plain
from tutorium.course.formats.notation import UNREAD_PICTURES, picture
from tutorium.course.formats.source import without_marked
from tutorium.course.formats.tags import element_kinds
from tutorium.course.visibility.labels import Censor, heading_prefix, kind_of_label

warnings.filterwarnings("ignore", category=UnusualUsageWarning)

_FURNITURE = (
    "title, script, style, template, noscript, nav, select, button, body > footer,"
    " [role=navigation], [role=search], [role=contentinfo], a.headerlink, a.anchor, .system-message"
)
_CAPTION = re.compile(r"admonition-title|callout-title|callout-header|card-header|panel-heading")


def to_markdown(html: str, problems: list[str]) -> str:
    soup = BeautifulSoup(html, "lxml")
    write_formulas(soup, problems)
    return convert(soup).strip()


def read(text: str, censor: Censor, extension: str = "html", style: str = "") -> PageDraft:
    """`style` is CSS that the page links to."""
    if extension == "xhtml":  # to HTML, <title/> is a title that never ends
        text = re.sub(r"<(title|script|style|a|span|div)\b([^<>]*)/>", r"<\1\2></\1>", text)
    soup = BeautifulSoup(without_marked(text, censor), "lxml")
    fields = {
        str(meta["name"]).lower(): str(meta["content"])
        for meta in soup.select("meta[name][content]")
    }
    title = soup.title.get_text() if soup.title else None
    for comment in soup.find_all(string=lambda node: isinstance(node, Comment)):
        comment.extract()
    problems: list[str] = []
    drop_drawn_copies(soup)
    hide_by_class(soup, style)
    for element in soup.find_all(True):
        if not element.decomposed and (hidden := _hidden_part(element, censor)):
            hidden.decompose()
    apply_styles(soup, style)
    write_formulas(soup, problems)
    for element in soup.select(_FURNITURE):
        element.decompose()
    for literal in soup.select("span.literal"):  # docutils
        literal.name = "code"
    root = soup.select_one("main, [role=main]") or soup
    _describe_media(root, problems)
    gather_footnotes(root)
    anchors = {}
    for heading in root.select("h1, h2, h3, h4, h5, h6"):
        section = heading.parent if heading.parent and heading.parent.name == "section" else heading
        if anchor := heading.get("id") or section.get("id"):
            anchors[" ".join(heading.get_text().split())] = str(anchor)
    if first := root.find("h1"):
        title = first.get_text()  # <title> tends to carry the site's name too
    return PageDraft(plain(convert(root)), title, fields, anchors, problems)


def _describe_media(root: Tag, problems: list[str]) -> None:
    for image in root.find_all("img"):
        if image.get("alt") is None:  # an empty one says that the picture is an ornament
            problems.append(UNREAD_PICTURES)
        image.replace_with(picture(str(image.get("alt", ""))))
    for drawing in root.find_all("svg"):
        labels = drawing.select("desc, text, foreignobject")
        drawing.replace_with(picture("; ".join(each.get_text(" ") for each in labels)))
    for frame in root.select("iframe[src], embed[src], object[data], video[src], audio[src]"):
        address = str(frame.get("src") or frame.get("data"))
        address = address if address.startswith("http") else ""
        problems.append("it embeds videos or other pages, which are not read")
        about = " ".join(f"{frame.get('title', '')} {address[:300]}".split())
        frame.replace_with(about and f"(Embedded: {about})")


def _hidden_part(element: Tag, censor: Censor) -> Tag | None:
    attributes = {key: " ".join(map(str, element.get_attribute_list(key))) for key in element.attrs}
    if re.fullmatch(r"h[1-6]", element.name):
        # It must stay, for its whole section to be recognised.
        element.insert(0, heading_prefix(attributes.get("class", "").split()))
        return None
    if attributes.get("class") == "notes" and element.find("h1"):
        return None  # lecture notes, not a speaker's
    if censor.hides(*element_kinds(element.name, attributes)):
        return element
    is_caption = element.name in ("summary", "legend") or _CAPTION.search(
        attributes.get("class", "")
    )
    if is_caption and censor.hides(kind_of_label(element.get_text(" ", strip=True))):
        return element.parent
    return None
