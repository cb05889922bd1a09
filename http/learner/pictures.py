"""Routes that give a course's figures, and the pages of its PDFs, as pictures."""

from typing import Annotated, TypeAlias

from quart import Blueprint, Response

from tutorium.core.errors import NotFound
from tutorium.core.text import clean
from tutorium.course.material import Picture, Strip
from tutorium.http.operations import Media, operation
from tutorium.http.services import Services

PIXELS = 1600  # along the longer side

Jpeg: TypeAlias = Annotated[Response, Media("image/jpeg", "The picture.")]


def picture_routes(services: Services) -> Blueprint:
    prefix = "/<bot>/pages/<path:page_id>/pictures/<int:number>"
    routes = Blueprint("pictures", __name__, url_prefix=prefix)

    async def picture(bot: str, page_id: str, number: int) -> Picture:
        chatbot = services.chatbot(bot)
        await services.access.identify(chatbot)
        chatbot.check_published()
        course = chatbot.course
        found = await course.picture(clean(page_id), number, PIXELS) if course else None
        if found is None:
            raise NotFound("The page has no such picture, or it cannot be shown safely.")
        return found

    @routes.get("")
    @operation("admitted")
    async def get_picture(bot: str, page_id: str, number: int) -> Jpeg:
        """A page of a PDF, or a figure, without what is hidden."""
        # A teacher may hide a part at any time, so a browser keeps nothing.
        headers = {"Content-Type": "image/jpeg", "Cache-Control": "no-store"}
        return Response((await picture(bot, page_id, number)).jpeg, headers=headers)

    @routes.get("/strips")
    @operation("admitted")
    async def get_strips(bot: str, page_id: str, number: int) -> list[Strip]:
        """Where each line of a PDF's page stands, in the text and in the picture."""
        return list((await picture(bot, page_id, number)).strips)

    return routes
