"""Which language a request is answered in: the course's setting, then the browser's."""

from collections.abc import Sequence
from functools import cache

from babel import Locale
from quart import request

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.languages import LANGUAGES
from tutorium.course.languages import language_code


def _offered(chatbot: Chatbot | None) -> Sequence[str]:
    if chatbot and chatbot.course:
        course = chatbot.course.settings
        named = (course.language, *course.learner_languages)
        if named != ("en",):  # the default, which is nobody's choice
            return [code for code in map(_catalogued, named) if code] or LANGUAGES
    return LANGUAGES


def course_language(chatbot: Chatbot) -> str:
    """For a learner whose browser is not the one asking."""
    return _offered(chatbot)[0]


def language_of(chatbot: Chatbot | None) -> str:
    offered = _offered(chatbot)
    # Werkzeug's `best_match` would rank an exact "en" above a preferred "fi-FI".
    accepted = sorted(request.accept_languages, key=lambda each: -each[1])
    wanted = (tag.partition("-")[0].lower() for tag, quality in accepted if quality)
    return next((code for code in wanted if code in offered), offered[0])


@cache
def _catalogued(setting: str) -> str | None:
    """The catalogue for a setting such as `sv`, `sv-FI` or `Swedish`."""
    name = language_code(setting)
    for code in LANGUAGES:
        if name in (code, str(Locale(code).english_name).lower()):
            return code
    return None
