"""The first pass over Markdown: code is masked, and comments are set aside.

The two are found in one scan because each may contain the other. A fence that is never closed
masks nothing, so a slip of the pen cannot shelter the solution below it.
"""

import re

from tutorium.course.document import LeftOut, Mark
from tutorium.course.formats.marks import TOKEN, Asides, Masks, fenced
from tutorium.course.formats.source import kind_of_cell, with_labelled
from tutorium.course.visibility.labels import first_kind, kind_of_name

MAX_NESTING = 40

_CODE = (
    r"^(?P<prefix>[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}(?=[^`\n]*$)|~{3,})(?P<info>.*)$"
    r"|(?<![`\\])(?P<ticks>`{1,3})(?!`)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`)"
)
_CODE_ONLY = re.compile(_CODE, re.MULTILINE)
_CODE_OR_COMMENT = re.compile(
    _CODE + r"|(?P<comment><!--|\{/\*|\{>>|^%%(?=\s|[^%\n]*%%$)|(?<= )%%(?=[^%\n]*%%$))",
    re.MULTILINE,
)
_CLOSERS = {"<!--": "-->", "{/*": "*/}", "{>>": "<<}", "%%": "%%"}  # the last is Obsidian's
_CODE_DIRECTIVES = {"code", "code-block", "code-cell", "sourcecode", "math", "mermaid"}
_ENGINES = {"r", "python", "julia", "bash", "sh", "sql", "ojs", "webr", "pyodide", "js", "cpp"}
_OPTION = re.compile(r"^(?::[\w-]+:|#\| ).*\n?", re.MULTILINE)
_NOT_SHOWN = re.compile(r"\b(?:include|echo)\s*[=:]\s*(?:false|f)\b", re.IGNORECASE)


def mask_code(text: str, masks: Masks, asides: Asides, *, markup: bool, depth: int = 0) -> str:
    """With `markup`, also set comments aside and turn MyST's directives into `:::` blocks."""
    if depth > MAX_NESTING:
        raise LeftOut(f"its blocks are nested more than {MAX_NESTING} deep")
    pattern = _CODE_OR_COMMENT if markup else _CODE_ONLY
    parts = []
    position = 0
    unclosed: set[str] = set()
    while match := pattern.search(text, position):
        parts.append(text[position : match.start()])
        position = match.end()
        if match["ticks"]:
            parts.append(masks.hide(match[0]))
        elif fence := match["fence"]:
            closing = re.compile(rf"^[ \t>]*{fence}{fence[0]}*[ \t]*$", re.MULTILINE)
            end = None if fence in unclosed else closing.search(text, position)
            if end is None:
                unclosed.add(fence)
                if directive := re.match(r"\{[\w:-]+\}.*", match["info"]):
                    parts.append(f"::: {directive[0]}")
                continue
            margin = re.compile(rf"^[ \t>]{{0,{len(match['prefix'])}}}", re.MULTILINE)
            body = margin.sub("", text[position + 1 : end.start()])
            position = end.end()
            info = match["info"].strip()
            if markup and _is_directive(info):
                inner = mask_code(body, masks, asides, markup=True, depth=depth + 1)
                parts.append(f"::: {info}\n{inner}\n:::")
            else:
                parts.append(match["prefix"] + _code(info, body, masks, asides))
        else:
            closer = _CLOSERS[match["comment"]]
            found = text.find(closer, position)
            if found < 0 and closer == "%%":  # no comment, but an operator or a line of MATLAB
                parts.append(closer)
                continue
            comment = text[position : len(text) if found < 0 else found]
            parts.append(asides.mark("hidden", comment.replace(match["comment"], "").strip()))
            position += len(comment) + len(closer)
    return "".join([*parts, text[position:]])


def _is_directive(info: str) -> bool:
    name = re.match(r"\{([\w:-]+)\}", info)
    return name is not None and name[1].lower() not in _CODE_DIRECTIVES | _ENGINES


def _code(info: str, body: str, masks: Masks, asides: Asides) -> str:
    options = ""
    if info.startswith("{"):
        options = " ".join(_OPTION.findall(body))
        body = _OPTION.sub("", body)
        if info.startswith("{math}"):  # an equation's label names its subject
            options = re.sub(r":(?:label|name):.*", "", options)
    names = re.findall(r"[\w-]+", re.sub(r"\w+=(?:FALSE|false)", "", f"{info} {options}"))
    kinds: list[Mark | None] = [
        *map(kind_of_name, names),
        "hidden" if _NOT_SHOWN.search(f"{info} {options}") else None,
    ]
    body = re.sub(r"\{\{#\w*include .*\}\}", "", with_labelled(body, asides))  # mdBook
    if not body.strip():
        return ""
    directives = _CODE_DIRECTIVES - {"math", "mermaid"}
    language = next((name for name in names if name not in directives), "")
    code = fenced(body, "" if kind_of_name(language) else language)
    if kind := first_kind(
        [*kinds, kind_of_cell(body) if info[:1] in ("{", "") or info == "otter" else None]
    ):
        return asides.mark(kind, masks.hide(code))
    return masks.hide(code if TOKEN.sub("", body).strip() else asides.joined(code))
