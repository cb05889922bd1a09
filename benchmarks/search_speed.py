"""The time of a search in a course of 10,000 passages.

    python benchmarks/search_speed.py

The text is drawn from 30,000 words by Zipf's law. Questions go through the real model. Passages
get random vectors, which cost a query the same.
"""

import argparse
import random
import statistics
import string
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from unittest.mock import patch

import numpy as np
import trio

from tutorium.course.indexing.embedding import Embedder
from tutorium.course.library import open_library
from tutorium.course.material import Inquiry
from tutorium.course.settings import CourseSettings, SearchSettings
from tutorium.db.embedded.server import embedded_postgres
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database

PASSAGES, QUESTIONS = 10_000, 200

chance = random.Random(0)
WORDS = [
    "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(30_000)
]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
real_embed = Embedder.embed


def words(count):
    return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=count))


def write_course(folder, pages):
    folder.mkdir()
    for number in range(pages):
        bodies = (". ".join(words(14) for _ in range(8)) for _ in range(PASSAGES // pages))
        sections = "".join(f"## {words(3)}\n\n{body}.\n\n" for body in bodies)
        (folder / f"{number}.md").write_text(f"# {words(3)}\n\n{sections}")


async def random_passages(self, texts, *, query=False):
    if not self.version:
        return await real_embed(self, texts, query=query)
    return np.random.default_rng().normal(0, 0.05, (len(texts), self._size)).astype(np.float32)


async def query(course):
    wall, cpu = [], []
    for _ in range(QUESTIONS):
        question = f"How do I use {words(4)}?"
        started = time.perf_counter(), time.process_time()
        await course.find(Inquiry(question))
        wall.append(1000 * (time.perf_counter() - started[0]))
        cpu.append(1000 * (time.process_time() - started[1]))
    for label, times in (("wall", wall), ("CPU", cpu)):
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"query, {label}: median {median:.1f} ms, 95th percentile {slow:.1f} ms")


async def measure(url, folder, arguments):
    settings = CourseSettings(id="speed", folder=str(folder), language=arguments.language)
    async with open_database(url) as database:
        await migrate(database)
        async with open_library(database, SearchSettings(), report=print) as library:
            with patch.object(Embedder, "embed", random_passages):
                course = await library.open(settings)
                await library.settled()
            assert course.has_meaning, "the embedding model could not be loaded"
            await query(course)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--language", default="en", help="chooses the model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        write_course(root / "course", arguments.pages)
        with embedded_postgres(root) as url:
            trio.run(measure, url, root / "course", arguments)


if __name__ == "__main__":
    main()
