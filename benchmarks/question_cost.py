"""What a question costs in model calls, tokens and storage, as a conversation grows.

    python benchmarks/question_cost.py path/to/python-novice-inflammation

docs/measurements.md describes the method. The questions suit that course.
"""

import argparse
import json
import re
import sys
import tempfile
from os.path import commonprefix
from pathlib import Path

import psycopg
import trio

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.fake_model import Call, FakeModel, Reply
from support.learner import kinds, open_learner
from support.programs import wait_for
from support.server import Server
from tutorium.db.embedded.server import embedded_postgres

CENTS = {"input": 25e-6, "cached": 2.5e-6, "output": 200e-6}  # a token
TOPICS = [
    "variables",
    "loading a CSV file with NumPy",
    "slicing an array",
    "the mean along an axis",
    "plotting with matplotlib",
    "lists",
    "for loops",
    "reading many files with glob",
    "if and else",
    "defining a function",
    "default parameter values",
    "reading a traceback",
    "assertions",
    "debugging",
    "command-line arguments",
]
QUESTIONS = [
    form.format(each)
    for form in ("Can you explain {}?", "Show me an example of {}.")
    for each in TOPICS
]
SENTENCE = "Python evaluates the expression first, and then stores that result. "  # ten words
TABLES = ("turns", "messages", "citations", "suggestions", "usage")


class Meter:
    """A model that searches unless it has passages, and a bill with perfect prefix caching."""

    def __init__(self):
        self.question, self.prompts = "", []
        self.input = self.cents = 0

    def __call__(self, request):
        newest = request["input"][-1]
        markers = re.findall(r"【0:\d+†source】", json.dumps(newest, ensure_ascii=False))
        if "format" in request.get("text", {}):
            reply = output = json.dumps({"suggestions": QUESTIONS[:3]})
        elif markers or newest["type"] == "function_call_output":
            reply = output = SENTENCE * 25 + "".join(markers[:2])
        else:
            output = json.dumps({"query": self.question})
            reply = Reply(Call("course_material_search", output))
        prompt = json.dumps([request.get("tools"), request["input"]], ensure_ascii=False)
        shared = (len(commonprefix([prompt, each])) for each in self.prompts[-3:])  # noqa: RUF071
        cached = max(shared, default=0)
        sizes = {"input": len(prompt) - cached, "cached": cached, "output": len(output)}
        self.prompts.append(prompt)
        self.input += len(prompt) / 4
        self.cents += sum(CENTS[kind] * characters / 4 for kind, characters in sizes.items())
        return reply


def stored(database_url):
    sizes = " + ".join(
        f"(SELECT coalesce(sum(pg_column_size(t)), 0) FROM tutorium.{name} t)" for name in TABLES
    )
    with psycopg.connect(database_url) as connection:
        return connection.execute(f"SELECT {sizes}").fetchone()[0]


async def converse(url, meter, database_url):
    print("| questions | calls | input tokens | cents | kB of rows |\n|-|-|-|-|-|")
    async with open_learner(url) as learner:
        for count, meter.question in enumerate(QUESTIONS, 1):
            assert kinds(await learner.ask(meter.question))[-1] == "Done"
            (await learner.post("suggestions")).raise_for_status()
            if count in (1, 5, 10, 30):
                print(
                    f"| {count} | {len(meter.prompts) / count:.1f} | {meter.input / count:,.0f}"
                    f" | {meter.cents / count:.3f} | {stored(database_url) / count / 1000:.1f} |"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("course", type=Path)
    parser.add_argument("--config", type=Path, help="a tutorium.toml to serve with")
    options = parser.parse_args()
    meter, config = Meter(), options.config and options.config.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, FakeModel(meter) as model:
        Path(folder).chmod(0o755)
        with embedded_postgres(Path(folder)) as url:
            server = Server(
                options.course.resolve(),
                database_url=url,
                model=model,
                config=config,
                env={"TUTORIUM_LIMITS": "off"},
            )
            del server.env["TUTORIUM_EMBEDDINGS"]  # which the tests turn off
            with server:
                if "until search by meaning is ready" in server.output():
                    wait_for(lambda: "Search by meaning is ready" in server.output(), 3600)
                trio.run(converse, server.url, meter, url)


if __name__ == "__main__":
    main()
