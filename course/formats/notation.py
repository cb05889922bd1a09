"""How every format writes what plain text lacks: indices, maths, symbols and list numbers."""

import re
from functools import cache

UNREAD_INCLUDES = "it includes other files, which are not read as part of it"
UNREAD_PICTURES = (
    "some of its pictures are not shown, as they are missing, at a web address, under a shape,"
    " or of a kind that cannot be drawn"
)

_ORDINAL = re.compile(r"st|nd|rd|th|er|ère|ème|º|ª")
_SYMBOL_FONT = re.compile(r"(?i)(?:\w{6}\+)?(symbol(?=$|mt|[,-])|webdings|wingdings)[ -]?([23])?")
_ROMAN = list(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)


def script(mark: str, text: str, following: str = "") -> str:
    """Raised (`^`) or lowered (`_`) text: `2^10`, `10^{−3}`, `H_{2}O`. But `3rd`, `®` and `[1]`."""
    core = text.strip()
    if not core.strip("®™©°*†‡′,.") or core[0] == "[" or (mark == "^" and _ORDINAL.fullmatch(core)):
        return text
    space = text[len(text.rstrip()) :]
    bare = (core.isdigit() or len(core) == 1) and not (space or following)[:1].isalnum()
    return f"{mark}{core}{space}" if bare else f"{mark}{{{core}}}{space}"


def maths(tex: str, *, display: bool = False) -> str:
    tex = " ".join(re.sub(r"(?<!\\)%.*\n", "", tex).replace("\\ensuremath", "").split())
    if re.fullmatch(r"(?:\\[ ,:;!]|\\q?quad|[ ~])*", tex):  # it only makes room
        return ""
    return f"$${tex}$$" if display else f"${tex}$"


def prose(text: str) -> str:
    """Text that Markdown will not take for a heading, a fence or a table."""
    return re.sub(r"(?m)^(?=#|```|~~~|\|)", r"\\", text)


def picture(description: str) -> str:
    description = " ".join(description.split())
    return description and f"(Picture: {description})"


def in_font(text: str, font: str) -> str:
    """What the text looks like in a font such as Symbol, where `a` is α."""
    symbols = _symbols(font)
    return text.translate(symbols) if symbols else text


@cache
def _symbols(font: str) -> dict[int, int]:
    known = _SYMBOL_FONT.match(font)
    if known is None:
        return {}
    from mammoth.docx.dingbats import dingbats

    family = " ".join(filter(None, known.groups())).title()
    codes = {code: symbol for (name, code), symbol in dingbats.items() if name == family}
    return codes | {0xF000 + code: symbol for code, symbol in codes.items()}


def numeral(number: int, style: str) -> str:
    """`style` is the first numeral of its kind: 1, 01, a, A, i or I."""
    if style in ("a", "A") and 0 < number < 4000:
        return chr(ord(style) + (number - 1) % 26) * ((number - 1) // 26 + 1)
    if style in ("i", "I") and 0 < number < 4000:
        roman = ""
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            roman += letters * times
        return roman.upper() if style == "I" else roman
    return f"{number:02}" if style == "01" else str(number)


def some(numbers: list[int], noun: str) -> str:
    """`page 3`, or `pages 3, 4, 9`, for a reader's problems."""
    more = f" and {len(numbers) - 8} more" * (len(numbers) > 8)
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:8]))}{more}"


def struck(text: str, is_struck: bool) -> str:
    """A date that the teacher crossed out must not read as if it still held."""
    return re.sub(r"\S(?:.*\S)?", r"~~\g<0>~~", text) if is_struck else text
