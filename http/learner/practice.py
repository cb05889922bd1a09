"""A learner's practice: choosing a run's questions, their progress, and flagging a question."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from msgspec import Meta, Struct
from msgspec.structs import replace
from quart import Blueprint

from tutorium.actors.commands import Send
from tutorium.actors.run_questions import page_at
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import NotFound
from tutorium.core.records import Principal
from tutorium.course.material import Inquiry, PageInfo
from tutorium.db.practice import LearnersAnswers, QuestionTable
from tutorium.http.operations import Body, operation
from tutorium.http.services import Services
from tutorium.practice.requests import one_by_one, quiz_subject
from tutorium.practice.review import REMEMBERED, Review, choose, review_of

USUAL_COUNT = 5
MAX_COUNT = 50
MAX_NOTE_CHARACTERS = 1_000


class StartPractice(Struct):
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] = USUAL_COUNT
    page_id: Annotated[str, Meta(max_length=2_000)] | None = None


class Flagging(Struct):
    note: Annotated[str, Meta(max_length=MAX_NOTE_CHARACTERS)] = ""


class PageProgress(Struct):
    """With no page, it is of the questions that have none."""

    page_id: str | None
    title: str | None
    questions: int
    answered: int
    correct: int  # at the newest answer
    due: int


class PracticeProgress(Struct):
    items: list[PageProgress]
    next_due: datetime | None  # of those that are not due yet


async def _by_page(services: Services, chatbot: Chatbot) -> dict[PageInfo | None, list[UUID]]:
    """The questions that learners may have, in the course's order."""
    table = QuestionTable(services.database.execute, (chatbot.trial_of or chatbot).id)
    by_path = defaultdict(list)
    for id, path in (await table.approved()).items():
        by_path[path].append(id)
    outline = await chatbot.course.outline() if chatbot.course and by_path else ()
    by_page: dict[PageInfo | None, list[UUID]] = {
        page: by_path.pop(page.path, []) for page in outline
    }
    for path, ids in by_path.items():
        if (moved := await page_at(chatbot, path)) or path is None:
            by_page.setdefault(moved, []).extend(ids)
    return {page: ids for page, ids in by_page.items() if ids}


async def _reviews(services: Services, chatbot: Chatbot, learner: Principal) -> dict[UUID, Review]:
    answers = LearnersAnswers(services.database.execute, chatbot.id, learner.key)
    return {id: review_of(marks[::-1]) for id, marks in (await answers.marks(REMEMBERED)).items()}


async def as_run(
    services: Services,
    chatbot: Chatbot,
    send: Send,
    paths: Collection[str] | None,
    count: int = USUAL_COUNT,
) -> Send | None:
    """The message as a run on those pages, or on all. None if there is no question to ask."""
    pages = (await _by_page(services, chatbot)).items()
    ids = [
        id for page, ids in pages if paths is None or (page and page.path in paths) for id in ids
    ]
    if not ids:
        return None
    reviews = await _reviews(services, chatbot, send.principal)
    chosen = tuple(choose(ids, reviews, count, datetime.now(UTC)))
    return replace(send, options=replace(send.options, practice=chosen, capped=False))


async def run_if_asked(services: Services, chatbot: Chatbot, send: Send) -> Send:
    """ "Quiz me" starts a run, if there are questions on its subject."""
    if (subject := quiz_subject(send.text or "")) is None:
        return send
    paths: set[str] = set()
    if subject and chatbot.course:
        for part in one_by_one(subject):
            found = await chatbot.course.find(Inquiry(part, page=send.options.page))
            passages = [hit.passage for hit in found.hits] if found.whole else found.quotes
            paths |= {each.page.path for each in passages}
    return await as_run(services, chatbot, send, paths if subject else None) or send


def practice_routes(services: Services) -> Blueprint:
    routes = Blueprint("practice", __name__)

    @routes.get("/<bot>/progress")
    @operation("admitted")
    async def get_progress(bot: str) -> PracticeProgress:
        """How the caller stands with the practice questions of each page."""
        chatbot = services.chatbot(bot)
        learner = await services.access.identify(chatbot)
        chatbot.check_published()
        pages, now = await _by_page(services, chatbot), datetime.now(UTC)
        reviews = await _reviews(services, chatbot, learner) if learner and pages else {}
        items, later = [], list[datetime]()
        for page, ids in pages.items():
            theirs = [reviews[id] for id in ids if id in reviews]
            waiting = [each.due for each in theirs if each.known and each.due > now]
            later += waiting
            counts = len(ids), len(theirs), sum(r.known for r in theirs), len(theirs) - len(waiting)
            items.append(
                PageProgress(page.id if page else None, page.title if page else None, *counts)
            )
        return PracticeProgress(items, min(later, default=None))

    @routes.put("/<bot>/practice-questions/<uuid:question>/flag")
    @operation("known")
    async def flag_question(bot: str, question: UUID, body: Body[Flagging | None]) -> None:
        """Tell the teacher, without a name, that an answered question seems wrong."""
        chatbot = services.chatbot(bot)
        learner = await services.access.require(chatbot)
        note = (await body.read() or Flagging()).note.strip()
        answers = LearnersAnswers(services.database.execute, chatbot.id, learner.key)
        if not await answers.flag(question, note):
            raise NotFound("You have not answered that question, or it has been removed.")

    return routes
