"""How often the evidence for a question about a syllabus is among the passages for its turn.

    python benchmarks/search_evidence.py SyllabusQA --split val

The folder is a copy of umass-ml4ed/SyllabusQA. Each syllabus is a course, once as PDF and once as
Word. A question counts if 80% of the word pairs of each of its answer spans are shown. Questions
whose spans are not in the data set's own text of the syllabus are left out.
"""

import argparse
import json
import re
import shutil
import sys
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import trio
from platformdirs import user_cache_path

from tutorium.actors.request.grounding import PASSAGE_TOKENS
from tutorium.chatbots import passages
from tutorium.course.material import Inquiry
from tutorium.course.offline import read_course
from tutorium.course.settings import CourseSettings, SearchSettings

FORMATS = {"pdf": "pdf", "word": "docx"}


def holds(text, spans):
    words = re.findall(r"[^\W_]+", text.lower())
    have = {*words, *pairwise(words)}
    for span in spans:
        words = re.findall(r"[^\W_]+", span.lower())
        wanted = {*pairwise(words)} or {*words}
        if len(wanted & have) < 0.8 * len(wanted):
            return False
    return True


def questions(root, split):
    found = defaultdict(list)
    for row in json.loads((root / f"data/dataset_split/{split}.json").read_bytes()):
        name = row["syllabus_name"]
        spans = [str(span) for n in range(1, 6) if (span := row[f"answer_span_{n}"])]
        file = root / f"syllabi/syllabi_redacted/text/{name}.txt"
        if spans and holds(file.read_text("utf-8", "replace"), spans):
            found[name].append((row["question"], spans))
    return found


async def measure(file, asked, tokens):
    # The same folder every time, so that a second run finds its vectors in the cache.
    folder = user_cache_path("tutorium") / "benchmark" / file.name
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, folder / f"syllabus{file.suffix}")
    counts = Counter(questions=len(asked))
    settings = CourseSettings(id="syllabus", folder=str(folder))
    async with read_course(settings, SearchSettings(), lambda line: None) as course:
        if not course.has_meaning:
            sys.exit(f"{file.name} could not be read, or the embedding model loaded")
        whole = (await course.page(f"syllabus{file.suffix}")).text
        for question, spans in asked:
            hits = (await course.find(Inquiry(question, tokens=tokens, cost=passages.cost))).hits
            shown = " ".join(f"{hit.passage.heading or ''} {hit.passage.text}" for hit in hits)
            counts["evidence shown"] += holds(shown, spans)
            counts["nothing shown"] += not hits
            counts["evidence in the whole file as read"] += holds(whole, spans)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["train", "val"], default="val")
    parser.add_argument("--tokens", type=int, default=PASSAGE_TOKENS, help="for all passages")
    arguments = parser.parse_args()
    syllabi = questions(arguments.folder, arguments.split)
    for format, extension in FORMATS.items():
        counts = Counter()
        for name, asked in syllabi.items():
            file = arguments.folder / f"syllabi/syllabi_redacted/{format}/{name}.{extension}"
            counts.update(trio.run(measure, file, asked, arguments.tokens))
        total = counts.pop("questions")
        shares = ", ".join(f"{label} {count / total:.3f}" for label, count in counts.items())
        print(f"{format}, {total} questions: {shares}", flush=True)


if __name__ == "__main__":
    main()
