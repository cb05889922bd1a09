"""The command line. Each command's module is imported only when it runs."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from tutorium.config import Config, ConfigError, load_config, load_tables
from tutorium.config_file import EXAMPLE_COURSE, absolute, course_for, folder_key
from tutorium.course.settings import CourseError, CourseSettings
from tutorium.db.errors import StorageError


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parser() -> argparse.ArgumentParser:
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


def _file(arguments: argparse.Namespace) -> Path | None:
    default = Path("tutorium.toml")
    return arguments.config or (default if default.exists() else None)


def _config(arguments: argparse.Namespace) -> Config:
    file = _file(arguments)
    match arguments.command:
        case "serve" | "check":
            return load_config(file, course_dir=arguments.course_dir, data_dir=arguments.data_dir)
        case "search":
            return load_tables(["search", "courses"], file)
        case _:
            return load_tables(["server"], file, data_dir=arguments.data_dir)


def _course_to_search(config: Config, course_dir: Path) -> CourseSettings:
    """Under the settings that `serve` would give it, or with none if the file has none for it."""
    folder = absolute(course_dir, Path.cwd())
    folders = {key: each.folder for key, each in config.courses.items()}
    key = course_for(folder, folders)
    if key is None or folders[key] == str(EXAMPLE_COURSE):
        return CourseSettings(id=folder_key(folder), folder=folder)
    return replace(config.courses[key], folder=folder)


def _run(arguments: argparse.Namespace) -> int:
    if arguments.command == "load":
        from tutorium.commands import load

        return load.run(
            arguments.url,
            learners=arguments.learners,
            turns=arguments.turns,
            ramp_seconds=arguments.ramp,
            seed=arguments.seed,
            chatbot=arguments.chatbot,
            class_code=arguments.class_code,
            as_json=arguments.json,
        )
    if arguments.command == "init":
        from tutorium.commands import init

        return init.run(arguments.course_dir)
    config = _config(arguments)
    match arguments.command:
        case "check":
            from tutorium.commands import check

            return check.run(config, arguments.questions)
        case "teacher-link":
            from tutorium.commands import teacher_link

            return teacher_link.run(config, arguments.url)
        case "learner":
            from tutorium.commands import learner

            return learner.run(config, arguments.action, arguments.id, arguments.chatbot)
        case "serve":
            from tutorium.commands import serve

            return serve.run(config, arguments.host, arguments.port, arguments.workers)
        case "search":
            from tutorium.commands import search

            course = _course_to_search(config, arguments.course_dir)
            return search.run(
                course, config.search, arguments.question, arguments.top, arguments.json
            )
        case _:
            from tutorium.commands import backup

            action = backup.backup if arguments.command == "backup" else backup.restore
            server = config.server
            return action(
                arguments.file, database_url=server.database_url, data_dir=Path(server.data_dir)
            )


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        return _run(arguments)
    except (ConfigError, CourseError, StorageError, OSError) as error:
        print(f"tutorium: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
