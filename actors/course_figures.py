"""Draws the course's figures for a round whose passages rest on them, if its model sees."""

from uuid import uuid4

import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.request import figures, model_request
from tutorium.actors.request.attached_files import Opened
from tutorium.actors.request.composing import Ground
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.tools.course import results_of
from tutorium.core.errors import StorageError, Unavailable
from tutorium.core.records import Call, Output, Spend, Turn
from tutorium.core.telemetry import count_failure, tolerate
from tutorium.course.material import Course, Passage
from tutorium.db.store import Bill
from tutorium.responses.wire import Usage

DRAW_SECONDS = 3  # after which the model is asked without those that are not drawn
TEST_SECONDS = 1  # for a model's first test of sight, which then goes on without the turn


async def with_figures(
    node: Node,
    chatbot: Chatbot,
    model: BoundModel,
    turn: Turn,
    ground: Ground,
    files: Opened,
    question: str,
    most_pictures: int,
) -> Opened:
    course, limit = chatbot.course, model.picture_limit
    if course is None or not limit.most_pictures:
        return files
    if ground.searches_first:
        wanted = figures.wanted(question, ground.findings.hits if ground.findings else ())
    else:
        wanted = await _found_by_tools(course, question, files, turn)
    if not wanted:
        return files
    if limit.needs_test and node.nursery:
        node.nursery.start_soon(_test, node, chatbot, model)
        with trio.move_on_after(TEST_SECONDS):
            await limit.tested.wait()
    most = min(limit.most_pictures, most_pictures) * limit.surely_sees
    drawn = []
    with trio.move_on_after(DRAW_SECONDS) as waiting:
        for passage, number in wanted[: figures.room_in(files, most)]:
            with tolerate("a figure was not drawn", Unavailable, StorageError):
                if picture := await course.picture(passage.page.id, number, figures.PIXELS):
                    drawn.append((passage, picture))
    if waiting.cancelled_caught:
        count_failure("a figure was not drawn", "slow")
    return figures.shown_in(files, drawn, model_request.input_limit(model.settings))


async def _found_by_tools(
    course: Course, question: str, files: Opened, turn: Turn
) -> list[tuple[Passage, int]]:
    """Those of the turn's first call that has any, if its result is new to the model. A stored
    result does not say which pages it is from, so the call is made again."""
    bodies = [message.body for message in files.messages if message.turn_id == turn.id]
    calls = {body.call_id: body for body in bodies if isinstance(body, Call)}
    outputs = [body for body in bodies if isinstance(body, Output)]
    for output in outputs:
        if figures.may_be_in(output.output, question):
            hits = await results_of(course, calls[output.call_id])
            if wanted := figures.wanted(question, hits):
                return wanted if output.response_id == outputs[-1].response_id else []
    return []


async def _test(node: Node, chatbot: Chatbot, model: BoundModel) -> None:
    """The budget pays for it, and no learner's allowance."""

    async def count(usage: Usage) -> None:
        spend = Spend(None, usage.input_tokens, usage.output_tokens, usage.cached_tokens)
        with tolerate("a picture test's tokens were not stored", StorageError):
            await node.store.add_bill(Bill(uuid4(), uuid4(), chatbot.id, "", [spend]))

    with tolerate("a model's sight was not tested", Exception):  # the node's tasks go on
        await model.picture_limit.test(model.stream, count)
