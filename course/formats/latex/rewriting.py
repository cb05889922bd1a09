"""LaTeX that Pandoc would drop or misnumber, rewritten into LaTeX that it reads."""

import re

from tutorium.course.formats.latex.counters import STYLES
from tutorium.course.formats.latex.numbering import AFTER_NUMBER
from tutorium.course.formats.latex.source import argument, group_end
from tutorium.course.formats.tables import MAX_SPAN

# The exam class's lists, with their numbers.
_LISTS = {
    "questions": "1.",
    "parts": "(a)",
    "subparts": "i.",
    "subsubparts": "a)",
    "choices": "A.",
    "oneparchoices": "A.",
    "checkboxes": "",
    "oneparcheckboxes": "",
}
_NESTED = ("1.", "(a)", "i.", "A.")
_LIST_PART = re.compile(
    rf"\\(?P<end>begin|end)\{{(?P<list>enumerate|itemize|description|{'|'.join(_LISTS)})\}}"
    r"(?:\[(?P<look>[^\]\n]*)\])?"
    r"|\\(?P<item>item|(?:bonus)?(?:question|(?:sub){0,2}part)|choice)"
    r"(?![A-Za-z])(?: *\[(?P<label>[^\]\n]*)\])?"
    r"|\\setcounter\{enum(?:i{1,3}|iv)\}\{(?P<count>\d{1,4})\}"
)
_COLUMNS = re.compile(
    r"\\begin\{(?:tabular|longtable|tabular[xy*]\}\{[^{}]*)\}|\\multicolumn\{\d+\}"
)
_REPEATED = re.compile(r"\*\s*\{(\d{1,3})\}")
_NO_COLUMN = re.compile(r"\\[A-Za-z]+|\[[^\]]*\]")
_OVERLAY = re.compile(r"(\\[A-Za-z]+|\\begin\{\w+\})<[\d+.,|@: a-z()-]{1,40}>")
_SPACER = re.compile(r"\\item\[ *\](?:\s|\\vspace\*?\{[^{}]*\})*+(?=\\item|\\only\{\\item)")
_ARGUMENT = r"\{(?:[^{}]|\{[^{}]*\})*+\}"
_DEEP = r"\{(?:[^{}]|" + _ARGUMENT.replace("[^{}]*", r"(?:[^{}]|\{[^{}]*\})*+") + r")*+\}"
_ALTERNATIVES = re.compile(rf"\\alt<[^<>]{{1,40}}>\s*({_DEEP})\s*({_DEEP})")
_REPLACED = re.compile(
    rf"\\only<(?:\d*-)?\d+(?: *\|[^<>]*)?>(?P<own>{_DEEP})(?=(?P<next>[\s%]*\\only<[^<>]*>)\{{)"
)
# What Pandoc would drop with its text, or print as text, and what it gets in its place.
_PLAINER = {
    rf"\\(bonus)?titledquestion({_ARGUMENT})(\[[^\]]*\])?": r"\\question\3 \\textbf\2 ",
    r"(\\begin\{frame\})(?:\[[^\]]*\])*[ \t]*(?=\{)": r"\1\\frametitle",
    rf"(\\begin\{{(?:alert|example)?block\}})[ \t]*({_ARGUMENT})": r"\1\\textbf\2\\par ",
    rf"(\\begin\{{tcolorbox\}})\[[^\]]*?\btitle *= *({_ARGUMENT}|[^,\]]*)[^\]]*\]": (
        r"\1\\textbf{\2}\\par "
    ),
    r"\\(?:make|frame|f)box\b(?:\[[^\]]*\])*|\\(?:frame|marginpar|onslide)\b": " ",
    rf"\\(?:resizebox\*?{_ARGUMENT}|(?:raise|scale|rotate)box(?:\[[^\]]*\])?){_ARGUMENT}": " ",
    rf"\\mark(?:both{_ARGUMENT}|right){_ARGUMENT}": "",
    r"\\(?:cmidrule|cline)(?:\[[^\]]*\])?(?:\([^()]*\))?\{[\d -]*\}|\\noalign\{\}": "",
    r"\\endfirsthead(?s:.{0,2000}?)\\endhead|\\end(?:firsthead|head|(?:last)?foot)\b": "",
    r"(\\begin\{multicols\*?\})\{\d\}": r"\1",
    rf"\\[hv]?phantom{_ARGUMENT}": "{}",
    r"\\xout\b": r"\\sout",
    rf"\\replaced(?:\[[^\]]*\])?({_ARGUMENT})({_ARGUMENT})": r"\\sout\2 \1",
    r"\\pause\b(?:\[\d+\])?": "",
    r"(\\multirow\{-?\d+\})\{=\}": r"\1{*}",
    r"(\\begin\{thebibliography\})\{[^{}]*\}": r"\1",
    r"\\bibitem(?:\[[^\]]*\])?\{([^{}]*)\}": r"\\par{[\1]} ",
}


