"""Source code, and the comments by which graders such as nbgrader mark solutions in it."""

import re
from itertools import takewhile

from tutorium.course.formats import PageDraft
from tutorium.course.formats.marks import fenced
from tutorium.course.visibility.labels import Censor, kind_of_label

PIECE_CHARS = 1200

_SECRET = r"(?:(?:MODEL )?SOLUTIONS?|ANSWER|HIDDEN TESTS?|MARK SCHEME)"
_MARKER = re.compile(
    rf"[ \t>]*(?:#|//|/\*|--|%|;|<!--|=|\{{/\*)[^\w\n]{{0,80}}"
    rf"(?:(BEGIN|START|END)[ _-]{_SECRET}|{_SECRET}[ _-](BEGIN|START|END)S?)"
    r"(?: NO PROMPT)?[^\w\n]*",
    re.IGNORECASE,
)
_SOLUTION_LINE = re.compile(r"\S[ \t]*(?:#|//) ?SOLUTION(?: NO PROMPT)?[ \t]*$")
_COMMENT = re.compile(r"\s*(?:#+|//+|/\*+|--|%+)[ \t]*(?:@title )?(.*)")
_LANGUAGES = {"py": "python", "rs": "rust", "rb": "ruby", "sh": "bash"}


def without_marked(text: str, censor: Censor) -> str:
    """Drop what lies between BEGIN SOLUTION and END SOLUTION, or the end if that is missing."""
    kept = []
    depth = 0
    for line in text.split("\n"):
        marker = _MARKER.fullmatch(line)
        if marker and (marker[1] or marker[2]).upper() == "END":
            depth = max(0, depth - 1)
        elif marker:
            depth += bool(depth or censor.hides("solutions"))
        elif not depth and not (_SOLUTION_LINE.search(line) and censor.hides("solutions")):
            kept.append(line)
    return "\n".join(kept)


def _is_label(line: str, censor: Censor) -> bool:
    comment = _COMMENT.match(line)
    return comment is not None and censor.hides(kind_of_label(comment[1], strict=False))


def before_solution(text: str, censor: Censor) -> str:
    """A comment like `# Solution` has no end, so it hides the rest of the code."""
    lines = text.split("\n")
    return "\n".join(takewhile(lambda line: not _is_label(line, censor), lines))


def read(text: str, censor: Censor, extension: str) -> PageDraft:
    text = without_marked(text, censor)
    pieces: list[str] = []
    # A new piece begins only at the margin after an empty line, so a function stays whole.
    for part in re.split(r"(?<=\n\n)(?=\S)", before_solution(text, censor)):
        if pieces and len(pieces[-1]) + len(part) <= PIECE_CHARS:
            pieces[-1] += part
        elif part.strip():
            pieces.append(part)
    language = _LANGUAGES.get(extension, extension)
    return PageDraft("\n\n".join(fenced(piece, language) for piece in pieces))
