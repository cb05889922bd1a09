"""A slide that is built up in steps has a page for each. Only the last is read."""

import re
from collections import Counter

from tutorium.course.formats.pdf.page import Sight

MAX_LINES = 20  # that one step makes longer


def is_step_towards(page: Sight, following: Sight) -> bool:
    """Whether the following page has all of this one, in the same type and as far from the left.
    Heights may differ, as a slide's text may be centred anew at each step."""
    own, later = _words(page), _words(following)
    lost, gained = own - later, later - own
    if len(lost) > MAX_LINES:
        return False
    for text, left, size in list(lost):  # the last word of a line that goes on
        if any(each[1:] == (left, size) and each[0].startswith(text) for each in gained):
            del lost[text, left, size]
    if lost.total() == 1 and _is_page_number(next(iter(lost))[0], page, following):
        lost.clear()
    return bool(own) and not (lost or page.unread) and page.drawn <= following.drawn


def _words(page: Sight) -> Counter[tuple[str, int, float]]:
    return Counter((word.text, round(word.left), word.style.size) for word in page.words)


def _is_page_number(text: str, page: Sight, following: Sight) -> bool:
    number = re.fullmatch(r"(\d{1,4})(/\d+)?", text)
    if number is None:
        return False
    heights = [word.style.y for word in page.words]
    margins = min(heights), max(heights)
    expected = f"{int(number[1]) + 1}{number[2] or ''}"
    return any(word.text == expected and word.style.y in margins for word in following.words)
