"""A slide that is built up in steps has a page for each. Only the last is read."""

import re
from collections import Counter

from tutorium.course.formats.pdf.geometry import Word
from tutorium.course.formats.pdf.lines import Line, lines_of
from tutorium.course.formats.pdf.page import Sight
from tutorium.course.visibility.labels import kind_of_label

_LONG_LINE = 4  # words, in a line that is known again wherever it has moved


def is_step_towards(page: Sight, following: Sight) -> bool:
    """Whether the following page has all of this one. A step with text or a figure that no later
    step has is read too."""
    if not page.words or not _has_figures_of(following, page):
        return False
    texts = {word.text for word in page.words}
    if len(texts - {word.text for word in following.words}) > 2 + len(texts) / 5:
        return False  # most pages end here
    # What goes under a label may be hidden, so it stands for nothing that is under none.
    parts = zip(_around_label(page), _around_label(following), strict=True)
    lost = [text for own, later in parts for text in _lost(own, later)]
    return not lost or (len(lost) == 1 and _is_page_number(lost[0], page, following))


def _has_figures_of(following: Sight, page: Sight) -> bool:
    """They may have moved, but a new picture must not lie over one."""
    own = Counter(likeness for likeness, _ in page.drawn)
    if own - Counter(likeness for likeness, _ in following.drawn):
        return False
    added = [box for likeness, box in following.drawn if likeness not in own]
    added = [box for box in added if box in following.pictures]
    old = page.figures + page.unread
    return not any(area.shared(box).area > 0.9 * area.area for area in old for box in added)


def _around_label(page: Sight) -> tuple[list[Line], list[Line]]:
    """The lines before the first label of a solution or a note, and the rest."""
    lines = lines_of(page.words)
    labels = (n for n, line in enumerate(lines) if kind_of_label(re.split("[:.]", line.text)[0]))
    at = next(labels, len(lines))
    return lines[:at], lines[at:]


def _lost(lines: list[Line], later: list[Line]) -> list[str]:
    """The words that are not there again, in the same type and as far from the left. Heights may
    differ, as a slide's text may be centred anew at each step."""

    def key(word: Word) -> tuple[int, float, str]:
        return round(word.left), word.style.size, word.text

    kept = {line.text for line in later if len(line.words) >= _LONG_LINE}
    own = Counter(key(word) for line in lines if line.text not in kept for word in line.words)
    there = Counter(key(word) for line in later for word in line.words)
    gained = there - own
    return [
        text
        for left, size, text in (own - there).elements()
        if not any(  # a word may have shifted by a hair, or been given a comma
            abs(x - left) <= 1 and other == size and re.match(rf"{re.escape(text)}\W*$", longer)
            for x, other, longer in gained
        )
    ]


def _is_page_number(text: str, page: Sight, following: Sight) -> bool:
    number = re.fullmatch(r"(\d{1,4})(/\d+)?", text)
    if number is None:
        return False
    heights = [word.style.y for word in page.words]
    margins = min(heights), max(heights)
    expected = text, f"{int(number[1]) + 1}{number[2] or ''}"
    is_own = any(word.text == text and word.style.y in margins for word in page.words)
    return is_own and any(w.text in expected and w.style.y in margins for w in following.words)
