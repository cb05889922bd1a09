"""Joining a chatbot's settings to the course, models and tools that they name."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from tutorium.chatbots.chatbot import BoundModel, Chatbot, stable_id
from tutorium.chatbots.consistency import settled
from tutorium.chatbots.settings import ChatbotSettings
from tutorium.chatbots.tools.course import COURSE_TOOLS
from tutorium.chatbots.tools.kinds import Tool
from tutorium.chatbots.tools.multiple_choice import MULTIPLE_CHOICE
from tutorium.chatbots.validation import ConfigError, Mistake, choices
from tutorium.course.material import Course

LAUNCHED_PREFIX = "lti:"  # begins the key of a course that was made by a launch from an LMS


class Binder:
    """What this node has for chatbots to name. Another node may have other models or tools."""

    def __init__(
        self,
        models: Mapping[str, BoundModel],
        tools: Sequence[Tool] = (),
        *,
        host_signs_in: bool = False,
        launched: Iterable[str] = (),
    ) -> None:
        """`launched` names the chatbots that an LMS signs learners in to."""
        names = [tool.name for tool in (*COURSE_TOOLS, MULTIPLE_CHOICE, *tools)]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ConfigError(f"two tools are named {repeated.pop()}")
        self._tools = [MULTIPLE_CHOICE, *tools]
        hosts = (tool.category for tool in tools if tool.category)
        self._categories = dict.fromkeys([*ChatbotSettings().tool_categories, *hosts])
        self.host_signs_in = host_signs_in
        self._launched = {stable_id(name) for name in launched}
        self.linked: set[str] = set()  # the same, by an LMS that has registered itself
        self.file_models = models
        self.stored_models: Mapping[str, BoundModel] = {}
        # Of stored models: the secrets that this node cannot decrypt. Such a model is not asked.
        self.unreadable: Mapping[str, tuple[str, ...]] = {}
        self.courses: dict[str, Course] = {}

    @property
    def models(self) -> dict[str, BoundModel]:
        return {**self.stored_models, **self.file_models}

    @property
    def default_model(self) -> str | None:
        """For a chatbot that names none. Connecting a second model does not change it."""
        names = list(self.file_models or self.stored_models)
        if "default" in names:
            return "default"
        return names[0] if names and len(self.file_models) <= 1 else None

    def can_sign_in(self, key: str, settings: ChatbotSettings) -> bool:
        launched = stable_id(key) in self._launched or key.startswith(LAUNCHED_PREFIX)
        return any((settings.sign_in, self.host_signs_in, launched, key in self.linked))

    def bind(self, key: str, settings: ChatbotSettings) -> Chatbot:
        """The chatbot, if it keeps every rule. Raises `Mistake`."""
        if settings.model is None:
            settings = replace(settings, model=self.default_model)
        settings = settled(key, settings, self.courses, self.models)
        self.check(key, settings)
        return self.build(key, settings)

    def check(self, key: str, settings: ChatbotSettings) -> None:
        """The rules that depend on the host's program. Raises `Mistake`."""
        for category in settings.tool_categories:
            if category not in self._categories:
                problem = f"no tool has such a category{choices(category, self._categories)}"
                raise Mistake(("chatbots", key, "tool_categories"), problem)
        if settings.access == "signed_in" and not self.can_sign_in(key, settings):
            raise Mistake(
                ("chatbots", key, "access"),
                'is "signed_in", but nobody could sign in; give it `sign_in.secret` or'
                " `sign_in.jwks_url`, or name it in the `courses` of an [lti.NAME] table",
            )

    def build(self, key: str, settings: ChatbotSettings) -> Chatbot:
        """From settings that are `settled`."""
        course = self.courses[settings.course] if settings.course else None
        lost = self.unreadable.keys() - self.file_models.keys()
        models = {name: model for name, model in self.models.items() if name not in lost}
        named = {settings.model, settings.fallback_model, settings.suggestion_model}
        tools = [*(COURSE_TOOLS if course else ()), *self._tools]
        return Chatbot(
            key,
            settings,
            course,
            models.get(settings.model or ""),
            models.get(settings.fallback_model or ""),
            {tool.name: tool for tool in tools},
            models.get(settings.suggestion_model or ""),
            unreadable=tuple(f"models.{name}" for name in sorted(lost) if name in named),
        )
