"""Checking a learner's work, before a turn's first round, by an errand that sees the solution."""

import logging
from collections.abc import Sequence
from uuid import UUID, uuid4, uuid5

import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.errands import (
    ERRAND_FAILURES,
    JsonRequest,
    NoBudget,
    UnreadableReply,
    run_errand,
)
from tutorium.actors.request import history
from tutorium.actors.request.attached_files import Opened
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.core.languages import translate
from tutorium.core.records import Text, Turn
from tutorium.core.telemetry import cause_of, count_failure, log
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
REPLY_TOKENS = 400
MODEL_SECONDS = 90  # a self-hosted model may write a few tokens a second
# For which the test of a model holds. An operator may swap the model behind its address.
PASSED_SECONDS, FAILED_SECONDS = 86_400, 3_600


async def marking_failure(node: Node, chatbot: Chatbot, model: BoundModel) -> str | None:
    """How the model went wrong with work whose marks are known, if it did. Raises one of
    `ERRAND_FAILURES` if that could not be found out."""
    test = model.marking_test
    async with test.lock:
        if trio.current_time() >= test.holds_until:
            test.failure = await _first_failure(node, chatbot, model)
            seconds = FAILED_SECONDS if test.failure else PASSED_SECONDS
            test.holds_until = trio.current_time() + seconds
            if test.failure:
                name = model.settings.model
                log(f"model {name}: it cannot check work, as {test.failure}", logging.WARNING)
        return test.failure


async def _first_failure(node: Node, chatbot: Chatbot, model: BoundModel) -> str | None:
    for each in checking.KNOWN_WORK:
        request = _request(model, checking.comparison(each.task, each.solution, each.work))
        paying = node.ledger, chatbot, None, Bill(uuid4(), uuid4(), chatbot.id, "", [])
        try:
            reply = await run_errand(request, WorkVerdict, *paying, node.store.add_bill)
        except UnreadableReply:
            return "its verdict could not be read"
        if mistake := each.mistake_in(reply):
            return mistake
    return None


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
    try:  # before an attempt is counted, since the turn may end during this test
        if await marking_failure(node, chatbot, model):
            return translate(checking.UNFIT, options.language)
    except ERRAND_FAILURES as error:
        count_failure("work was not checked", cause_of(error))
        return translate(checking.FAILED, options.language)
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

    pictures = work.attachments or ()
    urls = [wire.data_url(each.media_type, files.contents[each.id]) for each in pictures]
    content = checking.comparison(task, exercise.solution, work.text)
    request = _request(model, content, urls, sum(each.tokens for each in pictures))
    paying = node.ledger, chatbot, asker, Bill(uuid4(), conversation_id, chatbot.id, asker.key, [])
    try:
        reply = await run_errand(request, WorkVerdict, *paying, node.store.add_bill)
    except ERRAND_FAILURES as error:
        count_failure("work was not checked", cause_of(error))
        # Any other failure may be the learner's doing, and would then be a free signal.
        if isinstance(error, NoBudget) or (isinstance(error, ModelError) and error.retryable):
            for id in turn.id, shared:
                await node.store.uncount_check(id)
        return translate(checking.FAILED, options.language)
    verdict: str = reply.verdict
    if verdict == "right" and not pictures and checking.misses_result(exercise.solution, work.text):
        count_failure("work was not checked", "the model accepted another result")
        verdict = "unsure"
    if verdict == "right":
        await node.store.uncount_check(shared)
    return checking.report(verdict, reply.first_mistake, work.text, left, options.language)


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
    model: BoundModel, content: str, pictures: Sequence[str] = (), picture_tokens: int = 0
) -> JsonRequest:
    asked = checking.PROMPT, content, REPLY_TOKENS, MODEL_SECONDS, pictures, picture_tokens
    return JsonRequest(model, *asked, is_judgement=True)
