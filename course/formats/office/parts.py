"""What Word and PowerPoint files have in common: their XML, equations, diagrams and charts."""

import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lxml import etree

from tutorium.course.formats.figures import Figures
from tutorium.course.formats.notation import maths
from tutorium.course.formats.pandoc import UNREAD_FORMULA, as_tex
from tutorium.course.formats.tables import table_of_rows

UNREAD_OBJECTS = (
    "it has embedded objects, such as equations in an old format, that are not read; convert them"
)
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"

_MATHS = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")


def parse(xml: bytes) -> Any:
    return etree.fromstring(
        xml, etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    )


def name_of(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


class Part:
    """One XML file of a package, in the usual namespaces and in its newest form only."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.archive = archive
        self.name = name
        self.root = parse(
            _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", archive.read(name))
        )
        for forms in list(self.root.iter("{*}AlternateContent")):
            for chosen in list(forms[0]) if len(forms) else ():
                forms.addprevious(chosen)
            forms.getparent().remove(forms)
        self._relations = relations(archive, name)

    def related(self, id: str | None) -> "Part | None":
        return Part(self.archive, self._relations[id][1]) if id in self._relations else None

    def bytes_of(self, id: str | None) -> bytes | None:
        return self.archive.read(self._relations[id][1]) if id in self._relations else None

    def all_related(self, *kinds: str) -> Iterator["Part"]:
        return (
            Part(self.archive, name) for kind, name in self._relations.values() if kind in kinds
        )


def relations(archive: zipfile.ZipFile, name: str) -> dict[str | None, tuple[str, str]]:
    """By id, the kind and the name of each part that this one refers to."""
    folder, file = posixpath.split(name)
    listing = posixpath.join(folder, "_rels", f"{file}.rels")
    found = {}
    for each in parse(archive.read(listing)) if listing in archive.NameToInfo else ():
        target = posixpath.normpath(posixpath.join("/", folder, each.get("Target", "")))[1:]
        if target in archive.NameToInfo:
            found[each.get("Id")] = each.get("Type", "").rpartition("/")[2], target
    return found


def main_part(archive: zipfile.ZipFile, root_name: str) -> Part:
    name = dict(relations(archive, "").values())["officeDocument"]
    part = Part(archive, name)
    if name_of(part.root) != root_name:
        raise ValueError(f"it holds a {name_of(part.root)}")
    return part


def equations(roots: list[Any], problems: list[str]) -> Iterator[tuple[Any, str]]:
    """Each equation's element, with its text. They are converted together, which is quicker."""
    elements = [each for root in roots for each in root.iter(f"{_MATHS}oMath") if len(each)]
    sources = [etree.tostring(each, encoding=str, with_tail=False) for each in elements]
    for element, tex in zip(elements, as_tex(sources, "omml", problems), strict=True):
        display = name_of(element.getparent()) == "oMathPara"
        yield element, maths(tex, display=display) or UNREAD_FORMULA


def figure(element: Any, owner: Part, description: str, figures: Figures) -> str:
    """The one picture in a drawing, as it is cropped there."""
    blips = list(element.iter("{*}blip"))
    if len(blips) != 1 or next(element.iter("{*}wsp", "{*}sp"), None) is not None:
        return figures.unshown(description)  # something may be drawn over it
    crop = None
    if (cut := blips[0].getparent().find("{*}srcRect")) is not None:
        left, top, right, bottom = (_share(cut.get(side, "0")) for side in "ltrb")
        crop = left, top, 1 - right, 1 - bottom
    return figures.embedded(
        owner.bytes_of(blips[0].get(f"{RELATION}embed")), description or None, crop
    )


def _share(value: str) -> float:
    return float(value[:-1]) / 100 if value.endswith("%") else float(value) / 100_000


def graphic(element: Any, owner: Part) -> list[str]:
    """The paragraphs of the diagram or chart that a `graphicData` element refers to."""
    for link in element.iterchildren("{*}relIds", "{*}chart"):
        if diagram := owner.related(link.get(f"{RELATION}dm")):
            return ["\n".join(_diagram(diagram.root))]
        if chart := owner.related(link.get(f"{RELATION}id")):
            return _chart(chart.root)
    return []


def _words(element: Any) -> str:
    if element is None:
        return ""
    paragraphs = ["".join(t.text or "" for t in p.iter("{*}t")) for p in element.iter("{*}p")]
    return " ".join(paragraphs or [v.text or "" for v in element.iter("{*}v")]).strip()


def _diagram(root: Any) -> Iterator[str]:
    """SmartArt, as the outline from which it is drawn."""
    texts = {point.get("modelId"): _words(point) for point in root.iter("{*}pt")}
    links = [link for link in root.iter("{*}cxn") if link.get("type", "parOf") == "parOf"]
    children = defaultdict(list)
    for link in sorted(links, key=lambda link: int(link.get("srcOrd", 0))):
        children[link.get("srcId")].append(link.get("destId"))

    def outline(id: str, depth: int) -> Iterator[str]:
        if id in texts:
            if text := texts.pop(id):
                yield f"{'  ' * depth}- {text}"
            for child in children[id]:
                yield from outline(child, depth + bool(text))

    below = {link.get("destId") for link in links}
    for id in sorted(texts, key=below.__contains__):
        yield from outline(id, 0)


def _chart(root: Any) -> list[str]:
    """Its titles, and its numbers as a table."""
    titles = [text for title in root.iter("{*}title") if (text := _words(title))]
    header = [""]
    rows: dict[tuple[int, str], dict[int, str]] = defaultdict(dict)
    for column, series in enumerate(root.iter("{*}ser"), 1):
        header.append(_words(series.find("{*}tx")) or "Value")
        names = _points(series, "cat", "xVal")
        for index, value in _points(series, "val", "yVal").items():
            rows[index, names.get(index, "")][column] = value
    body = [
        [name, *(row.get(x, "") for x in range(1, len(header)))] for (_, name), row in rows.items()
    ]
    if not body:  # the kinds of chart that came with Office 2016 keep their data apart
        body = [[point.text or "" for point in level] for level in root.iter("{*}lvl")]
        return [f"(Chart: {'; '.join(titles)})", table_of_rows(zip(*body, strict=False))]
    return [
        f"(Chart: {'; '.join(titles)})" if titles else "(Chart)",
        table_of_rows([header, *body]),
    ]


def _points(series: Any, *names: str) -> dict[int, str]:
    found: dict[int, str] = {}
    for holder in series.iterchildren(*(f"{{*}}{name}" for name in names)):
        is_date = re.search("yy|d.*m|m.*d", holder.findtext(".//{*}formatCode") or "")
        is_share = "%" in (holder.findtext(".//{*}formatCode") or "")
        for point in holder.iter("{*}pt"):
            text = _words(point)
            if holder.find(".//{*}numCache") is not None and re.fullmatch(
                r"-?[\d.]+(E[-+]?\d+)?", text
            ):
                text = _number(float(text), is_date=bool(is_date), is_share=is_share)
            index = int(point.get("idx", 0))
            found[index] = f"{text} {found.get(index, '')}".strip()
    return found


def _number(value: float, *, is_date: bool, is_share: bool) -> str:
    if is_date:
        from openpyxl.utils.datetime import from_excel

        return str(from_excel(value)).removesuffix(" 00:00:00")
    return f"{value * 100:.12g}%" if is_share else f"{value:.12g}"
