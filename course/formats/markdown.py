"""Markdown in the dialects of common site generators, reduced to plain Markdown."""

import re
import tomllib
from typing import Any

import yaml
from markdown_it import MarkdownIt

from tutorium.course.album import FIGURE
from tutorium.course.formats.boxes import without_boxes
from tutorium.course.formats.css import styled
from tutorium.course.formats.decks import is_remark, is_tinted, with_skipped_slides, with_slides
from tutorium.course.formats.draft import PageDraft
from tutorium.course.formats.elements import STYLE
from tutorium.course.formats.fences import mask_code
from tutorium.course.formats.knitr import as_rendered
from tutorium.course.formats.marks import BLANK, MASK, Asides, Masks, plain
from tutorium.course.formats.notation import UNREAD_INCLUDES, maths, script, struck
from tutorium.course.formats.source import with_learners_seed, with_marked
from tutorium.course.formats.tags import without_tags
from tutorium.course.visibility.labels import first_kind, heading_prefix, kind_of_name

MAX_FRONT_MATTER_CHARS = 20_000

_PARSER = MarkdownIt("commonmark").disable(["inline", "html_block"])
_ROLE = re.compile(rf"(?<![\w}}\\])\{{([a-z][\w:-]*)\}}({MASK})(?=(.?))")
_PROSE_ROLES = ("index", "doc", "ref", "numref", "term", "abbr", "any", "download")
_VARIABLE = re.compile(r"\{\{-? *([a-z_]+\.[\w.]+) *(?:\|[^{}\n]*)?-?\}\}")
_INCLUDE = re.compile(r"\{(?:literal)?include\}|\{\{[<#] ?include |\{%-? include_relative |--8<--")
_OPENING = re.compile(r"\s*(---|\+\+\+)-*[ \t]*\n")
_CLOSING = re.compile(r"^(?:---+|\+\+\+|\.\.\.)[ \t]*$", re.MULTILINE)
_FIELD = re.compile(r"^[ \t]*([\w-]+)[ \t]*[:=][ \t]*(.*)$", re.MULTILINE)
_HEADING_ATTRIBUTES = re.compile(
    r"^(#{1,6} .*?) ?\{((?:[#.:-]|[\w-]+=\")[^{}\n]*)\} *$", re.MULTILINE
)
_IMAGE = re.compile(r"!\[([^\[\]]{0,2000})\]\(([^()]*(?:\([^()]*\)[^()]*)?)\)(\{[^{}]{0,2000}\})?")
_SPAN = re.compile(r"\[([^\[\]]{0,2000})\]\{((?:[#.]|style=)[^{}\n]*)\}")
_UNSEEN_MATHS = re.compile(
    r"(?:\\(?:[hv]?(phantom)|(?:text)?color\{(?i:white|#f{3}|#f{6})\}) ?\{"
    r"|\{\\color\{(?i:white|#f{3}|#f{6})\}(?!\{))"
    r"((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\}){0,2000}+)\}"
)
# CriticMarkup's changes: what is deleted, replaced and added.
_CHANGE = re.compile(r"\{--(\w[^{}]*)--\}|\{~~([^{}]*)~>([^{}]*)~~\}|\{\+\+([^{}]+)\+\+\}")
_NOISE = re.compile(
    r"^import (?:[^\n]*|\{[^{}]*\}) from ['\"].*$|^import ['\"].*$"  # MDX
    r"|^export (?:const|default|function) .*(?:\n.+)*"
    r"|^\[[^\]\n]*\]: *(?:#|<>)(?: .*)?$"  # a link definition used as a comment
    r"|^\([\w-]+\)=$"  # a MyST target
    r"""|(?<=\))\{target=[^{}\n]*\}"""  # Pandoc's attributes of a link
    r"|\{\{#[^{}\n]*\}\}|\{:[^{}\n]*\}",
    re.MULTILINE,
)
# Google Docs puts its comments at the end of a text file, each after its letter.
_COMMENTS = re.compile(r"^\[a\]\S(?s:.*)", re.MULTILINE)


