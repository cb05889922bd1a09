"""The command line. Imports wait for `main`, where an early Ctrl-C ends them quietly."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parser() -> argparse.ArgumentParser:
    from importlib.metadata import version

    top = argparse.ArgumentParser(prog="tutorium", description="A self-hosted course tutor.")
    top.add_argument("--version", action="version", version=version("tutorium"))
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *, data: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        sub.add_argument("--config", type=Path, metavar="FILE", help="default: ./tutorium.toml")
        if data:
            sub.add_argument("--data-dir", type=Path, metavar="D", help="for the embedded database")
        return sub

    serve = command("serve", "Serve a course, by default a small example.")
    serve.add_argument("course_dir", nargs="?", type=Path, metavar="COURSE_DIR")
    serve.add_argument("--host", default="127.0.0.1", metavar="H", help="default: 127.0.0.1")
    serve.add_argument("--port", type=int, default=8000, metavar="P", help="default: 8000")
    serve.add_argument("--workers", type=_positive, default=1, metavar="N", help="processes")

    purpose = "Write a commented tutorium.toml in this folder."
    init = commands.add_parser("init", help=purpose, description=purpose)
    init.add_argument("course_dir", nargs="?", type=Path, metavar="COURSE_DIR")

    check = command("check", "Try the database, the course and the model, and say what is wrong.")
    check.add_argument("course_dir", nargs="?", type=Path, metavar="COURSE_DIR")
    check.add_argument("--questions", type=Path, metavar="FILE", help="answer each line of FILE")

    search = command("search", "Show what the tutor would find.", data=False)
    search.add_argument("course_dir", type=Path, metavar="COURSE_DIR")
    search.add_argument("question", nargs="?", metavar="QUESTION", help="default: lines of stdin")
    search.add_argument("--top", type=_positive, default=5, metavar="K", help="default: 5")
    search.add_argument("--json", action="store_true", help="one line for each question")

    purpose = "Put a running server under load, and check its answers."
    load = commands.add_parser("load", help=purpose, description=purpose, allow_abbrev=False)
    load.add_argument("url", metavar="URL")
    load.add_argument("--learners", type=_positive, default=50, metavar="N", help="default: 50")
    load.add_argument("--turns", type=_positive, default=3, metavar="N", help="each; default: 3")
    load.add_argument("--ramp", type=float, default=2, metavar="SECONDS", help="default: 2")
    load.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    load.add_argument("--chatbot", metavar="KEY", help="default: the first")
    load.add_argument("--class-code", metavar="CODE")
    load.add_argument("--json", action="store_true", help="print the report as JSON")

    link = command("teacher-link", "Issue a new link to the teacher's page, ending the old one.")
    link.add_argument("--url", metavar="URL", help="the tutor's public address")

    learner = command("learner", "Export or erase all that is stored of a learner.")
    learner.add_argument("action", choices=["export", "erase"])
    learner.add_argument("id", metavar="ID", help="account id, anonymous token or pseudonym")
    learner.add_argument("--chatbot", metavar="KEY", help="default: all")

    command("backup", "Save the database to a file.").add_argument("file", type=Path)
    command("restore", "Fill an empty database from a backup.").add_argument("file", type=Path)
    return top


def _run(argv: Sequence[str] | None) -> int:
    arguments = parser().parse_args(argv)

    from tutorium.chatbots.validation import ConfigError
    from tutorium.commands import dispatch
    from tutorium.core.errors import StorageError
    from tutorium.course.settings import CourseError

    try:
        return dispatch.run(arguments)
    except (ConfigError, CourseError, StorageError, OSError) as error:
        print(f"tutorium: {error}", file=sys.stderr)
        return 1


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a course's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(argv)
    except KeyboardInterrupt:
        return 130
