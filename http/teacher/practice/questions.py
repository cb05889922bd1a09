"""Routes by which a teacher lists, types, corrects and approves practice questions."""

from typing import TYPE_CHECKING, Annotated, Any
from uuid import UUID

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict, replace
from quart import Blueprint

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid, NotFound
from tutorium.db.practice import QuestionState
from tutorium.db.store import StoredQuestion
from tutorium.http.bodies import convert
from tutorium.http.operations import Body, QueryString, operation
from tutorium.http.services import Services
from tutorium.http.teacher.practice.collection import (
    MAX_QUESTIONS,
    NO_SUCH_QUESTION,
    Collection,
    CoursePage,
    NewQuestion,
    Pages,
    question_in,
)
from tutorium.practice.marking import key_in_words
from tutorium.practice.questions import PracticeQuestion, Unmarkable, checked

PAGE_ROWS = 500
TYPED = "typed"  # the source of a question that a teacher typed

_FIELDS = PracticeQuestion.__struct_fields__


class _Which(Struct):
    state: QuestionState | None = None
    cursor: Annotated[int, Meta(ge=0, lt=2**62)] = 0


class ListedQuestion(PracticeQuestion, frozen=True, kw_only=True, omit_defaults=False):
    id: UUID
    state: str
    right_answer: str  # in words
    page: CoursePage | None
    source: str
    passage: str  # that supports the key, if a model drafted it
    flags: list[str]  # learners' notes, which may be empty


class ListedQuestions(Struct):
    items: list[ListedQuestion]
    cursor: str | None


class TypedQuestion(PracticeQuestion, frozen=True):
    state: QuestionState = "approved"
    page_id: str | UnsetType | None = UNSET  # left out, it is the page that the question is about


class _Changes(Struct, forbid_unknown_fields=True):
    state: QuestionState | UnsetType = UNSET
    page_id: str | UnsetType | None = UNSET
    flags: Annotated[list[str], Meta(max_length=0)] | UnsetType = UNSET  # [] clears them


if TYPE_CHECKING:
    QuestionChanges = _Changes
else:  # with any of a question's own fields
    QuestionChanges = msgspec.defstruct(
        "QuestionChanges",
        [(f.name, f.type | UnsetType, UNSET) for f in msgspec.structs.fields(PracticeQuestion)],
        bases=(_Changes,),
    )


class ChangesToMany(Struct, forbid_unknown_fields=True):
    ids: Annotated[list[UUID], Meta(max_length=MAX_QUESTIONS)]
    state: QuestionState | None = None
    page_id: str | UnsetType | None = UNSET


def _listed(stored: StoredQuestion, pages: Pages) -> ListedQuestion:
    question = question_in(stored)
    return ListedQuestion(
        **asdict(question),
        id=stored.id,
        state=stored.state,
        right_answer=key_in_words(question),
        page=pages.at(stored.page),
        source=stored.source,
        passage=stored.passage,
        flags=stored.flags,
    )


def _question(base: dict[str, Any], given: Struct) -> PracticeQuestion:
    own = {name: value for name in _FIELDS if (value := getattr(given, name)) is not UNSET}
    if own.get("unit", base.get("unit")) != base.get("unit"):
        own.setdefault("other_units", {})  # they were multiples of the old one
    try:
        return checked(convert(base | msgspec.to_builtins(own), PracticeQuestion))
    except Unmarkable as reason:
        raise Invalid(f"This question cannot be asked: {reason}.") from None


def question_routes(services: Services) -> Blueprint:
    prefix = "/teacher/api/chatbots/<bot>/practice-questions"
    routes = Blueprint("practice_questions", __name__, url_prefix=prefix)

    @routes.get("")
    @operation("teacher")
    async def list_practice_questions(
        chatbot: Chatbot, query: QueryString[_Which]
    ) -> ListedQuestions:
        """The practice questions with their keys, oldest first."""
        collection, asked = Collection(services, chatbot), query.read()
        rows = await collection.table.listed(PAGE_ROWS + 1, asked.cursor, asked.state)
        cursor = str(rows[PAGE_ROWS - 1].position) if len(rows) > PAGE_ROWS else None
        pages = await collection.pages()
        return ListedQuestions([_listed(each, pages) for each in rows[:PAGE_ROWS]], cursor)

    @routes.post("")
    @operation("teacher")
    async def add_practice_question(chatbot: Chatbot, body: Body[TypedQuestion]) -> ListedQuestion:
        """Add a question."""
        collection, typed = Collection(services, chatbot), await body.read()
        question, pages = _question({}, typed), await collection.pages()
        if typed.page_id is UNSET:
            [page] = await pages.about([question])
        else:
            page = pages.path_of(typed.page_id) if typed.page_id else None
        report = await collection.add([NewQuestion(question, page)], TYPED, typed.state)
        if not report.added:
            raise Invalid("The tutor has this question already.")
        [stored] = await collection.table.listed(1, id=report.added[0])
        return _listed(stored, pages)

    @routes.patch("")
    @operation("teacher")
    async def change_practice_questions(chatbot: Chatbot, body: Body[ChangesToMany]) -> int:
        """Set the state or the page of many questions. Gives how many of them there are."""
        collection, asked = Collection(services, chatbot), await body.read()
        page = (await collection.pages()).path_of(asked.page_id) if asked.page_id else None
        moves = asked.page_id is not UNSET
        return await collection.table.change(asked.ids, asked.state, page, moves=moves)

    @routes.patch("/<uuid:question>")
    @operation("teacher")
    async def change_practice_question(
        chatbot: Chatbot, question: UUID, body: Body[QuestionChanges]
    ) -> ListedQuestion:
        """Change the fields that are sent. Earlier answers are marked again by a new key."""
        collection, asked = Collection(services, chatbot), await body.read()
        pages = await collection.pages()

        def change(old: StoredQuestion) -> StoredQuestion:
            new = replace(old, record=msgspec.to_builtins(_question(old.record, asked)))
            if asked.page_id is not UNSET:
                new = replace(new, page=pages.path_of(asked.page_id) if asked.page_id else None)
            return replace(new, state=asked.state or old.state)

        revised = await collection.revise(question, change, clear_flags=asked.flags is not UNSET)
        return _listed(revised, pages)

    @routes.delete("/<uuid:question>")
    @operation("teacher")
    async def delete_practice_question(chatbot: Chatbot, question: UUID) -> None:
        """Delete a question, with all answers to it."""
        if not await Collection(services, chatbot).table.remove(question):
            raise NotFound(NO_SUCH_QUESTION)

    return routes
