"""Time each feature as its users call it, on a small input and on one ten times as large.

python benchmarks/features --course FOLDER --pdf FILE...   # all of it
python benchmarks/features --only views kit                # some parts
"""

import argparse
import asyncio
import os
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[1:1] = str(ROOT / "benchmarks"), str(ROOT / "tests")

import classes  # noqa: E402
import material  # noqa: E402
import protocols  # noqa: E402
from harness.stage import open_stage, peers_programs  # noqa: E402

from tutorium.config.toml_file import EXAMPLE_COURSE  # noqa: E402

PARTS = {
    part.__name__: part
    for part in (
        *(material.uploads, material.starts, material.edits, material.pdf, material.ocr),
        *(classes.practice, classes.views, protocols.v1, protocols.kit),
    )
}


class Bench(argparse.Namespace):
    """The options, the `stage`, and by each row's label its `rows` of cells."""

    @contextmanager
    def timing(self, label, size, server=None, count=1):
        """`server` has a `usage`, to which commands that end meanwhile are added."""

        def clocks():
            ours = sum(os.times()[2:4]) + (server.usage.cpu_seconds() if server else 0)
            return time.monotonic(), ours, self.stage.postgres.cpu_seconds()

        before = clocks()
        yield
        figures = (_shown((now - then) / count) for now, then in zip(clocks(), before, strict=True))
        self.rows[label] += (cells := [size, *figures])
        print(label, *cells, sep=" | ", file=sys.stderr, flush=True)

    async def repeat(self, label, size, server, work, count=10):
        """The mean of `count` calls of `work`, each given its number."""
        with self.timing(label, size, server, count):
            for number in range(count):
                await work(number)


def _shown(seconds):
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.{int(seconds < 0.01)}f} ms"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=PARTS, default=list(PARTS), help="parts; default: all")
    add("--course", type=Path, metavar="FOLDER", help="of Markdown in English, 400 kB or more")
    add("--pdf", nargs="+", metavar="FILE", help="with text, of 100 pages or more in all")
    bench = parser.parse_args(namespace=Bench(rows=defaultdict(list)))
    for option, parts in ("course", {"uploads", "starts", "edits"}), ("pdf", {"pdf", "ocr"}):
        if parts.intersection(bench.only) and not getattr(bench, option):
            parser.error(f"{' and '.join(sorted(parts))} need --{option}")
    with (
        open_stage(peers_programs(ROOT / ".tools" / "peers"), None, EXAMPLE_COURSE) as bench.stage,
        asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner,
    ):
        for name in bench.only:
            for scale in 1, 10:
                runner.run(PARTS[name](bench, scale))
    print(
        "| | Small | Wait | CPU | PostgreSQL | Large | Wait | CPU | PostgreSQL |",
        "|-" * 9,
        sep="\n",
        end="|\n",
    )
    for label, cells in bench.rows.items():
        print(f"| {' | '.join([label, *cells])} |")


main()
