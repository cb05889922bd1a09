"""Joining chatbots' settings to the courses, models and tools that they name."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from tutorium.actors.chatbot import BoundModel, Chatbot
from tutorium.actors.settings import ChatbotSettings
from tutorium.actors.tools.course import COURSE_TOOLS
from tutorium.actors.tools.kinds import Tool
from tutorium.actors.tools.multiple_choice import MULTIPLE_CHOICE
from tutorium.config import ConfigError
from tutorium.course.material import Course


class Chatbots:
    def __init__(self, models: Mapping[str, BoundModel], tools: Sequence[Tool]) -> None:
        names = [tool.name for tool in (*COURSE_TOOLS, MULTIPLE_CHOICE, *tools)]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ConfigError(f"two tools are named {repeated.pop()}")
        self._models = models
        self._tools = [MULTIPLE_CHOICE, *tools]
        self.courses: dict[str, Course] = {}
        self.by_id: dict[UUID, Chatbot] = {}

    def build(self, key: str, settings: ChatbotSettings) -> Chatbot:
        if settings.course is not None and settings.course not in self.courses:
            raise ConfigError(f"chatbots.{key}.course: there is no course {settings.course!r}")
        course = self.courses[settings.course] if settings.course else None
        default = "default" if "default" in self._models else None
        tools = [*(COURSE_TOOLS if course else ()), *self._tools]
        return Chatbot(
            key,
            settings,
            course,
            self._model(f"chatbots.{key}.model", settings.model or default),
            self._model(f"chatbots.{key}.fallback_model", settings.fallback_model),
            {tool.name: tool for tool in tools},
        )

    def put(self, key: str, settings: ChatbotSettings) -> Chatbot:
        chatbot = self.build(key, settings)
        self.by_id[chatbot.id] = chatbot
        return chatbot

    def _model(self, setting: str, name: str | None) -> BoundModel | None:
        if name is None or name == "quote":
            return None
        if name not in self._models:
            raise ConfigError(f"{setting}: there is no [models.{name}] table")
        return self._models[name]
