"""OpenDocument's text as HTML. An element that is not known here gives the text within it."""

import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from typing import Any

from lxml import etree

from tutorium.course.document import Mark
from tutorium.course.formats.notation import in_font
from tutorium.course.formats.office.parts import UNREAD_OBJECTS, name_of, parse
from tutorium.course.formats.opendocument.styles import Styles, get, marker
from tutorium.course.formats.sheets import MAX_COLUMNS
from tutorium.course.visibility.labels import first_kind

_SILENT = re.compile(r"annotation|tracked-changes|forms|.*-decls|.*-source|number|title|desc|notes")
_ROW_GROUPS = ("table-header-rows", "table-rows", "table-row-group")


def repeats(element: Any, what: str) -> int:
    return int(get(element, f"number-{what}", "1"))


def rows_of(table: Any) -> Iterator[Any]:
    for child in table:
        if name_of(child) == "table-row":
            yield child
        elif name_of(child) in _ROW_GROUPS:
            yield from rows_of(child)


class HtmlWriter:
    def __init__(self, archive: zipfile.ZipFile, styles: Styles, *, is_deck: bool) -> None:
        self._is_deck = is_deck
        self.problems: list[str] = []
        self._notes: list[str] = []  # the footnotes of the paragraph that is being written
        self._archive = archive
        self.styles = styles
        self._headings: dict[int, int] = {}
        self._lists: dict[str, dict[int, int]] = defaultdict(dict)  # by id, and by style's name
        self._open: list[tuple[str, dict[int, int]]] = []  # each list's style and counts

    def kind(self, element: Any) -> Mark | None:
        is_paragraph = name_of(element) in ("p", "h")
        fields = element.iter("{*}hidden-paragraph") if is_paragraph else ()
        return first_kind(kind for each in (element, *fields) for kind in self.styles.kinds(each))

    def inside(self, element: Any) -> str:
        parts = [escape(element.text or "")]
        for child in element:
            parts += [self.write(child), escape(child.tail or "")]
        return "".join(parts)

    def write(self, element: Any) -> str:
        if _SILENT.fullmatch(name_of(element)):
            return ""
        if not (kind := self.kind(element)):
            return self._write(element)
        outer, self._notes = self._notes, []
        written = self._write(element) + "".join(self._notes)
        self._notes = outer
        tag = "div" if re.search("<(?:p|h[1-6]|ul|table|div|pre)>", written) else "span"
        return f'<{tag} class="{kind}">{written}</{tag}>'

    def _write(self, element: Any) -> str:
        match name := name_of(element):
            case "p" | "h":
                outer, self._notes = self._notes, []
                written = self._paragraph(element) + "".join(self._notes)
                self._notes = outer
                return written
            case "span":
                return self._styled(element)
            case "a":
                return f'<a href="{escape(get(element, "href"))}">{self.inside(element)}</a>'
            case "s" | "tab":
                return " " * min(200, int(get(element, "c", "4" if name == "tab" else "1")))
            case "line-break":
                return "<br>"
            case "list":
                return self._list(element)
            case "table":
                return f"<table>{''.join(map(self._row, rows_of(element)))}</table>"
            case "note":
                mark = escape(element.findtext("{*}note-citation") or "")
                body = "".join(map(self.inside, element.iterfind("{*}note-body")))
                self._notes.append(f'<ul><li data-marker="[{mark}]">{body}</li></ul>')
                return f"[{mark}]"
            case "control":
                controls = element.getroottree().iterfind(".//{*}form/*")
                control = next(
                    (c for c in controls if get(c, "id") == get(element, "control")), None
                )
                if control is not None and name_of(control) in ("checkbox", "radio"):
                    is_set = (
                        get(control, "current-state") == "checked"
                        or get(control, "current-selected") == "true"
                    )
                    return escape(f"{'☒' if is_set else '☐'} {get(control, 'label')}")
                return escape(get(control, "current-value"))
            case "frame":
                return self._frame(element)
        return self.inside(element)

    def _paragraph(self, element: Any) -> str:
        names = self.styles.names(element)
        if "Title" in names:
            return f"<h1>{self.inside(element)}</h1>"
        if name_of(element) == "p":
            is_code = not {"Preformatted Text", "Source Code", "Code"}.isdisjoint(names)
            return (
                f"<pre>{self.inside(element)}</pre>"
                if is_code
                else f"<p>{self._styled(element)}</p>"
            )
        level = int(get(element, "outline-level", "1"))
        number = ""
        if not self._open and get(element, "is-list-header") != "true":
            number = marker(self.styles.outline, self._headings, level, get(element, "start-value"))
        return f"<h{min(level, 6)}>{escape(number)} {self.inside(element)}</h{min(level, 6)}>"

    def _styled(self, element: Any) -> str:
        font = self.styles.value(element, "font-name").rstrip("1")
        if len(element) == 0:
            element.text = in_font(element.text or "", font)
        text = self.inside(element)
        height = self.styles.value(element, "text-position")
        if not re.match(r"0%|$", height):
            tag = "sub" if height.startswith(("sub", "-")) else "sup"
            return f"<{tag}>{text}</{tag}>"
        if self.styles.is_struck(element):
            return f"<s>{text}</s>"
        is_bold = self.styles.value(element, "font-weight") == "bold" and "<p" not in text
        return f"<b>{text}</b>" if is_bold else text

    def _list(self, element: Any) -> str:
        style = get(element, "style-name")
        if self._open:
            style, counts = style or self._open[-1][0], self._open[-1][1]
        else:
            goes_on = get(element, "continue-numbering") == "true"
            earlier = get(element, "continue-list") or (f" {style}" if goes_on else "")
            # Impress begins a new list at each change of style, and numbers on regardless.
            above = element.getprevious()
            if self._is_deck and above is not None and name_of(above) == "list":
                earlier = f" {get(above, 'style-name')}"
            counts = self._lists[earlier] if earlier else {}
            self._lists[get(element, "id")] = self._lists[f" {style}"] = counts
        self._open.append((style, counts))
        look = self.styles.outline if style == "Outline" else self.styles.list_style(style)
        items = []
        start = get(element, "start-value")  # Pandoc's place for it
        for item in element:
            # An item that only holds a deeper list shows no number of its own.
            if name_of(item) != "list-item" or not len(item) or name_of(item[0]) == "list":
                items.append(self.inside(item))
                continue
            mark = escape(marker(look, counts, len(self._open), get(item, "start-value", start)))
            start = ""
            body = self.inside(item)
            if name_of(item[0]) == "h":
                items.append(body.replace(">", f">{mark}", 1))
            else:
                items.append(f'<li data-marker="{mark or "-"}">{body}</li>')
        self._open.pop()
        return f"<ul>{''.join(items)}</ul>"

    def _row(self, row: Any) -> str:
        cells = []
        for cell in row.iterfind("{*}table-cell"):
            spans = repeats(cell, "rows-spanned"), repeats(cell, "columns-spanned")
            written = '<td rowspan="{}" colspan="{}">'.format(*spans) + f"{self.inside(cell)}</td>"
            cells += [written] * min(repeats(cell, "columns-repeated"), MAX_COLUMNS)
        return f"<tr class='{self.kind(row) or ''}'>{''.join(cells[:MAX_COLUMNS])}</tr>"

    def _frame(self, frame: Any) -> str:
        """Its children are forms of one thing, the best first."""
        about = frame.findtext("{*}desc") or frame.findtext("{*}title")
        for child in frame:
            if name_of(child) in ("text-box", "table"):
                return f"<div>{self.write(child)}</div>"
            if name_of(child) == "image":
                return f'<img alt="{escape(about)}">' if about else "<img>"
            if name_of(child).startswith("object"):
                return self._object(child)
        return ""

    def _object(self, element: Any) -> str:
        name = posixpath.normpath(f"{get(element, 'href')}/content.xml")
        root = parse(self._archive.read(name)) if name in self._archive.NameToInfo else element
        for formula in root.iter("{*}math"):
            etree.strip_elements(formula, "{*}annotation")  # in LibreOffice's own language
            formula.attrib.pop("display", None)
            return str(etree.tostring(formula, encoding=str, with_tail=False))
        for chart in root.iterfind(".//{*}chart/{*}chart"):
            titles = "; ".join(" ".join(each.itertext()).strip() for each in chart.iter("{*}title"))
            data = "".join(map(self.write, chart.iter("{*}table")))
            return f"<p>(Chart: {escape(titles)})</p>{data}"
        self.problems.append(UNREAD_OBJECTS)
        return ""
