"""What learners get of a `Document`, given what is to be shown. These functions are pure."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tutorium.course.document import Cut, Document, Mark, Part, Served
from tutorium.course.formats.marks import PLACE, STRUCTURE
from tutorium.course.indexing.splitting import split

BY_TEACHER = "teacher"


class Piece(NamedTuple):
    """A part as a teacher previews it. One that is shown is without the parts within it."""

    id: str
    text: str
    mark: Mark | None
    shown: bool
    guessed: bool
    location: str | None


def serve(
    document: Document,
    show: Collection[str] = (),
    put_back: Collection[str] = (),
    take_out: Collection[str] = (),
) -> Served:
    """`show` names kinds, and the others name parts. What is taken out stays out."""
    judged = list(_judged(document, show, put_back, take_out))
    text = _Text()
    cuts = []
    position = 0
    for part, kind in judged:
        if kind:
            text.add(document.whole[position : part.start])
            inner = document.whole[part.start : part.end]
            if any(map(str.isalnum, said := _readable(inner))) or part.blank:
                cuts.append(Cut(text.size, kind, said, part.id, part.guessed, part.location))
            text.add(part.blank)
            for mark in STRUCTURE.findall(inner):  # a solution may run over a page break
                text.add(mark if mark.startswith(PLACE) else "")
            position = part.end
    text.add(document.whole[position:])
    served = "".join(text.pieces)
    is_usual = document.spans and all(bool(kind) == bool(part.mark) for part, kind in judged)
    known = {text_id(part.id) for part in document.parts} if take_out else set()
    return Served(
        text=served,
        spans=document.spans if is_usual else split(served, text.marks, document.anchors),
        cuts=cuts,
        removed=dict(Counter(kind for kind, _ in {(cut.kind, cut.id) for cut in cuts})),
        lost=[id for id in take_out if text_id(id) not in known],
        title=document.title,
        chapter=document.chapter,
        chapter_number=document.chapter_number,
        order=document.order,
        address=document.address,
        problems=document.problems,
        includes=document.includes,
    )


def preview(
    document: Document,
    show: Collection[str] = (),
    put_back: Collection[str] = (),
    take_out: Collection[str] = (),
) -> list[Piece]:
    judged = list(_judged(document, show, put_back, take_out))
    pieces = []
    for index, (part, kind) in enumerate(judged):
        own, position = [], part.start
        while (index := index + 1) < len(judged) and (inner := judged[index][0]).start < part.end:
            if inner.start >= position:
                own += [document.whole[position : inner.start], inner.blank]
                position = inner.end
        text = _readable("".join([*own, document.whole[position : part.end]]))
        pieces.append(Piece(part.id, text, part.mark, not kind, part.guessed, part.location))
    return pieces


def as_markdown(served: str, cut: Cut) -> str:
    """A cut from within a block of code gets a fence of its own."""
    before = served[: cut.at].split("\n")
    is_code = sum(line.lstrip("> ").startswith("```") for line in before) % 2
    return f"```\n{cut.text}\n```" if is_code else cut.text


def _judged(
    document: Document, show: Collection[str], put_back: Collection[str], take_out: Collection[str]
) -> Iterator[tuple[Part, str | None]]:
    """Each part that is not within a cut one, with the kind of its own cut if it has one."""
    taken = set(map(text_id, take_out))
    position = 0
    for part in document.parts:
        if part.start >= position:
            kind: str | None = None if part.mark in show or part.id in put_back else part.mark
            if taken and text_id(part.id) in taken:
                kind = kind or BY_TEACHER
            position = part.end if kind else position
            yield part, kind


def text_id(id: str) -> str:
    """What a teacher took out stays out when the line before it is edited."""
    return id.partition("-")[0]


def _readable(text: str) -> str:
    tidy = _Text()
    tidy.add(text)
    return "".join(tidy.pieces)


class _Text:
    """Joins what is left. Of the white space on both sides of a cut, the wider stays."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.marks: list[tuple[int, str]] = []  # of boxes and places, each with its offset
        self.size = 0
        self._gap = ""

    def add(self, text: str) -> None:
        position = 0
        for mark in STRUCTURE.finditer(text):
            self._add(text[position : mark.start()])
            self.marks.append((self.size and self.size + 2, mark[0]))
            self._gap, position = "\n\n", mark.end()
        self._add(text[position:])

    def _add(self, text: str) -> None:
        words = text.strip()
        space = text[: len(text) - len(text.lstrip())]
        if "\n" in space:
            lines = max(space.count("\n"), self._gap.count("\n"))
            self._gap = "\n" * lines + space.rpartition("\n")[2]
        self._gap = self._gap or space
        if words:
            gap = self._gap if self.size else self._gap.rpartition("\n")[2]
            self.pieces += [gap, words]
            self.size += len(gap) + len(words)
            self._gap = text[len(text.rstrip()) :]
