"""The XML that exports are written in, and the pages that are made from it."""

from collections.abc import Iterable
from datetime import datetime
from html import escape
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tutorium.course.document import LeftOut
from tutorium.course.sources.tree import Tree, spoken


def parse(tree: Tree, path: str) -> Element:
    """Without namespaces, which differ between versions. Raises `LeftOut`.

    Expat fetches no external entity, and stops entities that multiply.
    """
    try:
        if path not in tree:
            raise LeftOut("it is missing")
        root = ElementTree.fromstring(tree[path].content().lstrip())
    except (LeftOut, ElementTree.ParseError, ValueError, LookupError) as error:
        raise LeftOut(f"its export's {path} cannot be read: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def text(element: Element, *paths: str) -> str:
    """The first of these that is not empty."""
    found = (each.text.strip() for path in paths for each in element.iterfind(path) if each.text)
    return next((each for each in found if each and each != "$@NULL@$"), "")


def paragraphs(plain: str) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in plain.splitlines())


def link(address: str) -> str:
    return paragraphs(f"Link: {address}") if address else ""


def dated(dates: Iterable[tuple[str, datetime | None]]) -> str:
    """Lines such as "Due: Friday 22 January 2027 (2027-01-22), 23:59 UTC"."""
    return "\n\n".join(f"{label}: {spoken(when)}" for label, when in dates if when)


def page(body: str) -> str:
    return f'<!doctype html><meta charset="utf-8"><body>{body}</body>'


def seconds(when: datetime | None) -> float | None:
    return when.timestamp() if when else None
