"""Where a page's passages begin and end."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt

from tutorium.course.document import Span
from tutorium.course.formats.marks import CLOSE, OPEN

PASSAGE_CHARS = 1200
PARAGRAPH_CHARS = 2000  # a paragraph or table up to this size is not cut
CODE_CHARS = 4000  # nor a code block up to this
SHORT_CHARS = 200  # less than this is not worth a passage of its own

_PARSER = MarkdownIt("commonmark").enable("table").disable(["inline", "html_block"])
_CLOCK = re.compile(r"\d+(?::\d\d)+")
_LEAVES = {"paragraph_open", "heading_open", "fence", "code_block", "table_open"}


@dataclass
class _Block:
    start: int
    end: int
    is_code: bool = False
    level: int = 0
    heading: str = ""
    lead: str = ""  # the header of the table of which this is a later piece


def heading_text(markdown: str) -> str:
    linkless = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", markdown[:300])
    return " ".join(re.sub(r"`|\*\*|\\(?=\W)", "", linkless).split())


def split(text: str, marks: Sequence[tuple[int, str]], anchors: Mapping[str, str]) -> list[Span]:
    """Passages of about `PASSAGE_CHARS`. None crosses a heading, or a page or slide break."""
    splitter = _Splitter(text, {heading_text(heading): id for heading, id in anchors.items()})
    waiting = deque(marks)
    for block in _blocks(text):
        while waiting and waiting[0][0] <= block.start:
            splitter.mark(*waiting.popleft())
        splitter.add(block)
    if splitter.location or not splitter.spans:
        splitter.keep_bare_heading(len(text))
    return splitter.spans


class _Heading(NamedTuple):
    level: int
    text: str
    anchor: str


class _Splitter:
    def __init__(self, text: str, anchors: Mapping[str, str]) -> None:
        self.spans: list[Span] = []
        self.location: str | None = None
        self._text = text
        self._anchors = anchors
        self._slugs: Counter[str] = Counter()
        self._trail: tuple[_Heading, ...] = ()
        self._outside: list[tuple[_Heading, ...]] = []  # the trail as each open box found it
        self._bare: int | None = None  # where the headings begin that have no text yet
        self._may_join = False

    def mark(self, offset: int, mark: str) -> None:
        if mark == OPEN:
            self._outside.append(self._trail)
        elif mark != CLOSE:
            self.keep_bare_heading(offset)
            self.location, self._may_join = mark[1:], False
        elif self._outside:
            # What follows an exercise's box is not under the exercise's heading.
            outside = self._outside.pop()
            if outside != self._trail and self._bare is None:
                self._trail, self._may_join = outside, False

    def add(self, block: _Block) -> None:
        if block.level:
            slug = re.sub(r"[^\w\- ]", "", block.heading.lower()).replace(" ", "-")
            unique = f"{slug}-{self._slugs[slug]}" if self._slugs[slug] else slug
            self._slugs[slug] += 1
            heading = _Heading(block.level, block.heading, self._anchors.get(block.heading, unique))
            self._trail = (*(each for each in self._trail if each.level < block.level), heading)
            self._bare = block.start if self._bare is None else self._bare
            self._may_join = False
        elif self._may_join and _joins(self.spans[-1], block):
            last = self.spans.pop()
            self._emit(last.start, block.end, last.lead)
        else:
            self._emit(block.start if self._bare is None else self._bare, block.end, block.lead)

    def keep_bare_heading(self, end: int) -> None:
        """A slide may have a title and nothing else."""
        if self._bare is not None:
            self._emit(self._bare, self._bare + len(self._text[self._bare : end].rstrip()))

    def _emit(self, start: int, end: int, lead: str = "") -> None:
        headings = tuple(heading.text for heading in self._trail)
        anchor = self._trail[-1].anchor if self._trail else None
        if self.location and _CLOCK.fullmatch(self.location):  # a moment in a video
            parts = reversed(self.location.split(":"))
            anchor = f"t={sum(int(part) * 60**n for n, part in enumerate(parts))}"
        self.spans.append(Span(start, end, headings, anchor, self.location, lead))
        self._bare, self._may_join = None, True


def _joins(last: Span, block: _Block) -> bool:
    size = block.end - last.start
    if size <= PASSAGE_CHARS or last.end - last.start < SHORT_CHARS:
        return True
    # Code belongs with the sentence that introduces it.
    return size <= PARAGRAPH_CHARS and block.is_code


def _blocks(text: str) -> Iterator[_Block]:
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    tokens = _PARSER.parse(text)
    for index, token in enumerate(tokens):
        if token.type not in _LEAVES or token.map is None:
            continue
        start = offsets[token.map[0]]
        end = start + len(text[start : offsets[token.map[1]]].rstrip())
        is_code = token.type in ("fence", "code_block")
        if token.type == "heading_open" and token.level == 0 and end - start < 300:
            heading = heading_text(tokens[index + 1].content)
            yield _Block(start, end, level=int(token.tag[1]), heading=heading)
        elif end - start <= (CODE_CHARS if is_code else PARAGRAPH_CHARS):
            yield _Block(start, end, is_code)
        elif token.type == "table_open":
            yield from _table_pieces(text, start, end)
        else:
            yield from _pieces(text, start, end, ("\n\n", "\n") if is_code else (". ", ".\n", "\n"))


def _table_pieces(text: str, start: int, end: int) -> Iterator[_Block]:
    """Whole rows, where they are short enough. Each piece but the first is led by the header."""
    header = "\n".join(text[start:end].split("\n", 2)[:2])
    if len(header) > PASSAGE_CHARS:  # a table used for layout
        yield from _pieces(text, start, end, ("\n", ". "))
        return
    position = start + len(header) + 1
    lead = ""
    while position < end:
        row_end = text.find("\n", position, end) % (end + 1)
        if row_end - position > PARAGRAPH_CHARS:
            for piece in _pieces(text, start, row_end, (". ",)):
                yield _Block(piece.start, piece.end, lead=lead)
                lead = header
        else:
            yield _Block(start, row_end, lead=lead)  # `_joins` gathers the rows into passages
        start = position = row_end + 1
        lead = header


def _pieces(text: str, start: int, end: int, breaks: tuple[str, ...]) -> Iterator[_Block]:
    while end - start > PASSAGE_CHARS + SHORT_CHARS:
        window = (start + PASSAGE_CHARS // 2, start + PASSAGE_CHARS)
        found = (text.rfind(mark, *window) + len(mark) for mark in (*breaks, " "))
        cut = next((each for each in found if each > window[0]), window[1])
        if piece := text[start:cut].rstrip():
            yield _Block(start, start + len(piece))
        start = cut
    yield _Block(start, end)
