"""A draft's text and the blocks that were set aside from it, put together as one text in parts."""

import hashlib
import re

from tutorium.course.document import Mark, Part
from tutorium.course.formats.fences import mask_code
from tutorium.course.formats.marks import PLACE, STRUCTURE, TOKEN, Aside, Asides, Masks
from tutorium.course.formats.sections import with_sections

_TOKENS = re.compile(f"({TOKEN.pattern})")
# A list item, a heading or a table's row in which nothing but tokens is left.
_EMPTIED = re.compile(
    rf"^(?=[^{TOKEN.pattern[0]}])[ \t>]*(?:[-*+]|\d+[.)]|#{{1,6}})?[ |*]*+"
    rf"(?:{TOKEN.pattern}[ |*]*+)+$",
    re.MULTILINE,
)
_ADJACENT = re.compile(rf"^{TOKEN.pattern}(?:\n\s*{TOKEN.pattern}$)+", re.MULTILINE)
# An export's links within its course lead nowhere outside the LMS.
_LMS_LINK = re.compile(
    r"\[([^\[\]]{0,500})\]\((?:\$|%24|@@|%40%40)(?:IMS|WIKI_|CANVAS_|PLUGINFILE|@[A-Z])"
    r"(?:[^()\n]|\([^()\n]*\))*+\)"
)


def digest(text: str) -> str:
    words = STRUCTURE.sub("", text).split()
    return hashlib.blake2b(" ".join(words).encode(), digest_size=6).hexdigest()


class Assembly:
    def __init__(self, asides: Asides, about: str) -> None:
        """`about` is the file's name and its title."""
        self.parts: list[Part] = []
        self._asides, self._about = asides, about
        self._masks = Masks()
        self._pieces: list[str] = []
        self._size = 0
        self._location: str | None = None
        self._question = ""  # the last line that is in no marked part
        self._wholes: dict[str, str] = {}  # the id that the pieces of one whole share

    def finish(self) -> tuple[str, list[Part]]:
        self.parts.reverse()  # of two that cover the same text, the outer was added last
        ordered = sorted(self.parts, key=lambda part: (part.start, -part.end))
        return "".join(self._pieces), ordered

    def add(self, text: str, inside: frozenset[Mark] = frozenset(), *, judge: bool = True) -> None:
        """With `judge`, sections are set aside by their wording."""
        text = _LMS_LINK.sub(r"\1", mask_code(text, self._masks, self._asides, markup=False))
        text = _EMPTIED.sub(lambda line: self._asides.joined(line[0]), text)
        text = _ADJACENT.sub(self._run, text)
        if judge:
            text = with_sections(text, self._asides, self._about, inside)
        text = STRUCTURE.sub(r"\n\n\g<0>\n\n", text)
        paragraphs = [each.strip("\n") for each in re.split(r"\n(?:[ \t]*\n)+", text)]
        paragraphs = [each for each in paragraphs if each.strip()]
        is_phrase = bool(inside) and len(paragraphs) == 1
        for index, paragraph in enumerate(paragraphs):
            self._write("\n\n" * bool(index or (self._size and not inside)))
            if STRUCTURE.match(paragraph):
                self._location = paragraph[1:] if paragraph[0] == PLACE else self._location
                self._write(paragraph)
                continue
            start, location = self._size, self._location
            code = self._masks.restore(paragraph if is_phrase else paragraph.rstrip())
            self._add_pieces(code, inside, prose=set(TOKEN.findall(paragraph)))
            if not is_phrase and (own := TOKEN.sub("", code)).strip():
                self.parts.append(Part(digest(own), start, self._size, location))

    def _run(self, tokens: re.Match[str]) -> str:
        """Paragraphs in a style for solutions, one after another, are one solution."""
        kinds = {each.kind for each in self._asides.within(tokens[0])}
        return self._asides.joined(tokens[0]) if kinds in ({"solutions"}, {"notes"}) else tokens[0]

    def _add_pieces(self, text: str, inside: frozenset[Mark], prose: set[str]) -> None:
        """A token that is not among `prose` stands in code."""
        for index, piece in enumerate(_TOKENS.split(text)):
            if index % 2:
                aside = self._asides[piece]
                if text.startswith("|") and not aside.whole and not aside.text.startswith("|"):
                    aside.text = re.sub(r"\s+", " ", STRUCTURE.sub("", aside.text))
                self._add_aside(aside, inside, is_prose=piece in prose and not aside.whole)
            else:
                self._write(piece)
                if piece.strip() and not inside:
                    self._question = piece.rstrip().rpartition("\n")[2]

    def _add_aside(self, aside: Aside, inside: frozenset[Mark], *, is_prose: bool) -> None:
        start, first, location = self._size, len(self._pieces), self._location
        if is_prose:
            self.add(aside.text, inside | {aside.kind})
        else:
            self._add_pieces(self._masks.restore(aside.text), inside | {aside.kind}, prose=set())
        text = "".join(self._pieces[first:])
        # A solution within a solution is put back with it. A comment within a hidden slide is not.
        if text.strip() and (aside.kind == "hidden" or aside.kind not in inside):
            id = f"{digest(aside.whole or text)}-{digest(self._question)[:6]}"
            id = self._wholes.setdefault(aside.whole, id) if aside.whole else id
            self.parts.append(
                Part(id, start, self._size, location, aside.kind, aside.guessed, aside.blank)
            )

    def _write(self, text: str) -> None:
        self._pieces.append(text)
        self._size += len(text)
