"""PowerPoint decks."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, TypeAlias

from tutorium.course.document import Mark
from tutorium.course.formats.archive import open_archive
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.layers import masked, reading_order
from tutorium.course.formats.marks import PLACE, Asides, plain
from tutorium.course.formats.notation import (
    in_font,
    numeral,
    picture,
    prose,
    script,
    struck,
)
from tutorium.course.formats.office import parts
from tutorium.course.formats.office.canvas import Canvas, is_switched_off
from tutorium.course.formats.office.parts import Part, name_of
from tutorium.course.formats.tables import Cell, table

_Kind: TypeAlias = Callable[[Any], Mark | None]  # of a run

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "sldImg")
_FIRST = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_AROUND = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


def read(data: bytes, asides: Asides) -> PageDraft:
    draft = PageDraft("")
    blocks = []
    with open_archive(data) as archive:
        deck = parts.main_part(archive, "presentation")
        ids = [each.get(f"{parts.RELATION}id") for each in deck.root.iterfind("{*}sldIdLst/*")]
        slides = {
            number: (slide, next(slide.all_related("notesSlide"), None))
            for number, slide in enumerate(map(deck.related, ids), 1)
            if slide
        }
        roots = [part.root for pair in slides.values() for part in pair if part]
        for element, text in list(parts.equations(roots, draft.problems)):
            element.clear()
            element.text = text
        footers: set[str] = set()
        doubtful = []
        for number, (slide, notes) in slides.items():
            kind: Mark | None = "hidden" if slide.root.get("show") in ("0", "false") else None
            canvas = Canvas(slide, deck)
            doubtful += [number] * (not kind and canvas.stack.has_masked_text())
            reader = _Slide(slide, canvas, asides, draft.problems, set() if kind else footers)
            body = list(reader.blocks(slide.root.find("{*}cSld/{*}spTree")))
            heading = f"## {reader.title or f'Slide {number}'}"
            draft.title = draft.title or (None if kind else reader.title)
            shapes = notes.root.iter("{*}sp") if notes else ()
            said = [
                prose(line)
                for shape in shapes
                if _role(shape) == "body"
                for line in _paragraphs(shape, [], lambda run: None, asides)
            ]
            body.append(asides.mark("notes", "\n\n".join(said)))
            blocks += [f"{PLACE}slide {number}", asides.mark(kind, "\n\n".join([heading, *body]))]
    draft.text, draft.doubts = "\n\n".join(blocks), masked(doubtful)
    return draft


def _role(shape: Any) -> str | None:
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return None if placeholder is None else str(placeholder.get("type", ""))


class _Slide:
    def __init__(
        self, part: Part, canvas: Canvas, asides: Asides, problems: list[str], footers: set[str]
    ) -> None:
        self.title = ""
        self._part = part
        self._canvas = canvas
        self._asides = asides
        self._problems = problems
        self._footers = footers  # those that the deck has shown already

    def blocks(self, shapes: Any) -> Iterator[str]:
        shapes = list(shapes)
        for shape in map(shapes.__getitem__, reading_order([*map(self._canvas.box, shapes)])):
            about = shape.find("*/{*}cNvPr")
            if about is None or _role(shape) in _FURNITURE:
                continue
            stack = self._canvas.stack
            if is_switched_off(shape) or (shape in stack.layers and stack.is_unseen(shape)):
                unseen = _Slide(self._part, self._canvas, self._asides, [], set())
                blocks = [*unseen._shape(shape, about)]
                yield self._asides.mark("hidden", "\n\n".join([unseen.title, *blocks]))
            else:
                yield from self._shape(shape, about)

    def _shape(self, shape: Any, about: Any) -> Iterator[str]:
        if name_of(shape) == "grpSp":
            yield from self.blocks(shape)
        elif (body := shape.find("{*}txBody")) is not None:
            yield from self._text(shape, body)
        elif (grid := shape.find(".//{*}tbl")) is not None:
            yield plain(table(_cells(grid, self._kind, self._asides)))
        elif shape.find(".//{*}oleObj") is not None:
            self._problems.append(parts.UNREAD_OBJECTS)
        elif (graphic := shape.find(".//{*}graphicData")) is not None:
            yield from map(plain, parts.graphic(graphic, self._part))
        elif name_of(shape) == "pic":
            figures, description = self._asides.figures, plain(about.get("descr", ""))
            if self._canvas.stack.is_overdrawn(shape):
                yield figures.unshown(description)
            else:
                yield parts.figure(shape, self._part, description, figures)
        elif description := picture(plain(about.get("descr", ""))):
            yield description

    def _text(self, shape: Any, body: Any) -> Iterator[str]:
        models = [
            each for model in self._canvas.models(shape) for each in model.iterfind("{*}txBody")
        ]
        lines = list(_paragraphs(body, [body, *models], self._kind, self._asides))
        whole = " ".join(" ".join(lines).split())
        if _role(shape) in _TITLES and not self.title:
            self.title = whole
        elif _role(shape) not in ("ftr", "dt") or whole not in self._footers:
            yield from map(prose, lines)
        if _role(shape) in ("ftr", "dt"):
            self._footers.add(whole)

    def _kind(self, run: Any) -> Mark | None:
        return "hidden" if self._canvas.is_invisible(run) else None


def _cells(grid: Any, kind: _Kind, asides: Asides) -> Iterator[Cell]:
    for y, row in enumerate(grid.iterfind("{*}tr")):
        for x, cell in enumerate(row.iterfind("{*}tc")):
            if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}:
                spans = (int(cell.get(key, 1)) for key in ("rowSpan", "gridSpan"))
                yield Cell(y, x, " ".join(_paragraphs(cell, [], kind, asides)), *spans)


def _paragraphs(body: Any, models: list[Any], kind: _Kind, asides: Asides) -> Iterator[str]:
    counts: dict[int, tuple[tuple[str, int], int]] = {}  # at each depth: the scheme, and how many
    for paragraph in body.iter("{*}p"):
        stretches = groupby(paragraph, kind)
        text = "".join(asides.mark(mark, plain(_line(runs))) for mark, runs in stretches)
        if not text.strip():
            continue
        own = paragraph.find("{*}pPr")
        depth = 0 if own is None else int(own.get("lvl", 0))
        looks = [own, *(model.find(f"{{*}}lstStyle/{{*}}lvl{depth + 1}pPr") for model in models)]
        kinds = ("{*}buAutoNum", "{*}buNone", "{*}buChar", "{*}buBlip")
        bullet = next((b for look in looks if look is not None for b in look.iter(*kinds)), None)
        last = counts.get(depth)
        counts = {outer: count for outer, count in counts.items() if outer < depth}
        if bullet is not None and name_of(bullet) == "buAutoNum":
            scheme = name, start = bullet.get("type", ""), int(bullet.get("startAt", 1))
            counts[depth] = scheme, last[1] + 1 if last and last[0] == scheme else 0
            around = _AROUND.get(re.sub(r"^[a-z]+(?:[LU]c)?", "", name), "{}.")
            number = numeral(start + counts[depth][1], _FIRST.get(name[:7], "1"))
            text = f"{around.format(number)} {text}"
        yield text


def _line(stretch: Iterable[Any]) -> str:
    def shift(run: Any) -> str:
        look = run.find("{*}rPr")
        height = 0 if look is None else float(look.get("baseline", "0").rstrip("%"))
        return "^" if height > 0 else "_" * (height < 0)

    line = ""
    for mark, runs in reversed([(mark, [*runs]) for mark, runs in groupby(stretch, shift)]):
        text = "".join(
            struck("".join(map(_run, same)), is_struck)
            for is_struck, same in groupby(runs, _is_struck)
        )
        line = (script(mark, text, line) if mark else text) + line
    return line


def _is_struck(run: Any) -> bool:
    return any(look.get("strike", "noStrike") != "noStrike" for look in run.iterfind("{*}rPr"))


def _run(run: Any) -> str:
    if name_of(run) == "br":
        return "\n"
    text = run.findtext("{*}t") or "".join(each.text or "" for each in run.iter("{*}oMath"))
    fonts = {name_of(each): each.get("typeface", "") for each in run.iterfind("{*}rPr/*")}
    # `sym` is the font of the private-use characters alone.
    text = re.sub("[\uf000-\uf0ff]+", lambda found: in_font(found[0], fonts.get("sym", "")), text)
    return in_font(text, fonts.get("latin", ""))
