"""What an answer that cites nothing was given. Its turn names those passages, and copies none.

So a passage is shown for as long as the course serves it unchanged.
"""

from uuid import UUID, uuid5

from msgspec.structs import replace

from tutorium.chatbots import passages
from tutorium.course.material import Course
from tutorium.db.display import Transcript


async def with_given(course: Course, transcript: Transcript) -> tuple[Transcript, set[UUID]]:
    """With those passages among its citations; and the turns of which some are no longer served."""
    given = {turn.id: turn.given for turn in transcript.turns if turn.given}
    if not given:
        return transcript, set()
    answers = {each.turn_id: each for each in transcript.messages if each.turn_id in given}
    citations, lacking = list(transcript.citations), set()
    for turn_id, answer in answers.items():
        assert turn_id is not None
        place = {"turn_id": turn_id, "message_id": answer.id, "created_at": answer.created_at}
        for number, digest in given[turn_id].items():
            if passage := await course.passage(digest):
                id = uuid5(turn_id, str(number))
                citations.append(replace(passages.citation(number, passage), id=id, **place))
            else:
                lacking.add(turn_id)
    citations.sort(key=lambda each: (each.created_at, each.number))
    turns = [replace(turn, given={}) for turn in transcript.turns]
    return replace(transcript, turns=turns, citations=citations), lacking
