"""Getting all of a document through Pandoc, which stops at what it cannot parse, and drops
commands that it does not know together with their arguments."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from tutorium.course.formats import pandoc
from tutorium.course.formats.latex.source import argument
from tutorium.course.formats.marks import Masks
from tutorium.course.formats.notation import UNREAD_PICTURES

MAX_TRIALS = 60  # runs of Pandoc, in looking for what it cannot parse

_PRELUDE = (
    r"\newcommand{\today}{}\newcommand{\urlstyle}[1]{}\newcommand{\texttherefore}{∴}"
    r"\newcommand{\textcent}{¢}\newif\ifprintanswers\printanswerstrue"
    r"\newcommand{\only}[1]{#1}\newcommand{\uncover}[1]{#1}\newcommand{\visible}[1]{#1}"
    r"\newcommand{\fillin}[1][]{\_\_\_}\newcommand{\ce}[1]{\ensuremath{\mathrm{#1}}}"
)
_LAYOUT = re.compile(
    r"(?i).*(?:skip|space|style|size|length|width|height|counter|break|page|indent|fill?|rule|color"
    r"|font|family|series|shape|matter|index|penalty|phantom|line|lines|mark|marks|toc|true|false"
    r"|group|sloppy|column|sep|quad)|(?:set|use|new|renew|make|add|no|if|print|list|ragged|pgf|tikz"
    r"|hyper|ignore|phantom|center).*|small|large|huge|tiny|label|relax|protect|par|fi|else|null"
    r"|appendix|pause|tableofcontents|strut|begin|end|arraybackslash"
)
_ASIDE = re.compile(r"begin|index|mark|contents|gloss|phantom|font|theorem|^(?:set|pgf|tikz|hyper)")
_WORDS = re.compile(r"\{[^\W\d]+,? [^\W\d]{2}[^=]*\Z")
_SKIPPED = re.compile(r"Skipped '\\([A-Za-z]+)(.*?)' at ", re.DOTALL)
_SECTION = re.compile(r"(?=\\(?:chapter|(?:sub)*section)\b|\\begin\{frame\})")
_MATHS_OR_COMMAND = re.compile(
    r"\$\$.*?\$\$|\$(?:\\.|[^$\\])*\$|\\\[.*?\\\]|\\\(.*?\\\)"
    r"|\\begin\{(equation|(?:fl)?align|gather|multline|eqnarray|displaymath)\*?\}.*?\\end\{\1"
    r"|\\(?:(?P<name>[A-Za-z]+)|.)",
    re.DOTALL,
)


def sections_of(body: str) -> list[str]:
    return _SECTION.split(body)


def outside_maths(text: str) -> str:
    return _MATHS_OR_COMMAND.sub("", text)


def to_html(macros: list[str], sections: list[str], masks: Masks, problems: list[str]) -> str:
    def run(macros: list[str], sections: list[str]) -> tuple[str, str]:
        text = masks.restore("".join([_PRELUDE, *macros, "\n\n", *sections]))
        options = "--from=latex-auto_identifiers", "--to=html", "--mathjax", "--verbose"
        return pandoc.run(text.encode(), *options)

    try:
        page, said = run(macros, sections)
    except pandoc.PandocError:
        trials = iter(range(MAX_TRIALS))
        if _fails(macros, alone := partial(run, sections=[]), trials):
            faulty = set(_faulty(macros, alone, trials))
            macros = [macro for macro in macros if macro not in faulty]
            is_mended = not _fails(sections, partial(run, macros), trials)
        else:
            is_mended = False
        faulty = set() if is_mended else set(_faulty(sections, partial(run, macros), trials))
        sections = [_as_source(each, masks) if each in faulty else each for each in sections]
        problems.append("some of it is read as source code, as Pandoc could not parse that")
        page, said = run(macros, sections)
    skipped = _SKIPPED.findall(said)
    if any(name == "begin" and "picture}" in rest[:20] for name, rest in skipped):
        problems.append(UNREAD_PICTURES)
    if not (unknown := {name: use for name, use in skipped if not _is_layout(name, use)}):
        return page

    def renamed(text: str) -> str:
        return _MATHS_OR_COMMAND.sub(
            lambda each: each[0] + "Shown" * (each["name"] in unknown), text
        )

    names = ", ".join(f"\\{name}" for name in list(unknown)[:5]) + " and more" * (len(unknown) > 5)
    macros = [*(_shown(*each) for each in unknown.items()), *map(renamed, macros)]
    try:
        page = run(macros, [*map(renamed, sections)])[0]
        problems.append(f"it uses {names}, whose meaning was guessed at")
    except pandoc.PandocError:
        problems.append(f"it uses {names}, which could not be read")
    return page


def _is_layout(name: str, use: str) -> bool:
    """A name such as \\newthought or \\headline only sounds like it, as its words show."""
    return bool(_LAYOUT.fullmatch(name)) and (bool(_ASIDE.search(name)) or not _WORDS.search(use))


def _shown(name: str, use: str) -> str:
    """A definition that gives the arguments, after the command's name unless they are prose."""
    count = position = 0
    while count < 8 and (end := argument(use, position)[1]) > position:
        count, position = count + 1, end
    given = "".join(f" {{#{number + 2}}}" for number in range(count))
    is_prose = re.search(r"(?<![\\\w])[^\W\d]{4}", use)
    body = given.strip() if given and is_prose else f"⟨{name}{given}⟩"
    return rf"\newcommand{{\{name}Shown}}" + f"[{count + 1}][]" * bool(count) + f"{{{body}}}"


def _faulty(
    pieces: list[str], run: Callable[[list[str]], object], trials: Iterator[int]
) -> Iterator[str]:
    """The pieces to blame for the failure of all of them together, found by halving."""
    if len(pieces) < 2:
        yield from pieces
        return
    for half in (pieces[: len(pieces) // 2], pieces[len(pieces) // 2 :]):
        if _fails(half, run, trials):
            yield from _faulty(half, run, trials)


def _fails(pieces: list[str], run: Callable[[list[str]], object], trials: Iterator[int]) -> bool:
    if next(trials, None) is None:
        raise pandoc.PandocError
    try:
        run(pieces)
    except pandoc.PandocError:
        return True
    return False


def _as_source(section: str, masks: Masks) -> str:
    heading = "".join(re.findall(r"^\\(?:chapter|(?:sub)*section)\*?\{[^{}]*\}", section))
    pieces = masks.restore(section[len(heading) :]).replace("\\end{verbatim}", "").split("\n\n")
    blocks = (
        f"\\begin{{verbatim}}\n{each}\n\\end{{verbatim}}\n" for each in pieces if each.strip()
    )
    return heading + "\n" + masks.hide("".join(blocks))
