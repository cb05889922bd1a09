"""What a class gets right and wrong. It is of each learner's first answer, and names nobody."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from typing import Literal
from uuid import UUID

import msgspec
from msgspec import Struct
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import NotFound
from tutorium.db.practice import StoredResult
from tutorium.http.downloads import Download, download
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.export import as_csv, as_json
from tutorium.http.teacher.practice.collection import Collection, CoursePage, Pages
from tutorium.http.teacher.practice.stopped import stopped_routes
from tutorium.practice.marking import in_words, key_in_words
from tutorium.practice.questions import PracticeQuestion, QuestionKind

WRONG_ANSWERS = 5


class _Format(Struct):
    separator: Literal["comma", "semicolon"] = "comma"


class WrongAnswer(Struct):
    answer: str
    count: int


class EarlierWording(Struct):
    text: str
    choices: tuple[str, ...]
    answered: int  # of those who answered the question


class QuestionResult(Struct):
    id: UUID
    kind: QuestionKind
    text: str
    right_answer: str
    page: CoursePage | None
    answered: int  # learners
    correct: int  # at their first answer
    wrong_answers: list[WrongAnswer]
    earlier_wordings: list[EarlierWording]


class PageResult(Struct):
    """The sums of its questions."""

    page: CoursePage | None
    questions: int
    answered: int
    correct: int


class ClassResults(Struct):
    items: list[QuestionResult]
    pages: list[PageResult]


class _Row(Struct):
    page: str | None
    question: str
    right_answer: str
    answered: int
    right_at_first: int
    wrong_answers: str
    earlier_wordings: str


def _result(stored: StoredResult, pages: Pages, *, transcripts: bool) -> QuestionResult:
    question = msgspec.convert(stored.record, PracticeQuestion)
    wrong = stored.wrong if transcripts or not question.is_typed else []
    return QuestionResult(
        stored.id,
        question.kind,
        question.text,
        key_in_words(question),
        pages.at(stored.page),
        stored.answered,
        stored.correct,
        [WrongAnswer(in_words(question, given), count) for given, count in wrong],
        [
            EarlierWording(record["text"], tuple(record.get("choices", ())), count)
            for record, count in stored.earlier_wordings
        ],
    )


def _row(each: QuestionResult) -> _Row:
    page = (each.page.title or each.page.path) if each.page else None
    wrong = "\n".join(f"{wrong.count} × {wrong.answer}" for wrong in each.wrong_answers)
    earlier = "\n".join(
        f"{old.answered} × {' | '.join((old.text, *old.choices))}" for old in each.earlier_wordings
    )
    return _Row(page, each.text, each.right_answer, each.answered, each.correct, wrong, earlier)


def result_routes(services: Services) -> Blueprint:
    routes = Blueprint("practice_results", __name__, url_prefix="/teacher/api/chatbots/<bot>")

    async def results(chatbot: Chatbot) -> list[QuestionResult]:
        collection = Collection(services, chatbot)
        pages, stored = await collection.pages(), await collection.table.results(WRONG_ANSWERS)
        return [_result(each, pages, transcripts=chatbot.settings.transcripts) for each in stored]

    @routes.get("/practice")
    @operation("teacher")
    async def get_practice_results(chatbot: Chatbot) -> ClassResults:
        """How the class has done, by question and by page."""
        items, by_page = await results(chatbot), defaultdict(list)
        for each in items:
            by_page[each.page].append(each)
        pages = [
            PageResult(page, len(its), sum(q.answered for q in its), sum(q.correct for q in its))
            for page, its in by_page.items()
        ]
        return ClassResults(items, pages)

    @routes.get("/practice/export/<name>")
    @operation("teacher")
    async def export_practice(chatbot: Chatbot, name: str, query: QueryString[_Format]) -> Download:
        """The results by question, as `practice.csv` or `practice.json`."""
        separator = "," if query.read().separator == "comma" else ";"
        if name not in ("practice.csv", "practice.json"):
            raise NotFound("The exports are practice.csv and practice.json.")

        async def batches() -> AsyncIterator[Sequence[Struct]]:
            found = await results(chatbot)
            yield found if name.endswith("json") else [_row(each) for each in found]

        if name.endswith("json"):
            return await download(name, "application/json", as_json(batches()))
        return await download(name, "text/csv; charset=utf-8", as_csv(_Row, batches(), separator))

    routes.register_blueprint(stopped_routes(services))
    return routes
