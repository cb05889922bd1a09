"""Which of the course's figures a request shows to a model that takes pictures. Pure.

They go with one request and are not stored, so no later request pays for them.
"""

import re
from collections.abc import Sequence
from uuid import uuid4

from msgspec.structs import replace

from tutorium.actors.request.attached_files import Opened
from tutorium.chatbots import passages
from tutorium.chatbots.attachments.limits import PIXELS_PER_TOKEN
from tutorium.core.records import Attachment, Text
from tutorium.core.text import estimate_tokens
from tutorium.course.album import FIGURE, PDF_PAGE
from tutorium.course.material import Hit, Passage, Picture
from tutorium.course.search.numbered import mentions_in
from tutorium.course.search.terms import words_of

MOST = 2
PIXELS = 1024  # along the longer side, which is about 1,000 tokens
WINDOW_SHARE = 1 / 4  # the most that they take of the model's window


def wanted(question: str, hits: Sequence[Hit]) -> list[tuple[Passage, int]]:
    """The numbers of the figures that the question names, or else of those in the best passage."""
    found: dict[tuple[str, int], Passage] = {}
    for name in _named_in(question) if hits else ():
        for hit in hits:
            if (number := _captioned(hit.passage, name)) is not None:
                found.setdefault((hit.passage.page.id, number), hit.passage)
                break
    for hit in hits[:1] if not found else ():
        for mark in FIGURE.finditer(hit.passage.text) if _is_asked_about(hit, question) else ():
            found.setdefault((hit.passage.page.id, int(mark[2])), hit.passage)
    return [(passage, number) for (_, number), passage in found.items()][:MOST]


def may_be_in(listing: str, question: str) -> bool:
    """Whether a tool's listing of passages is worth looking at for figures."""
    return "[A figure" in listing or bool(_named_in(question))


def _named_in(question: str) -> list[str]:
    return [each for each in mentions_in(question) if each.startswith("figure ")]


def _is_asked_about(hit: Hit, question: str) -> bool:
    """A question about what a figure shows has words that no text has, so its match may be weak."""
    asked = {word for word in words_of(question) if len(word) > 3}
    shared = asked.intersection(words_of(f"{hit.passage.heading or ''} {hit.passage.text}"))
    return hit.relevant or 2 * len(shared) >= max(1, len(asked))


def _captioned(passage: Passage, name: str) -> int | None:
    """The figure nearest to a line that begins with this name, or else to any that has it."""
    lines = [each for each in re.finditer(".+", passage.text) if name in mentions_in(each[0])]
    captions = [each for each in lines if name in mentions_in(each[0][:24])]
    marks = list(FIGURE.finditer(passage.text))
    if lines and marks:
        line = (captions or lines)[0]
        return int(min(marks, key=lambda m: max(m.start() - line.end(), line.start() - m.end()))[2])
    page = PDF_PAGE.fullmatch(passage.location or "")
    return int(page[1]) if captions and page else None


def room_in(files: Opened, most_pictures: int) -> int:
    """A learner's own pictures come first."""
    texts = (each.body for each in files.messages if isinstance(each.body, Text))
    return max(0, most_pictures - sum(len(text.attachments or ()) for text in texts))


def shown_in(files: Opened, drawn: Sequence[tuple[Passage, Picture]], window: int) -> Opened:
    """With as many of the pictures as fit, on the learner's newest message."""
    messages, contents = list(files.messages), dict(files.contents)
    texts = [(n, each.body) for n, each in enumerate(messages) if isinstance(each.body, Text)]
    index, body = [(n, text) for n, text in texts if text.role == "user"][-1]
    room = window * WINDOW_SHARE
    for passage, picture in drawn:
        tokens = max(100, picture.width * picture.height // PIXELS_PER_TOKEN)
        if (room := room - tokens) < 0:
            break
        note = f"[Attached, from the course and not the learner: {passages.source(passage)}]"
        file = Attachment(uuid4(), "", "image/jpeg", len(picture.jpeg), tokens)
        contents[file.id] = picture.jpeg
        body = replace(
            body, text=f"{body.text}\n\n{note}", attachments=(*(body.attachments or ()), file)
        )
        total = messages[index].tokens + tokens + estimate_tokens(note)
        messages[index] = replace(messages[index], body=body, tokens=total)
    return Opened(messages, contents, files.misses_own)
