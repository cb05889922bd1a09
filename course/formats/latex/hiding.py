"""What LaTeX sources mark as solutions, notes or comments. A part with no end hides the rest."""

import re
from collections.abc import Collection, Iterator

from tutorium.course.formats.latex.numbering import AFTER_NUMBER
from tutorium.course.formats.latex.source import definitions, group_end
from tutorium.course.visibility.labels import (
    TASK_WORD,
    Censor,
    Kind,
    kind_of_label,
    kind_of_name,
    may_be_innocent,
)

_RANKS = ("chapter", "section", "subsection", "subsubsection", "paragraph")
_OPENING = re.compile(
    r"\\begin\{(?P<environment>[A-Za-z]+\*?)\}(?:\[(?P<caption>[^\]\n]{0,200})\])?"
    rf"|\\(?P<rank>{'|'.join(_RANKS)})\*?(?:\[[^\]]*\])?\{{(?P<heading>[^{{}}]{{0,200}})\}}"
    r"|^[ \t]*(?:\\noindent *)?\\(?:textbf|textit|emph|underline)\{(?P<lead>[A-Z][^{}]{0,50})\}"
    r"|\\if(?:toggle|bool|thenelse|def|undef|not\w+)\s*\{(?P<test>[^\n]{0,80}?)\}(?=\s*\{)"
    r"|(?<!\\newif)\\if(?P<switch>(?:num|x|defined|case) ?\\(?:value\{)?[A-Za-z]+|[A-Za-z]+)"
    r"|\\(?P<macro>[A-Za-z]+)(?:<[^<>\n]{1,30}>)?(?:\[[^\]\n]{0,50}\])?[ \t]*\{"
    r"|\\(?P<bracketed>answerline)\[(?:[^\[\]]|\[[^\[\]]*\])*+\]",
    re.MULTILINE,
)
_IN_PLACE = re.compile(
    r"\\(?P<choice>[Cc]orrect[Cc]hoice)\b"
    r"|\\fillin\s*(?:\[(?:\{[^{}]*\}|[^\[\]]|\[[^\[\]]*\])*+(?:\]|\Z))+|\\fillin\s*\[[^\n]*"
)
ANSWERS = re.compile(
    r"(?i)(?<!re)(?<!dis)solution|answer|l(?:oe|o)sung|(?:\b|show|print|hide|with)(?:ans|sol[ns]?)\b"
)
_PLAIN_SWITCH = re.compile("(?:print|show|with)?(?:solution|answer)s?|false")
_NEXT_GROUP = re.compile(r"[ \t%]*\n?[ \t]*(?=\{)")
_NEXT_TASK = re.compile(
    rf"\\(?:question|problem|exercise|{'|'.join(_RANKS)})\b"
    r"|\\(?:begin|textbf)\{(?i:question|problem|exercise|aufgabe)"
)


def secret_names(text: str) -> Iterator[str]:
    """Commands and environments that are defined to show their text never, or only with the
    solutions. Pandoc cannot be relied on to work that out."""
    yield from re.findall(r"\\excludecomment\{(\w+)\}", text)
    aliases = re.findall(r"\\let\s*\\([A-Za-z]+)[ =]*\\([A-Za-z]+)", text)
    yield from (name for name, meant in aliases if ANSWERS.search(meant) or meant == "comment")
    for name, _, middle, end in definitions(text):
        body = text[middle:end]
        tested = any(map(ANSWERS.search, re.findall(r"\\if[^#\n]{0,40}", body)))
        uses = without_hidden_tex(body, Censor())
        has_one_argument = body.lstrip().startswith("[1]")
        loses_argument = has_one_argument and "#1" in body and "#1" not in uses
        swallows = re.search(r"\\(?:begin\{)?(?:comment|solution)\b", body) and "#" not in body
        if loses_argument or swallows or (tested and ("#" not in body or has_one_argument)):
            yield name


def _blank(found: re.Match[str]) -> str:
    """What the learners' copy of the exam shows."""
    return "\\choice" if found["choice"] else "\\fillin{}"


def without_hidden_tex(text: str, censor: Censor, secret: Collection[str] = ()) -> str:
    """`text` has no comments. `secret` names the document's own commands for answers."""
    text = _IN_PLACE.sub(
        lambda found: _blank(found) if censor.hides("solutions") else found[0], text
    )
    strict = TASK_WORD.search(text) is not None or not may_be_innocent(text)
    kept = []
    start = position = 0
    while opening := _OPENING.search(text, position):
        position = opening.end()
        if censor.hides(_kind(opening, secret, strict=strict)):
            kept.append(text[start : opening.start()])
            start = position = _end(opening)
    return "".join([*kept, text[start:]])


def _kind(opening: re.Match[str], secret: Collection[str], *, strict: bool) -> Kind | None:
    if label := opening["heading"] or opening["lead"]:
        return kind_of_label(label.rpartition(AFTER_NUMBER)[2], strict=strict)
    groups = ("environment", "switch", "test", "macro", "bracketed")
    name = next(filter(None, opening.group(*groups)), "")
    if name in ("comment", "false"):
        return "hidden"
    # The exam class has solutionorbox, \answerline and \ifprintanswers.
    if name in secret or ANSWERS.search(name):
        return "solutions"
    if opening["macro"] in ("note", "pnote", "todo"):  # beamer's, for the speaker
        return "notes"
    caption = re.sub(r".*\btitle *=([^,]*).*", r"\1", opening["caption"] or "")  # of a box
    kind = kind_of_name(name) or kind_of_label(caption)
    return kind if kind == "solutions" or opening["environment"] else None


def _end(opening: re.Match[str]) -> int:
    if name := opening["environment"]:
        return _closed(opening, re.escape(f"\\begin{{{name}}}"), re.escape(f"\\end{{{name}}}"))
    if opening["switch"]:
        # What follows \else is for learners, unless the switch may mean "no solutions".
        other = r"\\else\b" if _PLAIN_SWITCH.fullmatch(opening["switch"]) else ""
        return _closed(opening, r"\\if(?!f\b|thenelse)[A-Za-z]+", r"\\fi\b", other)
    if opening["bracketed"]:
        return opening.end()
    if opening["macro"] or opening["test"]:
        end = opening.end() - bool(opening["macro"])
        while group := _NEXT_GROUP.match(opening.string, end):  # any argument may be the answer
            end = group_end(opening.string, group.end())
        return end
    following = _NEXT_TASK
    if rank := opening["rank"]:
        following = re.compile(rf"\\(?:{'|'.join(_RANKS[: _RANKS.index(rank) + 1])})\b")
    found = following.search(opening.string, opening.end())
    return found.start() if found else len(opening.string)


def _closed(opening: re.Match[str], opener: str, closer: str, other: str = "") -> int:
    depth = 1
    for mark in re.compile(f"({opener})|({other or '(?!)'})|{closer}").finditer(
        opening.string, opening.end()
    ):
        depth += 1 if mark[1] else -(depth == 1) if mark[2] else -1
        if not depth:
            return mark.end()
    return len(opening.string)
