"""Checking a learner's work, before a turn's first round, by an errand that sees the solution."""

from collections.abc import Sequence
from uuid import UUID, uuid4, uuid5

import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.errands import JsonRequest, NoBudget, UnreadableReply, run_errand
from tutorium.actors.request import history
from tutorium.actors.request.attached_files import Opened
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.core.languages import translate
from tutorium.core.records import Attachment, Text, Turn
from tutorium.core.telemetry import cause_of, count_failure
from tutorium.course.exercises import exercise_meant
from tutorium.course.material import Course, Exercise, Inquiry
from tutorium.course.search.follow_ups import MAX_LOOK_BACK
from tutorium.db.store import Bill, WorkCheck
from tutorium.practice import checking
from tutorium.practice.checking import WorkVerdict
from tutorium.practice.requests import asks_for_check
from tutorium.responses import wire
from tutorium.responses.client.model import ModelError

CHECKED = "work-check"  # the response id of the message with the verdict
REPLY_TOKENS = 300
MODEL_SECONDS = 45


async def check_work(
    node: Node,
    chatbot: Chatbot,
    model: BoundModel,
    conversation_id: UUID,
    turn: Turn,
    files: Opened,
) -> str | None:
    """What the learner is told. None unless their message is work on an exercise that is open to
    checking. Raises `StorageUnavailable`."""
    course, options, asker = chatbot.course, turn.options, turn.principal
    if not (course and asker and options.uses_course) or options.text_format or turn.rounds:
        return None
    if not (exercises := await course.exercises()):
        return None
    own = (each.body for each in files.messages if each.turn_id == turn.id)
    work = next((each for each in own if isinstance(each, Text) and each.role == "user"), None)
    if work is None or not asks_for_check(work.text):
        return None
    if (meant := await _exercise(course, exercises, work.text, turn, files)) is None:
        return None
    exercise, task = meant
    attempt = WorkCheck(turn.id, chatbot.id, asker.key, exercise.id, checking.ATTEMPTS)
    if (left := await node.store.count_check(attempt)) is None:
        return translate(checking.USED_UP, options.language)
    shared = uuid5(turn.id, "address")
    if asker.address_hash:
        place = f"address:{asker.address_hash}"
        attempt = WorkCheck(shared, chatbot.id, place, exercise.id, checking.ADDRESS_MISSES)
        if (left_there := await node.store.count_check(attempt)) is None:
            await node.store.uncount_check(turn.id)
            return translate(checking.CROWDED, options.language)
        left = min(left, left_there)
    content = checking.comparison(task, exercise.solution, work.text)
    request = _request(model, content, work.attachments or (), files)
    bill = Bill(uuid4(), conversation_id, chatbot.id, asker.key, [])
    try:
        reply = await run_errand(
            request, WorkVerdict, node.ledger, chatbot, asker, bill, node.store.add_bill
        )
    except (NoBudget, UnreadableReply, ModelError, trio.TooSlowError) as error:
        count_failure("work was not checked", cause_of(error))
        # Any other failure may be the learner's doing, and would then be a free signal.
        if isinstance(error, NoBudget) or (isinstance(error, ModelError) and error.retryable):
            await node.store.uncount_check(turn.id)
            await node.store.uncount_check(shared)
        return translate(checking.FAILED, options.language)
    if reply.verdict == "right":
        await node.store.uncount_check(shared)
    return checking.report(reply, work.text, left, options.language)


async def _exercise(
    course: Course, exercises: Sequence[Exercise], work: str, turn: Turn, files: Opened
) -> tuple[Exercise, str] | None:
    """With its task, which a sheet of solutions may lack."""
    earlier = history.exchanges(files.messages, turn.id, MAX_LOOK_BACK)
    findings = await course.find(Inquiry(work, earlier, turn.options.page))
    found = [hit.passage for hit in findings.hits]
    exercise = await trio.to_thread.run_sync(
        exercise_meant, exercises, work, found, turn.options.page
    )
    if exercise is None:
        return None
    return exercise, exercise.task or "\n\n".join(each.text for each in found[:2])


def _request(
    model: BoundModel, content: str, pictures: Sequence[Attachment], files: Opened
) -> JsonRequest:
    urls = [wire.data_url(each.media_type, files.contents[each.id]) for each in pictures]
    tokens = sum(each.tokens for each in pictures)
    return JsonRequest(model, checking.PROMPT, content, REPLY_TOKENS, MODEL_SECONDS, urls, tokens)
