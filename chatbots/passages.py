"""A course's passages as a model reads them: plain text, each under its marker. Pure.

Not JSON, whose escapes cost tokens, and which small models copy into their answers.
"""

import re
from collections.abc import Iterable
from uuid import uuid4

from tutorium.chatbots.citations import MARKER, marker
from tutorium.core.records import Citation
from tutorium.core.text import clean
from tutorium.course.material import Passage

_LISTED = re.compile(rf"^{MARKER.pattern} ", re.MULTILINE)


def source(passage: Passage) -> str:
    names = (passage.page.title, passage.heading, passage.location)
    return " › ".join(dict.fromkeys(name for name in names if name))


def _shown(number: int, passage: Passage) -> str:
    return f"{marker(number)} {source(passage)}\n{passage.text.strip()}"


def listing(passages: Iterable[Passage], first_number: int) -> str:
    return clean("\n\n".join(_shown(*each) for each in enumerate(passages, first_number)))


def briefing(ranked: Iterable[Passage], first_number: int) -> str:
    """Numbered from the best, which stands last: a small model attends most to what is nearest
    the question."""
    shown = [_shown(*each) for each in enumerate(ranked, first_number)]
    return clean("\n\n".join(reversed(shown)))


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
