"""Reading tutorium.toml, and filling in what it may leave unsaid."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tutorium.chatbots.validation import ConfigError, Key, Mistake, dotted

# Through a file: an editable install links each one, and a course ignores links that leave it.
EXAMPLE_COURSE = (Path(__file__).parents[1] / "example_course" / "index.md").resolve().parent
MAX_FILE_BYTES = 5_000_000


def read_text(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{file}: is over {MAX_FILE_BYTES // 1_000_000} MB")
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{file}: is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ConfigError(f"{file}: cannot be read: {(error.strerror or '').lower()}") from None


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise Mistake((), "not valid TOML: it is nested too deeply") from None
    except ValueError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1]
        raise Mistake((), f"not valid TOML: {error}{_advice(line, str(error))}") from None


def _advice(line: str, error: str) -> str:
    if "\x00" in line:
        return "; save it as UTF-8"
    if line.lstrip().startswith("```"):
        return "; remove the ``` lines, which were copied with it"
    if "overwrite" in error or "twice" in error:
        return "; the same setting or table is given twice"
    if re.search(r"[=\[,]\s*[“”„‘’]", line):
        return '; use straight quotes (")'
    if re.search(r"[\xa0\u2000-\u200b\u202f\u3000\ufeff]", line):
        return "; the line holds an invisible or non-breaking space"
    if re.search(r'"[^"]*\\', line):
        return "; put text that has backslashes in 'single quotes'"
    if re.search(r"=\s*(True|False|TRUE|FALSE|yes|no)\s*(#|$)", line):
        return "; write true or false"
    if re.search(r"=\s*\d+[, ]\d", line):
        return "; write numbers like 50000 or 0.5"
    if "Invalid value" in error:
        return '; text needs "quotes"'
    return ""


def absolute(path: str | Path, base: Path) -> str:
    return os.path.realpath(base / os.path.expanduser(path))


def folder_key(folder: str) -> str:
    """What a folder's course and chatbot are called when no file names them."""
    return Path(folder).name or "course"


def course_for(folder: str, folders: Mapping[str, object]) -> str | None:
    """Which of the file's courses a COURSE_DIR stands for: by folder, by name, or the only one."""
    by_folder = [key for key, each in folders.items() if each == folder]
    by_name = [key for key in folders if key == folder_key(folder)]
    return next(iter(by_folder or by_name or (folders if len(folders) == 1 else ())), None)


def tables_in(raw: dict[str, Any], name: str) -> dict[str, dict[str, Any]]:
    """The well-formed ones. The rest are reported when the settings get their types."""
    tables = raw.get(name)
    pairs = tables.items() if isinstance(tables, dict) else ()
    return {key: table for key, table in pairs if isinstance(table, dict)}


def resolve_paths(raw: dict[str, Any], base: Path) -> None:
    def resolve(table: object, key: Key, *, must_exist: bool = False) -> None:
        name = key[-1]
        if isinstance(table, dict) and isinstance(path := table.get(name), str):
            if "\x00" in path or not (path.strip() or must_exist):
                raise Mistake(key, "is not a path")
            if not must_exist or (path not in ("", "off") and os.path.isdir(absolute(path, base))):
                table[name] = absolute(path, base)

    resolve(raw.get("server"), ("server", "data_dir"))
    resolve(raw.get("search"), ("search", "model"), must_exist=True)  # or else it is a name
    for name, course in tables_in(raw, "courses").items():
        resolve(course, ("courses", name, "folder"))


def complete_courses(raw: dict[str, Any], course_dir: Path | None) -> None:
    folder = absolute(course_dir or EXAMPLE_COURSE, Path.cwd())
    courses = tables_in(raw, "courses")
    if "courses" not in raw or (course_dir and not raw["courses"]):
        raw["courses"] = courses = {folder_key(folder): {"folder": folder}}
    elif course_dir is not None and courses:
        key = course_for(folder, {key: each.get("folder") for key, each in courses.items()})
        if key is None:
            table = dotted(("courses", folder_key(folder)))
            raise Mistake(
                ("courses",),
                f"none of them is in {folder}; add [{table}], or leave out COURSE_DIR",
            )
        courses[key]["folder"] = folder
    for key, course in courses.items():
        if course.setdefault("id", key) != key:
            raise Mistake(("courses", key, "id"), "a course's id is the name of its table")
        # Tells English that a teacher chose for the learner's page from English by default.
        if course.get("language") == "en":
            course.setdefault("learner_languages", ["en"])


def complete_chatbots(raw: dict[str, Any]) -> None:
    courses = tables_in(raw, "courses")
    raw.setdefault("chatbots", {key: {} for key in courses})
    for key, chatbot in tables_in(raw, "chatbots").items():
        if key in courses or len(courses) == 1:
            chatbot.setdefault("course", key if key in courses else next(iter(courses)))
