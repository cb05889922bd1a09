"""SyllabusQA's questions, and each of its syllabi as a course."""

import json
import re
import shutil
import sys
from collections import defaultdict
from contextlib import asynccontextmanager
from itertools import pairwise

from platformdirs import user_cache_path

from tutorium.course.offline import read_course
from tutorium.course.settings import CourseSettings, SearchSettings

FORMATS = {"pdf": "pdf", "word": "docx"}


def holds(text, spans):
    """Whether the text has 80% of the word pairs of each span."""
    words = re.findall(r"[^\W_]+", text.lower())
    have = {*words, *pairwise(words)}
    for span in spans:
        words = re.findall(r"[^\W_]+", span.lower())
        wanted = {*pairwise(words)} or {*words}
        if len(wanted & have) < 0.8 * len(wanted):
            return False
    return True


def questions(root, split):
    """By syllabus, each with its `spans`. Those whose spans are not in its text are left out."""
    found = defaultdict(list)
    for row in json.loads((root / f"data/dataset_split/{split}.json").read_bytes()):
        name = row["syllabus_name"]
        spans = [str(span) for n in range(1, 6) if (span := row[f"answer_span_{n}"])]
        file = root / f"syllabi/syllabi_redacted/text/{name}.txt"
        if spans and holds(file.read_text("utf-8", "replace"), spans):
            found[name].append(row | {"spans": spans})
    return found


@asynccontextmanager
async def course_of(root, name, format):
    file = root / f"syllabi/syllabi_redacted/{format}/{name}.{FORMATS[format]}"
    # The same folder every time, so that a second run finds its vectors in the cache.
    folder = user_cache_path("tutorium") / "benchmark" / file.name
    if not (copy := folder / f"syllabus{file.suffix}").exists():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    # Confirmed as its teacher would, should it be held.
    settings = CourseSettings(id="syllabus", folder=str(folder), include=(copy.name,))
    async with read_course(settings, SearchSettings(), lambda line: None) as course:
        if not course.has_meaning:
            sys.exit(f"{file.name} could not be read, or the embedding model loaded")
        yield course
