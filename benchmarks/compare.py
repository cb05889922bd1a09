"""Measure Tutorium beside three peers. README.md here has the options.

python benchmarks/compare.py                                 # all of it, in about 15 minutes
python benchmarks/compare.py --only real --servers tutorium  # one part again
python benchmarks/compare.py --quick --profile flame.svg     # Tutorium alone; nothing is saved
python benchmarks/compare.py --only                          # the table and the plot, no more
"""

import argparse
import asyncio
import os
import platform
import resource
import signal
import subprocess
import sys
import time
import traceback
from contextlib import aclosing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(1, str(ROOT / "tests"))

from harness import comparisons, ours, table  # noqa: E402
from harness.results import Results  # noqa: E402
from harness.stage import BENCHMARKS, NAMES, open_stage, peers_programs  # noqa: E402

from tutorium.config.toml_file import EXAMPLE_COURSE  # noqa: E402

PARTS = {
    part.__name__: part
    for part in (
        *(comparisons.real, comparisons.trips, ours.memory, ours.crowd, ours.overload),
        *(ours.workers, ours.history, comparisons.capacity),  # whose repeats are the first to go
    )
}


class Plan(argparse.Namespace):
    def repeats(self):
        """Run numbers. There is always a first; others only while they fit in `--minutes`."""
        for run in range(self.runs):
            began = time.monotonic()
            yield run
            now = time.monotonic()
            if run + 1 < self.runs and now + (now - began) / 2 > self.began + self.minutes * 60:
                return say(self, "out of time, so this part has fewer runs")


def say(plan, line):
    minutes, seconds = divmod(int(time.monotonic() - plan.began), 60)
    print(f"{minutes:2}:{seconds:02}  {line}", file=sys.stderr, flush=True)


def read_plan():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", nargs="*", choices=PARTS, default=list(PARTS), help="parts; default: all")
    add("--servers", nargs="+", choices=NAMES, default=list(NAMES), help="default: all")
    add("--runs", type=int, default=3, help="of real and capacity; default: 3")
    add("--learners", type=int, default=200, help="other sizes follow from it; default: 200")
    add("--minutes", type=float, default=15, help="after which runs are not repeated; default: 15")
    add("--peer-transport", choices=["aiohttp", "httpx"], default="aiohttp")
    add("--course", type=Path, default=EXAMPLE_COURSE, metavar="FOLDER", help="one in English")
    add("--quick", action="store_true", help="one class on Tutorium")
    add("--plain", action="store_true", help="with --quick: plain turns")
    add("--profile", type=Path, metavar="FILE", help="with --quick: py-spy's .svg, or raw stacks")
    add("--results", type=Path, default=BENCHMARKS / "results.json", metavar="FILE")
    add("--plot", type=Path, default=ROOT / "docs" / "images" / "benchmark.svg", metavar="FILE")
    add("--peers-env", type=Path, default=ROOT / ".tools" / "peers", metavar="FOLDER")
    plan = parser.parse_args(namespace=Plan())
    if plan.runs < 1 or not 4 <= plan.learners <= 2_000:
        parser.error("there must be a run, and 4 to 2,000 learners")
    if (plan.plain or plan.profile) and not plan.quick:
        parser.error("--plain and --profile go with --quick")
    return plan


async def run_part(part, stage, plan, results):
    async with aclosing(part(stage, plan)) as measured:
        async for case, figures in measured:
            shown = "  ".join(f"{name}={round(value, 1):g}" for name, value in figures.items())
            say(plan, f"{part.__name__} {case}: {shown}")
            if not plan.quick:
                results.add(part.__name__, case, figures)


def run_parts(parts, plan, programs, results):
    """Returns the names of those that failed. The others run all the same."""
    failed = []
    with open_stage(programs, plan.peer_transport, plan.course.resolve()) as stage:
        results.data["machine"] = (
            f"{os.cpu_count()} cores ({platform.machine()}), Python {platform.python_version()},"
            f" PostgreSQL {stage.postgres_version}."
        )
        for part in parts:
            try:
                # Importing Tutorium's pool makes trio-asyncio's much slower loop the default.
                with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
                    runner.run(run_part(part, stage, plan, results))
            except Exception:
                traceback.print_exc()
                failed.append(part.__name__)
    return failed


def main():
    plan = read_plan()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard if hard > 0 else 10_240, hard))
    programs, results = peers_programs(plan.peers_env.resolve()), Results(plan.results)
    plan.began = time.monotonic()
    parts = [ours.quick] if plan.quick else [PARTS[name] for name in plan.only]
    if "tutorium" not in plan.servers:
        parts = [part for part in parts if part.__module__ == comparisons.__name__]
    failed = run_parts(parts, plan, programs, results) if parts else []
    if not plan.quick and results.data["parts"]:
        print(table.markdown(results))
        plotter = [programs / "python", BENCHMARKS / "harness" / "plot.py"]
        subprocess.run([*plotter, plan.results, plan.plot], check=True)
    if failed:
        sys.exit(f"These parts failed, and keep any older results: {', '.join(failed)}")


if __name__ == "__main__":
    main()
