"""What one page's edit costs as a course grows: `python benchmarks/page_edits.py [PAGES ...]`.

Each page has one passage, made as in search_speed.py, and gets random vectors. An edit is over when
the page can be found by meaning. Each figure is this process's CPU time, as a median of five.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import trio
from search_speed import random_passages, words

from tutorium.course.indexing.embedding import Embedder
from tutorium.course.library import open_library
from tutorium.course.settings import CourseSettings, SearchSettings
from tutorium.db.embedded.server import embedded_postgres
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database


def text():
    return ". ".join(words(14) for _ in range(8))


async def measure(database, folder, pages):
    folder.mkdir()
    for number in range(pages):
        (folder / f"{number}.md").write_text(f"# Page {number}\n\n{text()}")
    async with open_library(database, SearchSettings(), report=lambda line: None) as library:
        course = await library.open(CourseSettings(id=folder.name, folder=str(folder)))
        await library.settled()
        assert course.has_meaning, "the embedding model could not be loaded"

        async def add(number):
            await library.put_page(course.id, f"put {number}", title="Put", text=text())

        async def remove(number):
            await library.remove_page(course.id, f"put {number}")

        async def look(number):
            await library.open(course.settings)

        async def save(number):
            (folder / f"{number}.md").write_text(f"# Page {number}\n\n{text()}")
            await library.open(course.settings)

        print(f"{pages:,} pages")
        for label, work in (
            ("a host adds a page", add),
            ("a host edits its text", add),
            ("a host removes it", remove),
            ("a look at the unchanged folder", look),
            ("a look that finds a file edited", save),
        ):
            times = []
            for number in range(5):
                began = time.process_time()
                await work(number)
                await library.settled()
                times.append(time.process_time() - began)
            print(f"  {label}: {statistics.median(times) * 1000:.0f} ms", flush=True)


async def main(url, root, sizes):
    async with open_database(url) as database:
        await migrate(database)
        for pages in sizes:
            await measure(database, root / f"pages-{pages}", pages)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as name,
        patch.object(Embedder, "embed", random_passages),
        patch("tutorium.course.feeding.WATCH_SECONDS", 1e6),  # the folder is looked at only above
    ):
        Path(name).chmod(0o755)
        with embedded_postgres(Path(name)) as url:
            trio.run(main, url, Path(name), [*map(int, sys.argv[1:])] or [100, 1_000])
