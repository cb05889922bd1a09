"""How often the evidence for a question about a syllabus is among the passages for its turn.

    python benchmarks/search_evidence.py SyllabusQA --split val

The folder is a copy of umass-ml4ed/SyllabusQA. Each syllabus is a course, once as PDF and once as
Word. A question counts if 80% of the word pairs of each of its answer spans are shown. Questions
whose spans are not in the data set's own text of the syllabus are left out.
"""

import argparse
from collections import Counter
from pathlib import Path

import trio
from harness.syllabi import FORMATS, course_of, holds, questions

from tutorium.actors.request.grounding import PASSAGE_TOKENS
from tutorium.chatbots import passages
from tutorium.course.material import Inquiry


async def measure(root, name, format, asked, tokens):
    counts = Counter(questions=len(asked))
    async with course_of(root, name, format) as course:
        whole = (await course.page(f"syllabus.{FORMATS[format]}")).text
        for row in asked:
            inquiry = Inquiry(row["question"], tokens=tokens, cost=passages.cost)
            hits = (await course.find(inquiry)).hits
            shown = " ".join(f"{hit.passage.heading or ''} {hit.passage.text}" for hit in hits)
            counts["evidence shown"] += holds(shown, row["spans"])
            counts["nothing shown"] += not hits
            counts["evidence in the whole file as read"] += holds(whole, row["spans"])
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["train", "val", "test"], default="val")
    parser.add_argument("--tokens", type=int, default=PASSAGE_TOKENS, help="for all passages")
    arguments = parser.parse_args()
    syllabi = questions(arguments.folder, arguments.split)
    for format in FORMATS:
        counts = Counter()
        for name, asked in syllabi.items():
            counts.update(
                trio.run(measure, arguments.folder, name, format, asked, arguments.tokens)
            )
        total = counts.pop("questions")
        shares = ", ".join(f"{label} {count / total:.3f}" for label, count in counts.items())
        print(f"{format}, {total} questions: {shares}", flush=True)


if __name__ == "__main__":
    main()
