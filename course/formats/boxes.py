"""Markdown's boxes: `:::` blocks, MkDocs admonitions and quoted callouts. Code is masked.

A hidden box that is never closed hides the rest of its page.
"""

import re
import textwrap

from tutorium.course.document import LeftOut, Mark
from tutorium.course.formats.elements import STYLE, kind_of_element
from tutorium.course.formats.fences import MAX_NESTING
from tutorium.course.formats.marks import CLOSE, OPEN, Asides
from tutorium.course.visibility.labels import first_kind, kind_of_label, kind_of_name

_COLONS = re.compile(r"[ \t>]*(?:[-*+] +)?(?::{3,}|/{3,}(?= |$))(.*)")
_OPTION = re.compile(r"\s*:([\w-]+):(?: (.*))?")
_ADMONITION = re.compile(r"([ \t]*)(?:!!!|\?\?\?\+?|===(?= +\")) +(\S.*)")
_QUOTE = re.compile(r" {0,3}> ?")
_CALLOUT = re.compile(r"\[!([\w-]+)\][+-]?(.*)")
_KRAMDOWN = re.compile(r"\s*\{:([^}]*)\}\s*")
# What Sphinx and its kin would replace by something that is not in the file.
_GENERATED = {"toctree", "include", "literalinclude", "tableofcontents", "bibliography", "index"}


def without_boxes(text: str, asides: Asides) -> str:
    return "\n".join(_colon_blocks(_indented_blocks(text.split("\n"), asides, 0), asides))


def _describe(opening: str) -> tuple[list[str], str]:
    """The names and the caption in `{.a #b title="C"}`, `{a} C`, `a[C]`, `a b "C"` or `a C`."""
    quoted = re.search(r"""(?:title=|\s|^)(?:"([^"]*)"|'([^']*)')|\[([^\]]*)\]""", opening)
    caption = "".join(quoted.groups("")) if quoted else ""
    if quoted:
        names = opening.replace(quoted[0], " ")
    elif opening.startswith("{"):
        names, _, caption = opening.partition("}")
    else:
        names, _, caption = opening.partition(" ")
    # An id such as #sec-buffer-solutions names the subject, but Quarto's #sol-1 is a solution.
    names = re.sub(r"#(?:(sol)-)?[\w-]+", r"\1", names)
    return re.findall(r"[\w-]+", names), caption.strip(" |")


def _kind(names: list[str], caption: str) -> Mark | None:
    return first_kind([*map(kind_of_name, names), kind_of_label(caption)])


def _aside(kind: Mark, caption: str, lines: list[str], asides: Asides) -> list[str]:
    body = textwrap.dedent("\n".join(lines))
    return [asides.mark(kind, body.strip() and "\n".join([*_opening(caption), body, CLOSE]))]


def _opening(caption: str) -> list[str]:
    return [OPEN, f"**{caption}**", ""] if caption else [OPEN]


def _colon_blocks(lines: list[str], asides: Asides) -> list[str]:
    kept: list[str] = []
    boxes = index = 0
    while index < len(lines):
        line = lines[index]
        index += 1
        fence = _COLONS.fullmatch(line)
        if fence is None:
            kept.append(line)
        elif opening := fence[1].strip(": \t"):
            names, caption = _describe(opening)
            while index < len(lines) and (option := _OPTION.fullmatch(lines[index])):
                if option[1] in ("class", "tags"):
                    names += re.findall(r"[\w-]+", option[2] or "")
                index += 1
            style = {"style": "".join(STYLE.findall(opening))}
            kind = _kind(names, caption) or kind_of_element("div", style, None)
            if kind or not _GENERATED.isdisjoint(names[:1]):
                end = _box_end(lines, index, gated="solution-start" in names)
                caption = "" if "solution" in "".join(names[:1]) else caption  # an exercise's id
                kept += _aside(kind, caption, lines[index:end], asides) if kind else []
                index = end + 1
            else:
                is_argument = names[:1] in (["raw"], ["only"], ["image"], ["figure"])
                kept += _opening("" if is_argument else caption)
                boxes += 1
        else:
            kept.append(CLOSE if boxes else "")
            boxes = max(0, boxes - 1)
    return kept


def _box_end(lines: list[str], start: int, *, gated: bool) -> int:
    """A gated box runs from sphinx-exercise's solution-start to its solution-end."""
    depth = 1
    for index in range(start, len(lines)):
        if fence := _COLONS.fullmatch(lines[index]):
            depth = max(0, depth + (1 if fence[1].strip(": \t") else -1))
            gated = gated and "solution-end" not in fence[1]
            if not depth and not gated:
                return index
    return len(lines)


def _indented_blocks(lines: list[str], asides: Asides, depth: int) -> list[str]:
    if depth > MAX_NESTING:
        raise LeftOut(f"its blocks are nested more than {MAX_NESTING} deep")
    kept: list[str] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        end = index + 1
        if admonition := _ADMONITION.fullmatch(line):
            margin = admonition[1]
            inside = (f"{margin} ", f"{margin}\t", OPEN, CLOSE)
            while end < len(lines) and (not lines[end].strip() or lines[end].startswith(inside)):
                end += 1
            names, caption = _describe(admonition[2])
            if kind := _kind(names, caption):
                kept += _aside(kind, caption, lines[index + 1 : end], asides)
            else:
                body = textwrap.dedent("\n".join(lines[index + 1 : end])).split("\n")
                kept += [*_opening(caption), *_indented_blocks(body, asides, depth + 1), CLOSE]
        elif _QUOTE.match(line):
            while end < len(lines) and lines[end].strip() and not _KRAMDOWN.fullmatch(lines[end]):
                end += 1
            following = _KRAMDOWN.fullmatch(lines[end]) if end < len(lines) else None
            names = re.findall(r"\.([\w-]+)", following[1]) if following else []
            end += bool(following)
            kept += _quote(lines[index : end - bool(following)], names, asides, depth)
        elif attributes := _KRAMDOWN.fullmatch(line):
            if kind := _kind(re.findall(r"\.([\w-]+)", attributes[1]), ""):
                # kramdown lets the class stand below its block or above it.
                if not kept or not kept[-1].strip():
                    while end < len(lines) and lines[end].strip():
                        end += 1
                block = lines[index + 1 : end]
                while kept and kept[-1].strip():
                    block.insert(0, kept.pop())
                kept += _aside(kind, "", block, asides)
        else:
            kept.append(line)
        index = end
    return kept


def _quote(lines: list[str], names: list[str], asides: Asides, depth: int) -> list[str]:
    body = [line[mark.end() :] if (mark := _QUOTE.match(line)) else line for line in lines]
    caption = ""
    if callout := _CALLOUT.match(body[0]):
        names, caption = [*names, callout[1]], callout[2].strip()
        body[0] = f"**{caption or callout[1].title()}**"
    lead = re.match(r"#+ (.*)|\*\*(.*?)\*\*", body[0])
    caption = caption or ("".join(lead.groups("")) if lead else "")
    if kind := _kind(names, caption):
        return _aside(kind, "", body, asides)
    body = _indented_blocks(body, asides, depth + 1)
    if names and not callout:
        return [OPEN, *body, CLOSE]
    return [line if line in (OPEN, CLOSE) else f"> {line}".rstrip() for line in body]
