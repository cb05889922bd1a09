"""The XML that exports are written in, and the pages that are made from it."""

import posixpath
import re
from collections.abc import Iterator
from html import escape, unescape
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tutorium.course.document import LeftOut
from tutorium.course.sources.tree import Tree, normal

# An attribute's value, or an address that stands in plain text.
_ADDRESS = re.compile(
    r"""\b(?:href|src|data)\s*=\s*(?:"([^"]*)"|'([^']*)')|(@@PLUGINFILE@@/[^\s"'<>]+)""", re.I
)
# How each LMS begins a link to one of the course's files, and where its export keeps them.
_FILE_BASES = [
    (re.compile(r"\$IMS[-_]CC[-_]FILEBASE\$/?"), "/web_resources/"),
    (re.compile(r"@@PLUGINFILE@@/"), ""),
    (re.compile(r"(?:https?://[^/]+)?/content/enforced\d*/[^/]+/"), "/"),
]


def parse(tree: Tree, path: str) -> Element:
    """Raises `LeftOut`."""
    try:
        if path not in tree:
            raise LeftOut("it is missing")
        return parse_xml(tree[path].content())
    except LeftOut as error:
        raise LeftOut(f"its export's {path} cannot be read: {error}") from None


def parse_xml(data: bytes) -> Element:
    """Without namespaces, which differ between versions. Raises `LeftOut`.

    Expat fetches no external entity, and stops entities that multiply.
    """
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise LeftOut(str(error)) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.attrib:
            element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
    return root


def text(element: Element, *paths: str) -> str:
    """The first of these that is not empty."""
    found = (each.text.strip() for path in paths for each in element.iterfind(path) if each.text)
    return next((each for each in found if each and each != "$@NULL@$"), "")


def number(element: Element, tag: str) -> int:
    """0 if there is none."""
    written = text(element, tag)
    return int(written) if re.fullmatch(r"-?[0-9]{1,11}", written) else 0


def paragraphs(plain: str) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in plain.splitlines())


def link(address: str) -> str:
    return paragraphs(f"Link: {address}") if address else ""


def linked_paths(html: str, page: str) -> Iterator[str]:
    """The paths in its export that the page at `page` links to or embeds."""
    for found in _ADDRESS.finditer(html):
        address = unescape(found[1] or found[2] or found[3] or "")
        if quick := re.search(r"[?&]fileId=([^&]+)", address):  # Brightspace's "quicklink"
            address = "/" + quick[1].replace("+", " ")
        address = unquote(re.split(r"[?#]", address)[0])
        for pattern, folder in _FILE_BASES:
            if base := pattern.match(address):
                address = folder + address[base.end() :]
        joined = posixpath.join("/", posixpath.dirname(page), address)
        yield normal(posixpath.normpath(joined).lstrip("/"))
