"""The route by which a teacher has the model draft questions from some pages."""

from typing import Annotated
from uuid import uuid4

import trio
from msgspec import Meta, Struct
from msgspec.structs import replace
from quart import Blueprint

from tutorium.actors.errands import ERRAND_FAILURES, JsonRequest, failure_in_words, run_errand
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.core.errors import Invalid, Unavailable
from tutorium.core.telemetry import cause_of, count_failure
from tutorium.course.languages import language_code
from tutorium.db.store import Bill
from tutorium.http.operations import Body, operation
from tutorium.http.services import Services
from tutorium.http.teacher.practice.collection import (
    AddedQuestions,
    Collection,
    CoursePage,
    NewQuestion,
)
from tutorium.practice import drafting
from tutorium.practice.banks.bank import SkippedQuestion
from tutorium.practice.drafting import DraftedQuestions, Excerpt
from tutorium.practice.questions import Unmarkable

MAX_COUNT = 30
MODEL_SECONDS = 120
AT_ONCE = 4
BY_MODEL = "model"  # the source of these drafts


class Drafting(Struct, forbid_unknown_fields=True):
    page_ids: Annotated[list[str], Meta(min_length=1, max_length=500)]
    count: Annotated[int, Meta(ge=1, le=MAX_COUNT)] = 10


class _Drafter:
    def __init__(self, services: Services, chatbot: Chatbot, model: BoundModel) -> None:
        self._node, self._chatbot, self._model = services.registry.node, chatbot, model
        self._language = language_code(chatbot.course.settings.language) if chatbot.course else "en"
        self._limiter = trio.CapacityLimiter(AT_ONCE)
        self.kept: list[NewQuestion] = []
        self.dropped: list[SkippedQuestion] = []
        self.problems: list[str] = []

    async def draft(self, excerpt: Excerpt) -> None:
        node, count = self._node, excerpt.questions
        asked = drafting.prompt(count), excerpt.text, count * drafting.TOKENS_EACH
        request = JsonRequest(self._model, *asked, MODEL_SECONDS)
        bill = Bill(uuid4(), uuid4(), self._chatbot.id, "", [])
        paying = node.ledger, self._chatbot, None, bill, node.store.add_bill
        try:
            async with self._limiter:
                reply = await run_errand(request, DraftedQuestions, *paying)
        except ERRAND_FAILURES as error:
            count_failure("questions were not drafted", cause_of(error))
            return self.problems.append(f"{excerpt.path}: {failure_in_words(error)}")
        if len(reply.questions) < count:
            finished = f"the model finished {len(reply.questions)} of {count} questions"
            self.problems.append(f"{excerpt.path}: {finished}")
        for each in reply.questions[:count]:
            try:
                question, passage = drafting.supported(each, excerpt.text, self._language)
                self.kept.append(NewQuestion(question, excerpt.path, passage))
            except Unmarkable as reason:
                self.dropped.append(SkippedQuestion(excerpt.path, each.question[:200], str(reason)))


def draft_routes(services: Services) -> Blueprint:
    routes = Blueprint("drafted", __name__, url_prefix="/teacher/api/chatbots/<bot>/practice")

    @routes.get("/pages")
    @operation("teacher")
    async def list_practice_pages(chatbot: Chatbot) -> list[CoursePage]:
        """The pages that a question can belong to."""
        return list((await Collection(services, chatbot).pages()).by_path.values())

    @routes.post("/drafts")
    @operation("teacher")
    async def draft_questions(chatbot: Chatbot, body: Body[Drafting]) -> AddedQuestions:
        """Have the model draft questions. Those that the pages do not support are dropped."""
        collection, asked = Collection(services, chatbot), await body.read()
        if chatbot.model is None:
            raise Invalid("This tutor has no model.")
        pages = await collection.pages()
        texts = {path: pages.texts[path] for path in map(pages.path_of, asked.page_ids)}
        drafter = _Drafter(services, chatbot, chatbot.model)
        async with trio.open_nursery() as nursery:
            for excerpt in drafting.excerpts(texts, asked.count):
                nursery.start_soon(drafter.draft, excerpt)
        if drafter.problems and not (drafter.kept or drafter.dropped):
            raise Unavailable(f"Nothing was drafted from {drafter.problems[0]}.")
        added = await collection.add(drafter.kept, BY_MODEL)
        return replace(added, skipped=drafter.dropped, problems=drafter.problems)

    return routes