def read(text: str, asides: Asides, extension: str = "md") -> PageDraft:
    fields, text = front_matter(with_learners_seed(text))
    draft = PageDraft("", fields=fields)
    if extension == "txt" and (found := _COMMENTS.search(text)) and "[a]" in text[: found.start()]:
        letters = "|".join(re.findall(r"(?m)^\[([a-z]{1,2})\]", found[0]))
        body = re.sub(rf"\[(?:{letters})\]", "", text[: found.start()])
        text = f"{body}\n{asides.mark('hidden', found[0])}"
    if extension in ("rmd", "qmd"):
        # The title block shows these, and the date is often when the work is due.
        shown = (fields.get(key) for key in ("subtitle", "date", "abstract"))
        lines = [line for line in shown if isinstance(line, str) and "`r " not in line]
        text = as_rendered(text, draft, asides)
        text = "\n\n".join([*lines, "---" if lines and is_remark(fields) else "", text])
    text = with_skipped_slides(with_marked(text, asides, graded=True), asides)
    draft.text = _plain(text, draft, Masks(), asides, is_whole=True)
    return draft


def _plain(
    text: str, draft: PageDraft, masks: Masks, asides: Asides, *, is_whole: bool = False
) -> str:
    """The body, or a block that was set aside from it."""
    fields, problems = draft.fields, draft.problems
    text = mask_code(text, masks, asides, markup=True)
    text = _ROLE.sub(lambda role: _role(role[1], masks.restore(role[2]), role[3], masks), text)
    problems += [UNREAD_INCLUDES] if _INCLUDE.search(text) else []
    text = _UNSEEN_MATHS.sub(lambda found: _unseen_maths(found, asides), text)
    text, doubts = styled(_SPAN.sub(_with_tag, _CHANGE.sub(_changed, text)))
    draft.doubts += doubts
    text = without_boxes(without_tags(_numbered(text), masks, asides, problems), asides)
    text = with_slides(text, fields, asides, is_whole=is_whole)
    if fields:  # only then does Jekyll fill in a page's variables
        text = _VARIABLE.sub(lambda found: _variable(found[1], fields, problems), text)

    def heading(match: re.Match[str]) -> str:
        if given := re.search(r"#([\w-]+)", match[2]):
            draft.anchors[masks.restore(match[1]).strip("# ")] = given[1]
        prefix = heading_prefix(re.findall(r'(?:\.|visibility=")([\w-]+)', match[2]))
        return match[1].replace(" ", f" {prefix}", 1)

    def span(match: re.Match[str]) -> str:
        names = re.findall(r"\.([\w-]+)", match[2])
        kind = first_kind(map(kind_of_name, names))
        is_in_sentence = re.match(r" \w", match.string[match.end() : match.end() + 2])
        return asides.mark(
            kind, match[1], blank=BLANK if kind == "solutions" and is_in_sentence else ""
        )

    text = _HEADING_ATTRIBUTES.sub(heading, text)
    text = _NOISE.sub("", _SPAN.sub(span, _IMAGE.sub(lambda image: _figure(image, asides), text)))
    asides.rewrite(text, lambda block: _plain(block, draft, masks, asides))
    return masks.restore(text)


def _unseen_maths(found: re.Match[str], asides: Asides) -> str:
    if found[1]:  # it mostly makes room, so it is not worth a part
        return "{}"
    before = found.string[max(0, found.start() - 80) : found.start()]
    if "colorbox" in before or "\\bbox" in before or is_tinted(found):
        return found[0]
    return asides.mark("hidden", found[2], blank="{}")


def _with_tag(span: re.Match[str]) -> str:
    """A span's style is judged as that of a tag."""
    style = STYLE.search(span[2])
    return f'[<span style="{style[1]}">{span[1]}</span>]{{{span[2]}}}' if style else span[0]


