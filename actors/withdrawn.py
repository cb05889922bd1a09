"""Taking the pages that learners no longer get out of what a conversation has kept of them.

What an answer said, and the passages that it cited, stay as they were.
"""

from collections.abc import Sequence
from uuid import UUID

import trio
from msgspec.structs import replace

from tutorium.actors.given import with_given
from tutorium.actors.next_questions import headings_in, question_about
from tutorium.chatbots import passages
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.citations import MARKER, numbers_in
from tutorium.chatbots.tools.course import structure_of
from tutorium.chatbots.tools.names import OF_COURSE, STRUCTURE
from tutorium.chatbots.tools.output import data_of, render
from tutorium.core.records import Call, Message, Output, Text
from tutorium.course.material import Course, Page
from tutorium.db.display import Transcript


async def without_withdrawn(chatbot: Chatbot, transcript: Transcript) -> Transcript:
    """With only those uncited passages that are still served, and without the suggestions that
    may have come from the others."""
    if (course := chatbot.course) is None or not transcript.messages:
        return transcript
    transcript, lacking = await with_given(course, transcript)
    ids = {each.page_id for each in transcript.citations if each.page_id}
    pages = {id: await course.page(id) for id in ids}
    gone = [c for c in transcript.citations if c.page_id and not _has(pages[c.page_id], c.content)]
    if gone:
        cited = {
            (message.turn_id, number)
            for message in transcript.messages
            if isinstance(message.body, Text) and message.body.role == "assistant"
            for number in numbers_in(message.body.text)
        }
        unused = {each.id for each in gone if (each.turn_id, each.number) not in cited}
        kept = [each for each in transcript.citations if each.id not in unused]
        transcript = replace(transcript, citations=kept)
    suggestions, turn = transcript.suggestions, transcript.messages[-1].turn_id
    if turn in lacking or any(each.turn_id == turn for each in gone):
        suggestions = []
    elif suggestions and not (chatbot.suggester and turn):  # they are of titles and headings
        outline = await course.outline()
        read = [*pages.values(), *([await course.page(outline[0].id)] if outline else [])]
        names = {name for page in read if page for _, name in headings_in(page.text)}
        names.update(page.title for page in outline)
        questions = (question_about(name, course) for name in names)
        known = {*chatbot.settings.initial_suggestions, *names, *questions}
        suggestions = [each for each in suggestions if each.text in known]
    return replace(transcript, suggestions=suggestions)


def _has(page: Page | None, content: str) -> bool:
    """By lines, since a table's rows come under its header."""
    return page is not None and all(line in page.text for line in content.splitlines())


async def outdated_results(course: Course, messages: Sequence[Message], turn_id: UUID) -> set[str]:
    """The earlier turns' calls whose results tell something that the course no longer serves."""
    earlier = [each.body for each in messages if each.turn_id != turn_id]
    calls = {b.call_id: b.name for b in earlier if isinstance(b, Call) and b.name in OF_COURSE}
    outline, outdated = await course.outline() if calls else (), set()
    served: dict[str, set[str]] = {}  # by page
    for result in (b for b in earlier if isinstance(b, Output) and b.call_id in calls):
        if calls[result.call_id] == STRUCTURE and result.output != render(structure_of(outline)):
            outdated.add(result.call_id)
        for passage in passages.read(data_of(result.output)).values():
            source = passage.partition("\n")[0] + " › "
            named = [page.id for page in outline if source.startswith(f"{page.title} › ")]
            for id in set(named) - served.keys():
                served[id] = await trio.to_thread.run_sync(_lines_of, await course.page(id))
            if not any(_lines(passage) <= served[id] for id in named):
                outdated.add(result.call_id)
    return outdated


def _lines_of(page: Page | None) -> set[str]:
    """As a tool would give them now. A search may have given only some rows of a passage."""
    return _lines(passages.listing(page.passages(), 1)) if page else set()


def _lines(listed: str) -> set[str]:
    return {line.strip() for line in MARKER.sub("", listed).split("\n")} - {""}
