"""A question with buttons."""

from typing import Annotated

from msgspec import Meta, Struct

from tutorium.chatbots.tools.kinds import ClientTool


class MultipleChoice(Struct):
    question: str
    choices: Annotated[list[str], Meta(description="2 to 6 distinct answers")]

    def __post_init__(self) -> None:
        self.question = self.question.strip()
        self.choices = [choice.strip() for choice in self.choices]
        if not self.question:
            raise ValueError("the question is empty")
        if not 2 <= len(self.choices) <= 6:
            raise ValueError("give 2 to 6 choices")
        if not all(self.choices) or len(set(self.choices)) < len(self.choices):
            raise ValueError("choices must be distinct and not empty")


class Choice(Struct):
    choice_index: int


def _accept(asked: MultipleChoice, choice: Choice) -> object:
    if not 0 <= choice.choice_index < len(asked.choices):
        raise ValueError(f"choice_index must be from 0 to {len(asked.choices) - 1}")
    return {"question": asked.question, "chosen": asked.choices[choice.choice_index]}


MULTIPLE_CHOICE = ClientTool(
    name="ask_multiple_choice_question",
    description=(
        "Ask the learner a question that they answer by picking one choice. Use it to check"
        " their understanding, or to find out what they mean."
    ),
    category="interaction",
    arguments=MultipleChoice,
    result=Choice,
    accept=_accept,
)
