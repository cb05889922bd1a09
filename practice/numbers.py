"""Numbers as people type them: `9,81`, `1 000`, `−3/4`, `6.02 × 10²³ /mol`."""

import math
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from tutorium.course.search.numbered import ends_with_kind

_RAISED = re.compile("[⁺⁻]?[⁰¹²³⁴-⁹]+")
_FRACTION_SIGN = re.compile("[¼-¾⅐-⅞]")
_SIGNS = str.maketrans("−–—‐‑⁄’٫⋅∙", "-----/'.··")
_DIGITS = r"(?:\d+(?:[ ']\d{3}(?!\d)|[.,]\d+)*[.,]?|[.,]\d+)"
_OPENING = re.compile(r"(?:[^\W\d]\w* ?)?[=≈~] ?|(?P<money>[$€£¥]) ?")  # "x = 5", "$5"
_VALUE = re.compile(
    rf"""(?P<sign>[-+]?)\ ?
    (?: (?:(?P<whole>\d+)\ )?(?P<above>\d+)\ ?/\ ?(?P<below>\d+)(?![.,]?\d)
      | 10\ ?(?:\^|\*\*)\ ?\(?(?P<power>[-+]?\d+)\)?
      | (?P<digits>{_DIGITS})
        (?:(?:[eE]|\ ?[x×*·]\ ?10\ ?(?:\^|\*\*)\ ?)\(?(?P<exponent>[-+]?\d+)\)?)?
    )\ ?(?P<unit>(?:[^\W\d]|[%‰°$€£¥]|/\ ?[^\W\d]).*)?""",
    re.VERBOSE,
)


class Typed(NamedTuple):
    values: tuple[float, ...]  # two for such as `1,500`: with decimals, and then without
    unit: str = ""
    sign: str = ""  # the point or comma that can be read both ways


def _plain(text: str) -> str:
    text = _RAISED.sub(lambda raised: f"^{raised[0]}", text)
    text = _FRACTION_SIGN.sub(lambda fraction: f" {fraction[0]}", text)
    return " ".join(unicodedata.normalize("NFKC", text).translate(_SIGNS).split())


def plain_unit(text: str) -> str:
    """The same for `m/s²`, `m / s^2` and `m/s2`. Case counts, as in mW and MW."""
    return re.sub(r"[\s^*·⋅{}]", "", _plain(text)).rstrip(".")


def read_number(text: str) -> Typed | None:
    """None unless it is one number, with perhaps a unit."""
    text = _plain(text)
    opening = _OPENING.match(text)
    found = _VALUE.fullmatch(text, opening.end() if opening else 0)
    if found is None:
        return None
    if found["below"]:
        if not int(found["below"]):
            return None
        values = [int(found["whole"] or 0) + int(found["above"]) / int(found["below"])]
    else:
        exponent = found["exponent"] or found["power"] or "0"
        values = [float(f"{each}e{int(exponent)}") for each in _spellings(found["digits"] or "1")]
        if found["exponent"]:  # nobody groups thousands before a power of ten
            del values[1:]
    if not values or not all(map(math.isfinite, values)):
        return None
    unit = found["unit"] or (opening and opening["money"]) or ""
    signed = tuple(-each if found["sign"] == "-" else each for each in values)
    return Typed(signed, plain_unit(unit), found["digits"].rstrip(".,")[-4] if values[1:] else "")


def numbers_in(text: str) -> Iterator[Typed]:
    """The numbers in running text, each with the word after it as its unit. "Exercise 5" has
    none, and `15/5` has no 5."""
    text, end = _plain(text), 0
    for start in (each.start() for each in re.finditer(r"(?:(?<![\w)])-)?(?<![\d.])\.?\d", text)):
        if start < end or ends_with_kind(text[max(start - 30, 0) : start]):
            continue
        if found := _VALUE.match(text[start : start + 60]):
            unit = found["unit"] or ""
            digits = found[0].removesuffix(unit)
            end = start + len(digits)
            yield from filter(None, [read_number(digits + re.split(r"[\s,;]", unit)[0])])


def _spellings(digits: str) -> list[str]:
    """As Python writes them."""
    digits = digits.rstrip(".,")
    if re.fullmatch(r"(?!0)\d{1,3}[.,]\d{3}", digits):
        return [digits.replace(",", "."), re.sub("[.,]", "", digits)]
    if re.fullmatch(r"\d*(?:[.,]\d+(?: \d{3})*)?", digits):
        return [digits.replace(",", ".").replace(" ", "")]
    # India groups by two above the thousands.
    grouped = re.fullmatch(r"(\d{1,3}([ '.,])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?", digits)
    return [f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"] if grouped else []


def decimal_sign(language: str) -> str:
    return "." if language == "en" else ","


def written(value: float, language: str = "en") -> str:
    return f"{value:.12g}".replace(".", decimal_sign(language))


def written_plainly(value: float, language: str) -> str:
    """In a way that can be read in one way only."""
    text = written(value, language)
    return f"{text}0" if re.search(r"[.,]\d{3}$", text) else text
