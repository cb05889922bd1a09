"""Source code, and the comments by which graders such as nbgrader mark solutions in it."""

import re
from collections.abc import Callable

from tutorium.course.document import Mark
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.marks import Asides, fenced
from tutorium.course.visibility.labels import kind_of_label

PIECE_CHARS = 1200

_SECRET = r"(?:(?:MODEL )?SOLUTIONS?|ANSWER|HIDDEN TESTS?|MARK SCHEME)"
_MARKER = re.compile(
    rf"[ \t>]*(?:#|//|/\*|--|%|;|<!--|=|\{{/\*)[^\w\n]{{0,80}}"
    rf"(?:(BEGIN|START|END)[ _-]{_SECRET}|{_SECRET}[ _-](BEGIN|START|END)S?)"
    r"(?: NO PROMPT)?[^\w\n]*",
    re.IGNORECASE,
)
# Otter's tests, and what it leaves out of the learners' copy. In plain code these mean nothing.
_GRADER = re.compile(r"[ \t\"']*(?:<!--[ \t]*)?#+ ?(BEGIN|END) (TESTS|IGNORE|PLUGIN)\W*")
_PROMPT = re.compile(r"\W*(?:(?:BEGIN|END) PROMPT|END QUESTION)\W*")
_HIDDEN_CELL = re.compile(
    r"\s*(?:#+ ?(?i:hidden(?: test)?|ignore) ?#*$|#\| ?hide$"
    r"|(?:# ?)?(?:ASSIGNMENT CONFIG|BEGIN (?:QUESTION|ASSIGNMENT))$)",
    re.MULTILINE,
)
_SOLUTION_LINE = re.compile(r"(?<=\S)[ \t]*(?:#|//) ?SOLUTION( NO PROMPT)?[ \t]*$")
_ASSIGNMENT = re.compile(r"\s*[\w.]+(?:, *[\w.]+)* *(?:=(?!=)|<-) *")
_COMMENT = re.compile(r"\s*(?:#+|//+|/\*+|--|%+)[ \t]*(?:@title )?(.*)")
_SEEDS = [
    re.compile(rf"[ \t]{key}: *([\w.]+)")
    for key in ("variable", "autograder_value", "student_value")
]
_LANGUAGES = {"py": "python", "rs": "rust", "rb": "ruby", "sh": "bash"}


def region_marker(line: str, *, graded: bool) -> tuple[int, Mark] | None:
    """1 if the line begins a region or -1 if it ends one, and the region's kind."""
    if marker := _MARKER.fullmatch(line):
        return -1 if (marker[1] or marker[2]).upper() == "END" else 1, "solutions"
    if graded and (marker := _GRADER.fullmatch(line)):
        return -1 if marker[1] == "END" else 1, "hidden"
    return None


def with_learners_seed(text: str) -> str:
    """Otter's master sets the seed of its hidden tests, and the learners' copy another."""
    found = [each.search(text) for each in _SEEDS] if "ASSIGNMENT CONFIG" in text else []
    if len(values := [each[1] for each in found if each]) < len(_SEEDS):
        return text
    name, secret, public = values
    return re.sub(rf"({re.escape(name)} *(?:=|<-) *){re.escape(secret)}\b", rf"\g<1>{public}", text)


def kind_of_cell(code: str) -> Mark | None:
    """What a first line such as `# HIDDEN` says of a notebook's cell."""
    return "hidden" if _HIDDEN_CELL.match(code) else None


def with_marked(
    text: str, asides: Asides, convert: Callable[[str], str] = str, *, graded: bool = False
) -> str:
    """Set aside what lies between BEGIN SOLUTION and END SOLUTION, or the end if that is missing.
    `convert` makes Markdown of it. A `graded` text may have Otter's other markers too."""
    kept: list[str] = []
    inside: list[str] = []
    depth = 0
    kind: Mark = "solutions"
    for line in text.split("\n"):
        if marker := region_marker(line, graded=graded):
            kind = kind if depth else marker[1]
            depth = max(0, depth + marker[0])
            if inside and not depth:
                kept.append(asides.mark(kind, convert("\n".join(inside))))
                inside = []
        elif graded and _PROMPT.fullmatch(line):
            continue  # what lies between these is for learners
        elif depth:
            inside.append(line)
        elif graded and line.rstrip().endswith((" # IGNORE", " # SEED")):
            kept.append(asides.mark("hidden", line))
        elif "SOLUTION" in line and (comment := _SOLUTION_LINE.search(line)):
            # The name that a learner must assign to is a part of the question.
            name = "" if comment[1] or not (found := _ASSIGNMENT.match(line)) else found[0]
            answer = line[len(name) : comment.start()]
            kept.append(name + asides.mark("solutions", answer, blank=name and "..."))
        else:
            kept.append(line)
    kept += [asides.mark(kind, convert("\n".join(inside)))] if inside else []
    return "\n".join(kept)


def with_labelled(code: str, asides: Asides) -> str:
    """A comment like `# Solution` has no end, so the rest of the code is set aside."""
    lines = code.split("\n")
    for index, line in enumerate(lines):
        if (comment := _COMMENT.match(line)) and (kind := kind_of_label(comment[1], strict=False)):
            rest = asides.mark(kind, "\n".join(lines[index:]), guessed=True)
            return "\n".join([*lines[:index], rest])
    return code


def read(text: str, asides: Asides, extension: str) -> PageDraft:
    text = with_marked(text, asides)
    pieces: list[str] = []
    # A new piece begins only at the margin after an empty line, so a function stays whole.
    for part in re.split(r"(?<=\n\n)(?=\S)", with_labelled(text, asides)):
        if pieces and len(pieces[-1]) + len(part) <= PIECE_CHARS:
            pieces[-1] += part
        elif part.strip():
            pieces.append(part)
    language = _LANGUAGES.get(extension, extension)
    return PageDraft("\n\n".join(fenced(piece, language) for piece in pieces))
