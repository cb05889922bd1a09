"""The routes by which a host's own backend puts chatbots, courses and pages."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from msgspec import Struct
from quart import Blueprint, Quart, g

from tutorium.chatbots.catalog.hosted import Hosted, PageBody
from tutorium.chatbots.chatbot import Chatbot, stable_id
from tutorium.chatbots.settings import ChatbotSettings
from tutorium.core.errors import Unauthorized
from tutorium.course.settings import CourseSettings
from tutorium.http.auth.bearer import bears
from tutorium.http.bodies import read_json
from tutorium.http.operations import enforce, operation, without

PREFIX = "/operator"


class PutChatbot(Struct):
    id: UUID


class Put(Struct):
    id: str


class Removal(Struct):
    removed: bool


def mount_operator(
    app: Quart, site: Hosted, chatbots: Mapping[UUID, Chatbot], operator_key: str
) -> None:
    routes = Blueprint("operator", __name__, url_prefix=PREFIX)
    page = "/courses/<course_id>/pages/<path:page_id>"

    async def authorize(path: Mapping[str, Any], _: object) -> dict[str, object]:
        if not bears(operator_key):
            raise Unauthorized("Send the operator's key as `Authorization: Bearer KEY`.")
        key, course = path.get("key"), path.get("course_id")
        teaching = (each for each in chatbots.values() if each.course and each.course.id == course)
        g.actor = (
            "The operator's key",
            chatbots.get(stable_id(key)) if key else next(teaching, None),
        )
        return {}

    enforce(app, "operator", authorize)

    @routes.put("/chatbots/<key>")
    @operation("operator", takes=ChatbotSettings)
    async def put_chatbot(key: str) -> PutChatbot:
        """Add or replace a chatbot."""
        return PutChatbot(await site.put_chatbot(key, await read_json()))

    @routes.delete("/chatbots/<key>")
    @operation("operator")
    async def remove_chatbot(key: str) -> Removal:
        """Remove a chatbot."""
        return Removal(await site.remove_chatbot(key))

    @routes.put("/courses/<course_id>")
    @operation("operator", takes=without(CourseSettings, "id", "folder"))
    async def put_course(course_id: str) -> Put:
        """Add or replace a course."""
        await site.put_course(course_id, await read_json())
        return Put(course_id)

    @routes.delete("/courses/<course_id>")
    @operation("operator")
    async def remove_course(course_id: str) -> Removal:
        """Remove a course."""
        return Removal(await site.remove_course(course_id))

    @routes.put(page)
    @operation("operator", takes=PageBody)
    async def put_page(course_id: str, page_id: str) -> Put:
        """Add or replace a page."""
        await site.put_page(course_id, page_id, await read_json())
        return Put(page_id)

    @routes.delete(page)
    @operation("operator")
    async def remove_page(course_id: str, page_id: str) -> Removal:
        """Remove a page."""
        return Removal(await site.remove_page(course_id, page_id))

    app.register_blueprint(routes)
