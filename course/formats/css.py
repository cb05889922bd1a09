"""A web page's style sheets, and what its boxes cover. No script is run."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement
from soupsieve import SelectorSyntaxError

from tutorium.course.formats.colours import WHITE, blends, colour
from tutorium.course.formats.decoding import decode
from tutorium.course.formats.elements import ground_of, ink_of, paper_of, property_of
from tutorium.course.formats.layers import ANYWHERE, MASKED, THINNEST_POINTS, Box, Layer, Stack
from tutorium.course.visibility.labels import sets_work

MAX_RULES = 500  # that are matched by more than one class or id
WHITE_TEXT = "it has white text on a background that is not known, which may be a hidden answer"

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_CONDITIONAL = re.compile(r"@[^{};]{0,200}(?:;|\{(?:[^{}]*\{[^{}]*\})*+[^{}]*\})")
_RULE = re.compile(r"(?:^|(?<=\}))([^{}]{1,2000})\{([^{}]{0,2000})\}")
_NAME = re.compile(r"[.#][\w-]+")
_STATE = re.compile(r":(?!(?:first|last|nth|only)-(?:child|of-type))")  # such as :hover
_HIDING = re.compile(
    r"(?<![\w-])(?:display|visibility|opacity|color|font-size|overflow|position|transform|clip)"
    r"\s*:[^;]*"
)
_LENGTH = re.compile(r"(-?\d*\.?\d+)(px|pt|r?em|cm|mm|in|)")
_POINTS = {"px": 0.75, "": 0.75, "pt": 1, "em": 12, "rem": 12, "cm": 28.35, "mm": 2.835, "in": 72}
_MEDIA = ["img", "svg", "video", "canvas", "iframe"]
_TYPESETTER = re.compile(r"(?i)mathjax|katex|highlight|hljs|prism|polyfill")
_OFTEN_ON_COLOUR = re.compile(r"^(?:h[1-6]|a|button|th|header|footer|nav|caption|summary|svg)$")
_LIGHT_INK = re.compile(r"(?i)(?<!-)color\W+(?:white|f|rgb\( *2[45])")
_WORD = re.compile(r"\w")


def is_scripted(soup: BeautifulSoup) -> bool:
    """Whether a script may show what the styles hide."""
    return not all(
        _TYPESETTER.search(str(each.get("src") or each.string)[:200])
        for each in soup.find_all("script")
        if not str(each.get("type")).startswith("math/")
    )


def linked_styles(soup: BeautifulSoup, file: Callable[[str], bytes | None]) -> tuple[str, bool]:
    """The course's sheets that the page links to, and whether it has others."""
    links = soup.select("link[rel=stylesheet i][href]:not([media=print])")
    if is_scripted(soup):  # then they hide nothing for certain
        return "", bool(links)
    found = [file(str(link["href"])) for link in links]
    sheet = "".join(decode(data)[0] for data in found if data)
    return sheet, None in found or "@import" in sheet


def inline_styles(soup: BeautifulSoup, sheet: str) -> set[str]:
    """Give each element the rules that always hold for it. Returns the classes that those name."""
    sheet = _COMMENT.sub("", sheet)
    rules = [
        (selector.strip(), body)
        for selectors, body in _RULE.findall(_CONDITIONAL.sub("", sheet))
        for selector in selectors.split(",")
    ]
    # A script, or a rule that holds only at times, may well show what another hides.
    at_times = " ".join([*_CONDITIONAL.findall(sheet), *(s for s, _ in rules if _STATE.search(s))])
    changing, has_script = set(_NAME.findall(at_times)), is_scripted(soup)
    named: dict[str, list[Tag]] = defaultdict(list)
    for element in soup.find_all(True) if rules else ():
        for key, sign in (("class", "."), ("id", "#")):
            for name in element.get_attribute_list(key):
                named[f"{sign}{name}"].append(element)
    given: dict[int, str] = defaultdict(str)
    known, trials = set[str](), iter(range(MAX_RULES))
    for selector, body in sorted(rules, key=lambda rule: (rule[0].count("#"), rule[0].count("."))):
        names = _NAME.findall(selector)
        if _STATE.search(selector) or not all(name in named for name in names):
            continue
        may_show = has_script or not changing.isdisjoint(names) or (at_times and not names)
        chosen = named[selector] if names == [selector] else []
        if not chosen and next(trials, None) is not None:
            with suppress(SelectorSyntaxError, NotImplementedError):  # a browser ignores it too
                chosen = soup.select(selector)
        for element in chosen:
            given[id(element)] += f"{_HIDING.sub('', body) if may_show else body};"
        known.update(name[1:] for name in names if chosen)
    for element in soup.find_all(lambda each: id(each) in given) if given else ():
        element["style"] = given[id(element)] + str(element.get("style", ""))
    return known


