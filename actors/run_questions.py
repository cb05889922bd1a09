"""Reading a practice run's questions as they stand now: the I/O around `turn/practice.py`."""

from functools import partial

import msgspec

from tutorium.actors.cluster.node import Node
from tutorium.actors.turn.practice import Askable, RunQuestions
from tutorium.actors.turn.steps import Outcome
from tutorium.actors.writer import read
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Unavailable
from tutorium.core.records import Turn
from tutorium.practice.questions import PracticeQuestion


async def load_run(node: Node, chatbot: Chatbot, turn: Turn) -> RunQuestions:
    """Raises `Unavailable`."""
    askable = {}
    for each in await read(node, partial(node.store.load_questions, turn.options.practice)):
        page = await chatbot.course.page(each.page) if each.page and chatbot.course else None
        # A reference also finds a page by its title, or by another spelling of its path.
        if each.state == "approved" and (page and page.info.path) == each.page:
            question = msgspec.convert(each.record, PracticeQuestion)
            askable[each.id] = Askable(question, each.version, page.info if page else None)
    return RunQuestions(askable)


async def begin_run(node: Node, chatbot: Chatbot, turn: Turn) -> RunQuestions | Outcome:
    """A run's one step."""
    try:
        return await load_run(node, chatbot, turn)
    except Unavailable:
        return Outcome(error="interrupted")
