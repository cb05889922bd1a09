"""reStructuredText, with Sphinx's directives and roles reduced to those that docutils knows."""

import re

from docutils.core import publish_parts

from tutorium.course.formats import html
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.marks import Asides
from tutorium.course.formats.notation import UNREAD_INCLUDES
from tutorium.course.visibility.labels import first_kind, kind_of_label, kind_of_name

_DIRECTIVE = re.compile(r"(\s*(?:[-*] +)?)\.\. +([\w:-]+?) ?::(?: +(.*))?")
_OPTION = re.compile(r"\s+:([\w-]+):(.*)")
_FIELD = re.compile(r":([\w-]+):[ \t]*(.*)\n")
_ROLE = re.compile(
    r"(?<![\w:]):(?!(?:math|su[pb]|su(?:per|b)script):)[\w:-]+:`[~!]?([^`<]+?)(?: ?<[^`]*>)?`"
)
_CODE = {"code", "code-block", "sourcecode", "testcode", "doctest", "ipython"}
_KEPT = {"table", "list-table", "csv-table", "image", "figure", "sectnum"}
_DROPPED = {
    "toctree",
    "include",
    "literalinclude",
    "raw",
    "index",
    "contents",
    "meta",
    "todo",
    "role",
}
_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "strip_comments": True,
    "doctitle_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "math_output": "mathjax none",
    "report_level": 5,
    "halt_level": 5,
}


def read(text: str, asides: Asides, extension: str = "rst") -> PageDraft:
    fields = {}
    text = text.lstrip("\n")
    while field := _FIELD.match(text):
        fields[field[1].lower()] = field[2] or "true"
        text = text[field.end() :]
    text = re.sub(r":(?:strike|del|strikethrough):`([^`]+)`", r"~~\1~~", text)
    source = _ROLE.sub(r"``\1``", "\n".join(_simplify(text.expandtabs().split("\n"))))
    parts = publish_parts(source, writer="html5", settings_overrides=_SETTINGS)
    draft = html.read(parts["body"], asides)
    draft.fields = fields
    if re.search(r"\.\. +(?:literal)?include::|^\s+:(?:file|url): ", text, re.MULTILINE):
        draft.problems.append(UNREAD_INCLUDES)
    return draft


def _simplify(lines: list[str]) -> list[str]:
    kept = []
    index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        directive = _DIRECTIVE.fullmatch(line.rstrip())
        if directive is None:
            kept.append(line)
            continue
        margin, name, argument = directive[1], directive[2].lower(), directive[3] or ""
        inside = " " * (len(margin) + 1)
        kinds = [kind_of_name(name), kind_of_label(argument)]
        if name in ("container", "class", "rst-class", "only", "ifconfig"):
            kinds += map(kind_of_name, argument.split())
        options = index
        while options < len(lines) and (option := _OPTION.fullmatch(lines[options])):
            if option[1] == "class":
                kinds += map(kind_of_name, option[2].split())
            elif option[1] in ("header", "title", "caption"):
                kinds.append(kind_of_label(option[2]))
            options += 1
        kind = first_kind(kinds)
        if name in ("class", "rst-class"):  # may apply to the next element; HTML then shows it
            kept.append(f"{margin}.. class:: {argument}")
        elif name in _DROPPED:
            while index < len(lines) and (not lines[index] or lines[index].startswith(inside)):
                index += 1
            kept.append("")
        elif name in _KEPT:
            kept += [f"{margin}.. class:: {kind}", ""] * bool(kind) + [line]
        else:
            index = options
            body = next((each for each in lines[index : index + 5] if each.strip()), "")
            depth = len(body) - len(body.lstrip()) if body.startswith(inside) else len(inside) + 2
            known = "code" if name in _CODE else name if name == "math" else "container"
            marked = f" {kind}" if known == "container" else f"\n{' ' * depth}:class: {kind}"
            kept += [f"{margin}.. {known}::{marked * bool(kind)}", ""]
            if argument and name not in _CODE:
                kept.append(" " * depth + argument)
    return kept
