"""Aiken: a question, its choices from `A.` or `A)` on, and a line such as `ANSWER: B`."""

import re
from dataclasses import dataclass, field
from string import ascii_uppercase

from tutorium.practice.banks.bank import Bank, from_plain, literal
from tutorium.practice.questions import PracticeQuestion, Unmarkable

ANSWER = re.compile(r"^[ \t]*ANSWER[ \t]*:(.*)", re.IGNORECASE | re.MULTILINE)
_CHOICE = re.compile(r"([A-Z])[.)]\s*(.*)|([a-z])[.)]\s+(.*)")
_EXPLANATION = re.compile(r"(?:FEEDBACK|EXPLANATION)\s*:(.*)", re.IGNORECASE)


@dataclass
class _Written:
    line: int
    text: list[str] = field(default_factory=list)
    letters: str = ""
    choices: list[str] = field(default_factory=list)
    answer: str | None = None
    explanation: str = ""

    def question(self) -> PracticeQuestion:
        if self.answer is None:
            raise Unmarkable("it has no ANSWER line" if self.choices else "it has no choices")
        if not ascii_uppercase.startswith(self.letters):
            raise Unmarkable("its choices are not lettered A, B, C and so on")
        letters = re.split(r"\s*[,;]\s*", self.answer.strip().upper().rstrip(".)"))
        if not all(len(each) == 1 and each in self.letters for each in letters):
            raise Unmarkable("its ANSWER is not the letter of a choice")
        return PracticeQuestion(
            "multiple_choice" if letters[1:] else "single_choice",
            from_plain("\n".join(self.text).strip()),
            tuple(map(literal, self.choices)),
            tuple(map(self.letters.index, letters)),
            explanation=literal(self.explanation),
        )


def read(text: str) -> Bank:
    written: list[_Written] = []
    after_blank = False
    for number, line in enumerate(text.split("\n"), 1):
        if not (bare := line.strip()):
            after_blank = True
            continue
        last = written[-1] if written else None
        unfinished = last if last and last.answer is None else None
        if unfinished and (answer := ANSWER.match(bare)):
            unfinished.answer = answer[1]
        elif unfinished and (choice := _CHOICE.fullmatch(bare)):
            unfinished.letters += (choice[1] or choice[3]).upper()
            unfinished.choices.append(choice[2] or choice[4] or "")
        elif last and last.choices and (explanation := _EXPLANATION.match(bare)):
            last.explanation = explanation[1].strip()
        elif unfinished and not unfinished.choices and not after_blank:
            unfinished.text.append(line.rstrip())
        else:
            written.append(_Written(number, [bare]))
        after_blank = False
    bank = Bank()
    for each in written:
        bank.add(f"line {each.line}", each.text[0], each.question)
    return bank
