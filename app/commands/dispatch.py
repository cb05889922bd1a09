"""From parsed arguments to a command. Each command's module is imported only when it runs."""

import argparse
from pathlib import Path

from msgspec.structs import replace

from tutorium.config.settings import Config, load_config, load_tables
from tutorium.config.toml_file import EXAMPLE_COURSE, absolute, course_for, folder_key
from tutorium.course.settings import CourseSettings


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


def run(arguments: argparse.Namespace) -> int:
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
                arguments.file,
                database_url=server.database_url,
                data_dir=Path(server.data_dir),
                secret_key=server.secret_key,
            )
