"""Routes that describe chatbots and their courses."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from msgspec import Meta, Struct
from quart import Blueprint

from tutorium.chatbots import chatbot as served
from tutorium.chatbots.attachments import limits
from tutorium.chatbots.chatbot import stable_id
from tutorium.chatbots.settings import TermStage
from tutorium.chatbots.spending.budget import Ledger
from tutorium.chatbots.tools.kinds import ConfirmationTool
from tutorium.core.errors import NotFound, Unauthorized
from tutorium.core.languages import phrase, translate
from tutorium.core.text import clean
from tutorium.http.learner.language import language_of
from tutorium.http.learner.shapes import MAX_MESSAGE_CHARACTERS
from tutorium.http.operations import QueryString, operation
from tutorium.http.services import Services


class Attaching(Struct):
    """What a learner may attach."""

    pictures: Annotated[bool, Meta(description="False once the model is known to take none.")]
    max_count: int = limits.MAX_COUNT
    max_bytes: int = limits.MAX_BYTES


class Chatbot(Struct):
    id: UUID
    key: str
    name: str
    course_name: str | None
    access: Literal["public", "code", "signed_in"]
    mode: Literal["model", "quote", "budget_spent"]
    paused: bool
    stage: Annotated[TermStage, Meta(description="It is paused unless this is `open`.")]
    paused_until: datetime | None  # if it is paused only by its schedule
    transcripts: bool
    ask_teacher: bool
    retention_days: int | None
    suggestions: bool
    hide_citations: bool
    max_message_length: int
    confirmations: dict[str, str]
    attachments: Attaching | None


class PageReply(Struct):
    id: str
    title: str
    chapter: str | None
    url: str | None
    text: str
    pdf_pages: Annotated[list[int], Meta(description="Of a PDF, the pages that are served.")]


class _Address(Struct):
    address: Annotated[str, Meta(max_length=2_000)]


def _name(chatbot: served.Chatbot, language: str) -> str:
    if chatbot.settings.name:
        return chatbot.name
    if chatbot.course is None:
        return translate(phrase("Tutor"), language)
    return translate(phrase("{course} tutor"), language, course=chatbot.course.name)


def describe(chatbot: served.Chatbot, ledger: Ledger, language: str | None = None) -> Chatbot:
    """By default in the request's language."""
    settings = chatbot.settings
    spent = ledger.is_spent(chatbot)
    reader = chatbot.model if settings.attachments and not spent else None
    return Chatbot(
        id=chatbot.id,
        key=chatbot.key,
        name=_name(chatbot, language or language_of(chatbot)),
        course_name=chatbot.course.name if chatbot.course else None,
        access=settings.access,
        mode="quote" if not chatbot.model else "budget_spent" if spent else "model",
        paused=chatbot.paused,
        stage=settings.stage,
        paused_until=chatbot.resumes_at,
        transcripts=settings.transcripts,
        ask_teacher=settings.ask_teacher,
        retention_days=settings.retention_days or None,
        suggestions=settings.suggestions,
        hide_citations=settings.hide_citations,
        max_message_length=MAX_MESSAGE_CHARACTERS,
        confirmations={
            tool.name: tool.title
            for tool in chatbot.tools.values()
            if isinstance(tool, ConfirmationTool)
        },
        attachments=Attaching(reader.picture_limit.most_pictures > 0) if reader else None,
    )


def is_unlisted(services: Services, chatbot: served.Chatbot) -> bool:
    """A closed course that was made in the browser. Its class is given a link to it."""
    is_made = services.catalog.layers(chatbot).source == "administrator"
    return is_made and chatbot.settings.access == "code"


def chatbot_routes(services: Services) -> Blueprint:
    routes = Blueprint("chatbots", __name__)
    access, ledger = services.access, services.registry.node.ledger

    @routes.get("")
    @operation("anyone")
    async def list_chatbots() -> list[Chatbot]:
        """The caller's chatbots."""
        usable = []
        await ledger.refresh(services.chatbots)
        for chatbot in [each for each in services.chatbots if not is_unlisted(services, each)]:
            with suppress(Unauthorized):
                if chatbot.settings.access == "signed_in":
                    await access.identify(chatbot)
                usable.append(describe(chatbot, ledger))
        return usable

    @routes.get("/<bot>")
    @operation("anyone")
    async def get_chatbot(bot: str) -> Chatbot:
        """Describe a chatbot."""
        chatbot = services.chatbot(bot)
        await ledger.refresh([chatbot])
        return describe(chatbot, ledger)

    @routes.get("/default-for-course/<course_id>")
    @operation("anyone")
    async def default_chatbot(course_id: str) -> UUID | None:
        """The id of the course's chatbot that is marked as the default, or of its only one."""
        wanted = stable_id(course_id)
        its = [c for c in services.chatbots if c.course and stable_id(c.course.id) == wanted]
        chosen = [each for each in its if each.settings.default_for_course or len(its) == 1]
        return chosen[0].id if chosen else None

    @routes.get("/<bot>/pages/<path:page_id>")
    @operation("admitted")
    async def get_page(bot: str, page_id: str) -> PageReply:
        """A course page as Markdown."""
        chatbot = services.chatbot(bot)
        await access.identify(chatbot)
        chatbot.check_published()
        found = await chatbot.course.page(clean(page_id)) if chatbot.course else None
        if found is None:
            raise NotFound("The course has no such page.")
        info = found.info
        return PageReply(
            info.id, info.title, info.chapter, info.url, found.text, [*found.pdf_pages]
        )

    @routes.get("/<bot>/page-id")
    @operation("admitted")
    async def find_page(bot: str, query: QueryString[_Address]) -> str | None:
        """The id of the course page with this id, path or public address."""
        chatbot = services.chatbot(bot)
        await access.identify(chatbot)
        chatbot.check_published()
        found = await chatbot.course.page(clean(query.read().address)) if chatbot.course else None
        return found.info.id if found else None

    return routes
