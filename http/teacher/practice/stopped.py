"""Routes that tell a teacher what keeps learners from a question, or from checking their work."""

from collections import Counter, defaultdict
from uuid import UUID

import trio
from msgspec import Struct
from quart import Blueprint

from tutorium.actors.errands import ERRAND_FAILURES, failure_in_words
from tutorium.actors.work_check import marking_failure
from tutorium.chatbots.chatbot import Chatbot
from tutorium.course.sheets import waiting_sheets
from tutorium.http.operations import operation
from tutorium.http.services import Services
from tutorium.http.teacher.practice.collection import Collection, question_in

SAMPLE = 5  # of a lost page's questions, by which its successor is looked for


class LostPage(Struct):
    path: str
    ids: list[UUID]  # of its approved questions
    likely: str | None  # the path of the page that they seem to be about


class CheckingTest(Struct):
    problems: list[str]


def _waiting(sheet: str, task: str | None) -> str:
    if task:
        return f"Work is not checked against {sheet} until learners get {task}."
    return f"Work is not checked against {sheet}, since no page with a like name sets its task."


def stopped_routes(services: Services) -> Blueprint:
    routes = Blueprint("stopped", __name__, url_prefix="/practice")

    @routes.get("/lost-pages")
    @operation("teacher")
    async def list_lost_pages(chatbot: Chatbot) -> list[LostPage]:
        """The pages that approved questions belong to, and that the course no longer has."""
        collection, by_path = Collection(services, chatbot), defaultdict(list)
        pages = await collection.pages()
        for id, path in (await collection.table.approved()).items():
            if path and pages.is_lost(path):
                by_path[path].append(id)
        sampled = [id for ids in by_path.values() for id in ids[:SAMPLE]]
        sample = [each for id in sampled for each in await collection.table.listed(1, id=id)]
        found = await pages.about([question_in(each) for each in sample])
        votes = Counter((q.page, path) for q, path in zip(sample, found, strict=True) if path)
        likely = dict(pair for pair, _ in reversed(votes.most_common()))
        return [LostPage(path, ids, likely.get(path)) for path, ids in sorted(by_path.items())]

    @routes.post("/checking-test")
    @operation("teacher", audited=False)
    async def test_checking(chatbot: Chatbot) -> CheckingTest:
        """Why work is not checked against solutions that are set to `check`. If there are any, the
        model is tested as it is before a learner's check."""
        decision = (await Collection(services, chatbot).pages()).decision
        verdicts = decision.verdicts if decision else []
        if not any(each.solutions == "check" for each in verdicts):
            return CheckingTest([])
        waiting = await trio.to_thread.run_sync(waiting_sheets, verdicts)
        problems = [_waiting(*each) for each in waiting.items()]
        if chatbot.model is None:
            return CheckingTest(["No work is checked, since this tutor has no model."])
        try:
            if failure := await marking_failure(services.registry.node, chatbot, chatbot.model):
                said = f"No work is checked, since the model failed a test of marking: {failure}."
                problems.insert(0, f"{said} Ask your administrator for a stronger model.")
        except ERRAND_FAILURES as error:
            problems.insert(0, f"Work cannot be checked just now: {failure_in_words(error)}.")
        return CheckingTest(problems)

    return routes
