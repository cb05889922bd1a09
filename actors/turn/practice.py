"""A practice run: a turn whose steps the server chooses. Pure: these only edit a draft.

`TurnOptions.practice` lists the questions that are left, the one being asked first. Each is a call
to a client tool. Its answer is marked, and the next one is called, in one write. The key is in the
call's output, and so in nothing that is stored or sent before the answer.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tutorium.actors.request.practice import PRACTICE, TOOL, Asked, MarkedAnswer, QuestionsPage
from tutorium.actors.state import Draft
from tutorium.core.errors import Invalid
from tutorium.core.languages import phrase, translate
from tutorium.core.records import Call, Text
from tutorium.course.material import PageInfo
from tutorium.db.store import PracticeAnswer
from tutorium.practice import marking
from tutorium.practice.questions import PracticeQuestion

NOTHING_TO_PRACTISE = phrase("There are no questions to practise here yet.")


class Askable(NamedTuple):
    question: PracticeQuestion
    version: int
    page: PageInfo | None


@dataclass(frozen=True)
class RunQuestions:
    """Those of a run's questions that learners may have now."""

    by_id: Mapping[UUID, Askable]


class _Result(Struct, forbid_unknown_fields=True):
    choice_indexes: list[int] | None = None
    text: str | None = None


def _order(question: PracticeQuestion, call_id: str, language: str) -> list[int]:
    """The choices as this call shows them. Authors tend to write the right one first."""
    choices = marking.choices_of(question, language)
    order = list(range(len(choices)))
    if question.choices and question.may_shuffle:
        order.sort(key=lambda index: hashlib.sha256((call_id + choices[index]).encode()).digest())
    return order


def _arguments(question: PracticeQuestion, call_id: str, language: str) -> str:
    text, choices = question.text, marking.choices_of(question, language)
    if question.unit:
        text += "\n\n" + translate(phrase("Answer in {unit}."), language, unit=question.unit)
    shown = [choices[index] for index in _order(question, call_id, language)]
    return msgspec.json.encode(Asked(question.kind, text, shown)).decode()


def _leave(draft: Draft, turn_id: UUID, left: tuple[UUID, ...]) -> None:
    draft.edit(turn_id, options=replace(draft.turns[turn_id].options, practice=left))


def go_on(draft: Draft, turn_id: UUID, questions: RunQuestions) -> None:
    """Call the next question and suspend the turn, or end it with the score."""
    options = draft.turns[turn_id].options
    left = tuple(id for id in options.practice if id in questions.by_id)
    if left:
        call_id = f"call_{uuid4().hex}"
        arguments = _arguments(questions.by_id[left[0]].question, call_id, options.language)
        draft.append(turn_id, Call(call_id, TOOL, arguments, "client_tool", PRACTICE))
        _leave(draft, turn_id, left)
        return draft.suspend(turn_id)
    answers = (MarkedAnswer.read(each.body) for each in draft.messages_of(turn_id))
    marks = [each.correct for each in answers if each]
    score = phrase("You got {right} of {count} right.") if marks else NOTHING_TO_PRACTISE
    text = translate(score, options.language, right=sum(marks), count=len(marks))
    draft.append(turn_id, Text("assistant", text, PRACTICE))
    draft.end(turn_id, "done")


def mark(
    draft: Draft, turn_id: UUID, call: Call, result: dict[str, Any], questions: RunQuestions
) -> str:
    """Answer the call, and return its output. Raises `Invalid` if the answer is unclear."""
    options = draft.turns[turn_id].options
    id, language = options.practice[0], options.language
    found = questions.by_id.get(id)
    _leave(draft, turn_id, options.practice[1:])
    if found is None or _arguments(found.question, call.call_id, language) != call.arguments:
        output = '{"correct":null}'  # its teacher has withdrawn or reworded it meanwhile
        draft.answer(turn_id, call, output)
        return output
    question, page = found.question, found.page
    order = _order(question, call.call_id, language)
    given = _given(question, result, order, language)
    correct = marking.is_right(question, given)
    chosen = marking.indexes_in(given) if question.feedback and not question.is_typed else []
    marked = MarkedAnswer(
        correct=correct,
        question_id=id,
        answer=marking.in_words(question, given, language),
        right_answer=marking.key_in_words(question, language),
        right_indexes=sorted(map(order.index, question.right)),
        explanation="\n\n".join(
            filter(None, [*(question.feedback[each] for each in chosen), question.explanation])
        ),
        page=QuestionsPage(page.id, page.title) if page else None,
    )
    output = msgspec.json.encode(marked).decode()
    draft.answer(turn_id, call, output, result)
    draft.practice_answer = PracticeAnswer(id, found.version, given, question.is_typed, correct)
    return output


def _given(
    question: PracticeQuestion, result: dict[str, Any], order: list[int], language: str
) -> str:
    try:
        answer = msgspec.convert(result, _Result)
    except msgspec.ValidationError as error:
        raise Invalid(f"The result does not fit `{TOOL}`: {error}") from None
    if question.is_typed:
        if answer.text is None or answer.choice_indexes:
            raise Invalid("This question takes a `text`.")
        try:
            return marking.typed(question, answer.text, language)
        except marking.Unclear as ask:
            raise Invalid(str(ask)) from None
    indexes = answer.choice_indexes or []
    most = len(order) if question.kind == "multiple_choice" else 1
    if answer.text or not 0 < len(indexes) <= most or not set(indexes) <= set(order):
        count = "some" if most > 1 else "one"
        raise Invalid(f"This question takes `choice_indexes`: {count} of 0 to {len(order) - 1}.")
    return marking.chosen(order[each] for each in indexes)
