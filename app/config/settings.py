"""All of Tutorium's settings, and reading them from a file and the environment."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated
from uuid import UUID

import msgspec
import platformdirs

from tutorium.chatbots.consistency import settled
from tutorium.chatbots.settings import (
    Amount,
    ChatbotSettings,
    ModelSettings,
    Positive,
    SettingsTable,
    check_locked,
)
from tutorium.chatbots.validation import ConfigError, Key, Mistake, choices, convert, dotted
from tutorium.config import environment, toml_file
from tutorium.config.toml_file import EXAMPLE_COURSE
from tutorium.course.settings import CourseError, CourseSettings, SearchSettings
from tutorium.course.sources.kinds import is_archive
from tutorium.db.secret_key import SHORTEST as SHORTEST_SECRET_KEY
from tutorium.http.auth.addresses import LOOPBACK, networks
from tutorium.http.lti.settings import LtiSettings
from tutorium.http.v1.settings import ApiKeySettings

SHORTEST_KEY = 16


class ServerSettings(SettingsTable, frozen=True, kw_only=True):
    data_dir: str = msgspec.field(default_factory=lambda: platformdirs.user_data_dir("tutorium"))
    database_url: str | None = None
    redis_url: str | None = None
    api_key: str | None = None
    api_keys: dict[str, ApiKeySettings] = {}
    operator_key: str | None = None
    metrics_key: str | None = None
    secret_key: str | None = None  # None is the one in the data folder
    prefix: str = "/api/chatbots"
    limits: bool = True
    pool_size: Positive = 10
    max_running_turns: Positive = 500
    drain_seconds: Amount = 20
    lease_seconds: Annotated[float, msgspec.Meta(ge=2, le=600)] = 8
    trusted_proxies: tuple[str, ...] = LOOPBACK
    locked: tuple[str, ...] = ()  # the settings that no chatbot can have changed in the browser

    def __post_init__(self) -> None:
        networks(self.trusted_proxies)
        check_locked(self.locked)
        if not re.fullmatch(r"(/[A-Za-z0-9_.~-]+)+", self.prefix):
            raise ValueError("`prefix` must be a path such as /api/chatbots, with no / at its end")
        if self.secret_key is not None and len(self.secret_key.strip()) < SHORTEST_SECRET_KEY:
            raise ValueError(f"`secret_key` needs at least {SHORTEST_SECRET_KEY} characters")
        keys = {name: getattr(self, name) for name in ("api_key", "operator_key", "metrics_key")}
        given = {name: key for name, key in keys.items() if key}
        given |= {f"api_keys.{name}.key": each.key for name, each in self.api_keys.items()}
        first: dict[str, str] = {}
        for name, key in given.items():
            if not re.fullmatch("[!-~]([ -~]*[!-~])?", key):
                raise ValueError(f"`{name}` must be ASCII, not empty, with no space at either end")
            if name in ("operator_key", "metrics_key") and len(key) < SHORTEST_KEY:
                raise ValueError(f"`{name}` needs at least {SHORTEST_KEY} characters")
            if first.setdefault(key, name) != name:
                raise ValueError(f"`{name}` must differ from `{first[key]}`")


class Tables(SettingsTable, frozen=True, kw_only=True):
    """What tutorium.toml can hold."""

    server: ServerSettings = msgspec.field(default_factory=ServerSettings)
    search: SearchSettings = msgspec.field(default_factory=SearchSettings)
    models: dict[str, ModelSettings] = {}
    courses: dict[str, CourseSettings] = {}
    chatbots: dict[str, ChatbotSettings] = {}
    lti: dict[str, LtiSettings] = {}


class Config(Tables, frozen=True, kw_only=True):
    _file: str | None = None  # to name in mistakes that show only at start


def lti_names(config: Config) -> dict[str, str]:
    """The chatbots that an LMS launches, each with its platform."""
    return {
        name: key
        for key, platform in config.lti.items()
        for course in platform.courses
        for name in platform.chatbots_of(course)
    }


def awaited_chatbots(config: Config) -> list[tuple[str, str]]:
    """Each chatbot that a setting names though the file need not have it, with that setting."""
    named = [(name, f"lti.{platform}.courses") for name, platform in lti_names(config).items()]
    for name, key in config.server.api_keys.items():
        if key.chatbot is not None:
            named.append((key.chatbot, f"server.api_keys.{name}.chatbot"))
    return named


def example_key(config: Config) -> str | None:
    """The key of the example course and its chatbot, if they are served for want of any other."""
    key = toml_file.folder_key(str(EXAMPLE_COURSE))
    is_alone = list(config.courses) == list(config.chatbots) == [key]
    return key if is_alone and config.courses[key].folder == str(EXAMPLE_COURSE) else None


def may_be_course(path: str) -> bool:
    return os.path.isdir(path) or (is_archive(path) and os.path.isfile(path))


def check_folders(config: Config) -> None:
    for course in config.courses.values():
        if course.folder is not None and not may_be_course(os.path.expanduser(course.folder)):
            exists = os.path.exists(course.folder)
            wrong = "is not a folder, a zip or an LMS export" if exists else "does not exist"
            problem = f"the course folder {course.folder} {wrong}"
            key = ("courses", course.id, "folder") if config._file else ()
            raise Mistake(key, problem).within(config._file)


def load_config(
    file: str | Path | None = None,
    *,
    course_dir: str | Path | None = None,
    data_dir: str | Path | None = None,
) -> Config:
    """The file's settings, overridden by TUTORIUM_* variables and then by the arguments."""
    return load_tables(
        Tables.__struct_fields__,
        Path(file) if file else None,
        course_dir=Path(course_dir) if course_dir else None,
        data_dir=Path(data_dir) if data_dir else None,
    )


