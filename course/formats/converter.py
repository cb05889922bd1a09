"""HTML to Markdown, with what markdownify would lose: indices, list numbers and merged cells."""

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from tutorium.course.formats.notation import in_font, numeral, script
from tutorium.course.formats.tables import MAX_SPAN, Cell, table

ASIDE = "tutorium-aside"  # the element around what may not be for learners
SECTION_CHARS = 1000  # a cell with a heading and more text than this is a part of the page
INNER_CHARS = 300  # a table with no more text than this is a part of the cell that holds it

_SHIFT = re.compile(
    r"vertical-align\s*:\s*(su[pb])|relative;\s*top:\s*(-?)0?\.[2-6]\d*em", re.IGNORECASE
)
_FONT = re.compile(r"font-family\s*:\W*([\w ]+)", re.IGNORECASE)
_LIST_STYLES = {
    "lower-alpha": "a",
    "lower-latin": "a",
    "upper-alpha": "A",
    "upper-latin": "A",
    "lower-roman": "i",
    "upper-roman": "I",
}


def apply_styles(soup: BeautifulSoup) -> None:
    """Editors such as Google Docs raise or strike text, or set a symbol font, by CSS alone."""
    for element in soup.find_all(style=re.compile("line-through")) + soup.find_all("strike"):
        struck = Tag(name="s")
        struck.extend(list(element.contents))
        element.append(struck)
    for element in soup.find_all(["span", "font"]):
        style = str(element.get("style", ""))
        if shift := _SHIFT.search(style):
            element.name = (shift[1] or ("sup" if shift[2] else "sub")).lower()
        font = str(element.get("face") or "".join(_FONT.findall(style)[:1]))
        for text in element.find_all(string=True) if in_font("a", font) != "a" else ():
            text.replace_with(in_font(text, font))


def gather_footnotes(root: Tag) -> None:
    """Each goes after the paragraph that cites it, to be found and to be hidden with that."""
    for link in root.find_all("a"):  # a book says what is a footnote's mark, and raises it by CSS
        is_mark = "noteref" in f"{link.get('role')} {link.get('epub:type')}"
        if is_mark and not link.sup and not link.find_parent("sup"):
            link.wrap(Tag(name="sup"))
    listed = root.select("li[id], aside[id]")
    notes = {str(each["id"]): each for each in listed if not each.find_parent(ASIDE)}
    last: dict[int, Tag] = {}
    for link in root.select("sup > a[href^='#'], a[href^='#']:has(> sup)"):
        blocks = link.find_parents(["table", "p", "li", "dd", "h1", "h2", "h3", "h4", "h5", "h6"])
        note = notes.pop(str(link["href"])[1:], None)
        if note and blocks and not any(each is note for each in link.parents):
            for back in note.select("a[href^='#']"):
                back.replace_with(back.get_text().strip(" ↑↩\ufe0e"))
            block = next((each for each in reversed(blocks) if each.name == "table"), blocks[0])
            (note.p or note).insert(0, f"[{link.get_text().strip('[] ')}] ")
            note.name = "div"
            if aside := link.find_parent(ASIDE):
                aside.append(note)
            else:
                last.get(id(block), block).insert_after(note)
                last[id(block)] = note


def convert(root: Tag) -> str:
    for inner in reversed(root.select("td table, th table")):
        _flatten(inner)
    for element in root.find_all("table"):
        if _is_layout(element):
            for part in (*_own(element, "td", "th", "tr"), element):
                part.name = "div"
    for numbered in root.find_all("ol"):
        _number(numbered)
    return str(_Converter().convert_soup(root))


def _flatten(inner: Tag) -> None:
    """Markdown has no table within a table, and the outer one must keep its columns."""
    outer = inner.find_parent("table")
    if outer is None or len(inner.get_text()) > INNER_CHARS or inner.select_one("table"):
        return
    if sum(len(row.find_all(["td", "th"], recursive=False)) > 1 for row in _own(outer, "tr")) > 1:
        for y, row in enumerate(inner.find_all("tr")):
            for x, cell in enumerate(row.find_all(["td", "th"])):
                cell.insert(0, " / " if x else "; " * bool(y))
        for part in (*inner.find_all(["td", "th", "tr", "p"]), inner):
            part.name = "div" if part is inner else "span"