def with_own_lists(text: str) -> str:
    """A list that enumitem's \\newlist makes becomes one of the kind that it is made from."""
    kinds = dict(re.findall(r"\\newlist\{(\w+)\}\{(\w+)\*?\}", text))
    return re.sub(
        r"(\\begin|\\end)\{(\w+)\}",
        lambda found: f"{found[1]}{{{kinds.get(found[2], found[2])}}}",
        text,
    )


def without_trivlists(text: str) -> str:
    """Homework templates set "Problem 3." as the label of a list with one item."""
    text = re.sub(r"\\hskip\s*\\labelsep\b|\\end\{trivlist\}", " ", text)
    return re.sub(r"\\begin\{trivlist\}\s*(?:\\item\s*\[([^\]]*)\])?", r"\\par{\1} ", text)


def with_plain_columns(text: str) -> str:
    """Pandoc loses a table or a cell to a column's styling, or to a type that it does not know."""
    parts = []
    position = 0
    while table := _COLUMNS.search(text, position):
        columns, end = argument(text, table.end())
        parts.append(text[position : table.end()])
        parts.append(f"{{{_plain_columns(columns)}}}" * (end > table.end()))
        position = end
    return "".join([*parts, text[position:]])


def _plain_columns(columns: str) -> str:
    """`>{\\bfseries}p{2cm}|*{2}{S}` as `lll`."""
    count = position = 0
    while position < len(columns):
        if repeated := _REPEATED.match(columns, position):
            inner, position = argument(columns, repeated.end())
            count += int(repeated[1]) * len(_plain_columns(inner))
        elif command := _NO_COLUMN.match(columns, position):
            position = command.end()
        else:
            count += columns[position].isalpha()
            position = max(position + 1, group_end(columns, position))
    return "l" * min(count, MAX_SPAN) or columns


def without_overlays(text: str) -> str:
    """Every step of a slide at once, but none that the next replaces with its words and more, and
    no empty item to make room for one."""

    def step(found: re.Match[str]) -> str:
        following = argument(text, found.end() + len(found["next"]))[0]
        words = [set(re.findall(r"(?<![\\\w])\w+", each)) for each in (found["own"], following)]
        return "" if words[0] <= words[1] else f"{found[0]} "

    text = _ALTERNATIVES.sub(r"\\only<1>\2\\only<2>\1", text)
    return _SPACER.sub("", _OVERLAY.sub(r"\1", _REPLACED.sub(step, text)))


def for_pandoc(body: str) -> str:
    body = without_overlays(body.replace(AFTER_NUMBER, " "))
    for pattern, plainer in _PLAINER.items():
        body = re.sub(pattern, plainer, body)
    return _lists(body)


def _lists(body: str) -> str:
    opened: list[str] = []
    counts: list[int] = []
    looks: list[str] = []
    ended: dict[int, int] = {}  # at each depth, where the last numbered list stopped

    def rewrite(found: re.Match[str]) -> str:
        if name := found["list"]:
            is_numbered = name == "enumerate" or _LISTS.get(name)
            plain = "enumerate" if is_numbered else "itemize" if name in _LISTS else name
            if found["end"] == "end":
                if opened:
                    del opened[-1], looks[-1]
                    ended.update({len(opened): counts.pop()} if is_numbered else {-1: counts.pop()})
                return f"\\end{{{plain}}}"
            look = _LISTS.get(name) or _NESTED[min(opened.count("enumerate"), 3)]
            start = _start(found["look"] or "", ended.get(len(opened), 0))
            opened.append(name)
            counts.append(start)
            looks.append(_look(found["look"] or "") or look)
            return _opening(looks[-1], start) if is_numbered else f"\\begin{{{plain}}}"
        if found["count"]:  # Pandoc heeds this only at a list's very start
            if opened[-1:] != ["enumerate"]:
                return ""
            counts[-1] = int(found["count"])
            return f"\\end{{enumerate}}{_opening(looks[-1], counts[-1])}"
        item, label = found["item"], found["label"]
        if item != "item" and not any(name in _LISTS for name in opened):
            return found[0]  # such as a book's \part
        if item == "item" and label is not None:
            if opened[-1:] == ["description"]:
                return found[0]
            # Such an item is not counted, so it cannot be one of Pandoc's.
            is_first = opened[-1:] == ["itemize"] or (opened and not counts[-1])
            return ("\\item" if is_first else "\\par") + f" {{{label}}} "
        counts[-1:] = [counts[-1] + 1] if counts else []
        if item == "item" and not opened:
            return "\\par "
        return "\\item{} " + (f"({label} points) " if label else "")

    return _LIST_PART.sub(rewrite, body)


def _opening(look: str, start: int) -> str:
    return f"\\begin{{enumerate}}[{look}]" + f"\\setcounter{{enumi}}{{{start}}}" * bool(start)


def _start(options: str, last: int) -> int:
    given = re.search(r"start *= *(\d{1,4})", options)
    return int(given[1]) - 1 if given else last * ("resume" in options)


def _look(options: str) -> str:
    if counter := re.search(rf"\\({'|'.join(STYLES)})\*", options):
        return f"{STYLES[counter[1]]}."
    return options if re.fullmatch(r"\(?[1aAiI][.)]", options) else ""