def load_tables(
    wanted: Collection[str],
    file: Path | None,
    *,
    course_dir: Path | None = None,
    data_dir: Path | None = None,
) -> Config:
    """Only these tables, so that a backup, say, does not need the model's key."""
    text = toml_file.read_text(file) if file else ""
    environment.refuse_misspelt(text)
    variables: dict[Key, str] = {}
    try:
        raw = toml_file.parse(text)
        toml_file.resolve_paths(raw, file.parent if file else Path())
        variables = environment.apply_variables(raw, wanted)
        toml_file.complete_courses(raw, course_dir)
        toml_file.complete_chatbots(raw)
        for name in {*Tables.__struct_fields__} - {*wanted}:
            raw.pop(name, None)
        environment.expand_secrets(raw, variables)
        tables = msgspec.structs.asdict(convert(raw, Tables))
        if data_dir is not None:
            tables["server"] = msgspec.structs.replace(tables["server"], data_dir=str(data_dir))
        config = Config(**tables, _file=str(file) if file else None)
        config = checked(config) if "chatbots" in wanted else config
        for key, chatbot in config.chatbots.items():
            if chatbot.course is None and config.courses:
                hint = choices(key, config.courses)
                raise Mistake(("chatbots", key, "course"), f'is missing ("" for none){hint}')
        return config
    except Mistake as mistake:
        for place, variable in variables.items():
            # A table's own rules name the setting in their text.
            named = place[:-1] == mistake.key and f"`{place[-1]}`" in mistake.problem
            if place == mistake.key or named:
                raise ConfigError(f"{variable}: {mistake.problem}") from None
        raise mistake.within(file) from None


def checked(config: Config) -> Config:
    """With every name checked, and each chatbot's model named. Raises `Mistake`."""
    # Slow to import, and most commands have no need of them.
    from tutorium.chatbots.chatbot import stable_id
    from tutorium.chatbots.models.stored import check_model
    from tutorium.course.languages import language_code

    for name, model in config.models.items():
        check_model(name, model)
    for key, course in config.courses.items():
        if course.id != key:
            raise Mistake(("courses", key, "id"), "must be the same as the course's key")
        others = (("learner_languages", each) for each in course.learner_languages)
        for setting, language in (("language", course.language), *others):
            try:
                language_code(language)
            except CourseError as error:
                raise Mistake(("courses", key, setting), str(error)) from None
    ids: dict[UUID, str] = {}
    for key in config.chatbots:
        if (first := ids.setdefault(stable_id(key), key)) != key:
            raise Mistake(("chatbots", key), f"has the same id as {dotted(('chatbots', first))}")
    chatbots = {
        key: settled(key, settings, config.courses, config.models)
        for key, settings in config.chatbots.items()
    }
    return msgspec.structs.replace(config, chatbots=chatbots)