def mark_covered(soup: BeautifulSoup) -> bool:
    """Hide what placed boxes cover. Returns whether they may cover more than can be worked out."""
    placed = soup.find_all(style=re.compile(r"position\s*:\s*absolute", re.IGNORECASE))
    is_masked = False
    for parent in {id(each.parent): each.parent for each in placed if each.parent}.values():
        own = {id(each): each for each in placed if each.parent is parent}
        flowing = (each.get_text() for each in parent.children if id(each) not in own)
        ranks = {key: _length(each, "z-index") or 0 for key, each in own.items()} | {0: -0.1}
        layers = {key: _layer(each) for key, each in own.items()}
        layers[0] = Layer(has_text=bool("".join(flowing).strip()))
        is_on_body = parent.name in ("body", "[document]")  # or else it may be placed from anywhere
        page = ANYWHERE._replace(left=0, top=0) if is_on_body else ANYWHERE
        stack = Stack({key: layers[key] for key in sorted(ranks, key=ranks.__getitem__)}, page)
        for key in filter(stack.is_unseen, own):
            own[key]["hidden"] = ""
        is_masked = is_masked or stack.has_masked_text()
    return is_masked


def has_white_answer(soup: BeautifulSoup) -> bool:
    """Whether a page that asks something has white text with no sign of a colour behind it."""

    def is_blank(words: PageElement) -> bool:
        looks = [{key: str(each[key]) for key in each.attrs} for each in words.parents]
        return (
            blends(next(filter(None, map(ink_of, looks)), None), WHITE)
            and all(blends(ground_of(each, WHITE), WHITE) for each in looks)
            and not words.find_parent(_OFTEN_ON_COLOUR)
        )

    inked = soup.find_all(style=_LIGHT_INK) + soup.find_all("font")
    if not any(is_blank(words) for each in inked for words in each.find_all(string=_WORD)):
        return False
    text = soup.get_text("\n")
    return "?" in text or sets_work(text)


def styled(markup: str) -> tuple[str, list[str]]:
    """Markdown with its tags' styles inlined and covered ones hidden, and why more may be."""
    may_blend = _LIGHT_INK.search(markup) and not paper_of(markup)
    if not may_blend and not re.search(r"<style|position\s*:\s*absolute", markup):
        return markup, []
    soup = BeautifulSoup(markup, "html.parser")  # which knows where each tag is
    inline_styles(soup, "".join(each.string or "" for each in soup.find_all("style")))
    doubts = [MASKED.format("")] * mark_covered(soup)
    doubts += [WHITE_TEXT] if may_blend and has_white_answer(soup) else []
    lines = markup.split("\n")
    for element in reversed(soup.find_all(style=True)):
        row, at = (element.sourceline or 1) - 1, (element.sourcepos or 0) + len(element.name) + 1
        style = " ".join(str(element["style"]).replace('"', "'").split())
        added = f' style="{style}"' + " hidden" * element.has_attr("hidden")
        lines[row] = lines[row][:at] + added + lines[row][at:]
    return "\n".join(lines), doubts


def _value(element: Tag, name: str) -> str:
    return (property_of({"style": str(element["style"])}, name) or "").lower()


def _length(element: Tag, name: str) -> float | None:
    found = _LENGTH.fullmatch(_value(element, name))
    return float(found[1]) * _POINTS[found[2]] if found else None


def _layer(element: Tag) -> Layer:
    left, top, width, height = (_length(element, n) for n in ("left", "top", "width", "height"))
    has_text = bool(element.get_text(strip=True))
    is_solid = (
        re.fullmatch(
            "[a-z]+|[0-9a-f]{6}", colour(paint := _value(element, "background(?:-color)?"))
        )
        and paint not in ("transparent", "none", "inherit", "initial")
        and _value(element, "opacity") in ("", "1")
        and _value(element, "display") != "none"
        and not _value(element, "(?:transform|transition|animation|visibility)")
        and all(side is None or side >= THINNEST_POINTS for side in (width, height))
        and not element.find(_MEDIA)
    )
    box = ANYWHERE
    if left is not None and top is not None:
        # With no size of its own, text is taken to be one line.
        across = width or 6 * len(element.get_text(strip=True))
        down = height or 12 * has_text
        box = Box(left, top, left + across, top + down) if across and down else box
    return Layer(box, has_text, "solid" if is_solid else None)
