"""What an HTML element's name and attributes say of it, in a web page or in Markdown."""

import re
from collections.abc import Mapping

from tutorium.course.document import Mark
from tutorium.course.formats.colours import WHITE, blends
from tutorium.course.visibility.labels import first_kind, kind_of_label, kind_of_name

CAPTIONS = ("title", "name", "label", "summary", "caption", "header")
STYLE = re.compile(r"""\bstyle=["']([^"'<>]*)["']""")  # among Pandoc's attributes

_UNSEEN = re.compile(
    r"display\W+none(?:\s*!|(?!.*(?<![\w-])display\s*:))"
    r"|visibility\W+(?:hidden|collapse)|mso-hide\W+all|(?<![\w-])(?:"
    r"color\s*:\s*(?:transparent|rgba\([^()]*,\s*0\s*\))(?!.*background-clip)"
    r"|font-size\s*:\s*(?:0|[01](?:\.[0-4]\d*)?p[xt])\s*(?:[;!]|$)"
    r"|(?:left|top|text-indent|margin-left)\s*:\s*-(?:\d{4,}px|\d{3,}r?em)"
    r"|transform\s*:\s*scale[xy]?\(0\)"
    r"|(?:max-)?(?:height|width)\s*:\s*0(?:px)?\s*;(?!.*padding).*overflow\s*:\s*hidden"
    r"|overflow\s*:\s*hidden(?!.*padding).*[; ](?:max-)?(?:height|width)\s*:\s*0(?:px)?\s*(?:;|$)"
    r"|opacity\s*:\s*0(?:\.0+)?\s*(?:[;!]|$)(?!.*(?:transition|animation)))",
    re.IGNORECASE | re.DOTALL,
)
# As Google Docs and Word save a reviewer's comments, and the marks that lead to them.
_COMMENT = re.compile(r"\bcmnt_ref\d|\bmsocom(?:txt|anchor)\b|mso-element: ?comment")
# The classes by which common style sheets hide, unless another shows it on some screens.
_HIDING_CLASS = re.compile(r"(?<!\S)(?:hide|invisible|d-none)(?!\S)")
_SHOWING_CLASS = re.compile(r"(?<!\S)d-(?:sm|md|lg|xx?l)-")


def paper_of(markdown: str) -> str | None:
    """The colour behind all of a text, unless something in it may set another."""
    return None if re.search("background|bgcolor|class[=:]|<style|:::", markdown) else WHITE


def property_of(attributes: Mapping[str, str], name: str) -> str | None:
    found = re.findall(rf"(?i)(?<![\w-]){name}\s*:\s*([^;!]+)", attributes.get("style", ""))
    return found[-1].strip() if found else None


def ink_of(attributes: Mapping[str, str]) -> str | None:
    return property_of(attributes, "color") or attributes.get("color")


def ground_of(attributes: Mapping[str, str], outer: str | None) -> str | None:
    """The colour behind an element's text, given that behind the element."""
    if property_of(attributes, "background-image") or "background" in attributes:
        return None
    if property_of(attributes, "position") in ("absolute", "fixed"):
        outer = None
    own = property_of(attributes, "background(?:-color)?") or attributes.get("bgcolor")
    return outer if own in (None, "transparent", "none", "inherit") else own


def input_text(attributes: Mapping[str, str]) -> str:
    kind = attributes.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return "☒ " if "checked" in attributes else "☐ "
    return attributes.get("value", "") if kind in ("text", "number", "date", "time") else ""


def kind_of_element(name: str, attributes: Mapping[str, str], ground: str | None) -> Mark | None:
    """Why an element may not be for learners. `ground` is the colour behind it, if known."""
    kinds = [kind_of_name(name)]
    for key in (
        "class",
        "classname",
        "variant",
        "type",
        "data-type",
        "audience",
        "role",
        "epub:type",
    ):
        names = attributes.get(key, "").split()
        # Themes put classes like "has-solutions" on the whole page.
        kinds += [kind_of_name(each) for each in names if name not in ("body", "html", "main")]
    kinds += [kind_of_label(attributes[key]) for key in CAPTIONS if key in attributes]
    if not re.fullmatch(r"a|h[1-6]", name):  # whose ids are made from their words
        kinds.append(kind_of_label(attributes.get("id", ""), strict=False))
    style = attributes.get("style", "")
    is_comment = _COMMENT.search(" ".join(attributes.get(k, "") for k in ("id", "class", "style")))
    classes = attributes.get("class", "")
    is_off = _HIDING_CLASS.search(classes) and not _SHOWING_CLASS.search(classes)
    if "hidden" in attributes or is_comment or is_off or _UNSEEN.search(style):
        kinds.append("hidden")
    if blends(ink_of(attributes), ground_of(attributes, ground)):
        kinds.append("hidden")
    if attributes.get("data-visibility") == "hidden":  # reveal.js
        kinds.append("hidden")
    return first_kind(kinds)
