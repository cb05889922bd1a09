"""A course's passages as a model reads them: plain text, each under its marker. Pure.

Not JSON, whose escapes cost tokens, and which small models copy into their answers.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from uuid import uuid4

from tutorium.chatbots.citations import MARKER, marker
from tutorium.core.languages import phrase, translate
from tutorium.core.records import Citation
from tutorium.core.text import clean
from tutorium.course.album import FIGURE
from tutorium.course.material import Passage

_LISTED = re.compile(rf"^{MARKER.pattern} ", re.MULTILINE)
# Readers write these in English, and they are stored so. web/places.js translates them on the page.
_PLACES = {"page": phrase("page {number}"), "slide": phrase("slide {number}")}
_UNTITLED_SLIDE = phrase("Slide {number}")
_PICTURE = phrase("Picture:")
OLD_DATES_NOTE = (
    "[Written for an earlier term: its deadlines and class dates no longer hold. Give such a date"
    " only from the course calendar, or else say that you do not know it.]\n"
)


@lru_cache(maxsize=4_096)  # each turn names dozens, to see which fit
def name_of(title: str, heading: str | None, location: str | None, language: str) -> str:
    """Such as "Loops › For › slide 2"."""
    kind, _, number = (location or "").partition(" ")
    if heading and heading.lower() == location:
        heading = None
    if kind in _PLACES and number.isdigit():
        location = translate(_PLACES[kind], language, number=number)
    return " › ".join(dict.fromkeys(name for name in (title, heading, location) if name))


def text_in(language: str, text: str) -> str:
    """A passage's text as a learner is shown it."""
    return re.sub(
        r"(?m)^(#+ )Slide (\d+)$",
        lambda found: found[1] + translate(_UNTITLED_SLIDE, language, number=found[2]),
        FIGURE.sub(lambda mark: f"(Picture: {mark[1] or '…'})", text).replace(
            "(Picture: ", f"({translate(_PICTURE, language)} "
        ),
    )


def source(passage: Passage, language: str = "en") -> str:
    return name_of(passage.page.title, passage.heading, passage.location, language)


def _shown(number: int, passage: Passage) -> str:
    text = FIGURE.sub(_figure, passage.text.strip())
    text = text.replace("(Picture: ", "(A figure, which you cannot see: ")
    return f"{marker(number)} {source(passage)}\n{OLD_DATES_NOTE * passage.has_old_dates}{text}"


def _figure(mark: re.Match[str]) -> str:
    described = f": {mark[1]}" if mark[1] else ""
    return f"[A figure, which you cannot see unless it is attached{described}]"


def listing(passages: Iterable[Passage], first_number: int) -> str:
    return clean("\n\n".join(_shown(*each) for each in enumerate(passages, first_number)))


def briefing(ranked: Iterable[Passage], first_number: int) -> str:
    """Numbered from the best, which stands last: a small model attends most to what is nearest
    the question."""
    shown = [_shown(*each) for each in enumerate(ranked, first_number)]
    return clean("\n\n".join(reversed(shown)))


def extent(name: str, given: int, total: int) -> str:
    """Tells a model how much of a lecture, or a page, it has."""
    if given == total:
        return f"These passages are all of {name!r}, in order."
    return (
        f"These are {given} of the {total} passages of {name!r}, evenly spaced from its start to"
        " its end. Tell the learner that you have read only a part of it."
    )


def read(listed: str) -> dict[int, str]:
    """The passages of a listing or a briefing, each with its source line, by rising number."""
    parts = _LISTED.split(listed)
    return dict(sorted(zip(map(int, parts[1::2]), parts[2::2], strict=True)))


def cost(passage: Passage) -> int:
    """Roughly the tokens that it takes in a listing."""
    return len(_shown(10, passage).encode()) // 4 + 1


def citation(number: int, passage: Passage) -> Citation:
    page = passage.page
    return Citation(
        id=uuid4(),
        number=number,
        title=clean(page.title),
        content=clean(passage.text),
        url=clean(passage.url or page.url or ""),
        page_id=clean(page.id),
        heading=passage.heading and clean(passage.heading),
        location=passage.location and clean(passage.location),
        chapter_number=page.chapter_number,
    )
