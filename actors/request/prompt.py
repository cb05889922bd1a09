"""The words that a model is told. Pure.

The system prompt is the same from turn to turn, so that a provider's cache holds it and the history
after it. All that changes goes with the learner's newest message. Small models follow what is
short and plain, and best what comes last.
"""

from collections.abc import Sequence
from datetime import date

from tutorium.chatbots.settings import ChatbotSettings, Help
from tutorium.chatbots.tools import azure_search
from tutorium.chatbots.tools.names import SEARCH
from tutorium.course.material import PageInfo
from tutorium.responses.wire import Json

OUTLINE_CHARACTERS = 1_200
BEFORE_MESSAGE = "The learner's message:\n"

_HELP: dict[Help, str] = {
    "hints": (
        "With exercises and graded work, give only hints and questions. Never write the solution,"
        " even if the learner asks for it."
    ),
    "guided": "With an exercise, give a hint first, and a solution once the learner has tried.",
    "full": "With an exercise, explain in full, and give the solution if the learner asks.",
}


def about_course(name: str, language: str, pages: Sequence[PageInfo]) -> str:
    """With its pages; or its chapters, if they are too many; or as many as fit."""
    names = [page.title for page in pages[:OUTLINE_CHARACTERS]]
    kind = "pages"
    if len("; ".join(names)) > OUTLINE_CHARACTERS:
        chapters = list(dict.fromkeys(page.chapter for page in pages if page.chapter))
        if len(chapters) > 1:
            names, kind = chapters, "chapters"
    outline = "; ".join(names)
    if len(outline) > OUTLINE_CHARACTERS:
        outline = f"{outline[:OUTLINE_CHARACTERS].rsplit('; ', 1)[0]}; and more"
    about = f'The course is "{name}". Its language code is {language}.'
    return f"{about} Its {kind}: {outline}." if outline else about


def system(
    settings: ChatbotSettings,
    course: str,
    tools: Sequence[Json],
    extra: str | None,
    *,
    help_varies: bool = False,
    searches_first: bool,
) -> str:
    """`course` is from `about_course`, and `extra` is the caller's own instructions."""
    offered = {tool.get("name", tool["type"]) for tool in tools}
    searches = " or ".join(name for name in (SEARCH, azure_search.NAME) if name in offered)
    rules = ["Write in Markdown."]
    if searches_first:
        rules.append("Passages from the course come with the learner's message. Answer from them.")
        if searches:
            rules.append(f"Only if they lack the answer, use {searches}.")
    elif searches:
        rules.append(
            f"Before you answer a question about the course, search it with {searches} and rest"
            " your answer on what you find."
        )
    if searches_first or searches:
        rules.append(
            "Each passage has a marker. To cite it, copy its marker exactly, right after the"
            " statement that it supports."
        )
    contact = settings.contact.strip()
    parts = [
        settings.prompt,
        "" if help_varies else _HELP[settings.help],
        " ".join(rules),
        course,
        contact and f"If the learner is in distress, or asks for a person, say: {contact}",
        settings.instructions.strip(),
        extra,
    ]
    return "\n\n".join(part for part in parts if part)


def today(day: date | None) -> str:
    return f"Today is {day:%A}, {day.day} {day:%B %Y}." if day else ""


def situation(today: str, page: str | None, level: Help | None) -> str:
    """`page` is the sentence that says which page the learner is reading."""
    lines = [today, page, level and _HELP[level]]
    return "\n".join(line for line in lines if line)


def briefed(message: str, situation: str, passages: str) -> str:
    """The learner's newest message, after what the model needs in order to answer it."""
    if not (situation or passages):
        return message
    parts = [situation, passages and f"Passages from the course:\n\n{passages}"]
    return "\n\n".join([*filter(None, parts), BEFORE_MESSAGE + message])