def _is_layout(element: Tag) -> bool:
    """Whether a table only frames or places text, which then must keep its headings and lines."""
    has_listing = any("\n" in code.get_text().strip() for code in element.find_all("pre"))
    if element.get("role") == "presentation" or element.find("table") or has_listing:
        return True
    rows = [row.find_all(["td", "th"]) for row in element.find_all("tr")]
    is_grid = len(rows) > 1 and max(map(len, rows)) > 1
    sections = [cell for row in rows for cell in row if cell.select_one("h1, h2, h3, h4")]
    if is_grid:
        return any(len(cell.get_text()) > SECTION_CHARS for cell in sections)
    is_box = all(len(row) == 1 for row in rows) and bool(
        element.select_one("p ~ p, p ~ ul, p ~ ol")
    )
    return is_box or bool(sections or element.pre)


def _own(parent: Tag, *names: str) -> list[Tag]:
    """Its descendants, but not those of a table or list within it."""
    found = parent.find_all(names)
    return [each for each in found if each.find_parent(parent.name) is parent]


def _integer(element: Tag, attribute: str, default: int) -> int:
    given = re.match(r"\s*-?[0-9]{1,9}", str(element.get(attribute, "")))
    return int(given[0]) if given else default


def _number(numbered: Tag) -> None:
    items = [item for item in _own(numbered, "li") if item.find_parent(["ol", "ul"]) is numbered]
    look = f"{numbered.get('style')} {numbered.get('class')}"
    named = (
        first
        for name, first in _LIST_STYLES.items()
        if name in look or name.replace("-", "") in look
    )
    style = next(named, str(numbered.get("type", "1")))
    step = -1 if numbered.has_attr("reversed") else 1
    number = _integer(numbered, "start", 1 if step > 0 else len(items))
    for item in items:
        number = _integer(item, "value", number)
        item["data-marker"] = f"{numeral(number, style)}."
        number += step


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        super().__init__(heading_style="ATX", escape_underscores=False, escape_asterisks=False)

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if str(el.get("href")).startswith("#"):  # it leads nowhere from a passage
            return text
        return str(super().convert_a(el, text, parent_tags))  # type: ignore[misc]

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if el.select_one("a[href*='#']") or (el.parent and el.parent.name == "a"):  # a footnote's
            return f"[{el.get_text().strip('[] ')}]" if el.get_text().strip() else ""
        following = el.next_sibling.get_text() if el.next_sibling else ""
        return script(
            "^" if el.name == "sup" else "_", re.sub(r"^(\*+)(.+)\1$", r"\2", text), following
        )

    convert_sub = convert_sup

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        marker = f"{el.get('data-marker', '-')} "
        return (
            text.strip()
            and marker + re.sub(r"\n(?=.)", "\n" + " " * len(marker), text.strip()) + "\n"
        )

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "table" in parent_tags:
            return text.strip() and f" `{text.strip()}` "
        return str(super().convert_pre(el, text, parent_tags))  # type: ignore[misc]

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        el["data-text"] = text
        return "" if "table" in parent_tags else f" {text} "

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n{table(_cells(el))}\n\n"  # `text` is its caption


def _cells(element: Tag) -> Iterator[Cell]:
    rows = [row.find_all(["td", "th"]) for row in element.find_all("tr")]
    covered: dict[int, int] = {}  # each column, and the first row in which it is free
    for y, row in enumerate(rows or [element.find_all(["td", "th"])]):
        x = 0
        for cell in row:
            while covered.get(x, 0) > y:
                x += 1
            down = max(0, _integer(cell, "rowspan", 1)) or len(rows)
            across = min(max(1, _integer(cell, "colspan", 1)), MAX_SPAN)
            yield Cell(y, x, str(cell.get("data-text", "")), down, across)
            covered |= dict.fromkeys(range(x, x + across), y + down)
            x += across
