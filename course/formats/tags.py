"""HTML, JSX, Liquid and Hugo tags inside Markdown whose code is masked."""

import html
import re
import textwrap

from tutorium.course.document import Mark
from tutorium.course.formats.elements import CAPTIONS, input_text, kind_of_element, paper_of
from tutorium.course.formats.html import to_markdown
from tutorium.course.formats.marks import CLOSE, OPEN, Asides, Masks, fenced
from tutorium.course.formats.notation import script, struck
from tutorium.course.visibility.labels import TASK_WORD, first_kind, kind_of_label

_TAG = re.compile(
    r"(?<!\\)<(?P<close>/)?(?P<name>[A-Za-z][\w.-]*)"
    r"""(?P<attributes>\s(?:="[^"]{0,2000}"|='[^'\n]{0,500}'|=>|[^<>/]|/(?!>)){0,1000}+)?"""
    r"(?P<empty>/)?>"
)
_SHORTCODE = re.compile(
    r"\{(?:%-?|\{[<%])\s*(?P<close>/|end)?(?P<name>[\w-]+)(?P<attributes>[^\n]{0,500}?)"
    r"(?P<empty>/)?(?:[>%]\}\}|-?%\})"
)
_ATTRIBUTE = re.compile(r"""([\w:-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+)))?""")
_SUMMARY = re.compile(r"\s*<summary\b[^>]*>(.{0,400}?)</summary>", re.DOTALL | re.IGNORECASE)
_CONVERTED = re.compile(r"<(table|ul|ol|pre|h[1-6])\b[^<>]*>", re.IGNORECASE)
_MATHS = re.compile(
    r"""<math[\s>].{0,20000}?</math>|<script type=["']math/tex.{0,5000}?</script>""", re.DOTALL
)
_SHIFTED = re.compile(r"<(su[pb])>([^<>]{0,300})</\1>(?=(.?))", re.IGNORECASE)
_STRUCK = re.compile(r"<(span|p|div)\b[^<>]*line-through[^<>]*>(.{0,2000}?)</\1>", re.DOTALL)
_SAMPLE = re.compile(r"<(sample-output|sample-data)\b[^<>]*>")

_NEVER_SHOWN = {"script", "style", "template", "comment", "svg", "iframe"}
_CELLS = ("td", "th", "li")  # which must stay in their table or list
_VOID = {"br", "hr", "img", "input", "meta", "link", "source", "wbr", "col"}
_INLINE = {"a", "span", "small", "u", "font", "abbr", "mark", "var", "cite"}
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "code": "`", "kbd": "`", "tt": "`"}
_EMPHASIS |= dict.fromkeys(["s", "del", "strike"], "~~")
_IDS = ("tmcname", "id", "slug")


def without_tags(text: str, masks: Masks, asides: Asides, problems: list[str]) -> str:
    text = _with_maths(text, masks, problems)
    text = _set_aside(text, _SHORTCODE, asides)
    text = _SHORTCODE.sub("", text)
    text = _set_aside(text, _TAG, asides)
    text = _TAG.sub(lambda tag: _image(tag, asides), text) if "<img" in text.lower() else text
    text = _STRUCK.sub(lambda span: struck(span[2], True), _convert(text, masks, problems))
    for _ in range(3):  # an index may have one of its own
        text = _SHIFTED.sub(_script, text)
    closed = {tag["name"].lower() for tag in _TAG.finditer(text) if tag["close"]}
    return _TAG.sub(lambda tag: _unwrap(tag, closed), text)


def _image(tag: re.Match[str], asides: Asides) -> str:
    if tag["name"].lower() != "img":
        return tag[0]
    attributes = _attributes(tag)
    figure = asides.figures.linked(html.unescape(attributes.get("src", "")), attributes.get("alt"))
    return asides.mark(kind_of_element("img", attributes, None), figure)


def _with_maths(text: str, masks: Masks, problems: list[str]) -> str:
    if "</math>" not in text and "math/tex" not in text:
        return text
    together = "".join(f"<p>{each}\ufdd0</p>" for each in _MATHS.findall(text))
    written = iter(to_markdown(together, problems).split("\ufdd0"))
    return _MATHS.sub(lambda _: masks.hide(next(written, "").strip()), text)


def _script(tag: re.Match[str]) -> str:
    return script("^" if tag[1].lower() == "sup" else "_", html.unescape(tag[2]), tag[3])


def _attributes(tag: re.Match[str]) -> dict[str, str]:
    found = _ATTRIBUTE.findall(tag["attributes"] or "")
    return {key.lower(): "".join(values) for key, *values in reversed(found)}


def _before(tag: re.Match[str]) -> str:
    return tag.string[max(0, tag.start() - 200) : tag.start()].rpartition("\n")[2]


