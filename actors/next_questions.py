"""What a learner might ask next, from the course's headings and with no model."""

import random
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import PurePosixPath

from tutorium.actors.given import with_given
from tutorium.core.languages import phrase, translate
from tutorium.course.indexing.outline import title_of_name
from tutorium.course.indexing.splitting import heading_text
from tutorium.course.languages import language_code
from tutorium.course.material import Course, PageInfo
from tutorium.db.display import Transcript

ABOUT = phrase("Tell me about “{topic}”")
MOST = 6
MAX_WORDS = 8  # of a topic; a longer heading is a sentence
PAGES_LOOKED_AT = 8

# A code block is matched too, so that its comments are not taken for headings.
_HEADING = re.compile(r"(?ms)^(```|~~~).*?^\1|^#{1,4} +([^\n]+)")
_NUMBERING = re.compile(
    r"^\W*(?:(?:lecture|lesson|chapter|week|unit|part|module|section) )?\d+(?:\.\d+)*[.:)]?[ –-]+"
    r"|\s*\((?:cont\w*\.?|\d+(?:/\d+)?)\)$|,? cont(?:inued|'d|d?\.)$",
    re.IGNORECASE,
)
# These are parts of any page, and no subject of one.
_FURNITURE = re.compile(
    r"(?:(?:table of )?contents?|outline|agenda|overview|intro(?:duction)?|summary|conclusions?"
    r"|recap|upcoming|prologue|epilogue|admin|road ?map|(?-i:[A-Z]{2,4} ?\d{3})(?:, \w+)?"
    r"|references|bibliography|(?:further |required )?readings?|acknowledg\w+|appendix|index|home"
    r"|(?:learning )?(?:objectives|goals|outcomes)|key ?points|(?:any )?questions|thank\w*(?: you)?"
    r"|today\S*(?: \w+)?|(?:last|next) (?:time|week|steps)|announcements|notes?|examples?|hints?"
    r"|tips?|solutions?|answers?|exercises?|problems?|tasks?|challenge|discussion"
    r"|check your understanding"
    r"|licen[cs]e|readme|contributing|(?:contributor )?code of conduct|untitled|welcome|slides?"
    r"|page"
    r"|sheet|lecture|week|chapter|part|figure|table|inhalt\w*|gliederung|einleitung|zusammenfassung"
    r"|literatur|sisällys\w*|johdanto|yhteenveto|lähteet|innehåll\w*|inledning|sammanfattning"
    r"|sommaire|table des matières|résumé|références|índice|contenidos?|introducción"
    r"|resumen)[\W\d]*",
    re.IGNORECASE,
)
_NO_PROSE = re.compile(r"[_$\\{}<>|=/]|\.\w{2,4}$|[a-z][A-Z][a-z]+$(?<!Error)(?<!Script)")


@lru_cache(maxsize=256)
def headings_in(text: str) -> list[tuple[int, str]]:
    """Each with its place in the page."""
    return [(each.start(), heading_text(each[2])) for each in _HEADING.finditer(text) if each[2]]


def _titles(pages: Iterable[PageInfo]) -> Iterator[str]:
    """A title that only repeats a file's name counts if that is plain words."""
    for page in pages:
        is_name = page.title == title_of_name(PurePosixPath(page.path).stem)
        if not is_name or re.fullmatch(r"(?:\d+ )?[^\W\d][a-zà-ÿ ]{3,}", page.title):
            yield page.title


def question_about(heading: str, course: Course) -> str | None:
    """In the course's language, as the heading is. None if it names no subject."""
    language = language_code(course.settings.language)
    topic = _NUMBERING.sub("", heading).strip(" :*")
    if (
        _FURNITURE.fullmatch(topic)
        or _NO_PROSE.search(topic)
        or not re.search(r"[^\W\d]{2}", topic)
    ):
        return None
    if topic.endswith(("?", "？")):
        return topic if " " in topic else None
    return translate(ABOUT, language, topic=topic) if len(topic.split()) <= MAX_WORDS else None


async def next_questions(course: Course, transcript: Transcript) -> list[str]:
    """Of what the course goes on to after the last answer's source: headings, and then pages."""
    transcript, _ = await with_given(course, transcript)
    pages, last = await course.outline(), transcript.messages[-1]
    cited = [each for each in transcript.citations if each.turn_id == last.turn_id]
    source = next((each for each in cited if each.page_id), None)
    page = await course.page(source.page_id) if source and source.page_id else None
    seen = {course.name, *(each.heading for each in cited)}
    if source and page:
        at = max(page.text.find(source.content.rpartition("\n")[2]), 0)
        after = pages.index(page.info) + 1 if page.info in pages else 0
        onward = [heading for place, heading in headings_in(page.text) if place >= at]
        before = [heading for place, heading in headings_in(page.text) if place < at]
        others = [*pages[after : after + PAGES_LOOKED_AT], *pages[:PAGES_LOOKED_AT]]
        topics = [*onward, *_titles(others), *before]
        seen.add(page.info.title)
    else:
        chance = random.Random(last.order_number)  # the same whenever this turn is read
        some = chance.sample(pages[1:] or pages, min(PAGES_LOOKED_AT, len(pages[1:] or pages)))
        page = await course.page(pages[0].id) if pages else None
        topics = [
            *_titles(some),
            *(heading for _, heading in headings_in(page.text if page else "")),
        ]
    unseen_first = sorted(dict.fromkeys(topics), key=seen.__contains__)
    questions = (question_about(each, course) for each in unseen_first)
    return list(islice(filter(None, questions), MOST))
