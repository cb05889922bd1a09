"""All of Tutorium's settings, and reading them from a file and the environment."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import platformdirs
from msgspec import Meta

from tutorium.actors.settings import Amount, ChatbotSettings, ModelSettings, Positive, Settings
from tutorium.course.settings import CourseSettings, SearchSettings
from tutorium.http.addresses import LOOPBACK, networks
from tutorium.http.exposure import unguarded_spending
from tutorium.http.lti_settings import LtiSettings

EXAMPLE_COURSE = Path(__file__).with_name("example_course")


class ConfigError(Exception):
    """Tutorium cannot run as it is set up. The text is one line that says why."""


class ServerSettings(Settings, frozen=True, kw_only=True):
    data_dir: str = msgspec.field(default_factory=lambda: platformdirs.user_data_dir("tutorium"))
    database_url: str | None = None
    redis_url: str | None = None
    api_key: str | None = None
    prefix: Annotated[str, Meta(pattern=r"^(/[\w.~-]+)+$")] = "/api/chatbots"
    limits: bool = True
    pool_size: Positive = 10
    max_running_turns: Positive = 500
    drain_seconds: Amount = 20
    trusted_proxies: tuple[str, ...] = LOOPBACK

    def __post_init__(self) -> None:
        networks(self.trusted_proxies)


class Config(Settings, frozen=True, kw_only=True):
    server: ServerSettings = msgspec.field(default_factory=ServerSettings)
    search: SearchSettings = msgspec.field(default_factory=SearchSettings)
    models: dict[str, ModelSettings] = {}
    courses: dict[str, CourseSettings] = {}
    chatbots: dict[str, ChatbotSettings] = {}
    lti: dict[str, LtiSettings] = {}


def check_exposure(config: Config, host: str) -> None:
    """Refuse to let strangers spend without bound. With limits off, no budget would hold anyway."""
    if config.server.limits and (line := unguarded_spending(host, config.chatbots, config.models)):
        raise ConfigError(line)


def load_config(
    file: Path | None = None, *, course_dir: Path | None = None, data_dir: Path | None = None
) -> Config:
    """The file's settings, overridden by TUTORIUM_* variables and then by the arguments."""
    raw: dict[str, Any] = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    server = raw.setdefault("server", {})
    for name in ("database_url", "redis_url", "api_key"):
        if value := os.environ.get(f"TUTORIUM_{name.upper()}"):
            server[name] = value
    if os.environ.get("TUTORIUM_LIMITS") == "off":
        server["limits"] = False
    if data_dir is not None:
        server["data_dir"] = str(data_dir)
    for variable, name in {"_URL": "url", "": "model", "_KEY": "key", "_API": "api"}.items():
        if value := os.environ.get(f"TUTORIUM_MODEL{variable}"):
            raw.setdefault("models", {}).setdefault("default", {})[name] = value
    if value := os.environ.get("TUTORIUM_EMBEDDINGS"):
        raw.setdefault("search", {})["model"] = value
    courses = raw.setdefault("courses", {})
    if course_dir is not None or not courses:
        folder = (course_dir or EXAMPLE_COURSE).resolve()
        courses.setdefault(folder.name, {})["folder"] = str(folder)
    for key, course in courses.items():
        course["id"] = key
    chatbots = raw.setdefault("chatbots", {key: {"course": key} for key in courses})
    for chatbot in chatbots.values():
        if len(courses) == 1:
            chatbot.setdefault("course", next(iter(courses)))
    try:
        return msgspec.convert(raw, Config)
    except msgspec.ValidationError as error:
        raise ConfigError(str(error)) from None
