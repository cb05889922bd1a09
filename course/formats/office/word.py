"""Word documents. mammoth reads them, once what it would lose has been written out as text, and
what is hidden has been marked. It leaves out comments and deleted text by itself."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import mammoth
from lxml import etree

from tutorium.course.document import Mark
from tutorium.course.formats import html
from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.colours import SMALLEST_POINTS, WHITE, blends
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.figures import Figures
from tutorium.course.formats.layers import MASKED
from tutorium.course.formats.marks import Asides, plain
from tutorium.course.formats.notation import in_font, picture, prose
from tutorium.course.formats.office import floating, parts
from tutorium.course.formats.office.numbering import LEVELS, Numbering, W, value
from tutorium.course.formats.pandoc import UNREAD_FORMULA
from tutorium.course.visibility.labels import first_kind, kind_of_name

_STYLE_MAP = """
p[style-name='Title'] => h1:fresh
p[style-name='Code'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
r.AsideSolutions => span.solutions
r.AsideNotes => span.notes
r.AsideHidden => span.hidden
"""
# Stand-ins for the white space that HTML would collapse. Unicode keeps them free for such use.
_SPACE, _NEWLINE = "\ufdd0", "\ufdd1"
_KIND = "aside"  # an attribute of ours, which holds for all within its element
_OFF = (None, "0", "false", "off")


def read(data: bytes, asides: Asides) -> PageDraft:
    problems: list[str] = []
    with open_archive(data) as archive:
        main = parts.main_part(archive, "document")
        styles = _Styles(main)
        bodies = [main, *main.all_related("footnotes", "endnotes")]
        margins = list(main.all_related("header", "footer"))
        is_masked, overdrawn = _mark_shapes(main.root)
        for part in bodies + margins:
            _mark(part.root, styles)
            _write_runs(part.root, styles)
        for element, text in list(parts.equations([part.root for part in bodies], problems)):
            element.getparent().replace(element, _run(text, _kind(element)))
        for part in bodies:
            _write_drawings(part, asides.figures, overdrawn, problems)
            _write_paragraphs(part.root, styles)
            _fill_rows(part.root)
            for run in part.root.iter(f"{W}r"):
                if kind := _kind(run):
                    _set(run, "rStyle", f"Aside{kind.title()}")
        package = _package(archive, bodies)
    draft = html.read(mammoth.convert_to_html(package, style_map=_STYLE_MAP).value, asides)
    text = _spaced(draft.text, asides)
    draft.text = "\n\n".join([text, *(line for line in _margin_lines(margins) if line not in text)])
    draft.problems += problems
    draft.doubts += [MASKED.format("")] * is_masked
    return draft


def _spaced(text: str, asides: Asides) -> str:
    asides.rewrite(text, lambda block: _spaced(block, asides))
    return re.sub(rf"\n\n(?={_SPACE})", "\n", text).replace(_SPACE, " ").replace(_NEWLINE, "\n")


def _package(archive: zipfile.ZipFile, changed: list[parts.Part]) -> io.BytesIO:
    """Without its numbering, so that mammoth adds no numbers of its own."""
    roots = {part.name: part.root for part in changed}
    with zipfile.ZipFile(package := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            if name in roots:
                copy.writestr(name, etree.tostring(roots[name]))
            elif re.search(r"(\.rels|styles\d*\.xml|Types\]\.xml)$", name):
                copy.writestr(name, archive.read(name))
    return package


class _Styles:
    def __init__(self, main: parts.Part) -> None:
        found = (
            style for part in main.all_related("styles") for style in part.root.iter(f"{W}style")
        )
        self._by_id = {style.get(f"{W}styleId"): style for style in found}
        self._chains: dict[str | None, list[Any]] = {}
        # A picture or a shape behind the text may be of any colour.
        backdrop = (
            "//*[local-name()='background' or @behindDoc='1' or contains(@style, 'z-index:-')]"
        )
        pages = (main, *main.all_related("header"))
        self._paper = None if any(page.root.xpath(backdrop) for page in pages) else WHITE
        numbering = next(main.all_related("numbering"), None)
        self.numbering = Numbering(numbering.root if numbering else etree.Element("none"))

    def of(self, element: Any) -> list[Any]:
        """The style of a paragraph or a run, then those on which it is based."""
        tag = parts.name_of(element)
        id = first = value(element, f"{tag}Pr", f"{tag}Style")
        if first not in self._chains:
            chain = self._chains[first] = []
            while id in self._by_id and self._by_id[id] not in chain:
                chain.append(self._by_id[id])
                id = value(chain[-1], "basedOn")
        return self._chains[first]

    def value(self, element: Any, *path: str) -> str | None:
        values = (value(each, *path) for each in (element, *self.of(element)))
        return next((each for each in values if each is not None), None)

    def kinds(self, element: Any) -> Iterator[Mark | None]:
        yield from (kind_of_name(value(style, "name") or "") for style in self.of(element))
        yield None if self.value(element, "rPr", "vanish") in _OFF else "hidden"
        if parts.name_of(element) == "r" and element.find(f"{W}t") is not None:
            size = self._inherited(element, "sz") or ""
            is_tiny = size.isdigit() and int(size) < 2 * SMALLEST_POINTS
            ink = self._inherited(element, "color")
            yield "hidden" if is_tiny or self._blends(ink, element) else None

    def _inherited(self, run: Any, name: str) -> str | None:
        paragraph = next(run.iterancestors(f"{W}p"), run)
        return self.value(run, "rPr", name) or self.value(paragraph, "rPr", name)

    def _blends(self, ink: str | None, run: Any) -> bool:
        if (marker := self._inherited(run, "highlight")) not in (None, "none"):
            return blends(ink if ink not in (None, "auto") else "black", marker)
        for element in (run, *run.iterancestors()) if ink not in (None, "auto") else ():
            name = parts.name_of(element)
            for holder in (element, *self.of(element)) if name in ("r", "p", "tc", "tbl") else ():
                shading = holder.find(f"{W}{name}Pr/{W}shd")
                if shading is not None and shading.get(f"{W}val") not in ("clear", "nil"):
                    return False  # a pattern
                if shading is not None and shading.get(f"{W}fill", "auto") != "auto":
                    return blends(ink, shading.get(f"{W}fill"))
            shaded = (style.find(f".//{W}shd") for style in self.of(element) * (name == "tbl"))
            if name in ("txbxContent", "hdr", "ftr") or any(each is not None for each in shaded):
                return False
        return blends(ink, self._paper)


def _mark_shapes(root: Any) -> tuple[bool, set[Any]]:
    """Whether text may be covered, and the blocks whose pictures may be."""
    is_masked, overdrawn = False, set[Any]()
    for stack in floating.stacks(root):
        is_masked = is_masked or stack.has_masked_text()
        for shape in filter(stack.is_unseen, stack.layers):
            is_alone = parts.name_of(shape.getparent()) == "graphicData"
            (next(shape.iterancestors(f"{W}r")) if is_alone else shape).set(_KIND, "hidden")
    for anchor in root.iter("{*}anchor"):
        if anchor.find("*[@hidden='1']") is not None:
            next(anchor.iterancestors(f"{W}r")).set(_KIND, "hidden")
        elif anchor.get("behindDoc") in _OFF and anchor.find(".//{*}wsp") is not None:
            overdrawn.update(*map(floating.around, anchor.iterancestors(f"{W}p")))
    return is_masked, overdrawn


def _mark(root: Any, styles: _Styles) -> None:
    for element in root.xpath("//*[local-name()='del' or local-name()='moveFrom'][*]"):
        element.getparent().remove(element)
    for element in root.iter(f"{W}p", f"{W}r", "{*}oMath"):
        kinds = [*styles.kinds(element)]
        if parts.name_of(element) == "oMath":
            vanish = element.find(f".//{W}vanish")
            kinds = [None if vanish is None or vanish.get(f"{W}val", "") in _OFF else "hidden"]
        if kind := first_kind(kinds) or _kind(element):
            element.set(_KIND, kind)


def _kind(element: Any) -> str:
    kinds = (each.get(_KIND) for each in (element, *element.iterancestors()))
    return next(filter(None, kinds), "")


def _run(text: str, kind: str = "") -> Any:
    run = etree.Element(f"{W}r", {_KIND: kind})
    etree.SubElement(run, f"{W}t").text = text
    return run


def _set(element: Any, name: str, to: str) -> None:
    """Give a paragraph or a run a property."""
    holder = element.find(f"{element.tag}Pr")
    if holder is None:
        element.insert(0, holder := etree.Element(f"{element.tag}Pr"))
    holder.insert(0, etree.Element(W + name, {f"{W}val": to}))


def _write_runs(root: Any, styles: _Styles) -> None:
    for run in root.iter(f"{W}r"):
        if shift := styles.value(run, "rPr", "vertAlign"):
            is_note = run.find(f"{W}footnoteReference") is not None
            _set(run, "vertAlign", "baseline" if is_note else shift)
        if any(styles.value(run, "rPr", name) not in _OFF for name in ("strike", "dstrike")):
            _set(run, "strike", "true")
        fonts = run.find(f"{W}rPr/{W}rFonts")
        for text in run.iterchildren(f"{W}t") if fonts is not None else ():
            text.text = in_font(text.text or "", fonts.get(f"{W}ascii", ""))
    for choice in list(root.iter(f"{W}ddList")):  # a form's list shows the entry that was chosen
        entries = [each.get(f"{W}val", "") for each in choice.iterfind(f"{W}listEntry")]
        run = next(choice.iterancestors(f"{W}r"))
        run.addprevious(_run("".join(entries[int(value(choice, "result") or 0) :][:1]), _kind(run)))
    for name, known in (("cr", "br"), ("ptab", "tab")):
        for element in root.iter(W + name):
            element.tag = W + known
    wrappers = ("fldSimple", "dir", "bdo", "ruby", "rubyBase", "rt")
    etree.strip_tags(root, *(W + name for name in wrappers))


def _write_drawings(
    part: parts.Part, figures: Figures, overdrawn: set[Any], problems: list[str]
) -> None:
    """What a text box, a diagram or a chart says comes after the paragraph that it hangs from."""
    etree.strip_tags(part.root, "{*}oMathPara")
    if part.root.find(f".//{W}altChunk") is not None:
        problems.append("it has parts in another format that are not read; save it again in Word")
    for drawing in reversed(list(part.root.iter(f"{W}drawing", f"{W}pict", f"{W}object"))):
        blocks = [block for box in drawing.iter(f"{W}txbxContent") for block in box]
        for graphic in drawing.iter("{*}graphicData"):
            for text in parts.graphic(graphic, part):
                blocks.append(etree.Element(f"{W}p"))
                spaced = text.replace("\n", _NEWLINE).replace("  ", _SPACE * 2)
                blocks[-1].append(_run(spaced, _kind(drawing)))
        about = drawing.xpath(".//*[local-name()='docPr']/@descr | ./*/@alt | ./*/*/@string")
        text = "" if blocks else picture("".join(about[:1]))
        if (embedded := drawing.find(".//{*}OLEObject")) is not None:
            problems.append(parts.UNREAD_OBJECTS)
            text = UNREAD_FORMULA if "Equation" in embedded.get("ProgID", "") else text
        elif not blocks and next(drawing.iter("{*}blip", "{*}imagedata"), None) is not None:
            if drawing.find("*/*[@hidden='1']") is not None:
                text = ""
            elif overdrawn.isdisjoint(drawing.iterancestors(f"{W}p")):
                text = parts.figure(drawing, part, "".join(about[:1]), figures)
            else:
                text = figures.unshown("".join(about[:1]))
        for block in reversed(blocks):
            next(drawing.iterancestors(f"{W}p")).addnext(block)
        drawing.clear()
        drawing.tag, drawing.text = f"{W}t", text + " " * text.endswith("…)")


def _write_paragraphs(root: Any, styles: _Styles) -> None:
    """Their numbers, and the rank of headings whose style is the author's own."""
    margins: list[int] = []  # how wide the markers are of the items that are open
    for paragraph in root.iter(f"{W}p"):
        rank = int(styles.value(paragraph, "pPr", "outlineLvl") or LEVELS)
        is_heading = rank < LEVELS and len("".join(paragraph.itertext(f"{W}t"))) < 300
        style = value(paragraph, "pPr", "pStyle")
        if is_heading and not any(value(each, "name") == "Title" for each in styles.of(paragraph)):
            _set(paragraph, "pStyle", f"Heading{min(rank + 1, 6)}")
        marker, depth = "", 0
        if paragraph.find(f"{W}pPr/{W}rPr/{W}del") is None and _kind(paragraph) != "hidden":
            marker, depth = _marker(paragraph, style, styles)
        if marker and not (is_heading and marker == "-") and any(paragraph.itertext(f"{W}t")):
            del margins[0 if is_heading else depth :]
            paragraph.insert(1, _run(f"{_SPACE * sum(margins)}{marker} "))
            margins += [] if is_heading else [min(len(marker) + 1, 3)]
        else:
            margins.clear()


def _marker(paragraph: Any, style: str | None, styles: _Styles) -> tuple[str, int]:
    id = styles.value(paragraph, "pPr", "numPr", "numId") or ""
    depth = int(
        styles.value(paragraph, "pPr", "numPr", "ilvl") or styles.numbering.level_of(id, style)
    )
    return styles.numbering.next(id, depth), depth


def _fill_rows(root: Any) -> None:
    """A row may begin some columns in."""
    for row in root.iter(f"{W}tr"):
        for _ in range(min(64, int(value(row, "trPr", "gridBefore") or 0))):
            row.insert(0, etree.Element(f"{W}tc"))


def _margin_lines(margins: list[parts.Part]) -> list[str]:
    """Headers and footers, once each and without page numbers."""
    lines = []
    for part in margins:
        for paragraph in part.root.iter(f"{W}p"):
            runs = paragraph.xpath(
                "(./* | ./*/* | ./*/*/* | ./*/*/*/*)[local-name()='t' or local-name()='tab']"
            )
            line = " ".join(plain("".join(e.text or " " for e in runs if not _kind(e))).split())
            if re.search(r"[^\W\d]{5}|\w\w \w\w\w", line):
                lines.append(prose(line))
    return list(dict.fromkeys(lines))
