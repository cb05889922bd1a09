"""The course of a real turn: its passages for the peers, and questions that never repeat."""

import itertools
import json
import random
import tomllib
from pathlib import Path

import trio

from tutorium.actors.request.grounding import PASSAGE_TOKENS
from tutorium.chatbots import passages
from tutorium.course.indexing.embedding import ENGLISH_MODEL
from tutorium.course.indexing.local_model import LocalModel, download_model, find_model
from tutorium.course.offline import read_course
from tutorium.course.settings import CourseSettings, SearchSettings

_OPENINGS = (
    *("", "Hi, ", "Sorry, ", "Quick question: ", "I am stuck, ", "One more thing: ", "Hey, "),
    *("Please help, ", "Hello! ", "I forgot, ", "Not sure here, ", "Before I go on, "),
    *("I wonder, ", "Just checking: "),
)
_CLOSINGS = (
    *("", "Thanks!", "I am new to programming.", "Can you give an example?", "Explain it simply."),
    *("Keep it short, please.", "I tried twice already.", "The notes confused me."),
    *("I have ten minutes.", "My friend could not tell me.", "Thank you in advance."),
    "I missed the lecture.",
)


def questions():
    """Over 12,000 different ones, so that no server's cache saves it from embedding one."""
    sets = tomllib.loads((Path(__file__).parents[1] / "search_questions.toml").read_text())
    asked = {*sets["example"], *sets["python-novice-inflammation"], *sets["programming-24"]}
    ways = itertools.product(_OPENINGS, sorted(asked), _CLOSINGS)
    texts = [f"{before}{text.rstrip('?')}? {after}".strip() for before, text, after in ways]
    random.Random(0).shuffle(texts)
    return itertools.cycle(texts)


def export(folder, file):
    """Write the passages that Tutorium makes of `folder`, with vectors. Returns their number."""

    async def read():
        settings = CourseSettings(id="course", folder=str(folder))
        async with read_course(settings, SearchSettings(model="off"), lambda _: None) as course:
            return course._index

    index = trio.run(read)
    found = [index.passage(number) for number in range(len(index.digests))]
    texts = [f"{passages.source(each)}\n{each.text}" for each in found]
    model = find_model(ENGLISH_MODEL) or download_model(ENGLISH_MODEL, lambda: None)
    vectors = LocalModel(model).embed(texts).tolist()
    content = {"model": str(model), "tokens": PASSAGE_TOKENS, "texts": texts, "vectors": vectors}
    file.write_text(json.dumps(content))
    return len(set(index.digests))
