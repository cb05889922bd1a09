"""What LaTeX sources mark as solutions, notes or comments. A part with no end hides the rest."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from tutorium.course.document import Mark
from tutorium.course.formats.latex.numbering import AFTER_NUMBER
from tutorium.course.formats.latex.source import argument, definitions, group_end
from tutorium.course.formats.marks import BLANK, TOKEN, Asides
from tutorium.course.visibility.labels import first_kind, kind_of_label, kind_of_name, sets_work

_RANKS = ("chapter", "section", "subsection", "subsubsection", "paragraph")
_OPENING = re.compile(
    r"\\begin\{(?P<environment>[A-Za-z]+\*?)\}(?:\[[^\]\n]{0,50}\](?=<))?(?P<when><[^<>\n]{1,40}>)?"
    r"(?:\[(?P<caption>[^\]\n]{0,200})\])?"
    rf"|\\(?P<rank>{'|'.join(_RANKS)})\*?(?:\[[^\]]*\])?\{{(?P<heading>[^{{}}]{{0,200}})\}}"
    r"|^[ \t]*(?:\\noindent *)?\\(?:textbf|textit|emph|underline)\{(?P<lead>[A-Z][^{}]{0,50})\}"
    r"|\\if(?:toggle|bool|thenelse|def|undef|not\w+)\s*\{(?P<test>[^\n]{0,80}?)\}(?=\s*\{)"
    r"|(?<!\\newif)\\if(?P<switch>(?:num|x|defined|case) ?\\(?:value\{)?[A-Za-z]+|[A-Za-z]+)"
    r"|\\(?P<macro>[A-Za-z]+)(?P<overlay><[^<>\n]{1,40}>)?(?:\[[^\]\n]{0,50}\])?[ \t]*\{"
    r"|\\item(?P<item><[^<>\n]{1,40}>)"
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
_DECLARED = re.compile(r"(?:solution|answer)-env\s*=\s*\{?(\w+)")  # as by xsim
_UNPRINTED = re.compile(r"[<|] *(?:(?:handout|all) *: *)?0 *[|>]")  # on no slide, or in class only
_OVERLAID = ("only", "uncover", "visible", "onslide", "frame", "action")
_UNSEEN = ("invisible", "deleted", "pdfcomment", "pdfmargincomment")
_COLOURED = re.compile(r"colorbox|(?:cell|row|page|column)color|\\begin\{(?:frame|tikz|tcolor)|#\d")
_PLAIN_SWITCH = re.compile("(?:print|show|with)?(?:solution|answer)s?|false")
_NEXT_GROUP = re.compile(r"[ \t%]*\n?[ \t]*(?=\{)")
_NEXT_TASK = re.compile(
    rf"\\(?:question|problem|exercise|{'|'.join(_RANKS)})\b"
    r"|\\(?:begin|textbf)\{(?i:question|problem|exercise|aufgabe)"
)


# The document's own commands and environments, each with the arguments that it keeps from
# learners. With none, all of it is kept from them. With 0 alone, it shows all, whatever its name.
Secrets: TypeAlias = Mapping[str, frozenset[int]]


def secrets_of(text: str) -> Secrets:
    """Pandoc cannot be relied on to work out what is shown never, or only with the solutions."""
    names = re.findall(r"\\excludecomment\{(\w+)\}", text) + _DECLARED.findall(text)
    aliases = re.findall(r"\\let\s*\\([A-Za-z]+)[ =]*\\([A-Za-z]+)", text)
    names += (name for name, meant in aliases if ANSWERS.search(meant) or meant == "comment")
    secrets = dict.fromkeys(names, frozenset[int]())
    for name, _, middle, end in definitions(text):
        body = text[middle:end]
        shown = with_hidden_tex(body, Asides(), {**secrets, name: frozenset([0])})
        used, left = ({int(n) for n in re.findall(r"#(\d)", each)} for each in (body, shown))
        tested = any(map(ANSWERS.search, re.findall(r"\\if[^#\n]{0,40}", body)))
        swallows = re.search(r"\\(?:begin\{)?(?:comment|solution)\b", body)
        if (used and not left) or (not used and (tested or swallows)) or (tested and used == {1}):
            secrets[name] = frozenset()
        elif TOKEN.search(shown) and left and secrets.get(name) != frozenset():
            secrets[name] = frozenset(used - left or [0])  # such as a choice that is then ticked
    return secrets


def with_hidden_tex(text: str, asides: Asides, secrets: Secrets) -> str:
    """`text` has no comments. What is set aside is still LaTeX."""

    def in_place(found: re.Match[str]) -> str:
        if found["choice"]:
            return "\\choice " + asides.mark("solutions", "(correct)")
        answer = re.sub(r"^\\\w+\s*\[|\](?:\[[^\[\]]*\])?$", "", found[0])
        return asides.mark("solutions", answer, blank=BLANK) if answer.strip() else "\\fillin{}"

    text = re.sub(r"\{\s*\\color\{white\}", r"\\textcolor{white}{", _IN_PLACE.sub(in_place, text))
    work = next((line.start() for line in re.finditer(".+", text) if _is_work(line[0])), len(text))
    kept = []
    start = position = 0
    while opening := _OPENING.search(text, position):
        position = opening.end()
        if arguments := secrets.get(opening["macro"]):
            if arguments != {0}:
                call, position = _with_arguments(opening, arguments, asides)
                kept += [text[start : opening.start()], with_hidden_tex(call[1:], asides, secrets)]
                kept[-1], start = f"\\{kept[-1]}", position
        elif kind := _kind(opening, secrets, strict=opening.start() > work):
            position = _end(opening)
            label, inner = _content(opening, position)
            blank = BLANK * (opening["macro"] == "blank")
            aside = label + with_hidden_tex(inner, asides, secrets)
            kept += [
                text[start : opening.start()],
                asides.mark(kind, aside, guessed=bool(label), blank=blank),
            ]
            if label or opening["environment"]:
                kept[-1] = f"\n\n{kept[-1]}\n\n"
            start = position
    return "".join([*kept, text[start:]])


def _is_work(line: str) -> bool:
    return sets_work(line) or re.search(r"\\(?:begin\{)?(?:question|problem)", line) is not None


def _with_arguments(
    opening: re.Match[str], secret: frozenset[int], asides: Asides
) -> tuple[str, int]:
    """The call with these arguments emptied and set aside after it, and where it ends."""
    text, position = opening.string, opening.end() - 1
    call, after = opening[0][:-1], ""
    for number in range(1, max(secret) + 1):
        inner, end = argument(text, position)
        is_secret = number in secret or (number + 1 in secret and opening[0].endswith("]{"))
        call += "{}" if is_secret and end > position else text[position:end]
        after += asides.mark("solutions", f" {inner}") if is_secret and inner else ""
        position = end
    return call + after, position


def _content(opening: re.Match[str], end: int) -> tuple[str, str]:
    """The label that begins a hidden part, if one does, and the rest without what marks it."""
    inner = opening.string[opening.end() : end]
    if name := opening["environment"]:
        inner = re.sub(r"^\{[^{}]*\}", r"\\textbf\g<0>\\par ", inner) if name == "frame" else inner
        return "", inner.removesuffix(f"\\end{{{name}}}").strip()
    if opening["bracketed"]:
        return "", opening[0].partition("[")[2][:-1]
    if opening["macro"]:
        return "", f"{{{inner}".removeprefix("{white}")
    if opening["switch"]:
        return "", re.sub(r"\\(?:else|fi)\Z", "", inner)
    return "" if opening["test"] or opening["item"] else opening[0], inner


def _kind(opening: re.Match[str], secrets: Secrets, *, strict: bool) -> Mark | None:
    if label := opening["heading"] or opening["lead"]:
        return kind_of_label(label.rpartition(AFTER_NUMBER)[2], strict=strict)
    overlay = (
        opening["when"] or opening["item"] or (opening["macro"] in _OVERLAID and opening["overlay"])
    )
    if overlay and _UNPRINTED.search(overlay):
        return "hidden"
    if opening["item"]:
        return None
    if opening["macro"] in _UNSEEN and not opening["overlay"]:
        return "hidden"
    if opening["macro"] == "textcolor" and opening.string.startswith("white}", opening.end()):
        return None if _COLOURED.search(opening.string) else "hidden"
    groups = ("environment", "switch", "test", "macro", "bracketed")
    name = next(filter(None, opening.group(*groups)), "")
    if name in ("comment", "false"):
        return "hidden"
    # The exam class has solutionorbox, \answerline and \ifprintanswers, and xsim has \blank.
    if secrets.get(name) == frozenset() or ANSWERS.search(name) or opening["macro"] == "blank":
        return "solutions"
    if opening["macro"] in ("note", "pnote", "todo"):  # beamer's, for the speaker
        return "notes"
    caption = re.sub(r".*\btitle *=([^,]*).*", r"\1", opening["caption"] or "")  # of a box
    kind = first_kind([kind_of_name(name), kind_of_label(caption)])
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
    following = re.compile(r"\\(?:item|end)\b") if opening["item"] else _NEXT_TASK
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
