"""Whether text can be told from what is behind it."""

import re

WHITE = "ffffff"
FAINTEST = 12  # of 255, the least difference in red, green or blue that a reader notices
SMALLEST_POINTS = 1.5

_NAMED = {"white": WHITE, "black": "000000"}


def colour(given: str) -> str:
    """Six hexadecimal digits, or else the colour's name."""
    given = given.strip().lower().removeprefix("#")
    if rgb := re.fullmatch(r"rgb\( *(\d+)[, ]+(\d+)[, ]+(\d+) *\)", given):
        return "".join(f"{min(255, int(part[:4])):02x}" for part in rgb.groups())
    if re.fullmatch("[0-9a-f]{3}", given):
        return "".join(2 * digit for digit in given)
    return _NAMED.get(given, given)


def blends(text: str | None, background: str | None) -> bool:
    """Either is None if it is not known, and then the text is taken to show."""
    if not text or not background:
        return False
    pair = colour(text), colour(background)
    if not all(re.fullmatch("[0-9a-f]{6}", each) for each in pair):
        return pair[0] == pair[1] and pair[0] not in ("inherit", "initial", "auto", "unset")
    return all(abs(a - b) < FAINTEST for a, b in zip(*map(bytes.fromhex, pair), strict=True))
