"""How well the server cites for a model, and notices a date or an address that it made up.

    python benchmarks/answer_checks.py SyllabusQA --split val

People's answers stand in for a model's. benchmarks/README.md describes the scores.
"""

import argparse
import calendar
import random
import re
from collections import defaultdict
from datetime import date
from pathlib import Path

import trio
from harness.syllabi import FORMATS, course_of, holds, questions

from tutorium.actors.request.grounding import PASSAGE_TOKENS
from tutorium.actors.turn.citing import Citer, Support
from tutorium.actors.turn.value_check import ValueCheck
from tutorium.chatbots import passages
from tutorium.chatbots.citations import MARKER, marker
from tutorium.course.material import Inquiry

DRAWS = 10  # of another syllabus's answer, and of a changed value
CITED_TYPES = ("single factual", "multi factual", "summarization")
# Apart from the product's own patterns, so that a value which those miss counts as missed.
# The group is what gets changed.
MONTH = rf"(?:{'|'.join([*calendar.month_name[1:], *calendar.month_abbr[1:], 'Sept'])})\b"
TH = "(?:st|nd|rd|th)?"
VALUES = {
    "date": rf"\b{MONTH}\.? (\d\d?{TH})\b|\b(\d\d?{TH}) (?:of )?{MONTH}|\b\d\d?/(\d\d?)\b",
    "time": r"(?i)(?<![\d:.])(\d\d?)(?::\d\d| ?[ap]\.?m\b)",
    "room": r"(?:[Rr]oom|Hall|Building|Center|LGRT|ILC|ISB) #?[A-Z]?(\d{2,4})\b",
    "email": r"(\w+)@\w+\.\w",
    "link": r"(?:https?://|www\.)[^\s)]*?(\w+)/?(?:[.,)]*(?:\s|$))",
}


def changed(answer, chance):
    """For each kind of value that the answer has, the answer with one of them changed."""
    for kind, pattern in VALUES.items():
        if found := list(re.finditer(pattern, answer)):
            one = chance.choice(found)
            old = one[one.lastindex]
            if kind in ("email", "link"):
                new = "".join(chance.choices("abcdefghiklmnoprstu", k=6))
            else:
                number = int(re.match(r"\d+", old)[0])
                most = {"date": 28, "time": 12, "room": 499}[kind]
                others = range(100 if kind == "room" else 1, most + 1)
                new = str(chance.choice([each for each in others if each != number]))
            yield kind, answer[: one.start(one.lastindex)] + new + answer[one.end(one.lastindex) :]


def cited(answer, shown, check):
    citer = Citer(Support(lambda: shown, "en", check.doubts))
    return [int(number) for number in MARKER.findall(citer.feed(answer) + citer.flush())]


def judge(rows):
    """Each row has its `shown` passages, by number."""
    verdicts, chance = defaultdict(list), random.Random(0)
    citable = [row for row in rows if row["question_type"] in CITED_TYPES]
    for row in rows:
        shown, answer, spans = row["shown"], str(row["answer"]), row["spans"]
        if not holds(" ".join(shown.values()), spans):
            continue
        listing = "\n\n".join(f"{marker(number)} {text}" for number, text in shown.items())
        check = ValueCheck([listing, row["question"]], row["question"], "en", date.today())
        if row["question_type"] in CITED_TYPES:
            numbers = cited(answer, shown, check)
            verdicts["answers cited"].append(bool(numbers))
            right = [any(holds(shown[n], [span]) for span in spans) for n in numbers]
            verdicts["of those, to a passage with evidence"] += [any(right)] * bool(numbers)
            verdicts["markers whose passage has evidence"] += right
            others = [each for each in citable if each["syllabus_name"] != row["syllabus_name"]]
            for other in chance.sample(others, DRAWS):
                foreign = cited(str(other["answer"]), shown, check)
                verdicts["answers about another syllabus, cited"].append(bool(foreign))
        doubted = check.doubts(answer)
        verdicts["true answers doubted"].append(doubted)
        wrong = [each for _ in range(DRAWS) for each in changed(answer, chance)]
        verdicts["true answers with a value, doubted"] += [doubted] * bool(wrong)
        for kind, text in wrong * (not doubted):
            caught = check.doubts(text)
            for label in ("changed values caught", f"changed values caught: {kind}"):
                verdicts[label].append(caught)
    return verdicts


async def search(root, name, format, rows):
    async with course_of(root, name, format) as course:
        for row in rows:
            inquiry = Inquiry(row["question"], tokens=PASSAGE_TOKENS, cost=passages.cost)
            found = [hit.passage for hit in (await course.find(inquiry)).hits]
            row["shown"] = passages.read(passages.listing(found, 1))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["train", "val", "test"], default="val")
    parser.add_argument("--form", choices=FORMATS, default="pdf", help="of the syllabi")
    arguments = parser.parse_args()
    syllabi = questions(arguments.folder, arguments.split)
    for name, rows in syllabi.items():
        trio.run(search, arguments.folder, name, arguments.form, rows)
    for label, each in sorted(judge([row for rows in syllabi.values() for row in rows]).items()):
        print(f"{label}: {sum(each)} of {len(each)}, {sum(each) / max(len(each), 1):.3f}")


if __name__ == "__main__":
    main()