def _changed(change: re.Match[str]) -> str:
    deleted, old, new, added = change.groups("")
    return " ".join(filter(None, [struck(deleted + old, True), new + added]))


def _variable(name: str, fields: dict[str, Any], problems: list[str]) -> str:
    value = fields.get(name.removeprefix("page."))
    if isinstance(value, str):
        return plain(value)
    if not name.endswith("url"):
        problems.append("it has parts that its site's generator fills in, which are not read")
    return ""


def _role(name: str, code: str, following: str, masks: Masks) -> str:
    """MyST's {math}`x^2`, {sup}`2`, {doc}`Arrays <arrays>` and the like."""
    content = code.strip("`")
    if name in ("math", "m"):
        return masks.hide(maths(content))
    if name in ("sup", "superscript", "sub", "subscript"):
        return script(name[:3].replace("sup", "^").replace("sub", "_"), content, following)
    shown = re.sub(r"(?<=\S) *<[^<>]*>$", "", content)
    return masks.hide(shown if name in _PROSE_ROLES else f"`{shown}`")


def _numbered(text: str) -> str:
    """A list typed as 1, 1, 1 is shown as 1, 2, 3."""
    if len(re.findall(r"(?m)^[ \t>]*[01][.)] ", text)) < 2:
        return text
    lines = text.split("\n")
    lists: dict[int, list[tuple[int, str]]] = {}  # at each depth: the items' lines and numbers
    for token in _PARSER.parse(text):
        if token.type == "ordered_list_open":
            lists[token.level + 1] = []
        elif token.type == "list_item_open" and token.info and token.map:
            lists[token.level].append((token.map[0], token.info))
        elif token.type == "ordered_list_close":
            items = lists[token.level + 1]
            # Numbers that are all different are the author's own, gaps and all.
            if len({typed for _, typed in items}) < len(items):
                for number, (line, typed) in enumerate(items, int(items[0][1])):
                    lines[line] = lines[line].replace(typed, str(number), 1)
    return "\n".join(lines)


def _figure(image: re.Match[str], asides: Asides) -> str:
    if FIGURE.fullmatch(image[0]):  # a notebook's, which has been reported
        return image[0]
    described = re.search(r"""alt=(["'])(.*?)\1""", image[3] or "", re.DOTALL)
    address = re.sub(r"""\s+["'].*""", "", image[2].strip(), flags=re.DOTALL).strip("<>")
    figure = asides.figures.linked(address, image[1] or (described[2] if described else ""))
    classes = re.findall(r"(?<![^\s{])\.([\w-]+)", image[3] or "")
    return asides.mark(first_kind(map(kind_of_name, classes)), figure)


def front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The fields and the body. `hidden: true` is honoured even if the rest is broken."""
    opening = _OPENING.match(text)
    if opening is None or not re.match(r"(?:\s|#.*)*+[\w-]++ *+[:=]|---", text[opening.end() :]):
        return {}, text
    closing = _CLOSING.search(text, opening.end(), MAX_FRONT_MATTER_CHARS)
    if closing and not re.search(r"\n\n#+ .*\n\n", text[: closing.start()]):
        block, body = text[opening.end() : closing.start()], text[closing.end() :]
    else:
        block = re.split(r"\n(?![\w-]+ *[:=]| +\S)", text[opening.end() :], maxsplit=1)[0]
        body = text[opening.end() + len(block) :]
    try:
        # BaseLoader leaves every value as text, so the title "No" or "3.10" survives.
        is_toml = opening[1] == "+++"
        fields = tomllib.loads(block) if is_toml else yaml.load(block, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        fields = {
            key: re.sub(r"\s+#.*", "", value).strip(" \t'\"“”‘’")
            for key, value in _FIELD.findall(block)
        }
    return {str(key).lower(): value for key, value in fields.items()}, body
