"""Follow-ups, typing and pasted errors, other languages, gaps and the guard, on a real lesson.

    python benchmarks/search_turns.py python-novice-inflammation

The turns are in search_turns.toml. The typing errors are made here, from a seed.
"""

import argparse
import random
import re
import sys
import tomllib
from pathlib import Path

import trio

from tutorium.actors.turn.solution_guard import WITHHELD, Guard
from tutorium.course.material import Exchange, Inquiry
from tutorium.course.offline import read_course
from tutorium.course.search.gaps import is_gap
from tutorium.course.settings import CourseSettings, SearchSettings

HERE = Path(__file__).parent
TURNS = tomllib.loads((HERE / "search_turns.toml").read_text("utf-8"))
QUESTIONS = tomllib.loads((HERE / "search_questions.toml").read_text("utf-8"))
LANGUAGES = ("es", "fi", "de", "ru", "zh", "ar", "hi", "ja")
PYTHON = re.compile(r"(?ms)^``` ?python\n.*?^```")


def mistyped(question, chance):
    """In every word of five letters or more, a letter is dropped, doubled or swapped."""

    def slip(match):
        word, at = match[0], chance.randrange(1, len(match[0]) - 1)
        middle = chance.choice([word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at]])
        return word[:at] + middle + word[at + 2 :]

    return re.sub("[a-z]{5,}", slip, question)


async def finding(course, label, turns):
    first = shown = 0
    for conversation, answers in turns:
        *earlier, message = conversation.split(" / ")
        hits = (await course.find(Inquiry(message, [Exchange(each) for each in earlier]))).hits
        right = [any(each in hit.passage.page.path for each in answers) for hit in hits]
        first += any(right[:1])
        shown += any(right)
    print(f"{label} ({len(turns)}): the right page is first for {first}, and shown for {shown}")


async def gaps(course, name, real, others):
    for label, with_answer in (("search alone", False), ("the whole turn", True)):
        listed = set()
        for question, answer in (real | others).items():
            answer = answer if with_answer else ""
            covered = (await course.find(Inquiry(question))).covered
            cited = re.search(r" \[\d\]", answer) is not None
            if is_gap(question, covered=covered, answer=answer, cited=cited):
                listed.add(question)
        right = len(listed & real.keys())
        print(f"{name}, by {label}: precision {right}/{len(listed)}, recall {right}/{len(real)}")
        print(f"  wrong: {sorted(listed ^ real.keys())}", file=sys.stderr)


async def guarding(course):
    """Each block of Python in the solutions, and on the pages, as if a tutor had written it."""
    solutions = await course.solutions()
    pages = [(await course.page(each.id)).text for each in await course.outline()]
    for label, texts in (("hidden solutions", solutions), ("the pages", pages)):
        blocks = [block for text in texts for block in PYTHON.findall(text)]
        guards = ((Guard(solutions, ()), block) for block in blocks)
        withheld = sum(WITHHELD in guard.feed(block) + guard.flush() for guard, block in guards)
        print(f"code blocks of {label}: {withheld} of {len(blocks)} withheld")


async def measure(folder):
    def opened(*languages):
        settings = CourseSettings(id="turns", folder=folder, learner_languages=languages)
        return read_course(settings, SearchSettings(), lambda line: print(line, file=sys.stderr))

    plain = list(QUESTIONS["python-novice-inflammation"].items())
    chance = random.Random(0)
    async with opened() as course:
        await finding(course, "plain", plain)
        await finding(course, "mistyped", [(mistyped(q, chance), a) for q, a in plain * 5])
        for label in ("follow-ups", "new-subjects", "pasted"):
            await finding(course, label, TURNS[label].items())
        await finding(course, "other languages, not listed", TURNS["languages"].items())
        await gaps(course, "gaps", TURNS["gaps"], TURNS["no-gaps"])
        await gaps(course, "gaps, held out", TURNS["held-out-gaps"], TURNS["held-out-no-gaps"])
        await guarding(course)
    async with opened(*LANGUAGES) as course:
        await finding(course, "other languages, listed", TURNS["languages"].items())
        await finding(course, "plain, with those listed", plain)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder")
    trio.run(measure, parser.parse_args().folder)
