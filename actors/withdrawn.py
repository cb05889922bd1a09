"""Taking the pages that learners no longer get out of what a conversation has kept of them.

What an answer said, and the passages that it cited, stay as they were.
"""

from collections.abc import Sequence
from uuid import UUID

from msgspec.structs import replace

from tutorium.actors.given import with_given
from tutorium.actors.next_questions import headings_in, question_about
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.citations import MARKER, numbers_in
from tutorium.chatbots.tools.names import LOOKUP, SEARCH
from tutorium.chatbots.tools.output import data_of
from tutorium.core.records import Call, Message, Output, Text
from tutorium.course.material import Course
from tutorium.db.display import Transcript


async def without_withdrawn(chatbot: Chatbot, transcript: Transcript) -> Transcript:
    """With only those uncited passages that are still served, and without the suggestions that
    may have come from the others."""
    if (course := chatbot.course) is None or not transcript.messages:
        return transcript
    transcript, lacking = await with_given(course, transcript)
    ids = {each.page_id for each in transcript.citations if each.page_id}
    pages = {id: await course.page(id) for id in ids}
    gone = [each for each in transcript.citations if each.page_id and not pages[each.page_id]]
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


async def outdated_results(course: Course, messages: Sequence[Message], turn_id: UUID) -> set[str]:
    """The earlier turns' calls whose results quote something that the course no longer serves."""
    earlier = [each.body for each in messages if each.turn_id != turn_id]
    calls = {b.call_id for b in earlier if isinstance(b, Call) and b.name in (SEARCH, LOOKUP)}
    outline, outdated = await course.outline() if calls else (), set()
    for result in (b for b in earlier if isinstance(b, Output) and b.call_id in calls):
        for passage in MARKER.split(data_of(result.output))[2::2]:
            source, _, text = passage.strip().partition("\n")
            named = [await course.page(p.id) for p in outline if source.startswith(p.title)]
            served = "\n".join(page.text for page in named if page)
            if not all(line in served for line in text.splitlines()):
                outdated.add(result.call_id)
    return outdated