def _set_aside(text: str, pattern: re.Pattern[str], asides: Asides) -> str:
    parts = []
    position = search = 0
    ground = paper_of(text)
    while tag := pattern.search(text, search):
        search, name = tag.end(), tag["name"].lower()
        if tag["close"] or tag["empty"] or name in _VOID or not (kind := _kind(tag, ground)):
            continue
        end, search = _closing(tag)
        inner = "" if name in _NEVER_SHOWN - {"comment"} else text[tag.end() : end]
        if name in _CELLS:
            aside = f"<{name}>{asides.mark(kind, inner)}</{name}>"
        else:
            whole = f"<{name}>{inner}</{name}>"
            aside = asides.mark(kind, whole if _CONVERTED.match(whole) else textwrap.dedent(inner))
        parts += [text[position : tag.start()], aside]
        position = search
    return "".join([*parts, text[position:]])


def _closing(opening: re.Match[str]) -> tuple[int, int]:
    """Where the tag that closes this one is. With none, the element has the rest of the text."""
    depth = 1
    for tag in opening.re.finditer(opening.string, opening.end()):
        if tag["name"].lower() == opening["name"].lower() and not tag["empty"]:
            depth += -1 if tag["close"] else 1
            if not depth:
                return tag.span()
    return len(opening.string), len(opening.string)


def _kind(tag: re.Match[str], ground: str | None) -> Mark | None:
    name, text = tag["name"], tag.string
    kinds = [kind_of_element(name, _attributes(tag), ground)]
    kinds += ["hidden"] if name.lower() in _NEVER_SHOWN else []
    if any(kinds) and _before(tag).strip(" \t>") and not re.search("=[\"']", tag[0]):
        closing = re.compile(rf"(?:[<%]\s*/|%-?\s*end){re.escape(name)}\b", re.IGNORECASE)
        if not closing.search(text, tag.end()):
            return None  # not a tag: "type <answer> and press Enter", or "n<m hidden units, k>1"
    if tag.re is _SHORTCODE:
        kinds += map(kind_of_label, re.findall(r'"([^"]*)"', tag["attributes"]))
    elif summary := _SUMMARY.match(text, tag.end()):
        kinds.append(kind_of_label(_TAG.sub("", summary[1])))
    return first_kind(kinds)


def _convert(text: str, masks: Masks, problems: list[str]) -> str:
    """Turn the elements that have a Markdown form into it."""
    for pattern in (_SAMPLE, _CONVERTED):
        parts = []
        position = 0
        while start := pattern.search(text, position):
            end = text.find(f"</{start[1]}>", start.end(), start.end() + 50_000)
            if end < 0 or _before(start).lstrip().startswith(">"):  # a quote must stay in one piece
                parts.append(text[position : start.end()])
                position = start.end()
                continue
            parts.append(text[position : start.start()])
            position = end + len(start[1]) + 3
            inner = masks.restore(text[start.end() : end])
            if pattern is _SAMPLE or start[1].lower() == "pre":
                inner = re.sub(r"</?(?:pre|code|span|b|em)\b[^<>]*>|\*\*", "", inner)
                inner = html.unescape(re.sub(r"(?m)^```.*\n?", "", inner))
                parts.append(f"\n\n{masks.hide(fenced(inner))}\n\n")
            else:
                parts.append(f"\n\n{to_markdown(text[start.start() : position], problems)}\n\n")
        text = "".join([*parts, text[position:]])
    return text


def _unwrap(tag: re.Match[str], closed: set[str]) -> str:
    name = tag["name"].lower()
    attributes = _attributes(tag)
    if name == "input":
        return input_text(attributes)
    if name in _VOID or tag["empty"]:
        return " " if name == "br" else ""
    if name not in closed:
        return tag[0]  # not a tag: List<String>, or <your name>
    if name in ("sup", "sub"):  # with other tags inside
        return "}" if tag["close"] else "^{" if name == "sup" else "_{"
    if name in _INLINE or name in _EMPHASIS:
        return _EMPHASIS.get(name, "")
    before = _before(tag)
    after = tag.string[tag.end() : tag.end() + 20].partition("\n")[0]
    if (before.strip() and after.strip()) or before.lstrip().startswith(">"):
        return " "
    if tag["close"]:
        return f"\n{CLOSE}\n"
    caption = next((attributes[key] for key in CAPTIONS if attributes.get(key)), "")
    if caption and name not in ("listing", "figure"):
        # Learners know an exercise by the id under which they hand it in.
        id = next((attributes[key] for key in _IDS if attributes.get(key)), "")
        return f"\n{OPEN}\n### {caption}\n\n" + (
            f"({id})\n\n" if id and TASK_WORD.search(name) else ""
        )
    return f"\n{OPEN}\n{caption}\n"
