"""Rich Text Format, by way of HTML. The file holds each automatic number as it was last shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from html import escape
from itertools import groupby

from tutorium.course.document import LeftOut, Mark
from tutorium.course.formats import html
from tutorium.course.formats.colours import SMALLEST_POINTS, WHITE, blends
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.layers import MASKED, Box, Layer, Stack
from tutorium.course.formats.marks import Asides
from tutorium.course.formats.notation import UNREAD_PICTURES, in_font, maths
from tutorium.course.formats.office.parts import UNREAD_OBJECTS
from tutorium.course.formats.pandoc import UNREAD_FORMULA, as_tex
from tutorium.course.visibility.labels import first_kind, kind_of_name

MAX_DEPTH = 500

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?"
    rb"|(?P<bytes>(?:\\'[0-9a-fA-F]{2}|[^\\{}])+)"
    rb"|\\(?P<symbol>.)|(?P<brace>[{}])",
    re.DOTALL,
)
_CHARACTERS = dict.fromkeys(["tab", "emspace", "enspace", "nestcell", "~"], " ")
_CHARACTERS |= {"line": "\n", "emdash": "—", "endash": "–", "bullet": "•", "_": "-"}
_CHARACTERS |= {"lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”"}
_CHARACTERS |= {"\\": "\\", "{": "{", "}": "}"}
_CODE_PAGES = {77: "mac-roman", 128: "cp932", 129: "cp949", 134: "gbk", 136: "big5", 161: "cp1253"}
_CODE_PAGES |= {162: "cp1254", 163: "cp1258", 177: "cp1255", 178: "cp1256", 186: "cp1257"}
_CODE_PAGES |= {204: "cp1251", 222: "cp874", 238: "cp1250"}
_SKIPPED = {
    "colortbl",
    "info",
    "pict",
    "sp",
    "nonshppict",
    "shprslt",
    "mmathPict",
    "xe",
    "tc",
    "nonesttables",
}
_OPTIONAL_BUT_READ = {"footnote", "shpinst", "shppict", "fldinst", "cs"}
_SIDES = (b"left", b"top", b"right", b"bottom")
_NO_MASK = re.compile(rb"\\shpfblwtxt1|fFilled\}\{\\sv0|fillOpacity|\\shptxt")
_COLOUR = re.compile(rb"\\red(\d+) ?\\green(\d+) ?\\blue(\d+)")
_SHADED = re.compile(rb"\\(?:cl)?cbpat[1-9]|\\background|\\shpfblwtxt1")
_MATHS = "http://schemas.openxmlformats.org/officeDocument/2006/math"
_FORMULA = "\ufdd0"  # stands for the next formula


@dataclass
class _Flow:
    """The body, a footnote, a header or a text box."""

    blocks: list[str] = field(default_factory=list)
    runs: list[tuple[str, str]] = field(default_factory=list)  # each with its tag
    cells: list[str] = field(default_factory=list)
    rows: list[list[tuple[int, str, str]]] = field(
        default_factory=list
    )  # right edge, merging, text
    edges: list[tuple[int, str]] = field(default_factory=list)
    merging: str = ""
    cell: str = ""
    asides: list["_Flow"] = field(default_factory=list)  # the open paragraph's notes and boxes


@dataclass
class _Group:
    """What holds between a pair of braces."""

    flow: _Flow
    place: str = "text"  # or "skip", "fonts", "styles", "link" or "maths"
    closing: str = ""  # the tag of the part of a formula that it is
    font: int = 0
    style: int = 0
    character_style: int = -1
    rank: int = 9
    shift: str = ""
    bold: bool = False
    struck: bool = False
    hidden: bool = False
    tiny: bool = False
    ink: int = 0  # in the table of colours, where 0 is none
    marker: int = 0
    in_table: bool = False
    fallback: int = 1  # how many bytes follow a Unicode character, for older readers


def read(data: bytes, asides: Asides) -> PageDraft:
    if not data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rtf"):
        raise LeftOut("it is not RTF")
    parser = _Parser(data)
    page = parser.parse(data)
    written = [escape(maths(tex)) for tex in as_tex(parser.formulas, "omml", parser.problems)]
    page = re.sub(f"{_FORMULA}(\\d+);", lambda n: written[int(n[1])] or UNREAD_FORMULA, page)
    draft = html.read(page.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), asides)
    draft.problems += parser.problems
    layers = dict(enumerate([Layer(has_text=True), *_masks(data)]))
    draft.doubts += [MASKED.format("")] * Stack(layers).has_masked_text()
    return draft


def _masks(data: bytes) -> Iterator[Layer]:
    """The filled rectangles without text that lie in front of the text."""
    for shape in re.sub(rb"\s", b"", data).split(rb"\shpinst")[1:]:
        about = shape.partition(rb"\shprslt")[0]
        sides = [re.search(rb"\\shp%s(-?\d+)" % name, about) for name in _SIDES]
        is_mask = rb"\shpwr3" in about and rb"shapeType}{\sv1}" in about
        if is_mask and all(sides) and not _NO_MASK.search(about):
            yield Layer(Box(*(int(each[1]) / 20 for each in sides if each)), fill="solid")


class _Parser:
    def __init__(self, data: bytes) -> None:
        table = data.partition(rb"\colortbl")[2].partition(b"}")[0].split(b";")
        self._colours = {
            number: "rgb({}, {}, {})".format(*map(int, found.groups()))
            for number, found in enumerate(map(_COLOUR.search, table))
            if found
        }
        self._paper = None if _SHADED.search(data) else WHITE
        self.problems: list[str] = []
        self.formulas: list[str] = []
        self._flows = [_Flow()]
        self._groups = [_Group(self._flows[0])]
        self._names: dict[tuple[str, int], str] = {}  # of fonts and styles
        self._charsets: dict[int, str] = {}
        self._charset = "cp1252"
        self._to_skip = self._notes = 0
        self._is_optional = False
        self._link = ""

    def parse(self, data: bytes) -> str:
        position = 0
        while token := _TOKEN.search(data, position):
            position = token.end()
            group = self._groups[-1]
            word = (token["word"] or token["symbol"] or b"").decode("latin-1")
            if token["brace"]:
                self._brace(opens=token["brace"] == b"{")
            elif word == "bin":
                position += max(0, int(token["number"] or 0))
            elif group.place == "skip":
                continue
            elif word:
                self._word(group, word, int(token["number"] or 1))
            else:
                self._bytes(group, token["bytes"])
        if len(self._groups) > 1:
            self.problems.append("its end is missing")
        for flow in self._flows:
            self._paragraph(_Group(flow))
        return "".join(dict.fromkeys("".join(flow.blocks) for flow in self._flows))

    def _brace(self, *, opens: bool) -> None:
        self._to_skip, self._is_optional = 0, False
        if opens:
            if len(self._groups) > MAX_DEPTH:
                raise LeftOut("its parts are nested too deeply")
            self._groups.append(replace(self._groups[-1], closing=""))
        elif len(self._groups) > 1:
            group = self._groups.pop()
            if group.closing == "fldrslt":
                self._add(group, f" ({self._link})" * bool(self._link))
                self._link = ""
            elif group.closing:
                self.formulas[-1] += f"</m:{group.closing}>"
                # A property's value is its text here, and an attribute in Word's own files.
                self.formulas[-1] = re.sub(
                    r"<m:(?!r>)(\w+)><m:r><m:t>([^<]*)</m:t></m:r></m:\1>$",
                    _property,
                    self.formulas[-1],
                )

    def _bytes(self, group: _Group, raw: bytes) -> None:
        raw = re.sub(rb"\\'(..)|[\r\n]", lambda code: bytes.fromhex((code[1] or b"").decode()), raw)
        raw, self._to_skip = raw[self._to_skip :], max(0, self._to_skip - len(raw))
        is_symbol = in_font("a", self._names.get(("fonts", group.font), "")) != "a"
        charset = "latin-1" if is_symbol else self._charsets.get(group.font, self._charset)
        self._add(group, raw.decode(charset, "replace"))

    def _add(self, group: _Group, text: str) -> None:
        if not text:
            return
        if group.place in ("fonts", "styles"):
            number = (
                group.font if group.place == "fonts" else max(group.style, group.character_style)
            )
            if not self._names.get((group.place, number), "").endswith(";"):
                self._names[group.place, number] = self._names.get((group.place, number), "") + text
        elif group.place == "link":
            self._link = "".join(re.findall(r'"(https?://[^"]*)"', text)[:1]) or self._link
        elif group.place == "maths":
            self.formulas[-1] += f"<m:r><m:t>{escape(text)}</m:t></m:r>"
        else:
            tag = self._kind(group) or group.shift or ("s" if group.struck else "b" * group.bold)
            font = self._names.get(("fonts", group.font), "").rstrip(";")
            group.flow.runs.append((tag, in_font(text, font)))

    def _kind(self, group: _Group) -> Mark | None:
        """It serves as a tag too, since `html` knows an element by such a name."""
        names = (self._names.get(("styles", n), "") for n in (group.style, group.character_style))
        paper = self._paper if group.flow is self._flows[0] else None
        ground = self._colours.get(group.marker, paper)
        is_unseen = group.hidden or group.tiny or blends(self._colours.get(group.ink), ground)
        return first_kind([*map(kind_of_name, names), "hidden" if is_unseen else None])

    def _word(self, group: _Group, word: str, number: int) -> None:
        is_optional, self._is_optional = self._is_optional, word == "*"
        if word in ("pict", "object") and group.place == "text":
            self.problems.append(UNREAD_PICTURES if word == "pict" else UNREAD_OBJECTS)
        if word == "moMath":
            self._add(group, f"{_FORMULA}{len(self.formulas)};")
            self.formulas.append(f'<m:oMath xmlns:m="{_MATHS}">')
            group.place, group.closing = "maths", "oMath"
        elif group.place == "maths" and word[0] == "m":
            if word != "mr" and not group.closing and word not in ("msty", "mscr", "mnor", "mlit"):
                group.closing = word[1:]
                self.formulas[-1] += f"<m:{group.closing}>"
        elif word in _SKIPPED or (
            is_optional and word not in _OPTIONAL_BUT_READ and word != "moMathPara"
        ):
            group.place = "skip"
        elif word in _CHARACTERS:
            self._add(group, _CHARACTERS[word])
        elif word == "u":
            self._add(group, chr(number % 65536))
            self._to_skip = group.fallback
        else:
            self._format(group, word, number)
            self._structure(group, group.flow, word, number)

    def _format(self, group: _Group, word: str, number: int) -> None:
        match word:
            case "ansicpg":
                self._charset = f"cp{number or 1252}".replace("cp10000", "mac-roman")
            case "fcharset" if number in _CODE_PAGES:
                self._charsets[group.font] = _CODE_PAGES[number]
            case "f":
                group.font = number
            case "s":
                group.style = number
            case "cs":
                group.character_style = number
            case "uc":
                group.fallback = number
            case "outlinelevel":
                group.rank = number
            case "super" | "sub" | "nosupersub":
                group.shift = word[:3] if number and word[0] == "s" else ""
            case "b":
                group.bold = bool(number)
            case "strike" | "striked":
                group.struck = bool(number)
            case "v" | "deleted":
                group.hidden = bool(number)
            case "fs":
                group.tiny = number < 2 * SMALLEST_POINTS
            case "cf":
                group.ink = number
            case "highlight" | "chcbpat" | "cb":
                group.marker = number
            case "plain":
                group.ink, group.marker, group.tiny = 0, 0, False
                group.font, group.shift, group.character_style = 0, "", -1
                group.bold = group.struck = group.hidden = False
            case "pard":
                group.style, group.rank, group.in_table = 0, 9, False
            case "intbl":
                group.in_table = True

    def _structure(self, group: _Group, flow: _Flow, word: str, number: int) -> None:
        match word:
            case "fonttbl" | "stylesheet" | "fldinst":
                group.place = {"fonttbl": "fonts", "stylesheet": "styles", "fldinst": "link"}[word]
            case "fldrslt":
                group.closing = word
            case (
                "footnote"
                | "shptxt"
                | "header"
                | "headerf"
                | "headerr"
                | "footer"
                | "footerf"
                | "footerr"
            ):
                if self._kind(group):
                    group.place = "skip"
                group.flow, group.in_table = _Flow(), False
                (flow.asides if word in ("footnote", "shptxt") else self._flows).append(group.flow)
            case "chftn":
                self._notes += flow is self._flows[0]
                self._add(replace(group, shift=""), f"[{self._notes}]")
            case "par" | "\n" | "\r" | "sect" | "page":
                self._paragraph(group)
            case "trowd":
                flow.edges = []
            case "clvmrg" | "clmrg":
                flow.merging = word
            case "cellx":
                flow.edges.append((number, flow.merging))
                flow.merging = ""
            case "cell":
                self._paragraph(replace(group, in_table=True))
                flow.cells.append(flow.cell)
                flow.cell = ""
            case "row":
                edges = flow.edges + [(10**6 + n, "") for n in range(len(flow.cells))]
                flow.rows.append(
                    [(*edge, text) for edge, text in zip(edges, flow.cells, strict=False)]
                )
                flow.cells = []

    def _paragraph(self, group: _Group) -> None:
        flow = group.flow
        parts = [
            (tag, escape("".join(text for _, text in runs)))
            for tag, runs in groupby(flow.runs, lambda run: run[0])
        ]
        flow.runs = []
        name = self._names.get(("styles", group.style), "").lower()
        named = re.match(r"heading (\d)|title;", name)
        rank = int(named[1] or 1) if named else group.rank + 1
        tag = f"h{max(1, rank)}" if rank <= 6 else "p"
        text = "".join(
            f"<{mark}>{each}</{mark}>" if mark and (mark, tag[0]) != ("b", "h") else each
            for mark, each in parts
        )
        block = f"<{tag}>{re.sub('^ *[•·▪o§] ', '- ', text)}</{tag}>".replace("\n", "<br>")
        while flow.asides:
            self._paragraph(_Group(aside := flow.asides.pop(0)))
            block += "".join(aside.blocks)
        if group.in_table:
            flow.cell += block
        else:
            flow.blocks += [_table(flow.rows), block]
            flow.rows = []


def _property(found: re.Match[str]) -> str:
    is_property = found[1] in (
        "chr",
        "begChr",
        "endChr",
        "sepChr",
        "type",
        "pos",
        "limLoc",
    ) or found[1].endswith("Hide")
    return f'<m:{found[1]} m:val="{found[2]}"/>' if is_property else found[0]


def _table(rows: list[list[tuple[int, str, str]]]) -> str:
    """Cells are known by their right edges. One that is merged upward says again what is above."""
    edges = sorted({edge // 20 for row in rows for edge, _, _ in row})
    above: dict[int, str] = {}
    written = []
    for row in rows:
        column = 0
        written.append("<tr>")
        for edge, merging, text in row:
            end = edges.index(edge // 20) + 1
            above[end] = above.get(end, "") if merging == "clvmrg" else text
            written.append(f'<td colspan="{end - column}">{above[end]}</td>')
            column = end
    return f"<table>{''.join(written)}</table>" if rows else ""
