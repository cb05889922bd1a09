"""Routes that make drafts of a question bank, or of one quiz in an uploaded export."""

from collections.abc import Callable
from typing import TypeVar

import trio
from msgspec import Struct
from quart import Blueprint, request
from werkzeug.exceptions import RequestEntityTooLarge

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid
from tutorium.core.text import clean
from tutorium.course.document import LeftOut
from tutorium.course.languages import language_code
from tutorium.http.operations import Body, Media, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.material import editor_of
from tutorium.http.teacher.practice.collection import AddedQuestions, Collection
from tutorium.http.teacher.uploading import uploaded_body
from tutorium.practice.banks.reading import Package, Quiz, quizzes_in, read_bank, read_quiz

T = TypeVar("T")

MAX_BANK_MB = 50
MAX_NAME_CHARACTERS = 200


class _Placing(Struct):
    page_id: str | None = None  # of all its questions


class PickedQuiz(Struct, forbid_unknown_fields=True):
    path: str
    page_id: str | None = None


class Quizzes(Struct):
    items: list[Quiz]


def _language(chatbot: Chatbot) -> str:
    return language_code(chatbot.course.settings.language) if chatbot.course else "en"


async def _received() -> bytes:
    data = bytearray()
    async for chunk in uploaded_body():
        data += chunk
        if max(len(data), request.content_length or 0) > MAX_BANK_MB << 20:
            raise RequestEntityTooLarge(f"A question bank may have {MAX_BANK_MB} MB at most.")
    return bytes(data)


def bank_routes(services: Services) -> Blueprint:
    routes = Blueprint("question_banks", __name__, url_prefix="/teacher/api/chatbots/<bot>")
    reading = trio.CapacityLimiter(1)  # learners need the CPU more

    async def read(what: str, work: Callable[[], T]) -> T:
        try:
            return await trio.to_thread.run_sync(work, limiter=reading)
        except LeftOut as reason:
            raise Invalid(f"{what} cannot be read: {reason}.") from None

    async def in_exports(chatbot: Chatbot, work: Callable[[Package], T]) -> T:
        unpacked = await editor_of(services, chatbot).unpacked_uploads()

        def within() -> T:
            with unpacked as tree:
                return work(Package(tree.keys(), lambda path: tree[path].content()))

        return await read("The quiz", within)

    @routes.put("/question-banks/<name>")
    @operation("teacher", takes=Media("application/octet-stream", "GIFT, Aiken, Moodle XML or QTI"))
    async def put_question_bank(
        chatbot: Chatbot, name: str, query: QueryString[_Placing]
    ) -> AddedQuestions:
        """Make drafts of a bank's questions, and list those that cannot be marked."""
        if len(name) > MAX_NAME_CHARACTERS:
            raise Invalid(f"A bank's name may have {MAX_NAME_CHARACTERS} characters at most.")
        name, data, language = clean(name), await _received(), _language(chatbot)
        bank = await read(name, lambda: read_bank(name, data, language))
        return await Collection(services, chatbot).add_bank(bank, name, query.read().page_id)

    @routes.get("/quizzes")
    @operation("teacher")
    async def list_quizzes(chatbot: Chatbot) -> Quizzes:
        """The names of the quizzes in the course's uploaded exports."""
        return Quizzes(await in_exports(chatbot, quizzes_in))

    @routes.post("/quizzes/import")
    @operation("teacher")
    async def import_quiz(chatbot: Chatbot, body: Body[PickedQuiz]) -> AddedQuestions:
        """Make drafts of one of those quizzes' questions."""
        picked, language = await body.read(), _language(chatbot)
        bank = await in_exports(chatbot, lambda files: read_quiz(files, picked.path, language))
        return await Collection(services, chatbot).add_bank(bank, picked.path, picked.page_id)

    return routes
