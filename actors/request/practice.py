"""A practice question as a history holds it, and as a model is told of it. Pure."""

from uuid import UUID

import msgspec
from msgspec import Struct

from tutorium.core.records import Body, Call, Output
from tutorium.practice.questions import QuestionKind

TOOL = "practice_question"
PRACTICE = "practice"  # the response id of all that the server says in a run


class Asked(Struct, omit_defaults=True):
    """A call's arguments."""

    kind: QuestionKind
    question: str
    choices: list[str] = []


class QuestionsPage(Struct):
    id: str
    title: str


class MarkedAnswer(Struct):
    """A call's output."""

    correct: bool
    question_id: UUID
    answer: str
    right_answer: str
    right_indexes: list[int]
    explanation: str
    page: QuestionsPage | None

    @classmethod
    def read(cls, body: Body) -> "MarkedAnswer | None":
        """None unless this part of a run is an answer."""
        if isinstance(body, Output) and body.client_answer:
            return msgspec.json.decode(body.output, type=cls)
        return None


def told(call: Call, following: Body) -> str | None:
    """As words, since a model that saw the call would take it for a tool of its own."""
    if (marked := MarkedAnswer.read(following)) is None:
        return None
    asked = msgspec.json.decode(call.arguments, type=Asked)
    lines = [
        "[Not from the learner. They answered this practice question of the course.]",
        asked.question,
        *(f"{chr(ord('A') + number)}. {each}" for number, each in enumerate(asked.choices)),
        f"Their answer, which is {'right' if marked.correct else 'wrong'}: {marked.answer}",
        "" if marked.correct else f"The right answer: {marked.right_answer}",
        marked.explanation and f"The teacher's explanation: {marked.explanation}",
    ]
    return "\n".join(filter(None, lines))
