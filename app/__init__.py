"""Tutorium: a self-hosted course tutor. docs/python-api.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tutorium.chatbots.settings import AzureSearchSettings as AzureSearchSettings
    from tutorium.chatbots.settings import BudgetSettings as BudgetSettings
    from tutorium.chatbots.settings import ChatbotSettings as ChatbotSettings
    from tutorium.chatbots.settings import LimitSettings as LimitSettings
    from tutorium.chatbots.settings import ModelSettings as ModelSettings
    from tutorium.chatbots.settings import SignInSettings as SignInSettings
    from tutorium.chatbots.tools.kinds import ClientTool as ClientTool
    from tutorium.chatbots.tools.kinds import ConfirmationTool as ConfirmationTool
    from tutorium.chatbots.tools.kinds import ServerTool as ServerTool
    from tutorium.chatbots.tools.kinds import ToolContext as ToolContext
    from tutorium.chatbots.tools.kinds import ToolError as ToolError
    from tutorium.chatbots.tools.kinds import ToolResult as ToolResult
    from tutorium.chatbots.validation import ConfigError as ConfigError
    from tutorium.config.settings import Config as Config
    from tutorium.config.settings import ServerSettings as ServerSettings
    from tutorium.config.settings import load_config as load_config
    from tutorium.core.errors import StorageError as StorageError
    from tutorium.core.records import Principal as Principal
    from tutorium.course.settings import CourseError as CourseError
    from tutorium.course.settings import CourseSettings as CourseSettings
    from tutorium.course.settings import SearchSettings as SearchSettings
    from tutorium.db.kit.seams import SharedSeams as SharedSeams
    from tutorium.db.kit.seams import open_shared_seams as open_shared_seams
    from tutorium.db.transaction import Transaction as Transaction
    from tutorium.http.lti.settings import LtiSettings as LtiSettings
    from tutorium.http.v1.settings import ApiKeySettings as ApiKeySettings
    from tutorium.tutor import Tutor as Tutor
    from tutorium.wiring import open_tutor as open_tutor

# Loaded on first use, so that importing tutorium.responses loads nothing else.
_HOMES = {
    "chatbots.settings": (
        "AzureSearchSettings BudgetSettings ChatbotSettings LimitSettings ModelSettings"
        " SignInSettings"
    ),
    "chatbots.tools.kinds": (
        "ClientTool ConfirmationTool ServerTool ToolContext ToolError ToolResult"
    ),
    "chatbots.validation": "ConfigError",
    "config.settings": "Config ServerSettings load_config",
    "course.settings": "CourseError CourseSettings SearchSettings",
    "core.errors": "StorageError",
    "db.transaction": "Transaction",
    "core.records": "Principal",
    "db.kit.seams": "SharedSeams open_shared_seams",
    "http.lti.settings": "LtiSettings",
    "http.v1.settings": "ApiKeySettings",
    "wiring": "open_tutor",
    "tutor": "Tutor",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'tutorium' has no attribute {name!r}")
        return getattr(import_module(f"tutorium.{_MODULES[name]}"), name)
