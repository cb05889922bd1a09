"""What must hold between a chatbot's settings and the rest of the configuration."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from tutorium.chatbots.settings import ChatbotSettings
from tutorium.chatbots.validation import Key, Mistake, choices

QUOTE = "quote"

_HOST = r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\]"
_ORIGIN = re.compile(rf"\*|https?://({_HOST})(:(\d{{1,5}}|\*))?")


def settled(
    key: str, settings: ChatbotSettings, courses: Collection[str], models: Collection[str]
) -> ChatbotSettings:
    """The settings with their model named and their origins in one form. Raises `Mistake`."""
    at = ("chatbots", key)
    if not key.strip() or not key.isprintable():
        raise Mistake(at, "a chatbot's name must be printable text")
    if settings.course and settings.course not in courses:
        raise Mistake((*at, "course"), f"no such course{choices(settings.course, courses)}")
    for setting in ("model", "fallback_model", "suggestion_model"):
        name = getattr(settings, setting)
        if name is not None and name != QUOTE and name not in models:
            hint = choices(name, [*models, QUOTE])
            raise Mistake((*at, setting), f"must be the NAME of a [models.NAME] table{hint}")
    model = settings.model
    if model is None and models:
        if "default" not in models and len(models) > 1:
            raise Mistake((*at, "model"), f"is missing{choices('?', [*models, QUOTE])}")
        model = "default" if "default" in models else next(iter(models))
    origins = tuple(_origin(each, (*at, "allowed_origins")) for each in settings.allowed_origins)
    return replace(settings, model=model, allowed_origins=origins)


def _origin(text: str, key: Key) -> str:
    origin = text.strip().lower().removesuffix("/")
    if _ORIGIN.fullmatch(origin):
        return origin
    start = _ORIGIN.match(origin if "://" in origin else f"https://{origin}")
    # Before an @ stands a user's name or a token, and not the host.
    sure = start and "@" not in origin and origin.isascii() and re.search(r"\.|localhost", start[0])
    hint = f'did you mean "{start[0]}"?' if start and sure else 'such as "https://example.edu"'
    raise Mistake(key, f"an origin is a scheme and a host, with no path; {hint}")
