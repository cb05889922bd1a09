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
from tutorium.course.entry import page_id
from tutorium.course.material import PageInfo
from tutorium.practice.questions import PracticeQuestion


def ids_at(course_id: str, path: str) -> tuple[str, str]:
    """The ids that a file at this path may have had. A course still knows them once it moves."""
    return page_id(course_id, path, "upload"), page_id(course_id, path, "folder")


async def page_at(chatbot: Chatbot, path: str | None) -> PageInfo | None:
    """The served page that has this path, or had it before it was moved or renamed."""
    if path is None or (course := chatbot.course) is None:
        return None
    # A reference also finds a page by its title, or by another spelling of its path.
    if (page := await course.page(path)) and page.info.path == path:
        return page.info
    for id in ids_at(course.id, path):
        if page := await course.page(id):
            return page.info
    return None


async def load_run(node: Node, chatbot: Chatbot, turn: Turn) -> RunQuestions:
    """Raises `Unavailable`."""
    askable = {}
    for each in await read(node, partial(node.store.load_questions, turn.options.practice)):
        page = await page_at(chatbot, each.page)
        if each.state == "approved" and (page or each.page is None):
            question = msgspec.convert(each.record, PracticeQuestion)
            askable[each.id] = Askable(question, each.version, page)
    return RunQuestions(askable)


async def begin_run(node: Node, chatbot: Chatbot, turn: Turn) -> RunQuestions | Outcome:
    """A run's one step."""
    try:
        return await load_run(node, chatbot, turn)
    except Unavailable:
        return Outcome(error="interrupted")
